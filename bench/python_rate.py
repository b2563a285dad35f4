"""Is the loader as fast from Python as from C++, and how soon do the commands start?"""

import statistics
import timeit
from pathlib import Path

from common import FEEDBENCH, PEERS, Targets, feedbench, image_set, rate, run, work_folder

SCRIPT = "import feedbench, sys, torch; print(feedbench.measure(feedbench.Loader(sys.argv[1], threads=2)).images_per_s)"


def start_ms(command: str | Path) -> float:
    return 1e3 * statistics.median(timeit.repeat(lambda: run(command, "--version"), number=1, repeat=41))


def main() -> None:
    targets = Targets()
    with work_folder() as work:
        run(FEEDBENCH, "prepare", image_set(work / "photos", 2560), work / "resized", "--format", "resized")
        flags = [
            "--readers",
            "raw",
            "--batch",
            64,
            "--threads",
            2,
            "--cache",
            "warm",
            "--samples",
            "all",
            "--no-probe",
        ]
        shares = [
            float(run(PEERS / "torch/bin/python", "-c", SCRIPT, work / "resized"))
            / rate(feedbench("run", work / "resized", *flags))
            for _ in range(7)
        ]
    targets.at_least("pre-resized files: Python over C++", statistics.median(shares), 0.95)
    for name, command in (("the binary", FEEDBENCH), ("pip's command", PEERS / "torch/bin/feedbench")):
        taken = start_ms(command)
        targets.add(f"{name}: --version", f"{taken:.1f} ms", "under 30 ms", taken < 30)
    targets.finish()


if __name__ == "__main__":
    main()
