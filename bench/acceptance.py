"""Checks the answers for a new machine against its caps and against fio, and reports against their twins."""

import json
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from common import FEEDBENCH, Json, Targets, feedbench, image_set, rate, recoded, rows, run
from rigs import cloud_disk

DISKS = [(120, 25e6), (500, 60e6), (3000, 125e6)]
OPERATION_BYTES = 256 << 10
# The accelerator, the images/s that one takes, the files per sample, and its bytes if they are published.
PRESETS = {
    "resnet50": ("h100", 400 / 0.224, 1 / 1251, 114_660),
    "retinanet": ("b200", 24 / 0.04755, 1, 322_957),
    "unet3d": ("h100", 7 / 0.323, 1, 146_600_628),
    "cosmoflow": ("h100", 1 / 0.0035, 1, 2_828_486),
    "imagenet": ("h100", 400 / 0.224, 1, None),
    "camera": ("h100", 400 / 0.224, 1, None),
}


def accept_disk(empty: Path, iops: int, bytes_per_s: float) -> dict[str, tuple[Json, float]]:
    results = {}
    with cloud_disk(empty, iops, bytes_per_s) as disk:
        for name, (accelerator, *_) in PRESETS.items():
            start = time.monotonic()
            result = feedbench(
                "run", "--workload", name, "--on", disk, "--accelerator", accelerator, "--accelerators", 8
            )
            results[name] = result, time.monotonic() - start
    return results


def check_presets(targets: Targets, work: Path) -> None:
    """The disks go side by side, since they take hardly any CPU time."""
    (work / "empty").mkdir(exist_ok=True)
    with ThreadPoolExecutor(len(DISKS)) as pool:
        measured = list(pool.map(lambda caps: accept_disk(work / "empty", *caps), DISKS))
    for (iops, bytes_per_s), results in zip(DISKS, measured, strict=True):
        for name, (result, seconds) in results.items():
            _, demand, files, published_bytes = PRESETS[name]
            size = published_bytes or result["data"]["mean_bytes"]
            allowed = min(bytes_per_s / size, iops / max(files, size / OPERATION_BYTES)) / demand
            fed = result["verdict"]["storage"]["accelerators_fed"]
            is_cold = all(row["cache"] == "cold" for row in rows(result))
            targets.add(
                f"{iops:,} IOPS, {bytes_per_s / 1e6:.0f} MB/s: {name}",
                f"feeds {fed:.3g} against {allowed:.3g} ({fed / allowed - 1:+.1%}), `{result['bottleneck']}`, {seconds:.0f} s",
                "within 10% of the caps, cold",
                abs(fed / allowed - 1) <= 0.1 and is_cold,
            )


def check_time_limit(targets: Targets, work: Path) -> None:
    (work / "empty").mkdir(exist_ok=True)
    for iops, words, limit in (
        (20, ("probe",), 5),
        (120, ("probe", "--write"), 10),
        (120, ("run", "--workload", "resnet50", "--accelerator", "h100", "--on"), 15),
        (500, ("run", "--on"), 20),
    ):
        with cloud_disk(work / "empty", iops, 25e6) as disk:
            start = time.monotonic()
            feedbench(*words, disk, "--seconds", limit)
            seconds = time.monotonic() - start
        name = f"{iops} IOPS: {' '.join(words)} DISK --seconds {limit}"
        targets.add(name, f"{seconds:.1f} s", f"{limit} s or less", seconds <= limit)


def fio_figures(job_file: Path, folder: Path, under: tuple[object, ...] = ()) -> dict[str, Json]:
    """Runs it as its heading says. The jobs are by their names, without the mount."""
    words = [*under, "env", "GLIBC_TUNABLES=glibc.malloc.hugetlb=1", "fio", "--output-format=json", job_file]
    output = subprocess.run(
        list(map(str, words)), cwd=folder, capture_output=True, text=True, check=True
    ).stdout
    return {job["jobname"].split("-", 2)[2]: job for job in json.loads(output)["jobs"]}


def check_writes(targets: Targets, work: Path) -> None:
    (work / "empty").mkdir(exist_ok=True)
    with cloud_disk(work / "empty", 500, 60e6) as disk:
        (probe,) = feedbench("probe", disk, "--write", "--fio", work / "job.fio")["probes"]
        jobs = fio_figures(work / "job.fio", disk)
    for name, ours, theirs in (
        ("read IOPS", probe["iops"], jobs["read-iops"]["read"]["iops"]),
        ("read MB/s", probe["bytes_per_s"] / 1e6, jobs["read-bandwidth"]["read"]["bw_bytes"] / 1e6),
        ("write IOPS", probe["write_iops"], jobs["write-iops"]["write"]["iops"]),
        ("write MB/s", probe["write_bytes_per_s"] / 1e6, jobs["write-bandwidth"]["write"]["bw_bytes"] / 1e6),
        (
            "fsync, microseconds",
            probe["fsync_ms_p50"] * 1e3,
            jobs["fsync"]["sync"]["lat_ns"]["percentile"]["50.000000"] / 1e3,
        ),
    ):
        targets.near(f"500 IOPS, 60 MB/s: {name}", ours, theirs, 0.05, "fio")


def check_without_io_uring(targets: Targets, work: Path) -> None:
    blocked = Path(FEEDBENCH).parent / "tests/no_uring"
    shares = []
    for _ in range(3):
        (probe,) = feedbench("probe", work, "--seconds", 8, "--fio", work / "job.fio", under=[str(blocked)])[
            "probes"
        ]
        brief = (
            (work / "job.fio")
            .read_text()
            .replace("ramp_time=2", "ramp_time=1")
            .replace("runtime=8", "runtime=2")
        )
        (work / "job.fio").write_text(brief)
        jobs = fio_figures(work / "job.fio", work, (blocked,))
        shares.append(
            (
                probe["iops"] / jobs["read-iops"]["read"]["iops"],
                probe["bytes_per_s"] / jobs["read-bandwidth"]["read"]["bw_bytes"],
            )
        )
    for place, name in enumerate(("IOPS", "bandwidth")):
        share = statistics.median(pair[place] for pair in shares)
        targets.at_least(f"io_uring blocked: {name} over fio's libaio", share, 0.9, probe["engine"])


def check_twins(targets: Targets, work: Path, photos: Path | None, camera: Path | None) -> None:
    sets = work / "twins"
    originals = image_set(sets / "photos/set", 3000, source=photos)
    image_set(sets / "camera/set", 160, "camera", camera)
    recoded(originals, sets / "png/set", 500, "png")
    recoded(originals, sets / "webp/set", 1000, "webp")
    run(FEEDBENCH, "prepare", originals, sets / "tfrecord/set", "--format", "tfrecord")
    run(FEEDBENCH, "prepare", originals, sets / "tar/set", "--format", "tar", "--size", 384)
    for name, folder, reader, caps in (
        ("photos on 200 IOPS", "photos", "raw", (200, 100e6)),
        ("photos as PNG on 30 MB/s", "png", "raw", (3000, 30e6)),
        ("photos in TFRecord shards on 45 MB/s", "tfrecord", "tfrecord", (3000, 45e6)),
        ("photos", "photos", "raw", None),
        ("camera photos", "camera", "raw", None),
        ("photos as WebP", "webp", "raw", None),
        ("resized photos in tar shards", "tar", "tar", None),
    ):
        mount: AbstractContextManager[Path] = (
            cloud_disk(sets / folder, *caps) if caps else nullcontext(sets / folder)
        )
        with mount as place:
            report = feedbench("run", place / "set", "--readers", reader, "--batch", 16, "--seconds", 24)
            (work / "report.json").write_text(json.dumps(report))
            twin = feedbench("run", "--workload", work / "report.json", "--on", place)
        targets.named(f"{name}: the twin's verdict", [twin["bottleneck"]], report["bottleneck"])
        targets.near(
            "its images/s",
            rate(twin),
            rate(report),
            0.2 if report["bottleneck"] == "cpu" else 0.1,
            "the report's",
        )
