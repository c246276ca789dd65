"""Splits a plain text file into inputs: questions, or the puzzles of a task."""

import itertools
from collections.abc import Callable
from pathlib import Path

from latent_reasoning.modeling.puzzle_rules import RULES


def read_input_file(path: Path, task: str | None) -> dict[str, str]:
    """Each input under the line where it starts: one to a line, or boards in rows with blank lines between them."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text: save it as UTF-8.") from None
    filled = {number: line for number, line in enumerate(lines, start=1) if line.strip()}
    if not filled:
        raise ValueError(f"{path} is empty.")
    if task is None or any(_is_puzzle(line, RULES[task].parse) for line in filled.values()):
        boards = [[number] for number in filled]
    elif _is_puzzle("\n".join(lines), RULES[task].parse):  # one board, perhaps with blank lines between its bands
        boards = [list(filled)]
    else:
        runs = itertools.groupby(range(1, len(lines) + 1), key=filled.__contains__)
        boards = [list(numbers) for is_filled, numbers in runs if is_filled]
    return {f"line {numbers[0]}": "\n".join(filled[number] for number in numbers) for numbers in boards}


def _is_puzzle(text: str, parse: Callable[[str], str]) -> bool:
    try:
        parse(text)
    except ValueError:
        return False
    return True
