"""Whether another number of workers would change what a data set gives."""

import hashlib
import time
from collections.abc import Mapping
from enum import Enum, auto
from importlib import import_module
from itertools import islice
from typing import Any

import numpy

from . import _stand_in

# Enough that a random flip shows.
_SAMPLES_COMPARED = 12
# Their iterable data sets give each worker a part.
_SPLITTING_PACKAGES = ("feedbench.", "datasets.", "webdataset.")


class Splitting(Enum):
    YES = auto()
    NO = auto()
    UNKNOWN = auto()


def _digest(sample: Any) -> bytes:
    if isinstance(sample, Mapping | list | tuple):
        content = b"".join(map(_digest, sample.values() if isinstance(sample, Mapping) else sample))
    elif hasattr(sample, "__array__") or hasattr(sample, "__array_interface__"):
        content = numpy.asarray(
            sample.detach().float().cpu() if hasattr(sample, "detach") else sample
        ).tobytes()
    else:
        content = repr(sample).encode() if isinstance(sample, str | bytes | int | float) else b""
    return hashlib.sha256(content).digest()


def _digests(loader: Any, workers: int) -> Any:
    """Of each sample of a twin, or of its first again and again."""
    twin = _stand_in.loader_twin(loader).value
    options: dict[str, Any] = {"worker_init_fn": twin.worker_init_fn, "num_workers": workers}
    if workers:
        options["multiprocessing_context"] = twin.multiprocessing_context
    if not _stand_in.is_iterable_style(twin.dataset):
        options["sampler"] = list(islice(twin.sampler, 1)) * _SAMPLES_COMPARED
    return import_module("torch.utils.data").DataLoader(twin.dataset, None, collate_fn=_digest, **options)


def _varies_by_epoch(digests: Any) -> bool:
    return list(islice(digests, _SAMPLES_COMPARED)) != list(islice(digests, _SAMPLES_COMPARED))


def repeats_in_workers(loader: Any) -> bool:
    """Whether it varies from epoch to epoch only by a state of its own, such as a random generator, which
    each epoch's workers would start afresh."""
    return (
        loader.num_workers == 0
        and _varies_by_epoch(_digests(loader, 0))
        and not _varies_by_epoch(_digests(loader, 1))
    )


def _count(digests: Any, seconds: float) -> int | None:
    deadline, count = time.monotonic() + seconds, 0
    for _ in digests:
        count += 1
        if time.monotonic() > deadline:
            return None
    return count


def splits_among_workers(loader: Any, seconds: float) -> Splitting:
    """Each worker of an iterable data set goes through all of it, unless it sees to that."""
    dataset = loader.dataset
    if not _stand_in.is_iterable_style(dataset) or type(dataset).__iter__.__module__.startswith(
        _SPLITTING_PACKAGES
    ):
        return Splitting.YES
    first = list(islice(_digests(loader, 2), _SAMPLES_COMPARED))
    if first[::2] == first[1::2] and len(set(first)) > 1:
        return Splitting.NO
    alone = _count(_digests(loader, loader.num_workers), seconds)
    shared = None if alone is None else _count(_digests(loader, max(loader.num_workers, 1) + 1), 2 * seconds)
    if shared is None:
        return Splitting.UNKNOWN
    return Splitting.YES if shared == alone else Splitting.NO
