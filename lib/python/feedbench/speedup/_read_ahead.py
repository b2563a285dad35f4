"""Reads the coming samples' image files many at a time, while the data set waits for storage."""

import builtins
import os
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from .._image_files import is_image
from .._native import ReadAhead
from . import _paths
from ._steps import Step, note
from ._waiting import WaitMeter

_MOST_BYTES = 32 << 20
_DEPTH = 64
_STEP = Step("reading ahead")

# Asking whether it waits costs time too, so that is done after this many files, and at a batch's end.
_EARLY_FILES = 6
# Files from the page cache only cost more this way. So it stops now and then, to see if they still wait.
_FIRST_STRETCH_FILES, _LONGEST_STRETCH_FILES = 4096, 65536
_MOST_PATTERNS = 4
_MOST_USELESS_BATCHES = 3
_FILES_BETWEEN_LOOKS = 8
# A file's times come from a coarse clock.
_CLOCK_TICK_SECONDS = 0.01


class _Wanted(NamedTuple):
    paths: list[bytes]
    at: float


def _absolute(path: str) -> bytes:
    """The data set may change its working folder."""
    return os.fsencode(path if os.path.isabs(path) else os.path.join(os.getcwd(), path))


def _is_as_it_was(path: str, copy: int, wanted_at: float) -> bool:
    try:
        status = os.stat(path)
    except OSError:
        return False
    return status.st_size == os.fstat(copy).st_size and status.st_ctime < wanted_at - _CLOCK_TICK_SECONDS


def _bytes_read_and_fetched() -> tuple[int, int]:
    """By this thread's calls, and from storage for it."""
    with open("/proc/thread-self/io") as file:
        counts = dict(line.split(": ") for line in file)
    return int(counts["rchar"]), int(counts["read_bytes"])


class FileReadAhead:
    """For one data set on one thread. `later_batches` gives the indices that are known to follow."""

    def __init__(self, dataset: Any, later_batches: Callable[[], list[list[Any]]]) -> None:
        self._dataset, self._later_batches = dataset, later_batches
        self._is_possible = hasattr(dataset, "__len__")
        self._reader: ReadAhead | None = None
        self._patterns: dict[int, list[_paths.Pattern]] = {}  # By the innermost data set's id.
        self._wanted: dict[int, _Wanted] = {}  # By the id of a batch's indices.
        self._indices: list[Any] = []
        self._opens: tuple[Any, ...] = ()  # The built-in `open`, and ours in its place.
        self._opened: list[str] = []
        self._hits = self._useless_batches = self._files_left = 0
        self._stretch = _FIRST_STRETCH_FILES
        self._counted_before: tuple[int, ...] = ()
        self._meter = WaitMeter()

    def begin(self, indices: list[Any]) -> None:
        if not self._is_possible or indices[0] is None:  # An IterableDataset has no indices.
            return
        self._opens = builtins.open, _opening_through(self, builtins.open)
        builtins.open = self._opens[1]
        self._indices, self._opened, self._hits = indices, [], 0
        self._meter.resume()
        if self._reader:
            self._guarded(self._want)

    def end(self) -> None:
        if self._indices:
            if builtins.open is self._opens[1]:
                builtins.open = self._opens[0]
            self._opens = ()
            self._guarded(self._judge_batch)
            self._indices = []

    def copy_of(self, path: str) -> int:
        """A descriptor of a copy in memory, or -1."""
        if not self._is_possible or not self._indices:
            return -1
        self._opened.append(path)
        self._guarded(self._look_ahead)
        copy = self._reader.open(_absolute(path)) if self._reader else -1
        if copy >= 0 and not _is_as_it_was(path, copy, min(wanted.at for wanted in self._wanted.values())):
            os.close(copy)
            return -1
        self._hits += copy >= 0
        return copy

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception:  # Its lists are not what they seemed.
            self._give_up()

    def _give_up(self) -> None:
        note(_STEP.name, "it could not tell which files the data set will open")
        self._is_possible, self._reader = False, None

    def _start(self) -> None:
        self._reader, self._wanted = ReadAhead(_DEPTH, _MOST_BYTES), {}
        self._files_left, self._stretch = self._stretch, min(2 * self._stretch, _LONGEST_STRETCH_FILES)

    def _look_ahead(self) -> None:
        count = len(self._opened)
        if self._reader is None:
            if count == _EARLY_FILES and self._meter.is_waiting(count):
                self._learn()
                self._start()
                self._want()
        elif count % _FILES_BETWEEN_LOOKS == 0:
            self._want()

    def _learn(self) -> None:
        """From the batch's first files, of which some are its first sample's."""
        dataset, index = _paths.innermost(self._dataset, self._indices[0])
        found = (_paths.pattern_that_gives(path, dataset, index) for path in self._opened[:_MOST_PATTERNS])
        others = [_paths.innermost(self._dataset, one) for one in self._indices[1:]]
        rest = [place for owner, place in others if owner is dataset][:1]
        # One that also gives a file of the next sample is no coincidence.
        patterns = [one for one in found if one and all(one.path(place) in self._opened for place in rest)]
        if patterns:
            self._patterns[id(dataset)] = patterns

    def _want(self) -> None:
        assert self._reader
        for indices in [self._indices, *self._later_batches()]:
            if id(indices) not in self._wanted:
                samples = (_paths.innermost(self._dataset, index) for index in indices)
                paths = [
                    one.path(place) for owner, place in samples for one in self._patterns.get(id(owner), ())
                ]
                self._wanted[id(indices)] = _Wanted(list(map(_absolute, paths)), time.time())
                done = set(self._opened[:-1]) if indices is self._indices else set()
                self._reader.want([_absolute(path) for path in paths if path not in done])

    def _judge_batch(self) -> None:
        if self._reader is None:
            counted = _EARLY_FILES if len(self._opened) >= _EARLY_FILES else 0
            unseen = len(self._opened or self._indices) - counted
            if self._is_possible and self._meter.is_waiting(unseen):
                self._learn() if self._opened else self._guess()
                if self._patterns:
                    self._start()
            return
        self._reader.forget(self._wanted.pop(id(self._indices)).paths)
        _STEP.take(self._hits)
        if self._hits < len(self._opened):
            self._learn()  # Another part of a ConcatDataset.
        self._useless_batches = 0 if self._was_of_use() else self._useless_batches + 1
        self._files_left -= len(self._indices)
        if self._useless_batches > _MOST_USELESS_BATCHES:
            self._give_up()
        elif self._files_left <= 0:
            self._reader = None

    def _guess(self) -> None:
        dataset, index = _paths.innermost(self._dataset, self._indices[0])
        pattern = _paths.pattern_of_some_file(dataset, index)
        if pattern and is_image(pattern.path(index)):
            self._patterns[id(dataset)] = [pattern]
        else:
            self._is_possible = False  # It waits for something else than image files.

    def _was_of_use(self) -> bool:
        """Files that are opened out of our sight come from the page cache, if we read the right ones."""
        assert self._reader
        if self._opened:
            return self._hits > 0
        counted, before = (self._reader.bytes_read(), *_bytes_read_and_fetched()), self._counted_before
        self._counted_before = counted
        if not before:
            return True
        ours, read, fetched = (now - then for now, then in zip(counted, before, strict=True))
        is_of_use = read > 0 and 2 * fetched < read and ours < 4 * read
        _STEP.take(len(self._indices) if is_of_use else 0)
        return is_of_use


def _opening_through(read_ahead: FileReadAhead, stock: Callable[..., Any]) -> Callable[..., Any]:
    thread = threading.get_ident()

    def open(file: Any, mode: Any = "r", *arguments: Any, **keywords: Any) -> Any:
        is_plain = (
            isinstance(file, str | os.PathLike)
            and mode == "rb"
            and not arguments
            and "opener" not in keywords
        )
        path = os.fspath(file) if is_plain else None
        if isinstance(path, str) and is_image(path) and threading.get_ident() == thread:
            descriptor = read_ahead.copy_of(path)
            if descriptor >= 0:
                keywords["opener"] = lambda *_: descriptor
        return stock(file, mode, *arguments, **keywords)

    return open
