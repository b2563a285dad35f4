import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

from . import _native
from ._callers import find_callers
from ._fields import as_arrays
from ._options import LoaderOptions, takes
from ._progress import Progress
from ._ranks import complete_ranks
from ._source import NativeBatch, Source


class Loader:
    """Stands in for a DataLoader: iterating gives one epoch of `(images, labels)`.

    `path` is a folder of images, a list or a table of them, a YOLO, COCO or VOC set, or TFRecord, tar,
    zip, LMDB, Parquet, Arrow, NumPy, HDF5 or video files, here or at an s3:// or http(s):// address. Batches
    are torch tensors if torch has been imported, and otherwise NumPy arrays; `output` decides it outright.
    They are not copied, and nothing overwrites one that you still hold.

    Each iteration is the next epoch, with another order, unless you call `set_epoch`. Starting one ends
    the one before. Without a `seed`, the order follows `torch.manual_seed`. A bad sample raises `Error`, or
    with `skip_bad` gives a warning and its place.

    `rank` and `world_size` are those of torch.distributed or torchrun; give `world_size=1` for data that one
    rank reads alone. Every rank gets `len(loader)` batches, and a few samples may repeat. A rank keeps its
    share of the samples until `set_epoch` deals them out anew.

    `size` is one number, or (width, height). 0 for `threads`, `depth` or `prefetch` suits the machine, and
    for `shuffle_buffer` the data. `split` takes one split alone, `config` one configuration of a Hugging Face
    repository, `images` is where a table's images lie, `indexes` where DALI's do, and `bits` are the
    significant ones in 16-bit images. Doubts about the data come as warnings.

    `transform` is a torchvision `Compose`, v1 or v2, which then runs natively. It decides the size and the
    normalising if it has steps for them. A step that cannot run natively is an error that names it.

    Of videos, every `frame_step`th frame is a sample. With a `clip` above 1, a sample is that many of
    them in a row, with one crop and one label: `batch_size` and `shuffle_buffer` then count clips, and
    a batch has time as its second axis.

    Arrays of bytes that are images load as image files do. Other arrays, and all with `as_stored`, keep their
    type and shape; if their shapes differ, a batch is a list. `array_sample` says whether a sample is a "row"
    of an array or a whole "file".

    The field "mask" gives N x H x W class ids, which follow each image's crop, flip and resize, with 255
    where it is padded. `masks` is their folder and `mask_key` their field, if they are not found.

    With `fields`, batches are `(images, labels, extras)`, and `extras` maps each name to one value per
    sample: "index", "key", "repeat", "boxes", or any tar field, TFRecord feature or column. With
    `fit="crop"`, `crop_share` of the shorter side is kept. `cache="memory"` keeps the encoded samples for
    later epochs while a third of the memory is free. `pin_memory` page-locks the images for CUDA.
    """

    @takes(LoaderOptions)
    def __init__(self, options: LoaderOptions) -> None:
        self._given_ranks = options.rank, options.world_size
        self._source = Source(options, builds_indexes=self._ranks()[1] > 1 or options.shuffle)
        self.batch_size, self.drop_last = options.batch_size, options.drop_last
        self.classes = self._source.classes()
        self._output, self._clip = options.output, options.clip
        self._progress = Progress.first(options.seed)
        self._loaded: Mapping[str, int] | None = None
        self._under_way = False
        self._is_epoch_chosen = False
        self._has_been_peeked_at = False
        self._source.warn(3)

    def __len__(self) -> int:
        """Batches per epoch. Compressed shards are read once, to count them."""
        _, ranks = self._ranks()
        with self._source.lock:
            return self._source.native.batches_per_epoch(ranks)

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next iteration's epoch, and deals the ranks' shares out anew: call it on every rank.
        A loaded state for that same epoch still holds."""
        if epoch < 0:
            raise _native.UsageError("the epoch cannot be negative")
        if self._loaded is None or self._loaded["epoch"] != epoch:
            self._move_to(self._current().at(epoch, epoch))
        elif not self._loaded["batches"]:
            self._loaded = {**self._loaded, "share_epoch": epoch}
        self._is_epoch_chosen = True

    def state_dict(self) -> dict[str, int]:
        """Where the epoch stands, after the latest batch that was handed out."""
        return self._current().as_state()

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Makes the next iteration go on from there, on any rank. The data and the other options must be
        the same."""
        self._move_to(self._progress)
        self._loaded = dict(state)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        torch_data = sys.modules.get("torch.utils.data")
        if torch_data and torch_data.get_worker_info():
            raise _native.UsageError(
                "each of a DataLoader's workers would give all of a Loader's samples: use feedbench.Dataset"
            )
        progress = self._progress_to_start_from()
        may_be_over = self._loaded is not None and not self._is_epoch_chosen and progress.batches > 0
        self._move_to(progress)
        return self._epoch_of(self._start(), may_be_over)

    def _ranks(self) -> tuple[int, int]:
        rank, ranks = complete_ranks(*self._given_ranks, find_callers().ranks)
        if ranks > 1 and hasattr(self, "_source"):
            self._source.need_indexes()
        return rank, ranks

    def _current(self) -> Progress:
        """The ranks may be known only now."""
        rank, ranks = self._ranks()
        if self._loaded is None:
            return self._progress._replace(rank=rank, world_size=ranks)
        return self._progress.loaded(self._loaded, rank, ranks)

    def _progress_to_start_from(self) -> Progress:
        progress = self._current()
        if training_at := find_callers().training_at:
            self._is_epoch_chosen = True
            epoch, batches = training_at
            is_there = self._loaded is not None and (progress.epoch, progress.batches) == training_at
            return progress if is_there and batches else progress.at(epoch, epoch, batches)
        if not self._under_way:
            return progress
        # One look at a batch changes nothing, but `next(iter(loader))` in each step must not repeat it.
        if self._batches_taken <= 1 and not self._has_been_peeked_at:
            self._has_been_peeked_at = True
            return self._started_from
        return progress.next_epoch()

    def _move_to(self, progress: Progress) -> None:
        self._progress, self._loaded = progress, None
        self._under_way = self._is_epoch_chosen = False
        self._source.end_iteration()

    def _start(self) -> Iterator[tuple[NativeBatch, Progress]]:
        self._under_way, self._started_from, self._batches_taken = True, self._progress, 0
        rank, ranks = self._ranks()
        return self._source.start(self._progress, {"rank": rank, "world_size": ranks, "equal_shares": True})

    def _facts(self) -> dict[str, Any]:
        """For the hook of `feedbench watch`, as is `_stage_seconds`."""
        threads, shuffled = self._source.native.threads(), self._source.options["shuffle"]
        return {"dataset": "feedbench.Loader", "workers": threads, "shuffled": shuffled}

    def _stage_seconds(self) -> tuple[int, dict[str, float]]:
        """This epoch's images so far, and the time that each stage took for them."""
        with self._source.lock:
            frames, seconds = self._source.native.stage_seconds()
        return frames // self._clip, seconds

    def _epoch_of(
        self, batches: Iterator[tuple[NativeBatch, Progress]], may_be_over: bool
    ) -> Iterator[tuple[Any, ...]]:
        as_torch = self._output == "torch" or (self._output == "auto" and "torch" in sys.modules)
        convert = import_module("torch").from_dlpack if as_torch else lambda array: array
        for (images, labels, extras), self._progress in batches:  # noqa: B020
            self._batches_taken += 1
            if self._clip > 1:
                images = images.reshape(-1, self._clip, *images.shape[1:])
            samples = [convert(one) for one in images] if isinstance(images, list) else convert(images)
            batch = samples, convert(labels)
            yield (*batch, as_arrays(extras, as_torch)) if extras else batch
        self._move_to(self._progress.next_epoch())
        self._has_been_peeked_at = False
        if may_be_over and not self._batches_taken:  # The state was saved on its epoch's last batch.
            yield from self._epoch_of(self._start(), False)
