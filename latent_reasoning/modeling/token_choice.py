"""From logits to tokens."""

import torch
from torch import Tensor

from .row_noise import RowNoise
from .solver_tokenizer import MASK_ID


def without_mask(logits: Tensor) -> Tensor:
    """No answer holds the mask token."""
    return logits.index_fill(-1, torch.tensor(MASK_ID, device=logits.device), -torch.inf)


def token_probabilities(logits: Tensor) -> Tensor:
    return without_mask(logits).double().softmax(dim=-1)


def choose_tokens(probabilities: Tensor, noise: RowNoise, do_sample: bool) -> Tensor:
    """The likeliest token at each position, or a draw by the inverse of the distribution function.

    The usual float32 Gumbel noise has a cut tail, which acts as a lower temperature.
    """
    if not do_sample:
        return probabilities.argmax(dim=-1)
    cumulative = probabilities.cumsum(dim=-1)
    thresholds = noise.uniform(*probabilities.shape[1:-1], 1) * cumulative[..., -1:]
    return (cumulative <= thresholds).sum(dim=-1)
