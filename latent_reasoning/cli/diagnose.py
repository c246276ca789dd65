"""`latent-reasoning diagnose`."""

import argparse
import json

from latent_reasoning.cli.loading import add_model_argument, load_model
from latent_reasoning.evaluation.diagnosis import diagnose
from latent_reasoning.hub_cards.card import markdown_table
from latent_reasoning.recipes.recipe_files import parse_flags
from latent_reasoning.tasks.grading.checkers import default_checker
from latent_reasoning.tasks.math.trace_sources import load_traces


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Any other `--name value`, such as `--thought_guidance 2`, is passed on to `generate`."
    add_model_argument(parser)
    parser.add_argument("--data", required=True, help="problems with their working: a built-in task, file or Hub id")
    parser.add_argument("--split", default="validation", help="of a built-in task or a Hub data set")
    parser.add_argument("--checker", help="file.py:function, for answers that are not mathematics")
    parser.add_argument("--max_rows", type=int, default=200, help="takes only the first rows")
    parser.add_argument("--batch_size", type=int, default=16, help="problems at once")
    parser.add_argument("--seed", type=int, default=0, help="of the thoughts' noise")
    parser.add_argument("--json", action="store_true", help="print the scores and the verdict as JSON")


def run(args: argparse.Namespace, extra: list[str]) -> None:
    options = parse_flags(extra)
    traces = load_traces(args.data, split=args.split, max_rows=args.max_rows, columns=options.pop("columns", None))
    model, _ = load_model(args.model, args.trust_remote_code)
    checker = args.checker or default_checker([args.data])
    diagnosis = diagnose(model, traces, args.batch_size, args.seed, checker=checker, **options)
    if args.json:
        print(json.dumps({**vars(diagnosis), "stage": diagnosis.stage, "verdict": diagnosis.verdict}, indent=2))
        return
    print(markdown_table(*diagnosis.table()), diagnosis.verdict, sep="\n")
