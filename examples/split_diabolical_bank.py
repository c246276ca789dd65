"""Makes `sudoku_diabolical`'s data: `python examples/split_diabolical_bank.py diabolical.txt runs/diabolical`.

The file is from https://github.com/grantm/sudoku-exchange-puzzle-bank at commit 63957e9, and is in the public domain.
It has no solutions, so they are found here by search.
"""

import argparse
import csv
import random
from pathlib import Path

from tqdm.auto import tqdm

from latent_reasoning.tasks.puzzles.sudoku import solve_sudoku

SPLITS = {"train": slice(0, 37_000), "validation": slice(37_000, 38_000), "test": slice(38_000, 39_000)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bank", type=Path)
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    puzzles = [line.split()[1] for line in args.bank.read_text(encoding="utf-8").splitlines()]
    random.Random(2612).shuffle(puzzles)
    rows = [(puzzle, solve_sudoku(puzzle)) for puzzle in tqdm(puzzles, desc="Solving")]
    args.folder.mkdir(parents=True, exist_ok=True)
    for name, part in SPLITS.items():
        with (args.folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("puzzle", "solution"), *rows[part]])


if __name__ == "__main__":
    main()
