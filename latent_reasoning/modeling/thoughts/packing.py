"""Lays the rows of a right-padded batch end to end, so that a backbone does no work on the padding.

Transformers tells the rows apart by their positions, which start at 0 again. Flash attention then takes them all as one
row. SDPA and eager attention get a mask and work on all pairs of positions in a row, so their rows are kept short.
"""

import heapq
import itertools
import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel

from latent_reasoning.modeling.core.portable import attention_of

# Backbones that are tested to keep packed rows apart. A recurrent layer, for one, would not.
PACKABLE = ("gemma2", "gpt2", "gpt_neox", "llama", "mistral", "olmo2", "phi3", "qwen2", "qwen3", "smollm3")
# What packing itself takes, a few milliseconds, in the FLOPs that the device does in that time.
OVERHEAD_ON_CPU, OVERHEAD_ON_GPU = 2e8, 1e12


@dataclass
class Packing:
    sources: Tensor  # [rows, W]: where each position lies in the flattened batch, or -1 after a row's end
    shape: torch.Size  # the batch's [B, L]
    inputs: dict[str, Any]  # what the backbone needs beside the packed ids or embeddings

    def pack(self, values: Tensor) -> Tensor:
        """`[B, L, ...]` to `[rows, W, ...]`. A row's end is filled with the batch's first value."""
        return (
            values.flatten(0, 1).index_select(0, self.sources.clamp(min=0).flatten()).unflatten(0, self.sources.shape)
        )

    def unpack(self, values: Tensor) -> Tensor:
        """`[rows, W, d]` to `[B, L, d]`, with zeros for what was left out."""
        places = self.sources.flatten().to(values.device) + 1  # the filling goes to a spare first place
        spread = values.new_zeros(self.shape.numel() + 1, values.shape[-1]).index_copy(0, places, values.flatten(0, 1))
        return spread[1:].unflatten(0, self.shape)


def plan_packing(backbone: PreTrainedModel, needed: Tensor) -> Packing | None:
    """Keeps each row up to its last position that is `needed` `[B, L]`. None where packing would not pay."""
    config, attention = backbone.config, attention_of(backbone.config) or ""
    if config.model_type not in PACKABLE or not (attention in ("sdpa", "eager") or "flash" in attention):
        return None
    (count, width), size = needed.shape, config.hidden_size

    def flops(rows: int, length: int, attended: float) -> float:
        """Of a training step, with 12·d² weights in a layer. Attention runs at about half the speed of the rest."""
        return 12 * config.num_hidden_layers * size * rows * length * (6 * size + 2 * attended)

    budget = flops(count, width, width / 2) - (OVERHEAD_ON_CPU if needed.is_cpu else OVERHEAD_ON_GPU)
    if budget <= 0:
        return None
    ends = (needed * torch.arange(1, width + 1, device=needed.device)).amax(1).clamp(min=1).cpu()
    lengths, total = ends.tolist(), int(ends.sum())
    if "flash" in attention:
        cost, groups = flops(1, total, width / 2), [list(range(count))]
    else:
        numbers = [count / 2, *(total / (multiple * width) for multiple in (1, 2, 4))]  # the first makes pairs
        layouts = [_balance(lengths, math.ceil(number)) for number in numbers]
        cost, groups = min((flops(len(groups), length, length), groups) for length, groups in layouts)
    if cost >= budget:
        return None
    places = torch.arange(count * width).view(count, width)[torch.arange(width) < ends[:, None]].split(lengths)
    sources = pad_sequence([torch.cat([places[row] for row in group]) for group in groups], True, -1).to(needed.device)
    inputs: dict[str, Any] = {"position_ids": sources.clamp(min=0) % width}
    if "flash" in attention:  # or each layer would wait for the device, to find the same from the positions
        starts = torch.tensor([0, *itertools.accumulate(lengths)], dtype=torch.int32, device=needed.device)
        inputs.update(cu_seq_lens_q=starts, cu_seq_lens_k=starts, max_length_q=width, max_length_k=width)
    return Packing(sources, needed.shape, inputs)


def _balance(lengths: list[int], count: int) -> tuple[int, list[list[int]]]:
    """The rows in `count` groups, and the longest group's length. Each, longest first, joins the shortest group."""
    groups: list[tuple[int, list[int]]] = [(0, []) for _ in range(count)]
    for row in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        length, rows = groups[0]
        heapq.heapreplace(groups, (length + lengths[row], [*rows, row]))
    return max(groups)[0], [rows for _, rows in groups]
