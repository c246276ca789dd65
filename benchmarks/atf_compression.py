"""The ATF paper's Table 8: reconstruction and accuracy against the CR-VAE's compression ratio.

python benchmarks/atf_compression.py RECIPE FOLDER --ratios 16 64 128 --data gsm8k --traces FILE [--recipe_option VALUE]

It trains the recipe once for each ratio. Reconstruction is the share of a held-out rationale's tokens that greedy
decoding gets right, position by position within each chunk.
"""

import argparse
import math
from pathlib import Path

from latent_reasoning import load_traces
from latent_reasoning.cli.loading import load_model
from latent_reasoning.cli.main import main as command
from latent_reasoning.evaluation.codec_scores import codec_scores
from latent_reasoning.evaluation.math_run import MathRun, evaluate_math
from latent_reasoning.evaluation.math_sweep import write_sweep
from latent_reasoning.recipes.recipe_files import read_recipe


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("recipe")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--ratios", type=int, nargs="+", required=True, help="tokens for each register")
    parser.add_argument("--data", required=True, help="the problems to measure accuracy on")
    parser.add_argument("--traces", required=True, help="held-out rationales; of a Hub id, the validation split")
    parser.add_argument("--limit", type=int)
    args, extra = parser.parse_known_args()
    recipe = read_recipe(args.recipe, extra)
    per_chunk = recipe["crvae"]["registers_per_chunk"]
    traces = load_traces(args.traces, split="validation", max_rows=args.limit)
    results = {}
    for ratio in args.ratios:
        folder = args.folder / f"ratio={ratio}"
        flags = [
            "--output_dir",
            str(folder),
            "--crvae.chunk_by",
            "tokens",
            "--crvae.chunk_size",
            str(ratio * per_chunk),
        ]
        # The thinking budget covers as many tokens as in the recipe, and a curriculum still starts at 2 : 1.
        budget = math.ceil(recipe["max_thoughts"] * recipe["crvae"]["chunk_size"] / (ratio * per_chunk))
        flags += ["--max_thoughts", str(budget)]
        if "initial_registers_per_chunk" in recipe["crvae"]:
            flags += ["--crvae.initial_registers_per_chunk", str(max(ratio * per_chunk // 2, per_chunk))]
        if command(["train", args.recipe, *extra, *flags]):
            raise SystemExit(1)
        model, tokenizer = load_model(str(folder))
        figures = evaluate_math(model, tokenizer, MathRun(args.data, limit=args.limit), folder / "_eval")
        codec = codec_scores(model.get_crvae().to(model.device), traces)
        figures["reconstruction_accuracy"] = codec["codec_reconstruction"]
        results[str(ratio)] = figures
    write_sweep("tokens for each register", results, args.folder)


if __name__ == "__main__":
    main()
