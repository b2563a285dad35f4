"""`feedbench speedup` around whole programs."""

import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import FEEDBENCH, feedbench, run, watched
from speedup_support import write_photos

TRAINING = Path(__file__).with_name("speedup_training.py")
HOLDING_A_BATCH = """
import time, torch
loader = torch.utils.data.DataLoader(torch.rand(64, 3, 64, 64), 8, num_workers=2, persistent_workers=True)
batches = iter(loader)
held = next(batches)
print(*(worker.pid for worker in batches._workers), flush=True)
time.sleep(600)"""


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("photos"), 48)


def counted(stderr, step):
    return [int(count) for count in re.findall(rf"{step} \((\d+)\)", " ".join(stderr.split()))]


def test_a_model_ends_with_the_same_weights(photos):
    """Under spawn and fork, with persistent workers and without any."""
    stock = run(sys.executable, TRAINING, photos).stdout.split()
    sped_up = feedbench("speedup", "--", sys.executable, TRAINING, photos)
    assert sped_up.stdout.split() == stock and len(set(stock)) == 4
    assert counted(sped_up.stderr, "ToTensor and Normalize") == [4 * 2 * 48]
    assert counted(sped_up.stderr, "hand-over of batches") == [3 * 2 * 6] and "nothing" not in sped_up.stderr

    installed = run(sys.executable, TRAINING, photos, "install")
    assert installed.stdout.split() == stock[:1] and counted(installed.stderr, "resizing") == [2 * 48]


def test_under_torchrun_too(photos):
    def trained(*prefix):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2]
        command = [*prefix, *launcher, "--master-addr", "127.0.0.1", "--master-port", port, TRAINING, photos]
        return run(*command, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})

    stock, sped_up = trained(), trained(FEEDBENCH, "speedup", "--")
    assert sped_up.stdout == stock.stdout and len(stock.stdout.split()) == 2
    assert counted(sped_up.stderr, "resizing") == [48, 48] and "(rank 1): took over" in sped_up.stderr


@pytest.mark.parametrize("ending", ["Ctrl-C", "a killed worker"])
def test_nothing_is_left_behind(ending, tmp_path):
    """The program has a /dev/shm of its own, which is listed after its end."""
    script = f'mount -t tmpfs none /dev/shm; trap : INT; "$0" speedup -- "$1" -c "$2"; echo $?; ls -A /dev/shm {tmp_path}/scratch'
    (tmp_path / "scratch").mkdir()
    command = ["unshare", "-rm", "bash", "-c", script, FEEDBENCH, sys.executable, HOLDING_A_BATCH]
    environment = os.environ | {"TMPDIR": str(tmp_path / "scratch")}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        command, env=environment, start_new_session=True, preexec_fn=heed_ctrl_c, **pipes
    ) as program:
        worker = int(program.stdout.readline().split()[0])
        os.killpg(program.pid, signal.SIGINT) if ending == "Ctrl-C" else os.kill(worker, signal.SIGKILL)
        out, errors = program.communicate()
    status, *listing = out.split()
    # Those are multiprocessing's and OpenMP's own, which any killed process leaves.
    assert [name for name in listing if not name.startswith(("/", "pymp-", "__KMP_"))] == []
    assert (status, "KeyboardInterrupt" in errors) == (("130", True) if ending == "Ctrl-C" else ("1", False))


def heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def watched_training(photos, *flags):
    result, done = watched([sys.executable, TRAINING, photos, "briefly"], "--no-probe", *flags)
    return result["watched"]["training"], done


def test_watch_sees_what_it_would_take_over(photos):
    training, _ = watched_training(photos)
    assert {kind for kind, ms in training["speedup_costs"].items() if ms > 0} == {
        "jpeg_ms",
        "pillow_ms",
        "to_tensor_ms",
    }


def test_watch_can_do_both(photos):
    training, done = watched_training(photos, "--speedup")
    assert counted(done.stderr, "resizing") == [2 * 48] and not training["traits"]["may_speed_up"]
    assert {"decode", "RandomResizedCrop", "RandAugment", "FusedToTensor"} <= {
        step["name"] for step in training["steps"]
    }
