import re

import pytest
import torch
from peft import LoraConfig
from transformers import AutoModelForCausalLM, AutoTokenizer

from latent_reasoning import ATFSFTConfig
from latent_reasoning.cli.loading import load_model
from latent_reasoning.trainers.baselines.text_trainer import TextTrainer
from tests.support.tiny_models import quick_args, sums, tiny_atf


def build(folder, family="llama", **options):
    torch.manual_seed(0)
    return TextTrainer(tiny_atf(family)[0], quick_args(ATFSFTConfig, folder, **options), sums(), None, LoraConfig(r=2))


@pytest.mark.parametrize("family", ["llama", "qwen3"], ids=["untied", "tied"])
def test_lora_trains_the_tags_too_and_is_merged_into_a_plain_causal_lm(family, tmp_path, capsys, monkeypatch):
    trainer = build(tmp_path, family, card_examples=["What is 1 + 2?"])
    trainer.train()
    trainer.save_model()
    saved, base = (AutoModelForCausalLM.from_pretrained(folder) for folder in (tmp_path, tmp_path / "_base"))
    tags = AutoTokenizer.from_pretrained(tmp_path).convert_tokens_to_ids(["<think>", "</think>"])
    for table in ("model.embed_tokens.weight", "lm_head.weight"):
        moved = (saved.state_dict()[table] != base.state_dict()[table]).any(1)
        assert moved.nonzero().flatten().tolist() == tags
    assert not torch.equal(saved.model.layers[0].mlp.up_proj.weight, base.model.layers[0].mlp.up_proj.weight)
    assert torch.equal(saved.model.norm.weight, base.model.norm.weight)
    ids = torch.tensor(trainer.train_dataset[:1]["input_ids"])
    torch.testing.assert_close(saved(ids).logits, trainer.model.eval()(ids).logits, atol=1e-4, rtol=1e-4)
    assert saved.generation_config.max_new_tokens == max(trainer.train_dataset["completion_length"])
    capsys.readouterr()
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"(?s)```python\n(.*?)```", (tmp_path / "README.md").read_text())[1], {})
    assert capsys.readouterr().out.strip()


def test_a_resumed_lora_run_ends_with_the_weights_of_an_unbroken_one(tmp_path):
    results = []
    for resume in (None, str(tmp_path / "checkpoint-1")):
        trainer = build(tmp_path, save_strategy="steps", save_steps=1)
        trainer.train(resume_from_checkpoint=resume)
        results.append(trainer.model.state_dict())
    torch.testing.assert_close(*results, atol=0, rtol=0)


def test_a_limit_of_tokens_is_raised_to_the_longest_row_and_never_lowered(tmp_path):
    limits = []
    for limit in (1, 200):
        model = tiny_atf()[0]
        model.generation_config.max_new_tokens = limit
        trainer = TextTrainer(model, quick_args(ATFSFTConfig, tmp_path), sums())
        limits.append(trainer.model.generation_config.max_new_tokens)
    assert limits == [max(trainer.train_dataset["completion_length"]), 200]


def test_an_adapter_that_is_kept_apart_is_refused(tmp_path):
    with pytest.raises(ValueError, match="`merge_adapter: true`"):
        build(tmp_path, merge_adapter=False)


@pytest.mark.parametrize(
    "ending",
    ["", "<think>\n", "<think>{% if not enable_thinking %}\n\n</think>\n\n{% endif %}"],
    ids=["none", "opens", "closes"],
)
def test_a_row_has_each_tag_once_whatever_the_template_writes(ending, tmp_path):
    twin, tokenizer = tiny_atf()
    tokenizer.chat_template += ending
    trainer = TextTrainer(twin, quick_args(ATFSFTConfig, tmp_path), sums())
    text = tokenizer.decode(trainer.train_dataset[0]["input_ids"])
    assert re.findall("</?think>|0 \\+ 1 = 1", text) == ["<think>", "0 + 1 = 1", "</think>"]


def test_the_commands_load_a_lora_checkpoint_as_the_language_model_that_it_is(tmp_path):
    trainer = build(tmp_path, save_strategy="steps", save_steps=2, max_steps=2, learning_rate=0.1)
    trainer.train()
    ids = torch.arange(3, 9)[None]
    expected = trainer.model.eval()(ids).logits
    torch.testing.assert_close(load_model(str(tmp_path / "checkpoint-2"), exact=True)[0](ids).logits, expected)
