import copy

import pytest
import torch
from transformers import AttentionInterface, AutoModel, AutoModelForCausalLM, AutoTokenizer
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from latent_reasoning import ATFForCausalLM, CRVAEModel
from latent_reasoning.modeling.core.prompts import fix_prompt_format, tokenize_prompts
from tests.support.tiny_models import FAMILIES, backbone_config, encode, shaken, tiny_atf, tiny_crvae, tiny_tokenizer


@pytest.mark.parametrize("family", FAMILIES)
def test_wrapping_leaves_the_backbones_logits_unchanged(family, tmp_path):
    tokenizer = tiny_tokenizer()
    backbone = shaken(AutoModelForCausalLM.from_config(backbone_config(tokenizer, family))).eval()
    backbone.save_pretrained(tmp_path / "backbone")
    inputs = encode(tokenizer)
    expected = backbone(**inputs).logits

    wrapped = [ATFForCausalLM.from_backbone(b, copy.deepcopy(tokenizer)) for b in (backbone, tmp_path / "backbone")]
    wrapped[0].save_pretrained(tmp_path / "atf")
    for model in (*wrapped, AutoModelForCausalLM.from_pretrained(tmp_path / "atf")):
        logits = model(**inputs).logits
        assert logits.shape[-1] == expected.shape[-1] + 2
        torch.testing.assert_close(logits[..., :-2], expected)


def test_extra_eos_ids_survive_wrapping_and_saving(tmp_path):
    tokenizer = tiny_tokenizer()
    backbone = AutoModelForCausalLM.from_config(backbone_config(tokenizer))
    backbone.generation_config.eos_token_id = [7, 9]
    ATFForCausalLM.from_backbone(backbone, tokenizer).save_pretrained(tmp_path)
    assert AutoModel.from_pretrained(tmp_path).generation_config.eos_token_id == [tokenizer.eos_token_id, 7, 9]


@pytest.mark.parametrize("model_class", [ATFForCausalLM, CRVAEModel])
def test_attn_implementation_reaches_the_backbone(model_class, tmp_path):
    calls = []

    def counting_attention(*args, **kwargs):
        calls.append(1)
        return sdpa_attention_forward(*args, **kwargs)

    AttentionInterface.register("counting", counting_attention)
    tokenizer = tiny_tokenizer()
    built = model_class.from_backbone(backbone_config(tokenizer), tokenizer, attn_implementation="counting")
    built.save_pretrained(tmp_path)
    switched = AutoModel.from_pretrained(tmp_path)
    assert switched.backbone.config._attn_implementation == "sdpa"
    switched.set_attn_implementation("counting")
    for model in (built, switched, AutoModel.from_pretrained(tmp_path, attn_implementation="counting")):
        calls.clear()
        model.run_backbone(torch.randn(1, 3, 32))
        assert len(calls) == 2


def test_in_bfloat16_the_heads_stay_float32_and_both_models_run(tmp_path):
    model, tokenizer = tiny_atf()
    model.set_crvae(tiny_crvae()[0])
    model.save_pretrained(tmp_path)
    half = AutoModel.from_pretrained(tmp_path, dtype=torch.bfloat16)
    assert half.backbone.dtype == torch.bfloat16
    assert torch.equal(half.thought_head.state_in.weight, model.thought_head.state_in.weight)
    options = {"min_thoughts": 1, "max_thoughts": 1, "seed": 0, "return_dict_in_generate": True}
    thoughts = [m.generate(**encode(tokenizer), **options).thoughts for m in (half, model)]
    assert (thoughts[0] - thoughts[1]).norm() < 0.2 * thoughts[1].norm()

    crvae = AutoModel.from_pretrained(tmp_path / "crvae", dtype=torch.bfloat16)
    assert len(crvae.decode(crvae.encode(["Why?"], ["1 + 1 = 2"]))) == 1


def test_a_new_flow_head_starts_at_zero_velocity():
    tokenizer = tiny_tokenizer()
    head = ATFForCausalLM.from_backbone(
        backbone_config(tokenizer), tokenizer, latent_dim=4, head_type="flow"
    ).thought_head
    noise = torch.randn(5, 4)
    assert torch.equal(head.sample(torch.randn(5, 32), noise, 4, 1.0), noise)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"latent_dims": 8}, "Did you mean `latent_dim`"), ({"head_type": "vae"}, "flow, mse, gaussian")],
)
def test_bad_options_are_refused_before_the_backbone_is_fetched(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        ATFForCausalLM.from_backbone(tmp_path / "never-read", tiny_tokenizer(), **options)


def test_the_prompt_format_is_kept_saved_and_free_of_the_date(tmp_path):
    tokenizer = tiny_tokenizer()
    tokenizer.chat_template = "{{ strftime_now('%Y') }} Q: {{ messages[0].content }} A:"
    fix_prompt_format(tokenizer)
    tokenizer.save_pretrained(tmp_path)
    loaded = AutoTokenizer.from_pretrained(tmp_path)
    assert "strftime_now" not in loaded.chat_template
    assert loaded.padding_side == "left"
    assert loaded.decode(tokenize_prompts([" Why?\r\n"], loaded)[0])[4:] == " Q: Why? A:"
