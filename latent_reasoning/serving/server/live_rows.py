"""Keeps the backbone from working on rows that no one is waiting for."""

from collections.abc import Callable

import torch
from torch import Tensor

from latent_reasoning.modeling.core.engine import Engine, Step


class LiveRows(Engine):
    """Writes text on another engine, which loses each row once `is_live` says so. That row's logits are then zero."""

    def __init__(self, engine: Engine, num_rows: int, is_live: Callable[[int], bool]) -> None:
        super().__init__(engine.backbone, engine.max_length)
        self.engine, self.rows, self.is_live = engine, list(range(num_rows)), is_live

    def prefill(self, embeds: Tensor, mask: Tensor, state: bool = True, logits: bool = True) -> Step:
        return self.engine.prefill(embeds, mask, state, logits)

    def step(self, embeds: Tensor, active: Tensor | None = None, state: bool = True, logits: bool = True) -> Step:
        return self.engine.step(embeds, active, state, logits)

    def fork(self, rows: Tensor) -> None:
        self.engine.fork(rows)
        self.rows = [self.rows[place] for place in rows.tolist()]

    def step_tokens(self, tokens: Tensor) -> Tensor:
        kept = [place for place, row in enumerate(self.rows) if self.is_live(row)]
        if 0 < len(kept) < len(self.rows):
            self.fork(torch.tensor(kept, device=tokens.device))
        logits = self.engine.step_tokens(tokens[self.rows])
        if len(logits) == len(tokens):
            return logits
        whole = logits.new_zeros(len(tokens), logits.shape[1])
        whole[self.rows] = logits
        return whole
