"""This build beside a build of a release, in turns on the same files. Needs the git history."""

import argparse
import json
import statistics
from pathlib import Path

from common import FEEDBENCH, PEERS, ROOT, Targets, image_set, rate, run, work_folder

LATEST_RELEASE = "62e8566"
# Two runs of one build differ by about this much.
NOISE = 0.03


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
    return rate(json.loads(run(binary, "run", data, *warm, *flags, "--json", "-")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", default=LATEST_RELEASE)
    parser.add_argument("--photos", type=Path, help="a folder of ImageNet-like JPEGs (synthetic)")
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
        loads: dict[str, tuple[Path, list[object]]] = {
            "photos": (photos, ["--readers", "raw"]),
            "pre-resized": (resized, ["--readers", "raw"]),
            "pre-resized TFRecord": (work / "tfrecord", ["--readers", "tfrecord"]),
            "pre-resized tar": (work / "tar", ["--readers", "tar"]),
        }
        for name, (data, flags) in list(loads.items())[1:]:
            loads[f"{name}, not decoded"] = (data, [*flags, "--decoder", "none", "--repetitions", 9])
        for name, (data, flags) in loads.items():
            ratios = []
            for pair in range(args.pairs):
                # Each goes first in turn, so that a drift in the machine's speed meets both.
                order = [FEEDBENCH, released][:: 1 if pair % 2 else -1]
                rates = {binary: rate_of(binary, data, flags) for binary in order}
                ratios.append(rates[FEEDBENCH] / rates[released])
            spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
            targets.at_least(f"{name}, over {args.commit}", statistics.median(ratios), 1 - NOISE, spread)
    targets.finish()


if __name__ == "__main__":
    main()
