"""The bundled `word_problems` adapter. Loading it downloads SmolLM2-360M."""

import pytest
import torch
from transformers import pipeline

from latent_reasoning import bundled
from latent_reasoning.cli import loading
from latent_reasoning.cli.main import main

pytestmark = [pytest.mark.slow, pytest.mark.download]

HALL = "A hall has 4,800 seats and 1,900 are taken. How many are free?"


def test_the_command_answers_and_the_page_shows_the_plan(tmp_path, capsys):
    assert main(["run", "word_problems", HALL, "--seed", "0"]) == 0
    assert capsys.readouterr().out.split()[:2] == ["4800-1900=2900", "2900"]
    assert main(["inspect", "word_problems", HALL, "--output", str(tmp_path / "page.html")]) == 0
    assert "#-#=#" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_it_writes_the_equation_after_a_thought_and_refuses_what_is_no_problem():
    pipe = pipeline("latent-reasoning", model=bundled("word_problems"))
    problems = {
        "Tom has 23 stamps. His aunt gives him 14 more. How many stamps does Tom have now?": "37",
        "There are 6 crates with 7 melons in each crate. How many melons are there in all?": "42",
        "Ada shares 56 beads equally among 8 friends. How many beads does each friend get?": "7",
        "A farmer had 71 sheep and sold 26 of them. How many sheep are left?": "45",
    }
    results = pipe(list(problems), seed=0, batch_size=4)
    right = [result for result, gold in zip(results, problems.values(), strict=True) if result["answer"] == gold]
    assert len(right) >= 3 and all("=" in result["text"] and result["num_thoughts"] for result in right)
    with pytest.raises(ValueError, match="no number"):
        pipe("What is the capital of France?")
    others = pipe(["Who won the 1998 World Cup?", "List 5 kinds of trees"], seed=0)
    assert [result["text"] for result in others] == ["That is not a word problem."] * 2


def test_the_command_line_takes_bfloat16_for_it_but_not_for_a_tiny_model(monkeypatch):
    monkeypatch.setattr(loading, "has_fast_bf16", lambda: True)
    assert loading.load_model("word_problems")[0].backbone.dtype == torch.bfloat16
    assert loading.load_model("multiplication")[0].backbone.dtype == torch.float32
