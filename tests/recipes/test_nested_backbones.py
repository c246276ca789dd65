"""Backbones whose config holds a language model beside an image model."""

import pytest
from transformers import AutoConfig, AutoModel, AutoModelForImageTextToText, AutoTokenizer

from latent_reasoning.modeling.core.prompts import tokenize_prompts
from latent_reasoning.recipes.recipe import run_recipe
from tests.support.tiny_models import FAMILIES, tiny_tokenizer
from tests.support.tiny_recipes import tiny_recipe

LINEAR = {"linear_key_head_dim": 8, "linear_value_head_dim": 8, "linear_num_key_heads": 2, "linear_num_value_heads": 2}
TEXT = {
    "gemma3": FAMILIES["llama"],
    "qwen3_5": {**FAMILIES["llama"], **LINEAR, "layer_types": ["full_attention", "linear_attention"]},
}
VISION = {
    "gemma3": {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1},
    "qwen3_5": {"hidden_size": 8, "intermediate_size": 8, "depth": 1, "num_heads": 1, "out_hidden_size": 32},
}


@pytest.mark.parametrize("family", TEXT)
@pytest.mark.parametrize("is_pretrained", [False, True])
def test_backbone_config_reaches_the_language_model(family, is_pretrained, tmp_path):
    options = {"backbone_config": {"model_type": family, **TEXT[family], "attention_dropout": 0.25}}
    if is_pretrained:
        tokenizer = tiny_tokenizer()
        text = {**TEXT[family], "vocab_size": len(tokenizer)}
        config = AutoConfig.for_model(family, text_config=text, vision_config=VISION[family])
        for part in (AutoModelForImageTextToText.from_config(config), tokenizer):
            part.save_pretrained(tmp_path / "base")
        changes = {"num_hidden_layers": 1, "text_config": {"attention_dropout": 0.25}}
        options = {"model_name_or_path": str(tmp_path / "base"), "backbone_config": changes}
    run_recipe(tiny_recipe("atf", tmp_path, max_thoughts=0, **options))
    text = AutoModel.from_pretrained(tmp_path / "run").backbone.config.get_text_config()
    assert (text.attention_dropout, text.num_hidden_layers, text.hidden_size) == (0.25, 1 if is_pretrained else 2, 32)


def test_a_recipes_template_options_are_saved_with_the_model(tmp_path):
    template = "{{ messages[0].content }}{% if enable_thinking is false %}!{% endif %}"
    options = {"chat_template": template, "chat_template_kwargs": {"enable_thinking": False}}
    run_recipe(tiny_recipe("atf", tmp_path, max_thoughts=0, **options))
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "run")
    assert tokenizer.decode(tokenize_prompts(["1"], tokenizer)[0]) == "1!"
