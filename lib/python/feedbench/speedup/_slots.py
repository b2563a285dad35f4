"""Shared memory that a worker writes batches into, and uses again once everybody has let go of them.

It is anonymous, so nothing is ever left in /dev/shm. A slot's first byte says who has it. Whoever reads or
writes a slot holds a lease: an array that lives as long as any tensor on it does.
"""

import os
import weakref
from multiprocessing.reduction import DupFd
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._native import SharedMemory, memory_file

_FREE, _LENT, _GIVEN_AWAY = range(3)
_HEADER_BYTES = 64
_MOST_SLOTS = 32
# A slot that was passed over this often is left from a peak.
_MOST_IDLE_ROUNDS = 2

Memory = NDArray[np.uint8]


def _lease(memory: SharedMemory, offset: int, size: int) -> Memory:
    return np.frombuffer(memory, np.uint8, size, _HEADER_BYTES + offset)


class Ticket(NamedTuple):
    worker: int
    slot: int
    capacity: int
    descriptor: Any  # Only the first time.
    size: int


class Slot:
    def __init__(self, number: int, capacity: int) -> None:
        self.number, self.capacity = number, capacity
        self.idle_rounds = 0
        self._descriptor = memory_file(_HEADER_BYTES + capacity)
        self._close = weakref.finalize(self, os.close, self._descriptor)
        self.memory = SharedMemory(self._descriptor, _HEADER_BYTES + capacity, True)
        self.header = memoryview(self.memory)
        self.address: int = _lease(self.memory, 0, 0).__array_interface__["data"][0]
        self._leases: list[weakref.ref[Any]] = []

    def lease(self, offset: int, size: int) -> Memory:
        lease = _lease(self.memory, offset, size)
        self._leases.append(weakref.ref(lease))
        return lease

    def leases(self) -> int:
        self._leases = [lease for lease in self._leases if lease() is not None]
        return len(self._leases)

    def is_lent(self) -> bool:
        return self.header[0] != _FREE

    def lend(self, size: int) -> Ticket:
        descriptor = DupFd(self._descriptor) if self._close.alive else None
        self._close()
        self.header[0] = _LENT
        return Ticket(os.getpid(), self.number, self.capacity, descriptor, size)


class Pool:
    """A worker's slots."""

    def __init__(self) -> None:
        self.slots: list[Slot] = []
        self._made = 0

    def _free(self) -> list[Slot]:
        return [slot for slot in self.slots if not slot.is_lent() and not slot.leases()]

    def take(self, size: int) -> tuple[Slot, Memory]:
        """The slot is the caller's while the lease on all of it, or any other, lives."""
        fitting = (slot for slot in self._free() if size <= slot.capacity <= 2 * size)
        slot = next(fitting, None)
        if slot is None:
            self._made += 1
            slot = Slot(self._made, size)
            # Those that drop out belong to whoever holds them.
            self.slots = [*self.slots[1 - _MOST_SLOTS :], slot]
        slot.idle_rounds = 0
        return slot, slot.lease(0, size)

    def end_round(self) -> None:
        for slot in self._free():
            slot.idle_rounds += 1
        self.slots = [
            slot
            for slot in self.slots
            if slot.idle_rounds <= _MOST_IDLE_ROUNDS and slot.header[0] != _GIVEN_AWAY
        ]

    def free_idle_pages(self) -> None:
        for slot in self._free():
            slot.memory.free_pages()


# In the training process: each worker's slots, by their numbers.
_mapped: dict[int, dict[int, SharedMemory]] = {}
_forks = 0


def _count_fork() -> None:
    global _forks
    _forks += 1


os.register_at_fork(before=_count_fork, after_in_child=_mapped.clear)


def _give_back(memory: SharedMemory, forks_before: int) -> None:
    # A process that was forked meanwhile may still read it.
    memoryview(memory)[0] = _FREE if _forks == forks_before else _GIVEN_AWAY


def borrow(ticket: Ticket) -> Memory:
    slots = _mapped.setdefault(ticket.worker, {})
    if ticket.descriptor is not None:
        descriptor = ticket.descriptor.detach()
        try:
            slots[ticket.slot] = SharedMemory(descriptor, _HEADER_BYTES + ticket.capacity, False)
        finally:
            os.close(descriptor)
    lease = _lease(slots[ticket.slot], 0, ticket.size)
    weakref.finalize(lease, _give_back, slots[ticket.slot], _forks).atexit = False  # type: ignore[misc]
    return lease


def keep_only(worker: int, numbers: list[int]) -> None:
    if worker in _mapped:
        _mapped[worker] = {number: memory for number, memory in _mapped[worker].items() if number in numbers}


def forget(worker: int) -> None:
    _mapped.pop(worker, None)
