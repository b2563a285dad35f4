"""Copies of a user's objects, which can be run and changed while theirs stay as they are."""

import contextlib
import copy
import os
import random
import sys
import types
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy

# Larger arrays are the data itself, and longer lists its samples.
_LARGEST_COPIED_BYTES = 64 << 20
_LONGEST_WALKED = 20_000
_PLAIN = (str, bytes, int, float, type(None), os.PathLike, numpy.generic)
_NEVER_COPIED = (*_PLAIN, type, types.FunctionType, types.BuiltinFunctionType)


@dataclass
class Twin:
    value: Any
    # False if writing to it could still reach the original, even from a forked process.
    is_apart: bool


@contextlib.contextmanager
def random_state_kept() -> Iterator[None]:
    states = random.getstate(), numpy.random.get_state()
    torch = sys.modules.get("torch")
    with torch.random.fork_rng(devices=[]) if torch else contextlib.nullcontext():
        try:
            yield
        finally:
            random.setstate(states[0])
            numpy.random.set_state(states[1])


def twin_of(original: Any) -> Twin:
    """A deep copy, which shares only large arrays, the entries of long lists, and what cannot be copied."""
    survey = _Survey(original)
    try:
        return Twin(copy.deepcopy(original, survey.ready), survey.is_apart)
    except Exception:  # Whatever the objects' own ways of copying raise.
        return Twin(copy.copy(original), False)


def _is_array(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return isinstance(value, numpy.ndarray) or bool(torch and isinstance(value, torch.Tensor))


def _is_flat(entry: Any) -> bool:
    return (
        isinstance(entry, _PLAIN) or _is_array(entry) or (type(entry) is tuple and all(map(_is_flat, entry)))
    )


class _Survey:
    """Finds what `copy.deepcopy` must not copy by itself."""

    def __init__(self, original: Any) -> None:
        self.ready: dict[int, Any] = {}
        self.is_apart = True
        self._can_copy: dict[type, bool] = {}
        seen, waiting = set(), [original]
        while waiting:
            value = waiting.pop()
            if id(value) not in seen and not isinstance(value, _NEVER_COPIED):
                seen.add(id(value))
                waiting += self._parts_of(value)

    def _parts_of(self, value: Any) -> list[Any]:
        if _is_array(value):
            self._note_array(value)
        elif type(value) in (list, tuple, set, dict):
            entries = list(value.values() if type(value) is dict else value)
            if len(entries) <= _LONGEST_WALKED and not all(map(_is_flat, entries)):
                return entries
            self.ready[id(value)] = copy.copy(value)
        elif isinstance(value, types.MethodType):
            return [value.__self__]
        elif hasattr(type(value), "__deepcopy__"):
            pass
        elif self._is_copied_by_its_attributes(value):
            return [vars(value)]
        elif not self._tries_to_copy(value):
            self.ready[id(value)] = value
        return []

    def _note_array(self, array: Any) -> None:
        is_mapped = isinstance(array, numpy.memmap)
        if is_mapped or array.nbytes > _LARGEST_COPIED_BYTES:
            self.ready[id(array)] = array
            is_numpy = isinstance(array, numpy.ndarray)
            if (is_mapped and array.flags.writeable) if is_numpy else array.is_shared():
                self.is_apart = False

    def _is_copied_by_its_attributes(self, value: Any) -> bool:
        if not hasattr(value, "__dict__") or isinstance(value, types.ModuleType):
            return False
        try:
            value.__reduce_ex__(4)
        except Exception:
            return False
        return True

    def _tries_to_copy(self, value: Any) -> bool:
        if type(value) not in self._can_copy:
            try:
                copy.deepcopy(value)
                self._can_copy[type(value)] = True
            except Exception:
                self._can_copy[type(value)] = False
        return self._can_copy[type(value)]
