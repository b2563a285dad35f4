"""Seeded differential tests: under `speedup`, no bit differs from Pillow, torchvision and timm."""

import copy
import io
import math
import pickle
import random
import warnings

import numpy as np
import pytest
import torch
from feedbench.speedup import _steps
from helpers import samples
from PIL import Image, ImageDraw, ImageEnhance, ImageFile, ImageFilter, ImageOps
from speedup_support import (
    as_in_a_worker,
    as_jpeg,
    assert_took_over,
    described,
    in_a_fork,
    outcome,
    random_states,
    seed_all,
    textured,
)
from torchvision import transforms as v1
from torchvision.transforms import v2

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def assert_same(work, *arguments):
    expected = outcome(work, *arguments)
    with as_in_a_worker():
        is_same = outcome(work, *arguments) == expected
    assert is_same, f"{work.__name__}{str(arguments)[:200]}"


def side(rng):
    return rng.choice([rng.randint(1, 6), rng.randint(1, 70), rng.randint(60, 300)])


def box_in(rng, image):
    left, top = rng.randrange(image.width), rng.randrange(image.height)
    return left, top, rng.randint(left + 1, image.width), rng.randint(top + 1, image.height)


def fill_for(rng, image):
    colour = tuple(rng.randrange(256) for _ in image.getbands())
    return rng.choice([None, 0, colour, colour[0], "red", (300,) * len(colour)])


def matrix_for(rng, image):
    turn, (w, h), any_of = rng.uniform(-4, 4), image.size, rng.uniform
    return rng.choice([
        (math.cos(turn), math.sin(turn), any_of(-w, w) / 2, -math.sin(turn), math.cos(turn), any_of(-h, h) / 2),
        (1, any_of(-1, 1), 0, 0, 1, 0),
        (1, 0, rng.randint(-w, w), 0, 1, any_of(-h, h)),
        (any_of(-3, 3), 0, any_of(0, w), 0, any_of(-3, 3), any_of(0, h)),
        (any_of(-900, 900), 1, 0, 1, 1, rng.choice([0, math.nan])),
    ])  # fmt: skip


def fractional(rng, box):
    return box[0] + rng.random() / 2, box[1] + rng.random() / 2, box[2] - rng.random() / 3, box[3]


def drawn_on(rng, image):
    """A change in place must reach neither the copy nor the original."""
    first, second = image.copy(), image.copy()
    ImageDraw.Draw(first).line(box_in(rng, image), fill=1)
    return Image.blend(first, second, 0.25) if rng.random() < 0.5 else first


ENHANCERS = [ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color, ImageEnhance.Sharpness]
FILTERS = [
    ImageFilter.SMOOTH,
    ImageFilter.SHARPEN(),
    ImageFilter.EMBOSS,
    ImageFilter.CONTOUR,
    ImageFilter.BLUR,
]
OPERATIONS = [
    lambda rng, image: image.crop(box_in(rng, image)),
    lambda rng, image: image.crop(rng.choice([None, fractional(rng, box_in(rng, image)), (-3, 1, 9, 500), (5, 5, 1, 1)])),
    lambda rng, image: image.resize((side(rng), side(rng)), rng.randrange(6)),
    lambda rng, image: image.resize([side(rng), image.height], resample=Image.Resampling(rng.randrange(6))),
    lambda rng, image: image.resize((image.width, side(rng)), rng.choice([None, 7]), reducing_gap=rng.choice([None, 2])),
    lambda rng, image: image.resize((side(rng), side(rng)), rng.randrange(6), box_in(rng, image)),
    lambda rng, image: image.resize((side(rng), side(rng)), rng.randrange(6), fractional(rng, box_in(rng, image))),
    lambda rng, image: image.transpose(rng.randrange(8)),
    lambda rng, image: image.rotate(rng.uniform(-400, 400), rng.choice([0, 2, 3]), rng.random() < 0.3, fillcolor=fill_for(rng, image)),
    lambda rng, image: image.transform((side(rng), side(rng)), Image.AFFINE, matrix_for(rng, image), rng.randrange(4), fillcolor=fill_for(rng, image)),
    lambda rng, image: image.convert(rng.choice(["RGB", "RGB", "L", "HSV", "RGBA", None])),
    lambda rng, image: rng.choice(ENHANCERS)(image).enhance(rng.choice([0, 1, rng.random(), rng.uniform(-1, 3)])),
    lambda rng, image: image.filter(rng.choice(FILTERS)),
    lambda rng, image: image.filter(ImageFilter.GaussianBlur(rng.choice([0, 2, rng.uniform(0, 18), (rng.random(), 3 * rng.random())]))),
    lambda rng, image: rng.choice([ImageOps.autocontrast, ImageOps.equalize, ImageOps.invert, ImageOps.mirror])(image),
    lambda rng, image: ImageOps.autocontrast(image, cutoff=rng.randrange(9)),
    lambda rng, image: ImageOps.solarize(ImageOps.posterize(image, rng.randint(1, 8)), rng.uniform(0, 256)),
    lambda rng, image: image.point(rng.choice([lambda _: rng.randrange(256), [rng.randint(-9, 300)] * 768, [1.5] * 256])),
    lambda rng, image: Image.merge(image.mode, rng.sample(image.split(), len(image.getbands()))),
    lambda rng, image: Image.fromarray(np.array(image)),
    lambda rng, image: rng.choice([copy.deepcopy(image), pickle.loads(pickle.dumps(image))]),
    lambda rng, image: (image.load(), image.crop(box_in(rng, image)))[1],
    drawn_on,
]  # fmt: skip


def any_image(rng):
    image = textured(rng, side(rng), side(rng))
    kind = rng.choice(["JPEG"] * 4 + ["PNG", "memory"])
    if kind == "JPEG":
        return Image.open(
            io.BytesIO(as_jpeg(rng, image.convert(rng.choice(["RGB"] * 6 + ["L", "L", "CMYK"]))))
        )
    image = image.convert(rng.choice(["RGB", "RGB", "L", "RGBA", "P", "LA", "1"]))
    if kind == "memory":
        return image.convert(rng.choice([image.mode, image.mode, "F", "I"]))
    saved = io.BytesIO()
    image.save(saved, "PNG", **({"transparency": 3} if image.mode in "LP" and rng.random() < 0.5 else {}))
    return Image.open(saved)


def chain_of_operations(seed):
    rng = random.Random(seed)
    images = [any_image(rng)]
    for _ in range(rng.randint(1, 5)):
        images.append(rng.choice(OPERATIONS)(rng, images[-1]))
    return images[-1].histogram(), images


@in_a_fork
def test_any_chain_of_pillows_operations():
    for seed in range(2500):
        assert_same(chain_of_operations, seed)
    assert_took_over(
        "JPEG decoding", "resizing", "affine steps", "filters", "hue", "crops and flips", "conversions"
    )
    assert_took_over("tables and histograms", "autocontrast and equalize", "brightness, contrast and colour")
    assert _steps.tally.taken["resizing"] > 500 and _steps.tally.taken["affine steps"] > 150


@in_a_fork
def test_every_colour_to_hsv_and_back():
    def both_ways(red):
        values = (
            np.stack(np.meshgrid(np.arange(red, red + 32), *[np.arange(256)] * 2), -1)
            .astype(np.uint8)
            .tobytes()
        )
        rgb, hsv = (Image.frombytes(mode, (2048, 1024), values) for mode in ("RGB", "HSV"))
        return rgb.convert("HSV"), hsv.convert("RGB")

    for red in range(0, 256, 32):
        assert_same(both_ways, red)
    assert _steps.tally.taken["hue"] == 16


def parts_of(data, seed):
    """An error must come from `convert`, where a program expects it."""
    rng = random.Random(seed)
    try:
        image = Image.open(io.BytesIO(data)).convert("RGB")
    except Exception as error:
        return "on opening", type(error), str(error).partition(" <_io.")[0]
    return [image.crop(box_in(rng, image)).transpose(0) for _ in range(2)], image


@in_a_fork
def test_parts_of_any_jpeg():
    for seed in range(600):
        rng = random.Random(seed)
        assert_same(
            parts_of,
            as_jpeg(rng, textured(rng, side(rng), side(rng)).convert(rng.choice(["RGB"] * 4 + ["L"]))),
            seed,
        )
    assert_took_over("JPEG decoding")
    assert _steps.tally.taken["JPEG decoding"] > 900


@pytest.mark.parametrize("loads_truncated", [False, True])
@in_a_fork
def test_a_damaged_jpeg_gives_or_raises_what_it_would(loads_truncated):
    ImageFile.LOAD_TRUNCATED_IMAGES = loads_truncated
    Image.MAX_IMAGE_PIXELS = 1 << 20
    warnings.simplefilter("ignore")
    for seed in range(1500):
        rng = random.Random(seed)
        data = bytearray(as_jpeg(rng, textured(rng, rng.randint(20, 90), rng.randint(20, 90))))
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(len(data))] = rng.choice([0, 255, rng.randrange(256)])
        assert_same(
            parts_of, bytes(data[: rng.choice([None] * 5 + [rng.randrange(len(data)), -1, -2])]), seed
        )
    assert_took_over("JPEG decoding")
    assert min(_steps.tally.taken["JPEG decoding"], _steps.tally.left["JPEG decoding"]) > 100


@pytest.mark.parametrize("folder", ["photos", "jpeg_variants"])
def test_real_jpegs(folder):
    @in_a_fork
    def compare(paths):
        warnings.simplefilter("ignore")
        for seed, path in enumerate(paths):
            assert_same(parts_of, path.read_bytes(), seed)
        assert_took_over("JPEG decoding")

    compare(paths=sorted(path for path in samples(folder).rglob("*") if path.is_file()))


@in_a_fork
def test_an_opened_file_behaves_as_before(tmp_path):
    rng = random.Random(0)
    frames = [textured(rng, 40, 30), textured(rng, 24, 50).convert("L")]
    frames[0].save(tmp_path / "two.jpg", "MPO", save_all=True, append_images=frames[1:])
    frames[0].save(tmp_path / "one.jpg")

    def use(name, then):
        with Image.open(tmp_path / name) as image:
            small = image.resize((9, 9))
            return small, image.fp is None, image.tile, then(image)

    def next_frame(image):
        image.seek(1)
        return image.convert("RGB")

    def after_closing(image):
        image.close()
        return image.resize((5, 5))

    def through_its_pixels(image):
        pixels, before = image.load(), image.copy()
        pixels[1, 2] = pixels[3, 4]
        pixels[0, 0] = (1, 2, 3)
        late = before.load()
        before.close()
        return image.resize((40, 29)), late[0, 0]

    def drafted(name):
        image = Image.open(tmp_path / name)
        image.draft("L", (10, 10))
        return image.resize((7, 7))

    for name in ("one.jpg", "two.jpg"):
        assert_same(drafted, name)
        for then in (
            next_frame,
            after_closing,
            Image.Image.copy,
            through_its_pixels,
            ImageOps.exif_transpose,
        ):
            assert_same(use, name, then)
    assert_took_over("JPEG decoding")


def recipes_in(t, rng):
    size, mode = (
        rng.choice([32, 45, (40, 64)]),
        t.InterpolationMode(rng.choice(["nearest", "bilinear", "bicubic"])),
    )
    geometry = rng.choice([
        [t.RandomResizedCrop(size, interpolation=mode)],
        [t.Resize(70, mode), t.CenterCrop(size)],
        [t.Resize((50, 70)), t.RandomCrop(size, padding=4)],
    ])  # fmt: skip
    fill = rng.choice([None, 9, [1, 2, 3]])
    steps = [
        t.RandomHorizontalFlip(), t.RandomVerticalFlip(), t.RandAugment(3, rng.randrange(31), interpolation=mode, fill=fill),
        t.TrivialAugmentWide(interpolation=mode, fill=fill), t.AutoAugment(), t.AugMix(), t.ColorJitter(0.8, 0.8, 0.8, 0.3),
        t.RandomGrayscale(0.5), t.GaussianBlur(rng.choice([3, 9, (5, 23)]), rng.choice([(0.1, 2), (0.1, 0.4)])),
        t.RandomAffine(40, (0.2, 0.2), (0.7, 1.3), 20, mode), t.RandomRotation(90, mode), t.RandomPerspective(),
        t.RandomSolarize(99), t.RandomAdjustSharpness(2), t.Grayscale(rng.choice([1, 3])),
    ]  # fmt: skip
    normalise = t.Normalize(
        *rng.choice([(MEAN, STD), ([0.5], [0.5]), (torch.tensor(MEAN), torch.tensor(STD))])
    )
    endings = [[], [v1.ToTensor()], [v1.ToTensor(), normalise], [t.PILToTensor()]]
    endings += [[t.PILToTensor(), t.ConvertImageDtype(rng.choice([torch.float32, torch.float16])), normalise]]
    endings += [
        [v1.ToTensor(), normalise, t.RandomErasing(0.7, value="random")],
        [v1.ToTensor(), torch.Tensor.mean],
    ]
    if t is v2:
        endings += [[t.ToImage(), t.ToDtype(torch.float32, scale=rng.random() < 0.7), normalise]]
        endings += [[t.ToImage(), t.ToDtype(torch.float32, scale=True), t.ToPureTensor(), t.GaussianBlur(3)]]
    return t.Compose([*geometry, *rng.sample(steps, rng.randrange(4)), *rng.choice(endings)])


def timm_recipe(_, rng):
    from timm.data import create_transform

    return create_transform(
        rng.choice([32, 48]), is_training=rng.random() < 0.9, re_prob=0.5, re_mode="pixel", use_prefetcher=rng.random() < 0.2,
        auto_augment=rng.choice([None, "rand-m9-mstd0.5-inc1", "rand-m7-n4", "v0", "augmix-m5-w3", "3a"]),
        interpolation=rng.choice(["random", "bicubic"]), grayscale_prob=0.2, gaussian_blur_prob=0.2,
    )  # fmt: skip


@pytest.mark.parametrize(("make", "library"), [(recipes_in, v1), (recipes_in, v2), (timm_recipe, None)])
@in_a_fork
def test_any_recipe_and_its_random_state(make, library):
    def transformed(seed):
        rng = random.Random(seed)
        data = as_jpeg(rng, textured(rng, rng.randint(40, 200), rng.randint(40, 200)))
        recipe = make(library, rng)
        seed_all(seed)
        return recipe(Image.open(io.BytesIO(data)).convert(rng.choice(["RGB"] * 7 + ["L"]))), random_states()

    for seed in range(500):
        assert_same(transformed, seed)
    assert_took_over("ToTensor and Normalize", "torchvision's blur", "affine steps", "filters")
    assert _steps.tally.taken["ToTensor and Normalize"] > 200


@in_a_fork
def test_a_changed_or_hooked_step_is_followed():
    image, normalise = textured(random.Random(1), 30, 20), v1.Normalize(list(MEAN), STD)
    recipe = v1.Compose([v1.ToTensor(), normalise])
    for change in (
        lambda: normalise.mean.__setitem__(0, 0.1),
        lambda: recipe.transforms.append(v1.Normalize(0.5, 2)),
        lambda: torch.set_default_dtype(torch.float64),
        lambda: torch.set_default_dtype(torch.float32),
        lambda: normalise.register_forward_hook(lambda _, __, result: result.flip(1)),
    ):
        change()
        assert_same(recipe.__call__, image)
    assert_took_over("ToTensor and Normalize")


@in_a_fork
def test_transforms_can_still_be_scripted():
    with as_in_a_worker():
        scripted = torch.jit.script(torch.nn.Sequential(v1.RandAugment(), v1.GaussianBlur(3)))
        assert scripted(torch.zeros(3, 8, 8, dtype=torch.uint8)).shape == (3, 8, 8)


@in_a_fork
def test_a_step_that_differs_falls_back_alone():
    """This Pillow's blend is not the one that we know."""
    stock = Image.blend
    Image.blend = lambda first, second, share: stock(first, second, share / 2)

    def brightened(seed):
        image = textured(random.Random(seed), 50, 40).resize((30, 20))
        return Image.blend(image, ImageOps.invert(image), 0.6)

    for seed in range(5):
        assert_same(brightened, seed)
    assert _steps.tally.reasons == {"brightness, contrast and colour": "a check found a difference"}
    assert _steps.tally.taken["resizing"] >= 5 and not _steps.tally.taken["brightness, contrast and colour"]


@in_a_fork
def test_a_difference_that_comes_later_is_found_too():
    stock, image, calls = Image.blend, textured(random.Random(0), 9, 9), []
    Image.blend = lambda first, second, share: stock(first, second, share if len(calls) < 300 else 0)
    with as_in_a_worker():
        while not _steps.tally.reasons and len(calls) < 2000:
            calls.append(described(Image.blend(ImageOps.invert(image), image, 0.9)))
    assert len(calls) == 1024


def test_the_reduced_scale_keeps_33_decibels():
    @in_a_fork
    def compare(files):
        _steps.settings.approximate = True
        for seed, data in enumerate(files * 3):
            rng = random.Random(seed)
            width, height = Image.open(io.BytesIO(data)).size
            kept, out = rng.randint(min(width, height) // 2, min(width, height)), rng.choice([64, 96, 224])
            box = (width - kept, height - kept, width, height)
            arguments = (out, out), rng.choice([2, 3])
            exact = Image.open(io.BytesIO(data)).crop(box).resize(*arguments)
            with as_in_a_worker():
                ours = Image.open(io.BytesIO(data)).convert("RGB").crop(box).resize(*arguments)
            error = np.mean((np.asarray(ours, float) - np.asarray(exact.convert("RGB"))) ** 2)
            assert error <= 255**2 / 10**3.3, seed
        assert_took_over("decoding at a reduced scale")
        assert _steps.tally.taken["decoding at a reduced scale"] > len(files)

    rng = random.Random(2)
    compare(
        files=[
            as_jpeg(rng, textured(rng, 400, 300).resize((1600, 1200), rng.choice([0, 3]))) for _ in range(12)
        ]
    )
    compare(files=[path.read_bytes() for path in sorted(samples("camera").iterdir())])
