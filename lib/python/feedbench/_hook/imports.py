"""Calls back when the program imports a module, without importing it any sooner."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any, Callable, Iterable


class ImportWatcher:
    """Calls `on_loaded` once for each of those modules: now if it is loaded, and else once it has run."""

    def __init__(self, names: Iterable[str], on_loaded: Callable[[ModuleType], None]) -> None:
        self._on_loaded = on_loaded
        names = list(names)
        loaded = [sys.modules[name] for name in names if name in sys.modules]
        self._waiting = {name for name in names if name not in sys.modules}
        sys.meta_path.insert(0, self)
        for module in loaded:
            on_loaded(module)

    def stop(self) -> None:
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        """Lets the other finders find the module."""
        if name not in self._waiting:
            return None
        self._waiting.remove(name)
        try:
            finders = (finder for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        finally:
            self._waiting.add(name)  # It may be looked for without being loaded.
        # A loader that serves several modules, as a frozen program's does, is left alone.
        if spec is None or getattr(spec.loader, "name", None) != name:
            return spec
        loader: Any = spec.loader
        run = loader.exec_module

        def exec_module(module: ModuleType) -> None:
            vars(loader).pop("exec_module", None)
            run(module)
            if name in self._waiting:
                self._waiting.remove(name)
                self._on_loaded(module)

        loader.exec_module = exec_module
        return spec
