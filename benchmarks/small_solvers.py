"""Accuracy of the bundled solvers against evaluations and FLOPs: `python benchmarks/small_solvers.py TEST.csv FOLDER`.

TEST.csv is the test split of examples/split_diabolical_bank.py. FLOPs are those of matrix products and convolutions.
The paper's accuracies are quoted from its Tables 1 and 2, not measured.
"""

import argparse
from pathlib import Path

import torch
from matplotlib.figure import Figure
from result_files import add_record_argument, report
from torch.utils.flop_counter import FlopCounterMode
from transformers import AutoModel

from latent_reasoning import bundled
from latent_reasoning.evaluation.solver_sweep import Sweep, evaluate_solver
from latent_reasoning.recipes.recipe_files import read_recipe

PAPER_RECIPES = Path(__file__).parents[1] / "examples/recipes/flm_paper"
# name: (our model, the board's side, our budgets, the paper's recipe, its accuracy at each number of steps)
TESTS = {
    "maze10": ("maze", 21, [1, 2, 4, 64], "maze10_8_layers", {1: 95.7, 2: 99.5, 4: 99.5, 64: 99.6}),
    "maze15": ("maze", 31, [2, 4, 256], "maze15_12_layers", {1: 95.9, 2: 98.9, 4: 99.1, 64: 99.2}),
    "maze20": ("maze", 41, [2, 4, 256], "maze20_20_layers", {1: 71.4, 2: 88.1, 4: 91.3, 64: 92.5}),
    "diabolical": (
        "sudoku_diabolical",
        9,
        [4, 8, 16, 32, 64, 1024],
        "sudoku_extreme_12_layers",
        {1: 21.0, 2: 36.7, 16: 46.3, 64: 43.9, 512: 45.5},
    ),
}


def flops(model, side):
    """Of one evaluation, inner loops included."""
    ids = torch.ones(1, side * side + 1, dtype=torch.long)
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        model.evaluate(ids, ids, ids, torch.zeros(1))
    return counter.get_total_flops()


def paper_flops(recipe, side):
    """Of one evaluation of the paper's Transformer blocks, on the board and its answer."""
    sizes = read_recipe(PAPER_RECIPES / f"{recipe}.yaml")["model"]
    tokens, width = 2 * (side * side + 1), sizes["hidden_size"]
    return sizes["num_hidden_layers"] * tokens * (24 * width**2 + 4 * tokens * width)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sudokus")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--limit", type=int)
    add_record_argument(parser)
    args = parser.parse_args()
    figure = Figure(figsize=(12, 5.6), layout="constrained")
    panels = figure.subplots(2, len(TESTS), sharey=True)
    table = [["Test", "Budget", "Mean evaluations", "Mean GFLOPs", "Solved, %"]]
    costs = [["Test", "GFLOPs an evaluation", "The paper's model"]]
    for (name, (task, side, budgets, recipe, quoted)), column in zip(TESTS.items(), panels.T, strict=True):
        model = AutoModel.from_pretrained(bundled(task))
        ours, theirs = flops(model, side) / 1e9, paper_flops(recipe, side) / 1e9
        options = {"num_steps": budgets, "samplers": ["held"], "decodings": ["greedy"], "batch_size": 32}
        data = [name if task == "maze" else args.sudokus]
        scores = evaluate_solver(model, Sweep(data, limit=args.limit, num_timed=0, **options))
        for s in scores:
            work = f"{s.num_evaluations:.1f}", f"{s.num_evaluations * ours:.2f}"
            low, high = (100 * end for end in s.interval)
            table.append([name, s.num_steps, *work, f"{100 * s.sequence_accuracy:.1f} ({low:.1f}–{high:.1f})"])
        costs.append([name, f"{ours:.4f}", f"{theirs:.1f}"])
        for panel, (a, b), label in zip(column, [(1, 1), (ours, theirs)], ["Evaluations", "GFLOPs"], strict=True):
            measured = [s.num_evaluations * a for s in scores], [100 * s.sequence_accuracy for s in scores]
            panel.plot(*measured, "o-", label="bundled")
            other = "paper, quoted" if task == "maze" else "paper, on Sudoku-Extreme"
            panel.plot([steps * b for steps in quoted], quoted.values(), "s--", label=other)
            panel.set(xscale="log", xlabel=f"{label} for a puzzle")
        column[0].set_title(name)
        column[0].legend(loc="lower right")
    report([table, costs], args.record)
    figure.supylabel("Solved (%)")
    args.folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(args.folder / "small_solvers.png", dpi=100)


if __name__ == "__main__":
    main()
