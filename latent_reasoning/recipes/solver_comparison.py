"""Trains several solvers and evaluates them side by side: the FLM paper's Tables 1, 2 and 9.

A comparison holds `runs`, a mapping from names to options, and an `evaluation` section with a `Sweep`'s options.
A run's options lie over the comparison's other options, and those over the training recipe that `recipe` names.
"""

import dataclasses
from pathlib import Path
from typing import Any

from accelerate import PartialState

from latent_reasoning.data.bad_rows import BadRows
from latent_reasoning.evaluation.run_record import SOLVER_JOURNAL, SOLVERS, results_folder
from latent_reasoning.evaluation.solver_report import require_room, write_report
from latent_reasoning.evaluation.solver_sweep import Score, Sweep, evaluate_solver
from latent_reasoning.hub_cards.card import public_options
from latent_reasoning.modeling.core.options import require_choice
from latent_reasoning.recipes.methods import METHODS
from latent_reasoning.recipes.recipe import claim_output_dir, run_recipe
from latent_reasoning.recipes.recipe_files import find_recipe, overlaid, read_recipe
from latent_reasoning.recipes.run_folder import require_run_name
from latent_reasoning.recipes.solver_recipe import parse_solver_recipe, recipe_config, solver_class
from latent_reasoning.runtime.processes import is_main_process, join_processes, on_main

TRIED_ROWS = 20  # of each source, before training


class SharedBadRows(BadRows):
    """Every run reads the same files, and a bad row is reported once."""

    def _note(self, message: str) -> None:
        if message not in self.messages:
            super()._note(message)


def run_comparison(options: dict[str, Any], recipe_folder: Path, bad_rows: SharedBadRows | None = None) -> list[Score]:
    """Writes a model for each run and one report into `output_dir`. What is there already is not done again.

    As in `eval`, a test row that cannot be used is reported and left out. `bad_rows` collects these.
    """
    bad_rows = bad_rows or SharedBadRows(keep_going=True)
    runs = plan_runs(options, recipe_folder)
    for run_options, sweep in runs.values():  # a mistake should not wait for hours of training to be found
        task = recipe_config(*parse_solver_recipe(run_options)[:2]).task
        for source in sweep.data:
            sweep.read(str(source), task, bad_rows, min(sweep.limit or TRIED_ROWS, TRIED_ROWS))
    join_processes()
    with results_folder(Path(options["output_dir"]), SOLVERS):
        on_main(lambda: require_room(Path(options["output_dir"])))
        for run_options, _ in runs.values():
            claim_output_dir(run_options)
        for run_options, _ in runs.values():
            run_recipe(run_options)
        scores = [score for name, (run, sweep) in runs.items() for score in _score_run(name, run, sweep, bad_rows)]
        if not is_main_process():
            return []
        write_report(scores, Path(options["output_dir"]), {**public_options(options), "skipped": bad_rows.messages})
    return scores


def plan_runs(options: dict[str, Any], recipe_folder: Path) -> dict[str, tuple[dict[str, Any], Sweep]]:
    """Each run's training options and sweep."""
    shared = dict(options)
    runs, evaluation, folder = shared.pop("runs", None), shared.pop("evaluation", None) or {}, shared.get("output_dir")
    if not (runs and folder and all(isinstance(section, dict) for section in (runs, evaluation))):
        raise ValueError("A comparison needs an `output_dir` and `runs`, a mapping such as `FLM: {method: flm}`.")
    sweep, planned = Sweep.from_options(evaluation), {}
    for name, own in runs.items():
        require_run_name(name, own)
        run = overlaid(shared, own)
        if recipe := run.pop("recipe", None):
            run = overlaid(read_recipe(find_recipe(recipe, recipe_folder)), run)
        solver_class(run.get("method"))
        run["output_dir"] = str(Path(folder, str(name)))
        planned[str(name)] = run, _sweep_for(run, evaluation)
    solvers = [*(name for name in METHODS if METHODS[name].is_solver), *(run["method"] for run, _ in planned.values())]
    for sampler in sweep.samplers or []:
        require_choice("samplers", sampler, dict.fromkeys(s for name in solvers for s in solver_class(name).samplers))
    return planned


def _sweep_for(run: dict[str, Any], evaluation: dict[str, Any]) -> Sweep:
    """Keeps the samplers that the run's method has. Without `data`, a run is tested on its own source's test split."""
    recipe, model_options, _ = parse_solver_recipe(run)
    config = recipe_config(recipe, model_options)
    own, sweep = (
        solver_class(recipe.method).samplers_for(config),
        Sweep.from_options({"columns": recipe.columns, **evaluation}, config),
    )
    samplers = [name for name in sweep.samplers or own if name in own]
    if not samplers:
        raise ValueError(f"`samplers` holds none of {run['method']}'s: {', '.join(own)}.")
    if sweep.data:
        return dataclasses.replace(sweep, samplers=samplers)
    if Path(str(run.get("data"))).is_file() and not run.get("paper_split"):
        raise ValueError(f"{run['data']} is training data and has no test split: set `evaluation.data`.")
    return dataclasses.replace(
        sweep, samplers=samplers, data=[run.get("data", "")], paper_split=run.get("paper_split", False)
    )


def _score_run(name: str, run: dict[str, Any], sweep: Sweep, bad_rows: SharedBadRows) -> list[Score]:
    config = recipe_config(*parse_solver_recipe(run)[:2])
    parts = {part: getattr(config, part) for part in config.parts}  # a user's own come from the recipe's files
    model = solver_class(run["method"]).from_pretrained(run["output_dir"], **parts).to(PartialState().device)
    return evaluate_solver(model, sweep, name, Path(run["output_dir"], SOLVER_JOURNAL), bad_rows)
