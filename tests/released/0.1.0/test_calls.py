"""The Python calls of release 0.1.0, with what they gave there."""

import inspect
import json
import shutil
from pathlib import Path

import feedbench
import numpy as np
import pytest

HERE = Path(__file__).parent
LISTED = HERE / "source/list.txt"
LOADER_DEFAULTS = {
    "size": 256, "fit": "stretch", "dtype": "float32", "layout": "nchw", "mean": (0.485, 0.456, 0.406),
    "std": (0.229, 0.224, 0.225), "upright": True, "shuffle": True, "shuffle_buffer": 0, "seed": 0, "rank": 0,
    "world_size": 1, "drop_last": False, "skip_bad": False, "output": "auto", "threads": 0, "engine": "auto",
    "depth": 0, "prefetch": 0, "decoder": "turbo", "image_key": "", "label_key": "", "max_pixels": 1 << 28,
}  # fmt: skip
MEASURE_DEFAULTS = {
    "data": (), "cold": False, "probe": False, "repetitions": 3, "batches": None, "name": "own",
    "workers": None, "save": None,
}  # fmt: skip


def batches_of(loader):
    return [labels.tolist() for _, labels in loader]


def defaults_of(call):
    return {name: parameter.default for name, parameter in inspect.signature(call).parameters.items()}


def test_names_and_defaults():
    assert {"Error", "Loader", "Measurement", "UsageError", "__version__", "measure"} <= set(
        feedbench.__all__
    )
    assert issubclass(feedbench.Error, RuntimeError)
    assert issubclass(feedbench.UsageError, feedbench.Error) and issubclass(feedbench.UsageError, ValueError)
    assert list(defaults_of(feedbench.Loader))[:2] == ["path", "batch_size"]
    found_by_itself = {"seed": None, "rank": None, "world_size": None}  # See CHANGELOG.md.
    assert (LOADER_DEFAULTS | found_by_itself | {"batch_size": 64}).items() <= defaults_of(
        feedbench.Loader
    ).items()
    assert list(defaults_of(feedbench.measure))[:2] == ["loader", "data"]
    assert MEASURE_DEFAULTS.items() <= defaults_of(feedbench.measure).items()


def test_a_batch():
    loader = feedbench.Loader(
        [HERE / "source/classes"], 4, **LOADER_DEFAULTS | {"size": (6, 4), "shuffle": False}
    )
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
    shutil.copytree(HERE / "source", work / "set")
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
