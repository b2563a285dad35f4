"""Watches a real script of each framework, alone and beside a busy program, and follows the first advice as printed."""

import json
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from common import FEEDBENCH, PEERS, Json, Targets, image_set, run
from rigs import cloud_disk
from training_plants import PYTHON, SCRIPTS, converted, own_clock, speedup_in

OFFLINE = ["HF_HUB_OFFLINE=1", "HF_HUB_DISABLE_TELEMETRY=1", "YOLO_OFFLINE=true", "YOLO_AUTOINSTALL=false"]
OFFLINE += ["NO_ALBUMENTATIONS_UPDATE=1", "TF_CPP_MIN_LOG_LEVEL=3"]


@dataclass(frozen=True)
class Job:
    name: str
    script: list[object]
    data: str
    kind: str = "cpu"
    mount: Callable[[Path], AbstractContextManager[Path]] = nullcontext
    watches_itself: bool = False


def of_torch(function: str, script: str = "jobs.py") -> list[object]:
    return [*PYTHON, SCRIPTS / script, function]


JOBS = [
    Job("PyTorch", of_torch("plain"), "photos"),
    Job("timm", of_torch("timm"), "photos"),
    Job("Lightning", of_torch("lightning"), "photos"),
    Job("Trainer with WebDataset", of_torch("trainer"), "tar"),
    Job("Ultralytics on 500 IOPS", of_torch("ultralytics"), "yolo", "iops", lambda data: cloud_disk(data, 500, 60e6)),
    Job("a notebook", of_torch("data_frame", "notebook.py"), "photos", watches_itself=True),
    Job("Albumentations with masks", of_torch("segmentation"), "pairs"),
    Job("HDF5", of_torch("hdf5"), "hdf5"),
    Job("Keras", [PEERS / "tf/bin/python", "-B", SCRIPTS / "keras_job.py"], "photos"),
]  # fmt: skip


@contextmanager
def busy_neighbour() -> Iterator[None]:
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as neighbour:
        try:
            yield
        finally:
            neighbour.kill()


def start(job: Job, data: Path, work: Path, how: str | None = None) -> tuple[Json, float]:
    """With `how`, it is not watched, and has no result. Either way it gives the script's own rate."""
    saved = work / "watch.json"
    watch: list[object] = [FEEDBENCH, "watch", "--json", saved, "--"]
    script = [*job.script, data, saved] if job.watches_itself else [*watch * (how is None), *job.script, data]
    script = [*speedup_in(how or ""), *script]
    rate, _ = own_clock(run("env", *OFFLINE, f"YOLO_CONFIG_DIR={work}", f"ADVICE={how or ''}", *script))
    return json.loads(saved.read_text()) if how is None else {}, rate


def check_job(targets: Targets, job: Job, data: Path, work: Path, times: int) -> None:
    """Each promise is set beside the run that follows it, since the machine's speed drifts."""
    results, errors, followed = [], [], []
    changed: dict[str, Path] = {}
    for _ in range(times):
        result, rate = start(job, data, work)
        results.append(result)
        errors.append(abs(result["watched"]["training"]["images_per_s"] / rate - 1))
        how, promise = result["advice"][0]["how"], result["advice"][0]["images_per_s"]
        if how not in changed:
            changed = {how: converted(how, data, work / "out")}
        after = start(job, changed[how], work, how)[1]
        followed.append((after / promise, rate, after, promise, how))
    targets.named(job.name, [result["bottleneck"] for result in results], job.kind)
    targets.add("its rate, at worst", f"{max(errors):.1%} off", "within 5%", max(errors) <= 0.05)
    followed.sort()
    _, rate, after, promise, how = followed[len(followed) // 2]
    spread = f"{followed[0][0]:.2f} to {followed[-1][0]:.2f} of the promise"
    targets.near(f"from {rate:.0f} images/s: {how} ({spread})", after, promise, 0.2, "the promise")
    with busy_neighbour():
        named = [start(job, data, work)[0]["bottleneck"] for _ in range(times)]
    targets.named("beside a busy program", named, job.kind)


def check_frameworks(targets: Targets, work: Path, times: int, only: list[str], photos: Path | None) -> None:
    """`only` holds parts of the jobs' names."""
    work = work / "frameworks"
    image_set(work / "photos/set/a", 4000, source=photos)
    run(FEEDBENCH, "prepare", work / "photos/set", work / "tar/set", "--format", "tar")
    run(*PYTHON, SCRIPTS / "write_sets.py", work / "photos/set", work)
    for job in JOBS:
        if not only or any(part in job.name for part in only):
            with job.mount(work / job.data) as mount:
                check_job(targets, job, mount / "set", work, times)
