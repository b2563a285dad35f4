"""Layouts that people publish, against the libraries that read them."""

import json
import unicodedata
import zipfile

import feedbench
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from format_sets import datasets, write_lmdb, write_parquet
from helpers import encoded, picture, put, result_of
from helpers import feedbench as command
from PIL import Image, ImageOps
from torchvision.datasets import ImageFolder

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
SPLITS = {"train": ["ant", "bee", "cow"], "val": ["ant", "cow"]}
JPEG = encoded(picture(24, 16))


def loaded(data, *fields, **options):
    loader = feedbench.Loader(
        data,
        999,
        size=options.pop("size", 4),
        shuffle=False,
        output="numpy",
        fields=("key", *fields),
        **options,
    )
    [(_, labels, extras)] = loader
    return loader.classes, labels.tolist(), extras


def by_datasets(path, cache, *name, **options):
    return datasets.load_dataset(str(path), *name, cache_dir=str(cache), **options)


def as_folders(root):
    for split, names in SPLITS.items():
        for name in names:
            put(root / split / name / "0.jpg")
    return root / "val"


def as_tables(root):
    for split, names in SPLITS.items():
        rows = "".join(f"{put(root / f'images/{split}-{name}.jpg').name},{name}\n" for name in names)
        put(root / f"{split}.csv", "file,label\n" + rows)
    return root / "val.csv"


def as_rows(root):
    rows = [
        f"{put(root / f'{split}{n}.jpg').name},{name},{split}\n"
        for split in SPLITS
        for n, name in enumerate(SPLITS[split])
    ]
    put(root / "all.csv", "file,label,split\n" + "".join(rows))


def as_parquet(root):
    for split, names in SPLITS.items():
        write_parquet(
            pa.table({"image": [JPEG] * len(names), "label": names}),
            root / f"data/{split}-00000-of-00001.parquet",
        )
    return root / "data/val-*.parquet"


def as_parquet_with_own_class_labels(root):
    for split, names in SPLITS.items():
        features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(names=names))
        rows = {"image": [{"bytes": JPEG, "path": None}] * len(names), "label": names}
        datasets.Dataset.from_dict(rows, features).to_parquet(root / f"{split}.parquet")
    return root / "val.parquet"


def as_zips(root):
    root.mkdir()
    for split, names in SPLITS.items():
        with zipfile.ZipFile(root / f"{split}.zip", "w") as archive:
            for name in names:
                archive.writestr(f"{name}/0.jpg", JPEG)
    return root / "val.zip"


def as_lmdbs(root):
    root.mkdir()
    for split, names in SPLITS.items():
        pairs = [(f"image-{n}", JPEG) for n in range(len(names))]
        write_lmdb(
            root / f"{split}_lmdb", pairs + [(f"label-{n}", name.encode()) for n, name in enumerate(names)]
        )
    return root / "val_lmdb"


def as_coco(root):
    for split, names in SPLITS.items():
        content = {
            "images": [
                {"id": n, "file_name": put(root / f"{split}2017/{split}{n}.jpg").name}
                for n in range(len(names))
            ],
            "annotations": [{"image_id": n, "category_id": n + 1} for n in range(len(names))],
            "categories": [{"id": n + 1, "name": name} for n, name in enumerate(names)],
        }
        put(root / f"annotations/instances_{split}2017.json", json.dumps(content))
    return root / "annotations/instances_val2017.json"


def as_metadata(root):
    for split, names in SPLITS.items():
        rows = [
            {"file_name": put(root / f"{split}/{n}.jpg").name, "label": name} for n, name in enumerate(names)
        ]
        put(root / split / "metadata.jsonl", "\n".join(map(json.dumps, rows)))
    return root / "val"


def as_tiny_imagenet(root):
    for name in SPLITS["train"]:
        put(root / f"train/{name}/images/{name}_0.JPEG"), put(root / f"train/{name}/{name}_boxes.txt", "")
    rows = [
        f"{put(root / f'val/images/val_{n}.JPEG').name}\t{name}\t0\t3\t20\t12\n"
        for n, name in enumerate(SPLITS["val"])
    ]
    put(root / "val/val_annotations.txt", "".join(rows)), put(root / "test/images/test_0.JPEG")
    return root / "val"


@pytest.fixture(scope="module")
def hub_labels(tmp_path_factory):
    root = tmp_path_factory.mktemp("splits")
    as_folders(root / "set")
    theirs = by_datasets("imagefolder", root / "cache", data_dir=str(root / "set"))
    return (
        theirs["train"].features["label"].names,
        list(theirs["train"]["label"]),
        list(theirs["validation"]["label"]),
    )


@pytest.mark.parametrize(
    "write",
    [as_folders, as_tables, as_rows, as_parquet, as_parquet_with_own_class_labels, as_zips, as_lmdbs, as_coco, as_metadata, as_tiny_imagenet],
)  # fmt: skip
def test_all_splits_have_one_class_list_which_prepare_keeps(write, hub_labels, tmp_path):
    classes, train, val = hub_labels
    alone = write(tmp_path / "set")
    assert loaded("set")[:2] == loaded("set", split="train")[:2] == (classes, train)
    assert (
        loaded("set", split="val")[:2]
        == loaded(alone or "set", split=None if alone else "val")[:2]
        == (classes, val)
    )
    for kind in ("tar", "tfrecord", "resized"):
        command("prepare", "set", kind, "--format", kind, "--split", "val", "--no-shuffle")
        assert loaded(kind)[:2] == (classes, val)
    command("prepare", "set", "whole", "--format", "resized")
    assert loaded("whole")[:2] == (classes, train)
    if write in (as_folders, as_coco, as_metadata, as_tiny_imagenet):
        assert loaded("whole", split="val")[:2] == (classes, val)


def test_a_class_that_only_validation_has_is_in_the_list_and_an_unlabelled_split_adds_none(tmp_path):
    as_folders(tmp_path / "set"), put(tmp_path / "set/val/bat/0.jpg")
    theirs = by_datasets("imagefolder", tmp_path / "cache", data_dir="set")
    put(tmp_path / "set/test/unknown/0.jpg")
    for split in ("train", "validation"):
        assert loaded("set", split=split)[:2] == (
            theirs[split].features["label"].names,
            list(theirs[split]["label"]),
        )
    assert loaded("set/test")[:2] == ([], [-1])


def test_class_folders_are_torchvisions(tmp_path):
    for name in [*map(str, range(12)), "3/deep"]:
        put(tmp_path / f"wrapper/set/{name}/0.jpg")
    put(tmp_path / "wrapper/set/preview.jpg")
    theirs = ImageFolder("wrapper/set")
    assert loaded("wrapper")[:2] == loaded("wrapper/set")[:2] == (theirs.classes, theirs.targets)
    assert '"2" has the label 4' in " ".join(result_of("check", "wrapper")["notes"])


def test_two_unicode_forms_of_a_name_are_one_class(tmp_path):
    composed, apart = (unicodedata.normalize(form, "caf\u00e9") for form in ("NFC", "NFD"))
    for name in (f"train/{composed}", "train/tea", f"val/{apart}", "val/tea"):
        put(tmp_path / f"set/{name}/0.jpg")
    assert loaded("set", split="all")[:2] == ([composed, "tea"], [0, 1, 0, 1])
    assert loaded("set/val")[:2] == ([composed, "tea"], [0, 1])


@pytest.mark.parametrize("name", ["metadata.jsonl", "metadata.csv"])
def test_metadata_gives_what_datasets_does(name, tmp_path):
    rows = pd.DataFrame(
        {"text": ['a "b",\nc', "d", "e"], "file_name": ["z.jpg", "in/y.jpg", "x.jpg"], "label": [4, 6, 5]}
    )
    for file in rows["file_name"]:
        put(tmp_path / "set/train" / file)
    put(
        tmp_path / "set/train" / name,
        rows.to_csv(index=False) if "csv" in name else rows.to_json(orient="records", lines=True),
    )
    theirs = by_datasets("imagefolder", tmp_path / "cache", data_dir="set")["train"]
    for data in ("set", f"set/train/{name}"):
        _, labels, extras = loaded(data, "text")
        assert (labels, extras["text"]) == (list(theirs["label"]), list(theirs["text"]))
    put(tmp_path / "set/train/stray.jpg")
    assert f'1 images are not in "{name}"' in " ".join(result_of("check", "set")["notes"])


def test_metadata_without_labels_leaves_them_to_the_folders(tmp_path):
    rows = [{"file_name": f"{name}/0.jpg", "text": name} for name in ("bee", "ant")]
    for row in rows:
        put(tmp_path / "set" / row["file_name"])
    put(tmp_path / "set/metadata.jsonl", "\n".join(map(json.dumps, rows)))
    assert loaded("set")[:2] == (ImageFolder("set").classes, [1, 0])
    put(tmp_path / "set/metadata.jsonl", '{"file_name": "ant/0.jpg"}\n{broken')
    assert "metadata.jsonl: row 2 is not a JSON object" in command("check", "set", status=2).stderr


def test_a_repositorys_configurations_are_those_of_datasets(tmp_path):
    def card(default):
        text = "---\nconfigs:\n"
        for name in ("small", "full"):
            text += f"- config_name: {name}\n  default: {str(name == default).lower()}\n  data_files:\n"
            text += f"  - split: train\n    path: {name}/part-[01]*\n  - split: extra\n    path: [{name}/part-2.parquet]\n"
        put(tmp_path / "set/README.md", text + "---\n# A set\n")

    for first, name in ((0, "full"), (10, "small")):
        for part in range(3):
            write_parquet(
                pa.table({"image": [JPEG], "label": [first + part]}),
                tmp_path / f"set/{name}/part-{part}.parquet",
            )
    card("full")
    for config in (None, "small"):
        theirs = by_datasets(tmp_path / "set", tmp_path / "cache", config)
        assert loaded("set", config=config)[1] == list(theirs["train"]["label"])
        assert loaded("set", config=config, split="extra")[1] == list(theirs["extra"]["label"])
    card(None)
    assert '"small" and "full": choose one with --config' in command("check", "set", status=2).stderr
    assert "leave out --config" in command("check", "set/full", "--config", "full", status=2).stderr


@pytest.mark.parametrize("labels", [[6, 9, 1, 4], None])
def test_dataset_json_gives_the_labels_and_its_folders_none(labels, tmp_path):
    names = [f"0000{n // 2}/img{n:08}.png" for n in range(4)]
    with zipfile.ZipFile("set.zip", "w") as archive:
        for name in names:
            archive.writestr(name, JPEG)
        archive.writestr(
            "dataset.json", json.dumps({"labels": labels and list(zip(names, labels, strict=True))})
        )
        archive.extractall("set")
    assert loaded("set.zip")[1] == loaded("set")[1] == (labels or [-1] * 4)


@pytest.mark.parametrize(
    ("text", "options", "column"),
    [
        ("file,label\n0.jpg,0E+00\n1.jpg,1e+00\n2.jpg,1.2E+01\n", {}, "label"),
        ("image,truth,truth\nfile,label,rater\n0.jpg,4,x\n1.jpg,5,x\n2.jpg,6,x\n", {"header": [0, 1]}, ("truth", "label")),
        ("3\nBald label Young \n0.jpg  0  1 1\n1.jpg  0  0 1\n2.jpg  1  1 0\n", {"skiprows": 1, "sep": r"\s+"}, "label"),
        ('"width","label"\n"0.jpg",9,3\n"1.jpg",9,2\n"2.jpg",9,1\n', {}, "label"),
    ],
)  # fmt: skip
def test_labels_of_a_table_are_those_of_pandas(text, options, column, tmp_path):
    for number in range(3):
        put(tmp_path / f"{number}.jpg")
    table = put(tmp_path / "rows.txt", text)
    assert loaded(table)[1] == pd.read_csv(table, **options)[column].tolist()


@pytest.mark.parametrize("columns", ["xmin,ymin,xmax,ymax", "XMin,YMin,XMax,YMax", "x,y,w,h"])
def test_a_table_with_a_row_for_each_box(columns, tmp_path):
    rows = pd.DataFrame(
        [("0.jpg", "cat", 1, 2, 10, 12), ("1.jpg", "dog", 3, 2, 9, 12), ("0.jpg", "dog", 12, 2, 20, 9)],
        columns=["filename", "class", *"abcd"],
    )
    expected = [
        [[["cat", "dog"].index(row[1]), *row[2:]] for row in own.values.tolist()]
        for _, own in rows.groupby("filename")
    ]
    if columns.startswith("XMin"):
        rows[[*"abcd"]] /= [24, 16, 24, 16]
    if columns.endswith("h"):
        rows[[*"cd"]] -= rows[[*"ab"]].values
    put(tmp_path / "set/0.jpg"), put(tmp_path / "set/1.jpg")
    rows.to_csv("set/boxes.csv", index=False, header=["filename", "class", *columns.split(",")])
    command("prepare", "set/boxes.csv", "out", "--format", "tar", "--size", 8, "--no-shuffle")
    for data in ("set/boxes.csv", "set", "out"):
        classes, labels, extras = loaded(data, "boxes", size=(24, 16))
        assert (classes, labels) == (["cat", "dog"], [-1, -1])
        for ours, theirs in zip(extras["boxes"], expected, strict=True):
            assert ours == pytest.approx(np.array(theirs), abs=0.001)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('image,bbox\n0.jpg,"[1, 2, 3, 4]"\n0.jpg,"[2, 2, 3, 4]"\n', "its rows are boxes"),
        ("index\tquestion\timage\n0\twhat\t/9j/4AAQSkZJRgABAQ\n1\twhy\t/9j/4AAQSkZJRgABAQ\n", "base64"),
    ],
)
def test_a_table_that_cannot_be_read_right_is_refused_for_that(text, words, tmp_path):
    put(tmp_path / "0.jpg")
    assert words in command("check", put(tmp_path / "rows.csv", text), status=2).stderr


def test_lists_of_images_in_parquet_are_refused_as_that(tmp_path):
    rows = {"images": [[{"bytes": JPEG, "path": None}] * 2]}
    datasets.Dataset.from_dict(rows, datasets.Features(images=datasets.List(datasets.Image()))).to_parquet(
        "a.parquet"
    )
    for flags in ([], ["--image-key", "images"]):
        assert "a list of images in each row" in command("check", "a.parquet", *flags, status=2).stderr


def test_parquet_with_hadoops_lz4_or_no_count_of_its_rows(tmp_path):
    table = pa.table({"image": [JPEG] * 5, "label": range(5)})
    stored = write_parquet(table, tmp_path / "a.parquet", compression="lz4").read_bytes()
    # Thrift: each column's codec, from LZ4_RAW to LZ4; and the file's num_rows, which its row groups follow.
    for old, new, count in (
        (b"\x15\x0e\x16", b"\x15\x0a\x16", 2),
        (b"\x16\x0a\x19\x1c", b"\x16\x00\x19\x1c", 1),
    ):
        assert stored.count(old) == count
        put(tmp_path / "a.parquet", stored.replace(old, new))
        assert (
            loaded("a.parquet")[1]
            == pq.ParquetFile("a.parquet").read_row_group(0)["label"].to_pylist()
            == [*range(5)]
        )


@pytest.mark.parametrize("kind", ["lmdb", "parquet", "csv"])
def test_a_label_with_zeros_in_front_stays_whole_as_a_field(kind, tmp_path):
    if kind == "lmdb":
        data = write_lmdb(tmp_path / "db", [("image-1", JPEG), ("label-1", b"007")])
    elif kind == "parquet":
        data = write_parquet(pa.table({"image": [JPEG], "label": ["007"]}), tmp_path / "a.parquet")
    else:
        data = put(tmp_path / "set/a.csv", f"file,label,more\n{put(tmp_path / 'set/0.jpg').name},007,x\n")
    command("prepare", data, "out", "--format", "tar")
    for path in (data, "out"):
        _, labels, extras = loaded(path, "label")
        assert labels == [7] and extras["label"][0] in ("007", b"007")


@pytest.mark.parametrize("is_stated_upright", [False, True])
@pytest.mark.parametrize("upright", [True, False])
@pytest.mark.parametrize("orientation", [1, 5, 6, 7, 8])
def test_a_coco_box_covers_its_object_under_any_orientation(
    orientation, upright, is_stated_upright, tmp_path
):
    stored, exif = Image.new("RGB", (48, 40)), Image.Exif()
    stored.paste("white", (32, 0, 48, 16))
    exif[274] = orientation
    path = put(tmp_path / "set/0.png", encoded(stored, "png", exif=exif))
    seen = ImageOps.exif_transpose(Image.open(path)) if is_stated_upright else stored
    left, top, right, bottom = seen.getbbox()
    # Without a turn, the sizes are swapped by mistake.
    width, height = seen.size[:: -1 if orientation == 1 and not is_stated_upright else 1]
    annotations = [{"image_id": 1, "category_id": 1, "bbox": [left, top, right - left, bottom - top]}]
    content = {
        "images": [{"id": 1, "file_name": "0.png", "width": width, "height": height}],
        "annotations": [*annotations, {**annotations[0], "bbox": [0, 0, 9, 9], "iscrowd": 1}],
        "categories": [{"id": 1, "name": "patch"}],
    }
    data = put(tmp_path / "set/instances.json", json.dumps(content))
    command("prepare", data, "out", "--format", "tar", "--size", 240, *["--no-orient"] * (not upright))
    for source in (data, "out"):
        options = {"size": 240, "dtype": "uint8", "layout": "nhwc", "output": "numpy", "upright": upright}
        [(images, _, extras)] = feedbench.Loader(source, fields="boxes", **options)
        white = Image.fromarray(images[0, :, :, 0] > 127).getbbox()
        assert extras["boxes"][0] == pytest.approx(np.array([[0, *white]]), abs=1)
