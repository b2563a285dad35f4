"""A worker's side: what making each batch takes. Without workers, that is the training process."""

from __future__ import annotations

import os
import sys
import threading
from typing import Any, Callable, NamedTuple

from . import clock, dataset_waits, events, process, shapes
from .profiler import Profile

# Profiling and looking at memory are each spaced out to this share of the time.
_COST_SHARE = 0.004
_SECONDS_PER_EVENT = 1e-6
_MEMORY_SECONDS = 1.0
# The first profiles come sooner, since a disk's first burst may carry the very first.
_EARLY_PROFILES, _EARLY_SECONDS = 3, 1.5


class Begun(NamedTuple):
    at: float
    cpu: float
    profile: Profile | None
    collate: Any
    waits: dataset_waits.Waits


class FetchMeter:
    """Sums up the fetches for one loader. A worker does not know its loader's number."""

    def __init__(self, loader: int | None) -> None:
        self._loader = loader
        self._fetches = self._profiles = 0
        self._profile_at = self._memory_at = 0.0
        self._reset()

    def _reset(self) -> None:
        self._images = 0
        self._seconds = self._cpu_seconds = 0.0
        self._since, self._process_cpu = clock.now(), clock.process_cpu()

    def begin(self, fetcher: Any) -> Begun:
        now, collate, profile = clock.now(), fetcher.collate_fn, None
        waits = dataset_waits.Waits()
        if self._fetches > 0 and now >= self._profile_at and sys.getprofile() is None:
            profile = Profile(collate)
            fetcher.collate_fn = profile.collate
            profile.start()
        return Begun(now, clock.thread_cpu(), profile, collate, waits)

    @staticmethod
    def restore(fetcher: Any, begun: Begun) -> None:
        """Undoes `begin`, whatever happened since."""
        if begun.profile is not None:
            sys.setprofile(None)
            fetcher.collate_fn = begun.collate

    def end(self, begun: Begun, indices: Any, batch: Any) -> None:
        began, cpu, profile, _, waits = begun
        waits.end()
        if profile:
            profile.stop()
            waits.name_in(profile.steps)
        now = clock.now()
        self._fetches += 1
        if self._fetches == 1:  # It also paid for imports and caches.
            self._reset()
            return
        images = shapes.stacked_images_in(batch) or (
            len(indices) if isinstance(indices, list) else shapes.images_in(batch)
        )
        if profile:
            profile.samples.on_batch(batch, images)
        self._images += images
        self._seconds += now - began
        self._cpu_seconds += clock.thread_cpu() - cpu + waits.decoding_cpu
        if profile:
            self._profiles += 1
            pause = max(profile.events * _SECONDS_PER_EVENT / _COST_SHARE, events.FLUSH_SECONDS)
            self._profile_at = now + (
                min(pause, _EARLY_SECONDS) if self._profiles < _EARLY_PROFILES else pause
            )
        if profile or now - self._since > events.FLUSH_SECONDS:
            self._flush(now, profile)

    def _flush(self, now: float, profile: Profile | None) -> None:
        fields: dict[str, Any] = {}
        if profile:
            fields.update(
                steps={name: vars(step) for name, step in profile.steps.items()},
                samples=profile.samples.facts(),
                **profile.speedup_costs.fields(profile.steps),
            )
        if self._loader is None:
            fields.update(
                process_cpu_seconds=clock.process_cpu() - self._process_cpu,
                cpus=sorted(os.sched_getaffinity(0)),
            )
            if now >= self._memory_at:
                before = clock.thread_cpu()
                fields.update(private_bytes=process.private_bytes())
                if not dataset_waits.is_in_use():  # Its threads are no trap.
                    fields.update(threads=process.thread_count(), thread_pool=process.largest_thread_pool())
                self._memory_at = now + max((clock.thread_cpu() - before) / _COST_SHARE, _MEMORY_SECONDS)
        events.send(
            "fetches",
            loader=self._loader,
            images=self._images,
            seconds=self._seconds,
            cpu_seconds=self._cpu_seconds,
            **fields,
        )
        self._reset()


this_thread = threading.local()  # Its `meter` is that of the loader which it last asked for a batch.
_worker_meters: list[FetchMeter] = []
_end = events.guarded(FetchMeter.end)


@events.guarded
def _begin(fetcher: Any, is_in_worker: Callable[[], Any]) -> tuple[FetchMeter, Begun] | None:
    if getattr(this_thread, "is_fetching", False):
        return None  # A loader inside a data set.
    if is_in_worker() and not _worker_meters:
        _worker_meters.append(FetchMeter(None))
    meter = _worker_meters[0] if _worker_meters else getattr(this_thread, "meter", None)
    if meter is None:
        return None
    this_thread.is_fetching = True
    return meter, meter.begin(fetcher)


def timed_fetch(
    fetch: Callable[[Any, Any], Any], fetcher: Any, indices: Any, is_in_worker: Callable[[], Any]
) -> Any:
    """`fetch(fetcher, indices)`, as the making of one batch. `fetcher` has a `collate_fn`."""
    before = _begin(fetcher, is_in_worker)
    if before is None:
        return fetch(fetcher, indices)
    meter, begun = before
    try:
        batch = fetch(fetcher, indices)
    finally:
        meter.restore(fetcher, begun)
        this_thread.is_fetching = False
    _end(meter, begun, indices, batch)
    return batch


def forget_all() -> None:
    """In a forked child, the meters are the parent's."""
    _worker_meters.clear()
    this_thread.is_fetching = False


os.register_at_fork(after_in_child=forget_all)
