"""Writes a task of one's own as two tables: twelve digits in, the same digits sorted out.

python examples/make_sorting_table.py runs/sorting
latent-reasoning train examples/recipes/solvers/sorting.yaml
"""

import csv
import random
import sys
from pathlib import Path

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
inputs = [f"{number:012}" for number in random.Random(0).sample(range(10**12), 51_000)]
for name, texts in [("train.csv", inputs[:50_000]), ("test.csv", inputs[50_000:])]:
    with (folder / name).open("w", newline="") as file:
        csv.writer(file).writerows([("input", "output"), *((text, "".join(sorted(text))) for text in texts)])
