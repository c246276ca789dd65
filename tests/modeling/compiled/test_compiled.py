"""`compile=True` against the default path. Most tests run its steps without the compiler, which takes minutes."""

import pytest
import torch
from torch._dynamo.utils import counters
from transformers import AutoModelForCausalLM, DynamicCache, StoppingCriteriaList

from latent_reasoning.evaluation.reasoners import TextReasoner
from latent_reasoning.modeling.compiled import compilation, compiled_engine
from latent_reasoning.modeling.core.torch_engine import AppendingLayer
from tests.modeling.thoughts.atf.test_atf_generation import uneven_margin
from tests.support.tiny_models import QUESTIONS, backbone_config, encode, shaken, tiny_atf, tiny_tokenizer
from tests.support.tiny_solvers import COT, FLM, MAZE, MDLM, tiny_solver
from tests.support.tiny_solvers import encode as encode_strings

DEVICES = [pytest.param("cpu", marks=pytest.mark.slow), pytest.param("cuda", marks=pytest.mark.gpu)]


@pytest.fixture(autouse=True)
def no_skipped_cuda_graphs():
    counters["inductor"].clear()
    yield
    assert not counters["inductor"]["cudagraph_skips"]


@pytest.fixture(params=["as on a CPU", "as on a GPU"])
def uncompiled(request, monkeypatch):
    monkeypatch.setattr(compiled_engine, "has_fixed_sizes", lambda tensor: request.param == "as on a GPU")
    for module in (compiled_engine, compilation):
        monkeypatch.setattr(module, "compiled", lambda function, device_type: function)


def assert_both_paths_agree(model, inputs, **options):
    outputs = []
    for compile in (False, True):
        torch.manual_seed(0)
        outputs.append(model.generate(**inputs, **options, compile=compile, return_dict_in_generate=True))
    plain, fast = outputs
    assert torch.equal(fast.sequences, plain.sequences) and torch.equal(fast.num_thoughts, plain.num_thoughts)
    torch.testing.assert_close(fast.thoughts, plain.thoughts, atol=5e-3, rtol=5e-3)
    return plain


@pytest.mark.parametrize("family", ["llama", "qwen3", "gpt2", "mistral", "gemma2"])
def test_padded_rows_that_stop_unevenly_get_the_default_paths_answers(family, uncompiled):
    model, tokenizer = tiny_atf(family)
    inputs, options = encode(tokenizer), {"seed": 3, "num_return_sequences": 3, "thought_guidance": 2}
    attention = model.backbone.config._attn_implementation
    assert_both_paths_agree(model, inputs, stop_margin=uneven_margin(model, inputs, **options), **options)
    assert model.backbone.config._attn_implementation == attention


@pytest.mark.parametrize(
    "options",
    [
        {"do_sample": True, "top_k": 5, "seed": 1},
        {"do_sample": True, "temperature": 2.0},
        {"repetition_penalty": 5.0, "max_thoughts": 0},
        {"eos_token_id": list(range(3, 100)), "seed": 0},
        {"stopping_criteria": StoppingCriteriaList([lambda ids, scores: ids[:, -1] % 2 == 0]), "seed": 0},
        {"thoughts": [torch.ones(count, 4) for count in (0, 2, 5)]},
    ],
    ids=range(6),
)
def test_text_options_mean_the_same(options, uncompiled):
    model, tokenizer = tiny_atf()
    assert_both_paths_agree(model, encode(tokenizer), **options)


def test_a_streamer_gets_the_prompt_and_each_token(uncompiled):
    class Streamer(list):
        put, end = list.append, lambda self: self.append(None)

    model, tokenizer = tiny_atf(head_type="mse")
    ids = model.generate(**encode(tokenizer, QUESTIONS[:1]), compile=True, streamer=(streamer := Streamer()))
    assert streamer.pop() is None and torch.cat([part.flatten() for part in streamer]).tolist() == ids[0].tolist()


def test_a_kept_cache_serves_the_next_call_and_is_freed_by_a_plain_one(uncompiled):
    model, tokenizer = tiny_atf()
    inputs, kept = [encode(tokenizer, [question]) for question in QUESTIONS], []
    expected = [model.generate(**row, seed=0).tolist() for row in inputs]
    for row, ids, inference in zip(inputs, expected, (True, False, False), strict=True):
        with torch.inference_mode(inference):
            assert model.generate(**row, seed=0, compile=True).tolist() == ids
        kept.append(compiled_engine.KEPT_CACHES.get(model.backbone, [None])[0])
    assert kept[1] is kept[2] and (kept[1] is not None) == compiled_engine.has_fixed_sizes(None)
    model.generate(**inputs[0])
    assert model.backbone not in compiled_engine.KEPT_CACHES


def test_the_text_baseline_has_the_same_option(uncompiled):
    tokenizer = tiny_tokenizer()
    model = shaken(AutoModelForCausalLM.from_config(backbone_config(tokenizer))).eval()
    texts = []
    for compile in (False, True):
        reasoner = TextReasoner(model, tokenizer, max_new_tokens=8, compile=compile)
        texts.append([r["text"] for r in reasoner.answer(list(map(reasoner.prompt_ids, QUESTIONS)), range(3), 1, 0)])
    assert texts[0] == texts[1] and any(texts[0])


def test_a_model_that_has_never_given_a_state_is_traced_whole(monkeypatch):
    def traced(function, device_type):
        return torch.compile(function, fullgraph=True, backend="eager")

    monkeypatch.setattr(compiled_engine, "compiled", traced)
    model, tokenizer = tiny_atf(backbone_changes={"num_hidden_layers": 1})
    options = {**encode(tokenizer), "enable_thinking": False, "max_new_tokens": 2}
    assert torch.equal(model.generate(**options, compile=True), model.generate(**options))


def test_what_cannot_be_compiled_is_refused_by_name():
    model, tokenizer = tiny_atf("mpt")
    with pytest.raises(ValueError, match="`compile` needs a backbone that takes a static cache"):
        model.generate(**encode(tokenizer), compile=True)
    with pytest.raises(ValueError, match="pass `compile=True`"):
        model.generate(**encode(tokenizer), cache_implementation="static")
    solver = tiny_solver(COT)
    with pytest.raises(ValueError, match="`compile`"):
        solver.generate(**encode_strings(solver, "123"), compile=True)


def test_the_appending_cache_holds_what_the_stock_one_does_and_seldom_moves():
    stock, layer, addresses = DynamicCache(), AppendingLayer(), []
    for step in range(200):
        keys, values = torch.randn(2, 3, 1, 1 + 4 * (step == 0), 2)
        if step == 50:
            for cache in (stock, layer):
                cache.reorder_cache(torch.tensor([2, 0, 0]))
        torch.testing.assert_close(layer.update(keys, values), stock.update(keys, values, 0), atol=0, rtol=0)
        addresses.append(layer.keys)
    assert len({keys.data_ptr() for keys in addresses}) < 12


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("family", ["qwen3", "mistral"])
def test_compiled_generation_equals_eager_and_compiles_once(family, device):
    model, tokenizer = tiny_atf(family, {"max_position_embeddings": 1024})
    inputs, options = encode(tokenizer), {"seed": 3, "num_return_sequences": 3, "thought_guidance": 2}
    assert_both_paths_agree(model.to(device), inputs, stop_margin=uneven_margin(model, inputs, **options), **options)
    with torch.no_grad():
        model.backbone.lm_head.weight.mul_(-1)  # a graph must not hold on to old weights
    with torch.compiler.set_stance("fail_on_recompile"):
        assert_both_paths_agree(model, inputs, min_new_tokens=30, max_new_tokens=30, **options)
        if device == "cpu":
            longer = {"max_new_tokens": 300, "num_return_sequences": 2, "eos_token_id": list(range(3, 30))}
            assert_both_paths_agree(model, encode(tokenizer, QUESTIONS[:2]), **{**options, **longer})


@pytest.mark.parametrize("device", DEVICES)
def test_one_compiled_row_equals_eager(device):
    model, tokenizer = tiny_atf()
    assert_both_paths_agree(model.to(device), encode(tokenizer, QUESTIONS[:1]), seed=0, thought_guidance=2)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("model_class", "options", "texts"),
    [
        (MDLM, {"answer_length": 5}, ["123", "4567"]),
        (FLM, {"task": "maze", "backbone": "geometric", "held_time": 0.4, "carry_state": True}, [MAZE, MAZE]),
    ],
    ids=["padded", "carried"],
)
def test_a_compiled_solver_equals_eager(model_class, options, texts, device):
    model = tiny_solver(model_class, **options).to(device)
    inputs = encode_strings(model, *texts).to(device)
    plain, fast = (model.generate(**inputs, num_steps=3, seed=0, compile=compile) for compile in (False, True))
    assert torch.equal(plain, fast)


@pytest.mark.gpu
def test_compiled_bfloat16_thinking_is_close_to_eager_float32():
    model, tokenizer = tiny_atf("qwen3")
    options = {"seed": 0, "min_thoughts": 2, "max_thoughts": 2, "return_dict_in_generate": True}
    expected = model.generate(**encode(tokenizer), **options).thoughts
    model.cuda().backbone.bfloat16()
    thoughts = model.generate(**encode(tokenizer), **options, compile=True).thoughts.cpu()
    assert (thoughts - expected).norm() < 0.25 * expected.norm()
