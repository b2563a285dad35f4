"""`watch` around programs without a loader. tests/python/test_hook.py has those with one."""

import os
import subprocess
import sys

import pytest
import rigs
from helpers import (
    BUILD,
    NOBODY,
    feedbench,
    need_program,
    need_rig,
    need_root,
    put,
    result_of,
    stated,
    watched,
)

pytestmark = pytest.mark.measures

READER = """
import os, sys, time
open("pid", "w").write(str(os.getpid()))
open("both", "w").write(f"{os.getpid()} {open('other').read()}")
open("hosts", "w").write("4194304")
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
    outputs = [watched(command, *flags, env=environment)[1].stdout for flags in ([], ["--no-hook"])]
    assert outputs[0] == outputs[1] and ("theirs ran" in outputs[0]) == bool(path)
    assert os.listdir(tmp_path / "theirs") == ["sitecustomize.py"]


def test_it_says_when_it_saw_no_loader():
    result, done = watched([sys.executable, "-c", "pass"])
    assert result["watched"]["training"] is None and "saw no PyTorch DataLoader" in done.stderr
    assert watched([sys.executable, "-c", "pass"], "--no-hook")[0]["notes"] == []


@pytest.mark.parametrize(
    ("gpus", "used", "rule", "least_busy"),
    [
        ("100 99 0", [True, True, False], "gpus-fed", 0.99),
        ("100 20", [True, True], "gpu-waits", 0.2),
        ("100:pid 20", [True, False], "gpus-fed", 1),
        ("100:other 0", [False, False], "waits-for-neither", None),
        ("100:both", [True], "waits-for-neither", None),
        ("100:pid 1:pid", [True, False], "gpus-fed", 1),
        # In a container, NVML gives the host's ids.
        ("100:earlier 20:hosts", [False, True], "gpu-waits", 0.2),
        ("mig", [], "waits-for-neither", None),
        ("", [], "waits-for-neither", None),
    ],
)
def test_it_judges_by_the_least_busy_gpu_of_the_program(gpus, used, rule, least_busy, tmp_path):
    (tmp_path / "other").write_text(str(os.getpid()))
    (tmp_path / "earlier").write_text("4194305")
    result, _ = watched([sys.executable, "-c", READER], env=with_gpus(gpus))
    assert [gpu["used"] for gpu in result["watched"]["gpus"]] == used
    assert result["verdict"]["rule"] == rule
    assert stated(result).get("gpu-busy", {}).get("busy") == pytest.approx(least_busy)
    if used:
        assert result["watched"]["gpus"][0]["utilization"] == pytest.approx(1)
        assert "Mock &lt;0&gt;: 100% busy" in feedbench("report", "watched.json", "--markdown", "-").stdout


@pytest.mark.parametrize("record_bytes", [16, 24, 32])
def test_the_program_is_found_among_the_processes_of_any_driver(record_bytes, tmp_path):
    put(tmp_path / "first", str(os.getpid()))
    command = ["sh", "-c", "echo 1 $PPID $$ > second; sleep 1"]
    environment = with_gpus("50:first 50:second 50:first") | {"MOCK_NVML_RECORD": str(record_bytes)}
    result, _ = watched(command, env=environment)
    assert [gpu["used"] for gpu in result["watched"]["gpus"]] == [False, True, False]


@pytest.mark.parametrize(
    ("visible", "used"),
    [("1", [False, True, False]), ("GPU-20c4,0", [True, False, True]), ("0,-1,1", [True, False, False])],
)
def test_only_the_visible_gpus_count(visible, used):
    result, _ = watched(["sleep", "0.7"], env=with_gpus("100 20 50") | {"CUDA_VISIBLE_DEVICES": visible})
    assert [gpu["used"] for gpu in result["watched"]["gpus"]] == used


def test_a_wrapper_may_choose_the_visible_gpus_late():
    command = ["sh", "-c", "sleep 0.3; CUDA_VISIBLE_DEVICES=2 exec sleep 1.5"]
    result, _ = watched(command, env=with_gpus("100 20 50"))
    assert [gpu["used"] for gpu in result["watched"]["gpus"]] == [False, False, True]


def reader_of(folder, seconds):
    return [sys.executable, "-c", f"""
import glob, os, random, time
paths, end = glob.glob("{folder}/**/*.jpg", recursive=True), time.time() + {seconds}
while time.time() < end:
    with open(random.choice(paths), "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        file.read()"""]  # fmt: skip


@pytest.fixture(scope="module")
def slow_disk(small):
    need_rig("cloud-disk")
    with rigs.cloud_disk(small.parent, 300, 60e6) as disk:
        put(disk / "blob/all.bin", os.urandom(48 << 20))
        os.sync()
        yield disk


@pytest.mark.parametrize("engine", ["io_uring", "libaio"])
def test_a_reader_that_never_sleeps_on_its_reads_is_judged_by_the_mounts_queue(slow_disk, engine):
    need_program("fio")
    job = f"--name=a --filename={slow_disk}/blob/all.bin --readonly --rw=randread --direct=1 --iodepth=32 --runtime=4"
    assert watched(["fio", *job.split(), f"--ioengine={engine}"], "--no-hook")[0]["bottleneck"] == "iops"


def test_the_ceiling_is_found_beside_a_program_that_runs_on(slow_disk):
    with subprocess.Popen(reader_of(slow_disk / "set", 60)) as reader:
        result = result_of("watch", "--pid", reader.pid, "--seconds", 2)
        reader.kill()
    assert result["bottleneck"] == "iops" and result["probes"][0]["iops"] == pytest.approx(300, rel=0.1)


def test_the_phase_in_which_a_program_loads_is_judged_even_through_a_mapping(slow_disk):
    script = f"""
import ctypes, os, random, time
fd = os.open("{slow_disk}/blob/all.bin", os.O_RDONLY)
os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)
libc = ctypes.CDLL(None)
libc.mmap.restype = ctypes.c_void_p
start = libc.mmap(None, 48 << 20, 1, 1, fd, 0)
libc.madvise(ctypes.c_void_p(start), 48 << 20, 1)
os.close(fd)
time.sleep(9)
for page in random.sample(range(12000), 1000):
    ctypes.string_at(start + 4096 * page, 1)"""
    result, _ = watched([sys.executable, "-c", script], "--no-hook")
    assert result["bottleneck"] == "iops" and result["watched"]["idle_seconds"] > 8


def test_a_program_that_waits_on_a_pipe_is_not_cleared():
    command = "for _ in $(seq 60); do head -c 100000 /dev/zero; sleep 0.05; done | cat >/dev/null"
    assert watched(["sh", "-c", command], "--no-hook")[0]["bottleneck"] == "unclear"


def test_fuse_over_a_full_disk_is_not_taken_for_idle(slow_disk):
    need_rig("slow-fuse")
    os.system(f"find {slow_disk}/set -type f -exec dd if={{}} iflag=nocache count=0 status=none ';'")
    with rigs.slow_fuse(slow_disk / "set") as mount:
        result, done = watched(reader_of(mount, 3), "--no-hook")
    assert result["bottleneck"] == "unclear" and "0% used" not in done.stderr
    assert [result["watched"]["mounts"][0][key] for key in ("is_counted", "bytes_per_s")] == [False, None]


@pytest.mark.parametrize(
    ("settings", "kind"),
    [({"open_ms": 20}, "latency"), ({"serial_open_ms": 20}, "metadata"), ({"read_ms": 20}, "latency")],
)
def test_slow_opens_are_a_limit_of_their_own_only_if_more_at_once_gain_nothing(small, settings, kind):
    need_rig("slow-fuse")
    with rigs.slow_fuse(small / "0", **settings) as mount:
        assert watched(reader_of(mount, 3), "--no-hook")[0]["bottleneck"] == kind


def test_another_users_reads_are_unknown_and_not_zero(small):
    need_root()
    with subprocess.Popen(reader_of(small, 3)) as reader:
        result = result_of("watch", "--pid", reader.pid, "--seconds", 2, under=NOBODY)
    assert result["watched"]["read_bytes_per_s"] is None and result["verdict"]["rule"] != "nothing-read"
    assert not result["watched"]["reads_are_visible"]


def test_the_programs_own_mount_comes_first_in_its_own_namespace_and_beside_a_busy_one(
    slow_disk, small, work
):
    script = f'mount --bind {slow_disk}/set {work} && exec "$@"'
    with (
        subprocess.Popen(reader_of(small, 5)),
        open(small / "0/.feedbench-prepared") as held,
        subprocess.Popen(
            [
                "unshare",
                "--mount",
                "sh",
                "-c",
                script,
                "sh",
                *reader_of(work, 5),
            ],
            stdin=held,
        ) as reader,
    ):
        result = result_of("watch", "--pid", reader.pid, "--seconds", 4, "--keep-names", "--no-probe")
    first = result["watched"]["mounts"][0]
    assert [mount["source"][:9] for mount in result["mounts"] if mount["label"] == first["mount"]] == [
        "/dev/loop"
    ]
    assert first["operations_per_s"] == pytest.approx(300, rel=0.2)
