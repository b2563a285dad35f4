"""The field "mask" against Pillow and torchvision."""

import io

import feedbench
import numpy as np
import pyarrow as pa
import pytest
import torch
from format_sets import write_lmdb, write_parquet
from helpers import encoded, picture, put
from PIL import Image, ImageOps
from torchvision import datasets
from torchvision.transforms import v2


def squares(random):
    ids = np.kron(random.integers(0, 8, random.integers(5, 12, 2)), np.ones((8, 8), int)).astype(np.uint8)
    return Image.fromarray(np.stack([ids * 32 + 16, np.full_like(ids, 200), ids * 0], 2)), Image.fromarray(
        ids
    )


def random_options(random):
    size = tuple(int(side) for side in random.integers(24, 160, 2))
    if random.random() < 0.5:
        fit = str(random.choice(["stretch", "crop", "pad", "random-crop"]))
        share = {"crop_share": random.uniform(0.5, 1)} if fit == "crop" else {}
        return {"size": size, "fit": fit, "upright": random.random() < 0.7, "dtype": "uint8", **share}
    first = [[v2.RandomResizedCrop(size)], [v2.Resize(size)], [v2.Resize(170), v2.CenterCrop(size)]]
    flips = [v2.RandomHorizontalFlip(), v2.RandomVerticalFlip()][: random.integers(3)]
    return {"transform": v2.Compose([*first[random.integers(3)], *flips, v2.PILToTensor()])}


@pytest.mark.parametrize("seed", range(60))
def test_mask_and_image_stay_aligned_under_every_geometry(seed, tmp_path):
    """Red and green tell each pixel's place, four levels to a pixel, and so does its id."""
    random = np.random.default_rng(seed)
    for number in range(8):
        y, x = np.indices(random.integers(20, 64, 2))
        exif = Image.Exif()
        exif[274] = number + 1
        image = Image.fromarray(np.stack([4 * x, 4 * y, np.full_like(x, 255)], 2).astype(np.uint8))
        put(tmp_path / f"images/{number}.png", encoded(image, "PNG", exif=exif))
        mask = Image.fromarray((256 * y + x).astype(np.uint16))
        put(tmp_path / f"masks/{number}.png", encoded(mask, "PNG", exif=exif))
    loader = feedbench.Loader(tmp_path, fields="mask", seed=seed, output="numpy", **random_options(random))
    ((images, _, extras),) = loader
    for image, mask in zip(images, extras["mask"], strict=True):
        assert np.array_equal(mask == 255, image[2] != 255)
        # Half a pixel for taking the nearest, and a level for rounding. At its edges an image is no ramp.
        places = np.stack([mask % 256, mask // 256])
        is_inside = (
            torch.max_pool2d(torch.tensor(np.pad(mask == 255, 1, constant_values=1))[None].float(), 3, 1)[0]
            == 0
        )
        assert np.abs(image[:2] / 4 - places)[:, is_inside].max() <= 0.75


def test_a_mask_follows_shears_shifts_and_turns(tmp_path):
    """Black and white, which the colour steps keep apart."""
    ids = np.kron(np.random.default_rng(0).integers(0, 2, (8, 8)), np.ones((8, 8), int)).astype(np.uint8)
    for number in range(200):
        put(tmp_path / f"images/{number}.png", encoded(Image.fromarray(ids * 100).convert("RGB"), "PNG"))
        put(tmp_path / f"masks/{number}.png", encoded(Image.fromarray(ids), "PNG"))
    transform = v2.Compose([v2.Resize((64, 64)), v2.TrivialAugmentWide(fill=7), v2.PILToTensor()])
    ((images, _, extras),) = feedbench.Loader(
        tmp_path, 200, fields="mask", transform=transform, output="numpy"
    )
    warped = 0
    for image, mask in zip(images[:, 0], extras["mask"], strict=True):
        if (image == 7).any() and set(np.unique(image)) <= {0, 7, 100}:
            warped += 1
            assert (np.select([image == 7, image == 100], [255, 1]) != mask).mean() < 0.002
        else:
            assert np.array_equal(mask, ids)
    assert warped > 40


@pytest.mark.parametrize("seed", range(10))
def test_ids_are_those_that_pillow_picks(seed, tmp_path):
    random = np.random.default_rng(seed)
    size, output = (tuple(int(side) for side in random.integers(5, 200, 2)) for _ in range(2))
    mask = Image.fromarray(random.integers(0, 255, size[::-1], np.uint8))
    put(tmp_path / "images/0.jpg", encoded(picture(*size)))
    put(tmp_path / "masks/0.png", encoded(mask, "PNG"))
    ((_, _, extras),) = feedbench.Loader(tmp_path, size=output, fields="mask")
    assert extras["mask"].dtype == torch.int64
    assert np.array_equal(extras["mask"][0], mask.resize(output, Image.NEAREST))


@pytest.fixture
def pairs():
    random = np.random.default_rng(0)
    return [tuple(encoded(one, "PNG") for one in squares(random)) for _ in range(6)]


def resized(mask, side):
    return np.asarray(Image.open(io.BytesIO(mask)).resize((side, side), Image.NEAREST))


@pytest.mark.parametrize("name", ["annotation", "label", "drawn"])
def test_masks_in_a_table_and_a_database(name, pairs, tmp_path):
    write_parquet(
        pa.table({name: [mask for _, mask in pairs], "image": [image for image, _ in pairs]}),
        tmp_path / "a.parquet",
    )
    entries = [
        (f"{kind}-{n}".encode(), value)
        for n, pair in enumerate(pairs)
        for kind, value in zip(("image", name), pair, strict=True)
    ]
    write_lmdb(tmp_path / "db", entries)
    for data in (tmp_path / "a.parquet", tmp_path / "db"):
        options = {"mask_key": name} if name == "drawn" else {}
        ((_, _, extras),) = feedbench.Loader(data, size=30, shuffle=False, fields="mask", **options)
        assert np.array_equal(extras["mask"], [resized(mask, 30) for _, mask in pairs])


@pytest.fixture
def folder(pairs, tmp_path):
    for number, (image, mask) in enumerate(pairs):
        put(tmp_path / f"images/{number}.png", image)
        put(tmp_path / f"masks/{number}.png", mask)
    return tmp_path


@pytest.mark.parametrize("options", [{}, {"engine": "sync"}, {"cache": "memory"}])
def test_a_skipped_sample_leaves_the_others_their_masks(options, folder, pairs):
    (folder / "masks/1.png").unlink()
    with pytest.warns(RuntimeWarning, match="ha(s|ve) no mask"):
        loader = feedbench.Loader(folder, 2, size=30, fields=("mask", "index"), skip_bad=True, **options)
        batches = [extras for _ in range(2) for _, _, extras in loader]
        ((_, _, rare),) = feedbench.Loader(folder, size=30, fields="mask?", shuffle=False)
    assert sum(len(extras["mask"]) for extras in batches) == 10 and (rare["mask"][1] == 255).all()
    for extras in batches:
        assert np.array_equal(extras["mask"], [resized(pairs[index][1], 30) for index in extras["index"]])


def test_a_mask_of_colours_is_no_ids(folder, pairs):
    put(folder / "masks/0.png", pairs[0][0])
    with pytest.raises(feedbench.Error, match="holds colours"):
        list(feedbench.Loader(folder, fields="mask"))


def test_a_datasets_transform_gets_both(folder, pairs):
    transform = v2.Compose([v2.RandomHorizontalFlip(1), v2.PILToTensor()])
    dataset = feedbench.Dataset(folder, transform, size=30, shuffle=False, fields="mask")
    ((images, _, extras),) = torch.utils.data.DataLoader(dataset, 6, num_workers=1)
    flipped = [ImageOps.mirror(Image.fromarray(resized(mask, 30))) for _, mask in pairs]
    assert images.shape == (6, 3, 30, 30) and np.array_equal(extras["mask"], np.stack(flipped))


def test_vocs_boxes_are_torchvisions(tmp_path):
    root = tmp_path / "VOCdevkit/VOC2012"
    for number, name in enumerate(["dog", "cat"]):
        put(root / f"JPEGImages/{number}.jpg", encoded(picture(60, 40)))
        box = f"<bndbox><xmin>{5 + number}</xmin><ymin>7</ymin><xmax>50</xmax><ymax>33</ymax></bndbox>"
        part = "<part><name>head</name>" + box.replace("50", "20") + "</part>"
        put(
            root / f"Annotations/{number}.xml",
            f"<annotation><object>{part}<name>{name}</name>{box}</object></annotation>",
        )
    put(root / "ImageSets/Main/train.txt", "1\n0\n")
    with pytest.warns(RuntimeWarning, match="train.txt"):
        loader = feedbench.Loader(root, size=(60, 40), shuffle=False, fields="boxes")
    ((_, _, extras),) = loader
    for boxes, (_, target) in zip(extras["boxes"], datasets.VOCDetection(tmp_path), strict=True):
        (theirs,) = target["annotation"]["object"]
        assert loader.classes[int(boxes[0, 0])] == theirs["name"]
        assert boxes[:, 1:].tolist() == [pytest.approx([float(side) for side in theirs["bndbox"].values()])]
