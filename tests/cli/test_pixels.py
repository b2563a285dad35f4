"""Alpha, orientation, depth and frames in the formats other than JPEG, beside Pillow."""

import struct

import numpy as np
import pytest
from helpers import dump, encoded, feedbench, picture, psnr, put, result_of, upright
from PIL import Image

KINDS = {"png": {}, "webp": {"lossless": True, "exact": True}, "tiff": {}}


def only_image(folder, size, *flags):
    return dump(folder / "set", folder / "dump", "--size", "{}x{}".format(*size), *flags)[0][0]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_alpha_is_dropped_and_darkens_nothing(work, kind, mode):
    image = picture().convert(mode)
    image.putalpha(64)
    path = put(work / f"set/a.{kind}", encoded(image, kind, **KINDS[kind]))
    assert psnr(only_image(work, image.size), upright(path)) > 45


def test_a_premultiplied_tiff_gets_its_colours_back(work):
    content = encoded(Image.new("RGBA", (8, 8), (100, 50, 25, 128)), "tiff")
    unassociated = struct.pack("<HHIH", 338, 3, 1, 2)
    path = put(work / "set/a.tif", content.replace(unassociated, unassociated[:-2] + b"\1\0"))
    assert upright(path).getpixel((0, 0))[0] > 190
    assert psnr(only_image(work, (8, 8)), upright(path)) > 45


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("orientation", [2, 3, 5, 6, 8])
def test_the_orientation_is_applied_unless_it_is_turned_off(work, kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = picture()
    put(work / f"set/a.{kind}", encoded(stored, kind, exif=exif.tobytes(), **KINDS[kind]))
    turn = Image.Transpose
    turns = {
        2: turn.FLIP_LEFT_RIGHT,
        3: turn.ROTATE_180,
        5: turn.TRANSPOSE,
        6: turn.ROTATE_270,
        8: turn.ROTATE_90,
    }
    expected = stored.transpose(turns[orientation])
    assert psnr(only_image(work, expected.size), expected) > 45
    assert psnr(only_image(work, stored.size, "--no-orient"), stored) > 45


@pytest.mark.parametrize("kind", KINDS)
def test_an_animation_gives_its_first_frame(work, kind):
    put(
        work / f"set/a.{kind}",
        encoded(picture(), kind, save_all=True, append_images=[picture(seed=1)], **KINDS[kind]),
    )
    assert psnr(only_image(work, (96, 72)), picture()) > 45


def test_bigtiff(work):
    grey = picture().convert("L")
    tags = {256: 96, 257: 72, 258: 8, 259: 1, 262: 1, 273: 16, 277: 1, 278: 72, 279: 96 * 72}
    directory = b"".join(struct.pack("<HHQQ", tag, 3, 1, value) for tag, value in tags.items())
    header = b"II" + struct.pack("<HHHQ", 43, 8, 0, 16 + 96 * 72)
    put(work / "set/a.tif", header + grey.tobytes() + struct.pack("<Q", len(tags)) + directory + bytes(8))
    assert psnr(only_image(work, grey.size), grey.convert("RGB")) > 45


@pytest.mark.parametrize("kind", ["png", "tiff"])
@pytest.mark.parametrize("bits", [8, 12, 16])
def test_sixteen_bit_images_warn_until_their_bits_are_given(work, kind, bits):
    ramp = np.tile(np.linspace(0, 2**bits - 1, 64).astype("<u2"), (4, 1))
    put(work / f"set/a.{kind}", encoded(Image.frombytes("I;16", (64, 4), ramp.tobytes()), kind))
    warnings = [problem["reason"] for problem in result_of("check", work / "set")["problems"]]
    assert ["--bits" in warning for warning in warnings] == [True] * (bits < 16)
    assert result_of("check", work / "set", "--bits", bits)["warned"] == 0
    assert (only_image(work, (64, 4), "--bits", bits)[..., 0] == ramp >> (bits - 8)).all()
    assert result_of("check", work / "set", "--bits", 8)["warned"] == (bits > 8)


@pytest.mark.parametrize("mode", ["F", "I"])
def test_a_32_bit_tiff_is_named_as_such(work, mode):
    put(work / "a.tif", encoded(Image.new(mode, (8, 8)), "tiff"))
    shown = feedbench("check", work, status=1).stdout
    assert "32-bit TIFF is not supported" in shown and "damaged" not in shown


def test_a_crop_share_keeps_the_middle_and_is_part_of_what_was_prepared(work):
    image = picture(400, 200)
    put(work / "set/a.png", encoded(image, "png"))
    crop = ["--fit", "crop", "--crop-share", 0.5]
    middle = image.resize((200, 100), Image.BILINEAR).crop((75, 25, 125, 75))
    assert psnr(only_image(work, (50, 50), *crop), middle) > 40
    assert "crop" in feedbench("check", work / "set", *crop[2:], status=2).stderr

    prepare = ["prepare", work / "set", work / "out", "--format", "resized", "--size", 50]
    feedbench(*prepare, *crop)
    assert psnr(np.asarray(middle), Image.open(next((work / "out").rglob("a*.jpg")))) > 28
    feedbench(*prepare, *crop[:2], status=2)
