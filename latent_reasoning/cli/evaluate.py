"""`latent-reasoning eval`."""

import argparse
import dataclasses
from pathlib import Path

from rich.console import Console

from latent_reasoning.cli.loading import load_pipeline
from latent_reasoning.evaluation.solver_report import terminal_tables, write_report
from latent_reasoning.evaluation.solver_sweep import Sweep, evaluate_solver
from latent_reasoning.trainers.recipe_files import parse_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Also: --num_steps 1 4 16, --samplers NAME..., --decodings greedy sampled, --split test, --paper_split, "
        "--limit N, --batch_size 64, --num_timed 32, --seed 0."
    )
    parser.add_argument("model", help="a folder, a Hub id or a bundled name")
    parser.add_argument("--data", nargs="+", required=True, help="generators such as maze10, files or Hub ids")
    parser.add_argument("--output_dir", type=Path, help="where to write results.json, results.md and accuracy.png")
    parser.add_argument("--trust_remote_code", action="store_true", help="allow the folder's own code to run")


def run(args: argparse.Namespace, extra: list[str]) -> None:
    sweep = Sweep.from_options({**parse_flags(extra), "data": args.data})
    model = load_pipeline(args.model, args.trust_remote_code).model
    if not hasattr(model, "samplers"):
        raise ValueError(f"`eval` measures sequence solvers, and {args.model} is a {type(model).__name__}.")
    if args.output_dir:
        args.output_dir.mkdir(parents=True, exist_ok=True)  # a bad path should fail before the work, not after it
    scores = evaluate_solver(model, sweep)
    Console().print(*terminal_tables(scores))
    if args.output_dir:
        machine = {"device": str(model.device), "dtype": str(model.dtype)}
        write_report(scores, args.output_dir, {"model": args.model, **dataclasses.asdict(sweep), **machine})
