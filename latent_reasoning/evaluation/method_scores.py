"""What a comparison measures of one trained model, be it a thought model or its text twin."""

import dataclasses
import hashlib
import itertools
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from latent_reasoning.data.bad_rows import BadRows
from latent_reasoning.evaluation.math_run import MathRun, evaluate_math
from latent_reasoning.evaluation.math_sweep import sweep_steps
from latent_reasoning.evaluation.reasoners import build_reasoner
from latent_reasoning.evaluation.run_record import RunRecord
from latent_reasoning.modeling.core.options import require_flag, require_int, require_known
from latent_reasoning.modeling.core.text_options import FIELDS
from latent_reasoning.modeling.thoughts.soft_thinking import SoftThinkingConfig
from latent_reasoning.modeling.thoughts.thought_config import ThoughtConfig
from latent_reasoning.modeling.thoughts.thought_model import is_thought_model
from latent_reasoning.tasks.math.math_problems import Problem

RECORDS_FOLDER = "_evaluations"


@dataclass
class MethodEvaluation:
    """A `MathRun` for each test set. Latency is the median over `num_timed` problems, answered one at a time.

    Of the `routed` options, a model gets only its own. `soft_thinking` asks for the text twin to be run that way too.
    With a `sweep`, each test set has a run for each value, which `swept` names, as in `stop_margin=8`.
    """

    runs: list[MathRun]
    problems: list[list[Problem]]
    num_timed: int
    soft_thinking: bool
    routed: set[str]
    swept: list[str | None]

    @classmethod
    def from_options(cls, options: dict[str, Any], configs: list[type[ThoughtConfig]]) -> "MethodEvaluation":
        """Reads the options and the test sets, so that a mistake in them is found before hours of training."""
        if not (isinstance(options, dict) and options.get("data")):
            raise ValueError("A comparison needs `evaluation.data`: a benchmark, a task or a file, or a list of them.")
        shared = dict(options)
        data, num_timed = shared.pop("data"), shared.pop("num_timed", 10)
        require_int("num_timed", num_timed, 0)
        require_flag("soft_thinking", soft_thinking := shared.pop("soft_thinking", False))
        configs = [*configs, SoftThinkingConfig] if soft_thinking else configs
        routed = {"thinking_budget", *(name for config in configs for name in config.thinking_option_names())}
        sources = data if isinstance(data, list) else [data]
        steps = sweep_steps(shared.pop("sweep")) if "sweep" in shared else {None: {}}
        places = list(itertools.product(sources, steps))
        runs = [MathRun.from_options({**shared, "data": str(source), **steps[step]}) for source, step in places]
        require_known(runs[0].generation, [*FIELDS, *routed, "engine", "compile"])
        problems = [run.problems(BadRows()) for run in runs]
        return cls(runs, problems, num_timed, soft_thinking, routed, [step for _, step in places])

    def runs_of(self, model: PreTrainedModel) -> list[MathRun]:
        others = self.routed - own_options(model.config if is_thought_model(model) else None)
        return [
            dataclasses.replace(run, generation={k: value for k, value in run.generation.items() if k not in others})
            for run in self.runs
        ]


def own_options(config: ThoughtConfig | None) -> set[str]:
    """The thinking options of a thought model, or else of a text model. One that learned no thoughts has none."""
    if config is None:
        return {"thinking_budget"}
    return set(config.thinking_option_names() if config.max_thoughts else [])


@dataclass
class MethodScore:
    """`results` are those of `eval`. `swapped` is the accuracy from another problem's thoughts.

    `codec_lines` and `codec_reconstruction` are the shares of the validation rationales' lines, and of their tokens,
    that the model's codec returns exactly.
    """

    name: str
    data: str
    results: dict[str, Any]
    swapped: float | None
    constant_guess: float
    latency_seconds: float | None
    training_flops: float
    swept: str | None = None
    codec_lines: float | None = None
    codec_reconstruction: float | None = None


def score_method(
    name: str,
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    evaluation: MethodEvaluation,
    folder: Path,
    training_flops: float,
) -> list[MethodScore]:
    """The samples are recorded under `folder`, apart for each set of problems and options, and are not drawn twice."""
    scores = []
    for run, problems, swept in zip(evaluation.runs_of(model), evaluation.problems, evaluation.swept, strict=True):
        record = folder / RECORDS_FOLDER / hashlib.sha256(repr((run, problems)).encode()).hexdigest()[:12]
        results, swapped = evaluate_math(model, tokenizer, run, record / "own"), None
        if is_thought_model(model) and results["mean_thoughts"] and len(problems) > 1 and not swept:
            control = dataclasses.replace(run, generation={**run.generation, "control": "swapped"})
            swapped = evaluate_math(model, tokenizer, control, record / "swapped")["accuracy"]
        guess = run.load_checker().constant_guess(*zip(*problems, strict=True))
        timed = itertools.islice(RunRecord(record / "own").samples, 0 if swept else evaluation.num_timed)
        latency = _latency(model, tokenizer, run, [samples[0]["prompt"] for samples in timed])
        scores.append(MethodScore(name, run.data, results, swapped, guess, latency, training_flops, swept))
    return scores


def _latency(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, run: MathRun, questions: list[str]
) -> float | None:
    reasoner = build_reasoner(model, tokenizer, **run.generation)
    answers = (reasoner.answer([reasoner.prompt_ids(question)], range(1), 1, run.seed) for question in questions)
    return statistics.median(answer["seconds"] for [answer] in answers) if questions else None
