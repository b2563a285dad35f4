"""Sends a worker's result to the training process, with its large tensors as tickets for their slots."""

import ctypes
import io
import os
import pickle
from multiprocessing.reduction import ForkingPickler
from typing import Any

import torch

from . import _slots
from ._batches import SMALL_BYTES, Batches
from ._steps import Step, Tally, tally

STEP = Step("the hand-over of batches")
# A batch of more large tensors than this is a list of samples of all sizes. PyTorch sends the others.
_MOST_COPIES = 8


def _borrowed_storage(ticket: _slots.Ticket) -> Any:
    return torch.from_numpy(_slots.borrow(ticket)).untyped_storage()


def _storage_with(values: bytearray) -> Any:
    return torch.frombuffer(values, dtype=torch.uint8).clone().untyped_storage()


def _bytes_of(storage: Any) -> torch.Tensor:
    return torch.empty(0, dtype=torch.uint8, device="cpu").set_(storage)


class _Pickler(ForkingPickler):
    def __init__(self, file: io.BytesIO, batches: Batches) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._batches = batches
        self._worth_copying: set[int] = set()
        self._copies = 0

    def reducer_override(self, value: Any) -> Any:
        """A tensor comes before its storage. PyTorch keeps its type, strides and views."""
        if (
            isinstance(value, torch.Tensor)
            and value.is_cpu
            and value.layout == torch.strided
            and not value.is_nested
        ):
            storage = value.untyped_storage()
            # A view of a whole data set is better shared once, as PyTorch does.
            if storage.nbytes() <= max(2 * value.nbytes, SMALL_BYTES):
                self._worth_copying.add(storage.data_ptr())
        if type(value) is not torch.UntypedStorage or value.device.type != "cpu" or value.is_shared():
            return NotImplemented
        size = value.nbytes()
        if size == 0 or value.data_ptr() not in self._worth_copying:
            return NotImplemented
        if size < SMALL_BYTES:
            return _storage_with, (bytearray(ctypes.string_at(value.data_ptr(), size)),)
        slot = self._batches.slot_to_lend(value)
        if slot is None:
            self._copies += 1
            if self._copies > _MOST_COPIES:
                return NotImplemented
            slot, memory = self._batches.pool.take(size)
            torch.from_numpy(memory).copy_(_bytes_of(value))
        return _borrowed_storage, (slot.lend(size),)


def _open(message: bytes, worker: int, slots: list[int], counts: Tally) -> Any:
    result = pickle.loads(message)
    _slots.keep_only(worker, slots)
    tally.add(counts)
    return result


class Envelope:
    """Becomes `result` when it is unpickled."""

    def __init__(self, result: Any, batches: Batches) -> None:
        message = io.BytesIO()
        _Pickler(message, batches).dump(result)
        batches.pool.end_round()
        counts = Tally()
        counts.add(tally)
        tally.clear()
        self._contents = message.getvalue(), os.getpid(), [slot.number for slot in batches.pool.slots], counts

    def __reduce__(self) -> tuple[Any, ...]:
        return _open, self._contents
