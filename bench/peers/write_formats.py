"""Writes the images of a folder in each format, with that format's own library."""

import argparse
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness import images_in, offline_datasets


def as_dataset(images: Sequence[bytes], labels: Sequence[int]) -> Any:
    datasets = offline_datasets()
    features = datasets.Features(
        image=datasets.Image(), label=datasets.ClassLabel(num_classes=max(labels) + 1)
    )
    columns = {
        "image": [{"bytes": image, "path": f"{number}.jpg"} for number, image in enumerate(images)],
        "label": labels,
    }
    return datasets.Dataset.from_dict(columns, features)


def write_parquet(images: Sequence[bytes], labels: Sequence[int], path: Path, **options: Any) -> None:
    """As `datasets` does today, or with `options` as pyarrow does."""
    import pyarrow.parquet

    if options:
        pyarrow.parquet.write_table(as_dataset(images, labels).data.table, path, **options)
    else:
        as_dataset(images, labels).to_parquet(path)


def write_lmdb(images: Sequence[bytes], labels: Sequence[int], path: Path) -> None:
    import lmdb

    with (
        lmdb.open(str(path), map_size=1 << 40, sync=False) as database,
        database.begin(write=True) as writing,
    ):
        for number, image in enumerate(images):
            writing.put(b"image-%09d" % number, image)
            writing.put(b"label-%09d" % number, b"%d" % labels[number])


def write_zip(images: Sequence[bytes], labels: Sequence[int], path: Path) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for number, image in enumerate(images):
            archive.writestr(f"{labels[number]}/{number}.jpg", image)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--count", type=int, help="repeat the images to make this many")
    parser.add_argument("--older-parquet", action="store_true", help="also with snappy and a dictionary")
    parser.add_argument("--by-class", type=int, help="store this many classes one after the other")
    args = parser.parse_args()
    images = [Path(path).read_bytes() for path in images_in(args.images)]
    images = [images[number % len(images)] for number in range(args.count or len(images))]
    labels = [
        number * args.by_class // len(images) if args.by_class else number % 10
        for number in range(len(images))
    ]
    args.out.mkdir(parents=True)
    write_parquet(images, labels, args.out / "parquet")
    as_dataset(images, labels).save_to_disk(args.out / "arrow")
    write_lmdb(images, labels, args.out / "lmdb")
    write_zip(images, labels, args.out / "zip")
    if args.older_parquet:
        # A dictionary would hold a repeated image once.
        distinct = [image + b"%d" % number for number, image in enumerate(images)]
        write_parquet(distinct, labels, args.out / "parquet-100-rows", row_group_size=100)
        whole = {"data_page_size": 1 << 30, "dictionary_pagesize_limit": 1 << 30}
        write_parquet(
            distinct,
            labels,
            args.out / "parquet-100-mb",
            row_group_size=10**8 * len(images) // sum(map(len, images)),
            **whole,
        )
    os.sync()


if __name__ == "__main__":
    main()
