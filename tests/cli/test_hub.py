"""hf:// addresses, against a mock of the Hub."""

import os
import time
from pathlib import Path

import pytest
from helpers import encoded, feedbench, picture, put, result_of, rows, write_tar
from mock_hub import DATA, REPOSITORY, TOKEN, hub_of
from mock_store import objects_in, serving
from object_sets import loaded, refusal


@pytest.fixture
def hub(local):
    with hub_of(objects_in(local)) as mock:
        yield mock


@pytest.mark.parametrize("path", ["set", "shards", "shards/*.tar"])
@pytest.mark.parametrize("page_entries", [3, 1000])
def test_it_gives_what_a_local_copy_does(hub, local, path, page_entries):
    hub.page_entries = page_entries
    assert loaded(f"{DATA}/{path}") == loaded(local / path)


def test_a_shard_is_resolved_once_however_many_ranges_follow(hub):
    loaded(f"{DATA}/shards")
    resolved = [request.path for request in hub.server.requests if "/resolve/" in request.path]
    assert len(resolved) == len(set(resolved)) < len(hub.cdn.requests)


def test_many_classes_take_few_listings():
    with hub_of({f"train/{number}/a.jpg": encoded(picture(8, 8)) for number in range(300)}) as hub:
        assert result_of("check", DATA)["classes"] == 300
    assert sum("/tree/" in request.path for request in hub.server.requests) < 10


def test_the_card_names_the_files_and_a_revision_chooses(tmp_path):
    card = (
        b"---\nconfigs:\n- config_name: default\n  data_files:\n  - split: train\n    path: data/a-*\n---\n"
    )
    shard = write_tar(tmp_path / "a.tar", [("0.jpg", None), ("1.jpg", None)]).read_bytes()
    with hub_of({"README.md": card, "data/a-0.tar": shard, "data/b-0.tar": shard}) as hub:
        hub.push({"a.tar": shard, "b.tar": shard, "c.tar": shard}, "refs/convert/parquet")
        for revision, images in [
            ("", 2),
            ("@refs/convert/parquet", 6),
            ("@refs%2Fconvert%2Fparquet/a.tar", 2),
        ]:
            assert result_of("check", DATA + revision)["images"] == images
        assert result_of("check", "hf://datasets/owner/renamed")["images"] == 2


def test_a_push_meanwhile_changes_nothing(hub, local):
    hub.server.fault = lambda request: hub.push({}) if "/tree/" in request.path else None
    assert loaded(f"{DATA}/set") == loaded(local / "set")


@pytest.mark.parametrize("access", ["private", "gated"])
@pytest.mark.parametrize("place", ["HF_TOKEN", "HF_TOKEN_PATH"])
def test_the_token_opens_a_set_and_is_in_no_report(hub, access, place):
    hub.access = access
    line = refusal("check", f"{DATA}/shards")
    assert access in line and "HF_TOKEN" in line
    os.environ[place] = TOKEN if place == "HF_TOKEN" else str(put(Path("token"), TOKEN + "\n").resolve())
    outputs = "--json", "a.json", "--markdown", "a.md", "--html", "a.html"
    flags = "--samples", 16, "--repetitions", 1, "--no-probe", "--readers", "tar"
    done = feedbench("run", f"{DATA}/shards", *flags, *outputs)
    saved = "".join(Path(name).read_text() for name in outputs[1::2])
    assert (
        "hush" not in done.stdout + done.stderr + saved
        and REPOSITORY not in saved
        and "127.0.0.1" not in saved
    )
    assert rows(result_of("run", f"{DATA}/shards", *flags, "--keep-names"))[0]["images"] == 16
    shard = next(name for name in hub.commits[hub.branches["main"]] if name.endswith(".tar"))
    assert result_of("check", f"{hub.server.url}/datasets/{REPOSITORY}/resolve/main/{shard}")["images"] > 0


@pytest.mark.parametrize("header", ["Link", "Location"])
def test_a_listing_is_not_followed_to_another_server(hub, header):
    os.environ["HF_TOKEN"] = TOKEN
    with serving({}) as other:
        reply = (
            (200, {"Link": f'<{other.url}/a>; rel="next"'}, b"[]")
            if header == "Link"
            else (302, {"Location": other.url}, b"")
        )
        hub.server.fault = lambda request: reply if "/tree/" in request.path else None
        assert "another server" in feedbench("check", DATA, status=1).stderr
    assert other.requests == []


def test_a_page_that_fails_never_passes_for_a_smaller_set(hub):
    hub.page_entries = 3
    hub.server.fault = lambda request: (
        (404, {"X-Error-Code": "EntryNotFound"}, b"") if "cursor" in request.query else None
    )
    assert "breaks off" in feedbench("check", f"{DATA}/set", status=1).stderr


def test_a_quota_that_is_used_up_is_waited_for_and_ends_a_run(hub):
    refused = []

    def fault(request):
        if "/resolve/" in request.path and (not refused or time.monotonic() < refused[0] + 1):
            refused.append(time.monotonic())
            return 429, {"RateLimit": '"resolvers";r=0;t=1'}, b""

    hub.server.fault = fault
    assert result_of("check", f"{DATA}/set")["images"] == 44
    # Backing off blindly would be refused again within that second.
    assert max(hub.server.attempts.values()) == 2
    hub.server.fault = lambda request: (
        (429, {"RateLimit": '"resolvers";r=0;t=200'}, b"") if "/resolve/" in request.path else None
    )
    assert "rate limit is used up" in feedbench("run", f"{DATA}/set", "--no-probe", status=1).stderr


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("hf://owner/model", "hf://datasets/OWNER/NAME"),
        ("hf://datasets/owner", "hf://datasets/OWNER/NAME"),
        ("hf://datasets/owner/absent", "no such data set"),
        (f"{DATA}@absent", "no such branch"),
        (f"{DATA}/absent/deeper", "No such file"),
    ],
)
def test_a_wrong_address_is_named(hub, address, cause):
    assert cause in refusal("check", address)
