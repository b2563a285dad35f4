"""Each package that carries its own libraries loads what the usual build does."""

import h5py
import numpy as np
import pytest
from helpers import ROOT, dump, encoded, picture, psnr, put, run
from image_kinds import lossless_kinds
from packages import ARM_CPU
from test_avif import write_avif
from test_video import KINDS
from video_sets import write_video

PACKAGES = ["static", "wheel", "arm-static", "arm-wheel"]


def both(package, data, work, *flags):
    run(*package.command, "check", data, "--dump", work / "theirs", *flags)
    return np.load(work / "theirs/images.npy"), dump(data, work / "usual", *flags)[0]


@pytest.mark.parametrize("name", PACKAGES)
def test_lossless_images_and_arrays_are_the_same(name, installed, work):
    kinds = lossless_kinds() | {"lossy.webp": encoded(picture(), "WEBP")}
    for kind, content in kinds.items():
        put(work / "set" / kind, content)
    theirs, usual = both(installed(name), work / "set", work, "--size", 40)
    assert len(usual) == len(kinds) and np.array_equal(theirs, usual)

    images = np.stack([picture(40, 40, seed) for seed in range(8)])
    with h5py.File(work / "a.h5", "w") as file:
        file.create_dataset("images", data=images, chunks=(3, 40, 40, 3), compression="gzip")
        file["labels"] = np.arange(-1, 7, dtype="i2")
    run(*installed(name).command, "prepare", work / "a.h5", work / "copy", "--format", "hdf5")
    assert np.array_equal(both(installed(name), work / "copy", work / "arrays", "--size", 40)[0], images)


@pytest.mark.parametrize("name", PACKAGES)
@pytest.mark.parametrize("size", [400, 200, 100, 30])
def test_jpegs_differ_only_by_rounding(name, size, installed, work):
    kinds = [{"subsampling": kind, "progressive": scans} for kind in (0, 1, 2) for scans in (False, True)]
    for seed, options in enumerate(kinds):
        put(work / f"set/{seed}.jpg", encoded(picture(523, 411, seed), **options))
    theirs, usual = both(installed(name), work / "set", work, "--size", size)
    assert len(usual) == len(kinds) and np.abs(theirs.astype(int) - usual).max() <= 3


@pytest.mark.parametrize("name", ["wheel", "arm-wheel"])
def test_avif(name, installed, work):
    data = put(work / "set/a.avif", write_avif(work, picture(), "--lossless").read_bytes()).parent
    assert np.array_equal(both(installed(name), data, work, "--size", "96x72")[0][0], picture())


@pytest.mark.parametrize("name", ["wheel", "arm-wheel"])
def test_video(name, installed, work):
    kinds = KINDS | {"av1.mkv": "-c:v libaom-av1 -cpu-used 8 -pix_fmt yuv420p"}
    for seed, (kind, options) in enumerate(kinds.items()):
        write_video(work / "set" / kind, options, frames=14, seed=seed)
    theirs, usual = both(installed(name), work / "set", work, "--size", "48x32")
    assert len(usual) == 14 * len(kinds) == len(theirs) and min(map(psnr, theirs, usual)) > 50


@pytest.mark.parametrize("name", ["wheel", "wheel-3.10", "wheel-3.11", "wheel-3.14", "arm-wheel"])
def test_the_loader_in_each_python(name, installed, work):
    put(work / "set/a.png", encoded(picture(), "PNG"))
    write_video(work / "a.mp4")
    script = f"""import feedbench, numpy
options = dict(size=(96, 72), dtype="uint8", layout="nhwc", output="numpy")
[(images, _)] = feedbench.Loader("{work}/set", **options)
numpy.save("images.npy", images)
print(sum(len(labels) for _, labels in feedbench.Loader("{work}/a.mp4", **options)))
"""
    assert run(*installed(name).python, "-c", script).stdout == "40\n"
    assert np.array_equal(np.load("images.npy")[0], picture())


def test_the_unit_tests_on_arm(monkeypatch):
    monkeypatch.setenv("QEMU_CPU", ARM_CPU)
    run(
        "ctest",
        "--test-dir",
        ROOT / "build-static-aarch64",
        "--output-on-failure",
        "--no-tests=error",
        "-j",
        2,
    )
