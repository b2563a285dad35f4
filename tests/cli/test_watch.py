"""`watch` around programs without a loader. tests/python/test_hook.py has those with one."""

import os
import sys

import pytest
from helpers import BUILD, feedbench, watched

READER = """
import os, sys, time
open("pid", "w").write(str(os.getpid()))
for _ in range(250):
    open(sys.executable, "rb").read(50_000)
    time.sleep(0.01)"""


def with_gpus(gpus):
    return os.environ | {
        "LD_LIBRARY_PATH": str(BUILD / "tests/nvml"),
        **({"MOCK_GPUS": gpus} if gpus else {}),
    }


@pytest.mark.parametrize("path", [None, "", "theirs"])
def test_python_starts_as_it_would_without_the_hook(path, tmp_path):
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs/sitecustomize.py").write_text("print('theirs ran')")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= {"TMPDIR": str(tmp_path / "theirs"), "PYTHONDONTWRITEBYTECODE": "1"}
    environment |= {} if path is None else {"PYTHONPATH": path}
    command = [sys.executable, "-c", "import sys; print(sys.path, sys.getprofile(), 'json' in sys.modules)"]
    outputs = [
        watched(command, *flags, env=environment)[1].stdout.split("While it ran")[0]
        for flags in ([], ["--no-hook"])
    ]
    assert outputs[0] == outputs[1] and ("theirs ran" in outputs[0]) == bool(path)
    assert os.listdir(tmp_path / "theirs") == ["sitecustomize.py"]


def test_it_says_when_it_saw_no_loader():
    result, done = watched([sys.executable, "-c", "pass"])
    assert result["watched"]["training"] is None and "saw no PyTorch DataLoader" in done.stdout
    assert watched([sys.executable, "-c", "pass"], "--no-hook")[0]["notes"] == []


@pytest.mark.parametrize(
    ("gpus", "used", "bottleneck", "words"),
    [
        ("100 99 0", [True, True, False], "accelerator", "The least busy of 2 GPUs was 99% busy"),
        ("100 20", [True, True], "unclear", "The least busy of 2 GPUs was 20% busy"),
        ("100:pid 20", [True, False], "accelerator", "The GPU was 100% busy"),
        ("100:other 0", [False, False], "accelerator", "wait neither"),
        ("mig", [], "accelerator", "wait neither"),
        ("", [], "accelerator", "wait neither"),
    ],
)
def test_it_judges_by_the_least_busy_gpu_of_the_program(gpus, used, bottleneck, words, tmp_path):
    (tmp_path / "other").write_text(str(os.getpid()))
    result, _ = watched([sys.executable, "-c", READER], env=with_gpus(gpus))
    assert [gpu["used"] for gpu in result["watched"]["gpus"]] == used
    assert result["bottleneck"] == bottleneck and words in " ".join(result["verdict"]["sentences"])
    if used:
        assert result["watched"]["gpus"][0]["utilization"] == pytest.approx(1)
        assert "Mock &lt;0&gt;: 100% busy" in feedbench("report", "watched.json", "--markdown", "-").stdout
