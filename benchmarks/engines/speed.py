"""Thought models on llama.cpp against text on llama.cpp, and the command's cold start. Run it on an idle machine.

It needs llama.cpp's `llama-bench`, built as the installed llama-cpp-python was. Exports are made at the first run.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial

import torch

from benchmarks.engines.problems import MODELS, Answers, add_runs_argument, answer, exported, problems_of
from benchmarks.result_files import Table, add_record_argument, report
from benchmarks.speed.setups import SETUPS
from benchmarks.speed.timing import FIGURES, per_step, print_ratio, race, seconds, show

QUANTIZATIONS = ("f16", "Q8_0")
PROMPT, STEPS, FLOW_STEPS, GUIDANCE = 64, 32, 24, 2.0
THOUGHTS, ANSWER, TEXT = 7, 533, 2020 + 417  # Table 9, on MATH-500
PARTS = ("steps", "end_to_end", "trained", "cold_start")
TURN = 20  # problems that one model answers before the other does


class SmolLM2:
    """With the default head, untrained. All text is greedy, and of a forced length."""

    def __init__(self, quantization: str, args: argparse.Namespace) -> None:
        self.name, self.program, model = quantization, args.llama_bench, SETUPS["cpu"].atf()
        self.model, _ = exported((model, model.saved_tokenizer), quantization, args.runs)
        self.prompt = torch.randint(10, 250, (1, PROMPT), generator=torch.Generator().manual_seed(0))

    def steps(self, rounds: int) -> None:
        entrants = {
            "llama-bench's token": lambda: self.llama_bench("-p", 0, "-n", STEPS, "-d", PROMPT, "-r", 2) / STEPS,
            "our token": per_step(partial(self.ours, 0), STEPS),
            "our thought": per_step(lambda count: self.ours(count, 1), STEPS),
        }
        theirs, token, thought = self.race(entrants, rounds)
        print_ratio(f"{self.name}: our tokens' speed / llama-bench's (target: at least 0.9)", theirs, token)
        print_ratio(f"{self.name}: our thought / our token (target: at most 1.5)", thought, token)
        print_ratio(f"{self.name}: our thought / llama-bench's token", thought, theirs)

    def end_to_end(self, rounds: int) -> None:
        entrants = {
            "text, by llama-bench": partial(self.llama_bench, "-p", 0, "-n", 0, "-pg", f"{PROMPT},{TEXT}", "-r", 1),
            "ATF": partial(seconds, self.ours, THOUGHTS, ANSWER),
        }
        print_ratio(f"{self.name}: text / ATF (target: at least 4.5)", *self.race(entrants, rounds))
        show(f"{self.name}: the assumed lengths alone, in steps", f"{TEXT / (THOUGHTS + ANSWER):.2f}")

    def race(self, entrants: dict[str, Callable[[], float]], rounds: int) -> list[list[float]]:
        self.ours(THOUGHTS, STEPS)
        return list(race({f"{self.name}: {n}": run for n, run in entrants.items()}, rounds, warm_up=False).values())

    def ours(self, thoughts: int, tokens: int) -> None:
        """The stop is checked after each thought and the end after each token, and neither is ever reached."""
        options = {"max_thoughts": thoughts, "stop_margin": 1e9, "eos_token_id": self.model.vocab_size}
        options |= {"num_flow_steps": FLOW_STEPS, "thought_guidance": GUIDANCE, "max_new_tokens": tokens}
        self.model.generate(self.prompt, torch.ones_like(self.prompt), seed=0, do_sample=False, **options)

    def llama_bench(self, *flags: object) -> float:
        """The seconds of one test, without loading and warm-up."""
        command = [self.program, "-m", self.model.backbone.gguf_file, "-t", torch.get_num_threads(), "-o", "json"]
        output = subprocess.run(list(map(str, [*command, *flags])), capture_output=True, text=True)
        if output.returncode:
            raise SystemExit(f"llama-bench ended with status {output.returncode}: {output.stderr[-500:]}")
        [test] = json.loads(output.stdout)
        return test["avg_ns"] / 1e9


def trained(name: str, args: argparse.Namespace) -> Table:
    """One problem at a time, from its text to the answer's."""
    sources = {"thoughts": name, "text twin": getattr(args, f"{name}_twin")}
    models = {kind: exported(source, args.quantization, args.runs) for kind, source in sources.items() if source}
    problems, turns = problems_of(name, "test", args.runs, args.limit), {kind: [] for kind in models}
    for model in models.values():
        answer(*model, problems[:1], 1)
    for start in range(0, len(problems), TURN):
        for kind, model in models.items():
            turns[kind].append(answer(*model, problems[start : start + TURN], 1))
    title = f"`{name}` at {args.quantization}, {len(problems):,} problems"
    table = [(title, "Accuracy, %", "Steps, with the answer", "ms a problem", "Against thoughts")]
    totals = {kind: Answers.joined(parts) for kind, parts in turns.items()}
    for kind, total in totals.items():
        times = f"{1000 * total.seconds / len(problems):.1f}", f"{total.seconds / totals['thoughts'].seconds:.2f}"
        table.append((kind, total.with_interval(), f"{statistics.fmean(total.lengths):.1f}", *times))
    return table


def cold_start(rounds: int) -> None:
    """New processes, with the files in the system's cache and Python's bytecode compiled, as pip leaves it."""
    commands = {
        "importing torch and transformers": ["-c", "import torch, transformers"],
        "importing Transformers' model class": ["-c", "from transformers import PreTrainedModel"],
        "`run multiplication`": ["-m", "latent_reasoning", "run", "multiplication", "4821 * 7306"],
    }
    with tempfile.TemporaryDirectory() as bytecode:
        env = {"PYTHONPYCACHEPREFIX": bytecode, **os.environ, "PYTHONDONTWRITEBYTECODE": ""}
        start = partial(seconds, subprocess.run, env=env, check=True, stdout=subprocess.DEVNULL)
        entrants = {name: partial(start, [sys.executable, *words]) for name, words in commands.items()}
        imports, model_class, ours = race(entrants, rounds).values()
    print_ratio("`run` / importing torch and transformers (target: at most 1.3)", ours, imports)
    print_ratio("`run` / importing Transformers' model class", ours, model_class)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--llama_bench", default="llama-bench", help="the program, if it is not on the PATH")
    for name in MODELS:
        parser.add_argument(f"--{name}_twin", help="the `text_cot` folder of its comparison; without it, no twin")
    parser.add_argument("--quantization", default="Q8_0", help="of the trained models")
    parser.add_argument("--limit", type=int, help="takes only the first problems of each test set")
    parser.add_argument("--rounds", type=int, default=5, help="end to end takes two fifths as many")
    add_runs_argument(parser)
    add_record_argument(parser)
    args = parser.parse_args()
    on_smollm2 = [part for part in ("steps", "end_to_end") if part in args.parts]
    if on_smollm2 and not shutil.which(args.llama_bench):
        parser.error(f"there is no program {args.llama_bench}: give its path as --llama_bench")
    for quantization in QUANTIZATIONS if on_smollm2 else ():
        model = SmolLM2(quantization, args)
        for part in on_smollm2:
            getattr(model, part)(args.rounds if part == "steps" else max(2 * args.rounds // 5, 1))
    if "cold_start" in args.parts:
        cold_start(args.rounds)
    tables = [[("Of", "Median (least to greatest)"), *FIGURES]] if FIGURES else []
    report([*tables, *(trained(name, args) for name in MODELS if "trained" in args.parts)], args.record)


if __name__ == "__main__":
    main()
