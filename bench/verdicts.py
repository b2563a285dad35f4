"""Plants bottlenecks with the rigs, and checks the verdicts and the predictions. Needs root."""

import argparse
import statistics
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from acceptance import check_presets, check_time_limit, check_twins, check_without_io_uring, check_writes
from bucket_plants import check_buckets
from common import FEEDBENCH, PEERS, ROOT, Json, Targets, feedbench, image_set, rate, rows, run, work_folder
from framework_jobs import check_frameworks
from rigs import cloud_disk, command, slow_fuse
from training_plants import check_training

QUICK = ["--readers", "raw", "--batch", 16, "--repetitions", 1, "--seconds", 12]


@dataclass
class Plant:
    kind: str
    name: str
    data: str = "photos"
    mount: Callable[[Path], AbstractContextManager[Path]] = nullcontext
    flags: list[object] = field(default_factory=list)
    under: list[str] = field(default_factory=list)

    def measure(self, work: Path, times: int, more: tuple[object, ...] = ()) -> list[Json]:
        with self.mount(work / self.data) as mount:
            return [
                feedbench("run", mount / "set", *QUICK, *self.flags, *more, under=self.under)
                for _ in range(times)
            ]


def disk(iops: float, megabytes: float) -> Callable[[Path], AbstractContextManager[Path]]:
    return lambda source: cloud_disk(source, iops, megabytes * 1e6)


def fuse(**settings: float) -> Callable[[Path], AbstractContextManager[Path]]:
    return lambda source: slow_fuse(source, **settings)


PLANTS = [
    Plant("iops", "200 IOPS, 100 MB/s", mount=disk(200, 100)),
    Plant("iops", "500 IOPS, 60 MB/s, small files", "small", disk(500, 60)),
    Plant("bandwidth", "3,000 IOPS, 20 MB/s", mount=disk(3000, 20)),
    Plant("bandwidth", "5,000 IOPS, 45 MB/s", mount=disk(5000, 45)),
    Plant("latency", "reads take 10 ms, sync engine", mount=fuse(read_ms=10), flags=["--engine", "sync"]),
    Plant("latency", "opens take 30 ms, depth 4", "small", fuse(open_ms=30), ["--depth", 4]),
    Plant("metadata", "one open at a time, 2 ms each", "small", fuse(serial_open_ms=2)),
    Plant("metadata", "one open at a time, 4 ms each", mount=fuse(serial_open_ms=4)),
    Plant("cpu", "one thread of two CPUs", flags=["--threads", 1]),
    Plant("cpu", "a quota of half a CPU", under=command("cgroup-limit", "cpu", 0.5)),
    Plant("accelerator", "a step of 40 ms", flags=["--step-ms", 40]),
    Plant("accelerator", "a step of 80 ms, on 500 IOPS", "small", disk(500, 60), ["--step-ms", 80]),
    Plant("unclear", "200 IOPS, not probed", mount=disk(200, 100), flags=["--no-probe", "--samples", 256]),
    Plant("unclear", "500 IOPS, a pass of 150 files", "small", disk(500, 60), ["--samples", 150]),
]


def with_advice_taken(plant: Plant, advice: Json) -> Plant:
    needs = advice["needs"]
    if advice["kind"] == "disk":
        return Plant("", "", plant.data, disk(needs["iops"], needs["bytes_per_s"] / 1e6), plant.flags)
    if plant.under:
        return Plant("", "", plant.data, under=command("cgroup-limit", "cpu", needs["cpus"]))
    return Plant("", "", plant.data, flags=["--threads", int(needs["cpus"])])


def check_plant(targets: Targets, work: Path, plant: Plant, times: int) -> None:
    results = plant.measure(work, times)
    targets.named(plant.name, [result["bottleneck"] for result in results], plant.kind)
    for advice in results[-1]["advice"]:
        if advice["loader"] == "feedbench" and not advice["measured"] and advice["images_per_s"]:
            after = with_advice_taken(plant, advice).measure(
                work, 1, ("--no-probe", "--repetitions", 3, "--samples", int(2 * advice["images_per_s"]))
            )
            targets.near(
                f"then: {advice['change']}", advice["images_per_s"], rate(after[0]), 0.15, "the rate after"
            )


def check_predicted_conversions(targets: Targets, work: Path) -> None:
    """With the copies on another mount, their rate on the data's own mount is a prediction."""
    with cloud_disk(work / "photos", 300, 25e6) as mount:
        flags = [*QUICK, "--readers", "raw,resized,tfrecord", "--seconds", 25]
        predicted = feedbench("run", mount / "set", *flags, "--work-dir", work)["advice"]
        for kind, reader in (("resize", "resized"), ("pack", "tfrecord")):
            advice = next(
                item
                for item in predicted
                if (item["kind"], item["loader"]) == (kind, "feedbench") and not item["measured"]
            )
            # Several seconds, so that the throttle's first burst counts little.
            sample = ["--readers", reader, "--samples", int(4 * advice["images_per_s"])]
            after = rate(feedbench("run", mount / "set", *QUICK, "--no-probe", *sample))
            name = f"300 IOPS, 25 MB/s, then: {advice['change']}"
            targets.near(name, advice["images_per_s"], after, 0.15, "the rate after")


def check_utilisation(targets: Targets, work: Path) -> None:
    with cloud_disk(work / "small", 500, 60e6) as mount:
        flags = [mount / "set", *QUICK, "--no-probe", "--samples", 2000]
        free_rate = rate(feedbench("run", *flags))
        for step_ms in (10, 24, 40):
            measured = rows(feedbench("run", *flags, "--step-ms", step_ms))[0]["accelerator_utilization"]
            implied = min(free_rate * step_ms / 16e3, 1)
            targets.add(
                f"utilisation with a step of {step_ms} ms",
                f"{measured:.1%} against {implied:.1%}",
                "within 3 points",
                abs(measured - implied) <= 0.03,
            )


def check_watch(targets: Targets, work: Path) -> None:
    loader = [PEERS / "torch/bin/python", "-B", ROOT / "bench/peers/torch_peer.py"]
    camera = image_set(work / "camera", 32, "camera")
    with cloud_disk(work / "small", 500, 60e6) as mount:
        for name, data, expected in (
            ("500 IOPS disk", mount / "set", "iops"),
            ("camera photos", camera, "cpu"),
        ):
            run(
                FEEDBENCH,
                "watch",
                "--no-hook",
                "--json",
                work / "watch.json",
                "--",
                *loader,
                "opencv",
                data,
                "--batch",
                8,
                "--one-epoch",
            )
            result = feedbench("report", work / "watch.json")
            targets.add(
                f"watch --no-hook, PyTorch, {name}",
                f"`{result['bottleneck']}`",
                f"`{expected}`",
                result["bottleneck"] == expected,
            )
            cost = result["watched"]["own_cpu_share"]
            targets.add("its cost", f"{cost:.2%} of a core", "under 1%", cost < 0.01)


def check_tracing(targets: Targets, work: Path) -> None:
    """In CPU time outside the decoder, since the decoder's own speed drifts by far more than 2%."""

    def overhead(*more: object) -> float:
        passes = rows(
            feedbench(
                "run",
                work / "small/set",
                *QUICK,
                "--batch",
                64,
                "--no-probe",
                "--cache",
                "warm",
                "--samples",
                "all",
                *more,
            )
        )
        decoding = sum(passes[0]["stages"][stage]["total_ns"] for stage in ("decode", "resize")) / 1e9
        return float(passes[0]["cpu_seconds"] / decoding)

    cost = statistics.median(
        overhead("--threads", 1, "--trace", work / "trace.json") / overhead("--threads", 1) - 1
        for _ in range(5)
    )
    targets.add("tracing", f"{cost:+.1%} CPU time", "under 2%", cost < 0.02)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=5)
    parser.add_argument(
        "--only",
        nargs="*",
        help="kinds of bottleneck, or conversions, utilisation, watch, tracing, training, frameworks, bucket, presets, writes, limit, libaio, twins",
    )
    parser.add_argument(
        "--plants",
        nargs="*",
        default=[],
        help="parts of the names of the training plants or the frameworks' jobs",
    )
    parser.add_argument(
        "--photos",
        type=Path,
        help="for the twins and the frameworks: a folder of ImageNet-like JPEGs (synthetic)",
    )
    parser.add_argument("--camera", type=Path, help="for the twins: a folder of camera JPEGs (synthetic)")
    args = parser.parse_args()
    checks: dict[str, Callable[[Targets, Path], None]] = {
        "conversions": check_predicted_conversions,
        "utilisation": check_utilisation,
        "watch": check_watch,
        "tracing": check_tracing,
        "training": lambda targets, work: check_training(targets, work, args.times, args.plants),
        "frameworks": lambda targets, work: check_frameworks(
            targets, work, args.times, args.plants, args.photos
        ),
        "bucket": lambda targets, work: check_buckets(targets, work, args.times),
        "presets": check_presets,
        "writes": check_writes,
        "limit": check_time_limit,
        "libaio": check_without_io_uring,
        "twins": lambda targets, work: check_twins(targets, work, args.photos, args.camera),
    }
    targets = Targets()
    with work_folder() as work:
        image_set(work / "photos/set", 3000)
        run(FEEDBENCH, "prepare", image_set(work / "few", 200), work / "few-small", "--format", "resized")
        image_set(work / "small/set", 4000, source=work / "few-small")
        for plant in PLANTS:
            if not args.only or plant.kind in args.only:
                check_plant(targets, work, plant, args.times)
        for name, check in checks.items():
            if not args.only or name in args.only:
                check(targets, work)
    targets.finish()


if __name__ == "__main__":
    main()
