"""Trained models, from `generate` up to the server. Each interface's peer is what it is built on."""

import functools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.server_process import chat, server_process
from benchmarks.speed.timing import Race, Timed, decoding_limit, flops_per_second, per, sizes, timed
from latent_reasoning import generate_sudokus
from latent_reasoning.cli.loading import load_model, load_pipeline
from latent_reasoning.cli.main import main
from latent_reasoning.evaluation.reasoners import build_reasoner
from latent_reasoning.tasks.math.math_problems import load_problems

MANY, CLIENTS, STEPS = 64, 16, 16
pipeline_of = functools.cache(load_pipeline)


def questions(args: Namespace, count: int) -> list[str]:
    return [problem.prompt for problem in load_problems(args.data, "test")[:count]]


def encoded(args: Namespace, count: int) -> dict[str, torch.Tensor]:
    pipe = pipeline_of(args.model)
    ids = [pipe.model.encode_prompt(question, pipe.tokenizer) for question in questions(args, count)]
    return pipe.tokenizer.pad({"input_ids": ids}, padding_side="left", return_tensors="pt").to(pipe.model.device)


def own_limit(args: Namespace, count: int) -> tuple[int, float]:
    """The steps that the model takes for one batch of questions, and the least time for them."""
    model, inputs = pipeline_of(args.model).model, encoded(args, count)
    output = model.generate(**inputs, seed=0, return_dict_in_generate=True)
    steps = output.thoughts.shape[1] + 1 + output.sequences.shape[1] - inputs["input_ids"].shape[1]
    positions = int((output.sequences != model.config.pad_token_id).sum() + output.num_thoughts.sum())
    return steps, decoding_limit(model.backbone, steps, positions)


def generate(args: Namespace) -> Iterator[Race]:
    model = pipeline_of(args.model).model
    for count in sizes(args, 1, MANY):
        inputs, (steps, limit) = encoded(args, count), own_limit(args, count)
        stock = timed(model.backbone.generate, **inputs, min_new_tokens=steps, max_new_tokens=steps, do_sample=False)
        ours = timed(model.generate, **inputs, seed=0, **args.options)
        yield Race(f"a batch of {count}", ours, {f"Transformers' `generate`, as many steps ({steps})": stock}, limit)


def pipeline(args: Namespace) -> Iterator[Race]:
    pipe, options = pipeline_of(args.model), {"seed": 0, **args.options}
    for count in sizes(args, 1, MANY):
        ours = timed(pipe, questions(args, count), batch_size=count, **options)
        peers = {"`generate`": timed(pipe.model.generate, **encoded(args, count), **options)}
        yield Race(f"a batch of {count}", ours, peers, own_limit(args, count)[1])


def thought(args: Namespace) -> Iterator[Race]:
    """What one more thought or token costs. The stop and the end are checked at each, and never reached."""
    model = pipeline_of(args.model).model
    options = {"seed": 0, "stop_margin": 1e9, "eos_token_id": model.vocab_size, **args.options}

    def one_more(inputs: Any, thoughts: int, tokens: int) -> Timed:
        more = timed(model.generate, **inputs, max_thoughts=1 + thoughts, max_new_tokens=1 + tokens, **options)
        least = timed(model.generate, **inputs, max_thoughts=1, max_new_tokens=1, **options)
        return lambda: (more() - least()) / STEPS

    for count in sizes(args, 1, MANY):
        inputs, limit = encoded(args, count), decoding_limit(model.backbone, 1, count)
        peers = {"a token on the same engine": one_more(inputs, 0, STEPS)}
        yield Race(f"one thought in a batch of {count}", one_more(inputs, STEPS, 0), peers, limit)


def twin(args: Namespace) -> Iterator[Race]:
    """From the questions' text to the answers', with greedy text."""

    def answer(reasoner: Any, texts: list[str], size: int) -> list[dict[str, Any]]:
        prompts = [reasoner.prompt_ids(text) for text in texts]
        batches = (range(len(prompts))[start : start + size] for start in range(0, len(prompts), size))
        return [result for batch in batches for result in reasoner.answer(prompts, batch, 1, 0)]

    if args.twin is None:
        return
    pair = [build_reasoner(*load_model(name), do_sample=False, **args.options) for name in (args.model, args.twin)]
    for count, size in sizes(args, (CLIENTS, 1), (MANY, MANY)):
        texts = questions(args, count)
        results = (answer(reasoner, texts, size) for reasoner in pair)
        few, many = (statistics.fmean(r["num_thoughts"] + r["num_answer_tokens"] for r in rows) for rows in results)
        ours, theirs = (per(len(texts), timed(answer, reasoner, texts, size)) for reasoner in pair)
        peers = {f"the text twin, {many:.1f} steps ({many / few:.2f}×)": theirs}
        yield Race(f"a question of {few:.1f} steps, {size} at once", ours, peers)


def start(args: Namespace) -> Iterator[Race]:
    def python(*words: str) -> Timed:
        return timed(subprocess.run, [sys.executable, *words], check=True, stdout=subprocess.DEVNULL)

    peers = {"importing Transformers' model class": python("-c", "from transformers import PreTrainedModel")}
    yield Race(
        "`run` in a new process", python("-m", "latent_reasoning", "run", args.model, *questions(args, 1)), peers
    )


def command(*words: object) -> None:
    if main(list(map(str, words))):
        raise SystemExit(f"`{words[0]}` failed.")


def on_a_file(args: Namespace, name: str, flag: str) -> Iterator[Race]:
    """In this process, with the loading of the model."""
    for count in sizes(args, 1, 4 * MANY):
        problems = load_problems(args.data, "test")[:count]
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "problems.jsonl")
            file.write_text("".join(json.dumps({"question": p.prompt, "answer": p.gold}) + "\n" for p in problems))
            peer = timed(pipeline_of(args.model), [p.prompt for p in problems], batch_size=16, seed=0)
            ours = timed(command, name, args.model, flag, file, "--seed", 0, "--batch_size", 16)
            limit = own_limit(args, len(problems))[1]
            yield Race(f"a file of {len(problems)}", ours, {"the pipeline, loaded already": peer}, limit)


def run(args: Namespace) -> Iterator[Race]:
    return on_a_file(args, "run", "--file")


def evaluate(args: Namespace) -> Iterator[Race]:
    return on_a_file(args, "eval", "--data")


def serve(args: Namespace) -> Iterator[Race]:
    pipe, texts = pipeline_of(args.model), questions(args, 2 * CLIENTS)
    config = pipe.model.config
    room = min(config.max_position_embeddings - config.max_thoughts - encoded(args, 1)["input_ids"].shape[1] - 8, 512)

    with server_process(args.model) as server, ThreadPoolExecutor(CLIENTS) as clients:

        def ask(text: str, **fields: Any) -> None:
            status, reply = server.call("/v1/chat/completions", chat(text, seed=0, **fields))
            if status != 200:
                raise SystemExit(reply["error"]["message"])

        def beside_a_long_one() -> float:
            long = clients.submit(ask, texts[0], min_tokens=room, max_tokens=room)
            time.sleep(0.05)
            seconds = timed(ask, texts[0])()
            long.result()
            return seconds

        in_turn = per(len(texts), timed(lambda: [ask(text) for text in texts]))
        at_once = per(len(texts), timed(lambda: list(clients.map(ask, texts))))
        small = Race("a request of one client", in_turn, {"the pipeline": per(len(texts), timed(pipe, texts, seed=0))})
        large = Race(f"a request of {CLIENTS} clients", at_once, {"one client": in_turn})
        yield from sizes(args, small, large)
        yield Race(f"a request beside one of {room} tokens", beside_a_long_one, {"alone": timed(ask, texts[0])})


def solve(args: Namespace) -> Iterator[Race]:
    """The limit counts the matrix products of the evaluations that the puzzles need."""
    pipe = pipeline_of(args.solver)
    for count in sizes(args, 1, MANY):
        puzzles = generate_sudokus(count, 40, seed="speed")["input"][:]
        with FlopCounterMode(display=False) as counter:
            first = pipe(puzzles[0], seed=0)
        evaluations = sum(result["num_evaluations"] for result in pipe(puzzles, batch_size=count, seed=0))
        flops = evaluations * counter.get_total_flops() / first["num_evaluations"]
        run = functools.partial(timed, pipe, puzzles, batch_size=count, seed=0)
        peers = {f"{rows} at once": run(rows_at_once=rows) for rows in dict.fromkeys([min(4, count), count])}
        yield Race(f"a batch of {count} Sudokus", run(), peers, flops / flops_per_second(pipe.model.dtype))
