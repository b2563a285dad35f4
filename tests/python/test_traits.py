"""What the hook finds out about a loader, so that advice fits it. tests/diagnose has what is then advised."""

from functools import partial

import albumentations as A
import cv2
import feedbench
import h5py
import numpy as np
import pytest
import torch
import webdataset
from datasets import Dataset
from datasets import Image as ImageColumn
from helpers import encoded, picture, put, write_tar
from PIL import Image
from timm.data import create_dataset, create_loader
from torch.utils.data import DataLoader, Subset, WeightedRandomSampler
from torchvision import datasets
from torchvision import transforms as T
from torchvision.transforms import v2
from transformers import Trainer, TrainingArguments

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded")


@pytest.fixture(scope="module")
def folder(lasting):
    for number in range(24):
        put(lasting / f"traits/a/{number}.jpg", encoded(picture(400, 300, seed=number)))
    return lasting / "traits"


def traits_of(make_loader):
    with feedbench.watch(show=False, probe=False) as seen:
        for _ in make_loader():
            pass
    assert seen.data["notes"] == []
    return seen.data["watched"]["training"]["traits"]


class HandWritten(torch.utils.data.Dataset):
    def __init__(self, folder, load):
        self.paths, self.load = sorted(map(str, folder.rglob("*.jpg"))), load

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        return self.load(self.paths[index])


@pytest.mark.parametrize(
    ("steps", "side"),
    [
        ([T.RandomResizedCrop(56)], 64),
        ([v2.RandomHorizontalFlip(), v2.RandomResizedCrop(56)], 64),
        ([T.Resize(90), T.RandomCrop(56)], 90),
        ([T.Resize((40, 100))], 100),
        ([T.RandomCrop(56)], None),
        ([T.CenterCrop(200), T.Resize(56)], None),
        ([T.Pad(20), T.Resize(56)], None),
        ([], None),
    ],
)
def test_copies_are_safe_only_if_the_whole_image_is_rescaled_first(folder, steps, side):
    traits = traits_of(
        lambda: DataLoader(datasets.ImageFolder(folder, T.Compose([*steps, T.ToTensor()])), 2, True)
    )
    assert (traits["needed_side"], traits["container"], traits["turns_upright"]) == (
        side,
        "class-folders",
        False,
    )


def with_albumentations(step):
    def load(path):
        image = cv2.imread(path)
        pair = A.Compose([step])(image=image, mask=cv2.imread(path, cv2.IMREAD_GRAYSCALE))
        return pair["image"].transpose(2, 0, 1), pair["mask"]

    return load


@pytest.mark.parametrize(
    ("load", "expected"),
    [
        (lambda path: T.ToTensor()(Image.open(path).resize((50, 50))), {"needed_side": 50}),
        (
            lambda path: T.ToTensor()(Image.open(path).crop((0, 0, 99, 99)).resize((50, 50))),
            {"needed_side": None},
        ),
        (
            lambda path: (T.ToTensor()(Image.open(path)), torch.zeros(3, 4)),
            {"has_boxes": True, "has_masks": False},
        ),
        (lambda path: 2 * (T.ToTensor()(Image.open(path)),), {"has_masks": False}),
        (
            with_albumentations(A.Resize(64, 64)),
            {"needed_side": 64, "has_masks": True, "turns_upright": True},
        ),
        (with_albumentations(A.RandomCrop(64, 64)), {"needed_side": None, "has_boxes": False}),
    ],
)
def test_a_hand_written_data_set(folder, load, expected):
    traits = traits_of(lambda: DataLoader(HandWritten(folder, load), 2))
    expected = expected | {"container": "files", "is_hand_written": True}
    assert {key: traits[key] for key in expected} == expected


def test_a_part_or_a_weighted_draw_of_a_folder_cannot_be_packed(folder):
    dataset = datasets.ImageFolder(folder, T.ToTensor())
    assert traits_of(lambda: DataLoader(Subset(dataset, range(20)), 2, True))["container"] == "files"
    sampler = WeightedRandomSampler([1] * 24, 24)
    assert traits_of(lambda: DataLoader(dataset, 2, sampler=sampler))["container"] == "files"


def test_timm(folder):
    traits = traits_of(
        lambda: create_loader(
            create_dataset("", str(folder)), (3, 56, 56), 2, True, num_workers=1, device=torch.device("cpu")
        )
    )
    assert (traits["framework"], traits["container"], traits["needed_side"]) == ("timm", "files", 64)


def test_webdataset_under_trainer_and_alone(work):
    for shard in range(3):
        write_tar(
            work / f"{shard}.tar", [(f"{shard}{number}.jpg", encoded(picture())) for number in range(8)]
        )
    steps = T.Compose([T.Resize((20, 20)), T.ToTensor()])
    dataset = webdataset.WebDataset(sorted(map(str, work.glob("*.tar"))), shardshuffle=False).decode("pil")
    dataset = dataset.map(lambda sample: {"input": steps(sample["jpg"])})
    arguments = TrainingArguments(
        work, per_device_train_batch_size=2, max_steps=9, use_cpu=True, report_to=[]
    )
    traits = traits_of(Trainer(torch.nn.Linear(1, 1), arguments, train_dataset=dataset).get_train_dataloader)
    assert [traits[key] for key in ("framework", "container", "most_workers", "needed_side", "may_repeat")] == [
        "trainer", "tar", 3, 20, False,
    ]  # fmt: skip
    assert traits_of(lambda: webdataset.WebLoader(dataset, batch_size=2))["framework"] == "webdataset"


def test_hugging_face_datasets(folder):
    table = Dataset.from_dict({"image": [path.read_bytes() for path in folder.rglob("*.jpg")]})
    table = table.cast_column("image", ImageColumn()).with_format("torch")
    for dataset, most in ((table, None), (table.to_iterable_dataset(3).with_format("torch"), 3)):
        traits = traits_of(partial(DataLoader, dataset, 2))
        assert (traits["container"], traits["most_workers"], traits["may_repeat"]) == ("arrow", most, False)


def test_hdf5_chunks(folder, work):
    with h5py.File(work / "set.h5", "w") as file:
        array = file.create_dataset(
            "images", data=np.zeros((32, 20, 30, 3), np.uint8), chunks=(16, 10, 30, 3)
        )
        traits = traits_of(lambda: DataLoader(HandWritten(folder, lambda _: array[5]), 2))
    assert (traits["container"], traits["chunk"]) == ("hdf5", [16, 20, 30, 3])
