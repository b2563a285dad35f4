"""One training recipe in a DataLoader: ImageFolder in turn with our Decoder and our Dataset."""

import json
import statistics
from pathlib import Path

from common import PEERS, ROOT, Targets, run

FLOORS = {"Decoder": 1.8, "Dataset": 2.2}


def rate_of(variant: str, class_folders: Path, workers: int) -> float:
    script = ROOT / "bench/peers/recipe_peer.py"
    said = run(
        PEERS / "torch/bin/python", "-B", script, variant, class_folders, "--threads", workers, "--size", 224
    )
    return float(json.loads(said.splitlines()[-1])["images_per_s"])


def check_recipes(targets: Targets, class_folders: Path, workers: int, rounds: int) -> None:
    measured = [
        {
            variant: rate_of(variant, class_folders, workers)
            for variant in ("Decoder", "ImageFolder", "Dataset")
        }
        for _ in range(rounds)
    ]
    for variant, floor in FLOORS.items():
        gains = [rates[variant] / rates["ImageFolder"] for rates in measured]
        ours, theirs = (
            statistics.median(rates[name] for rates in measured) for name in (variant, "ImageFolder")
        )
        targets.at_least(
            f"feedbench.{variant} with RandAugment, against ImageFolder",
            statistics.median(gains),
            floor,
            f"{min(gains):.2f} to {max(gains):.2f}; {ours:,.0f} against {theirs:,.0f} images/s",
        )
