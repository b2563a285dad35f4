"""The samples' fields, in the forms that training code expects."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np


def by_name(names: Sequence[str], frames: list[dict[str, Any]], clip: int) -> dict[str, Any]:
    """One value for each sample, or None if it lacks the field. A clip has those of its first frame."""
    extras = {}
    for name in (given.removesuffix("?") for given in names):
        extras[name] = [_typed(name, fields.get(name), clip) for fields in frames[::clip]]
    return extras


def stacks(values: list[Any]) -> bool:
    return all(isinstance(one, np.ndarray) and one.shape == values[0].shape for one in values)


def _typed(name: str, value: Any, clip: int) -> Any:
    if name == "index":
        return value // clip
    if name == "repeat":
        return bool(value)
    if name == "boxes":
        return np.array(value or [], np.float32).reshape(-1, 5)
    if isinstance(value, np.ndarray) and value.dtype.kind in "SU":
        return value.tolist()
    return value


def as_arrays(extras: dict[str, Any], as_torch: bool) -> dict[str, Any]:
    convert = import_module("torch").from_numpy if as_torch else np.asarray
    arrays: dict[str, Any] = dict(extras)
    for name, values in extras.items():
        if name in ("index", "repeat") or isinstance(values, np.ndarray):
            arrays[name] = convert(np.asarray(values))
        elif name != "boxes" and stacks(values):
            arrays[name] = convert(np.stack(values))
        else:
            arrays[name] = [convert(one) if isinstance(one, np.ndarray) else one for one in values]
    return arrays
