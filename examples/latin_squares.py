"""Latin squares as a puzzle of one's own. examples/recipes/solvers/latin_squares.yaml trains it.

A square is its rows in one line, with `.` for an empty cell. Its symbols are 1 to 9, and then A, B and so on.
"""

import math
import random

from latent_reasoning import Puzzle

SYMBOLS = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
EMPTY_SHARE = 0.42  # where completing a square is hardest


def rows_and_columns(side: int) -> list[range]:
    rows = [range(row * side, (row + 1) * side) for row in range(side)]
    return rows + [range(column, side * side, side) for column in range(side)]


def random_row(unused: list[list[str]], rng: random.Random) -> list[str]:
    """A different one of its `unused` symbols for each column, by augmenting paths. By Hall's theorem there is one."""
    column_of: dict[str, int] = {}

    def place(column: int, tried: set[str]) -> bool:
        for symbol in rng.sample(unused[column], len(unused[column])):
            if symbol not in tried:
                tried.add(symbol)
                if symbol not in column_of or place(column_of[symbol], tried):
                    column_of[symbol] = column
                    return True
        return False

    for column in rng.sample(range(len(unused)), len(unused)):
        place(column, set())
    return sorted(column_of, key=column_of.__getitem__)


class Latin(Puzzle):
    fills_in = True
    blank = "."

    def parse(self, text: str) -> str:
        square = "".join(text.split()).upper().replace("0", ".")
        side = math.isqrt(len(square))
        if side * side != len(square) or side > len(SYMBOLS):
            raise ValueError(f"{len(square)} cells make no square with a side of at most {len(SYMBOLS)}.")
        if unknown := set(square) - {".", *SYMBOLS[:side]}:
            raise ValueError(f"A square of side {side} holds {SYMBOLS[:side]} and dots, not {min(unknown)!r}.")
        return square

    def is_solved(self, puzzle: str, answer: str) -> bool:
        side = math.isqrt(len(puzzle))
        keeps_clues = all(clue in (".", symbol) for clue, symbol in zip(puzzle, answer, strict=True))
        return keeps_clues and all({answer[i] for i in line} == set(SYMBOLS[:side]) for line in rows_and_columns(side))

    def groups(self, puzzle: str) -> dict[str, list[list[tuple[int, str]]]]:
        side = math.isqrt(len(puzzle))
        return {"line": [[(i, symbol) for i in line] for line in rows_and_columns(side) for symbol in SYMBOLS[:side]]}

    def generate(self, size: int, rng: random.Random) -> tuple[str, str]:
        unused, square = [list(SYMBOLS[:size]) for _ in range(size)], ""
        for _ in range(size):
            row = random_row(unused, rng)
            square += "".join(row)
            for symbols, symbol in zip(unused, row, strict=True):
                symbols.remove(symbol)
        empty = set(rng.sample(range(size * size), round(EMPTY_SHARE * size * size)))
        return "".join("." if cell in empty else symbol for cell, symbol in enumerate(square)), square
