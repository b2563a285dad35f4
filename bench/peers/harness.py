"""What every peer shares: its arguments, the work, and how its epochs are timed."""

import argparse
import importlib
import json
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

MEAN = (0.485, 0.456, 0.406)
DEVIATION = (0.229, 0.224, 0.225)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("variant")
    parser.add_argument("data", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--size", type=int, default=256)
    parser.add_argument("--random-crop", action="store_true")
    parser.add_argument("--one-epoch", action="store_true", help="without the one that warms up")
    return parser.parse_args()


def files_in(folder: Path, *suffixes: str) -> list[str]:
    return sorted(str(path) for path in folder.rglob("*") if path.suffix.lower() in suffixes)


def images_in(folder: Path) -> list[str]:
    return files_in(folder, ".jpg", ".jpeg", ".png", ".webp")


def offline_datasets() -> Any:
    """Hugging Face's library, which reads its settings when it is imported."""
    os.environ |= {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    datasets = importlib.import_module("datasets")
    datasets.disable_progress_bars()
    return datasets


def process_tree(pid: int) -> list[int]:
    parents: dict[int, int] = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            parents[int(stat.parent.name)] = int(stat.read_text().rpartition(")")[2].split()[1])
        except OSError:
            continue
    tree = [pid]
    for member in tree:
        tree += [child for child, parent in parents.items() if parent == member]
    return tree


def cpu_seconds() -> float:
    ticks = 0
    for pid in process_tree(os.getpid()):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        ticks += int(fields[11]) + int(fields[12])
    return ticks / os.sysconf("SC_CLK_TCK")


def time_epoch(batch_sizes: Callable[[], Iterable[int]]) -> None:
    """Prints the figures of one whole epoch, after one that warms up workers and buffers."""
    if not arguments().one_epoch:
        for _ in batch_sizes():
            pass
    cpu_before = cpu_seconds()
    start = time.perf_counter()
    first_batch = 0.0
    images = 0
    for size in batch_sizes():
        first_batch = first_batch or time.perf_counter() - start
        images += size
    seconds = time.perf_counter() - start
    figures = {
        "images_per_s": images / seconds,
        "first_batch_ms": first_batch * 1e3,
        "cpu_ms_per_image": (cpu_seconds() - cpu_before) * 1e3 / images,
    }
    print(json.dumps(figures))
