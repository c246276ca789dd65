"""A comparison of thought models as JSON, a Markdown table and a plot. Each figure is the mean over the seeds.

A sweep has a plot of its own, of its first seed.
"""

import dataclasses
import itertools
import re
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path
from statistics import fmean
from typing import Any

from matplotlib.figure import Figure

from latent_reasoning.evaluation.intervals import wilson_interval
from latent_reasoning.evaluation.math_sweep import write_sweep
from latent_reasoning.evaluation.method_scores import MethodScore
from latent_reasoning.evaluation.report_files import earlier_report, grouped, write_report_files
from latent_reasoning.hub_cards.card import markdown_table, plain_markdown

INTERVAL = re.compile(r" \([\d.]+–[\d.]+\)")


def require_room(folder: Path) -> None:
    """Refuses a folder in which the report would replace a file that a user wrote or edited."""

    def tables(saved: dict[str, Any]) -> str:
        return method_tables([MethodScore(**score) for score in saved["methods"]])

    earlier_report(folder, tables, lambda saved: "".join(map(_as_in_version_0_2, tables(saved).splitlines(True))))


def write_method_report(scores: list[MethodScore], folder: Path, settings: dict[str, Any]) -> None:
    record = {"settings": settings, "methods": list(map(dataclasses.asdict, scores))}
    write_report_files(folder, record, method_tables(scores), plot_methods(scores))
    for number, runs in enumerate(_grouped(scores, swept=True).values()):
        for name, steps in runs.items():
            figures = {swept.partition("=")[2]: seeds[0].results for swept, seeds in _by_step(steps).items()}
            place = folder / "sweeps" / (f"{name}_{number + 1}" if number else name)
            place.mkdir(parents=True, exist_ok=True)
            write_sweep(str(steps[0].swept).partition("=")[0], figures, place)


def method_tables(scores: list[MethodScore]) -> str:
    """One for each test set, and one for its sweeps."""
    tables = []
    for data, runs in _grouped(scores).items():
        first = next(iter(runs.values()))[0]
        title = f"{plain_markdown(Path(data).name)}, {first.results['problems']:,} problems"
        rows = [{title: _name(seeds[0], first), **_cells(seeds)} for seeds in runs.values()]
        rows.append({title: "Always the commonest answer", "Accuracy, %": f"{100 * first.constant_guess:.1f}"})
        tables.append(_table(rows))
    for data, runs in _grouped(scores, swept=True).items():
        steps = [seeds for run in runs.values() for seeds in _by_step(run).values()]
        title = plain_markdown(Path(data).name)
        tables.append(_table([{title: plain_markdown(f"{s[0].name}, {s[0].swept}"), **_step_cells(s)} for s in steps]))
    return "\n".join(tables)


def plot_methods(scores: list[MethodScore]) -> Figure:
    """Accuracy against sequential steps, with a panel for each test set."""
    groups = _grouped(scores)
    figure = Figure(figsize=(4.5 * len(groups) + 2, 4), layout="constrained")
    for panel, (data, runs) in zip(figure.subplots(1, len(groups), squeeze=False)[0], groups.items(), strict=True):
        for name, seeds in runs.items():
            accuracy, low, high = _percent(seeds, _accuracy)
            errors = [[max(accuracy - low, 0)], [max(high - accuracy, 0)]]
            panel.errorbar(_steps(seeds), accuracy, errors, fmt="o", capsize=3, label=name)
        panel.axhline(100 * seeds[0].constant_guess, color="grey", linestyle=":", label="constant guess")
        panel.set_title(Path(data).name, parse_math=False)
        panel.set(xlabel="Sequential steps", ylabel="Accuracy (%)", xlim=(0, None), ylim=(-2, 102))
        panel.grid(alpha=0.3)
    figure.legend(*panel.get_legend_handles_labels(), loc="outside right upper")
    return figure


def _as_in_version_0_2(row: str) -> str:
    """Only a row's first share, the accuracy, has an interval there."""
    first = INTERVAL.search(row)
    return row[: first.end()] + INTERVAL.sub("", row[first.end() :]) if first else row


def _table(rows: list[dict[str, Any]]) -> str:
    """A column that no row fills is left out."""
    header = [column for column in dict.fromkeys(itertools.chain(*rows)) if any(row.get(column) for row in rows)]
    return markdown_table(header, *([row.get(column) or "" for column in header] for row in rows))


def _name(score: MethodScore, first: MethodScore) -> str:
    count = score.results["problems"]
    return plain_markdown(score.name) + ("" if count == first.results["problems"] else f", {count:,} problems")


def _step_cells(seeds: list[MethodScore]) -> dict[str, str | None]:
    results, k = [seed.results for seed in seeds], seeds[0].results["samples_per_problem"]
    spreads = [result["diversity"] for result in results if result["diversity"] is not None]
    return {
        "Problems": f"{results[0]['problems']:,}",
        "Samples": str(k),
        "Accuracy, %": _share_cell(seeds, _accuracy),
        "Any sample": _share_cell(seeds, _any_sample) if k > 1 else None,
        "Vote": _share_cell(seeds, lambda seed: seed.results["self_consistency"]) if k > 1 else None,
        "Diversity": f"{fmean(spreads):.3f}" if spreads else None,
        "Reasoning steps": f"{fmean(result['mean_thoughts'] for result in results):.1f}",
    }


def _cells(seeds: list[MethodScore]) -> dict[str, str | None]:
    k = seeds[0].results["samples_per_problem"]
    swapped = [seed for seed in seeds if seed.swapped is not None]
    return {
        "Accuracy, %": _share_cell(seeds, _accuracy),
        "By seed": ", ".join(f"{100 * _accuracy(seed):.1f}" for seed in seeds) if len(seeds) > 1 else None,
        f"pass@{k}": _share_cell(seeds, _any_sample) if k > 1 else None,
        "Thoughts swapped": _share_cell(swapped, attrgetter("swapped")) if swapped else None,
        "Tokens decoded, %": _mean_cell([seed.codec_reconstruction for seed in seeds], 100, ".1f"),
        "Lines decoded, %": _mean_cell([seed.codec_lines for seed in seeds], 100, ".1f"),
        "Reasoning steps": f"{fmean(seed.results['mean_thoughts'] for seed in seeds):.1f}",
        "With the answer": f"{_steps(seeds):.1f}",
        "Latency, ms": _mean_cell([seed.latency_seconds for seed in seeds], 1000, ".0f"),
        "Training FLOPs": f"{fmean(seed.training_flops for seed in seeds):.1e}",
    }


def _mean_cell(values: list[float | None], scale: int, form: str) -> str | None:
    known = [value for value in values if value is not None]
    return format(scale * fmean(known), form) if known else None


def _share_cell(seeds: list[MethodScore], share_of: Callable[[MethodScore], float]) -> str:
    return "{:.1f} ({:.1f}–{:.1f})".format(*_percent(seeds, share_of))


def _percent(seeds: list[MethodScore], share_of: Callable[[MethodScore], float]) -> tuple[float, float, float]:
    """A share of the problems, with its interval. That counts each problem once, as all seeds answer the same ones."""
    share, count = fmean(map(share_of, seeds)), seeds[0].results["problems"]
    low, high = wilson_interval(share * count, count)
    return 100 * share, 100 * low, 100 * high


def _accuracy(score: MethodScore) -> float:
    return score.results["accuracy"]


def _any_sample(score: MethodScore) -> float:
    return score.results["pass_at_k"][str(score.results["samples_per_problem"])]


def _steps(seeds: list[MethodScore]) -> float:
    return fmean(seed.results["mean_thoughts"] + seed.results["mean_answer_tokens"] for seed in seeds)


def _by_step(scores: list[MethodScore]) -> dict[str, list[MethodScore]]:
    return grouped(scores, lambda s: s.swept)


def _grouped(scores: list[MethodScore], swept: bool = False) -> dict[str, dict[str, list[MethodScore]]]:
    """By test set and then by run: the steps of sweeps, or else all other scores."""
    scores = [score for score in scores if bool(score.swept) == swept]
    return {data: grouped(group, lambda s: s.name) for data, group in grouped(scores, lambda s: s.data).items()}
