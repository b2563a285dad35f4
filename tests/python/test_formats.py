"""Parquet, Arrow, LMDB, zip and tables, against the files that they were written from."""

import hashlib
import json
import os
import pickle
import struct
import subprocess
import warnings
import zipfile
from pathlib import Path

import feedbench
import numpy as np
import pytest
import rigs
from format_sets import (
    CLASSES,
    LabelledSet,
    datasets,
    datum,
    lmdb,
    pa,
    write_arrow,
    write_lmdb,
    write_parquet,
)
from helpers import (
    FEEDBENCH,
    dump,
    encoded,
    labels_and_notes,
    members_of,
    need_rig,
    picture,
    psnr,
    put,
    result_of,
    rows,
    run,
    samples,
    snapshot,
)
from helpers import feedbench as command
from mock_store import bucket, objects_in
from object_sets import loaded

SMALL_PAGES = {"data_page_size": 100_000, "write_batch_size": 2}
NO_DICTIONARY = {"use_dictionary": False, **SMALL_PAGES}


def saved(made, path):
    made.save_to_disk(path, max_shard_size=1_000_000)
    return path


def exported(made, path):
    made.to_parquet(path / "data/train-00000-of-00001.parquet")
    put(path / "README.md", "# A set")
    return path


def as_table(source, path, **options):
    source.plain_table(image=source.names).select(["class", "image"]).to_pandas().to_csv(path, **options)
    return path


def as_coco(source, path):
    images = [{"id": number, "file_name": name} for number, name in enumerate(source.names)]
    annotations = [
        {"image_id": number, "category_id": 5 * label} for number, label in enumerate(source.labels)
    ]
    categories = [{"id": 5 * label, "name": name} for label, name in enumerate(CLASSES)]
    return put(path, json.dumps({"images": images, "annotations": annotations, "categories": categories}))


WRITERS = {
    "pandas.csv": as_table,
    "excel.tsv": lambda s, p: as_table(s, p, sep="\t", index=False, encoding="utf-16", lineterminator="\r\n"),
    "coco.json": as_coco,
    "datasets.parquet": lambda s, p: exported(s.dataset(), p),
    "groups-of-few-rows.parquet": lambda s, p: write_parquet(s.table(), p, row_group_size=20),
    "defined-by-content.parquet": lambda s, p: write_parquet(s.table(), p, use_content_defined_chunking=True, write_page_index=True),
    "dictionary-then-plain.parquet": lambda s, p: write_parquet(s.table(), p, write_page_index=True, dictionary_pagesize_limit=200_000, **SMALL_PAGES),
    "zstd-v2.parquet": lambda s, p: write_parquet(s.table(), p, compression="zstd", data_page_version="2.0", write_page_checksum=True, **SMALL_PAGES),
    "gzip.parquet": lambda s, p: write_parquet(s.table(), p, compression="gzip", **NO_DICTIONARY),
    "lz4-v2.parquet": lambda s, p: write_parquet(s.table(), p, compression="lz4", data_page_version="2.0", **NO_DICTIONARY),
    "version-1.parquet": lambda s, p: write_parquet(s.table(), p, compression="none", version="1.0"),
    "binary.parquet": lambda s, p: write_parquet(s.plain_table(), p),
    "deltas.parquet": lambda s, p: write_parquet(s.table(), p, use_dictionary=False, column_encoding={"image.bytes": "DELTA_BYTE_ARRAY", "label": "DELTA_BINARY_PACKED"}),
    "datasets.arrow": lambda s, p: saved(s.dataset(), p),
    "large-binary.arrow": lambda s, p: write_arrow(s.plain_table(pa.large_binary()), p, pa.ipc.new_file),
    "lz4.arrow": lambda s, p: write_arrow(s.table(), p, pa.ipc.new_file, compression="lz4"),
    "zstd-categories.arrow": lambda s, p: write_arrow(pa.table({"img": s.images, "label": s.plain_table()["class"].dictionary_encode()}), p, compression="zstd"),
    "datums.lmdb": lambda s, p: write_lmdb(p, s.datums()),
    "pairs.lmdb": lambda s, p: write_lmdb(p, s.pairs(), subdir=False),
    "stored.zip": lambda s, p: s.zip(p),
    "deflated-in-a-folder.zip": lambda s, p: s.zip(p, zipfile.ZIP_DEFLATED, "archive/set/", zip64=True),
}  # fmt: skip
ONE_OF_EACH = ["datasets.parquet", "datasets.arrow", "pairs.lmdb", "stored.zip"]


@pytest.fixture(scope="module")
def source(lasting):
    return LabelledSet(lasting / "formats/files")


@pytest.fixture(scope="module")
def expected(source):
    return dump(source.folder, source.folder.parent / "dump", "--size", 16)


def written(name, source):
    path = source.folder.parent / name
    return path if path.exists() else WRITERS[name](source, path)


def refusal(*words):
    return command(*words, status=2).stderr


def peak_bytes(*words):
    process = subprocess.Popen(
        [FEEDBENCH, *map(str, words)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    peak = 0
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_text()
        if "Name:\tfeedbench" in status and "VmHWM:" in status:
            peak = int(status.split("VmHWM:")[1].split()[0]) * 1024
    return process.returncode, peak


def loader_of(path, *arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return feedbench.Loader(
            path, *arguments, size=16, dtype="uint8", layout="nhwc", output="numpy", **options
        )


@pytest.mark.parametrize("name", WRITERS)
def test_each_gives_the_pixels_and_labels_of_its_files(name, source, expected, tmp_path):
    images, labels, keys = dump(written(name, source), tmp_path / "dump", "--size", 16)
    assert np.array_equal(images, expected[0]) and np.array_equal(labels, expected[1])
    assert len(set(keys)) == len(keys)
    if not name.endswith("lmdb"):
        assert loader_of(written(name, source)).classes == CLASSES


@pytest.mark.parametrize("name", [*ONE_OF_EACH, "datums.lmdb"])
def test_each_is_shuffled_shared_between_ranks_and_resumed(name, source, expected):
    def seen(batches):
        return [
            (image.tobytes(), label)
            for images, labels in batches
            for image, label in zip(images, labels, strict=True)
        ]

    path = written(name, source)
    everything = sorted(seen([expected[:2]]))
    assert (
        sorted(sum((seen(loader_of(path, 8, rank=rank, world_size=3)) for rank in range(3)), []))
        == everything
    )
    loader = loader_of(path, 8)
    epoch = seen(loader)
    assert sorted(epoch) == everything and epoch != seen(loader)
    # The files are sorted by label, and a range holds one class.
    assert np.mean(np.diff([label for _, label in epoch]) != 0) > 0.4

    first = loader_of(path, 8)
    batches = iter(first)
    head = seen([next(batches), next(batches)])
    second = loader_of(path, 8)
    second.load_state_dict(first.state_dict())
    assert head + seen(second) == epoch


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_each_is_measured_cold_where_it_lies_and_left_as_it_was(name, source):
    path = written(name, source)
    before = snapshot(path)
    kind = name.split(".")[-1]
    result = result_of(
        "run",
        path,
        "--readers",
        f"{kind},memory",
        "--batch",
        8,
        "--repetitions",
        1,
        "--no-probe",
        "--samples",
        "all",
    )
    assert [(row["reader"], row["images"]) for row in rows(result)] == [(kind, 90), ("memory", 90)]
    assert rows(result)[0]["cache"] == "cold" and snapshot(path) == before


@pytest.mark.measures
def test_a_slow_disk_is_named_and_not_the_format(work):
    need_rig("cloud-disk")
    large = LabelledSet(work / "files", 300, 100_000)
    write_parquet(large.table(), work / "disk/set.parquet", row_group_size=20)
    with rigs.cloud_disk(work / "disk", 500, 15e6) as disk:
        result = result_of(
            "run",
            disk / "set.parquet",
            "--readers",
            "parquet",
            "--batch",
            16,
            "--repetitions",
            1,
            "--samples",
            "all",
            "--seconds",
            20,
        )
    assert rows(result)[0]["cache"] == "cold" and result["bottleneck"] == "bandwidth"


def test_train_is_the_default_split_and_caches_are_not_data(source, tmp_path):
    whole = source.dataset()
    parts = datasets.DatasetDict(train=whole.select(range(60)), validation=whole.select(range(60, 90)))
    parts.save_to_disk(tmp_path / "saved")
    datasets.load_from_disk(tmp_path / "saved")["train"].map(lambda row: {"twice": 2 * row["label"]})
    for split, part in parts.items():
        part.to_parquet(tmp_path / f"hub/data/{split}-00000-of-00001.parquet")
    assert list(tmp_path.glob("saved/train/cache-*.arrow"))
    for folder in ("saved", "hub"):
        labels, notes = labels_and_notes(folder)
        assert labels == source.labels[:60] and '"train" is read' in notes
        assert labels_and_notes(folder, "--split", "val")[0] == source.labels[60:]
        assert "names the split" in refusal("check", folder, "--split", "test")
    assert labels_and_notes("hub/data/val*.parquet")[0] == source.labels[60:]


@pytest.mark.parametrize("write", [write_parquet, write_arrow])
def test_nulls_are_named_by_their_row(write, source, tmp_path):
    images = [{"bytes": source.images[0], "path": None}, None, {"bytes": None, "path": "a.jpg"}]
    table = pa.table({"image": [*images, images[0]], "label": [2, 0, 0, None]})
    found = result_of("check", write(table, tmp_path / "set"), status=1)
    assert (found["images"], found["unlabelled"]) == (2, 1)
    assert [problem["reason"][:24] for problem in found["problems"]] == [
        f"row {row}: it holds no image" for row in (1, 2)
    ]


@pytest.mark.parametrize("write", [write_parquet, write_arrow])
def test_a_file_without_images_gives_its_columns(write, tmp_path):
    path = write(pa.table({"url": ["a"], "vector": [b"1234"], "score": [0.5]}), tmp_path / "set")
    assert '"url", "vector" and "score"' in refusal("check", path)
    assert (
        "--decoder none" in refusal("run", path)
        and result_of("check", path, "--decoder", "none")["images"] == 1
    )
    assert 'no column "photo"' in refusal("check", path, "--image-key", "photo")


@pytest.mark.parametrize(
    ("write", "options"),
    [(write_parquet, {"row_group_size": 40}), (write_parquet, {"data_page_version": "2.0", "write_page_index": True, **NO_DICTIONARY}), (write_arrow, {}), (write_arrow, {"compression": "zstd"})],
)  # fmt: skip
def test_other_columns_are_chosen_by_name_or_carried_along(write, options, source, tmp_path):
    icons = [encoded(picture(4, 4, number), "PNG") for number in range(90)]
    objects = [
        {"bbox": [[0.5, number], [2.0, 3.0, 4.0]][: number % 3], "id": [number] * 2} for number in range(90)
    ]
    table = source.plain_table(
        icon=icons, text=[None, *(f"caption {number}" for number in range(1, 90))], objects=objects,
        score=[number + 0.123456789012 for number in range(90)], odd=pa.array([number % 2 for number in range(90)], pa.int8()),
    )  # fmt: skip
    path = write(table, tmp_path / "set", **options)
    assert labels_and_notes(path, "--label-key", "odd")[0] == [0, 1] * 45
    assert result_of("check", path, "--image-key", "icon")["formats"] == {"png": 90}
    command("prepare", path, "out", "--format", "tar")
    members = members_of(tmp_path / "out")
    assert (tmp_path / "out/classes.txt").read_text().split() == CLASSES and "set:0.text" not in members
    for row in (1, 44, 89):
        own = {
            name.split(".", 1)[1]: content
            for name, content in members.items()
            if name.startswith(f"set:{row}.")
        }
        assert (own["jpg"], own["icon"], own["text"]) == (source.images[row], icons[row], b"caption %d" % row)
        assert float(own["score"]) == row + 0.123456789012 and json.loads(own["objects.id"]) == [row, row]
        assert json.loads(own["objects.bbox"]) == sum(objects[row]["bbox"], [])
        assert json.loads(own["objects.bbox.lengths"]) == (2 if row % 3 == 1 else [2, 3])


def test_resized_rows_lie_in_class_folders_that_datasets_loads(source, tmp_path):
    command("prepare", written("datasets.parquet", source), "out", "--format", "resized", "--shorter", 20)
    copy = datasets.load_dataset("imagefolder", data_dir="out", cache_dir=str(tmp_path / "cache"))["train"]
    assert sorted(copy["label"]) == labels_and_notes("out")[0] == source.labels
    assert copy.features["label"].names == ["0_ant", "1_bee", "2_cat"] and copy[0]["image"].height == 20


def cached_bytes(path):
    return int(run("fincore", "--bytes", "--noheadings", "--output", "RES", path).stdout)


def evicted(path):
    with open(path, "rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return path


@pytest.mark.parametrize("write", [write_parquet, write_arrow])
def test_columns_that_are_not_asked_for_stay_on_the_disk(write, source, work):
    path = write(source.plain_table(depth=[os.urandom(300_000) for _ in source.images]), work / "set")
    assert result_of("check", evicted(path))["images"] == 90
    assert cached_bytes(path) < path.stat().st_size / 5


def test_finding_the_records_of_an_lmdb_neither_warms_nor_locks_it(source, work):
    path = write_lmdb(work / "set", ((f"{number:05}", source.images[number % 90]) for number in range(1500)))
    (path / "lock.mdb").unlink()
    assert len(loader_of(evicted(path / "data.mdb").parent, 1)) == 1500
    assert cached_bytes(path / "data.mdb") < (path / "data.mdb").stat().st_size / 10
    assert os.listdir(path) == ["data.mdb"]


@pytest.mark.parametrize("options", [{}, {"compression": "none", "use_dictionary": False}])
def test_memory_is_bounded_with_row_groups_of_100_mb(options, work):
    random = np.random.default_rng(0)
    group = pa.table({"image": [encoded(picture()) + random.bytes(100_000) for _ in range(1000)]})
    path = write_parquet(
        pa.concat_tables([group] * 10),
        work / "set",
        row_group_size=1000,
        data_page_size=1 << 30,
        dictionary_pagesize_limit=1 << 30,
        **options,
    )
    status, peak = peak_bytes("check", path, "--threads", 16, "--size", 16)
    assert status == 0 and 100e6 < peak < 700e6


def test_pages_are_found_without_an_index(work):
    large = LabelledSet(work / "files", 200, 100_000)
    path = write_parquet(large.table(), work / "set", dictionary_pagesize_limit=500_000, **SMALL_PAGES)
    assert labels_and_notes(path)[0] == large.labels
    assert (
        result_of("run", path, "--readers", "parquet", "--no-probe", "--samples", 8)["data"]["shuffle_run"]
        < 12
    )


def test_planes_of_bgr_and_grey_are_the_same_pixels_everywhere(source, expected, tmp_path):
    path = write_lmdb(tmp_path / "set", source.datums(planes=True))
    images, labels, _ = dump(path, tmp_path / "dump", "--size", 16)
    assert (
        min(psnr(*pair) for pair in zip(images, expected[0], strict=True)) > 30
        and labels.tolist() == source.labels
    )
    command("prepare", path, "out", "--format", "tfrecord", "--no-shuffle")
    assert np.array_equal(dump(tmp_path / "out", tmp_path / "copy", "--size", 16)[0], images)
    result = result_of("run", path, "--readers", "memory", "--no-probe", "--samples", 8)
    assert result["problems"] == [] and result["data"]["mean_megapixels"] == pytest.approx(
        43 * 30e-6, rel=0.05
    )

    grey = np.random.default_rng(0).integers(0, 256, (500, 8, 8), np.uint8)
    write_lmdb(
        tmp_path / "grey", ((f"{number:08}", datum(image, number)) for number, image in enumerate(grey))
    )
    images, labels, _ = dump(tmp_path / "grey", tmp_path / "dump", "--size", 8)
    assert np.array_equal(images, grey[..., None].repeat(3, 3)) and labels.tolist() == list(range(500))


@pytest.mark.parametrize(
    "key_of", [lambda n: hashlib.sha1(b"%d" % n).hexdigest(), lambda n: struct.pack(">Q", n), str]
)
def test_bare_images_are_told_from_other_keys(key_of, source, tmp_path):
    items = [(key_of(number), source.images[number % 90]) for number in range(400)]
    others = [
        ("__keys__", pickle.dumps(list(range(9000)))),
        ("__len__", pickle.dumps(400)),
        ("length", b"400"),
    ]
    found = result_of("check", write_lmdb(tmp_path / "set", items + others))
    assert (found["images"], found["skipped"]) == (400, 0)


def test_named_databases_and_text_beside_images(source, tmp_path):
    with lmdb.open(str(tmp_path / "set"), map_size=1 << 28, max_dbs=2) as database:
        images, words = database.open_db(b"images"), database.open_db(b"labels")
        with database.begin(write=True) as writing:
            for number, image in enumerate(source.images):
                writing.put(b"%03d" % number, image, db=images)
                writing.put(b"%03d" % number, b"word %d" % number, db=words)
    assert labels_and_notes("set")[0] == [-1] * 90
    command("prepare", "set", "out", "--format", "tar")
    assert members_of(tmp_path / "out")["images/007.labels"] == b"word 7"
    assert "pickle" in refusal(
        "check", write_lmdb(tmp_path / "pickles", [("0", pickle.dumps((source.images[0], 1)))])
    )


def test_a_zip_checks_each_member_and_names_what_it_cannot_read(source, tmp_path):
    whole = written("stored.zip", source).read_bytes()
    found = result_of("check", put(tmp_path / "a.zip", whole[:9000] + b"!!" + whole[9002:]), status=1)
    assert (
        found["images"] == 89
        and found["problems"][0]["reason"] == '"ant/0000.jpg": it is damaged: the CRC does not match'
    )
    assert "cut short" in refusal("check", put(tmp_path / "cut.zip", whole[:-900]))
    assert "bzip2" in refusal("check", source.zip(tmp_path / "b.zip", zipfile.ZIP_BZIP2))
    encrypted = bytearray(whole)
    encrypted[whole.rindex(b"ant/0000.jpg") - 46 + 8] |= 1
    assert "encrypted" in refusal("check", put(tmp_path / "c.zip", bytes(encrypted)))
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
    for name in ("a.zip", "a.parquet", "a.arrow", "data.mdb"):
        assert "git lfs pull" in refusal("check", put(tmp_path / "lfs" / name, pointer))


def test_a_zip_of_more_members_than_16_bits_count(tmp_path):
    image = encoded(picture(1, 1))
    with zipfile.ZipFile(tmp_path / "many.zip", "w") as archive:
        archive.comment = b"a comment"
        for number in range(66_000):
            archive.writestr(f"{number % 2}/{number}.jpg", image)
    assert labels_and_notes("many.zip")[0] == [0, 1] * 33_000


def test_a_zip_holds_splits_tables_and_class_folders(source, tmp_path):
    path = source.zip(tmp_path / "set.zip", prefix="set/train/")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("set/test/7.jpg", source.images[0])
        archive.writestr("set/test.csv", "id,target\n7,5\n")
    assert "--split" in labels_and_notes(path)[1]
    assert (
        labels_and_notes(path, "--split", "train")[0]
        == labels_and_notes(path / "set/train")[0]
        == source.labels
    )
    assert labels_and_notes(path / "set/test.csv")[0] == [5]
    command("prepare", path, "out", "--format", "resized", "--split", "train")
    assert sorted(str(copy.relative_to("out")) for copy in Path("out").rglob("*.jpg")) == source.names


@pytest.mark.parametrize("name", ["datasets.parquet", "stored.zip", "pairs.lmdb", "large-binary.arrow"])
def test_a_damaged_file_among_good_ones_is_named(name, source, tmp_path):
    path = written(name, source)
    whole = (next(path.rglob("*.parquet")) if path.is_dir() else path).read_bytes()
    put(tmp_path / "set/a", whole)
    put(tmp_path / "set/b", whole[: len(whole) // 2])
    found = result_of("check", "set", status=1)
    assert found["images"] >= 90 and {problem["path"] for problem in found["problems"]} == {"set/b"}


def test_packing_mixes_a_set_that_is_sorted_by_label(source):
    command("prepare", written("stored.zip", source), "out", "--format", "tfrecord")
    labels = labels_and_notes("out")[0]
    assert sorted(labels) == source.labels and np.mean(np.diff(labels) != 0) > 0.4


def test_metadata_and_archives_beside_shards_are_not_the_data(source, tmp_path):
    command("prepare", source.folder, "shards", "--format", "tar")
    write_parquet(pa.table({"url": ["a"]}), tmp_path / "shards/shard-00000.parquet")
    source.zip(tmp_path / "shards/download.zip")
    assert result_of("check", "shards")["images"] == 90
    source.zip(put(tmp_path / "files/preview.jpg").with_name("download.zip"))
    assert result_of("check", "files")["images"] == 90
    for number in range(40):
        put(tmp_path / f"files/{number}.jpg")
    assert result_of("check", "files")["images"] == 41


def test_an_empty_lmdb_is_named(tmp_path):
    assert "empty" in command("check", write_lmdb(tmp_path / "db", []), status=2).stderr


def test_a_false_length_is_refused_in_little_memory(source, tmp_path):
    parquet = written("binary.parquet", source).read_bytes()
    arrow = written("large-binary.arrow", source).read_bytes()
    archive = written("stored.zip", source).read_bytes()
    huge = struct.pack("<I", 0x7FFFFFF8)
    for content in (
        parquet[:-8] + huge + b"PAR1",
        arrow[:12] + huge + arrow[16:],
        archive[:-10] + huge + archive[-6:],
    ):
        status, peak = peak_bytes("check", put(tmp_path / "set", content))
        assert status == 2 and peak < 200e6


def test_real_files():
    assert result_of("check", samples("lmdb/ocr"))["images"] == 10
    assert result_of("check", samples("zip/imagenet10.zip"), "--split", "val")["classes"] == 10
    found = result_of("check", samples("zip/coco8.zip"))
    assert (found["images"], found["classes"], found["boxes"]) == (4, 80, 13)


@pytest.mark.parametrize("name", [*ONE_OF_EACH, "pandas.csv", "coco.json", "zstd-v2.parquet", "datums.lmdb"])
def test_each_format_loads_from_a_bucket_as_from_a_disk(source, name):
    path = written(name, source)
    with bucket(objects_in(path.parent)) as store:
        far = loaded(f"s3://data/{name}")
    assert far == loaded(path)
    if path.suffix not in (".csv", ".json"):
        assert len(store.requests) <= 14
        return
    # The search for a table's images asks for one byte of a path, and lists it if that is missing.
    searches = [one for one in store.requests if one.is_listing or one.headers["Range"] == "bytes=0-0"]
    fetched = [one.path for one in store.requests if one not in searches and one.path.endswith(".jpg")]
    assert len(fetched) == len(set(fetched)) == len(far[0])
    # 32 rows are tried at once from each of two folders. After that, a row costs one request.
    assert len(searches) <= 32 * 2 * 2 + len(fetched) + 14
