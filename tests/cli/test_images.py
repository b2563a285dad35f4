import resource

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
    result_of,
    run,
    samples,
    upright,
)
from PIL import Image, ImageOps


def with_orientation(image, orientation, kind="JPEG"):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encoded(image, kind, exif=exif.tobytes())


@pytest.fixture
def variants(work):
    image = picture(333, 250)
    plain = encoded(image)
    files = {
        "progressive.jpg": encoded(image, progressive=True),
        "grey.jpg": encoded(image.convert("L")),
        "cmyk.jpg": encoded(image.convert("CMYK")),
        "444.JPEG": encoded(image, subsampling=0, optimize=True, quality=100),
        "422.jPg": encoded(image, subsampling=1),
        "tiny.jpg": encoded(picture(1, 1)),
        "large.jpg": encoded(picture(2203, 1201)),
        "stereo.mpo": encoded(image, "MPO", save_all=True, append_images=[picture(seed=2)]),
        "huge-header.jpg": encoded(image, icc_profile=bytes(400_000)),
        "trailing.jpg": plain + b"\xff\xd8 more",
        "jpeg.png": plain,
        "turned-png.png": with_orientation(image, 6, "PNG"),
        "rgba.png": encoded(image.convert("RGBA"), "PNG"),
        "palette.png": encoded(image.convert("P"), "PNG"),
        **{f"{kind}.jpg": encoded(image, kind) for kind in ("PNG", "BMP", "WEBP", "TIFF", "PPM")},
        **{f"turned-{number}.jpg": with_orientation(image, number) for number in range(1, 9)},
    }
    (work / "set").mkdir()
    for name, content in files.items():
        (work / "set" / name).write_bytes(content)
    return work / "set"


@pytest.mark.parametrize("decoder", ["turbo", "plain", "opencv"])
@pytest.mark.parametrize("size", ["128", "400x90"])
def test_every_kind_of_image_looks_as_in_pillow(variants, work, decoder, size):
    images, labels, keys = dump(variants, work / "dump", "--decoder", decoder, "--size", size)
    assert len(keys) == len(list(variants.iterdir()))
    assert set(labels) == {-1}
    assert_like_pillow(images, keys, variants)


def test_jpeg_kinds_that_pillow_cannot_write(work):
    need_program("cjpeg")
    (work / "set").mkdir()
    picture(301, 203).save(work / "in.ppm")
    kinds = [
        "-arithmetic",
        "-rgb",
        "-restart 1",
        "-restart 3B",
        "-sample 4x1",
        "-sample 1x2",
        "-sample 4x2",
        "-sample 3x1",
        "-quality 3",
    ]
    for number, flags in enumerate(kinds):
        run("cjpeg", *flags.split(), "-outfile", work / f"set/{number}.jpg", work / "in.ppm")
    for size in (256, 90, 24):
        images, _, keys = dump(work / "set", work / "dump", "--size", size)
        assert len(keys) == len(kinds)
        assert_like_pillow(images, keys, work / "set")


def test_crop_and_pad_match_their_definitions(variants, work):
    cropped, _, keys = dump(variants, work / "crop", "--fit", "crop", "--size", 100)
    padded, _, _ = dump(variants, work / "pad", "--fit", "pad", "--size", 100)
    for crop, pad, key in zip(cropped, padded, keys, strict=True):
        image = upright(variants / key)
        assert psnr(crop, ImageOps.fit(image, (100, 100), Image.BILINEAR)) >= 33, key
        inner = ImageOps.contain(image, (100, 100), Image.BILINEAR)
        letterbox = Image.new("RGB", (100, 100), (114, 114, 114))
        letterbox.paste(inner, ((100 - inner.width) // 2, (100 - inner.height) // 2))
        assert psnr(pad, letterbox) >= 33, key


@pytest.mark.parametrize("decoder", ["turbo", "plain", "opencv"])
def test_bad_images_are_named_and_libraries_print_nothing(work, decoder):
    good = encoded(picture())
    files = {
        "good": good,
        "stray": good[:20] + b"xyz" + good[20:],
        "cut": good[:-200],
        "empty": b"",
        "page": b"<html>404",
        "cut-png": encoded(picture(), "PNG")[:900],
    }
    for name, content in files.items():
        (work / f"{name}.jpg").write_bytes(content)
    (work / "notes.txt").write_text("x")
    assert feedbench("check", work, "--decoder", decoder, status=1).stderr == ""
    result = result_of("check", work, "--decoder", decoder, status=1)
    assert (result["images"], result["skipped"], result["ignored"]) == (2, 4, 1)
    assert result["warned"] == (decoder != "opencv")
    assert {problem["path"] for problem in result["problems"] if problem["skipped"]} == {
        str(work / f"{name}.jpg") for name in ("cut", "empty", "page", "cut-png")
    }


def test_huge_and_lying_images_stay_under_a_gigabyte(work):
    Image.new("RGB", (12000, 8000), "teal").save(work / "huge.jpg")
    for name, side in (("past-limit", 60000), ("within-limit", 16000)):
        content = bytearray(encoded(picture()))
        frame = content.index(b"\xff\xc0")
        content[frame + 5 : frame + 9] = side.to_bytes(2, "big") * 2
        (work / f"{name}.jpg").write_bytes(content)
    result = result_of(
        "check",
        work,
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30)),
    )
    assert (result["images"], result["warned"], result["skipped"]) == (2, 1, 1)
    assert "--max-pixels" in result["problems"][0]["reason"]


@pytest.mark.parametrize("name", ["photos", "camera", "jpeg_variants"])
def test_real_images_look_as_in_pillow_on_every_engine(work, name):
    status = int(name == "jpeg_variants")
    images, _, keys = dump(samples(name), work, status=status)
    assert len(keys) >= len(list(samples(name).iterdir())) - 6 * status
    readable = [place for place, key in enumerate(keys) if "lossless" not in key]
    assert_like_pillow(images[readable], [keys[place] for place in readable], samples(name))
    for engine, threads in (("sync", 1), ("asio", 5)):
        assert np.array_equal(
            dump(samples(name), work, "--engine", engine, "--threads", threads, status=status)[0], images
        )


@pytest.mark.parametrize(
    ("name", "images"),
    [
        ("tfrecord/raccoon_test.record", 40),
        ("tfrecord/cifar10_test.tfrecord", 128),
        ("tar/wds_sample.tgz", 90),
        ("tar/dalle2_gzip_named_tar.tar", 7),
    ],
)
def test_real_shards_of_images(name, images):
    assert result_of("check", samples(name))["images"] == images
