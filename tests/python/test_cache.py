"""Loader's `cache="memory"`."""

import json
import os
import shutil
import sys

import feedbench
import helpers
import numpy as np
import pytest
import rigs
from format_sets import LabelledSet, write_parquet
from helpers import encoded, picture, put, run
from video_sets import write_video
from yolo_sets import write_yolo

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def epochs_of(loader, count):
    def plain(extras):
        return {name: [np.asarray(value).tolist() for value in values] for name, values in extras.items()}

    return [
        [(images.tobytes(), labels.tolist(), plain(extras)) for images, labels, extras in loader]
        for _ in range(count)
    ]


def write_set(folder, kind, scratch):
    """The path to load, and a field to load with it."""
    if kind == "yolo":
        return write_yolo(folder), "boxes"
    if kind == "video":
        folder.mkdir()
        write_video(folder / "a.mp4", frames=24)
        return folder, "key"
    images = LabelledSet(folder if kind == "files" else scratch)
    if kind == "parquet":
        write_parquet(images.table(n=list(range(90))), folder / "a.parquet", row_group_size=20)
        return folder, "n"
    if kind != "files":
        helpers.feedbench("prepare", scratch, folder, "--format", kind)
    return folder, "index"


@pytest.mark.parametrize("kind", ["files", "yolo", "tar", "tfrecord", "parquet", "video"])
@pytest.mark.parametrize("engine", ["auto", "sync"])
def test_later_epochs_are_the_same_and_read_nothing(work, kind, engine):
    data, field = write_set(work / "set", kind, work / "images")
    options = {
        "size": 8,
        "fit": "random-crop",
        "shuffle_buffer": 9,
        "fields": field,
        "output": "numpy",
        "engine": engine,
    }
    expected = epochs_of(feedbench.Loader(data, 16, **options), 3)
    loader = feedbench.Loader(data, 16, cache="memory", **options)
    first = epochs_of(loader, 1)
    for path in (work / "set").rglob("*.*"):
        os.truncate(path, 0)
    shutil.rmtree(work / "set")
    assert first + epochs_of(loader, 2) == expected


def test_a_failed_read_is_tried_again(work):
    put(work / "a.jpg"), put(work / "b.jpg")
    loader = feedbench.Loader(work, size=4, cache="memory", skip_bad=True)
    (work / "b.jpg").rename(work / "away")
    assert [len(labels) for _, labels in loader] == [1]
    (work / "away").rename(work / "b.jpg")
    assert [len(labels) for _, labels in loader] == [2]


TWO_LOADERS = """
import json, sys, warnings, feedbench
loaders = [feedbench.Loader(sys.argv[1], size=8, cache="memory") for _ in range(2)]
with warnings.catch_warnings(record=True) as heard:
    warnings.simplefilter("always")
    counts = [sum(len(labels) for _, labels in loader) for _ in range(2) for loader in loaders]
print(json.dumps([counts, [str(one.message) for one in heard]]))
"""


def test_caches_together_stay_within_a_memory_limit(work):
    helpers.need_rig("cgroup-limit")
    first = put(work / "0.jpg", encoded(picture()) + bytes(1_000_000))
    for number in range(1, 600):
        os.link(first, work / f"{number}.jpg")
    limit = rigs.command("cgroup-limit", "memory", 400_000_000)
    counts, notes = json.loads(run(*limit, sys.executable, "-c", TWO_LOADERS, work).stdout)
    assert counts == [600] * 4 and len(notes) == 2
    assert 100 < float(notes[0].removeprefix("the cache stops at ").split(" MB")[0]) < 270


def test_only_memory_is_a_cache(work):
    with pytest.raises(feedbench.UsageError, match='cache must be None or "memory"'):
        feedbench.Loader(work, cache=True)
