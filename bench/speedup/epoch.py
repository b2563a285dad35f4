"""A training script without a model: it loads one of the recipes, and prints what that took as JSON."""

import argparse
import json
import time
from itertools import chain
from pathlib import Path

import torch
from recipes import RECIPES


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("recipe", choices=RECIPES)
    parser.add_argument("root", type=Path)
    parser.add_argument("--samples", type=int, required=True)
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--native", action="store_true", help="with feedbench.Loader, for whole epochs")
    options = parser.parse_args()
    torch.manual_seed(0)
    dataset = RECIPES[options.recipe](options.root, 224)
    sampler = torch.utils.data.RandomSampler(dataset, num_samples=options.samples)
    loader = torch.utils.data.DataLoader(dataset, options.batch, sampler=sampler, num_workers=options.workers)
    if options.native:
        import feedbench

        native = feedbench.Loader(
            options.root, options.batch, transform=dataset.transform, threads=options.workers
        )
        loader = chain.from_iterable([native] * (options.samples // len(dataset)))
    start, checksum, count = time.perf_counter(), 0, 0
    for images, _ in loader:
        # It touches each page, as a copy to a GPU does.
        checksum += int(images.flatten().view(torch.int32)[::1021].numpy().sum())
        count += len(images)
    print(json.dumps({"images_per_s": count / (time.perf_counter() - start), "checksum": checksum}))


if __name__ == "__main__":
    main()
