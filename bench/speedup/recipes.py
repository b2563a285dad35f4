"""The recipes that `speedup` is measured and tested on, as people write them."""

import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageEnhance, ImageOps
from torchvision import transforms as v1
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def in_v1(side: int, *steps: Any) -> Any:
    crop = [v1.RandomResizedCrop(side), v1.RandomHorizontalFlip()]
    return v1.Compose([*crop, *steps, v1.ToTensor(), v1.Normalize(MEAN, STD)])


def trivial_augment(side: int) -> Any:
    """torchvision's own recipe for ResNet-50."""
    return v2.Compose([
        v2.RandomResizedCrop(side),
        v2.RandomHorizontalFlip(),
        v2.TrivialAugmentWide(interpolation=v2.InterpolationMode.BILINEAR),
        v2.PILToTensor(),
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize(MEAN, STD),
        v2.RandomErasing(0.1),
    ])  # fmt: skip


def simclr(side: int) -> Any:
    jitter = v1.RandomApply([v1.ColorJitter(0.8, 0.8, 0.8, 0.2)], 0.8)
    blur = v1.RandomApply([v1.GaussianBlur(side // 20 * 2 + 1)], 0.5)
    return in_v1(side, jitter, v1.RandomGrayscale(0.2), blur)


def timm_recipe(side: int) -> Any:
    from timm.data import create_transform

    return create_transform(
        side, is_training=True, auto_augment="rand-m9-mstd0.5-inc1", interpolation="bicubic", re_prob=0.25,
        re_mode="pixel",
    )  # fmt: skip


class Photos:
    def __init__(self, root: Path, side: int) -> None:
        self.paths, self.side = sorted(root.glob("*/*")), side

    def __len__(self) -> int:
        return len(self.paths)


class HandWritten(Photos):
    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        image = Image.open(self.paths[index]).convert("RGB")
        kept = int(min(image.size) * random.uniform(0.6, 1))
        left, top = (random.randint(0, length - kept) for length in image.size)
        image = image.crop((left, top, left + kept, top + kept)).resize((self.side, self.side))
        if random.random() < 0.5:
            image = ImageOps.mirror(image)
        image = ImageEnhance.Brightness(image).enhance(random.uniform(0.7, 1.3))
        pixels = np.asarray(image, dtype=np.float32) / 255
        return torch.from_numpy(pixels).permute(2, 0, 1), index % 10


class Unknown(Photos):
    """OpenCV and NumPy alone, and a result too small for the hand-over to matter."""

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        import cv2

        image = cv2.resize(cv2.imread(str(self.paths[index])), (self.side, self.side))
        return torch.from_numpy(cv2.medianBlur(image, 3)[::8, ::8] + np.random.rand()), index % 10


RECIPES: dict[str, Callable[[Path, int], Any]] = {
    "crop": lambda root, side: ImageFolder(root, in_v1(side)),
    "randaugment": lambda root, side: ImageFolder(root, in_v1(side, v1.RandAugment())),
    "trivialaugment": lambda root, side: ImageFolder(root, trivial_augment(side)),
    "simclr": lambda root, side: ImageFolder(root, simclr(side)),
    "timm": lambda root, side: ImageFolder(root, timm_recipe(side)),
    "hand-written": HandWritten,
    "unknown": Unknown,
}
