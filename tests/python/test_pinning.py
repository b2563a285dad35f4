"""Loader's `pin_memory`, against a mock of the CUDA driver."""

import json
import os
import sys

import feedbench
import pytest
from helpers import BUILD, encoded, picture, put, run

# Each batch is dropped as soon as its copy is queued, as `images.to(device, non_blocking=True)` lets one do.
TRAINING = """
import ctypes, gc, json, sys, warnings, feedbench, numpy as np
data, device, keeps_up = sys.argv[1], int(sys.argv[2]), sys.argv[3] == "True"
cuda = ctypes.CDLL("libcuda.so.1")
options = {"size": 160, "fit": "random-crop", "threads": 2, "prefetch": 2}
loader, plain = feedbench.Loader(data, 2, pin_memory=True, **options), feedbench.Loader(data, 2, **options)
expected = [images.copy() for _ in range(3) for images, _ in plain]
on_gpu, pinned = [], 0
if device > 0:
    cuda.mock_copy_async(device, None, None, ctypes.c_size_t(0))  # As moving the model there does.
with warnings.catch_warnings(record=True) as heard:
    warnings.simplefilter("always")
    for _ in range(3):
        for images, _ in loader:
            on_gpu.append(np.zeros_like(images))
            pinned += cuda.mock_copy_async(device, on_gpu[-1].ctypes, images.ctypes, ctypes.c_size_t(images.nbytes))
            if keeps_up:
                cuda.mock_run_queues()
report = {"pinned": pinned, "pins": cuda.mock_pins(), "waits": cuda.mock_waits()}
del loader, images
gc.collect()
cuda.mock_run_queues()
report["spoilt"] = sum(not np.array_equal(*pair) for pair in zip(on_gpu, expected, strict=True))
report["holders"] = [cuda.mock_holders(number) for number in range(2)]
print(json.dumps(report | {"leaks": cuda.mock_leaks(), "warnings": [str(one.message) for one in heard]}))
"""
BATCHES = 60


@pytest.fixture(scope="module")
def forty(lasting):
    for number in range(40):
        put(lasting / f"forty/{number}.jpg", encoded(picture(seed=number)))
    return lasting / "forty"


def train(data, version=12050, device=0, keeps_up=False, **settings):
    environment = {"LD_LIBRARY_PATH": str(BUILD / f"tests/cuda-{version}"), "MOCK_CUDA_GPUS": "2", **settings}
    done = run(sys.executable, "-c", TRAINING, data, device, keeps_up, env=os.environ | environment)
    return json.loads(done.stdout)


@pytest.mark.parametrize("version", [12050, 12000])
@pytest.mark.parametrize("device", [0, 1])
def test_the_pool_is_pinned_once_and_no_batch_is_reused_before_its_copy(forty, version, device):
    report = train(forty, version, device)
    assert report["spoilt"] == 0 and report["pinned"] == BATCHES and report["pins"] <= 9
    assert report["leaks"] == 0 and report["warnings"] == []
    assert report["holders"] == [int(number == device) for number in range(2)]


def test_a_gpu_that_keeps_up_is_never_waited_for(forty):
    report = train(forty, keeps_up=True)
    assert report["waits"] == 0 and report["pins"] <= 6


def test_an_older_driver_is_waited_for_once_in_four_batches(forty):
    assert train(forty, 12000, keeps_up=True)["waits"] <= BATCHES / 4


def test_when_pinning_fails_it_warns_and_goes_on(forty):
    report = train(forty, MOCK_CUDA_PINS="2")
    assert report["spoilt"] == report["leaks"] == 0 and 0 < report["pinned"] < BATCHES
    [warning] = report["warnings"]
    assert "out of memory, so batches are not pinned" in warning


def test_a_driver_without_a_gpu_gives_one_warning(forty):
    [warning] = train(forty, MOCK_CUDA_GPUS="0")["warnings"]
    assert "no CUDA-capable device" in warning


@pytest.mark.skipif(os.path.exists("/dev/nvidiactl"), reason="needs a machine without a GPU")
def test_without_a_driver_it_warns_as_torch_does(forty):
    loader = feedbench.Loader(forty, size=8, pin_memory=True)
    with pytest.warns(UserWarning, match="pin_memory is set, but .*, so batches are not pinned"):
        assert [len(labels) for _, labels in loader] == [40]


def test_cuda_is_started_only_for_the_first_batch(forty):
    """So a program may still fork after it has made its loaders."""
    script = """
import ctypes, sys, feedbench
is_started = ctypes.CDLL("libcuda.so.1").mock_is_started
loader = feedbench.Loader(sys.argv[1], pin_memory=True)
print(len(loader), is_started(), len(next(iter(loader))), is_started())"""
    environment = {"LD_LIBRARY_PATH": str(BUILD / "tests/cuda-12050"), "MOCK_CUDA_GPUS": "1"}
    assert run(sys.executable, "-c", script, forty, env=os.environ | environment).stdout == "1 0 2 1\n"
