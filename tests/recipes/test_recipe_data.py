import json
import re

import pytest

from latent_reasoning.recipes.recipe_data import load_recipe_data


def wordings(rows):
    return {re.sub(r"\d+", "#", prompt) for prompt in rows["prompt"][:]}


@pytest.mark.parametrize(("kinds", "share", "held"), [(100, 0.2, 40), (100, 0.01, 20), (6, 0.1, 6), (2000, 0.5, 500)])
def test_held_out_questions_are_trained_on_with_no_numbers(kinds, share, held, tmp_path):
    names = ["".join(chr(ord("a") + int(digit)) for digit in str(kind)) for kind in range(kinds)]
    rows = [
        {"prompt": f"{name}: {n} and 9?", "rationale": f"{n}+9={n + 9}", "answer": n + 9}
        for name in names
        for n in (2, 3)
    ]
    (tmp_path / "a.json").write_text(json.dumps(rows))
    data = load_recipe_data({"dataset_name": str(tmp_path / "a.json"), "hold_out": share, "redraw_up_to": 600})
    assert len(data["eval_dataset"]) == held and len(data["train_dataset"]) > 400
    assert wordings(data["train_dataset"]).isdisjoint(wordings(data["eval_dataset"]))


def test_questions_of_one_wording_are_held_out_one_by_one():
    options = {"dataset_name": "multiplication", "max_rows": 300, "hold_out": 0.1}
    train, held = (set(rows["prompt"][:]) for rows in load_recipe_data(options).values())
    assert (len(train), len(held), len(train | held)) == (270, 30, 300)
    named = load_recipe_data({**options, "eval_dataset_name": {"path": "multiplication", "max_rows": 5}})
    assert list(map(len, named.values())) == [300, 5]


def test_redrawn_numbers_never_make_a_held_out_question(tmp_path):
    pairs = [(a, b) for a in range(2, 10) for b in range(a + 1, 10)]
    rows = [{"question": f"What is {a} plus {b}?", "steps": [f"{a}+{b}={a + b}"], "answer": a + b} for a, b in pairs]
    (tmp_path / "a.json").write_text(json.dumps(rows))
    data = load_recipe_data({"dataset_name": str(tmp_path / "a.json"), "hold_out": 0.2, "redraw_up_to": 500})
    train, held = (set(rows["prompt"][:]) for rows in data.values())
    assert len(train) > len(pairs) / 2 and held and train.isdisjoint(held)
