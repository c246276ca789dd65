"""The math metrics as `evaluate` metrics: `MathAccuracy().compute(predictions=..., references=...)`."""

from statistics import fmean
from typing import Any

import evaluate
import torch
from datasets import Features, List, Value

from latent_reasoning.evaluation.intervals import wilson_interval
from latent_reasoning.evaluation.math_metrics import pass_at_k, trajectory_diversity
from latent_reasoning.modeling.thoughts.answer_text import extract_answer
from latent_reasoning.tasks.grading.checkers import Checker
from latent_reasoning.tasks.grading.grader import grade_all


class MathMetric(evaluate.Metric):
    inputs: dict[str, Any] = {"predictions": List(Value("string")), "references": Value("string")}

    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(description=self.__doc__, citation="", features=Features(self.inputs))


class MathAccuracy(MathMetric):
    """The share of outputs whose final answer equals its reference, with a 95% Wilson interval."""

    inputs = {"predictions": Value("string"), "references": Value("string")}

    def _compute(self, predictions: list[str], references: list[str]) -> dict[str, Any]:
        right = grade_all(references, predictions)
        return {"accuracy": fmean(right), "accuracy_interval": list(wilson_interval(sum(right), len(right)))}


class PassAtK(MathMetric):
    """Unbiased pass@k. A prediction is the list of one problem's outputs."""

    def _compute(self, predictions: list[list[str]], references: list[str], k: int = 1) -> dict[str, float]:
        right = [
            grade_all([gold] * len(outputs), outputs) for outputs, gold in zip(predictions, references, strict=True)
        ]
        return {f"pass@{k}": fmean(pass_at_k(len(verdicts), sum(verdicts), k) for verdicts in right)}


class SelfConsistency(MathMetric):
    """The accuracy of each problem's vote. A prediction is the list of one problem's outputs."""

    def _compute(self, predictions: list[list[str]], references: list[str]) -> dict[str, float]:
        winners = [outputs[Checker().majority(list(map(extract_answer, outputs)))] for outputs in predictions]
        return {"self_consistency": fmean(grade_all(references, winners))}


class TrajectoryDiversity(MathMetric):
    """The mean pairwise cosine distance. A prediction is the list of one problem's `[T, latent_dim]` trajectories."""

    inputs = {"predictions": List(List(List(Value("float32"))))}

    def _compute(self, predictions: list[list]) -> dict[str, float | None]:
        spreads = [trajectory_diversity(list(map(torch.tensor, trajectories))) for trajectories in predictions]
        known = [spread for spread in spreads if spread is not None]
        return {"diversity": fmean(known) if known else None}
