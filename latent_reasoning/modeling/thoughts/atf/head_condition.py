"""What ATF's head is conditioned on. In the paper that is the backbone's state h; `next_chunk.py` departs from it.

A condition is called with states `[N, d]`, and the normalised thoughts so far as one `[rows, latent_dim]` for each
step. With `present`, `[rows, steps]`, the states are those before each present thought, and otherwise those after the
last. It returns the head's input `[N, size]`, and the sums of any losses of its own.
"""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from latent_reasoning.modeling.thoughts.atf.next_chunk import NextChunk
from latent_reasoning.modeling.thoughts.atf.running_norm import RunningNorm


class UnitState(nn.Module):
    """h at unit scale, since backbones' final states differ in size by orders of magnitude."""

    saved_as = "unit_state"

    def __init__(self, config: Any, state_size: int) -> None:
        super().__init__()
        self.size = state_size
        self.center = RunningNorm(state_size) if config.center_state else nn.Identity()

    def forward(
        self, states: Tensor, thoughts: Sequence[Tensor], present: Tensor | None = None, **batch: Any
    ) -> tuple[Tensor, dict[str, Tensor]]:
        return F.rms_norm(self.center(states.float()), states.shape[-1:]), {}


def condition_class(config: Any) -> type[UnitState] | type[NextChunk]:
    return NextChunk if config.next_chunk_bytes else UnitState
