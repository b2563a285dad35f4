"""What the benchmark scripts share."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
FEEDBENCH = os.environ.get("FEEDBENCH", str(ROOT / "build/feedbench"))
PEERS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "feedbench/peers"
Json = dict[str, Any]


def run(*words: object) -> str:
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{words} failed: {done.stderr}{done.stdout}")
    return done.stdout


def feedbench(*words: object, under: Sequence[str] = ()) -> Json:
    result: Json = json.loads(run(*under, FEEDBENCH, words[0], "--json", "-", *words[1:]))
    return result


def rows(result: Json, reader: str | None = None) -> list[Json]:
    passes = [row for row in result["benchmarks"] if row["run_type"] == "iteration"]
    return [row for row in passes if reader in (None, row["reader"])]


def rate(result: Json, reader: str | None = None) -> float:
    return float(statistics.median(row["images_per_s"] for row in rows(result, reader)))


@contextmanager
def work_folder() -> Iterator[Path]:
    """On a disk: /tmp is often memory."""
    with tempfile.TemporaryDirectory(prefix="feedbench-bench-", dir="/var/tmp") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def image_set(folder: Path, count: int, like: str = "imagenet", source: Path | None = None) -> Path:
    """`count` separately stored images: copies of those in `source`, or of synthetic ones."""
    with tempfile.TemporaryDirectory() as made:
        if source is None:
            run(
                FEEDBENCH,
                "synth",
                made,
                "--like",
                like,
                "--count",
                min(count, 300 if like == "imagenet" else 4),
            )
        originals = sorted(
            path for path in (source or Path(made)).rglob("*") if path.suffix.lower() in (".jpg", ".jpeg")
        )
        folder.mkdir(parents=True)
        for number in range(count):
            shutil.copyfile(originals[number % len(originals)], folder / f"{number:07}.jpg")
    return folder


def recoded(images: Path, out: Path, count: int, kind: str) -> Path:
    """`count` files of a kind in bench/peers/recode.py."""
    run(PEERS / "torch/bin/python", "-B", ROOT / "bench/peers/recode.py", images, out, count, kind)
    return out


def write_formats(images: Path, out: Path, *flags: object) -> dict[Path, str]:
    """The images as Parquet, Arrow, LMDB and zip: each path, with the reader that takes it."""
    run(PEERS / "torch/bin/python", "-B", ROOT / "bench/peers/write_formats.py", images, out, *flags)
    return {path: path.name.split("-")[0] for path in sorted(out.iterdir())}


class Targets:
    """Prints a Markdown table of targets as they are measured, and remembers any miss."""

    def __init__(self) -> None:
        self.missed = 0
        print("| check | measured | target | met |\n|---|---|---|---|")

    def add(self, check: str, measured: str, target: str, met: bool) -> None:
        self.missed += not met
        print(f"| {check} | {measured} | {target} | {'yes' if met else 'NO'} |", flush=True)

    def at_least(self, check: str, value: float, floor: float, detail: str = "") -> None:
        shown = f"{value:,.0f}" if value >= 100 else f"{value:.2f}"
        self.add(check, shown + (f" ({detail})" if detail else ""), f"{floor:,g} or more", value >= floor)

    def near(self, check: str, value: float, expected: float, share: float, of: str) -> None:
        digits = 0 if expected >= 100 else 1
        measured = f"{value:,.{digits}f} against {expected:,.{digits}f} ({value / expected - 1:+.0%})"
        self.add(check, measured, f"within {share:.0%} of {of}", abs(value / expected - 1) <= share)

    def named(self, check: str, verdicts: list[str], planted: str) -> None:
        wrong = ", ".join(sorted(set(verdicts) - {planted}))
        measured = f"{verdicts.count(planted)} of {len(verdicts)}" + (f" (else {wrong})" if wrong else "")
        self.add(check, measured, f"`{planted}`", not wrong)

    def finish(self) -> None:
        sys.exit(1 if self.missed else 0)
