"""The packages in dist/ beside this build, in turns on the same files. Run ./dev package first."""

import argparse
import json
import platform
from functools import partial
from pathlib import Path

from common import FEEDBENCH, PEERS, ROOT, Targets, image_set, run, work_folder
from release import add_ratio, rate_of

FLOOR = 0.9
AS_PYTORCH: list[object] = ["--engine", "sync", "--decoder", "plain"]


def dataloader_rate(library: str, data: Path, batch: int) -> float:
    peer = [PEERS / "torch/bin/python", "-B", ROOT / "bench/peers/torch_peer.py"]
    return float(json.loads(run(*peer, library, data, "--batch", batch))["images_per_s"])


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
            # The report gives that row as what such a loader does at best.
            plain = partial(rate_of, FEEDBENCH, data, AS_PYTORCH)
            for library in ("pillow", "opencv"):
                real = partial(dataloader_rate, library, data, 4 if kind == "camera" else 64)
                add_ratio(
                    targets, f"{kind}, PyTorch-style over a DataLoader, {library}", 1, pairs, plain, real
                )
    targets.finish()


if __name__ == "__main__":
    main()
