"""The training loop's side: how long it waits for each batch, and how long it works on it."""

from __future__ import annotations

import atexit
import itertools
import os
import weakref
from typing import Any, Callable

from . import clock, events, process, shapes

# More batches of other loaders than this between two of one are a pause, such as validation.
_INTERLEAVED_BATCHES = 2

_numbers = itertools.count()
_meters: weakref.WeakSet[LoaderMeter] = weakref.WeakSet()


class _AllLoaders:
    batches = 0
    evaluation_batches = 0
    waited = 0.0


class LoaderMeter:
    """Times one loader. `facts` describe it."""

    def __init__(
        self, facts: dict[str, Any], is_training: Callable[[], bool] = process.computes_gradients
    ) -> None:
        self._is_training = is_training
        self.number = next(_numbers)
        self._facts = facts
        self._described = False
        self._rows: list[tuple[float, float, float | None, int, bool, float]] = []
        self._cpu = 0.0
        self._gradients = True
        self._batch_bytes = 0
        self._flushed = 0.0
        self._answered: float | None = None
        self._seen = (0, 0, 0.0)
        # What an epoch's end and the next one's start took belongs to its first batch.
        self._carried_wait = 0.0
        self._carried_step: float | None = None
        _meters.add(self)

    def describe(self) -> None:
        if not self._described:
            self._described = True
            events.send(
                "loader",
                loader=self.number,
                rank=process.rank(),
                versions=process.versions(),
                shm_bytes=process.shared_memory_bytes(),
                visible_gpus=os.environ.get("CUDA_VISIBLE_DEVICES"),
                **self._facts,
            )

    def add_wait(self, seconds: float) -> None:
        self._carried_wait += seconds

    def add_batch(self, asked: float, answered: float, batch: Any, is_first: bool) -> None:
        step = self._carried_step if is_first else self._step_until(asked)
        gradients = self._is_training()
        if gradients != self._gradients:
            self.flush()
            self._gradients = gradients
        if is_first or not self._batch_bytes:
            self._batch_bytes = max(self._batch_bytes, shapes.bytes_in(batch))
        images = shapes.images_in(batch) if self._facts["batch"] is None else self._count(batch)
        cpu_before, self._cpu = self._cpu, clock.thread_cpu()
        # What ran between two epochs is not the loop's.
        cpu = 0.0 if is_first else max(self._cpu - cpu_before, 0.0)
        self._rows.append((answered, answered - asked + self._carried_wait, step, images, is_first, cpu))
        self._carried_wait, self._carried_step = 0.0, None
        _AllLoaders.batches += 1
        _AllLoaders.evaluation_batches += not gradients
        _AllLoaders.waited += answered - asked
        self._seen = (_AllLoaders.batches, _AllLoaders.evaluation_batches, _AllLoaders.waited)
        self._answered = answered
        if answered - self._flushed > events.FLUSH_SECONDS:
            self.flush()

    def end_epoch(self, asked: float, answered: float) -> None:
        if self._answered is not None:
            self._carried_step = self._step_until(asked)
            self._carried_wait += answered - asked
            self._answered = None
        self.flush()

    def flush(self) -> None:
        self._flushed = clock.now()
        rows, self._rows = self._rows, []
        if not rows:
            return
        self.describe()
        events.send(
            "batches",
            loader=self.number,
            gradients=self._gradients,
            rows=rows,
            batch_bytes=self._batch_bytes,
            resident_bytes=process.resident_bytes(),
            uses_gpu=process.uses_gpu(),
        )

    def forget(self) -> None:
        self._rows, self._described = [], False

    def _count(self, batch: Any) -> int:
        """A batch whose images cannot be found counts as a full one."""
        images = shapes.stacked_images_in(batch)
        return int(self._facts["batch"]) if images is None else images

    def _step_until(self, asked: float) -> float | None:
        """None if the loop did something else meanwhile."""
        batches, evaluation_batches, waited = self._seen
        if (
            self._answered is None
            or _AllLoaders.batches - batches > _INTERLEAVED_BATCHES
            or _AllLoaders.evaluation_batches > evaluation_batches
        ):
            return None
        # A loop over two loaders waits for both.
        for_others = _AllLoaders.waited - waited
        self._carried_wait += for_others
        return max(asked - self._answered - for_others, 0.0)

    def __del__(self) -> None:
        _flush(self)


_flush = events.guarded(LoaderMeter.flush)
_add_batch = events.guarded(LoaderMeter.add_batch)
_end_epoch = events.guarded(LoaderMeter.end_epoch)


def timed_next(meter: LoaderMeter, is_first: bool, get_next: Callable[[Any], Any], iterator: Any) -> Any:
    """`get_next(iterator)`, as the loop's wait for a batch. It gives and raises what that does."""
    asked = clock.now()
    try:
        batch = get_next(iterator)
    except StopIteration:
        _end_epoch(meter, asked, clock.now())
        raise
    _add_batch(meter, asked, clock.now(), batch, is_first)
    return batch


def flush_all() -> None:
    for meter in list(_meters):
        _flush(meter)


def forget_all() -> None:
    """In a forked child, what is waiting to be sent is the parent's."""
    for meter in list(_meters):
        meter.forget()


atexit.register(flush_all)
os.register_at_fork(after_in_child=forget_all)
