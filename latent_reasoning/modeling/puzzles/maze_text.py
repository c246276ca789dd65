"""Reads a maze as people write it, into the paper's digits (D.1.1).

A square maze becomes one flat string. Any other keeps a line break between its rows.
"""

import math
import re
import statistics
import textwrap

from latent_reasoning.modeling.puzzles.puzzle import as_digits, is_title, place

OPEN, WALL, START, GOAL, PATH = "01234"
MAX_SIZE = 100  # cells along a side
MAX_SIDE = 2 * MAX_SIZE + 1
DRAWN = {OPEN: " .", WALL: "#█", START: "Ss", GOAL: "GgEe", PATH: "o*"}
SYMBOLS = {symbol: digit for digit, drawn in DRAWN.items() for symbol in digit + drawn}
MARKS = set("Xx+@~•·<>^v←→↑↓")  # a path may be drawn with these, but so may a wall or a trap


def parse_maze(text: str) -> str:
    """A maze in digits or drawn, in rows or, if it is square, on one line. A path in it is rubbed out."""
    rows = [row.replace(PATH, OPEN) for row in read_rows(text)]
    cells = "".join(rows)
    for name, symbol in [("start (2 or S)", START), ("goal (3, G or E)", GOAL)]:
        if cells.count(symbol) != 1:
            places = [place(match.start(), len(rows[0])) for match in re.finditer(symbol, cells)]
            where = "".join(f"; one at {one}" for one in places[:3])
            raise ValueError(f"A maze needs exactly one {name}, and this has {len(places)}{where}.")
    return cells if len(rows) == len(rows[0]) else "\n".join(rows)


def cells_of(maze: str) -> tuple[str, int]:
    """A parsed maze's flat cells, and its number of columns."""
    return maze.replace("\n", ""), maze.index("\n") if "\n" in maze else math.isqrt(len(maze))


def read_rows(text: str) -> list[str]:
    lines = _without_titles([as_digits(line) for line in text.replace("\u00a0", " ").splitlines()])
    text = "\n".join(lines)
    if WALL in text and not re.search("[#█]", text):  # between digits a space is a separator; in a drawing, a cell
        lines = re.sub(r"""[ \t,;\[\]"']""", "", re.sub(r"\]\s*(,\s*)?\[", "\n", text)).split("\n")
    filled = [line for line in lines if line.strip()]
    if not filled:
        raise ValueError("A maze has at least two rows, and this has 0.")
    rows = _folded(filled[0]) if len(filled) == 1 else _trimmed(lines, filled)
    if max(len(rows), len(rows[0])) > MAX_SIDE:
        raise ValueError(f"A maze has up to {MAX_SIDE} rows and columns, and this is {len(rows)}×{len(rows[0])}.")
    if _marks_are_a_path(rows):
        rows = [row.translate(dict.fromkeys(map(ord, MARKS), PATH)) for row in rows]
    for number, row in enumerate(rows, start=1):
        if unknown := [symbol for symbol in row if symbol not in SYMBOLS]:
            raise ValueError(
                f"The maze has {unknown[0]!r} at row {number}, column {row.index(unknown[0]) + 1}. "
                "Use the digits 0 to 3, or draw it with #, space or ., S and G."
            )
    return [row.translate(str.maketrans(SYMBOLS)) for row in rows]


def _marks_are_a_path(rows: list[str]) -> bool:
    """Whether the maze has walls of another sign, and its MARKS are one line that joins the start to the goal."""
    text = "".join(rows)
    if MARKS.isdisjoint(text) or set(WALL + DRAWN[WALL]).isdisjoint(text):
        return False
    cells = {(y, x): SYMBOLS.get(symbol, symbol) for y, row in enumerate(rows) for x, symbol in enumerate(row)}
    unreached = {cell for cell, symbol in cells.items() if symbol in MARKS or symbol == GOAL}
    reached = [cell for cell, symbol in cells.items() if symbol == START]
    for y, x in reached:
        onward = unreached & {(y + 1, x), (y - 1, x), (y, x + 1), (y, x - 1)}
        if len(onward) > 1:
            return False
        unreached -= onward
        reached += onward
    return bool(reached) and not unreached and cells[reached[-1]] == GOAL


def _without_titles(lines: list[str]) -> list[str]:
    """Only above and below: a mistyped row that was dropped from the middle would leave another maze."""
    rows = [number for number, line in enumerate(lines) if line and not is_title(line)]
    return lines[rows[0] : rows[-1] + 1] if rows else lines


def _folded(line: str) -> list[str]:
    """Spaces at the ends are cells if the square needs them."""
    for flat in (line.strip(), line):
        if (side := math.isqrt(len(flat))) ** 2 == len(flat):
            return [flat[start : start + side] for start in range(0, len(flat), side)]
    raise ValueError(
        f"A maze on one line is a square, such as 11×11 characters, and this has {len(line.strip())} on one line. "
        "Write a rectangle in rows."
    )


def _trimmed(lines: list[str], filled: list[str]) -> list[str]:
    """Spaces around a drawing are a margin if it is walled in, or square without them. Otherwise they are cells."""
    dedented = textwrap.dedent("\n".join(filled)).split("\n")
    rows = [row.rstrip() for row in dedented]
    if len(rows[0]) > 3 and not any(row[1::2].strip() for row in rows):  # a space after every cell
        lines = filled = dedented = rows = [row[::2] for row in rows]
    is_walled = len(rows) > 2 and " " not in rows[0] + rows[-1] + "".join(row[0] for row in rows)
    is_walled = is_walled and len(set(map(len, rows))) == 1
    as_written = [line for line in lines if line.strip() or len(line) == len(filled[0])]
    for square in [] if is_walled else (as_written, dedented, rows):
        if set(map(len, square)) == {len(square)}:
            return square
    if not is_walled and len(set(map(len, as_written))) == 1:
        return as_written
    width = statistics.mode(map(len, rows))
    rows = [row[:width] + row[width:].rstrip() for row in dedented]
    for number, row in enumerate(rows, start=1):
        if len(row) != width:
            raise ValueError(
                f"A maze's rows are equally long, but row {number} of {len(rows)} has {len(row)} characters, not "
                f"{width}. If spaces at its end were lost, draw open cells as dots."
            )
    return rows
