"""Changes to a batch that teach the answer to read its thoughts, and to doubt them. Both depart from the paper.

A pretrained backbone guesses most of a plan from the question, so thoughts gain it little, and it learns to skip them.
Rows with no question at all do not mend that: what it learns to read in so short a context, it misses in a long one.
The head's targets stay the thoughts that are fed in.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from latent_reasoning.modeling.thoughts.atf.modeling_atf import NUM_MARKERS
from latent_reasoning.modeling.thoughts.backbone_wrapper import IGNORE
from latent_reasoning.trainers.atf.thought_batches import Parts, lay_out

OTHER_QUESTIONS = 0.75  # the remaining rows keep their own, so that the backbone still learns to answer one


@dataclass
class Lessons:
    """Each method lays `rows` out as a batch. It leaves a row as it is rather than make it longer than `limit`."""

    config: Any
    limit: float
    label_prompts: bool
    rng: random.Random

    def with_other_questions(
        self, rows: list[Parts], prompts: Sequence[list[int]], is_told: Callable[[int], bool]
    ) -> dict[str, Tensor]:
        """Most rows get one of the `prompts`. Their only labels are the answer's tokens that a thought `is_told`."""
        rows, labels = list(rows), {}
        for n, (_, thoughts, answer) in enumerate(rows):
            prompt = self.rng.choice(prompts)
            start = len(prompt) + len(thoughts) + NUM_MARKERS
            if self.rng.random() < OTHER_QUESTIONS and start + len(answer) <= self.limit:
                rows[n] = prompt, thoughts, answer
                labels[n] = [IGNORE] * start + [token if is_told(token) else IGNORE for token in answer]
        batch = lay_out(self.config, rows, self.label_prompts)
        for n, row in labels.items():
            batch["labels"][n, : len(row)] = torch.tensor(row)
        return batch

    def with_wrong_counts(self, rows: list[Parts], share: float) -> dict[str, Tensor]:
        """This share of the rows get a chunk's thoughts too many or too few. The labels still say where to stop."""
        rows, stops, size = list(rows), {}, self.config.crvae_registers_per_chunk
        chunks = torch.cat([thoughts for _, thoughts, _ in rows]).split(size)
        for n, (prompt, thoughts, answer) in enumerate(rows):
            draw, end = self.rng.random(), len(prompt) + 1 + len(thoughts)
            if draw < share / 2 and len(thoughts) > size:
                rows[n], stops[n, end - size] = (prompt, thoughts[:-size], answer), self.config.latent_token_id
            elif share / 2 <= draw < share and len(thoughts) and end + size + len(answer) < self.limit:
                longer = torch.cat([thoughts, self.rng.choice(chunks)])
                rows[n], stops[n, end] = (prompt, longer, answer), self.config.end_latent_token_id
        batch = lay_out(self.config, rows, self.label_prompts)
        for place, marker in stops.items():
            batch["labels"][place] = marker
        return batch
