"""NumPy and HDF5 files give what NumPy and h5py read from them."""

import gzip
import zipfile

import h5py
import numpy as np
import pytest
from helpers import contents, dump, encoded, feedbench, labels_and_notes, put, result_of, rows, stated
from mock_store import bucket, objects_in
from object_sets import refusal
from PIL import Image

ROWS = 37
LABELS = np.arange(ROWS) % 5


def values(shape, dtype="uint8", seed=0):
    numbers = np.random.default_rng(seed).integers(0, 120, (2, *shape))
    return (numbers[0] + 1j * numbers[1] if np.dtype(dtype).kind == "c" else numbers[0] % 121).astype(dtype)


def write_hdf5(path, arrays, file_options=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w", **file_options or {}) as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, **(options if np.ndim(array) > 1 else {}))
    return path


def save(path, array):
    np.save(put(path, b""), array)
    return path


def write_npy(folder, **arrays):
    for name, array in arrays.items():
        save(folder / f"{name}.npy", array)
    return folder


def write_npz(folder, saver=np.savez, **arrays):
    saver(put(folder / "set.npz", b""), **arrays)
    return folder / "set.npz"


WRITERS = {
    "npy": write_npy,
    "npz": write_npz,
    "compressed": lambda folder, **arrays: write_npz(folder, np.savez_compressed, **arrays),
    "hdf5": lambda folder, **arrays: write_hdf5(folder / "set.h5", arrays),
    "chunks": lambda folder, **arrays: write_hdf5(
        folder / "set.h5", arrays, compression="gzip", shuffle=True, chunks=True
    ),
}
each_writer = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)


def assert_equal(ours, expected):
    assert ours.dtype == expected.dtype.newbyteorder("<") and np.array_equal(ours, expected)


@each_writer
@pytest.mark.parametrize("dtype", ["<f4", ">f4", ">f8", "<f2", ">i2", "<u4", ">i8", "i1", "?", ">c8"])
def test_rows_come_as_they_are_stored(write, dtype, tmp_path):
    x = values((ROWS, 3, 5, 7), dtype)
    ours, labels, _ = dump(write(tmp_path / "set", x=x, y=LABELS.astype(">i4")), tmp_path / "out")
    assert_equal(ours, x)
    assert np.array_equal(labels, LABELS)


@each_writer
@pytest.mark.parametrize(("dtype", "order"), [("<f4", "C"), (">i2", "F")])
def test_an_array_of_many_reads(write, dtype, order, tmp_path):
    x = np.asarray(values((ROWS * 9, 50, 171), dtype), order=order)
    assert_equal(dump(write(tmp_path / "set", x=x), tmp_path / "out")[0], x)


@pytest.mark.parametrize(
    "options",
    [
        {"chunks": (16, 9, 11)},
        {"chunks": (1, 9, 11)},
        {"chunks": (5, 4, 3), "compression": "gzip"},
        {"chunks": (16, 9, 1), "compression": "lzf", "shuffle": True},
        {"chunks": (7, 9, 11), "compression": "gzip", "shuffle": True, "fletcher32": True},
        {"chunks": (3, 3, 3), "fletcher32": True},
        {"chunks": (4, 16, 16), "maxshape": (None, 16, 16), "shuffle": True},
        {"chunks": (4, 4, 4), "maxshape": (None, None, 11)},
        {},
    ],
    ids=str,
)
@pytest.mark.parametrize("file_options", [{}, {"userblock_size": 1024}, {"libver": "latest"}], ids=str)
def test_chunks_filters_and_user_blocks(options, file_options, tmp_path):
    x = values((ROWS, 9, 11), ">f8")
    # LZF leaves out a chunk that it cannot shrink.
    x[16:32] = np.random.default_rng(0).random((16, 9, 11))
    path = write_hdf5(tmp_path / "set.h5", {"group/x": x}, file_options, **options)
    assert_equal(dump(path, tmp_path / "out")[0], x)


@pytest.mark.parametrize(
    "options", [{"chunks": (4, 4, 4), "compression": "gzip"}, {"chunks": (1, 9, 11)}, {}]
)
@pytest.mark.parametrize("is_written", [True, False])
def test_what_was_never_written_has_the_fill_value(options, is_written, tmp_path):
    with h5py.File(tmp_path / "set.h5", "w") as file:
        x = file.create_dataset("x", (ROWS, 9, 11), ">i2", fillvalue=-7, **options)
        if is_written:
            x[10:19, 2:5] = values((9, 3, 11))
        expected = x[:]
    assert_equal(dump(tmp_path / "set.h5", tmp_path / "out")[0], expected)


def test_the_places_of_many_chunks_are_kept_until_the_file_changes(tmp_path):
    for seed in (0, 0, 1):
        x = values((4200 + seed, 3), "f4", seed)
        if seed or not (tmp_path / "set.h5").exists():
            write_hdf5(tmp_path / "set.h5", {"x": x}, chunks=(1, 3), compression="gzip")
        assert_equal(dump(tmp_path / "set.h5", tmp_path / "out")[0], x)


@each_writer
@pytest.mark.parametrize("shape", [(30, 40, 3), (3, 30, 40), (30, 40), (30, 40, 1), (30, 40, 4)])
def test_images_give_the_batches_of_image_files(write, shape, tmp_path):
    x = values((6, *shape))
    for number, image in enumerate(x):
        pixels = np.moveaxis(image, 0, 2) if shape[0] == 3 else image
        put(tmp_path / f"files/{number}.png", encoded(Image.fromarray(pixels.squeeze()), "PNG"))
    flags = "--size", "24x20", "--fit", "crop"
    ours = dump(write(tmp_path / "set", images=x), tmp_path / "a", *flags)[0]
    assert np.array_equal(ours, dump(tmp_path / "files", tmp_path / "b", *flags)[0])


def write_cases(folder, kind, shapes):
    cases = [(values(shape, "f4", n), values(shape[1:], "u1", n) % 3) for n, shape in enumerate(shapes)]
    for number, (x, y) in enumerate(cases):
        if kind == "suffix":
            write_npy(folder, **{f"case_{number:03}_x": np.asfortranarray(x), f"case_{number:03}_y": y})
        elif kind == "folders":
            write_npy(folder, **{f"images/{number:03}": x.astype(">f4"), f"masks/{number:03}": y})
        elif kind == "npz":
            np.savez_compressed(put(folder / f"{number:03}.npz", b""), image=x, label=y)
        else:
            write_hdf5(folder / f"{number:03}.hdf5", {"raw": x, "seg": y}, compression="gzip")
    return cases


each_kind_of_case = pytest.mark.parametrize("kind", ["suffix", "folders", "npz", "hdf5"])


@each_kind_of_case
def test_a_file_for_each_sample_with_its_mask(kind, tmp_path):
    cases = write_cases(tmp_path / "set", kind, [(1, 6, 7, 8)] * 20)
    assert_equal(dump(tmp_path / "set", tmp_path / "out")[0], np.stack([x for x, _ in cases]))
    assert_equal(np.load(tmp_path / "out/masks.npy"), np.stack([y for _, y in cases]))


def test_masks_of_arrays_may_lie_in_a_folder_of_their_own(tmp_path):
    x, y = values((3, 6, 7, 8), "f4"), values((3, 6, 7, 8))
    for number in range(3):
        write_npy(tmp_path, **{f"scans/{number}": x[number], f"drawn/{number}": y[number]})
    assert_equal(dump(tmp_path / "scans", tmp_path / "out", "--masks", tmp_path / "drawn")[0], x)
    assert_equal(np.load(tmp_path / "out/masks.npy"), y)


def test_folders_are_classes_in_every_split(tmp_path):
    for name in ("train/cat/0", "train/cat/1", "train/dog/0", "val/dog/0", "val/dog/1"):
        save(tmp_path / f"set/{name}.npy", values((4, 5), "f4"))
    assert labels_and_notes(tmp_path / "set")[0] == [0, 0, 1]
    assert labels_and_notes(tmp_path / "set", "--split", "val")[0] == [1, 1]


@each_writer
def test_names_give_the_splits(write, tmp_path):
    train, test = values((ROWS, 4, 4), "f4"), values((9, 4, 4), "f4", 1)
    data = write(tmp_path / "set", x_train=train, y_train=LABELS, x_test=test, y_test=LABELS[:9, None] + 1)
    assert_equal(dump(data, tmp_path / "out")[0], train)
    ours, labels, _ = dump(data, tmp_path / "out", "--split", "test")
    assert np.array_equal(ours, test) and np.array_equal(labels, LABELS[:9] + 1)
    assert len(set(dump(data, tmp_path / "out", "--split", "all")[2])) == ROWS + 9
    assert '"val"' in refusal("check", data, "--split", "val")


@each_writer
def test_keys_name_the_arrays(write, tmp_path):
    small = values((ROWS, 2), "f4")
    data = write(tmp_path / "set", large=values((ROWS, 8, 8), "f4"), small=small, grade=LABELS)
    ours, labels, _ = dump(data, tmp_path / "out", "--image-key", "small", "--label-key", "grade")
    assert np.array_equal(ours, small) and np.array_equal(labels, LABELS)
    assert "matches no array" in refusal("check", data, "--image-key", "absent")
    assert "matches no array" in refusal("check", data, "--label-key", "absent")


@pytest.mark.parametrize("dtype", ["S5", "<U5", ">U5"])
def test_text_labels_are_numbered(dtype, tmp_path):
    data = write_npz(tmp_path, x=values((3, 4), "f4"), labels=np.array(["dog", "cat", "dog"], dtype))
    assert labels_and_notes(data)[0] == [1, 0, 1]


@pytest.mark.parametrize(
    ("y", "doubt"),
    [(LABELS + 0.5, "no whole number"), (np.eye(5)[LABELS], "several values"), (LABELS[:9], "9 rows")],
)
def test_labels_that_are_no_classes_are_named(y, doubt, tmp_path):
    labels, notes = labels_and_notes(write_npz(tmp_path, x=values((ROWS, 4, 4), "f4"), y=y))
    assert set(labels) == {-1} and doubt in notes


def test_a_guess_at_the_sample_is_named_and_can_be_overruled(tmp_path):
    data = write_npy(tmp_path / "set", a=values((5, 6, 7), "f4"), b=values((5, 6, 7), "f4"))
    result = result_of("check", data)
    assert result["images"] == 2 and "--array-sample row" in result["notes"][0]
    assert result_of("check", data, "--array-sample", "row")["images"] == 10


def test_bytes_may_come_as_they_are_stored(tmp_path):
    x = values((ROWS, 6, 7))
    assert_equal(dump(save(tmp_path / "x.npy", x), tmp_path / "out", "--as-stored")[0], x)


def test_a_dump_never_replaces_the_data(tmp_path):
    path = save(tmp_path / "images.npy", values((ROWS, 6, 7, 3)))
    assert "never written to" in refusal("check", path, "--dump", tmp_path)


def test_weights_beside_images_are_no_data(tmp_path):
    for name in ("cat/0", "cat/1", "dog/0"):
        put(tmp_path / f"set/{name}.jpg")
    write_hdf5(tmp_path / "set/model.h5", {"dense/kernel": values((300, 300), "f4")})
    assert labels_and_notes(tmp_path / "set")[0] == [0, 0, 1]


def test_previews_beside_arrays_are_no_data(tmp_path):
    write_npy(tmp_path / "set", x=values((ROWS, 32, 32, 3)), y=LABELS)
    put(tmp_path / "set/preview.jpg")
    assert result_of("check", tmp_path / "set")["images"] == ROWS


def test_pickles_and_unknown_filters_are_refused_by_name(tmp_path):
    ragged = np.array([np.zeros(2), np.zeros(3)], object)
    for path in (save(tmp_path / "a.npy", ragged), write_npz(tmp_path, x=ragged, y=LABELS[:2])):
        assert str(path) in (line := refusal("check", path)) and "pickled objects" in line
    path = write_hdf5(tmp_path / "a.h5", {"x": values((ROWS, 8), "i4")}, scaleoffset=0)
    assert str(path) in (line := refusal("check", path)) and 'filter "scaleoffset"' in line


@each_writer
@pytest.mark.parametrize("kept", [0.001, 0.5, 0.99])
def test_a_file_that_is_cut_short_is_named(write, kept, tmp_path):
    write(tmp_path / "set", x=values((ROWS, 30, 30), "f4"))
    (path,) = (tmp_path / "set").iterdir()
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    assert str(path) in refusal("check", path)


@pytest.mark.parametrize("shape", ["(99999999999, 30, 30)", "(37, 99999999999, 99999999999)", "(-1, 3, 3)"])
def test_a_false_header_is_named(shape, tmp_path):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}".ljust(117).encode() + b"\n"
    path = put(tmp_path / "x.npy", b"\x93NUMPY\1\0\x76\0" + header + bytes(4096))
    with zipfile.ZipFile(tmp_path / "x.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(path, "x.npy")
    for data in (path, tmp_path / "x.npz", put(tmp_path / "x.npy.gz", gzip.compress(path.read_bytes()))):
        assert str(data) in refusal("check", data)


@pytest.mark.parametrize("chunks", [(1, 8), None])
def test_a_vast_array_without_values_is_refused(chunks, tmp_path):
    with h5py.File(tmp_path / "set.h5", "w") as file:
        file.create_dataset("x", (10**12, 8), "f4", chunks=chunks)
    assert "was ever written" in refusal("check", tmp_path / "set.h5")


@pytest.mark.parametrize("options", [{"compression": "gzip"}, {"fletcher32": True}])
def test_a_damaged_chunk_costs_only_its_own_read(options, tmp_path):
    path = write_hdf5(
        tmp_path / "set.h5", {"x": values((6, 400, 400), "f4")}, chunks=(2, 400, 400), **options
    )
    with h5py.File(path) as file:
        offset = file["x"].id.get_chunk_info(1).byte_offset
    with path.open("r+b") as file:
        file.seek(offset + 100)
        file.write(b"damage")
    result = result_of("check", path, status=1)
    assert (result["images"], result["skipped"]) == (4, 2) and "row 2" in result["problems"][0]["reason"]


@each_kind_of_case
def test_a_damaged_file_costs_one_sample(kind, tmp_path):
    write_cases(tmp_path / "set", kind, [(1, 6, 7, 8)] * 5)
    first = min(path for path in (tmp_path / "set").rglob("*") if path.is_file())
    first.write_bytes(first.read_bytes()[:200])
    result = result_of("check", tmp_path / "set", status=1)
    assert result["images"] == 4 and [problem["path"] for problem in result["problems"]] == [str(first)]


@each_writer
def test_arrays_in_a_bucket(write, tmp_path):
    x = values((ROWS, 100, 171), "f4")
    write(tmp_path / "objects/set", x=x, y=LABELS)
    with bucket(objects_in(tmp_path / "objects")):
        ours, labels, _ = dump("s3://data/set/", tmp_path / "out")
    assert np.array_equal(ours, x) and np.array_equal(labels, LABELS)


def test_the_verdict_names_large_chunks_and_its_command_mends_them(tmp_path):
    arrays = {"train/images": values((64, 32, 32, 3)), "train/labels": np.arange(64) % 3}
    path = write_hdf5(tmp_path / "set/a.h5", arrays, chunks=(16, 32, 32, 3), compression="gzip")
    flags = "--samples", 64, "--repetitions", 1, "--no-probe", "--size", 16
    result = result_of("run", path, *flags)
    assert stated(result)["chunk-cost"]["samples"] == 16 and rows(result)[0]["reader"] == "hdf5"
    # A copy in memory stays compressed.
    (held,) = (made for made in result["conversions"] if made["reader"] == "memory")
    assert held["bytes_per_image"] == result["data"]["mean_bytes"] < 32 * 32 * 3
    (sentence,) = (text for text in result["verdict"]["sentences"] if "feedbench prepare" in text)
    words = sentence.split("'feedbench ")[1].split("'")[0].split()
    feedbench(*({"DATA": path, "OUT": tmp_path / "copy"}.get(word, word) for word in words))
    with h5py.File(tmp_path / "copy/data.h5") as copy:
        assert copy["train/images"].chunks == (1, 32, 32, 3)
        assert all(np.array_equal(copy[name], array) for name, array in arrays.items())
    assert "chunk-cost" not in stated(result_of("run", tmp_path / "copy", *flags))


@each_kind_of_case
def test_a_run_on_volumes_can_be_repeated_without_them(kind, tmp_path):
    write_cases(tmp_path / "set", kind, [(1, 16, 17, 18)] * 20)
    result = result_of("run", tmp_path / "set", "--samples", 20, "--repetitions", 1, "--no-probe")
    assert result["data"]["has_masks"] and {row["images"] for row in rows(result)} == {20}
    feedbench("run", tmp_path / "set", "--samples", 20, "--repetitions", 1, "--no-probe", "--json", "a.json")
    assert rows(result_of("run", "--workload", "a.json"))[0]["images"] == 20


@pytest.mark.parametrize("dtype", ["f2", ">f4", "c8", "?", "i2", "u8"])
def test_an_hdf5_copy_keeps_types_and_fields(dtype, tmp_path):
    arrays = {"x": values((ROWS, 4, 5), dtype), "age": values((ROWS,), "f8"), "name": np.full(ROWS, b"abc")}
    data = write_npz(tmp_path / "set", **arrays)
    feedbench("prepare", data, tmp_path / "copy", "--format", "hdf5")
    with h5py.File(tmp_path / "copy/data.h5") as copy:
        for name, array in arrays.items():
            assert_equal(copy[name][:], array)
    assert "would lose" in feedbench("prepare", data, tmp_path / "other", "--format", "npy", status=2).stderr


@pytest.mark.parametrize("kind", ["npy", "hdf5"])
def test_a_copy_has_a_part_for_each_shape_and_is_made_once(kind, tmp_path):
    write_cases(tmp_path / "set", "npz", [(1, 6, 7, 8)] * 3 + [(1, 5, 7, 8)])
    feedbench("prepare", tmp_path / "set", tmp_path / "copy", "--format", kind)
    result = result_of("check", tmp_path / "copy")
    assert (result["images"], result["masks"], result["bytes"]) == (
        4,
        4,
        result_of("check", tmp_path / "set")["bytes"],
    )
    before = contents(tmp_path / "copy")
    assert (
        "4 already there"
        in feedbench("prepare", tmp_path / "set", tmp_path / "copy", "--format", kind).stdout
    )
    assert contents(tmp_path / "copy") == before
    assert (
        "no images"
        in feedbench("prepare", tmp_path / "set", tmp_path / "other", "--format", "tar", status=2).stderr
    )


@pytest.mark.parametrize("flags", [["tar"], ["tfrecord"], ["npy"], ["resized", "--size", 8]])
def test_images_with_masks_keep_both_in_any_copy(flags, tmp_path):
    masks = np.kron(values((6, 4, 4)) % 7, np.ones((4, 4), np.int32))
    data = write_npz(tmp_path / "set", images=values((6, 3, 16, 16)), masks=masks, labels=np.arange(6))
    feedbench("prepare", data, tmp_path / "copy", "--no-shuffle", "--format", *flags)
    images, labels, _ = dump(tmp_path / "copy", tmp_path / "a", "--size", 8)
    assert labels.tolist() == [*range(6)] and np.array_equal(
        np.load(tmp_path / "a/masks.npy"), masks[:, ::2, ::2]
    )
    assert flags[0] == "resized" or np.array_equal(images, dump(data, tmp_path / "b", "--size", 8)[0])
