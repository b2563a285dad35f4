"""Loader's `fields` and `crop_share`."""

import json

import feedbench
import helpers
import numpy as np
import pytest
import torch
from format_sets import LabelledSet, write_lmdb, write_parquet
from helpers import dump, encoded, psnr, put, samples, write_tar
from PIL import Image
from torchvision import transforms
from video_sets import write_video
from yolo_sets import box_of, boxed_image, white_box, write_yolo

PIXELS = {"dtype": "uint8", "layout": "nhwc", "output": "numpy"}


def fields_of(data, *fields, **options):
    """Each field's values over one epoch."""
    loader = feedbench.Loader(data, 7, **{"size": 4, "shuffle": False, **PIXELS, **options}, fields=fields)
    batches = [extras for _, _, extras in loader]
    return {name: [value for extras in batches for value in extras[name]] for name in batches[0]}


@pytest.fixture(scope="module")
def labelled(lasting):
    return LabelledSet(lasting / "with-fields")


@pytest.mark.parametrize("kind", ["files", "tar", "tfrecord", "zip", "parquet"])
def test_index_and_key_name_the_image_whatever_the_order(labelled, work, kind):
    data = labelled.folder
    if kind in ("tar", "tfrecord"):
        helpers.feedbench("prepare", data, data := work / "shards", "--format", kind, "--shard-mib", 1)
    elif kind == "zip":
        data = labelled.zip(work / "set.zip")
    elif kind == "parquet":
        data = write_parquet(labelled.table(), work / "set.parquet", row_group_size=25)
    stored, stored_labels, keys = dump(data, work / "dump", "--size", 8)
    loader = feedbench.Loader(data, 16, size=8, shuffle_buffer=20, fields=("key", "index"), **PIXELS)
    seen = []
    for images, labels, extras in loader:
        index = extras["index"]
        assert np.array_equal(images, stored[index]) and np.array_equal(labels, stored_labels[index])
        assert extras["key"] == [keys[number] for number in index]
        seen += index.tolist()
    assert seen != sorted(seen) == list(range(90))


def test_a_skipped_sample_keeps_its_index(work):
    write_tar(work / "a.tar", [("0.jpg", None), ("1.jpg", b"\xff\xd8 no"), ("2.cls", b"x"), ("2.jpg", None)])
    with pytest.warns(RuntimeWarning):
        assert fields_of(work / "a.tar", "index", skip_bad=True) == {"index": [0, 2]}


@pytest.mark.parametrize("shuffle_buffer", [0, 5])
def test_the_repeats_that_pad_ranks_are_marked(labelled, shuffle_buffer):
    options = {"shuffle": True, "shuffle_buffer": shuffle_buffer, "world_size": 4}
    shares = [fields_of(labelled.folder, "index", "repeat", rank=rank, **options) for rank in range(4)]
    pairs = [pair for share in shares for pair in zip(share["index"], share["repeat"], strict=True)]
    assert len(pairs) == 92 and sorted(index for index, repeat in pairs if not repeat) == list(range(90))


def test_what_makes_up_for_skipped_samples_is_marked(work):
    for number in range(16):
        put(work / f"{number:02}.jpg", b"bad" if number < 2 else None)
    with pytest.warns(RuntimeWarning):
        share = fields_of(work, "index", "repeat", world_size=2, skip_bad=True)
    assert share == {"index": [*range(2, 8)] * 2, "repeat": [False] * 6 + [True] * 6}


def test_a_table_gives_any_column_as_it_is_written(work):
    for name in ("007", "010"):
        put(work / f"test/{name}.jpg")
    table = put(work / "t.csv", 'id,label,index,caption\n010,1,b,"Öl, roh"\n007,0,a,\n')
    with pytest.warns(RuntimeWarning):
        assert fields_of(table, "id", "label", "caption", "index", "stored:index") == {
            "id": ["010", "007"],
            "label": ["1", "0"],
            "caption": ["Öl, roh", ""],
            "index": [0, 1],
            "stored:index": ["b", "a"],
        }


def test_shards_give_their_fields_as_stored(labelled, work):
    members = [("a.jpg", None), ("a.txt", b"caf\xc3\xa9"), ("a.cls", b"3"), ("b.jpg", None), ("b.cls", b"4")]
    tar = write_tar(work / "a.tar", members)
    assert fields_of(tar, "txt", "cls") == {"txt": ["café".encode(), None], "cls": [b"3", b"4"]}

    helpers.feedbench("prepare", tar, work / "records", "--format", "tfrecord", "--no-shuffle")
    assert fields_of(work / "records", "txt", "image/class/label") == {
        "txt": ["café".encode(), None],
        "image/class/label": [3, 4],
    }

    columns = {
        "caption": [f"n° {n}" for n in range(90)],
        "raw": [bytes([n, 255]) for n in range(90)],
        "score": [n / 7 if n % 2 else None for n in range(90)],
        "tags": [[n] * (n % 3) for n in range(90)],
    }
    parquet = write_parquet(labelled.table(**columns), work / "set.parquet", row_group_size=40)
    expected = columns | {"label": labelled.labels, "image.path": labelled.names}
    assert fields_of(parquet, *expected) == expected

    found = fields_of(write_lmdb(work / "db", labelled.pairs()), "label")
    assert found == {"label": [str(label).encode() for label in labelled.labels]}


def test_only_the_files_that_are_asked_for_are_read(work):
    put(work / "a.jpg"), put(work / "a.txt", "a cat")
    (work / "a.json").symlink_to("missing")
    assert fields_of(work, "txt") == {"txt": [b"a cat"]}


def test_a_field_that_is_not_there_is_an_error_that_names_the_others(work):
    tar = write_tar(work / "a.tar", [("a.jpg", None), ("a.txt", b"a cat"), ("a.cls", b"1")])
    with pytest.raises(feedbench.UsageError, match=r'a.tar: .* no field "caption". They have .*"txt"'):
        feedbench.Loader(tar, fields=("index", "caption"))
    assert fields_of(tar, "caption?") == {"caption": [None]}
    with pytest.raises(feedbench.UsageError, match='no field "boxes"'):
        feedbench.Loader(tar, fields="boxes")


def test_boxes_of_another_convention_are_refused_and_not_moved(work):
    tar = write_tar(work / "a.tar", [("a.jpg", None), ("a.cls", b"1"), ("a.boxes", b"[1, 20, 30, 40, 50]")])
    with pytest.raises(feedbench.Error, match="a.tar.*stored:boxes"):
        fields_of(tar, "boxes")
    assert fields_of(tar, "stored:boxes") == {"stored:boxes": [b"[1, 20, 30, 40, 50]"]}


def test_a_clip_has_the_fields_of_its_first_frame(work):
    write_video(work / "a.mp4", frames=12)
    assert fields_of(work / "a.mp4", "index", "key", clip=4) == {
        "index": [0, 1, 2],
        "key": ["a.mp4:0", "a.mp4:4", "a.mp4:8"],
    }


def detection_set(work, kind):
    if kind == "coco":
        images = [{"id": n, "file_name": f"{n}.jpg", "width": 400, "height": 240} for n in range(6)]
        notes = []
        for n in range(6):
            put(work / f"{n}.jpg", boxed_image(n))
            x1, y1, x2, y2 = np.multiply(box_of(n), [400, 240] * 2)
            notes.append(
                {"id": n, "image_id": n, "category_id": 1 + n % 2, "bbox": [x1, y1, x2 - x1, y2 - y1]}
            )
        categories = [{"id": 1, "name": "cat"}, {"id": 2, "name": "no"}]
        return put(
            work / "a.json",
            json.dumps({"images": images, "annotations": notes[:5], "categories": categories}),
        )
    data = write_yolo(work / "set", "train: images/train\n")
    if kind != "yolo":
        flags = ["--format", kind, "--no-shuffle", "--size", 300, "--fit", "pad"]
        helpers.feedbench("prepare", data, data := work / "shards", *flags)
    return data


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", ["yolo", "coco", "tar", "tfrecord"])
def test_boxes_follow_the_crop_the_flip_and_the_letterbox(work, kind):
    data = detection_set(work, kind)
    fits = [{"fit": "stretch"}, {"fit": "pad"}, {"fit": "crop", "crop_share": 0.7}]
    checked = 0
    for fit in fits + [{"fit": "random-crop", "seed": seed} for seed in range(8)]:
        [(images, _, extras)] = feedbench.Loader(
            data, size=(96, 64), shuffle=False, fields="boxes", **PIXELS, **fit
        )
        assert extras["boxes"][5].shape == (0, 5)
        for number, (image, boxes) in enumerate(zip(images[:5], extras["boxes"], strict=False)):
            if (image > 190).all(axis=2).any():
                white = white_box(Image.fromarray(image)) * [96, 64, 96, 64]
                assert boxes.tolist() == [pytest.approx([number % 2, *white], abs=2)], fit
                checked += 1
            else:
                assert all(min(x2 - x1, y2 - y1) < 2 for _, x1, y1, x2, y2 in boxes), fit
    assert checked > 45


def test_the_validation_crop_is_torchvision_s(work):
    grain = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)
    for number, size in enumerate([(500, 375), (333, 500), (641, 427), (256, 259), (200, 150), (1601, 1200)]):
        put(work / f"{number}.jpg", encoded(Image.fromarray(grain).resize(size, Image.BICUBIC), quality=92))
    assert min(closeness_to_torchvision(work)) >= 30


def test_the_validation_crop_of_real_photos_is_torchvision_s():
    assert min(closeness_to_torchvision(samples("photos"))) >= 30


def closeness_to_torchvision(folder):
    theirs = transforms.Compose([transforms.Resize(256), transforms.CenterCrop(224)])
    options = {"fit": "crop", "crop_share": 0.875, "upright": False}
    decoder = feedbench.Decoder(224, **options)
    for [image], _, extras in feedbench.Loader(folder, 1, size=224, fields="key", **options, **PIXELS):
        path = folder / extras["key"][0]
        assert np.array_equal(decoder(path), image)
        yield psnr(image, theirs(Image.open(path).convert("RGB")))


def test_a_crop_share_needs_a_crop_and_a_sound_value(labelled):
    with pytest.raises(feedbench.UsageError, match='needs fit="crop"'):
        feedbench.Loader(labelled.folder, crop_share=0.9)
    for share in (0, 87.5, float("nan")):
        with pytest.raises(feedbench.UsageError, match="from 0.01 to 1"):
            feedbench.Loader(labelled.folder, fit="crop", crop_share=share)


def test_with_torch_the_numbers_are_tensors(work):
    [(_, _, extras)] = feedbench.Loader(write_yolo(work), fields=("index", "repeat", "boxes"))
    assert (extras["index"].dtype, extras["repeat"].dtype) == (torch.int64, torch.bool)
    assert {boxes.dtype for boxes in extras["boxes"]} == {torch.float32}
