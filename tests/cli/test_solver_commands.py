import json

import pytest

from latent_reasoning import LatentReasoningPipeline
from latent_reasoning.cli.boards import draw_board
from latent_reasoning.cli.main import main
from latent_reasoning.cli.run import show
from tests.support.tiny_solvers import FLM, MAZE_DRAWING, SEDD, SOLVED_MAZE, SOLVED_SUDOKU, tiny_solver


@pytest.fixture
def model(tmp_path):
    tiny_solver(SEDD, task="maze", backbone="grid", answer_length=50).save_pretrained(tmp_path / "model")
    (tmp_path / "mazes.txt").write_text(f"{MAZE_DRAWING}\n\n{MAZE_DRAWING}\n")
    return str(tmp_path / "model")


def test_boards_are_drawn_in_rows():
    assert draw_board("maze", SOLVED_MAZE).plain.split("\n")[1] == "██S ██• • • ██"
    assert draw_board("maze", "243111", columns=3).plain == "S • G \n██████"
    assert draw_board("sudoku", SOLVED_SUDOKU).plain.split("\n")[2:5] == [
        "7 8 9 │ 1 2 3 │ 4 5 6",
        "──────┼───────┼──────",
        "2 3 4 │ 5 6 7 │ 8 9 1",
    ]
    assert draw_board("sudoku", SOLVED_SUDOKU[:64]) is draw_board("maze", "") is draw_board(None, "1234") is None


@pytest.mark.parametrize("is_terminal", [True, False])
def test_the_board_is_drawn_only_in_a_terminal(is_terminal, monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", str(int(is_terminal)))
    solver = tiny_solver(FLM, task="maze")
    show(LatentReasoningPipeline(solver, solver.saved_tokenizer), {"answer": SOLVED_MAZE, "valid": True})
    printed = capsys.readouterr().out
    assert ("██" in printed) == is_terminal
    assert f"{SOLVED_MAZE}  (valid: True)" in printed


def test_run_reads_drawn_mazes_from_a_file_and_calls_no_wrong_answer_valid(model, tmp_path, capsys):
    assert main(["run", model, "--file", str(tmp_path / "mazes.txt"), "--json", "--num_steps", "2"]) == 1
    results = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(result["valid"], result["num_evaluations"]) for result in results] == [(False, 3)] * 2


def test_eval_sweeps_every_sampler_and_writes_its_report(model, tmp_path, capsys):
    options = ["--num_steps", "1", "2", "--num_timed", "1", "--output_dir", str(tmp_path / "report")]
    assert main(["eval", model, "--data", str(tmp_path / "mazes.txt"), *options]) == 0
    assert len(json.loads((tmp_path / "report" / "results.json").read_text())["scores"]) == 3 * 2 * 2
    assert {path.name for path in (tmp_path / "report").iterdir()} == {"results.json", "results.md", "accuracy.png"}
    assert capsys.readouterr().out.count("0.0 (0.0–65.8)") == 12


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--data", "sudoku30"], "for the task `sudoku`, not `maze`"),
        (["--data", "maze5", "--samplers", "remdm"], "ancestral, entropy, confidence"),
        (["--data", "maze5", "--num_steps", "0"], "`num_steps`"),
    ],
)
def test_a_mistake_in_eval_gets_one_line(model, options, message, capsys):
    capsys.readouterr()
    assert main(["eval", model, *options]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_an_option_may_stand_before_the_input(model, tmp_path):
    page = tmp_path / "page.html"
    assert main(["inspect", model, "--seed", "1", "--num_steps", "2", MAZE_DRAWING, "--output", str(page)]) == 0
    assert "seed=1, num_steps=2" in page.read_text(encoding="utf-8")
