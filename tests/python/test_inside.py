"""`with feedbench.watch():` and `%%feedbench`."""

import base64
import os
import re
import sys

import feedbench
import nbformat
import pytest
import torch
from helpers import feedbench as command
from nbclient import NotebookClient
from torch.utils.data import DataLoader, TensorDataset, dataloader

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded")

CELLS = [
    """%load_ext feedbench
import time, torch, feedbench
class Slow(torch.utils.data.Dataset):
    def __len__(self):
        return 160
    def __getitem__(self, index):
        time.sleep(0.02)
        return torch.zeros(3, 8, 8), 0
loader = torch.utils.data.DataLoader(Slow(), 4, num_workers=2)""",
    """%%feedbench first
count = 0
for images, _ in loader:
    count += len(images)
count""",
    """with feedbench.watch() as second:
    for images, _ in loader:
        time.sleep(0.01)""",
    "%%feedbench\n1 / 0",
    "print(first.bottleneck, second.bottleneck, count, second.data['advice'][0]['kind'])",
]


@pytest.mark.measures
def test_a_notebook_shows_the_verdict_and_its_charts():
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    NotebookClient(notebook, allow_errors=True).execute()
    _, magic, block, failing, last = (cell.outputs for cell in notebook.cells)
    assert magic[1].data["text/plain"] == "160"
    for shown in (magic[0].data, block[0].data):
        assert "Training waited for data" in shown["text/plain"] and "Training waited" in shown["text/html"]
        charts = re.findall(r"svg\+xml;base64,([^\"]+)", shown["text/html"])
        assert len(charts) == 2 and all(b"<svg" in base64.b64decode(chart) for chart in charts)
    assert [output.output_type for output in failing] == ["display_data", "error"]
    assert failing[1].ename == "ZeroDivisionError"
    assert last[0].get("text") == "latency latency 160 workers\n", block[0].data["text/plain"]


def pictures():
    return TensorDataset(torch.zeros(48, 3, 8, 8))


def test_it_leaves_the_program_as_it_was_and_saves_what_the_command_does(capsys):
    def state():
        methods = [
            dict(vars(kind)) for kind in (DataLoader, dataloader._BaseDataLoaderIter, feedbench.Loader)
        ]
        return methods, dict(os.environ), list(sys.meta_path), torch.get_rng_state().tolist()

    loader = DataLoader(pictures(), 4, generator=torch.Generator())
    list(loader)
    before = state()
    with pytest.raises(KeyboardInterrupt), feedbench.watch() as seen:
        list(loader)
        with pytest.raises(AttributeError, match="after its block"):
            _ = seen.data
        with pytest.raises(feedbench.UsageError, match="already inside"), feedbench.watch():
            pass
        raise KeyboardInterrupt
    assert state() == before and isinstance(seen, feedbench.Measurement)
    assert seen.images_per_s == seen.data["watched"]["training"]["images_per_s"]
    printed = capsys.readouterr()
    assert printed.out == "" and "Your training" in printed.err
    seen.save("a.json")
    assert "Your training" in command("report", "a.json").stdout


def test_it_sees_into_spawned_workers_and_times_older_ones():
    spawning = DataLoader(pictures(), 4, num_workers=1, multiprocessing_context="spawn")
    older = DataLoader(pictures(), 4, num_workers=1, persistent_workers=True)
    list(older)
    for loader in (spawning, older):
        with feedbench.watch(show=False) as seen:
            list(loader)
        training = seen.data["watched"]["training"]
        assert training["batch"] == 4 and bool(training["steps"]) == (loader is spawning)
