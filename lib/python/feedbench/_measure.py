import base64
import html
import json
import math
import os
import statistics
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path
from typing import Any

from . import _native
from ._hook import clock
from ._hook.shapes import images_in as _images_in
from ._paths import Paths, encode_paths
from ._stand_in import loader_twin
from ._twins import random_state_kept


class Measurement:
    """What `measure`, `tune` or `watch` found. Printing it gives the report, and a notebook shows its charts too.

    `images_per_s` and `bottleneck` are of the loader as it was given. After `tune`, `best_options` are
    the fastest DataLoader arguments that keep what it gives.
    """

    def __init__(self, result: _native.Result, best_options: dict[str, Any] | None = None) -> None:
        self._result = result
        self.best_options = best_options or {}
        self.data: dict[str, Any] = json.loads(result.json(False))
        passes = [row for row in self.data["benchmarks"] if row["run_type"] == "iteration"]
        rates = [row["images_per_s"] for row in passes if row["reader"] == passes[0]["reader"]]
        training = (self.data["watched"] or {}).get("training")
        self.images_per_s: float = (
            training["images_per_s"] if training else statistics.median(rates or [math.nan])
        )
        self.bottleneck: str = self.data["bottleneck"]

    def save(self, path: str | os.PathLike[str], *, keep_names: bool = False) -> None:
        """Writes the JSON that `feedbench report` and `feedbench compare` read."""
        Path(path).write_text(self._result.json(bool(keep_names)), encoding="utf-8")

    def __str__(self) -> str:
        return self._result.text()

    def _repr_html_(self) -> str:
        """Charts are images, so that their styles stay out of the notebook's page."""
        charts = "".join(
            f'<p>{html.escape(caption)}</p><img alt="{html.escape(caption)}" '
            f'src="data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}">'
            for caption, svg in self._result.charts()
        )
        return f"<pre>{html.escape(str(self))}</pre>{charts}"

    def _repr_pretty_(self, printer: Any, _is_cycle: bool) -> None:
        printer.text(str(self))


def take_step(waits: _native.WaitProbe | None, step_ms: float | None) -> None:
    """Stands for training on one batch, and keeps the pass's clock running meanwhile."""
    if step_ms:
        clock.sleep(step_ms / 1e3)
        if waits:
            waits.end_wait()


def measure(
    loader: Iterable[Any],
    data: Paths = (),
    *,
    cold: bool = False,
    probe: bool = False,
    repetitions: int = 3,
    batches: int | None = None,
    name: str = "own",
    workers: int | None = None,
    images_in: Callable[[Any], int] = _images_in,
    save: str | os.PathLike[str] | None = None,
    step_ms: float | None = None,
) -> Measurement:
    """Times `repetitions` passes over any iterable of batches, or over its first `batches`.

    `data` is what it reads: with it, each pass is labelled cold or warm from the kernel's counters.
    `cold` evicts the data before each pass; otherwise one untimed pass warms up. `probe` measures the
    mount's ceilings, which a storage verdict needs. It runs a copy, and leaves the loader and the random
    generators as they were; but an iterator is used up, and so gives one pass. `images_in` counts a batch, where its images cannot be found by their shape. `step_ms`
    emulates a training step after each batch.
    """
    if repetitions < 1 or (batches is not None and batches < 1):
        raise _native.UsageError("repetitions and batches must be 1 or more")
    if step_ms is not None and not step_ms >= 0:
        raise _native.UsageError("step_ms cannot be negative")
    if workers is None:
        workers = max(getattr(loader, "num_workers"), 1) if hasattr(loader, "num_workers") else 0  # noqa: B009
    measurement = _native.Measurement(
        name, encode_paths(data), bool(cold), bool(probe), workers, step_ms or 0, 0
    )

    only_once = hasattr(loader, "__next__")
    twin = loader if only_once else loader_twin(loader).value

    def run(waits: _native.WaitProbe | None) -> None:
        end = object()
        iterator = None
        for _ in count() if batches is None else range(batches):
            if waits:
                waits.begin_wait()
            if iterator is None:
                iterator = iter(twin)
            if (batch := next(iterator, end)) is end:
                return
            if waits:
                waits.end_wait()
                waits.count(images_in(batch))
            del batch
            take_step(waits, step_ms if waits else None)

    with random_state_kept():
        if not cold and not only_once:
            run(None)
        for _ in range(1 if only_once else repetitions):
            run(measurement.begin_pass())
            measurement.end_pass()
    result = Measurement(measurement.result())
    if save is not None:
        result.save(save)
    return result
