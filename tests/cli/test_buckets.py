"""Against a real S3 server."""

import re
import shutil
import zipfile
from pathlib import Path

import pytest
import rigs
from helpers import ONE_CASE, contents, feedbench, need_rig, put, result_of, rows, strict_json
from object_sets import image, loaded, refusal, write_set
from yolo_sets import write_yolo

pytestmark = pytest.mark.measures


@pytest.fixture(scope="module")
def local(lasting):
    root = write_set(lasting / "bucket")
    for number in range(4200):
        put(root / f"many/{number:05} é+.jpg", image(number % 50))
    feedbench("prepare", root / "set", root / "records", "--format", "tfrecord")
    write_yolo(root / "yolo")
    for name in ("set", "yolo"):
        with zipfile.ZipFile(root / f"{name}.zip", "w") as archive:
            for path in sorted((root / name).rglob("*")):
                archive.write(path, path.relative_to(root))
    return root


class TestNear:
    @pytest.fixture(scope="class", autouse=True)
    def log(self, local):
        need_rig("object-store")
        with rigs.object_store(local) as log:
            yield log

    @pytest.mark.parametrize(
        "name", ["set", "set/", "set/cats/*.jpg", "shards", "shards/{000..001}.tar", "records", "set.zip", "set.zip/set/cats", "yolo", "yolo/data.yaml"]
    )  # fmt: skip
    def test_pixels_labels_and_keys_equal_those_of_the_local_copy(self, local, name):
        assert loaded(f"s3://data/{name}") == loaded(f"{local}/{name}")

    def test_thousands_of_keys_are_listed_in_pages_and_each_is_fetched_once(self, local, log):
        before = len(log.read_text().splitlines())
        assert loaded("s3://data/many") == loaded(local / "many")
        lines = log.read_text().splitlines()[before:]
        assert {line.split()[0] for line in lines} == {"GET"}
        assert sum(".jpg" in line and "list-type" not in line for line in lines) == 4200
        assert 5 < sum("list-type" in line for line in lines) < 20 and any(
            "start-after" in line for line in lines
        )

    @pytest.mark.parametrize("name", ["yolo", "yolo.zip"])
    def test_prepare_carries_labels_from_a_bucket(self, local, name):
        for source, out in ((f"s3://data/{name}", "far"), (local / name, "near")):
            feedbench("prepare", source, out, "--format", "resized", "--shorter", 64)
        far, near = (
            {path: content for path, content in contents(Path(out)).items() if path.name[0] != "."}
            for out in ("far", "near")
        )
        assert far == near and any(path.suffix == ".txt" for path in far)

    def test_prepare_resumes(self):
        for written in (44, 0):
            assert (
                f"wrote {written} images"
                in feedbench("prepare", "s3://data/set", "out", "--format", "tar").stdout
            )

    def test_wrong_keys_and_buckets_are_named(self, monkeypatch):
        assert "no such bucket" in refusal("probe", "s3://other")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
        assert "the secret key" in refusal("run", "s3://data/set")

    def test_a_run_stays_within_the_requests_that_it_announces(self, log):
        before = len(log.read_text().splitlines())
        done = feedbench("run", "s3://data/many", "--readers", "raw", "--seconds", 8, "--max-requests", 3000)
        listing, most = re.search(r"listing sent (\d+) .* at most ([\d,]+) ", done.stderr).groups()
        assert most == "3,000" and 1000 < len(log.read_text().splitlines()) - before - int(listing) <= 3000


class TestFarAndThrottled:
    """50 ms to the first byte, 20 MB/s on a connection, and 200 requests/s."""

    @pytest.fixture(scope="class", autouse=True)
    def log(self, local, small, lasting):
        need_rig("object-store")
        shutil.copytree(small, lasting / "far/set")
        shutil.copytree(local / "shards", lasting / "far/shards")
        with rigs.object_store(lasting / "far", 50, 20e6, 200) as log:
            yield log

    def test_the_probe_finds_the_rigs_settings(self):
        (probe,) = result_of("probe", "s3://data/shards", "--seconds", 10)["probes"]
        assert 50 <= probe["first_byte_ms"] < 100 and 10e6 < probe["connection_bytes_per_s"] < 25e6
        assert 140 < probe["iops"] < 240 and probe["limit"] == "cap"
        assert probe["bytes_per_s"] > 2 * probe["connection_bytes_per_s"]

    def test_a_throttle_is_named_and_what_would_lie_in_the_bucket_is_predicted(self):
        flags = ["--readers", "raw,tfrecord", "--seconds", 24, "--samples", 400, "--json", "r.json"]
        text = feedbench("run", "s3://data/set", *ONE_CASE, *flags).stdout
        result = strict_json(Path("r.json").read_text())
        row = rows(result)[0]
        assert (result["bottleneck"], row["images"], row["skipped"]) == ("iops", 400, 0)
        assert row["requests"] == 400 + row["retries"] and row["cache"] == "unproven"
        assert result["verdict"]["pytorch"]["bottleneck"] == "latency"
        assert "An epoch sends 1,600 requests" in " ".join(text.split())
        in_store = [one for one in result["advice"] if one["recipe"]["figures"].get("upload")]
        assert in_store and not any(one["measured"] for one in in_store)
        (copy,) = [one for one in result["advice"] if one["kind"] == "move"]
        assert copy["pays_after_epochs"] > 0.5

    def test_too_few_requests_in_flight_are_named(self):
        result = result_of("run", "s3://data/set", *ONE_CASE, "--depth", 2, "--seconds", 16, "--samples", 48)
        assert result["bottleneck"] == "latency"
        assert any(one["kind"] == "depth" and one["measured"] for one in result["advice"])
