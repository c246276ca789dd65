import ast
import re
import shutil

import pytest
from huggingface_hub import ModelCard

from latent_reasoning import bundled
from latent_reasoning.cli.main import main
from latent_reasoning.hub_cards.card import ModelDescription, build_card
from latent_reasoning.recipes.recipe import run_recipe
from tests.support.tiny_models import sums
from tests.support.tiny_recipes import tiny_recipe
from tests.support.tiny_solvers import MAZE


@pytest.mark.parametrize("own", ["/home/ann/mine.csv", "mine.csv", "data/mine.jsonl", "mine (1).csv", "mine", "mine/2"])
def test_a_card_names_public_sources_only(own, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    description = ModelDescription("Summary.", base_model="team/base-0.5B", settings={"learning_rate": 0.5})
    card = ModelCard(build_card("name", "team/name", description, ["openai/gsm8k", "arithmetic", own]))
    assert (card.data.base_model, card.data.datasets) == ("team/base-0.5B", ["openai/gsm8k"])
    assert '"arithmetic"' in card.text and '"learning_rate": 0.5' in card.text
    assert "mine" not in card.content


@pytest.mark.parametrize("method", ["atf", "text_cot", "flm"])
def test_a_trained_model_holds_no_row_file_name_or_path(method, tmp_path):
    run_recipe(tiny_recipe(method, tmp_path))
    run, private = tmp_path / "run", [str(tmp_path), "sums.jsonl", "mazes.jsonl", MAZE, *sums(12)["prompt"]]
    files = [
        file
        for file in run.rglob("*.*")
        if not str(file.relative_to(run)).startswith(("_", "checkpoint-", "trainer_state"))
    ]
    assert run / "README.md" in files
    assert [(file.name, text) for file in files for text in private if text.encode() in file.read_bytes()] == []


def test_figures_of_own_data_go_on_the_card_only_under_a_given_name(tmp_path):
    card = shutil.copytree(bundled("arithmetic"), tmp_path / "model") / "README.md"
    (tmp_path / "my test (1).csv").write_text("question,answer\n1+2,3\n")
    command = ["eval", str(card.parent), "--data", str(tmp_path / "my test (1).csv"), "--max_thoughts", "1"]
    before = card.read_text()
    assert main(command) == 0 and card.read_text() == before
    assert main([*command, "--name_on_card", "Prüfung (2)"]) == 0
    [result] = ModelCard.load(card).data.eval_results
    assert (result.dataset_name, result.dataset_type) == ("Prüfung (2)", "Pr_fung__2_")
    assert "my test" not in card.read_text(encoding="utf-8")


def test_users_text_stays_text():
    hostile = 'a"); print("b\n```\n---\n<script>{x}</script>'
    card = ModelCard(build_card(hostile, "team/name", ModelDescription("Summary."), [], hostile, [hostile]))
    assert card.data.widget == [{"text": hostile}]
    prose, snippet = re.match(r"(.*?)^```python\n(.*?)^```$", card.text, re.DOTALL | re.MULTILINE).groups()
    assert "<script>" not in prose
    assert ast.parse(snippet).body[-1].value.args[0].args[0].value == hostile


def test_an_example_of_digits_is_quoted():
    assert "- text: '0189'\n" in build_card("name", "id", ModelDescription("Summary."), [], examples=["0189"])
