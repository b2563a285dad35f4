"""Counts epochs for a Dataset and its copies in a DataLoader's workers, which do not tell each other."""

import fcntl
import json
import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import context, reduction
from typing import Any

# A worker is seldom more than one iteration behind the others.
_REMEMBERED_ITERATIONS = 16


class Epochs:
    """They lie in a file without a name, which forked and spawned processes share. Any other copy counts alone."""

    def __init__(self, saved: bytes = b"{}") -> None:
        with tempfile.TemporaryFile(buffering=0) as file:
            file.write(saved)
            self._hold(os.dup(file.fileno()))

    def set_next(self, rank: int, epoch: int, share_epoch: int) -> None:
        with self._state_of(rank) as state:
            state["next"] = epoch, share_epoch

    def next_of(self, rank: int) -> tuple[int, int]:
        with self._state_of(rank) as state:
            return state["next"][0], state["next"][1]

    def join(self, rank: int, iteration: str, worker: int, chosen: tuple[int, int] | None) -> tuple[int, int]:
        """The epoch and the share's epoch of an `iteration`: the `chosen` ones, or the next. All its workers
        name it alike. The name may have been used before."""
        with self._state_of(rank) as state:
            known = state["iterations"]
            joined = next(
                (one for one in known if one["name"] == iteration and worker not in one["workers"]), None
            )
            if joined is None:
                epoch, share_epoch = chosen or state["next"]
                joined = {"name": iteration, "epochs": (epoch, share_epoch), "workers": []}
                state.update(
                    next=(epoch + 1, share_epoch), iterations=[*known, joined][-_REMEMBERED_ITERATIONS:]
                )
            joined["workers"].append(worker)
            return joined["epochs"][0], joined["epochs"][1]

    def __getstate__(self) -> dict[str, Any]:
        if context.get_spawning_popen() is not None:
            return {"shared": reduction.DupFd(self._descriptor)}
        with self._locked() as saved:
            return {"saved": saved}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "shared" in state:
            self._hold(state["shared"].detach())
        else:
            Epochs.__init__(self, state["saved"])

    def _hold(self, descriptor: int) -> None:
        self._descriptor = descriptor
        weakref.finalize(self, os.close, descriptor)

    @contextmanager
    def _locked(self) -> Iterator[bytes]:
        # Unlike flock, this lock tells apart processes that share one open file.
        fcntl.lockf(self._descriptor, fcntl.LOCK_EX)
        try:
            yield os.pread(self._descriptor, os.fstat(self._descriptor).st_size, 0)
        finally:
            fcntl.lockf(self._descriptor, fcntl.LOCK_UN)

    @contextmanager
    def _state_of(self, rank: int) -> Iterator[dict[str, Any]]:
        """By rank, since ranks too may be started from one process."""
        with self._locked() as saved:
            states = json.loads(saved)
            yield states.setdefault(str(rank), {"next": (0, 0), "iterations": []})
            os.pwrite(self._descriptor, json.dumps(states).encode().ljust(len(saved)), 0)
