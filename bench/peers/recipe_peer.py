"""A training recipe in a DataLoader, from torchvision's ImageFolder, with our Decoder, or from our Dataset."""

import importlib
from typing import Any

import torch
from harness import DEVIATION, MEAN, arguments, time_epoch
from torchvision import datasets, transforms

ARGS = arguments()


def make_dataset() -> Any:
    rest = [transforms.RandAugment(), transforms.ToTensor(), transforms.Normalize(MEAN, DEVIATION)]
    if ARGS.variant == "ImageFolder":
        crop = [transforms.RandomResizedCrop(ARGS.size), transforms.RandomHorizontalFlip()]
        return datasets.ImageFolder(ARGS.data, transforms.Compose(crop + rest))
    feedbench = importlib.import_module("feedbench")
    if ARGS.variant == "Decoder":
        decoder = feedbench.Decoder(ARGS.size, fit="random-crop")
        return datasets.ImageFolder(ARGS.data, transforms.Compose(rest), loader=decoder)
    return feedbench.Dataset(ARGS.data, transforms.Compose(rest), size=ARGS.size, fit="random-crop")


def main() -> None:
    loader = torch.utils.data.DataLoader(
        make_dataset(),
        ARGS.batch,
        shuffle=ARGS.variant != "Dataset",  # It shuffles itself.
        num_workers=ARGS.threads,
        persistent_workers=True,
    )
    time_epoch(lambda: (len(images) for images, _ in loader))


if __name__ == "__main__":
    main()
