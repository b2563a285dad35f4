"""The README's commands, from each package."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, put, rows, run, strict_json
from packages import CACHE
from video_sets import write_video

PACKAGES = ["deb", "static", "wheel", "git", "arm-static", "arm-wheel"]
COMMANDS = re.findall(r"\| `feedbench (.*)` \|", (ROOT / "README.md").read_text())

# It needs no more than the oldest Python and PyTorch that the hook runs in.
TRAINING = """
import glob, hashlib, sys
import numpy, torch
from PIL import Image

class Photos(torch.utils.data.Dataset):
    paths = sorted(glob.glob(PHOTOS + "/*.jpg"))[:96]
    def __len__(self):
        return len(self.paths)
    def __getitem__(self, index):
        return torch.from_numpy(numpy.array(Image.open(self.paths[index]).convert("RGB").resize((64, 64)))), index

if __name__ == "__main__":
    seen = hashlib.sha256()
    for epoch in range(3):
        for images, _ in torch.utils.data.DataLoader(Photos(), 8, num_workers=1):
            seen.update(images.numpy().tobytes())
    print(seen.hexdigest())
"""


@pytest.fixture
def script(photos):
    return put(Path("train.py"), TRAINING.replace("PHOTOS", repr(str(photos))))


def words_of(command, photos, work):
    places = {"DATA": photos, "OUT": work / "out", "/mnt/data": work}
    return [places.get(word, word) for word in shlex.split(command)]


def watch(package, python, words=("watch", "--")):
    run(*package.command, words[0], "--json", "w.json", *words[1:], python, "train.py")
    seen = strict_json(Path("w.json").read_text())["watched"]["training"]
    assert [seen[key] for key in ("dataset", "samples", "batch", "workers")] == ["Photos", 96, 8, 1]
    assert seen["steps"] and seen["images_per_s"] > 0


@pytest.mark.parametrize("name", PACKAGES)
def test_the_commands_that_need_no_python(name, installed, photos, work):
    package = installed(name)
    write_video(Path("hall.mp4"))
    commands = [command for command in COMMANDS if "python" not in command]
    assert {command.split()[0] for command in commands} == {"run", "compare", "check", "prepare"}
    for command in commands:
        words = words_of(command, photos, work)
        if words[0] == "compare":
            shutil.copy("a.json", "b.json")
        if "hall.mp4" in words and "static" in name:
            assert "pip install" in run(*package.command, *words, status=2).stderr
            continue
        limit = ["--seconds", 40 if "arm" in name else 12] if words[0] == "run" else []
        assert run(*package.command, *words, *limit, status=0).stdout, command
    assert "<svg" in Path("report.html").read_text() and list((work / "out").glob("*.tfrecord"))


@pytest.mark.parametrize("name", PACKAGES)
def test_the_main_job_has_the_pytorch_style_row(name, installed, photos):
    flags = ["--readers", "raw", "--samples", 64, "--json", "-"]
    result = strict_json(run(*installed(name).command, "run", photos, *flags).stdout)
    [usual] = [row for row in result["diagnostics"] if row["role"] == "pytorch"]
    assert usual["images_per_s"] > 0 and rows(result)


@pytest.mark.parametrize("name", ["deb", "static", "wheel", "wheel-3.14", "git", "arm-static"])
def test_watch_and_speedup(name, installed, script):
    package = installed(name)
    [python] = package.python or installed("wheel").python
    for command in (command for command in COMMANDS if "python" in command):
        words = shlex.split(command)[:-2]
        if words[0] == "watch":
            watch(package, python, words)
        else:
            done = run(*package.command, *words, python, script)
            assert done.stdout == run(python, script).stdout
            assert "took over JPEG decoding (288), resizing (288)" in done.stderr


@pytest.mark.parametrize("age", ["oldest", "newest"])
def test_the_hook_needs_nothing_installed_but_speedup_says_what_it_needs(age, installed, script):
    package, python = installed("static"), CACHE / f"hook/{age}/bin/python"
    watch(package, python)
    done = run(*package.command, "speedup", "--", python, script)
    assert "Install the feedbench package" in done.stderr and done.stdout == run(python, script).stdout
