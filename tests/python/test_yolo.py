"""Ultralytics on what `prepare` has resized, and beside the Loader."""

import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from feedbench import Loader
from helpers import feedbench, put
from PIL import Image
from yolo_sets import NAMES, box_of, boxed_image, label_line, white_box, write_yolo


def loaded_by_ultralytics(path, split, task, tmp_path, size=128):
    (tmp_path / "settings/Ultralytics").mkdir(parents=True, exist_ok=True)
    os.environ |= {"YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": str(tmp_path / "settings")}
    from ultralytics.data import YOLODataset, utils

    utils.check_font = lambda font: None  # It would download one.
    data = utils.check_det_dataset(str(path), autodownload=False)
    assert data["names"] == {0: "cat", 1: "no"}
    return YOLODataset(data[split], data=data, task=task, augment=False, imgsz=size)


@pytest.mark.parametrize(
    ("flags", "shape"),
    [(["--shorter", 120], (120, 200)), (["--size", 160], (160, 160)), (["--size", 200, "--fit", "pad"], (200, 200)), (["--size", "100x240", "--fit", "crop"], (240, 100))],
)  # fmt: skip
@pytest.mark.parametrize("task", ["detect", "segment", "pose"])
def test_its_boxes_still_fit(flags, shape, task, tmp_path):
    settings = "kpt_shape: [1, 3]\n" if task == "pose" else ""
    path = write_yolo(
        tmp_path / "set", "train: images/train\nval: images/val\n" + settings, task == "segment"
    )
    for label in tmp_path.glob("set/labels/*/*.txt") if task == "pose" else []:
        put(label, f"{label_line(int(label.stem)).strip()} 0.5 {box_of(int(label.stem))[3]} 2\n")
    feedbench("prepare", path, "out", "--format", "resized", *flags)
    for split, count in (("train", 6), ("val", 3)):
        samples = loaded_by_ultralytics(tmp_path / "out/data.yaml", split, task, tmp_path).labels
        assert [len(sample["bboxes"]) for sample in samples] == [1] * (count - 1) + [0]
        for number, sample in enumerate(samples[:-1]):
            centre, size = np.split(sample["bboxes"][0], 2)
            white = white_box(Image.open(sample["im_file"]))
            assert [*(centre - size / 2), *(centre + size / 2)] == pytest.approx(white, abs=0.015)
            assert sample["shape"] == shape and sample["cls"][0] == number % 2
            assert len(sample["segments"]) == (task == "segment")
            assert task != "pose" or sample["keypoints"][0, 0] == pytest.approx([0.5, white[3], 2], abs=0.015)


@pytest.mark.parametrize("size", [320, 640])
def test_boxes_land_where_its_letterbox_puts_them(size, tmp_path):
    path = write_yolo(tmp_path / "set")
    for number, shape in enumerate([(333, 500), (1001, 427), (641, 640), (97, 61)], 1):
        put(tmp_path / f"set/images/train/{number}.jpg", boxed_image(number, *shape))
    [(_, _, extras)] = Loader(path, size=size, fit="pad", shuffle=False, fields=("boxes",), output="numpy")
    theirs = loaded_by_ultralytics(path, "train", "detect", tmp_path, size)
    for number, boxes in enumerate(extras["boxes"]):
        sample = theirs[number]
        centres, sizes = np.split(sample["bboxes"].numpy() * size, 2, axis=1)
        expected = np.hstack([sample["cls"].reshape(-1, 1), centres - sizes / 2, centres + sizes / 2])
        assert boxes == pytest.approx(expected, abs=1) and len(boxes) == (number < 5)


BOX, POINTS = "0 0.5 0.5 0.4 0.4", " 0.4 0.4 2 0.6 0.6 2"
LINES = {
    "obb": [
        "0 0.8 0.2 1.04 0.4 0.9 0.6 0.66 0.4",
        "0 -0.03 0.2 0.2 0.1 0.3 0.4 0.07 0.5",
        "0 8 2 10 4 9 6 6 4",
    ],
    "pose": [BOX + POINTS, BOX + " 20 14 2 30 25 2", BOX + " 0.4 0.4 2", BOX, "0 0.5 0.5 1.2 0.4" + POINTS],
    "detect": [BOX, "0 0.9 0.5 0.4 0.4", "0 0.5 0.5 1.2 0.4", "0 0.5 0.5 -0.2 0.4"],
}


@pytest.mark.filterwarnings("ignore:skipped")
@pytest.mark.parametrize("task", LINES)
def test_it_keeps_the_images_that_ultralytics_keeps(task, tmp_path):
    for number, line in enumerate(LINES[task]):
        (
            put(tmp_path / f"set/images/train/{number}.jpg"),
            put(tmp_path / f"set/labels/train/{number}.txt", line),
        )
    yaml = "train: images/train\nval: images/train\n" + NAMES + "kpt_shape: [2, 3]\n" * (task == "pose")
    path = put(tmp_path / "set/data.yaml", yaml.replace("\n", "\r"))
    [(_, _, extras)] = Loader(path, size=8, shuffle=False, skip_bad=True, fields=("key", "boxes"))
    theirs = [
        Path(sample["im_file"]).name for sample in loaded_by_ultralytics(path, "train", task, tmp_path).labels
    ]
    assert [Path(key).name for key in extras["key"]] == theirs and len(theirs) == 2


def test_a_crop_clips_polygons(tmp_path):
    """What is left of the triangle in the middle half is a trapezium."""
    put(tmp_path / "set/images/train/0.jpg", boxed_image(0, 200, 100))
    put(tmp_path / "set/labels/train/0.txt", "0 0 0 1 0 0 0.8")
    put(tmp_path / "set/labels/train/caf%C3%A9.txt", BOX)
    path = put(tmp_path / "set/data.yaml", "train: images/train\nval: images/train\n" + NAMES)
    said = feedbench("prepare", path, "out", "--format", "resized", "--size", 100, "--fit", "crop").stderr
    [sample] = loaded_by_ultralytics(tmp_path / "out/data.yaml", "train", "segment", tmp_path).labels
    assert cv2.contourArea(sample["segments"][0]) == pytest.approx((0.6 + 0.2) / 2)
    assert '"caf%C3%A9.txt", fit no image' in said
