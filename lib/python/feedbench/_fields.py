"""The samples' fields, in the forms that training code expects."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np


def by_name(names: Sequence[str], frames: list[dict[str, Any]], clip: int) -> dict[str, list[Any]]:
    """One value for each sample, or None if it lacks the field. A clip has those of its first frame."""
    extras = {}
    for name in (given.removesuffix("?") for given in names):
        extras[name] = [_typed(name, fields.get(name), clip) for fields in frames[::clip]]
    return extras


def _typed(name: str, value: Any, clip: int) -> Any:
    if name == "index":
        return value // clip
    if name == "repeat":
        return bool(value)
    if name == "boxes":
        return np.array(value or [], np.float32).reshape(-1, 5)
    return value


def as_arrays(extras: dict[str, list[Any]], as_torch: bool) -> dict[str, Any]:
    convert = import_module("torch").from_numpy if as_torch else np.asarray
    arrays: dict[str, Any] = dict(extras)
    for name in extras.keys() & {"index", "repeat"}:
        arrays[name] = convert(np.array(extras[name]))
    if "boxes" in extras:
        arrays["boxes"] = [convert(boxes) for boxes in extras["boxes"]]
    return arrays
