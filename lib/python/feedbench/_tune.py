import os
import random
import statistics
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from . import _native, _stand_in
from ._decoder import Decoder
from ._hook import clock
from ._measure import Measurement
from ._trials import Change, Trials, Variant
from ._twins import random_state_kept
from ._worker_checks import Splitting, follows_epochs, repeats_in_workers, splits_among_workers

# Trials read this many of the files at most, and this many tell their size.
_MOST_FILES = 4096
_SIZED_FILES = 64
_PROBE_SECONDS = 8
_KEEPS_IMAGES = (
    "The data set could keep what it loads in files or shared memory, so smaller copies and our decoder "
    "were not tried."
)


def tune(dataloader: Any, step_ms: float | None = None, seconds: float = 60) -> Measurement:
    """Tries changes on copies of a PyTorch DataLoader for about `seconds`, and leaves it as it was.

    It tries workers, prefetching and persistent workers; and if the data set lists its files, a cold page
    cache, pre-resized copies and `Decoder`. `step_ms` emulates your training step, so that nothing is
    advised that the step could not use. The result's `data["advice"]` is measured, and its
    `best_options` go into `DataLoader(...)`: they have only changes that keep what it gives.
    """
    if not all(hasattr(dataloader, name) for name in ("dataset", "num_workers", "batch_sampler")):
        raise _native.UsageError("tune needs a PyTorch DataLoader; measure takes any iterable")
    if not seconds > 0 or (step_ms is not None and not step_ms >= 0):
        raise _native.UsageError("seconds must be above 0, and step_ms cannot be negative")
    with random_state_kept(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "This DataLoader will create")
        return _Search(dataloader, step_ms, seconds).run()


def _options_of(loader: Any) -> dict[str, Any]:
    return {
        "num_workers": loader.num_workers,
        "prefetch_factor": loader.prefetch_factor if loader.num_workers else None,
        "persistent_workers": loader.persistent_workers,
    }


def _measurement_of(files: list[str], samples: int, cold: bool, step_ms: float | None) -> _native.Measurement:
    quoted = [
        b'"' + os.fsencode(os.path.abspath(path)).replace(b'"', b'""') + b'"\n'
        for path in files
        if "\n" not in path
    ]
    with tempfile.NamedTemporaryFile(suffix=".txt") as listing:
        listing.writelines(quoted)
        listing.flush()
        data = [os.fsencode(listing.name)] if quoted else []
        return _native.Measurement(
            "", data, cold and bool(data), cold and bool(data), 0, step_ms or 0, samples
        )


class _Search:
    """Changes one thing at a time, and builds on what helped."""

    def __init__(self, loader: Any, step_ms: float | None, seconds: float) -> None:
        deadline = clock.now() + seconds
        self._loader = loader
        self._step_ms = step_ms
        listed = _stand_in.files_of_samples(loader.dataset)
        self._samples = random.Random(0).sample(range(len(listed)), min(len(listed), _MOST_FILES))
        self._files = [listed[sample] for sample in self._samples]
        sized = [path for path in self._files[:_SIZED_FILES] if os.path.isfile(path)]
        data_bytes = len(listed) * statistics.fmean(map(os.path.getsize, sized)) if sized else 0
        # Data that fits in memory is warm from the second epoch on.
        self._cold = data_bytes > _native.MEMORY_FOR_DATA * _native.available_memory_bytes()
        self._measurement = _measurement_of(sized, len(loader.dataset) if listed else 0, self._cold, step_ms)
        self._trials = Trials(
            loader, self._measurement, step_ms, seconds, deadline - (_PROBE_SECONDS if self._cold else 0)
        )
        self._best = self._given = self._in_cache(Variant("yours", _options_of(loader)), self._cold)
        self._safe_options = self._given.options
        self._takes_workers = True
        self._needs_a_condition = False
        self._best_rate = 0.0
        self._is_fed = False

    def run(self) -> Measurement:
        self._try(self._given)
        self._try_workers()
        if self._best.options["num_workers"] > 0:
            prefetch = 2 * self._best.options["prefetch_factor"]
            self._try_option("prefetch_factor", prefetch, "prefetch", batches=prefetch)
            self._try_persistent_workers()
        if not self._files:
            self._measurement.note(
                "The data set lists no files, so a cold cache, smaller copies and our decoder were not tried."
            )
        elif self._trials.image_side:
            side = _native.shorter_side_for_crop(self._trials.image_side)
            try:
                self._try_copies(side)
                self._try_decoder(side)
            except PermissionError:
                self._measurement.note(_KEEPS_IMAGES)
        self._try_other_cache()
        return Measurement(self._measurement.result(), self._safe_options)

    def _in_cache(self, variant: Variant, cold: bool) -> Variant:
        """With the samples that are to be evicted, or those that could be read in a short time."""
        places: Sequence[int] = range(len(self._files))
        if self._files and not cold:
            paths = list(map(os.fsencode, self._files))
            places = [place for place, _ in _native.recode_files(paths, 0, self._trials.seconds_each / 2)]
        files, samples = [self._files[at] for at in places], [self._samples[at] for at in places]
        return replace(variant, files=files, samples=samples, cold=cold)

    def _can_try(self, what: str) -> bool:
        if not self._is_fed and not self._trials.has_time():
            self._measurement.note(f"There was no time left to try {what}: give more seconds.")
        return not self._is_fed and self._trials.has_time()

    def _try(self, variant: Variant) -> bool:
        """Whether it is the new best."""
        rate = self._trials.run(variant)
        if rate < _native.WORTHWHILE_SPEEDUP * self._best_rate:
            return False
        self._best, self._best_rate = variant, rate
        if not self._needs_a_condition:
            self._safe_options = variant.options
        self._is_fed = bool(self._step_ms) and 1 - self._trials.waiting_share >= _native.FED
        return True

    def _try_option(self, name: str, value: Any, kind: str, **figures: Any) -> bool:
        if self._best.options[name] == value or not self._can_try(name):
            return False
        options = self._best.options | {name: value}
        options["prefetch_factor"] = options["prefetch_factor"] or 2
        changed = ", ".join(
            f"{key}={one}"
            for key, one in options.items()
            if one != self._given.options[key] and (key, one) != ("prefetch_factor", 2)
        )
        earlier = [change._replace(how="") for change in self._best.changes if change.kind != kind]
        changes = [*earlier, Change(kind, figures, f"DataLoader(..., {changed})")]
        return self._try(
            replace(
                self._best,
                name=f"{name.split('_')[-1 if kind == 'workers' else 0]}={value}",
                options=options,
                changes=changes,
                builds_on=self._best.name,
            )
        )

    def _try_workers(self) -> None:
        if not self._can_try("more workers"):
            return
        splitting = splits_among_workers(self._loader, self._trials.seconds_each)
        if splitting is Splitting.NO:
            self._measurement.note("Each worker would give all of the samples, so more were not tried.")
            return
        if repeats_in_workers(self._loader):
            self._takes_workers = False
            self._measurement.note(
                "The data set draws from a state of its own, so workers would repeat the same draws in every "
                "epoch, and were not tried. Draw from torch's generator, or seed yours in a worker_init_fn."
            )
            return
        self._needs_a_condition = splitting is Splitting.UNKNOWN

        def use(workers: int) -> bool:
            return self._try_option(
                "num_workers", workers, "workers", workers=workers, may_repeat=self._needs_a_condition
            )

        cpus, given = _native.usable_cpus(), self._loader.num_workers
        use(cpus)
        workers = 2 * max(cpus, given)
        while workers <= _native.MOST_WORKERS and use(workers):
            workers *= 2
        self._needs_a_condition &= self._best is not self._given

    def _try_persistent_workers(self) -> None:
        """Only the training knows whether it changes the data set, so this never goes into the options."""
        if self._best.options["persistent_workers"] or follows_epochs(self._loader.dataset):
            return
        if self._can_try("persistent_workers"):
            change = Change.of("persistent-workers", may_change=True)
            self._try_on_best(
                "persistent=True", [change], options=self._best.options | {"persistent_workers": True}
            )

    def _try_on_best(self, name: str, changes: list[Change], **differences: Any) -> None:
        """An alternative that nothing builds on."""
        changes = [*self._best.changes, *changes]
        self._trials.run(
            replace(self._best, name=name, builds_on=self._best.name, changes=changes, **differences)
        )

    def _try_in_workers(self, name: str, change: Change, **differences: Any) -> None:
        """A trial with other images runs apart from this process, whose caches would keep them."""
        changes = [change]
        if self._best.options["num_workers"] == 0:
            changes.insert(0, Change.of("workers", workers=1))
            differences["options"] = self._best.options | {"num_workers": 1, "prefetch_factor": 2}
        self._try_on_best(name, changes, **differences)

    def _try_copies(self, side: int) -> None:
        if not self._can_try("smaller copies"):
            return
        if not self._takes_workers or not _stand_in.loader_twin(self._loader).is_apart:
            raise PermissionError
        originals = list(map(os.fsencode, self._given.files))
        images = [image for _, image in _native.recode_files(originals, side, self._trials.seconds_each / 2)]
        scratch = _native.Scratch(
            os.path.commonpath([os.path.dirname(os.path.abspath(path)) for path in originals])
        )
        try:
            room = scratch.max_bytes() // max(map(len, images), default=1)
            # A cold trial reads no file twice, so its copies repeat the images.
            count = min(len(originals) if self._cold and images else len(images), room)
            copies = [os.path.join(os.fsdecode(scratch.path()), f"{number}.jpg") for number in range(count)]
            for number, path in enumerate(copies):
                Path(path).write_bytes(images[number % len(images)])
            if copies:
                self._try_in_workers(
                    "resized",
                    Change.of("resize", shorter=side),
                    files=copies,
                    samples=(),
                )
        finally:
            del scratch  # An exception would keep it alive, and its folder with it.

    def _try_decoder(self, side: int) -> None:
        if _stand_in.takes_a_decoder(self._loader.dataset) and self._can_try("our decoder"):
            # Pillow leaves the EXIF orientation alone too.
            self._try_in_workers(
                "decoder",
                Change.of("decoder", shorter=side),
                decoder=Decoder(side, "shorter", upright=False),
            )

    def _try_other_cache(self) -> None:
        self._is_fed = False
        if not self._files or not self._can_try("the other state of the page cache"):
            return
        if self._cold:
            self._trials.run(self._in_cache(replace(self._given, name="yours, warm"), cold=False))
            self._measurement.note(
                "The data does not fit in memory, so every row but the warm one reads from storage."
            )
        else:
            self._trials.run(self._in_cache(replace(self._given, name="yours, cold"), cold=True))
            self._measurement.note("The data fits in memory, so only a first epoch is like the cold row.")
