"""The way back to `feedbench watch`, and stepping aside. docs/architecture.md lists the events."""

from __future__ import annotations

import functools
import os
from typing import Any, Callable

# It rises when a field goes, or changes its meaning. lib/watch/hook_events.h has the same number.
VERSION = 1
FLUSH_SECONDS = 0.5

path = ""  # Empty while the hook is off.
# Sets what torch.compile does with this thread's next calls, and returns what it did before.
set_compiler: Callable[[Any], Any] | None = None


def send(kind: str, **fields: Any) -> None:
    """Appends one line. No descriptor stays open, since programs fork and close them."""
    import json

    line = json.dumps({"version": VERSION, "kind": kind, "pid": os.getpid(), **fields}) + "\n"
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
    try:
        os.write(descriptor, line.encode())
    finally:
        os.close(descriptor)


def step_aside(where: str, error: Exception) -> None:
    """Turns the hook off in this process. The error's text may hold names, so only its type is told."""
    global path
    try:
        if path:
            send("surprise", where=where, error=type(error).__name__)
    except Exception:
        pass  # The watcher has gone, or its disk is full.
    path = ""


def guarded(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, which now never raises an Exception, and returns None once the hook is off."""

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        if not path:
            return None
        switch = set_compiler
        compiler = switch(None) if switch else None
        try:
            return function(*arguments)
        except Exception as error:
            step_aside(function.__name__, error)
            return None
        finally:
            if switch:
                switch(compiler)

    return call
