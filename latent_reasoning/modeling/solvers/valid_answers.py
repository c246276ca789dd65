"""Keeps a sampler from losing a right answer that one of its evaluations held."""

from collections.abc import Callable

import torch
from torch import Tensor

from latent_reasoning.modeling.solvers.solver_tokenizer import MASK_ID
from latent_reasoning.modeling.solvers.token_choice import without_mask


class ValidAnswers:
    """Each row's first prediction that `check` accepts. The sampler learns nothing of it, and runs as it would."""

    def __init__(self, check: Callable[[Tensor, Tensor], Tensor], input_ids: Tensor, length: int, masked: bool) -> None:
        self.check, self.input_ids, self.masked = check, input_ids, masked
        self.answers = input_ids.new_zeros(len(input_ids), length)
        self.found_at = torch.full_like(input_ids[:, 0], -1)  # the evaluation, counted from 0

    def note(self, rows: Tensor, steps: Tensor, state: Tensor, logits: Tensor) -> None:
        tokens = without_mask(logits).argmax(dim=-1)
        if self.masked:
            tokens = tokens.where(state == MASK_ID, state)
        found = self.check(self.input_ids[rows], tokens) & (self.found_at[rows] < 0)
        self.answers[rows[found]], self.found_at[rows[found]] = tokens[found], steps[found] - 1

    def mend(self, answers: Tensor, rows: Tensor | slice = slice(None)) -> tuple[Tensor, Tensor]:
        """The answers with a valid prediction in place of each invalid one, and its evaluation or else -1."""
        taken_from = self.found_at[rows].masked_fill(self.check(self.input_ids[rows], answers), -1)
        return self.answers[rows].where(taken_from[:, None] >= 0, answers), taken_from
