"""Detection sets in which each image has one white box on black."""

import numpy as np
from helpers import encoded, put
from PIL import Image, ImageDraw

NAMES = "names:\n  0: cat\n  1: 'no'\n"


def box_of(number):
    """x1, y1, x2 and y2, as fractions."""
    return 0.3 + number % 4 / 20, 0.2, 0.7, 0.6 + number % 3 / 10


def boxed_image(number, width=400, height=240, kind="JPEG"):
    image = Image.new("RGB", (width, height))
    ImageDraw.Draw(image).rectangle(
        tuple(np.multiply(box_of(number), [width, height] * 2) - [0, 0, 1, 1]), "white"
    )
    return encoded(image, kind)


def label_line(number, as_polygon=False):
    x1, y1, x2, y2 = box_of(number)
    shape = (
        (x1, y1, x2, y1, x2, y2, x1, y2) if as_polygon else ((x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1)
    )
    return " ".join(map(str, (number % 2, *shape))) + "\n"


def write_split(images, labels, count, as_polygon=False):
    """The last image is a background, and the first a PNG."""
    for number in range(count):
        put(
            images / f"{number}.{'jpg' if number else 'png'}",
            boxed_image(number, kind="JPEG" if number else "PNG"),
        )
        if number < count - 1:
            put(labels / f"{number}.txt", label_line(number, as_polygon))


def write_yolo(root, yaml="train: images/train\nval: images/val\n", as_polygon=False):
    for split, count in (("train", 6), ("val", 3)):
        write_split(root / "images" / split, root / "labels" / split, count, as_polygon)
    return put(root / "data.yaml", yaml + NAMES)


def white_box(image):
    """As fractions."""
    rows, columns = np.nonzero(np.asarray(image.convert("L")) > 190)
    return np.divide([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], image.size * 2)
