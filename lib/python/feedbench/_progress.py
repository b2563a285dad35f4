from collections.abc import Mapping
from typing import NamedTuple

from ._ranks import chosen_torch_seed


class Progress(NamedTuple):
    """Where loading stands.

    `seed` and `share_epoch` decide which samples a rank gets, and change only when all ranks are told to.
    `torch_seed` and `epoch` also order the rank's own share, so ranks need not agree on them.
    """

    seed: int = 0
    torch_seed: int = 0
    epoch: int = 0
    share_epoch: int = 0
    # What has been delivered of the epoch: records, bad ones included, and batches. A position of -1 is
    # not known.
    position: int = 0
    batches: int = 0
    # Of the epoch, once it has begun; until then, -1.
    shuffle_bytes: int = -1
    rank: int = 0
    world_size: int = 1

    @staticmethod
    def first(seed: int | None) -> "Progress":
        return Progress(seed or 0, chosen_torch_seed() if seed is None else 0)

    def at(self, epoch: int, share_epoch: int, batches: int = 0) -> "Progress":
        position = -1 if batches else 0
        return self._replace(
            epoch=epoch, share_epoch=share_epoch, position=position, batches=batches, shuffle_bytes=-1
        )

    def next_epoch(self) -> "Progress":
        return self.at(self.epoch + 1, self.share_epoch)

    def after_batch(self, position: int) -> "Progress":
        return self._replace(position=position, batches=self.batches + 1)

    def as_state(self) -> dict[str, int]:
        return self._asdict()

    def loaded(self, state: Mapping[str, int], rank: int, world_size: int) -> "Progress":
        """A checkpoint often holds the state of rank 0 alone."""
        # What a state of release 0.2.0 lacks. Its shards had no buffer of so many bytes.
        defaults = {"share_epoch": state["epoch"], "rank": rank, "world_size": world_size}
        defaults["shuffle_bytes"] = 0 if state["position"] else -1
        saved = Progress(**{name: int(value) for name, value in {**defaults, **state}.items()})
        if saved.rank != rank:
            saved = saved._replace(torch_seed=self.torch_seed, position=-1 if saved.batches else 0)
        if saved.world_size != world_size:
            saved = saved.at(saved.epoch, saved.share_epoch)
        return saved._replace(rank=rank, world_size=world_size)
