"""Run by `python -m tests.gpu`."""

import contextlib

import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AutoModel
from transformers.utils import is_flash_attn_2_available

from latent_reasoning import ATFSFTConfig, ATFSFTTrainer, CRVAETrainer, CRVAETrainingConfig
from tests.support.tiny_models import QUESTIONS, encode, quick_args, sums, tiny_atf, tiny_crvae

pytestmark = pytest.mark.gpu
needs_flash_attn = pytest.mark.skipif(not is_flash_attn_2_available(), reason="flash-attn is not installed")
KERNELS = ["sdpa", pytest.param("flash_attention_2", marks=needs_flash_attn)]


def flash_kernel(attention):
    return sdpa_kernel(SDPBackend.FLASH_ATTENTION) if attention == "sdpa" else contextlib.nullcontext()


@pytest.mark.parametrize("family", ["llama", "mistral"])
def test_float32_generation_on_cuda_equals_the_cpu(family):
    model, tokenizer = tiny_atf(family)
    options = {"seed": 0, "num_return_sequences": 2, "stop_margin": -3.0, "return_dict_in_generate": True}
    expected = model.generate(**encode(tokenizer), **options)
    output = model.cuda().generate(**encode(tokenizer), **options)
    assert torch.equal(output.sequences.cpu(), expected.sequences)
    torch.testing.assert_close(output.thoughts.cpu(), expected.thoughts, atol=1e-2, rtol=1e-2)


@pytest.mark.parametrize("attention", KERNELS)
def test_bfloat16_flash_thinking_is_close_to_float32(attention, tmp_path):
    model, tokenizer = tiny_atf()
    model.save_pretrained(tmp_path)
    fast = AutoModel.from_pretrained(tmp_path, dtype=torch.bfloat16, attn_implementation=attention).cuda()
    inputs = encode(tokenizer, QUESTIONS[:1] if attention == "sdpa" else QUESTIONS)  # SDPA's kernel takes no mask
    options = {"seed": 0, "num_return_sequences": 4, "min_thoughts": 2, "max_thoughts": 2}
    expected = model.generate(**inputs, return_dict_in_generate=True, **options).thoughts
    with flash_kernel(attention):
        thoughts = fast.generate(**inputs, return_dict_in_generate=True, **options).thoughts.cpu()
    assert (thoughts - expected).norm() < 0.25 * expected.norm()


@pytest.mark.parametrize("attention", KERNELS)
def test_both_trainers_lower_their_loss_in_bfloat16_with_flash_attention(attention, tmp_path):
    options = {"bf16": True, "use_cpu": False, "max_steps": 20}
    crvae, model = tiny_crvae()[0], tiny_atf()[0]
    for network in (crvae, model):
        network.set_attn_implementation(attention)
    with flash_kernel(attention):
        first = CRVAETrainer(crvae, quick_args(CRVAETrainingConfig, tmp_path / "crvae", **options), sums())
        first.train()
        second = ATFSFTTrainer(model, quick_args(ATFSFTConfig, tmp_path / "atf", **options), sums(), crvae=crvae)
        second.train()
    for trainer in (first, second):
        losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
        assert losses[-1] < 0.8 * losses[0]
