import contextlib
import math
import os
import shutil
import statistics
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from . import _image_files, _native, _stand_in
from ._decoder import Decoder
from ._hook import clock, traits
from ._measure import Measurement
from ._paths import Paths, encode_paths
from ._survey import Survey, survey_of
from ._trials import Change, Trials, Variant
from ._twins import random_state_kept
from ._worker_checks import Splitting, repeats_in_workers, splits_among_workers

# So many files tell their size.
_SIZED_FILES = 64
_PROBE_SECONDS = 8
_SURVEY_SHARE = 1 / 20
_SURVEY_TIMEOUT_SECONDS = 60
# Besides those that wait for the loop, a worker holds a batch's samples, and then the batch.
_BATCHES_IN_THE_MAKING = 2
_MEMORY_FOR_WORKERS = 0.5
# What is tried last may still gain this much.
_SMALL_GAIN = 1.05
# Less than it often gives, so that it is tried with the workers that help.
_LIKELY_SPEEDUP = 1.5


def tune(
    dataloader: Any, step_ms: float | None = None, seconds: float = 60, files: Paths | None = None
) -> Measurement:
    """Tries changes on copies of a PyTorch DataLoader for about `seconds`, and leaves it as it was.

    It tries workers, `speedup`, prefetching and persistent workers; and if it sees the data set open image files, a cold
    page cache, pre-resized copies and `Decoder`. `files` names those, or their folders, where it cannot.
    `step_ms` emulates your training step, so that nothing is advised that the step could not use. The result's
    `data["advice"]` is measured, and its `best_options` go into `DataLoader(...)`: they have only changes
    that keep what it gives.
    """
    loader = _stand_in.dataloader_in(dataloader) if hasattr(dataloader, "__dict__") else None
    if loader is None:
        raise _native.UsageError("tune needs a PyTorch DataLoader; measure takes any iterable")
    if not seconds > 0 or (step_ms is not None and not step_ms >= 0):
        raise _native.UsageError("seconds must be above 0, and step_ms cannot be negative")
    given = _files_in(files) if files is not None else []
    with random_state_kept(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "This DataLoader will create")
        return _Search(loader, _framework_of(dataloader, loader), step_ms, seconds, given).run()


def _files_in(paths: Paths) -> list[str]:
    files: list[str] = []
    for path in map(os.fsdecode, encode_paths(paths)):
        if not os.path.exists(path):
            raise _native.UsageError(f"{path}: there is no such file or folder")
        inside = filter(_image_files.is_image, map(str, Path(path).rglob("*")))
        files += inside if os.path.isdir(path) else [path]
    return files


def _framework_of(given: Any, loader: Any) -> str:
    start = getattr(loader.worker_init_fn, "func", loader.worker_init_fn)
    packages = {str(getattr(part, "__module__", "")).partition(".")[0] for part in (type(given), start)}
    names = {
        "timm": "timm",
        "ultralytics": "ultralytics",
        "transformers": "trainer",
        "webdataset": "webdataset",
    }
    return next((name for package, name in names.items() if package in packages), "dataloader")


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
    """Changes one thing at a time, the likeliest gain first, and builds on what helped."""

    def __init__(
        self, loader: Any, framework: str, step_ms: float | None, seconds: float, files: list[str]
    ) -> None:
        deadline = clock.now() + seconds
        self._loader, self._framework, self._step_ms = loader, framework, step_ms
        self._traits = traits.of_loader(loader, framework)
        self._survey, failure = Survey(), None
        try:
            self._survey = survey_of(loader, _SURVEY_SHARE * seconds, _SURVEY_TIMEOUT_SECONDS)
        except Exception as error:  # The first trial shows it again, unless only workers have it.
            failure = type(error).__name__
        self._files = self._survey.files or files
        samples = len(loader.dataset) if self._survey.files else len(files)
        sized = [path for path in self._files[:_SIZED_FILES] if os.path.isfile(path)]
        data_bytes = samples * statistics.fmean(map(os.path.getsize, sized)) if sized else 0
        # Data that fits in memory is warm from the second epoch on.
        self._cold = data_bytes > _native.MEMORY_FOR_DATA * _native.available_memory_bytes()
        self._measurement = _measurement_of(
            list(filter(_image_files.is_image, sized)), samples, self._cold, step_ms
        )
        if failure:
            self._measurement.note(f"A first look at the data set, in a worker, failed with {failure}.")
        self._trials = Trials(
            loader, self._measurement, step_ms, seconds, deadline - (_PROBE_SECONDS if self._cold else 0)
        )
        self._best = self._given = self._in_cache(Variant("yours", _options_of(loader)), self._cold)
        self._safe_options = self._given.options
        self._needs_a_condition = False
        self._repeats_in_workers: bool | None = None
        self._is_fed = False
        # For the other state of the page cache, which must come last.
        self._reserved_trials = 2 if self._files else 0

    def run(self) -> Measurement:
        self._trials.run(self._given)
        self._note_best(self._given)
        for _, what, attempt in sorted(self._attempts(), key=lambda one: -one[0]):
            if self._can_try(what):
                with self._allowed_to_fail(what):
                    attempt()
        self._is_fed, self._reserved_trials = False, 0
        if self._files and self._can_try(what := "the other state of the page cache"):
            with self._allowed_to_fail(what):
                self._try_other_cache()
        return Measurement(self._measurement.result(), self._safe_options)

    def _attempts(self) -> Iterator[tuple[float, str, Callable[[], None]]]:
        """Each with a guess at its gain."""
        survey, workers = self._survey, self._loader.num_workers
        useful_workers = _native.usable_cpus() / max(survey.cpu_share, 1 / _native.MOST_WORKERS)
        yield max(useful_workers / max(workers, 1), _SMALL_GAIN), "more workers", self._try_workers
        yield _SMALL_GAIN, "persistent workers", self._try_persistent_workers
        yield _SMALL_GAIN, "more prefetching", self._try_prefetching
        if self._traits["may_speed_up"]:
            yield _LIKELY_SPEEDUP, "feedbench speedup", self._try_speedup
        if side := self._side_of_copies():
            gain = 1 / (1 - survey.decoding_share * (1 - (side / survey.stored_side) ** 2))
            yield gain, "smaller copies", lambda: self._try_copies(side)
            yield math.sqrt(gain), "our decoder", lambda: self._try_decoder(side)

    def _side_of_copies(self) -> int | None:
        """None, with a note, if copies are not known to keep the training as it is."""
        survey, is_yolo = self._survey, self._traits["container"] == "yolo"
        if not survey.files:
            untried = "smaller copies and our decoder" if self._files else "a cold cache and smaller copies"
            why = "was not seen to open image files" + ("" if self._files else ", which files= can name")
        elif not is_yolo and (survey.files_per_sample > 1 or survey.facts["has_boxes"]):
            untried, why = "smaller copies", "gives boxes, or opens several files for a sample"
        elif not survey.needed_side():
            untried, why = "smaller copies", "was not seen to begin by shrinking each whole image"
        else:
            return survey.needed_side()
        self._measurement.note(f"The data set {why}, so {untried} were not tried.")
        return None

    @contextlib.contextmanager
    def _allowed_to_fail(self, what: str) -> Iterator[None]:
        try:
            yield
        except PermissionError:
            self._measurement.note(
                f"The data set could keep what it loads in files or shared memory, so {what} could not be tried."
            )
        except Exception as error:  # Its text may hold names.
            self._measurement.note(
                f"The trial of {what} failed with {type(error).__name__}, and is left out."
            )

    def _in_cache(self, variant: Variant, cold: bool) -> Variant:
        """With the samples that are to be evicted, or those that could be read in a short time."""
        places: Sequence[int] = range(len(self._files))
        if self._survey.files and not cold:
            paths = list(map(os.fsencode, self._files))
            places = [place for place, _ in _native.recode_files(paths, 0, self._trials.seconds_each / 2)]
        samples = [self._survey.samples[at] for at in places] if self._survey.files else []
        return replace(variant, files=[self._files[at] for at in places], samples=samples, cold=cold)

    def _can_try(self, what: str) -> bool:
        has_time = self._trials.has_time(1 + self._reserved_trials)
        if not self._is_fed and not has_time:
            self._measurement.note(f"There was no time left to try {what}: give more seconds.")
        return not self._is_fed and has_time

    def _note_best(self, variant: Variant) -> None:
        self._best = variant
        if not self._needs_a_condition:
            self._safe_options = variant.options
        self._is_fed = bool(self._step_ms) and 1 - self._trials.waiting_share >= _native.FED

    def _try(self, name: str, changes: list[Change], **differences: Any) -> Variant | None:
        """It is returned if it clearly gains on the best. A small gain must show twice."""
        kinds = {change.kind for change in changes}
        changes = [*(change for change in self._best.changes if change.kind not in kinds), *changes]
        variant = replace(self._best, name=name, builds_on=self._best.name, changes=changes, **differences)
        self._trials.run(variant)
        if self._trials.gain(variant) >= _native.PLAIN_SPEEDUP:
            return variant
        if self._trials.gain(variant) < _native.WORTHWHILE_SPEEDUP or not self._trials.has_time(
            2 + self._reserved_trials
        ):
            return None
        self._trials.run(self._best)
        self._trials.run(variant)
        return variant if self._trials.gain(variant) >= _native.WORTHWHILE_SPEEDUP else None

    def _change(self, kind: str, **figures: Any) -> Change:
        return Change.of(kind, self._framework, **figures)

    def _try_option(self, name: str, change: Change, **changed: Any) -> bool:
        options = self._best.options | changed
        options["prefetch_factor"] = options["prefetch_factor"] or 2
        variant = self._try(name, [change], options=options)
        if variant:
            self._note_best(variant)
        return bool(variant)

    def _most_workers(self, prefetch: int) -> int:
        """That the framework allows, and that fit into memory and /dev/shm."""
        batch_bytes = max(self._trials.batch_bytes, 1)
        each_bytes = self._survey.worker_bytes + batch_bytes * (prefetch + _BATCHES_IN_THE_MAKING)
        shared_bytes = shutil.disk_usage("/dev/shm").free if os.path.isdir("/dev/shm") else 0
        return int(
            min(
                self._traits["most_workers"] or _native.MOST_WORKERS,
                _native.MOST_WORKERS,
                _MEMORY_FOR_WORKERS * _native.available_memory_bytes() / each_bytes,
                _native.SHM_SHARE * shared_bytes / (batch_bytes * prefetch),
            )
        )

    def _takes_workers(self) -> bool:
        if self._repeats_in_workers is None:
            self._repeats_in_workers = repeats_in_workers(self._loader)
        if self._repeats_in_workers:
            self._measurement.note(
                "The data set draws from a state of its own, so workers would repeat the same draws in every "
                "epoch, and were not tried. Draw from torch's generator, or seed yours in a worker_init_fn."
            )
        return not self._repeats_in_workers

    def _try_workers(self) -> None:
        cpus, tried = _native.usable_cpus(), self._loader.num_workers
        most = self._most_workers(self._best.options["prefetch_factor"] or 2)
        if most <= max(tried, cpus - 1):
            self._measurement.note(f"Memory, /dev/shm or the framework allows no more than {most} workers.")
        if most <= tried:
            return
        splitting = splits_among_workers(self._loader, self._trials.seconds_each)
        if splitting is Splitting.NO:
            self._measurement.note("Each worker would give all of the samples, so more were not tried.")
            return
        if not self._takes_workers():
            return
        self._needs_a_condition = splitting is Splitting.UNKNOWN

        def use(workers: int) -> bool:
            change = self._change("workers", workers=workers, may_repeat=self._needs_a_condition)
            return self._try_option(f"workers={workers}", change, num_workers=workers)

        if min(cpus, most) != tried:
            use(min(cpus, most))
        tried = max(tried, min(cpus, most))
        while tried < most and self._can_try("more workers") and use(tried := min(2 * tried, most)):
            pass
        self._needs_a_condition &= self._best is not self._given

    def _try_prefetching(self) -> None:
        workers, batches = self._best.options["num_workers"], 2 * (self._best.options["prefetch_factor"] or 0)
        # The others have no argument for it.
        if 0 < workers <= self._most_workers(batches or 1) and self._framework not in ("timm", "ultralytics"):
            change = self._change("prefetch", batches=batches)
            self._try_option(f"prefetch={batches}", change, prefetch_factor=batches)

    def _try_persistent_workers(self) -> None:
        """Only the training knows whether it changes the data set, so this never goes into the options."""
        options = self._best.options
        is_kept = options["persistent_workers"] or self._framework == "ultralytics"
        if options["num_workers"] > 0 and not is_kept and not self._traits["follows_epochs"]:
            change = self._change("persistent-workers", may_change=True)
            self._try("persistent=True", [change], options=options | {"persistent_workers": True})

    def _try_speedup(self) -> None:
        """Only in workers, so that nothing in this process is patched."""
        if self._best.options["num_workers"] > 0:
            self._try("speedup", [self._change("speedup")], is_sped_up=True)

    def _try_in_workers(self, name: str, change: Change, **differences: Any) -> None:
        """A trial with other images runs apart from this process, whose caches would keep them."""
        if not _stand_in.loader_twin(self._loader).is_apart:
            raise PermissionError
        changes = [change]
        if self._best.options["num_workers"] == 0:
            if not self._takes_workers():
                return
            changes.insert(0, self._change("workers", workers=1))
            differences["options"] = self._best.options | {"num_workers": 1, "prefetch_factor": 2}
        self._try(name, changes, **differences)

    def _try_copies(self, side: int) -> None:
        originals = list(map(os.fsencode, self._given.files))
        images = [image for _, image in _native.recode_files(originals, side, self._trials.seconds_each / 2)]
        scratch = _native.Scratch(os.path.commonpath([os.path.dirname(path) for path in originals]))
        try:
            room = scratch.max_bytes() // max(map(len, images), default=1)
            # A cold trial reads no file twice, so its copies repeat the images.
            count = min(len(originals) if self._cold and images else len(images), room)
            copies = [os.path.join(os.fsdecode(scratch.path()), f"{number}.jpg") for number in range(count)]
            for number, path in enumerate(copies):
                Path(path).write_bytes(images[number % len(images)])
            change = self._change(
                "resize",
                shorter=side,
                container=self._traits["container"],
                upright=self._survey.facts["turns_upright"],
                hand_written=self._traits["is_hand_written"],
            )
            if copies:
                self._try_in_workers(
                    "resized",
                    change,
                    files=copies,
                    samples=self._given.samples[:count],
                    copies=dict(zip(self._given.files, copies, strict=False)),
                )
        finally:
            del scratch  # An exception would keep it alive, and its folder with it.

    def _try_decoder(self, side: int) -> None:
        if not self._traits["is_hand_written"] and _stand_in.takes_a_decoder(
            self._loader.dataset, self._files[0]
        ):
            # Pillow leaves the EXIF orientation alone too.
            decoder = Decoder(side, "shorter", upright=False)
            self._try_in_workers("decoder", self._change("decoder", shorter=side), decoder=decoder)

    def _try_other_cache(self) -> None:
        if self._cold:
            self._trials.run(self._in_cache(replace(self._given, name="yours, warm"), cold=False))
            self._measurement.note(
                "The data does not fit in memory, so every row but the warm one reads from storage."
            )
        else:
            self._trials.run(self._in_cache(replace(self._given, name="yours, cold"), cold=True))
            self._measurement.note("The data fits in memory, so only a first epoch is like the cold row.")
