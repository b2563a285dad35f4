"""Masks and arrays: feedbench's Loader against a DataLoader, and against a capped disk."""

import json
import os
import statistics
from pathlib import Path
from typing import Any

import rigs
from common import PEERS, Targets, feedbench, image_set, rows, run, work_folder

PHOTOS = 1536
ROUNDS = 3
DISK_IOPS, DISK_BYTES_PER_S = 3000, 125e6
# With batches of one: two being filled, the consumer's last and next, and a read for each of two
# threads and one more.
MOST_VOLUMES_HELD = 7.5


def peer(*words: object) -> Any:
    return json.loads(run(PEERS / "torch/bin/python", Path(__file__).parent / "peers/array_peer.py", *words))


def evict(folder: Path) -> None:
    for path in folder.iterdir():
        with path.open() as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def compare_loaders(work: Path, targets: Targets) -> None:
    peer("write", image_set(work / "photos", PHOTOS), work)
    os.sync()
    cases = [
        ("images with masks, against torchvision v2", "pairs", 3),
        ("gzip chunks of 16, against h5py", "chunks.h5", 3),
        ("a contiguous array, against h5py", "contiguous.h5", 1.5),
    ]
    for title, name, target in cases:
        rates = [(peer("ours", work / name), peer("stock", work / name)) for _ in range(ROUNDS)]
        ours, stock = (statistics.median(column) for column in zip(*rates, strict=True))
        targets.at_least(f"{title} ({ours:,.0f} and {stock:,.0f} images/s)", ours / stock, target)


def read_volumes(work: Path, targets: Targets) -> None:
    peer("volumes", work / "volumes/set")
    with rigs.cloud_disk(work / "volumes", DISK_IOPS, DISK_BYTES_PER_S) as disk:
        evict(disk / "set")
        read = peer("read", disk / "set")
        row = rows(feedbench("run", disk / "set", "--readers", "npy", "--repetitions", 1))[0]
    targets.at_least(
        "volumes of 140 MB: Loader over the disk's cap", read["bytes_per_s"] / DISK_BYTES_PER_S, 0.9
    )
    targets.at_least("the same for run", row["bytes_read"] / row["seconds"] / DISK_BYTES_PER_S, 0.9)
    held = read["volumes_held"]
    targets.add(
        "its memory, in volumes", f"{held:.1f}", f"under {MOST_VOLUMES_HELD}", held < MOST_VOLUMES_HELD
    )


def main() -> None:
    targets = Targets()
    with work_folder() as work:
        compare_loaders(work, targets)
        read_volumes(work, targets)
    targets.finish()


if __name__ == "__main__":
    main()
