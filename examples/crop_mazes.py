"""Makes the data of the Maze-Hard recipes: `python examples/crop_mazes.py MAZES runs/maze_hard_data`.

MAZES is the training split of sapientinc/maze-30x30-hard-1k, as a file or by that Hub id. A tenth of it validates.
Small squares are cut from the rest and given a new start and goal: a step on one costs a ninth as much, and shows as
much of the wave's front.
"""

import argparse
import csv
import random
from pathlib import Path

from latent_reasoning import load_examples
from latent_reasoning.modeling.puzzles.maze_text import GOAL, OPEN, PATH, START, WALL
from latent_reasoning.tasks.puzzles.mazes import solve_maze

SIDE, CROP, MIN_PATH = 30, 10, 8


def crops(mazes, count, rng):
    while count:
        maze, top, left = rng.choice(mazes), rng.randint(0, SIDE - CROP), rng.randint(0, SIDE - CROP)
        places = [SIDE * (top + row) + left + column for row in range(CROP) for column in range(CROP)]
        cells = [WALL if maze[place] == WALL else OPEN for place in places]
        start, goal = rng.sample(range(len(cells)), 2)
        cells[start], cells[goal] = START, GOAL
        if (answer := solve_maze("".join(cells))) and answer.count(PATH) >= MIN_PATH:
            count -= 1
            yield "".join(cells), answer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mazes")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=10_000)
    args = parser.parse_args()
    rows = [(row["input"], row["output"]) for row in load_examples(args.mazes, "maze_hard")]
    validation, train = rows[: len(rows) // 10], rows[len(rows) // 10 :]
    cropped = crops([maze for maze, _ in train], args.count, random.Random(0))
    args.folder.mkdir(parents=True, exist_ok=True)
    for name, part in {"train": train, "validation": validation, "crops": cropped}.items():
        with (args.folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("input", "output"), *part])


if __name__ == "__main__":
    main()
