"""Each sample once in an epoch, well mixed, with default options."""

import gzip
import os
import random
import signal
import subprocess
import sys
import time
import zipfile
from collections import Counter
from itertools import islice

import feedbench
import helpers
import numpy as np
import pyarrow as pa
import pytest
import torch
import webdataset
from format_sets import write_lmdb, write_parquet
from helpers import encoded, put, run, snapshot, write_tar
from mock_store import objects_in, serving
from PIL import Image
from torch.utils.data import DataLoader, DistributedSampler
from torchdata.stateful_dataloader import StatefulDataLoader
from torchvision.transforms import PILToTensor

pytestmark = pytest.mark.filterwarnings(
    "ignore::RuntimeWarning", "ignore::UserWarning", "ignore:.*multi-threaded"
)
LAYOUTS = [
    "folders",
    "table",
    "tar",
    "tgz",
    "prepared tar",
    "tfrecord",
    "bare tfrecord",
    "parquet",
    "zip",
    "lmdb",
]


def numbered_image(number, padding=0):
    """Its pixel says which it is."""
    return encoded(Image.new("RGB", (4, 4), (number % 256, number // 256, 9)), "png") + random.randbytes(
        padding
    )


def write_set(layout, folder, labels, padding=0, shards=2):
    """In the order of `labels`, whose names sort as their numbers do."""
    images = [numbered_image(number, padding) for number in range(len(labels))]
    names = [f"c{label:03}/{number:05}.png" for number, label in enumerate(labels)]
    folder.mkdir(parents=True)
    if layout in ("tar", "tgz"):
        pattern, each = (
            str(folder / f"%03d.{'tar' if layout == 'tar' else 'tar.gz'}"),
            -(-len(labels) // shards),
        )
        for shard, first in enumerate(range(0, len(labels), each)):
            with webdataset.TarWriter(pattern % shard) as out:
                for number in range(first, min(first + each, len(labels))):
                    out.write({"__key__": f"{number:05}", "png": images[number], "cls": labels[number]})
    elif layout == "parquet":
        write_parquet(pa.table({"image": images, "label": labels}), folder / "a.parquet", row_group_size=5)
    elif layout == "lmdb":
        texts = [b"%d" % label for label in labels]
        pairs = [
            (f"{kind}-{n:05}", v)
            for kind, all in (("image", images), ("label", texts))
            for n, v in enumerate(all)
        ]
        write_lmdb(folder / "db", pairs)
    elif layout == "zip":
        with zipfile.ZipFile(folder / "a.zip", "w") as archive:
            for name, image in zip(names, images, strict=True):
                archive.writestr(name, image)
    else:
        for name, image in zip(names, images, strict=True):
            put(folder / "files" / name, image)
        if layout == "table":
            rows = "".join(f"{name},{label}\n" for name, label in zip(names, labels, strict=True))
            return put(folder / "files/rows.csv", "file,label\n" + rows)
        if layout != "folders":
            flags = ["--format", layout.split()[-1], "--no-shuffle", "--shard-mib", 1000]
            helpers.feedbench("prepare", folder / "files", folder / "out", *flags)
            for index in folder.glob("out/*.idx") if layout.startswith("bare") else []:
                index.unlink()
        return folder / ("files" if layout == "folders" else "out")
    return folder


def samples_of(batch):
    images, labels = batch
    numbers = images[:, 0, 0, 0].int() + 256 * images[:, 1, 0, 0].int()
    return list(zip(numbers.tolist(), labels.tolist(), strict=True))


def loader_of(data, batch, workers=None, kind=DataLoader, **options):
    if workers is None:
        return feedbench.Loader(data, batch, size=1, dtype="uint8", **options)
    return kind(feedbench.Dataset(data, PILToTensor(), size=1, **options), batch, num_workers=workers)


@pytest.mark.parametrize("seed", range(4 * len(LAYOUTS)))
def test_each_sample_comes_once_with_its_label_over_ranks_workers_peeks_and_resumes(seed, work):
    draw = random.Random(seed)
    count, ranks, batch = draw.randint(20, 150), draw.randint(1, 4), draw.randint(1, 9)
    labels = sorted(number % 7 for number in range(count))
    data = write_set(
        LAYOUTS[seed % len(LAYOUTS)], work / "set", labels, draw.choice([0, 30_000]), draw.randint(1, 5)
    )
    workers = draw.choice([None, None, 0, 2, 3])
    sets_epochs = draw.random() < 0.5

    def make(rank):
        torch.manual_seed(rank)
        return loader_of(data, batch, workers, StatefulDataLoader, rank=rank, world_size=ranks)

    def share_of(rank, loader, epoch):
        if sets_epochs:
            getattr(loader, "dataset", loader).set_epoch(epoch)
        for _ in range(draw.choice([0, 0, 1, 2])):
            list(islice(loader, draw.choice([1, 2, 1000])))
        batches = iter(loader)
        begun = [samples_of(one) for one in islice(batches, draw.randrange(len(loader)))]
        resumed = make(rank)
        resumed.load_state_dict(loader.state_dict())
        rest = [samples_of(one) for one in batches]
        assert [samples_of(one) for one in resumed] == rest
        assert len(begun + rest) == len(loader)
        return begun + rest

    loaders, orders = [make(rank) for rank in range(ranks)], set()
    for epoch in range(2):
        shares = [share_of(rank, loader, epoch) for rank, loader in enumerate(loaders)]
        assert len({tuple(map(len, share)) for share in shares}) == 1
        samples = [sample for share in shares for step in share for sample in step]
        assert set(samples) == set(enumerate(labels))
        assert len(samples) == ranks * len(DistributedSampler(range(count), ranks, 0))
        orders.add(tuple(samples))
    assert len(orders) == 2


@pytest.mark.parametrize("workers", [None, 2])
def test_the_padding_is_that_of_distributed_sampler(workers, work):
    data = write_set("tar", work / "set", list(range(49)))
    loaders = [loader_of(data, 4, workers, rank=rank, world_size=5, shuffle=False) for rank in range(5)]
    ours = Counter(number for loader in loaders for batch in loader for number, _ in samples_of(batch))
    assert ours == Counter(
        n for rank in range(5) for n in DistributedSampler(range(49), 5, rank, shuffle=False)
    )


def classes_in_a_batch(batches):
    return np.mean([len(set(labels)) for labels in batches if len(labels) == 64])


@pytest.mark.parametrize(
    ("layout", "padding", "options"),
    [
        # Three times what the buffer holds.
        *(
            (layout, 75_000, {})
            for layout in ("tar", "tgz", "bare tfrecord", "tfrecord", "parquet", "zip", "lmdb")
        ),
        *((layout, 0, {"workers": 4}) for layout in ("tar", "tfrecord", "zip")),
        ("tar", 0, {"rank": 1, "world_size": 4}),
    ],
)
def test_batches_mix_classes_that_are_stored_in_order(layout, padding, options, work):
    labels = [number // 40 for number in range(2000)]
    perfect = classes_in_a_batch([batch.tolist() for batch in DataLoader(labels, 64, shuffle=True)])
    loader = loader_of(write_set(layout, work / "set", labels, padding), 64, **options)
    epochs = [[sample for batch in loader for sample in samples_of(batch)] for _ in range(2)]
    assert classes_in_a_batch([labels.tolist() for _, labels in loader]) >= 2 / 3 * perfect
    successors = [set(zip(epoch, epoch[1:], strict=False)) for epoch in epochs]
    assert len(successors[0] & successors[1]) < 0.1 * len(epochs[0])


def test_a_resumed_epoch_reads_only_its_last_round_again(work):
    """A buffer of 1 MiB, as a state can hold, makes rounds of 8."""
    with serving(objects_in(write_set("tar", work / "set", [0] * 800, 50_000))) as store:
        loader = loader_of(store.url + "/data/{000..001}.tar", 8)
        loader.load_state_dict({**loader.state_dict(), "shuffle_bytes": 1 << 20})
        batches = iter(loader)
        list(islice(batches, 90))
        state, rest = loader.state_dict(), list(map(samples_of, batches))
        loader.load_state_dict(state)
        store.requests.clear()
        assert list(map(samples_of, loader)) == rest
        assert bytes_served(store) < (10 * 8 * 50_000) + (10 << 20)


def bytes_served(store):
    total = 0
    for request in store.requests:
        size = len(store.objects.get(request.path.removeprefix("/data/"), b""))
        first, last = map(
            int, request.headers.get("range", f"bytes=0-{size}").removeprefix("bytes=").split("-")
        )
        total += max(min(last + 1, size) - first, 0)
    return total


@pytest.mark.parametrize(("layout", "shards", "ranks"), [("tar", 40, 8), ("tar", 1, 1), ("tgz", 1, 2)])
def test_a_rank_reads_little_more_than_its_share_and_the_index_is_built_once(layout, shards, ranks, work):
    objects = objects_in(write_set(layout, work / "set", [0] * 4000, 20_000, shards))
    size = sum(map(len, objects.values()))
    with serving(objects) as store:
        addresses = [f"{store.url}/data/{name}" for name in sorted(objects)]
        loader_of(addresses, 16)
        assert size <= bytes_served(store) < 1.2 * size
        store.requests.clear()
        loader = loader_of(addresses, 16, 4, rank=0, world_size=ranks)
        assert sum(len(labels) for _, labels in loader) == 4000 // ranks
        assert bytes_served(store) <= 1.3 * size / ranks


def test_an_index_is_kept_outside_the_data_and_follows_a_change(work, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(work / "cache"))
    for labels in ([1, 2, 3], [4, 5, 6]):  # Of the same size.
        members = [
            (f"{n}.{kind}", b"%d" % n if kind == "cls" else None) for n in labels for kind in ("jpg", "cls")
        ]
        before = snapshot(write_tar(work / "set/a.tar", members).parent)
        assert sorted(next(iter(loader_of(work / "set", 4)))[1].tolist()) == labels
        assert snapshot(work / "set") == before
    assert len([path for path in (work / "cache/feedbench/indexes").iterdir() if not path.suffix]) == 1
    monkeypatch.setenv("XDG_CACHE_HOME", "/proc/none")
    assert len(loader_of(work / "set", 1, world_size=3)) == 1


def test_the_index_that_prepare_writes_is_used_and_a_stale_one_gives_no_wrong_label(work, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(work / "cache"))
    shard = write_set("prepared tar", work / "set", [0, 1, 2]) / "shard-00000.tar"
    theirs = [int(sample["cls"]) for sample in webdataset.WebDataset(str(shard), shardshuffle=False)]
    assert next(iter(loader_of(shard, 4, shuffle=False, rank=0, world_size=2)))[1].tolist() == theirs[:2]
    assert not list(work.glob("cache/feedbench/indexes/*"))
    shard.write_bytes(shard.read_bytes()[:512] + b"7" + shard.read_bytes()[513:])
    assert next(iter(loader_of(shard, 4, shuffle=False)))[1].tolist() == [7, 1, 2]


def test_a_compressed_shard_that_is_damaged_is_still_named(work):
    shard = write_set("tar", work / "set", [0] * 50, 20_000, 1) / "000.tar"
    shard.write_bytes(gzip.compress(shard.read_bytes())[:-300_000])
    with pytest.raises(feedbench.Error, match="000.tar at byte"):
        list(loader_of(shard, 4))


def test_ctrl_c_ends_the_building_of_indexes(work):
    with serving(objects_in(write_set("tar", work / "set", [0] * 400, 100_000, 400))) as store:
        script = f"import feedbench; feedbench.Loader('{store.url}/data/{{000..399}}.tar')"
        # The last shard's second half is read only for its index, which then takes minutes.
        store.fault = lambda request: time.sleep(1) if "=65536-" in request.headers.get("range", "") else None
        with subprocess.Popen(
            [sys.executable, "-c", script],
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            while sum("=65536-" in request.headers.get("range", "") for request in store.requests) < 10:
                assert process.poll() is None
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate()[1]
        assert sum("=65536-" in request.headers.get("range", "") for request in store.requests) < 200


@pytest.mark.parametrize("workers", [None, 2])
def test_the_order_follows_torchs_seed_unless_one_is_given(workers, work):
    data = write_set("folders", work / "set", list(range(30)))

    def order(torch_seed, **options):
        torch.manual_seed(torch_seed)
        return [samples_of(batch) for batch in loader_of(data, 4, workers, **options)]

    assert order(1) == order(1) != order(2)
    assert order(1, seed=5) == order(2, seed=5)


def test_one_look_changes_no_epoch_and_a_look_in_each_step_gives_new_batches(work):
    data = write_set("tar", work / "set", list(range(60)))
    plain, peeked = loader_of(data, 4), loader_of(data, 4)
    for _ in range(2):
        next(iter(peeked))
        assert list(map(samples_of, peeked)) == list(map(samples_of, plain))
    assert len({tuple(samples_of(next(iter(peeked)))) for _ in range(10)}) == 9


@pytest.mark.parametrize("skip_bad", [False, True])
def test_the_state_of_rank_0_resumes_every_rank(skip_bad, work):
    data = write_set("folders", work / "set", list(range(60)))
    for path in sorted(data.glob("*/*.png"))[:: 7 if skip_bad else 100][1:]:
        path.write_bytes(b"")

    def make(rank):
        torch.manual_seed(rank)
        return loader_of(data, 4, rank=rank, world_size=2, skip_bad=skip_bad)

    loaders = [make(0), make(1)]
    next(iter(loaders[0]))
    epochs = list(map(iter, loaders))
    for batches in epochs:
        list(islice(batches, 3))
    resumed = make(1)
    resumed.load_state_dict(loaders[0].state_dict())
    assert list(map(samples_of, resumed)) == list(map(samples_of, epochs[1]))


def test_a_state_from_an_epochs_last_batch_goes_on_with_the_next(work):
    data = write_set("folders", work / "set", list(range(10)))
    loader, resumed = loader_of(data, 4), loader_of(data, 4)
    list(islice(loader, len(loader)))
    state = loader.state_dict()
    resumed.load_state_dict(state)
    assert list(map(samples_of, resumed)) == list(map(samples_of, loader))
    resumed.load_state_dict(state)
    resumed.set_epoch(0)
    assert list(resumed) == []


FORKS = """
import gc, os, sys, feedbench

loader = feedbench.Loader(sys.argv[1], 2, size=8)
held = next(iter(loader))
for use in (lambda: None, lambda: print(sum(len(labels) for _, labels in loader), flush=True)):
    if os.fork() == 0:
        use()
        del loader, held
        gc.collect()
        sys.exit()
    print(os.wait()[1], flush=True)
print(sum(len(labels) for _, labels in loader))
"""


def test_a_fork_is_harmless(work):
    data = write_set("tar", work / "set", list(range(200)))
    assert run(sys.executable, "-W", "ignore", "-c", FORKS, data).stdout.split() == ["0", "200", "0", "200"]


PEAK = """
import resource, sys, feedbench

for _ in feedbench.Loader(sys.argv[1], 1, size=1, fields=sys.argv[3:], threads=1, shuffle=sys.argv[2] == "True"):
    pass
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10)
"""


@pytest.mark.parametrize(("shuffle", "fields"), [(True, []), (True, ["bin"]), (False, ["bin"])])
def test_what_is_held_back_is_bounded_in_bytes(shuffle, fields, work):
    large = os.urandom(3 << 20)
    image = numbered_image(0) + (b"" if fields else large)
    write_tar(
        work / "a.tar",
        [(f"{n}.{kind}", image if kind == "png" else large) for n in range(150) for kind in ["png", *fields]],
    )
    # Through a shell, since a child starts with its parent's peak.
    assert (
        int(
            run(
                "sh", "-c", '"$@" && true', "sh", sys.executable, "-c", PEAK, work / "a.tar", shuffle, *fields
            ).stdout
        )
        < 300
    )
