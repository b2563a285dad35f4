"""One labelled set, as files and as each format's own library writes it."""

import os
import zipfile

os.environ |= {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}

import datasets  # noqa: E402
import lmdb  # noqa: E402
import numpy as np  # noqa: E402
import pyarrow as pa  # noqa: E402
import pyarrow.parquet as pq  # noqa: E402
from helpers import encoded, picture, put  # noqa: E402
from PIL import Image  # noqa: E402

datasets.disable_progress_bars()
CLASSES = ["ant", "bee", "cat"]


class LabelledSet:
    """Padding after each JPEG makes the set fill several ranges."""

    def __init__(self, folder, count=90, padding=30_000):
        random = np.random.default_rng(0)
        self.folder = folder
        self.labels = [number * len(CLASSES) // count for number in range(count)]
        self.names = [f"{CLASSES[label]}/{number:04}.jpg" for number, label in enumerate(self.labels)]
        self.images = [encoded(picture(40 + n % 7, 30, n)) + random.bytes(padding) for n in range(count)]
        for name, image in zip(self.names, self.images, strict=True):
            put(folder / name, image)

    def dataset(self, **columns):
        images = [{"bytes": image, "path": name} for name, image in zip(self.names, self.images, strict=True)]
        features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(names=CLASSES))
        made = datasets.Dataset.from_dict({"image": images, "label": self.labels}, features)
        for name, values in columns.items():
            made = made.add_column(name, values)
        return made

    def table(self, **columns):
        return self.dataset(**columns).with_format("arrow")[:]

    def plain_table(self, kind=None, **columns):
        texts = [CLASSES[label] for label in self.labels]
        return pa.table({"class": texts, "jpg": pa.array(self.images, kind), **columns})

    def zip(self, path, method=zipfile.ZIP_STORED, prefix="", zip64=False):
        with zipfile.ZipFile(path, "w", method) as archive:
            for name, image in zip(self.names, self.images, strict=True):
                with archive.open(prefix + name, "w", force_zip64=zip64) as member:
                    member.write(image)
            archive.writestr("__MACOSX/ant/._0000.jpg", "litter")
        return path

    def datums(self, planes=False):
        for number, (name, label) in enumerate(zip(self.names, self.labels, strict=True)):
            pixels = np.asarray(Image.open(self.folder / name))
            yield f"{number:08}_{name}", datum(pixels if planes else self.images[number], label)

    def pairs(self):
        yield "num-samples", str(len(self.images)).encode()
        for number, (image, label) in enumerate(zip(self.images, self.labels, strict=True)):
            yield f"image-{number + 1:09}", image
            yield f"label-{number + 1:09}", str(label).encode()


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def datum(image, label):
    """Caffe's message, from encoded bytes or from RGB or grey pixels."""
    if isinstance(image, bytes):
        return b"\x22" + varint(len(image)) + image + b"\x28" + varint(label) + b"\x38\x01"
    planes = np.atleast_3d(image).transpose(2, 0, 1)[::-1]
    shape = b"".join(bytes([8 * (field + 1)]) + varint(size) for field, size in enumerate(planes.shape))
    return shape + b"\x22" + varint(planes.size) + planes.tobytes() + b"\x28" + varint(label)


def write_lmdb(path, items, per_commit=40, **options):
    items = list(items)
    with lmdb.open(str(path), map_size=1 << 32, sync=False, **options) as database:
        for first in range(0, len(items), per_commit):
            with database.begin(write=True) as writing:
                for key, value in items[first : first + per_commit]:
                    writing.put(key.encode() if isinstance(key, str) else key, value)
    return path


def write_parquet(table, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path, **options)
    return path


def write_arrow(table, path, new=pa.ipc.new_stream, rows=25, **options):
    with new(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as out:
        out.write_table(table, rows)
    return path
