"""Puts a meter around feedbench.Loader, whose threads keep their own times."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Iterator
from itertools import count
from types import ModuleType
from typing import Any

from .. import clock, events, patches, process
from ..consumer import LoaderMeter, timed_next
from ..events import guarded

_meters: weakref.WeakKeyDictionary[Any, LoaderMeter] = weakref.WeakKeyDictionary()


@guarded
def _meter_of(loader: Any, asked: float) -> LoaderMeter:
    if loader not in _meters:
        facts = {"ours": True, "line": process.users_line(sys._getframe()), "batch": loader.batch_size}
        _meters[loader] = LoaderMeter({**facts, **loader._facts()})
    _meters[loader].add_wait(clock.now() - asked)
    return _meters[loader]


@guarded
def _send_stages(loader: Any, meter: LoaderMeter) -> None:
    images, seconds = loader._stage_seconds()
    meter.describe()
    events.send("stages", loader=meter.number, images=images, seconds=seconds)


def _metered(loader: Any, batches: Iterator[Any], meter: LoaderMeter) -> Iterator[Any]:
    sent = clock.now()
    for place in count():
        try:
            batch = timed_next(meter, place == 0, next, batches)
        except StopIteration:
            break
        if clock.now() - sent > events.FLUSH_SECONDS:
            _send_stages(loader, meter)
            sent = clock.now()
        yield batch
        del batch
    _send_stages(loader, meter)


def _wrap_iter(original: Any) -> Any:
    def __iter__(self: Any) -> Any:
        asked = clock.now()
        batches = original(self)
        meter = _meter_of(self, asked)
        return batches if meter is None else _metered(self, batches, meter)

    return __iter__


def patch(module: ModuleType) -> None:
    """`module` is feedbench._loader."""
    patches.wrap(module.Loader, "__iter__", _wrap_iter)
    patches.on_undo(_meters.clear)
