"""`latent-reasoning eval`."""

import argparse
import dataclasses
import json
import tempfile
from pathlib import Path
from typing import Any

from rich.console import Console

from latent_reasoning.cli.loading import load_pipeline
from latent_reasoning.evaluation.math_run import MathRun, evaluate_math, regrade
from latent_reasoning.evaluation.solver_report import terminal_tables, write_report
from latent_reasoning.evaluation.solver_sweep import Sweep, evaluate_solver
from latent_reasoning.trainers.recipe_files import parse_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Also: --split test, --limit N, --batch_size N, --seed 0. For a solver: --num_steps 1 4 16, --samplers "
        "NAME..., --decodings greedy sampled, --paper_split, --num_timed 32. For an ATF model: --num_samples 16, "
        "--control swapped|noise, --columns, --single_answer, and any option of `generate`."
    )
    parser.add_argument("model", help="a folder, a Hub id or a bundled name; with --regrade, an earlier output folder")
    parser.add_argument("--data", nargs="+", help="names such as gsm8k or maze10, files or Hub ids")
    parser.add_argument("--output_dir", type=Path, help="where to write the results")
    parser.add_argument("--regrade", action="store_true", help="grade saved math answers again, without the model")
    parser.add_argument("--trust_remote_code", action="store_true", help="allow the folder's own code to run")


def run(args: argparse.Namespace, extra: list[str]) -> None:
    if args.regrade:
        if extra or args.data or args.output_dir:
            raise ValueError("`--regrade` takes only the folder of an earlier run.")
        print(json.dumps(regrade(Path(args.model)), indent=2))
        return
    if not args.data:
        raise ValueError("`eval` needs `--data`: a name such as gsm8k or maze10, a file or a Hub id.")
    model = load_pipeline(args.model, args.trust_remote_code).model
    (_evaluate_solver if hasattr(model, "samplers") else _evaluate_math)(model, args, parse_flags(extra))


def _evaluate_math(model: Any, args: argparse.Namespace, options: dict[str, Any]) -> None:
    if len(args.data) > 1:
        raise ValueError("An ATF model is evaluated on one `--data` at a time.")
    math_run = MathRun.from_options({**options, "data": args.data[0]})
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(evaluate_math(model, math_run, args.output_dir or Path(scratch)), indent=2))


def _evaluate_solver(model: Any, args: argparse.Namespace, options: dict[str, Any]) -> None:
    sweep = Sweep.from_options({**options, "data": args.data})
    if args.output_dir:
        args.output_dir.mkdir(parents=True, exist_ok=True)  # a bad path should fail before the work, not after it
    scores = evaluate_solver(model, sweep)
    Console().print(*terminal_tables(scores))
    if args.output_dir:
        machine = {"device": str(model.device), "dtype": str(model.dtype)}
        write_report(scores, args.output_dir, {"model": args.model, **dataclasses.asdict(sweep), **machine})
