"""How the profiled samples are stored, and whether smaller copies of them would give the same pictures."""

from __future__ import annotations

from typing import Any, Tuple

from . import shapes

Form = Tuple[str, int, int]

# Steps whose picture does not depend on the stored size, by what their output needs of a copy.
SHORTER, LONGER, CROP = "shorter", "longer", "crop"
_RESCALING_LIBRARIES = ("torchvision", "albumentations", "timm", "ultralytics")
_RESCALING_STEPS = {
    "Resize": SHORTER,
    "SmallestMaxSize": SHORTER,
    "ResizeKeepRatio": LONGER,
    "LongestMaxSize": LONGER,
    "load_image": LONGER,
    "RandomResizedCrop": CROP,
    "RandomResizedCropAndInterpolation": CROP,
}
_SAME_SHAPE = 0.02


def rescaling_of(library: str, name: str) -> str | None:
    if library == "transformers":
        return CROP if "ImageProcessor" in name else None
    return _RESCALING_STEPS.get(name) if library in _RESCALING_LIBRARIES else None


class Samples:
    """Smaller copies are safe if the first step that changes each image's size rescales all of it."""

    def __init__(self) -> None:
        self.files_opened = 0
        self.turns_upright = False
        self.chunk: tuple[int, ...] = ()
        self._stored_sizes: set[tuple[int, int]] = set()
        self._is_fresh = False
        self._depends_on_size = self._crops = self._has_masks = self._has_boxes = False
        self._side = self._images = 0

    def on_decoded(self, form: Form | None) -> None:
        self._is_fresh = True
        if form:
            self._stored_sizes.add(form[1:])

    def on_step(self, before: Form, after: Form, rescaling: str | None) -> None:
        if not self._is_fresh or (before[1:] == after[1:] and not rescaling):
            return
        self._is_fresh = False
        was_whole = not self._stored_sizes or before[1:] in self._stored_sizes
        self._depends_on_size |= not (rescaling and was_whole)
        keeps_shape = abs(before[1] * after[2] / (before[2] * after[1]) - 1) < _SAME_SHAPE
        self._side = max(self._side, after[1] if rescaling == SHORTER and keeps_shape else after[2])
        self._crops |= rescaling == CROP

    def on_batch(self, batch: Any, images: int) -> None:
        self._images = images
        # Two views of one image have one size too, but one file.
        self._has_masks = self.files_opened >= 2 * images and shapes.has_masks(batch)
        self._has_boxes = shapes.has_boxes(batch)

    def facts(self) -> dict[str, Any]:
        return {
            "images": self._images,
            "side": self._side,
            "crops": self._crops,
            "depends_on_size": self._depends_on_size,
            "turns_upright": self.turns_upright,
            "has_masks": self._has_masks,
            "has_boxes": self._has_boxes,
            "opens_files": self.files_opened >= max(self._images, 1),
            "chunk": self.chunk,
        }
