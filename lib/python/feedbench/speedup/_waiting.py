"""Tells whether this thread waits for its files, or finds them in the page cache."""

import resource
import time

import numpy as np
from numpy.typing import NDArray

# It has slept this often, and on this share of the files and of the time.
_LEAST_SLEEPS, _LEAST_SHARE = 4, 0.25
_WINDOW_FILES = 64


def _sleeps_seconds_and_cpu() -> NDArray[np.float64]:
    return np.array(
        [resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw, time.monotonic(), time.thread_time()]
    )


class WaitMeter:
    def __init__(self) -> None:
        self._window, self._files = np.zeros(3), 0
        self.resume()

    def resume(self) -> None:
        """What the thread did since the last call does not count."""
        self._since = _sleeps_seconds_and_cpu()

    def is_waiting(self, new_files: int) -> bool:
        before = self._since
        self.resume()
        self._window += self._since - before
        self._files += new_files
        sleeps, seconds, cpu_seconds = self._window.tolist()
        is_waiting: bool = (
            sleeps >= max(_LEAST_SLEEPS, _LEAST_SHARE * self._files)
            and cpu_seconds <= (1 - _LEAST_SHARE) * seconds
        )
        if is_waiting or self._files >= _WINDOW_FILES:
            self._window, self._files = np.zeros(3), 0
        return is_waiting
