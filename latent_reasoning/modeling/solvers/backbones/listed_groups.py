"""From the lists that `Puzzle.groups` returns to sums over a batch."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from latent_reasoning.modeling.puzzles.puzzle import Puzzle
from latent_reasoning.modeling.solvers.solver_config import SolverConfig
from latent_reasoning.modeling.solvers.solver_tokenizer import SPECIAL_TOKENS, list_tokens


class Bags(NamedTuple):
    """Lists of indices, one after another, and their lengths."""

    members: Tensor
    sizes: Tensor

    def sums(self, rows: Tensor) -> Tensor:
        return F.embedding_bag(self.members, rows, self.sizes.cumsum(0) - self.sizes, mode="sum")

    def transposed(self, num_rows: int) -> "Bags":
        """For each row, the bags that hold it."""
        owners = torch.repeat_interleave(self.sizes)
        return Bags(owners[self.members.argsort(stable=True)], self.members.bincount(minlength=num_rows))


class BagSums(torch.autograd.Function):
    """The gradient is the transposed sum. On a CPU, `embedding_bag`'s own takes over twenty times as long."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, bags: Bags, transposed: Bags) -> Tensor:
        ctx.transposed = transposed
        return bags.sums(rows)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:  # type: ignore[override]
        return ctx.transposed.sums(gradient.contiguous()), None, None


class Pairs(NamedTuple):
    """One puzzle's pairs, as places in a flattened state, and its groups of each kind, as indices of pairs."""

    places: Tensor
    groups: list[Bags]
    num_positions: int


class ListedGroups:
    """The groups of several puzzles, over tensors of `[batch, pairs, channels]`."""

    def __init__(self, puzzles: list[Pairs], shape: torch.Size, device: torch.device) -> None:
        self.shape, self.kinds = shape, []
        for kind in zip(*(puzzle.groups for puzzle in puzzles), strict=True):
            members = torch.cat([bags.members + row * shape[1] for row, bags in enumerate(kind)])
            by_group = Bags(members.to(device), torch.cat([bags.sizes for bags in kind]).to(device))
            self.kinds.append((by_group, by_group.transposed(shape.numel())))

    def totals(self, of_pairs: Tensor) -> list[Tensor]:
        return [
            BagSums.apply(of_pairs.flatten(0, 1), by_group, by_pair) * by_group.sizes[:, None].to(of_pairs).rsqrt()
            for by_group, by_pair in self.kinds
        ]

    def spread(self, of_groups: list[Tensor]) -> list[Tensor]:
        return [
            BagSums.apply(values, by_pair, by_group).unflatten(0, self.shape)
            for values, (by_group, by_pair) in zip(of_groups, self.kinds, strict=True)
        ]


def list_pairs(config: SolverConfig, prompt: Sequence[int]) -> Pairs:
    unpadded = tuple(token for token in prompt if token >= len(SPECIAL_TOKENS))
    return _list_pairs(config.puzzle, unpadded, config.characters, tuple(config.group_kinds or ()))


@functools.lru_cache(maxsize=4096)  # a puzzle is evaluated many times in a row
def _list_pairs(puzzle: Puzzle, prompt: tuple[int, ...], characters: str, kinds: tuple[str, ...]) -> Pairs:
    tokens = list_tokens(characters)
    named = puzzle.groups(puzzle.from_network("".join(tokens[token] for token in prompt)))
    if unknown := [kind for kind in named if named[kind] and kind not in kinds]:
        raise ValueError(
            f"The puzzle has groups of the kind {unknown[0]!r}, and the model's `group_kinds` are {kinds}."
        )
    groups = [[group for group in named.get(kind, []) if group] for kind in kinds]
    pairs = dict.fromkeys(pair for kind in groups for group in kind for pair in group)
    by_position = defaultdict(list)
    for position, symbol in pairs:
        if not (isinstance(symbol, str) and len(symbol) == 1 and symbol in characters):
            raise ValueError(f"`groups` names the symbol {symbol!r}, which is not one of the model's `characters`.")
        by_position[position].append((position, symbol))
    if missing := set(range(len(by_position) or 1)) - by_position.keys():
        raise ValueError(f"`groups` must name each position of the answer, from 0 on, and leaves out {min(missing)}.")
    token_ids = {token: index for index, token in enumerate(tokens)}
    places = torch.tensor([position * len(token_ids) + token_ids[symbol] for position, symbol in pairs])
    index = {pair: number for number, pair in enumerate(pairs)}

    def bags(kind: Any) -> Bags:
        members = [index[pair] for group in kind for pair in group]
        return Bags(torch.tensor(members, dtype=torch.long), torch.tensor([*map(len, kind)], dtype=torch.long))

    return Pairs(places, [bags(kind) for kind in (*groups, by_position.values())], len(by_position))
