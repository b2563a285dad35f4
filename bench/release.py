"""This build beside a build of a release, in turns on the same files. Needs the git history."""

import argparse
import json
import os
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import FEEDBENCH, PEERS, ROOT, Targets, image_set, rate, recoded, run, work_folder

LATEST_RELEASE = "a6a5e4f"
# The least share of its rate. Two runs of one build differ by about 3%.
FLOOR = 0.95


def build_of(commit: str) -> str:
    source = PEERS / f"release-{commit}"
    binary = source / "build/feedbench"
    if not binary.exists():
        source.mkdir(parents=True, exist_ok=True)
        run("git", "-C", ROOT, "archive", "--output", source / "source.tar", commit)
        run("tar", "-xf", source / "source.tar", "-C", source)
        run("env", "-u", "BUILD", source / "dev", "build")
    return str(binary)


def rate_of(binary: str, data: Path, flags: list[object]) -> float:
    warm = ["--batch", 64, "--cache", "warm", "--no-probe", "--repetitions", 2, "--samples", "all"]
    return rate(
        json.loads(run(binary, "run", data, "--threads", 2, "--readers", "raw", *warm, *flags, "--json", "-"))
    )


def add_ratio(
    targets: Targets,
    name: str,
    floor: float,
    pairs: int,
    first: Callable[[], float],
    second: Callable[[], float],
) -> None:
    ratios = []
    for pair in range(pairs):
        # Each goes first in turn, so that a drift in the machine's speed meets both.
        rates = {side: side() for side in [first, second][:: 1 if pair % 2 else -1]}
        ratios.append(rates[first] / rates[second])
    targets.at_least(name, statistics.median(ratios), floor, f"{min(ratios):.2f} to {max(ratios):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", default=LATEST_RELEASE)
    parser.add_argument("--photos", type=Path, help="a folder of ImageNet-like JPEGs (synthetic)")
    parser.add_argument("--camera", type=Path, help="a folder of camera JPEGs (synthetic)")
    parser.add_argument("--pairs", type=int, default=9)
    args = parser.parse_args()
    released = build_of(args.commit)
    targets = Targets()
    with work_folder() as work:
        photos = image_set(work / "photos", 1280, source=args.photos)
        run(FEEDBENCH, "prepare", photos, work / "small", "--format", "resized")
        resized = image_set(work / "resized", 7680, source=work / "small")
        for kind in ("tfrecord", "tar"):
            run(FEEDBENCH, "prepare", resized, work / kind, "--format", kind)
        camera = image_set(work / "camera", 64, "camera", args.camera)
        loads: dict[str, tuple[Path, list[object]]] = {
            "pre-resized": (resized, []),
            "pre-resized TFRecord": (work / "tfrecord", ["--readers", "tfrecord"]),
            "pre-resized tar": (work / "tar", ["--readers", "tar"]),
        }
        for name, (data, flags) in list(loads.items()):
            loads[f"{name}, not decoded"] = data, [*flags, "--decoder", "none", "--repetitions", 9]
        loads |= {
            "photos": (photos, []),
            "camera": (camera, []),
            "photos as PNG": (recoded(photos, work / "png", 320, "png"), []),
            "photos as WebP": (recoded(photos, work / "webp", 640, "webp"), []),
            "progressive camera": (recoded(camera, work / "progressive", 16, "progressive"), []),
        }
        os.sync()
        for name, (data, flags) in loads.items():
            ours, theirs = (partial(rate_of, binary, data, flags) for binary in (FEEDBENCH, released))
            add_ratio(targets, f"{name}, over {args.commit}", FLOOR, args.pairs, ours, theirs)
    targets.finish()


if __name__ == "__main__":
    main()
