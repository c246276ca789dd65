"""Solvers' scores as a terminal table, JSON, a Markdown table laid out like the paper's, and a plot."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter
from rich.table import Table
from rich.text import Text

from latent_reasoning.evaluation.report_files import earlier_report, grouped, write_report_files
from latent_reasoning.evaluation.solver_sweep import Score
from latent_reasoning.hub_cards.card import markdown_table, plain_markdown

MARKERS = "osD^v<>"


def require_room(folder: Path, settings: dict[str, Any] | None = None) -> None:
    """Refuses a folder in which `write_report` would replace a user's file, or scores with other `settings`."""
    saved = earlier_report(folder, lambda saved: markdown_tables([Score(**score) for score in saved["scores"]]))
    asked = json.loads(json.dumps(settings or {}, default=str))
    if saved and (changed := [name for name, value in asked.items() if saved["settings"].get(name) != value]):
        raise ValueError(
            f"{folder} holds an evaluation with other {', '.join(changed)}. Choose another `--output_dir`."
        )


def write_report(scores: list[Score], folder: Path, settings: dict[str, Any]) -> None:
    record = {"settings": settings, "scores": list(map(dataclasses.asdict, scores))}
    write_report_files(folder, record, markdown_tables(scores), plot_accuracy(scores))


def terminal_tables(scores: list[Score]) -> list[Table]:
    """A table for each model on each source, with every metric."""
    tables = []
    for (model, data), group in grouped(scores, lambda s: (s.model, s.data)).items():
        title = Text(f"{model} on {data} ({group[0].num_examples} examples)")
        table = Table("sampler", "decoding", title=title, box=None, padding=(0, 0, 0, 1))
        for header in ("N", "evals", "sequence %", "cell %", "exact %", "ms"):
            table.add_column(header, justify="right", no_wrap=True)
        for s in group:
            counts = [str(s.num_steps or "-"), f"{s.num_evaluations:.0f}"]
            others = [_scaled(s.cell_accuracy), _scaled(s.exact_match), _scaled(s.latency_seconds, 1000)]
            table.add_row(s.sampler, s.decoding, *counts, _accuracy(s), *others)
        tables.append(table)
    return tables


def markdown_tables(scores: list[Score]) -> str:
    """Sequence accuracy in percent with its interval: a row for each method and a column for each step count."""
    lines = []
    for data, group in grouped(scores, lambda s: s.data).items():
        steps = sorted({s.num_steps for s in group if s.num_steps}) or [1]
        header, rows = ["Model", "Parameters", "Sampler", "Decoding", *(f"N = {n}" for n in steps)], []
        for (model, sampler, decoding), row in grouped(group, lambda s: (s.model, s.sampler, s.decoding)).items():
            cells = {s.num_steps or steps[0]: _accuracy(s) for s in row}
            labels = plain_markdown(model), f"{row[0].num_parameters:,}", sampler, decoding
            rows.append([*labels, *(cells.get(n, "") for n in steps)])
        lines += [f"## {plain_markdown(data)}, {group[0].num_examples} examples", "", markdown_table(header, *rows)]
    return "\n".join(lines)


def plot_accuracy(scores: list[Score]) -> Figure:
    """Sequence accuracy against network evaluations: a row of panels for each source, a column for each decoding."""
    sources, decodings = (list(grouped(scores, key)) for key in (lambda s: s.data, lambda s: s.decoding))
    methods = list(grouped(scores, lambda s: (s.model, s.sampler)))
    figure = Figure(figsize=(4.5 * len(decodings) + 2.2, 4 * len(sources)), layout="constrained")
    panels = figure.subplots(len(sources), len(decodings), squeeze=False, sharey="row")
    handles = {}
    for (data, decoding, *method), line in grouped(scores, lambda s: (s.data, s.decoding, s.model, s.sampler)).items():
        panel, index = panels[sources.index(data), decodings.index(decoding)], methods.index(tuple(method))
        evaluations = [s.num_evaluations for s in line]
        style = {"color": f"C{index % 10}", "marker": MARKERS[index % len(MARKERS)], "markersize": 4}
        (handles[", ".join(method)],) = panel.plot(evaluations, [100 * s.sequence_accuracy for s in line], **style)
        low, high = ([100 * s.interval[end] for s in line] for end in (0, 1))
        panel.fill_between(evaluations, low, high, color=style["color"], alpha=0.12, linewidth=0)
        panel.set_title(f"{Path(data).name}, {decoding}", parse_math=False)
        panel.set_xscale("log", base=2)
        panel.xaxis.set_major_formatter(ScalarFormatter())
        panel.set(xlabel="Network evaluations", ylabel="Sequence accuracy (%)")
        panel.grid(alpha=0.3)
    for text in figure.legend(handles.values(), handles, loc="outside right upper").get_texts():
        text.set_parse_math(False)
    return figure


def _accuracy(score: Score) -> str:
    return f"{_scaled(score.sequence_accuracy)} ({_scaled(score.interval[0])}–{_scaled(score.interval[1])})"


def _scaled(value: float | None, factor: int = 100) -> str:
    return "-" if value is None else f"{factor * value:.1f}"
