"""What Coconut, CODI, CoLaR and Soft Thinking get from the base."""

import json

import pytest
import torch
from transformers import AutoModel

from latent_reasoning import (
    CoconutConfig,
    CODIConfig,
    CoLaRConfig,
    LatentReasoningPipeline,
    SoftThinkingForCausalLM,
)
from latent_reasoning.analysis import inspection_page
from latent_reasoning.evaluation.reasoners import build_reasoner
from latent_reasoning.modeling.compiled import compiled_engine
from latent_reasoning.modeling.core.row_noise import RowNoise
from tests.modeling.thoughts.atf.test_atf_generation import uneven_margin
from tests.modeling.thoughts.test_device_map import split
from tests.support.bare_python import run_without_package
from tests.support.tiny_baselines import METHODS, text_model, tiny
from tests.support.tiny_models import QUESTIONS, backbone_config, encode, tiny_tokenizer


@torch.no_grad()
def reference(method, model, question, sample, margin):
    """One row, no cache, no padding."""
    config, tokenizer, embed = model.config, model.saved_tokenizer, model.get_input_embeddings()
    prompt = tokenizer.encode(question)
    noise = RowNoise(torch.tensor([prompt]), None, sample + 1, 3, stream="thoughts")
    embeds = embed(torch.tensor([*prompt, *tokenizer.encode("(5)") * (method == "colar"), config.latent_token_id]))
    thoughts, answer, token = [], [], config.end_latent_token_id
    while len(thoughts) < 4:
        output = model.backbone(inputs_embeds=embeds[None], output_hidden_states=True, use_cache=False)
        state, logits = output.hidden_states[-1][0, -1], output.logits[0, -1]
        if margin is not None and logits[token] - torch.cat([logits[:token], logits[token + 1 :]]).max() > margin:
            break
        thought = fed = state
        if method == "codi":
            fed = model.thought_in(state)
        if method == "colar":
            mean, log_std = model.thought_head(state).chunk(2)
            thought = mean + log_std.exp() * noise.normal(len(mean))[sample]
            fed = thought * config.embedding_std
        if method == "soft":
            likeliest = logits.where(logits >= logits.topk(15).values[-1], -torch.inf)
            thought = fed = (likeliest / 0.6).softmax(0) @ embed.weight
        thoughts.append(thought[None])
        embeds = torch.cat([embeds, fed[None]])
    while len(answer) < 6 and token != config.eos_token_id:
        embeds = torch.cat([embeds, embed(torch.tensor([token]))])
        token = int(model.backbone(inputs_embeds=embeds[None], use_cache=False).logits[0, -1].argmax())
        answer.append(token)
    return torch.cat([embeds[:0], *thoughts]), answer


@pytest.mark.parametrize("family", ["gpt2", "mistral"])
@pytest.mark.parametrize("method", METHODS)
def test_a_cached_padded_batch_equals_its_rows_alone(method, family):
    model, tokenizer = tiny(method, family)
    inputs, options = encode(tokenizer), {"seed": 3, "num_return_sequences": 2}
    if method == "colar":
        options["stop_margin"] = uneven_margin(model, inputs, **options, max_new_tokens=1)
    if method == "soft":
        options["stop_margin"] = -3.5
    output, width = model.generate(**inputs, **options, return_dict_in_generate=True), inputs["input_ids"].shape[1]
    for row, count in enumerate(output.num_thoughts):
        thoughts, answer = reference(method, model, QUESTIONS[row // 2], row % 2, options.get("stop_margin"))
        torch.testing.assert_close(output.thoughts[row, :count], thoughts, atol=5e-3, rtol=5e-3)
        assert output.sequences[row, width : width + len(answer)].tolist() == answer


@pytest.mark.parametrize("method", METHODS)
def test_given_thoughts_the_compiled_engine_and_offloaded_weights_give_the_same_answers(method, tmp_path, monkeypatch):
    monkeypatch.setattr(compiled_engine, "compiled", lambda function, device_type: function)
    model, tokenizer = tiny(method)
    inputs = {**encode(tokenizer), "seed": 0}
    expected = model.generate(**inputs, return_dict_in_generate=True)
    model.save_pretrained(tmp_path / "model")
    early = split("disk", "cpu").items()
    placement = {n: d for n, d in early if n.startswith("backbone")} | dict.fromkeys(model.own_modules, "disk")
    offloaded = AutoModel.from_pretrained(tmp_path / "model", device_map=placement, offload_folder=tmp_path / "disk")
    for sequences in (
        model.generate(**inputs, thoughts=expected.thoughts, num_thoughts=expected.num_thoughts),
        model.generate(**inputs, engine="compiled"),
        offloaded.generate(**inputs),
    ):
        assert torch.equal(sequences, expected.sequences)
    assert not torch.equal(model.generate(**inputs, thoughts=expected.thoughts.roll(1, 0)), expected.sequences)


@pytest.mark.parametrize("method", METHODS)
def test_evaluation_and_the_page_treat_it_as_a_thought_model(method):
    model, tokenizer = tiny(method)
    texts = set()
    for control in (None, "swapped", "noise"):
        reasoner = build_reasoner(model, tokenizer, control=control, min_thoughts=4)
        results = reasoner.answer(list(map(reasoner.prompt_ids, QUESTIONS)), range(3), 1, 0)
        assert [result["num_thoughts"] for result in results] == [4] * 3
        texts.add(tuple(result["text"] for result in results))
    assert len(texts) == 3
    assert QUESTIONS[0] in inspection_page(model, QUESTIONS[0])


@pytest.mark.parametrize("method", METHODS)
def test_a_thought_that_is_a_token_reads_as_that_token(method):
    model, tokenizer = tiny(method)
    table = model.get_output_embeddings() if method in ("coconut", "codi") else model.get_input_embeddings()
    thoughts = table.weight[tokenizer.convert_tokens_to_ids(["7", "+"])].detach()
    pipe = LatentReasoningPipeline(model, tokenizer)
    readings = pipe(QUESTIONS[0], thoughts=[thoughts], decode_thoughts=True)["thoughts"]
    assert [reading[:5] for reading in readings] == ["'7', ", "'+', "]
    assert pipe(QUESTIONS[0], max_thoughts=0, decode_thoughts=True)["thoughts"] == []


@pytest.mark.slow
def test_without_the_package_each_checkpoint_answers_through_the_pipeline(tmp_path):
    expected = {}
    for method in METHODS:
        model, tokenizer = tiny(method)
        model.save_pretrained(tmp_path / method)
        expected[method] = LatentReasoningPipeline(model, tokenizer)(QUESTIONS, seed=0, decode_thoughts=True)
        assert not list((tmp_path / method).glob("*atf*"))
    printed = run_without_package(f"""
        import json
        from transformers import pipeline

        results = {{}}
        for method in {METHODS}:
            pipe = pipeline("latent-reasoning", model="{tmp_path}/" + method, trust_remote_code=True)
            results[method] = pipe({QUESTIONS}, seed=0, decode_thoughts=True)
        assert not [name for name in sys.modules if name.endswith((".compiled_engine", ".compilation"))]
        print(json.dumps(results))
    """)
    assert json.loads(printed) == expected


@pytest.mark.parametrize("template", [None, "{{ messages[0]['content'] }}<think>"], ids=["plain", "opened"])
def test_soft_thinking_in_one_token_is_greedy_text(template):
    model, tokenizer = text_model()
    tokenizer.chat_template = template
    prompt = tokenizer(QUESTIONS[0] + "<think>", return_tensors="pt")
    written = model.generate(**prompt, max_new_tokens=4, min_new_tokens=4)[0, -4:]
    soft = build_reasoner(model, tokenizer, soft_thinking=True, max_thoughts=8).model
    ids = torch.tensor([soft.encode_prompt(QUESTIONS[0], tokenizer, max_thoughts=4)])
    thoughts = soft.generate(ids, max_thoughts=4, thought_top_k=1, return_dict_in_generate=True).thoughts
    torch.testing.assert_close(thoughts[0], model.get_input_embeddings()(written))


def test_soft_thinking_needs_a_text_model_with_the_tags():
    tokenizer = tiny_tokenizer()
    with pytest.raises(ValueError, match="the tokens `<think>` and `</think>`"):
        SoftThinkingForCausalLM.from_backbone(backbone_config(tokenizer), tokenizer)
    with pytest.raises(ValueError, match="thinks in vectors already"):
        build_reasoner(*tiny("codi"), soft_thinking=True)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("coconut", {"stop_margin": 1}),
        ("codi", {"num_flow_steps": 3}),
        ("colar", {"compression": 6}),
        ("soft", {"thought_top_k": 0}),
    ],
)
def test_an_option_that_the_method_lacks_or_cannot_take_is_refused_by_name(method, options):
    model, tokenizer = tiny(method)
    with pytest.raises(ValueError, match=f"`{next(iter(options))}`"):
        model.generate(**encode(tokenizer), **options)


@pytest.mark.parametrize(
    ("config_class", "options"),
    [
        (CoconutConfig, {"thoughts_per_step": 0, "max_thoughts": 2}),
        (CODIConfig, {"max_thoughts": 0}),
        (CoLaRConfig, {"compression": 3, "max_compression": 2}),
        (CoLaRConfig, {"head_loss": "l1"}),
    ],
)
def test_a_config_that_cannot_be_trained_is_refused(config_class, options):
    with pytest.raises(ValueError, match=f"`{next(iter(options))}`"):
        config_class(**options)
