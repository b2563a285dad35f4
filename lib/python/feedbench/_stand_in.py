"""Copies of a user's DataLoader and data set, which can be changed and run while theirs stay as they are."""

import functools
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from typing import Any

from . import _image_files
from ._hook.traits import layers_of
from ._twins import Twin, twin_of

_KEPT_ARGUMENTS = ("collate_fn", "pin_memory", "worker_init_fn", "in_order")


def dataloader_in(loader: Any) -> Any:
    """`loader`, or the DataLoader that it wraps, as timm's and accelerate's do. None if there is none."""
    kind = import_module("torch.utils.data").DataLoader
    members = getattr(loader, "__dict__", {})
    inner = next((members[name] for name in ("loader", "base_dataloader") if name in members), None)
    if inner is None and isinstance(members.get("pipeline"), list):  # WebLoader
        inner = members["pipeline"][0]
    return inner if isinstance(inner, kind) else loader if isinstance(loader, kind) else None


def takes_a_decoder(dataset: Any, file: str) -> bool:
    """Whether it opens its images through a `loader`, as ImageFolder does, that gives PIL images."""
    loader = getattr(layers_of(dataset)[-1], "__dict__", {}).get("loader")
    return callable(loader) and hasattr(twin_of(loader).value(file), "getbands")


def is_iterable_style(dataset: Any) -> bool:
    return isinstance(dataset, import_module("torch.utils.data").IterableDataset)


def loader_twin(loader: Any) -> Twin:
    """With copies of its data set, sampler and generator, and without its workers."""
    twin = twin_of(loader)
    if twin.value is not loader and hasattr(loader, "_iterator"):
        twin.value._iterator = None
    return twin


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


def _start_read_only(start: Callable[[int], None] | None, copies: Mapping[str, str], worker: int) -> None:
    if start:
        start(worker)
    if copies:
        _image_files.redirect(copies)
    sys.dont_write_bytecode = True
    sys.addaudithook(_refuse_writing)


def loader_like(
    loader: Any,
    options: dict[str, Any],
    samples: Sequence[int] = (),
    once: int = 0,
    copies: Mapping[str, str] | None = None,
    timeout: float = 0,
) -> Any:
    """A plain DataLoader of the data set of `loader`, which batches as that does.

    It draws only `samples`, if there are any. With `once`, it gives just that many, in order. Unless
    `copies` is None, its workers open those in place of the images, and cannot write files.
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
        arguments.update(options, multiprocessing_context=loader.multiprocessing_context, timeout=timeout)
    if copies is not None:
        arguments["worker_init_fn"] = functools.partial(_start_read_only, loader.worker_init_fn, copies)
    return import_module("torch.utils.data").DataLoader(dataset, **arguments)
