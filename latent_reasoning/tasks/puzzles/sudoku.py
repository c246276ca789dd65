"""A generator of Sudokus with one solution, their symmetries, and traces for the CoT baseline."""

import random
from collections.abc import Iterator

import torch
from datasets import Dataset
from torch import Tensor

from latent_reasoning.modeling.core.options import require_int
from latent_reasoning.modeling.puzzles.puzzle import Example
from latent_reasoning.modeling.puzzles.sudoku_rules import DIGITS, UNITS, Sudoku
from latent_reasoning.modeling.puzzles.sudoku_text import BLANK
from latent_reasoning.tasks.puzzles.sudoku_search import solve_sudoku, sudoku_solutions

MIN_CLUES = 22  # taking clues away at random almost never gets below this
CELL_UNITS = [tuple(unit for unit, cells in enumerate(UNITS.values()) if cell in cells) for cell in range(81)]
ALL_DIGITS = 0b1111111110  # bit d stands for the digit d


class SudokuData(Sudoku):
    name = Sudoku.name

    def solve(self, puzzle: str) -> str | None:
        return next(sudoku_solutions(puzzle), None)

    def trace(self, puzzle: str, answer: str) -> str:
        return sudoku_trace(puzzle, answer)

    def examples(self, size: int, split: str, count: int) -> list[Example]:
        """There are 6.7e21 grids, so separate seeds give disjoint splits."""
        rows = generate_sudokus(count, size, seed=split)[:]
        return list(zip(rows["input"], rows["output"], strict=True))

    def augment(self, examples: list[Example]) -> list[Example]:
        """Transposing; shuffling bands, stacks and the lines within each; and renaming the digits."""
        count = len(examples)
        rows, columns = (3 * _shuffled(2, count, 3)[..., None] + _shuffled(2, count, 3, 3)).flatten(2)
        orders = 9 * rows[:, :, None] + columns[:, None, :]
        orders = torch.where(torch.rand(count, 1, 1) < 0.5, orders, orders.mT).flatten(1)

        def moved(board: str, order: list[int], digits: list[int]) -> str:
            renaming = str.maketrans(DIGITS, "".join(DIGITS[digit] for digit in digits))
            return "".join(board[cell] for cell in order).translate(renaming)

        changes = zip(examples, orders.tolist(), _shuffled(count, 9).tolist(), strict=True)
        return [(moved(puzzle, *how), moved(answer, *how)) for (puzzle, answer), *how in changes]


class Board:
    """A partly filled board that knows which digits each row, column and box still lacks."""

    def __init__(self, puzzle: str) -> None:
        self.digits = [0] * 81
        self.lacking = [ALL_DIGITS] * len(UNITS)
        self.blanks = set(range(81))
        for cell, clue in enumerate(puzzle):
            if clue != BLANK:
                self.put(cell, int(clue))

    def __str__(self) -> str:
        return "".join(map(str, self.digits))

    def put(self, cell: int, digit: int) -> None:
        """Writes `digit` over what the cell holds. 0 clears it."""
        change = (1 << self.digits[cell] ^ 1 << digit) & ALL_DIGITS
        for unit in CELL_UNITS[cell]:
            self.lacking[unit] ^= change
        self.digits[cell] = digit
        (self.blanks.discard if digit else self.blanks.add)(cell)

    def allowed(self, cell: int) -> int:
        row, column, box = CELL_UNITS[cell]
        return self.lacking[row] & self.lacking[column] & self.lacking[box]

    def candidates(self, cell: int) -> list[int]:
        allowed = self.allowed(cell)
        return [digit for digit in range(1, 10) if allowed >> digit & 1]

    def most_constrained(self) -> int:
        """The first blank cell with at most one candidate, or else the first with the fewest."""
        best, fewest = 0, 10
        for cell in sorted(self.blanks):
            if (count := self.allowed(cell).bit_count()) < fewest:
                best, fewest = cell, count
                if count <= 1:
                    break
        return best

    def solutions(self, rng: random.Random | None = None) -> Iterator[str]:
        """By backtracking, in a random order with `rng`. The board is as it was once the iterator is exhausted."""
        if not self.blanks:
            yield str(self)
            return
        cell = self.most_constrained()
        digits = self.candidates(cell)
        for digit in rng.sample(digits, len(digits)) if rng else digits:
            self.put(cell, digit)
            yield from self.solutions(rng)
        self.put(cell, 0)


def generate_sudokus(count: int, num_clues: int = 30, seed: int | str = 0) -> Dataset:
    """Puzzles with exactly `num_clues` clues and one solution, with the columns `input` and `output`."""
    require_int("count", count, 1)
    require_int("num_clues", num_clues, MIN_CLUES, 80)
    return Dataset.from_generator(_puzzles, gen_kwargs={"count": count, "num_clues": num_clues, "seed": seed})


def sudoku_trace(puzzle: str, solution: str) -> str:
    """Row, column and digit of each blank, always taking next a cell with the fewest candidates.

    The paper defines no trace for Sudoku. In this order most entries follow from the ones before.
    """
    board, trace = Board(puzzle), []
    while board.blanks:
        cell = board.most_constrained()
        board.put(cell, int(solution[cell]))
        trace.append(f"{cell // 9 + 1}{cell % 9 + 1}{solution[cell]}")
    return "".join(trace)


def _shuffled(*shape: int) -> Tensor:
    return torch.rand(shape).argsort(dim=-1)


def _puzzles(count: int, num_clues: int, seed: int | str) -> Iterator[dict[str, str]]:
    rng = random.Random(f"{num_clues} {seed}")
    while count:
        solution = next(Board(BLANK * 81).solutions(rng))
        if puzzle := _remove_clues(solution, num_clues, rng):
            count -= 1
            yield {"input": puzzle, "output": solution}


def _remove_clues(solution: str, num_clues: int, rng: random.Random) -> str | None:
    """Clears cells in a random order, keeping those without which a second solution would appear."""
    board = Board(solution)
    for cell in rng.sample(range(81), 81):
        board.put(cell, 0)
        if len(board.candidates(cell)) > 1 and solve_sudoku(str(board)) is None:
            board.put(cell, int(solution[cell]))
        if 81 - len(board.blanks) == num_clues:
            return str(board)
    return None
