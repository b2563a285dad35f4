"""What torchvision does without Pillow: its blur, and its tables of magnitudes."""

import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch
from PIL import Image

from ._images import LoadingFailed, holding, pixels_of
from ._steps import Step, settings

_BLUR = Step("torchvision's blur", uses_floats=True)


def _is_pair_of(kind: type[float], values: Any) -> bool:
    return (
        type(values) in (tuple, list) and len(values) == 2 and all(type(v) is kind and v > 0 for v in values)
    )


def _sums_as_torch_does(image: Any, kernel: torch.Tensor, sums: Any) -> bool:
    """A difference in the order of the sum would show only in one rounded pixel of many thousands."""
    planes = sys.modules["torchvision.transforms.functional"].pil_to_tensor(image)[None].float()
    rows, columns = kernel.shape
    padded = torch.nn.functional.pad(planes, [columns // 2] * 2 + [rows // 2] * 2, mode="reflect")
    expected = torch.conv2d(padded, kernel.expand(3, 1, rows, columns), groups=3)
    return bool(torch.equal(expected.flatten(), torch.from_numpy(sums)))


def _blur_like(stock: Callable[..., Any], kernel_of: Callable[..., torch.Tensor]) -> Callable[..., Any]:
    def ours(image: Any, kernel_size: Any, sigma: Any) -> Any:
        is_plain = image.mode == "RGB" and _is_pair_of(int, kernel_size) and _is_pair_of(float, sigma)
        # Other shapes take other routes through PyTorch.
        fits = is_plain and all(
            k % 2 and 1 < k < side for k, side in zip(kernel_size, image.size, strict=True)
        )
        pixels = pixels_of(image, from_any=True) if fits else None
        if pixels is None:
            return _BLUR.leave()
        kernel = kernel_of(kernel_size, sigma, torch.float32, torch.device("cpu"))
        is_checked = _BLUR.is_check_due((tuple(kernel_size), torch.get_num_threads()))
        blurred, sums = pixels.convolve(kernel.numpy(), is_checked)
        if is_checked and not _BLUR.passes(
            _sums_as_torch_does(image, kernel, sums)
            and stock(image, kernel_size, sigma).tobytes() == blurred.tobytes()
        ):
            return None
        _BLUR.take()
        return holding(blurred, "RGB", {})

    @functools.wraps(stock)
    def gaussian_blur(*arguments: Any, **keywords: Any) -> Any:
        if not arguments or not isinstance(arguments[0], Image.Image) or not _BLUR.is_on():
            return stock(*arguments, **keywords)
        try:
            blurred = ours(*arguments, **keywords)
        except LoadingFailed as wrapper:
            raise wrapper.__cause__ or wrapper from None
        except TypeError:
            blurred = None
        return stock(*arguments, **keywords) if blurred is None else blurred

    # TorchScript compiles what this gives, in place of ours.
    vars(gaussian_blur)["__prepare_scriptable__"] = lambda: stock
    return gaussian_blur


def patch_blur_v1(module: ModuleType) -> None:
    vars(module)["gaussian_blur"] = _blur_like(module.gaussian_blur, module.F_t._get_gaussian_kernel2d)


def patch_blur_v2(module: ModuleType) -> None:
    kernels = sys.modules["torchvision.transforms.v2.functional._utils"]._KERNEL_REGISTRY[
        module.gaussian_blur
    ]
    kernels[Image.Image] = _blur_like(kernels[Image.Image], module._get_gaussian_kernel2d)


def patch_magnitudes(module: ModuleType) -> None:
    """Each call builds the same dozen tensors, which takes as long as an operation."""
    for kind in (module.AutoAugment, module.RandAugment, module.TrivialAugmentWide, module.AugMix):
        kind._augmentation_space = _remembered(kind, kind._augmentation_space)


def _remembered(kind: type, stock: Callable[..., Any]) -> Callable[..., Any]:
    latest: list[tuple[Any, Any]] = [(None, None)]

    @functools.wraps(stock)
    def _augmentation_space(self: Any, *arguments: Any, **keywords: Any) -> Any:
        if not settings.is_loading or type(self) is not kind:
            return stock(self, *arguments, **keywords)
        key = arguments, keywords, torch.get_default_dtype(), getattr(self, "all_ops", None)
        known, space = latest[0]
        if key != known:
            space = stock(self, *arguments, **keywords)
            latest[0] = key, space
        return space

    vars(_augmentation_space)["__prepare_scriptable__"] = lambda: stock
    return _augmentation_space
