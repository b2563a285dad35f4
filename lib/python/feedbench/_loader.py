import os
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from typing import Any, Literal

from numpy.typing import NDArray

from . import _native
from ._fields import as_arrays, by_name
from ._paths import Paths, encode_paths

# Python handles signals only between calls, so no call waits longer than this.
_POLL_SECONDS = 0.1


class Loader:
    """Stands in for a DataLoader: iterating gives one epoch of `(images, labels)`.

    `path` is a folder of images, a list or a table of them, a YOLO or COCO set, or TFRecord, tar, zip,
    LMDB, Parquet, Arrow or video files, here or at an s3:// or http(s):// address. Batches are torch tensors
    if torch has been imported, and otherwise NumPy arrays; `output` decides it outright. They are not
    copied, and nothing overwrites one that you still hold.

    Each iteration is the next epoch, with another order, unless you call `set_epoch`. Starting one ends
    the one before. A bad sample raises `Error`, or with `skip_bad` gives a warning and its place.
    With `world_size` above 1, every rank gets `len(loader)` batches, and a few samples may repeat.
    `size` is one number, or (width, height). 0 for `threads`, `depth` or `prefetch` suits the machine.
    `split` takes one split alone, `images` is where a table's images lie, `indexes` where DALI's do, and
    `bits` are the significant ones in 16-bit images. With a `shuffle_buffer` of 0, one is used only to
    shuffle zip, LMDB, Parquet or Arrow files that are sorted by label. Doubts about the data come as
    warnings.

    Of videos, every `frame_step`th frame is a sample. With a `clip` above 1, a sample is that many of
    them in a row, with one crop and one label: `batch_size` and `shuffle_buffer` then count clips, and
    a batch has time as its second axis.

    With `fields`, batches are `(images, labels, extras)`, and `extras` maps each name to one value per
    sample: "index", "key", "repeat", "boxes", or any tar field, TFRecord feature or column. With
    `fit="crop"`, `crop_share` of the shorter side is kept. `cache="memory"` keeps the encoded samples for
    later epochs while a third of the memory is free. `pin_memory` page-locks the images for CUDA.
    """

    # For Dataset's subclass.
    _shorter_side: int | None = None
    _least_shuffle_buffer = 0
    _callers_stacklevel = 3

    def __init__(
        self,
        path: Paths,
        batch_size: int = 64,
        *,
        size: int | tuple[int, int] = 256,
        fit: Literal["stretch", "crop", "pad", "random-crop"] = "stretch",
        dtype: Literal["float32", "uint8"] = "float32",
        layout: Literal["nchw", "nhwc"] = "nchw",
        mean: Sequence[float] = (0.485, 0.456, 0.406),
        std: Sequence[float] = (0.229, 0.224, 0.225),
        upright: bool = True,
        shuffle: bool = True,
        shuffle_buffer: int = 0,
        seed: int = 0,
        rank: int = 0,
        world_size: int = 1,
        drop_last: bool = False,
        skip_bad: bool = False,
        output: Literal["auto", "numpy", "torch"] = "auto",
        threads: int = 0,
        engine: Literal["auto", "uring", "asio", "sync", "curl"] = "auto",
        depth: int = 0,
        prefetch: int = 0,
        decoder: Literal["turbo", "opencv"] = "turbo",
        image_key: str = "",
        label_key: str = "",
        split: str | None = None,
        images: str | os.PathLike[str] | None = None,
        indexes: str | os.PathLike[str] | None = None,
        bits: int = 16,
        max_pixels: int = 1 << 28,
        max_scans: int = 256,
        max_record_bytes: int = 1 << 28,
        max_inflate_bytes: int = 1 << 29,
        frame_step: int = 1,
        clip: int = 1,
        fields: str | Sequence[str] = (),
        crop_share: float = 1,
        cache: Literal["memory"] | None = None,
        pin_memory: bool = False,
    ) -> None:
        for holds, rule in (
            (0 <= rank < world_size, "rank must be at least 0 and below world_size"),
            (
                min(
                    batch_size,
                    shuffle_buffer,
                    seed,
                    prefetch,
                    max_pixels,
                    max_scans,
                    max_record_bytes,
                    max_inflate_bytes,
                )
                >= 0,
                "counts and the seed cannot be negative",
            ),
            (1 <= frame_step <= 65536 and 1 <= clip <= 65536, "frame_step and clip must be from 1 to 65536"),
            (len(mean) == len(std) == 3, "mean and std need three values each"),
            (output in ("auto", "numpy", "torch"), "output must be auto, numpy or torch"),
            (decoder in ("turbo", "opencv"), "decoder must be turbo or opencv"),
            (cache in (None, "memory"), 'cache must be None or "memory"'),
        ):
            if not holds:
                raise _native.UsageError(rule)
        width, height = (size, size) if isinstance(size, int) else size
        self._fields = [fields] if isinstance(fields, str) else list(fields)
        options = {
            "batch_size": batch_size * clip, "width": width, "height": height, "fit": fit, "dtype": dtype, "layout": layout,
            "mean": tuple(mean), "std": tuple(std), "upright": upright, "shuffle_buffer": shuffle_buffer * clip, "drop_last": drop_last,
            "skip_bad": skip_bad, "threads": threads, "engine": engine, "depth": depth, "prefetch": prefetch, "decoder": decoder,
            "image_key": image_key, "label_key": label_key, "max_pixels": max_pixels, "max_scans": max_scans,
            "max_record_bytes": max_record_bytes, "max_inflate_bytes": max_inflate_bytes,
            "split": split or "", "images": os.fsencode(images or ""), "indexes": os.fsencode(indexes or ""), "bits": bits,
            "suit_shuffle_buffer": shuffle and shuffle_buffer == 0, "frame_step": frame_step, "clip": clip,
            "fields": self._fields, "crop_share": crop_share, "cache": cache, "pin_memory": pin_memory,
            "shorter_side": self._shorter_side, "least_shuffle_buffer": self._least_shuffle_buffer,
        }  # fmt: skip
        self._native = _native.Loader(encode_paths(path), options)
        self.batch_size = batch_size
        self.drop_last = drop_last
        self.classes = [os.fsdecode(name) for name in self._native.classes()]
        self._shuffle, self._seed, self._rank, self._world_size = shuffle, seed, rank, world_size
        self._output, self._clip = output, clip
        self._lock = threading.Lock()
        self._process = os.getpid()
        self._iteration = 0
        self._epoch = 0
        self._position = 0  # Records and batches of this epoch that have been delivered.
        self._batches = 0
        self._under_way = False
        self._warn(self._callers_stacklevel)

    def __len__(self) -> int:
        """Batches per epoch. Shards without an index are read once, to count them."""
        with self._lock:
            return self._native.batches_per_epoch(self._world_size)

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next iteration's epoch. A loaded state for that same epoch still holds."""
        if self._under_way or epoch != self._epoch:
            self._move_to(epoch)

    def state_dict(self) -> dict[str, int]:
        """Where the epoch stands, after the latest batch that was handed out."""
        return {
            "seed": self._seed,
            "epoch": self._epoch,
            "position": self._position,
            "batches": self._batches,
        }

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Makes the next iteration go on from there. The data and the other options must be the same."""
        self._seed = state["seed"]
        self._move_to(state["epoch"], state["position"], state["batches"])

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        if os.getpid() != self._process:
            raise _native.UsageError(
                "a Loader has its own threads: make it in the process that uses it, or use feedbench.Dataset"
            )
        if self._under_way:
            self._move_to(self._epoch + 1)
        self._start(rank=self._rank, world_size=self._world_size, equal_shares=True)
        return self._epoch_of(self._iteration)

    def _start(self, **share: int) -> None:
        self._iteration += 1
        self._under_way = True
        plan = {"shuffle": self._shuffle, "seed": self._seed, "epoch": self._epoch, **share}
        with self._lock:
            self._native.start(plan, self._position, self._batches)

    def _move_to(self, epoch: int, position: int = 0, batches: int = 0) -> None:
        self._epoch, self._position, self._batches = epoch, position, batches
        self._under_way = False
        self._iteration += 1

    def _facts(self) -> dict[str, Any]:
        """For the hook of `feedbench watch`, as is `_stage_seconds`."""
        return {"dataset": "feedbench.Loader", "workers": self._native.threads(), "shuffled": self._shuffle}

    def _stage_seconds(self) -> tuple[int, dict[str, float]]:
        """This epoch's images so far, and the time that each stage took for them."""
        with self._lock:
            frames, seconds = self._native.stage_seconds()
        return frames // self._clip, seconds

    def _warn(self, stacklevel: int) -> None:
        for message in self._native.take_messages():
            warnings.warn(message, RuntimeWarning, stacklevel=stacklevel)

    def _native_batches(self, iteration: int) -> Iterator[tuple[Any, NDArray[Any], dict[str, list[Any]]]]:
        while True:
            with self._lock:
                if iteration != self._iteration:
                    raise _native.UsageError("a newer iteration of this Loader has begun")
                is_ready = self._native.wait(_POLL_SECONDS)
                self._warn(4)
                if not is_ready:
                    continue
                batch = self._native.next()
                for note in self._native.take_notes():
                    warnings.warn(note, UserWarning, stacklevel=3)
            if batch is None:
                break
            images, labels, fields, self._position = batch
            self._batches += 1
            yield images, labels[:: self._clip].copy(), by_name(self._fields, fields, self._clip)
        if iteration == self._iteration:
            self._move_to(self._epoch + 1)

    def _epoch_of(self, iteration: int) -> Iterator[tuple[Any, ...]]:
        as_torch = self._output == "torch" or (self._output == "auto" and "torch" in sys.modules)
        convert = import_module("torch").from_dlpack if as_torch else lambda array: array
        for images, labels, extras in self._native_batches(iteration):
            if self._clip > 1:
                images = images.reshape(-1, self._clip, *images.shape[1:])
            batch = convert(images), convert(labels)
            yield (*batch, as_arrays(extras, as_torch)) if self._fields else batch
