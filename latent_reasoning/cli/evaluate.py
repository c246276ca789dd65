"""`latent-reasoning eval`."""

import argparse
import json
from pathlib import Path

from rich.console import Console

from latent_reasoning.cli.loading import add_model_argument, load_model
from latent_reasoning.evaluation.evaluators import Request
from latent_reasoning.evaluation.math_run import regrade
from latent_reasoning.recipes.methods import evaluator_for
from latent_reasoning.recipes.recipe_files import parse_flags, with_settings
from latent_reasoning.runtime.processes import is_main_process, join_processes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Also: --split test, --limit N, --batch_size N, --seed 0, --compile. "
        "For a solver: --num_steps 1 4 16, --samplers NAME..., --decodings greedy sampled, --columns, --paper_split, "
        "--num_timed 32. "
        "For math: --num_samples 16, --sweep OPTION VALUE..., --control swapped|noise, --thinking_budget N, "
        "--checker file.py:function, --columns, --single_answer, --engine NAME, "
        "--name_on_card NAME (puts your own data's figures on a local model's card), and any option of `generate`."
    )
    add_model_argument(parser, help="a folder, a Hub id or a bundled name; with --regrade, an earlier output folder")
    parser.add_argument("--data", nargs="+", help="names such as gsm8k or maze10, files or Hub ids")
    parser.add_argument("--output_dir", type=Path, help="where to write the results")
    parser.add_argument("--regrade", action="store_true", help="grade saved math answers again, without the model")


def run(args: argparse.Namespace, extra: list[str]) -> int:
    """The status is 1 if rows had to be left out."""
    options = with_settings({}, parse_flags(extra))
    if args.regrade:
        if options.keys() - {"checker"} or args.data or args.output_dir:
            raise ValueError("`--regrade` takes only the folder of an earlier run, and its `--checker`.")
        print(json.dumps(regrade(Path(args.model), options.get("checker")), indent=2))
        return 0
    if not args.data:
        raise ValueError("`eval` needs `--data`: a name such as gsm8k or maze10, a file or a Hub id.")
    join_processes()
    model, tokenizer = load_model(args.model, args.trust_remote_code)
    report = evaluator_for(model)(model, tokenizer, Request(args.model, args.data, args.output_dir, options))
    if not is_main_process():
        return 0  # if this one failed, the launcher would kill the main one as it writes
    Console(markup=False, highlight=False, emoji=False).print(*report.shown, soft_wrap=isinstance(report.shown[0], str))
    return int(bool(report.skipped))
