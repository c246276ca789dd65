"""Makes the bundled Sudoku model's data: `python examples/mix_sudoku_lists.py HARDEST 17_CLUE DIABOLICAL runs/sudokus`.

HARDEST and 17_CLUE are the lists `forum_hardest_1905_11+` and `17_clue` of https://github.com/t-dillon/tdoku, less
any puzzle that equals a test puzzle up to symmetry. DIABOLICAL is train.csv of split_diabolical_bank.py. The lists
have no solutions, and searching for them takes about twenty minutes.
"""

import argparse
import csv
import random
from pathlib import Path

from latent_reasoning import load_examples

# How many puzzles of each list train, and how many validate.
SIZES = {"hardest": (47_000, 1000), "17_clue": (3000, 1000), "diabolical": (6000, 1000)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in (*SIZES, "folder"):
        parser.add_argument(name, type=Path)
    args, files = parser.parse_args(), {"train": []}
    for name, (num_train, num_validation) in SIZES.items():
        rows = load_examples(getattr(args, name), "sudoku").to_list()
        random.Random(0).shuffle(rows)
        num_validation = min(num_validation, len(rows) // 2)
        files[f"validation_{name}"] = rows[:num_validation]
        files["train"] += rows[num_validation:][:num_train]
    random.Random(0).shuffle(files["train"])
    args.folder.mkdir(parents=True, exist_ok=True)
    for name, rows in files.items():
        with (args.folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("puzzle", "solution"), *((row["input"], row["output"]) for row in rows)])


if __name__ == "__main__":
    main()
