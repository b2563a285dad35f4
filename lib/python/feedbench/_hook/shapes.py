"""What batches and images hold, from their shapes alone."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

_DEEPEST = 3
_MOST_PARTS = 16


def _shape_of(value: Any) -> tuple[int, ...] | None:
    if not hasattr(type(value), "shape"):
        return None
    shape = value.shape
    return tuple(shape) if isinstance(shape, tuple) else None


def _is_pillow_image(value: Any) -> bool:
    return hasattr(type(value), "getbands")


def _is_one_image(value: Any) -> bool:
    return isinstance(value, bytes) or _is_pillow_image(value) or len(_shape_of(value) or ()) == 3


def _parts_of(batch: Any, depth: int = 0) -> Iterator[Any]:
    """`batch` and what it holds, depth first."""
    yield batch
    if depth < _DEEPEST and isinstance(batch, (Mapping, tuple, list)):
        for _, part in zip(range(_MOST_PARTS), batch.values() if isinstance(batch, Mapping) else batch):
            yield from _parts_of(part, depth + 1)


def _length_of_first_part(batch: Any) -> int:
    if isinstance(batch, Mapping):
        return _length_of_first_part(next(iter(batch.values()))) if batch else 0
    # (images, labels) has a whole batch in its first place; a list of images has one image there.
    if isinstance(batch, (tuple, list)) and batch:
        first = batch[0]
        is_one = (
            isinstance(first, str)
            or _is_one_image(first)
            or _shape_of(first) == ()
            or not hasattr(first, "__len__")
        )
        return len(batch) if is_one else _length_of_first_part(first)
    return len(batch) if hasattr(batch, "__len__") and _shape_of(batch) != () else 1


def stacked_images_in(batch: Any) -> int | None:
    """By its stacked or listed images, wherever they are: boxes and labels may be more or fewer."""
    for part in _parts_of(batch):
        shape = _shape_of(part)
        if shape and len(shape) >= 4:
            return shape[0]
    for part in _parts_of(batch):
        if (
            part is not batch
            and isinstance(part, (tuple, list))
            and part
            and _is_one_image(part[0])
            and _is_one_image(part[-1])
        ):
            return len(part)
    # Grey images without a channel axis, beside their labels.
    if isinstance(batch, (tuple, list)) and len(batch) > 1 and len(_shape_of(batch[0]) or ()) == 3:
        second = _shape_of(batch[1])
        if second and len(second) < 3:
            return len(batch[0])
    return None


def images_in(batch: Any) -> int:
    images = stacked_images_in(batch)
    return _length_of_first_part(batch) if images is None else images


def bytes_in(batch: Any) -> int:
    return sum(int(getattr(part, "nbytes", 0)) for part in _parts_of(batch) if _shape_of(part))


def has_masks(batch: Any) -> bool:
    """Whether something besides its images has their height and width."""
    planes = [shape for shape in map(_shape_of, _parts_of(batch)) if shape and len(shape) >= 3]
    return any(len(shape) == 4 and [other[-2:] for other in planes].count(shape[-2:]) > 1 for shape in planes)


def has_boxes(batch: Any) -> bool:
    shapes = filter(None, map(_shape_of, _parts_of(batch)))
    return any(len(shape) in (2, 3) and shape[-1] == 4 for shape in shapes)


def form_of(sample: Any) -> tuple[str, int, int] | None:
    """The type of the first image in `sample`, its shorter side and its longer one."""
    for part in _parts_of(sample, _DEEPEST - 1):
        sides = sorted((part.size if _is_pillow_image(part) else _shape_of(part) or ())[-3:])
        if len(sides) >= 2 and sides[-2] > 4:
            return type(part).__name__, sides[-2], sides[-1]
    return None
