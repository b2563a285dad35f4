"""What `prepare` does with all that belongs to a sample, against Pillow and pycocotools."""

import io
import json

import numpy as np
import pyarrow as pa
import pytest
import webdataset
from format_sets import write_lmdb, write_parquet
from helpers import encoded, feedbench, members_of, picture, put, result_of, write_tar
from PIL import Image, ImageOps
from pycocotools import mask as coco_masks

PHOTO = encoded(picture(60, 40))
SIDE = 24  # No pixel's centre then falls on a border, where Pillow goes by its rounding errors.


def mask_of(mode):
    ids = np.kron(np.random.default_rng(0).choice([0, 1, 7, 20, 200], (4, 6)), np.ones((10, 10), int))
    if mode == "I;16":
        return Image.fromarray((ids * 300).astype(np.uint16))
    mask = Image.fromarray(ids.astype(np.uint8))
    if mode == "P":
        mask.putpalette(np.random.default_rng(1).integers(0, 256, 768, np.uint8).tobytes())
    return mask.convert("RGB") if mode == "RGB" else mask


def assert_same(content, expected):
    ours = Image.open(io.BytesIO(content))
    assert (ours.format, ours.mode) == ("PNG", expected.mode) and np.array_equal(ours, expected)


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/0.jpg", "masks/0.png"),
        ("JPEGImages/0.jpg", "SegmentationClass/0.png"),
        ("0.jpg", "0_mask.png"),
        ("0.jpg", "0.png"),
        ("cat/images/0.jpg", "cat/masks/0.png"),
        ("images/training/0.jpg", "annotations/training/0.png"),
        ("train/0.jpg", "train_masks/0_mask.png"),
        ("leftImg8bit/train/ulm/ulm_0_leftImg8bit.jpg", "gtFine/train/ulm/ulm_0_gtFine_labelIds.png"),
    ],
)
@pytest.mark.parametrize("mode", ["L", "P"])
def test_masks_keep_their_ids_and_their_places(image, mask, mode, tmp_path):
    for split in ["train", "val"] if "train" in image else ["train"]:
        names = [
            name.replace("training", "validation").replace("train", "val") if split == "val" else name
            for name in (image, mask)
        ]
        (
            put(tmp_path / "set" / names[0], PHOTO),
            put(tmp_path / "set" / names[1], encoded(mask_of(mode), "png")),
        )
    expected = mask_of(mode).resize((SIDE, SIDE), Image.NEAREST)
    feedbench("prepare", "set", "out", "--format", "resized", "--size", SIDE)
    assert Image.open(tmp_path / "out" / image).size == (SIDE, SIDE)
    assert_same((tmp_path / "out" / mask).read_bytes(), expected)
    assert result_of("check", "set")["images"] == result_of("check", "out")["images"] == 1
    feedbench("prepare", "set", "shards", "--format", "tar", "--size", SIDE)
    [sample] = webdataset.WebDataset(str(tmp_path / "shards/shard-00000.tar"), shardshuffle=False)
    assert_same(sample["mask.png"], expected)


def in_a_tar(folder, mask):
    return write_tar(folder / "a.tar", [("0.mask.png", mask), ("0.jpg", PHOTO)])


def in_parquet(folder, mask):
    return write_parquet(pa.table({"annotation": [mask], "photo": [PHOTO]}), folder / "a.parquet")


def in_tfrecord(folder, mask):
    feedbench("prepare", in_a_tar(folder, mask), folder / "records", "--format", "tfrecord")
    return folder / "records"


def in_lmdb(folder, mask):
    return write_lmdb(folder / "db", [("image-0", PHOTO), ("mask-0", mask)])


def in_a_table(folder, mask):
    put(folder / "set/a/0.jpg", PHOTO), put(folder / "set/b/other.png", mask)
    return put(folder / "set/pairs.csv", "mask,image\nb/other.png,a/0.jpg\n")


@pytest.mark.parametrize("write", [in_a_tar, in_parquet, in_tfrecord, in_lmdb, in_a_table])
@pytest.mark.parametrize(("mode", "fit"), [("L", "pad"), ("P", "crop"), ("I;16", "stretch"), ("RGB", "crop")])
def test_a_mask_in_a_field_goes_through_its_images_geometry(write, mode, fit, tmp_path):
    mask = mask_of(mode)
    feedbench(
        "prepare",
        write(tmp_path, encoded(mask, "png")),
        "out",
        "--format",
        "tar",
        "--size",
        SIDE,
        "--fit",
        fit,
    )
    [ours] = [content for content in members_of(tmp_path / "out").values() if content.startswith(b"\x89PNG")]
    expected = {
        "pad": lambda: ImageOps.pad(mask, (SIDE, SIDE), Image.NEAREST, color=255),
        "crop": lambda: ImageOps.fit(mask, (SIDE, SIDE), Image.NEAREST),
        "stretch": lambda: mask.resize((SIDE, SIDE), Image.NEAREST),
    }
    assert_same(ours, expected[fit]())
    assert result_of("check", "out")["images"] == 1


@pytest.mark.parametrize("is_mask_upright", [False, True])
def test_a_mask_turns_with_its_image(is_mask_upright, tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    upright = mask_of("L").transpose(Image.ROTATE_270)
    put(tmp_path / "set/images/0.jpg", encoded(picture(60, 40), exif=exif))
    put(tmp_path / "set/masks/0.png", encoded(upright if is_mask_upright else mask_of("L"), "png"))
    feedbench("prepare", "set", "out", "--format", "resized", "--shorter", 20)
    assert_same((tmp_path / "out/masks/0.png").read_bytes(), upright.resize((20, 30), Image.NEAREST))


def test_a_folder_of_masks_alone_stays_lossless_and_resumes(tmp_path):
    (
        put(tmp_path / "set/0.png", encoded(mask_of("P"), "png")),
        put(tmp_path / "set/1.tif", encoded(mask_of("L"), "tiff")),
    )
    put(tmp_path / "set/photo.png", encoded(picture(), "png"))
    command = ["prepare", "set", "out", "--format", "resized", "--size", 16]
    assert "2 images look like masks" in feedbench(*command).stderr
    assert_same((tmp_path / "out/0.png").read_bytes(), mask_of("P").resize((16, 16), Image.NEAREST))
    assert_same((tmp_path / "out/1.tif.png").read_bytes(), mask_of("L").resize((16, 16), Image.NEAREST))
    assert (
        Image.open("out/photo.png.jpg").format == "JPEG" and "3 already there" in feedbench(*command).stdout
    )


@pytest.mark.parametrize(
    ("name", "content", "flags", "is_refused"),
    [
        ("mask.tif", encoded(mask_of("P"), "tiff"), [], True),
        ("xml", b"<object><bndbox><xmin>12</xmin></bndbox></object>", [], True),
        ("json", b'{"bbox": [10, 10, 20, 20]}', [], True),
        ("json", b'{"bbox": [0.1, 0.1, 0.2, 0.2]}', [], False),
        ("json", b'{"bbox": [0.1, 0.1, 0.2, 0.2]}', ["--fit", "crop"], True),
        ("txt", b"a box of 12 points", ["--fit", "crop"], False),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_field_that_would_not_fit_the_copy_is_refused(name, content, flags, is_refused, tmp_path):
    shard = write_tar(tmp_path / "a.tar", [("0.jpg", PHOTO), (f"0.{name}", content)])
    done = feedbench("prepare", shard, "out", "--format", "tar", "--size", 16, *flags, status=2 * is_refused)
    assert ("--drop-fields" in done.stderr) == is_refused == (not members_of(tmp_path / "out"))
    feedbench("prepare", shard, "unchanged", "--format", "tar")
    assert members_of(tmp_path / "unchanged")[f"0.{name}"] == content


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_cocos_annotations_follow_a_crop(tmp_path):
    ids = np.asfortranarray(np.asarray(mask_of("L")) > 5, np.uint8)
    runs = coco_masks.encode(ids)
    triangle = [0, 0, 60, 0, 0, 40]
    annotations = [
        {
            "bbox": [0, 0, 60, 40],
            "segmentation": {"size": runs["size"], "counts": runs["counts"].decode()},
            "area": 1,
        },
        {
            "bbox": [0, 0, 60, 40],
            "segmentation": [triangle],
            "area": 1200,
            "keypoints": [30, 20, 2, 4, 4, 2],
            "num_keypoints": 2,
        },
        {"bbox": [0, 0, 8, 8]},
    ]
    content = {
        "images": [
            {"id": 1, "file_name": put(tmp_path / "set/0.jpg", PHOTO).name, "width": 60, "height": 40}
        ],
        "annotations": [{"image_id": 1, "category_id": 1, **one} for one in annotations],
        "categories": [{"id": 1, "name": "ant"}],
    }
    feedbench(
        "prepare",
        put(tmp_path / "set/a.json", json.dumps(content)),
        "out",
        "--format",
        "tar",
        "--size",
        80,
        "--fit",
        "crop",
    )
    masked, outlined = json.loads(members_of(tmp_path / "out")["0.annotations"])
    expected = np.asarray(ImageOps.fit(Image.fromarray(ids), (80, 80), Image.NEAREST))
    assert (
        np.array_equal(coco_masks.decode(masked["segmentation"]), expected)
        and masked["area"] == expected.sum()
    )
    [drawn] = coco_masks.area(coco_masks.frPyObjects(outlined["segmentation"], 80, 80))
    assert outlined["area"] == pytest.approx(80 * 80 / 2) and drawn == pytest.approx(80 * 80 / 2, rel=0.01)
    assert (outlined["bbox"], outlined["keypoints"], outlined["num_keypoints"]) == (
        [0, 0, 80, 80],
        [40, 40, 2, 0, 0, 0],
        1,
    )
