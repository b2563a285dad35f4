"""Every kind of PNG, BMP, TIFF, PNM and WebP beside Pillow: whole, cropped and damaged."""

import random

import numpy as np
import pytest
from helpers import (
    assert_like_pillow,
    dump,
    encoded,
    feedbench,
    need_program,
    picture,
    psnr,
    put,
    result_of,
    run,
    upright,
)
from image_kinds import IMAGE, RGB, SIZE, lossless_kinds, tiff
from PIL import Image, ImageOps

OWN_SIZE = ("--size", "{}x{}".format(*SIZE))


def test_lossless_kinds_have_pillows_pixels(work):
    kinds = lossless_kinds()
    for name, content in kinds.items():
        put(work / "set" / name, content)
    images, _, keys = dump(work / "set", work / "dump", *OWN_SIZE)
    assert sorted(keys) == sorted(kinds)
    errors = {
        key: np.abs(image - np.asarray(upright(work / "set" / key), int)).max()
        for image, key in zip(images, keys, strict=True)
    }
    assert {key: error for key, error in errors.items() if error > key.startswith("CMYK")} == {}


def test_a_12_bit_tiff_fills_the_range(work):
    put(work / "set/a.tif", tiff(RGB.astype("u2") << 4, 12))
    assert np.array_equal(dump(work / "set", work / "dump", *OWN_SIZE)[0][0], RGB)


@pytest.mark.parametrize("size", [(150, 41), (30, 100)])
def test_lossy_kinds_are_cropped_as_in_pillow(work, size):
    image = picture(201, 153)
    see_through = image.convert("RGBA")
    see_through.putalpha(image.convert("L"))
    put(work / "set/a.webp", encoded(image, "webp"))
    put(work / "set/alpha.webp", encoded(see_through, "webp", exact=True))
    put(work / "set/frames.webp", encoded(image, "webp", save_all=True, append_images=[picture(201, 153, 1)]))
    put(work / "set/lossless.webp", encoded(image, "webp", lossless=True))
    put(work / "set/jpeg.tif", encoded(image.convert("YCbCr"), "tiff", compression="jpeg"))
    images, _, keys = dump(work / "set", work / "dump", "--fit", "crop", "--size", "{}x{}".format(*size))
    assert len(keys) == 5
    for ours, key in zip(images, keys, strict=True):
        assert psnr(ours, ImageOps.fit(upright(work / "set" / key), size, Image.BILINEAR)) >= 35, key


def test_a_file_that_is_cut_short_is_named_or_has_all_its_pixels(work):
    kinds = lossless_kinds() | {"lossy.webp": encoded(IMAGE, "webp")}
    for name, content in kinds.items():
        put(work / "whole" / name, content)
        for size in (30, len(content) // 2, len(content) - 20):
            put(work / f"set/{size}_{name}", content[:size])
    assert feedbench("check", work / "set", status=1).stderr == ""
    problems = result_of("check", work / "set", status=1)["problems"]
    assert len(problems) > 2 * len(kinds)
    assert {problem["reason"] for problem in problems if "cut short" not in problem["reason"]} == set()
    wholes, _, names = dump(work / "whole", work / "dump", *OWN_SIZE)
    images, _, keys = dump(work / "set", work / "dump", *OWN_SIZE, status=1)
    for image, key in zip(images, keys, strict=True):
        assert np.array_equal(image, wholes[names.index(key.split("_", 1)[1])]), key


def test_changed_bmp_and_pnm_pixels_are_read_as_pillow_reads_them(work):
    """The kinds on which the fuzzer cannot take OpenCV's word."""
    kinds, dice = lossless_kinds(), random.Random(1)
    for name in ("565.bmp", "xbgr.bmp", "runs-8.bmp", "runs-4.bmp", "4-bit.pgm"):
        for number in range(40):
            content = bytearray(kinds[name])
            for _ in range(20):
                # A run's counts stay, since decoders differ on runs that pass the row's end.
                row = {"runs-8.bmp": 12, "runs-4.bmp": 10}.get(name)
                back = dice.randrange(20) * row + dice.choice([3, 6, 7]) if row else dice.randrange(1, 700)
                content[-back] = dice.randrange(16 if name in ("runs-8.bmp", "4-bit.pgm") else 256)
            put(work / f"set/{number}-{name}", content)
    images, _, keys = dump(work / "set", work / "dump", *OWN_SIZE)
    assert len(keys) == 200
    for image, key in zip(images, keys, strict=True):
        assert np.array_equal(image, upright(work / "set" / key)), key


def test_progressive_jpeg_at_an_eighth_looks_as_in_pillow(work):
    image = picture(1203, 901)
    for name, kind in (("420", image), ("grey", image.convert("L"))):
        put(work / f"set/{name}.jpg", encoded(kind, progressive=True))
    put(work / "set/444.jpg", encoded(image, progressive=True, subsampling=0))
    put(work / "scans.txt", b"0: 0 0 0 2; 1 2: 0 0 0 0; 0: 1 63 0 0; 0: 0 0 2 1; 1: 1 63 0 0; 2: 1 63 0 0;")
    need_program("jpegtran")
    run(
        "jpegtran",
        "-scans",
        work / "scans.txt",
        "-restart",
        "7B",
        "-outfile",
        work / "set/apart.jpg",
        work / "set/420.jpg",
    )
    images, _, keys = dump(work / "set", work / "dump", "--size", 100)
    assert len(keys) == 4
    assert_like_pillow(images, keys, work / "set")
