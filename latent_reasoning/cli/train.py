"""`latent-reasoning train`."""

import argparse
from pathlib import Path

from latent_reasoning.recipes.dry_run import cost_report, dry_run
from latent_reasoning.recipes.recipe import run_recipe
from latent_reasoning.recipes.recipe_files import read_recipe, shipped_recipes
from latent_reasoning.recipes.run_folder import recorded_recipe
from latent_reasoning.recipes.stage import Stage
from latent_reasoning.runtime.processes import is_main_process


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recipe",
        help="a YAML file, a shipped recipe such as `atf`, or a run's folder; `--name value` overrides an option",
    )
    parser.add_argument(
        "--dry_run",
        action="store_true",
        help="check the options and the data, and print each stage's rows, tokens, FLOPs, memory and time",
    )
    parser.add_argument("--num_gpus", type=int, help="size the dry run for this many GPUs, and not for this machine")


def run(args: argparse.Namespace, extra: list[str]) -> None:
    source = Path(args.recipe)
    is_run = source.is_dir() and args.recipe not in shipped_recipes()  # `./atf` is the folder
    options = recorded_recipe(source, extra) if is_run else read_recipe(args.recipe, extra)
    if args.dry_run:
        print(cost_report(dry_run(options, args.num_gpus), args.num_gpus or 1))
        return
    if args.num_gpus is not None:
        raise ValueError(
            "`--num_gpus` goes with `--dry_run`. To train on several GPUs, start with `accelerate launch`."
        )
    run_recipe(options, print_validation)
    if is_main_process():
        print(f"The model is in {options['output_dir']}")


def print_validation(stage: Stage) -> None:
    if is_main_process() and (metrics := stage.validation_metrics()):
        figures = (
            f"{name} {value:.4g}" if isinstance(value, float) else f"{name} {value}" for name, value in metrics.items()
        )
        print(f"Validation of {stage.name} in {stage.folder}: {', '.join(figures)}", flush=True)
