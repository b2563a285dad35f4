"""`speedup` without PyTorch. tests/python/test_speedup_*.py have the rest."""

import os
import sys

import pytest
from helpers import ONE_CASE, encoded, feedbench, picture, put, result_of


def test_the_program_keeps_its_output_path_and_status(tmp_path):
    script = "import os, sys; print(sys.path, os.environ['ONE']); sys.exit(7)"
    options = {"status": 7, "env": os.environ | {"ONE": "1", "TMPDIR": str(tmp_path)}}
    done = feedbench("speedup", "--", sys.executable, "-c", script, **options)
    assert (
        done.stdout == feedbench("watch", "--no-hook", "--", sys.executable, "-c", script, **options).stdout
    )
    assert "nothing was sped up" in done.stderr and os.listdir(tmp_path) == []


def test_a_python_without_the_package_says_so_once_and_runs(tmp_path):
    put(tmp_path / "torch/utils/data/dataloader.py", b"print('loaded')")
    twice = f"for _ in 1 2; do {sys.executable} -c 'import torch.utils.data.dataloader'; done"
    done = feedbench("speedup", "--", "sh", "-c", twice, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert done.stdout.split() == ["loaded"] * 2
    assert done.stderr.count("Install the feedbench package") == 1 and "nothing" not in done.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["speedup"], "after --"),
        (["speedup", "--"], "after --"),
        (["speedup", "--", "/no/such/program"], "/no/such/program: cannot run it"),
        (["watch", "--speedup", "--pid", 1], "goes with a command"),
        (["run", "--augment", "mixup"], "randaugment, trivialaugment, jitter or simclr"),
        (["run", "--augment", "jitter", "--decoder", "none"], "needs a decoder"),
    ],
)
def test_a_wrong_command_line_is_named(words, cause):
    assert cause in feedbench(*words, status=2).stderr


def test_run_benchmarks_a_recipe_and_its_twin_repeats_it(tmp_path):
    for number in range(16):
        put(tmp_path / f"set/{number}.jpg", encoded(picture(seed=number)))
    brief = [*ONE_CASE, "--samples", 16, "--cache", "warm", "--no-probe"]
    feedbench(
        "run", tmp_path / "set", *brief, "--size", 32, "--augment", "simclr", "--json", tmp_path / "r.json"
    )
    assert "32x32 stretch simclr" in feedbench("report", tmp_path / "r.json", "--markdown", "-").stdout
    assert result_of("run", "--workload", tmp_path / "r.json")["settings"]["augment"] == "simclr"
