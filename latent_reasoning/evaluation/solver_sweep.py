"""Scores a solver over a sweep of steps, samplers and decoding rules."""

import dataclasses
import hashlib
import itertools
import json
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, Self

from datasets import Dataset
from tqdm.auto import tqdm

from latent_reasoning.data.bad_rows import PLACE, BadRows
from latent_reasoning.data.columns import Columns
from latent_reasoning.evaluation.intervals import wilson_interval
from latent_reasoning.modeling.core.options import (
    Count,
    Flag,
    Natural,
    check_fields,
    require_choice,
    require_int,
    require_known,
)
from latent_reasoning.modeling.core.portable import weights_digest
from latent_reasoning.modeling.puzzles.puzzle_rules import Task
from latent_reasoning.modeling.solvers.solver import MAX_STEPS, SequenceSolver, pad_prompts
from latent_reasoning.modeling.solvers.solver_config import SolverConfig
from latent_reasoning.runtime.journal import Journal
from latent_reasoning.runtime.processes import gathered, is_main_process, on_main, shared_out
from latent_reasoning.tasks.puzzles.solver_data import read_examples

DECODINGS = ("greedy", "sampled")
WARM_UP_CALLS = 2

Example = tuple[Sequence[int], str | None]  # a prompt and its reference, which a task with a checker may lack


@dataclass
class Sweep:
    """What to measure.

    Args:
        data: Generators' names, files, folders or Hub ids.
        split, limit, paper_split: Which examples of each to take. `paper_split` applies to the first source only.
        columns: A table's own names for `input` and `output`. A list joins several.
        num_steps, decodings: Each is tried with each sampler. A held model's default budgets are 4, 16 and its own.
        batch_size, seed, compile: The examples in one call of `generate`, and its options.
        samplers: None means all that the model has.
        rows_at_once: How many of a batch's rows the network runs together. A held model refills them as they settle.
        num_timed: How many examples are solved again, one at a time, to measure latency.
    """

    data: list[str] = field(default_factory=list)
    split: str = "test"
    paper_split: Flag = False
    limit: int | None = None
    columns: Columns | None = None
    num_steps: list[int] = field(default_factory=lambda: [1, 4, 16])
    samplers: list[str] | None = None
    decodings: list[str] = field(default_factory=lambda: list(DECODINGS))
    batch_size: Count = 64
    num_timed: Natural = 32
    seed: int = 0
    compile: Flag = False
    rows_at_once: Count | None = None

    @classmethod
    def from_options(cls, options: dict[str, Any], config: SolverConfig | None = None) -> Self:
        """A held model's steps are a budget, and the one in its `config` matters most. A large batch keeps it busy."""
        require_known(options, [option.name for option in dataclasses.fields(cls)])
        if config is not None and getattr(config, "held_time", None) is not None:
            held = {"num_steps": [4, 16, config.default_num_steps], "decodings": ["greedy"], "batch_size": 256}
            options = {**held, **options}
        return cls(**options)

    def __post_init__(self) -> None:
        check_fields(self)
        for name in ("data", "num_steps", "samplers", "decodings"):
            if not isinstance(value := getattr(self, name), list | None):
                setattr(self, name, [value])
        for name in ("num_steps", "decodings"):
            if not getattr(self, name):
                raise ValueError(f"`{name}` needs at least one value.")
        for num_steps in self.num_steps:
            require_int("num_steps", num_steps, 1, MAX_STEPS)
        for decoding in self.decodings:
            require_choice("decodings", decoding, DECODINGS)

    def read(self, source: str, task: Task, bad_rows: BadRows, limit: int | None) -> Dataset:
        paper_split = self.paper_split and source == self.data[0]
        return read_examples(
            source, task, self.split, limit, paper_split, bad_rows, labelled=False, columns=self.columns
        )


@dataclass
class Score:
    """One setting's results. Accuracies are fractions, and `interval` is 95% around the sequence accuracy.

    On a task with a checker, the sequence accuracy is the share that it accepts, as is `validity`. `exact_match` and
    `cell_accuracy` compare with the references, and are None without any.
    """

    model: str
    num_parameters: int
    data: str
    num_examples: int
    sampler: str
    decoding: str
    num_steps: int | None  # None for the autoregressive model, which has no steps to choose
    num_evaluations: float
    sequence_accuracy: float
    interval: tuple[float, float]
    cell_accuracy: float | None
    validity: float | None
    latency_seconds: float | None
    exact_match: float | None = None


def evaluate_solver(
    model: SequenceSolver,
    sweep: Sweep,
    name: str | None = None,
    journal_file: Path | None = None,
    bad_rows: BadRows | None = None,
) -> list[Score]:
    """A score for each source and setting. All sources are read and checked before anything runs.

    Processes share the batches. The main one notes each in `journal_file`, and those found there do not run again.
    """
    for sampler in sweep.samplers or []:
        require_choice("samplers", sampler, model.samplers)
    problems = {str(source): _load_problems(model, str(source), sweep, bad_rows or BadRows()) for source in sweep.data}
    samplers = sweep.samplers or model.samplers
    steps: list[Any] = [None] if model.samplers == ("autoregressive",) else sorted(set(sweep.num_steps))
    settings = list(itertools.product(problems, samplers, sweep.decodings, steps))
    name, journal = name or model.method, Journal(journal_file).open() if journal_file and is_main_process() else None
    known = on_main(lambda: dict(line for [line] in journal or []))
    identity = weights_digest(model), {**model.config.to_dict(), "_name_or_path": None}, sweep.batch_size
    scores = []
    for source, sampler, decoding, num_steps in tqdm(
        settings, f"Evaluating {name}", disable=not is_main_process() or None
    ):
        examples = problems[source]
        options = {"sampler": sampler, "do_sample": decoding == "sampled", "num_steps": num_steps, "seed": sweep.seed}
        if sweep.compile and num_steps is not None:  # the autoregressive model has no compiled path
            options["compile"] = sweep.compile
        batches = [examples[start : start + sweep.batch_size] for start in range(0, len(examples), sweep.batch_size)]
        keyed = {_key(identity, options, index, batch): batch for index, batch in enumerate(batches)}
        counts = _count_all(
            model, keyed, {**options, "rows_at_once": sweep.rows_at_once, "keep_valid": False}, known, journal
        )
        timed = [prompt for prompt, _ in examples[: sweep.num_timed]]
        latency = gathered(_latency(model, timed, options) if timed and is_main_process() else None)[0]
        setting = {"data": source, "sampler": sampler, "decoding": decoding, "num_steps": num_steps}
        figures = _figures(counts, has_rules=model.config.task is not None)
        scores.append(Score(name, model.num_parameters(), **setting, **figures, latency_seconds=latency))
    return scores


def _load_problems(model: SequenceSolver, source: str, sweep: Sweep, bad_rows: BadRows) -> list[Example]:
    rows = sweep.read(source, model.config.task, bad_rows, sweep.limit)
    if PLACE not in rows.column_names:  # generated puzzles are all alike, so one that the model refuses is an error
        bad_rows = BadRows()
    encoded = bad_rows.usable(
        source, rows, lambda row: (model.encode_prompt(row["input"], model.saved_tokenizer), row["output"])
    )
    examples = [example for _, example in encoded]
    if not examples:
        raise ValueError(f"{source} has no example that this model can take.")
    return examples


def _key(*causes: object) -> str:
    """A hash of all that decides a batch's counts."""
    return hashlib.sha256(json.dumps(causes, default=str).encode()).hexdigest()[:32]


def _count_all(
    model: SequenceSolver,
    batches: dict[str, list[Example]],
    options: dict[str, Any],
    known: dict[str, dict[str, int]],
    journal: Journal | None,
) -> Counter:
    total: Counter = sum((Counter(known[key]) for key in batches if key in known), Counter())
    missing = [key for key in batches if key not in known]
    for key, counts in shared_out(lambda key: _count(model, batches[key], options), missing):
        if journal is not None:
            journal.append([[key, counts]])
        total.update(counts)
    return total


def _count(model: SequenceSolver, batch: list[Example], options: dict[str, Any]) -> dict[str, int]:
    results = model.answer_prompts([prompt for prompt, _ in batch], model.saved_tokenizer, 1, **options)
    pairs = [(result["answer"], label) for result, (_, label) in zip(results, batch, strict=True) if label is not None]
    cells = [a == b for pair in pairs for a, b in itertools.zip_longest(*pair)]
    return {
        "examples": len(results),
        "unlabelled": len(results) - len(pairs),
        "evaluations": sum(result["num_evaluations"] for result in results),
        "correct": sum(answer == reference for answer, reference in pairs),
        "valid": sum(bool(result["valid"]) for result in results),
        "cells": len(cells),
        "correct_cells": sum(cells),
    }


def _figures(counts: Counter, has_rules: bool) -> dict[str, Any]:
    examples, solved = counts["examples"], counts["valid" if has_rules else "correct"]
    labelled = examples - counts["unlabelled"]
    return {
        "num_examples": examples,
        "num_evaluations": counts["evaluations"] / examples,
        "sequence_accuracy": solved / examples,
        "interval": wilson_interval(solved, examples),
        "exact_match": counts["correct"] / labelled if labelled else None,
        "cell_accuracy": (counts["correct_cells"] / counts["cells"] if counts["cells"] else 1.0) if labelled else None,
        "validity": counts["valid"] / examples if has_rules else None,
    }


def _latency(model: SequenceSolver, prompts: list[Sequence[int]], options: dict[str, Any]) -> float:
    """Mean seconds for the whole sampler at batch size one, after two warm-up calls, as in the paper's D.5."""
    seconds = []
    for prompt in prompts[:1] * WARM_UP_CALLS + prompts:
        input_ids = pad_prompts([prompt]).to(model.device)
        start = time.perf_counter()
        model.generate(input_ids, **options).cpu()  # the copy waits for an accelerator to finish
        seconds.append(time.perf_counter() - start)
    return fmean(seconds[WARM_UP_CALLS:])
