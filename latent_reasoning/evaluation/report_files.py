"""The three files of a report on solvers, or of a comparison: results.json, results.md and accuracy.png."""

import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from latent_reasoning.modeling.core.checkpoint_files import read_json
from latent_reasoning.runtime.folders import replacing, write_json, write_text

INTERVAL = re.compile(r" \([\d.]+–[\d.]+\)")


def grouped(scores: list[Any], key: Callable[[Any], Any]) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for score in scores:
        groups[key(score)].append(score)
    return groups


def earlier_report(folder: Path, tables_of: Callable[[dict[str, Any]], str]) -> dict[str, Any] | None:
    """The folder's results.json. It is refused if a new report would replace a file that a user wrote or edited."""
    saved = read_json(folder / "results.json") if (folder / "results.json").exists() else None
    for file in filter(Path.exists, (folder / "results.md", folder / "accuracy.png")):
        if saved is None or (file.suffix == ".md" and _is_edited(file, tables_of(saved))):
            raise ValueError(f"{file} is not this evaluation's, and would be lost. Choose another `--output_dir`.")
    return saved


def write_report_files(folder: Path, record: dict[str, Any], tables: str, plot: Figure) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "results.md").unlink(missing_ok=True)  # after a kill, an earlier one would look like a user's
    write_json(folder / "results.json", record)
    write_text(folder / "results.md", tables)
    with replacing(folder / "accuracy.png") as draft:
        plot.savefig(draft, format="png", dpi=110)


def _is_edited(file: Path, tables: str) -> bool:
    """Intervals do not count, since reports of version 0.2 have them in fewer columns."""
    return INTERVAL.sub("", file.read_text("utf-8", "replace")) != INTERVAL.sub("", tables)
