import math
import mmap
import os
import platform
import shutil
import signal
import subprocess

import numpy as np
import pytest
import rigs
from helpers import (
    BUILD,
    FEEDBENCH,
    NOBODY,
    ONE_CASE,
    dump,
    feedbench,
    need_program,
    need_rig,
    need_root,
    result_of,
    rows,
    run,
    snapshot,
    strict_json,
)

pytestmark = pytest.mark.measures

ONE_PASS = [*ONE_CASE, "--no-probe", "--samples", "all"]


def cache_of(data, **options):
    return rows(result_of("run", data, *ONE_PASS, "--decoder", "none", **options))[0]["cache"]


def test_files_just_written_are_flushed_and_evicted(photos, work):
    assert cache_of(shutil.copytree(photos, work / "fresh")) == "cold"


def test_files_that_cannot_be_evicted_are_mixed(photos):
    held = []
    for path in sorted(photos.glob("*.jpg"))[:100]:
        with path.open("rb") as file:
            held.append(
                mmap.mmap(file.fileno(), 0, flags=mmap.MAP_SHARED | mmap.MAP_POPULATE, prot=mmap.PROT_READ)
            )
    assert cache_of(photos) == "mixed"


def test_a_warm_run_is_warm(photos):
    assert rows(result_of("run", photos, *ONE_PASS, "--cache", "warm"))[0]["cache"] == "warm"


def test_tmpfs_and_overlays_are_cold_only_over_a_disk(photos, work):
    need_root()
    for name in ("memory", "empty", "over-disk", "over-memory"):
        (work / name).mkdir()
    mounts = f"""mount -t tmpfs none {work}/memory; cp -r {photos} {work}/memory/set
        mount -t overlay none -o lowerdir={photos}:{work}/empty {work}/over-disk
        mount -t overlay none -o lowerdir={work}/memory/set:{work}/empty {work}/over-memory; exec "$@" """
    under = ["unshare", "--mount", "sh", "-ec", mounts, "sh"]
    assert [cache_of(work / name, under=under) for name in ("memory/set", "over-disk", "over-memory")] == [
        "warm",
        "cold",
        "unproven",
    ]
    assert result_of("probe", work / "memory", "--seconds", 1, under=under)["probes"][0]["cached"]


def test_another_user_measures_roots_files_cold(photos, work):
    need_root()
    (work / "lost+found").mkdir(mode=0o700)
    (work / "set").symlink_to(photos)
    binary = shutil.copy(FEEDBENCH, work)
    result = strict_json(
        run(
            *NOBODY,
            binary,
            "run",
            work,
            "--seconds",
            8,
            "--samples",
            64,
            "--batch",
            16,
            "--repetitions",
            1,
            "--json",
            "-",
        ).stdout
    )
    assert [row["cache"] for row in rows(result)] == ["cold", "cold", "cold", "warm"]
    (work / "private").mkdir(mode=0o700)
    assert "private/: cannot list: Permission denied" in run(*NOBODY, binary, "check", work, status=1).stderr


def test_blocked_io_uring_falls_back_aloud_or_is_an_error(photos):
    under = [BUILD / "tests/no_uring"]
    done = feedbench("run", photos, *ONE_PASS, "--json", "-", under=under)
    assert (
        rows(strict_json(done.stdout))[0]["engine"] == "asio" and "io_uring is not available" in done.stderr
    )
    assert "io_uring" in feedbench("run", photos, "--engine", "uring", under=under, status=2).stderr
    assert result_of("probe", ".", "--seconds", 1, under=under)["probes"][0]["engine"] == "libaio"


def test_few_descriptors_lower_the_depth(small):
    result = result_of(
        "run", small, "--seconds", 3, "--batch", 16, "--repetitions", 1, under=["prlimit", "--nofile=64"]
    )
    assert all(row["skipped"] == 0 and row["depth"] < 32 for row in rows(result))


def test_threads_follow_affinity_and_quota(photos):
    assert (
        rows(result_of("run", photos, *ONE_PASS, under=["taskset", "-c", min(os.sched_getaffinity(0))]))[0][
            "threads_used"
        ]
        == 1
    )
    need_rig("cgroup-limit")
    row = rows(result_of("run", photos, *ONE_PASS, under=rigs.command("cgroup-limit", "cpu", 0.25)))[0]
    assert (row["threads_used"], row["usable_cpus"], row["bottleneck"]) == (1, 0.25, "cpu")
    assert row["figures"]["quota"] == 0.25


@pytest.mark.parametrize(
    ("settings", "ranks"),
    [
        ("LOCAL_WORLD_SIZE=2 SLURM_STEP_TASKS_PER_NODE=1", 2),
        ("OMPI_COMM_WORLD_LOCAL_SIZE=2", 2),
        ("MPI_LOCALNRANKS=64", 64),
        ("SLURM_STEP_TASKS_PER_NODE=1(x3),2 SLURM_NODEID=3", 2),
        ("SLURM_STEP_TASKS_PER_NODE=1(x3),2 SLURM_NODEID=2", 1),
        ("SLURM_NTASKS_PER_NODE=2 SLURM_TASKS_PER_NODE=2", 1),
        ("LOCAL_WORLD_SIZE=many", 1),
    ],
)
def test_ranks_on_one_host_share_its_cpus(photos, settings, ranks):
    result = result_of("run", photos, *ONE_PASS, under=["env", *settings.split()])
    share = result["machine"]["usable_cpus"] / ranks
    assert (rows(result)[0]["threads_used"], rows(result)[0]["usable_cpus"]) == (math.ceil(share), share)


def test_a_rank_that_is_bound_to_its_own_cpus_keeps_them(photos):
    cpus = os.sched_getaffinity(0)
    wrapper = [
        "env",
        f"LOCAL_WORLD_SIZE={len(cpus)}",
        "taskset",
        "-c",
        min(cpus),
        "sh",
        "-c",
        '"$@"; true',
        "_",
    ]
    assert rows(result_of("run", photos, *ONE_PASS, under=wrapper))[0]["usable_cpus"] == 1


def test_the_memory_reader_sizes_itself_to_the_limit(small):
    need_rig("cgroup-limit")
    result = result_of(
        "run",
        small,
        *ONE_PASS,
        "--readers",
        "memory-decoded",
        under=rigs.command("cgroup-limit", "memory", 250 << 20),
    )
    assert result["machine"]["usable_memory_bytes"] == 250 << 20
    assert 0 < result["conversions"][0]["images"] < 400


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 build")
@pytest.mark.parametrize("cpu", ["qemu64", "Nehalem"])
def test_cpus_without_avx2(photos, work, cpu):
    need_program("qemu-x86_64")
    (work / "list").write_text("".join(f"{path}\n" for path in sorted(photos.glob("*.jpg"))[:3]))
    for size in (200, 30):
        feedbench(
            "check", work / "list", "--dump", work / "old", "--size", size, under=["qemu-x86_64", "-cpu", cpu]
        )
        assert (
            np.abs(
                np.load(work / "old/images.npy").astype(int)
                - dump(work / "list", work / "new", "--size", size)[0]
            ).max()
            <= 3
        )


def test_fuse_lists_the_same_and_is_never_called_cold(small, work):
    need_rig("slow-fuse")
    with rigs.slow_fuse(small) as mount:
        row = rows(result_of("run", mount, *ONE_PASS))[0]
        assert (row["cache"], row["storage_bytes"]) == ("unproven", None)
        assert dump(mount, work / "a", "--size", 8)[2] == dump(small, work / "b", "--size", 8)[2]


def test_io_errors_are_never_a_smaller_data_set(small):
    need_rig("slow-fuse")
    with rigs.slow_fuse(small, fail_listing=3) as mount:
        assert "3/: cannot list: Input/output error" in feedbench("check", mount, status=1).stderr
    with rigs.slow_fuse(small, fail_reading="0000007.jpg") as mount:
        assert result_of("check", mount, status=1)["skipped"] == 8


@pytest.mark.parametrize("where", ["open", "read"])
def test_a_read_only_mount_that_refuses_o_direct_is_probed(photos, where):
    need_rig("slow-fuse")
    before = snapshot(photos)
    with rigs.slow_fuse(photos, refuse_direct=where) as mount:
        probe = result_of("probe", mount, "--seconds", 1)["probes"][0]
    assert "buffered reads after eviction" in probe["method"] and "existing files" in probe["method"]
    assert probe["iops"] > 0 and snapshot(photos) == before


def test_a_read_that_hangs_is_named_and_ctrl_c_ends_it(photos):
    need_rig("slow-fuse")
    with rigs.slow_fuse(photos, hang_reading="0000005.jpg") as mount:
        process = subprocess.Popen([FEEDBENCH, "check", mount], stderr=subprocess.PIPE, text=True)
        assert "still waiting to read" in (line := process.stderr.readline()) and "0000005.jpg" in line
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.stderr.readline()
    # FUSE lets a process die only once it has answered.
    assert process.wait(30) == -signal.SIGINT
