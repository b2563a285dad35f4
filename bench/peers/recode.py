"""recode.py IMAGES OUT COUNT KIND: saves copies of the images as Pillow does by default."""

import io
import sys
from pathlib import Path
from typing import Any

from PIL import Image

KINDS: dict[str, tuple[str, dict[str, Any]]] = {
    "png": ("png", {}),
    "webp": ("webp", {"quality": 80}),
    "progressive": ("jpeg", {"quality": 90, "progressive": True}),
}


def main(images: Path, out: Path, count: int, kind: str) -> None:
    extension, options = KINDS[kind]
    out.mkdir(parents=True)
    made: dict[bytes, bytes] = {}
    paths = sorted(images.iterdir())
    for number in range(count):
        original = paths[number % len(paths)].read_bytes()
        if original not in made:
            image = Image.open(io.BytesIO(original)).convert("RGB")
            saved = io.BytesIO()
            image.save(saved, extension, **options)
            made[original] = saved.getvalue()
        (out / f"{number:07}.{extension}").write_bytes(made[original])


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), sys.argv[4])
