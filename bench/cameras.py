"""Does the number of cameras that a machine is said to hold last for 30 s, and do a third more fail?"""

import argparse
import math
from pathlib import Path

from common import Json, Targets, feedbench, work_folder
from video_set import write_720p


def check_cameras(targets: Targets, name: str, videos: Path, flags: list[object]) -> None:
    def play(count: int, seconds: int) -> Json:
        rest = ["--no-probe", "--samples", 1, "--repetitions", 1, *flags]
        live: Json = feedbench("run", videos, "--streams", count, "--stream-seconds", seconds, *rest)["live"]
        return live

    held = play(4, 3)["streams_held"]
    for count, should_hold in ((held, True), (math.ceil(held * 4 / 3), False)):
        live = play(count, 30)
        late = live["late_frames"] / live["frames"]
        wanted = "1% or less" if should_hold else "over 1%"
        targets.add(
            f"{name}: said to hold {held}; {count} for 30 s",
            f"{late:.2%} late",
            wanted,
            (late <= 0.01) == should_hold,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--video", type=Path, help="a video to scale to 720p (synthetic)")
    args = parser.parse_args()
    with work_folder() as work:
        videos = write_720p(work, args.video)
        targets = Targets()
        check_cameras(targets, "no detector", videos, [])
        check_cameras(targets, "a 12 ms detector at batch 8", videos, ["--step-ms", 12, "--batch", 8])
    targets.finish()


if __name__ == "__main__":
    main()
