"""All that is known of one puzzle. A new one subclasses `Puzzle`, and needs `is_solved` alone."""

import itertools
import math
import random
import re
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import torch

SPLIT_SIZES = {"train": 10_000, "validation": 1000, "test": 1000}
PATIENCE = 2000  # draws in a row without a new puzzle, after which there are taken to be no more
WORD = re.compile(r"(?i)\b(?![osgexv_]+\b)[^\W\d]{3,}\b")  # not a row of blanks, or a drawn path
LABEL = re.compile(r"(?i)\s*(# ?\d{1,4}|no\.? ?\d+|\d{1,3}[.):]|\d{4}-\d\d-\d\d|=[=+ ]*|\+[+ ]*=[=+ ]*)\s*")
CELLS = re.compile(r"(?i)[\d._x*]{9}|(?=[\d-]{27})-*\d|(,[^,]{1,8}){8}|([,;\t]\d+){2}")
SHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])[,;\t]")
FIELD = re.compile(r"[^\s,;\[\]]+")
AS_FLOAT = re.compile(r"(?i)\d(\.0*)?(e\+00)?")
UNREADABLE = (ValueError, LookupError, ArithmeticError)  # what a puzzle's methods may raise on a model's text

Example = tuple[str, str]  # a puzzle and one right answer


class Layout(NamedTuple):
    """A puzzle as a network reads it, and where each cell of the answer lies on that board."""

    board: str
    cells: list[int]


class Puzzle:
    """A task with rules. A recipe names a subclass as `task: my_puzzles.py:Countdown`, and its file is saved with it.

    A puzzle is the text that `parse` returns. An answer may differ from it in length and alphabet, and many may be
    right. `solve`, `trace`, `working`, `generate` and `symmetry` only make data: no model calls them to answer.

    Attributes:
        name: With a size, it names generated data, as in `countdown4`. By default the class's name in lower case.
        fills_in: Whether an answer is the puzzle filled in, cell for cell.
        geometry: For the `grid` and `geometric` backbones. "pixels" is a square whose cells touch their neighbours;
            "lattice" has walls between its cells, as the paper's mazes have; "units" is Sudoku's.
        legend: What the symbols stand for.
        blank, choices: On a board, the symbol of an open cell, and those that may be written there.
    """

    name: ClassVar[str]
    fills_in = has_trace = False
    geometry: str | None = None
    legend: ClassVar[dict[str, str]] = {}
    blank: str | None = None
    choices: str | None = None

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__.lower())
        cls.has_trace = cls.has_trace or "trace" in vars(cls)

    def is_solved(self, puzzle: str, answer: str) -> bool:
        """Whether `answer` is right. It is any text that a model wrote, and may fail as `accepts` describes."""
        raise NotImplementedError

    def parse(self, text: str) -> str:
        """The puzzle in `text` as people write it, or a `ValueError` with the cause. A puzzle parses to itself."""
        return text.strip()

    def parse_answer(self, text: str) -> str:
        """An answer in a data file, as a model should give it."""
        return text.strip()

    def to_network(self, text: str) -> str:
        """Optional: a puzzle or an answer in a spelling that is easier to learn, such as numbers of one width."""
        return text

    def from_network(self, text: str) -> str:
        """The user's spelling of a prompt, or of any text that a model wrote. It repairs nothing."""
        return text

    def groups(self, puzzle: str) -> dict[str, list[list[tuple[int, str]]]]:
        """Optional: for each kind of group, the sets of (answer position, symbol) that bear on each other.

        A Sudoku's row is nine pairs of one digit, and a clause is its three literals. The rule itself is learnt.
        Positions count the characters of the answer as `to_network` spells it, and each can hold only the symbols
        that some group pairs it with. The pairs of one position always form a group. Of the puzzle, the network sees
        these groups and, if it is as long as its answer, its clues. Any other hint goes into groups of its own kind.
        """
        raise NotImplementedError

    def solve(self, puzzle: str) -> str | None:
        """Optional: an answer for data that comes without one, or None to leave the puzzle out."""
        raise NotImplementedError

    def trace(self, puzzle: str, answer: str) -> str:
        """Optional: what the CoT baseline writes before its answer, without the `=` that ends it."""
        raise NotImplementedError

    def working(self, puzzle: str, num_loops: int) -> str:
        """Optional, for `working_weight`: what each place of the answer can know after so many loops, as a digit."""
        raise NotImplementedError

    def generate(self, size: int, rng: random.Random) -> Example:
        """Optional: one random puzzle and an answer to it."""
        raise NotImplementedError

    def symmetry(self, puzzle: str, answer: str, rng: random.Random) -> Example:
        """Optional, for `augment`: a random puzzle that is equivalent to this one, and its answer."""
        raise NotImplementedError

    def wrong_cells(self, puzzle: str, answer: str) -> dict[int, str]:
        """Optional, for `inspect`: positions in a wrong answer as the network spells it, each with the cause."""
        return {}

    def lines(self, answer: str) -> list[list[int]]:
        """Optional, for `inspect`: those positions line by line, if the answer is no board. Leave out any padding."""
        return [list(range(len(answer)))]

    def title(self, puzzle: str) -> str:
        """Optional, for `inspect`: the page's heading."""
        return self.name.replace("_", " ").capitalize()

    def size_name(self, puzzle: str) -> str:
        """Optional: its size in words, such as "4 numbers". A model then refuses sizes that it was not trained on."""
        raise NotImplementedError

    def remarks(self, puzzle: str) -> dict[str, int | str]:
        """What a result says of its puzzle besides the answer."""
        return {}

    def columns(self, puzzle: str) -> int | None:
        """The width of the puzzle's board, if it has one."""
        side = math.isqrt(len(puzzle))
        return side if self.fills_in and side * side == len(puzzle) else None

    def draw(self, board: str, columns: int) -> str | None:
        """The cells of a puzzle or an answer in plain text, if they can be drawn."""
        return None

    def lay_out(self, puzzle: str, any_size: bool, side: int = 0) -> Layout | None:
        """For a puzzle that a network cannot read as it is: the same one on a square of at least `side`."""
        return None

    def purpose(self, answer_length: int | None) -> str:
        """What a model solves, for its card."""
        return f"the task `{self.name}`"

    def is_comment(self, line: str) -> bool:
        """Whether a line is passed over, wherever it stands in a list of puzzles."""
        return line.lstrip().startswith("#") and bool(WORD.search(line)) and not SHEET_ERROR.match(line)

    def defines(self, *methods: str) -> bool:
        """Whether a subclass has given any of these methods."""
        return any(getattr(type(self), method) is not getattr(Puzzle, method) for method in methods)

    def accepts(self, puzzle: str, answer: str) -> bool:
        """`is_solved`, where an answer that it fails to read, as by `int("1+")` or a division by zero, is wrong."""
        try:
            return bool(self.is_solved(puzzle, answer))
        except UNREADABLE:
            return False

    def examples(self, size: int, split: str, count: int) -> list[Example]:
        """Up to `count` generated examples. The splits are dealt from one stream of distinct puzzles, so none meet."""

        def split_of(index: int) -> str:
            deal, place = divmod(index, 12)
            return ("test", "validation")[place] if place < 2 and deal < SPLIT_SIZES["test"] else "train"

        own = (example for index, example in enumerate(self._distinct(size)) if split_of(index) == split)
        return list(itertools.islice(own, count if split == "train" else min(count, SPLIT_SIZES[split])))

    def augment(self, examples: list[Example]) -> list[Example]:
        """A `symmetry` of each. They follow torch's generator, which a checkpoint restores."""
        rng = random.Random(int(torch.randint(2**62, ())))
        return [self.symmetry(*example, rng) for example in examples]

    def _distinct(self, size: int) -> Iterator[Example]:
        rng, seen, misses = random.Random(f"{self.name} {size}"), set(), 0
        while (misses := misses + 1) <= PATIENCE:
            puzzle, answer = self.generate(size, rng)
            if puzzle not in seen:
                seen.add(puzzle)
                misses = 0
                yield puzzle, answer


def is_title(line: str) -> bool:
    """Whether a line beside a board is words or a label, such as `Grid 01` or `#2`."""
    return bool(LABEL.fullmatch(line.strip()) or (WORD.search(line) and not CELLS.search(line)))


def as_digits(row: str) -> str:
    """A row that NumPy or pandas wrote as floats, such as `[1. 0.]` or `1.0,0.0`. In any other, a dot is a cell."""
    fields = FIELD.findall(row)
    are_floats = len(fields) > 1 and all(map(AS_FLOAT.fullmatch, fields))
    return FIELD.sub(lambda field: field[0][0], row) if are_floats else row


def place(cell: int, columns: int) -> str:
    return f"row {cell // columns + 1}, column {cell % columns + 1}"


def misfits(answer: str, num_cells: int) -> dict[int, str]:
    """The cells of a board that an answer leaves out, and its characters that have no cell."""
    missing = dict.fromkeys(range(len(answer), num_cells), "is missing")
    return missing or dict.fromkeys(range(num_cells, len(answer)), "lies past the board's end")
