"""The Python package on a bucket."""

import os
import warnings
from pathlib import Path

import feedbench
import numpy as np
import pytest
import torch
from mock_store import error


def epoch_of(loader):
    return [(images.tobytes(), labels.tolist()) for images, labels in loader]


def loader_of(path, **options):
    return feedbench.Loader(path, 8, size=8, output="numpy", **options)


@pytest.mark.parametrize("name", ["set", "shards"])
def test_each_rank_gets_the_batches_of_the_local_copy(store, local, name):
    far, near = (loader_of(f"{root}/{name}", rank=1, world_size=2) for root in ("s3://data", local))
    assert len(far) == len(near) == 3
    assert [epoch_of(far), epoch_of(far)] == [epoch_of(near), epoch_of(near)]


def test_a_loader_keeps_to_the_version_that_it_opened_and_a_new_one_reads_the_new(store):
    old = loader_of("s3://data/shards/000.tar", skip_bad=True)
    before = epoch_of(old)
    store.objects["shards/000.tar"] = store.objects["shards/001.tar"]
    assert epoch_of(loader_of("s3://data/shards/000.tar")) != before
    with pytest.raises(feedbench.Error, match="has changed in the store"):
        epoch_of(old)


def test_a_forked_process_opens_its_own_connections(store):
    loader = loader_of("s3://data/shards")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        child = os.fork()
    if child == 0:
        os._exit(len(loader))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == len(epoch_of(loader)) == 6


def test_errors_name_the_cause_and_no_secret(store):
    with pytest.raises(ValueError, match="pathlib"):
        loader_of(Path("s3://data/set"))
    store.fault = lambda request: error(403, "SignatureDoesNotMatch")
    with pytest.raises(feedbench.UsageError, match="signature") as raised:
        loader_of(f"{store.url}/data/shards/000.tar?X-Amz-Signature=hush")
    assert "hush" not in str(raised.value)


def test_measure_takes_a_bucket_as_the_path_of_the_data(store):
    batches = torch.utils.data.DataLoader(np.zeros((44, 3)), 4)
    result = feedbench.measure(batches, data="s3://data/set", cold=True).data
    assert (result["mounts"][0]["type"], result["data"]["samples"]) == ("s3", 44)
    assert result["benchmarks"][0]["cache"] == "unproven"
