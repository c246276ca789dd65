"""Candidate retention: Figure 3 of the FLM paper."""

from typing import Any

import torch
from datasets import Dataset
from torch import Tensor

from latent_reasoning.analysis.flow_runs import entropy, flow_runs
from latent_reasoning.analysis.report import Report, panels

RETAINED = 0.05
SOURCES = {"prediction": "prediction $P_t$", "accumulated": r"accumulated $\bar{E}_t$"}
MEASURES = {"retained": f"Cells with a runner-up ≥ {RETAINED}", "candidates": "Effective candidates"}


def retention(model: Any, examples: Dataset, num_steps: int = 20, seed: int = 0) -> Report:
    """At each time, how much of the other candidates the prediction and the accumulated component still hold."""
    totals, cells = torch.zeros(()), 0
    for run in flow_runs(model, examples, num_steps, seed):
        ambiguous, ids = run.ambiguous, run.candidate_ids
        pairs = (torch.stack([run.predictions[:, k], run.accumulated(k)]) for k in range(1, num_steps))
        totals = totals + torch.stack([spread(pair[:, ambiguous][..., ids]).sum(dim=-1) for pair in pairs])
        cells += int(ambiguous.sum())
    if cells == 0:
        raise ValueError("No cell of these examples has more than one candidate.")
    names = [f"{measure}_{source}" for measure in MEASURES for source in SOURCES]
    rows = [
        {"t": k / num_steps, "cells": cells, **dict(zip(names, means, strict=True))}
        for k, means in enumerate((totals / cells).flatten(1).tolist(), start=1)
    ]
    figure, axes = panels(2)
    for panel, (measure, label) in zip(axes, MEASURES.items(), strict=True):
        for source, name in SOURCES.items():
            panel.plot([row["t"] for row in rows], [row[f"{measure}_{source}"] for row in rows], ".-", label=name)
        panel.set(xlabel="t", ylabel=label)
    axes[0].legend()
    return Report("retention", rows, figure)


def spread(masses: Tensor) -> Tensor:
    """[..., candidates] -> [2, ...]: whether a second candidate is retained, and exp(H)."""
    second = masses.topk(2).values[..., 1] / masses.sum(dim=-1)
    return torch.stack([(second >= RETAINED).float(), entropy(masses).exp()])
