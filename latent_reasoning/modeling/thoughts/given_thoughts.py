"""Checks the thoughts that a caller gives to `generate`, and makes a batch of them."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence


def pad_thoughts(
    thoughts: Tensor | Sequence[Tensor],
    num_thoughts: Tensor | Sequence[int] | None,
    size: int,
    num_prompts: int,
    num_samples: int,
    device: torch.device,
) -> tuple[Tensor, Tensor]:
    """The thoughts of each returned row, zero past their numbers, and those numbers."""
    is_listed = isinstance(thoughts, Sequence) or (isinstance(thoughts, Tensor) and thoughts.ndim > 0)
    if not is_listed or any(not isinstance(row, Tensor) or row.shape[1:] != (size,) for row in thoughts):
        raise ValueError(f"Each row of `thoughts` must be a tensor [T, {size}], the model's `latent_dim`.")
    if len(thoughts) not in (num_prompts, num_prompts * num_samples):
        raise ValueError(f"`thoughts` has {len(thoughts)} rows for {num_prompts} prompts of {num_samples} samples.")
    lengths = torch.tensor([len(row) for row in thoughts])
    try:
        counts = lengths if num_thoughts is None else torch.tensor([int(count) for count in num_thoughts])
    except (TypeError, ValueError):
        counts = lengths[:0]
    if counts.shape != lengths.shape or not ((counts >= 0) & (counts <= lengths)).all():
        raise ValueError("`num_thoughts` must give each row of `thoughts` a count that it can supply.")
    padded, counts = pad_sequence(list(thoughts), batch_first=True).float().to(device), counts.to(device)
    padded = padded * leading_mask(counts, padded.shape[1])[..., None]
    repeats = num_prompts * num_samples // len(counts)
    return padded.repeat_interleave(repeats, 0), counts.repeat_interleave(repeats)


def leading_mask(counts: Tensor, width: int) -> Tensor:
    """`[rows, width]`, with ones at each row's first `counts` places."""
    return (torch.arange(width, device=counts.device) < counts[:, None]).long()
