"""What would fill first on a machine with a hundred cores? Part of scale.py."""

import json
import os
import statistics
from functools import partial
from pathlib import Path

from common import FEEDBENCH, Targets, image_set, run
from release import add_ratio, rate_of


def check_many_cores(targets: Targets, work: Path, source: Path | None, pairs: int) -> None:
    photos = image_set(work / "photos", 320, source=source)
    run(FEEDBENCH, "prepare", photos, work / "small", "--format", "resized")
    resized = image_set(work / "resized", 9000, source=work / "small")
    # Nine shards, with what tar adds to each file.
    shard_mib = sum(path.stat().st_size + 1024 for path in resized.iterdir()) // 9 // 2**20 + 1
    run(FEEDBENCH, "prepare", resized, work / "shards", "--format", "tar", "--shard-mib", shard_mib)
    shards = sorted((work / "shards").glob("*.tar"))
    (work / "gzip").mkdir()
    run("gzip", "-1", *(shard.rename(work / "gzip" / shard.name) for shard in shards))
    os.sync()

    runs = [
        json.loads(run(Path(FEEDBENCH).parent / "bench/contention", resized, 128, 7)) for _ in range(pairs)
    ]
    for key, what, most in (
        ("thread_share", "the busiest thread", 0.012),
        ("lock_share", "the most held lock", 0.004),
    ):
        shares = sorted(figures[key] for figures in runs)
        share = statistics.median(shares)
        measured = f"{share:.2%} ({shares[0]:.2%} to {shares[-1]:.2%})"
        targets.add(
            f"128 threads on pre-resized files: {what}, of all CPU time",
            measured,
            f"{most:.1%} or less",
            share <= most,
        )

    undecoded = ["--readers", "tar", "--decoder", "none", "--repetitions", 3, "--threads"]
    two, one = (partial(rate_of, FEEDBENCH, work / "gzip", [*undecoded, count]) for count in (2, 1))
    add_ratio(targets, f"{len(shards)} gzip shards, not decoded: two threads over one", 1.7, pairs, two, one)
