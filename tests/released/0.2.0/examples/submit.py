"""python submit.py sample_submission.csv OUT.csv: one prediction for each `id` of a Kaggle-style table."""

import csv
import sys

import feedbench
import numpy as np
from numpy.typing import NDArray


def predict(images: NDArray[np.float32]) -> NDArray[np.int64]:
    """Stands for your model: the strongest colour."""
    classes: NDArray[np.int64] = images.mean(axis=(2, 3)).argmax(axis=1)
    return classes


def main(table: str, out: str) -> None:
    loader = feedbench.Loader(table, size=224, fit="crop", crop_share=0.875, shuffle=False, fields=("id",))
    with open(out, "w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["id", "label"])
        for images, _, extras in loader:
            rows.writerows(zip(extras["id"], predict(images), strict=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
