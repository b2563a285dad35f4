"""A worker's side: what making each batch takes. Without workers, that is the training process."""

from __future__ import annotations

import os
import sys
from time import monotonic, process_time, thread_time
from typing import Any, NamedTuple

from . import channel, own_dataset, process, shapes
from .profiler import Profile

# Profiling and looking at memory are each spaced out to this share of the time.
_COST_SHARE = 0.004
_SECONDS_PER_EVENT = 1e-6
_MEMORY_SECONDS = 1.0


class Begun(NamedTuple):
    at: float
    cpu: float
    profile: Profile | None
    collate: Any
    waits: own_dataset.Waits


class FetchMeter:
    """Sums up the fetches for one loader. A worker does not know its loader's number."""

    def __init__(self, loader: int | None) -> None:
        self._loader = loader
        self._fetches = 0
        self._profile_at = self._memory_at = 0.0
        self._reset()

    def _reset(self) -> None:
        self._images = 0
        self._seconds = self._cpu_seconds = 0.0
        self._since, self._process_cpu = monotonic(), process_time()

    def begin(self, fetcher: Any) -> Begun:
        now, collate, profile = monotonic(), fetcher.collate_fn, None
        waits = own_dataset.Waits()
        if self._fetches > 0 and now >= self._profile_at and sys.getprofile() is None:
            profile = Profile(collate)
            fetcher.collate_fn = profile.collate
            profile.start()
        return Begun(now, thread_time(), profile, collate, waits)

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
        now = monotonic()
        self._fetches += 1
        if self._fetches == 1:  # It also paid for imports and caches.
            self._reset()
            return
        images = shapes.stacked_images_in(batch) or (
            len(indices) if isinstance(indices, list) else shapes.images_in(batch)
        )
        self._images += images
        self._seconds += now - began
        self._cpu_seconds += thread_time() - cpu + waits.decoding_cpu
        if profile:
            self._profile_at = now + max(
                profile.events * _SECONDS_PER_EVENT / _COST_SHARE, channel.FLUSH_SECONDS
            )
        if profile or now - self._since > channel.FLUSH_SECONDS:
            self._flush(now, profile)

    def _flush(self, now: float, profile: Profile | None) -> None:
        fields: dict[str, Any] = {}
        if profile:
            fields.update(steps={name: vars(step) for name, step in profile.steps.items()})
        if self._loader is None:
            fields.update(
                process_cpu_seconds=process_time() - self._process_cpu, cpus=sorted(os.sched_getaffinity(0))
            )
            if now >= self._memory_at:
                before = thread_time()
                fields.update(private_bytes=process.private_bytes())
                if not own_dataset.is_in_use():  # Its threads are no trap.
                    fields.update(threads=process.thread_count())
                self._memory_at = now + max((thread_time() - before) / _COST_SHARE, _MEMORY_SECONDS)
        channel.send(
            "fetches",
            loader=self._loader,
            images=self._images,
            seconds=self._seconds,
            cpu_seconds=self._cpu_seconds,
            **fields,
        )
        self._reset()
