"""Convolutional networks for boards. They know which cells are neighbours, and nothing of the rules."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from latent_reasoning.modeling.solvers.backbones.looped_backbone import NEVER, SHARPNESS, LoopedBackbone, normalized
from latent_reasoning.modeling.solvers.backbones.solver_layers import to_board, to_cells
from latent_reasoning.modeling.solvers.solver_config import SolverConfig
from latent_reasoning.modeling.solvers.solver_tokenizer import EOS_ID


class MazeLayer(nn.Module):
    """Moves information by one cell. `recall` shows it the input again, so that long runs cannot lose the walls."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.neighbours = nn.Conv2d(width, width, kernel_size=3, padding=1, bias=False)
        self.up = nn.Linear(width, 2 * width, bias=False)
        self.down = nn.Linear(2 * width, width)

    def forward(self, hidden: Tensor, recall: Tensor, recall_up: Tensor, on_board: Tensor | None) -> Tensor:
        around = F.relu(to_cells(self.neighbours(to_board(hidden))) + recall)
        hidden = normalized(hidden + self.down(F.relu(self.up(around) + recall_up)))
        return hidden if on_board is None else hidden * on_board


class MazeBackbone(LoopedBackbone):
    """One vector for each cell, and only convolutions, so it takes a maze of any size."""

    puzzle_symbols, answer_symbols = "0123", "01234"
    window: dict[str, Any] = {"kernel_size": 3, "stride": 2}  # a cell with the walls around it

    def __init__(self, config: SolverConfig) -> None:
        super().__init__(config)
        self.puzzle_ids, self.answer_ids = self.token_ids(self.puzzle_symbols), self.token_ids(self.answer_symbols)
        width, inputs, outputs = self.width, len(self.puzzle_ids) + len(self.answer_ids) + 1, len(self.answer_ids)
        self.embed = nn.Conv2d(inputs, 3 * width, **self.window)
        self.layers = nn.ModuleList(MazeLayer(width) for _ in range(config.num_hidden_layers))
        self.head = nn.ConvTranspose2d(width, outputs, **self.window)
        self.pixel_head = nn.Linear(len(self.puzzle_ids), outputs)

    def count_vectors(self, input_ids: Tensor) -> int:
        return input_ids.shape[1] // self.window.get("stride", 1) ** 2 + 1

    def step(
        self, input_ids: Tensor, attention_mask: Tensor | None, state: Tensor, t: Tensor, carried: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        puzzle = F.one_hot(input_ids[:, :-1], self.vocab_size)[..., self.puzzle_ids].to(self.dtype)
        time = t.to(self.dtype)[:, None, None].expand(-1, puzzle.shape[1], 1)
        board, carried = self.predict(puzzle, state[:, :-1, self.answer_ids].to(self.dtype), time, carried)
        logits = board.new_full(state.shape, NEVER)
        logits[:, :-1, self.answer_ids] = SHARPNESS * board
        logits[:, -1, EOS_ID] = 0
        return logits, carried

    def predict(self, puzzle: Tensor, state: Tensor, time: Tensor, carried: Tensor | None) -> tuple[Tensor, Tensor]:
        """Inputs `[batch, cells, symbols]` -> logits like the state, and the hidden state to carry."""
        embedded = to_cells(self.embed(to_board(torch.cat([puzzle, state, time], dim=-1))))
        recall = embedded[..., : self.width].contiguous(), embedded[..., self.width :].contiguous()
        hidden, on_board = torch.zeros_like(recall[0]) if carried is None else carried, self.on_board(puzzle)
        for _ in range(self.num_loops):
            for layer in self.layers:
                hidden = self.run_layer(layer, hidden, *recall, on_board)
        return to_cells(self.head(to_board(hidden))) + SHARPNESS * self.pixel_head(puzzle), hidden

    def on_board(self, puzzle: Tensor) -> Tensor | None:
        """0 for a cell of solid wall. Its neighbours then see what they see at the board's edge, so padding is free."""
        not_wall = 1 - puzzle[..., self.puzzle_symbols.index("1"), None]
        return to_cells(F.max_pool2d(to_board(not_wall), **self.window)) if self.config.lay_out else None


class PixelBackbone(MazeBackbone):
    """The same network with a vector for each character, for any task on a square board."""

    window = {"kernel_size": 3, "padding": 1}

    def __init__(self, config: SolverConfig) -> None:
        self.puzzle_symbols = self.answer_symbols = config.characters
        super().__init__(config)

    def on_board(self, puzzle: Tensor) -> None:
        return None
