import json
import textwrap

import pytest
from datasets import Dataset

from latent_reasoning import load_examples
from tests.support.tiny_solvers import MAZE, MAZE_DRAWING, SOLVED_MAZE, SOLVED_SUDOKU, SUDOKU

DOTTED = SUDOKU.replace("0", ".")
GRID = "\n".join(textwrap.wrap(DOTTED, 9))
EXTREME = f"source,question,answer,rating\nbank,{DOTTED},{SOLVED_SUDOKU},12\n"


def load(tmp_path, name, text, task, **options):
    (tmp_path / name).write_text(text, encoding="utf-8", newline="")
    return load_examples(tmp_path / name, task, **options).to_list()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("extreme.csv", EXTREME),
        ("bryanpark.csv", f"quizzes,solutions\n{SUDOKU},{SOLVED_SUDOKU}\n"),
        ("rohanrao.csv", f"\ufeffPuzzle;Solution\r\n{SUDOKU};{SOLVED_SUDOKU}\r\n"),
        ("radcliffe.csv", f"id,puzzle,solution,clues,difficulty\n1,{DOTTED},{SOLVED_SUDOKU},60,0.5\n"),
        ("unsolved.jsonl", json.dumps({"input": GRID})),
        ("exchange.txt", f"0a1b2c3d4e5f {SUDOKU}  7.2\n"),
        ("lines.sdm", f"\ufeff\r\n{SUDOKU}\r\n\r\n"),
        ("bands.txt", GRID[:30] + "\n" + GRID[30:]),
    ],
    ids=range(8),
)
def test_every_sudoku_file_gives_the_same_example(tmp_path, name, text):
    assert load(tmp_path, name, text, "sudoku") == [{"input": SUDOKU, "output": SOLVED_SUDOKU}]


def test_a_folder_laid_out_like_sudoku_extreme_keeps_every_digit(tmp_path):
    (tmp_path / "train.csv").write_text(EXTREME + EXTREME.split("\n")[1])
    (tmp_path / "test.csv").write_text(EXTREME)
    assert load_examples(tmp_path, "sudoku", "test").to_list() == [{"input": SUDOKU, "output": SOLVED_SUDOKU}]


def test_a_folder_whose_files_disagree_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("input,output\n1,2\n")
    (tmp_path / "b.csv").write_text("x,y\n1,2\n")
    with pytest.raises(ValueError, match="as one table"):
        load_examples(tmp_path)


def test_drawn_mazes_are_split_at_blank_lines(tmp_path):
    text = f"{MAZE_DRAWING}\n\n{MAZE_DRAWING}\n"
    assert load(tmp_path, "mazes.txt", text, "maze") == [{"input": MAZE, "output": SOLVED_MAZE}] * 2


def test_puzzles_without_a_solution_are_left_out_and_counted(tmp_path, caplog):
    assert (
        len(
            load(
                tmp_path,
                "bank.txt",
                f"{DOTTED}:1:{SOLVED_SUDOKU}\n{'12345678.' + '.' * 8 + '9' + '.' * 63}:0\n",
                "sudoku",
            )
        )
        == 1
    )
    assert "left out 1 of 2" in caplog.text


def test_an_own_table_keeps_leading_zeros_and_any_length(tmp_path):
    rows = load(tmp_path, "own.csv", "input,output\n0010,0001\n7,00\n", None)
    assert rows == [{"input": "0010", "output": "0001"}, {"input": "7", "output": "00"}]


def test_the_papers_split_is_consecutive_training_rows(monkeypatch):
    numbers = list(map(str, range(1_002_005)))
    table = Dataset.from_dict({"input": numbers, "output": numbers})
    monkeypatch.setattr(
        "latent_reasoning.data.tables._load_repository", lambda source, name, split, limit: {"train": table}[split]
    )
    assert load_examples("a/b", split="train", limit=1, paper_split=True)["input"] == ["0"]
    assert load_examples("a/b", split="validation", paper_split=True)["input"] == numbers[1_000_000:1_001_000]
    assert load_examples("a/b", split="test", paper_split=True)["input"] == numbers[1_001_000:1_002_000]


def test_generated_sudoku_splits_differ():
    grids = [load_examples("sudoku70", split=split, limit=1)[0]["output"] for split in ("train", "validation", "test")]
    assert len(set(grids)) == 3


@pytest.mark.parametrize(
    ("name", "text", "task", "options", "message"),
    [
        ("a.csv", "x,y\n1,2\n", None, {}, r"needs the columns `input` and `output`; it has \['x', 'y'\]"),
        ("a.jsonl", '{"input": "1", "output": "2"}\n{"input": "3"}', None, {}, "row 2: The output is missing"),
        ("a.jsonl", '{"input": true, "output": "2"}', None, {}, "row 1: The input is the bool"),
        ("a.txt", f"{SUDOKU}\n\n{SUDOKU[1:]}\n", "sudoku", {}, "line 3: A Sudoku has 81 cells"),
        ("a.csv", f"puzzle,solution\n{SUDOKU},{SOLVED_SUDOKU[::-1]}", "sudoku", {}, "row 1: The output is not a sol"),
        ("a.csv", EXTREME, "sudoku", {"paper_split": True}, "needs 1,002,000 rows"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_refused_with_the_place(tmp_path, name, text, task, options, message):
    with pytest.raises(ValueError, match=message):
        load(tmp_path, name, text, task, **options)


COMMAS = "\n".join(map(",".join, textwrap.wrap(SUDOKU, 9))).replace("0", "")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("rated.txt", f"# two of them\n{DOTTED} #Hard\n#B14-02-2019\n{SUDOKU} #Easy\n"),
        ("two.sdk", f"#AJ. Doe\n#B14-02-2019\n{GRID}\n#B15-02-2019\n{GRID}\n"),
        ("dashes.txt", f"Grid 01\n{GRID}\nGrid 02\n{GRID}\n".replace(".", "-")),
        ("dashed.txt", f"{DOTTED} Hard\n{DOTTED} Easy\n".replace(".", "-")),
        ("sheet.csv", f"{COMMAS}\n\n{COMMAS}\n"),
        ("sheet.tsv", f"{COMMAS}\n\n{COMMAS}\n".replace(",", "\t")),
    ],
    ids=range(6),
)
def test_sudokus_as_people_list_them(tmp_path, name, text):
    assert load(tmp_path, name, text, "sudoku") == [{"input": SUDOKU, "output": SOLVED_SUDOKU}] * 2


def test_a_list_of_puzzles_that_are_no_boards_may_have_a_title_and_comments(tmp_path):
    rows = load(tmp_path, "a.txt", "Round one\n2, 3, 6\n# the hard one\n9 3 -> 3\n", "countdown")
    assert rows == [{"input": "2,3,6", "output": "3*2=6"}, {"input": "9,3,3", "output": "9/3=3"}]
