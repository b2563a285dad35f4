"""Does a Compose's steps from an image to a normalised tensor in one pass, straight into the batch.

Those steps treat each value by itself. So they are run once on all 256 values, and the result is a table.
"""

import functools
from collections.abc import Hashable, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from . import _batches
from ._images import LoadingFailed, pixels_of
from ._steps import Step, note

_STEP = Step("ToTensor and Normalize")
_LIBRARIES = ("torchvision.", "timm.")
_MOST_TABLES = 16

_FIRST = {"ToTensor", "PILToTensor", "ToImage", "MaybeToTensor", "MaybePILToTensor"}
# With the settings that decide their result.
_BY_VALUE = {
    "Normalize": ("mean", "std"),
    "ToDtype": ("dtype", "scale"),
    "ConvertImageDtype": ("dtype",),
    "ToPureTensor": (),
}
# These give the same values whatever the order in memory.
_BLIND_TO_LAYOUT = {"RandomErasing", "ToPureTensor"}


class _Table(NamedTuple):
    floats: NDArray[np.float32] | None  # None: the bytes stay as they are.
    is_planar: bool
    kind: type


_tables: dict[Hashable, _Table | None] = {}


def _name_of(kind: type) -> str:
    return kind.__name__ if kind.__module__.startswith(_LIBRARIES) else ""


def _setting(value: Any) -> Hashable:
    if isinstance(value, torch.Tensor):
        return value.dtype, value.shape, tuple(value.tolist())
    return tuple(value) if isinstance(value, list) else value


def _key_of(steps: Sequence[Any], mode: str) -> Hashable:
    key: list[Any] = [mode, torch.get_default_dtype()]
    for step in steps:
        fields = vars(step)
        if fields.get("_forward_hooks") or fields.get("_forward_pre_hooks") or "forward" in fields:
            raise TypeError("it does more than its class says")
        key += [type(step), *(_setting(fields[name]) for name in _BY_VALUE.get(type(step).__name__, ()))]
    return tuple(key)


def _run(steps: Sequence[Any], sample: Any) -> Any:
    for step in steps:
        sample = step(sample)
    return sample


def _table_for(steps: Sequence[Any], mode: str) -> _Table | None:
    channels = len(mode)
    ramp = np.arange(256, dtype=np.uint8).repeat(channels)
    result = _run(steps, Image.frombytes(mode, (128, 2), ramp.tobytes()))
    if result.shape != (channels, 2, 128) or result.device.type != "cpu":
        return None
    values = np.ascontiguousarray(result.numpy().reshape(channels, 256))
    if result.dtype not in (torch.float32, torch.uint8) or (
        values.itemsize == 1 and (values != np.arange(256)).any()
    ):
        return None
    return _Table(values if values.itemsize == 4 else None, result.is_contiguous(), type(result))


def _is_same(ours: torch.Tensor, theirs: torch.Tensor) -> bool:
    return (type(ours), ours.dtype, ours.shape, ours.numpy().tobytes()) == (
        type(theirs), theirs.dtype, theirs.shape, theirs.numpy().tobytes(),
    )  # fmt: skip


class FusedToTensor:
    """`may_be_planar` if nothing that sees the tensor could tell that from channels last."""

    def __init__(self, steps: Sequence[Any], may_be_planar: bool) -> None:
        self._steps, self._may_be_planar = steps, may_be_planar

    def __call__(self, image: Any) -> Any:
        table = self._table(image)
        try:
            pixels = pixels_of(image, from_any=True) if table else None
        except LoadingFailed as wrapper:
            raise wrapper.__cause__ or wrapper from None
        if table is None or pixels is None or pixels.channels != len(image.mode):
            _STEP.leave()
            return _run(self._steps, image)
        (width, height), channels = pixels.size, pixels.channels
        dtype = np.uint8 if table.floats is None else np.float32
        in_batch = (
            _batches.next_sample((channels, height, width), dtype)
            if table.is_planar or self._may_be_planar
            else None
        )
        if in_batch is not None:
            pixels.store(table.floats, in_batch, True, True)
            tensor = torch.from_numpy(in_batch)
        else:
            shape = (channels, height, width) if table.is_planar else (height, width, channels)
            tensor = torch.empty(
                shape, dtype=torch.uint8 if table.floats is None else torch.float32, device="cpu"
            )
            memory = _batches.memory_of(tensor)
            pixels.store(table.floats, memory, table.is_planar, False)
            tensor = tensor if table.is_planar else tensor.permute(2, 0, 1)
        if table.kind is not torch.Tensor:
            tensor = tensor.as_subclass(table.kind)
        if _STEP.is_check_due(id(table)):
            expected = _run(self._steps, image)
            if not _STEP.passes(_is_same(tensor, expected)):
                return expected
        _STEP.take()
        return tensor

    def _table(self, image: Any) -> _Table | None:
        if not isinstance(image, Image.Image) or image.mode not in ("L", "RGB"):
            return None
        try:
            key = _key_of(self._steps, image.mode)
            if key not in _tables and len(_tables) < _MOST_TABLES:
                _tables[key] = None
                _tables[key] = _table_for(self._steps, image.mode)
            return _tables.get(key)
        except Exception:
            return None  # If the steps themselves raise, they do so again on the real image.


def _fused(compose: Any) -> Sequence[Any] | None:
    steps = compose.transforms
    if not _STEP.is_on() or type(steps) not in (list, tuple):
        return None
    names = [_name_of(type(step)) for step in steps]
    if not all(names):
        for step in (step for step, name in zip(steps, names, strict=True) if not name):
            note(getattr(step, "__name__", type(step).__name__), "only what it asks of Pillow is faster")
    first = next((place for place, name in enumerate(names) if name in _FIRST), None)
    if first is None:
        return None
    end = first + 1
    while end < len(names) and names[end] in _BY_VALUE:
        end += 1
    for name in names[end:]:
        if name:
            note(name, "it works on tensors")
    may_be_planar = _BLIND_TO_LAYOUT.issuperset(names[end:]) and _batches.is_only_stacked(compose)
    return [*steps[:first], FusedToTensor(steps[first:end], may_be_planar), *steps[end:]]


def patch_v1(module: ModuleType) -> None:
    stock = module.Compose.__call__

    @functools.wraps(stock)
    def __call__(self: Any, img: Any) -> Any:
        steps = _fused(self)
        if steps is None:
            return stock(self, img)
        for step in steps:  # Here, where `watch` expects a Compose's steps to be called.
            img = step(img)
        return img

    module.Compose.__call__ = __call__


def patch_v2(module: ModuleType) -> None:
    stock = module.Compose.forward

    @functools.wraps(stock)
    def forward(self: Any, *inputs: Any) -> Any:
        steps = _fused(self) if len(inputs) == 1 else None
        if steps is None:
            return stock(self, *inputs)
        (sample,) = inputs
        for step in steps:
            sample = step(sample)
        return sample

    module.Compose.forward = forward
