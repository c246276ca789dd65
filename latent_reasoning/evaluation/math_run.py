"""Runs a model on math problems, grades its answers, and keeps a record."""

import hashlib
import itertools
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from latent_reasoning.evaluation.math_metrics import summarize
from latent_reasoning.evaluation.reasoners import LatentReasoner, TextReasoner
from latent_reasoning.evaluation.run_record import RunRecord, locked
from latent_reasoning.modeling.answer_text import extract_answer
from latent_reasoning.modeling.answering import MAX_RETURN_SEQUENCES
from latent_reasoning.modeling.options import require_int
from latent_reasoning.modeling.portable import weights_digest
from latent_reasoning.tasks.grading import grade_all
from latent_reasoning.tasks.math_problems import Problem, load_problems


@dataclass
class MathRun:
    """
    Args:
        batch_size: Problems at once; each takes `num_samples` rows.
        generation: Options for `generate`, with `control` or `thinking_budget`.
    """

    data: str
    split: str = "test"
    columns: dict[str, str] | None = None
    single_answer: bool = False
    limit: int | None = None
    num_samples: int = 1
    seed: int = 0
    batch_size: int = 16
    generation: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_int("num_samples", self.num_samples, 1, MAX_RETURN_SEQUENCES)
        require_int("batch_size", self.batch_size, 1)
        require_int("seed", self.seed, 0)
        if self.limit is not None:
            require_int("limit", self.limit, 1)
        for name in self.generation.keys() & {"num_return_sequences", "return_dict_in_generate", "thoughts"}:
            raise ValueError(f"An evaluation sets `{name}` itself; see `num_samples` and `control`.")

    @classmethod
    def from_options(cls, options: dict[str, Any]) -> "MathRun":
        """Whatever is not a field here is an option of `generate`."""
        own = {
            name: value for name, value in options.items() if name in cls.__dataclass_fields__.keys() - {"generation"}
        }
        return cls(**own, generation={name: value for name, value in options.items() if name not in own})


def evaluate_math(model: Any, tokenizer: Any, run: MathRun, folder: Path) -> dict[str, Any]:
    """Continues the record in `folder` to its end, and returns the run's figures."""
    reasoner_class = LatentReasoner if model.config.model_type == "atf" else TextReasoner
    reasoner = reasoner_class(model, tokenizer, **run.generation)
    problems = load_problems(run.data, run.split, run.columns, run.single_answer)[: run.limit]
    if not problems:
        raise ValueError(f"{run.data} has no problems.")
    prompts = [_prompt_ids(reasoner, problem, f"{run.data}, problem {n}") for n, problem in enumerate(problems, 1)]
    with locked(folder):
        record = RunRecord.claim(folder, _settings(reasoner, run, problems))
        if saved := record.read():  # the grader may have been mended since
            record.replace(_graded([sample for samples in saved for sample in samples]))
        with tqdm(total=len(problems), initial=len(saved), unit="problem", disable=None) as progress:
            for start in range(len(saved), len(problems), run.batch_size):
                batch = range(start, min(start + run.batch_size, len(problems)))
                places = itertools.product(batch, range(run.num_samples))
                results = zip(places, reasoner.answer(prompts, batch, run.num_samples, run.seed), strict=True)
                record.append(
                    _graded([{"problem": p, "sample": s, **problems[p]._asdict(), **r} for (p, s), r in results])
                )
                progress.update(len(batch))
        return _conclude(record)


def regrade(folder: Path) -> dict[str, Any]:
    """Grades a finished record's saved texts again, without the model."""
    record = RunRecord(folder)
    problems, total = record.read(), record.settings["num_problems"]
    if len(problems) < total:
        raise ValueError(f"{folder} holds {len(problems)} of {total} problems: run its command again to finish it.")
    with locked(folder):
        record.replace(_graded([sample for samples in problems for sample in samples]))
        return _conclude(record)


def _conclude(record: RunRecord) -> dict[str, Any]:
    results = summarize(record.read())
    record.write_results(results)
    return results


def _graded(samples: list[dict[str, Any]]) -> list[dict[str, Any]]:
    verdicts = grade_all((sample["gold"] for sample in samples), (sample["text"] for sample in samples))
    return [
        {**sample, "answer": extract_answer(sample["text"]), "correct": verdict}
        for sample, verdict in zip(samples, verdicts, strict=True)
    ]


def _prompt_ids(reasoner: LatentReasoner | TextReasoner, problem: Problem, place: str) -> list[int]:
    try:
        return reasoner.prompt_ids(problem.prompt)
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


def _settings(reasoner: LatentReasoner | TextReasoner, run: MathRun, problems: list[Problem]) -> dict[str, Any]:
    """All that decides the samples. The model and the data count by their content, wherever they are stored."""
    saved = reasoner.model.generation_config.to_diff_dict()
    return {
        "weights": weights_digest(reasoner.model),
        "prompt_format": reasoner.tokenizer.chat_template,
        "problems": hashlib.sha256(json.dumps(problems).encode()).hexdigest(),
        "num_problems": len(problems),
        "num_samples": run.num_samples,
        "seed": run.seed,
        **{name: value for name, value in saved.items() if name != "transformers_version"},
        **reasoner.settings,
    }
