"""What a worker waits for when feedbench.Dataset reads and decodes ahead of it, on other threads."""

from __future__ import annotations

import sys

from . import clock
from .profiler import DECODE, READ, REST, Step


def _totals() -> tuple[float, float] | None:
    module = sys.modules.get("feedbench._dataset")
    totals: tuple[float, float] | None = module.waited_and_starved_seconds() if module else None
    return totals


def is_in_use() -> bool:
    return _totals() is not None


class Waits:
    """From its making until `end`. Waiting for the decoder counts as its time on a CPU, or in the queue for one."""

    def __init__(self) -> None:
        self._before = _totals()
        self._others_cpu = clock.process_cpu() - clock.thread_cpu()
        self.reading = self.decoding = self.decoding_cpu = 0.0

    def end(self) -> None:
        now = _totals()
        if self._before is None or now is None:
            return
        waited, starved = (max(late - early, 0) for late, early in zip(now, self._before))
        self.reading = min(waited, starved)
        self.decoding = waited - self.reading
        self.decoding_cpu = min(
            self.decoding, max(clock.process_cpu() - clock.thread_cpu() - self._others_cpu, 0)
        )

    def name_in(self, steps: dict[str, Step]) -> None:
        if self._before is None:
            return
        rest, read, decode = (steps.setdefault(name, Step()) for name in (REST, READ, DECODE))
        rest.seconds = max(rest.seconds - self.reading - self.decoding, rest.cpu_seconds)
        read.seconds += self.reading
        decode.seconds += self.decoding
        decode.cpu_seconds += self.decoding_cpu
        decode.queued_seconds += self.decoding - self.decoding_cpu
