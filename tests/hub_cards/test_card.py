import ast
import re

from huggingface_hub import ModelCard

from latent_reasoning.hub_cards.card import ModelDescription, build_card


def test_a_card_names_hub_sources_and_hides_local_folders(tmp_path):
    description = ModelDescription("Summary.", ["Why?"], base_model="team/base", settings={"learning_rate": 0.5})
    card = ModelCard(build_card("name", "team/name", description, ["openai/gsm8k", str(tmp_path / "mine.csv")]))
    assert (card.data.base_model, card.data.datasets) == ("team/base", ["openai/gsm8k"])
    assert '"mine.csv"' in card.text
    assert '"learning_rate": 0.5' in card.text
    assert str(tmp_path) not in card.content


def test_users_text_stays_text():
    hostile = 'a"); print("b\n```\n---\n<script>{x}</script>'
    card = ModelCard(build_card(hostile, "team/name", ModelDescription("Summary.", [hostile]), [], hostile))
    assert card.data.widget == [{"text": hostile}]
    prose, snippet = re.match(r"(.*?)^```python\n(.*?)^```$", card.text, re.DOTALL | re.MULTILINE).groups()
    assert "<script>" not in prose
    assert ast.parse(snippet).body[-1].value.args[0].args[0].value == hostile


def test_an_example_of_digits_is_quoted():
    assert "- text: '0189'\n" in build_card("name", "id", ModelDescription("Summary.", ["0189"]), [])
