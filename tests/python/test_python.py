import gc
import os
import signal
import sys
import threading

import feedbench
import helpers
import numpy as np
import pytest
import rigs
import torch
from helpers import ROOT, dump, encoded, picture, rows, run
from PIL import Image


@pytest.fixture(scope="module")
def numbered(lasting):
    """50 images, each in a class of its own."""
    for number in range(50):
        (lasting / f"numbered/{number:02}").mkdir(parents=True)
        picture(seed=number).save(lasting / f"numbered/{number:02}/a.jpg")
    return lasting / "numbered"


def labels_of(loader):
    return [int(label) for _, labels in loader for label in labels]


def test_it_gives_what_the_binary_gives(numbered, work):
    loader = feedbench.Loader(
        numbered, 64, size=(20, 10), shuffle=False, dtype="uint8", layout="nhwc", output="numpy"
    )
    [(images, labels)] = loader
    expected = dump(numbered, work, "--size", "20x10")
    assert np.array_equal(images, expected[0]) and np.array_equal(labels, expected[1])
    assert loader.classes[:2] == ["00", "01"]


def test_epochs_differ_and_repeat_by_seed(numbered):
    loader = feedbench.Loader(numbered, 8, size=8, seed=3)
    first, second = labels_of(loader), labels_of(loader)
    assert len(loader) == 7 and first != second and sorted(first) == list(range(50))
    loader.set_epoch(0)
    assert labels_of(loader) == first
    dropping = feedbench.Loader(numbered, 8, size=8, seed=3, drop_last=True)
    assert len(dropping) == 6 and labels_of(dropping) == first[:48]


@pytest.mark.parametrize("kind", ["files", "tar"])
def test_ranks_get_equal_batch_counts_and_all_the_samples(numbered, work, kind):
    if kind == "tar":
        helpers.feedbench("prepare", numbered, work, "--format", "tar")
    loaders = [
        feedbench.Loader(work if kind == "tar" else numbered, 4, size=8, rank=rank, world_size=4)
        for rank in range(4)
    ]
    assert [len(list(loader)) for loader in loaders] == [len(loaders[0])] * 4 == [4] * 4
    assert {label for loader in loaders for label in labels_of(loader)} == set(range(50))


def test_skipping_leaves_no_rank_short(work):
    for number in range(16):
        (work / f"{number:02}.jpg").write_bytes(b"" if number < 5 else encoded(picture()))
    with pytest.warns(RuntimeWarning, match="the file is empty"):
        counts = [
            len(
                list(feedbench.Loader(work, 2, size=8, shuffle=False, rank=rank, world_size=2, skip_bad=True))
            )
            for rank in range(2)
        ]
    assert counts == [4, 4]
    with pytest.raises(feedbench.Error, match="00.jpg"):
        list(feedbench.Loader(work, shuffle=False))


@pytest.mark.parametrize("shuffle_buffer", [0, 10])
def test_it_resumes_in_mid_epoch(numbered, shuffle_buffer):
    def make():
        return feedbench.Loader(numbered, 8, size=8, fit="random-crop", shuffle_buffer=shuffle_buffer)

    loader = make()
    loader.set_epoch(2)
    batches = iter(loader)
    next(batches), next(batches)
    resumed = make()
    resumed.load_state_dict(loader.state_dict())
    resumed.set_epoch(2)
    assert torch.equal(
        torch.cat([images for images, _ in resumed]), torch.cat([images for images, _ in batches])
    )
    assert labels_of(resumed) == labels_of(loader)


def test_batches_are_not_copied_and_never_overwritten(numbered):
    loader = feedbench.Loader(numbered, 2, size=16, output="numpy")
    images, _ = next(iter(loader))
    assert not images.flags.owndata
    held = torch.from_dlpack(images)
    assert held.data_ptr() == images.ctypes.data
    copy = held.clone()
    del images
    assert len({batch.ctypes.data for batch, _ in loader}) < 10
    del loader
    gc.collect()
    assert torch.equal(held, copy)


def test_wrong_arguments_are_python_errors(numbered):
    with pytest.raises(ValueError, match="No such file"):
        feedbench.Loader(os.fsdecode(b"/missing-\xff"))
    for options in (
        {"batch_size": 0},
        {"batch_size": -1},
        {"fit": "squash"},
        {"rank": 1},
        {"std": (0, 1, 1)},
    ):
        with pytest.raises(feedbench.UsageError):
            feedbench.Loader(numbered, **options)


@pytest.mark.parametrize("limit", ["max_pixels", "max_record_bytes"])
def test_errors_name_arguments_and_not_flags(numbered, limit):
    with pytest.raises(feedbench.Error, match=rf"\({limit}\)$"):
        list(feedbench.Loader(numbered, **{limit: 100}))


def test_other_threads_run_and_ctrl_c_works_while_a_read_hangs(numbered):
    helpers.need_rig("slow-fuse")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
    with rigs.slow_fuse(numbered, hang_reading="a.jpg") as mount:
        batches = iter(feedbench.Loader(mount))
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            next(batches)


class Pillow(torch.utils.data.Dataset):
    def __init__(self, folder):
        self.paths = sorted(folder.glob("*.jpg"))

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        return np.array(Image.open(self.paths[index]).resize((32, 32))), 0


def test_measure_times_a_dataloader_and_compare_sets_it_beside_ours(photos, work):
    theirs = torch.utils.data.DataLoader(Pillow(photos), 16, num_workers=2)
    result = feedbench.measure(
        theirs, photos, cold=True, repetitions=2, name="pytorch", save=work / "theirs.json"
    )
    assert [
        (row["images"], row["batch"], row["cache"], row["threads_used"]) for row in rows(result.data)
    ] == [(200, 16, "cold", 2)] * 2
    assert rows(result.data)[0]["cpu_ms_per_image"] > 0.3
    assert rows(feedbench.measure(theirs, photos, repetitions=1).data)[0]["cache"] == "warm"
    helpers.feedbench("run", photos, *helpers.ONE_CASE, "--no-probe", "--json", work / "ours.json")
    assert "pytorch / raw" in helpers.feedbench("compare", work / "theirs.json", work / "ours.json").stdout


def test_measure_takes_any_iterable():
    batches = ({"image": np.zeros((5, 2, 2, 3))} for _ in range(99))
    assert [row["images"] for row in rows(feedbench.measure(batches, batches=4).data)] == [20]


def test_the_example_trains(work):
    for label, colour in enumerate(["red", "green", "blue"]):
        (work / colour).mkdir()
        for number in range(30):
            Image.blend(picture(seed=100 * label + number), Image.new("RGB", (96, 72), colour), 0.4).save(
                work / colour / f"{number}.jpg"
            )
    losses = [
        float(line.split()[-1])
        for line in run(sys.executable, ROOT / "examples/train.py", work).stdout.splitlines()
    ]
    assert losses[-1] < losses[0] / 2


def test_doubts_are_warnings_and_options_settle_them(work):
    for name in ("train/a", "train/b", "val/b"):
        helpers.put(work / name / "0.png", encoded(Image.new("I;16", (8, 8), 4095), "png"))
    with pytest.warns(RuntimeWarning, match='The split "train" is read'):
        assert feedbench.Loader(work).classes == ["a", "b"]
    images, labels = next(iter(feedbench.Loader(work, split="train", bits=12, dtype="uint8", shuffle=False)))
    assert labels.tolist() == [0, 1] and images.min() == 255
    assert feedbench.Decoder(4, bits=12)(work / "val/b/0.png").getpixel((0, 0)) == (255, 255, 255)
    with pytest.warns(RuntimeWarning, match="labels are column"):
        table = helpers.put(work / "t.csv", "id,kind\n0,pug\n")
        assert feedbench.Loader(table, images=work / "val/b").classes == ["pug"]
