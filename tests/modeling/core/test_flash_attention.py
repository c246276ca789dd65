"""When flash attention and the Hub's layer kernels are chosen, with a stand-in for the kernel and the device."""

import pytest
import torch
from datasets import Dataset
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AutoModel, PreTrainedModel
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

from latent_reasoning import ATFForCausalLM, SequenceSolvingConfig, SequenceSolvingTrainer
from latent_reasoning.cli.loading import load_model
from latent_reasoning.evaluation.reasoners import build_reasoner
from latent_reasoning.modeling.core import portable
from latent_reasoning.recipes.methods import METHODS
from latent_reasoning.recipes.recipe import plan_stages
from tests.support.tiny_models import quick_args, tiny_atf
from tests.support.tiny_recipes import tiny_recipe
from tests.support.tiny_solvers import FLM, tiny_solver

CUDA, FLASH = torch.device("cuda"), "flash_attention_2"
ROWS = Dataset.from_dict({"input": ["312", "904"], "output": ["123", "049"]})


@pytest.fixture(autouse=True)
def flash_is_installed(monkeypatch):
    def switch(model, name):
        model.config._attn_implementation = name

    def kernel(module, query, *args, **kwargs):
        assert torch.is_autocast_enabled("cpu"), "FlashAttention only supports fp16 and bf16"
        return sdpa_attention_forward(module, query, *args, **kwargs)

    monkeypatch.setattr(portable, "is_flash_attn_2_available", lambda **_: True)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (8, 0))
    monkeypatch.setattr(PreTrainedModel, "set_attn_implementation", switch)
    monkeypatch.setitem(ALL_ATTENTION_FUNCTIONS._global_mapping, FLASH, kernel)


@pytest.mark.parametrize("build", [lambda: tiny_atf()[0], lambda: tiny_solver(FLM)], ids=["atf", "solver"])
def test_it_is_chosen_for_half_precision_on_ampere_unless_the_user_chose(build, tmp_path, monkeypatch):
    def chosen(dtype=torch.bfloat16, device=CUDA, **options):
        model = AutoModel.from_pretrained(tmp_path, dtype=dtype, **options)
        return model.prefer_flash_attention(dtype, device).config._attn_implementation

    build().save_pretrained(tmp_path)
    assert chosen() == build().prefer_flash_attention(torch.float16, CUDA).config._attn_implementation == FLASH
    assert (
        chosen(device=torch.device("cpu"))
        == chosen(dtype=torch.float32)
        == chosen(attn_implementation="sdpa")
        == "sdpa"
    )
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (7, 5))
    assert chosen() == "sdpa"


@pytest.mark.parametrize("method", METHODS)
def test_a_trainer_applies_the_rule_to_its_own_precision_and_device(method, tmp_path, monkeypatch):
    *earlier, stage = plan_stages(tiny_recipe(method, tmp_path, bf16=True))
    for codec in earlier:
        codec.build_model(codec.data).save_pretrained(codec.folder)
    model, asked = stage.build_model(stage.data), []
    monkeypatch.setattr(METHODS[method].model, "prefer_flash_attention", lambda m, *setting: asked.append(setting) or m)
    stage.build_trainer(model, stage.data)
    assert asked[-1:] == [(torch.bfloat16, stage.args.device)]


def test_a_float32_solver_that_trains_with_it_also_evaluates_and_answers(tmp_path):
    model = tiny_solver(FLM)
    model.set_attn_implementation(FLASH)
    trainer = SequenceSolvingTrainer(model, quick_args(SequenceSolvingConfig, tmp_path, bf16=True), ROWS, ROWS)
    trainer.train()
    assert "eval_exact_match" in trainer.evaluate()
    assert len(model.generate(model.saved_tokenizer(["312"], return_tensors="pt")["input_ids"], num_steps=2)) == 1
    assert model.config._attn_implementation == FLASH


@pytest.mark.parametrize("is_users", [False, True])
def test_generation_keeps_it_only_if_the_user_chose_it(is_users, monkeypatch):
    model = tiny_atf()[0].prefer_flash_attention(torch.bfloat16, CUDA)
    model.attention_is_chosen = is_users
    monkeypatch.setattr(portable, "_can_run_flash", lambda model: True)
    with portable.evaluating(model):
        assert model.backbone.config._attn_implementation == (FLASH if is_users else "sdpa")
    assert model.backbone.config._attn_implementation == FLASH


def test_no_way_of_loading_takes_the_hubs_layer_kernels_unasked(tmp_path):
    model, tokenizer = tiny_atf()
    ours, plain = str(tmp_path / "ours"), str(tmp_path / "plain")
    for part, folder in [(model, ours), (model.backbone, plain), (tokenizer, plain)]:
        part.save_pretrained(folder)
    wrapped = ATFForCausalLM.from_backbone(plain, tokenizer).backbone
    loaded = [AutoModel.from_pretrained(ours), load_model(ours)[0], load_model(plain)[0], wrapped]
    assert [model.use_kernels for model in loaded] == [False] * 4
    assert AutoModel.from_pretrained(ours, use_kernels=True).use_kernels


def test_cudnns_attention_is_off_while_a_model_trains_or_answers_unless_it_was_chosen(tmp_path):
    (model, tokenizer), solver, seen = tiny_atf(), tiny_solver(FLM), set()
    for network in (model.backbone, solver.backbone):
        network.register_forward_pre_hook(lambda *_: seen.add(torch.backends.cuda.cudnn_sdp_enabled()))
    for reasoner in (build_reasoner(network, tokenizer, max_new_tokens=2) for network in (model, model.backbone)):
        reasoner.answer([[11, 12]], range(1), 1, 0)
    SequenceSolvingTrainer(solver, quick_args(SequenceSolvingConfig, tmp_path), ROWS).train()
    assert seen == {False} and torch.backends.cuda.cudnn_sdp_enabled()
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION), portable.evaluating(model):
        assert torch.backends.cuda.cudnn_sdp_enabled()
