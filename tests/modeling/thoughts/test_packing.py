"""Packed rows against the backbone's own forward on each row alone."""

import itertools
import math

import pytest
import torch
from torch.nn import functional as F
from transformers import AutoConfig, modeling_flash_attention_utils

from latent_reasoning import ATFForCausalLM, ATFSFTConfig
from latent_reasoning.modeling.thoughts import backbone_wrapper, packing
from latent_reasoning.modeling.thoughts.backbone_wrapper import IGNORE
from latent_reasoning.trainers.baselines.text_trainer import TextTrainer
from tests.support.tiny_models import GROUPED, SIZES, quick_args, shaken, sums, tiny_tokenizer

LENGTHS = [40, 3, 17, 9, 1, 25, 12, 6]
WINDOWS = {"mistral": {"sliding_window": 5}, "gemma2": {"sliding_window": 5, "attn_logit_softcapping": None}}


@pytest.fixture(autouse=True)
def packing_is_free(monkeypatch):
    monkeypatch.setattr(packing, "OVERHEAD_ON_CPU", 0)
    monkeypatch.setattr(packing, "OVERHEAD_ON_GPU", 0)


def varlen(q, k, v, cu_seqlens_q, cu_seqlens_k, max_seqlen_q, max_seqlen_k, causal, softmax_scale=None):
    """flash-attn's function: on CUDA by PyTorch's build of that kernel, and on a CPU row by row."""
    k, v = (values.repeat_interleave(q.shape[1] // k.shape[1], 1) for values in (k, v))
    if q.is_cuda:
        bounds = cu_seqlens_q, cu_seqlens_k, max_seqlen_q, max_seqlen_k
        return torch.ops.aten._flash_attention_forward(q, k, v, *bounds, 0.0, causal, False, scale=softmax_scale)[0]
    rows = [[x[a:b].transpose(0, 1) for x in (q, k, v)] for a, b in itertools.pairwise(cu_seqlens_q.tolist())]
    attended = [F.scaled_dot_product_attention(*row, is_causal=causal, scale=softmax_scale) for row in rows]
    return torch.cat(attended, dim=1).transpose(0, 1).contiguous()


@pytest.fixture
def flash(monkeypatch):
    """Transformers' own flash path, down to the call of the kernel. Only the variable-length one is there."""
    utils = modeling_flash_attention_utils
    functions = (None, varlen, None, None, None), (utils._lazy_define_process_function(varlen), None)
    monkeypatch.setattr(utils, "lazy_import_flash_attention", lambda *_, **__: functions)
    if not torch.cuda.is_available():  # the row-by-row stand-in takes float32
        monkeypatch.setattr("transformers.integrations.flash_attention.get_target_dtype", lambda *_: None)
    return "flash_attention_2"


def build(family, **changes):
    tokenizer = tiny_tokenizer()
    sizes = {**SIZES, **GROUPED, **changes, "vocab_size": len(tokenizer), "pad_token_id": 0}
    config = AutoConfig.for_model(family, **sizes, bos_token_id=None, eos_token_id=1)
    return shaken(ATFForCausalLM.from_backbone(config, tokenizer))


def assert_packed_agrees(model, attention="sdpa", tolerance=1e-4):
    embeds = torch.randn(len(LENGTHS), 40, 32, device=model.device, requires_grad=True)
    labels = torch.randint(200, embeds.shape[:2], device=model.device)
    for row, length in enumerate(LENGTHS):
        labels[row, : length // 3] = labels[row, length:] = IGNORE
    alone = [model.backbone(inputs_embeds=embeds[[i], :n], output_hidden_states=True) for i, n in enumerate(LENGTHS)]
    kept = torch.cat([labels[row, :length] for row, length in enumerate(LENGTHS)])
    logits, states = (
        torch.cat(rows, 1)[0] for rows in zip(*[(a.logits, a.hidden_states[-1]) for a in alone], strict=True)
    )
    expected = states[kept != IGNORE], F.cross_entropy(logits, kept, reduction="none")[kept != IGNORE]

    fed = []
    model.backbone.register_forward_pre_hook(lambda _, a, given: fed.append(given["inputs_embeds"]), with_kwargs=True)
    model.backbone.config._attn_implementation = attention
    with torch.autocast("cuda", torch.bfloat16, enabled=embeds.is_cuda):
        states, losses = model.token_losses(embeds, labels)
    found = states[labels != IGNORE], losses
    assert math.prod(fed[0].shape[:2]) <= (1 if "flash" in attention else 1.15) * sum(LENGTHS)

    def with_gradients(states, losses):
        inputs = [embeds, *(weight for weight in model.backbone.parameters() if weight.ndim > 1)]
        gradients = torch.autograd.grad(losses.mean() + states[:, 0].mean(), inputs, materialize_grads=True)
        return states, losses, gradients[0], torch.cat([gradient.flatten() for gradient in gradients[1:]])

    for packed, plain in zip(with_gradients(*found), with_gradients(*expected), strict=True):
        assert (packed - plain).norm() < tolerance * plain.norm()


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
@pytest.mark.parametrize("family", packing.PACKABLE)
def test_losses_states_and_gradients_agree_under_a_mask(family, attention):
    assert_packed_agrees(build(family, **WINDOWS.get(family, {})), attention)


@pytest.mark.parametrize("family", packing.PACKABLE)
def test_they_agree_through_flash_attentions_variable_length_path(family, flash):
    assert_packed_agrees(build(family, **({"attn_logit_softcapping": None} if family == "gemma2" else {})), flash)


def test_they_agree_where_the_logits_are_made_in_chunks(monkeypatch):
    monkeypatch.setattr(backbone_wrapper, "LOGITS_AT_ONCE", 1)
    assert_packed_agrees(build("qwen3"))


@pytest.mark.parametrize("attention", ["sdpa", "eager", "flash_attention_2"])
def test_the_text_twin_takes_the_same_step_packed_and_padded(attention, flash, tmp_path, monkeypatch):
    rows = sums(8).map(lambda row, index: {"rationale": row["rationale"] * (1 + 2 * (index == 0))}, with_indices=True)

    def step(attention):
        torch.manual_seed(0)
        args = quick_args(ATFSFTConfig, tmp_path, optim="sgd", max_steps=1, completion_only_loss=False)
        trainer = TextTrainer(build("qwen3", max_position_embeddings=512), args, rows)
        trainer.model.config._attn_implementation = attention
        trainer.model.model.norm.register_forward_pre_hook(lambda _, inputs: sizes.append(inputs[0].numel()))
        return trainer.train().training_loss, trainer.model.state_dict()

    sizes = []
    packed = step(attention)
    monkeypatch.setattr(packing, "OVERHEAD_ON_CPU", math.inf)
    torch.testing.assert_close(packed, step("sdpa"), atol=1e-6, rtol=1e-5)
    assert sizes[0] < 0.8 * sizes[1]


@pytest.mark.gpu
@pytest.mark.parametrize("attention", ["sdpa", "flash_attention_2"])
def test_they_agree_on_cuda_in_bfloat16(attention, flash):
    assert_packed_agrees(build("qwen3").cuda(), attention, tolerance=0.1)


def test_a_batch_is_left_alone_where_packing_would_not_pay_or_not_work(monkeypatch):
    backbone, uneven = build("llama").backbone, torch.arange(40) < torch.tensor(LENGTHS)[:, None]
    assert packing.plan_packing(backbone, uneven) is not None
    assert packing.plan_packing(backbone, torch.ones_like(uneven)) is None
    assert packing.plan_packing(build("mpt", d_model=32, n_heads=2, n_layers=1).backbone, uneven) is None
    monkeypatch.setattr(packing, "OVERHEAD_ON_CPU", 2e8)
    assert packing.plan_packing(backbone, uneven) is None


def test_rows_too_long_to_share_a_place_are_packed_in_pairs():
    needed = torch.arange(30) < torch.arange(15, 31)[:, None]
    assert packing.plan_packing(build("llama").backbone, needed).sources.shape == (8, 15 + 30)
