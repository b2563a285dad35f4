"""Arrays through Loader and Dataset."""

import feedbench
import h5py
import numpy as np
import pytest
import torch
from torchvision.transforms import v2

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

X = np.random.default_rng(0).random((300, 2, 40, 50), np.float32)
AGES = np.arange(300) / 2


@pytest.fixture(scope="module")
def chunked(tmp_path_factory):
    path = tmp_path_factory.mktemp("arrays") / "set.h5"
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=X, chunks=(16, 1, 40, 50), compression="gzip")
        file.create_dataset("mask", data=X[:, 0] > 0.5, chunks=(100, 40, 50), compression="lzf")
        file["y"], file["age"], file["name"] = np.arange(300), AGES, np.arange(300).astype("S3")
    return path


@pytest.mark.parametrize("options", [{}, {"engine": "sync"}, {"engine": "asio"}, {"cache": "memory"}])
def test_ranks_get_each_row_once_with_all_that_belongs_to_it(chunked, options):
    loaders = [
        feedbench.Loader(
            chunked, 32, fields=("mask", "age", "name"), rank=rank, world_size=2, seed=1, **options
        )
        for rank in (0, 1)
    ]
    for _ in range(2):
        batches = [batch for loader in loaders for batch in loader]
        order = torch.cat([labels for _, labels, _ in batches]).tolist()
        assert sorted(order) == [*range(300)] and len({row // 16 for row in order[:32]}) > 4
        for arrays, labels, extras in batches:
            assert arrays.dtype == torch.float32 and np.array_equal(arrays, X[labels])
            assert np.array_equal(extras["mask"], X[labels, 0] > 0.5) and np.array_equal(
                extras["age"], AGES[labels]
            )
            assert extras["name"] == [b"%d" % row for row in labels]


def test_an_epoch_resumes(chunked):
    loader, other = (feedbench.Loader(chunked, 32, seed=1) for _ in range(2))
    batches = iter(loader)
    next(batches), next(batches)
    other.load_state_dict(loader.state_dict())
    assert [labels.tolist() for _, labels in other] == [labels.tolist() for _, labels in batches]


def test_arrays_that_are_no_images_take_no_transform(chunked):
    with pytest.raises(feedbench.UsageError, match="no transform"):
        feedbench.Loader(chunked, transform=v2.Compose([v2.RandomResizedCrop(8), v2.RandomHorizontalFlip()]))


@pytest.fixture
def volumes(tmp_path):
    for number in range(6):
        with h5py.File(tmp_path / f"{number}.h5", "w") as file:
            file["volume"], file["label"] = X[: number + 2, 0], number
    return tmp_path


def test_a_batch_of_different_shapes_is_a_list(volumes):
    ((arrays, labels),) = feedbench.Loader(volumes)
    assert sorted(labels.tolist()) == [*range(6)] and isinstance(arrays, list)
    assert all(np.array_equal(array, X[: label + 2, 0]) for array, label in zip(arrays, labels, strict=True))


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_workers_get_numpy_arrays(volumes, context):
    dataset = feedbench.Dataset(volumes, np.sum)
    loader = torch.utils.data.DataLoader(dataset, None, num_workers=2, multiprocessing_context=context)
    assert {label: float(total) for total, label in loader} == {
        n: float(X[: n + 2, 0].copy().sum()) for n in range(6)
    }
