import copy
import os
import threading
import warnings
from array import array
from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from . import _native
from ._fields import by_name
from ._options import DatasetOptions, LoaderOptions
from ._paths import encode_paths
from ._progress import Progress

# Python handles signals only between calls, so no call waits longer than this.
_POLL_SECONDS = 0.1

NativeBatch = tuple[Any, NDArray[Any], dict[str, Any]]


class Source:
    """The native loader under a Loader or a Dataset. A forked process keeps its listing, and a copy or a
    spawned process lists the data again."""

    def __init__(self, options: LoaderOptions | DatasetOptions, builds_indexes: bool) -> None:
        self.paths = encode_paths(options.path)
        self.options: dict[str, Any] = options.native() | {"builds_indexes": builds_indexes}
        self.counts: array[int] | None = None
        self._native: _native.Loader | None = _native.Loader(self.paths, self.options)
        self._locks: dict[int, threading.Lock] = {}
        self._iteration = 0

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_native": None, "_locks": {}}

    def __deepcopy__(self, _: dict[int, Any]) -> "Source":
        """It lists the data now, for its forked workers too."""
        twin = copy.copy(self)
        twin._open()
        return twin

    @property
    def native(self) -> _native.Loader:
        return self._open() if self._native is None else self._native

    def _open(self) -> _native.Loader:
        native = _native.Loader(self.paths, self.options)
        native.take_messages()  # The first opening has given them.
        if self.counts is not None:
            native.use_record_counts(self.counts)
        self._native = native
        return native

    @property
    def lock(self) -> threading.Lock:
        """Of this process: the parent's may have been held at the fork."""
        return self._locks.setdefault(os.getpid(), threading.Lock())

    def classes(self) -> list[str]:
        return [os.fsdecode(name) for name in self.native.classes()]

    def need_indexes(self) -> None:
        if not self.options["builds_indexes"]:
            self.options, self._native, self.counts = self.options | {"builds_indexes": True}, None, None

    def count_samples(self) -> int:
        """Streams are read once for that."""
        with self.lock:
            if self.counts is None:
                self.counts = array("I", self.native.record_counts())
            return self.native.samples()

    def warn(self, stacklevel: int) -> None:
        for message in self.native.take_messages():
            warnings.warn(message, RuntimeWarning, stacklevel=stacklevel + 1)

    def end_iteration(self) -> None:
        self._iteration += 1

    def start(self, progress: Progress, share: dict[str, Any]) -> Iterator[tuple[NativeBatch, Progress]]:
        """Each batch from `progress` on, with the progress after it. It ends the iteration before."""
        self.end_iteration()
        # Where samples may have been skipped, only loading them again tells where a batch ended.
        passed_over = progress.batches if progress.position < 0 and self.options["skip_bad"] else 0
        if progress.position < 0:
            batches = progress.batches - passed_over
            progress = progress._replace(position=batches * self.options["batch_size"], batches=batches)
        plan = {
            "shuffle": self.options["shuffle"],
            "seed": (progress.seed + progress.torch_seed) % 2**64,
            "epoch": progress.epoch,
            "share_seed": progress.seed,
            "share_epoch": progress.share_epoch,
            "shuffle_bytes": progress.shuffle_bytes if progress.shuffle_bytes >= 0 else None,
            **share,
        }
        with self.lock:
            shuffle_bytes = self.native.start(plan, progress.position, progress.batches)
        begun = progress._replace(
            shuffle_bytes=shuffle_bytes, rank=share["rank"], world_size=share["world_size"]
        )
        return self._batches(self._iteration, begun, passed_over)

    def _batches(
        self, iteration: int, begun: Progress, passed_over: int
    ) -> Iterator[tuple[NativeBatch, Progress]]:
        native, lock, clip = self.native, self.lock, self.options["clip"]
        progress = begun
        while True:
            with lock:
                if iteration != self._iteration:
                    raise _native.UsageError("a newer iteration of this Loader has begun")
                is_ready = native.wait(_POLL_SECONDS)
                self.warn(3)
                if not is_ready:
                    continue
                batch = native.next()
                for note in native.take_notes():
                    warnings.warn(note, UserWarning, stacklevel=3)
            if batch is None:
                return
            images, labels, fields, masks, position = batch
            progress = progress.after_batch(position)
            if progress.batches > passed_over:
                extras = by_name(self.options["fields"], fields, clip)
                if masks is not None:
                    extras["mask"] = masks
                yield (images, labels[::clip].copy(), extras), progress
