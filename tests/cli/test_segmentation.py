"""Masks and Pascal VOC's boxes are found, and are what Pillow reads."""

import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import dump, encoded, feedbench, picture, put, result_of, rows, stated, write_tar
from mock_store import bucket, objects_in
from object_sets import refusal
from PIL import Image

PHOTO = encoded(picture(60, 40))
COUNT = 4


def mask_of(seed, mode="P", size=(60, 40)):
    ids = np.random.default_rng(seed).choice([0, 1, 7, 20, 255], (4, 6)).astype(np.uint8)
    mask = Image.fromarray(ids).resize(size, Image.NEAREST)
    if mode == "P":
        mask.putpalette(np.random.default_rng(1).integers(0, 256, 768, np.uint8).tobytes())
    return Image.fromarray(np.asarray(mask).astype(np.uint16) * 200) if mode == "I;16" else mask


def write_pairs(folder, image, mask, mode="P"):
    for number in range(COUNT):
        put(folder / image.format(number), PHOTO)
        put(folder / mask.format(number), encoded(mask_of(number, mode), "PNG"))
    return folder


def assert_masks(data, tmp_path, *flags, mode="P", numbers=range(COUNT)):
    dump(data, tmp_path / "out", "--size", "25x33", *flags)
    expected = [
        np.asarray(mask_of(number, mode).convert("I") if mode == "I;16" else mask_of(number, mode))
        for number in numbers
    ]
    resized = [Image.fromarray(ids.astype(np.int32)).resize((25, 33), Image.NEAREST) for ids in expected]
    assert np.array_equal(np.load(tmp_path / "out/masks.npy"), np.stack(resized))


@pytest.mark.parametrize(
    ("image", "mask", "given"),
    [
        ("images/{}.jpg", "masks/{}.png", "."),
        ("images/{}.jpg", "masks/{}.png", "images"),
        ("images/train/{}.jpg", "annotations/train/{}.png", "images/train"),
        ("{}.jpg", "{}_mask.png", "."),
        ("{}.jpg", "{}.png", "."),
        ("JPEGImages/{}.jpg", "SegmentationClass/{}.png", "."),
        ("leftImg8bit/ulm/ulm_{}_leftImg8bit.jpg", "gtFine/ulm/ulm_{}_gtFine_labelIds.png", "."),
    ],
)
@pytest.mark.parametrize("mode", ["P", "L", "I;16"])
def test_masks_are_found_and_give_their_ids(image, mask, given, mode, tmp_path):
    assert_masks(write_pairs(tmp_path / "set", image, mask, mode) / given, tmp_path, mode=mode)


@pytest.mark.parametrize("folder", ["set/drawn", "elsewhere"])
def test_a_folder_of_masks_may_be_given_and_goes_into_a_copy(folder, tmp_path):
    write_pairs(tmp_path, "set/scans/{}.jpg", folder + "/{}.png")
    flags = "--masks", tmp_path / folder
    assert_masks(tmp_path / "set", tmp_path, *flags)
    feedbench("prepare", tmp_path / "set", tmp_path / "copy", "--format", "resized", "--shorter", 40, *flags)
    assert_masks(tmp_path / "copy", tmp_path)


def test_a_wrong_folder_or_key_is_refused(tmp_path):
    data = write_pairs(tmp_path / "set", "images/{}.jpg", "masks/{}.png")
    put(tmp_path / "other/a.png", encoded(mask_of(0), "PNG"))
    assert "not a folder" in refusal("check", data, "--masks", tmp_path / "absent")
    assert "has the name of an image" in refusal("check", data, "--masks", tmp_path / "other")
    assert '"mask.png"' in refusal("check", data, "--mask-key", "absent")


@pytest.mark.parametrize(
    ("heading", "line"),
    [
        ("", "a/{0}.jpg b/{0}.png"),
        ("", "/a/{0}.jpg /b/{0}.png"),
        ("", "a/{0}.jpg\tb/{0}.png"),
        ("mask,image\n", "b/{0}.png,a/{0}.jpg"),
        ("image,truth,label\n", "a/{0}.jpg,b/{0}.png,{0}"),
    ],
)
def test_a_list_of_pairs_and_its_copy(heading, line, tmp_path):
    write_pairs(tmp_path / "set", "a/{}.jpg", "b/{}.png")
    pairs = put(tmp_path / "set/pairs.txt", heading + "".join(line.format(n) + "\n" for n in range(COUNT)))
    assert_masks(pairs, tmp_path)
    feedbench("prepare", pairs, tmp_path / "copy", "--format", "resized", "--shorter", 40)
    assert_masks(tmp_path / "copy", tmp_path)


@pytest.mark.parametrize(("field", "flags"), [("mask.png", []), ("png", []), ("a.png", ["--mask-key", "a"])])
def test_masks_in_shards(field, flags, tmp_path):
    pairs = [[(f"{n}.{field}", encoded(mask_of(n), "PNG")), (f"{n}.jpg", PHOTO)] for n in range(COUNT)]
    shard = write_tar(tmp_path / "set/0.tar", [member for pair in pairs for member in pair])
    assert_masks(shard, tmp_path, *flags)
    for kind in ("tar", "tfrecord"):
        feedbench("prepare", shard, tmp_path / kind, "--format", kind, "--no-shuffle", *flags)
        assert_masks(tmp_path / kind, tmp_path, *flags)


def test_masks_in_an_archive_and_in_a_bucket(tmp_path):
    data = write_pairs(tmp_path / "objects/set", "images/{}.jpg", "masks/{}.png")
    with bucket(objects_in(data.parent)):
        assert_masks("s3://data/set/", tmp_path)
    archive = shutil.make_archive(tmp_path / "set", "zip", data)
    order = [int(key[-5]) for key in dump(archive, tmp_path / "out")[2]]
    assert_masks(archive, tmp_path, numbers=order)


def test_masks_that_are_missing_or_do_not_fit_are_named_and_counted(tmp_path):
    data = write_pairs(tmp_path / "set", "images/{}.jpg", "masks/{}.png")
    (data / "masks/1.png").unlink()
    put(data / "masks/2.png", encoded(mask_of(2, size=(30, 20)), "PNG"))
    put(data / "masks/3.png", encoded(mask_of(3), "PNG")[:-40])
    result = result_of("check", data, status=1)
    reasons = {problem["path"][-5:]: problem["reason"] for problem in result["problems"]}
    assert (result["images"], result["masks"], result["skipped"]) == (1, 1, 3)
    assert "no mask" in reasons["1.jpg"] and "30 x 20" in reasons["2.jpg"] and "its mask" in reasons["3.jpg"]


def test_every_row_of_a_run_and_of_its_twin_loads_the_masks(work):
    data = write_pairs(work / "set", "images/{}.jpg", "masks/{}.png")
    flags = "--samples", 32, "--repetitions", 1, "--no-probe", "--batch", 8, "--size", 32
    result = result_of("run", data, *flags)
    by_reader = {row["reader"]: row for row in rows(result)}
    stored = sum(path.stat().st_size for path in data.rglob("*.*"))
    assert (by_reader["raw"]["bytes_read"], by_reader["raw"]["files_opened"]) == (stored, 2 * COUNT)
    assert by_reader["resized"]["files_opened"] == 2 * by_reader["resized"]["images"] == 64
    assert "with-masks" in stated(result) and not any(row["skipped"] for row in rows(result))
    feedbench("run", data, *flags, "--json", "a.json")
    twin = result_of("run", "--workload", "a.json")
    assert twin["data"]["has_masks"] and rows(twin)[0]["files_opened"] == 2 * rows(twin)[0]["images"]


def annotation(*objects):
    corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    text = "".join(
        f"<object><name>{name}</name><bndbox>{corners.format(*box)}</bndbox></object>"
        for name, *box in objects
    )
    return f"<annotation><size><width>60</width><height>40</height></size>{text}</annotation>"


@pytest.fixture
def voc(tmp_path):
    root = write_pairs(tmp_path / "VOCdevkit/VOC2012", "JPEGImages/{}.jpg", "SegmentationClass/{}.png")
    put(root / "JPEGImages/4.jpg", PHOTO)
    for number, name in enumerate(["dog", "dog", "cat", "bird", "dog"]):
        put(root / f"Annotations/{number}.xml", annotation((name, 10, 10, 30, 20), (name, 0, 0, 4, 4)))
        put(root / f"SegmentationObject/{number % COUNT}.png", encoded(mask_of(9), "PNG"))
    lists = {"Segmentation/train": "0\r\n2\r\n", "Segmentation/val": "1\n3", "Main/train": "0\n2\n4\n"}
    for name, text in (lists | {"Main/dog_train": "0 1\n2 -1\n"}).items():
        put(root / f"ImageSets/{name}.txt", text)
    return root


def test_vocs_lists_are_its_splits(voc, tmp_path):
    assert_masks(voc.parent, tmp_path, numbers=[0, 2])
    assert_masks(voc, tmp_path, "--split", "val", numbers=[1, 3])
    assert_masks(voc / "ImageSets/Segmentation/val.txt", tmp_path, numbers=[1, 3])
    assert_masks(voc, tmp_path, "--mask-key", "SegmentationObject", numbers=[9, 9])
    result = result_of("check", voc)
    assert (result["boxes"], result["classes"]) == (4, 3)
    assert result_of("check", voc, "--split", "Main/train", status=1)["skipped"] == 1
    assert '"train"' in refusal("check", voc, "--split", "test")


def test_a_copy_of_voc_is_one_too(voc, tmp_path):
    feedbench("prepare", voc, tmp_path / "copy", "--format", "resized", "--size", 20, "--fit", "crop")
    top = ElementTree.parse(tmp_path / "copy/Annotations/4.xml").getroot()
    assert [[int(number.text) for number in box] for box in top.iter("bndbox")] == [[0, 5, 10, 10]]
    assert top.findtext("size/width") == "20"
    result = result_of("check", tmp_path / "copy", "--split", "val")
    assert (result["images"], result["masks"], result["boxes"]) == (2, 2, 2)


@pytest.mark.parametrize(("image", "xml"), [("{}.jpg", "{}.xml"), ("images/{}.jpg", "annotations/{}.xml")])
def test_xml_files_near_images_give_boxes_and_a_damaged_one_is_named(image, xml, tmp_path):
    for number, text in enumerate([annotation(("cat", 1, 1, 9, 9)), annotation(), annotation()[:-5]]):
        put(tmp_path / "set" / image.format(number), PHOTO)
        put(tmp_path / "set" / xml.format(number), text)
    result = result_of("check", tmp_path / "set", status=1)
    assert (result["images"], result["boxes"]) == (2, 1) and "2.xml" in result["problems"][0]["reason"]
