import copy
import os
import threading
import warnings
import weakref
from array import array
from collections.abc import Callable, Iterator
from multiprocessing.context import get_spawning_popen
from typing import Any, Literal

import torch
from PIL import Image

from . import _native
from ._decoder import native_fit
from ._epochs import Epochs
from ._heap import keep_freed_memory_if_in_worker
from ._loader import Loader
from ._paths import Paths, encode_paths

# They are about tensors, which the transform and the DataLoader make here.
_OPTIONS_OF_BATCHES = {"dtype", "layout", "mean", "std", "output", "drop_last", "pin_memory", "decoder"}
# So many streams are dealt out whole to one rank's workers. Fewer are counted first, and then split.
_MANY_STREAMS = 32
_SAMPLES_AHEAD_PER_THREAD = 16


class _Samples(Loader):
    """Its batches are single samples, as the size and the bytes of each frame."""

    _least_shuffle_buffer = 256
    _callers_stacklevel = 5

    def __init__(self, path: Paths, shorter_side: int, options: dict[str, Any]) -> None:
        self._shorter_side = shorter_side
        super().__init__(path, 1, **options)


_started: "weakref.WeakKeyDictionary[_Samples, tuple[int, int]]" = weakref.WeakKeyDictionary()


def waited_and_starved_seconds() -> tuple[float, float] | None:
    """For the hook of `feedbench watch`: how long this thread has waited for samples in the running
    epochs, and their decoders for bytes. None if it has started none."""
    here = os.getpid(), threading.get_ident()
    own = [
        samples._native.waited_and_starved_seconds() for samples, by in list(_started.items()) if by == here
    ]
    return (sum(waited for waited, _ in own), sum(starved for _, starved in own)) if own else None


class Dataset(torch.utils.data.IterableDataset):  # type: ignore[misc]
    """Goes inside your DataLoader, and gives `(transform(image), label)` for RGB PIL images.

    Each worker reads and decodes its share on threads of its own, and then calls `transform`. It takes what
    `Loader` does, with the same options but for those of tensors, and with `Decoder`'s fit "shorter". With
    `fields`, a sample is `(image, label, extras)`; boxes follow `fit`, and not your transform.

    Each iteration is the next epoch, unless you call `set_epoch`, and has every sample once over all workers
    and ranks. `rank` and `world_size` are torch.distributed's if that is set up. `pad=True` repeats a few
    samples, so that every rank takes the same number of steps. Given the DataLoader's `batch_size`, only
    one worker has a short batch, and `len(dataloader)` is exact.
    """

    def __init__(
        self,
        path: Paths,
        transform: Callable[[Any], Any] | None = None,
        target_transform: Callable[[int], Any] | None = None,
        *,
        size: int | tuple[int, int] = 256,
        fit: Literal["stretch", "crop", "pad", "random-crop", "shorter"] = "stretch",
        batch_size: int = 1,
        rank: int | None = None,
        world_size: int | None = None,
        pad: bool | None = None,
        threads: int = 1,
        **options: Any,
    ) -> None:
        if refused := sorted(options.keys() & _OPTIONS_OF_BATCHES):
            raise _native.UsageError(
                f"a Dataset gives PIL images, so leave {' and '.join(refused)} to the transform or the DataLoader"
            )
        if batch_size < 1:
            raise _native.UsageError("batch_size must be 1 or more")
        self.transform, self.target_transform = transform, target_transform
        self._batch_size, self._given_ranks, self._pad = batch_size, (rank, world_size), pad
        kind, shorter_side = native_fit(size, fit)
        ahead = _SAMPLES_AHEAD_PER_THREAD * max(threads, 1)
        options = {"prefetch": ahead, **options, "size": size, "fit": kind, "threads": threads}
        self._arguments = (encode_paths(path), shorter_side, options)
        self._samples: _Samples | None = _Samples(*self._arguments)
        self._inherited: list[_Samples | None] = []
        self._started_in: int | None = None
        self._counts: array[int] | None = None
        self._has_many_streams = self._samples._native.uncounted_streams() >= _MANY_STREAMS
        self._needs_index = "index" in self._samples._fields
        self._epochs = Epochs()
        self._iterations = 0
        self.classes = self._samples.classes
        self.class_to_idx = {name: label for label, name in enumerate(self.classes)}
        if self._splits_streams():
            self._count()
            self._warn_of_unequal_shares()

    def __len__(self) -> int:
        """This rank's samples, if none is bad. Shards without an index are read once, to count them."""
        rank, ranks = self._ranks()
        total = self._count()
        return -(-total // ranks) if self._pad else total * (rank + 1) // ranks - total * rank // ranks

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next iteration's epoch, in persistent workers too."""
        if epoch < 0:
            raise _native.UsageError("the epoch cannot be negative")
        self._epochs.set_next(self._ranks()[0], int(epoch))

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        rank, ranks = self._ranks()
        info = torch.utils.data.get_worker_info()
        # A worker's seed is its iterator's, plus its number.
        worker, workers, seed = (info.id, info.num_workers, info.seed - info.id) if info else (0, 1, None)
        keep_freed_memory_if_in_worker()
        self._iterations += 1
        epoch = self._epochs.join(rank, f"{seed} {workers} {self._iterations}", worker)
        samples = self._open()
        self._started_in = os.getpid()
        samples.set_epoch(epoch)
        samples._start(
            rank=rank,
            world_size=ranks,
            equal_shares=bool(self._pad),
            worker=worker,
            workers=workers,
            worker_batch=self._batch_size,
            splits_streams=self._splits_streams(),
        )
        _started[samples] = os.getpid(), threading.get_ident()
        return (self._sample_of(*batch) for batch in samples._native_batches(samples._iteration))

    def __getstate__(self) -> dict[str, Any]:
        state = {**vars(self), "_samples": None, "_inherited": [], "_started_in": None}
        if get_spawning_popen() is not None and _is_distributed():  # The new process will not be.
            state["_given_ranks"] = self._ranks()
        return state

    def __copy__(self) -> "Dataset":
        """It counts its own epochs, and has a listing for its forked workers."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__getstate__(), _epochs=copy.copy(self._epochs))
        twin._open()
        return twin

    def _sample_of(
        self, frames: list[tuple[int, int, bytes]], labels: Any, extras: dict[str, list[Any]]
    ) -> tuple[Any, ...]:
        images = [Image.frombytes("RGB", (width, height), pixels) for width, height, pixels in frames]
        image, label = images[0] if len(images) == 1 else images, int(labels[0])
        sample = (
            image if self.transform is None else self.transform(image),
            label if self.target_transform is None else self.target_transform(label),
        )
        return (*sample, {name: values[0] for name, values in extras.items()}) if extras else sample

    def _open(self) -> _Samples:
        """A forked worker keeps the listing, and a spawned one makes its own."""
        if self._started_in not in (None, os.getpid()):
            # Its threads stayed in the parent, and ending it would wait for them.
            self._inherited.append(self._samples)
            self._samples = self._started_in = None
        if self._samples is None:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # The first opening has given them.
                self._samples = _Samples(*self._arguments)
            if self._counts is not None:
                self._samples._native.use_record_counts(self._counts)
        return self._samples

    def _count(self) -> int:
        samples = self._open()
        if self._counts is None:
            self._counts = array("I", samples._native.record_counts())
        return len(samples)

    def _ranks(self) -> tuple[int, int]:
        rank, ranks = self._given_ranks
        if ranks is None:
            ranks = torch.distributed.get_world_size() if _is_distributed() else 1
        if rank is None:
            rank = torch.distributed.get_rank() if _is_distributed() and ranks > 1 else 0
        if not 0 <= rank < ranks:
            raise _native.UsageError("rank must be at least 0 and below world_size")
        return rank, ranks

    def _splits_streams(self) -> bool:
        return self._ranks()[1] > 1 or self._needs_index or not self._has_many_streams

    def _warn_of_unequal_shares(self) -> None:
        if self._pad is None and _is_distributed() and self._count() % self._ranks()[1] != 0:
            warnings.warn(
                f"{self._count()} samples do not divide among {self._ranks()[1]} ranks, so one may take a step "
                "more, and wait forever for the others: give pad=True to train, or pad=False to evaluate",
                RuntimeWarning,
                stacklevel=3,
            )


def _is_distributed() -> bool:
    return bool(torch.distributed.is_available() and torch.distributed.is_initialized())
