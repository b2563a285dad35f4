"""A first look at a data set, in a worker of its own: its files, and where a sample's time goes."""

import contextlib
import random
import time
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from . import _image_files, _native, _stand_in
from ._hook import process
from ._hook.profiler import DECODE, READ, Profile

_MOST_FILES = 4096
_MOST_PROFILED = 8


@dataclass
class Survey:
    # Some samples, and the first image file that each opens.
    samples: list[int] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    files_per_sample: float = 0
    # As in the hook's Samples.
    facts: dict[str, Any] = field(default_factory=dict)
    stored_side: float = 0
    cpu_share: float = 1
    decoding_share: float = 0
    worker_bytes: int = 0

    def needed_side(self) -> int | None:
        """Of copies that give the same pictures, and are smaller."""
        side = self.facts.get("side")
        if not side or self.facts["depends_on_size"]:
            return None
        side = _native.shorter_side_for_crop(side) if self.facts["crops"] else side
        return int(side) if side < self.stored_side else None


class _Opened(BaseException):
    """Ends a sample's making at its first file, past any `except Exception`."""


class _Surveyor:
    """A data set whose one sample is the survey of another."""

    def __init__(self, loader: Any, seconds: float) -> None:
        self._dataset, self._seconds, self._start = loader.dataset, seconds, loader.worker_init_fn
        self._collate = loader.collate_fn if loader.batch_sampler is not None else None
        self._opened: list[str] = []
        self._stops = False

    def __len__(self) -> int:
        return 1

    def __getitem__(self, _: int) -> Survey:
        if self._start:  # It looks for the data set there.
            object.__setattr__(import_module("torch.utils.data").get_worker_info(), "dataset", self._dataset)
            self._start(0)
        survey, count = Survey(), len(self._dataset)
        samples = random.Random(0).sample(range(count), min(count, _MOST_FILES))
        _image_files.intercept(self._on_open)
        self._list_files(samples, survey)
        self._profile(samples, survey)
        survey.worker_bytes = process.private_bytes() or 0
        return survey

    def _on_open(self, path: str) -> str:
        self._opened.append(path)
        if self._stops and len(self._opened) == 1:
            raise _Opened
        return path

    def _list_files(self, samples: list[int], survey: Survey) -> None:
        self._stops, deadline = True, time.monotonic() + self._seconds / 2
        for tried, sample in enumerate(samples):
            if tried and (time.monotonic() > deadline or tried > len(survey.files) + _MOST_PROFILED):
                break
            with contextlib.suppress(_Opened):
                self._dataset[sample]
            if self._opened:
                survey.samples.append(sample)
                survey.files.append(self._opened[0])
            self._opened.clear()
        self._stops = False

    def _profile(self, samples: list[int], survey: Survey) -> None:
        self._dataset[samples[-1]]  # It pays for imports.
        self._opened.clear()
        made: list[Any] = []
        profile, deadline = Profile(None), time.monotonic() + self._seconds / 2
        profile.start()
        for sample in samples[:_MOST_PROFILED]:
            made.append(self._dataset[sample])
            if time.monotonic() > deadline:
                break
        profile.stop()
        profile.samples.on_batch(self._collate(made) if self._collate else made[0], len(made))
        steps = profile.steps.values()
        seconds = sum(step.seconds for step in steps) or 1
        survey.facts, survey.files_per_sample = profile.samples.facts(), len(self._opened) / len(made)
        survey.stored_side = max(step.shorter_in / (step.calls or 1) for step in steps)
        survey.cpu_share = sum(step.cpu_seconds + step.queued_seconds for step in steps) / seconds
        survey.decoding_share = (
            sum(step.seconds for name, step in profile.steps.items() if name in (READ, DECODE)) / seconds
        )


def _as_it_is(survey: Survey) -> Survey:
    return survey


def survey_of(loader: Any, seconds: float, timeout: float) -> Survey:
    """It takes about `seconds`, and raises what the data set does in a worker."""
    if _stand_in.is_iterable_style(loader.dataset) or not hasattr(loader.dataset, "__len__"):
        return Survey()
    twin = _stand_in.loader_twin(loader).value
    (survey,) = import_module("torch.utils.data").DataLoader(
        _Surveyor(twin, seconds),
        None,
        num_workers=1,
        collate_fn=_as_it_is,
        timeout=timeout,
        multiprocessing_context=twin.multiprocessing_context,
    )
    return survey  # type: ignore[no-any-return]
