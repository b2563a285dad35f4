"""AVIF against libavif's own tools."""

import numpy as np
import pytest
from helpers import dump, encoded, need_program, picture, put, result_of, run
from PIL import Image


def write_avif(folder, image, *flags):
    need_program("avifenc")
    run(
        "avifenc", "--speed", 10, *flags, put(folder / "source.png", encoded(image, "PNG")), folder / "a.avif"
    )
    return folder / "a.avif"


@pytest.mark.parametrize(
    ("mode", "flags"),
    [
        ("RGB", ["-y", 420]),
        ("RGB", ["-y", 444, "-r", "limited"]),
        ("RGB", ["-d", 10]),
        ("RGBA", []),
        ("L", ["-y", 400]),
    ],
)
def test_its_pixels_are_avifdecs(mode, flags, tmp_path):
    image = picture(65, 47).convert(mode)
    if mode == "RGBA":
        image.putalpha(100)
    path = write_avif(tmp_path, image, *flags)
    run("avifdec", "-d", 8, path, tmp_path / "theirs.png")
    ours = dump(path, tmp_path / "out", "--size", "65x47")[0][0]
    assert np.array_equal(ours, Image.open(tmp_path / "theirs.png").convert("RGB"))


@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("mirrored_axis", [None, 0, 1])
def test_it_is_turned_and_then_mirrored(quarters, mirrored_axis, tmp_path):
    image = picture(24, 16)
    mirror = [] if mirrored_axis is None else ["--imir", mirrored_axis]
    path = write_avif(tmp_path, image, "--lossless", "--irot", quarters, *mirror)
    expected = np.flip(np.rot90(image, quarters), mirrored_axis if mirror else ())
    ours = dump(path, tmp_path / "out", "--size", "{1}x{0}".format(*expected.shape))[0][0]
    assert np.array_equal(ours, expected)


def test_one_that_is_cut_short_or_too_large_is_named(tmp_path):
    whole = write_avif(tmp_path, picture(64, 48)).read_bytes()
    for number, size in enumerate([len(whole), len(whole) - 50, 100]):
        put(tmp_path / f"set/{number}.avif", whole[:size])
    result = result_of("check", tmp_path / "set", status=1)
    assert result["formats"] == {"avif": 1} and [one["path"][-6:] for one in result["problems"]] == [
        "1.avif",
        "2.avif",
    ]
    assert result_of("check", tmp_path / "a.avif", "--max-pixels", 3000, status=1)["skipped"] == 1
