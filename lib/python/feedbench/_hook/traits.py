"""What a DataLoader is like, as far as advice must fit it. `LoaderTraits` in result/training.h has the meanings."""

from __future__ import annotations

import os
import sys
from types import FrameType
from typing import Any

from . import process, versions

# A loader that one of these makes is set up through that framework's arguments.
_MAKERS = {
    "transformers/trainer": "trainer",
    "ultralytics/": "ultralytics",
    "timm/data/": "timm",
    "webdataset/": "webdataset",
}
_CONTAINERS = {"webdataset": "tar", "datasets": "arrow", "ultralytics": "yolo", "feedbench": "feedbench"}
_LIBRARIES = (*_CONTAINERS, "torchvision", "timm")
_GENERATORS = ("Random", "RandomState", "Generator")
_PLAIN_SAMPLERS = ("RandomSampler", "DistributedSampler")
_DEEPEST = 8


def _package_of(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def _members(value: Any) -> dict[str, Any]:
    """Without running the object's own code."""
    try:
        members: dict[str, Any] = object.__getattribute__(value, "__dict__")
    except AttributeError:
        return {}
    return members


def framework_on(frame: FrameType | None) -> str:
    """The outermost that the user's code has called, on the way to `frame`."""
    found = "dataloader"
    while frame is not None:
        name = frame.f_code.co_filename
        if process.is_users(name):
            break
        path = process.path_in_packages(name)
        found = next((maker for start, maker in _MAKERS.items() if path.startswith(start)), found)
        frame = frame.f_back
    return found


def layers_of(dataset: Any) -> list[Any]:
    """`dataset`, and what a Subset or the like wraps, from the outside in."""
    layers = [dataset]
    while len(layers) < _DEEPEST and _package_of(layers[-1]) not in _LIBRARIES:
        inner = _members(layers[-1]).get("dataset")
        if not (hasattr(type(inner), "__getitem__") or hasattr(type(inner), "__iter__")):
            break
        layers.append(inner)
    return layers


def follows_epochs(dataset: Any) -> bool:
    """Whether the training seems to change it between epochs, which persistent workers would not see."""
    return any(
        "epoch" in name or name.startswith(("set_", "close_"))
        for layer in layers_of(dataset)
        # Their epochs reach the workers.
        if _package_of(layer) not in ("feedbench", "datasets")
        for name in (*dir(type(layer)), *_members(layer))
    )


def _shards_of(dataset: Any) -> int | None:
    """Of a library's data set that gives each worker whole shards."""
    if _package_of(dataset) == "datasets" and type(dataset).__name__ == "IterableDataset":
        return int(dataset.num_shards if hasattr(type(dataset), "num_shards") else dataset.n_shards)
    stages = _members(dataset).get("pipeline") if _package_of(dataset) == "webdataset" else None
    # Resampled shards are drawn by every worker.
    if stages and type(stages[0]).__name__ == "SimpleShardList":
        return len(stages[0].urls)
    return None


def most_workers(dataset: Any, framework: str) -> int | None:
    """For each rank, where more would be refused, dropped or idle."""
    shards = _shards_of(layers_of(dataset)[-1])
    if shards is not None:
        return max(shards // int(os.environ.get("WORLD_SIZE", 1)), 1)
    if framework != "ultralytics":
        return None
    gpus = sys.modules["torch.cuda"].device_count() if process.uses_gpu() else 1
    return int((os.cpu_count() or 1) // gpus)


def _trains_without_workers(framework: str) -> bool:
    """Ultralytics' trainer ignores `workers` on a CPU."""
    frame: FrameType | None = sys._getframe()
    while framework == "ultralytics" and frame is not None:
        if process.path_in_packages(frame.f_code.co_filename) == "ultralytics/engine/trainer.py":
            return not process.uses_gpu()
        frame = frame.f_back
    return False


def _container_of(loader: Any, layers: list[Any]) -> str:
    sampler = getattr(loader.batch_sampler, "sampler", None)
    is_plain_folder = (
        (_package_of(layers[0]), type(layers[0]).__name__) == ("torchvision", "ImageFolder")
        and layers[0].target_transform is None
        and _package_of(sampler) == "torch"
        and type(sampler).__name__ in _PLAIN_SAMPLERS
    )
    return "class-folders" if is_plain_folder else _CONTAINERS.get(_package_of(layers[-1]), "")


def _is_sped_up() -> bool:
    speedup = sys.modules.get("feedbench.speedup._install")
    return speedup is not None and bool(speedup.is_installed())


def of_loader(loader: Any, framework: str) -> dict[str, Any]:
    layers = layers_of(loader.dataset)
    is_hand_written = _package_of(layers[-1]) not in _LIBRARIES
    is_iterable = isinstance(loader.dataset, sys.modules["torch.utils.data"].IterableDataset)
    return {
        "framework": framework,
        "container": _container_of(loader, layers),
        "is_hand_written": is_hand_written,
        "most_workers": 0 if _trains_without_workers(framework) else most_workers(loader.dataset, framework),
        "may_repeat": is_iterable and is_hand_written,
        "has_generator": any(
            type(member).__name__ in _GENERATORS for layer in layers for member in _members(layer).values()
        ),
        "follows_epochs": follows_epochs(loader.dataset),
        "may_speed_up": versions.are_all_known() and not _is_sped_up(),
        "stacks_plainly": getattr(loader.collate_fn, "__module__", "") == "torch.utils.data._utils.collate",
    }
