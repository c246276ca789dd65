"""Batches, and what one request may not do to the others."""

import gc
import time

import pytest

from latent_reasoning import LatentReasoningPipeline
from latent_reasoning.modeling.compiled import compiled_engine
from latent_reasoning.serving.server import listening
from latent_reasoning.serving.server.jobs import Job
from tests.support.served import CHAT, chat, contents, cost_beside, read, serving, wait_until
from tests.support.tiny_models import QUESTIONS, stopping_unevenly, tiny_atf

SLOW_THINKING = {"min_thoughts": 2000, "max_thoughts": 2000}
SLOW_WRITING = {"min_tokens": 2000, "max_tokens": 2000}


@pytest.fixture
def pipe():
    model, tokenizer = tiny_atf(backbone_changes={"max_position_embeddings": 4096})
    return LatentReasoningPipeline(model.eval(), tokenizer)


@pytest.fixture
def server(pipe):
    with serving(pipe.model, pipe.tokenizer) as served:
        yield served


def watch_rows(model, pause=0.0):
    """The rows of each call of the backbone from now on."""
    rows = []
    model.backbone.register_forward_hook(lambda _, args, output: rows.append(len(output.logits)) or time.sleep(pause))
    return rows


@pytest.mark.parametrize(
    ("family", "engine"), [("llama", None), ("gpt2", None), ("mistral", None), ("llama", "compiled")]
)
def test_a_seeded_request_gets_in_a_batch_what_the_pipeline_gives_it_alone(family, engine, monkeypatch):
    monkeypatch.setattr(compiled_engine, "compiled", lambda function, device_type: function)
    model, tokenizer = tiny_atf(family)
    pipe = LatentReasoningPipeline(model.eval(), tokenizer)
    shared = {"temperature": 0.8, "repetition_penalty": 3.0, **stopping_unevenly(model, [tokenizer.encode("7 + 1?")])}
    cases = [(QUESTIONS[seed % 3], seed, 2 + 2 * seed) for seed in range(8)]
    with serving(model, tokenizer, engine, max_running=1) as server:
        with server.held():
            waiting = server.queue(
                [chat(q, seed=seed, max_tokens=most, n=2, stream=seed < 4, **shared) for q, seed, most in cases]
            )
        replies = [read(connection)[1] for connection in waiting]
    alone = [pipe(q, seed=s, max_new_tokens=most, num_samples=2, do_sample=True, **shared) for q, s, most in cases]
    assert server.batches == [1, 8]
    assert list(map(contents, replies)) == [[sample["text"] for sample in result["samples"]] for result in alone]
    assert len({sample["num_thoughts"] for result in alone for sample in result["samples"]}) > 1


def test_only_like_requests_share_a_batch_up_to_its_size(pipe):
    with serving(pipe.model, pipe.tokenizer, max_batch_size=4, max_running=1) as server:
        with server.held():
            bodies = [chat("1"), chat("2", max_thoughts=1), chat("7 + " * 200), *[chat("3")] * 5, chat("4", n=5)]
            waiting = [connection for body in bodies for connection in server.queue([body])]
        assert [read(connection)[0] for connection in waiting] == [200] * 9
    assert server.batches == [1, 4, 1, 1, 2, 1]


def test_a_short_answer_does_not_wait_for_a_long_one_and_leaves_the_batch(server, pipe):
    rows = watch_rows(pipe.model, pause=0.005)
    with server.held():
        short, long = server.queue([chat("1", max_tokens=2), chat("1", max_tokens=2000)])
        pipe.model.generation_config.suppress_tokens = [pipe.tokenizer.eos_token_id]
    assert read(short)[0] == 200
    wait_until(lambda: 2 in rows and rows[-1] == 1)
    assert server.call("/health")[1]["running"] >= 2
    long.close()


@pytest.mark.parametrize("long", [SLOW_THINKING, SLOW_WRITING, {"n": 32, **SLOW_WRITING}], ids=str)
def test_a_short_request_beside_a_long_one_takes_at_most_three_times_as_much(server, pipe, monkeypatch, long):
    short = chat("7 + 1?", seed=0, min_thoughts=6, min_tokens=6)
    alone, beside = cost_beside(server, pipe.model.backbone, short, chat("1", **long), monkeypatch)
    assert beside[1] == alone[1] and 0 < beside[0] <= 3 * alone[0] + long.get("n", 0)


@pytest.mark.parametrize("engine", [None, "compiled"])
def test_batches_that_take_turns_answer_as_they_do_alone(pipe, engine, monkeypatch):
    monkeypatch.setattr(compiled_engine, "compiled", lambda function, device_type: function)
    monkeypatch.setattr(compiled_engine, "has_fixed_sizes", lambda tensor: True)  # as on a GPU, it keeps its cache
    bodies = [chat(q, seed=0, min_tokens=9 + most, max_tokens=9 + most) for most, q in enumerate(QUESTIONS)]
    with serving(pipe.model, pipe.tokenizer, engine) as server:
        alone = [contents(server.call(CHAT, body)[1]) for body in bodies]
        with server.held():
            waiting = server.queue(bodies)
        assert [contents(read(connection)[1]) for connection in waiting] == alone


def test_a_request_that_would_slow_several_like_it_waits_for_company_but_not_for_ever(server, pipe):
    pipe.model.generation_config.suppress_tokens = [pipe.tokenizer.eos_token_id]
    with server.held(max_thoughts=0):
        long = server.queue([chat("1", max_tokens=4000)] * 3)
    wait_until(lambda: len(server.worker.running) == 3)
    waits, answer = [], server.worker.responder.answer
    server.worker.responder.answer = lambda jobs, pause: waits.append(jobs[0].rounds_waited) or answer(jobs, pause)
    assert server.ask("1", max_tokens=2) and waits == [6 + 2]
    assert server.call("/health")[1]["running"] >= 3
    for connection in long:
        connection.close()


def test_a_half_sent_body_gets_503_at_shutdown_and_nothing_is_logged(pipe, monkeypatch, capfd):
    monkeypatch.setattr(listening, "GRACE_SECONDS", 0)
    with serving(pipe.model, pipe.tokenizer) as server:
        connection = server.send(CHAT, b'{"messages": ', {"Content-Length": "100"})
        server.ask("1")  # by now the first has been accepted
        capfd.readouterr()
    assert read(connection)[0] == 503 and not capfd.readouterr().err


def test_a_full_queue_gets_429_at_once_and_recovers(pipe):
    with serving(pipe.model, pipe.tokenizer, max_queue=2) as server:
        with server.held():
            waiting = server.queue([chat("1")] * 2)
            status, reply = server.call(CHAT, chat("1", stream=True))
        assert (status, reply["error"]["type"]) == (429, "rate_limit_error")
        assert [read(connection)[0] for connection in waiting] == [200, 200] and server.ask("1")


def test_a_client_that_leaves_the_queue_is_never_answered(server):
    with server.held():
        server.queue([chat("1")])[0].close()
        wait_until(lambda: not server.worker.waiting)
    assert server.batches == [1]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("fields", [SLOW_THINKING, SLOW_WRITING], ids=["thinking", "writing"])
def test_a_client_that_leaves_stops_its_work(server, pipe, fields, stream):
    rows = watch_rows(pipe.model, pause=0.005)
    connection = server.send(CHAT, chat("1", stream=stream, **fields))
    wait_until(lambda: len(rows) > 12)
    connection.close()
    wait_until(lambda: not server.worker.running)
    assert len(rows) < 500


@pytest.mark.parametrize("stream", [False, True])
def test_a_failure_in_the_middle_of_a_batch_reaches_only_its_own_request(server, pipe, monkeypatch, stream):
    fields = {"seed": 0, "min_tokens": 12, "max_tokens": 12, "stream": stream}
    expected = [contents(server.ask(question, **fields)) for question in QUESTIONS[:2]]
    prepare = server.worker.responder.prepare

    def fail_late(text, num_tokens, *rest):
        if num_tokens > 8:
            raise RuntimeError("a secret path")

    def poisoned(prompt, body):
        job = prepare(prompt, body)
        if body.model_extra.get("user") == "poison":
            job.choices[0].write = fail_late
        return job

    monkeypatch.setattr(server.worker.responder, "prepare", poisoned)
    server.batches.clear()
    with server.held():
        bad, *good = server.queue([chat("1", user="poison", **fields), *(chat(q, **fields) for q in QUESTIONS[:2])])
    status, reply = read(bad)
    assert (status, reply["error"]["type"]) == (500, "server_error") and "secret" not in reply["error"]["message"]
    assert [contents(read(connection)[1]) for connection in good] == expected
    assert server.batches == [1, 3, 1, 1, 1]


def test_a_failure_after_a_stream_has_begun_is_its_last_event(server, pipe):
    rows = watch_rows(pipe.model)
    pipe.model.backbone.register_forward_hook(lambda *_: None if len(rows) < 30 else 1 / 0)
    events = server.ask("1", stream=True, seed=0, temperature=2, **SLOW_WRITING)
    assert "choices" in events[0] and events[-1]["error"]["type"] == "server_error"


def test_nothing_keeps_a_request_that_is_over(server):
    with server.held():
        left, *others = server.queue([chat("1"), chat("2"), chat("3", stream=True)])
        left.close()
    assert [read(connection)[0] for connection in others] == [200, 200]
    wait_until(lambda: gc.collect() >= 0 and not any(type(thing) is Job for thing in gc.get_objects()))


def test_what_is_unfinished_at_shutdown_gets_503(pipe, monkeypatch):
    monkeypatch.setattr(listening, "GRACE_SECONDS", 0)
    with serving(pipe.model, pipe.tokenizer, max_running=1) as server:
        watch_rows(pipe.model, pause=0.005)
        running = server.send(CHAT, chat("1", **SLOW_THINKING))
        wait_until(lambda: server.worker.running)
        [waiting] = server.queue([chat("1")])
    for status, reply in map(read, (running, waiting)):
        assert (status, reply["error"]["type"]) == (503, "server_error")


def test_a_request_that_comes_after_the_worker_has_closed_gets_503(server, monkeypatch):
    monkeypatch.setattr(listening, "GRACE_SECONDS", 0)
    prepare = server.worker.responder.prepare

    def late(prompt, body):
        server.worker.close()
        time.sleep(0.5)  # for the worker's loop and the grace period to end
        return prepare(prompt, body)

    monkeypatch.setattr(server.worker.responder, "prepare", late)
    status, reply = server.call(CHAT, chat("1"))
    assert (status, reply["error"]["message"]) == (503, "The server is shutting down.")
