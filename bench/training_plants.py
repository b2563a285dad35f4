"""Plants limits in a PyTorch training script, watches it, and follows the first advice."""

import json
import re
import shlex
import shutil
import socket
import statistics
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from common import FEEDBENCH, PEERS, ROOT, Json, Targets, image_set, run
from rigs import cloud_disk, slow_fuse

PYTHON = [PEERS / "torch/bin/python", "-B"]
SCRIPTS = ROOT / "bench/training"


@dataclass(frozen=True)
class Plant:
    name: str
    kind: str
    flags: list[object] = field(default_factory=list)
    data: str = "photos"
    mount: Callable[[Path], AbstractContextManager[Path]] = nullcontext
    words: str = ""  # What else the verdict must say.
    ranks: int = 1
    under: list[str] = field(default_factory=list)


PLANTS = [
    Plant("augmentation", "cpu", ["--augment"], words="DataLoader: ColorJitter"),
    Plant("decoding", "cpu", ["--batch", 4], "camera", words="DataLoader: decoding"),
    Plant("no workers", "cpu", ["--workers", 0, "--step-ms", 100], words="no workers"),
    Plant("150 IOPS", "iops", ["--cold", "--size", 128, "--workers", 4], "small", lambda data: cloud_disk(data, 150, 100e6)),
    Plant("reads that take 20 ms", "latency", ["--step-ms", 160], "small", lambda data: slow_fuse(data, read_ms=20), "waits for reads"),
    Plant("a transform that waits", "latency", ["--wait-ms", 25, "--step-ms", 160], words="waiting in LookUp"),
    Plant("a slow rank", "latency", ["--wait-ms", 30, "--slow-rank", 1, "--workers", 1, "--batch", 8, "--step-ms", 100], "small", words="Rank 1,", ranks=2),
    Plant("workers on one CPU", "cpu", ["--pin"], words="pinned to 1"),
    Plant("spawning workers each epoch", "latency", ["--start", "spawn", "--seconds", 14, "--step-ms", 150], "few", words="workers to start"),
    Plant("the step itself", "accelerator", ["--step-ms", 250]),
]  # fmt: skip


def script_for(plant: Plant, data: Path) -> list[object]:
    launcher: list[object] = []
    if plant.ranks > 1:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        launcher = [
            "-m",
            "torch.distributed.run",
            "--nproc-per-node",
            plant.ranks,
            "--master-addr",
            "127.0.0.1",
            "--master-port",
            port,
        ]
    return [
        *plant.under,
        "env",
        "GLOO_SOCKET_IFNAME=lo",
        *PYTHON,
        *launcher,
        SCRIPTS / "train.py",
        data,
        *plant.flags,
    ]


def own_clock(output: str) -> tuple[float, float]:
    """The rate of all ranks, and the largest waiting share."""
    ranks = [json.loads(line) for line in output.splitlines() if line.startswith('{"rank"')]
    return sum(rank["images_per_s"] for rank in ranks), max(rank["waiting_share"] for rank in ranks)


def speedup_in(how: str) -> list[str]:
    """The words that the advice puts before the user's command, if any."""
    prefix = re.match(r"feedbench (speedup .*?--) YOUR COMMAND", how)
    return [FEEDBENCH, *prefix[1].split()] if prefix else []


def converted(how: str, data: Path, out: Path) -> Path:
    """Runs the advice's command, if it begins with one, and gives what to train from."""
    command = re.match(r"(feedbench prepare|h5repack) .*?(?=, )", how)
    if not command:
        return data
    shutil.rmtree(out, ignore_errors=True)
    source = data / "data.yaml" if "YAML" in how else data
    names = {"feedbench": FEEDBENCH, "h5repack": PEERS / "torch/bin/h5repack", "DATA": source, "OUT": out}
    run(*(names.get(word, word.replace("ARRAY", "images")) for word in shlex.split(command[0])))
    return out


def after_following(advice: Json, plant: Plant, work: Path) -> Plant:
    needs, kind, how = advice["needs"], advice["kind"], advice["how"]
    if kind in ("resize", "pack"):
        out = converted(how, work / plant.data / "classes", work / f"{plant.data}-{kind}/classes")
        loader = ["--loader", how.partition("and then ")[2]] * (kind == "pack")
        return replace(plant, data=out.parent.name, flags=[*plant.flags, *loader])
    if kind == "speedup":
        return replace(plant, under=speedup_in(how))
    if kind == "disk":
        return replace(plant, mount=lambda data: cloud_disk(data, needs["iops"], needs["bytes_per_s"]))
    if kind == "affinity":
        return replace(plant, flags=[flag for flag in plant.flags if flag != "--pin"])
    more: dict[str, list[object]] = {
        "workers": ["--workers", int(needs.get("workers", 0))],
        "persistent-workers": ["--persistent"],
    }
    return replace(plant, flags=plant.flags + more[kind])


def check_plant(targets: Targets, work: Path, plant: Plant, times: int) -> None:
    results, rate_errors, share_errors = [], [], []
    with plant.mount(work / plant.data) as mount:
        for _ in range(times):
            output = run(
                FEEDBENCH, "watch", "--json", work / "watch.json", "--", *script_for(plant, mount / "classes")
            )
            results.append(json.loads((work / "watch.json").read_text()))
            rate, share = own_clock(output)
            rate_errors.append(abs(results[-1]["watched"]["training"]["images_per_s"] / rate - 1))
            share_errors.append(abs(results[-1]["watched"]["training"]["waiting_share"] - share))
    verdicts = [(result["bottleneck"], " ".join(result["verdict"]["sentences"])) for result in results]
    wrong = [text for kind, text in verdicts if kind != plant.kind or plant.words not in text]
    targets.add(
        f"training: {plant.name}",
        f"{times - len(wrong)} of {times}" + "".join(f" (else: {text})" for text in wrong[:1]),
        f"`{plant.kind}`",
        not wrong,
    )
    targets.add(
        "its rate and waiting, at worst",
        f"{max(rate_errors):.1%}, {100 * max(share_errors):.1f} points",
        "within 5% and 3 points",
        max(rate_errors) <= 0.05 and max(share_errors) <= 0.03,
    )
    # More CPUs cannot be had here.
    if advice := next((one for one in results[-1]["advice"] if one["kind"] != "cores"), None):
        changed = after_following(advice, plant, work)
        with changed.mount(work / changed.data) as mount:
            rate = statistics.median(
                own_clock(run(*script_for(changed, mount / "classes")))[0] for _ in range(min(times, 3))
            )
        targets.near(f"then: {advice['change']}", rate, advice["images_per_s"], 0.2, "the promise")


def check_training(targets: Targets, work: Path, times: int, only: list[str]) -> None:
    """`only` holds parts of the plants' names."""
    work = work / "training"
    image_set(work / "photos/classes/a", 4000)
    image_set(work / "camera/classes/a", 400, "camera")
    run(FEEDBENCH, "prepare", work / "photos/classes", work / "small/classes", "--format", "resized")
    image_set(work / "few/classes/a", 320, source=work / "small")
    for plant in PLANTS:
        if not only or any(part in plant.name for part in only):
            check_plant(targets, work, plant, times)
    output = run(
        FEEDBENCH,
        "watch",
        "--json",
        work / "watch.json",
        "--",
        *PYTHON,
        SCRIPTS / "hook_cost.py",
        work / "photos/classes",
    )
    cost = float(output.splitlines()[0]) - 1
    targets.add("the hook's cost", f"{cost:+.1%} CPU time", "under 2%", cost < 0.02)
