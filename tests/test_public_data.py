"""Public benchmarks in their own files, which are not in this repository. `PUBLIC_DATA` names their folder."""

import json
import os
from pathlib import Path

import pytest

from latent_reasoning import load_examples, load_traces
from latent_reasoning.data.input_files import read_inputs
from latent_reasoning.evaluation import grade
from latent_reasoning.tasks.math.math_problems import load_problems

FOLDER = Path(os.environ.get("PUBLIC_DATA", "absent"))
pytestmark = pytest.mark.skipif("PUBLIC_DATA" not in os.environ, reason="PUBLIC_DATA names no folder of benchmarks")


@pytest.mark.parametrize(
    ("name", "count"),
    [("gsm8k_test", 1319), ("math500", 500), ("amc12_83", 83), ("aime24", 30), ("olympiadbench_en_math", 581)],
)
def test_each_math_benchmark_has_its_published_size(name, count):
    assert len(load_problems(str(FOLDER / f"math/{name}.jsonl"), single_answer=True)) == count


def test_gsm8k_is_read_as_traces_with_whole_numbers_for_answers():
    answers = load_traces(str(FOLDER / "math/gsm8k_test.jsonl"))["answer"][:]
    assert len(answers) == 1319 and all(answer.removeprefix("-").isdigit() for answer in answers)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("word_problems/mawps.jsonl", 1764),
        ("word_problems/svamp.jsonl", 1000),
        ("word_problems/gsm_hard.jsonl", 1319),
        ("word_problems/multiarith.jsonl", 600),
    ],
)
def test_word_problems_have_numbers_for_answers(name, count):
    assert len([float(problem.gold) for problem in load_problems(str(FOLDER / name))]) == count


def test_each_multiplications_gold_is_its_product():
    problems = load_problems(str(FOLDER / "planning/mult_4x4_test.txt"))
    assert len(problems) == 1000
    assert all(int(gold) == int(prompt[:4]) * int(prompt[7:]) for prompt, gold in problems)


def test_prosqa_is_read_as_traces():
    traces = load_traces(str(FOLDER / "planning/prosqa_valid.json"))
    assert len(traces) == 300 and all(3 <= len(steps.splitlines()) <= 6 for steps in traces["rationale"])


def test_each_math500_gold_matches_itself():
    golds = [problem.gold for problem in load_problems(str(FOLDER / "math/math500.jsonl"))]
    assert [gold for gold in golds if not grade(gold, rf"\boxed{{{gold}}}")] == []


def test_the_graders_known_traps():
    cases = list(map(json.loads, (FOLDER / "math/grading_cases.jsonl").read_text(encoding="utf-8").splitlines()))
    assert cases and [grade(case["gold"], case["output"]) for case in cases] == [case["correct"] for case in cases]


@pytest.mark.parametrize(
    ("name", "count"), [("diabolical_test.csv", 1000), ("norvig_easy50.txt", 50), ("tdoku_test_puzzles.txt", 33)]
)
def test_each_sudoku_bank_gives_its_puzzles_that_have_a_solution(name, count):
    assert len(load_examples(FOLDER / "sudoku" / name, "sudoku")) == count


def test_no_line_of_tdokus_file_is_lost():
    assert len(list(read_inputs(FOLDER / "sudoku/tdoku_test_puzzles.txt", "sudoku"))) == 43
