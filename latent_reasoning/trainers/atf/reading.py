"""Changes to a batch that teach the answer to read its thoughts, and to doubt them. Both depart from the paper.

A pretrained backbone guesses most of a plan from the question, so thoughts gain it little, and it learns to skip them.
Rows with no question at all do not mend that: what it learns to read in so short a context, it misses in a long one.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from latent_reasoning.modeling.thoughts.atf.modeling_atf import NUM_MARKERS
from latent_reasoning.modeling.thoughts.backbone_wrapper import IGNORE
from latent_reasoning.trainers.atf.thought_batches import lay_out, take_apart

KEPT_WHOLE = 4  # one in this many rows keeps its question, so that the backbone still learns to answer one


def with_other_questions(
    config: Any, batch: dict[str, Tensor], is_told: Callable[[int], bool], label_prompts: bool
) -> dict[str, Tensor]:
    """Most rows get the next row's question. Their only labels are the answer's tokens that a thought `is_told`."""
    rows, width = take_apart(config, batch), batch["input_ids"].shape[1]
    room = [width - NUM_MARKERS - len(thoughts) - len(answer) for _, thoughts, answer in rows]
    others = [prompt for prompt, *_ in rows[1:] + rows[:1]]
    changed = [n for n in range(len(rows)) if n % KEPT_WHOLE and len(others[n]) <= room[n]]
    rows = [(others[n], *row[1:]) if n in changed else row for n, row in enumerate(rows)]
    new = lay_out(config, rows, label_prompts)
    for n in changed:
        prompt, thoughts, answer = rows[n]
        labels = [IGNORE] * (len(prompt) + len(thoughts) + NUM_MARKERS) + [t if is_told(t) else IGNORE for t in answer]
        new["labels"][n, : len(labels)] = torch.tensor(labels)
    return new


def with_wrong_counts(config: Any, batch: dict[str, Tensor], share: float, label_prompts: bool) -> dict[str, Tensor]:
    """This share of the rows get a thought too many or too few. The labels still say where the thinking should stop."""
    rows, width = take_apart(config, batch), batch["input_ids"].shape[1]
    spare, stops = torch.cat([thoughts for _, thoughts, _ in rows]), {}
    for n, ((prompt, thoughts, answer), draw) in enumerate(zip(rows, torch.rand(len(rows)).tolist(), strict=True)):
        end = len(prompt) + 1 + len(thoughts)
        if draw < share / 2 and len(thoughts) > 1:
            rows[n], stops[n, end - 1] = (prompt, thoughts[:-1], answer), config.latent_token_id
        elif share / 2 <= draw < share and len(thoughts) and end + 1 + len(answer) < width:
            longer = torch.cat([thoughts, spare[torch.randint(len(spare), (1,))]])
            rows[n], stops[n, end] = (prompt, longer, answer), config.end_latent_token_id
    new = lay_out(config, rows, label_prompts)
    for place, marker in stops.items():
        new["labels"][place] = marker
    return new
