"""What `latent-reasoning eval` does for each family of models: from its options to a report."""

import dataclasses
import json
import tempfile
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.table import Table
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from latent_reasoning.data.bad_rows import BadRows
from latent_reasoning.evaluation.math_card import add_to_card
from latent_reasoning.evaluation.math_run import MathRun, evaluate_math
from latent_reasoning.evaluation.math_sweep import sweep_math
from latent_reasoning.evaluation.reasoners import greedy_unless_asked
from latent_reasoning.evaluation.run_record import SOLVER, SOLVER_JOURNAL, results_folder
from latent_reasoning.evaluation.solver_report import require_room, terminal_tables, write_report
from latent_reasoning.evaluation.solver_sweep import Sweep, evaluate_solver
from latent_reasoning.modeling.core.portable import weights_digest
from latent_reasoning.modeling.solvers.solver import SequenceSolver
from latent_reasoning.modeling.thoughts.thought_model import is_thought_model
from latent_reasoning.runtime.processes import is_main_process, on_main


@dataclass
class Request:
    """`model` is the name or folder that the model came from."""

    model: str
    data: list[str]
    output_dir: Path | None
    options: dict[str, Any]


@dataclass
class Report:
    """What to show, and the rows that had to be left out."""

    shown: list[str] | list[Table]
    skipped: list[str]


def score_math(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, request: Request) -> Report:
    if len(request.data) > 1:
        raise ValueError("Math is evaluated on one `--data` at a time.")
    options = {**request.options, "data": request.data[0]}
    if (sweep := options.pop("sweep", None)) is not None:
        if not isinstance(sweep, list) or request.output_dir is None:
            raise ValueError("A sweep is written `--sweep OPTION VALUE... --output_dir FOLDER`.")
        runs = sweep_math(model, tokenizer, options, str(sweep[0]), sweep[1:], request.output_dir)
        return Report([json.dumps(runs, indent=2)], [row for run in runs.values() for row in run.get("skipped", [])])
    name_on_card = options.pop("name_on_card", None)
    math_run = MathRun.from_options(options)
    is_repeated = math_run.num_samples > 1 and not is_thought_model(model) and not options.get("soft_thinking")
    if is_repeated and "do_sample" not in options and not greedy_unless_asked(options)["do_sample"]:
        raise ValueError("A text model's greedy samples are all the same: with `--num_samples`, give `--do_sample`.")
    with tempfile.TemporaryDirectory() as scratch:
        results = evaluate_math(model, tokenizer, math_run, request.output_dir or Path(scratch))
    if is_main_process() and not options.get("control") and "skipped" not in results:
        add_to_card(Path(request.model), math_run, results, name_on_card)
    return Report([json.dumps(results, indent=2)], results.get("skipped", []))


def score_solver(model: SequenceSolver, tokenizer: PreTrainedTokenizerBase, request: Request) -> Report:
    sweep = Sweep.from_options({**request.options, "data": request.data}, model.config)
    bad_rows = BadRows(keep_going=True)
    folder = request.output_dir
    settings = {"weights": weights_digest(model), **dataclasses.asdict(sweep)}
    with results_folder(folder, SOLVER) if folder else nullcontext():
        if folder:
            on_main(lambda: require_room(folder, settings))
        scores = evaluate_solver(model, sweep, journal_file=folder and folder / SOLVER_JOURNAL, bad_rows=bad_rows)
        if folder and is_main_process():
            circumstances = {"device": str(model.device), "dtype": str(model.dtype), "skipped": bad_rows.messages}
            write_report(scores, folder, {"model": request.model, **settings, **circumstances})
            (folder / SOLVER_JOURNAL).unlink()
    return Report(terminal_tables(scores), bad_rows.messages)
