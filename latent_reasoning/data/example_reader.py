"""Decides which columns hold a solver's input and output, for `train`, `eval` and `run --file` alike."""

import re
from collections.abc import Callable
from typing import Any

from latent_reasoning.data.bad_rows import Row
from latent_reasoning.data.columns import Columns, announce, chosen_columns, plain_row, sample_rows
from latent_reasoning.data.sheet_answers import without_number_format
from latent_reasoning.data.table_rows import OUTPUT_COLUMNS, column_name
from latent_reasoning.data.tables import Table
from latent_reasoning.modeling.puzzles.countdown import Countdown
from latent_reasoning.modeling.puzzles.puzzle import Puzzle
from latent_reasoning.pipelines.latent_reasoning_pipeline import input_column

NUMBERS_COLUMNS = ("nums", "numbers")
TARGET_COLUMNS = ("target", "goal", "result", *OUTPUT_COLUMNS)
LONE_NUMBER = re.compile(r"[\d.,\s]+(?:[eE]\+\d+)?")
WHOLE_NUMBER = re.compile(r"(\d+)(?:\.0)?")


class ExampleReader:
    """Reads the rows of `table`. A role that the user's `columns` name is read from those, each on a line."""

    def __init__(self, table: Table, columns: Columns | None, puzzle: Puzzle | None, name: str) -> None:
        self.puzzle, self.name, self.written_names = puzzle, name, table.column_names
        self.is_sheet = bool(getattr(table, "delimiter", ""))
        present, self.sample = list(map(column_name, table.column_names)), sample_rows(table)
        given = input_column(present, for_solver=True)
        self.sources = {"input": [given] if given else [], "output": [c for c in OUTPUT_COLUMNS if c in present][:1]}
        if isinstance(puzzle, Countdown):
            self.sources |= _with_target(present, given, self.sample)
        self.sources |= chosen_columns(columns, self.sources, present, name)
        self._require("input")

    def require_answers(self) -> None:
        self._require("output")

    def question(self, row: Row) -> str:
        parts = [require_text(cell, "input") for cell in self._cells(row, "input")]
        if not all(part.strip() for part in parts):
            raise ValueError("The input is empty." if len(parts) == 1 else "A part of the input is empty.")
        if isinstance(self.puzzle, Countdown) and len(parts) > 1:
            parts[-1] = without_number_format(parts[-1].strip())  # `1,200` is one target
            if not WHOLE_NUMBER.fullmatch(parts[-1]):
                raise ValueError(f"The target is {parts[-1][:20]!r}, and not a whole number.")
        return "\n".join(parts)

    def answer(self, row: Row) -> str | None:
        """None if the row has none. An empty text is an answer only where a file can tell it from a missing one."""
        cells = self._cells(row, "output")
        if all(cell is None or (cell == "" and (self.puzzle or self.is_sheet)) for cell in cells):
            return None
        return "\n".join(require_text(cell, "output") for cell in cells)

    def announce(self, use: Callable[[Row], Row]) -> None:
        announce(self.name, self.sample, self.sources, use)

    def _cells(self, row: Row, role: str) -> list[Any]:
        cells = list(map(plain_row(row).get, self.sources[role]))
        if isinstance(self.puzzle, Countdown):
            return [str(cell) if isinstance(cell, int | float) else _board_text(cell) for cell in cells]
        return list(map(_board_text, cells)) if self.puzzle else cells

    def _require(self, role: str) -> None:
        if not self.sources[role]:
            raise ValueError(
                f"{self.name} needs the columns `input` and `output`; it has {self.written_names}. "
                "Name yours with `columns`, such as {input: [a, b], output: c}."
            )


def require_text(cell: Any, role: str) -> str:
    if cell is None:
        raise ValueError(f"The {role} is missing.")
    if not isinstance(cell, str):
        raise ValueError(
            f"The {role} is the {type(cell).__name__} {cell!r:.40}. Store it as text, which keeps every digit."
        )
    return cell


def _board_text(cell: object) -> object:
    """A board that JSON or Parquet holds as a list of rows, as lines of text."""
    if not isinstance(cell, list):
        return cell
    return "\n".join("".join(map(str, row)) if isinstance(row, list) else str(row) for row in cell)


def _with_target(present: list[str], given: str | None, sample: list[Row]) -> dict[str, list[str]]:
    """Countdown's target often has a column of its own. An answer is never a lone number, so such a column is it."""
    targets = [c for c in TARGET_COLUMNS if any(LONE_NUMBER.fullmatch(str(row.get(c))) for row in sample)]
    numbers = next((column for column in NUMBERS_COLUMNS if column in present), given)
    if not targets or numbers is None:
        return {}
    pairs = ([WHOLE_NUMBER.findall(str(row[column]))[-1:] for column in (numbers, targets[0])] for row in sample)
    is_repeated = numbers == given and all(last == target for last, target in pairs)
    steps = [c for c in OUTPUT_COLUMNS if any(re.match(r"\d+ ?[-+*/] ?\d+ ?=", str(row.get(c))) for row in sample)]
    return {"input": [numbers] if is_repeated else [numbers, targets[0]], "output": steps[:1]}
