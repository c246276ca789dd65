"""The ATF paper's metrics (section 4), from graded samples."""

import math
from collections.abc import Iterable
from statistics import fmean
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from latent_reasoning.evaluation.intervals import wilson_interval
from latent_reasoning.modeling.core.options import require_int
from latent_reasoning.tasks.grading.checkers import Checker


def pass_at_k(n: int, c: int, k: int) -> float:
    """The unbiased chance that k samples hold a right one, given that c of n were right: 1 − C(n−c, k)/C(n, k)."""
    require_int("n", n, 1)
    require_int("c", c, 0, n)
    require_int("k", k, 1, n)
    return 1 - math.comb(n - c, k) / math.comb(n, k)


def trajectory_diversity(trajectories: list[Tensor]) -> float | None:
    """The mean cosine distance between pairs of `[T, latent_dim]` trajectories, over the thoughts that both have."""
    rows = [thoughts.double() for thoughts in trajectories if len(thoughts)]
    if len(rows) < 2:
        return None
    padded, lengths = pad_sequence(rows, batch_first=True), torch.tensor([len(thoughts) for thoughts in rows])
    # norms[i, j] is that of trajectory i, cut to the length of j.
    norms = padded.square().sum(-1).cumsum(1)[:, lengths - 1].sqrt().clamp(min=1e-8)
    cosines = padded.flatten(1) @ padded.flatten(1).T / (norms * norms.T)
    return float((1 - cosines).triu(1).sum() / math.comb(len(rows), 2))


def summarize(problems: Iterable[list[dict[str, Any]]], checker: Checker) -> dict[str, Any]:
    """The figures of a run, from each problem's graded samples.

    The interval counts problems, not samples, since the samples of one problem are not independent.
    """
    n, right, votes, diversities = 0, [], [], []
    sums = dict.fromkeys(("num_thoughts", "num_answer_tokens", "truncated", "seconds"), 0.0)
    for samples in problems:
        n = len(samples)
        right.append(sum(sample["correct"] for sample in samples))
        votes.append(samples[checker.majority([sample["answer"] for sample in samples])]["correct"])
        if samples[0]["diversity"] is not None:
            diversities.append(samples[0]["diversity"])
        sums = {name: total + sum(sample[name] for sample in samples) for name, total in sums.items()}
    ks, count = sorted({n, *(2**power for power in range(n.bit_length()))}), n * len(right)
    return {
        "problems": len(right),
        "samples_per_problem": n,
        "accuracy": sum(right) / count,
        "accuracy_interval": list(wilson_interval(sum(right) / n, len(right))),
        "pass_at_k": {str(k): fmean(pass_at_k(n, c, k) for c in right) for k in ks},
        "self_consistency": fmean(votes),
        "diversity": fmean(diversities) if diversities else None,
        "mean_thoughts": sums["num_thoughts"] / count,
        "mean_answer_tokens": sums["num_answer_tokens"] / count,
        "truncated": sums["truncated"] / count,
        "seconds": sums["seconds"],
    }
