"""What a DataLoader, accelerate and Lightning want of the data, and do not pass on to an iterable.

It is read from the calls that are under way. A forked worker still has those of its parent.
"""

import sys
from dataclasses import dataclass
from types import FrameType
from typing import Any

from ._ranks import launched_ranks

_DATALOADER_MODULES = ("torch.utils.data.dataloader", "torchdata.stateful_dataloader")
_LIGHTNING_MODULES = ("lightning.pytorch.loops.", "pytorch_lightning.loops.")


@dataclass
class Callers:
    process_rank: int
    # Those that the data must share itself out to.
    ranks: tuple[int, int]
    has_dataloader: bool = False
    drops_last: bool = False
    # The samples that each worker must give in a row, if known.
    batch_size: int | None = None
    # accelerate takes all the samples, and gives each process its share.
    shares_out: bool = False
    # Each process does that for itself, so all must see the same order.
    needs_one_order: bool = False
    # The epoch that Lightning is about to train, and the batches of it that it has had.
    training_at: tuple[int, int] | None = None


def find_callers() -> Callers:
    ranks = launched_ranks()
    callers = Callers(ranks[0], ranks)
    starts_an_epoch = False
    frame: FrameType | None = sys._getframe(1)
    while frame:
        module = str(frame.f_globals.get("__name__"))
        if module.startswith(_DATALOADER_MODULES):
            _note_dataloader(frame.f_locals.get("self"), callers)
        elif module == "accelerate.data_loader":
            _note_accelerate(frame.f_locals.get("self"), callers)
        elif module.startswith(_LIGHTNING_MODULES):
            if module.endswith(".fetchers"):
                starts_an_epoch = frame.f_code.co_name == "__iter__"
            elif not module.endswith(".utilities"):
                if starts_an_epoch and module.endswith((".fit_loop", ".training_epoch_loop")):
                    callers.training_at = _lightning_progress(frame.f_locals["self"].trainer.fit_loop)
                break
        frame = frame.f_back
    return callers


def _note_dataloader(loader: Any, callers: Callers) -> None:
    if isinstance(loader, sys.modules["torch.utils.data"].DataLoader):
        callers.has_dataloader, callers.drops_last = True, loader.drop_last
        callers.batch_size = callers.batch_size or loader.batch_size


def _note_accelerate(wrapper: Any, callers: Callers) -> None:
    kinds = {kind.__name__ for kind in type(wrapper).__mro__}
    shard: Any = getattr(wrapper, "dataset", None) if "DataLoaderShard" in kinds else wrapper
    if "DataLoaderDispatcher" in kinds:
        callers.shares_out, callers.ranks = True, (0, 1)
    elif type(shard).__name__ == "IterableDatasetShard":
        callers.shares_out, callers.needs_one_order, callers.ranks = True, True, (0, 1)
        callers.batch_size = shard.batch_size * (1 if shard.split_batches else shard.num_processes)


def _lightning_progress(fit_loop: Any) -> tuple[int, int]:
    epochs, batches = fit_loop.epoch_progress, fit_loop.epoch_loop.batch_progress
    if not fit_loop.restarting or epochs.total.started == epochs.total.processed:
        return epochs.current.processed, 0
    # A checkpoint from an epoch's last batch starts the next epoch at once.
    if batches.is_last_batch and batches.total.completed < batches.total.processed:
        return epochs.current.processed + 1, 0
    return epochs.current.processed, batches.current.processed
