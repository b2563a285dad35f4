"""What worked with a release still works: see tests/released/README.md."""

import json
import re
import shutil

import numpy as np
import pytest
from helpers import ROOT, contents, dump, feedbench, result_of

RELEASE = ROOT / "tests/released/0.1.0"
FLAGS, KEYS, PREPARED = (
    json.loads((RELEASE / f"{name}.json").read_text()) for name in ("flags", "keys", "prepared")
)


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
def test_its_json_keys_remain(line, photos):
    found = types_in(result_of(*line.replace("DATA", str(photos)).split()))
    # What was not measured this time is null or empty, and has no keys below it.
    unmeasured = tuple(path + "/" for path, types in found.items() if "null" in types)
    for path, kind in KEYS[line].items():
        if path in found:
            assert kind == "null" or found[path] <= {kind, "null"}, path
        else:
            assert path.startswith(unmeasured) or any(other.startswith(path + "/") for other in found), path


@pytest.mark.parametrize(
    "saved",
    [*(RELEASE / "saved").iterdir(), ROOT / "tests/result/saved/v1-slow-disk.json"],
    ids=lambda p: p.name,
)
def test_its_saved_results_open_whole(saved):
    again = dict(leaves(result_of("report", saved)))
    for path, value in leaves(json.loads(saved.read_text())):
        assert again[path] == pytest.approx(value), path


@pytest.mark.parametrize("name", PREPARED)
def test_its_prepared_folders_open_whole(name, work):
    entry = PREPARED[name]
    images, labels, keys = dump(RELEASE / "prepared" / entry["data"], work, "--size", 1)
    assert (keys, labels.tolist()) == (entry["keys"], entry["labels"])
    assert np.abs(images.reshape(-1, 3).astype(int) - entry["colours"]).max() <= 2


@pytest.mark.parametrize("name", PREPARED)
def test_its_prepared_folders_are_recognised_and_resumed(name, work):
    entry = PREPARED[name]
    folder = shutil.copytree(RELEASE / "prepared" / name, work / name)
    command = ["prepare", RELEASE / entry["source"], folder, *entry["flags"].split()]
    before = contents(folder)
    assert "wrote 0 images" in feedbench(*command).stdout
    assert before.items() <= contents(folder).items()

    # As a run that was killed leaves it.
    for path in entry["unfinished"]["lacks"]:
        (folder / path).unlink()
    if progress := entry["unfinished"].get("progress"):
        (folder / ".feedbench-progress").write_text(progress)
    done = int(re.search(r"(\d+) already there", feedbench(*command).stdout)[1])
    assert 0 < done < len(entry["keys"])
    assert dump(work / entry["data"], work / "dump", "--size", 1)[1].tolist() == entry["labels"]
