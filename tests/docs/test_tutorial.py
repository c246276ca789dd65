"""The tutorial's notebook, at its full size, in a real kernel."""

import json
import os
import re
import runpy
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
NOTEBOOK = DOCS / "tutorial.ipynb"


def test_the_notebook_is_not_stale():
    written = runpy.run_path(str(DOCS / "make_notebook.py"))["notebook"]()
    assert NOTEBOOK.read_text(encoding="utf-8") == written, "run `make docs`"


@pytest.mark.slow
def test_the_notebook_trains_both_models_and_shows_their_pages(tmp_path, monkeypatch):
    nbclient = pytest.importorskip("nbclient", reason="`make test-slow` installs it")
    notebook = pytest.importorskip("nbformat").read(NOTEBOOK, as_version=4)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    nbclient.execute(notebook, cwd=tmp_path)

    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    printed = ["".join(output.get("text", "") for output in cell.outputs) for cell in cells]
    assert "35222226  (num_thoughts" in printed[0]
    for cell, text in zip(cells, printed, strict=True):
        assert all(line in text.splitlines() for line in re.findall(r"(?m)^print\(.*\)  # (.*)", cell.source)), text
    shown = [output.get("data", {}).get("text/html", "") for cell in cells for output in cell.outputs]
    assert sum(page.startswith("<iframe") for page in shown) == 2

    own, swapped, sorting = (
        json.loads((tmp_path / "runs" / name / "results.json").read_text())
        for name in ("sums_test", "sums_swapped", "sorting_test")
    )
    assert own["accuracy"] > 0.9 and swapped["accuracy"] < 0.25
    assert max(score["sequence_accuracy"] for score in sorting["scores"]) > 0.9
