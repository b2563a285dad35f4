"""python notebook.py JOB DATA RESULT: runs that job of jobs.py in a real kernel, under %%feedbench."""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

job, data, result = sys.argv[1:]
cells = [
    "%load_ext feedbench\nimport jobs, pathlib",
    f"%%feedbench seen\njobs.{job}(pathlib.Path({data!r}))",
    f"seen.save({result!r})",
]
notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
NotebookClient(notebook, resources={"metadata": {"path": Path(__file__).parent}}).execute()
print("".join(output.get("text", "") for output in notebook.cells[1].outputs))
