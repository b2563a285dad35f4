import os
import shutil
import tempfile
from pathlib import Path

import pytest
import rigs
from helpers import feedbench, need_rig
from mock_store import bucket, objects_in
from object_sets import write_set

os.environ["FEEDBENCH_CACHE"] = os.environ.get("XDG_CACHE_HOME", f"{Path.home()}/.cache") + "/feedbench"

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"


def folder_on_disk():
    """Readable by everybody, and not in /tmp, which is often memory."""
    folder = Path(tempfile.mkdtemp(prefix="feedbench-test-", dir="/var/tmp"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


work = pytest.fixture(folder_on_disk, name="work")
lasting = pytest.fixture(folder_on_disk, name="lasting", scope="session")


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch, lasting):
    (lasting / "cache").mkdir(exist_ok=True)
    monkeypatch.setenv("XDG_CACHE_HOME", str(lasting / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def photos(lasting):
    feedbench("synth", lasting / "photos/set", "--count", 200)
    return lasting / "photos/set"


@pytest.fixture(scope="session")
def small(lasting, photos):
    """1,600 files of about 20 kB."""
    feedbench("prepare", photos, lasting / "resized", "--format", "resized")
    for copy in range(8):
        shutil.copytree(lasting / "resized", lasting / f"small/set/{copy}")
    return lasting / "small/set"


@pytest.fixture(scope="module")
def slow_disk(small):
    """`small` as set/, at 500 IOPS and 60 MB/s."""
    need_rig("cloud-disk")
    # No other disk is of its size, by which the one below an overlay is found.
    with rigs.cloud_disk(small.parent, 500, 60e6, spare_mib=6000) as disk:
        yield disk


@pytest.fixture(scope="session")
def local(tmp_path_factory):
    return write_set(tmp_path_factory.mktemp("objects"))


@pytest.fixture
def store(local):
    """A mock bucket that holds `local`."""
    with bucket(objects_in(local)) as mock:
        yield mock
