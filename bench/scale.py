"""Do time and memory grow linearly to a million files, and stay flat over a long run? What would fill on many cores?"""

import argparse
import os
import statistics
import subprocess
import time
from pathlib import Path

from common import FEEDBENCH, Targets, feedbench, image_set, run, work_folder
from many_cores import check_many_cores


def make_files(folder: Path, image: Path, count: int) -> None:
    """Hard links, in folders of 1,000 and with names like ImageNet's."""
    content = image.read_bytes()
    for first in range(0, count, 1000):
        name = f"n{first // 1000:08}"
        (folder / name).mkdir(parents=True)
        original = f"{folder}/{name}/{name}_0.JPEG"
        Path(original).write_bytes(content)
        for number in range(1, 1000):
            os.link(original, f"{folder}/{name}/{name}_{number}.JPEG")


def seconds_and_peak(*words: object) -> tuple[float, int]:
    start = time.monotonic()
    process = subprocess.Popen([str(word) for word in words], stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode != 0:
        raise RuntimeError(f"{words} failed")
    return time.monotonic() - start, usage.ru_maxrss * 1024


def check_scale(targets: Targets, work: Path) -> None:
    run(FEEDBENCH, "prepare", image_set(work / "one", 1), work / "tiny", "--format", "resized", "--size", 8)
    figures = []
    for count in (100_000, 1_000_000):
        data = work / str(count)
        make_files(data, work / "tiny/0000000.jpg", count)
        figures.append(min(seconds_and_peak(FEEDBENCH, "check", data, "--decoder", "none") for _ in range(2)))
    growth = figures[1][0] / figures[0][0]
    targets.add(
        "an epoch of 1,000,000 files over one of 100,000",
        f"{growth:.1f} times as long",
        "about 10, or less",
        growth < 11.5,
    )
    held = (figures[1][1] - figures[0][1]) / 900_000
    targets.add("peak memory per sample", f"{held:.0f} bytes", "150 or fewer", held <= 150)
    flags = [
        "--readers",
        "raw",
        "--batch",
        1,
        "--samples",
        1,
        "--repetitions",
        1,
        "--no-probe",
        "--cache",
        "warm",
    ]
    pairs = [
        (
            feedbench("run", data, *flags)["data"]["list_seconds"],
            seconds_and_peak("find", data, "-type", "f")[0],
        )
        for _ in range(5)
    ]
    ours, theirs = (statistics.median(side) for side in zip(*pairs, strict=True))
    targets.add(
        "listing 1,000,000 files",
        f"{ours:.2f} s against {theirs:.2f} s",
        "no slower than find",
        ours <= theirs,
    )


def soak(targets: Targets, work: Path, minutes: float) -> None:
    """One loader, epoch after epoch, over files of mixed sizes with a bad one among them."""
    data = image_set(work / "soak", 300)
    (data / "bad.jpg").write_bytes(b"<html>")
    readings = []
    with subprocess.Popen(
        [str(Path(FEEDBENCH).parent / "bench/soak"), data, str(60 * minutes)],
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        for line in process.stdout or ():
            readings.append([int(field) for field in line.split()])
    if process.returncode != 0:
        raise RuntimeError("the soak failed")
    tenth = len(readings) // 10
    for column, name, unit in ((0, "memory, MB", 1e6), (1, "descriptors", 1)):
        early, late = (
            max(reading[column] for reading in part) / unit
            for part in (readings[tenth : 2 * tenth], readings[-tenth:])
        )
        targets.near(
            f"{minutes:g} minutes, {len(readings):,} epochs: {name}", late, early, 0.05, "the second tenth"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--soak-minutes", type=float, default=30)
    parser.add_argument("--only", choices=["cores", "files", "soak"])
    parser.add_argument("--photos", type=Path, help="a folder of ImageNet-like JPEGs (synthetic)")
    parser.add_argument("--pairs", type=int, default=7, help="runs behind each figure of many cores")
    args = parser.parse_args()
    targets = Targets()
    with work_folder() as work:
        if args.only in (None, "cores"):
            check_many_cores(targets, work, args.photos, args.pairs)
        if args.only in (None, "files"):
            check_scale(targets, work)
        if args.only in (None, "soak") and args.soak_minutes > 0:
            soak(targets, work, args.soak_minutes)
    targets.finish()


if __name__ == "__main__":
    main()
