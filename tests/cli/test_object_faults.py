"""What a store does wrong, on a mock: nothing is lost or repeated, or one line says why."""

import collections
import os
import random
import socket
import time
from pathlib import Path
from urllib.parse import quote

import pytest
from helpers import ONE_CASE, feedbench, result_of, rows
from mock_store import bucket, error, objects_in
from object_sets import image, loaded, refusal

pytestmark = pytest.mark.measures

FAULTS = {
    "503": error(503, "SlowDown"),
    "429": (429, {}, b""),
    "500": error(500, "InternalError"),
    "reset": "reset",
    "cut": "cut",
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", ["set", "shards"])
def test_a_fault_in_every_first_attempt_loses_nothing(store, local, name, fault):
    store.fault = lambda request: FAULTS[fault] if request.attempt == 1 else None
    assert loaded(f"s3://data/{name}") == loaded(local / name)


@pytest.mark.parametrize("stall", ["stall", "stall-in-body"])
def test_a_stalled_connection_is_given_up(store, local, stall):
    store.fault = lambda request: stall if request.attempt == 1 and "caf" in request.path else None
    assert loaded("s3://data/set") == loaded(local / "set")
    assert sum(request.attempt == 2 for request in store.requests) == 4


@pytest.mark.parametrize("engine", ["curl", "sync", "asio"])
def test_a_pass_counts_its_requests_and_retries(store, engine):
    faults = dict(zip(["a b", "a+b", "a=b", "100%", "café"], FAULTS.values(), strict=True))
    seen = collections.Counter()

    def every_other_attempt(request):
        name = request.path.rpartition("/")[2].rpartition(" ")[0]
        seen[request.path] += 1
        return faults.get(name) if seen[request.path] % 2 else None

    store.fault = every_other_attempt
    result = result_of(
        "run", "s3://data/set", *ONE_CASE, "--no-probe", "--samples", "all", "--engine", engine
    )
    (row,) = rows(result)
    assert [row[key] for key in ("images", "requests", "retries", "refusals")] == [44, 64, 20, 8]
    assert (row["engine"], row["cache"], result["mounts"][0]["type"]) == (engine, "unproven", "s3")
    assert result["verdict"]["requests_per_epoch"] == 44 and result["verdict"]["dollars_per_epoch"] is None


def test_an_outage_ends_the_work_instead_of_skipping_samples(store):
    os.environ["AWS_MAX_ATTEMPTS"] = "2"
    store.fault = lambda request: FAULTS["500"] if "caf" in request.path else None
    assert "café" in (line := refusal("check", "s3://data/set", status=1)) and "error 500" in line


def test_an_object_that_is_gone_or_denied_is_one_bad_sample(store):
    replies = {"café 5": error(404, "NoSuchKey"), "a b 0": error(403, "AccessDenied")}
    store.fault = lambda request: replies.get(request.path.rpartition("/")[2][:-4])
    result = result_of("check", "s3://data/set", status=1)
    assert (result["images"], result["skipped"]) == (42, 2)
    assert ["access is denied" in problem["reason"] for problem in result["problems"]] == [True, False]


@pytest.mark.parametrize("data", ["s3://data/shards/000.tar", "{url}/data/shards/000.tar"])
@pytest.mark.parametrize("change", ["replaced", "deleted"])
def test_a_shard_that_changes_in_mid_read_is_an_error(store, data, change):
    def change_it(request):
        if request.headers.get("range", "").startswith(f"bytes={2 << 20}-"):
            store.objects.pop("shards/000.tar")
            if change == "replaced":  # By one of the same size.
                store.objects["shards/000.tar"] = store.objects["shards/001.tar"]

    store.fault = change_it
    assert "has changed in the store" in refusal("check", data.format(url=store.url), status=1)


def test_other_bytes_than_those_asked_for_are_never_taken(store, local):
    shard = store.objects["shards/000.tar"]
    wrong = (206, {"Content-Range": f"bytes 1-99/{len(shard)}"}, shard[1:100])
    store.fault = lambda request: wrong if request.attempt == 1 and not request.is_listing else None
    assert loaded("s3://data/shards/000.tar") == loaded(local / "shards/000.tar")


@pytest.mark.parametrize("encode", [quote, None], ids=["%20", "ignored"])
def test_listings_as_other_stores_encode_them(store, local, encode):
    store.encode, store.page_keys = encode, 3
    store.objects |= {"set/": b"", "set/cats/": b"", "set/cats": b""}  # As consoles mark folders.
    assert loaded("s3://data/set") == loaded(local / "set")


@pytest.mark.parametrize(
    "reply",
    [
        error(500, "InternalError"),
        error(403, "AccessDenied"),
        (200, {}, b"<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>"),
        (200, {}, b"<ListBucketResult><IsTruncated>false</IsTruncated><Contents>"),
        (200, {}, b""),
    ],
)
def test_a_failed_page_is_an_error_and_no_smaller_set(store, reply):
    os.environ["AWS_MAX_ATTEMPTS"] = "2"
    store.page_keys = 10
    store.fault = lambda request: reply if "continuation-token" in request.query else None
    assert "cannot list" in refusal("check", "s3://data/set", status=1)


def test_an_outage_while_looking_for_an_index_does_not_pass_for_no_index(store, local, tmp_path):
    feedbench("prepare", local / "set", tmp_path / "records", "--format", "tfrecord")
    store.objects = objects_in(tmp_path)
    os.environ["AWS_MAX_ATTEMPTS"] = "1"
    store.fault = lambda request: "reset" if request.path.endswith(".idx") else None
    assert "the connection was reset" in refusal("check", "s3://data/records", status=1)


@pytest.mark.parametrize("order", [sorted, lambda names: sorted(names, key=hash)], ids=["sorted", "unsorted"])
def test_many_small_folders_take_few_requests_and_no_look_at_each_object(order):
    objects = {
        f"set/{n % 300:03}{'-x' * (n % 7 == 0)}/{'deep/' * (n % 2)}{n}.jpg": image(0) for n in range(900)
    }
    with bucket(objects) as store:
        store.order, store.page_keys = order, 50
        keys = loaded("s3://data/set")[2]
    assert sorted(f"set/{key}" for key in keys) == sorted(objects)
    assert sum(not request.is_listing for request in store.requests) == 901
    assert sum(request.is_listing for request in store.requests) < 150


def test_a_large_object_comes_as_ranges_on_several_connections():
    large = image(0) + random.Random(0).randbytes(20 << 20)
    with bucket({"set/large.jpg": large}) as store:
        store.fault = lambda request: time.sleep(0.3)  # Or a connection could be free again in time.
        feedbench("check", "s3://data/set")
        ranges = [request for request in store.requests if request.path.endswith(".jpg")]
        feedbench("prepare", "s3://data/set", "out", "--format", "tar")
    assert len(ranges) == len({request.port for request in ranges}) == 6
    assert any(large in content for content in objects_in(Path("out")).values())


def test_a_key_with_dots_is_fetched_as_it_is_written():
    with bucket({"a/../b.jpg": image(1), "b.jpg": image(2)}):
        assert loaded("s3://data/a/../b.jpg")[0] != loaded("s3://data/b.jpg")[0]


def test_a_closed_port_gets_one_line(store):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{unused.getsockname()[1]}"
        assert "cannot be reached" in refusal("check", "s3://data/set", status=1)


@pytest.mark.parametrize(
    "words",
    [
        ["prepare", "s3://data/set", "s3://data/out", "--format", "tar"],
        ["synth", "s3://data/out", "--count", 1],
        ["run", "s3://data/set", "--work-dir", "s3://data/out"],
        ["run", "s3://data/set", "--svg", "s3://data/out"],
        ["check", "s3://data/set", "--dump", "s3://data/out"],
    ],
)
def test_nothing_is_written_to_a_store(store, words):
    assert "never writes to a store" in feedbench(*words, status=2).stderr and not os.listdir()


def test_addresses_that_cannot_be_read_say_what_to_give(store):
    assert "AWS_ENDPOINT_URL" in refusal("check", "gs://data/set")
    assert "second slash" in refusal("check", "s3:/data/set")
    assert "hush" not in refusal("check", "s3://id:hush/hush@data/set")
    assert "no such bucket" in refusal("check", "s3://other/set")
    assert "No such file" in refusal("check", "s3://data/se")
