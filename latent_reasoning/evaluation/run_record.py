"""An evaluation's folder: its settings, and its samples as they are produced, so that a killed run can continue."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from latent_reasoning.evaluation.reasoners import in_effect
from latent_reasoning.modeling.core.checkpoint_files import read_json
from latent_reasoning.runtime.folders import locked, write_json
from latent_reasoning.runtime.journal import Journal
from latent_reasoning.runtime.processes import on_main

RECORD_VERSION = 1
SETTINGS, SAMPLES, RESULTS = "settings.json", "samples.jsonl", "results.json"
SOLVER_JOURNAL = "_answered.jsonl"
MATH, SOLVER, SOLVERS, THOUGHT_MODELS = (
    "a math evaluation",
    "a solver's evaluation",
    "a comparison of solvers",
    "a comparison of thought models",
)


class RunRecord:
    """`samples` has a line for each sample, and an entry for each problem."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.settings = read_json(folder / SETTINGS)
        if "format_version" not in self.settings:
            raise ValueError(f"{folder} holds a {SETTINGS} that is not an evaluation's. Choose another folder.")
        if self.settings["format_version"] > RECORD_VERSION:
            raise ValueError(f"{folder} was written by a newer release. Upgrade latent-reasoning.")
        self.samples = Journal(folder / SAMPLES, self.settings["num_samples"])

    @classmethod
    def claim(cls, folder: Path, settings: dict[str, Any]) -> "RunRecord":
        """Starts a record, or reopens one that has these settings. A record cut off in mid-problem is trimmed."""
        settings = json.loads(json.dumps({"format_version": RECORD_VERSION, **settings}))
        work = [name for name in (SAMPLES, RESULTS) if (folder / name).exists() and (folder / name).stat().st_size]
        if (folder / SETTINGS).exists():
            cls(folder)  # refuses a file that is not a record's
        elif work:
            raise ValueError(f"{folder} holds a {work[0]} without its {SETTINGS}. Choose another folder.")
        if not work:
            write_json(folder / SETTINGS, settings)
        record = cls(folder)
        saved, asked = in_effect(record.settings), in_effect(settings)  # 0.2.0 recorded only what was set
        if changed := sorted(name for name in saved | asked if saved.get(name) != asked.get(name)):
            raise ValueError(f"{folder} holds a run with other settings ({', '.join(changed)}). Choose another folder.")
        record.samples.open()
        return record

    def read_results(self) -> dict[str, Any]:
        return read_json(self.folder / RESULTS) if (self.folder / RESULTS).exists() else {}

    def write_results(self, results: dict[str, Any]) -> None:
        write_json(self.folder / RESULTS, results)


@contextmanager
def results_folder(folder: Path, kind: str) -> Iterator[None]:
    """Locks the folder. Every kind of evaluation writes a results.json, so it serves one kind, finished or not."""
    with ExitStack() as lock:
        on_main(lambda: lock.enter_context(locked(folder)))
        if (found := on_main(lambda: _kind_in(folder))) not in (None, kind):
            raise ValueError(f"{folder} holds {found}, which {kind} would overwrite. Choose another `--output_dir`.")
        yield


def _kind_in(folder: Path) -> str | None:
    if (folder / SETTINGS).exists() and (folder / SAMPLES).exists():
        return MATH
    if not (folder / RESULTS).exists():
        return SOLVER if (folder / SOLVER_JOURNAL).exists() else None
    try:
        results = read_json(folder / RESULTS)
    except ValueError:
        results = {}
    if "scores" in results and "settings" in results:
        return SOLVERS if "runs" in results["settings"] else SOLVER
    if "methods" in results and "settings" in results:
        return THOUGHT_MODELS
    return MATH if "pass_at_k" in results else f"a {RESULTS} that is damaged, or not an evaluation's"
