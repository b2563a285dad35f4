"""Which of how many processes this one is, and what seeds its order."""

import os
import sys

from . import _native

# torch seeds itself with 53 random bits or more, and people choose smaller numbers.
_LARGEST_CHOSEN_SEED = 2**32 - 1


def launched_ranks() -> tuple[int, int]:
    """From torch.distributed, or before that is set up from torchrun's variables."""
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    rank, ranks = os.environ.get("RANK", ""), os.environ.get("WORLD_SIZE", "")
    if rank.isdecimal() and ranks.isdecimal() and int(rank) < int(ranks):
        return int(rank), int(ranks)
    return 0, 1


def complete_ranks(rank: int | None, ranks: int | None, found: tuple[int, int]) -> tuple[int, int]:
    """What the user has left out is taken from `found`."""
    if ranks is None:
        ranks = found[1]
    if rank is None:
        rank = found[0] if ranks > 1 else 0
    if not 0 <= rank < ranks:
        raise _native.UsageError("rank must be at least 0 and below world_size")
    return rank, ranks


def chosen_torch_seed() -> int:
    """That of `torch.manual_seed`; 0 without one, so that a run can still be resumed."""
    torch = sys.modules.get("torch")
    seed = int(torch.initial_seed()) if torch else 0
    return seed if seed <= _LARGEST_CHOSEN_SEED else 0
