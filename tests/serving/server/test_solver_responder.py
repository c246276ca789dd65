import time

import pytest
import torch
from transformers import pipeline

from latent_reasoning import LatentReasoningPipeline, bundled
from tests.support.served import CHAT, TEXT, chat, contents, cost_beside, read, serving, wait_until
from tests.support.tiny_solvers import COT, FLM, MAZE_DRAWING, SOLVED_MAZE, SOLVERS, tiny_solver


@pytest.fixture(scope="module")
def maze():
    pipe = pipeline("latent-reasoning", model=bundled("maze"))
    with serving(pipe.model, pipe.tokenizer) as served:
        yield served


def test_a_drawn_maze_is_solved_on_both_routes(maze):
    [choice] = maze.ask(MAZE_DRAWING, seed=0)["choices"]
    assert (choice["message"]["content"], choice["valid"], choice["finish_reason"]) == (SOLVED_MAZE, True, "stop")
    assert contents(maze.ask(MAZE_DRAWING, seed=0, stream=True)) == [SOLVED_MAZE]
    messages = [{"role": "system", "content": "Be helpful."}, *chat(MAZE_DRAWING)["messages"]]
    assert contents(maze.ask("", seed=0, messages=messages, reasoning_effort="high")) == [SOLVED_MAZE]
    [choice] = maze.call(TEXT, {"prompt": MAZE_DRAWING, "seed": 0, "max_tokens": 9})[1]["choices"]
    assert (choice["text"], choice["finish_reason"]) == (SOLVED_MAZE[:9], "length")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (chat("What is 2 + 2?"), "maze"),
        (chat(MAZE_DRAWING, sampler="best"), "`sampler`"),
        (chat(MAZE_DRAWING, sampler="held", patience=-1), "`patience`"),
        (chat(MAZE_DRAWING, remask_rate=0.5), "`remask_rate`"),
        (chat(MAZE_DRAWING, max_thoughts=1), "`max_thoughts`"),
        (chat(MAZE_DRAWING, n=128, num_steps=65536), "`--max_work`"),
        (chat(MAZE_DRAWING, temperature=0.5), "`temperature`"),
        ({"messages": [{"role": "system", "content": MAZE_DRAWING}]}, "`messages`"),
    ],
)
def test_a_bad_request_is_refused_while_the_worker_is_busy(maze, body, words):
    with maze.held(MAZE_DRAWING):
        status, reply = maze.call(CHAT, body)
    assert status == 400 and words in reply["error"]["message"]


@pytest.mark.parametrize("model_class", SOLVERS)
def test_a_seeded_request_gets_in_a_batch_what_the_pipeline_gives_it_alone(model_class):
    model = tiny_solver(model_class, characters="0123456789")
    pipe = LatentReasoningPipeline(model, model.saved_tokenizer)
    cases = list(enumerate(["314159", "314159", "271828", "1618"]))
    with serving(model, model.saved_tokenizer) as server:
        with server.held():
            waiting = server.queue([chat(text, seed=seed, n=2, temperature=1, num_steps=3) for seed, text in cases])
        answers = [contents(read(connection)[1]) for connection in waiting]
    alone = [pipe(text, seed=seed, num_samples=2, do_sample=True, num_steps=3) for seed, text in cases]
    assert answers == [[sample["answer"] for sample in result["samples"]] for result in alone]
    assert answers[0] != answers[1] and sorted(server.batches) == [1, 1, 3]


def test_token_ids_are_a_puzzle():
    model = tiny_solver(FLM, characters="0123456789")
    with serving(model, model.saved_tokenizer) as server:
        prompts = ["3141", model.saved_tokenizer("3141")["input_ids"]]
        first, second = server.call(TEXT, {"prompt": prompts, "seed": 0, "num_steps": 2})[1]["choices"]
    assert first["text"] == second["text"]


def test_a_short_request_beside_a_long_one_takes_at_most_three_times_as_much(monkeypatch):
    model = tiny_solver(FLM, characters="0123456789")
    short, long = chat("3141", seed=0, num_steps=32), chat("2718", n=16, num_steps=16384)
    with serving(model, model.saved_tokenizer) as server:
        alone, beside = cost_beside(server, model.backbone, short, long, monkeypatch)
    assert beside[1] == alone[1] and 0 < beside[0] <= 3 * alone[0]


def test_a_puzzle_that_has_settled_leaves_its_batch(monkeypatch):
    model = tiny_solver(FLM, characters="0123456789", held_time=0.4)
    evaluate, calls = model.evaluate, []

    def sure_of_ones(input_ids, *inputs):
        logits, carried = evaluate(input_ids, *inputs)
        calls.append(len(input_ids))
        return logits * 0 + (input_ids[:, :1, None] == one) * 100.0 * torch.arange(logits.shape[-1]), carried

    one, options = model.saved_tokenizer("1")["input_ids"][0], {"sampler": "held", "num_steps": 65536, "seed": 0}
    monkeypatch.setattr(model, "evaluate", sure_of_ones)
    expected = LatentReasoningPipeline(model, model.saved_tokenizer)("111", **options)
    with serving(model, model.saved_tokenizer) as server:
        with server.held(num_steps=1):
            hard, easy = server.queue([chat("222", **options), chat("111", **options)])
        [choice] = read(easy)[1]["choices"]
        hard.close()
    assert {name: choice[name] for name in expected} == expected
    assert server.batches == [1, 2] and calls.count(2) == expected["num_evaluations"] and len(calls) < 65536


def test_spaces_at_the_ends_of_an_answer_are_kept(monkeypatch):
    model = tiny_solver(FLM, characters=" ab")
    monkeypatch.setattr(model, "answer_text", lambda ids: " a b ")
    with serving(model, model.saved_tokenizer) as server:
        assert contents(server.ask("ab ab", num_steps=1)) == [" a b "]
        reply = server.ask("ab ab", num_steps=1, stop="b")
    assert (contents(reply), reply["choices"][0]["finish_reason"]) == ([" a "], "stop")
    assert reply["usage"]["completion_tokens"] == 3


@pytest.mark.parametrize("model_class", [FLM, COT])
def test_a_client_that_leaves_stops_its_work(model_class):
    model, calls = tiny_solver(model_class, characters="0123456789"), []
    model.backbone.register_forward_hook(lambda *_: calls.append(time.sleep(0.05)))
    with serving(model, model.saved_tokenizer) as server:
        connection = server.send(CHAT, chat("1" * 100, num_steps=100, n=64, seed=0, temperature=1))
        wait_until(lambda: calls)
        connection.close()
        wait_until(lambda: not server.worker.running)
    assert len(calls) < 15
