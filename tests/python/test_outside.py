"""`watch --pid` tells a starved training from a healthy one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import encoded, need_root, picture, put, result_of

pytestmark = pytest.mark.measures

# Each line of its input sets the workers, the batch and the step.
SCRIPT = """
import select, sys, time, torch
from torchvision import datasets, transforms as T
torch.set_num_threads(1)
folder = datasets.ImageFolder(sys.argv[1], T.Compose([T.RandomResizedCrop(64), T.ToTensor()]))
for line in sys.stdin:
    workers, batch, step = line.split()
    sampler = torch.utils.data.RandomSampler(folder, num_samples=10**7)
    for number, _ in enumerate(torch.utils.data.DataLoader(folder, int(batch), sampler=sampler, num_workers=int(workers))):
        if number == 2:
            print(flush=True)
        time.sleep(float(step))
        if select.select([sys.stdin], [], [], 0)[0]:
            break
"""


@pytest.fixture(scope="module")
def training(lasting):
    for number in range(20):
        put(lasting / f"outside/a/{number}.jpg", encoded(picture(640, 480, seed=number)))
    words = [sys.executable, "-c", SCRIPT, lasting / "outside"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process
        process.stdin.close()


@pytest.mark.parametrize("has_py_spy", [False, True])
@pytest.mark.parametrize(
    ("settings", "limit"),
    # The last one's worker is at work for so short a time that hardly any look finds it so.
    [("0 32 0.02", "cpu"), ("0 1 0.2", "accelerator"), ("1 32 0", "cpu"), ("1 2 0.2", "accelerator")],
)
def test_starved_or_healthy(training, settings, limit, has_py_spy):
    if has_py_spy:
        need_root()
    print(settings, file=training.stdin, flush=True)
    training.stdout.readline()
    path = f"{Path(sys.executable).parent}:" * has_py_spy + "/nowhere"
    result = result_of("watch", "--pid", training.pid, "--seconds", 3, env=os.environ | {"PATH": path})
    loop = result["watched"]["outside_loop"]
    assert (result["bottleneck"], loop["workers"]) == (limit, int(settings[0]))
    if limit == "cpu":
        assert loop["from_stacks"] == bool(loop["functions"]) == has_py_spy
