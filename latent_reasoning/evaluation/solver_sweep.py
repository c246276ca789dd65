"""Scores a solver over a sweep of steps, samplers and decoding rules."""

import dataclasses
import itertools
import time
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Self

from tqdm.auto import tqdm

from latent_reasoning.evaluation.intervals import wilson_interval
from latent_reasoning.modeling.options import require_choice, require_int, require_known
from latent_reasoning.modeling.solver import MAX_STEPS, SequenceSolver, pad_prompts
from latent_reasoning.tasks.solver_data import load_examples

DECODINGS = ("greedy", "sampled")
WARM_UP_CALLS = 2


@dataclass
class Sweep:
    """What to measure.

    Args:
        data: Generators' names, files, folders or Hub ids.
        split, limit: Which examples of each to take. `paper_split` applies to the first source only.
        samplers: None means all that the model has.
        num_timed: How many examples are solved again, one at a time, to measure latency.
    """

    data: list[str] = field(default_factory=list)
    split: str = "test"
    paper_split: bool = False
    limit: int | None = None
    num_steps: list[int] = field(default_factory=lambda: [1, 4, 16])
    samplers: list[str] | None = None
    decodings: list[str] = field(default_factory=lambda: list(DECODINGS))
    batch_size: int = 64
    num_timed: int = 32
    seed: int = 0
    compile: bool = False

    @classmethod
    def from_options(cls, options: dict[str, Any]) -> Self:
        require_known(options, [option.name for option in dataclasses.fields(cls)])
        return cls(**options)

    def __post_init__(self) -> None:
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
        require_int("batch_size", self.batch_size, 1)
        require_int("num_timed", self.num_timed, 0)

    def uses_paper_split(self, source: str) -> bool:
        return self.paper_split and source == self.data[0]


@dataclass
class Score:
    """One setting's results. Accuracies are fractions, and `interval` is 95% around the sequence accuracy."""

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
    cell_accuracy: float
    validity: float | None
    latency_seconds: float | None


def evaluate_solver(model: SequenceSolver, sweep: Sweep, name: str | None = None) -> list[Score]:
    """A score for each source and setting. All sources are read and checked before anything runs."""
    for sampler in sweep.samplers or []:
        require_choice("samplers", sampler, model.samplers)
    problems = {str(source): _load_problems(model, source, sweep) for source in sweep.data}
    samplers = sweep.samplers or model.samplers
    steps: list[Any] = [None] if model.samplers == ("autoregressive",) else sorted(set(sweep.num_steps))
    settings = list(itertools.product(problems, samplers, sweep.decodings, steps))
    name = name or model.method
    scores = []
    for source, sampler, decoding, num_steps in tqdm(settings, desc=f"Evaluating {name}", disable=None):
        prompts, references = problems[source]
        options = {"sampler": sampler, "do_sample": decoding == "sampled", "num_steps": num_steps, "seed": sweep.seed}
        if sweep.compile and num_steps is not None:  # the autoregressive model has no compiled path
            options["compile"] = sweep.compile
        results = [
            result
            for start in range(0, len(prompts), sweep.batch_size)
            for result in model.answer_prompts(
                prompts[start : start + sweep.batch_size], model.saved_tokenizer, 1, **options
            )
        ]
        setting = {"data": source, "sampler": sampler, "decoding": decoding, "num_steps": num_steps}
        latency = _latency(model, prompts[: sweep.num_timed], options) if sweep.num_timed else None
        scores.append(
            Score(name, model.num_parameters(), **setting, **_grade(results, references), latency_seconds=latency)
        )
    return scores


def _load_problems(model: SequenceSolver, source: str, sweep: Sweep) -> tuple[list[list[int]], list[str]]:
    paper_split = sweep.uses_paper_split(source)
    examples = load_examples(str(source), model.config.task, sweep.split, sweep.limit, paper_split)[:]
    prompts = []
    for number, text in enumerate(examples["input"], start=1):
        try:
            prompts.append(model.encode_prompt(text, model.saved_tokenizer))
        except ValueError as error:
            raise ValueError(f"{source}, row {number}: {error}") from None
    return prompts, examples["output"]


def _grade(results: list[dict[str, Any]], references: list[str]) -> dict[str, Any]:
    pairs = [(result["answer"], reference) for result, reference in zip(results, references, strict=True)]
    correct = sum(answer == reference for answer, reference in pairs)
    cells = [a == b for pair in pairs for a, b in itertools.zip_longest(*pair)]
    return {
        "num_examples": len(pairs),
        "num_evaluations": fmean(result["num_evaluations"] for result in results),
        "sequence_accuracy": correct / len(pairs),
        "interval": wilson_interval(correct, len(pairs)),
        "cell_accuracy": fmean(cells) if cells else 1.0,
        "validity": None if results[0]["valid"] is None else fmean(result["valid"] for result in results),
    }


def _latency(model: SequenceSolver, prompts: list[list[int]], options: dict[str, Any]) -> float:
    """Mean seconds for the whole sampler at batch size one, after two warm-up calls, as in the paper's D.5."""
    seconds = []
    for prompt in prompts[:1] * WARM_UP_CALLS + prompts:
        input_ids = pad_prompts([prompt]).to(model.device)
        start = time.perf_counter()
        model.generate(input_ids, **options).cpu()  # the copy waits for an accelerator to finish
        seconds.append(time.perf_counter() - start)
    return fmean(seconds[WARM_UP_CALLS:])
