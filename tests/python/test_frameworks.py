"""Epochs, ranks and resuming, with default options, on two processes of each real framework."""

import json
import os
import sys
from collections import Counter
from pathlib import Path

import pytest
from helpers import encoded, picture, run, write_tar
from torch.utils.data import DistributedSampler

SAMPLES, BATCH = 49, 4
# What PyTorch gives each of two ranks.
SHARE = len(DistributedSampler(range(SAMPLES), 2, 0))
STEPS = -(-SHARE // BATCH)


@pytest.fixture(scope="module")
def shards(lasting):
    for shard in range(2):
        members = []
        for number in range(shard, SAMPLES, 2):
            members += [(f"{number}.jpg", encoded(picture(seed=number))), (f"{number}.cls", b"%d" % number)]
        write_tar(lasting / f"frameworks/{shard}.tar", members)
    return lasting / "frameworks"


def seen_by_ranks(job, data, out):
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    launcher += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    quiet = {"GLOO_SOCKET_IFNAME": "lo", "HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    # Lightning starts its second process itself, after the first has made its loaders.
    script = [Path(__file__).with_name("training_jobs.py"), data, out, job]
    run(sys.executable, *([] if job == "lightning" else launcher), *script, env=os.environ | quiet)
    return [json.loads((out / f"{rank}.json").read_text()) for rank in range(2)]


def labels_of(steps):
    return [label for step in steps for label, _ in step]


def assert_an_epoch(shares, repeats=2 * SHARE - SAMPLES):
    counts = Counter(labels_of(shares[0] + shares[1]))
    assert sorted(counts) == list(range(SAMPLES)) and counts.total() == SAMPLES + repeats
    assert [len(step) for step in shares[0]] == [len(step) for step in shares[1]]
    assert len(shares[0]) == STEPS


def assert_epochs(epochs_of_ranks, **options):
    for shares in zip(*epochs_of_ranks, strict=True):
        assert_an_epoch(shares, **options)
    for epochs in epochs_of_ranks:
        assert len({tuple(labels_of(epoch)) for epoch in epochs}) == len(epochs)


def test_torchrun_with_a_rank_that_looks_at_the_data_alone(shards, work):
    ranks = seen_by_ranks("torchrun", shards, work)
    for kind in ranks[0]:
        assert_epochs([rank[kind]["epochs"] for rank in ranks])
        assert [rank[kind]["length"] for rank in ranks] == [STEPS, STEPS]


def test_accelerate_shares_out_once(shards, work):
    ranks = seen_by_ranks("accelerate", shards, work)
    for kind in ranks[0]:
        # Its IterableDatasetShard fills the last batch of each process.
        filled = {"repeats": 2 * STEPS * BATCH - SAMPLES} if kind.startswith("sharded") else {}
        assert_epochs([rank[kind]["epochs"] for rank in ranks], **filled)
        assert [rank[kind]["length"] for rank in ranks] == [STEPS, STEPS]


def test_trainer_resumes_as_if_unbroken(shards, work):
    ranks = seen_by_ranks("trainer", shards, work)
    assert_epochs(
        [[rank["unbroken"][at : at + STEPS] for at in range(0, 3 * STEPS, STEPS)] for rank in ranks]
    )
    for rank in ranks:
        assert (rank["7"], rank["9"]) == (rank["unbroken"][7:], rank["unbroken"][9:])


def test_lightning_resumes_as_if_unbroken(shards, work):
    ranks = seen_by_ranks("lightning", shards, work)
    for kind in ranks[0]:
        unbroken = [rank[kind].pop("unbroken") for rank in ranks]
        epochs = [[[step for at, step in steps if at == epoch] for epoch in range(4)] for steps in unbroken]
        assert_epochs(epochs)
        assert set(labels_of(epochs[0][0])) != set(labels_of(epochs[0][1]))
        for rank, steps in zip(ranks, unbroken, strict=True):
            for moment, resumed in rank[kind].items():
                done = STEPS + 3 if moment == "third batch" else 2 * STEPS
                assert resumed == steps[done:], (kind, moment)
