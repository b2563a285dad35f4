"""What worked with a release still works: see tests/released/README.md."""

import json
import os
import re
import shutil

import numpy as np
import pytest
from helpers import ROOT, contents, dump, feedbench, result_of

RELEASES = sorted(path for path in (ROOT / "tests/released").iterdir() if path.is_dir())
LATEST = RELEASES[-1]
FLAGS, KEYS = (json.loads((LATEST / f"{name}.json").read_text()) for name in ("flags", "keys"))
PREPARED = {release: json.loads((release / "prepared.json").read_text()) for release in RELEASES}


def flags_of(command):
    found = re.findall(r"^  (--[a-z-]+) ?([A-Z][^ ]*)?", feedbench(command, "--help").stdout, re.M)
    return {flag: bool(value) for flag, value in found}


def leaves(value, path=""):
    """Each plain value under its path. A null, or an empty list or object, is None."""
    if not isinstance(value, dict | list) or not value:
        yield path, None if value in ({}, []) else value
    elif isinstance(value, dict):
        for key, part in value.items():
            yield from leaves(part, f"{path}/{key}")
    else:
        for place, part in enumerate(value):
            yield from leaves(part, f"{path}/{place}")


def types_in(result):
    names = {bool: "boolean", int: "number", float: "number", str: "string", type(None): "null"}
    found = {}
    for path, value in leaves(result):
        found.setdefault(re.sub(r"/\d+", "/*", path), set()).add(names[type(value)])
    return found


@pytest.mark.parametrize("command", FLAGS)
def test_its_flags_remain(command):
    assert FLAGS[command].items() <= flags_of(command).items()


@pytest.mark.parametrize("line", KEYS)
@pytest.mark.measures
def test_its_json_keys_remain(line, photos):
    # A pass that does not fit into --seconds is left out, with its keys. A count leaves out none.
    words = line.replace("--seconds 4", "--samples 64").replace("DATA", str(photos)).split()
    found = types_in(result_of(*words))
    # What was not measured this time is null or empty, and has no keys below it.
    unmeasured = tuple(path + "/" for path, types in found.items() if "null" in types)
    for path, kind in KEYS[line].items():
        if path in found:
            assert kind == "null" or found[path] <= {kind, "null"}, path
        else:
            assert path.startswith(unmeasured) or any(other.startswith(path + "/") for other in found), path


@pytest.mark.parametrize(
    "saved",
    [*ROOT.glob("tests/released/*/saved/*"), ROOT / "tests/result/saved/v1-slow-disk.json"],
    ids=lambda p: p.name,
)
def test_its_saved_results_open_whole(saved):
    again = dict(leaves(result_of("report", saved)))
    for path, value in leaves(json.loads(saved.read_text())):
        assert again[path] == pytest.approx(value), path


@pytest.mark.parametrize(
    ("release", "name"), [(release, name) for release in RELEASES for name in PREPARED[release]]
)
def test_its_prepared_folders_open_whole(release, name, work):
    entry = PREPARED[release][name]
    images, labels, keys = dump(release / "prepared" / entry["data"], work, "--size", 1)
    assert (keys, labels.tolist()) == (entry["keys"], entry["labels"])
    assert np.abs(images.reshape(-1, 3).astype(int) - entry["colours"]).max() <= 2


@pytest.mark.parametrize(
    ("name", "lacking"),
    [
        ("resized", "bee/5.jpg"),
        ("yolo", "images/train/5.jpg"),
        ("tar", "shard-00001.tar"),
        ("tfrecord", "shard-00001.tfrecord"),
    ],
)
def test_its_prepared_folders_are_recognised_and_resumed(name, lacking, work):
    entry = PREPARED[LATEST][name]
    for path in shutil.copytree(LATEST / "source", work / "source").rglob("*"):
        os.utime(path, (1e9, 1e9))  # As when they were stamped.
    folder = shutil.copytree(LATEST / "prepared" / name, work / name)
    command = ["prepare", work / entry["source"], folder, *entry["flags"].split()]
    assert "wrote 0 images" in feedbench(*command).stdout

    # As a run that was killed leaves it.
    (folder / lacking).unlink()
    if lacking.startswith("shard"):
        done = sum(key.startswith("shard-00000") for key in entry["keys"])
        (folder / ".feedbench-progress").write_text(f"{done} {done} 1\n")
    assert 0 < int(re.search(r"(\d+) already there", feedbench(*command).stdout)[1]) < 6
    assert dump(work / entry["data"], work / "dump", "--size", 1)[1].tolist() == entry["labels"]


def test_a_folder_without_stamps_is_not_continued_and_stays_as_it_is(work):
    folder = shutil.copytree(RELEASES[0] / "prepared/resized", work / "resized")
    before = contents(folder)
    done = feedbench(
        "prepare", RELEASES[0] / "source/classes", folder, "--format", "resized", "--size", 8, status=2
    )
    assert f"{folder}: it has no record" in done.stderr and contents(folder) == before
