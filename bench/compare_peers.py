"""feedbench and its peers in turn, on the same files, with the same work and threads."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from common import (
    FEEDBENCH,
    PEERS,
    ROOT,
    Json,
    Targets,
    feedbench,
    image_set,
    rate,
    recoded,
    rows,
    run,
    work_folder,
    write_formats,
)
from compare_recipes import check_recipes
from compare_video import check_video
from peers.harness import process_tree
from video_set import write_720p

DRAFT = "PyTorch, Pillow with draft"
FILE_PEERS = {
    "PyTorch, Pillow": ("torch", "pillow"),
    DRAFT: ("torch", "pillow-draft"),
    "PyTorch, OpenCV": ("torch", "opencv"),
    "PyTorch, torchvision.io": ("torch", "torchvision"),
    "tf.data": ("tf", "files"),
    "DALI, CPU": ("dali", "files"),
}
SHARD_PEERS = {"tf.data": ("tf", "tfrecord"), "DALI, CPU": ("dali", "tfrecord")}
FORMAT_PEERS = {"parquet": "datasets", "arrow": "datasets", "lmdb": "lmdb", "zip": "zipfile"}
OURS = "feedbench"


@dataclass
class Workload:
    name: str
    data: Path
    reader: str = "raw"
    crop: bool = False
    without: tuple[str, ...] = ()
    figures: dict[str, list[Json]] = field(default_factory=dict)

    def our_flags(self, threads: int, cache: str = "warm") -> list[object]:
        fit = ["--fit", "random-crop", "--size", 224] if self.crop else []
        return [
            "run",
            self.data,
            "--readers",
            self.reader,
            "--batch",
            64,
            "--threads",
            threads,
            "--cache",
            cache,
            "--samples",
            "all",
            "--no-probe",
            "--repetitions",
            1,
            *fit,
        ]

    def peers(self) -> dict[str, tuple[str, str]]:
        if self.reader in FORMAT_PEERS:
            return {f"PyTorch, {FORMAT_PEERS[self.reader]}": ("formats", self.reader)}
        peers = SHARD_PEERS if self.reader == "tfrecord" else FILE_PEERS
        return {name: peer for name, peer in peers.items() if name not in self.without}

    def median(self, loader: str, key: str = "images_per_s") -> float:
        return float(statistics.median(figures[key] for figures in self.figures[loader]))

    def busy_cpus(self, loader: str) -> float:
        return self.median(loader) * self.median(loader, "cpu_ms_per_image") / 1e3

    def fastest_peer(self, but: str = "") -> float:
        return max(self.median(loader) for loader in self.figures if loader not in (OURS, but))


def proportional_memory(pid: int) -> int:
    """Pages that the processes of a tree share count once."""
    total = 0
    for member in process_tree(pid):
        try:
            total += 1024 * int(Path(f"/proc/{member}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
        except (OSError, IndexError):
            continue
    return total


def measure(command: list[object], is_ours: bool) -> Json:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen([str(word) for word in command], stdout=output, stderr=errors)
        peak = 0
        while (ended := os.wait4(process.pid, 0 if is_ours else os.WNOHANG))[0] == 0:
            peak = max(peak, proportional_memory(process.pid))
            time.sleep(1)
        process.returncode = ended[1]
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            raise RuntimeError(f"{command} failed: {errors.read()}")
        figures: Json = rows(json.load(output))[-1] if is_ours else json.loads(output.read().splitlines()[-1])
    return figures | {"peak_mb": max(peak, ended[2].ru_maxrss * 1024) / 1e6}


def run_round(load: Workload, threads: int, contenders: float) -> None:
    """`contenders` leaves out peers that were slower than this share of the fastest, on all threads."""
    peers = load.peers()
    if load.figures:
        floor = contenders * load.fastest_peer(but=DRAFT)
        peers = {
            name: peer
            for name, peer in peers.items()
            if load.median(name) >= floor or load.busy_cpus(name) < 0.75 * threads
        }
    for turn, (name, (family, variant)) in enumerate(peers.items()):
        script = ROOT / f"bench/peers/{family}_peer.py"
        fit = ["--random-crop", "--size", 224] if load.crop else []
        command = [
            PEERS / ("torch" if family == "formats" else family) / "bin/python",
            "-B",
            script,
            variant,
            load.data,
            "--threads",
            threads,
            *fit,
        ]
        load.figures.setdefault(name, []).append(measure(command, False))
        if turn % 2 == 0:  # Between the peers, so that a drift in the machine's speed meets both.
            ours = [FEEDBENCH, *load.our_flags(threads), "--repetitions", 2, "--json", "-"]
            load.figures.setdefault(OURS, []).append(measure(ours, True))


def print_table(loads: list[Workload]) -> None:
    print("| data | loader | images/s | feedbench is | first batch, ms | CPU ms/image | peak MB |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for load in loads:
        for place, loader in enumerate(sorted(load.figures, key=load.median, reverse=True)):
            times = "" if loader == OURS else f"{load.median(OURS) / load.median(loader):.1f}x"
            print(
                f"| {'' if place else load.name} | {loader} | {load.median(loader):,.0f} | {times} "
                f"| {load.median(loader, 'first_batch_ms'):,.0f} | {load.median(loader, 'cpu_ms_per_image'):.2f} "
                f"| {load.median(loader, 'peak_mb'):,.0f} |"
            )
    print(flush=True)


def paired_ratio(first: list[object], second: list[object], pairs: int) -> float:
    return statistics.median(rate(feedbench(*first)) / rate(feedbench(*second)) for _ in range(pairs))


def check_targets(loads: list[Workload], threads: int, pairs: int, targets: Targets) -> None:
    photos, resized, shards, camera, crop, *others = loads
    fastest_resized = max(resized.fastest_peer(), shards.fastest_peer())
    targets.at_least("photos, against the fastest peer", photos.median(OURS) / photos.fastest_peer(), 2.5)
    targets.at_least(
        "pre-resized files, against the fastest peer", resized.median(OURS) / fastest_resized, 3.5
    )
    targets.at_least(
        "pre-resized TFRecord, against the fastest peer", shards.median(OURS) / fastest_resized, 3.5
    )
    targets.at_least("camera, against Pillow with draft", camera.median(OURS) / camera.median(DRAFT), 1.6)
    targets.at_least(
        "camera, against the fastest other peer", camera.median(OURS) / camera.fastest_peer(DRAFT), 4
    )
    targets.at_least("random crop, against the fastest peer", crop.median(OURS) / crop.fastest_peer(), 2)
    for load in others:
        targets.at_least(
            f"{load.name}, against the fastest peer", load.median(OURS) / load.fastest_peer(), 1.5
        )
    for load in (photos, resized, shards, camera):
        targets.at_least(
            f"{load.name}: two threads against one",
            paired_ratio(load.our_flags(2), load.our_flags(1), pairs),
            1.8,
        )
        cold = paired_ratio(load.our_flags(threads, "cold"), load.our_flags(threads), pairs)
        targets.at_least(f"{load.name}: cold against warm", cold, 0.85)
    for count in (1, 2):
        records = rate(
            feedbench(
                "run",
                shards.data,
                "--readers",
                "tfrecord",
                "--on",
                shards.data.parent,
                "--samples",
                40_000,
                "--batch",
                64,
                "--threads",
                count,
                "--cache",
                "warm",
                "--no-probe",
                "--decoder",
                "none",
                "--repetitions",
                9,
            )
        )
        targets.at_least(f"records/s per thread without decoding, {count} threads", records / count, 100_000)
    peak = max(figures["peak_mb"] for figures in camera.figures[OURS])
    targets.add("camera: peak memory at batch 64", f"{peak:.0f} MB", "under 400 MB", peak < 400)


def file_workloads(photos: Path, camera: Path | None, work: Path) -> list[Workload]:
    many = image_set(work / "many", 7680, source=photos)
    run(FEEDBENCH, "prepare", many, work / "resized", "--format", "resized")
    run(FEEDBENCH, "prepare", many, work / "shards", "--format", "tfrecord", "--size", 256)
    return [
        Workload("photos", photos),
        Workload("pre-resized", work / "resized"),
        Workload("pre-resized TFRecord", work / "shards", "tfrecord"),
        Workload("camera", image_set(work / "camera", 128, "camera", camera)),
        Workload("photos, random crop", photos, crop=True),
        # Pillow's draft is for JPEG, and TensorFlow 2.19 reads no WebP.
        Workload("photos as PNG", recoded(photos, work / "png", 640, "png"), without=(DRAFT,)),
        Workload("photos as WebP", recoded(photos, work / "webp", 640, "webp"), without=(DRAFT, "tf.data")),
    ]


def format_workloads(photos: Path, work: Path) -> tuple[Workload, list[Workload]]:
    """The same images as TFRecord, and in the other formats."""
    images = image_set(work / "to-write", 3840, source=photos)
    run(FEEDBENCH, "prepare", images, work / "records", "--format", "tfrecord")
    formats = write_formats(images, work / "formats", "--older-parquet")
    return Workload("", work / "records", "tfrecord"), [
        Workload(path.name, path, reader) for path, reader in formats.items()
    ]


def check_formats(
    records: Workload, loads: list[Workload], threads: int, pairs: int, targets: Targets
) -> None:
    for load in loads:
        share = paired_ratio(load.our_flags(threads), records.our_flags(threads), pairs)
        targets.at_least(f"{load.name}, against our TFRecord", share, 0.9)
        targets.at_least(f"{load.name}, against its peer", load.median(OURS) / load.fastest_peer(), 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, help="a folder of ImageNet-like JPEGs (synthetic)")
    parser.add_argument("--camera", type=Path, help="a folder of camera JPEGs (synthetic)")
    parser.add_argument("--video", type=Path, help="a video to scale to 720p (synthetic)")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--pairs", type=int, default=5, help="runs behind each ratio to feedbench itself, or to ImageFolder"
    )
    parser.add_argument(
        "--only",
        choices=["files", "formats", "video", "recipes"],
        help="files and TFRecord, the other formats, video, or a recipe in a DataLoader",
    )
    args = parser.parse_args()
    with work_folder() as work:
        photos = image_set(work / "classes/photos", 1280, source=args.photos)
        files = file_workloads(photos, args.camera, work) if args.only in (None, "files") else []
        records, formats = format_workloads(photos, work) if args.only in (None, "formats") else (None, [])
        os.sync()
        for load in files + formats:
            for _ in range(args.rounds):
                run_round(load, args.threads, 0.8)
        if files + formats:
            print_table(files + formats)
        videos = write_720p(work, args.video) if args.only in (None, "video") else None
        targets = Targets()
        if videos:
            check_video(targets, videos, args.threads, args.rounds)
        if args.only in (None, "recipes"):
            check_recipes(targets, photos.parent, args.threads, args.pairs)
        if files:
            check_targets(files, args.threads, args.pairs, targets)
        if records:
            check_formats(records, formats, args.threads, args.pairs, targets)
    targets.finish()


if __name__ == "__main__":
    main()
