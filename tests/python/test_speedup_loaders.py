"""DataLoaders under `speedup`: the hand-over, reading ahead, and what happens when things go wrong."""

import collections
import os
import random
import threading
import time

import cv2
import feedbench
import numpy as np
import pandas as pd
import PIL
import pytest
import rigs
import torch
from feedbench import _native
from feedbench.speedup import _slots, _steps, _summary
from helpers import need_rig
from PIL import Image
from speedup_support import assert_took_over, described, in_a_fork, random_states, seed_all, write_photos
from torch.utils.data import ConcatDataset, DataLoader, IterableDataset, Subset, default_collate
from torchdata.stateful_dataloader import StatefulDataLoader
from torchvision import transforms as v1
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

import recipes  # isort: skip

pytestmark = pytest.mark.filterwarnings("ignore:This (process .* is multi-threaded|DataLoader will create)")

HAND_OVER, AHEAD = "the hand-over of batches", "reading ahead"
Pair = collections.namedtuple("Pair", "image label")


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("photos"), 150)


def epochs(make_loader, count=1, each=described):
    seed_all(3)
    loader = make_loader()
    return [each(batch) for _ in range(count) for batch in loader], random_states()


def assert_same_epochs(*makers, **options):
    expected = [epochs(make, **options) for make in makers]
    feedbench.speedup.install()
    assert [epochs(make, **options) == one for make, one in zip(makers, expected, strict=True)] == [
        True
    ] * len(makers)


@pytest.mark.parametrize("recipe", recipes.RECIPES)
@in_a_fork
def test_each_recipe_gives_the_same_batches(photos, recipe):
    dataset = recipes.RECIPES[recipe](photos, 48)
    assert_same_epochs(*(lambda n=n: DataLoader(dataset, 16, True, num_workers=n) for n in (2, 0)))
    assert_took_over(HAND_OVER, *([] if recipe == "unknown" else ["JPEG decoding", "resizing"]))


class Shaped(torch.utils.data.Dataset):
    def __init__(self, photos, shape):
        self.folder, self.shape, self.recipe = ImageFolder(photos), shape, recipes.in_v1(48)

    def __len__(self):
        return 100

    def __getitem__(self, index):
        image, label = self.folder[index]
        return self.shape(lambda: self.recipe(image), label)


class Streamed(IterableDataset):
    def __init__(self, photos):
        self.samples = Shaped(photos, lambda view, label: (view(), label))

    def __iter__(self):
        waiting = []
        for index in range(len(self.samples)):
            waiting.append(self.samples[index])
            if len(waiting) > 5:
                yield waiting.pop(random.randrange(5))


def twice(view, _):
    one = view()
    return one, one, one.flip(1), one[1:]


SHAPES = [
    lambda view, label: ([view(), view()], label),
    lambda view, label: {"image": view().mul_(2), "name": "a", "label": np.float64(label)},
    lambda view, label: Pair(view() + 1, label),
    lambda view, _: view().transpose_(1, 2),
    lambda view, label: (view(), view())[label % 2],
    lambda view, label: view() if random.random() < 0.8 else torch.zeros(3, 48, 48),
    lambda view, _: (view().numpy(), torch.zeros(0, 4), view() > 0, view().view(torch.int32)),
    twice,
]


def changing_the_batch(samples):
    images, labels = default_collate(samples)
    return images.mul_(2), images[::2], images.permute(0, 2, 3, 1) + 1, labels, samples[0][0]


@in_a_fork
def test_samples_and_batches_of_any_shape(photos):
    pairs = Shaped(photos, lambda view, label: (view(), label))
    boxed = v2.Compose([v2.RandomResizedCrop(48), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])
    assert_same_epochs(
        *(lambda shape=shape: DataLoader(Shaped(photos, shape), 12, num_workers=1) for shape in SHAPES),
        lambda: DataLoader(pairs, 12, num_workers=2, collate_fn=changing_the_batch),
        lambda: DataLoader(
            pairs, 40, num_workers=2, collate_fn=lambda samples: tuple(zip(*samples, strict=True))
        ),
        lambda: DataLoader(pairs, None, num_workers=2),
        lambda: DataLoader(pairs, 1, num_workers=2),
        lambda: DataLoader(pairs, batch_sampler=[range(n) for n in (3, 40, 9, 40, 1)], num_workers=1),
        lambda: DataLoader(Streamed(photos), 12, num_workers=2),
        lambda: DataLoader(ImageFolder(photos, boxed), 12, num_workers=2),
        lambda: DataLoader(ImageFolder(photos, boxed), None, sampler=range(9), num_workers=1),
        lambda: DataLoader(Subset(ImageFolder(photos), range(9)), 3, num_workers=1, collate_fn=list),
        lambda: StatefulDataLoader(pairs, 12, True, num_workers=2),
        lambda: StatefulDataLoader(pairs, 12, True),
    )
    assert_took_over(HAND_OVER)


def slots_now():
    return {(worker, number) for worker, slots in _slots._mapped.items() for number in slots}


@in_a_fork
def test_memory_is_used_again_and_is_unmapped_at_the_end(photos):
    feedbench.speedup.install()
    seen = set()
    for _ in DataLoader(ImageFolder(photos, recipes.in_v1(48)), 5, num_workers=1):
        seen |= slots_now()
        assert len(slots_now()) <= 4  # Two are on their way, and the loop holds one as it takes the next.
    # A slot is given up only after three idle rounds.
    assert 0 < len(seen) <= 4 + 30 // 3 and _steps.tally.taken[HAND_OVER] == 30
    assert not slots_now()


def open_files():
    """A queue's thread closes its pipes some time after the loader has gone, so that is waited for."""
    for thread in threading.enumerate():
        if thread.name == "QueueFeederThread":
            thread.join(60)
    return len(os.listdir("/proc/self/fd"))


@in_a_fork
def test_a_program_that_keeps_batches_or_parts_of_them_finds_them_whole(photos):
    dataset = ImageFolder(photos, recipes.in_v1(48))

    def kept():
        seed_all(0)
        loader = DataLoader(dataset, 2, num_workers=1, persistent_workers=True)
        ways = [lambda images: images, lambda images: images[1, 2], torch.Tensor.numpy, lambda _: None]
        return described(
            [ways[step % 4](images) for _ in range(2) for step, (images, _) in enumerate(loader)]
        )

    expected, descriptors = kept(), open_files()
    feedbench.speedup.install()
    assert (kept() == expected) is True
    assert open_files() <= descriptors


@in_a_fork
def test_a_forked_process_keeps_the_batch_that_it_inherited(photos):
    feedbench.speedup.install()
    batches = iter(DataLoader(ImageFolder(photos, recipes.in_v1(48)), 5, num_workers=1))
    images, (done, says_done) = next(batches)[0], os.pipe()
    expected = images.clone()
    if (child := os.fork()) == 0:
        os.read(done, 1)
        os._exit(0 if torch.equal(images, expected) else 1)
    del images
    assert sum(1 for _ in batches) == 29
    os.write(says_done, b"!")
    assert os.waitpid(child, 0)[1] == 0


class Caching(Shaped):
    def __init__(self, photos):
        super().__init__(photos, lambda view, label: (view(), label))
        self.cache = {}

    def __getitem__(self, index):
        if index not in self.cache:
            self.cache[index] = super().__getitem__(index)
        return self.cache[index]


@in_a_fork
def test_changing_a_batch_does_not_reach_the_data_sets_cache(photos):
    assert_same_epochs(
        lambda: DataLoader(Caching(photos), 10, num_workers=1, persistent_workers=True),
        count=2,
        each=lambda batch: described(batch[0].add_(1)),
    )
    assert_took_over(HAND_OVER, "ToTensor and Normalize")


def last_line_of_error(loader):
    with pytest.raises(Exception, match=".") as raised:
        list(loader)
    return raised.type, str(raised.value).strip().splitlines()[-1]


@in_a_fork
def test_errors_are_the_ones_that_it_would_have_raised(tmp_path):
    root = write_photos(tmp_path, 9)
    whole, cut = ImageFolder(root, v1.Compose([v1.ToTensor()])), ImageFolder(root, recipes.in_v1(48))
    path = cut.samples[-1][0]
    os.truncate(path, os.path.getsize(path) - 40)
    loaders = [DataLoader(cut, 3, num_workers=n) for n in (0, 1)] + [DataLoader(whole, 3, num_workers=1)]
    expected = list(map(last_line_of_error, loaders))
    assert "truncated" in expected[0][1] and expected[2][0] is RuntimeError
    feedbench.speedup.install()
    assert list(map(last_line_of_error, loaders)) == expected


@pytest.mark.parametrize(
    ("module", "version"), [(PIL, "99.0.0"), (PIL, "12.0.0.post1"), (torch.version, "3.0.0")]
)
@in_a_fork
def test_an_unknown_version_keeps_its_own_steps(photos, module, version):
    module.__version__ = version
    assert_same_epochs(lambda: DataLoader(ImageFolder(photos, recipes.in_v1(48)), 50, num_workers=1))
    assert _steps.tally.taken.keys() - {AHEAD} == ({HAND_OVER} if module is PIL else set())
    assert any(f"{version}: it knows only" in line for line in _summary.words_for(_steps.tally, False))


@in_a_fork
def test_the_summary_names_what_was_left(photos):
    def mine(image):
        return image.convert("RGBA").resize((9, 9))

    recipe = v1.Compose([v1.Resize((20, 20)), mine, v1.ToTensor(), v1.RandomErasing()])
    assert_same_epochs(lambda: DataLoader(ImageFolder(photos, recipe), 50, num_workers=1))
    took, compared, left, *others = _summary.words_for(_steps.tally, False)
    assert "resizing (150)" in took and f"{HAND_OVER} (3)" in took and "bit for bit." in compared
    assert "ToTensor and Normalize (150)" in left
    assert [line.partition(":")[0] for line in others] == [
        "did not take over mine",
        "did not take over RandomErasing",
    ]


@pytest.mark.measures
@in_a_fork
def test_tune_tries_it_and_leaves_nothing_patched(photos):
    loop, resize = torch.utils.data._utils.worker._worker_loop, Image.Image.resize

    def slow_without_it(image):
        time.sleep(0 if _steps.settings.is_loading else 0.02)
        return image

    recipe = v1.Compose([slow_without_it, v1.CenterCrop(32), v1.ToTensor()])
    loader = DataLoader(ImageFolder(photos, recipe), 4, num_workers=1)
    _native.MOST_WORKERS = 1
    advice = feedbench.tune(loader, seconds=6).data["advice"][0]
    assert (advice["kind"], advice["measured"]) == ("speedup", True) and "feedbench speedup -- " in advice[
        "how"
    ]
    assert (torch.utils.data._utils.worker._worker_loop, Image.Image.resize) == (loop, resize)
    assert not _steps.tally.taken


class Listed(torch.utils.data.Dataset):
    """Its names are in a table, without their folder and their ending."""

    def __init__(self, root, load, order=None):
        self.root, self.load, self.order = root, load, order
        self.table = pd.DataFrame(
            {"label": 0, "name": [f"{p.parent.name}/{p.stem}" for p in sorted(root.glob("*/*.jpg"))]}
        )

    def __len__(self):
        return len(self.table)

    def __getitem__(self, index):
        name = self.table["name"][self.order(index) if self.order else index]
        return torch.from_numpy(np.array(self.load(f"{self.root}/{name}.jpg"))[:9, :9].copy())


def with_pillow(path):
    return Image.open(path).convert("RGB")


@pytest.mark.parametrize(
    ("make", "workers"),
    [
        (lambda root: ImageFolder(root, recipes.in_v1(32)), 1),
        (lambda root: ImageFolder(root, recipes.in_v1(32)), 0),
        (lambda root: ConcatDataset([Subset(Listed(root, with_pillow), range(9, 130))]), 1),
        (lambda root: Listed(root, cv2.imread), 1),
    ],
)
def test_files_are_read_ahead_where_reads_are_slow(photos, make, workers):
    @in_a_fork
    def compare(mount):
        expected = epochs(lambda: DataLoader(make(photos), 16, True, num_workers=workers))
        feedbench.speedup.install()
        assert (epochs(lambda: DataLoader(make(mount), 16, True, num_workers=workers)) == expected) is True
        assert _steps.tally.taken[AHEAD] >= 80 and AHEAD not in _steps.tally.reasons

    need_rig("slow-fuse")
    with rigs.slow_fuse(photos, READ_MS=10) as mount:
        compare(mount=mount)


@in_a_fork
def test_reading_ahead_stops_if_it_cannot_foresee_the_files(photos):
    def slowly(path):
        time.sleep(0.004)
        return with_pillow(path)

    assert_same_epochs(
        lambda: DataLoader(Listed(photos, slowly, lambda index: (index + 67) % 130), 8, num_workers=1)
    )
    assert not _steps.tally.taken[AHEAD] and "which files" in _steps.tally.reasons[AHEAD]


@in_a_fork
def test_a_file_that_the_data_set_rewrites_is_not_served_stale(tmp_path):
    def rewritten(path):
        time.sleep(0.004)
        if random.random() < 0.3:
            cv2.imwrite(path, np.full((20, 20, 3), random.randrange(256), np.uint8))
        return with_pillow(path)

    assert_same_epochs(lambda: DataLoader(Listed(write_photos(tmp_path, 70), rewritten), 16, num_workers=1))
    assert _steps.tally.taken[AHEAD] > 10
