"""Mixed requests from 32 clients, a tenth of them bad or abandoned: is every good one answered, and memory flat?

    python benchmarks/serving_soak.py arithmetic=arithmetic word_problems=runs/mawps/test.jsonl

A good request is answered correctly if each of its choices is what the pipeline gives for that question alone.
"""

import argparse
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import psutil
from result_files import add_record_argument, report
from server_process import ServerProcess, chat, server_process

from latent_reasoning import LatentReasoningPipeline
from latent_reasoning.cli.loading import load_model
from latent_reasoning.tasks.math.math_problems import load_problems

CLIENTS, READINGS = 32, 5
CHAT, TEXT = "/v1/chat/completions", "/v1/completions"
# A request's fields, and the pipeline's options that mean the same.
KINDS = [
    ({}, {}),
    ({"stream": True}, {}),
    ({"max_tokens": 1}, {"max_new_tokens": 1}),
    ({"stop": ["0"], "stream": True}, {}),
    ({"decode_thoughts": True}, {"decode_thoughts": True}),
    ({"n": 2, "temperature": 1.5}, {"num_samples": 2, "do_sample": True, "temperature": 1.5}),
    ({"num_flow_steps": 4, "max_thoughts": 8}, {"num_flow_steps": 4, "max_thoughts": 8}),
]
BAD = [b'{"messages": [', chat(""), chat("1 + " * 9000), chat("1", n=0), chat("1", max_thought=1), chat("1", model="")]
LONG = {"min_tokens": 100, "max_tokens": 100}


@dataclass
class Good:
    path: str
    body: dict[str, Any]
    expected: list[tuple[str, str]]  # each choice's text and reasoning

    def __call__(self, server: ServerProcess) -> str:
        status, reply = server.call(self.path, self.body)
        return "correct" if status == 200 and _choices(reply) == self.expected else "wrong"


@dataclass
class Bad:
    body: dict[str, Any] | bytes

    def __call__(self, server: ServerProcess) -> str:
        status, reply = server.call(CHAT, self.body)
        return "refused" if 400 <= status < 500 and reply["error"]["message"] else "wrong"


@dataclass
class Abandoned:
    """Its client leaves after `seconds` or, without them, at the start of the stream."""

    body: dict[str, Any]
    seconds: float | None

    def __call__(self, server: ServerProcess) -> str:
        connection = server.send(CHAT, self.body)
        if self.seconds is None:
            connection.getresponse().close()
        time.sleep(self.seconds or 0)
        connection.close()
        return "abandoned"


def plan(model: str, data: str, count: int, distinct: int) -> list[Good | Bad | Abandoned]:
    pipe, draw = LatentReasoningPipeline(*load_model(model, exact=True)), random.Random(0)
    questions = [problem.prompt for problem in load_problems(data)[:distinct]]
    good = [_good(pipe, question, seed) for seed, question in enumerate(questions)]
    requests: list = [good[number % len(good)] for number in range(count - count // 10)]
    for number in range(count // 10):
        body = chat(draw.choice(questions), stream=number % 4 == 1, **LONG)
        leaves = Abandoned(body, None if number % 8 == 1 else draw.random())
        requests.append(leaves if number % 2 else Bad(BAD[number // 2 % len(BAD)]))
    draw.shuffle(requests)
    return requests


def soak(server: ServerProcess, requests: list) -> tuple[Counter, list[float]]:
    """The outcomes, and the server's resident megabytes after each fifth of the requests."""
    outcomes, memory, process = Counter(), [], psutil.Process(server.process.pid)
    with ThreadPoolExecutor(CLIENTS) as clients:
        for number, outcome in enumerate(clients.map(lambda request: request(server), requests), start=1):
            outcomes[outcome] += 1
            if number % (len(requests) // READINGS) == 0:
                memory.append(process.memory_info().rss / 1e6)
    return outcomes, memory


def _good(pipe: LatentReasoningPipeline, question: str, seed: int) -> Good:
    fields, options = KINDS[seed % len(KINDS)]
    samples = pipe(question, seed=seed, **{"num_samples": 1, **options})["samples"]
    texts = [
        sample["text"].partition(fields["stop"][0])[0] if "stop" in fields else sample["text"] for sample in samples
    ]
    expected = [(text.strip(), "\n".join(s.get("thoughts", []))) for text, s in zip(texts, samples, strict=True)]
    body = chat(question, seed=seed, **fields)
    if seed % 3:
        return Good(CHAT, body, expected)
    prompt = pipe.tokenizer.decode(pipe.preprocess(question))
    return Good(TEXT, {"prompt": prompt, "seed": seed, **fields}, expected)


def _choices(reply: dict | list) -> list[tuple[str, str]]:
    texts, reasonings = {}, {}
    for chunk in reply if isinstance(reply, list) else [reply]:
        for choice in chunk["choices"]:
            written, index = choice.get("message") or choice.get("delta") or choice, choice["index"]
            texts[index] = texts.get(index, "") + written.get("content", written.get("text"))
            reasonings[index] = reasonings.get(index, "") + written.get("reasoning_content", "")
    return [(texts[index], reasonings[index]) for index in sorted(texts)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pairs", nargs="+", metavar="MODEL=DATA")
    parser.add_argument("--requests", type=int, default=1000)
    parser.add_argument("--distinct", type=int, default=126, help="good requests; each is sent several times")
    add_record_argument(parser)
    args = parser.parse_args()
    table = [["Model", "Correct", "Refused with a 4xx", "Abandoned", "Wrong", "Resident MB after each fifth"]]
    for model, _, data in (pair.partition("=") for pair in args.pairs):
        requests = plan(model, data, args.requests, args.distinct)
        with server_process(model) as server:
            outcomes, memory = soak(server, requests)
        counts = [outcomes[name] for name in ("correct", "refused", "abandoned", "wrong")]
        table.append([f"`{model}`", *counts, ", ".join(f"{megabytes:.0f}" for megabytes in memory)])
    report([table], args.record)


if __name__ == "__main__":
    main()
