"""feedbench.Dataset and feedbench.Decoder inside a DataLoader."""

import copy
import json
import shutil
import sys

import feedbench
import helpers
import numpy as np
import pytest
import torch
from helpers import encoded, picture, put, run, write_tar
from mock_store import bucket, objects_in
from torch.utils.data import DataLoader
from torchvision import datasets, transforms
from video_sets import write_video
from yolo_sets import box_of, write_yolo

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*multi-threaded")
ALL = list(range(50))
TO_TENSOR = transforms.PILToTensor()


@pytest.fixture(scope="module")
def sets(lasting):
    """50 images, each in a class of its own."""
    root = lasting / "one-each"
    images = [encoded(picture(seed=number)) for number in ALL]
    for number, image in enumerate(images):
        put(root / f"files/{number:02}/a.jpg", image)
    for name, shards in (("one tar", 1), ("many tars", 40)):
        for shard in range(shards):
            members = [((f"{n}.jpg", images[n]), (f"{n}.cls", b"%d" % n)) for n in ALL[shard::shards]]
            write_tar(root / name / f"{shard}.tar", [member for pair in members for member in pair])
    helpers.feedbench("prepare", root / "files", root / "tfrecord", "--format", "tfrecord")
    return root


def cropping(data, **options):
    return feedbench.Dataset(data, TO_TENSOR, size=12, fit="random-crop", **options)


def epoch_of(loader):
    """The labels in order, with each one's pixels."""
    return [
        (int(label), image.numpy().tobytes())
        for images, labels in loader
        for image, label in zip(images, labels, strict=True)
    ]


def labels_in(epoch):
    return [label for label, _ in epoch]


def assert_whole_and_new(epochs):
    for epoch in epochs:
        assert sorted(labels_in(epoch)) == ALL
    assert len({tuple(labels_in(epoch)) for epoch in epochs}) == len(epochs)
    assert len({sample for epoch in epochs for sample in epoch}) > 0.95 * 50 * len(epochs)


@pytest.mark.parametrize("kind", ["files", "one tar", "many tars", "tfrecord"])
@pytest.mark.parametrize(("workers", "persistent"), [(0, False), (3, False), (3, True)])
@pytest.mark.parametrize("ranks", [1, 3])
def test_each_epoch_has_every_sample_once_in_a_new_order_and_crop(sets, kind, workers, persistent, ranks):
    loaders = [
        DataLoader(
            cropping(sets / kind, rank=rank, world_size=ranks, pad=False),
            4,
            num_workers=workers,
            persistent_workers=persistent,
        )
        for rank in range(ranks)
    ]
    shares = [[epoch_of(loader) for loader in loaders] for _ in range(3)]
    assert_whole_and_new([sum(epoch, []) for epoch in shares])
    assert [len(share) for share in shares[0]] == [len(loader.dataset) for loader in loaders]


@pytest.mark.parametrize(("kind", "persistent"), [("files", False), ("one tar", True)])
def test_spawned_workers_give_what_forked_ones_do(sets, kind, persistent):
    def two_epochs(context):
        loader = DataLoader(
            cropping(sets / kind),
            4,
            num_workers=2,
            persistent_workers=persistent,
            multiprocessing_context=context,
        )
        return [epoch_of(loader), epoch_of(loader)]

    spawned = two_epochs("spawn")
    assert spawned == two_epochs("fork")
    assert_whole_and_new(spawned)


@pytest.mark.parametrize("persistent", [False, True])
def test_set_epoch_reaches_the_workers(sets, persistent):
    dataset = cropping(sets / "files")
    loader = DataLoader(dataset, 4, num_workers=2, persistent_workers=persistent)
    first, second = epoch_of(loader), epoch_of(loader)
    dataset.set_epoch(0)
    assert [epoch_of(loader), epoch_of(loader)] == [first, second] != [second, second]


def test_epochs_stay_whole_however_the_dataset_is_used_between_them(sets):
    dataset = cropping(sets / "files")
    begun = iter(dataset)
    next(begun)
    epochs = []
    for workers in (2, 2, 3, 0, 1):
        torch.manual_seed(0)
        loader = DataLoader(dataset, 4, num_workers=workers)
        next(iter(loader))
        torch.manual_seed(0)
        epochs.append(epoch_of(loader))
    assert_whole_and_new(epochs)


@pytest.mark.parametrize("copied", [copy.copy, copy.deepcopy])
def test_a_copy_counts_its_own_epochs(sets, copied):
    dataset = cropping(sets / "one tar")
    list(dataset)
    twin = copied(dataset)
    assert [label for _, label in twin] == [label for _, label in dataset]


def test_padded_ranks_take_as_many_steps_as_the_loader_says(sets):
    seen = []
    for rank in range(3):
        dataset = cropping(sets / "one tar", rank=rank, world_size=3, fields="repeat")
        loader = DataLoader(dataset, 4, num_workers=2)
        batches = list(loader)
        assert len(loader) == 5 and sorted(len(batch[1]) for batch in batches) == [1, 4, 4, 4, 4]
        seen += [label for _, labels, extras in batches for label in labels[~extras["repeat"]].tolist()]
    assert sorted(seen) == ALL


DISTRIBUTED = """
import json, sys, feedbench, torch

if __name__ == "__main__":
    torch.distributed.init_process_group("gloo", "file://" + sys.argv[2], rank=int(sys.argv[3]), world_size=2)
    torch.manual_seed(int(sys.argv[3]))
    dataset = feedbench.Dataset(sys.argv[1], size=4, transform=repr)
    loader = torch.utils.data.DataLoader(dataset, None, num_workers=1, multiprocessing_context=sys.argv[4])
    print(json.dumps([label for _, label in loader]))
"""


def test_ranks_come_from_torch_distributed(sets, work, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    data = shutil.copytree(sets / "files", work / "odd", ignore=shutil.ignore_patterns("49"))
    start = f"{sys.executable} {put(work / 'rank.py', DISTRIBUTED)} {data} {work}/meeting"
    done = run("sh", "-ec", f"{start} 0 fork >0.json & {start} 1 spawn >1.json; wait $!; cat 0.json 1.json")
    shares = list(map(json.loads, done.stdout.splitlines()))
    assert list(map(len, shares)) == [25, 25] and {*shares[0], *shares[1]} == set(ALL[:49])


def test_forked_workers_read_a_bucket(sets):
    with bucket(objects_in(sets / "files")):
        loader = DataLoader(cropping("s3://data/"), 4, num_workers=2)
        assert_whole_and_new([epoch_of(loader), epoch_of(loader)])


def test_it_gives_the_loader_s_pixels_as_pil_images(sets):
    options = {"size": (20, 10), "fit": "random-crop", "seed": 4}
    [(images, labels)] = feedbench.Loader(
        sets / "files", dtype="uint8", layout="nhwc", output="numpy", **options
    )
    dataset = feedbench.Dataset(sets / "files", target_transform=str, **options)
    samples = list(dataset)
    assert {(image.mode, image.size) for image, _ in samples} == {("RGB", (20, 10))}
    assert np.array_equal([np.asarray(image) for image, _ in samples], images)
    assert [label for _, label in samples] == [str(label) for label in labels]
    assert dataset.class_to_idx["07"] == 7


def test_boxes_fit_an_image_that_keeps_its_shape(work):
    dataset = feedbench.Dataset(
        write_yolo(work), size=120, fit="shorter", shuffle=False, fields=("boxes", "index")
    )
    image, _, extras = next(iter(dataset))
    assert image.size == (200, 120) and extras["index"] == 0
    assert extras["boxes"].tolist() == [pytest.approx([0, *np.multiply(box_of(0), image.size * 2)], abs=0.01)]


def test_a_clip_is_a_list_of_frames(work):
    write_video(work / "a.mp4", frames=20)
    dataset = feedbench.Dataset(work / "a.mp4", len, size=16, clip=4, fields="index")
    clips = list(DataLoader(dataset, None, num_workers=2))
    assert sorted((extras["index"], frames) for frames, _, extras in clips) == [(n, 4) for n in range(5)]


def test_errors_reach_the_training_loop(sets, work):
    put(work / "a.jpg"), put(work / "b.jpg", b"bad")
    with pytest.raises(feedbench.Error, match="b.jpg"):
        list(DataLoader(cropping(work), num_workers=2))
    assert len(list(DataLoader(cropping(work, skip_bad=True), num_workers=2))) == 1
    with pytest.raises(feedbench.UsageError, match="leave mean to the transform"):
        cropping(work, mean=(0, 0, 0))
    with pytest.raises(feedbench.UsageError, match="rank must be"):
        cropping(work, rank=2, world_size=2)


def test_a_worker_that_lists_other_data_than_its_parent_says_so(work):
    put(work / "a.jpg"), put(work / "b.jpg")
    dataset = cropping(work)
    put(work / "c.jpg")
    with pytest.raises(feedbench.Error, match="the data has changed"):
        list(copy.deepcopy(dataset))


def test_the_decoder_draws_from_each_worker_s_own_generator(work):
    for number in range(16):
        put(work / f"class/{number}.jpg", encoded(picture()))
    same_image = datasets.ImageFolder(work, TO_TENSOR, loader=feedbench.Decoder(12, fit="random-crop"))

    def two_epochs(seed):
        torch.manual_seed(seed)
        loader = DataLoader(same_image, 4, num_workers=2)
        return epoch_of(loader) + epoch_of(loader)

    assert two_epochs(1) == two_epochs(1) and len({*two_epochs(1), *two_epochs(2)}) >= 62


BYTES_GIVEN_BACK = """
import ctypes, sys
import feedbench
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder

class Heap(ctypes.Structure):
    _fields_ = [("arena", ctypes.c_int), ("", ctypes.c_int * 3), ("mapped", ctypes.c_int), ("", ctypes.c_int * 5)]

libc = ctypes.CDLL(None)
libc.mallinfo.restype, libc.malloc.restype, libc.free.argtypes = Heap, ctypes.c_void_p, [ctypes.c_void_p]

def held():
    heap = libc.mallinfo()
    return heap.arena + heap.mapped

# Together, the blocks are more than glibc ever keeps by itself.
def given_back(image):
    blocks = [libc.malloc(30 << 20) for _ in range(8)]
    before = held()
    for block in blocks:
        libc.free(block)
    return max(before - held(), 0)

root, kind, workers = sys.argv[1:]
data = feedbench.Dataset(root, given_back) if kind == "Dataset" else ImageFolder(root, given_back, loader=feedbench.Decoder(8))
print(int(next(iter(DataLoader(data, num_workers=int(workers))))[0]))
"""


@pytest.mark.parametrize(
    ("kind", "workers", "environment", "is_kept"),
    [
        ("Dataset", 1, {}, True),
        ("Decoder", 1, {}, True),
        ("Decoder", 0, {}, False),
        ("Dataset", 1, {"MALLOC_TRIM_THRESHOLD_": "131072"}, False),
    ],
)
def test_only_a_worker_keeps_the_memory_that_it_frees(sets, monkeypatch, kind, workers, environment, is_kept):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    said = run(sys.executable, "-c", BYTES_GIVEN_BACK, sets / "files", kind, workers)
    assert (int(said.stdout) == 0) == is_kept
