"""The head's training alone, after a run's last update."""

import pytest
import torch
from datasets import Dataset
from peft import LoraConfig
from transformers import AutoModel

from latent_reasoning import ATFForCausalLM, ATFSFTConfig, ATFSFTTrainer
from latent_reasoning.trainers.atf import head_fit
from tests.support.tiny_models import backbone_config, quick_args, shaken, tiny_tokenizer

PLANS = {"1 + 1": [1.0, -1.0], "What is 7 - 3?": [-1.0, -1.0], "4 * 2 is": [-1.0, 1.0]}


def trained(folder, share, peft_config=None, **options):
    """For two updates at no rate, so that whatever the model has learned comes from the fit."""
    torch.manual_seed(0)
    tokenizer = tiny_tokenizer()
    sizes = {"latent_dim": 4, "head_hidden_size": 32, "num_flow_times": 2, "num_flow_steps": 4, "center_state": True}
    model = ATFForCausalLM.from_backbone(backbone_config(tokenizer), tokenizer, **sizes)
    shaken(model.backbone)
    rows = [{"prompt": text, "registers": [[sign] * 4 for sign in plan], "answer": "2"} for text, plan in PLANS.items()]
    options = {"max_steps": 2, "per_device_train_batch_size": 6, "learning_rate": 0.0, **options}
    args = quick_args(ATFSFTConfig, folder, head_fit_share=share, **options)
    trainer = ATFSFTTrainer(model, args, Dataset.from_list(rows * 4), peft_config=peft_config)
    trainer.train()
    return trainer


@pytest.mark.parametrize("peft_config", [None, LoraConfig(r=2)])
def test_the_last_checkpoints_head_draws_each_questions_own_thoughts(peft_config, tmp_path, monkeypatch):
    monkeypatch.setattr(head_fit, "PASSES", 600)
    trainer = trained(tmp_path, 1.0, peft_config, save_strategy="steps", save_steps=2)
    model = AutoModel.from_pretrained(tmp_path / "checkpoint-2")
    for question, plan in PLANS.items():
        ids = torch.tensor(
            [trainer.core_model.encode_prompt(question, trainer.processing_class, max_new_tokens=1, max_thoughts=2)]
        )
        options = {"min_thoughts": 2, "max_thoughts": 2, "max_new_tokens": 1, "num_return_sequences": 8, "seed": 0}
        thoughts = model.generate(ids, return_dict_in_generate=True, **options).thoughts
        assert thoughts.mean((0, 2)).tolist() == pytest.approx(plan, abs=0.3)


def test_it_changes_only_the_head_and_its_forward_passes_are_counted(tmp_path):
    plain, fitted = (trained(tmp_path, share) for share in (0.0, 1.0))
    before, after = plain.model.state_dict(), fitted.model.state_dict()
    assert {name.split(".")[0] for name in before if not before[name].equal(after[name])} == {"thought_head"}
    positions = sum(len(prompt) + 3 for prompt in plain.train_dataset["prompt_ids"])
    weights = plain.model.backbone.num_parameters(exclude_embeddings=True)
    assert fitted.state.total_flos - plain.state.total_flos == 2 * weights * positions


@pytest.mark.parametrize("bf16", [False, True])
def test_the_backbone_runs_in_the_precision_of_training(bf16, tmp_path, monkeypatch):
    casts, read = set(), head_fit.conditions_and_targets
    monkeypatch.setattr(
        head_fit, "conditions_and_targets", lambda *args: casts.add(torch.is_autocast_enabled("cpu")) or read(*args)
    )
    trained(tmp_path, 1.0, bf16=bf16, use_cpu=True)
    assert casts == {bf16}


def test_a_run_that_saw_half_its_rows_fits_to_the_share_of_that_half(tmp_path, monkeypatch):
    counts, read = [], head_fit.conditions_and_targets
    monkeypatch.setattr(head_fit, "conditions_and_targets", lambda *args: counts.append(len(args[1])) or read(*args))
    trained(tmp_path, 0.5, max_steps=1)
    assert sum(counts) == 3
