"""Files of puzzles as people, spreadsheets and NumPy write them."""

import io
import json
import random
import textwrap

import numpy as np
import pytest

from latent_reasoning import load_examples
from latent_reasoning.cli.main import main
from latent_reasoning.modeling.puzzles.countdown import Countdown
from latent_reasoning.modeling.puzzles.maze_rules import Maze
from latent_reasoning.modeling.puzzles.sudoku_rules import parse_sudoku
from latent_reasoning.tasks.puzzles.mazes import solve_maze
from tests.modeling.puzzles.test_maze_rules import carved
from tests.support.tiny_solvers import MAZE, SOLVED_SUDOKU, SUDOKU

ROWS = textwrap.wrap(SUDOKU, 9)
GRID = "\n".join(ROWS)
CELLS = {
    "sudoku": (SUDOKU, ROWS),
    "maze": (MAZE, textwrap.wrap(MAZE, 7)),
    "countdown": ("2,3,4,5,14", [["2", "3", "4", "5", "14"]]),
}


def answers(model, file, capsys):
    assert main(["run", model, "--file", str(file), "--json", "--seed", "0"]) == 0
    return [json.loads(line)["answer"] for line in capsys.readouterr().out.splitlines()]


def as_csv(rows, cell="{}"):
    return "\n".join(",".join(map(cell.format, row)) for row in rows)


@pytest.mark.parametrize(
    ("name", "text", "count"),
    [
        ("rated.txt", f"{SUDOKU} #Hard\n{SUDOKU.replace('0', '.')} #Easy\n", 2),
        ("dated.sdk", f"#AJ. Doe\n#B14-02-2019\n{GRID.replace('0', '.')}\n", 1),
        ("titled.txt", f"Grid 01\n{GRID}\nGrid 02\n{GRID}\n", 2),
        ("commas.csv", as_csv(ROWS).replace("0", ""), 1),
        ("dashes.txt", GRID.replace("0", "-"), 1),
    ],
    ids=range(5),
)
def test_the_bundled_model_solves_each_sudoku(name, text, count, tmp_path, capsys):
    (tmp_path / name).write_text(text)
    assert answers("sudoku", tmp_path / name, capsys) == [SOLVED_SUDOKU] * count


def test_the_bundled_model_solves_drawn_squares_and_rectangles_with_ends_in_the_wall(tmp_path, capsys):
    rng = random.Random(1)
    mazes = [carved(rng, *size, "wall") for size in [(5, 5), (3, 7), (6, 2)]]
    (tmp_path / "mazes.txt").write_text("\n\n".join(mazes).translate(str.maketrans("0123", " #SG")))
    assert answers("maze", tmp_path / "mazes.txt", capsys) == [solve_maze(Maze().parse(maze)) for maze in mazes]


@pytest.mark.parametrize("task", CELLS)
@pytest.mark.parametrize(
    ("form", "cell"),
    [
        ("Week 3 report,,,,\n,,,,\n{}\n,,,,\n", "{}"),
        ("# Exported: Monday, April 15\n{}", "{}"),
        ("sep=,\n{}", '"{}"'),
        ("```csv\n{}\n```\n", "{}"),
        ("{}", "{}.0"),
    ],
    ids=["title", "comment", "quotes", "fence", "floats"],
)
def test_a_sheet_of_cells_needs_no_header(task, form, cell, tmp_path):
    puzzle, rows = CELLS[task]
    (tmp_path / "a.csv").write_text(form.format(as_csv(rows, cell)))
    assert load_examples(tmp_path / "a.csv", task)["input"] == [puzzle]


@pytest.mark.parametrize("task", CELLS)
@pytest.mark.parametrize("word", ["NaN", "#DIV/0!", "#VALUE!"])
def test_a_first_row_with_a_word_in_a_cell_is_no_title(task, word, tmp_path):
    (tmp_path / "a.csv").write_text(word + as_csv(CELLS[task][1] * (1 + (task == "countdown")))[1:])
    with pytest.raises(ValueError, match=r"line 1|81 cells"):
        load_examples(tmp_path / "a.csv", task)


@pytest.mark.parametrize(("parse", "task"), [(Maze().parse, "maze"), (parse_sudoku, "sudoku")])
def test_an_array_of_floats_is_the_same_board(parse, task):
    puzzle, rows = CELLS[task]
    array, saved = np.array([list(row) for row in rows], dtype=float), io.StringIO()
    np.savetxt(saved, array)
    assert [parse(text) for text in (str(array), str(array.tolist()), saved.getvalue())] == [puzzle] * 3


def test_a_dot_after_digits_is_still_a_blank():
    assert parse_sudoku("12. 45. 78.\n" + "... ... ...\n" * 8) == "120450780" + "0" * 72


@pytest.mark.parametrize("mark", "Xx+v•o*")
def test_a_path_that_is_drawn_in_a_maze_is_rubbed_out(mark, tmp_path):
    drawing = "#######\n#S????#\n# ###?#\n#E????#\n#######"
    (tmp_path / "a.txt").write_text(drawing.replace("?", mark), "utf-8")
    assert load_examples(tmp_path / "a.txt", "maze")["input"] == ["1111111\n1200001\n1011101\n1300001\n1111111"]


@pytest.mark.parametrize("drawing", ["#####\n#SX #\n# # #\n#  G#\n#####", "XXXXX\nXS GX\nXXXXX", "#####\n#SXG#\n#XXX#"])
def test_crosses_that_are_no_path_are_not_taken_for_open_cells(drawing):
    with pytest.raises(ValueError, match="has 'X' at row"):
        Maze().parse(drawing)


@pytest.mark.parametrize(
    "text", ["Target 14: 2 3 4", "target: 14, numbers: 2, 3, 4", "14 = 2,3,4", "14, [2, 3, 4]", "2 3 4 target 14"]
)
def test_countdowns_target_is_found_at_either_end(text):
    assert Countdown().parse(text) == "2,3,4,14"
