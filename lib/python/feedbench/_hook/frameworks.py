"""Waits for the program to import a loader. Until then the hook loads nothing more, and costs nothing."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

# The adapter for each module that defines a loader, or that must not see the hook.
_ADAPTERS = {
    "torch.utils.data.dataloader": "pytorch",
    "torchdata.stateful_dataloader.stateful_dataloader": "torchdata",
    "torch._dynamo.trace_rules": "dynamo",
    "tensorflow.python.data.ops.iterator_ops": "tf_data",
    "feedbench._loader": "feedbench_loader",
}


class _Finder:
    def __init__(self, events_path: str) -> None:
        self._events_path = events_path
        self._waiting = set(_ADAPTERS)
        self._started = False

    def patch_loaded(self) -> None:
        for name in _ADAPTERS:
            if name in sys.modules:
                self._waiting.remove(name)
                self._patch(sys.modules[name])

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        """Lets the other finders find the module, and patches it once it has run."""
        if name not in self._waiting:
            return None
        self._waiting.remove(name)
        finders = (finder for finder in sys.meta_path if hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        # A loader that serves several modules, as a frozen program's does, is left alone.
        if spec is None or getattr(spec.loader, "name", None) != name:
            return spec
        loader: Any = spec.loader
        run = loader.exec_module

        def exec_module(module: ModuleType) -> None:
            del loader.exec_module
            run(module)
            self._patch(module)

        loader.exec_module = exec_module
        return spec

    def _patch(self, module: ModuleType) -> None:
        try:
            import importlib

            from . import events
        except Exception:
            return  # The watcher has ended, and taken the hook's files with it.
        if not self._started:
            self._started = True
            events.path = self._events_path
        try:
            importlib.import_module(".adapters." + _ADAPTERS[module.__name__], __package__).patch(module)
        except Exception as error:
            events.step_aside("patching " + module.__name__, error)


def install(events_path: str) -> None:
    finder = _Finder(events_path)
    sys.meta_path.insert(0, finder)
    finder.patch_loaded()


def uninstall() -> None:
    """Sends what is left, and puts back all that `install` has changed."""
    from . import consumer, events, fetching, patches

    consumer.flush_all()
    events.path = ""
    fetching.this_thread.meter = None
    patches.undo_all()
    sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, _Finder)]
