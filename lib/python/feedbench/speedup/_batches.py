"""In a worker: makes each batch in a slot, and if it can, each sample in its place there."""

import ctypes
import math
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ._slots import Memory, Pool, Slot

# Less than this travels in the message itself.
SMALL_BYTES = 16 << 10
_MOST_VIEWS = 16
# These hand their transform's result straight on.
_PLAIN_DATASETS = {"torchvision.datasets.folder.DatasetFolder", "timm.data.dataset.ImageDataset"}


def memory_of(tensor: torch.Tensor) -> Any:
    """Of a contiguous one. Unlike `numpy()` on it, this leaves it resizable."""
    return (ctypes.c_uint8 * tensor.nbytes).from_address(tensor.data_ptr())


class _Column:
    """The samples that one tensor of the batch will stack."""

    def __init__(self, pool: Pool, count: int, shape: tuple[int, ...], dtype: type) -> None:
        self.count, self.shape, self.dtype = count, shape, dtype
        self.sample_bytes = math.prod(shape) * np.dtype(dtype).itemsize
        self.slot, self.whole = pool.take(count * self.sample_bytes)
        self._samples: dict[int, weakref.ref[Any]] = {}

    def sample(self, place: int) -> NDArray[Any]:
        lease = self.slot.lease(place * self.sample_bytes, self.sample_bytes)
        self._samples[place] = weakref.ref(lease)
        return lease.view(self.dtype).reshape(self.shape)

    def places_to_fill(self, samples: Sequence[torch.Tensor]) -> list[int] | None:
        """None unless each sample is in its place, or that place is free."""
        first = samples[0]
        if (len(samples), first.shape, first.element_size()) != (
            self.count,
            self.shape,
            np.dtype(self.dtype).itemsize,
        ):
            return None
        places = [
            place
            for place, sample in enumerate(samples)
            if sample.data_ptr() != self.slot.address + place * self.sample_bytes
            or not sample.is_contiguous()
        ]
        is_taken = any(place in self._samples and self._samples[place]() is not None for place in places)
        return None if is_taken or len(places) == self.count else places


class Batches:
    def __init__(self, dataset: Any, writes_samples: bool) -> None:
        self.pool = Pool()
        # Only with the default collate_fn: another might change the batch, and then look at the samples.
        self.writes_samples = writes_samples
        self._thread = threading.get_ident()
        self._count = self._calls = self._in_place = 0
        self._views = 1  # Tensors for each sample.
        self._columns: dict[int, _Column] = {}
        while type(dataset) is torch.utils.data.Subset:
            dataset = dataset.dataset
        getter = getattr(type(dataset), "__getitem__", None)
        owner = f"{getattr(getter, '__module__', '')}.{getattr(getter, '__qualname__', '').partition('.')[0]}"
        self.plain_dataset = (
            dataset if owner in _PLAIN_DATASETS and not hasattr(dataset, "__getitems__") else None
        )

    def begin(self, count: int) -> None:
        self._count, self._calls, self._in_place = count, 0, 0

    def end(self) -> None:
        views, rest = divmod(self._calls, self._count or 1)
        if self._calls and views != self._views and not rest and 0 < views <= _MOST_VIEWS:
            self._views = views
        elif self._count >= 8 and 2 * self._in_place < self._calls:
            self.writes_samples = False  # Something replaces them afterwards.
        self._count, self._columns = 0, {}

    def next_sample(self, shape: tuple[int, ...], dtype: type) -> NDArray[Any] | None:
        if not self.writes_samples or not self._count or threading.get_ident() != self._thread:
            return None
        place, view = divmod(self._calls, self._views)
        self._calls += 1
        if place == 0:
            self._columns[view] = _Column(self.pool, self._count, shape, dtype)
        column = self._columns.get(view)
        fits = column and place < self._count and (column.shape, column.dtype) == (shape, dtype)
        return column.sample(place) if column and fits else None

    def stack(self, samples: Sequence[torch.Tensor]) -> torch.Tensor:
        first = samples[0]
        shape, size = (len(samples), *first.shape), len(samples) * first.nbytes
        if size < SMALL_BYTES:
            return torch.stack(tuple(samples), out=torch.empty(shape, dtype=first.dtype, device="cpu"))
        for view, column in self._columns.items():
            if (places := column.places_to_fill(samples)) is not None:
                del self._columns[view]
                self._in_place += len(samples) - len(places)
                batch = _tensor_on(column.whole, first.dtype, shape)
                for place in places:
                    batch[place].copy_(samples[place])
                return batch
        return torch.stack(tuple(samples), out=_tensor_on(self.pool.take(size)[1], first.dtype, shape))

    def slot_to_lend(self, storage: Any) -> Slot | None:
        """The one that holds `storage`, unless the training process could then change other tensors."""
        slot = next((slot for slot in self.pool.slots if slot.address == storage.data_ptr()), None)
        if slot is None or slot.is_lent():
            return None
        if slot.leases() > 1:
            self.writes_samples = False  # The data set keeps its samples.
            return None
        return slot


def _tensor_on(memory: Memory, dtype: torch.dtype, shape: tuple[int, ...]) -> torch.Tensor:
    storage = torch.from_numpy(memory).untyped_storage()
    return torch.empty(0, dtype=dtype, device="cpu").set_(storage, 0, shape)


current: Batches | None = None


def next_sample(shape: tuple[int, ...], dtype: type) -> NDArray[Any] | None:
    return current.next_sample(shape, dtype) if current else None


def is_only_stacked(transform: Any) -> bool:
    return current is not None and getattr(current.plain_dataset, "transform", None) is transform


def _is_plain(sample: Any, first: torch.Tensor) -> bool:
    return (
        (type(sample) is torch.Tensor or type(sample).__module__.startswith("torchvision.tv_tensors"))
        and sample.is_cpu
        and sample.layout == torch.strided
        and not (sample.is_nested or sample.is_quantized or sample.requires_grad)
        and not (sample.is_conj() or sample.is_neg())
        and (sample.shape, sample.dtype) == (first.shape, first.dtype)
    )


def stacking_like(stock: Callable[..., Any]) -> Callable[..., Any]:
    def collate_tensor_fn(batch: Any, *, collate_fn_map: Any = None) -> Any:
        if current is None or not all(_is_plain(sample, batch[0]) for sample in batch):
            return stock(batch, collate_fn_map=collate_fn_map)
        return current.stack(batch)

    return collate_tensor_fn
