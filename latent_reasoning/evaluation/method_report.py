"""A comparison of thought models as JSON, a Markdown table and a plot. Each figure is the mean over the seeds."""

import dataclasses
from pathlib import Path
from statistics import fmean
from typing import Any

from matplotlib.figure import Figure

from latent_reasoning.evaluation.intervals import wilson_interval
from latent_reasoning.evaluation.method_scores import MethodScore
from latent_reasoning.evaluation.report_files import earlier_report, grouped, write_report_files
from latent_reasoning.hub_cards.card import markdown_table, plain_markdown


def require_room(folder: Path) -> None:
    """Refuses a folder in which the report would replace a file that a user wrote or edited."""
    earlier_report(folder, lambda saved: method_tables([MethodScore(**score) for score in saved["methods"]]))


def write_method_report(scores: list[MethodScore], folder: Path, settings: dict[str, Any]) -> None:
    record = {"settings": settings, "methods": list(map(dataclasses.asdict, scores))}
    write_report_files(folder, record, method_tables(scores), plot_methods(scores))


def method_tables(scores: list[MethodScore]) -> str:
    """One for each test set. A column that no run has is left out."""
    tables = []
    for data, runs in _grouped(scores).items():
        first = next(iter(runs.values()))[0]
        title = f"{plain_markdown(Path(data).name)}, {first.results['problems']:,} problems"
        rows = [{title: plain_markdown(name), **_cells(seeds)} for name, seeds in runs.items()]
        rows.append({title: "Always the commonest answer", "Accuracy, %": f"{100 * first.constant_guess:.1f}"})
        header = [column for column in rows[0] if any(row.get(column) for row in rows)]
        tables.append(markdown_table(header, *([row.get(column) or "" for column in header] for row in rows)))
    return "\n".join(tables)


def plot_methods(scores: list[MethodScore]) -> Figure:
    """Accuracy against sequential steps, with a panel for each test set."""
    groups = _grouped(scores)
    figure = Figure(figsize=(4.5 * len(groups) + 2, 4), layout="constrained")
    for panel, (data, runs) in zip(figure.subplots(1, len(groups), squeeze=False)[0], groups.items(), strict=True):
        for name, seeds in runs.items():
            accuracy, low, high = _accuracy(seeds)
            errors = [[max(accuracy - low, 0)], [max(high - accuracy, 0)]]
            panel.errorbar(_steps(seeds), accuracy, errors, fmt="o", capsize=3, label=name)
        panel.axhline(100 * seeds[0].constant_guess, color="grey", linestyle=":", label="constant guess")
        panel.set_title(Path(data).name, parse_math=False)
        panel.set(xlabel="Sequential steps", ylabel="Accuracy (%)", xlim=(0, None), ylim=(-2, 102))
        panel.grid(alpha=0.3)
    figure.legend(*panel.get_legend_handles_labels(), loc="outside right upper")
    return figure


def _cells(seeds: list[MethodScore]) -> dict[str, str | None]:
    accuracies, k = [100 * seed.results["accuracy"] for seed in seeds], seeds[0].results["samples_per_problem"]
    swapped = [seed.swapped for seed in seeds if seed.swapped is not None]
    latencies = [seed.latency_seconds for seed in seeds if seed.latency_seconds is not None]
    return {
        "Accuracy, %": "{:.1f} ({:.1f}–{:.1f})".format(*_accuracy(seeds)),
        "By seed": ", ".join(f"{accuracy:.1f}" for accuracy in accuracies) if len(seeds) > 1 else None,
        f"pass@{k}": f"{100 * fmean(seed.results['pass_at_k'][str(k)] for seed in seeds):.1f}" if k > 1 else None,
        "Thoughts swapped": f"{100 * fmean(swapped):.1f}" if swapped else None,
        "Reasoning steps": f"{fmean(seed.results['mean_thoughts'] for seed in seeds):.1f}",
        "With the answer": f"{_steps(seeds):.1f}",
        "Latency, ms": f"{1000 * fmean(latencies):.0f}" if latencies else None,
        "Training FLOPs": f"{fmean(seed.training_flops for seed in seeds):.1e}",
    }


def _accuracy(seeds: list[MethodScore]) -> tuple[float, float, float]:
    """In percent, with its interval. That counts each problem once, since all seeds answer the same ones."""
    share, count = fmean(seed.results["accuracy"] for seed in seeds), seeds[0].results["problems"]
    low, high = wilson_interval(share * count, count)
    return 100 * share, 100 * low, 100 * high


def _steps(seeds: list[MethodScore]) -> float:
    return fmean(seed.results["mean_thoughts"] + seed.results["mean_answer_tokens"] for seed in seeds)


def _grouped(scores: list[MethodScore]) -> dict[str, dict[str, list[MethodScore]]]:
    return {data: grouped(group, lambda s: s.name) for data, group in grouped(scores, lambda s: s.data).items()}
