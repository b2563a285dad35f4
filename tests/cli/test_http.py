"""http:// addresses, and lists of addresses."""

import json
import os
from pathlib import Path
from urllib.parse import quote

import pytest
from helpers import ONE_CASE, contents, feedbench, put, result_of, rows
from mock_store import error, serving
from object_sets import image, loaded, refusal, write_set

pytestmark = pytest.mark.measures

SIGNED = "?X-Amz-Credential=hush%2F1&X-Amz-Signature=hush"


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    root = write_set(tmp_path_factory.mktemp("objects"))
    names = sorted(str(path.relative_to(root)) for path in root.glob("set/*/*"))
    put(root / "table.csv", "file,label\n" + "".join(f'"{name}",{n % 3}\n' for n, name in enumerate(names)))
    return root


def only_signed(request):
    return None if request.target.endswith(SIGNED) else error(403, "AccessDenied")


@pytest.mark.parametrize("name", ["shards/000.tar", "shards/{000..001}.tar", "table.csv"])
@pytest.mark.parametrize("takes_ranges", [True, False])
def test_files_on_a_web_server_load_as_they_do_from_a_disk(store, local, name, takes_ranges):
    store.takes_ranges = takes_ranges
    assert loaded(f"{store.url}/data/{name}") == loaded(local / name)
    assert not any(request.headers["authorization"] for request in store.requests)


def test_a_large_shard_on_a_server_without_ranges_is_refused(store):
    store.takes_ranges = False
    store.objects["large.tar"] = store.objects["shards/000.tar"] + bytes(32 << 20)
    assert "ignores requests for ranges" in refusal("check", f"{store.url}/data/large.tar")


def test_a_folder_a_pattern_and_a_page_say_what_to_give(store):
    store.fault = lambda request: (
        (200, {"Content-Type": "text/html"}, b"\n<!DOCTYPE html>") if "blob" in request.path else None
    )
    assert "cannot list a folder" in refusal("check", f"{store.url}/data/set/")
    assert "cannot list a folder" in refusal("check", f"{store.url}/data/shards/*.tar")
    assert "it is a web page" in refusal("check", f"{store.url}/blob/000.tar")


def test_a_presigned_address_is_sent_as_it_is_and_shown_nowhere(store, local):
    store.fault = only_signed
    address = f"{store.url}/data/shards/000.tar{SIGNED}"
    assert loaded(address) == loaded(local / "shards/000.tar")
    flags = ["--readers", "tar", "--batch", 8, "--repetitions", 1, "--no-probe", "--samples", "all"]
    done = feedbench("run", address, *flags, "--keep-names", "--details", "--json", "r.json")
    result = json.loads(Path("r.json").read_text())
    assert result["mounts"][0]["type"] == "http" and rows(result)[0]["requests"] == 3
    assert "000.tar" in done.stdout and "hush" not in done.stdout + done.stderr + Path("r.json").read_text()
    store.fault = lambda request: error(403, "AccessDenied", "<Message>Request has expired</Message>")
    assert "has expired" in (line := refusal("check", address)) and "hush" not in line


def test_a_password_goes_to_its_own_host_alone_and_a_redirect_is_followed_once(store, local):
    with serving({}) as front:
        moved = (302, {"Location": f"{store.url}/data/shards/000.tar?ticket"}, b"")
        front.fault = lambda request: moved if request.path == "/a.tar" else (404, {}, b"")
        address = front.url.replace("//", "//me:hush@")
        assert loaded(f"{address}/a.tar{SIGNED}")[0] == loaded(local / "shards/000.tar")[0]
        assert "hush" not in refusal("check", f"{address}/b.tar{SIGNED}")
    assert all(request.headers["authorization"].startswith("Basic") for request in front.requests)
    assert sum(request.path == "/a.tar" for request in front.requests) == 1
    assert not any(
        request.headers["authorization"] or "hush" in str(request.headers) + request.target
        for request in store.requests
    )


def test_a_redirect_whose_ticket_has_expired_is_asked_for_again(store, local):
    with serving({}) as front:
        front.fault = lambda request: (
            302,
            {"Location": f"{store.url}/data/shards{request.path}?n={len(front.requests)}"},
            b"",
        )
        is_old = lambda request: request.query["n"] == "1" and len(store.requests) > 2  # noqa: E731
        store.fault = lambda request: error(403, "AccessDenied") if is_old(request) else None
        assert loaded(f"{front.url}/000.tar") == loaded(local / "shards/000.tar")
        front.fault = lambda request: (302, {"Location": "/round"}, b"")
        assert "redirects never end" in refusal("check", f"{front.url}/000.tar")


def test_a_signature_for_a_whole_container_serves_the_files_that_a_table_names(store, local):
    store.fault = lambda request: None if request.query.get("sig") == "hush" else (403, {}, b"")
    assert loaded(f"{store.url}/data/table.csv?sv=1&sig=hush") == loaded(local / "table.csv")


@pytest.mark.parametrize("form", ["s3://data/{name}", "{url}/data/{quoted}" + SIGNED])
def test_a_list_on_the_disk_may_name_addresses(store, local, form):
    pixels, labels, names = loaded(local / "table.csv")
    addresses = [form.format(url=store.url, name=name, quoted=quote(name)) for name in names]
    lines = [f'"{address}",{label}\n' for address, label in zip(addresses, labels, strict=True)]
    put(Path("list.csv"), "url,label\n" + "".join(lines))
    put(
        Path("list.txt"),
        "".join(f"{address} {label}\n" for address, label in zip(addresses, labels, strict=True)),
    )
    for name in ("list.csv", "list.txt"):
        found = loaded(name)
        assert found[:2] == (pixels, labels) and "hush" not in str(found[2])
    feedbench("prepare", "list.csv", "out", "--format", "tar")
    assert not any(b"hush" in content for content in contents(Path("out")).values())


def test_addresses_that_differ_only_in_their_query_are_different_images(store):
    store.fault = lambda request: (200, {}, image(int(request.query["id"])))
    put(Path("list.txt"), "".join(f"{store.url}/get?id={number}\n" for number in range(5)))
    assert len(set(loaded("list.txt")[0])) == 5


def test_in_a_list_of_several_servers_one_that_is_down_costs_its_own_samples(store):
    os.environ["AWS_MAX_ATTEMPTS"] = "1"
    with serving({}) as broken:
        broken.fault = lambda request: "reset"
        put(Path("list.txt"), f"{broken.url}/a.jpg\n{store.url}/data/set/cats/a%20b%200.jpg\n")
        result = result_of("check", "list.txt", status=1)
    assert (result["images"], result["skipped"]) == (1, 1)


def test_a_table_prefers_the_copies_beside_it_to_their_addresses(store):
    for number in range(4):
        put(Path(f"train/id{number}.jpg"))
    put(Path("train.csv"), "url,id,label\n" + "".join(f"{store.url}/{n}.jpg,id{n},1\n" for n in range(4)))
    assert result_of("check", "train.csv")["images"] == 4 and not store.requests


def test_a_table_on_the_disk_with_its_images_in_a_bucket(store, local):
    put(Path("table.csv"), (local / "table.csv").read_bytes())
    for folder in ("s3://data", f"{store.url}/data"):
        assert loaded("table.csv", "--images", folder) == loaded(local / "table.csv")
    (row,) = rows(
        result_of("run", "table.csv", "--images", "s3://data", *ONE_CASE, "--no-probe", "--samples", 16)
    )
    assert (row["mount"], row["requests"]) == ("s3-1", 16)
