"""Each option of Loader, Dataset and Decoder, declared once. Loader's docstring explains them."""

import functools
import inspect
import os
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Concatenate, Literal, ParamSpec, TypeVar

import numpy as np

from . import _compose
from ._native import UsageError
from ._paths import Paths

Size = int | tuple[int, int]
Fit = Literal["stretch", "crop", "pad", "random-crop", "shorter"]  # Batches cannot have "shorter".


def _require(holds: bool, rule: str) -> None:
    if not holds:
        raise UsageError(rule)


@dataclass(kw_only=True)
class ImageOptions:
    size: Size = 256
    fit: Fit = "stretch"
    crop_share: float = 1
    upright: bool = True
    bits: int = 16
    max_pixels: int = 1 << 28

    def native(self) -> dict[str, Any]:
        """As `_native` takes them, mostly under the same names. Raises UsageError."""
        _require(self.max_pixels >= 0, "max_pixels cannot be negative")
        width, height = (self.size, self.size) if isinstance(self.size, int) else self.size
        options = vars(self) | {"width": width, "height": height}
        if isinstance(self, BatchOptions):
            return options
        if self.fit != "shorter":
            return options | {"shorter_side": 0}
        _require(width == height, 'the fit "shorter" takes one number')
        return options | {"fit": "stretch", "shorter_side": width}


@dataclass(kw_only=True)
class SampleOptions(ImageOptions):
    shuffle: bool = True
    shuffle_buffer: int = 0
    seed: int | None = None
    rank: int | None = None
    world_size: int | None = None
    skip_bad: bool = False
    threads: int = 0
    engine: Literal["auto", "uring", "asio", "sync", "curl"] = "auto"
    depth: int = 0
    prefetch: int = 0
    cache: Literal["memory"] | None = None
    image_key: str = ""
    label_key: str = ""
    mask_key: str = ""
    masks: str | os.PathLike[str] | None = None
    array_sample: Literal["auto", "row", "file"] = "auto"
    as_stored: bool = False
    split: str | None = None
    config: str | None = None
    images: str | os.PathLike[str] | None = None
    indexes: str | os.PathLike[str] | None = None
    fields: str | Sequence[str] = ()
    frame_step: int = 1
    clip: int = 1
    max_scans: int = 256
    max_record_bytes: int = 1 << 28
    max_inflate_bytes: int = 1 << 29

    def native(self) -> dict[str, Any]:
        limits = self.max_scans, self.max_record_bytes, self.max_inflate_bytes
        counts = self.shuffle_buffer, self.seed or 0, self.prefetch
        _require(min(*limits, *counts) >= 0, "counts and the seed cannot be negative")
        _require(
            1 <= self.frame_step <= 65536 and 1 <= self.clip <= 65536,
            "frame_step and clip must be from 1 to 65536",
        )
        _require(self.cache in (None, "memory"), 'cache must be None or "memory"')
        options = super().native() | {
            "shuffle_buffer": self.shuffle_buffer * self.clip,
            "fields": [self.fields] if isinstance(self.fields, str) else list(self.fields),
            "images": os.fsencode(self.images or ""),
            "masks": os.fsencode(self.masks or ""),
            "indexes": os.fsencode(self.indexes or ""),
        }
        return {
            name: value
            for name, value in options.items()
            if name not in ("path", "transform", "target_transform")
        }


@dataclass(kw_only=True)
class BatchOptions:
    dtype: Literal["float32", "uint8"] = "float32"
    layout: Literal["nchw", "nhwc"] = "nchw"
    mean: Sequence[float] = (0.485, 0.456, 0.406)
    std: Sequence[float] = (0.229, 0.224, 0.225)
    output: Literal["auto", "numpy", "torch"] = "auto"
    decoder: Literal["turbo", "opencv"] = "turbo"
    drop_last: bool = False
    pin_memory: bool = False


@dataclass
class LoaderOptions(BatchOptions, SampleOptions):
    path: Paths
    batch_size: int = 64
    transform: Any = field(default=None, kw_only=True)

    def _with_transform(self) -> dict[str, Any]:
        decided, steps = _compose.translate(self.transform)
        taken = [*decided, *(["fit", "crop_share"] if "size" in decided else [])]
        taken += ["mean", "std"] if "dtype" in decided else []
        given = [
            name for name in taken if not np.array_equal(getattr(self, name), getattr(LoaderOptions, name))
        ]
        _require(not given, f"the transform decides {' and '.join(dict.fromkeys(given))}, so leave that out")
        return replace(self, transform=None, **decided).native() | {"steps": steps}

    def native(self) -> dict[str, Any]:
        if self.transform is not None:
            return self._with_transform()
        _require(self.batch_size >= 0, "counts and the seed cannot be negative")
        _require(len(self.mean) == len(self.std) == 3, "mean and std need three values each")
        _require(self.output in ("auto", "numpy", "torch"), "output must be auto, numpy or torch")
        _require(self.decoder in ("turbo", "opencv"), "decoder must be turbo or opencv")
        return super().native() | {
            "batch_size": self.batch_size * self.clip,
            "mean": tuple(self.mean),
            "std": tuple(self.std),
        }


@dataclass
class DatasetOptions(SampleOptions):
    path: Paths
    transform: Callable[..., Any] | None = None
    target_transform: Callable[[int], Any] | None = None
    _: KW_ONLY
    batch_size: int = 1
    pad: bool = True
    threads: int = 1

    def native(self) -> dict[str, Any]:
        """Its native batches are single samples, 16 ahead for each thread."""
        _require(self.batch_size >= 1, "batch_size must be 1 or more")
        return super().native() | {
            "batch_size": self.clip,
            "prefetch": self.prefetch or 16 * max(self.threads, 1),
        }


@dataclass
class DecoderOptions(ImageOptions):
    size: Size = field()
    fit: Fit = "stretch"


_Arguments = ParamSpec("_Arguments")
_Options = TypeVar("_Options")
_Self = TypeVar("_Self")


def takes(
    declared: Callable[_Arguments, _Options],
) -> Callable[[Callable[[_Self, _Options], None]], Callable[Concatenate[_Self, _Arguments], None]]:
    """Gives a constructor the signature of `declared`, for `help` and type checkers too."""
    parameters = inspect.signature(declared).parameters

    def decorate(initialise: Any) -> Any:
        @functools.wraps(initialise)
        def __init__(self: Any, *arguments: Any, **keywords: Any) -> None:
            refused = " and ".join(
                sorted(keywords.keys() & BatchOptions.__annotations__.keys() - parameters.keys())
            )
            _require(
                not refused,
                f"a {type(self).__name__} gives PIL images, so leave {refused} to the transform or the DataLoader",
            )
            initialise(self, declared(*arguments, **keywords))

        first = inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)
        vars(__init__)["__signature__"] = inspect.Signature([first, *parameters.values()])
        return __init__

    return decorate
