"""What the adapters have replaced, so that all of it can be put back."""

from __future__ import annotations

import functools
from typing import Any, Callable

_undoings: list[Callable[[], Any]] = []


def replace(owner: Any, name: str, value: Any) -> None:
    original = vars(owner)[name]
    setattr(owner, name, value)

    def undo() -> None:
        # Whoever has wrapped ours since keeps it, and it passes everything through.
        if vars(owner)[name] is value:
            setattr(owner, name, original)

    on_undo(undo)


def wrap(owner: Any, name: str, wrapper_of: Callable[[Any], Any]) -> None:
    original = vars(owner)[name]
    replace(owner, name, functools.wraps(original)(wrapper_of(original)))


def on_undo(undo: Callable[[], Any]) -> None:
    _undoings.append(undo)


def undo_all() -> None:
    while _undoings:
        _undoings.pop()()
