"""Mazes by the procedure of the FLM paper (D.1.1), their symmetries, and their traces for the CoT baseline."""

import functools
import itertools
import math
import random
from collections.abc import Iterator

import numpy as np
import torch
from datasets import Dataset, DatasetDict
from tqdm.auto import tqdm

from latent_reasoning.modeling.core.options import require_int
from latent_reasoning.modeling.puzzles.maze_rules import Maze, MazeHard, follow_path, shortest_path
from latent_reasoning.modeling.puzzles.maze_text import GOAL, MAX_SIZE, OPEN, PATH, START, WALL, cells_of
from latent_reasoning.modeling.puzzles.puzzle import PATIENCE, Example
from latent_reasoning.tasks.puzzles.maze_wave import wave_marks

MIN_MOVES = 4
UP, DOWN, LEFT, RIGHT = "5678"


class MazeData(Maze):
    name = Maze.name

    def solve(self, puzzle: str) -> str | None:
        return solve_maze(puzzle)

    def trace(self, puzzle: str, answer: str) -> str:
        return maze_trace(puzzle, answer)

    def examples(self, size: int, split: str, count: int) -> list[Example]:
        """The paper's splits, which do not grow with `count`."""
        rows = _paper_mazes(size)[split][:count]
        return list(zip(rows["input"], rows["output"], strict=True))

    def augment(self, examples: list[Example]) -> list[Example]:
        return _turned(examples)


class MazeHardData(MazeHard):
    name = MazeHard.name

    def solve(self, puzzle: str) -> str | None:
        return solve_maze(puzzle)

    def trace(self, puzzle: str, answer: str) -> str:
        return _moves(answer)

    def working(self, puzzle: str, num_loops: int) -> str:
        return wave_marks(puzzle, num_loops)

    def augment(self, examples: list[Example]) -> list[Example]:
        """Which shortest path is the label depends on the directions, so it is found anew."""
        return [(maze, solve_maze(maze) or answer) for maze, answer in _turned(examples)]


def generate_mazes(
    size: int, num_train: int = 10_000, num_validation: int = 1000, num_test: int = 1000, seed: int = 42
) -> DatasetDict:
    """Mazes of `size`×`size` cells, with the columns `input` and `output`. No two share a layout.

    The paper draws 12,000 candidates and keeps what passes. Small mazes repeat too often for that, so this draws
    until the splits are full. Splits are disjoint within one call, not between calls with different arguments.
    """
    require_int("size", size, 3, MAX_SIZE)
    counts = {"train": num_train, "test": num_test, "validation": num_validation}
    for split, count in counts.items():
        require_int(f"num_{split}", count, 0)
    rng, total = random.Random(seed), sum(counts.values())
    drawn = itertools.islice(_distinct_solutions(size, rng), total)
    solutions = list(tqdm(drawn, desc="Generating mazes", total=total, delay=3, disable=None))
    if len(solutions) < total:
        raise ValueError(f"Only {len(solutions)} different {size}×{size} mazes were found; {total} are needed.")
    rng.shuffle(solutions)
    remaining = iter(solutions)
    splits = {split: list(itertools.islice(remaining, count)) for split, count in counts.items()}
    return DatasetDict(
        {
            split: Dataset.from_dict({"input": [board.replace(PATH, OPEN) for board in boards], "output": boards})
            for split, boards in splits.items()
        }
    )


_paper_mazes = functools.cache(generate_mazes)


def solve_maze(maze: str) -> str | None:
    """The maze with its path marked, or None if the goal cannot be reached. Of several paths it marks a shortest."""
    board, path = list(cells_of(maze)[0]), shortest_path(maze)
    for pixel in path[1:-1]:
        board[pixel] = PATH
    return "".join(board) if path else None


def maze_trace(maze: str, solution: str) -> str:
    """The paper's actions: one for each move between cells, which is two pixels."""
    return _moves(solution)[::2]


def _moves(solution: str) -> str:
    side = math.isqrt(len(solution))
    actions = {-side: UP, side: DOWN, -1: LEFT, 1: RIGHT}
    return "".join(actions[b - a] for a, b in itertools.pairwise(follow_path(solution, side)))


def _turned(examples: list[Example]) -> list[Example]:
    """One of the square's eight rotations and reflections each, and half of them with start and goal swapped."""
    turns, swaps = (torch.randint(choices, (len(examples),)).tolist() for choices in (8, 2))

    def turned(board: str, turn: int, swap: int) -> str:
        pixels = np.array(list(board)).reshape(math.isqrt(len(board)), -1)
        board = "".join(np.rot90(pixels.T if turn >= 4 else pixels, turn).flatten().tolist())
        return board.translate(str.maketrans(START + GOAL, GOAL + START)) if swap else board

    return [(turned(m, *how), turned(a, *how)) for (m, a), *how in zip(examples, turns, swaps, strict=True)]


def _cells_around(cell: int, side: int) -> list[int]:
    row, column = divmod(cell, side)
    around = [(row - 2, column), (row + 2, column), (row, column - 2), (row, column + 2)]
    return [r * side + c for r, c in around if 0 <= r < side and 0 <= c < side]


def _distinct_solutions(size: int, rng: random.Random) -> Iterator[str]:
    """Solved mazes whose layouts all differ, for as long as new layouts turn up."""
    side = 2 * size + 1
    cells = [row * side + column for row, column in itertools.product(range(1, side, 2), repeat=2)]
    neighbours = {cell: _cells_around(cell, side) for cell in cells}
    layouts: set[str] = set()
    misses = 0
    while (misses := misses + 1) <= PATIENCE:
        board, parents = _spanning_tree(neighbours, side, rng)
        layout, path = "".join(board), _tree_path(parents, *rng.sample(cells, 2))
        if len(path) > MIN_MOVES and layout not in layouts:
            for cell, following in itertools.pairwise(path):
                board[cell] = board[(cell + following) // 2] = PATH
            board[path[0]], board[path[-1]] = START, GOAL
            layouts.add(layout)
            misses = 0
            yield "".join(board)


def _spanning_tree(neighbours: dict[int, list[int]], side: int, rng: random.Random) -> tuple[list[str], dict[int, int]]:
    """A randomised depth-first search: the pixels that it opens, and each cell's parent. The root is its own."""
    root = rng.choice(list(neighbours))
    board, parents, stack = [WALL] * side**2, {root: root}, [root]
    board[root] = OPEN
    while stack:
        if unvisited := [cell for cell in neighbours[stack[-1]] if cell not in parents]:
            cell = rng.choice(unvisited)
            parents[cell] = stack[-1]
            board[cell] = board[(cell + stack[-1]) // 2] = OPEN
            stack.append(cell)
        else:
            stack.pop()
    return board, parents


def _tree_path(parents: dict[int, int], start: int, goal: int) -> list[int]:
    ascent, descent = [start], [goal]
    while parents[ascent[-1]] != ascent[-1]:
        ascent.append(parents[ascent[-1]])
    ancestors = set(ascent)
    while descent[-1] not in ancestors:
        descent.append(parents[descent[-1]])
    return ascent[: ascent.index(descent[-1])] + descent[::-1]
