import pickle
import random
import time

import feedbench
import numpy as np
import pytest
import torch
from feedbench import _native, _stand_in
from feedbench._hook import clock
from helpers import encoded, picture, psnr, rows, snapshot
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
    assert "lists no files" in str(result) and "--" not in str(result)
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
    result = feedbench.tune(loader)
    assert state() == before and not list(lasting.rglob(".feedbench-scratch*"))
    advice = kinds_of(result)
    assert advice["resize"]["speedup"] > 2 and "--shorter 64" in advice["resize"]["how"]
    assert advice["decoder"]["speedup"] > 1.5 and 'Decoder(64, fit="shorter"' in advice["decoder"]["how"]
    caches = {row["reader"]: row["cache"] for row in rows(result.data)}
    assert caches["yours"] == "warm" and caches["yours, cold"] in ("cold", "mixed")
    assert result.data["data"]["samples"] == 40 and str(large) not in str(result.data)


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
