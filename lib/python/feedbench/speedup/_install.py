"""Patches each library when the program imports it, if its version is one that we know."""

import os
import re
import sys
from importlib import import_module
from types import ModuleType

from .._hook.imports import ImportWatcher
from . import _steps

# The oldest and the newest release whose arithmetic and private names are known.
_KNOWN = {
    "PIL": ("Pillow", (10, 1), (12, 3)),
    "torch": ("PyTorch", (2, 4), (2, 13)),
    "torchvision": ("torchvision", (0, 19), (0, 28)),
    "torchdata": ("torchdata", (0, 11), (0, 11)),
}

# For each module, our module and function that patch it.
_LOADERS = {
    "torch.utils.data.dataloader": "_loaders.patch_dataloader",
    "torchdata.stateful_dataloader.stateful_dataloader": "_loaders.patch_stateful_dataloader",
}
_TRANSFORMS = {
    "PIL.Image": "_pillow.patch_image",
    "PIL.ImageEnhance": "_pillow.patch_enhance",
    "PIL.ImageOps": "_pillow.patch_ops",
    "torchvision.transforms.transforms": "_to_tensor.patch_v1",
    "torchvision.transforms.v2._container": "_to_tensor.patch_v2",
    "torchvision.transforms.functional": "_torchvision.patch_blur_v1",
    "torchvision.transforms.v2.functional._misc": "_torchvision.patch_blur_v2",
    "torchvision.transforms.autoaugment": "_torchvision.patch_magnitudes",
}

_watched: set[str] = set()


def is_known(package: str) -> bool:
    """Notes it for the summary if it is not."""
    name, oldest, newest = _KNOWN[package]
    module = sys.modules.get(package + ".version") or sys.modules.get(package)
    version = str(getattr(module, "__version__", ""))
    found = re.match(r"(\d+)\.(\d+)", version)
    # Pillow-SIMD ends its versions so, and has other arithmetic.
    is_fork = package == "PIL" and ".post" in version
    if found and not is_fork and oldest <= (int(found[1]), int(found[2])) <= newest:
        return True
    known = " to ".join(dict.fromkeys(f"{major}.{minor}" for major, minor in (oldest, newest)))
    _steps.note(f"{name} {version}", f"only {known} is known")
    return False


def _patch(module: ModuleType) -> None:
    ours, function = (_LOADERS | _TRANSFORMS)[module.__name__].split(".")
    try:
        if is_known(module.__name__.partition(".")[0]):
            getattr(import_module("." + ours, __package__), function)(module)
    except Exception as error:
        _steps.note(module.__name__, f"it is not as expected ({type(error).__name__}: {error})")


def _watch(modules: dict[str, str]) -> None:
    if not _watched.issuperset(modules):
        _watched.update(modules)
        ImportWatcher(modules, _patch)


def install(approximate: bool) -> None:
    from . import _summary

    _steps.settings.approximate = approximate
    _summary.print_at_exit_of(os.getpid())
    _watch(_LOADERS)


def patch_transforms() -> None:
    """Only where batches are made. The patches rest unless `settings.is_loading`."""
    _watch(_TRANSFORMS)
