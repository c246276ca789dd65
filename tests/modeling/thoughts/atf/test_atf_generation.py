import pytest
import torch
from transformers import GenerationConfig, StoppingCriteria, StoppingCriteriaList

from latent_reasoning.modeling.core.row_noise import RowNoise
from tests.support.tiny_models import FAMILIES, LATENT_DIM, QUESTIONS, encode, tiny_atf


@torch.no_grad()
def reference(model, prompt, sample, *, seed, margin, max_thoughts, max_new_tokens):
    """One row, no cache, no padding: the whole sequence goes through the backbone at every step."""
    config, embed = model.config, model.get_input_embeddings()
    noise = RowNoise(prompt[None], None, sample + 1, seed, stream="thoughts")
    embeds, thoughts, answer = embed(torch.tensor([*prompt, config.latent_token_id])), [], []
    while len(thoughts) < max_thoughts:
        output = model.backbone(inputs_embeds=embeds[None], output_hidden_states=True, use_cache=False)
        logits = output.logits[0, -1]
        others = torch.cat([logits[: config.end_latent_token_id], logits[config.end_latent_token_id + 1 :]])
        if logits[config.end_latent_token_id] - others.max() > margin:
            break
        state = model.head_input(output.hidden_states[-1][:, -1])
        thoughts.append(model.thought_head.sample(state, noise.normal(LATENT_DIM)[sample:], 3, 1.0))
        embeds = torch.cat([embeds, model.thought_in(thoughts[-1])])
    token = config.end_latent_token_id
    while len(answer) < max_new_tokens and token != config.eos_token_id:
        embeds = torch.cat([embeds, embed(torch.tensor([token]))])
        ranked = model.backbone(inputs_embeds=embeds[None], use_cache=False).logits[0, -1].argsort(descending=True)
        token = next(t for t in ranked.tolist() if t != config.latent_token_id)
        answer.append(token)
    return torch.cat([torch.zeros(0, LATENT_DIM), *thoughts]), answer


def uneven_margin(model, inputs, **options):
    """A margin at which the rows of this random model stop at three or more different lengths."""
    for margin in torch.arange(-8, 0, 0.125).tolist():
        output = model.generate(**inputs, stop_margin=margin, return_dict_in_generate=True, **options)
        if len(set(output.num_thoughts.tolist())) >= 3:
            return margin
    raise AssertionError("no margin gives uneven thinking")


def test_the_head_does_no_work_for_rows_that_have_stopped():
    model, tokenizer = tiny_atf()
    inputs, options, drawn = encode(tokenizer), {"seed": 3, "num_return_sequences": 3}, []
    margin = uneven_margin(model, inputs, **options)
    model.thought_head.state_in.register_forward_pre_hook(lambda _, states: drawn.append(len(states[0])))
    output = model.generate(**inputs, **options, stop_margin=margin, return_dict_in_generate=True)
    assert sum(drawn) == output.num_thoughts.sum()


@pytest.mark.parametrize("family", FAMILIES)
def test_cached_batched_generation_equals_an_uncached_one_row_reference(family):
    model, tokenizer = tiny_atf(family)
    inputs = encode(tokenizer)
    margin = uneven_margin(model, inputs, seed=3, num_return_sequences=3, max_new_tokens=1)
    output = model.generate(**inputs, stop_margin=margin, seed=3, num_return_sequences=3, return_dict_in_generate=True)

    width = inputs["input_ids"].shape[1]
    assert torch.equal(output.sequences[:, :width], inputs["input_ids"].repeat_interleave(3, dim=0))
    for row, count in enumerate(output.num_thoughts):
        prompt = torch.tensor(tokenizer.encode(QUESTIONS[row // 3]))
        thoughts, answer = reference(model, prompt, row % 3, seed=3, margin=margin, max_thoughts=6, max_new_tokens=6)
        torch.testing.assert_close(output.thoughts[row, :count], thoughts, atol=2e-3, rtol=2e-3)
        assert not output.thoughts[row, count:].any()
        assert output.sequences[row, width : width + len(answer)].tolist() == answer


def test_samples_share_one_prefill_and_a_thought_costs_one_step():
    model, tokenizer = tiny_atf()
    inputs = encode(tokenizer)
    passes, logit_rows = [], []
    model.backbone.model.layers[0].register_forward_pre_hook(lambda _, args: passes.append(tuple(args[0].shape[:2])))
    model.backbone.lm_head.register_forward_pre_hook(lambda _, args: logit_rows.append(args[0].shape[:-1].numel()))
    model.generate(**inputs, num_return_sequences=4, stop_margin=99, stop_check_interval=4, max_new_tokens=1)
    assert passes == [(3, inputs["input_ids"].shape[1] + 1)] + [(12, 1)] * (6 + 1)
    assert logit_rows == [3, 0, 0, 0, 12, 0, 0, 12]  # the two stop checks, and the answer's token


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"stop_margin": -99}, 0),
        ({"stop_margin": 99}, 6),
        ({"stop_margin": 99, "max_thoughts": 0}, 0),
        ({"stop_margin": -99, "min_thoughts": 2}, 2),
        ({"stop_margin": -99, "min_thoughts": 1, "stop_check_interval": 4}, 4),
    ],
)
def test_thinking_stops_within_its_bounds_and_at_its_interval(options, expected):
    model, tokenizer = tiny_atf()
    output = model.generate(**encode(tokenizer), return_dict_in_generate=True, **options)
    assert output.num_thoughts.tolist() == [expected] * 3
    assert output.thoughts.shape == (3, expected, LATENT_DIM)


def test_a_given_maximum_lowers_the_saved_minimum():
    model, tokenizer = tiny_atf(min_thoughts=4)
    output = model.generate(**encode(tokenizer), max_thoughts=0, return_dict_in_generate=True)
    assert output.num_thoughts.tolist() == [0] * 3


@pytest.mark.parametrize("family", ["llama", "mistral"])
def test_supplied_thoughts_give_the_answer_that_followed_them(family):
    model, tokenizer = tiny_atf(family)
    model.config.crvae_mean, model.config.crvae_scale = [3.0, -1.0, 0.0, 9.0], 5.0
    inputs = encode(tokenizer)
    options = {"seed": 1, "num_return_sequences": 3}
    margin = uneven_margin(model, inputs, **options)
    first = model.generate(**inputs, stop_margin=margin, return_dict_in_generate=True, **options)
    again = model.generate(**inputs, thoughts=first.thoughts, num_thoughts=first.num_thoughts, **options)
    other = model.generate(**inputs, thoughts=first.thoughts.roll(1, 0), **options)
    assert torch.equal(again, first.sequences)
    assert not torch.equal(other, first.sequences)


def test_a_seeded_row_ignores_its_batch_and_its_padding_side():
    model, tokenizer = tiny_atf()
    options = {"seed": 5, "do_sample": True, "temperature": 1.5, "min_new_tokens": 6, "num_return_sequences": 2}
    alone = model.generate(**encode(tokenizer, QUESTIONS[2:]), **options)[:, -6:]
    for side in ("left", "right"):
        tokenizer.padding_side = side
        assert torch.equal(model.generate(**encode(tokenizer), **options)[4:, -6:], alone)
    assert not torch.equal(alone[0], alone[1])
    assert not torch.equal(model.generate(**encode(tokenizer, QUESTIONS[2:]), **{**options, "seed": 6})[:, -6:], alone)


def test_padding_is_recognised_without_a_mask():
    model, tokenizer = tiny_atf()
    inputs = encode(tokenizer)
    assert torch.equal(model.generate(inputs["input_ids"], seed=0), model.generate(**inputs, seed=0))


def test_none_switches_off_a_saved_text_option():
    model, tokenizer = tiny_atf()
    model.generation_config.update(do_sample=True, top_k=1)
    options = {"max_thoughts": 0, "max_new_tokens": 1, "num_return_sequences": 20, **encode(tokenizer, QUESTIONS[:1])}
    assert len(model.generate(**options)[:, -1].unique()) == 1
    assert len(model.generate(**options, top_k=None)[:, -1].unique()) > 1


def test_problems_do_not_share_noise():
    noise = RowNoise(torch.tensor([[1, 2], [1, 3], [1, 2]]), None, 1, seed=0).normal(8)
    assert torch.equal(noise[0], noise[2])
    assert not torch.equal(noise[0], noise[1])


def test_seeded_text_follows_the_tempered_top_k_distribution():
    model, tokenizer = tiny_atf()
    inputs = encode(tokenizer, QUESTIONS[:1])
    markers = torch.tensor([[model.config.latent_token_id, model.config.end_latent_token_id]])
    top = model(torch.cat([inputs["input_ids"], markers], dim=1)).logits[0, -1].detach().topk(3)
    options = {"do_sample": True, "temperature": 0.3, "top_k": 3, "max_new_tokens": 1, "max_thoughts": 0}
    tokens = model.generate(**inputs, seed=0, num_return_sequences=2000, **options)[:, -1]
    shares = (tokens[:, None] == top.indices).float().mean(0)
    torch.testing.assert_close(shares, (top.values / 0.3).softmax(0), atol=0.04, rtol=0)


def test_thoughts_are_sampled_even_when_the_text_is_greedy():
    model, tokenizer = tiny_atf()
    output = model.generate(**encode(tokenizer), min_thoughts=1, num_return_sequences=2, return_dict_in_generate=True)
    assert not torch.allclose(output.thoughts[0], output.thoughts[1])


@pytest.mark.parametrize("sampling", [{}, {"do_sample": True, "seed": 0}])
def test_streamers_and_stopping_criteria_see_only_the_prompt_and_the_answer(sampling):
    model, tokenizer = tiny_atf()
    inputs = encode(tokenizer, QUESTIONS[:1])
    width, streamed = inputs["input_ids"].shape[1], []

    class AfterTwoTokens(StoppingCriteria):
        def __call__(self, input_ids, scores, **kwargs):
            return torch.tensor([input_ids.shape[1] == width + 2])

    class Streamer:
        def put(self, ids):
            streamed.extend(ids.flatten().tolist())

        def end(self):
            streamed.append("end")

    hooks = {"stopping_criteria": StoppingCriteriaList([AfterTwoTokens()]), "streamer": Streamer()}
    ids = model.generate(**inputs, min_thoughts=3, min_new_tokens=6, **hooks, **sampling)
    assert ids.shape[1] == width + 2
    assert streamed == [*ids[0].tolist(), "end"]


def test_thoughts_do_not_count_against_max_length():
    model, tokenizer = tiny_atf()
    inputs = encode(tokenizer)
    length = inputs["input_ids"].shape[1] + 3
    for options in ({"max_length": length}, {"generation_config": GenerationConfig(max_new_tokens=3)}):
        assert model.generate(**inputs, min_thoughts=6, min_length=length, **options).shape[1] == length


def test_generation_in_train_mode_equals_eval_mode_and_leaves_the_mode():
    model, tokenizer = tiny_atf("gpt2")
    expected = model.generate(**encode(tokenizer), seed=0)
    model.activation_checkpointing_enable()
    assert torch.equal(model.train().generate(**encode(tokenizer), seed=0), expected)
    assert all(module.training for module in model.modules())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_thougts": 3}, "Did you mean `max_thoughts`"),
        ({"num_beams": 2}, "num_beams"),
        ({"num_thoughts": 4}, "use `min_thoughts` and `max_thoughts`"),
        ({"do_sample": True, "temperature": "hot"}, "temperature"),
        ({"use_cache": False}, "use_cache"),
        ({"min_thoughts": 7}, "above `max_thoughts`"),
        ({"num_flow_steps": 0}, "num_flow_steps"),
        ({"stop_margin": float("nan")}, "stop_margin"),
        ({"num_return_sequences": 10**6}, "num_return_sequences"),
        ({"do_sample": True, "temperature": 0}, "temperature"),
        ({"max_thoughts": 100}, "past the model's context of 128"),
        ({"thoughts": torch.zeros(3, 2, LATENT_DIM + 1)}, "latent_dim"),
        ({"thoughts": torch.zeros(2, 2, LATENT_DIM)}, "2 rows for 3 prompts"),
        ({"attention_mask": torch.zeros(3, 1)}, "empty"),
        ({"attention_mask": torch.ones(3, 1)}, "attention_mask"),
        ({"thoughts": "none"}, "thoughts"),
        ({"thoughts": torch.zeros(3, 2, LATENT_DIM), "num_thoughts": 2}, "num_thoughts"),
        ({"engine": "fast"}, "`engine` must be one of torch, compiled"),
        ({"engine": "torch", "compile": True}, "contradicts"),
        ({"compile": "no"}, "`compile` must be True or False"),
        ({"seed": "one", "thoughts": torch.zeros(3, 2, LATENT_DIM)}, "seed"),
    ],
)
def test_bad_options_are_refused_before_the_backbone_runs(options, message):
    model, tokenizer = tiny_atf()
    model.backbone.register_forward_pre_hook(lambda *_: pytest.fail("the backbone ran"))
    with pytest.raises(ValueError, match=message):
        model.generate(**{**encode(tokenizer), **options})


def test_guidance_is_refused_by_a_head_that_has_none():
    model, tokenizer = tiny_atf(head_type="mse")
    with pytest.raises(ValueError, match="thought_guidance"):
        model.generate(**encode(tokenizer), thought_guidance=2.0)


@pytest.mark.parametrize(
    "given", [{"max_thoughts": 2}, {"max_thoughts": 2, "do_sample": True, "top_k": 3}, {"enable_thinking": False}]
)
def test_a_model_that_would_rather_think_on_writes_its_next_likeliest_tokens(given):
    model, tokenizer = tiny_atf()
    options = {**encode(tokenizer), **given, "seed": 0, "min_thoughts": 2}
    expected, more = model.generate(**options), torch.zeros(model.vocab_size)
    more[model.config.latent_token_id] = 50
    model.get_output_embeddings().register_forward_hook(lambda _, __, logits: logits + more)
    assert torch.equal(model.generate(**options), expected)
