"""Completing N queens as a puzzle of one's own. examples/recipes/solvers/queens.yaml trains it.

A board has a letter for each row: the column of its queen, or `.` if that is still to be placed, as in `.d..`.
"""

import random
from collections import defaultdict
from string import ascii_lowercase as COLUMNS

from latent_reasoning import Puzzle

GIVEN_SHARE = 0.375


def search(placed: list[int], size: int, rng: random.Random) -> list[int] | None:
    """A column for each row, by backtracking in a random order. It only makes data."""
    if (row := len(placed)) == size:
        return placed
    attacked = {column + slope * (row - other) for other, column in enumerate(placed) for slope in (-1, 0, 1)}
    free = [column for column in range(size) if column not in attacked]
    return next(filter(None, (search([*placed, column], size, rng) for column in rng.sample(free, len(free)))), None)


class Queens(Puzzle):
    def parse(self, text: str) -> str:
        board = "".join(text.split()).lower()
        if len(board) > len(COLUMNS) or not set(board) <= {".", *COLUMNS[: len(board)]}:
            raise ValueError("Write a column's letter or a dot for each of at most 26 rows, such as .d..")
        return board

    def is_solved(self, puzzle: str, answer: str) -> bool:
        columns = [COLUMNS[: len(puzzle)].index(letter) for letter in answer]
        lines = ({column + slope * row for row, column in enumerate(columns)} for slope in (-1, 0, 1))
        keeps_given = all(given in (".", letter) for given, letter in zip(puzzle, answer, strict=True))
        return keeps_given and all(len(taken) == len(puzzle) for taken in lines)

    def groups(self, puzzle: str) -> dict[str, list[list[tuple[int, str]]]]:
        def lines(slope: int) -> list[list[tuple[int, str]]]:
            squares = defaultdict(list)
            for row in range(len(puzzle)):
                for column, letter in enumerate(COLUMNS[: len(puzzle)]):
                    squares[column + slope * row].append((row, letter))
            return list(squares.values())

        return {"column": lines(0), "diagonal": lines(1) + lines(-1)}

    def generate(self, size: int, rng: random.Random) -> tuple[str, str]:
        if not 4 <= size <= len(COLUMNS):
            raise ValueError(f"Boards are generated with 4 to 26 rows, not {size}.")
        answer = "".join(COLUMNS[column] for column in search([], size, rng))
        given = set(rng.sample(range(size), round(GIVEN_SHARE * size)))
        return "".join(letter if row in given else "." for row, letter in enumerate(answer)), answer
