"""A loss on a solver's carried state, for work that pays off long after the few loops that a gradient spans.

The first ten channels of the state are read as the logits of a digit, so the model gets no further weights.
"""

from typing import Any

import torch
from torch import Tensor

from latent_reasoning.modeling.puzzles.puzzle import Puzzle
from latent_reasoning.modeling.solvers.backbones.geometric_backbones import SHARPNESS
from latent_reasoning.modeling.solvers.denoiser import cross_entropy

NUM_DIGITS = 10


def require_working(puzzle: Puzzle | None, config: Any) -> None:
    if not (puzzle and puzzle.defines("working") and config.carry_state and config.hidden_size > NUM_DIGITS):
        raise ValueError(
            f"`working_weight` needs `carry_state`, a `task` with a `working` and a `hidden_size` over {NUM_DIGITS}."
        )


def working_loss(solver: Any, puzzle: Puzzle, rows: dict[str, Tensor], carried: Tensor) -> tuple[Tensor, Tensor]:
    """The loss, and which rows have a wrong digit. `rows` are a `RolloutPool`'s, after the step that gave `carried`."""
    loops = rows["steps"] * (solver.config.num_training_loops or solver.config.num_loops)
    texts = [solver.read_prompt(prompt)[0] for prompt in rows["input_ids"].tolist()]
    workings = [puzzle.working(text, count) for text, count in zip(texts, loops.tolist(), strict=True)]
    digits = torch.tensor([list(working.encode()) for working in workings], device=carried.device) - ord("0")
    logits = SHARPNESS * carried[:, : digits.shape[1], :NUM_DIGITS].float()
    return cross_entropy(logits, digits).mean(), (logits.argmax(dim=-1) != digits).any(dim=1)
