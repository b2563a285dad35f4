import pickle
import random
import shutil
import time
from types import SimpleNamespace

import albumentations as A
import feedbench
import numpy as np
import pandas
import pytest
import timm.data
import torch
from cv2 import imread
from feedbench import _native, _stand_in, _tune
from feedbench._hook import clock
from feedbench._survey import Survey
from helpers import encoded, picture, psnr, rows, snapshot, stated
from PIL import Image
from torch.utils.data import DataLoader, Subset
from torchvision import datasets, transforms

pytestmark = pytest.mark.measures


@pytest.fixture(scope="module")
def large(lasting):
    (lasting / "large/set/a").mkdir(parents=True)
    content = encoded(picture(2400, 1800))
    for number in range(48):
        (lasting / f"large/set/a/{number}.jpg").write_bytes(content)
    return lasting / "large/set"


class Sleepy(torch.utils.data.Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        time.sleep(0.02)
        return torch.zeros(3, 8, 8), 0


def kinds_of(result):
    return {advice["kind"]: advice for advice in result.data["advice"]}


@pytest.fixture
def modelled(monkeypatch):
    """Time passes only in steps and waits, and each of a loader's workers makes a batch in 80 ms."""
    moment = 0.0

    def sleep(seconds):
        nonlocal moment
        moment += seconds

    def loader_like(twin, options, *_):
        ready = moment
        while True:
            ready = max(ready + 0.08 / options["num_workers"], moment)
            sleep(ready - moment)
            yield torch.zeros(twin.batch_size, 3, 8, 8)

    monkeypatch.setattr(clock, "now", lambda: moment)
    monkeypatch.setattr(clock, "sleep", sleep)
    monkeypatch.setattr(_stand_in, "loader_like", loader_like)
    monkeypatch.setattr(_native, "usable_cpus", lambda: 2)


def test_tune_finds_the_workers_that_a_step_can_use(modelled):
    result = feedbench.tune(DataLoader(Sleepy(), 4, num_workers=1), step_ms=20, seconds=600)
    rates = {row["threads_used"]: row["images_per_s"] for row in rows(result.data)}
    assert rates == pytest.approx({1: 50, 2: 100, 4: 200}) and result.best_options["num_workers"] == 4
    best = kinds_of(result)["workers"]
    assert result.data["verdict"]["rule"] == "workers-help"
    assert (best["kind"], best["measured"], best["loader"]) == ("workers", True, "own")
    assert (best["how"], best["speedup"]) == ("DataLoader(..., num_workers=4)", pytest.approx(4))
    assert "not seen to open image files" in " ".join(str(result).split()) and "--" not in str(result)
    assert len(next(iter(DataLoader(Sleepy(), 4, **result.best_options)))[0]) == 4


def test_tune_tries_copies_our_decoder_and_cold_and_leaves_all_as_it_was(large, lasting):
    folder = datasets.ImageFolder(
        large, transforms.Compose([transforms.RandomResizedCrop(56), transforms.ToTensor()])
    )
    loader = DataLoader(Subset(folder, range(40)), 4, shuffle=True, generator=torch.Generator())

    def state():
        generators = [
            loader.generator.get_state().tolist(),
            torch.get_rng_state().tolist(),
            random.getstate(),
        ]
        return dict(vars(loader)), dict(vars(folder)), list(folder.samples), generators, snapshot(large)

    before = state()
    result = feedbench.tune(loader, seconds=40)
    assert state() == before and not list(lasting.rglob(".feedbench-scratch*"))
    advice = kinds_of(result)
    assert advice["resize"]["speedup"] > 2 and "--shorter 64" in advice["resize"]["how"]
    assert advice["decoder"]["speedup"] > 1.5 and 'Decoder(64, fit="shorter"' in advice["decoder"]["how"]
    caches = {row["reader"]: row["cache"] for row in rows(result.data)}
    assert caches["yours"] == "warm" and caches["yours, cold"] in ("cold", "mixed")
    assert result.data["data"]["samples"] == 40 and str(large) not in str(result.data)


def test_a_gain_that_does_not_show_twice_is_no_advice(modelled, monkeypatch):
    paces = iter([1, 1.3, 1.25, 1.2])

    def loader_like(*_):
        pace = next(paces, 1)
        while True:
            clock.sleep(0.08 / pace)
            yield torch.zeros(4, 3, 8, 8)

    monkeypatch.setattr(_stand_in, "loader_like", loader_like)
    result = feedbench.tune(DataLoader(Sleepy(), 4, num_workers=1), seconds=60)
    assert [row["reader"] for row in rows(result.data)][:4] == 2 * ["yours"] + 2 * ["workers=2"]
    assert result.data["advice"] == [] and result.best_options["num_workers"] == 1


def test_a_trial_that_fails_costs_only_itself(modelled, monkeypatch):
    working = _stand_in.loader_like

    def loader_like(twin, options, *more):
        for batch in working(twin, options, *more):
            yield batch if options["num_workers"] < 4 else {}["a secret"]

    monkeypatch.setattr(_stand_in, "loader_like", loader_like)
    result = feedbench.tune(DataLoader(Sleepy(), 4, num_workers=1), seconds=600)
    assert result.best_options["num_workers"] == 2 and rows(result.data)[-1]["reader"] == "prefetch=4"
    assert "The trial of more workers failed with KeyError, and is left out." in result.data["notes"]


@pytest.mark.parametrize("scarce", ["shm", "memory", "workers"])
def test_tune_keeps_within_what_there_is(modelled, monkeypatch, scarce):
    batch_bytes = 4 * 3 * 8 * 8 * 4
    if scarce == "shm":
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2 * 3 * 2 * batch_bytes))
    elif scarce == "memory":
        monkeypatch.setattr(_tune, "survey_of", lambda *_: Survey(worker_bytes=1000))
        monkeypatch.setattr(_native, "available_memory_bytes", lambda: 2 * 3 * (1000 + 4 * batch_bytes))
    else:
        monkeypatch.setattr(_native, "usable_cpus", lambda: 128)
        monkeypatch.setattr(_native, "MOST_WORKERS", 3)
    result = feedbench.tune(DataLoader(Sleepy(), 4, num_workers=1), seconds=600)
    assert max(row["threads_used"] for row in rows(result.data)) == result.best_options["num_workers"] == 3


class FromTable(torch.utils.data.Dataset):
    def __init__(self, folder, load):
        self.folder, self.load, self.table = folder, load, pandas.DataFrame({"id": range(48)})

    def __len__(self):
        return len(self.table)

    def __getitem__(self, index):
        return self.load(f"{self.folder}/a/{self.table.id[index]}.jpg"), 0


def with_pillow(path):
    return np.array(Image.open(path).resize((56, 56)))


def with_opencv(path):
    return A.Resize(56, 56)(image=imread(path))["image"]


@pytest.mark.parametrize("kind", ["pillow", "opencv", "timm"])
def test_tune_sees_which_files_are_opened_and_tries_the_likeliest_gain_first(large, kind, monkeypatch):
    monkeypatch.setattr(_native, "usable_cpus", lambda: 2)
    if kind == "timm":
        dataset = timm.data.create_dataset("", str(large))
        loader = timm.data.create_loader(dataset, (3, 56, 56), 2, num_workers=2, device=torch.device("cpu"))
    else:
        loader = DataLoader(
            FromTable(large, with_pillow if kind == "pillow" else with_opencv),
            2,
            num_workers=2,
            persistent_workers=True,
        )
    result = feedbench.tune(loader, seconds=12)
    assert [trial["reader"] for trial in result.data["trials"]][:2] == ["yours", "resized"]
    advice = kinds_of(result)["resize"]
    assert (
        advice["speedup"] > 2 and advice["effect"] and ("--no-orient" in advice["how"]) == (kind != "opencv")
    )
    assert result.data["data"]["samples"] == 48


@pytest.mark.parametrize(
    ("load", "why"),
    [
        (lambda path: (with_pillow(path), with_pillow(path)[..., 0]), "several files for a sample"),
        (lambda path: np.array(Image.open(path).crop((0, 0, 56, 56))), "shrinking each whole image"),
    ],
)
def test_no_copies_are_tried_for_masks_or_a_crop_in_pixels(modelled, large, load, why):
    result = feedbench.tune(DataLoader(FromTable(large, load), 2, num_workers=2), seconds=30)
    assert any(why in note for note in result.data["notes"])
    assert {"yours, cold", "resized"} & {row["reader"] for row in rows(result.data)} == {"yours, cold"}


def test_files_can_be_named(modelled, large):
    loader = DataLoader(Sleepy(), 2, num_workers=2)
    assert rows(feedbench.tune(loader, files=large, seconds=600).data)[-1]["reader"] == "yours, cold"
    with pytest.raises(feedbench.UsageError, match="missing: there is no such"):
        feedbench.tune(loader, files=[large / "missing"])


def test_the_figures_of_measure_agree():
    loader = DataLoader(Sleepy(), 4, num_workers=2, worker_init_fn=lambda _: time.sleep(0.5))
    result = feedbench.measure(loader, step_ms=50, batches=20, repetitions=1).data
    (row,) = rows(result)
    assert stated(result)["feeds-step"]["seconds"] == pytest.approx(20 * 4 / row["images_per_s"])
    assert stated(result)["feeds-step"]["first_seconds"] > 0.5


def test_tune_advises_nothing_to_a_loader_that_keeps_up(modelled):
    result = feedbench.tune(DataLoader(Sleepy(), 1, num_workers=1), step_ms=100, seconds=10)
    assert (result.bottleneck, result.data["advice"], len(rows(result.data))) == ("accelerator", [], 1)
    assert result.best_options == {"num_workers": 1, "prefetch_factor": 2, "persistent_workers": False}


def test_tune_refuses_what_is_no_dataloader():
    with pytest.raises(feedbench.UsageError, match="measure takes any"):
        feedbench.tune([[1]])
    with pytest.raises(feedbench.UsageError, match="no batches"):
        feedbench.tune(DataLoader([]))


def test_measure_takes_a_step_and_speaks_python(large):
    fed = feedbench.measure([torch.zeros(4, 3, 8, 8)] * 10, step_ms=20, repetitions=1)
    assert fed.bottleneck == "accelerator" and fed.images_per_s <= 200
    waiting = feedbench.measure(DataLoader(Sleepy(), 2), large, step_ms=5, batches=10, repetitions=1)
    assert rows(waiting.data)[0]["step_ms"] == 5 and "cold=True" in str(waiting) and "--" not in str(waiting)
    folder = datasets.ImageFolder(large, transforms.Compose([transforms.Resize(8), transforms.PILToTensor()]))
    busy = feedbench.measure(DataLoader(folder, 4), step_ms=1, repetitions=1)
    assert busy.data["advice"] and all(
        advice["loader"] == "own" and "--" not in advice["how"] for advice in busy.data["advice"]
    )


@pytest.mark.parametrize(
    ("batch", "images"),
    [
        ({"batch_idx": np.zeros(37), "bboxes": np.zeros((37, 4)), "img": np.zeros((5, 3, 8, 8))}, 5),
        ({"boxes": np.zeros((9, 4)), "images": [np.zeros((3, 8, 9)), np.zeros((3, 7, 7))]}, 2),
        (((np.zeros((3, 8, 8)),) * 3, ({"boxes": np.zeros((9, 4))},) * 3), 3),
        ([np.zeros((7, 28, 28)), np.zeros(7)], 7),
        ([np.zeros((3, 8, 8))] * 4, 4),
        ((np.zeros((6, 100)), np.zeros(6)), 6),
    ],
)
def test_a_batch_is_counted_by_its_images(batch, images):
    assert rows(feedbench.measure(iter([batch])).data)[0]["images"] == images


def test_the_decoder_gives_pillows_picture(work):
    exif = Image.Exif()
    exif[0x0112] = 6
    picture(400, 200).save(work / "turned.jpg", exif=exif)
    picture(400, 200).save(work / "plain.png")
    decoder = pickle.loads(pickle.dumps(feedbench.Decoder(50, "shorter")))
    assert [decoder(work / name).size for name in ("turned.jpg", "plain.png")] == [(50, 100), (100, 50)]
    assert decoder(encoded(picture(30, 20))).size == (30, 20)
    assert (
        psnr(np.asarray(decoder(work / "plain.png")), picture(400, 200).resize((100, 50), Image.BILINEAR))
        > 33
    )
    assert feedbench.Decoder((7, 5), "pad")(str(work / "plain.png")).size == (7, 5)
    (work / "bad.jpg").write_text("<html>")
    with pytest.raises(feedbench.Error, match="bad.jpg: it is an HTML"):
        decoder(work / "bad.jpg")


def test_the_decoders_crops_follow_torchs_seed():
    decoder, image = feedbench.Decoder(16, "random-crop"), encoded(picture())

    def two_crops():
        torch.manual_seed(1)
        return [decoder(image).tobytes() for _ in range(2)]

    assert two_crops() == two_crops() and len(set(two_crops())) == 2
