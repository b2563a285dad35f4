"""Accepting a machine: presets, gates, writes and checkpoints, time limits, and containers."""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import rigs
from helpers import (
    BUILD,
    ONE_CASE,
    feedbench,
    need_program,
    need_rig,
    need_root,
    result_of,
    rows,
    run,
    stated,
    strict_json,
)

BRIEF = ["--no-probe", "--repetitions", 1]
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", 2]


@pytest.mark.measures
def test_a_preset_gets_a_plain_answer_that_gates_a_script(slow_disk):
    flags = [
        "--workload",
        "unet3d",
        "--on",
        slow_disk,
        "--accelerator",
        "h100",
        "--accelerators",
        8,
        "--seconds",
        14,
    ]
    gates = ["--require", "iops>=400", "--require", "accelerators_fed>=8"]
    done = feedbench("run", *flags, *gates, "--json", "a.json", "--prometheus", "a.prom", status=1)
    result = strict_json(Path("a.json").read_text())
    storage, each = result["verdict"]["storage"], 7 / 0.323 * 146_600_628
    assert storage["needs_bytes_per_s"] == pytest.approx(8 * each) and storage["passes"] is False
    assert storage["accelerators_fed"] == pytest.approx(60e6 / each, rel=0.1)
    assert {row["cache"] for row in rows(result)} == {"cold"} and result["settings"]["shrunk_by"] > 1
    assert re.findall(r"(\S+) does not hold", done.stderr) == ["accelerators_fed>=8"]
    assert "not MLPerf results" in " ".join(done.stdout.split())
    assert sorted(os.listdir(slow_disk)) == ["lost+found", "set"]

    lines = Path("a.prom").read_text().splitlines()
    series = [
        re.fullmatch(r'(feedbench_\w+)\{(\w+="[^"]*",?)+\} \S+', line)[1] for line in lines if line[0] != "#"
    ]
    assert [line.split()[2] for line in lines if line.startswith("# TYPE")] == series
    assert 'feedbench_storage_passes{mount="ext4-1"} 0' in lines


@pytest.mark.parametrize(
    ("name", "reader", "batch"),
    [("resnet50", "tfrecord", 400), ("retinanet", "raw", 32), ("cosmoflow", "tfrecord", 1)],
)
def test_a_preset_needs_no_data(work, name, reader, batch):
    accelerator = "mi355" if name == "retinanet" else "a100"
    result = result_of(
        "run",
        "--workload",
        name,
        "--on",
        work,
        "--accelerator",
        accelerator,
        "--accelerators",
        64,
        "--samples",
        12,
        *BRIEF,
    )
    (row,) = rows(result)
    assert (row["reader"], row["batch"], row["images"], row["cache"]) == (reader, batch, 12, "cold")
    assert row["encoded_bytes"] / 12 == pytest.approx(
        result["workload"]["data"]["sizes"][0]["bytes"], rel=0.02
    )
    assert result["verdict"]["statements"][0]["id"] == "storage-alone" and os.listdir(work) == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["run", "--workload", "resnet"], "unknown workload 'resnet': use camera, cosmoflow"),
        (
            ["run", "--workload", "unet3d", "--accelerator", "mi355"],
            "no step for 'mi355': use a100, b200 or h100",
        ),
        (["run", "--workload", "unet3d", "--decoder", "turbo"], "samples are no images"),
        (["run", ".", "--workload", "unet3d"], "give no DATA"),
        (["run", "--require", "ipos>=1"], "unknown key 'ipos'"),
        (["run", "--require", "iops"], "in a shell it needs quotes"),
        (["run", "--require", "accelerators_fed>=8"], "only with --accelerator"),
        (["run", "--require", "iops>=1", "--no-probe"], "--no-probe leaves out"),
        (["run", "--checkpoint-gb", 1e6], "not enough space: the checkpoint needs"),
        (["run", "--checkpoint-every", 1], "needs --checkpoint-gb"),
        (["probe", ".", "--require", "write_iops>=1"], "probe --write"),
        (["probe", ".", "--require", "images_per_s>=1"], "only by 'feedbench run'"),
    ],
)
def test_a_wrong_request_is_refused_before_anything_is_written(words, cause):
    said = feedbench(*words, status=2).stderr
    assert cause in said and "scratch folder, removed" not in said and os.listdir() == []


@pytest.mark.parametrize("words", [["run", "--workload", "cosmoflow", "--on"], ["probe", "--write"]])
def test_a_full_disk_is_named(work, words):
    need_root()
    script = f'mount -t tmpfs -o size=8m none {work}; "$@"; status=$?; ls -A {work}; exit $status'
    done = feedbench(*words, work, under=["unshare", "--mount", "sh", "-c", script, "-"], status=2)
    assert f"{work}: not enough space" in done.stderr and done.stdout == ""


@pytest.mark.measures
def test_writes_and_whole_files_meet_the_caps_and_fio_takes_the_job(photos):
    need_program("fio")
    need_rig("cloud-disk")
    with rigs.cloud_disk(photos.parent, 3000, 30e6) as disk:
        (probe,) = result_of(
            "probe", disk / "set", "--write", "--seconds", 9, "--fio", "a.fio", "--csv", "a.csv"
        )["probes"]
        assert sorted(os.listdir(disk)) == ["lost+found", "set"]
    assert (probe["write_iops"], probe["write_bytes_per_s"]) == pytest.approx((3000, 30e6), rel=0.1)
    assert probe["fsync_ms_p50"] > 0
    mean_bytes = sum(path.stat().st_size for path in photos.rglob("*.jpg")) / 200
    assert (
        probe["file_bytes"] == pytest.approx(mean_bytes)
        and probe["files_per_s"] <= probe["bytes_per_s"] / mean_bytes * 1.0001
    )
    (row,) = csv.DictReader(Path("a.csv").read_text().splitlines())
    assert float(row["write_iops"]) == pytest.approx(probe["write_iops"])
    run("fio", "--parse-only", "--warnings-fatal", "a.fio")
    assert re.findall(r"^rw=(.*)", Path("a.fio").read_text(), re.M) == [
        "randread",
        "read",
        "write",
        "randwrite",
        "write",
    ]


@pytest.mark.measures
def test_every_rank_writes_its_part_of_a_checkpoint_beside_the_loading(slow_disk):
    need_program("mpirun")
    flags = [
        *ONE_CASE,
        "--no-probe",
        "--samples",
        64,
        "--checkpoint-gb",
        0.008,
        "--checkpoint-every",
        60,
        "--seconds",
        12,
    ]
    result = result_of("run", slow_disk / "set", *flags, under=MPIRUN)
    (first,) = result["checkpoints"]
    assert (first["bytes"], first["is_whole"]) == (8e6, True) and first["bytes_per_s"] == pytest.approx(
        8e6 / first["seconds"]
    )
    assert first["images_per_s_before"] == pytest.approx(500, rel=0.1)
    lost_share = max(1 - first["images_per_s"] / first["images_per_s_before"], 0)
    assert 0 < first["images_per_s"] < 550
    assert stated(result)["checkpoint"]["lost_seconds"] == pytest.approx(lost_share * first["seconds"])
    assert sorted(os.listdir(slow_disk)) == ["lost+found", "set"]


def operations_of(disk):
    device = disk.stat().st_dev
    counts = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/stat").read_text().split()
    return int(counts[0]) + int(counts[4])


@pytest.mark.measures
def test_a_disk_of_20_iops_gets_no_more_work_than_fits_the_limit_and_mounts_are_named(work):
    need_rig("cloud-disk")
    (work / "empty").mkdir()
    with rigs.cloud_disk(work / "empty", 20, 25e6) as disk:
        before = operations_of(disk)
        done = feedbench("probe", disk, work, "--seconds", 10, "--json", "a.json", "--markdown", "a.md")
        assert operations_of(disk) - before <= 20 * 10
    # Soon after it is mounted, ext4 takes a few of the 20 for its own reads.
    assert 0 < strict_json(Path("a.json").read_text())["probes"][0]["iops"] < 21
    assert re.findall(r"- (ext4-\d) \((\S+)\):", done.stdout) == [
        ("ext4-2", str(work)),
        ("ext4-1", str(disk)),
    ]
    assert (
        "ext4-2 (folder 2)" in Path("a.md").read_text()
        and str(work) not in Path("a.md").read_text() + Path("a.json").read_text()
    )


@pytest.mark.measures
def test_beside_a_writer_nothing_is_called_a_cap(slow_disk):
    script = f"""
import os
with open("{slow_disk}/theirs", "wb", buffering=0) as file:
    while True:
        file.seek(0), file.write(os.urandom(4 << 20)), os.fdatasync(file.fileno())"""
    with subprocess.Popen([sys.executable, "-c", script]) as writer:
        try:
            result = result_of("run", slow_disk / "set", *ONE_CASE, "--seconds", 8)
        finally:
            writer.kill()
    (slow_disk / "theirs").unlink()
    assert (result["probes"][0]["limit"], result["probes"][0]["tiers"], result["verdict"]["rule"]) == (
        "shared",
        [],
        "mount-shared",
    )
    assert "Other programs used the device meanwhile." in rows(result)[0]["warnings"]


@pytest.mark.measures
@pytest.mark.parametrize("layers", ["seen", "beside a mount of their disk", "hidden"])
def test_an_overlay_is_proven_cold_and_counts_its_reads(slow_disk, work, layers):
    need_root()
    for name in ("both", "bound"):
        (work / name).mkdir()
    (slow_disk / "empty").mkdir()
    script = f"mount -t overlay -o lowerdir={slow_disk}/set:{slow_disk}/empty none {work}/both"
    script += f" && mount --bind {slow_disk}/empty {work}/bound" if "beside" in layers else ""
    script += f" && umount -l {slow_disk}" if layers != "seen" else ""
    under = ["unshare", "--mount", "sh", "-c", script + ' && exec "$@"', "-"]
    try:
        (row,) = rows(result_of("run", work / "both", *ONE_CASE, "--no-probe", "--samples", 100, under=under))
        assert (row["mount"], row["cache"]) == ("overlay-1", "cold")
        assert row["operations_per_image"] == pytest.approx(1, abs=0.1)
        if layers != "hidden":
            return
        reading = f"""
import glob, os, random
for path in random.sample(glob.glob("{work}/both/*/*.jpg"), 1300):
    with open(path, "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        file.read()"""
        assert result_of("watch", "--", sys.executable, "-c", reading, under=under)["bottleneck"] == "iops"
    finally:
        (slow_disk / "empty").rmdir()


def test_the_cases_run_under_a_programs_own_main(small):
    flags = ["--benchmark_filter=allocate|raw", "--benchmark_repetitions=2", "--benchmark_out=out.json"]
    done = run(BUILD / "examples/own_benchmarks", *flags, small)
    passes = rows(strict_json(Path("out.json").read_text()))
    assert [one["name"].split("/")[:2] for one in passes] == 2 * [
        ["allocate_a_batch", "iterations:10"]
    ] + 2 * [["load", "raw"]]
    assert passes[2]["label"].startswith("cold") and passes[2]["images_per_s"] == pytest.approx(
        16e3 / passes[2]["real_time"]
    )
    assert "Verdict" in done.stderr
    run(BUILD / "examples/own_benchmarks", "--benchmark_filter=tar", small)
    assert not list(Path(os.environ["XDG_CACHE_HOME"]).glob(".feedbench-scratch-*"))
