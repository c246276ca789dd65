"""Trains and measures ATF and its baselines on the arithmetic task: `python benchmarks/atf_baselines.py FOLDER`.

Every model has the same backbone, rows, batch size, schedule and number of steps, and the latent ones share the
bundled CR-VAE. Running it again continues where it stopped.
"""

import argparse
import re
from pathlib import Path
from statistics import fmean

from result_files import add_record_argument, report

from latent_reasoning import bundled
from latent_reasoning.cli.loading import load_model
from latent_reasoning.cli.main import main as command
from latent_reasoning.evaluation.math_run import MathRun, evaluate_math
from latent_reasoning.recipes.recipe_files import read_recipe
from latent_reasoning.tasks.math.arithmetic import generate_arithmetic

RECIPE = Path(__file__).parents[1] / "examples/recipes/atf_arithmetic.yaml"
MODELS = {
    "flow": ["--head_type", "flow"],
    "gaussian": ["--head_type", "gaussian"],
    "mse": ["--head_type", "mse"],
    "text_cot": ["--method", "text_cot"],
    "text_cot_reordered": ["--method", "text_cot", "--dataset_name", "{folder}/reordered.jsonl"],
    "no_thoughts": ["--max_thoughts", "0"],
}
# Every row samples its text: without that, a model with no random thoughts would give 16 copies of one sample.
SAMPLED = {"do_sample": True, "temperature": 0.7}
# row: (model, options)
ROWS = {
    "Flow head": ("flow", {}),
    "Gaussian head": ("gaussian", {}),
    "MSE head": ("mse", {}),
    "Text CoT": ("text_cot", {}),
    "Text CoT, operand first": ("text_cot_reordered", {}),
    "Text CoT, operand first, at most 8 tokens": ("text_cot_reordered", {"thinking_budget": 8}),
    "Trained without thoughts": ("no_thoughts", {}),
    "Flow, zero thoughts": ("flow", {"max_thoughts": 0}),
    "Flow, swapped thoughts": ("flow", {"control": "swapped"}),
    "Flow, noise for thoughts": ("flow", {"control": "noise"}),
}


def write_reordered(file):
    """The same rows with each step's operand before its result, the order that suits a model that writes text."""
    rows = generate_arithmetic("train", read_recipe(RECIPE)["max_rows"])
    rows = rows.map(lambda row: {"rationale": re.sub(r"(ends in \d) after (adding \w+)", r"\2 \1", row["rationale"])})
    file.parent.mkdir(parents=True, exist_ok=True)
    rows.to_json(file)


def train(folder, name, seed, steps):
    flags = ["--output_dir", folder / f"{name}-{seed}", "--seed", seed, "--max_steps", steps]
    flags += [flag.format(folder=folder) for flag in MODELS[name]]
    flags += ["--crvae", f"{bundled('arithmetic')}/crvae", "--encoding_cache_dir", folder / "registers"]
    flags += ["--eval_dataset_name", "null", "--disable_tqdm"]
    if command(["train", str(RECIPE), *map(str, flags)]):
        raise SystemExit(1)


def measure(folder, row, seed, limit):
    name, options = ROWS[row]
    run = MathRun("arithmetic", limit=limit, num_samples=16, batch_size=50, generation={**SAMPLED, **options})
    return evaluate_math(*load_model(str(folder / f"{name}-{seed}")), run, folder / "eval" / f"{row}-{seed}")


def spread(shares):
    return f"{100 * fmean(shares):.1f} ({100 * min(shares):.1f}–{100 * max(shares):.1f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--steps", type=int, default=1500)
    parser.add_argument("--limit", type=int, default=200)
    add_record_argument(parser)
    args = parser.parse_args()
    write_reordered(args.folder / "reordered.jsonl")
    results = {row: [] for row in ROWS}
    for seed in args.seeds:
        for name in MODELS:
            train(args.folder, name, seed, args.steps)
        for row, runs in results.items():
            runs.append(measure(args.folder, row, seed, args.limit))
    table = [["Model", "pass@1", "pass@16", "Vote of 16", "Thinking length", "Answer tokens"]]
    for row, runs in results.items():
        scores = [[run["accuracy"], run["pass_at_k"]["16"], run["self_consistency"]] for run in runs]
        lengths = [f"{fmean(run[name] for run in runs):.1f}" for name in ("mean_thoughts", "mean_answer_tokens")]
        table.append([row, *map(spread, zip(*scores, strict=True)), *lengths])
    report([table], args.record)


if __name__ == "__main__":
    main()
