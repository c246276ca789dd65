"""Seeded property tests of the parsers and of answer extraction."""

import contextlib
import csv
import io
import json
import textwrap

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from latent_reasoning import generate_mazes
from latent_reasoning.data.bad_rows import PLACE, REASON
from latent_reasoning.data.input_files import read_inputs
from latent_reasoning.data.tables import open_table
from latent_reasoning.modeling.puzzles.maze_rules import parse_maze
from latent_reasoning.modeling.puzzles.sudoku_rules import parse_sudoku
from latent_reasoning.modeling.thoughts.answer_text import extract_answer, last_boxed, normalize_answer
from latent_reasoning.recipes.recipe_files import read_recipe
from tests.support.tiny_solvers import SOLVED_SUDOKU

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=HealthCheck)

newlines = st.sampled_from(["\n", "\r\n"])
boms = st.sampled_from(["", "\ufeff"])
sudokus = st.sets(st.integers(0, 80)).map(
    lambda blanks: "".join("0" if cell in blanks else digit for cell, digit in enumerate(SOLVED_SUDOKU))
)
mazes = st.sampled_from([maze for size in (3, 5, 12) for maze in generate_mazes(size, 4, 0, 0)["train"]["input"]])
cells = st.text("abc 0179,;|\t\"'\n.é=#{}", min_size=1, max_size=12).map(str.strip).filter(bool)
tables = st.lists(st.fixed_dictionaries({"question": cells, "answer": cells}), min_size=1, max_size=5)
SUDOKU_IN_ROWS = [
    lambda rows: "\n".join(rows),
    lambda rows: "\n".join(map(" ".join, rows)),
    lambda rows: "\n".join(map(",".join, rows)),
    lambda rows: "\n\n".join("\n".join(rows[band : band + 3]) for band in (0, 3, 6)),
    lambda rows: "\n---+---+---\n".join(
        "\n".join(f"{r[:3]}|{r[3:6]}|{r[6:]}" for r in rows[b : b + 3]) for b in (0, 3, 6)
    ),
    lambda rows: "[" + ",\n ".join(f"[{', '.join(row)}]" for row in rows) + "]",
]


def sudoku_as_typed(board, blank, layout):
    return layout(textwrap.wrap(board.replace("0", blank), 9))


def maze_as_typed(board, symbols):
    side = int(len(board) ** 0.5)
    return "\n".join(board[start : start + side] for start in range(0, len(board), side)).translate(
        str.maketrans("0123", symbols)
    )


def save(folder, name, text, bom, newline):
    (folder / name).write_text(bom + text, encoding="utf-8", newline=newline)
    return folder / name


@seeded
@given(sudokus, st.sampled_from("0._xX*"), st.sampled_from([*SUDOKU_IN_ROWS, "".join]), newlines)
def test_a_sudoku_reads_the_same_however_it_is_typed(board, blank, layout, newline):
    assert parse_sudoku(sudoku_as_typed(board, blank, layout).replace("\n", newline)) == board


@seeded
@given(mazes, st.sampled_from(["0123", " #SG", ".#SE", " #sg", "\u00a0#SG"]), st.sampled_from(["\n", "\r\n", ""]))
def test_a_maze_reads_the_same_however_it_is_drawn(board, symbols, newline):
    assert parse_maze(maze_as_typed(board, symbols).replace("\n", newline)) == board


@seeded
@given(st.text() | st.text("0123456789.#SG \n|-", min_size=20, max_size=120))
def test_any_text_is_a_board_or_a_value_error(text):
    for parse in (parse_sudoku, parse_maze):
        with contextlib.suppress(ValueError):
            board = parse(text)
            assert board.isdigit() and parse(board) == board


@seeded
@given(
    boards=st.lists(sudokus, min_size=1, max_size=3),
    blank=st.sampled_from("0._x*"),
    layout=st.sampled_from([*SUDOKU_IN_ROWS, "".join]),
    title=st.sampled_from(["", "My puzzles, 2026\n", "# from the newspaper\n\n"]),
    bom=boms,
    newline=newlines,
)
def test_a_file_of_sudokus_gives_each_of_them(boards, blank, layout, title, bom, newline, tmp_path):
    text = title + "\n\n".join(sudoku_as_typed(board, blank, layout) for board in boards)
    found = read_inputs(save(tmp_path, "boards.txt", text, bom, newline), "sudoku")
    assert [parse_sudoku(row["input"]) for row in found] == boards


@seeded
@given(
    rows=tables,
    delimiter=st.sampled_from(",;\t|"),
    header=st.sampled_from([("question", "answer"), (" Question", "ANSWER ")]),
    title=st.sampled_from(["", "Homework\n", "Homework, week 3\n\n", "sep=;\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    bom=boms,
    newline=newlines,
)
def test_what_a_csv_writer_saves_is_read_back(rows, delimiter, header, title, quoting, bom, newline, tmp_path):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator="\n")
    writer.writerows([header, *(line for row in rows for line in ([row["question"], row["answer"]], []))])
    found = open_table(save(tmp_path, "table.csv", title + text.getvalue(), bom, newline))
    assert [{name: cell for name, cell in row.items() if name != PLACE} for row in found] == rows


@seeded
@given(rows=tables, indent=st.sampled_from([None, 0, 2]), as_array=st.booleans(), bom=boms, newline=newlines)
def test_json_is_read_back_in_any_layout(rows, indent, as_array, bom, newline, tmp_path):
    text = "\n".join(json.dumps(value, indent=indent, ensure_ascii=False) for value in ([rows] if as_array else rows))
    found = open_table(save(tmp_path, "table.json", text, bom, newline))
    assert [{name: cell for name, cell in row.items() if name != PLACE} for row in found] == rows


@seeded
@given(rows=tables.filter(lambda rows: len(rows) > 1), data=st.data())
def test_a_json_line_cut_anywhere_costs_only_itself(rows, data, tmp_path):
    lines, bad = list(map(json.dumps, rows)), data.draw(st.integers(0, len(rows) - 1))
    lines[bad] = lines[bad][: data.draw(st.integers(1, len(lines[bad]) - 1))]
    found = list(open_table(save(tmp_path, "table.jsonl", "\n".join(lines), "", "\n")))
    assert [row[PLACE] for row in found if REASON in row] == [f"line {bad + 1}"]
    assert [row["answer"] for row in found if REASON not in row] == [
        row["answer"] for row in rows[:bad] + rows[bad + 1 :]
    ]


@seeded
@given(text=st.text('ab,;"{}[]:1\n\t \x00'), name=st.sampled_from(["a.csv", "a.jsonl"]))
def test_any_file_gives_rows_or_a_value_error(text, name, tmp_path):
    with contextlib.suppress(ValueError):
        lines = [int(row[PLACE].split(",")[0].split()[1]) for row in open_table(save(tmp_path, name, text, "", "\n"))]
        assert lines == sorted(lines) and 1 <= lines[0] <= lines[-1] <= text.count("\n") + 1


@seeded
@given(number=st.floats(1e-12, 1e12), form=st.sampled_from(["{:.0e}", "{:.3E}", "{:.9f}"]), bom=boms, newline=newlines)
def test_a_number_in_a_recipe_is_a_number(number, form, bom, newline, tmp_path):
    written = form.format(number)
    file = save(tmp_path, "recipe.yaml", f"# A title\n\nLearning Rate: {written}\n", bom, newline)
    assert read_recipe(file, ["--weight-decay", written]) == dict.fromkeys(
        ["learning_rate", "weight_decay"], float(written)
    )


@seeded
@given(
    number=st.integers(-(10**12), 10**12),
    form=st.sampled_from(["{}", "{:,}", "{}.0", "{:,}.00"]),
    frame=st.sampled_from(
        ["@", "#### @", "The answer is @.", r"So $\boxed{@}$.", "Answer: **@**", "That leaves @ pens."]
    ),
    working=st.sampled_from(["", "First, 12 × 3 = 36 pens are there.\n"]),
)
def test_a_number_is_extracted_however_it_is_written(number, form, frame, working):
    assert extract_answer(working + frame.replace("@", form.format(number))) == str(number)


@seeded
@given(st.recursive(st.text("x1+", min_size=1), lambda inner: st.builds("{}{{{}}}".format, inner, inner)), st.text())
def test_the_last_box_is_taken_whole(content, before):
    assert last_boxed(f"{before}\\boxed{{{content}}} and so on") == content


@seeded
@given(st.text() | st.text(r"\boxed{}$#*.,-0123 answer is"))
def test_any_text_gives_one_tidy_line(text):
    answer = extract_answer(text)
    assert answer == " ".join(answer.split()) and "$" not in answer


@pytest.mark.parametrize("text", ["18", "18.0", "$18.00.", " 18 "])
def test_spellings_of_a_number_are_one_answer(text):
    assert normalize_answer(text) == "18"
