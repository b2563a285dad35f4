"""An ordinary PyTorch training script with a sleep for its step, and a limit of the caller's choice.

It times itself, and prints that as one line of JSON for each rank.
"""

import argparse
import json
import os
import time
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from torchvision import datasets, transforms

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="class folders")
parser.add_argument("--batch", type=int, default=32)
parser.add_argument("--size", type=int, default=224)
parser.add_argument("--workers", type=int, default=2)
parser.add_argument("--step-ms", type=float, default=50)
parser.add_argument("--seconds", type=float, default=8)
parser.add_argument("--augment", action="store_true")
parser.add_argument("--wait-ms", type=float, default=0, help="a transform that sleeps")
parser.add_argument("--slow-rank", type=int, help="the only rank whose transform sleeps")
parser.add_argument("--loader", help="code that makes it instead, with `transform`, and OUT for the data")
parser.add_argument("--cold", action="store_true", help="evict the data before each epoch")
parser.add_argument("--start", choices=["fork", "spawn"], default="fork")
parser.add_argument("--persistent", action="store_true")
parser.add_argument("--pin", action="store_true", help="hold the workers on one CPU")
ARGS = parser.parse_args()
RANK = int(os.environ.get("RANK", 0))


class LookUp:
    def __call__(self, image: Any) -> Any:
        time.sleep(ARGS.wait_ms / 1e3)
        return image


def pin(_: int) -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def evict() -> None:
    for path in ARGS.data.rglob("*.*"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def make_loader() -> Any:
    steps = [transforms.RandomResizedCrop(ARGS.size), transforms.RandomHorizontalFlip()]
    if ARGS.augment:
        steps += [transforms.RandAugment(), transforms.ColorJitter(0.4, 0.4, 0.4, 0.1)]
    if ARGS.wait_ms and ARGS.slow_rank in (None, RANK):
        steps.append(LookUp())
    steps += [transforms.ToTensor(), transforms.Normalize([0.5] * 3, [0.25] * 3)]
    transform = transforms.Compose(steps)
    if ARGS.loader:
        names = {"DataLoader": torch.utils.data.DataLoader, "feedbench": import_module("feedbench")}
        return eval(ARGS.loader.replace("OUT", str(ARGS.data)), names | {"transform": transform})
    return torch.utils.data.DataLoader(
        datasets.ImageFolder(ARGS.data, transform),
        ARGS.batch,
        shuffle=True,
        num_workers=ARGS.workers,
        persistent_workers=ARGS.persistent,
        worker_init_fn=pin if ARGS.pin else None,
        multiprocessing_context=ARGS.start if ARGS.workers else None,
    )


def batches_of(loader: Any) -> Iterator[Any]:
    while True:
        if ARGS.cold:
            evict()
        yield from loader


def main() -> None:
    is_distributed = "RANK" in os.environ
    if is_distributed:
        torch.distributed.init_process_group("gloo")
    batches = batches_of(make_loader())
    for _ in range(max(ARGS.workers, 1)):
        next(batches)
    began = time.monotonic()
    images, waited = 0, 0.0
    is_over = torch.zeros(1)
    while not is_over:
        time.sleep(ARGS.step_ms / 1e3)
        is_over += time.monotonic() - began > ARGS.seconds
        if is_distributed:
            torch.distributed.all_reduce(is_over)
        asked = time.monotonic()
        batch = next(batches)
        waited += time.monotonic() - asked
        images += len(batch[0])
        del batch
    seconds = time.monotonic() - began
    figures = {"rank": RANK, "images_per_s": images / seconds, "waiting_share": waited / seconds}
    os.write(1, (json.dumps(figures) + "\n").encode())


if __name__ == "__main__":
    main()
