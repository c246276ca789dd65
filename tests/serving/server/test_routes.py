"""What a client gets, against the pipeline's answer to the same question alone."""

import json
import re
import threading
import time
from contextlib import closing

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModel

from latent_reasoning import LatentReasoningPipeline, bundled
from latent_reasoning.modeling.core import engine
from latent_reasoning.serving.server.thought_responder import PIECE_CHARACTERS
from tests.support.served import CHAT, TEXT, chat, contents, read, serving
from tests.support.tiny_baselines import METHODS, tiny
from tests.support.tiny_models import QUESTIONS, tiny_atf, tiny_crvae

QUESTION = QUESTIONS[0]
LONG = {"seed": 1, "temperature": 1.5, "min_tokens": 30, "max_tokens": 30}


@pytest.fixture(scope="module")
def pipe():
    model, tokenizer = tiny_atf()
    model.set_crvae(tiny_crvae()[0])
    return LatentReasoningPipeline(model.eval(), tokenizer)


@pytest.fixture(scope="module")
def server(pipe):
    with serving(pipe.model, pipe.tokenizer) as served:
        yield served


@pytest.mark.parametrize(
    ("fields", "options"),
    [
        ({}, {}),
        ({"temperature": 0, "top_p": 0.5}, {}),
        ({"top_p": 1, "presence_penalty": 0, "stop": None, "user": "me"}, {}),
        ({"top_p": 1, "top_k": 0, "min_p": 0}, {}),
        ({"temperature": 1.5, "top_k": 0}, {"do_sample": True, "temperature": 1.5, "top_k": 0}),
        ({"temperature": 1.5, "top_k": 20}, {"do_sample": True, "temperature": 1.5, "top_k": 20}),
        ({"top_p": 0.9}, {"do_sample": True, "top_p": 0.9}),
        ({"max_completion_tokens": 3}, {"max_new_tokens": 3}),
        ({"max_thoughts": 2, "num_flow_steps": 1}, {"max_thoughts": 2, "num_flow_steps": 1}),
        ({"thought_guidance": 3}, {"thought_guidance": 3}),
        ({"metadata": {"job": "a"}, "store": True, "service_tier": "auto", "prompt_cache_key": "k"}, {}),
        ({"tools": [{"type": "function"}], "tool_choice": "auto", "parallel_tool_calls": False}, {}),
        ({"reasoning_effort": "high"}, {}),
        ({"reasoning_effort": "low"}, {"max_thoughts": 3}),
        ({"reasoning_effort": "none"}, {"max_thoughts": 0}),
        ({"reasoning_effort": "none", "max_thoughts": 2}, {"max_thoughts": 2}),
        ({"chat_template_kwargs": {"enable_thinking": False}}, {"enable_thinking": False}),
    ],
)
def test_choices_are_the_pipelines_samples(server, pipe, fields, options):
    samples = pipe(QUESTION, seed=5, num_samples=3, **options)["samples"]
    for stream in (False, True):
        assert contents(server.ask(QUESTION, seed=5, n=3, stream=stream, **fields)) == [s["text"] for s in samples]


@pytest.mark.parametrize("method", METHODS)
def test_every_way_of_thinking_is_served(method):
    model, tokenizer = tiny(method)
    expected = LatentReasoningPipeline(model.eval(), tokenizer)(QUESTION, seed=0, decode_thoughts=True)
    with serving(model, tokenizer) as server:
        [choice] = server.ask(QUESTION, seed=0, decode_thoughts=True)["choices"]
    assert choice["message"]["content"] == expected["text"]
    assert choice["message"]["reasoning_content"] == "\n".join(expected["thoughts"])


def test_thoughts_count_as_reasoning_tokens(server, pipe):
    fields = {"n": 2, "min_thoughts": 4, "max_thoughts": 4, "min_tokens": 5, "max_tokens": 5}
    reply, length = server.ask(QUESTION, **fields), len(pipe.tokenizer.encode(QUESTION))
    assert reply["usage"] == {
        "prompt_tokens": length,
        "completion_tokens": 18,
        "total_tokens": length + 18,
        "completion_tokens_details": {"reasoning_tokens": 8},
    }
    assert [choice["finish_reason"] for choice in reply["choices"]] == ["length"] * 2
    assert "reasoning_content" not in reply["choices"][0]["message"]
    *_, last, done = server.ask(QUESTION, stream=True, stream_options={"include_usage": True}, **fields)
    assert (last["usage"], last["choices"], done) == (reply["usage"], [], "[DONE]")


def test_a_stream_starts_with_the_reasoning_and_comes_in_pieces(server):
    _, first, *others, _ = server.ask(QUESTION, stream=True, decode_thoughts=True, **LONG)
    assert first["choices"][0]["delta"].keys() == {"content", "reasoning_content"}
    assert len(others) > 5 and [e["choices"][0]["finish_reason"] for e in others[-2:]] == [None, "length"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_stop_string_ends_the_text_wherever_it_lies_among_the_tokens(server, stream):
    [whole] = contents(server.ask(QUESTION, **LONG))
    stops = [whole[start : start + 3] for start in range(len(whole) - 3)]
    stops = [stop for stop in stops if "\ufffd" not in stop][:6]
    assert len(stops) > 2
    for stop in stops:
        reply = server.ask(QUESTION, stop=[stop, "never"], stream=stream, **LONG)
        assert contents(reply) == [whole[: whole.index(stop)].strip()]
        assert (reply[-2] if stream else reply)["choices"][0]["finish_reason"] == "stop"


def test_a_checkpoints_own_stop_strings_act_as_stop(server, pipe, monkeypatch):
    [whole] = contents(server.ask(QUESTION, **LONG))
    stop = re.search("[!-~]{2}", whole[3:])[0]
    usage = server.ask(QUESTION, stop=stop, **LONG)["usage"]
    monkeypatch.setattr(pipe.model.generation_config, "stop_strings", stop)
    with serving(pipe.model, pipe.tokenizer) as stopping:
        reply = stopping.ask(QUESTION, **LONG)
    assert contents(reply) == [whole[: whole.index(stop)].strip()] and reply["usage"] == usage


def test_a_character_of_several_tokens_is_streamed_whole(server, pipe, monkeypatch):
    text = "é 中文 🙂!"
    tokens = [*pipe.tokenizer.encode(text, add_special_tokens=False), pipe.tokenizer.eos_token_id]
    assert len(tokens) > len(text) + 1
    monkeypatch.setattr(engine, "_choose", lambda *_: torch.tensor([tokens.pop(0)]))
    events = server.ask(QUESTION, stream=True, max_tokens=30)[1:-1]
    assert [event["choices"][0]["delta"]["content"] for event in events] == ["é", " 中", "文", " 🙂", "!", ""]


def test_a_body_saved_on_windows_is_read(server):
    data = json.dumps(chat(f"{QUESTION}\r\n", seed=1), indent=2).replace("\n", "\r\n").encode("utf-8-sig")
    assert contents(server.call(CHAT, data)[1]) == contents(server.ask(QUESTION, seed=1))


def test_without_a_seed_answers_differ(server):
    assert len({contents(server.ask(QUESTION, **LONG | {"seed": None}))[0] for _ in range(3)}) == 3


def test_completions_number_their_choices_through_the_prompts(server, pipe):
    status, reply = server.call(TEXT, {"prompt": QUESTIONS, "n": 2, "seed": 3})
    expected = [sample["text"] for result in pipe(QUESTIONS, seed=3, num_samples=2) for sample in result["samples"]]
    assert status == 200 and [(c["index"], c["text"]) for c in reply["choices"]] == list(enumerate(expected))


def test_token_ids_are_a_prompt(server, pipe):
    ids = [pipe.tokenizer.encode(question) for question in QUESTIONS]
    replies = [server.call(TEXT, {"prompt": prompt, "seed": 3})[1]["choices"] for prompt in (QUESTIONS, ids, ids[0])]
    assert replies[1] == replies[0] and replies[2] == replies[0][:1]


def test_earlier_turns_as_clients_send_them_do_not_harm_a_model_without_roles(server):
    earlier = [
        {"role": "developer", "content": "Be brief. " * 500},
        {"role": "user", "content": "What day is it?"},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1", "type": "function"}]},
        {"role": "tool", "content": "Monday", "tool_call_id": "1"},
    ]
    reply = server.ask("", seed=2, messages=[*earlier, *chat(QUESTION)["messages"]])
    assert reply["choices"] == server.ask(QUESTION, seed=2)["choices"]


def test_a_stream_opens_every_choice_in_order_before_any_text(server):
    events = server.ask(QUESTION, n=3, stream=True, stream_options={"include_obfuscation": False})
    opened = [(event["choices"][0]["index"], event["choices"][0]["delta"]) for event in events[:3]]
    assert opened == [(index, {"role": "assistant", "content": ""}) for index in range(3)]


def test_a_question_that_the_model_does_not_take_is_refused_on_every_route(server, pipe, monkeypatch):
    monkeypatch.setattr(pipe.model.config, "prompt_pattern", r"\d \+ \d\?")
    for text, status in (("7 + 1?", 200), ("Why 7 + 1?", 400)):
        bodies = [(CHAT, chat(text)), (TEXT, {"prompt": text}), (TEXT, {"prompt": pipe.tokenizer.encode(text)})]
        assert [server.call(*body)[0] for body in bodies] == [status] * 3


def test_a_model_that_takes_only_questions_reads_a_completions_prompt_through_its_template():
    model = AutoModel.from_pretrained(bundled("multiplication"))
    with serving(model, model.saved_tokenizer) as served:
        for prompt in ("48 times 7", model.saved_tokenizer.encode("48 times 7")):
            assert served.call(TEXT, {"prompt": prompt, "seed": 0})[1]["choices"][0]["text"] == "336"


@pytest.mark.parametrize(
    ("headers", "by_default", "if_allowed"),
    [
        ({"Origin": "https://chat.example.com", "Content-Type": "text/plain"}, 403, 200),
        ({"Origin": "https://other.example.com"}, 403, 403),
        ({"Origin": "null"}, 403, 403),
        ({"Host": "chat.example.com:8000"}, 403, 200),
        ({"Host": "localhost.example.com"}, 403, 403),
        ({"Host": "[oops"}, 403, 403),
        ({"Host": "localhost:8000"}, 200, 200),
        ({"Host": "[::1]:8000"}, 200, 200),
    ],
    ids=str,
)
def test_a_web_page_gets_in_only_by_name(server, allowing, headers, by_default, if_allowed):
    for served, status in ((server, by_default), (allowing, if_allowed)):
        assert served.call(CHAT, chat("1"), headers)[0] == served.call("/v1/models", None, headers)[0] == status


@pytest.fixture(scope="module")
def allowing(pipe):
    with serving(pipe.model, pipe.tokenizer, origins=["https://chat.example.com"]) as served:
        yield served


def test_an_allowed_page_can_read_the_reply(allowing):
    with closing(allowing.send(CHAT, chat("1"), {"Origin": "https://chat.example.com"})) as connection:
        assert connection.getresponse().getheader("Access-Control-Allow-Origin") == "https://chat.example.com"


def test_the_model_and_the_health_are_listed(server):
    [card] = server.call("/v1/models")[1]["data"]
    assert card["id"] == "tiny" and server.call("/v1/models/tiny") == (200, card)
    assert server.call("/health")[1]["status"] == "ok"


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        (CHAT, b"{not json", 400, "Invalid JSON"),
        (CHAT, b"", 400, "Invalid JSON"),
        (CHAT, b"[]", 400, "object"),
        (CHAT, b"\xff\xfe", 400, "Invalid JSON"),
        (CHAT, b"[" * 100_000, 400, "Invalid JSON"),
        (CHAT, b" " * (2**22 + 1), 413, "limit"),
        (CHAT, {"messages": []}, 400, "`messages`"),
        (CHAT, chat("\ud800"), 400, "Invalid JSON"),
        (CHAT, chat("  "), 400, "empty"),
        (CHAT, chat([{"type": "image_url"}]), 400, "parts"),
        (CHAT, chat("7 + " * 200), 400, "too long"),
        (CHAT, chat("7" * 1_000_001), 400, "past the limit"),
        (CHAT, chat("1", max_tokens=500, stream=True), 400, "too long"),
        (CHAT, chat("1", max_tokens=2, max_completion_tokens=3), 400, "contradicts"),
        (CHAT, chat("1", n=129), 400, "`n`"),
        (CHAT, chat("1", seed="1"), 400, "`seed`"),
        (CHAT, chat("1", stop=""), 400, "`stop"),
        (CHAT, chat("1", temperature=float("nan")), 400, "`temperature`"),
        (CHAT, chat("1", max_thought=2), 400, "Did you mean `max_thoughts`"),
        (CHAT, chat("1", num_flow_steps=0), 400, "`num_flow_steps`"),
        (CHAT, chat("1", engine="compiled"), 400, "Unknown option"),
        (CHAT, chat("1", logprobs=True), 400, "`logprobs` is not supported"),
        (CHAT, chat("1", tool_choice="required"), 400, "`tool_choice` is not supported"),
        (CHAT, chat("1", tool_choice={"type": "function", "function": {"name": "f"}}), 400, "`tool_choice`"),
        (CHAT, chat("1", reasoning_effort="huge"), 400, "`reasoning_effort`"),
        (CHAT, chat("1", chat_template_kwargs={"chat_template": "{{ 1 }}"}), 400, "not an option"),
        (CHAT, chat("1", n=128, num_flow_steps=1024), 400, "limit of 262144"),
        (TEXT, {"prompt": [5, 10**6]}, 400, "outside the vocabulary"),
        (TEXT, {"prompt": [[5], []]}, 400, "empty"),
        (CHAT, chat("1", model="other"), 404, "'tiny'"),
        (CHAT, None, 405, "GET"),
        (TEXT, {"prompt": ["1", ""]}, 400, "empty"),
        (TEXT, {"prompt": ["1"] * 65, "n": 2}, 400, "past the limit"),
        ("/v1/embeddings", {}, 404, "/v1/embeddings"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_bad_request_is_refused_in_openais_form_while_the_worker_is_busy(server, path, body, status, words):
    with server.held():
        got, reply = server.call(path, body)
        assert not server.worker.waiting
    assert got == status and reply["error"].keys() == {"message", "type", "param", "code"}
    assert words in reply["error"]["message"]


def test_thoughts_that_cannot_be_decoded_are_refused_before_the_queue():
    with serving(*tiny_atf()) as server:
        status, reply = server.call(CHAT, chat(QUESTION, decode_thoughts=True))
    assert (status, server.batches) == (400, []) and "CR-VAE" in reply["error"]["message"]


@pytest.mark.parametrize("path", [CHAT, TEXT])
def test_a_prompt_far_past_the_context_is_refused_from_its_start(server, pipe, monkeypatch, path):
    lengths, tokenize = [], type(pipe.tokenizer).__call__

    def counting(tokenizer, text, **options):
        lengths.append(len("".join(text)))
        return tokenize(tokenizer, text, **options)

    monkeypatch.setattr(type(pipe.tokenizer), "__call__", counting)
    prompt = "7 + " * 50_000
    status, reply = server.call(path, chat(prompt) if path == CHAT else {"prompt": prompt})
    assert status == 400 and "too long" in reply["error"]["message"] and 0 < sum(lengths) < 10_000


def test_a_long_prompt_that_fills_the_context_is_answered(pipe):
    prompt = "What is" * 1000
    length = len(pipe.tokenizer.encode(prompt))
    model, tokenizer = tiny_atf(backbone_changes={"max_position_embeddings": length + 4})
    with serving(model.eval(), tokenizer) as server:
        _, reply = server.call(TEXT, {"prompt": prompt, "max_thoughts": 1, "max_tokens": 1})
    assert len(prompt) > 2 * PIECE_CHARACTERS and reply["usage"]["prompt_tokens"] == length


def test_prompts_are_tokenized_on_one_thread(server, monkeypatch):
    threads, prepare = set(), server.worker.responder.prepare

    def slowly(prompt, body):
        threads.add(threading.get_ident())
        time.sleep(0.05)
        return prepare(prompt, body)

    monkeypatch.setattr(server.worker.responder, "prepare", slowly)
    connections = [server.send(CHAT, chat(QUESTION)) for _ in range(4)]
    assert [read(connection)[0] for connection in connections] == [200] * 4 and len(threads) == 1


FIELDS = """n seed stop max_tokens temperature stream stream_options top_p top_k min_p repetition_penalty min_tokens
    decode_thoughts min_thoughts max_thoughts stop_margin stop_check_interval num_flow_steps thought_guidance tools
    chat_template_kwargs enable_thinking reasoning_effort tool_choice"""
VALUES = st.sampled_from([None, True, False, -1, 0, 1, 3, 10**30, 10**400, 0.5, 1e-300, 1e300, "", "a", [], ["a"], {}])


@settings(max_examples=100, deadline=None, derandomize=True)
@given(fields=st.dictionaries(st.sampled_from(FIELDS.split()), VALUES, min_size=1, max_size=2))
def test_any_value_is_answered_or_refused_before_the_queue(server, fields):
    server.batches.clear()
    status, reply = server.call(CHAT, chat(QUESTION, **fields))
    assert (status, server.batches) in [(200, [1]), (400, [])], json.dumps(reply)


def test_a_key_guards_all_but_the_health(pipe):
    with serving(pipe.model, pipe.tokenizer, api_key="secret") as server:
        for header in ("", "Bearer", "Bearer wrong", "Bearer sécret", "Basic secret"):
            for path, body in [(CHAT, chat("1")), (TEXT, b"{"), ("/v1/models", None)]:
                status, reply = server.call(path, body, {"Authorization": header})
                assert (status, reply["error"]["code"]) == (401, "invalid_api_key")
        assert server.call(CHAT, chat("1"), {"Authorization": "Bearer secret"})[0] == server.call("/health")[0] == 200
