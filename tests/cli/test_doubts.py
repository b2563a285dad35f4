"""Where the evidence is thin or misleading, `run` and `probe` say so, and no report is lost."""

import os
import select
import subprocess
import sys
from pathlib import Path

import pytest
import rigs
from helpers import (
    FEEDBENCH,
    ONE_CASE,
    feedbench,
    need_rig,
    need_root,
    put,
    result_of,
    rows,
    run,
    stated,
    strict_json,
    write_tar,
)

pytestmark = pytest.mark.measures

BRIEF = [*ONE_CASE, "--no-probe", "--samples", 64]


def test_a_short_pass_does_not_clear_a_disk_that_is_too_slow_for_the_step(slow_disk):
    flags = [
        "--readers",
        "raw",
        "--batch",
        64,
        "--repetitions",
        3,
        "--step-ms",
        100,
        "--samples",
        256,
        "--no-probe",
    ]
    assert "accelerator" not in {
        row["bottleneck"] for row in rows(result_of("run", slow_disk / "set", *flags))
    }


def test_a_few_images_give_no_advice_and_no_epoch(photos):
    result = result_of("run", photos, "--batch", 4, "--repetitions", 1, "--samples", 7, "--no-probe")
    assert (result["advice"], result["verdict"]["epoch_seconds"]) == ([], None)
    assert stated(result)["tiny-pass"] == {"images": 7}


def test_a_memory_limit_that_cuts_the_samples_is_noted(small):
    need_rig("cgroup-limit")
    flags = [
        "--readers",
        "memory-decoded",
        "--batch",
        16,
        "--repetitions",
        1,
        "--no-probe",
        "--samples",
        "all",
    ]
    result = result_of("run", small, *flags, under=rigs.command("cgroup-limit", "memory", 400_000_000))
    assert f"holds only {rows(result)[0]['images']} of the 1,600" in " ".join(result["notes"])


def test_a_warm_run_of_a_set_that_does_not_fit_gives_the_cold_epoch(slow_disk, work):
    need_rig("cgroup-limit")
    paths = sorted(slow_disk.glob("set/*/*.jpg"))
    listing = put(work / "l.txt", "".join(f"{path}\n" for path in paths) * 20)
    flags = [*ONE_CASE, "--cache", "warm", "--samples", 400, "--seconds", 20]
    verdict = result_of("run", listing, *flags, under=rigs.command("cgroup-limit", "memory", 400_000_000))[
        "verdict"
    ]
    assert verdict["fits_in_memory"] is False
    assert verdict["epoch_seconds"] == pytest.approx(20 * len(paths) / 500, rel=0.4)


def test_data_on_two_mounts_is_not_set_beside_the_ceilings_of_one(slow_disk, small, work):
    (work / "set").mkdir()
    (work / "set/a").symlink_to(small / "0")
    (work / "set/b").symlink_to(slow_disk / "set")
    result = result_of("run", work / "set", *ONE_CASE, "--seconds", 4)
    assert (result["bottleneck"], rows(result)[0]["cache"]) == ("unclear", "cold")
    assert result["verdict"]["rule"] == "several-mounts" and result["data"]["other_mounts"] == ["ext4-2"]


def test_a_neighbours_small_reads_are_not_counted_as_ours(slow_disk):
    script = f"""
import mmap, os, random
fd, page = os.open("{put(slow_disk / "theirs", os.urandom(1 << 20))}", os.O_RDONLY | os.O_DIRECT), mmap.mmap(-1, 4096)
while True:
    os.preadv(fd, [page], 4096 * random.randrange(256))"""
    os.sync()
    with subprocess.Popen([sys.executable, "-c", script]) as neighbour:
        try:
            row = rows(
                result_of("run", slow_disk / "set", *ONE_CASE, "--no-probe", "--samples", 400, "--depth", 1)
            )[0]
        finally:
            neighbour.kill()
    assert row["operations_per_image"] == pytest.approx(1, abs=0.1)
    assert row["other_operations"] > 200 and "Other programs used the device meanwhile." in row["warnings"]


def test_a_device_that_keeps_no_statistics_does_not_make_a_pass_warm(slow_disk):
    device = os.stat(slow_disk).st_dev
    switch = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/queue/iostats")
    switch.write_text("0")
    try:
        row = rows(result_of("run", slow_disk / "set", *BRIEF))[0]
    finally:
        switch.write_text("1")
    assert (row["cache"], row["storage_operations"]) == ("cold", None)


def test_reads_that_outlast_the_probes_windows_are_not_counted_as_a_burst(small):
    need_rig("slow-fuse")
    with rigs.slow_fuse(small / "0", read_ms=250) as mount:
        probe = result_of("probe", mount, "--seconds", 8)["probes"][0]
    assert probe["iops"] <= 1.02 * max(step["depth"] for step in probe["depths"]) / 0.25
    assert all(step["iops"] <= 1.02 * step["depth"] / 0.25 for step in probe["depths"])


def test_the_probe_tells_when_new_files_are_faster_than_the_data(slow_disk, work):
    need_root()
    for name in ("upper", "work", "both"):
        (work / name).mkdir()
    layers = f"lowerdir={slow_disk},upperdir={work}/upper,workdir={work}/work"
    script = f"mount -t overlay -o {layers} none {work}/both && {FEEDBENCH} probe {work}/both/set --seconds 4"
    assert "a cache may have answered the probe" in " ".join(
        run("unshare", "--mount", "sh", "-c", script).stdout.split()
    )
    assert result_of("probe", slow_disk / "set", "--seconds", 6)["probes"][0]["data_share"] > 0.4


def test_an_interactive_slurm_shell_measures_alone(small):
    result = result_of("run", small, *BRIEF, env=os.environ | {"SLURM_STEP_NUM_TASKS": "4"})
    assert result["settings"]["ranks"] == 1


@pytest.mark.parametrize("name", ["b.tar", "b.jpg"])
def test_a_stuck_file_is_named_wherever_it_is_met(work, name):
    need_rig("slow-fuse")
    for one in ("a" + name[1:], name):
        write_tar(work / one, [("0.jpg", None)]) if name.endswith("tar") else put(work / one)
    with rigs.slow_fuse(work, hang_reading=name) as mount:
        # The second finds the file's pages locked by the first.
        runs = [
            subprocess.Popen([FEEDBENCH, "run", mount, *map(str, BRIEF)], stderr=subprocess.PIPE, bufsize=0)
            for _ in range(2)
        ]
        try:
            for process in runs:
                said = b""
                while f"still waiting to read {mount}/{name}".encode() not in said:
                    assert select.select([process.stderr], [], [], 30)[0], said
                    said += process.stderr.readline() or pytest.fail(said.decode())
        finally:
            for process in runs:
                process.kill()
    for process in runs:
        process.communicate()


def test_a_gate_without_a_row_in_common_is_an_error(small):
    feedbench("run", small, *ONE_CASE, "--seconds", 2, "--json", "a.json")
    feedbench("probe", small, "--seconds", 1, "--json", "b.json")
    feedbench("compare", "a.json", "b.json")
    assert "no load row" in feedbench("compare", "a.json", "b.json", "--fail-below", 0.9, status=2).stderr


def test_an_output_that_fails_costs_no_other(small):
    done = feedbench("run", small, *BRIEF, "--json", "/dev/full", "--markdown", "a.md", status=1)
    assert "/dev/full" in done.stderr and "Verdict" in done.stdout and Path("a.md").stat().st_size > 0
    for command in (
        ["run", small, *BRIEF, "--json", "-", "--csv"],
        ["check", put(Path("set/bad.jpg"), "x"), "--json"],
    ):
        closed, pipe = os.pipe()
        os.close(closed)
        done = subprocess.run([FEEDBENCH, *map(str, command), "saved"], stdout=pipe, stderr=subprocess.PIPE)
        os.close(pipe)
        assert done.returncode == 1 and Path("saved").stat().st_size > 0
        os.remove("saved")


def test_saved_reports_hide_keys_columns_and_context(work):
    put(work / "a.jpg")
    table = put(work / "t.csv", "secret_path,secret_label,secret_more\na.jpg,1,2\n")
    flags = ["--label-key", "secret_label", "--benchmark_context=site=secret,secret_key=1"]
    flags += ["--benchmark_filter=raw|secret", "--json", "-"]
    assert "secret" not in feedbench("run", table, *BRIEF, *flags).stdout
    assert (
        strict_json(feedbench("run", table, *BRIEF, *flags, "--keep-names").stdout)["context"]["site"]
        == "secret"
    )
