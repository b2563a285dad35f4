"""feedbench, torchcodec and PyAV in turn, on the same videos."""

import json
import statistics
from pathlib import Path

from common import PEERS, ROOT, Json, Targets, run


def peer(library: str, order: str, videos: Path, threads: int) -> Json:
    python = PEERS / ("torch" if library == "feedbench" else "video") / "bin/python"
    figures: Json = json.loads(
        run(
            python,
            "-B",
            ROOT / "bench/peers/video_peer.py",
            f"{library}:{order}",
            videos,
            "--threads",
            threads,
        )
    )
    return figures


def check_video(targets: Targets, videos: Path, threads: int, rounds: int) -> None:
    rates: dict[tuple[str, str], list[float]] = {}
    turns = [
        (library, order) for order in ("ordered", "random") for library in ("torchcodec", "feedbench", "pyav")
    ]
    for library, order in turns * rounds:
        rates.setdefault((library, order), []).append(peer(library, order, videos, threads)["images_per_s"])
    median = {turn: statistics.median(values) for turn, values in rates.items()}
    for order in ("ordered", "random"):
        detail = ", ".join(
            f"{library} {rate:,.0f}" for (library, own), rate in median.items() if own == order
        )
        fastest = max(median["torchcodec", order], median["pyav", order])
        targets.at_least(
            f"720p, {order}: against the faster peer",
            median["feedbench", order] / fastest,
            1.5,
            f"frames/s: {detail}",
        )
