"""Where the DataLoader is taken over: around each worker's loop, and around each batch without workers."""

import contextlib
import functools
import inspect
import queue
import sys
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from importlib import import_module
from types import ModuleType
from typing import Any

from .. import _heap
from . import _install, _slots, _summary
from ._read_ahead import FileReadAhead
from ._steps import note, settings, tally

# A worker that has had nothing to do for this long gives its free slots' memory back.
_IDLE_SECONDS = 1.0

_stock_loops: dict[str, Callable[..., Any]] = {}


def _indices_in(task: Any) -> list[Any] | None:
    return task[1] if type(task) is tuple and len(task) == 2 and isinstance(task[1], list) else None


class _Worker:
    """Stands in for both of a worker's queues."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        from . import _batches, _handover

        self._tasks, self._results = arguments["index_queue"], arguments["data_queue"]
        self._is_batched = arguments["auto_collation"]
        self._taken_early: deque[Any] = deque()
        self._files = FileReadAhead(arguments["dataset"], self._later_batches)
        self._handover, self._envelope = _handover.STEP, _handover.Envelope
        collate = sys.modules["torch.utils.data._utils.collate"]
        self._batches = _batches.Batches(
            arguments["dataset"], arguments["collate_fn"] is collate.default_collate
        )
        try:
            self._batches.pool.take(1)
        except (OSError, RuntimeError) as error:
            note(self._handover.name, f"there is no anonymous shared memory ({error})")
            return
        _batches.current = self._batches
        ours = _batches.stacking_like(collate.collate_tensor_fn)
        for kind, function in list(collate.default_collate_fn_map.items()):
            if function is collate.collate_tensor_fn:
                collate.default_collate_fn_map[kind] = ours

    def __getattr__(self, name: str) -> Any:
        return getattr(self._results, name)

    def _later_batches(self) -> list[list[Any]]:
        try:
            while True:
                self._taken_early.append(self._tasks.get_nowait())
        except queue.Empty:
            return list(filter(None, map(_indices_in, self._taken_early)))

    def get(self, timeout: float) -> Any:
        try:
            task = (
                self._taken_early.popleft()
                if self._taken_early
                else self._tasks.get(timeout=min(timeout, _IDLE_SECONDS))
            )
        except queue.Empty:
            self._batches.pool.free_idle_pages()
            raise
        if self._is_batched and (indices := _indices_in(task)):
            self._batches.begin(len(indices))
            self._files.begin(indices)
        return task

    def put(self, result: Any) -> None:
        self._batches.end()
        self._files.end()
        if self._handover.is_on():
            self._handover.take(int(type(result[0]) is int))
            try:
                result = self._envelope(result, self._batches)
            except Exception:
                # Slots may have been lent in a message that never leaves. PyTorch has its own words for this.
                self._batches.pool.slots.clear()
        self._results.put(result)


class _WorkerLoop:
    """A spawned worker unpickles it, and so gets the speed-up without any help from the program."""

    def __init__(self, module: str, defined_in: str) -> None:
        self._module, self._defined_in = module, defined_in

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_inherited": (settings.approximate, dict(tally.reasons))}

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if inherited := vars(self).get("_inherited"):
            settings.approximate, tally.reasons = inherited
        stock = _stock_loops.get(self._module) or import_module(self._defined_in)._worker_loop
        bound = inspect.signature(stock).bind(*arguments, **keywords)
        _summary.mark_as_used()
        _heap.keep_freed_memory()
        settings.is_loading = True
        _install.patch_transforms()
        bound.arguments["index_queue"] = bound.arguments["data_queue"] = _Worker(bound.arguments)
        return stock(*bound.args, **bound.kwargs)


def _replace_loop(owner: ModuleType) -> None:
    stock = owner._worker_loop
    needed = {"dataset", "index_queue", "data_queue", "auto_collation", "collate_fn"}
    if not needed <= inspect.signature(stock).parameters.keys():
        raise TypeError("the worker's loop has other parameters")
    _stock_loops[owner.__name__] = stock
    vars(owner)["_worker_loop"] = _WorkerLoop(owner.__name__, stock.__module__)


def _unmap_after_shutdown(kind: Any) -> None:
    stock, forget = kind._shutdown_workers, _slots.forget  # It may run while Python ends.

    @functools.wraps(stock)
    def _shutdown_workers(self: Any) -> None:
        try:
            stock(self)
        finally:
            for worker in getattr(self, "_workers", ()):
                forget(worker._popen and worker._popen.pid)

    kind._shutdown_workers = _shutdown_workers


def _take_over_batches_without_workers(kind: Any) -> None:
    stock_data, stock_index = kind._next_data, kind._next_index
    read_aheads: weakref.WeakKeyDictionary[Any, FileReadAhead] = weakref.WeakKeyDictionary()

    def _next_index(self: Any) -> Any:
        indices = stock_index(self)
        if self in read_aheads and self._auto_collation and isinstance(indices, list):
            read_aheads[self].begin(indices)
        return indices

    @functools.wraps(stock_data)
    def _next_data(self: Any) -> Any:
        if settings.is_loading:  # A loader inside a data set, or on another thread.
            return stock_data(self)
        _install.patch_transforms()
        if self not in read_aheads:
            tally.epochs += 1
            _summary.mark_as_used()
            # Asking the sampler for more might move its random draws before the program's.
            read_aheads[self] = FileReadAhead(self._dataset, list)
        settings.is_loading = True
        try:
            return stock_data(self)
        finally:
            settings.is_loading = False
            read_aheads[self].end()

    kind._next_data, kind._next_index = _next_data, _next_index


def patch_dataloader(module: ModuleType) -> None:
    _unmap_after_shutdown(module._MultiProcessingDataLoaderIter)
    _take_over_batches_without_workers(module._SingleProcessDataLoaderIter)
    _replace_loop(module._utils.worker)


@contextlib.contextmanager
def in_workers_only() -> Iterator[None]:
    """For a trial: only the workers that start meanwhile are sped up, and nothing stays patched."""
    module = sys.modules["torch.utils.data.dataloader"]
    iterator, worker = module._MultiProcessingDataLoaderIter, module._utils.worker
    shutdown, loop = iterator._shutdown_workers, worker._worker_loop
    _unmap_after_shutdown(iterator)
    _replace_loop(worker)
    try:
        yield
    finally:
        iterator._shutdown_workers, worker._worker_loop = shutdown, loop
        tally.clear()
        tally.reasons.clear()


def patch_stateful_dataloader(module: ModuleType) -> None:
    _unmap_after_shutdown(module._StatefulMultiProcessingDataLoaderIter)
    _take_over_batches_without_workers(module._StatefulSingleProcessDataLoaderIter)
    _replace_loop(module)
