"""What every analysis returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from latent_reasoning.hub_cards.card import markdown_table, plain_markdown
from latent_reasoning.runtime.folders import replacing, write_json


@dataclass
class Report:
    """`rows` is a table, whose rows all have the same keys. A share is a fraction, and an interval is [low, high]."""

    name: str
    rows: list[dict[str, Any]]
    figure: Figure

    def markdown(self) -> str:
        return markdown_table(list(self.rows[0]), *(map(_cell, row.values()) for row in self.rows))

    def save(self, folder: str | Path, settings: dict[str, Any] | None = None) -> None:
        """Writes NAME.json and NAME.png."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        write_json(Path(folder, f"{self.name}.json"), {"settings": settings or {}, "rows": self.rows})
        with replacing(Path(folder, f"{self.name}.png")) as draft:
            self.figure.savefig(draft, format="png", dpi=110)


def panels(count: int, **options: Any) -> tuple[Figure, list[Any]]:
    figure = Figure(figsize=(4.2 * count + 0.6, 3.6), layout="constrained")
    return figure, list(figure.subplots(1, count, squeeze=False, **options)[0])


def draw_bars(panel: Any, rows: list[dict[str, Any]], label: str, value: str, scale: float = 1) -> None:
    """A bar for each row's `value`, with its `interval`."""
    errors = [[scale * abs(row["interval"][end] - row[value]) for row in rows] for end in (0, 1)]
    panel.bar([row[label] for row in rows], [scale * row[value] for row in rows], yerr=errors, capsize=4)


def _cell(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_cell, value))}]"
    if isinstance(value, float):
        return f"{value:.4g}"
    return "-" if value is None else plain_markdown("".join(c if c.isprintable() else " " for c in str(value)))
