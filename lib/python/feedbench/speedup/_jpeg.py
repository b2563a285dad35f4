"""A JPEG that is decoded only once it is known which part is wanted, and how small."""

import io
import math
import sys
from typing import Any, NamedTuple

import numpy as np

from .._native import JpegFile, Pixels
from ._steps import Step, settings

Box = tuple[int, int, int, int]

DECODING = Step("JPEG decoding")
_REDUCED = Step("decoding at a reduced scale")
_LEAST_DECIBELS = 33


def from_pillow(image: Any) -> Pixels:
    # Pillow stores four bytes for each pixel of three channels, and hands those over fastest.
    return Pixels(image.tobytes("raw", "RGBX" if image.mode == "RGB" else image.mode), image.size)


def _decibels(first: Pixels, second: Pixels) -> float:
    difference = np.frombuffer(first.tobytes(), np.uint8).astype(np.float32)
    difference -= np.frombuffer(second.tobytes(), np.uint8)
    return 10 * math.log10(255**2 / max(float(np.mean(difference**2)), 1e-9))


class Jpeg:
    def __init__(self, file: JpegFile, data: bytes) -> None:
        self.file, self._data = file, data
        self.whole: Box = (0, 0, *file.size)
        self._has_been_decoded = False
        self._pixels: Pixels | None = None

    def by_pillow(self) -> Any:
        image = sys.modules["PIL.JpegImagePlugin"].JpegImageFile(io.BytesIO(self._data))
        image.decoderconfig = (1, 0)  # The full scale. Being set, it keeps us from taking it over.
        image.load()
        return image

    def part(self, box: Box) -> Pixels:
        """Whoever wants a second part may want many, so all is then decoded and kept."""
        if not self._has_been_decoded and box != self.whole:
            self._has_been_decoded = True
            return self._decode(box)
        if self._pixels is None:
            self._pixels = self._decode(self.whole)
        return self._pixels if box == self.whole else self._pixels.crop(box)

    def _decode(self, box: Box) -> Pixels:
        pixels = self.file.decode(box) if DECODING.is_on() else None
        if pixels is None:
            DECODING.leave()
            return from_pillow(self.by_pillow().crop(box))
        if DECODING.is_check_due(self.file.channels):
            expected = self.by_pillow().crop(box)
            if not DECODING.passes(expected.tobytes() == pixels.tobytes()):
                return from_pillow(expected)
        DECODING.take()
        return pixels

    def reduced(self, box: Box, size: tuple[int, int], resample: int) -> Pixels | None:
        if not settings.approximate or self._pixels is not None or not _REDUCED.is_on():
            return None
        pixels = self.file.decode_reduced(box, size, resample)
        if pixels is None:
            return None
        if _REDUCED.is_check_due():
            full = self.file.decode(box) or self._decode(box)
            exact = full.resize(size, resample, (0, 0, *full.size))
            if not _REDUCED.passes(
                _decibels(pixels, exact) >= _LEAST_DECIBELS, "a check gave less than 33 dB"
            ):
                return exact
        _REDUCED.take()
        return pixels


class Undecoded(NamedTuple):
    """A part of a JPEG. A grey one may stand for three channels."""

    jpeg: Jpeg
    box: Box
    channels: int

    @property
    def size(self) -> tuple[int, int]:
        return self.box[2] - self.box[0], self.box[3] - self.box[1]

    def crop(self, box: Box) -> "Undecoded":
        left, top = self.box[:2]
        return self._replace(box=(left + box[0], top + box[1], left + box[2], top + box[3]))

    def decoded(self) -> Pixels:
        return self._with_channels(self.jpeg.part(self.box))

    def reduced(self, size: tuple[int, int], resample: int) -> Pixels | None:
        pixels = self.jpeg.reduced(self.box, size, resample)
        return pixels and self._with_channels(pixels)

    def _with_channels(self, pixels: Pixels) -> Pixels:
        return pixels if pixels.channels == self.channels else Pixels.merged(pixels, pixels, pixels)
