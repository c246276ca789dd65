"""Against a stand-in that runs the exported backbone and, where `VLLM_PROGRAM` names one, against a real vLLM."""

import base64
import io
import json
import os
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import urlopen

import openai
import pytest
import torch
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer, TextIteratorStreamer, pipeline

from latent_reasoning import bundled
from latent_reasoning.cli.main import main
from latent_reasoning.evaluation.reasoners import build_reasoner
from latent_reasoning.serving.engines.served_name import served_name
from latent_reasoning.serving.export.exports import export_vllm
from tests.modeling.thoughts.atf.test_atf_generation import uneven_margin
from tests.support.served import contents, serving, wait_until
from tests.support.tiny_baselines import text_model
from tests.support.tiny_models import QUESTIONS, encode, tiny_atf


class StandIn(BaseHTTPRequestHandler):
    """Greedy text from stock `generate`, two tokens to an event."""

    def do_POST(self):
        body, fault = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.fault
        self.server.requests.append({**body, "path": self.path, "key": self.headers["Authorization"]})
        embeds = torch.load(io.BytesIO(base64.b64decode(body["prompt_embeds"])), weights_only=True)
        options = {"max_new_tokens": body["max_tokens"], "eos_token_id": body["stop_token_ids"]}
        options["sequence_bias"] = [[[int(token)], float(bias)] for token, bias in body["logit_bias"].items()] or None
        ids = self.server.backbone.generate(inputs_embeds=embeds[None].float(), **options)[0]
        events = [{"choices": [{"token_ids": pair.tolist()}]} for pair in ids.split(2)]
        events = {None: events, "short": [], "garbled": [{"choices": [{}]}]}.get(fault, [{"error": {"message": fault}}])
        self.send_response(404 if body["model"] != self.server.name else 400 if fault == "refused" else 200)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write("".join(f"data: {e}\n\n" for e in [*map(json.dumps, events), "[DONE]"]).encode())

    def log_message(self, *_):
        pass


@contextmanager
def stand_in(folder, monkeypatch, fault=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.backbone, server.requests, server.fault = AutoModelForCausalLM.from_pretrained(folder), [], fault
        server.name = served_name(server.backbone)
        monkeypatch.setenv("VLLM_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1/")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.requests
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def atf(tmp_path_factory):
    torch.manual_seed(0)
    (model, tokenizer), folder = tiny_atf("qwen3"), tmp_path_factory.mktemp("atf")
    return model, tokenizer, folder, export_vllm(model, tokenizer, folder)


def test_the_server_writes_the_torch_engines_answers(atf, monkeypatch):
    model, tokenizer, folder, backbone = atf
    inputs, options = encode(tokenizer), {"seed": 3, "num_return_sequences": 3}
    options["stop_margin"] = uneven_margin(model, inputs, **options)
    options["eos_token_id"] = int(model.generate(**inputs, **options)[0, -3])
    expected = model.generate(**inputs, **options, return_dict_in_generate=True)
    given = {"thoughts": expected.thoughts, "num_thoughts": expected.num_thoughts}
    monkeypatch.setenv("VLLM_API_KEY", "sesame")
    with stand_in(backbone, monkeypatch) as requests:
        for more in ({}, given):
            output = AutoModel.from_pretrained(folder).generate(**inputs, **options, **more, engine="vllm")
            assert torch.equal(output, expected.sequences)
    assert {(request["path"], request["key"]) for request in requests} == {("/v1/completions", "Bearer sesame")}


def test_the_server_does_not_ask_for_another_thought(tmp_path, monkeypatch):
    model, tokenizer = AutoModel.from_pretrained(bundled("routes")), AutoTokenizer.from_pretrained(bundled("routes"))
    options = {**encode(tokenizer, ["Roads: K>M, M>Q, K>T. Find a route from K to Q."]), "max_thoughts": 1, "seed": 0}
    with stand_in(export_vllm(model, tokenizer, tmp_path), monkeypatch) as requests:
        found = model.generate(**options, engine="vllm")
    assert requests and model.config.latent_token_id not in found and torch.equal(found, model.generate(**options))


def test_sampling_options_and_a_seed_for_each_row_are_sent(atf, monkeypatch):
    model, tokenizer, _, backbone = atf
    options = {"do_sample": True, "temperature": 0.7, "top_p": 0.9, "seed": 1, "num_return_sequences": 2}
    with stand_in(backbone, monkeypatch) as requests:
        for questions in (QUESTIONS, QUESTIONS[2:]):
            model.generate(**encode(tokenizer, questions), **options, engine="vllm")
    seeds = [request["seed"] for request in requests]
    assert len(set(seeds)) == 6 and seeds[4:6] == seeds[6:]
    assert {(request["temperature"], request["top_p"], request["top_k"]) for request in requests} == {(0.7, 0.9, 50)}


def test_streamers_stop_strings_and_our_server_work_as_on_torch(atf, monkeypatch):
    model, tokenizer, _, backbone = atf
    inputs, found = encode(tokenizer, QUESTIONS[:1]), []
    written = [tokenizer.decode(token) for token in model.generate(**inputs, seed=0)[0, -6:-1]]
    options = {"stop_strings": [next(text for text in written if text.isascii())], "tokenizer": tokenizer, "seed": 0}
    with stand_in(backbone, monkeypatch):
        for engine in ("torch", "vllm"):
            streamer = TextIteratorStreamer(tokenizer, skip_prompt=True, timeout=5)
            ids = model.generate(**inputs, **options, streamer=streamer, engine=engine)
            with serving(model, tokenizer, engine) as served:
                found.append((ids.tolist(), list(streamer), contents(served.ask(QUESTIONS[0], seed=0, n=2))))
    assert found[0] == found[1] and ids.shape[1] < inputs["input_ids"].shape[1] + 6


def test_a_checkpoints_own_repetition_penalty_acts_as_on_torch_and_is_never_sent(atf, monkeypatch):
    model, tokenizer, _, backbone = atf
    plain = model.generate(**encode(tokenizer), seed=0)
    monkeypatch.setattr(model.generation_config, "repetition_penalty", 0.2)
    with stand_in(backbone, monkeypatch) as requests:
        found = model.generate(**encode(tokenizer), seed=0, engine="vllm")
    assert found.tolist() == model.generate(**encode(tokenizer), seed=0).tolist() != plain.tolist() and not requests


def test_only_the_server_that_export_names_is_taken(atf, monkeypatch, tmp_path, capsys):
    model, tokenizer = AutoModel.from_pretrained(atf[2]), atf[1]
    assert main(["export", str(atf[2]), "--format", "vllm", "--output_dir", str(tmp_path)]) == 0
    name = capsys.readouterr().out.split()[-1]
    with stand_in(tmp_path / "backbone", monkeypatch) as requests:
        model.bfloat16().generate(**encode(tokenizer), thoughts=[torch.zeros(1, 4)] * 3, engine="vllm")
        assert {request["model"] for request in requests} == {name}
        with torch.no_grad():
            model.backbone.model.layers[1].mlp.up_proj.weight.add_(0.01)
        with pytest.raises(ValueError, match="does not hold this model's backbone"):
            model.generate(**encode(tokenizer), engine="vllm")


def test_a_text_model_runs_nothing_here(tmp_path, monkeypatch):
    model, tokenizer = text_model()
    reasoners = [build_reasoner(model, tokenizer, engine=engine) for engine in ("torch", "vllm")]
    work = [reasoners[0].prompt_ids(question) for question in QUESTIONS], range(3), 2, 0
    expected = [result["text"] for result in reasoners[0].answer(*work)]
    with stand_in(export_vllm(model, tokenizer, tmp_path), monkeypatch):
        model.register_forward_pre_hook(lambda *_: pytest.fail("the backbone ran"))
        assert [result["text"] for result in reasoners[1].answer(*work)] == expected


@pytest.mark.parametrize(
    ("fault", "flags", "message"),
    [
        ("refused", [], "code: 400"),
        ("overloaded", [], "overloaded"),
        ("short", [], "ended an answer early"),
        ("garbled", [], "sent no token ids"),
        (None, ["--num_samples", "513"], "at most 512 rows"),
    ],
)
def test_a_failure_gets_one_line(atf, fault, flags, message, monkeypatch, capsys):
    with stand_in(atf[3], monkeypatch, fault):
        capsys.readouterr()
        assert main(["run", str(atf[2]), QUESTIONS[0], "--engine", "vllm", *flags]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


def test_a_server_that_is_not_named_or_not_listening_gets_one_line(atf, monkeypatch, capsys):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        for url, message in (
            ("", "VLLM_BASE_URL"),
            (f"http://127.0.0.1:{silent.getsockname()[1]}", "Connection error"),
        ):
            monkeypatch.setenv("VLLM_BASE_URL", url)
            assert main(["run", str(atf[2]), QUESTIONS[0], "--engine", "vllm"]) == 1
            assert message in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.download
@pytest.mark.skipif("VLLM_PROGRAM" not in os.environ, reason="set VLLM_PROGRAM to the path of a `vllm`")
def test_a_real_vllm_answers_word_problems(tmp_path, monkeypatch):
    assert main(["export", "word_problems", "--format", "vllm", "--output_dir", str(tmp_path)]) == 0
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    monkeypatch.setenv("VLLM_BASE_URL", url := f"http://127.0.0.1:{port}")
    monkeypatch.setenv("VLLM_API_KEY", "sesame")
    monkeypatch.setenv("VLLM_NO_USAGE_STATS", "1")
    flags = ["--enable-prompt-embeds", "--host", "127.0.0.1", "--port", str(port)]
    flags += ["--served-model-name", served_name(AutoModel.from_pretrained(tmp_path).backbone)]
    questions = [f"Tom has {a} stamps. He buys {a // 3} more. How many has he now?" for a in range(12, 99, 11)]
    wild = {"seed": 0, "do_sample": True, "temperature": 2.0, "min_new_tokens": 8, "engine": "vllm"}

    def is_up():
        assert server.poll() is None
        with suppress(OSError), urlopen(f"{url}/health"):
            return True

    with subprocess.Popen([os.environ["VLLM_PROGRAM"], "serve", tmp_path / "backbone", *flags]) as server:
        try:
            wait_until(is_up, 900)
            pipe = pipeline("latent-reasoning", model=str(tmp_path), trust_remote_code=True)
            found = pipe(questions, seed=0, batch_size=8, engine="vllm")
            sampled = [[s["text"] for s in pipe(questions[0], num_samples=3, **wild)["samples"]] for _ in range(2)]
        finally:
            server.terminate()
    assert found == pipeline("latent-reasoning", model=bundled("word_problems"))(questions, seed=0, batch_size=8)
    assert sampled[0] == sampled[1] and len(set(sampled[0])) > 1


def test_a_row_that_has_ended_hangs_up_before_its_batch_does(atf, monkeypatch):
    model, tokenizer, _, backbone = atf
    responses, closed, enter = [], [], openai.Stream.__enter__
    monkeypatch.setattr(openai.Stream, "__enter__", lambda stream: responses.append(stream.response) or enter(stream))

    def ends_the_first_row(sequences, scores):
        closed.append([response.is_closed for response in responses])
        return torch.tensor([True, False])

    with stand_in(backbone, monkeypatch):
        options = {"stopping_criteria": [ends_the_first_row], "max_new_tokens": 2, "seed": 0}
        model.generate(**encode(tokenizer, QUESTIONS[:2]), **options, engine="vllm")
    assert closed == [[False, False], [True, False]]
