"""The packages in dist/ beside this build, in turns on the same files. Run ./dev package first."""

import argparse
import platform
from functools import partial

from common import FEEDBENCH, ROOT, Targets, image_set, run, work_folder
from release import add_ratio, rate_of

FLOOR = 0.9
AS_PYTORCH: list[object] = ["--engine", "sync", "--decoder", "plain"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=5)
    pairs = parser.parse_args().pairs
    targets, arch = Targets(), platform.machine()
    with work_folder() as work:
        run("python3", "-m", "zipfile", "-e", next((ROOT / "dist").glob(f"*-abi3-*{arch}.whl")), work)
        (work / "feedbench/bin/feedbench").chmod(0o755)
        packages = {
            "static binary": ROOT / f"dist/feedbench-{arch}-static",
            "wheel": work / "feedbench/bin/feedbench",
        }
        sets = {"photos": image_set(work / "photos", 512), "camera": image_set(work / "camera", 16, "camera")}
        for kind, data in sets.items():
            for style, flags in (("PyTorch-style", AS_PYTORCH), ("our decoder", [])):
                for name, binary in packages.items():
                    theirs, ours = (partial(rate_of, str(one), data, flags) for one in (binary, FEEDBENCH))
                    add_ratio(
                        targets, f"{kind}, {style}: the {name} over this build", FLOOR, pairs, theirs, ours
                    )
            opencv = partial(rate_of, FEEDBENCH, data, ["--engine", "sync", "--decoder", "opencv"])
            plain = partial(rate_of, FEEDBENCH, data, AS_PYTORCH)
            add_ratio(targets, f"{kind}, PyTorch-style over OpenCV", FLOOR, pairs, plain, opencv)
    targets.finish()


if __name__ == "__main__":
    main()
