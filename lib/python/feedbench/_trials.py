"""Timed runs of a DataLoader's stand-ins, within a budget."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from . import _native, _stand_in
from ._hook import clock, shapes, traits
from ._measure import take_step
from ._paths import encode_paths
from .speedup import _loaders

# A budget is about this many trials long, with their starts and the making of copies.
_TRIALS_PER_BUDGET = 15
# An epoch that has been entered is finished if that takes no more than this many trials' time.
_LONGEST_TRIAL = 2
_HUNG_TRIALS = 2
_HUNG_SECONDS = 15


class Change(NamedTuple):
    """One step of advice, and the line of code that applies it."""

    kind: str
    figures: dict[str, Any]
    how: str

    @staticmethod
    def of(kind: str, framework: str, **figures: Any) -> "Change":
        return Change(kind, figures, _native.how_to(kind, figures, framework))


@dataclass(frozen=True)
class Variant:
    """One way to load, and the `changes` that lead to it."""

    name: str
    options: dict[str, Any]
    # The files that it reads, and the samples that it keeps to if those are known.
    files: Sequence[str] = ()
    samples: Sequence[int] = ()
    copies: Mapping[str, str] = field(default_factory=dict)
    decoder: Any = None
    cold: bool = False
    is_sped_up: bool = False
    changes: Sequence[Change] = ()
    builds_on: str = ""

    @property
    def swaps_images(self) -> bool:
        """If so, nothing that it loads may be kept: it runs in workers that cannot write."""
        return self.decoder is not None or bool(self.copies)


def _epochs_of(loader: Any, repeats: bool) -> Iterator[tuple[int, Any]]:
    """Each batch with its place in its epoch."""
    while True:
        is_empty = True
        for place, batch in enumerate(loader):
            is_empty = False
            yield place, batch
        if is_empty or not repeats:
            return


class Trials:
    def __init__(
        self,
        loader: Any,
        measurement: _native.Measurement,
        step_ms: float | None,
        seconds: float,
        deadline: float,
    ) -> None:
        self._loader = loader
        self._measurement = measurement
        self._step_ms = step_ms
        self._deadline = deadline
        self._took = 0.0
        self.seconds_each = seconds / _TRIALS_PER_BUDGET
        self.batch_bytes = 0
        self.rates: dict[str, list[float]] = {}
        self.waiting_share = 1.0

    def has_time(self, trials: int = 1) -> bool:
        return clock.now() + trials * max(self._took, self.seconds_each) <= self._deadline

    def timeout(self) -> float:
        """After which a worker counts as hung; 0 before the user's own loader has shown its pace."""
        return _HUNG_TRIALS * max(self._took, self.seconds_each) + _HUNG_SECONDS if self.rates else 0

    def gain(self, variant: Variant) -> float:
        """Of its slowest pass, over the fastest of what it builds on."""
        return min(self.rates[variant.name]) / max(self.rates[variant.builds_on])

    def run(self, variant: Variant) -> None:
        with _loaders.in_workers_only() if variant.is_sped_up else contextlib.nullcontext():
            self._run(variant)

    def _run(self, variant: Variant) -> None:
        started = clock.now()
        twin = _stand_in.loader_twin(self._loader).value
        if variant.decoder:
            traits.layers_of(twin.dataset)[-1].loader = variant.decoder
        once = len(variant.files) if variant.cold else 0
        copies = variant.copies if variant.swaps_images else None
        loader = _stand_in.loader_like(twin, variant.options, variant.samples, once, copies, self.timeout())
        if variant.swaps_images and variant.cold:
            next(iter(loader))  # If it writes, that shows before the trial has begun.
        workers = max(variant.options["num_workers"], 1)
        batches = _epochs_of(loader, repeats=not variant.cold)
        # Start-up is left out, except where reads ahead of the clock would spoil the proof of cold.
        for _ in zip(range(0 if variant.cold else workers), batches, strict=False):
            take_step(None, self._step_ms)
        waits = self._measurement.begin_trial(
            variant.name,
            [(kind, figures) for kind, figures, _ in variant.changes],
            "; ".join(dict.fromkeys(how for _, _, how in variant.changes if how)),
            variant.builds_on,
            workers,
            encode_paths(variant.files),
            variant.cold,
        )
        rate = self._time(batches, waits, self._stopper(workers))
        self._measurement.end_pass()  # While the workers live, since their CPU time counts.
        del batches, loader
        self._took = clock.now() - started
        self.rates.setdefault(variant.name, []).append(rate)

    def _stopper(self, workers: int) -> Callable[[int, int], bool]:
        """Workers deliver in rounds, and epochs start with a stall: a fair trial has whole ones of both."""
        began = clock.now()
        places: list[int] = []

        def should_stop(count: int, place: int) -> bool:
            places.append(place)
            elapsed = clock.now() - began
            if elapsed < self.seconds_each:
                return False
            entered_an_epoch = 0 in places[1:] or (places[0] == 0 and place < count - 1)
            if entered_an_epoch and elapsed < _LONGEST_TRIAL * self.seconds_each:
                return count % (max(places) + 1) == 0
            return count % workers == 0 or clock.now() > self._deadline

        return should_stop

    def _time(
        self,
        batches: Iterator[tuple[int, Any]],
        waits: _native.WaitProbe,
        should_stop: Callable[[int, int], bool],
    ) -> float:
        waits.begin_wait()
        for count, (place, batch) in enumerate(batches, 1):
            waits.end_wait()
            waits.count(shapes.images_in(batch))
            if count == 1:
                self.batch_bytes = max(self.batch_bytes, shapes.bytes_in(batch))
            take_step(waits, self._step_ms)
            if should_stop(count, place):
                break
            waits.begin_wait()
        if waits.images() == 0:
            raise _native.UsageError("the loader gives no batches")
        self.waiting_share = waits.waiting_share()
        return waits.images_per_s()
