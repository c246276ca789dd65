"""Evaluations that differ in one option, with their plot (the ATF paper's Figure 3 and Tables 2, 4, 7, 8 and 11)."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from latent_reasoning.evaluation.math_run import MathRun, evaluate_math
from latent_reasoning.modeling.core.checkpoint_files import read_json
from latent_reasoning.runtime.folders import replacing, write_json
from latent_reasoning.runtime.processes import is_main_process


def sweep_steps(sweep: object) -> dict[Any, dict[str, Any]]:
    """For an option's name and then its values, the options of each step, by a label such as `stop_margin=8`."""
    if not isinstance(sweep, list) or len(sweep) < 2:
        raise ValueError("A `sweep` is an option and then its values, such as `stop_margin`, 0 and 8.")
    name, *values = sweep
    alone = {"do_sample": None} if name == "temperature" else {}  # 0 is then greedy text, as in the paper
    return {f"{name}={value}": {str(name): value, **alone} for value in values}


def sweep_math(
    model: Any, tokenizer: Any, options: dict[str, Any], name: str, values: list[Any], folder: Path
) -> dict[str, dict[str, Any]]:
    """One record for each value of the option `name`, in a folder of its own."""
    runs = {label: MathRun.from_options(options | step) for label, step in sweep_steps([name, *values]).items()}
    _require_room(folder, name, list(map(str, values)))
    results = {
        label.removeprefix(f"{name}="): evaluate_math(model, tokenizer, run, folder / quote(label, safe="="))
        for label, run in runs.items()
    }
    if is_main_process():
        write_sweep(name, results, folder)
    return results


def write_sweep(name: str, results: dict[str, dict[str, Any]], folder: Path) -> None:
    """Writes sweep.json and sweep.png. The values are evenly spaced, in the order given."""
    write_json(folder / "sweep.json", {name: results})
    labels, runs = [value.replace("$", r"\$") for value in results], list(results.values())
    is_sampled = any(run["samples_per_problem"] > 1 for run in runs)
    figure = Figure(figsize=(11 if is_sampled else 7.5, 3.2), layout="constrained")
    scores, thinking, *last = figure.subplots(1, 3 if is_sampled else 2)
    scores.plot(labels, [100 * run["accuracy"] for run in runs], "o-", label="pass@1")
    scores.fill_between(labels, *([100 * run["accuracy_interval"][end] for run in runs] for end in (0, 1)), alpha=0.2)
    if is_sampled:
        _plot_coverage(last[0], name, labels, runs)
        scores.plot(labels, [100 * max(run["pass_at_k"].values()) for run in runs], "s-", label="any sample")
        scores.plot(labels, [100 * run["self_consistency"] for run in runs], "^--", label="vote")
    if "reconstruction_accuracy" in runs[0]:
        scores.plot(labels, [100 * run["reconstruction_accuracy"] for run in runs], "x:", label="reconstruction")
    scores.set(xlabel=name, ylabel="% right")
    scores.legend()
    thinking.plot(labels, [run["mean_thoughts"] for run in runs], "o-")
    thinking.set(xlabel=name, ylabel="thinking length", ylim=(0, 1 + max(run["mean_thoughts"] for run in runs)))
    if any(run["diversity"] is not None for run in runs):
        spread = thinking.twinx()
        spread.plot(labels, [run["diversity"] for run in runs], "s--", color="tab:red")
        spread.set(ylabel="diversity (dashed)", ylim=(0, None))
    with replacing(folder / "sweep.png") as draft:
        figure.savefig(draft, format="png", dpi=100)


def _plot_coverage(panel: Axes, name: str, labels: list[str], runs: list[dict[str, Any]]) -> None:
    for label, run in zip(labels, runs, strict=True):
        shares = run["pass_at_k"]
        panel.plot(list(map(int, shares)), [100 * share for share in shares.values()], "o-", label=label)
    panel.set(xlabel="k", ylabel="pass@k, %")
    panel.set_xscale("log", base=2)
    panel.xaxis.set_major_formatter("{x:g}")
    panel.legend(title=name)


def _require_room(folder: Path, name: str, values: list[str]) -> None:
    """A sweep may gain values. The records of those that it had check its other settings."""
    if not any((folder / file).exists() for file in ("sweep.json", "sweep.png")):
        return
    saved = read_json(folder / "sweep.json") if (folder / "sweep.json").exists() else {}
    if list(saved) != [name] or not isinstance(saved[name], dict) or not saved[name].keys() <= set(values):
        raise ValueError(f"{folder} holds another sweep, which would be lost. Choose another `--output_dir`.")
