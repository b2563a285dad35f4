"""Waits for the program to import a loader. Until then the hook loads nothing more, and costs nothing."""

from __future__ import annotations

from .imports import ImportWatcher

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

# The adapter for each module that defines a loader, or that must not see the hook.
_ADAPTERS = {
    "torch.utils.data.dataloader": "pytorch",
    "torchdata.stateful_dataloader.stateful_dataloader": "torchdata",
    "torch._dynamo.trace_rules": "dynamo",
    "tensorflow.python.data.ops.iterator_ops": "tf_data",
    "feedbench._loader": "feedbench_loader",
}


_watchers: list[ImportWatcher] = []


def install(events_path: str) -> None:
    paths = [events_path]

    def patch(module: ModuleType) -> None:
        try:
            import importlib

            from . import events
        except Exception:
            return  # The watcher has ended, and taken the hook's files with it.
        if paths:  # Only once: the hook may have stepped aside since.
            events.path = paths.pop()
        try:
            importlib.import_module(".adapters." + _ADAPTERS[module.__name__], __package__).patch(module)
        except Exception as error:
            events.step_aside("patching " + module.__name__, error)

    _watchers.append(ImportWatcher(_ADAPTERS, patch))


def uninstall() -> None:
    """Sends what is left, and puts back all that `install` has changed."""
    from . import consumer, events, fetching, patches

    consumer.flush_all()
    events.path = ""
    fetching.this_thread.meter = None
    patches.undo_all()
    while _watchers:
        _watchers.pop().stop()
