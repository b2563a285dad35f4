"""The sets and the loaders of bench/arrays.py. Each job prints JSON.

array_peer.py write PHOTOS OUT
array_peer.py volumes OUT
array_peer.py (ours|stock) DATA
array_peer.py read DATA
"""

import json
import resource
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import feedbench
import h5py
import numpy as np
import torch
from PIL import Image
from torchvision import tv_tensors
from torchvision.transforms import v2

WORKERS = 2
BATCH = 64
SIDE = 224
VOLUMES, VOLUME_SHAPE = 16, (1, 256, 370, 370)
NORMALISE = [
    v2.ToImage(),
    v2.ToDtype(torch.float32, scale=True),
    v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
]
WITH_CROP = v2.Compose([v2.RandomResizedCrop(256), v2.RandomHorizontalFlip(), *NORMALISE])


def write(photos: Path, out: Path) -> None:
    """Each mask is a palette PNG of a few areas with ragged borders, as in Pascal VOC."""
    (out / "pairs/masks").mkdir(parents=True)
    (out / "pairs/images").mkdir()
    random, pixels = np.random.default_rng(0), []
    for number, path in enumerate(
        sorted(path for path in photos.rglob("*") if path.is_file() and path.name[0] != ".")
    ):
        image = Image.open(path).convert("RGB")
        (out / f"pairs/images/{number}.jpg").write_bytes(path.read_bytes())
        heights = Image.fromarray(random.integers(0, 256, (5, 6), np.uint8)).resize(
            image.size, Image.Resampling.BICUBIC
        )
        mask = Image.fromarray(np.asarray(heights) // 64)
        mask.putpalette(random.bytes(768))
        mask.save(out / f"pairs/masks/{number}.png")
        pixels.append(np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR)))
    chunked = {"chunks": (16, SIDE, SIDE, 3), "compression": "gzip"}
    for name, options in (("contiguous", {}), ("chunks", chunked)):
        with h5py.File(out / f"{name}.h5", "w") as file:
            file.create_dataset("images", data=np.stack(pixels), **options)
            file["labels"] = np.arange(len(pixels)) % 10


def write_volumes(out: Path) -> None:
    out.mkdir(parents=True)
    for number in range(VOLUMES):
        np.save(out / f"case_{number}.npy", np.random.default_rng(number).random(VOLUME_SHAPE, np.float32))


class Pairs(torch.utils.data.Dataset):  # type: ignore[misc]
    def __init__(self, root: Path) -> None:
        self.images = sorted((root / "images").iterdir())

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        path = self.images[index]
        mask = tv_tensors.Mask(Image.open(path.parents[1] / f"masks/{path.stem}.png"))
        image, mask = WITH_CROP(Image.open(path).convert("RGB"), mask)
        return image, mask[0].long()


class Rows(torch.utils.data.Dataset):  # type: ignore[misc]
    """Each worker opens the file once."""

    def __init__(self, path: Path) -> None:
        self.path, self.transform = path, v2.Compose(NORMALISE)
        self.images: Any = None
        with h5py.File(path) as file:
            self.labels = file["labels"][:]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        if self.images is None:
            self.images = h5py.File(self.path)["images"]
        return self.transform(self.images[index]), self.labels[index]


def rate_of(loader: Iterable[Any], least_seconds: float = 3) -> float:
    """Of whole epochs, after a first batch that starts any workers."""
    next(iter(loader))
    start, samples = time.perf_counter(), 0
    while time.perf_counter() - start < least_seconds:
        samples += sum(len(batch[0]) for batch in loader)
    return samples / (time.perf_counter() - start)


def loader_of(whose: str, data: Path) -> Any:
    if whose == "stock":
        dataset = Pairs(data) if data.is_dir() else Rows(data)
        return torch.utils.data.DataLoader(dataset, BATCH, True, num_workers=WORKERS, persistent_workers=True)
    options: dict[str, Any] = {"transform": WITH_CROP, "fields": "mask"} if data.is_dir() else {"size": SIDE}
    return feedbench.Loader(data, BATCH, threads=WORKERS, **options)


def peak_bytes() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def read_volumes(data: Path) -> dict[str, float]:
    before, start = peak_bytes(), time.perf_counter()
    sizes = [volumes.nbytes for volumes, _ in feedbench.Loader(data, 1, threads=WORKERS)]
    seconds = time.perf_counter() - start
    return {"bytes_per_s": sum(sizes) / seconds, "volumes_held": (peak_bytes() - before) / max(sizes)}


def main() -> None:
    job, paths = sys.argv[1], [Path(word) for word in sys.argv[2:]]
    jobs: dict[str, Any] = {"write": write, "volumes": write_volumes, "read": read_volumes}
    print(json.dumps(jobs[job](*paths) if job in jobs else rate_of(loader_of(job, *paths))))


if __name__ == "__main__":
    main()
