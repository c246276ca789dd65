import re
from pathlib import Path

import pytest
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.overrides import TorchFunctionMode
from transformers import AutoConfig, AutoModelForCausalLM

import latent_reasoning
from latent_reasoning.modeling.core.engine import Engine, Step
from latent_reasoning.modeling.core.text_options import TextOptions
from latent_reasoning.modeling.core.torch_engine import TorchEngine
from latent_reasoning.modeling.thoughts.engines import write_text
from tests.modeling.thoughts.atf.test_atf_generation import uneven_margin
from tests.support.tiny_models import GROUPED, QUESTIONS, SIZES, encode, shaken, tiny_atf

TEXT_MODELS = {
    "mamba": {"hidden_size": 16, "num_hidden_layers": 2},
    "bloom": {"hidden_size": 16, "n_layer": 2, "n_head": 2},
    "opt": {**SIZES, "ffn_dim": 16, "word_embed_proj_dim": 16},
    "lfm2": {**SIZES, **GROUPED, "layer_types": ["conv", "full_attention"]},
}


class SeparateRows(Engine):
    """As llama.cpp holds them: each row is a sequence of its own, with no padding and no mask."""

    def prefill(self, embeds, mask, state=True, logits=True):
        self.rows = [row[kept.bool()] for row, kept in zip(embeds, mask, strict=True)]
        return self.run()

    def step(self, embeds, active=None, state=True, logits=True):
        for index, row in enumerate(self.rows):
            if active is None or active[index]:
                self.rows[index] = torch.cat([row, embeds[index]])
        assert max(map(len, self.rows)) <= self.max_length
        return self.run()

    def fork(self, rows):
        self.rows = [self.rows[row] for row in rows]

    def run(self):
        output = self.backbone(inputs_embeds=pad_sequence(self.rows, batch_first=True), output_hidden_states=True)
        last = list(range(len(self.rows))), [len(row) - 1 for row in self.rows]
        return Step(output.hidden_states[-1][last], output.logits[last])


class HandOver(TorchEngine):
    """As with a vLLM server: it thinks here, and another runner writes from the embeddings alone."""

    def write(self, logits, *request):
        other = SeparateRows(self.backbone, self.max_length)
        return other.write(other.prefill(*self.context()).logits, *request)


@pytest.mark.parametrize("engine", [SeparateRows, HandOver])
@pytest.mark.parametrize("family", ["llama", "mistral"])
def test_another_engine_gives_the_same_thoughts_and_answers(family, engine):
    model, tokenizer = tiny_atf(family)
    inputs, options = encode(tokenizer), {"seed": 3, "num_return_sequences": 3, "do_sample": True}
    options |= {"stop_margin": uneven_margin(model, inputs, **options), "return_dict_in_generate": True}
    expected, output = model.generate(**inputs, **options), model.generate(**inputs, **options, engine=engine)
    assert torch.equal(output.sequences, expected.sequences)
    torch.testing.assert_close(output.thoughts, expected.thoughts, atol=2e-3, rtol=2e-3)


@pytest.mark.parametrize("family", TEXT_MODELS)
def test_a_text_model_writes_what_stock_generate_does(family):
    config = AutoConfig.for_model(family, vocab_size=50, eos_token_id=2, pad_token_id=1, **TEXT_MODELS[family])
    model = shaken(AutoModelForCausalLM.from_config(config)).eval()
    ids, mask = torch.randint(3, 50, (3, 5)), (torch.arange(5) >= torch.arange(3)[:, None]).long()
    options, answers = {"max_new_tokens": 8, "do_sample": True}, []
    for write in (
        lambda: model.generate(ids, attention_mask=mask, **options)[:, 5:],
        lambda: write_text(model, ids, mask, TextOptions(model.generation_config, options, 50)),
    ):
        torch.manual_seed(0)
        answers.append(write())
    assert torch.equal(*answers)


def test_the_default_path_imports_no_compiler_and_calls_no_private_method_of_a_backbone():
    modeling = Path(latent_reasoning.__file__).parent / "modeling"
    for file in [*modeling.glob("core/*.py"), *modeling.glob("thoughts/**/*.py")]:
        source = file.read_text(encoding="utf-8")
        assert not re.findall(r"(?m)^from (?:\S+\.compiled\.|transformers\.(?:cache|masking)_utils)", source), file
        assert not re.findall(r"\b(?:torch|backbone|generation_config)\._[a-z]\w+(?!\w| =)|\._sample\(", source), file


def test_a_callback_sees_each_row_grow_and_can_end_it():
    model, tokenizer = tiny_atf(min_thoughts=6)
    options, seen, fed = {**encode(tokenizer), "seed": 0, "min_new_tokens": 6}, [], []
    whole = model.generate(**options, return_dict_in_generate=True)

    def callback(rows):
        seen.append([len(row.answer) for row in rows])
        for row, thoughts in zip(rows, whole.thoughts, strict=True):
            assert torch.equal(row.thoughts, thoughts) if row.answer else row.thoughts is None
        rows[0].is_over, rows[2].is_over = len(rows[0].answer) == 1, len(rows[2].answer) == 2

    model.backbone.register_forward_hook(lambda _, args, output: fed.append(len(output.logits)))
    answers, pad = model.generate(**options, callback=callback)[:, -6:].tolist(), [tokenizer.pad_token_id]
    first, second, third = whole.sequences[:, -6:].tolist()
    assert answers == [first[:1] + pad * 5, second, third[:2] + pad * 4]
    assert seen == [[0, 0, 0]] * 6 + [[1, count, min(count, 2)] for count in range(1, 7)]
    assert fed[-5:] == [3, 1, 1, 1, 1]  # finished rows leave once they are half of the batch


def test_a_repetition_penalty_does_not_see_the_padding():
    model, tokenizer = tiny_atf()
    inputs, options = encode(tokenizer), {"max_thoughts": 0, "repetition_penalty": 1e-6, "max_new_tokens": 1}
    alone = model.generate(**encode(tokenizer, QUESTIONS[2:]), **options)[0, -1]
    for pad in range(3, len(tokenizer), 9):
        inputs["input_ids"][inputs["attention_mask"] == 0] = pad
        assert model.generate(**inputs, **options)[2, -1] == alone


def test_under_autocast_the_cache_is_in_half_precision():
    model, tokenizer = tiny_atf()
    engine = TorchEngine(model.backbone, 128)
    with torch.autocast("cpu"):
        model.generate(**encode(tokenizer), engine=lambda *_: engine)
    assert {entries.dtype for entries in engine._entries()} == {torch.bfloat16}


class CountedReads(TorchFunctionMode):
    """Counts what would make the host wait for a GPU."""

    count = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        self.count += function.__name__ in ("__bool__", "__float__", "__int__", "cpu", "item", "nonzero", "tolist")
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize("options", [{}, {"do_sample": True, "seed": 0}, {"do_sample": True}], ids=str)
def test_a_thought_or_a_token_of_a_padded_batch_waits_for_the_device_once(options):
    model, tokenizer = tiny_atf(stop_margin=99)

    def reads(thoughts, tokens):
        with CountedReads() as counted:
            model.generate(
                **encode(tokenizer), **options, max_thoughts=thoughts, max_new_tokens=tokens, min_new_tokens=tokens
            )
        return counted.count

    assert reads(9, 2) - reads(2, 2) == reads(2, 9) - reads(2, 2) == 7
