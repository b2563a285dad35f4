"""Copies of a user's DataLoader and data set, which can be changed and run while theirs stay as they are."""

import contextlib
import copy
import os
import random
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy

# Where data sets keep their files: torchvision, Ultralytics, and the usual names in people's own.
_FILE_LISTS = (
    "samples",
    "im_files",
    "_image_files",
    "_images",
    "images",
    "imgs",
    "files",
    "paths",
    "image_paths",
    "img_paths",
    "filenames",
)
_KEPT_ARGUMENTS = ("collate_fn", "pin_memory", "worker_init_fn", "in_order")


@contextlib.contextmanager
def random_state_kept() -> Iterator[None]:
    states = random.getstate(), numpy.random.get_state()
    with import_module("torch").random.fork_rng(devices=[]):
        try:
            yield
        finally:
            random.setstate(states[0])
            numpy.random.set_state(states[1])


def _inner_of(dataset: Any) -> Any:
    """What a Subset or the like wraps; None otherwise."""
    inner = vars(dataset).get("dataset") if hasattr(dataset, "__dict__") else None
    return inner if hasattr(inner, "__getitem__") else None


def _innermost(dataset: Any) -> Any:
    return dataset if _inner_of(dataset) is None else _innermost(_inner_of(dataset))


def _path_in(entry: Any) -> Any:
    path = entry[0] if isinstance(entry, tuple | list) and entry else entry
    return path if isinstance(path, str | os.PathLike) else None


def _file_list_name(dataset: Any) -> str | None:
    for name in _FILE_LISTS:
        entries = getattr(dataset, "__dict__", {}).get(name)
        if (
            isinstance(entries, list | tuple)
            and entries
            and _path_in(entries[0])
            and os.path.isfile(_path_in(entries[0]))
        ):
            return name
    return None


def listed_files(dataset: Any) -> list[str]:
    """Empty if the data set does not list its files."""
    dataset = _innermost(dataset)
    name = _file_list_name(dataset)
    return [os.fspath(_path_in(entry)) for entry in getattr(dataset, name)] if name else []


def takes_a_decoder(dataset: Any) -> bool:
    """Whether it opens its images through a `loader`, as ImageFolder does, that gives PIL images."""
    dataset = _innermost(dataset)
    loader = getattr(dataset, "__dict__", {}).get("loader")
    name = _file_list_name(dataset)
    if not callable(loader) or not name:
        return False
    return hasattr(loader(os.fspath(_path_in(getattr(dataset, name)[0]))), "getbands")


def _with_path(entry: Any, path: str) -> Any:
    if isinstance(entry, tuple | list):
        return (_with_path(entry[0], path), *entry[1:])
    return Path(path) if isinstance(entry, os.PathLike) else path


def dataset_like(dataset: Any, files: Sequence[str] = (), decoder: Any = None) -> Any:
    """A shallow copy of the same length. Given `files`, it goes round and round them."""
    twin = copy.copy(dataset)
    if _inner_of(dataset) is not None:
        twin.dataset = dataset_like(dataset.dataset, files, decoder)
    elif files and (name := _file_list_name(dataset)):
        setattr(
            twin,
            name,
            [_with_path(entry, files[i % len(files)]) for i, entry in enumerate(getattr(dataset, name))],
        )
        if decoder:
            twin.loader = decoder
    return twin


def _sampler_like(sampler: Any) -> Any:
    twin = copy.copy(sampler) if hasattr(sampler, "__dict__") else sampler
    for name, part in getattr(twin, "__dict__", {}).copy().items():
        if name == "sampler":
            twin.sampler = _sampler_like(part)
        elif name == "generator" and part is not None:
            twin.generator = copy.deepcopy(part)
    return twin


def is_iterable_style(dataset: Any) -> bool:
    return isinstance(dataset, import_module("torch.utils.data").IterableDataset)


def loader_like(loader: Any, dataset: Any, options: dict[str, Any], once: int = 0) -> Any:
    """A plain DataLoader that batches as `loader` does. With `once`, it gives just that many first samples."""
    arguments = {name: getattr(loader, name) for name in _KEPT_ARGUMENTS if hasattr(loader, name)}
    if is_iterable_style(dataset):
        arguments.update(batch_size=loader.batch_size, drop_last=loader.drop_last)
    elif once:
        size = loader.batch_size or getattr(loader.batch_sampler, "batch_size", None)
        arguments.update(batch_size=size, sampler=range(min(once, len(dataset))))
    elif loader.batch_sampler is not None:
        arguments.update(batch_sampler=_sampler_like(loader.batch_sampler))
    else:
        arguments.update(batch_size=None, sampler=_sampler_like(loader.sampler))
    if options["num_workers"] > 0:
        arguments.update(options, multiprocessing_context=loader.multiprocessing_context)
    return import_module("torch.utils.data").DataLoader(dataset, **arguments)
