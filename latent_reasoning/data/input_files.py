"""Splits a file of inputs: a table, or plain text with questions or the puzzles of a task."""

import itertools
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from latent_reasoning.data.bad_rows import PLACE, log_once
from latent_reasoning.data.table_rows import KNOWN_COLUMNS, Numbered, find_header, first_lines, read_lines
from latent_reasoning.data.tables import FileRows, Table, is_text_table, open_table
from latent_reasoning.modeling.puzzles.puzzle import WORD, Puzzle, is_title
from latent_reasoning.modeling.puzzles.puzzle_rules import Task, find_puzzle

MAX_BOARD_LINES = 1000

Line = tuple[int, str]
Board = list[Line]


def read_inputs(
    source: str | Path, task: Task, split: str = "train", limit: int | None = None, has_header: bool = False
) -> Table:
    """A table, or else each input of a text file as a row. A `.csv` or `.json` that names no columns holds puzzles."""
    path, puzzle = Path(source), find_puzzle(task)
    if path.is_dir() or not path.exists() or _is_table(path, None if has_header else puzzle):
        return open_table(source, split, limit=limit, keep_spaces=puzzle is not None)
    return FileRows(path, partial(_text_rows, puzzle=puzzle), limit)


def _is_table(path: Path, puzzle: Puzzle | None) -> bool:
    suffix = path.suffix.lower()
    if puzzle and suffix in (".csv", ".tsv"):  # a header has a known column, or words in two cells, and a title in one
        names = find_header(path).names
        are_words = sum(map(bool, map(WORD.search, names))) > 1 and not names[0].startswith("#")
        return are_words or not KNOWN_COLUMNS.isdisjoint(names)
    if puzzle and suffix in (".json", ".jsonl"):
        return any("{" in line for line in first_lines(path))
    return is_text_table(path) if suffix == ".txt" else suffix in (".csv", ".tsv", ".json", ".jsonl", ".parquet")


def _text_rows(path: Path, puzzle: Puzzle | None) -> Numbered:
    """One input to a line, or boards in rows with blank lines between them. The first lines tell which."""
    lines = _filled_lines(path, puzzle)
    head = list(itertools.islice(lines, MAX_BOARD_LINES))
    boards: Iterable[Board]
    if puzzle and puzzle.fills_in and _are_in_rows(head, puzzle):
        titles = [line for line in head if is_title(line[1])]  # also between boards, as `Grid 02` is
        rows = [line for line in head if line not in titles]
        is_one_board = len(head) < MAX_BOARD_LINES and _is_puzzle(rows, puzzle)
        later = (line for line in lines if not is_title(line[1]))
        boards = [rows] if is_one_board else _joined(_runs(itertools.chain(rows, later)))
    else:
        titles = _leading_titles(head, puzzle) if puzzle else []
        boards = ([line] for line in itertools.chain(head[len(titles) :], lines))
    if titles:
        log_once(f"{path}: line {titles[0][0]}{' and others were' if titles[1:] else ' was'} read as a title.")
    for board in boards:
        yield board[0][0], {"input": "\n".join(text for _, text in board), PLACE: f"line {board[0][0]}"}


def _filled_lines(path: Path, puzzle: Puzzle | None) -> Iterator[Line]:
    for line in enumerate((text.rstrip("\n") for text in read_lines(path)), start=1):
        if puzzle is None:
            is_filled = bool(line[1].strip())
        elif puzzle.fills_in:  # eight tabs are a spreadsheet's row of blanks
            is_filled = bool(line[1].strip()) or line[1] == "\t" * 8
        else:  # a spreadsheet saves an empty row as its delimiters
            is_filled = bool(line[1].strip(",;\t \u00a0") or (line[1].strip() and _is_puzzle([line], puzzle)))
        if is_filled and not (puzzle and puzzle.is_comment(line[1])):
            yield line


def _leading_titles(head: list[Line], puzzle: Puzzle) -> list[Line]:
    """Words above the first puzzle, unless the task reads them."""
    titles = list(itertools.takewhile(lambda line: is_title(line[1]) and not _is_puzzle([line], puzzle), head))
    return [] if titles == head else titles


def _are_in_rows(head: list[Line], puzzle: Puzzle) -> bool:
    """Whether no line is a puzzle by itself. One row of a whole board is none, even if it could be read as one."""
    runs = list(_runs(line for line in head if not is_title(line[1])))
    loose = (line for run in runs if len(run) == 1 or not _is_puzzle(run, puzzle) for line in run)
    return bool(runs) and not any(_is_puzzle([line], puzzle) for line in loose)


def _is_puzzle(board: Board, puzzle: Puzzle) -> bool:
    try:
        return bool(puzzle.parse("\n".join(text for _, text in board)))
    except ValueError:
        return False


def _runs(lines: Iterable[Line]) -> Iterator[Board]:
    """Consecutive lines, whose numbers keep their distance from their index."""
    for _, run in itertools.groupby(enumerate(lines), lambda indexed: indexed[1][0] - indexed[0]):
        yield [line for _, line in run]


def _joined(runs: Iterable[Board]) -> Iterator[Board]:
    """A Sudoku may have blank lines between its bands. They are joined by count, so a typo cannot mix two boards."""
    for is_band, group in itertools.groupby(runs, lambda run: len(run) <= 3 and all(len(text) < 60 for _, text in run)):
        board: Board = []
        for run in group:
            board += run
            if not is_band or len(board) >= 8:
                yield board
                board = []
        if board:
            yield board
