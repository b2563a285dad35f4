"""Puts meters around PyTorch's DataLoader. Each wrapper passes on what it is given, and gets."""

from __future__ import annotations

import functools
import os
import sys
import threading
import weakref
from time import monotonic
from types import ModuleType
from typing import Any

from . import channel, process
from .channel import guarded
from .consumer import LoaderMeter
from .fetching import FetchMeter

# By id, since a subclass need not be hashable, and nothing may be stored in the objects themselves.
_lines: dict[int, str] = {}
_meters: dict[int, tuple[LoaderMeter, FetchMeter]] = {}
_worker_meters: list[FetchMeter] = []
_this_thread = threading.local()


def _remember(table: dict[int, Any], owner: Any, value: Any) -> None:
    table[id(owner)] = value
    weakref.finalize(owner, table.pop, id(owner), None)


def _facts_of(loader: Any) -> dict[str, Any]:
    dataset, batches = loader.dataset, loader.batch_sampler
    sampler = getattr(batches, "sampler", loader.sampler)
    is_iterable = isinstance(dataset, sys.modules["torch.utils.data"].IterableDataset)
    size = getattr(batches, "batch_size", None)
    return {
        "ours": False,
        "line": _lines.get(id(loader), ""),
        "dataset": type(dataset).__name__,
        "samples": len(dataset) if not is_iterable and hasattr(dataset, "__len__") else None,
        "batch": size if isinstance(size, int) else None,
        "workers": loader.num_workers,
        "prefetch": (getattr(loader, "prefetch_factor", None) or 2) if loader.num_workers else 0,
        "persistent": bool(getattr(loader, "persistent_workers", False)),
        "shuffled": type(sampler).__name__ != "SequentialSampler"
        and getattr(sampler, "shuffle", True) is not False,
    }


@guarded
def _note_line(loader: Any) -> None:
    if id(loader) not in _lines:
        _remember(_lines, loader, process.users_line(sys._getframe()))


@guarded
def _meter_iterator(iterator: Any, loader: Any) -> None:
    if id(loader) not in _meters:
        meter = LoaderMeter(_facts_of(loader))
        _remember(_meters, loader, (meter, FetchMeter(meter.number)))
    _remember(_meters, iterator, _meters[id(loader)])


@guarded
def _add_start(loader: Any, asked: float) -> None:
    if id(loader) in _meters:
        _meters[id(loader)][0].add_wait(monotonic() - asked)


@guarded
def _before_batch(iterator: Any) -> tuple[LoaderMeter, bool, float] | None:
    if id(iterator) not in _meters:
        return None
    meter, _this_thread.fetches = _meters[id(iterator)]
    is_first = iterator._num_yielded == 0
    if is_first:
        meter.describe()
        channel.send(
            "workers", loader=meter.number, pids=[worker.pid for worker in getattr(iterator, "_workers", ())]
        )
    return meter, is_first, monotonic()


@guarded
def _before_fetch(fetcher: Any) -> tuple[FetchMeter, Any] | None:
    if getattr(_this_thread, "is_fetching", False):
        return None  # A loader inside a data set.
    if sys.modules["torch.utils.data"].get_worker_info() is None:
        meter = getattr(_this_thread, "fetches", None)
    else:
        if not _worker_meters:
            _worker_meters.append(FetchMeter(None))
        meter = _worker_meters[0]
    if meter is None:
        return None
    _this_thread.is_fetching = True
    return meter, meter.begin(fetcher)


_add_batch = guarded(LoaderMeter.add_batch)
_end_epoch = guarded(LoaderMeter.end_epoch)
_end_fetch = guarded(FetchMeter.end)


def _wrap_next(original: Any) -> Any:
    def __next__(self: Any) -> Any:
        before = _before_batch(self)
        if before is None:
            return original(self)
        meter, is_first, asked = before
        try:
            batch = original(self)
        except StopIteration:
            _end_epoch(meter, asked, monotonic())
            raise
        _add_batch(meter, asked, monotonic(), batch, is_first)
        return batch

    return __next__


def _wrap_fetch(original: Any) -> Any:
    def fetch(self: Any, possibly_batched_index: Any) -> Any:
        before = _before_fetch(self)
        if before is None:
            return original(self, possibly_batched_index)
        meter, begun = before
        try:
            batch = original(self, possibly_batched_index)
        finally:
            meter.restore(self, begun)
            _this_thread.is_fetching = False
        _end_fetch(meter, begun, possibly_batched_index, batch)
        return batch

    return fetch


def _wrap_iter(original: Any) -> Any:
    def __iter__(self: Any) -> Any:
        asked = monotonic()
        iterator = original(self)
        _add_start(self, asked)
        return iterator

    return __iter__


def _wrap_iterator_init(original: Any) -> Any:
    def __init__(self: Any, loader: Any, *arguments: Any, **keywords: Any) -> None:
        original(self, loader, *arguments, **keywords)
        _meter_iterator(self, loader)

    return __init__


def patch(module: ModuleType) -> None:
    """`module` is torch.utils.data.dataloader. Nothing is changed unless all is as expected."""
    fetch = sys.modules["torch.utils.data._utils.fetch"]
    wanted = [
        (module._BaseDataLoaderIter, "__init__", _wrap_iterator_init),
        (module._BaseDataLoaderIter, "__next__", _wrap_next),
        (module.DataLoader, "__iter__", _wrap_iter),
        (fetch._MapDatasetFetcher, "fetch", _wrap_fetch),
        (fetch._IterableDatasetFetcher, "fetch", _wrap_fetch),
    ]
    originals = [getattr(owner, name) for owner, name, _ in wanted]
    context = module.DataLoader.multiprocessing_context

    # The constructor sets this. Lightning inspects and replaces the constructor itself.
    def set_context(self: Any, value: Any) -> None:
        _note_line(self)
        context.fset(self, value)

    module.DataLoader.multiprocessing_context = context.setter(set_context)
    for (owner, name, wrap), original in zip(wanted, originals):
        setattr(owner, name, functools.wraps(original)(wrap(original)))
    os.register_at_fork(after_in_child=_forget_parents_meters)


def _forget_parents_meters() -> None:
    _worker_meters.clear()
    _this_thread.is_fetching = False
