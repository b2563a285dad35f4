"""Copies of a user's DataLoader and data set, which can be changed and run while theirs stay as they are."""

import functools
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from ._twins import Twin, twin_of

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


def files_of_samples(dataset: Any) -> list[str]:
    """The file of each sample. Empty if the data set does not list them."""
    if is_iterable_style(dataset) or not hasattr(dataset, "__len__"):
        return []
    if _inner_of(dataset) is not None:
        files = files_of_samples(dataset.dataset)
        if files and hasattr(dataset, "indices"):
            files = [files[index] for index in dataset.indices]
    else:
        name = _file_list_name(dataset)
        files = [os.fspath(_path_in(entry)) for entry in getattr(dataset, name)] if name else []
    return files if len(files) == len(dataset) else []


def takes_a_decoder(dataset: Any) -> bool:
    """Whether it opens its images through a `loader`, as ImageFolder does, that gives PIL images."""
    dataset = _innermost(dataset)
    loader = getattr(dataset, "__dict__", {}).get("loader")
    name = _file_list_name(dataset)
    if not callable(loader) or not name:
        return False
    first = os.fspath(_path_in(getattr(dataset, name)[0]))
    return hasattr(twin_of(loader).value(first), "getbands")


def _with_path(entry: Any, path: str) -> Any:
    if isinstance(entry, tuple | list):
        return (_with_path(entry[0], path), *entry[1:])
    return Path(path) if isinstance(entry, os.PathLike) else path


def is_iterable_style(dataset: Any) -> bool:
    return isinstance(dataset, import_module("torch.utils.data").IterableDataset)


def loader_twin(loader: Any) -> Twin:
    """With copies of its data set, sampler and generator, and without its workers."""
    twin = twin_of(loader)
    if twin.value is not loader and hasattr(loader, "_iterator"):
        twin.value._iterator = None
    return twin


def swap_images(dataset: Any, files: Sequence[str], decoder: Any) -> None:
    """Makes a twin go round and round other `files`, or open its own with `decoder`."""
    dataset = _innermost(dataset)
    if files and (name := _file_list_name(dataset)):
        entries = getattr(dataset, name)
        setattr(dataset, name, [_with_path(entry, files[i % len(files)]) for i, entry in enumerate(entries)])
    if decoder:
        dataset.loader = decoder


class _Among:
    """A sampler, or a batch sampler, that draws only `samples`."""

    def __init__(self, sampler: Iterable[Any], samples: Sequence[int]) -> None:
        self._sampler, self._samples = sampler, samples

    def __iter__(self) -> Iterator[Any]:
        return map(self._replaced, self._sampler)

    def _replaced(self, drawn: Any) -> Any:
        if isinstance(drawn, list):
            return list(map(self._replaced, drawn))
        return self._samples[drawn % len(self._samples)] if isinstance(drawn, int) else drawn


def _refuse_writing(event: str, arguments: tuple[Any, ...]) -> None:
    is_writing = (
        event == "open" and isinstance(arguments[0], str) and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    )
    if event == "sqlite3.connect" or (is_writing and not arguments[0].endswith("/null")):
        raise PermissionError("the data set writes to a file, which would keep the trial's images")


def _start_read_only(start: Callable[[int], None] | None, worker: int) -> None:
    if start:
        start(worker)
    sys.dont_write_bytecode = True
    sys.addaudithook(_refuse_writing)


def loader_like(
    loader: Any, options: dict[str, Any], samples: Sequence[int] = (), once: int = 0, read_only: bool = False
) -> Any:
    """A plain DataLoader of the data set of `loader`, which batches as that does.

    It draws only `samples`, if there are any. With `once`, it gives just that many, in order. With
    `read_only`, its workers cannot write files.
    """
    dataset = loader.dataset
    arguments = {name: getattr(loader, name) for name in _KEPT_ARGUMENTS if hasattr(loader, name)}
    if is_iterable_style(dataset):
        arguments.update(batch_size=loader.batch_size, drop_last=loader.drop_last)
    elif once:
        size = loader.batch_size or getattr(loader.batch_sampler, "batch_size", None)
        arguments.update(batch_size=size, sampler=(samples or range(len(dataset)))[:once])
    else:
        is_batched = loader.batch_sampler is not None
        sampler = loader.batch_sampler if is_batched else loader.sampler
        sampler = _Among(sampler, samples) if samples else sampler
        arguments.update(
            {"batch_sampler": sampler} if is_batched else {"batch_size": None, "sampler": sampler}
        )
    if options["num_workers"] > 0:
        arguments.update(options, multiprocessing_context=loader.multiprocessing_context)
    if read_only:
        arguments["worker_init_fn"] = functools.partial(_start_read_only, loader.worker_init_fn)
    return import_module("torch.utils.data").DataLoader(dataset, **arguments)
