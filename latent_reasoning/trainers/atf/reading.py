"""Changes to a batch that teach the answer to read its thoughts, and to doubt them. Both depart from the paper.

A pretrained backbone guesses most of a plan from the question, so thoughts gain it little, and it learns to skip them.
Rows with no question at all do not mend that: what it learns to read in so short a context, it misses in a long one.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import torch
from torch import Tensor

from latent_reasoning.modeling.thoughts.atf.modeling_atf import NUM_MARKERS
from latent_reasoning.modeling.thoughts.backbone_wrapper import IGNORE
from latent_reasoning.trainers.atf.thought_batches import Parts, lay_out

FOREIGN = "foreign_rows"
OTHER_QUESTIONS = 0.75  # the remaining rows keep their own, so that the backbone still learns to answer one


@dataclass
class Lessons:
    """Each method lays `rows` out as a batch, and leaves a row as it is rather than make it longer than `limit`."""

    config: Any
    limit: float
    label_prompts: bool
    rng: random.Random

    def with_other_questions(
        self, rows: list[Parts], prompts: Sequence[list[int]], is_told: Callable[[int], bool]
    ) -> dict[str, Tensor]:
        """Most rows get one of the `prompts`. Of their answers, only the tokens that a thought `is_told` are labels."""
        others = [(self.rng.choice(prompts), thoughts, answer) for _, thoughts, answer in rows]
        batch = self._mix(rows, others, OTHER_QUESTIONS)
        for labels, (prompt, thoughts, answer) in compress(zip(batch["labels"], others, strict=True), batch[FOREIGN]):
            start = len(prompt) + len(thoughts) + NUM_MARKERS
            labels[start : start + len(answer)] = torch.tensor(
                [token if is_told(token) else IGNORE for token in answer]
            )
        return batch

    def with_other_plans(self, rows: list[Parts], plans: Sequence[list], share: float) -> dict[str, Tensor]:
        """This share of the rows get one of the `plans` in place of their thoughts, and keep their answer."""
        size = rows[0][1].shape[1]
        others = [(prompt, torch.tensor(self.rng.choice(plans)).view(-1, size), answer) for prompt, _, answer in rows]
        return self._mix(rows, others, share)

    def _mix(self, rows: list[Parts], others: list[Parts], share: float) -> dict[str, Tensor]:
        lengths = (NUM_MARKERS + len(prompt) + len(thoughts) + len(answer) for prompt, thoughts, answer in others)
        foreign = [self.rng.random() < share and length <= self.limit for length in lengths]
        mixed = [other if is_foreign else row for row, other, is_foreign in zip(rows, others, foreign, strict=True)]
        return {**lay_out(self.config, mixed, self.label_prompts), FOREIGN: torch.tensor(foreign)}
