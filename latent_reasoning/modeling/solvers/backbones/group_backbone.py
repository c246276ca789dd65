"""One network for any constraint puzzle: a vector for each (position, symbol) pair, and messages within groups.

It is told which pairs bear on each other, and nothing of the rule. All pairs share their weights, and so do all groups
of a kind. So it takes puzzles of any size, and renaming symbols or positions changes nothing.
"""

from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from latent_reasoning.modeling.solvers.backbones.listed_groups import ListedGroups, list_pairs
from latent_reasoning.modeling.solvers.backbones.looped_backbone import NEVER, SHARPNESS, LoopedBackbone, normalized
from latent_reasoning.modeling.solvers.solver_config import SolverConfig
from latent_reasoning.modeling.solvers.solver_tokenizer import EOS_ID, PAD_ID


class Groups(Protocol):
    """A batch's groups, kind by kind. The last kind joins the pairs of one position."""

    def totals(self, of_pairs: Tensor) -> list[Tensor]:
        """Each group's sum, divided by the root of its size."""

    def spread(self, of_groups: list[Tensor]) -> list[Tensor]:
        """For each pair, the sum over the groups that it is in."""


class GroupLayer(nn.Module):
    """A pair hears each group's sum and, in a few channels, its own softmax share of the group.

    Kinds of the same name share their weights.
    """

    def __init__(self, width: int, kinds: Sequence[str]) -> None:
        super().__init__()
        self.kinds, num_scores = kinds, max(1, width // 4)
        self.scores = nn.Linear(width, num_scores, bias=False)
        self.own = nn.Linear(width + len(kinds) * num_scores, 2 * width)
        for kind in dict.fromkeys(kinds):
            self.add_module(kind, nn.Linear(width, 2 * width, bias=False))
        self.down = nn.Linear(2 * width, width)

    def forward(self, hidden: Tensor, groups: Groups) -> Tensor:
        x = normalized(hidden)
        weights = (SHARPNESS * self.scores(x).float()).clamp(-20, 20).exp()  # one exponential serves every softmax
        inverses = groups.spread([total.reciprocal() for total in groups.totals(weights)])
        shares = [(weights * inverse).to(x.dtype) for inverse in inverses]
        messages = [getattr(self, kind)(total) for kind, total in zip(self.kinds, groups.totals(x), strict=True)]
        own = self.own(torch.cat([x, *shares], dim=-1))
        return hidden + self.down(F.relu(sum(groups.spread(messages), own)))


class GroupBackbone(LoopedBackbone):
    """For a puzzle with `groups`. A position can hold the symbols that some group pairs it with."""

    def __init__(self, config: SolverConfig) -> None:
        super().__init__(config)
        self.embed = nn.Linear(4, self.width)
        self.layers = nn.ModuleList(GroupLayer(self.width, self.kinds) for _ in range(config.num_hidden_layers))
        self.head = nn.Linear(self.width, 1, bias=False)

    @property
    def kinds(self) -> list[str]:
        if self.config.group_kinds is None:
            raise ValueError("A puzzle with `groups` needs `group_kinds`: the keys of what that method returns.")
        return [*(f"kind_{number}" for number in range(len(self.config.group_kinds))), "cell"]

    def read(self, input_ids: Tensor) -> tuple[Tensor, Groups]:
        """Each pair's place in a flattened state, [batch, pairs...], and the groups. Place 0 is padding."""
        puzzles = [list_pairs(self.config, prompt) for prompt in input_ids.tolist()]
        places = nn.utils.rnn.pad_sequence([puzzle.places for puzzle in puzzles], batch_first=True)
        return places.to(input_ids.device), ListedGroups(puzzles, places.shape, input_ids.device)

    def count_vectors(self, input_ids: Tensor) -> int:
        return self.read(input_ids)[0][0].numel()

    def step(
        self, input_ids: Tensor, attention_mask: Tensor | None, state: Tensor, t: Tensor, carried: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        shaped_places, groups = self.read(input_ids)
        places = shaped_places.flatten(1)
        positions, symbols = places // self.vocab_size, places % self.vocab_size
        clues = _clues(input_ids, positions, symbols)
        features = torch.broadcast_tensors(*clues, state.flatten(1).gather(1, places), t[:, None])
        embedded = self.embed(torch.stack(features, dim=-1).to(self.dtype)).view(*shaped_places.shape, -1)
        hidden = torch.zeros_like(embedded) if carried is None else carried
        hidden = F.pad(
            hidden, (0, 0, 0, embedded.shape[-2] - hidden.shape[-2])
        )  # the batch's largest puzzle may change
        for _ in range(self.num_loops):
            hidden = hidden + embedded
            for layer in self.layers:
                hidden = self.run_layer(layer, hidden, groups)
            hidden = normalized(hidden)
        scores = (SHARPNESS * self.head(hidden).flatten(1)).masked_fill(places == 0, NEVER)
        logits = scores.new_full(state.shape, NEVER)
        logits[..., EOS_ID] = scores.new_zeros(state.shape[:2]).scatter(1, positions, NEVER)
        return logits.flatten(1).scatter(1, places, scores).view(state.shape), hidden


def _clues(input_ids: Tensor, positions: Tensor, symbols: Tensor) -> tuple[Tensor, Tensor]:
    """Whether a pair is given, and whether any of its position is. Only a puzzle as long as its answer gives any."""
    padding = (input_ids == PAD_ID).sum(dim=1, keepdim=True)
    is_board = padding + positions.amax(dim=1, keepdim=True) + 2 == input_ids.shape[1]
    is_given = (is_board & (input_ids.gather(1, (padding + positions) * is_board) == symbols)).long()
    return is_given, torch.zeros_like(positions).scatter_add(1, positions, is_given).gather(1, positions)
