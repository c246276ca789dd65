"""The bundled thought models' problems, and a model's graded answers to them."""

import argparse
import hashlib
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import transformers

from latent_reasoning.cli.loading import load_model
from latent_reasoning.evaluation.intervals import wilson_interval
from latent_reasoning.evaluation.reasoners import build_reasoner
from latent_reasoning.modeling.core.portable import weights_digest
from latent_reasoning.serving.export.exports import export_gguf
from latent_reasoning.tasks.grading.grader import grade_all
from latent_reasoning.tasks.math.math_problems import load_problems

MODELS = ("word_problems", "multiplication")


@dataclass
class Answers:
    texts: list[str]
    right: list[bool]
    lengths: list[int]  # thoughts or tokens of reasoning, and answer tokens
    seconds: float

    @classmethod
    def joined(cls, parts: list["Answers"]) -> "Answers":
        columns = ([item for part in parts for item in getattr(part, name)] for name in ("texts", "right", "lengths"))
        return cls(*columns, sum(part.seconds for part in parts))

    @property
    def accuracy(self) -> float:
        return 100 * sum(self.right) / len(self.right)

    def lost_and_won(self, before: "Answers") -> tuple[int, int]:
        changes = [now - then for now, then in zip(self.right, before.right, strict=True)]
        return changes.count(-1), changes.count(1)

    def with_interval(self) -> str:
        low, high = wilson_interval(sum(self.right), len(self.right))
        return f"{self.accuracy:.1f} ({100 * low:.1f}–{100 * high:.1f})"


def add_runs_argument(parser: argparse.ArgumentParser) -> None:
    """The examples' scripts write the test sets there, and exports are kept there."""
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="holds mawps/ and mult_4x4_test.jsonl")
    transformers.logging.set_verbosity_error()


def problems_of(name: str, split: str, runs: Path, limit: int | None = None) -> list[Any]:
    if name == "word_problems":
        data = str(runs / f"mawps/{split}.jsonl")
    else:
        data = str(runs / "mult_4x4_test.jsonl") if split == "test" else "multiplication"
    return load_problems(data, split)[:limit]


def exported(
    source: tuple[Any, Any] | str, quantization: str, runs: Path, keep_ffn_down: bool = False
) -> tuple[Any, Any]:
    """A model and its tokenizer in GGUF. An export of the same weights and options is not made again."""
    model, tokenizer = load_model(source, exact=True) if isinstance(source, str) else source
    identity = hashlib.sha256(f"{weights_digest(model)} {model.config.to_json_string()}".encode()).hexdigest()
    folder = runs / "exports" / f"{identity[:12]}_{quantization}{'_ffn_down' * keep_ffn_down}"
    if not (folder / "config.json").exists():
        export_gguf(model, tokenizer, folder, quantization, keep_ffn_down=keep_ffn_down)
    return load_model(str(folder))


def answer(
    model: Any, tokenizer: Any, problems: list[Any], batch_size: int, samples: int = 1, **options: Any
) -> Answers:
    """Greedy text, with the seed 0."""
    reasoner = build_reasoner(model, tokenizer, do_sample=False, **options)
    began = time.perf_counter()
    prompts, results = [reasoner.prompt_ids(problem.prompt) for problem in problems], []
    for start in range(0, len(prompts), batch_size):
        results += reasoner.answer(prompts, range(start, min(start + batch_size, len(prompts))), samples, 0)
    seconds, texts = time.perf_counter() - began, [result["text"] for result in results]
    right = grade_all([problem.gold for problem in problems for _ in range(samples)], texts)
    return Answers(texts, right, [result["num_thoughts"] + result["num_answer_tokens"] for result in results], seconds)
