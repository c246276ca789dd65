"""A departure from the paper: the head is conditioned on a guess at the text of the next thought's chunk.

The flow loss alone is a weak teacher: a wrong digit moves a register only a little. So a small network spells the
chunk's first bytes from the state, under a cross-entropy, and its probabilities are the head's condition. Bytes need
no tokenizer, so any CR-VAE fits any backbone.

A second network may add what the last few thoughts alone imply, such as the result of the sum that they hold. It needs
no backbone, so it can learn from a thousand times as many examples.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization as init

from latent_reasoning.modeling.thoughts.atf.running_norm import RunningNorm
from latent_reasoning.modeling.thoughts.atf.thought_heads import ZeroLinear
from latent_reasoning.modeling.thoughts.backbone_wrapper import InputLinear

NUM_BYTES = 256
BYTE_FEATURES = 24
LOGIT_CAP = 20  # past it, probabilities become subnormal numbers, which slow a CPU several times


class GatedBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.up, self.down = nn.Linear(width, 2 * width), ZeroLinear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        gate, value = self.up(F.rms_norm(x, x.shape[-1:])).chunk(2, dim=-1)
        return x + self.down(F.silu(gate) * value)


class Speller(nn.Module):
    """`[N, input_size]` to logits `[N, length, 256]`, which start at zero."""

    def __init__(self, input_size: int, width: int, depth: int, length: int) -> None:
        super().__init__()
        self.mlp = nn.Sequential(InputLinear(input_size, width), *(GatedBlock(width) for _ in range(depth)))
        self.places = ZeroLinear(input_size + width, length * BYTE_FEATURES)
        self.bytes = nn.Linear(BYTE_FEATURES, NUM_BYTES)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.mlp(x)
        features = torch.cat([x.to(hidden.dtype), F.rms_norm(hidden, hidden.shape[-1:])], dim=-1)
        logits = self.bytes(self.places(features).unflatten(-1, (-1, BYTE_FEATURES))).float()
        return LOGIT_CAP * (logits / LOGIT_CAP).tanh()


class NextChunk(nn.Module):
    """A condition of the head, as `head_condition.py` describes them."""

    saved_as = "next_chunk"
    first_byte: Tensor

    def __init__(self, config: Any, state_size: int) -> None:
        super().__init__()
        width, length = config.next_chunk_hidden_size, config.next_chunk_bytes
        history_size = config.thought_history * config.latent_dim
        self.config, self.size = config, length * BYTE_FEATURES
        self.norm = RunningNorm(state_size)
        self.from_state = Speller(state_size, width, 2, length)
        self.register_buffer("first_byte", torch.zeros(NUM_BYTES, state_size))  # a pretrained LM head's rows, if any
        self.from_history = Speller(history_size, width, 3, length) if history_size else None
        self.guess_in = InputLinear(NUM_BYTES, BYTE_FEATURES, bias=False)
        self.state_in = ZeroLinear(state_size, self.size, bias=False)

    def start_buffers(self) -> None:
        init.zeros_(self.first_byte)

    def forward(
        self,
        states: Tensor,
        thoughts: Sequence[Tensor],
        present: Tensor | None = None,
        chunk_bytes: Tensor | None = None,
        **batch: Any,
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """`chunk_bytes`, `[N, length]`, is the start of the text that each thought stands for, to learn from."""
        none = states.new_zeros(len(states if present is None else present), 0, self.config.latent_dim)
        chains = torch.cat([none.float(), *(thought[:, None].to(none.device) for thought in thoughts)], dim=1)
        recent = recent_thoughts(chains, self.config.thought_history)
        history = recent[:, -1] if present is None else recent[:, :-1][present]
        if chunk_bytes is None:
            return self.guess(states, history, self.config.guess_temperature)[0], {}
        condition, logits = self.guess(states, history)
        return condition, {"chunk_loss": spelling_loss(logits, chunk_bytes).sum()}

    def guess(self, states: Tensor, history: Tensor, temperature: float = 1) -> tuple[Tensor, Tensor]:
        """The head's condition and the bytes' logits `[N, length, 256]`, for `[N, d]` and `[N, history_size]`."""
        centred = self.norm(states.float())
        logits = self.from_state(centred)
        logits = logits + F.pad(
            F.linear(states.to(self.first_byte), self.first_byte)[:, None], (0, 0, 0, logits.shape[1] - 1)
        )
        if self.from_history is not None:
            logits = logits + self.from_history(history)
        # The state keeps what the guess cannot say, such as which bytes go together.
        rest = self.state_in(centred.to(self.state_in.weight.dtype)) / centred.shape[-1] ** 0.5
        return self.condition(logits / temperature) + rest, logits

    def condition(self, logits: Tensor) -> Tensor:
        return self.guess_in(NUM_BYTES**0.5 * logits.softmax(-1)).flatten(1)


def recent_thoughts(thoughts: Tensor, count: int) -> Tensor:
    """For each of `[..., T, D]` and the one that would follow, the `count` before it: `[..., T + 1, count · D]`."""
    return F.pad(thoughts, (0, 0, count, 0)).unfold(-2, count, 1).flatten(-2)


def spelling_loss(logits: Tensor, chunk_bytes: Tensor) -> Tensor:
    """The cross-entropy of each chunk, `[N]`."""
    return F.cross_entropy(logits.flatten(0, 1), chunk_bytes.flatten(), reduction="none").view_as(chunk_bytes).sum(-1)
