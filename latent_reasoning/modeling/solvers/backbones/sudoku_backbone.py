"""Sudoku as a case of the group backbone. Its groups lie along the axes of a tensor, which a compiler can fuse."""

import torch
from torch import Tensor

from latent_reasoning.modeling.solvers.backbones.group_backbone import GroupBackbone, Groups
from latent_reasoning.modeling.solvers.solver_config import SolverConfig


class SudokuGroups:
    """Rows, columns, boxes and cells of `[batch, band, row in it, stack, column in it, digit, channels]`."""

    def totals(self, of_pairs: Tensor) -> list[Tensor]:
        triples = of_pairs.sum(4, keepdim=True)
        sums = triples.sum(3, True), of_pairs.sum((1, 2), True), triples.sum(2, True), of_pairs.sum(5, True)
        return [total / 3 for total in sums]

    def spread(self, of_groups: list[Tensor]) -> list[Tensor]:
        return of_groups  # they broadcast


class SudokuBackbone(GroupBackbone):
    kinds = ["line", "line", "box", "cell"]

    def __init__(self, config: SolverConfig) -> None:
        super().__init__(config)
        self.digit_ids = self.token_ids("123456789")

    def read(self, input_ids: Tensor) -> tuple[Tensor, Groups]:
        if input_ids.shape[1] != 82:
            raise ValueError(f"A Sudoku has 81 cells, and this prompt has {input_ids.shape[1] - 1}.")
        digits = torch.tensor(self.digit_ids).to(input_ids.device, non_blocking=True)
        cells = torch.arange(81, device=input_ids.device).view(3, 3, 3, 3, 1)
        return (cells * self.vocab_size + digits).expand(len(input_ids), 3, 3, 3, 3, 9), SudokuGroups()
