"""The steps that can be taken over: when each is checked, whether it is still trusted, and its counts."""

import os
import platform
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field

# A step is compared with its library on these uses of each of its variants, and then at this interval.
_EARLY_CHECKS = (1, 16, 256)
_CHECK_INTERVAL = 1024


@dataclass
class Settings:
    approximate: bool = False
    is_loading: bool = False  # Always in a worker, and otherwise while a batch is made.


@dataclass
class Tally:
    """Each counts by a step's name."""

    taken: Counter[str] = field(default_factory=Counter)
    left: Counter[str] = field(default_factory=Counter)  # Its arguments did not suit.
    checked: Counter[str] = field(default_factory=Counter)
    reasons: dict[str, str] = field(default_factory=dict)  # Why something is left altogether.
    epochs: int = 0  # Without workers.

    def add(self, other: "Tally") -> None:
        self.taken += other.taken
        self.left += other.left
        self.checked += other.checked
        self.reasons |= other.reasons

    def clear(self) -> None:
        for counts in (self.taken, self.left, self.checked):
            counts.clear()
        self.epochs = 0


settings = Settings()
tally = Tally()
os.register_at_fork(after_in_child=tally.clear)


def note(name: str, why_left: str) -> None:
    tally.reasons.setdefault(name, why_left)


class Step:
    def __init__(self, name: str, *, uses_floats: bool = False) -> None:
        self.name = name
        # Elsewhere, compilers fuse the libraries' products and sums, each in its own way.
        self._suits_this_cpu = not uses_floats or platform.machine() == "x86_64"
        self._uses: Counter[Hashable] = Counter()

    def is_on(self) -> bool:
        if not settings.is_loading or self.name in tally.reasons:
            return False
        if not self._suits_this_cpu:
            note(self.name, "its last bit is known only on x86-64")
        return self._suits_this_cpu

    def take(self, count: int = 1) -> None:
        tally.taken[self.name] += count

    def leave(self) -> None:
        tally.left[self.name] += 1

    def is_check_due(self, variant: Hashable = None) -> bool:
        uses = self._uses[variant] = self._uses[variant] + 1
        return uses in _EARLY_CHECKS or uses % _CHECK_INTERVAL == 0

    def passes(self, is_the_same: bool, otherwise: str = "a check found a difference") -> bool:
        """Takes a check's outcome. After a failed one, the library does this step again."""
        tally.checked[self.name] += 1
        if not is_the_same:
            note(self.name, otherwise)
        return is_the_same
