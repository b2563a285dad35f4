"""Pillow images whose pixels we hold, until any code asks for Pillow's own.

Such an image is an ordinary `Image` without the attribute that has its core. Python then finds `_Core` on
the class, which makes the core. From then on the image is Pillow's alone, and may be changed in place.
"""

import functools
import os
from importlib import import_module
from typing import Any

from PIL import Image

from .._native import JpegFile, Pixels
from ._jpeg import DECODING, Jpeg, Undecoded, from_pillow

Content = Pixels | Undecoded

_CORE = "_im" if hasattr(Image.Image, "im") else "im"  # Pillow 11 made `im` a property.
_CONTENT = "_feedbench_content"
# A larger image stays Pillow's: taking it would double the worker's memory.
_MOST_TAKEN_PIXELS = 4 << 20
_JPEG_CLASSES = {("PIL.JpegImagePlugin", "JpegImageFile"), ("PIL.MpoImagePlugin", "MpoImageFile")}


class LoadingFailed(Exception):
    """Its cause must reach the program as it is: Pillow may not raise it a second time."""


def _is_large(size: tuple[int, int]) -> bool:
    return size[0] * size[1] > _MOST_TAKEN_PIXELS


class _Core:
    def __get__(self, image: Any, owner: Any = None) -> Any:
        if image is None:
            return self
        fields = vars(image)
        content = fields.get(_CONTENT)
        if isinstance(content, Undecoded) and content.box == content.jpeg.whole and _is_large(content.size):
            core = content.jpeg.by_pillow().im
            fields.setdefault(_CORE, core if core.bands == content.channels else core.convert("RGB"))
        elif content is not None:
            pixels = content.decoded() if isinstance(content, Undecoded) else content
            # After a seek, the image already has its next frame's mode.
            mode = "L" if pixels.channels == 1 else "HSV" if image.mode == "HSV" else "RGB"
            fields.setdefault(_CORE, Image.frombytes(mode, pixels.size, pixels.tobytes()).im)
        if _CORE not in fields:
            raise AttributeError(_CORE)
        fields.pop(_CONTENT, None)
        return fields[_CORE]


setattr(Image.Image, _CORE, _Core())


def holding(content: Content, mode: str, info: dict[Any, Any]) -> Any:
    image = Image.Image()
    fields = vars(image)
    del fields[_CORE]
    fields[_CONTENT], fields["_mode"], fields["_size"], fields["info"] = (
        content,
        mode,
        content.size,
        info.copy(),
    )
    return image


def held_by(image: Any) -> Content | None:
    fields = getattr(image, "__dict__", None)
    if not fields or _CORE in fields or fields.get("tile"):
        return None
    content: Content | None = fields.get(_CONTENT)
    return content


@functools.cache
def _has_libjpeg_turbo() -> bool:
    return bool(import_module("PIL.features").check_feature("libjpeg_turbo"))


def _adopt(image: Any) -> Content | None:
    """Does what `load` does to an opened JPEG but for decoding it, if that could not fail."""
    kind, (width, height), stream = type(image), image.size, image.fp
    is_plain = (
        (kind.__module__, kind.__name__) in _JPEG_CLASSES
        and image.tile == [("jpeg", (0, 0, width, height), 0, (image.mode, ""))]
        and not image.decoderconfig
        and _CONTENT not in vars(image)
        and vars(image).get(_CORE, 0) is None
    )
    if not is_plain or not DECODING.is_on():
        return None
    try:
        length = stream.seek(0, os.SEEK_END)
        stream.seek(0)
        # A longer one is a stream of which this image is only the start.
        is_worth_reading = length <= 4 * width * height + (1 << 20) and _has_libjpeg_turbo()
        data = stream.read(length) if is_worth_reading else b""
        file = JpegFile.open(data)
    except Exception:
        return None
    if file is None or (file.size, file.channels) != (image.size, len(image.mode)):
        vars(image)[_CONTENT] = None  # Or each call on the way to `load` would try again.
        DECODING.leave()
        return None
    if image._exclusive_fp and image._close_exclusive_fp_after_loading:
        stream.close()
    image.tile, image.fp, image.map, image.readonly = [], None, None, 0
    content = vars(image)[_CONTENT] = Undecoded(Jpeg(file, data), (0, 0, width, height), file.channels)
    del vars(image)[_CORE]
    return content


def content_of(image: Any) -> Content | None:
    """If we hold it, or can without any copy."""
    return _adopt(image) if getattr(image, "tile", None) else held_by(image)


class PixelAccess:
    """What `load` gives. Most callers drop it, so only its first use asks for Pillow's pixels."""

    def __init__(self, image: Any, content: Content) -> None:
        self._image, self._as_it_was = image, holding(content, image.mode, {})

    def _real(self) -> Any:
        try:
            access = self._image.im.pixel_access(0)
        except ValueError:  # It has been closed since.
            access = self._as_it_was.im.pixel_access(0)
        # Loops over pixels then run no Python of ours.
        methods = {name: getattr(access, name) for name in ("__getitem__", "__setitem__")}
        self.__class__ = type("PixelAccess", (), methods)
        return access

    def __getitem__(self, place: Any) -> Any:
        return self._real()[place]

    def __setitem__(self, place: Any, value: Any) -> None:
        self._real()[place] = value


def pixels_of(image: Any, *, from_any: bool = False) -> Pixels | None:
    """`from_any` also copies Pillow's own pixels, which pays only for a slow operation."""
    content = content_of(image)
    if isinstance(content, Undecoded):
        content = vars(image)[_CONTENT] = content.decoded()
    if content is not None or not from_any:
        return content
    if not isinstance(image, Image.Image) or not type(image).__module__.startswith("PIL."):
        return None
    if 0 in image.size or _is_large(image.size):
        return None
    try:
        image.load()
    except Exception as error:
        raise LoadingFailed from error
    return from_pillow(image) if image.mode in ("L", "RGB", "HSV") else None
