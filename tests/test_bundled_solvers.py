"""The bundled solvers, through a plain call to the pipeline."""

import csv
import json
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from transformers import pipeline

from benchmarks.small_solvers import flops, paper_flops
from latent_reasoning import bundled, generate_mazes, generate_sudokus
from latent_reasoning.cli.main import main
from latent_reasoning.recipes.recipe_files import read_recipe
from latent_reasoning.tasks.puzzles.mazes import solve_maze
from tests.support.tiny_solvers import FLM, MAZE_DRAWING, SOLVED_MAZE, SOLVED_SUDOKU, SUDOKU, tiny_solver

ROOT = Path(__file__).parents[1]
# The first row's last cell can only be a 9, and its column has one already.
UNSOLVABLE = "123456780" + "000000009" + "0" * 63


@pytest.fixture(scope="module")
def pipes():
    names = ("countdown", "maze", "maze_hard", "sudoku", "sudoku_diabolical")
    return {name: pipeline("latent-reasoning", model=bundled(name)) for name in names}


def assert_solves(pipe, examples):
    results = pipe(examples["input"][:], batch_size=16, seed=0)
    assert [result["answer"] for result in results] == examples["output"][:]
    assert all(result["valid"] for result in results)
    return max(result["num_evaluations"] for result in results)


@pytest.mark.parametrize(("size", "count"), [(3, 4), (10, 32), (20, 4), (30, 1)])
def test_mazes_of_any_size(size, count, pipes):
    assert assert_solves(pipes["maze"], generate_mazes(size, 0, 0, count, seed=7)["test"]) < 32


def test_a_drawn_maze(pipes):
    assert pipes["maze"](MAZE_DRAWING, seed=0)["answer"] == SOLVED_MAZE


def test_a_maze_with_loops_gets_a_shortest_path_and_a_blocked_one_none(pipes):
    rng = random.Random(0)
    mazes = ["2" + "".join(rng.choices("0001", k=142)) + "3" for _ in range(6)]
    mazes.append("21" + "0" * 10 + "1" + "0" * 130 + "3")
    paths = [solve_maze(maze) for maze in mazes]
    assert paths[-1] is None and all(paths[:-1])
    for result, path in zip(pipes["maze_hard"](mazes, batch_size=6, seed=0), paths, strict=True):
        assert result["answer"] == path if path else "no path" in result["note"]


@pytest.mark.parametrize("clues", [25, 40, 60, 80])
def test_sudokus_with_few_and_many_clues(clues, pipes):
    assert assert_solves(pipes["sudoku"], generate_sudokus(6, clues, seed=7)) < 256


def test_countdown_with_a_target_that_it_never_trained_on(pipes):
    result = pipes["countdown"]("17 61 28 -> 50", seed=0)
    assert (result["answer"], result["valid"]) == ("61-28=33,33+17=50", True)


def test_a_famously_hard_sudoku(pipes):
    inkalas = "800000000003600000070090200050007000000045700000100030001000068008500010090000400"
    assert pipes["sudoku"](inkalas, seed=0, compile=True)["valid"]


def test_an_unsolvable_sudoku_is_not_valid_and_an_ambiguous_one_gets_a_solution(pipes):
    ambiguous = SOLVED_SUDOKU.replace("1", "0").replace("2", "0")
    results = pipes["sudoku"]([UNSOLVABLE, ambiguous], batch_size=2, seed=0, num_steps=100)
    assert [result["valid"] for result in results] == [False, True]


@pytest.mark.parametrize(
    ("name", "recipes", "side", "most_parameters", "papers"),
    [
        ("maze", ["maze10", "maze"], 21, 590_000, "maze10_8_layers"),
        ("sudoku", ["sudoku_hard"], 9, 870_000, "sudoku_extreme_12_layers"),
        ("sudoku_diabolical", ["sudoku"], 9, 870_000, "sudoku_extreme_12_layers"),
    ],
)
def test_each_is_its_recipes_model_at_a_hundredth_of_the_papers(name, recipes, side, most_parameters, papers, pipes):
    model, options = pipes[name].model, {}
    for recipe in recipes:
        options |= read_recipe(ROOT / f"examples/recipes/solvers/{recipe}.yaml")["model"]
    assert {option: getattr(model.config, option) for option in options} == options
    assert model.num_parameters() <= most_parameters and model.sampling_options()[1] == "held"
    assert 0 < flops(model, side) <= paper_flops(papers, side) / 100


def test_the_formula_for_the_papers_flops_agrees_with_a_count():
    model = tiny_solver(FLM, hidden_size=768, attn_implementation="eager")
    assert 12 * flops(model, 9) == pytest.approx(paper_flops("sudoku_extreme_12_layers", 9), rel=0.01)


def test_the_demo_solves_both_kinds_of_puzzle(capsys):
    assert main(["demo"]) == 0
    printed = capsys.readouterr().out  # no terminal, so the boards are drawn in plain text
    assert printed.count("valid: True") == 6 and printed.isascii() and not re.search(r"\d{20}", printed)
    assert printed.count("\n" + "#" * 41 + "\n") == 12 and printed.count("------+-------+------") == 12


@pytest.mark.slow
def test_the_bank_is_split_into_tables_with_solutions(tmp_path):
    (tmp_path / "bank.txt").write_text(f"0123456789ab {SUDOKU}  5.0\n")
    script = ROOT / "examples/split_diabolical_bank.py"
    subprocess.run([sys.executable, script, tmp_path / "bank.txt", tmp_path], check=True)
    with (tmp_path / "train.csv").open() as file:
        assert list(csv.DictReader(file)) == [{"puzzle": SUDOKU, "solution": SOLVED_SUDOKU}]


def test_eval_reports_the_saved_budget_and_stopping_on_validity_apart(tmp_path):
    flags = ["--data", "sudoku40", "--limit", "2", "--num_timed", "0", "--output_dir", str(tmp_path)]
    assert main(["eval", "sudoku", *flags]) == 0
    scores = json.loads((tmp_path / "results.json").read_text())["scores"]
    at_budget = {score["sampler"]: score["sequence_accuracy"] for score in scores if score["num_steps"] == 4096}
    assert at_budget == {"held": 1, "held_until_valid": 1}
