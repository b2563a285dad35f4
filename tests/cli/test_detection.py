"""YOLO and COCO sets. tests/python/test_yolo.py gives the copies to Ultralytics."""

import io
import json
import shutil

import numpy as np
import pytest
import rigs
from helpers import (
    ONE_CASE,
    contents,
    dump,
    feedbench,
    labels_and_notes,
    members_of,
    need_rig,
    put,
    result_of,
    stated,
)
from PIL import Image
from yolo_sets import NAMES, box_of, boxed_image, white_box, write_split, write_yolo


def counts(*words, **options):
    found = result_of("check", *words, **options)
    return found["images"], found["boxes"], found["unlabelled"], found["classes"]


def refusal(*words):
    return feedbench("check", *words, status=2).stderr


@pytest.mark.parametrize(
    "yaml",
    [
        "train: images/train\nval: images/val\ntest:\n",
        "\ufeffpath:\r\ntrain: ./images/train/  # 6 images\r\nval: images\\val\r\n",
        "path: ../datasets/set\ntrain: [images/train]\nval: val.txt\n",
        "path: set\ntrain: images/train\nvalidation: images/val\ndownload: https://example.org/a.zip\n",
        "path: {root}\ntrain: images/train\nval: {root}/images/val\n",
        "path: /content/drive\ntrain: /content/set/images/train\nval: images/val\n",
    ],
)
def test_a_yolo_set_is_read_by_its_yaml_or_its_folder(yaml, tmp_path):
    root = tmp_path / "set"
    path = write_yolo(root, yaml.format(root=root))
    put(root / "val.txt", "./images/val/0.png\n./images/val/1.jpg\n./images/val/2.jpg\n")
    assert counts(path) == counts(root) == (6, 5, 1, 2)
    assert counts(path, "--split", "val") == counts(root, "--split", "val") == (3, 2, 1, 2)
    assert 'no split "test"' in refusal(path, "--split", "test")
    assert ("not where the YAML says" in labels_and_notes(path)[1]) == (
        "/content" in yaml or "datasets" in yaml
    )


def test_a_yolo_sets_pixels_are_those_of_its_files(tmp_path):
    images, labels, keys = dump(write_yolo(tmp_path / "set"), tmp_path / "ours")
    assert (images == dump(tmp_path / "set/images/train", tmp_path / "files")[0]).all()
    assert labels.tolist() == [-1] * 6 and keys[1] == "images/train/1.jpg"


def test_roboflows_export_unpacked_or_not(tmp_path):
    for split, count in (("train", 4), ("valid", 2)):
        write_split(
            tmp_path / f"set/{split}/images", tmp_path / f"set/{split}/labels", count, as_polygon=True
        )
    put(
        tmp_path / "set/data.yaml",
        "train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnc: 2\nnames: ['a', 'b']\n",
    )
    for data in ("set", shutil.make_archive("export", "zip", "set")):
        assert counts(data) == (4, 3, 1, 2) and counts(data, "--split", "valid") == (2, 1, 1, 2)
        assert "../test/images" in refusal(data, "--split", "test")
        shutil.rmtree("out", ignore_errors=True)
        assert (
            '"test" are not there'
            in feedbench("prepare", data, "out", "--format", "resized", "--shorter", 60).stderr
        )
        assert counts("out") == (4, 3, 1, 2) and counts("out", "--split", "val") == (2, 1, 1, 2)


def test_a_zip_of_images_and_labels_needs_no_yaml(tmp_path):
    write_yolo(tmp_path / "wrapper/set").unlink()
    archive = shutil.make_archive("set", "zip", "wrapper")
    feedbench("prepare", archive, "out", "--format", "resized")
    assert counts(archive) == (6, 5, 1, 0) and counts("out") == (6, 5, 1, 2)


@pytest.mark.parametrize(
    ("line", "reason"),
    [("2 .5 .5 .1 .1", "class 2"), ("0 50 50 10 10", "fractions"), ("cat .5 .5 .1 .1", "not a number"), ("0 .5 .5", "3 numbers")],
)  # fmt: skip
def test_a_bad_label_file_is_named(line, reason, tmp_path):
    write_yolo(tmp_path / "set")
    put(tmp_path / "set/labels/train/2.txt", f"\ufeff0 0.5 0.5 1 1\r\n\r\n{line}")
    (problem,) = result_of("check", "set", status=1)["problems"]
    assert (
        problem["path"].endswith("train/2.jpg")
        and "object 2" in problem["reason"]
        and reason in problem["reason"]
    )


def test_other_yaml_is_not_taken_for_a_set(tmp_path):
    put(tmp_path / "set/a/1.jpg")
    put(tmp_path / "set/args.yaml", "train: true\nepochs: 3\n")
    assert labels_and_notes("set") == ([0], "")
    put(tmp_path / "set/data.yaml", "train: .\n" + NAMES)
    assert labels_and_notes("set")[0] == [0] and "no label files" in labels_and_notes("set/data.yaml")[1]
    assert "not a YOLO set" in refusal("set/args.yaml")
    assert "line" in refusal(put(tmp_path / "bad.yaml", "train: [a\n" + NAMES))


def test_one_split_is_copied_and_the_other_stays_where_it_is(tmp_path):
    path = write_yolo(tmp_path / "set")
    put(tmp_path / "set/images/train/1.npy", "pixels that Ultralytics cached")
    before = contents(tmp_path / "set")
    feedbench("prepare", path, "out", "--format", "resized", "--shorter", 60, "--split", "train")
    assert counts("out", "--split", "val") == (3, 2, 1, 2) and not (tmp_path / "out/images/val").exists()
    assert (tmp_path / "out/labels/train/1.txt").read_text() == (
        tmp_path / "set/labels/train/1.txt"
    ).read_text()
    assert not list(tmp_path.glob("out/**/*.npy")) and contents(tmp_path / "set") == before
    assert (
        "inside the data"
        in feedbench("prepare", path, "set/labels/train/out", "--format", "tar", status=2).stderr
    )


def write_coco(root, path="annotations/instances_train2017.json", **changes):
    images, annotations = [], []
    for number in range(5):
        put(root / f"train2017/{number}.jpg", boxed_image(number))
        images.append({"file_name": f"{number}.jpg", "width": 400, "height": 240, "id": 90 - number})
        x1, y1, x2, y2 = box_of(number)
        box = [400 * x1, 240 * y1, 400 * (x2 - x1), 240 * (y2 - y1)]
        annotations.insert(
            0,
            {
                "segmentation": [[1, 2]],
                "image_id": 90 - number,
                "bbox": box,
                "category_id": 18 - 17 * (number % 2),
            },
        )
    put(root / "val2017/9.jpg")
    categories = [{"id": 18, "name": "dog"}, {"id": 1, "name": "cat"}]
    content = {"info": {}, "annotations": annotations[1:], "images": images, "categories": categories}
    return put(root / path, json.dumps(content | changes, indent=1))


@pytest.mark.parametrize(
    "flags", [[], ["--shorter", 120], ["--size", 200, "--fit", "pad"], ["--size", "100x240", "--fit", "crop"]]
)
@pytest.mark.parametrize("write", [write_yolo, write_coco])
def test_boxes_are_carried_into_shards_and_follow_the_image(write, flags, tmp_path):
    feedbench("prepare", write(tmp_path / "set"), "out", "--format", "tar", *flags)
    members = members_of(tmp_path / "out")
    boxes = {name[:-6]: json.loads(content) for name, content in members.items() if name.endswith(".boxes")}
    assert sorted(map(len, boxes.values())) == [0] + [5] * (len(boxes) - 1) and len(boxes) >= 5
    assert (tmp_path / "out/classes.txt").read_text().startswith("cat\n")
    for key, box in boxes.items():
        image = Image.open(io.BytesIO(members.get(f"{key}.jpg") or members[f"{key}.png"]))
        assert not box or box[1:] == pytest.approx(white_box(image), abs=0.015)
        assert not box or box[0] == (int(key[-1]) + (write is write_coco)) % 2
    if write is write_coco:
        [annotation] = json.loads(members["1.annotations"])
        corner, size = np.split(np.array(annotation["bbox"]), 2)
        image = Image.open(io.BytesIO(members["1.jpg"]))
        assert [*corner, *(corner + size)] == pytest.approx(white_box(image) * (image.size * 2), abs=2)


def test_coco_files_as_people_have_them(tmp_path):
    path = write_coco(tmp_path / "set")
    assert (
        counts(path)
        == counts(write_coco(tmp_path / "flat", "train2017/_annotations.coco.json"))
        == (5, 4, 1, 2)
    )
    moved = put(tmp_path / "far/away/and/below/a.json", "\ufeff" + path.read_text())
    assert "--images" in refusal(moved) and counts(moved, "--images", "set/train2017") == (5, 4, 1, 2)
    of_classes = [{"image_id": 90 - number, "category_id": 18} for number in range(6)]
    labels, notes = labels_and_notes(write_coco(tmp_path / "set", annotations=of_classes))
    assert labels == [1] * 5 and "1 annotations belong to no listed image" in notes
    boxes = [[1, 2, 3, 4], [], [1, 2, 3], [1, None, 3, 4], [1, 2, 3, 4, 5]]
    odd = [{"image_id": 90, "category_id": 18, "bbox": box} for box in boxes]
    assert "3 annotations give no box" in labels_and_notes(write_coco(tmp_path / "set", annotations=odd))[1]
    assert "not a COCO file" in refusal(put(tmp_path / "a.json", '{"a": 1}'))
    assert "a.json: it cannot be read" in refusal(put(tmp_path / "a.json", path.read_text()[:-200]))


@pytest.mark.measures
def test_label_files_are_mentioned_where_opening_them_takes_time(small, work):
    need_rig("cloud-disk")
    shutil.copytree(small, work / "disk/set/images/train")
    put(work / "disk/set/labels/train/0/0000000.txt", "0 0.5 0.5 1 1\n")
    path = put(work / "disk/set/data.yaml", "train: images/train\n" + NAMES)
    with rigs.cloud_disk(work / "disk", 300, 60e6) as disk:
        slow = result_of("run", disk / "set", *ONE_CASE, "--seconds", 20)
    assert stated(slow)["label-files"]["files_per_s"] == slow["probes"][0]["tiny_files_per_s"]
    fast = result_of("run", path, *ONE_CASE, "--seconds", 2, "--cache", "warm", "--no-probe")
    assert "label-files" not in stated(fast)
