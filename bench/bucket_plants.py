"""Plants bottlenecks in a bucket, and follows the advice that they get."""

import shutil
import statistics
from dataclasses import dataclass, field
from pathlib import Path

from common import FEEDBENCH, Json, Targets, feedbench, rate, rows, run
from rigs import object_store

DATA = "s3://data/set"
ONE_ROW = ["--batch", 16, "--repetitions", 1]


@dataclass
class BucketPlant:
    kind: str
    name: str
    data: str
    rig: dict[str, float]
    flags: list[object] = field(default_factory=list)


PLANTS = [
    BucketPlant("iops", "200 requests/s", "photos", {"requests_per_s": 200}),
    BucketPlant("iops", "500 requests/s, small files", "small", {"requests_per_s": 500}),
    BucketPlant("bandwidth", "a link of 25 MB/s", "photos", {"link_bytes_per_s": 25e6}),
    BucketPlant("latency", "depth 8", "small", {}, ["--depth", 8]),
    BucketPlant("latency", "the sync engine", "small", {}, ["--engine", "sync"]),
    BucketPlant("cpu", "one thread, and large output", "photos", {}, ["--threads", 1, "--size", 1024]),
]


def check_plant(targets: Targets, work: Path, plant: BucketPlant, times: int) -> None:
    with object_store(work / plant.data, 100, **plant.rig):
        flags = ["--readers", "raw", *ONE_ROW, "--seconds", 25, *plant.flags]
        named = [feedbench("run", DATA, *flags)["bottleneck"] for _ in range(times)]
    targets.named(f"bucket, 100 ms, {plant.name}", named, plant.kind)


def follow(advice: Json, out: Path) -> Path:
    """Runs its command, in the rig that it was given for."""
    words = advice["how"].removesuffix(", and upload OUT").split()[1:]
    run(FEEDBENCH, *({"DATA": DATA, "OUT": out / "set"}.get(word, word) for word in words))
    return out


def rate_without_the_rig(result: Json) -> float:
    """The rig runs on these CPUs, and a real store does not. If they were full, its share is given back."""
    rates = []
    for row in rows(result):
        own, others = row["cpu_seconds"] / row["seconds"], row["other_cpus"]
        are_full = own + others > 0.85 * row["usable_cpus"]
        rates.append(row["images_per_s"] * ((own + others) / own if are_full else 1))
    return float(statistics.median(rates))


def check_advice(targets: Targets, work: Path, name: str, rig: dict[str, float]) -> None:
    with object_store(work / "photos", 100, **rig):
        result = feedbench("run", DATA, "--readers", "raw,tfrecord", *ONE_ROW, "--work-dir", work)
        predicted = [one for one in result["advice"] if one["loader"] == "feedbench" and not one["measured"]]
        copies = [follow(advice, work / f"followed-{number}") for number, advice in enumerate(predicted)]
    for advice, copy in zip(predicted, copies, strict=True):
        flags = ["--readers", "tfrecord", *ONE_ROW, "--no-probe", "--repetitions", 3, "--samples", "all"]
        if advice["kind"] == "move":
            after = rate(feedbench("run", copy / "set", *flags))
        else:
            # Several times over, so that the first round trips count little.
            for number in range(3):
                shutil.copytree(copy / "set", copy / f"again/{number}")
            with object_store(copy, 100, **rig):
                after = rate_without_the_rig(feedbench("run", "s3://data", *flags))
        targets.near(
            f"bucket, {name}, then: {advice['change']}", advice["images_per_s"], after, 0.25, "the rate after"
        )
        shutil.rmtree(copy)


def check_buckets(targets: Targets, work: Path, times: int) -> None:
    for plant in PLANTS:
        check_plant(targets, work, plant, times)
    check_advice(targets, work, "200 requests/s", {"requests_per_s": 200})
    check_advice(targets, work, "a link of 25 MB/s", {"link_bytes_per_s": 25e6})
