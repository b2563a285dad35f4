"""`feedbench speedup` and `Loader(transform=)` against the stock script, with the same workers and cores."""

import argparse
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import rigs
from common import FEEDBENCH, PEERS, ROOT, Json, Targets, image_set, run, work_folder

FLOORS = {
    "crop": 3, "randaugment": 3, "trivialaugment": 3, "simclr": 3, "timm": 3, "hand-written": 2, "unknown": 0.97,
}  # fmt: skip
CASES = (*FLOORS, "cold", "camera", "loader")
MOST_MEMORY = 1.2
WORKERS = len(os.sched_getaffinity(0))


def shared_bytes() -> int:
    return next(
        int(line.split()[1]) << 10 for line in Path("/proc/meminfo").open() if line.startswith("Shmem:")
    )


def private_bytes(pid: int) -> int:
    """Of a process and its descendants. Shared memory is counted apart, since it need not be mapped."""
    try:
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    own = sum(int(line.split()[1]) << 10 for line in lines if line.startswith("Pss_Anon:"))
    return own + sum(private_bytes(int(child)) for child in children)


def command_for(recipe: str, root: Path, samples: int, *flags: object) -> list[str]:
    script = [PEERS / "torch/bin/python", "-B", ROOT / "bench/speedup/epoch.py", recipe, root]
    return [str(word) for word in (*script, "--samples", samples, "--workers", WORKERS, *flags)]


def peak_bytes(command: list[str]) -> int:
    """In a run of its own, since looking slows it."""
    before, peak = shared_bytes(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, private_bytes(process.pid) + shared_bytes() - before)
            time.sleep(0.02)
    return peak


def compare(
    targets: Targets, name: str, floor: float, rounds: int, stock: Callable[[], Json], ours: Callable[[], Json],
    is_exact: bool = True,
) -> None:  # fmt: skip
    pairs = [(stock(), ours()) for _ in range(rounds)]
    if is_exact and any(before["checksum"] != after["checksum"] for before, after in pairs):
        targets.add(name, "other batches", "the same batches", False)
    gains = [after["images_per_s"] / before["images_per_s"] for before, after in pairs]
    theirs, mine = (statistics.median(pair[side]["images_per_s"] for pair in pairs) for side in (0, 1))
    detail = f"{min(gains):.2f} to {max(gains):.2f}; {mine:,.0f} against {theirs:,.0f} images/s"
    targets.at_least(name, statistics.median(gains), floor, detail)


def timed(*command: object) -> Callable[[], Json]:
    return lambda: json.loads(run(*command))


def check_recipe(
    targets: Targets, name: str, floor: float, command: list[str], options: argparse.Namespace, *flags: str
) -> None:
    sped_up = [FEEDBENCH, "speedup", *flags, "--", *command]
    compare(targets, name, floor, options.rounds, timed(*command), timed(*sped_up), not flags)
    if options.memory:
        theirs, mine = peak_bytes(command), peak_bytes(sped_up)
        measured = f"{mine / theirs:.2f} ({mine >> 20:,} against {theirs >> 20:,} MiB)"
        targets.add(f"{name}: peak memory", measured, f"{MOST_MEMORY} or less", mine <= MOST_MEMORY * theirs)


def check_cold(targets: Targets, root: Path, rounds: int) -> None:
    def under(*prefix: str) -> Json:
        with rigs.slow_fuse(root, READ_MS=20) as mount:  # A new mount has nothing in its cache.
            return timed(*prefix, *command_for("crop", mount, 1024))()

    compare(
        targets,
        "crop, cold at 20 ms for each read",
        5,
        rounds,
        under,
        lambda: under(FEEDBENCH, "speedup", "--"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, help="ImageNet-like JPEGs (synthetic)")
    parser.add_argument("--camera", type=Path, help="24-megapixel JPEGs (synthetic)")
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-memory", dest="memory", action="store_false")
    options = parser.parse_args()
    targets = Targets()
    with work_folder() as work:
        photos = image_set(work / "photos/all", 2048, source=options.photos).parent
        for recipe in (one for one in FLOORS if one in options.only):
            command = command_for(recipe, photos, 768 if recipe == "simclr" else 5120)
            check_recipe(targets, recipe, FLOORS[recipe], command, options)
        if "cold" in options.only:
            check_cold(targets, photos, options.rounds)
        if "camera" in options.only:
            camera = image_set(work / "camera/all", 16, "camera", options.camera).parent
            command = command_for("crop", camera, 384, "--batch", 16)
            check_recipe(targets, "crop, 24 megapixels, --approximate", 8, command, options, "--approximate")
        if "loader" in options.only:
            command = command_for("randaugment", photos, 6144)
            ours = timed(*command, "--native")
            compare(
                targets,
                "Loader(transform=) with RandAugment",
                6,
                options.rounds,
                timed(*command),
                ours,
                False,
            )
    targets.finish()


if __name__ == "__main__":
    main()
