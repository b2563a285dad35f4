"""The videos of the benchmarks."""

import os
import shutil
from pathlib import Path

from common import FEEDBENCH, run

FRAMES = 500
COPIES = 4


def write_720p(work: Path, source: Path | None) -> Path:
    """30 fps at 2.5 Mbit/s, with x264's defaults: of `source`, or of a slow pan and zoom over a synthetic photo with grain."""
    if source is None:
        run(FEEDBENCH, "synth", work / "photo", "--like", "camera", "--count", 1)
        given: list[object] = ["-i", work / "photo/0000000.jpg"]
        view = (
            f"scale=2560:-2,zoompan=z=1.6+on/2000:x=on:y=on/2:d={FRAMES}:s=1280x720:fps=30,noise=c0s=5:c0f=t"
        )
    else:
        given, view = ["-stream_loop", -1, "-i", source], "scale=1280:720,fps=30"
    folder = work / "videos"
    folder.mkdir()
    coding = ["-an", "-frames:v", FRAMES, "-c:v", "libx264", "-b:v", "2500k", "-pix_fmt", "yuv420p"]
    run("ffmpeg", "-nostdin", *given, "-vf", view, *coding, folder / "0.mp4")
    for number in range(1, COPIES):
        shutil.copy(folder / "0.mp4", folder / f"{number}.mp4")
    print(
        f"{COPIES} copies of {FRAMES} frames at {(folder / '0.mp4').stat().st_size * 8 * 30 / FRAMES / 1e6:.1f} Mbit/s"
    )
    os.sync()
    return folder
