"""Patches each library when the program imports it, if its version is one that we know."""

from importlib import import_module
from types import ModuleType

from .._hook.imports import ImportWatcher
from .._hook.versions import why_unknown
from . import _steps, _summary

# For each module, our module and function that patch it.
_LOADERS = {
    "torch.utils.data.dataloader": "_loaders.patch_dataloader",
    "torchdata.stateful_dataloader.stateful_dataloader": "_loaders.patch_stateful_dataloader",
}
_TRANSFORMS = {
    "PIL.Image": "_pillow.patch_image",
    "PIL.ImageEnhance": "_pillow.patch_enhance",
    "PIL.ImageFile": "_pillow.patch_file",
    "PIL.ImageOps": "_pillow.patch_ops",
    "torchvision.transforms.transforms": "_to_tensor.patch_v1",
    "torchvision.transforms.v2._container": "_to_tensor.patch_v2",
    "torchvision.transforms.functional": "_torchvision.patch_blur_v1",
    "torchvision.transforms.v2.functional._misc": "_torchvision.patch_blur_v2",
    "torchvision.transforms.autoaugment": "_torchvision.patch_magnitudes",
}

_watched: set[str] = set()


def _is_known(package: str) -> bool:
    """Notes it for the summary if it is not."""
    unknown = why_unknown(package)
    if unknown:
        _steps.note(*unknown)
    return not unknown


def _patch(module: ModuleType) -> None:
    ours, function = (_LOADERS | _TRANSFORMS)[module.__name__].split(".")
    try:
        needed = [module.__name__.partition(".")[0], "PIL" if module.__name__ in _TRANSFORMS else "torch"]
        if all(map(_is_known, needed)):
            getattr(import_module("." + ours, __package__), function)(module)
    except Exception as error:
        _steps.note(module.__name__, f"it is not as expected ({type(error).__name__}: {error})")


def _watch(modules: dict[str, str]) -> None:
    if not _watched.issuperset(modules):
        _watched.update(modules)
        ImportWatcher(modules, _patch)


def install(approximate: bool, mark: str = "") -> None:
    _steps.settings.approximate = approximate
    _summary.print_at_exit(mark)
    _watch(_LOADERS)


def is_installed() -> bool:
    return _watched.issuperset(_LOADERS)


def patch_transforms() -> None:
    """Only where batches are made. The patches rest unless `settings.is_loading`."""
    _watch(_TRANSFORMS)
