"""Puts meters around PyTorch's DataLoader. Each wrapper passes on what it is given, and gets."""

from __future__ import annotations

import sys
import weakref
from types import ModuleType
from typing import Any

from .. import clock, events, fetching, patches, process, traits
from ..consumer import LoaderMeter, timed_next
from ..events import guarded
from ..fetching import FetchMeter

# By id, since a subclass need not be hashable, and nothing may be stored in the objects themselves.
_origins: dict[int, tuple[str, str]] = {}  # The line that made each loader, and the framework.
_meters: dict[int, tuple[LoaderMeter, FetchMeter]] = {}


def _remember(table: dict[int, Any], owner: Any, value: Any) -> None:
    table[id(owner)] = value
    weakref.finalize(owner, table.pop, id(owner), None)


def _facts_of(loader: Any) -> dict[str, Any]:
    dataset, batches = loader.dataset, loader.batch_sampler
    sampler = getattr(batches, "sampler", loader.sampler)
    is_iterable = isinstance(dataset, sys.modules["torch.utils.data"].IterableDataset)
    size = getattr(batches, "batch_size", None)
    line, framework = _origins.get(id(loader)) or ("", traits.framework_on(sys._getframe()))
    return {
        "ours": False,
        "line": line,
        "traits": traits.of_loader(loader, framework),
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
def _note_origin(loader: Any) -> None:
    if id(loader) not in _origins:
        frame = sys._getframe()
        _remember(_origins, loader, (process.users_line(frame), traits.framework_on(frame)))


@guarded
def _meter_iterator(iterator: Any, loader: Any) -> None:
    if id(loader) not in _meters:
        meter = LoaderMeter(_facts_of(loader))
        _remember(_meters, loader, (meter, FetchMeter(meter.number)))
    _remember(_meters, iterator, _meters[id(loader)])


@guarded
def _add_start(loader: Any, iterator: Any, asked: float) -> None:
    answered = clock.now()
    if id(iterator) not in _meters:  # Its persistent workers are older than the hook.
        _meter_iterator(iterator, loader)
    _meters[id(loader)][0].add_wait(answered - asked)


@guarded
def _before_batch(iterator: Any) -> tuple[LoaderMeter, bool] | None:
    if id(iterator) not in _meters:
        return None
    meter, fetching.this_thread.meter = _meters[id(iterator)]
    is_first = iterator._num_yielded == 0
    if is_first:
        meter.describe()
        events.send(
            "workers", loader=meter.number, pids=[worker.pid for worker in getattr(iterator, "_workers", ())]
        )
    return meter, is_first


def _is_in_worker() -> bool:
    return sys.modules["torch.utils.data"].get_worker_info() is not None


def _wrap_next(original: Any) -> Any:
    def __next__(self: Any) -> Any:
        before = _before_batch(self)
        return original(self) if before is None else timed_next(before[0], before[1], original, self)

    return __next__


def _wrap_fetch(original: Any) -> Any:
    def fetch(self: Any, possibly_batched_index: Any) -> Any:
        return fetching.timed_fetch(original, self, possibly_batched_index, _is_in_worker)

    return fetch


def wrap_iter(original: Any) -> Any:
    def __iter__(self: Any) -> Any:
        asked = clock.now()
        iterator = original(self)
        _add_start(self, iterator, asked)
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
        (module.DataLoader, "__iter__", wrap_iter),
        (fetch._MapDatasetFetcher, "fetch", _wrap_fetch),
        (fetch._IterableDatasetFetcher, "fetch", _wrap_fetch),
    ]
    for owner, name, _ in wanted:
        getattr(owner, name)
    context = module.DataLoader.multiprocessing_context

    # The constructor sets this. Lightning inspects and replaces the constructor itself.
    def set_context(self: Any, value: Any) -> None:
        _note_origin(self)
        context.fset(self, value)

    patches.replace(module.DataLoader, "multiprocessing_context", context.setter(set_context))
    for owner, name, wrapper_of in wanted:
        patches.wrap(owner, name, wrapper_of)
    patches.on_undo(_meters.clear)
