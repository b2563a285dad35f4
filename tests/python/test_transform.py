"""`Loader(transform=)`, against torchvision itself."""

import collections
import random

import numpy as np
import pytest
import torch
from feedbench import Loader, UsageError
from helpers import psnr
from PIL import Image, ImageOps
from speedup_support import textured
from torchvision import transforms as v1
from torchvision.transforms import v2
from torchvision.transforms.autoaugment import _apply_op

MEAN, STD = (0.4, 0.5, 0.6), (0.2, 0.3, 0.4)
SIDE = 64


def smooth(width, height, seed=0):
    coarse = np.random.default_rng(seed).integers(20, 236, (7, 9, 3), np.uint8)
    return Image.fromarray(coarse).resize((width, height), Image.BICUBIC)


def copies_of(image, folder, count, **options):
    image.save(folder / "0.png", **options)
    for number in range(1, count):
        (folder / f"{number}.png").hardlink_to(folder / "0.png")
    return folder


def loaded(folder, steps, library=v1, **options):
    return torch.cat(
        [batch[0] for batch in Loader(folder, transform=library.Compose(steps), seed=1, **options)]
    )


def drawn(image, steps, count):
    torch.manual_seed(0)
    return torch.stack([v1.Compose(steps)(image) for _ in range(count)])


@pytest.mark.parametrize("t", [v1, v2])
@pytest.mark.parametrize("orientation", [1, 2, 7])
@pytest.mark.parametrize("mode", ["bilinear", "bicubic", "lanczos"])
def test_geometry_gives_torchvisions_picture(t, orientation, mode, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    copies_of(textured(random.Random(0), 60, 45).resize((181, 133)), tmp_path, 1, exif=exif)
    image, mode = ImageOps.exif_transpose(Image.open(tmp_path / "0.png")), t.InterpolationMode(mode)
    for steps in (
        [t.Resize((40, 56), mode)],
        [t.Resize(70, mode), t.CenterCrop((48, 60)), t.RandomVerticalFlip(1)],
        [t.RandomHorizontalFlip(1), t.Resize((70, 90), mode), t.CenterCrop(64)],
    ):
        steps += [t.PILToTensor()]
        ours, theirs = loaded(tmp_path, steps, t)[0], t.Compose(steps)(image)
        assert ours.shape == theirs.shape and psnr(ours.numpy(), theirs.numpy()) > 36


@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
@pytest.mark.parametrize(
    "steps",
    [
        [v1.ToTensor()],
        [v1.ToTensor(), v1.Normalize(MEAN, STD), v1.Normalize(0.5, 2), v1.RandomHorizontalFlip(1)],
        [v2.ToImage(), v2.ToDtype(torch.float32), v2.Normalize([128], [64]), v2.ToPureTensor()],
        [v1.Grayscale(3), v1.PILToTensor(), v1.ConvertImageDtype(torch.float32), v1.Normalize(MEAN, STD)],
        [v2.RandomSolarize(100, 1), v2.RGB(), v2.PILToTensor()],
        [v1.ColorJitter((1.3, 1.3)), v1.ColorJitter(0, (0.6, 0.6)), v1.PILToTensor()],
        [v1.ColorJitter(0, 0, (1.7, 1.7)), v1.ColorJitter(hue=(-0.2, -0.2)), v1.PILToTensor()],
    ],
)
def test_steps_without_chance_give_the_same_values(steps, layout, tmp_path):
    image = textured(random.Random(1), SIDE, SIDE)
    ours = loaded(copies_of(image, tmp_path, 1), steps, size=SIDE, layout=layout)[0]
    theirs = v1.Compose(steps)(image).as_subclass(torch.Tensor)
    torch.testing.assert_close(ours if layout == "nchw" else ours.permute(2, 0, 1), theirs, rtol=0, atol=1e-5)


@pytest.mark.parametrize(("kernel", "sigma"), [(23, 0.7), ((3, 9), 2.0)])
def test_blur_is_within_one_level(kernel, sigma, tmp_path):
    image, steps = textured(random.Random(1), SIDE, SIDE), [v1.GaussianBlur(kernel, sigma), v1.PILToTensor()]
    difference = loaded(copies_of(image, tmp_path, 1), steps, size=SIDE)[0].int() - v1.Compose(steps)(image)
    assert difference.abs().max() <= 1 and difference.abs().float().mean() < 0.01


@pytest.mark.parametrize("mode", ["nearest", "bilinear"])
@pytest.mark.parametrize("is_trivial", [False, True])
def test_automatic_augmentations_give_torchvisions_results_as_often(is_trivial, mode, tmp_path):
    image, count, mode = smooth(SIDE, SIDE), 2800, v1.InterpolationMode(mode)
    options = {"interpolation": mode, "fill": [9, 99, 199]}
    step = v1.TrivialAugmentWide(4, **options) if is_trivial else v1.RandAugment(1, 14, **options)
    space = step._augmentation_space(4) if is_trivial else step._augmentation_space(31, (SIDE, SIDE))
    chances = collections.Counter()
    for name, (magnitudes, is_signed) in space.items():
        values = (
            [0.0] if magnitudes.ndim == 0 else magnitudes.tolist() if is_trivial else [magnitudes[14].item()]
        )
        values += [-value for value in values] if is_signed else []
        for value in values:
            chances[_apply_op(image, name, value, **options).tobytes()] += 1 / 14 / len(values)
    ours = loaded(
        copies_of(image, tmp_path, count), [step, v1.PILToTensor()], size=SIDE, layout="nhwc"
    ).numpy()
    known = np.stack([np.frombuffer(one, np.uint8) for one in chances])
    seen = np.zeros(len(known))
    for result, times in collections.Counter(one.tobytes() for one in ours).items():
        # Angles pass through other functions, whose last bit moves a few pixels.
        differing = (known != np.frombuffer(result, np.uint8)).mean(1)
        assert differing.min() < 0.02
        seen[differing.argmin()] += times
    expected = count * np.array(list(chances.values()))
    assert (np.abs(seen - expected) < 4 * np.sqrt(expected)).all()


def assert_alike(ours, theirs):
    """Two samples' means and spreads, within four standard errors and the half level that rounding may move."""
    error = 4 * theirs.std(0) * (2 / len(theirs)) ** 0.5 + 0.5 / 255
    assert ((ours.mean(0) - theirs.mean(0)).abs() <= error).all() and (
        (ours.std(0) - theirs.std(0)).abs() <= error
    ).all()


@pytest.mark.parametrize(
    "steps",
    [
        [v1.RandomResizedCrop(32, (0.3, 0.6), (0.5, 1)), v1.RandomHorizontalFlip(0.2), v1.ToTensor()],
        [v1.Resize(48), v1.RandomCrop(32), v1.RandomVerticalFlip(0.7), v1.ToTensor()],
        [
            v1.Resize((32, 32)),
            v1.RandomApply([v1.ColorJitter(0.8, 0.5, 0.3, 0.2)], 0.6),
            v1.RandomGrayscale(0.3),
            v1.ToTensor(),
        ],
        [v1.Resize((32, 32)), v1.RandAugment(3), v1.RandomHorizontalFlip(), v1.ToTensor()],
        [
            v1.Resize((32, 32)),
            v1.ToTensor(),
            v1.Normalize(MEAN, STD),
            v1.RandomErasing(0.6, value=(3, -3, 0)),
        ],
        [v1.Resize((32, 32)), v1.ToTensor(), v1.RandomErasing(1, (0.3, 0.5), (2, 3), "random")],
    ],
)
def test_random_steps_draw_as_torchvision_does(steps, tmp_path):
    y, x = np.mgrid[:70, :100]
    image, count = Image.fromarray(np.dstack([x * 2.5, y * 3.5, x + y]).astype(np.uint8)), 1000

    def features(images):
        return torch.cat([torch.nn.functional.avg_pool2d(images, 16).flatten(1), images.std((2, 3))], 1)

    assert_alike(
        features(loaded(copies_of(image, tmp_path, count), steps)), features(drawn(image, steps, count))
    )


def test_a_seed_gives_the_same_batches_with_any_threads(tmp_path):
    steps = [
        v1.RandomResizedCrop(24),
        v1.RandAugment(),
        v1.GaussianBlur(5),
        v1.ToTensor(),
        v1.RandomErasing(value="random"),
    ]
    one, three = (
        loaded(copies_of(smooth(50, 40), tmp_path, 99 if n == 1 else 0), steps, threads=n) for n in (1, 3)
    )
    assert torch.equal(one, three) and len(one.unique(dim=0)) == 99


def test_boxes_follow_crops_and_flips(tmp_path):
    pixels = np.zeros((80, 120, 3), np.uint8)
    pixels[20:40, 30:90] = 255
    for part in ("images", "labels"):
        (tmp_path / part).mkdir()
    copies_of(Image.fromarray(pixels), tmp_path / "images", 40)
    for number in range(40):
        (tmp_path / f"labels/{number}.txt").write_text("0 0.5 0.375 0.5 0.25")
    flips = [v1.RandomHorizontalFlip(), v1.ColorJitter(0.1), v1.RandomVerticalFlip(), v1.PILToTensor()]
    for steps, options in [
        ([v1.RandomResizedCrop(64, (0.7, 1)), *flips], {}),
        (flips, {"size": (64, 51), "fit": "pad"}),
    ]:
        [(images, _, extras)] = Loader(
            tmp_path, transform=v1.Compose(steps), fields="boxes", seed=0, **options
        )
        for image, [box] in zip(images, extras["boxes"], strict=True):
            rows, columns = torch.nonzero(image[0] > 160, as_tuple=True)
            edges = torch.stack([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
            assert (box[1:] - edges).abs().max() <= 1
    with pytest.raises(UsageError, match="boxes cannot follow"):
        Loader(tmp_path, transform=v1.RandAugment(), fields="boxes")


class Mine(v1.RandomHorizontalFlip):
    pass


@pytest.mark.parametrize(
    ("steps", "options", "words"),
    [
        ([v1.RandomPerspective()], {}, "RandomPerspective cannot run natively"),
        ([Mine()], {}, "Mine cannot run"),
        ([ImageOps.invert], {}, "invert cannot run"),
        ([v1.Resize(32)], {}, "Resize to one side needs a crop"),
        ([v1.CenterCrop(32)], {}, "CenterCrop must follow a Resize"),
        ([v1.Resize(16), v1.CenterCrop(32)], {}, "Resize must leave room"),
        ([v1.Resize(32), v1.RandomCrop(32, 4)], {}, "RandomCrop must .* no padding"),
        ([v1.ColorJitter(1), v1.RandomResizedCrop(9)], {}, "RandomResizedCrop must be the only"),
        ([v1.Grayscale()], {}, "Grayscale must keep three"),
        ([v1.RandomApply([v1.ColorJitter(1), v1.Grayscale(3)])], {}, "RandomApply must hold one"),
        (
            [v1.ToTensor(), v1.Normalize(MEAN, STD), v1.ColorJitter(1)],
            {},
            "ColorJitter must come before Normalize",
        ),
        (
            [v1.ToTensor(), v1.RandomErasing(), v1.Normalize(MEAN, STD)],
            {},
            "Normalize must come before RandomErasing",
        ),
        ([v1.ToTensor(), v1.RandomErasing(), v1.Grayscale(3)], {}, "RandomErasing must come after"),
        ([v2.ToImage(), v2.ToDtype(torch.float16)], {}, "ToDtype can only make float32"),
        ([v1.RandAugment(2, 40)], {}, "RandAugment needs"),
        ([v1.Resize((8, 8)), v1.GaussianBlur(23)], {}, "GaussianBlur's kernel"),
        ([v1.Resize((8, 8))], {"size": 9, "fit": "pad"}, "decides size and fit"),
        ([v1.ToTensor()], {"mean": MEAN}, "decides mean"),
    ],
)
def test_what_cannot_run_natively_is_an_error_that_names_it(steps, options, words, tmp_path):
    with pytest.raises(UsageError, match=words):
        Loader(copies_of(smooth(9, 9), tmp_path, 1), transform=v1.Compose(steps), **options)
