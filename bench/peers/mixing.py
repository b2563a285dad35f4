"""Prints as JSON what one epoch of a Loader with default options gives: DATA SHUFFLE RANKS."""

import json
import os
import statistics
import sys
import time
from pathlib import Path

import feedbench

BATCH = 64


def bytes_from_disk() -> int:
    counters = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return int(counters["read_bytes"])


def evict(data: Path) -> None:
    for path in data.rglob("*") if data.is_dir() else [data]:
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def main(data: Path, shuffle: bool, ranks: int) -> None:
    evict(data)
    read_before = bytes_from_disk()
    loader = feedbench.Loader(
        data, BATCH, size=64, dtype="uint8", output="numpy", shuffle=shuffle, rank=0, world_size=ranks
    )
    start = time.perf_counter()
    batches = [labels.tolist() for _, labels in loader]
    seconds = time.perf_counter() - start
    epoch = {
        "images_per_s": sum(map(len, batches)) / seconds,
        "classes": statistics.mean(len(set(labels)) for labels in batches if len(labels) == BATCH),
        "read_bytes": bytes_from_disk() - read_before,
    }
    print(json.dumps(epoch))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] == "True", int(sys.argv[3]))
