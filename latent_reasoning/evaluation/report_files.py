"""The three files of a report on solvers, or of a comparison: results.json, results.md and accuracy.png."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from latent_reasoning.modeling.core.checkpoint_files import read_json
from latent_reasoning.runtime.folders import replacing, write_json, write_text


def grouped(scores: list[Any], key: Callable[[Any], Any]) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for score in scores:
        groups[key(score)].append(score)
    return groups


def earlier_report(folder: Path, *layouts: Callable[[dict[str, Any]], str]) -> dict[str, Any] | None:
    """The folder's results.json. It is refused if a new report would replace a file that a user wrote or edited.

    Each of the `layouts` makes of results.json a text that results.md may have.
    """
    saved = read_json(folder / "results.json") if (folder / "results.json").exists() else None
    for file in filter(Path.exists, (folder / "results.md", folder / "accuracy.png")):
        own = (layout(saved) for layout in layouts if saved is not None)
        if saved is None or (file.suffix == ".md" and file.read_text("utf-8", "replace") not in own):
            raise ValueError(f"{file} is not this evaluation's, and would be lost. Choose another `--output_dir`.")
    return saved


def write_report_files(folder: Path, record: dict[str, Any], tables: str, plot: Figure) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "results.md").unlink(missing_ok=True)  # after a kill, an earlier one would look like a user's
    write_json(folder / "results.json", record)
    write_text(folder / "results.md", tables)
    with replacing(folder / "accuracy.png") as draft:
        plot.savefig(draft, format="png", dpi=110)
