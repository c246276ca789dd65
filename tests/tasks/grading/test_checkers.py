import json

import pytest

from latent_reasoning.cli.main import main
from latent_reasoning.recipes.recipe import run_recipe
from latent_reasoning.tasks.grading.checkers import default_checker, load_checker
from latent_reasoning.tasks.math.generated import CHECKERS
from tests.support.tiny_recipes import tiny_recipe

OWN = """
def starts_with_one(question, text):
    return question.startswith("1")

def anagram(question, text, gold):
    return sorted(text) == sorted(gold)

def perhaps(question, text, gold=None):
    return gold is None

def forgetful(question, text):
    pass

def fragile(question, text):
    return int(text) > 0

def lone(text):
    return True
"""


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    return f"{tmp_path / 'own.py'}:"


@pytest.fixture
def questions(tmp_path):
    (tmp_path / "questions.csv").write_text("question\n1+2\n3+4\n1+5\n1+6\n")
    return str(tmp_path / "questions.csv")


def last_logged(folder, name):
    return [log[name] for log in json.loads((folder / "trainer_state.json").read_text())["log_history"] if name in log][
        -1
    ]


def test_the_gold_answer_goes_to_a_function_that_asks_for_it(own):
    anagram, perhaps = load_checker(own + "anagram"), load_checker(own + "perhaps")
    assert anagram.check("??", ["seat", "sent"], ["east", "east"]) == [True, False]
    assert perhaps.check("??", "ab", ["", "x"]) == [True, False]
    assert (anagram.needs_gold, perhaps.needs_gold) == (True, False)
    assert anagram.constant_guess("????", ["east", "east", "seat", "west"]) == 0.75


@pytest.mark.parametrize(
    ("name", "message"),
    [("forgetful", "gave None"), ("fragile", "failed on the text 'x'"), ("lone", "must take"), ("gone", "no function")],
)
def test_a_faulty_checker_is_named(own, name, message):
    with pytest.raises(ValueError, match=message):
        load_checker(own + name).check(["?"], ["x"], [""])


def test_the_vote_counts_whole_answers_or_what_the_file_calls_the_final_one(own, tmp_path):
    def winner(texts):
        checker = load_checker(own + "anagram")
        return checker.majority(list(map(checker.final_answer, texts)))

    assert winner(["", "", "", "2 roads: A>C", "2 roads: A>B", "2  roads:\nA>B"]) == 4
    texts = ["Take A>C", "Go A>B", "Try A>B"]
    assert winner(texts) == 0
    (tmp_path / "own.py").write_text(OWN + "def final_answer(text):\n    return text.split()[-1]\n")
    assert winner(texts) == 1


def test_eval_needs_no_gold_and_keeps_each_checkers_verdicts(own, questions, tmp_path, capsys):
    folder, checker = tmp_path / "out", ["--checker", own + "starts_with_one"]
    command = ["eval", "arithmetic", "--data", questions, "--output_dir", str(folder), "--max_thoughts", "1"]
    assert main(command) == 1
    assert main([*command, *checker]) == 0
    assert main([*command, "--checker", own + "perhaps"]) == 1
    assert "other settings (checker)" in capsys.readouterr().err
    assert main(["eval", str(folder), "--regrade"]) == 1
    assert main(["eval", str(folder), "--regrade", *checker]) == 0
    assert json.loads((folder / "results.json").read_text())["accuracy"] == 0.75


def test_a_built_in_task_brings_its_checker(monkeypatch, tmp_path, capsys):
    for task in ("arithmetic", "multiplication_1x1"):
        monkeypatch.setitem(CHECKERS, task, lambda question, text: True)
    flags = ["arithmetic", "--data", "arithmetic", "--max_thoughts", "0"]
    assert main(["eval", *flags, "--limit", "8"]) == 0
    assert json.loads(capsys.readouterr().out)["accuracy"] == 1
    assert main(["diagnose", *flags[:3], "--max_rows", "4", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["scores"]["accuracy_swapped"] == 1
    held_out = {"path": "multiplication_1x1", "max_rows": 4}
    run_recipe(tiny_recipe("atf", tmp_path, max_thoughts=0, max_new_tokens=2, eval_dataset_name=held_out))
    assert last_logged(tmp_path / "run", "eval_accuracy") == 1
    with pytest.raises(ValueError, match="checked differently"):
        default_checker(["arithmetic", "sums.csv"])


def test_grpo_is_rewarded_by_the_checker_on_questions_alone(own, questions, tmp_path):
    run_recipe(tiny_recipe("atf_grpo", tmp_path, dataset_name=questions, checker=own + "perhaps", logging_steps=1))
    assert last_logged(tmp_path / "run", "reward") == 1
