"""Turns a torchvision Compose into the native loader's options and steps."""

from collections.abc import Callable, Iterator
from typing import Any

from ._native import UsageError

Step = dict[str, Any]

_GEOMETRY = ("RandomResizedCrop", "Resize")
_FLIPS = ("RandomHorizontalFlip", "RandomVerticalFlip")
_PILLOWS_FILTERS = ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming")


def _name(step: Any) -> str:
    """A subclass may do anything, so only torchvision's own classes count."""
    return type(step).__name__ if type(step).__module__.startswith("torchvision.transforms") else ""


def _refuse(step: Any, why: str) -> UsageError:
    name = getattr(step, "__name__", type(step).__name__)
    return UsageError(f"transform: {name} {why}. feedbench.Dataset and `feedbench speedup` take any step")


def _flattened(step: Any) -> Iterator[Any]:
    if _name(step) == "Compose":
        for inner in step.transforms:
            yield from _flattened(inner)
    else:
        yield step


def _filter_of(step: Any) -> str:
    given = getattr(step.interpolation, "value", step.interpolation)
    return str(_PILLOWS_FILTERS[given] if isinstance(given, int) else given).removesuffix("-exact")


def _three(step: Any, values: Any) -> list[float]:
    values = values.flatten().tolist() if hasattr(values, "tolist") else values
    values = list(values) if isinstance(values, list | tuple) else [values or 0]
    if len(values) not in (1, 3):
        raise _refuse(step, "needs one value or three")
    return [float(value) for value in (values * 3)[:3]]


def _automatic(step: Any) -> Step:
    if isinstance(step.fill, dict):
        raise _refuse(step, "takes one fill here, and no dictionary")
    fill = [min(max(int(value), 0), 255) for value in _three(step, step.fill)]
    return {"bins": step.num_magnitude_bins, "interpolation": _filter_of(step), "fill": fill}


def _grayscale(step: Any) -> Step:
    if getattr(step, "num_output_channels", 3) != 3:
        raise _refuse(step, "must keep three channels")
    return {"kind": "grayscale"}


def _erasing(step: Any) -> Step:
    is_noise = step.value is None or isinstance(step.value, str)
    value = None if is_noise else _three(step, step.value)
    return {"kind": "erasing", "scale": step.scale, "ratio": step.ratio, "value": value}


_ON_PIXELS: dict[str, Callable[[Any], Step]] = {
    "RandomHorizontalFlip": lambda _: {"kind": "flip"},
    "RandomVerticalFlip": lambda _: {"kind": "flip", "is_vertical": True},
    "RandAugment": lambda step: (
        {"kind": "randaugment", "operations": step.num_ops, "magnitude": step.magnitude} | _automatic(step)
    ),
    "TrivialAugmentWide": lambda step: {"kind": "trivialaugment"} | _automatic(step),
    "ColorJitter": lambda step: (
        {"kind": "jitter"}
        | {name: getattr(step, name) for name in ("brightness", "contrast", "saturation", "hue")}
    ),
    "Grayscale": _grayscale,
    "RandomGrayscale": _grayscale,
    "RandomSolarize": lambda step: {"kind": "solarize", "threshold": step.threshold},
    "GaussianBlur": lambda step: {"kind": "blur", "kernel": step.kernel_size, "sigma": step.sigma},
    "RandomErasing": _erasing,
}


class _Translation:
    def __init__(self) -> None:
        self.options: dict[str, Any] = {}
        self.steps: list[Step] = []
        self._resize: Any = None  # While it has no crop yet.
        self._is_normalised = False

    def add(self, step: Any, chance: float = 1) -> None:
        name = _name(step)
        if name == "RandomApply":
            inner = [one for part in step.transforms for one in _flattened(part)]
            if len(inner) != 1 or _name(inner[0]) not in _ON_PIXELS:
                raise _refuse(step, "must hold one step on pixels")
            self.add(inner[0], chance * step.p)
        elif name in _ON_PIXELS:
            self._add_on_pixels(step, chance)
        elif name in _GEOMETRY:
            self._add_geometry(step)
        elif name in ("CenterCrop", "RandomCrop"):
            self._add_crop(step)
        elif name not in ("ToPureTensor", "RGB", "Identity"):
            self._add_conversion(step)

    def _only_flips_from(self, first: int) -> bool:
        return all(step["kind"] == "flip" for step in self.steps[first:])

    def _add_geometry(self, step: Any) -> None:
        if not self._only_flips_from(0):
            raise _refuse(step, "must be the only step that resizes, and come before all but flips")
        if getattr(step, "max_size", None) or ("dtype" in self.options and not step.antialias):
            raise _refuse(step, "cannot have a max_size, or go without antialiasing")
        sides = [step.size] if isinstance(step.size, int) else list(step.size)
        native: Step = {"interpolation": _filter_of(step)}
        if _name(step) == "RandomResizedCrop":
            native |= {"kind": "crop", "scale": step.scale, "ratio": step.ratio}
        else:
            self._resize = step
            native |= {"kind": "resize", "width": sides[-1], "height": sides[0] if len(sides) == 2 else 0}
        self.steps.insert(0, native)
        self.options["size"] = (sides[1], sides[0]) if len(sides) == 2 else None

    def _add_crop(self, step: Any) -> None:
        if self._resize is None or not self._only_flips_from(1) or getattr(step, "padding", None):
            raise _refuse(step, "must follow a Resize, and have no padding")
        self._resize = None
        self.steps[0]["is_random"] = _name(step) == "RandomCrop"
        self.options["size"] = step.size[1], step.size[0]

    def _add_on_pixels(self, step: Any, chance: float) -> None:
        name, is_float = _name(step), self.options.get("dtype") == "float32"
        if self._is_normalised and name not in (*_FLIPS, "RandomErasing"):
            raise _refuse(step, "must come before Normalize")
        if is_float and name in ("RandomSolarize", "RandAugment", "TrivialAugmentWide"):
            raise _refuse(step, "must come before the image becomes floats")
        self.steps.append(_ON_PIXELS[name](step) | {"chance": chance * getattr(step, "p", 1)})

    def _add_conversion(self, step: Any) -> None:
        name, is_float = _name(step), self.options.get("dtype") == "float32"
        wanted = str(getattr(step, "dtype", "torch.float32")).removeprefix("torch.")
        if name not in ("ToTensor", "PILToTensor", "ToImage", "ToDtype", "ConvertImageDtype", "Normalize"):
            raise _refuse(step, "cannot run natively")
        if any(one["kind"] == "erasing" for one in self.steps):
            raise _refuse(step, "must come before RandomErasing")
        if name == "Normalize":
            if not is_float:
                raise _refuse(step, "must follow the step that makes floats")
            mean, std = self.options["mean"], self.options["std"]
            self.options["mean"] = [
                m + s * more for m, s, more in zip(mean, std, _three(step, step.mean), strict=True)
            ]
            self.options["std"] = [s * more for s, more in zip(std, _three(step, step.std), strict=True)]
            self._is_normalised = True
        elif name in ("PILToTensor", "ToImage") or (wanted == "uint8" and not is_float):
            self.options.setdefault("dtype", "uint8")
        elif wanted != "float32":
            raise _refuse(step, "can only make float32 of uint8")
        elif not is_float:
            std = 1 if getattr(step, "scale", True) else 1 / 255
            self.options |= {"dtype": "float32", "mean": [0] * 3, "std": [std] * 3}

    def finish(self) -> None:
        if self._resize is not None and self.options["size"] is None:
            raise _refuse(self._resize, "to one side needs a crop after it, since a batch has one size")


def translate(transform: Any) -> tuple[dict[str, Any], list[Step]]:
    """The Loader's options that `transform` decides, and its native steps. Raises UsageError."""
    translation = _Translation()
    for step in _flattened(transform):
        translation.add(step)
    translation.finish()
    return translation.options, translation.steps
