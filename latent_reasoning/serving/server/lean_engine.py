"""The torch engine for a CPU's uneven batches. Padding is a third of a batch of word problems, and costs as much."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

from latent_reasoning.modeling.core.engine import Step
from latent_reasoning.modeling.core.torch_engine import TorchEngine

THIN_ROWS = range(8, 49)  # for these, W·xᵀ is the faster order in float32


class LeanEngine(TorchEngine):
    """Its linear layers pass over padding, and over rows that have stopped thinking."""

    def prefill(self, embeds: Tensor, mask: Tensor, state: bool = True, logits: bool = True) -> Step:
        with _only_at(mask):
            return super().prefill(embeds, mask, state, logits)

    def step(self, embeds: Tensor, active: Tensor | None = None, state: bool = True, logits: bool = True) -> Step:
        with _only_at(torch.ones(len(embeds), 1) if active is None else active[:, None]):
            return super().step(embeds, active, state, logits)

    def step_tokens(self, tokens: Tensor) -> Tensor:
        with _only_at(torch.ones_like(tokens)):
            return super().step_tokens(tokens)


class MaskedProducts(TorchFunctionMode):
    """A linear layer reads `[rows, L, d]` as zero outside the mask, which is what recurrent layers make it there."""

    def __init__(self, mask: Tensor) -> None:
        super().__init__()
        self.shape, self.kept = mask.shape, mask.flatten().nonzero()[:, 0]

    def __torch_function__(
        self, function: Callable[..., Any], types: tuple, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        if function is not F.linear or kwargs or args[0].shape[:-1] != self.shape:
            return function(*args, **(kwargs or {}))
        x, weight, bias = args[0], args[1], args[2] if len(args) > 2 else None
        rows = x.flatten(0, 1).index_select(0, self.kept)
        products = (weight @ rows.T).T if len(rows) in THIN_ROWS else F.linear(rows, weight)
        y = x.new_zeros(self.shape.numel(), len(weight)).index_copy_(0, self.kept, products).unflatten(0, self.shape)
        return y if bias is None else y + bias


def _only_at(mask: Tensor) -> AbstractContextManager:
    return nullcontext() if mask.all() and mask.numel() not in THIN_ROWS else MaskedProducts(mask)
