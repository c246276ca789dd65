"""Splits a plain text file into inputs: questions, or the puzzles of a task."""

import itertools
import logging
import operator
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from latent_reasoning.modeling.puzzle_rules import RULES
from latent_reasoning.tasks.table_rows import open_text

logger = logging.getLogger(__name__)

MAX_BANDS = 9  # the most pieces that blank lines may cut a board into, in a file of several
WORD = re.compile(r"(?i)\b(?![x_]+\b)[^\W\d]{3,}\b")
BOARD_ROW = re.compile(r"(?i)[\d._x*#]{9}|###")

Lines = dict[int, str]


def read_input_file(path: Path, task: str | None) -> dict[str, str]:
    """Each input under the line where it starts: one to a line, or boards in rows with blank lines between them."""
    with open_text(path) as file:
        filled = {number: line.rstrip("\n") for number, line in enumerate(file, start=1) if line.strip()}
    if not filled:
        raise ValueError(f"{path} is empty.")
    if task is None:
        return {f"line {number}": line for number, line in filled.items()}
    boards = list(_boards(filled, RULES[task].parse))
    if passed := sorted(filled.keys() - {number for board in boards for number in board}):
        logger.warning("%s: line %d%s read as a title.", path, passed[0], " and others were" if passed[1:] else " was")
    return {f"line {min(board)}": "\n".join(board.values()) for board in boards}


def _boards(filled: Lines, parse: Callable[[str], str]) -> Iterator[Lines]:
    """Words above the first board are a title. So are words between boards in rows, such as `Grid 02`."""

    def is_puzzle(lines: Lines) -> bool:
        try:
            return len(lines) < 1000 and bool(parse("\n".join(lines.values())))
        except ValueError:
            return False

    rows = {number: line for number, line in filled.items() if BOARD_ROW.search(line) or not WORD.search(line)}
    # Consecutive numbers keep their distance from their index.
    runs = [dict(pair for _, pair in run) for _, run in itertools.groupby(enumerate(rows.items()), _gap)]
    if not rows:
        yield from ({number: line} for number, line in filled.items())
    elif any(is_puzzle(dict([pair])) for run in runs if len(run) == 1 or not is_puzzle(run) for pair in run.items()):
        first = min(rows)
        yield from ({number: line} for number, line in filled.items() if number >= first)
    elif is_puzzle(rows):
        yield rows
    else:
        yield from _joined(runs, is_puzzle)


def _joined(runs: list[Lines], is_puzzle: Callable[[Lines], bool]) -> Iterator[Lines]:
    """A board may have blank lines between its bands. A run that starts no board stands alone, to be refused."""
    start = 0
    while start < len(runs):
        joined = itertools.accumulate(runs[start : start + MAX_BANDS], operator.or_)
        count, board = next(((n, lines) for n, lines in enumerate(joined, 1) if is_puzzle(lines)), (1, runs[start]))
        yield board
        start += count


def _gap(indexed: tuple[int, tuple[int, str]]) -> int:
    return indexed[1][0] - indexed[0]
