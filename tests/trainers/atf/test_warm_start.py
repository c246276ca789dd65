"""What helps a short run: the head's warm-up, the markers' logits, and a rate for each part."""

import pytest
import torch
from datasets import Dataset
from peft import LoraConfig

from latent_reasoning import ATFForCausalLM, ATFSFTConfig, ATFSFTTrainer
from latent_reasoning.trainers.atf.warm_start import warm_start
from tests.support.tiny_models import backbone_config, quick_args, shaken, tiny_atf, tiny_tokenizer


def two_kinds(model):
    """Each row's one thought is all 1 or all -1, and its question does not say which."""
    row = {"prompt": [{"role": "user", "content": "What is 1 + 1?"}], "answer": "2"}
    return Dataset.from_list([{**row, "registers": [[sign] * model.config.latent_dim]} for sign in [1.0, -1.0] * 8])


def warmed(folder, steps, peft_config=None):
    torch.manual_seed(0)
    tokenizer = tiny_tokenizer()
    options = {"latent_dim": 4, "head_hidden_size": 32, "num_flow_times": 1}
    model = ATFForCausalLM.from_backbone(backbone_config(tokenizer), tokenizer, **options)
    shaken(model.backbone)
    args = quick_args(ATFSFTConfig, folder, head_warmup_steps=steps)
    trainer = ATFSFTTrainer(model, args, two_kinds(model), peft_config=peft_config)
    before = {name: weight.detach().clone() for name, weight in model.backbone.named_parameters()}
    warm_start(model, tokenizer, trainer.train_dataset, args, trainer.data_collator)
    return model.eval(), trainer, before


def test_a_warmed_head_draws_each_kind_of_thought_and_not_their_mean(tmp_path):
    model, *_ = warmed(tmp_path, 300)
    states, noise = torch.randn(200, model.embedding_size), torch.randn(200, model.config.latent_dim)
    draws = model.thought_head.sample(states, noise, 8, 1.0).mean(1)
    assert (draws > 0.7).float().mean() > 0.3 and (draws < -0.7).float().mean() > 0.3


@pytest.mark.parametrize("peft_config", [None, LoraConfig(r=2)])
def test_the_warm_up_lowers_the_stop_loss_to_a_coins_by_the_markers_alone(peft_config, tmp_path):
    model, trainer, before = warmed(tmp_path, 1, peft_config)
    batch = trainer.data_collator(list(trainer.train_dataset))
    assert model(**batch).losses["stop_loss"] < 1.2  # ln 2 is 0.7, and an untrained head of the vocabulary has over 5
    moved = [(w != before[name]).any(-1).sum() for name, w in model.backbone.named_parameters() if w.ndim == 2]
    assert sum(moved) == 2


def test_the_backbone_the_head_and_the_thoughts_embedding_each_move_at_their_own_rate(tmp_path):
    """Adam's first step moves each weight by the rate."""
    model, _ = tiny_atf()
    rates = {"learning_rate": 1e-2, "head_learning_rate": 1e-3, "thought_in_learning_rate": 1e-4}
    parts = [model.backbone.model.norm.weight, model.thought_head.mlp.output.weight, model.thought_in.weight]
    before = [weight.detach().clone() for weight in parts]
    ATFSFTTrainer(model, quick_args(ATFSFTConfig, tmp_path, max_steps=1, **rates), two_kinds(model)).train()
    moves = [(weight - old).abs().max().item() for weight, old in zip(parts, before, strict=True)]
    assert moves == pytest.approx(list(rates.values()), rel=0.01)
