"""Adds up, in a profile, the CPU time of the calls that `speedup` has faster kernels for."""

from __future__ import annotations

from collections import defaultdict
from types import FrameType
from typing import Any, Container

from . import clock

# Of Pillow's C core. Packing pixels into bytes is among them.
_OPERATIONS = frozenset(
    [
        "blend",
        "convert",
        "copy",
        "crop",
        "encode",
        "fill",
        "filter",
        "gaussian_blur",
        "histogram",
        "merge",
        "new",
        "point",
        "resize",
        "split",
        "transform",
        "transpose",
    ]
)
_FIRST_TO_TENSOR = frozenset(["ToTensor", "PILToTensor", "MaybeToTensor", "MaybePILToTensor"])
_LATER_TO_TENSOR = frozenset(["ToDtype", "ConvertImageDtype", "Normalize"])


def _kind_of(frame: FrameType, function: Any, step: Any) -> str | None:
    name, file = function.__name__, frame.f_code.co_filename
    if name == "conv2d":
        return "blur" if step.name == "GaussianBlur" and step.form and step.form[0] == "Image" else None
    if "/PIL/" not in file or step.name in _FIRST_TO_TENSOR:
        return None
    image = frame.f_locals.get("self")
    if getattr(image, "mode", "RGB") not in ("L", "RGB", "HSV"):
        return None
    if name == "decode":
        is_baseline = getattr(image, "format", "") in ("JPEG", "MPO") and "progressive" not in getattr(
            image, "info", ()
        )
        return "jpeg" if is_baseline else None
    return "pillow" if name in _OPERATIONS and frame.f_code.co_name != "_encode_tile" else None


class SpeedupCosts:
    def __init__(self) -> None:
        self._seconds: dict[str, float] = defaultdict(float)
        self._running: tuple[str, float] | None = None

    def on_builtin(self, frame: FrameType, function: Any, step: Any) -> None:
        """`step` is the profiler's scope that calls it."""
        name = function.__name__
        kind = (
            _kind_of(frame, function, step) if name in _OPERATIONS or name in ("decode", "conv2d") else None
        )
        self._running = (kind, clock.thread_cpu()) if kind else None

    def on_builtin_end(self) -> None:
        if self._running:
            self._seconds[self._running[0]] += clock.thread_cpu() - self._running[1]
            self._running = None

    def fields(self, steps: Container[str]) -> dict[str, Any]:
        first = [name for name in _FIRST_TO_TENSOR if name in steps]
        later = [name for name in _LATER_TO_TENSOR if first and name in steps]
        return {"speedup_costs": self._seconds, "to_tensor_steps": first + later}
