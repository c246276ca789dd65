"""What solver backbones are made of, among it the GPT-2 block and the time embedding (FLM paper, D.2.1)."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from transformers import Cache, PreTrainedConfig
from transformers.modeling_layers import GradientCheckpointingLayer
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS
from transformers.models.gpt2.modeling_gpt2 import eager_attention_forward

TIME_FEATURES = 512
ROTARY_BASE = 100


def to_board(cells: Tensor) -> Tensor:
    """[batch, side², channels] -> [batch, channels, side, side]"""
    return cells.unflatten(1, (math.isqrt(cells.shape[1]), -1)).permute(0, 3, 1, 2)


def to_cells(board: Tensor) -> Tensor:
    return board.permute(0, 2, 3, 1).flatten(1, 2)


def rotations(position_ids: Tensor, head_size: int) -> Tensor:
    """Cosines and sines, [2, ..., 1, length, head size / 2]. Half of the pairs stay, to match at any distance."""
    shares = 4 * torch.arange(head_size // 2, device=position_ids.device) / head_size
    angles = position_ids[..., None, :, None] * (ROTARY_BASE**-shares * (shares < 1))
    return torch.stack([angles.cos(), angles.sin()])


def rotated(heads: Tensor, rotation: Tensor) -> Tensor:
    """Rotary positions (Su et al., 2021): the product of a query and a key then depends on their distance."""
    (x, y), (cos, sin) = heads.chunk(2, dim=-1), rotation.to(heads.dtype)
    return torch.cat([x * cos - y * sin, x * sin + y * cos], dim=-1)


class DenoisingBackbone(nn.Module):
    """Prompts [batch, length], a state [batch, answer, vocabulary] and times [batch] -> logits like the state.

    The mask is None where no prompt is padded.
    """

    def forward(self, input_ids: Tensor, attention_mask: Tensor | None, state: Tensor, t: Tensor) -> Tensor:
        return self.step(input_ids, attention_mask, state, t, None)[0]

    def step(
        self, input_ids: Tensor, attention_mask: Tensor | None, state: Tensor, t: Tensor, carried: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """The logits, and the hidden state that the next step may take as `carried`."""
        raise NotImplementedError


class CarriedState(nn.Module):
    """Adds the last evaluation's final hidden state to this one's input. Without `carry_state` it has no weights."""

    def __init__(self, config: PreTrainedConfig) -> None:
        super().__init__()
        self.project = nn.Linear(config.hidden_size, config.hidden_size, bias=False) if config.carry_state else None

    def forward(self, inputs: Tensor, carried: Tensor | None) -> Tensor:
        if self.project is None:
            return inputs
        return inputs + self.project(torch.zeros_like(inputs) if carried is None else carried)  # DDP wants it used


class TimeEmbedding(nn.Module):
    """A 512-dimensional sinusoid of t in [0, 1], followed by a three-layer MLP."""

    def __init__(self, hidden_size: int) -> None:
        super().__init__()
        self.mlp = nn.Sequential(
            nn.Linear(TIME_FEATURES, hidden_size),
            nn.SiLU(),
            nn.Linear(hidden_size, hidden_size),
            nn.SiLU(),
            nn.Linear(hidden_size, hidden_size),
        )

    def forward(self, t: Tensor) -> Tensor:
        """[batch] -> [batch, 1, hidden], to be added to every position."""
        half = TIME_FEATURES // 2
        frequencies = torch.exp(-math.log(10_000) * torch.arange(half, device=t.device) / half)
        angles = t.float()[:, None, None] * frequencies
        dtype = self.mlp.get_parameter("0.bias").dtype  # the weights may be quantised
        return self.mlp(torch.cat([angles.cos(), angles.sin()], dim=-1).to(dtype))


class SelfAttention(nn.Module):
    def __init__(self, config: PreTrainedConfig, layer_idx: int, is_causal: bool) -> None:
        super().__init__()
        self.config = config
        self.layer_idx = layer_idx
        self.is_causal = is_causal  # The attention functions read this, and assume True where it is missing.
        self.qkv = nn.Linear(config.hidden_size, 3 * config.hidden_size)
        self.output = nn.Linear(config.hidden_size, config.hidden_size)

    def forward(
        self, hidden: Tensor, mask: Tensor | None, cache: Cache | None, rotation: Tensor | None = None
    ) -> Tensor:
        heads = self.qkv(hidden).unflatten(-1, (3, self.config.num_attention_heads, -1))
        query, key, value = heads.permute(2, 0, 3, 1, 4)  # each [batch, heads, length, head size]
        if rotation is not None:
            query, key = rotated(query, rotation), rotated(key, rotation)
        if cache is not None:
            key, value = cache.update(key, value, self.layer_idx)
        attend = ALL_ATTENTION_FUNCTIONS.get_interface(self.config._attn_implementation, eager_attention_forward)
        dropout = self.config.dropout if self.training else 0.0
        attended, _ = attend(self, query, key, value, mask, dropout=dropout, scaling=query.shape[-1] ** -0.5)
        return self.output(attended.flatten(2))


class TransformerBlock(GradientCheckpointingLayer):
    """Pre-norm attention and a GELU feed-forward layer of four times the width: 12d² + 13d parameters."""

    def __init__(self, config: PreTrainedConfig, layer_idx: int, is_causal: bool = False) -> None:
        super().__init__()
        width = config.hidden_size
        self.attention_norm = nn.LayerNorm(width)
        self.attention = SelfAttention(config, layer_idx, is_causal)
        self.mlp_norm = nn.LayerNorm(width)
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
        self.dropout = nn.Dropout(config.dropout)

    def forward(
        self,
        hidden: Tensor,
        mask: Any = None,
        cache: Cache | None = None,
        keep: int = 0,
        rotation: Tensor | None = None,
    ) -> Tensor:
        """With `keep`, only the last so many positions go through the feed-forward layer, and are returned."""
        hidden = (hidden + self.dropout(self.attention(self.attention_norm(hidden), mask, cache, rotation)))[:, -keep:]
        return hidden + self.dropout(self.mlp(self.mlp_norm(hidden)))
