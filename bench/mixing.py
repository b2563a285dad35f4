"""How well does the default shuffle mix shards that are stored by class, and what does it cost?"""

import gzip
import json
import os
import random
import shutil
import statistics
from pathlib import Path

from common import FEEDBENCH, PEERS, ROOT, Json, Targets, image_set, run, work_folder, write_formats
from rigs import cloud_disk

CLASSES = 50
IMAGES = 6000
BATCH = 64
RANKS = 4


def class_folders(folder: Path) -> Path:
    for number, image in enumerate(sorted(image_set(folder, IMAGES).iterdir())):
        own = folder / f"{number * CLASSES // IMAGES:03}"
        own.mkdir(exist_ok=True)
        image.rename(own / image.name)
    return folder


def write_sets(images: Path, out: Path) -> None:
    write_formats(images, out, "--by-class", CLASSES)
    for kind in ("tar", "tfrecord"):
        run(FEEDBENCH, "prepare", images, out / f"{kind}-prepared", "--format", kind, "--no-shuffle")
        shutil.copytree(
            out / f"{kind}-prepared", out / f"{kind}-without-index", ignore=shutil.ignore_patterns("*.idx")
        )
    (out / "tar-gzip").mkdir()
    for shard in (out / "tar-prepared").glob("*.tar"):
        (out / f"tar-gzip/{shard.name}.gz").write_bytes(gzip.compress(shard.read_bytes(), 1))


def classes_of_perfect_shuffle() -> float:
    labels = [number % CLASSES for number in range(IMAGES)]
    draw = random.Random(0)
    return statistics.mean(len(set(draw.sample(labels, BATCH))) for _ in range(2000))


def epoch_of(data: Path, shuffle: bool = True, ranks: int = 1) -> Json:
    epoch: Json = json.loads(
        run(PEERS / "torch/bin/python", "-B", ROOT / "bench/peers/mixing.py", data, shuffle, ranks)
    )
    return epoch


def measure(targets: Targets, data: Path) -> None:
    # The first opening builds what indexes are missing.
    rank_bytes = [epoch_of(data, ranks=RANKS) for _ in range(2)][1]["read_bytes"]
    plain, mixed = epoch_of(data, shuffle=False), epoch_of(data)
    perfect = classes_of_perfect_shuffle()
    targets.at_least(
        f"{data.name}: classes in a batch, over a perfect shuffle's",
        mixed["classes"] / perfect,
        round(2 / 3, 3),
        f"{mixed['classes']:.1f} of {perfect:.1f}; {plain['classes']:.1f} as stored",
    )
    targets.at_least(
        f"{data.name}: rate over the unshuffled rate",
        mixed["images_per_s"] / plain["images_per_s"],
        0.9,
        f"{mixed['images_per_s']:.0f} images/s",
    )
    share = rank_bytes / (plain["read_bytes"] / RANKS)
    targets.add(f"{data.name}: bytes of a rank over its share", f"{share:.2f}", "1.3 or less", share <= 1.3)


def main() -> None:
    targets = Targets()
    with work_folder() as work:
        os.environ["XDG_CACHE_HOME"] = str(work / "cache")
        write_sets(class_folders(work / "photos"), work / "sets")
        for data in sorted((work / "sets").iterdir()):
            (work / "disk").mkdir()
            data.rename(work / "disk" / data.name)
            with cloud_disk(work / "disk", 500, 60e6) as disk:
                measure(targets, disk / data.name)
            shutil.rmtree(work / "disk")
    targets.finish()


if __name__ == "__main__":
    main()
