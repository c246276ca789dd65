"""Tabulates evaluations of the bundled `sudoku` model, and plots the first one's test against FLOPs.

The other models' accuracies are quoted, and are on Sudoku-Extreme's test split.
"""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure
from result_files import add_record_argument, report
from small_solvers import TESTS, flops, paper_flops
from transformers import AutoModel

from latent_reasoning import bundled

SOTAKU = {128: 96.3, 1024: 99.1}  # by loops
SOTAKU_LOOP = 2 * 800_000 * 81  # an estimate: two FLOPs for each parameter and cell


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="each an `--output_dir` of `latent-reasoning eval`")
    parser.add_argument("--figure", type=Path, required=True)
    add_record_argument(parser)
    args = parser.parse_args()
    scores = [s for folder in args.folders for s in json.loads((folder / "results.json").read_text())["scores"]]
    tests = list(dict.fromkeys(score["data"] for score in scores))
    scores.sort(key=lambda score: (tests.index(score["data"]), score["num_steps"]))
    cost = flops(AutoModel.from_pretrained(bundled("sudoku")), 9) / 1e9
    table = [["Test", "Puzzles", "Budget", "Mean evaluations", "Mean GFLOPs", "Solved, %"]]
    for s in scores:
        work = f"{s['num_evaluations']:.1f}", f"{s['num_evaluations'] * cost:.2f}"
        solved = "{:.1f} ({:.1f}–{:.1f})".format(*(100 * share for share in (s["sequence_accuracy"], *s["interval"])))
        table.append([Path(s["data"]).stem, f"{s['num_examples']:,}", f"{s['num_steps']:,}", *work, solved])
    report([table], args.record)
    *_, recipe, paper = TESTS["diabolical"]
    curves = {
        "bundled, on a sample": {
            s["num_evaluations"] * cost: 100 * s["sequence_accuracy"] for s in scores if s["data"] == tests[0]
        },
        "Sotaku, quoted; cost estimated": {loops * SOTAKU_LOOP / 1e9: solved for loops, solved in SOTAKU.items()},
        "the FLM paper, quoted": {steps * paper_flops(recipe, 9) / 1e9: solved for steps, solved in paper.items()},
    }
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    panel = figure.subplots()
    for (label, curve), style in zip(curves.items(), ("o-", "^--", "s--"), strict=True):
        panel.plot(curve.keys(), curve.values(), style, label=label)
    panel.set(xscale="log", xlabel="Mean GFLOPs for a puzzle", ylabel="Solved (%)", title="Sudoku-Extreme")
    panel.legend()
    figure.savefig(args.figure, dpi=100)


if __name__ == "__main__":
    main()
