"""Runs an ATF model on math problems, grades its answers, and keeps a record."""

import dataclasses
import hashlib
import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from tqdm.auto import tqdm

from latent_reasoning.evaluation.math_metrics import summarize, trajectory_diversity
from latent_reasoning.evaluation.run_record import RunRecord
from latent_reasoning.modeling.answer_text import extract_answer
from latent_reasoning.modeling.answering import MAX_RETURN_SEQUENCES
from latent_reasoning.modeling.options import require_choice, require_int
from latent_reasoning.modeling.portable import weights_digest
from latent_reasoning.modeling.row_noise import RowNoise
from latent_reasoning.tasks.grading import grade_all
from latent_reasoning.tasks.math_problems import Problem, load_problems


@dataclass
class MathRun:
    """
    Args:
        control: `swapped` answers from the next problem's thoughts, and `noise` from as many random vectors of the
            registers' mean and scale. If the score holds up, the thoughts were not doing the work.
        batch_size: Problems at once; each takes `num_samples` rows.
        generation: Options for `generate`.
    """

    data: str
    split: str = "test"
    columns: dict[str, str] | None = None
    single_answer: bool = False
    limit: int | None = None
    num_samples: int = 1
    control: str | None = None
    seed: int = 0
    batch_size: int = 16
    generation: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_int("num_samples", self.num_samples, 1, MAX_RETURN_SEQUENCES)
        require_int("batch_size", self.batch_size, 1)
        require_choice("control", self.control, ["swapped", "noise", None])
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


def evaluate_math(model: Any, run: MathRun, folder: Path) -> dict[str, Any]:
    """Continues the record in `folder` to its end, and returns the run's figures."""
    problems = load_problems(run.data, run.split, run.columns, run.single_answer)[: run.limit]
    if len(problems) < (2 if run.control == "swapped" else 1):
        raise ValueError(f"{run.data} has too few problems for this run: {len(problems)}.")
    prompts = [_prompt_ids(model, problem, number, run) for number, problem in enumerate(problems, start=1)]
    record = RunRecord.claim(folder, _settings(model, run, problems))
    done = len(record.read())
    with tqdm(total=len(problems), initial=done, unit="problem", disable=None) as progress:
        for start in range(done, len(problems), run.batch_size):
            batch = range(start, min(start + run.batch_size, len(problems)))
            samples = _answer(model, prompts, batch, run)
            record.append(_graded([{**problems[sample["problem"]]._asdict(), **sample} for sample in samples]))
            progress.update(len(batch))
    return _conclude(record)


def regrade(folder: Path) -> dict[str, Any]:
    """Grades a finished record's saved texts again, without the model."""
    record = RunRecord(folder)
    problems, total = record.read(), record.settings["num_problems"]
    if len(problems) < total:
        raise ValueError(f"{folder} holds {len(problems)} of {total} problems: run its command again to finish it.")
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


def _prompt_ids(model: Any, problem: Problem, number: int, run: MathRun) -> list[int]:
    try:
        return model.encode_prompt(problem.prompt, model.saved_tokenizer, **run.generation)
    except ValueError as error:
        raise ValueError(f"{run.data}, problem {number}: {error}") from None


def _settings(model: Any, run: MathRun, problems: list[Problem]) -> dict[str, Any]:
    """All that decides the samples. The model and the data count by their content, wherever they are stored."""
    thinking = dataclasses.asdict(model.config.thinking_options(**run.generation))
    text = {k: v for k, v in model.generation_config.to_diff_dict().items() if k != "transformers_version"}
    return {
        "weights": weights_digest(model),
        "prompt_format": model.saved_tokenizer.chat_template,
        "problems": hashlib.sha256(json.dumps(problems).encode()).hexdigest(),
        "num_problems": len(problems),
        "num_samples": run.num_samples,
        "control": run.control,
        "seed": run.seed,
        **{**text, **thinking, **run.generation},
    }


def _answer(model: Any, prompts: list[list[int]], batch: range, run: MathRun) -> list[dict[str, Any]]:
    tokenizer, size = model.saved_tokenizer, run.num_samples
    inputs = _pad(model, [prompts[index] for index in batch])
    options = {"seed": run.seed, "num_return_sequences": size, "tokenizer": tokenizer, **run.generation}
    if run.control is not None:
        donors = [prompts[(index + (run.control == "swapped")) % len(prompts)] for index in batch]
        options.update(_control_thoughts(model, _pad(model, donors), options, run))
    began = time.perf_counter()
    output = model.generate(**inputs, **options, return_dict_in_generate=True)
    results = model.read_answers(output, inputs["input_ids"].shape[1], tokenizer, options)
    seconds = (time.perf_counter() - began) / len(results)
    counts = output.num_thoughts.tolist()
    thoughts = [row[:count] for row, count in zip(model.normalize(output.thoughts).cpu(), counts, strict=True)]
    diversities = [trajectory_diversity(thoughts[start : start + size]) for start in range(0, len(thoughts), size)]
    return [
        {
            "problem": batch[row // size],
            "sample": row % size,
            **result,
            "diversity": diversities[row // size],
            "seconds": seconds,
        }
        for row, result in enumerate(results)
    ]


def _control_thoughts(
    model: Any, donors: dict[str, Tensor], options: dict[str, Any], run: MathRun
) -> dict[str, Tensor]:
    one_token = {"max_new_tokens": 1, "min_new_tokens": None, "return_dict_in_generate": True}
    output = model.generate(**donors, **{**options, **one_token})
    thoughts = output.thoughts
    if run.control == "noise" and thoughts.shape[1]:
        noise = RowNoise(donors["input_ids"], donors["attention_mask"], run.num_samples, run.seed, stream="control")
        thoughts = model.denormalize(torch.stack([noise.normal(thoughts.shape[2]) for _ in thoughts[0]], dim=1))
    return {"thoughts": thoughts, "num_thoughts": output.num_thoughts}


def _pad(model: Any, prompts: list[list[int]]) -> dict[str, Tensor]:
    batch = model.saved_tokenizer.pad({"input_ids": prompts}, padding_side="left", return_tensors="pt", verbose=False)
    return dict(batch.to(model.device))
