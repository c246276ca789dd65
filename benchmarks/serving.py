"""16 clients at once against the same requests one after another, over HTTP.

    python benchmarks/serving.py --data runs/mawps/test.jsonl

The baseline is a second server with `--max_batch_size 1`, so that it never waits for a batch to fill.
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
from result_files import add_record_argument, report
from server_process import ServerProcess, chat, server_process

from latent_reasoning.tasks.math.math_problems import load_problems

CLIENTS = 16
FORCED = {"min_thoughts": 7, "max_thoughts": 7, "min_tokens": 32, "max_tokens": 32}
# name: (fields, rounds, requests of each client in a round)
WORKLOADS = {"The model's own lengths": ({}, 3, 2), "7 thoughts and 32 tokens": (FORCED, 2, 1)}


@dataclass
class Measured:
    seconds: list[float] = field(default_factory=list)  # of each round
    latencies: list[float] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)

    def add_round(self, server: ServerProcess, bodies: list[dict], num_clients: int) -> None:
        def ask(body: dict) -> tuple[float, str]:
            start = time.perf_counter()
            status, reply = server.call("/v1/chat/completions", body)
            if status != 200:
                raise SystemExit(reply["error"]["message"])
            return time.perf_counter() - start, reply["choices"][0]["message"]["content"]

        ask(chat("1 + 1", max_thoughts=1, max_tokens=2))  # untimed: an idle server may have been paged out
        start = time.perf_counter()
        with ThreadPoolExecutor(num_clients) as clients:
            latencies, texts = zip(*clients.map(ask, bodies), strict=True)
        self.seconds.append(time.perf_counter() - start)
        self.latencies += latencies
        self.texts += texts

    def row(self, baseline: "Measured") -> list[str]:
        ratios = np.divide(baseline.seconds, self.seconds)
        same = sum(ours == theirs for ours, theirs in zip(self.texts, baseline.texts, strict=True))
        gain = f"{sum(baseline.seconds) / sum(self.seconds):.2f}× ({ratios.min():.2f} to {ratios.max():.2f})"
        against = ["", ""] if self is baseline else [gain, f"{same} of {len(self.texts)}"]
        latencies = [f"{seconds:.2f}" for seconds in np.percentile(self.latencies, [50, 99])]
        return [f"{len(self.texts) / sum(self.seconds):.2f}", *latencies, *against]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="word_problems")
    parser.add_argument("--data", required=True, help="the questions")
    parser.add_argument("--max_rounds", type=int, default=3)
    add_record_argument(parser)
    args, flags = parser.parse_known_args()  # the others are the servers'
    questions = [problem.prompt for problem in load_problems(args.data)]
    table = [["Work", "Clients", "Requests/s", "Median latency, s", "99th percentile, s", "Throughput", "Same text"]]
    with (
        server_process(args.model, *flags, "--max_batch_size", "1") as single,
        server_process(args.model, *flags) as batching,
    ):
        servers = {1: single, CLIENTS: batching}
        for clients, server in servers.items():
            Measured().add_round(server, [chat(question) for question in questions[-clients:]], clients)
        for name, (fields, rounds, each) in WORKLOADS.items():
            measured, size = {clients: Measured() for clients in servers}, CLIENTS * each
            for number in range(min(rounds, args.max_rounds)):
                seeds = range(number * size, (number + 1) * size)
                bodies = [chat(questions[seed % len(questions)], seed=seed, **fields) for seed in seeds]
                for clients in sorted(servers, reverse=number % 2 == 1):  # so that drift favours neither
                    measured[clients].add_round(servers[clients], bodies, clients)
            table += [[name, clients, *result.row(measured[1])] for clients, result in measured.items()]
    report([table], args.record)


if __name__ == "__main__":
    main()
