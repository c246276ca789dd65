"""Teaches a solver's carried state a puzzle's working, which pays off long after the few loops that a gradient spans.

The first ten channels of the state are read as the logits of a digit, so the model gets no further weights.
"""

import sys
from typing import Any, NamedTuple

import torch
from torch import Tensor

from latent_reasoning.modeling.puzzles.puzzle import Puzzle
from latent_reasoning.modeling.solvers.backbones.looped_backbone import SHARPNESS
from latent_reasoning.modeling.solvers.denoiser import cross_entropy

NUM_DIGITS = 10


class WorkingLosses(NamedTuple):
    """`answer` counts only the rows whose working has ended: guessing earlier would compete with the working."""

    working: Tensor
    answer: Tensor
    gone_wrong: Tensor  # which rows have a wrong digit


def require_working(puzzle: Puzzle | None, config: Any) -> None:
    if not (puzzle and puzzle.defines("working") and config.carry_state and config.hidden_size > NUM_DIGITS):
        raise ValueError(
            f"`working_weight` needs `carry_state`, a `task` with a `working` and a `hidden_size` over {NUM_DIGITS}."
        )
    if config.patch_size > 1:
        raise ValueError("`working_weight` needs a state for each character, and so no `patch_size`.")


def working_losses(solver: Any, puzzle: Puzzle, rows: dict[str, Tensor], output: Any) -> WorkingLosses:
    """`rows` are a `RolloutPool`'s, after the step that gave `output`."""
    loops = rows["steps"] * (solver.config.num_training_loops or solver.config.num_loops)
    texts = [solver.read_prompt(prompt)[0] for prompt in rows["input_ids"].tolist()]
    workings = [puzzle.working(text, count) for text, count in zip(texts, loops.tolist(), strict=True)]
    ended = [working == puzzle.working(text, sys.maxsize) for text, working in zip(texts, workings, strict=True)]
    digits = loops.new_tensor([list(working.encode()) for working in workings]) - ord("0")
    logits = SHARPNESS * output.carried[:, : digits.shape[1], :NUM_DIGITS].float()
    answer = cross_entropy(output.logits, rows["labels"]) * torch.tensor(ended, device=loops.device)[:, None]
    return WorkingLosses(cross_entropy(logits, digits).mean(), answer.mean(), (logits.argmax(-1) != digits).any(dim=1))
