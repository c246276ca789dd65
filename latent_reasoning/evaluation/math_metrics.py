"""The ATF paper's metrics (section 4), from graded samples."""

import itertools
import math
from statistics import fmean
from typing import Any

from torch import Tensor
from torch.nn import functional as F

from latent_reasoning.evaluation.intervals import wilson_interval
from latent_reasoning.modeling.options import require_int
from latent_reasoning.tasks.grading import same_answer, tidy


def pass_at_k(n: int, c: int, k: int) -> float:
    """The unbiased chance that k samples hold a right one, given that c of n were right: 1 − C(n−c, k)/C(n, k)."""
    require_int("n", n, 1)
    require_int("c", c, 0, n)
    require_int("k", k, 1, n)
    return 1 - math.comb(n - c, k) / math.comb(n, k)


def majority(answers: list[str]) -> int:
    """The index of the vote's winner. Equivalent answers vote together, and a tie goes to the earliest."""
    groups: list[list[int]] = []
    group_of: dict[str, list[int]] = {}
    for index, answer in enumerate(answers):
        if not tidy(answer):
            continue
        if answer not in group_of:
            group_of[answer] = next((group for group in groups if same_answer(answers[group[0]], answer)), [])
            if not group_of[answer]:
                groups.append(group_of[answer])
        group_of[answer].append(index)
    return max(groups, key=len)[0] if groups else 0


def trajectory_diversity(trajectories: list[Tensor]) -> float | None:
    """The mean cosine distance between pairs of `[T, latent_dim]` trajectories, over the thoughts that both have."""
    distances = [
        1 - F.cosine_similarity(a[: len(b)].flatten(), b[: len(a)].flatten(), dim=0).item()
        for a, b in itertools.combinations([thoughts for thoughts in trajectories if len(thoughts)], 2)
    ]
    return fmean(distances) if distances else None


def summarize(problems: list[list[dict[str, Any]]]) -> dict[str, Any]:
    """The figures of a run, from each problem's graded samples.

    The interval counts problems, not samples, since the samples of one problem are not independent.
    """
    n = len(problems[0])
    right = [sum(sample["correct"] for sample in samples) for samples in problems]
    every = [sample for samples in problems for sample in samples]
    diversities = [samples[0]["diversity"] for samples in problems if samples[0]["diversity"] is not None]
    winners = [samples[majority([sample["answer"] for sample in samples])] for samples in problems]
    ks = sorted({n, *(2**power for power in range(n.bit_length()))})
    return {
        "problems": len(problems),
        "samples_per_problem": n,
        "accuracy": sum(right) / len(every),
        "accuracy_interval": list(wilson_interval(sum(right) / n, len(problems))),
        "pass_at_k": {str(k): fmean(pass_at_k(n, c, k) for c in right) for k in ks},
        "self_consistency": fmean(winner["correct"] for winner in winners),
        "diversity": fmean(diversities) if diversities else None,
        "mean_thoughts": fmean(sample["num_thoughts"] for sample in every),
        "mean_answer_tokens": fmean(sample["num_answer_tokens"] for sample in every),
        "truncated": fmean(sample["truncated"] for sample in every),
        "seconds": sum(sample["seconds"] for sample in every),
    }
