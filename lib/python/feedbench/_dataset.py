import copy
import os
import sys
import threading
import weakref
from collections.abc import Iterator, Mapping
from multiprocessing.context import get_spawning_popen
from typing import Any

import numpy as np
import torch
from PIL import Image

from . import _native
from ._callers import Callers, find_callers
from ._epochs import Epochs
from ._heap import keep_freed_memory_if_in_worker
from ._options import DatasetOptions, takes
from ._progress import Progress
from ._ranks import complete_ranks
from ._source import Source

# So many streams are dealt out whole to one rank's workers, unless their samples have been counted.
_MANY_STREAMS = 32

_started: "weakref.WeakKeyDictionary[Source, tuple[int, int]]" = weakref.WeakKeyDictionary()


def waited_and_starved_seconds() -> tuple[float, float] | None:
    """For the hook of `feedbench watch`: how long this thread has waited for samples in the running
    epochs, and their decoders for bytes. None if it has started none."""
    here = os.getpid(), threading.get_ident()
    waits = [
        source.native.waited_and_starved_seconds() for source, by in list(_started.items()) if by == here
    ]
    return (sum(waited for waited, _ in waits), sum(starved for _, starved in waits)) if waits else None


def _as_mask(ids: Any) -> Any:
    """torchvision's transforms know a mask by its type."""
    tv_tensors = sys.modules.get("torchvision.tv_tensors")
    return torch.from_numpy(ids) if tv_tensors is None else tv_tensors.Mask(ids)


class Dataset(torch.utils.data.IterableDataset):  # type: ignore[misc]
    """Goes inside your DataLoader, and gives `(transform(image), label)` for RGB PIL images.

    Each worker reads and decodes its share on threads of its own, and then calls `transform`. It takes what
    `Loader` does, with the same options but for those of tensors, and with `Decoder`'s fit "shorter". With
    `fields`, a sample is `(image, label, extras)`; boxes follow `fit`, and not your transform. With the field
    "mask", `transform(image, mask)` returns both, as torchvision's v2 transforms do. Arrays that are no images
    come as NumPy arrays.

    Each iteration is the next epoch, unless you call `set_epoch`, and has every sample once over all workers
    and ranks, which it finds as `Loader` does. A few samples repeat, so that every rank takes the same number
    of steps; `pad=False` leaves those out, for evaluation. Under accelerate, it leaves the sharing to that.
    `batch_size` is needed only if you make the batches yourself.
    """

    @takes(DatasetOptions)
    def __init__(self, options: DatasetOptions) -> None:
        self.transform, self.target_transform = options.transform, options.target_transform
        self._batch_size, self._pad = options.batch_size, options.pad
        self._given_ranks = options.rank, options.world_size
        self._source, self._progress = Source(options, builds_indexes=True), Progress.first(options.seed)
        self._source.warn(3)
        self._epochs = Epochs()
        self._iterations = 0
        self._loaded: Mapping[str, int] | None = None
        self._started_in: int | None = None
        self._callers_of_parent: Callers | None = None
        self._epochs_in_lightning = 0
        self.classes = self._source.classes()
        self.class_to_idx = {name: label for label, name in enumerate(self.classes)}
        if (
            self._ranks(find_callers())[1] > 1
            or "index" in self._source.options["fields"]
            or self._source.native.uncounted_streams() < _MANY_STREAMS
        ):
            self._source.count_samples()  # Here, and not in each worker.

    def __len__(self) -> int:
        """This rank's samples, if none is bad. Compressed shards are read once, to count them."""
        rank, ranks = self._ranks(self._callers())
        total = self._source.count_samples()
        return -(-total // ranks) if self._pad else total * (rank + 1) // ranks - total * rank // ranks

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next iteration's epoch, in persistent workers too, and deals the ranks' shares out
        anew: call it on every rank."""
        if epoch < 0:
            raise _native.UsageError("the epoch cannot be negative")
        self._epochs.set_next(self._process_rank(), int(epoch), int(epoch))

    def state_dict(self) -> dict[str, int]:
        """Where this process's own iteration stands, as torchdata's StatefulDataLoader asks each worker.
        In a process that has not iterated, the start of the next epoch."""
        if self._loaded is not None:
            return dict(self._loaded)
        if self._started_in == os.getpid():
            return self._progress.as_state()
        return self._progress.at(*self._epochs.next_of(self._process_rank())).as_state()

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Makes the next iteration go on from there, with as many workers as before."""
        if state["batches"] or torch.utils.data.get_worker_info():
            self._loaded = dict(state)
        else:
            self._progress = self._progress.loaded(state, *self._ranks(self._callers()))
            self._epochs.set_next(self._process_rank(), self._progress.epoch, self._progress.share_epoch)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        keep_freed_memory_if_in_worker()
        callers = self._callers()
        rank, ranks = self._ranks(callers)
        info = torch.utils.data.get_worker_info()
        # A worker's seed is its iterator's, plus its number.
        worker, workers, seed = (info.id, info.num_workers, info.seed - info.id) if info else (0, 1, None)
        batch_size = callers.batch_size or self._batch_size
        self._iterations += 1
        iteration = f"{seed} {workers} {self._iterations}"

        loaded, self._loaded = self._loaded, None
        progress = None if loaded is None else self._progress.loaded(loaded, rank, ranks)
        if callers.training_at:
            # A persistent worker sees Lightning as it was when the worker was made.
            epoch = callers.training_at[0] + self._epochs_in_lightning
            batches = 0 if self._epochs_in_lightning else callers.training_at[1]
            self._epochs_in_lightning += 1 if info else 0
            if progress is None or progress.epoch != epoch:
                # The worker that is asked first takes the part whose turn it is. That is the first one, but
                # a StatefulDataLoader goes on from where its last epoch ended.
                asked_first = 0 if progress is None else self._batches_in_epoch(callers, batch_size)
                worker = (worker - asked_first + batches) % workers
                progress = self._progress.at(epoch, epoch, len(range(worker, batches, workers)) * batch_size)
        chosen = None if progress is None else (progress.epoch, progress.share_epoch)
        epochs = self._epochs.join(callers.process_rank, iteration, worker, chosen)
        progress = progress or self._progress.at(*epochs)
        if callers.needs_one_order:
            progress = progress._replace(torch_seed=0, epoch=progress.share_epoch)

        self._progress, self._started_in = progress._replace(rank=rank, world_size=ranks), os.getpid()
        share = {"rank": rank, "world_size": ranks, "equal_shares": self._pad}
        share |= {"worker": worker, "workers": workers, "worker_batch": batch_size}
        share["splits_streams"] = ranks > 1 or callers.shares_out or self._source.counts is not None
        return self._samples_of(share)

    def __getstate__(self) -> dict[str, Any]:
        state = {**vars(self), "_started_in": None}
        if get_spawning_popen() is not None and (callers := self._callers()).has_dataloader:
            state["_callers_of_parent"] = callers
        return state

    def __copy__(self) -> "Dataset":
        """It counts its own epochs, and has a listing for its forked workers."""
        twin = object.__new__(type(self))
        twin.__dict__.update(
            self.__getstate__(), _epochs=copy.copy(self._epochs), _source=copy.deepcopy(self._source)
        )
        return twin

    def _samples_of(self, share: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
        batches = self._source.start(self._progress, share)
        _started[self._source] = os.getpid(), threading.get_ident()
        for batch, self._progress in batches:  # noqa: B020
            yield self._sample_of(*batch)

    def _sample_of(self, frames: Any, labels: Any, extras: dict[str, Any]) -> tuple[Any, ...]:
        if not self._source.native.gives_arrays():
            frames = [Image.frombytes("RGB", (width, height), pixels) for width, height, pixels in frames]
        image, label = frames[0] if len(frames) == 1 else frames, int(labels[0])
        fields = {name: values[0] for name, values in extras.items()}
        if self.transform is not None and isinstance(fields.get("mask"), np.ndarray):
            image, fields["mask"] = self.transform(image, _as_mask(fields["mask"]))
        elif self.transform is not None:
            image = self.transform(image)
        sample = image, label if self.target_transform is None else self.target_transform(label)
        return (*sample, fields) if fields else sample

    def _batches_in_epoch(self, callers: Callers, batch_size: int) -> int:
        return len(self) // batch_size if callers.drops_last else -(-len(self) // batch_size)

    def _callers(self) -> Callers:
        """A spawned worker has neither its parent's calls nor its process group."""
        return self._callers_of_parent or find_callers()

    def _ranks(self, callers: Callers) -> tuple[int, int]:
        return complete_ranks(*self._given_ranks, callers.ranks)

    def _process_rank(self) -> int:
        return self._callers().process_rank
