"""StatefulDataLoader starts its epochs by itself. All else is PyTorch's."""

from __future__ import annotations

from types import ModuleType

from .. import patches
from .pytorch import wrap_iter


def patch(module: ModuleType) -> None:
    patches.wrap(module.StatefulDataLoader, "__iter__", wrap_iter)
