"""Pillow's operations, done by our kernels. Each has Pillow's signature, and gives None for what it leaves."""

import functools
import sys
from collections.abc import Callable, Hashable
from types import ModuleType
from typing import Any

from PIL import Image

from .._native import Pixels, UsageError
from ._images import LoadingFailed, PixelAccess, content_of, held_by, holding, pixels_of
from ._jpeg import Undecoded
from ._steps import Step, settings

# The variant that is checked by itself, and the result. UNCHECKED results involve no arithmetic of theirs.
Done = tuple[Hashable, Any] | None
_UNCHECKED = object()

_NEAREST, _BICUBIC, _AFFINE = 0, 3, 0
_SEQUENCES = (tuple, list)
_ALL_TURNS: dict[int, Callable[[Pixels], Pixels]] = {
    0: Pixels.mirror,
    1: Pixels.upside_down,
    2: lambda pixels: pixels.transpose().upside_down(),
    3: lambda pixels: pixels.mirror().upside_down(),
    4: lambda pixels: pixels.upside_down().transpose(),
    5: Pixels.transpose,
    6: lambda pixels: pixels.upside_down().transpose().upside_down(),
}


def _comparable(result: Any) -> Any:
    if isinstance(result, Image.Image):
        held = held_by(result)
        pixels = held.tobytes() if isinstance(held, Pixels) else result.tobytes()
        # By identity: `info` may hold a NaN.
        return result.mode, result.size, {key: id(value) for key, value in result.info.items()}, pixels
    return [_comparable(part) for part in result] if isinstance(result, tuple) else result


def _take_over(owner: Any, name: str, step: Step, ours: Callable[..., Done]) -> None:
    stock = getattr(owner, name)

    @functools.wraps(stock)
    def either(*arguments: Any, **keywords: Any) -> Any:
        if not step.is_on():
            return stock(*arguments, **keywords)
        failure = None
        try:
            done = ours(*arguments, **keywords)
        except LoadingFailed as wrapper:
            done, failure = None, wrapper.__cause__
        except (UsageError, TypeError, ValueError, OverflowError):
            done = None  # Pillow may take such arguments, or has its own words for them.
        if failure is not None:
            raise failure
        if done is None:
            if step not in _CHEAP:
                step.leave()
            return stock(*arguments, **keywords)
        variant, result = done
        if variant is _UNCHECKED:
            return result
        if step.is_check_due((name, variant)):
            expected = stock(*arguments, **keywords)
            if not step.passes(_comparable(result) == _comparable(expected)):
                return expected
        step.take()
        return result

    setattr(owner, name, either)


def _like(image: Any, pixels: Pixels | None, variant: Hashable = None) -> Done:
    return pixels and ((image.mode, variant), holding(pixels, image.mode, image.info))


def _copy(self: Any) -> Done:
    content = content_of(self)
    return content and (_UNCHECKED, holding(content, self.mode, self.info))


def _load(self: Any) -> Done:
    content = content_of(self)
    return content and (_UNCHECKED, PixelAccess(self, content))


def _crop(self: Any, box: Any = None) -> Done:
    left, top, right, bottom = corners = tuple(round(edge) for edge in box)
    width, height = self.size
    is_inside = 0 <= left < right <= width and 0 <= top < bottom <= height
    # Beyond its limit, Pillow warns or raises.
    is_allowed = (right - left) * (bottom - top) <= (Image.MAX_IMAGE_PIXELS or sys.maxsize)
    content = content_of(self) if is_inside and is_allowed and type(box) in _SEQUENCES else None
    if isinstance(content, Undecoded):
        return _UNCHECKED, holding(content.crop(corners), self.mode, self.info)
    return content and _like(self, content.crop(corners))


def _transpose(self: Any, method: Any) -> Done:
    pixels = pixels_of(self) if isinstance(method, int) and method in _ALL_TURNS else None
    return pixels and _like(self, _ALL_TURNS[method](pixels), method)


def _split(self: Any) -> Done:
    pixels = pixels_of(self)
    if pixels is None:
        return None
    return self.mode, tuple(holding(pixels.channel(c), "L", self.info) for c in range(pixels.channels))


def _merge(mode: Any, bands: Any) -> Done:
    if mode not in ("RGB", "HSV") or type(bands) not in _SEQUENCES or not any(map(held_by, bands)):
        return None
    first, second, third = (pixels_of(band, from_any=True) for band in bands)
    if not (first and second and third) or any(band.mode != "L" for band in bands):
        return None
    return mode, holding(Pixels.merged(first, second, third), mode, bands[0].info)


def _tobytes(self: Any) -> Done:
    pixels = pixels_of(self)
    return pixels and (_UNCHECKED, pixels.tobytes())


def _convert(self: Any, mode: Any = None) -> Done:
    if mode == self.mode or mode is None:
        return _copy(self)
    if "transparency" in self.info:
        return None
    change = (self.mode, mode)
    if change == ("L", "RGB"):
        content = content_of(self)
        if isinstance(content, Undecoded):
            return _UNCHECKED, holding(content._replace(channels=3), mode, self.info)
        return content and (change, holding(Pixels.merged(content, content, content), mode, self.info))
    pixels = pixels_of(self) if change == ("RGB", "L") else None
    return pixels and (change, holding(pixels.grey(), mode, self.info))


def _convert_hsv(self: Any, mode: Any = None) -> Done:
    pixels = pixels_of(self, from_any=True) if {self.mode, mode} == {"RGB", "HSV"} else None
    if pixels is None or "transparency" in self.info:
        return None
    return mode, holding(pixels.to_hsv() if mode == "HSV" else pixels.from_hsv(), mode, self.info)


def _resize(self: Any, size: Any, resample: Any = None, box: Any = None, reducing_gap: Any = None) -> Done:
    resample = _BICUBIC if resample is None else resample
    width, height = self.size
    is_plain = type(size) in _SEQUENCES and isinstance(resample, int) and reducing_gap is None
    # Since 12.2, Pillow takes the axes of a very tall image in the other order.
    if not is_plain or height > 100 * width or (box is not None and type(box) not in _SEQUENCES):
        return None
    size = tuple(size)
    if box is None and size == self.size:
        return _copy(self) if 0 <= resample <= 5 else None
    content = content_of(self) if settings.approximate and box is None else None
    if isinstance(content, Undecoded) and (reduced := content.reduced(size, resample)):
        return _UNCHECKED, holding(reduced, self.mode, self.info)
    pixels = pixels_of(self, from_any=resample != _NEAREST)
    return pixels and _like(self, pixels.resize(size, resample, box or (0, 0, *pixels.size)), resample)


def _transform(
    self: Any,
    size: Any,
    method: Any,
    data: Any = None,
    resample: Any = _NEAREST,
    fill: Any = 1,
    fillcolor: Any = None,
) -> Done:
    channels = len(self.mode)
    if fillcolor is None or (type(fillcolor) is int and (fillcolor == 0 or channels == 1)):
        fillcolor = (fillcolor or 0,) * channels
    is_plain = (
        isinstance(method, int)
        and method == _AFFINE
        and type(size) is tuple
        and type(data) in _SEQUENCES
        and type(fillcolor) is tuple
        and len(fillcolor) == channels
    )
    pixels = pixels_of(self, from_any=resample != _NEAREST) if is_plain else None
    return pixels and _like(self, pixels.affine(size, data[:6], resample, (fillcolor * 3)[:3]), resample)


def _filter(self: Any, filter: Any) -> Done:
    filters = sys.modules.get("PIL.ImageFilter")
    kind = filter if isinstance(filter, type) else type(filter)
    if filters is None or kind.__module__ != filters.__name__ or self.mode not in ("L", "RGB"):
        return None
    if type(filter) is filters.GaussianBlur:
        sigmas = filter.radius if isinstance(filter.radius, tuple) else (filter.radius,) * 2
        pixels = (
            pixels_of(self, from_any=True) if all(isinstance(one, int | float) for one in sigmas) else None
        )
        return pixels and _like(self, pixels.box_blur(*sigmas), "blur")
    if (
        not issubclass(kind, filters.BuiltinFilter)
        or kind is filters.Kernel
        or filter.filterargs[0] != (3, 3)
    ):
        return None
    _, divisor, offset, weights = filter.filterargs
    pixels = pixels_of(self, from_any=True)
    # Rounding this quotient twice gives that of a division in float.
    return pixels and _like(self, pixels.filter_3x3([weight / divisor for weight in weights], offset), kind)


def _point(self: Any, lut: Any, mode: Any = None) -> Done:
    pixels = pixels_of(self) if type(lut) is list and mode is None else None
    return pixels and _like(self, pixels.look_up(bytes(lut)))


def _histogram(self: Any) -> Done:
    pixels = pixels_of(self)
    return pixels and (self.mode, pixels.histogram())


def _blend(im1: Any, im2: Any, alpha: Any) -> Done:
    first, second = pixels_of(im1, from_any=True), pixels_of(im2, from_any=True)
    is_plain = im1.mode == im2.mode and isinstance(alpha, int | float) and abs(alpha) < 1e6
    return _like(im1, first.blend(second, alpha)) if first and second and is_plain else None


def _tone(operation: Callable[[Pixels], Pixels]) -> Callable[[Any], Done]:
    def apply(image: Any) -> Done:
        pixels = pixels_of(image, from_any=True) if image.mode in ("L", "RGB") else None
        return pixels and _like(image, operation(pixels))

    return apply


_MOVES = Step("crops and flips")
_COLOUR = Step("conversions")
_TABLES = Step("tables and histograms")
_TONE = Step("autocontrast and equalize", uses_floats=True)
_BLENDS = Step("brightness, contrast and colour", uses_floats=True)
_HUE = Step("hue", uses_floats=True)
# Pillow is quick at these, so we do them only where we hold the pixels anyway.
_CHEAP = {_MOVES, _COLOUR, _TABLES, _HUE}


def patch_image(module: ModuleType) -> None:
    methods: list[tuple[str, Step, Callable[..., Done]]] = [
        ("load", _MOVES, _load),
        ("copy", _MOVES, _copy),
        ("crop", _MOVES, _crop),
        ("transpose", _MOVES, _transpose),
        ("split", _COLOUR, _split),
        ("tobytes", _COLOUR, _tobytes),
        ("convert", _HUE, _convert_hsv),
        ("convert", _COLOUR, _convert),
        ("resize", Step("resizing"), _resize),
        ("transform", Step("affine steps", uses_floats=True), _transform),
        ("filter", Step("filters", uses_floats=True), _filter),
        ("point", _TABLES, _point),
        ("histogram", _TABLES, _histogram),
    ]
    for name, step, ours in methods:
        _take_over(module.Image, name, step, ours)
    _take_over(module, "merge", _COLOUR, _merge)
    _take_over(module, "blend", _BLENDS, _blend)


def patch_file(module: ModuleType) -> None:
    _take_over(module.ImageFile, "load", _MOVES, _load)


def patch_ops(module: ModuleType) -> None:
    _take_over(module, "autocontrast", _TONE, _tone(Pixels.autocontrast))
    _take_over(module, "equalize", _TONE, _tone(Pixels.equalize))


def patch_enhance(module: ModuleType) -> None:
    """Each enhancer first makes the image that it blends with."""
    for kind, flat in ((module.Brightness, Pixels.black), (module.Contrast, Pixels.mean_grey)):
        _take_over_enhancer(kind, flat)


def _take_over_enhancer(kind: Any, flat: Callable[[Pixels], Pixels]) -> None:
    stock = kind.__init__

    @functools.wraps(stock)
    def __init__(self: Any, image: Any) -> None:
        pixels = pixels_of(image) if _BLENDS.is_on() and image.mode in ("L", "RGB") else None
        if pixels is None:
            return stock(self, image)  # type: ignore[no-any-return]
        ours = holding(flat(pixels), image.mode, {})
        if _BLENDS.is_check_due(kind):
            stock(self, image)
            _BLENDS.passes(_comparable(ours) == _comparable(self.degenerate))
        else:
            self.image, self.degenerate = image, ours

    kind.__init__ = __init__
