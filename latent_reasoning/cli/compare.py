"""`latent-reasoning compare`."""

import argparse
from pathlib import Path

from rich.console import Console

from latent_reasoning.evaluation.method_report import method_tables
from latent_reasoning.evaluation.solver_report import terminal_tables
from latent_reasoning.recipes.compared_runs import compares_thought_models
from latent_reasoning.recipes.recipe_files import read_recipe
from latent_reasoning.recipes.solver_comparison import SharedBadRows, run_comparison
from latent_reasoning.recipes.thought_comparison import compare_thought_models
from latent_reasoning.runtime.processes import is_main_process


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("comparison", help="a YAML file; `--name value` after it overrides any of its options")


def run(args: argparse.Namespace, extra: list[str]) -> int:
    options = read_recipe(args.comparison, extra)
    recipe_folder, bad_rows = Path(args.comparison).parent, SharedBadRows(keep_going=True)
    if compares_thought_models(options, recipe_folder):
        methods = compare_thought_models(options, recipe_folder)
        print(method_tables(methods))
        failed = any("skipped" in score.results for score in methods)
    else:
        scores = run_comparison(options, recipe_folder, bad_rows)
        Console().print(*terminal_tables(scores))
        failed = bool(scores and bad_rows.messages)
    if is_main_process():
        print(f"The models and the report are in {options['output_dir']}")
    return int(failed)
