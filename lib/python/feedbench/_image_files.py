"""Sees, and changes, which image files a data set opens. Only for our own workers: it is never undone."""

import builtins
import os
import sys
import zlib
from collections.abc import Callable, Mapping
from typing import Any

_ENDINGS = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".ppm", ".pgm")
# Their first argument is a path. Pillow, imageio and pathlib go through `open`.
_OPENERS = (("cv2", "imread"), ("numpy", "fromfile"), ("torchvision.io.image", "read_file"))


def is_image(path: str) -> bool:
    return path.lower().endswith(_ENDINGS)


def intercept(choose: Callable[[str], str]) -> None:
    """From now on, opening an image opens the file that `choose` gives for its absolute path."""

    def wrapped(opener: Any) -> Any:
        def open_chosen(*arguments: Any, **keywords: Any) -> Any:
            if arguments and isinstance(arguments[0], str | os.PathLike):
                path = os.fsdecode(arguments[0])
                if is_image(path) and not any(map(_is_for_writing, [*arguments[1:2], keywords.get("mode")])):
                    arguments = (choose(os.path.abspath(path)), *arguments[1:])
            return opener(*arguments, **keywords)

        return open_chosen

    openers = [getattr(sys.modules[module], name) for module, name in _OPENERS if module in sys.modules]
    wrappers = {id(opener): wrapped(opener) for opener in [builtins.open, *openers]}
    # Under every name, as after `from cv2 import imread`.
    for module in list(sys.modules.values()):
        members = getattr(module, "__dict__", {})
        for name, value in list(members.items()):
            if id(value) in wrappers:
                setattr(module, name, wrappers[id(value)])


def _is_for_writing(mode: Any) -> bool:
    return isinstance(mode, str) and set(mode) <= set("rwaxbt+") and not set(mode) <= set("rbt")


def redirect(copies: Mapping[str, str]) -> None:
    """An image without a copy of its own, such as a mosaic's neighbour, gets another's."""
    others = list(copies.values())
    intercept(lambda path: copies.get(path) or others[zlib.crc32(os.fsencode(path)) % len(others)])
