"""Installs what `./dev package` left in dist/ as a user does, outside the checkout."""

import os
import platform
import shutil
from dataclasses import dataclass
from pathlib import Path

from helpers import ROOT, run

CACHE = Path(os.environ["FEEDBENCH_CACHE"])
HOST = platform.machine()
ARM_CPU = "cortex-a76"  # It has no more than Graviton2 and Jetson Orin do.
EMULATOR = [
    "qemu-aarch64",
    "-cpu",
    ARM_CPU,
    "-L",
    CACHE / "wheel/tools-aarch64/aarch64-conda-linux-gnu/sysroot",
]


@dataclass
class Package:
    command: list
    python: list | None = None  # One that has the package.


def static_binary(arch=HOST):
    return ROOT / f"dist/feedbench-{arch}-static"


def wheel(arch=HOST):
    return next((ROOT / "dist").glob(f"feedbench-*-cp312-abi3-manylinux_2_28_{arch}.whl"))


def environment(base, folder, what="feedbench"):
    """The bin/ of a new environment, which has `what` and the packages of `base`. pip chooses the wheel."""
    run(CACHE / base / "bin/python", "-m", "venv", "--system-site-packages", "--without-pip", folder)
    flags = [
        "--no-index",
        "--find-links",
        ROOT / "dist",
        "--force-reinstall",
        "--no-deps",
        "--no-build-isolation",
    ]
    run(folder / "bin/python", "-m", "pip", "install", *flags, what)
    return folder / "bin"


def from_pip(base, folder, what="feedbench"):
    programs = environment(base, folder, what)
    return Package([programs / "feedbench"], [programs / "python"])


def from_deb(folder):
    run("dpkg-deb", "--extract", next((ROOT / "dist").glob("*.deb")), folder)
    return Package([folder / "usr/bin/feedbench"])


def copied(folder, arch):
    folder.mkdir()
    binary = shutil.copy(static_binary(arch), folder / "feedbench")
    return Package([binary] if arch == HOST else [*EMULATOR, binary])


def from_arm_wheel(folder):
    flags = ["--no-index", "--no-deps", "--platform", "manylinux_2_28_aarch64", "--target", folder]
    run(CACHE / "wheel/3.12/bin/python", "-m", "pip", "install", *flags, wheel(arch="aarch64"))
    base = CACHE / "wheel/arm-python"  # It also has libgcc_s, which the sysroot lacks.
    under = [*EMULATOR, "-E", f"PYTHONPATH={folder}", "-E", f"LD_LIBRARY_PATH={base}/lib"]
    return Package([*under, folder / "feedbench/bin/feedbench"], [*under, base / "bin/python"])


INSTALLERS = {
    "deb": from_deb,
    "static": lambda folder: copied(folder, HOST),
    "wheel": lambda folder: from_pip("peers/torch", folder),
    "wheel-3.10": lambda folder: from_pip("wheel/3.10", folder),
    "wheel-3.11": lambda folder: from_pip("wheel/3.11", folder),
    "wheel-3.14": lambda folder: from_pip("hook/newest", folder),
    "git": lambda folder: from_pip("peers/torch", folder, f"git+{ROOT.as_uri()}"),
    "arm-static": lambda folder: copied(folder, "aarch64"),
    "arm-wheel": from_arm_wheel,
}
