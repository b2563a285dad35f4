"""The mock of the Hub is what huggingface_hub takes it for, and a Loader reads the same from it."""

import sys

import feedbench
import pyarrow as pa
import pytest
from format_sets import write_parquet
from helpers import encoded, picture, run
from mock_hub import DATA, TOKEN, hub_of

THEIRS = """
import sys, huggingface_hub, pyarrow.parquet as pq
files = huggingface_hub.HfFileSystem()
print([label for path in files.glob(sys.argv[1]) for label in pq.read_table(files.open(path))["label"].to_pylist()])
"""


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_private_set_of_parquet_files_in_pages(tmp_path, monkeypatch):
    files = {}
    for number in range(5):
        write_parquet(
            pa.table({"image": [encoded(picture(seed=number))], "label": [number]}), tmp_path / "a.parquet"
        )
        files[f"data/train-{number}.parquet"] = (tmp_path / "a.parquet").read_bytes()
    with hub_of(files) as hub, monkeypatch.context() as patch:
        hub.access, hub.page_entries = "private", 2
        patch.setenv("HF_TOKEN", TOKEN)
        ((_, labels),) = feedbench.Loader(DATA, shuffle=False)
        theirs = run(sys.executable, "-c", THEIRS, f"{DATA}@main/data/*.parquet").stdout
    assert theirs == f"{labels.tolist()}\n" == "[0, 1, 2, 3, 4]\n"
