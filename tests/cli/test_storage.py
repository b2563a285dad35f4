"""On real throttled disks and NFS. What is checked is set by the rig, not by this machine's speed."""

import os

import pytest
import rigs
from helpers import FEEDBENCH, ONE_CASE, feedbench, need_program, need_rig, result_of, rows, run, strict_json

pytestmark = pytest.mark.measures

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", 4]


def test_probe_finds_the_caps_and_the_tier(slow_disk):
    probe = result_of("probe", slow_disk / "set", "--seconds", 8)["probes"][0]
    assert probe["iops"] == pytest.approx(500, rel=0.1)
    assert probe["bytes_per_s"] == pytest.approx(60e6, rel=0.1)
    assert (probe["limit"], probe["burst"]) == ("cap", None)
    assert max(step["iops"] * step["block_bytes"] for step in probe["block_sizes"]) < 1.2 * 60e6
    assert sorted(os.listdir(slow_disk)) == ["lost+found", "set"]


def test_the_verdict_is_iops_at_one_operation_per_image(slow_disk):
    result = result_of("run", slow_disk / "set", *ONE_CASE, "--seconds", 12)
    row = rows(result)[0]
    assert (row["cache"], row["bottleneck"]) == ("cold", "iops")
    assert row["operations_per_image"] == pytest.approx(1, abs=0.1)
    assert [advice["measured"] for advice in result["advice"] if advice["kind"] == "disk"] == [False]


def test_four_ranks_share_the_cap_and_read_each_sample_once(slow_disk):
    need_program("mpirun")
    row = rows(
        result_of("run", slow_disk / "set", *ONE_CASE, "--samples", "all", "--seconds", 18, under=MPIRUN)
    )[0]
    assert [rank["images"] for rank in row["ranks"]] == [400] * 4
    assert row["bytes_read"] == sum(path.stat().st_size for path in (slow_disk / "set").rglob("*.jpg"))
    assert (row["cache"], row["bottleneck"]) == ("cold", "iops")
    assert row["storage_operations"] / row["seconds"] == pytest.approx(500, rel=0.1)


def test_ranks_step_together_and_fail_together(small):
    need_program("mpirun")
    flags = ["--batch", 16, "--repetitions", 1, "--no-probe", "--samples", 256, "--step-ms", 50]
    for row in rows(result_of("run", small, *flags, under=MPIRUN)):
        assert row["images"] == 256 and all(rank["seconds"] >= 0.2 for rank in row["ranks"])
    script = f'[ "$OMPI_COMM_WORLD_RANK" = 2 ] && data=/missing || data={small}; exec {FEEDBENCH} run $data'
    assert "rank 2: /missing: No such file" in run(*MPIRUN, "sh", "-c", script, status=2).stderr


def test_watch_names_the_cap_for_another_program(slow_disk, work):
    script = f"""
import glob, os, random
paths = glob.glob("{slow_disk}/set/*/*.jpg")
random.shuffle(paths)
for path in paths:
    with open(path, "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        file.read()
raise SystemExit(7)"""
    feedbench("watch", "--json", work / "out", "--", "python3", "-c", script, status=7)
    assert strict_json((work / "out").read_text())["bottleneck"] == "iops"


def test_a_program_that_only_waits_is_unclear():
    assert result_of("watch", "--pid", os.getpid(), "--seconds", 2)["bottleneck"] == "unclear"


def test_sustain_finds_the_end_of_a_burst(work):
    need_rig("cloud-disk")
    with rigs.cloud_disk(work, 300, 200e6, (1500, 2)) as disk:
        burst = result_of("probe", disk, "--sustain", 6, "--seconds", 1)["probes"][0]["burst"]
    assert (burst["iops_before"], burst["iops_after"]) == pytest.approx((1500, 300), rel=0.15)
    assert 1 < burst["seconds"] < 3.5


@pytest.mark.parametrize(
    ("settings", "flags", "kind"),
    [({"read_ms": 20}, ["--engine", "sync"], "latency"), ({"serial_open_ms": 5}, [], "metadata")],
)
def test_slow_reads_and_slow_opens_are_told_apart(small, settings, flags, kind):
    need_rig("slow-fuse")
    with rigs.slow_fuse(small, **settings) as mount:
        assert result_of("run", mount, *ONE_CASE, "--seconds", 12, *flags)["bottleneck"] == kind


@pytest.mark.parametrize(("version", "calls"), [("3", {"READ"}), ("4.1", {"OPEN", "READ"})])
def test_nfs_is_proven_cold_with_many_reads_in_flight(small, work, version, calls, monkeypatch):
    need_rig("nfs-guest")
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.dirname(os.environ["FEEDBENCH_CACHE"]))
    flags = [
        *ONE_CASE,
        "--no-probe",
        "--samples",
        "all",
        "--decoder",
        "none",
        "--engine",
        "uring",
        "--json",
        work / "result",
    ]
    run(
        *rigs.command("nfs-guest", small / "0", version, 20, work),
        FEEDBENCH,
        "run",
        "/mnt/nfs",
        *flags,
        cwd="/",
    )
    text = (work / "result").read_text()
    result = strict_json(text)
    row = rows(result)[0]
    assert (row["cache"], row["mount"], row["images"]) == ("cold", "nfs-1", 200)
    assert result["mounts"][0]["nfs"] == {"version": version, "rsize": 1048576, "nconnect": 1}
    assert row["nfs_round_trip_ms"] >= 20 and calls <= set(row["nfs_rpcs_per_image"])
    assert row["nfs_rpcs_per_image"]["READ"] == pytest.approx(1, abs=0.05)
    # More than the kernel's default of 4 workers per CPU would allow.
    assert sum(row["nfs_rpcs"].values()) * row["nfs_round_trip_ms"] / 1e3 / row["seconds"] > 10
    assert "127.0.0.1" not in text
