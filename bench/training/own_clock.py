"""What the training scripts share: their own clock, and the way in for advice."""

import ast
import json
import os
import re
import time
from pathlib import Path
from typing import Any

SECONDS = float(os.environ.get("TRAIN_SECONDS", 6))
_HOW = os.environ.get("ADVICE", "")
_followed: list[str] = []


def advised(call: str, **arguments: Any) -> dict[str, Any]:
    """The arguments of `call`, with any that $ADVICE gives in the form `call(..., name=value)`."""
    for given in re.findall(rf"(?<![\w.]){re.escape(call)}\(\.\.\., ([^)]*)\)", _HOW):
        name, _, value = given.partition("=")
        arguments[name] = -1 if value == "tf.data.AUTOTUNE" else ast.literal_eval(value)
        _followed.append(call)
    return arguments


def evict(folder: Path) -> None:
    for path in folder.rglob("*.jpg"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


class Clock:
    """Counts the images after the first batch of each of two workers."""

    def __init__(self, warm_up: int = 2) -> None:
        self._left_out, self._images, self._began = warm_up, 0, time.monotonic()

    def is_over_after(self, images: int) -> bool:
        self._left_out -= 1
        if self._left_out >= 0:
            self._began = time.monotonic()
            return False
        self._images += images
        seconds = time.monotonic() - self._began
        if seconds < SECONDS:
            return False
        if "(..., " in _HOW and not _followed:
            raise SystemExit(f"this script has no such call: {_HOW}")
        print("\n" + json.dumps({"rank": 0, "images_per_s": self._images / seconds, "waiting_share": 0}))
        return True
