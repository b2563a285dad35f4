"""The Python calls of release 0.2.0, with what they gave there."""

import inspect
import json
import shutil
import sys
from pathlib import Path

import example_checks
import feedbench
import numpy as np
import pytest
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

HERE = Path(__file__).parent
SOURCE = HERE.parent / "0.1.0/source"
LISTED = SOURCE / "list.txt"
LOADER_DEFAULTS = {
    "size": 256, "fit": "stretch", "dtype": "float32", "layout": "nchw", "mean": (0.485, 0.456, 0.406),
    "std": (0.229, 0.224, 0.225), "upright": True, "shuffle": True, "shuffle_buffer": 0, "seed": 0, "rank": 0,
    "world_size": 1, "drop_last": False, "skip_bad": False, "output": "auto", "threads": 0, "engine": "auto",
    "depth": 0, "prefetch": 0, "decoder": "turbo", "image_key": "", "label_key": "", "max_pixels": 1 << 28,
    "split": None, "images": None, "indexes": None, "bits": 16, "max_scans": 256, "max_record_bytes": 1 << 28,
    "max_inflate_bytes": 1 << 29, "frame_step": 1, "clip": 1, "fields": (), "crop_share": 1, "cache": None,
    "pin_memory": False,
}  # fmt: skip
MEASURE_DEFAULTS = {
    "data": (), "cold": False, "probe": False, "repetitions": 3, "batches": None, "name": "own",
    "workers": None, "save": None, "step_ms": None,
}  # fmt: skip


def batches_of(loader):
    return [labels.tolist() for _, labels in loader]


def defaults_of(call):
    return {name: parameter.default for name, parameter in inspect.signature(call).parameters.items()}


def test_names_and_defaults():
    assert {
        "Decoder",
        "Error",
        "Loader",
        "Measurement",
        "UsageError",
        "__version__",
        "measure",
        "tune",
    } <= set(feedbench.__all__)
    assert issubclass(feedbench.Error, RuntimeError)
    assert issubclass(feedbench.UsageError, feedbench.Error) and issubclass(feedbench.UsageError, ValueError)
    assert list(defaults_of(feedbench.Loader))[:2] == ["path", "batch_size"]
    found_by_itself = {"seed": None, "rank": None, "world_size": None}  # See CHANGELOG.md.
    assert (LOADER_DEFAULTS | found_by_itself | {"batch_size": 64}).items() <= defaults_of(
        feedbench.Loader
    ).items()
    assert list(defaults_of(feedbench.measure))[:2] == ["loader", "data"]
    assert MEASURE_DEFAULTS.items() <= defaults_of(feedbench.measure).items()


def test_the_other_signatures():
    assert list(defaults_of(feedbench.Dataset))[:3] == ["path", "transform", "target_transform"]
    assert {"size": 256, "fit": "stretch", "batch_size": 1, "threads": 1}.items() <= defaults_of(
        feedbench.Dataset
    ).items()
    empty = inspect.Parameter.empty
    assert list(defaults_of(feedbench.Decoder).items())[:2] == [("size", empty), ("fit", "stretch")]
    assert {"upright": True, "max_pixels": 1 << 28, "bits": 16, "crop_share": 1}.items() <= defaults_of(
        feedbench.Decoder
    ).items()
    released = [("dataloader", empty), ("step_ms", None), ("seconds", 60)]
    assert list(defaults_of(feedbench.tune).items()) == [*released, ("files", None)]


def test_the_recipes_inside_a_dataloader():
    root, transform = SOURCE / "classes", transforms.ToTensor()
    ours = feedbench.Dataset(root, transform, size=8, fit="random-crop", batch_size=4)
    theirs = datasets.ImageFolder(root, transform, loader=feedbench.Decoder(8, fit="random-crop"))
    for dataset in (ours, theirs):
        batches = list(DataLoader(dataset, batch_size=4, num_workers=2, persistent_workers=True))
        assert [tuple(images.shape) for images, _ in batches] == [(4, 3, 8, 8), (2, 3, 8, 8)]
        assert sorted(int(label) for _, labels in batches for label in labels) == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("name", ["resized", "tar", "tfrecord"])
def test_its_prepared_folders_keep_their_fields(name):
    [(images, labels, extras)] = feedbench.Loader(
        HERE / "prepared" / name, size=1, dtype="uint8", fields="caption"
    )
    numbers = [round(int(red) / 40) for red in images[:, 0, 0, 0]]
    assert [
        caption[-1:] in (str(number), b"%d" % number)
        for caption, number in zip(extras["caption"], numbers, strict=True)
    ] == [True] * 6
    assert labels.tolist() == [number % 2 for number in numbers]


def test_its_prepared_yolo_set_keeps_its_boxes():
    [(_, _, extras)] = feedbench.Loader(
        HERE / "prepared/yolo/data.yaml", size=8, shuffle=False, fields="boxes"
    )
    assert [boxes.tolist() for boxes in extras["boxes"]] == [
        [[number % 2, 3, 2, 5, 6]] for number in range(6)
    ]


@pytest.mark.parametrize("check", example_checks.ALL)
def test_its_examples(check, work):
    check(sys.executable, HERE / "examples", work)


def test_a_batch():
    loader = feedbench.Loader([SOURCE / "classes"], 4, **LOADER_DEFAULTS | {"size": (6, 4), "shuffle": False})
    images, labels = map(np.asarray, next(iter(loader)))
    assert (images.shape, images.dtype, labels.dtype) == ((4, 3, 4, 6), np.float32, np.int64)
    assert images[0, :, 0, 0] == pytest.approx([-2.12, 2.34, -1.28], abs=0.05)
    assert (loader.classes, loader.batch_size, loader.drop_last, len(loader)) == (["ant", "bee"], 4, False, 2)


def test_the_order_of_a_seed():
    loader = feedbench.Loader(LISTED, 4, size=4, seed=7)
    assert [batches_of(loader), batches_of(loader)] == [
        [[15, 12, 10, 11], [13, 14]],
        [[11, 13, 15, 10], [14, 12]],
    ]


def test_a_stored_state_resumes():
    loader = feedbench.Loader(LISTED, 2, size=4)
    loader.load_state_dict({"seed": 7, "epoch": 1, "position": 2, "batches": 1})
    loader.set_epoch(1)
    assert batches_of(loader) == [[15, 10], [14, 12]]
    assert {"seed": 7, "epoch": 2, "position": 0, "batches": 0}.items() <= loader.state_dict().items()


def test_a_rank_that_skips_fills_up(work):
    shutil.copytree(SOURCE, work / "set")
    for name in ("ant/0.jpg", "bee/1.jpg"):
        (work / "set/classes" / name).write_bytes(b"")
    loader = feedbench.Loader(work / "set/list.txt", 2, size=4, shuffle=False, world_size=2, skip_bad=True)
    with pytest.warns(RuntimeWarning, match="the file is empty"):
        assert batches_of(loader) == [[12], [12]]


def test_measure(work):
    result = feedbench.measure(
        [[1, 2, 3]] * 4, LISTED, repetitions=2, name="mine", images_in=len, save=work / "a"
    )
    assert isinstance(result, feedbench.Measurement) and result.images_per_s > 0
    assert result.bottleneck == result.data["bottleneck"] and "mine" in str(result)
    assert result.data["benchmarks"][0]["images"] == 12
    result.save(work / "b", keep_names=True)
    assert [json.loads((work / name).read_text())["schema_version"] for name in "ab"] == [1, 1]
