"""`latent-reasoning analyze`."""

import argparse
import inspect
from pathlib import Path

from latent_reasoning import analysis
from latent_reasoning.cli.loading import add_model_argument, load_model
from latent_reasoning.modeling.core.checkpoint_files import read_json
from latent_reasoning.modeling.core.options import require_known
from latent_reasoning.modeling.core.portable import weights_digest
from latent_reasoning.recipes.recipe_files import parse_flags
from latent_reasoning.tasks.puzzles.solver_data import load_examples

# name: how many examples it takes unless told otherwise
FLM_ANALYSES = {"retention": 500, "interventions": 500, "probes": 768, "historical_support": 100}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Any other `--name value`, such as `--num_steps 8` or `--guidance 1 4`, goes to the analysis."
    parser.add_argument("analysis", choices=[*FLM_ANALYSES, "next_thoughts"])
    add_model_argument(
        parser, "models", nargs="+", help="a folder, a Hub id or a bundled name; several for next_thoughts"
    )
    parser.add_argument("--question", help="for next_thoughts")
    parser.add_argument("--data", help="for the others: a name such as sudoku40, a file or a Hub id")
    parser.add_argument("--split", default="test")
    parser.add_argument("--limit", type=int, help="how many examples to take")
    parser.add_argument("--output_dir", type=Path, required=True, help="where to write the figure and the numbers")


def run(args: argparse.Namespace, extra: list[str]) -> None:
    analyse, options = getattr(analysis, args.analysis), parse_flags(extra)
    defaults = {option.name: option.default for option in list(inspect.signature(analyse).parameters.values())[2:]}
    require_known(options, defaults)
    if args.analysis in FLM_ANALYSES and (args.data is None or args.question or len(args.models) > 1):
        raise ValueError(f"`{args.analysis}` takes one model and `--data`.")
    if args.analysis not in FLM_ANALYSES and (args.question is None or args.data or args.limit):
        raise ValueError(f"`{args.analysis}` takes a `--question`, and no data.")
    args.output_dir.mkdir(parents=True, exist_ok=True)  # a bad path should fail before the work, not after it
    models = [load_model(name, args.trust_remote_code, exact=True)[0] for name in args.models]
    if args.analysis in FLM_ANALYSES:
        limit = FLM_ANALYSES[args.analysis] if args.limit is None else args.limit
        examples = load_examples(args.data, getattr(models[0].config, "task", None), args.split, limit)
        source = {"data": args.data, "split": args.split, "examples": len(examples)}
        inputs: tuple = models[0], examples
    else:
        source = {"question": args.question}
        inputs = models, args.question
    weights = list(map(weights_digest, models))
    settings = {"models": args.models, "weights": weights, **source, **defaults, **options}
    if (file := args.output_dir / f"{args.analysis}.json").exists() and read_json(file).get("settings") != settings:
        raise ValueError(f"{file} is of another model or other settings. Choose another `--output_dir`.")
    report = analyse(*inputs, **options)
    report.save(args.output_dir, settings)
    print(report.markdown(), end="")
