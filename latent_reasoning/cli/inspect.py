"""`latent-reasoning inspect`."""

import argparse
from pathlib import Path

from latent_reasoning.analysis.page import inspection_page
from latent_reasoning.cli.loading import add_model_argument, load_model
from latent_reasoning.cli.run import read_input
from latent_reasoning.recipes.recipe_files import parse_flags
from latent_reasoning.runtime.folders import replacing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Any other `--name value`, such as `--seed 1`, `--num_steps 16` or `--num_samples 9`, is passed on."
    add_model_argument(parser)
    parser.add_argument("input", help="a question or a puzzle; `-` reads it from standard input")
    parser.add_argument("--output", type=Path, required=True, help="the HTML page to write")


def run(args: argparse.Namespace, extra: list[str]) -> None:
    options = parse_flags(extra)
    model, _ = load_model(args.model, args.trust_remote_code)
    page = inspection_page(model, read_input(args.input), **options)
    args.output.parent.mkdir(parents=True, exist_ok=True)
    with replacing(args.output) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")  # an argument may hold bytes that are no UTF-8
    print(f"The page is in {args.output}")
