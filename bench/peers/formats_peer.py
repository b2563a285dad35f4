"""A PyTorch DataLoader over `datasets` (parquet or arrow), `lmdb` or `zipfile`, with Pillow."""

import io
import tempfile
import zipfile
from functools import cached_property
from typing import Any

import lmdb
import numpy as np
import torch
from harness import DEVIATION, MEAN, arguments, offline_datasets, time_epoch
from PIL import Image

ARGS = arguments()
GAIN = (1 / (255 * torch.tensor(DEVIATION))).view(3, 1, 1)
BIAS = (-torch.tensor(MEAN) / torch.tensor(DEVIATION)).view(3, 1, 1)
Sample = tuple[torch.Tensor, int]


def as_tensor(image: Image.Image) -> torch.Tensor:
    if image.mode != "RGB":
        image = image.convert("RGB")
    pixels = np.array(image.resize((ARGS.size, ARGS.size), Image.Resampling.BILINEAR))
    return torch.from_numpy(pixels).permute(2, 0, 1).contiguous().float().mul_(GAIN).add_(BIAS)


class HuggingFace:
    def __init__(self, cache: str) -> None:
        """`datasets` first converts Parquet to Arrow, which is not timed."""
        datasets = offline_datasets()
        if ARGS.variant == "arrow":
            self.rows = datasets.load_from_disk(str(ARGS.data))
        else:
            self.rows = datasets.Dataset.from_parquet(str(ARGS.data), cache_dir=cache)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Sample:
        row = self.rows[index]
        return as_tensor(row["image"]), row["label"]


class Database:
    def __init__(self) -> None:
        self.environment = lmdb.open(str(ARGS.data), readonly=True, lock=False, readahead=False)

    def __len__(self) -> int:
        return int(self.environment.stat()["entries"]) // 2

    def __getitem__(self, index: int) -> Sample:
        with self.environment.begin() as reading:
            image = Image.open(io.BytesIO(reading.get(b"image-%09d" % index)))
            return as_tensor(image), int(reading.get(b"label-%09d" % index))


class Archive:
    def __init__(self) -> None:
        with zipfile.ZipFile(ARGS.data) as archive:
            self.names = archive.namelist()

    @cached_property
    def archive(self) -> zipfile.ZipFile:
        """Each worker's own, since they would share a file position."""
        return zipfile.ZipFile(ARGS.data)

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> Sample:
        name = self.names[index]
        return as_tensor(Image.open(io.BytesIO(self.archive.read(name)))), int(name.split("/")[0])


def main() -> None:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as cache:
        samples: Any = {"lmdb": Database, "zip": Archive}.get(ARGS.variant, lambda: HuggingFace(cache))()
        loader = torch.utils.data.DataLoader(
            samples, ARGS.batch, shuffle=True, num_workers=ARGS.threads, persistent_workers=True
        )
        time_epoch(lambda: (len(images) for images, _ in loader))


if __name__ == "__main__":
    main()
