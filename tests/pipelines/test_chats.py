"""Chats, against the backbone's own `generate` and the tokenizer's own template."""

import copy

import pytest
import torch
from datasets import Dataset
from transformers import AutoModel, AutoModelForCausalLM, pipeline

from latent_reasoning import ATFForCausalLM, LatentReasoningPipeline
from latent_reasoning.cli.main import main
from latent_reasoning.modeling.core.prompts import fix_prompt_format, tokenize_prompts
from tests.support.served import contents, serving
from tests.support.tiny_models import QUESTIONS, backbone_config, shaken, tiny_atf, tiny_tokenizer

TEMPLATE = (
    "{% for m in messages %}{{ m.role[0] }}: {{ m.content }}\n{% endfor %}"
    "{% if add_generation_prompt %}a:{% if enable_thinking is false %} now{% endif %}{{ tone }}{% endif %}"
)
EARLIER = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "1 + 1?"},
    {"role": "assistant", "content": "2"},
]
CHATS = [[*EARLIER, {"role": "user", "content": question}] for question in QUESTIONS[::2]]


@pytest.fixture(scope="module")
def plain():
    torch.manual_seed(0)
    return LatentReasoningPipeline(*tiny_atf())


@pytest.fixture(scope="module")
def instruct():
    """A thought model's pipeline, and the `text-generation` pipeline of its backbone as it was before."""
    torch.manual_seed(0)
    tokenizer = tiny_tokenizer()
    tokenizer.chat_template = TEMPLATE
    backbone = shaken(AutoModelForCausalLM.from_config(backbone_config(tokenizer))).eval()
    backbone.generation_config.max_new_tokens = 8
    before = pipeline("text-generation", model=copy.deepcopy(backbone), tokenizer=copy.deepcopy(tokenizer))
    model = ATFForCausalLM.from_backbone(backbone, tokenizer, latent_dim=4, max_thoughts=3, num_flow_steps=1)
    return LatentReasoningPipeline(model, tokenizer), before


def test_a_model_without_roles_answers_the_last_question_alone(plain):
    expected = plain(QUESTIONS[::2], seed=0)
    assert plain(CHATS[0], seed=0) == expected[0] and plain(CHATS, seed=0, batch_size=2) == expected
    for column in ("messages", "prompt"):
        assert list(plain(Dataset.from_dict({column: CHATS}), seed=0)) == expected
    parts = [{"role": "user", "content": [{"type": "text", "text": f" {QUESTIONS[0]}\r\n"}]}]
    assert plain(parts, seed=0) == expected[0]


def test_a_template_with_roles_gets_the_whole_chat_and_its_options(instruct):
    pipe, _ = instruct
    ids = pipe.preprocess(CHATS[1], chat_template_kwargs={"tone": "!"}, enable_thinking=False)
    assert pipe.tokenizer.decode(ids) == "s: Be brief.\nu: 1 + 1?\na: 2\nu: 7 + 1?\na: now!"


def test_with_thinking_off_an_instruct_backbone_answers_as_before(instruct):
    pipe, before = instruct
    options = {"do_sample": False, "max_new_tokens": 8, "tokenizer_encode_kwargs": {"enable_thinking": False}}
    expected = [before(chat, **options)[0]["generated_text"][-1]["content"].strip() for chat in CHATS]
    for switch in ({"enable_thinking": False}, {"chat_template_kwargs": {"enable_thinking": False}}):
        results = pipe(CHATS, batch_size=2, **switch)
        assert [(result["text"], result["num_thoughts"]) for result in results] == [(text, 0) for text in expected]
    with serving(pipe.model, pipe.tokenizer) as server:
        assert contents(server.ask("", messages=CHATS[0], **switch)) == expected[:1]
    assert [result["text"] for result in pipe(CHATS, seed=0)] != expected


def test_template_options_can_become_its_defaults(instruct):
    tokenizer = copy.deepcopy(instruct[0].tokenizer)
    for tone in ("?", "'!", "?", "'!"):
        fix_prompt_format(tokenizer, {"tone": tone})
    prompts = [tokenize_prompts(["7"], tokenizer, given)[0] for given in (None, {"tone": "."})]
    assert tokenizer.batch_decode(prompts) == ["u: 7\na:'!", "u: 7\na:."]


@pytest.mark.parametrize(
    ("chat", "options", "message"),
    [
        (EARLIER, {}, "cannot end with the assistant's"),
        (EARLIER[:1], {}, "need one from the user"),
        ([*EARLIER, "7 + 1?"], {}, "needs a `role`"),
        ([*EARLIER, {"role": "user", "content": " "}], {}, "empty"),
        ([{"role": "user", "content": [{"type": "image"}]}], {}, "must be text"),
        (CHATS[0], {"chat_template_kwargs": {"tonne": "!"}}, "`tonne` is not an option"),
        (CHATS[0], {"chat_template_kwargs": {"add_generation_prompt": False}}, "is not an option"),
        (CHATS[0], {"enable_thinking": "no"}, "`enable_thinking` must be True or False"),
    ],
    ids=range(8),
)
def test_a_bad_chat_is_refused(instruct, chat, options, message):
    with pytest.raises(ValueError, match=message):
        instruct[0](chat, **options)


def test_a_saved_pattern_refuses_other_questions_with_its_hint(tmp_path, capsys):
    tiny_atf(prompt_pattern=r"\d \+ \d\?", prompt_hint="Ask a sum, as in 7 + 1?")[0].save_pretrained(tmp_path)
    model = AutoModel.from_pretrained(tmp_path)
    pipe = LatentReasoningPipeline(model, model.saved_tokenizer)
    assert pipe(" 7 + 1?\n", seed=0) == pipe(CHATS[1], seed=0)
    with pytest.raises(ValueError, match="Input 2: This model does not take that question"):
        pipe(["7 + 1?", "7 + 1? And 2 + 2?"])
    assert main(["run", str(tmp_path), "17 + 1?"]) == 1 and "Ask a sum, as in 7 + 1?" in capsys.readouterr().err
    with pytest.raises(ValueError, match="`prompt_pattern` must be a regular expression"):
        tiny_atf(prompt_pattern="(")
