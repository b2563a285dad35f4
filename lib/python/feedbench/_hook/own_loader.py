"""Puts a meter around feedbench.Loader, whose threads keep their own times."""

from __future__ import annotations

import functools
import sys
import weakref
from collections.abc import Iterator
from time import monotonic
from types import ModuleType
from typing import Any

from . import channel, process
from .channel import guarded
from .consumer import LoaderMeter

_meters: weakref.WeakKeyDictionary[Any, LoaderMeter] = weakref.WeakKeyDictionary()


@guarded
def _meter_of(loader: Any, asked: float) -> LoaderMeter:
    if loader not in _meters:
        facts = {"ours": True, "line": process.users_line(sys._getframe()), "batch": loader.batch_size}
        _meters[loader] = LoaderMeter({**facts, **loader._facts()})
    _meters[loader].add_wait(monotonic() - asked)
    return _meters[loader]


@guarded
def _send_stages(loader: Any, meter: LoaderMeter) -> None:
    images, seconds = loader._stage_seconds()
    meter.describe()
    channel.send("stages", loader=meter.number, images=images, seconds=seconds)


_add_batch = guarded(LoaderMeter.add_batch)
_end_epoch = guarded(LoaderMeter.end_epoch)


def _metered(loader: Any, batches: Iterator[Any], meter: LoaderMeter) -> Iterator[Any]:
    is_first = True
    sent = asked = monotonic()
    for batch in batches:
        _add_batch(meter, asked, monotonic(), batch, is_first)
        is_first = False
        if asked - sent > channel.FLUSH_SECONDS:
            _send_stages(loader, meter)
            sent = asked
        yield batch
        del batch
        asked = monotonic()
    _end_epoch(meter, asked, monotonic())
    _send_stages(loader, meter)


def patch(module: ModuleType) -> None:
    """`module` is feedbench._loader."""
    original = module.Loader.__iter__

    @functools.wraps(original)
    def __iter__(self: Any) -> Any:
        asked = monotonic()
        batches = original(self)
        meter = _meter_of(self, asked)
        return batches if meter is None else _metered(self, batches, meter)

    module.Loader.__iter__ = __iter__
