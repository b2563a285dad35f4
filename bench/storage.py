"""Are the figures true on capped disks, NFS and a bucket, and does the loader reach the ceilings? Needs root."""

import json
import statistics
import sys
import tarfile
import time
from pathlib import Path

from bucket_load import most_served
from common import FEEDBENCH, Json, Targets, feedbench, image_set, rate, rows, run, work_folder, write_formats
from rigs import cloud_disk, command, object_store


def fio(folder: Path, size_mib: int, pattern: str, block: str, depth: int) -> Json:
    # Huge pages, as the probe has: small ones split large reads, which can cost fio two thirds.
    output = run(
        "env",
        "GLIBC_TUNABLES=glibc.malloc.hugetlb=1",
        "fio",
        "--iomem=malloc",
        "--name=reference",
        f"--filename={folder}/fio",
        f"--size={size_mib}M",
        f"--rw={pattern}",
        f"--bs={block}",
        f"--iodepth={depth}",
        "--ioengine=io_uring",
        "--direct=1",
        "--time_based",
        "--ramp_time=1",
        "--runtime=2",
        "--output-format=json",
    )
    figures: Json = json.loads(output)["jobs"][0]["read"]
    return figures


def against_fio(targets: Targets, work: Path) -> None:
    (work / "empty").mkdir()
    for iops, bytes_per_s in ((500, 60e6), (3000, 125e6), (120, 25e6)):
        with cloud_disk(work / "empty", iops, bytes_per_s) as disk:
            probe = feedbench("probe", disk)["probes"][0]
            name = f"{iops:,} IOPS, {bytes_per_s / 1e6:.0f} MB/s disk"
            # fio counts what is in flight when its ramp ends, so its queue is kept short.
            targets.near(
                f"{name}: IOPS", probe["iops"], fio(disk, 32, "randread", "4k", 4)["iops"], 0.05, "fio"
            )
            targets.near(
                f"{name}: MB/s",
                probe["bytes_per_s"] / 1e6,
                fio(disk, 32, "read", "256k", 4)["bw_bytes"] / 1e6,
                0.05,
                "fio",
            )

    shares = []
    for _ in range(3):
        probe = feedbench("probe", work / "empty", "--seconds", 8)["probes"][0]
        iops_share = probe["iops"] / fio(work, 256, "randread", "4k", 128)["iops"]
        shares.append((iops_share, probe["bytes_per_s"] / fio(work, 256, "read", "1m", 32)["bw_bytes"]))
    targets.at_least("local disk: IOPS over fio's", statistics.median(share[0] for share in shares), 0.9)
    targets.at_least("local disk: bandwidth over fio's", statistics.median(share[1] for share in shares), 0.9)

    with cloud_disk(work / "empty", 300, 200e6, (3000, 5)) as disk:
        burst = feedbench("probe", disk, "--sustain", 15, "--seconds", 2)["probes"][0]["burst"]
    targets.near("burst: IOPS before", burst["iops_before"], 3000, 0.1, "the setting")
    targets.near("burst: IOPS after", burst["iops_after"], 300, 0.1, "the setting")
    # The rig holds 5 s of credit at the burst rate, and earns more at the base rate meanwhile.
    targets.near("burst: seconds", burst["seconds"], 5 * 3000 / (3000 - 300), 0.1, "the credit's end")


def on_slow_disk(targets: Targets, work: Path) -> None:
    image_set(work / "disk/photos", 3000)
    with cloud_disk(work / "disk", 500, 60e6) as disk:
        result = feedbench(
            "run",
            disk / "photos",
            "--decoder",
            "none",
            "--readers",
            "resized,tfrecord",
            "--batch",
            64,
            "--no-probe",
        )
        operations = max(row["operations_per_image"] for row in rows(result, "resized"))
        delivered = statistics.median(
            row["encoded_bytes"] / row["seconds"] for row in rows(result, "tfrecord")
        )
        targets.at_least("500 IOPS disk: resized images/s", rate(result, "resized"), 450)
        targets.add(
            "500 IOPS disk: device operations per image",
            f"{operations:.2f}",
            "1.1 or fewer",
            operations <= 1.1,
        )
        targets.at_least("500 IOPS disk: tfrecord MB/s", delivered / 1e6, 54)
        start = time.monotonic()
        feedbench("run", disk / "photos")
        seconds = time.monotonic() - start
        targets.add("500 IOPS disk: a default run", f"{seconds:.0f} s", "180 s or less", seconds <= 180)

        ranks = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "4"]
        row = rows(
            feedbench(
                "run",
                disk / "photos",
                "--readers",
                "raw",
                "--batch",
                64,
                "--samples",
                "all",
                "--repetitions",
                1,
                "--seconds",
                20,
                under=ranks,
            )
        )[0]
        targets.near(
            "4 ranks on it: device operations/s",
            row["storage_operations"] / row["seconds"],
            500,
            0.1,
            "the cap",
        )
        found = f"{row['images']:,} images, {row['cache']}, {row['bottleneck']}"
        targets.add(
            "4 ranks on it: the pass", found, "3,000 images, cold, iops", found == "3,000 images, cold, iops"
        )


def formats_on_slow_disk(targets: Targets, work: Path) -> None:
    formats = write_formats(image_set(work / "photos", 3000), work / "disk", "--older-parquet")
    with cloud_disk(work / "disk", 500, 60e6) as disk:
        for path, reader in formats.items():
            flags = ["--decoder", "none", "--batch", 64, "--no-probe", "--samples", "all", "--repetitions", 1]
            (row,) = rows(feedbench("run", disk / path.name, "--readers", reader, *flags))
            delivered = row["encoded_bytes"] / row["seconds"] / 1e6
            targets.at_least(f"500 IOPS disk: {path.name} MB/s", delivered, 54, row["cache"])


def on_nfs(targets: Targets, work: Path) -> None:
    run(FEEDBENCH, "prepare", image_set(work / "large", 600), work / "small", "--format", "resized")
    for version in ("3", "4.1"):
        script = "".join(
            f"{FEEDBENCH} run $NFS --readers raw --batch 16 --decoder none --threads 2 --no-probe --repetitions 1 "
            f"--engine {engine} --samples {samples} --json {work}/out/{engine}.json;"
            for engine, samples in (("sync", 100), ("uring", 600), ("asio", 600))
        )
        run(*command("nfs-guest", work / "small", version, 20, work / "out"), "sh", "-ec", script)
        rates = {
            engine: rate(json.loads((work / f"out/{engine}.json").read_text()))
            for engine in ("sync", "uring", "asio")
        }
        for engine in ("uring", "asio"):
            detail = f"{rates[engine]:,.0f} and {rates['sync']:.0f} files/s"
            targets.at_least(
                f"NFS v{version}, 20 ms: {engine} over sync", rates[engine] / rates["sync"], 5, detail
            )


def on_object_store(targets: Targets, work: Path) -> None:
    run(FEEDBENCH, "prepare", image_set(work / "few", 300), work / "few-small", "--format", "resized")
    image_set(work / "small/set", 12000, source=work / "few-small")
    reading = ["--decoder", "none", "--batch", 64, "--no-probe", "--repetitions", 1]
    with object_store(work / "small", 100):
        pairs = [
            (
                rate(feedbench("run", "s3://data/set", "--readers", "raw", *reading, "--samples", "all")),
                most_served("set", 12000),
            )
            for _ in range(3)
        ]
        ours = statistics.median(pair[0] for pair in pairs)
        detail = f"{ours:,.0f} and {statistics.median(pair[1] for pair in pairs):,.0f} files/s"
        share = statistics.median(one / most for one, most in pairs)
        targets.at_least("bucket, 100 ms: small files, over what the rig serves", share, 0.8, detail)
        flags = ["--readers", "raw", "--batch", 16, "--no-probe", "--repetitions", 1, "--threads", 2]
        decoded = rate(feedbench("run", "s3://data/set", *flags, "--samples", "all"))
        blocking = rate(feedbench("run", "s3://data/set", *flags, "--engine", "sync", "--samples", 96))
        detail = f"{decoded:,.0f} and {blocking:.1f} images/s"
        targets.at_least("bucket, 100 ms: decoded, over two blocking workers", decoded / blocking, 20, detail)

    for limit in (200, 500):
        with object_store(work / "small", 100, requests_per_s=limit):
            result = feedbench(
                "run",
                "s3://data/set",
                "--readers",
                "raw",
                "--batch",
                64,
                "--repetitions",
                1,
                "--seconds",
                20,
                "--samples",
                10 * limit,
            )
        (row,) = rows(result)
        targets.near(f"bucket, {limit} requests/s: images/s", row["images_per_s"], limit, 0.1, "the limit")
        found, wanted = (
            f"{row['images']:,} images, `{result['bottleneck']}`",
            f"{10 * limit:,} images, `iops`",
        )
        targets.add(
            f"bucket, {limit} requests/s: the pass",
            f"{found}; {row['retries']:.0f} retries",
            wanted,
            found == wanted,
        )

    with tarfile.open(work / "one.tar", "w") as shard:
        shard.add(image_set(work / "photos", 6000), "photos")
    (work / "shard").mkdir()
    (work / "one.tar").rename(work / "shard/one.tar")
    with object_store(work / "shard", 100, 20e6):
        (row,) = rows(feedbench("run", "s3://data/one.tar", "--readers", "tar", *reading, "--samples", "all"))
        (probe,) = feedbench("probe", "s3://data/one.tar")["probes"]
    targets.at_least(
        "bucket, 20 MB/s a connection: one shard, MB/s", row["bytes_read"] / row["seconds"] / 1e6, 100
    )
    targets.near("its probe: first byte, ms", probe["first_byte_ms"], 100, 0.1, "the setting")
    targets.near(
        "its probe: one connection, MB/s", probe["connection_bytes_per_s"] / 1e6, 20, 0.1, "the setting"
    )


def main() -> None:
    targets = Targets()
    parts = {
        "ceilings": against_fio,
        "disk": on_slow_disk,
        "formats": formats_on_slow_disk,
        "nfs": on_nfs,
        "bucket": on_object_store,
    }
    for name in sys.argv[1:] or parts:
        with work_folder() as work:
            parts[name](targets, work)
    targets.finish()


if __name__ == "__main__":
    main()
