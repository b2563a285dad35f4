"""`tune` and `measure` change nothing that is trained on."""

import random
import time

import feedbench
import numpy as np
import pytest
import torch
from helpers import encoded, picture, put, rows
from PIL import Image
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded")
IN_THE_MODULE = {}


class Caching(torch.utils.data.Dataset):
    """In a list, as Ultralytics' does, and in a module or in files."""

    def __init__(self, paths, saves):
        self.im_files, self.saves = list(map(str, paths)), saves
        self.ims, self.saved = [None] * len(paths), [path.with_suffix(".npy") for path in paths]

    def __len__(self):
        return len(self.im_files)

    def __getitem__(self, index):
        pixels = np.asarray(Image.open(self.im_files[index]))
        self.ims[index] = IN_THE_MODULE[index] = pixels
        if self.saves:
            np.save(self.saved[index], pixels)
        return np.array(Image.fromarray(pixels).resize((8, 8))), 0


@pytest.mark.parametrize("saves", [False, True])
def test_no_cache_keeps_a_trials_images(saves, work):
    paths = [put(work / f"set/{number}.jpg", encoded(picture(seed=number))) for number in range(20)]
    dataset = Caching(paths, saves)
    IN_THE_MODULE.clear()
    result = feedbench.tune(DataLoader(dataset, 4, shuffle=True), seconds=12)
    assert ("resized" in {row["reader"] for row in rows(result.data)}) != saves
    assert (
        dataset.ims == [None] * 20 and dataset.im_files == list(map(str, paths)) and len(IN_THE_MODULE) == 20
    )
    for number, path in enumerate(paths):
        assert np.array_equal(IN_THE_MODULE[number], Image.open(path))
        assert not saves or np.array_equal(np.load(dataset.saved[number]), Image.open(path))


class Counting(IterableDataset):
    def __init__(self, count, splits, shuffles):
        self.count, self.splits, self.shuffles = count, splits, shuffles

    def __iter__(self):
        info = get_worker_info()
        numbers = list(
            range(self.count)[info.id :: info.num_workers] if info and self.splits else range(self.count)
        )
        if self.shuffles:
            random.shuffle(numbers)
        for number in numbers:
            time.sleep(0.002)
            yield torch.zeros(3, 8, 8), number


@pytest.mark.parametrize(
    ("count", "splits", "shuffles"),
    [(40, False, False), (40, False, True), (9000, False, True), (40, True, True)],
)
def test_more_workers_are_returned_only_if_each_sample_still_comes_once(count, splits, shuffles):
    result = feedbench.tune(DataLoader(Counting(count, splits, shuffles), 4), seconds=9 if splits else 4)
    tried = [row["reader"] for row in rows(result.data) if row["reader"].startswith("workers")]
    assert bool(tried) == (splits or count > 40)
    assert splits or result.best_options["num_workers"] == 0


class Slow(torch.utils.data.Dataset):
    def __len__(self):
        return 16

    def __getitem__(self, index):
        time.sleep(0.005)
        return torch.zeros(3, 8, 8), self.draw()

    def draw(self):
        return random.random()


class OwnGenerator(Slow):
    def __init__(self):
        self.generator = np.random.default_rng(0)

    def draw(self):
        return self.generator.random()


class WithEpochs(Slow):
    def set_epoch(self, epoch):
        self.epoch = epoch


@pytest.mark.parametrize(
    ("kind", "tries"), [(Slow, {"workers", "persistent"}), (WithEpochs, {"workers"}), (OwnGenerator, set())]
)
def test_no_option_is_returned_that_would_repeat_an_epoch(kind, tries):
    result = feedbench.tune(DataLoader(kind(), 4, num_workers=int(kind is not OwnGenerator)), seconds=7)
    tried = {row["reader"].partition("=")[0] for row in rows(result.data)}
    assert tried & {"workers", "persistent"} == tries and not result.best_options["persistent_workers"]


@pytest.mark.parametrize("kind", ["Loader", "Dataset", "DataLoader"])
def test_a_loader_that_was_measured_gives_what_one_that_was_not_does(kind, work):
    for number in range(12):
        put(work / f"{number:02}/a.jpg")

    def labels(is_measured):
        torch.manual_seed(0), random.seed(0)
        loader = {
            "Loader": lambda: feedbench.Loader(work, 4, size=4),
            "Dataset": lambda: DataLoader(feedbench.Dataset(work, np.array, size=4), 4, num_workers=1),
            "DataLoader": lambda: DataLoader(OwnGenerator(), 4, shuffle=True),
        }[kind]()
        if is_measured:
            feedbench.measure(loader, repetitions=1)
        return [batch[1].tolist() for batch in loader], random.random(), torch.rand(1).item()

    assert labels(True) == labels(False)
