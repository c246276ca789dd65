"""Where a solver's examples come from: a generator's name, a file, a folder or a Hub id."""

import logging
import math
import re
from collections.abc import Iterable, Sized
from itertools import islice, zip_longest
from pathlib import Path

from datasets import Dataset
from tqdm.auto import tqdm

from latent_reasoning.data.bad_rows import PLACE, BadRows, Row
from latent_reasoning.data.columns import Columns
from latent_reasoning.data.example_reader import ExampleReader, require_text
from latent_reasoning.data.input_files import read_inputs
from latent_reasoning.modeling.core.options import require_choice, require_int
from latent_reasoning.modeling.puzzles.puzzle import SPLIT_SIZES, Example, Puzzle
from latent_reasoning.modeling.puzzles.puzzle_rules import RULES, Task, find_puzzle
from latent_reasoning.modeling.solvers.solver_config import SolverConfig
from latent_reasoning.tasks.puzzles.mazes import MazeData, MazeHardData
from latent_reasoning.tasks.puzzles.sudoku import SudokuData

logger = logging.getLogger(__name__)

# These keep their searches and generators out of checkpoints.
WITH_DATA: dict[Task, Puzzle] = {puzzle.name: puzzle for puzzle in (MazeData(), MazeHardData(), SudokuData())}
# The paper's split of Sudoku-Extreme (D.1.2), all of it taken from the source's training rows.
PAPER_SPLIT = {
    "train": range(1_000_000),
    "validation": range(1_000_000, 1_001_000),
    "test": range(1_001_000, 1_002_000),
}


def load_examples(
    source: str | Path,
    task: Task = None,
    split: str = "train",
    limit: int | None = None,
    paper_split: bool = False,
    columns: Columns | None = None,
) -> Dataset:
    """The first `limit` examples of a split, as `input` and `output` strings. Puzzles come back as flat boards.

    `maze10` stands for generated mazes of 10×10 cells, `sudoku30` for Sudokus with 30 clues, and `countdown4` for
    four numbers; `countdown3,4,5` has these sizes in turn.
    `task` may be a `Puzzle` class, whose `name` and a size likewise stand for what it generates.
    A file is one split, whichever is asked for. `columns` names a table's own for `input` and `output`.
    """
    examples = read_examples(source, task, split, limit, paper_split, BadRows(), columns=columns)
    return examples.select_columns(["input", "output"])


def read_examples(
    source: str | Path,
    task: Task,
    split: str,
    limit: int | None,
    paper_split: bool,
    bad_rows: BadRows,
    labelled: bool = True,
    columns: Columns | None = None,
) -> Dataset:
    """As `load_examples`. Rows that were read, not generated, also have their PLACE.

    Unless `labelled`, `output` is None where the row has none and the task no `solve`.
    """
    puzzle = with_data(task)
    if limit is not None:
        require_int("limit", limit, 1)
    if generator := parse_generator(source, task):
        if task not in (None, generator[0]):
            raise ValueError(f"{source} is data for the task `{generator[0]}`, not `{task}`.")
        return _generate(*generator, split, limit)
    rows = table = read_inputs(
        source, task, "train" if paper_split else split, None if paper_split else limit, bool(columns)
    )
    if paper_split:
        require_choice("split", split, PAPER_SPLIT)
        part, needed = PAPER_SPLIT[split][:limit], PAPER_SPLIT["test"].stop
        if (count := len(table) if isinstance(table, Sized) else sum(1 for _ in islice(table, needed))) < needed:
            raise ValueError(f"`paper_split` needs {needed:,} rows; {source} has {count:,}.")
        rows = table.select(part) if isinstance(table, Dataset) else islice(table, part.start, part.stop)
    return _checked(ExampleReader(table, columns, puzzle, str(source)), rows, bad_rows, labelled)


def with_data(task: Task) -> Puzzle | None:
    """The task's puzzle, with all that it has for making data."""
    return WITH_DATA.get(task) or find_puzzle(task)


def parse_generator(source: str | Path, task: Task = None) -> tuple[Task, list[int]] | None:
    """The task and the sizes in a generator's name, or None for any other source. A user's own task comes first."""
    for candidate in (task, *RULES):
        puzzle = with_data(candidate)
        sizes = puzzle and re.fullmatch(rf"{re.escape(puzzle.name)}(\d+(,\d+)*)", str(source), re.IGNORECASE)
        if puzzle and sizes and puzzle.defines("generate", "examples"):
            return candidate, list(dict.fromkeys(map(int, sizes[1].split(","))))
    return None


def to_examples(table: Dataset, task: Task, origin: str) -> Dataset:
    """Checks a table under any of the known column names. Missing answers come from the task's `solve`."""
    return _checked(ExampleReader(table, None, with_data(task), origin), table, BadRows()).remove_columns(PLACE)


def laid_out(config: SolverConfig, text: str, answer: str, side: int = 0) -> Example:
    """An example as the model's network sees it."""
    layout, puzzle = config.layout_of(text, side), with_data(config.task)
    return (layout.board, puzzle.solve(layout.board) or answer) if layout and puzzle else (text, answer)


def _checked(reader: ExampleReader, rows: Iterable[Row], bad_rows: BadRows, labelled: bool = True) -> Dataset:
    puzzle, origin = reader.puzzle, reader.name
    if puzzle is None:
        reader.require_answers()
    reader.announce(lambda row: {"input": reader.question(row), "output": reader.answer(row)})
    examples, unsolved = [], []
    solves = bool(puzzle and puzzle.defines("solve"))
    needs_answer = not puzzle or (labelled and not solves)
    rows = tqdm(rows, desc="Reading examples", delay=3, disable=None)

    def read(row: Row) -> tuple[str, str | None]:
        text, answer = _example(reader.question(row), reader.answer(row), puzzle, needs_answer)
        if answer is None and solves and not labelled:  # a score must not leave it out unrecorded
            raise ValueError("The puzzle has no solution.")
        return text, answer

    for place, (text, answer) in bad_rows.usable(origin, rows, read):
        if answer is None and solves:
            unsolved.append(place)
        else:
            examples.append({"input": text, "output": answer, PLACE: place})
    if not examples:
        raise ValueError(f"{origin} holds no example with an answer, or with a solution.")
    if unsolved:
        message = "%s: left out %d of %d puzzles, which have no solution. The first is at %s."
        logger.warning(message, origin, len(unsolved), len(unsolved) + len(examples), unsolved[0])
    return Dataset.from_list(examples)


def _generate(task: Task, sizes: list[int], split: str, limit: int | None) -> Dataset:
    require_choice("split", split, SPLIT_SIZES)
    puzzle = with_data(task)
    assert puzzle is not None
    count = limit or SPLIT_SIZES[split]
    parts = {size: puzzle.examples(size, split, math.ceil(count / len(sizes))) for size in sizes}
    if empty := [size for size in sizes if not parts[size]]:
        raise ValueError(f"{puzzle.name}{empty[0]} has too few different puzzles for a {split} split.")
    examples = [example for turn in zip_longest(*parts.values()) for example in turn if example][:count]
    return Dataset.from_dict({"input": [text for text, _ in examples], "output": [answer for _, answer in examples]})


def _example(text: str, answer: str | None, puzzle: Puzzle | None, needs_answer: bool) -> tuple[str, str | None]:
    if puzzle is None:
        if answer is None:
            raise ValueError('The output is missing. If it is meant to be empty, use JSON, where that is "".')
        return text, answer
    text = puzzle.parse(text)
    if answer is None and not needs_answer:
        return text, puzzle.solve(text) if puzzle.defines("solve") else None
    answer = puzzle.parse_answer(require_text(answer, "output"))
    if not puzzle.is_solved(text, answer):
        raise ValueError(f"The output is not a solution of the {puzzle.name}.")
    return text, answer
