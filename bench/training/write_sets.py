"""python write_sets.py PHOTOS OUT: a YOLO set, a segmentation set and an HDF5 file, from a folder of photos."""

import sys
from pathlib import Path

import h5py
import numpy
from PIL import Image, ImageDraw

photos, out = sorted(Path(sys.argv[1]).rglob("*.jpg")), Path(sys.argv[2])
for folder in (
    "yolo/set/images/train",
    "yolo/set/labels/train",
    "pairs/set/images",
    "pairs/set/masks",
    "hdf5",
):
    (out / folder).mkdir(parents=True)

small = [Image.open(photo).convert("RGB").resize((320, 240)) for photo in photos[:200]]
for number in range(6000):
    small[number % len(small)].save(out / f"yolo/set/images/train/{number}.jpg")
    (out / f"yolo/set/labels/train/{number}.txt").write_text("0 0.5 0.5 0.4 0.3\n")
(out / "yolo/set/data.yaml").write_text("train: images/train\nval: images/train\nnames: [thing]\n")

mask = Image.new("L", (1600, 1200))
for value in (1, 2, 3):
    ImageDraw.Draw(mask).ellipse((300 * value, 200 * value, 300 * value + 500, 200 * value + 400), value)
large = [image.resize(mask.size) for image in map(Image.open, photos[:50])]
for number in range(1000):
    pair = out / f"pairs/set/images/{number}.jpg", out / f"pairs/set/masks/{number}.png"
    for image, path in zip((large[number % len(large)], mask), pair, strict=True):
        first = path.with_stem(str(number % len(large)))
        image.save(path) if first == path else path.write_bytes(first.read_bytes())

with h5py.File(out / "hdf5/set", "w") as file:
    pixels = numpy.stack([numpy.asarray(image.resize((128, 128))) for image in small] * 16)
    file.create_dataset(
        "images", data=pixels, chunks=(16, 128, 128, 3), compression="gzip", compression_opts=1
    )
    file["labels"] = numpy.zeros(len(pixels), int)
