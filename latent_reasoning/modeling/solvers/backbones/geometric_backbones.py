"""Small networks shaped like their boards, made to be run many times with the state that they carry.

They know which cells are neighbours, or share a unit, and nothing of what a solution must satisfy.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import call
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from latent_reasoning.modeling.solvers.backbones.solver_layers import DenoisingBackbone, to_board, to_cells
from latent_reasoning.modeling.solvers.solver_config import SolverConfig
from latent_reasoning.modeling.solvers.solver_tokenizer import EOS_ID, list_tokens

NEVER = -30.0  # the logit of a token that cannot stand at a position; finite, for the losses that take its logarithm
SHARPNESS = 3.0  # logits come from normalised features, and would need long training to grow this much


class GeometricBackbone(DenoisingBackbone):
    """Reads the tokens in `puzzle_symbols`, predicts those in `answer_symbols`, and ends each answer with `[EOS]`."""

    puzzle_symbols: str
    answer_symbols: str

    def __init__(self, config: SolverConfig) -> None:
        super().__init__()
        self.config, self.width, self.vocab_size = config, config.hidden_size, config.vocab_size
        self.run_layer: Callable[..., Tensor] = call
        self.run_network: Callable[..., tuple[Tensor, Tensor]] = type(self).predict
        tokens = list_tokens(config.characters)
        if missing := [symbol for symbol in self.puzzle_symbols + self.answer_symbols if symbol not in tokens]:
            raise ValueError(f"`characters` lacks {missing[0]!r}, which a {config.task} needs.")
        self.puzzle_ids = [tokens.index(symbol) for symbol in self.puzzle_symbols]
        self.answer_ids = [tokens.index(symbol) for symbol in self.answer_symbols]

    @property
    def num_loops(self) -> int:
        return (self.training and self.config.num_training_loops) or self.config.num_loops

    @contextmanager
    def running_by(self, layer: Callable | None = None, network: Callable | None = None) -> Iterator[None]:
        """Lets compiled code stand in for each layer, or for the whole of `predict`."""
        usual = self.run_layer, self.run_network
        self.run_layer, self.run_network = layer or self.run_layer, network or self.run_network
        try:
            yield
        finally:
            self.run_layer, self.run_network = usual

    def predict(self, puzzle: Tensor, state: Tensor, time: Tensor, carried: Tensor | None) -> tuple[Tensor, Tensor]:
        """Inputs `[batch, cells, symbols]` -> logits like the state, and the hidden state to carry."""
        raise NotImplementedError

    def step(
        self, input_ids: Tensor, attention_mask: Tensor | None, state: Tensor, t: Tensor, carried: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        dtype = next(weight.dtype for weight in self.parameters() if weight.is_floating_point())  # not 4 bits
        puzzle = F.one_hot(input_ids[:, :-1], self.vocab_size)[..., self.puzzle_ids].to(dtype)
        time = t.to(dtype)[:, None, None].expand(-1, puzzle.shape[1], 1)
        board, carried = self.run_network(self, puzzle, state[:, :-1, self.answer_ids].to(dtype), time, carried)
        logits = board.new_full(state.shape, NEVER)
        logits[:, :-1, self.answer_ids] = SHARPNESS * board
        logits[:, -1, EOS_ID] = 0
        return logits, carried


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


class MazeBackbone(GeometricBackbone):
    """One vector for each cell, and only convolutions, so it takes a maze of any size."""

    puzzle_symbols, answer_symbols = "0123", "01234"
    window: dict[str, Any] = {"kernel_size": 3, "stride": 2}  # a cell with the walls around it

    def __init__(self, config: SolverConfig) -> None:
        super().__init__(config)
        width, inputs, outputs = self.width, len(self.puzzle_ids) + len(self.answer_ids) + 1, len(self.answer_ids)
        self.embed = nn.Conv2d(inputs, 3 * width, **self.window)
        self.layers = nn.ModuleList(MazeLayer(width) for _ in range(config.num_hidden_layers))
        self.head = nn.ConvTranspose2d(width, outputs, **self.window)
        self.pixel_head = nn.Linear(len(self.puzzle_ids), outputs)

    def predict(self, puzzle: Tensor, state: Tensor, time: Tensor, carried: Tensor | None) -> tuple[Tensor, Tensor]:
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


class SudokuLayer(nn.Module):
    """A (cell, digit) pair hears from four groups of nine: its digit in its row, column and box, and its cell.

    It gets each group's sum and, in a few channels, its own softmax share of the group.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        num_scores = max(1, width // 4)
        self.scores = nn.Linear(width, num_scores, bias=False)
        self.own = nn.Linear(width + 4 * num_scores, 2 * width)
        self.line, self.box, self.cell = (nn.Linear(width, 2 * width, bias=False) for _ in range(3))
        self.down = nn.Linear(2 * width, width)

    def forward(self, hidden: Tensor) -> Tensor:
        x = normalized(hidden)
        weights = (SHARPNESS * self.scores(x).float()).clamp(-20, 20).exp()  # one exponential serves all four softmaxes
        shares = [(weights * (3 / total)).to(x.dtype) for total in group_sums(weights)]
        row, column, box, cell = (total / 3 for total in group_sums(x))
        groups = self.line(row) + self.box(box) + self.line(column)
        return hidden + self.down(F.relu(self.own(torch.cat([x, *shares], dim=-1)) + groups + self.cell(cell)))


class SudokuBackbone(GeometricBackbone):
    """One vector for each digit in each cell. All share their weights, so renaming digits changes nothing."""

    puzzle_symbols = answer_symbols = "123456789"

    def __init__(self, config: SolverConfig) -> None:
        super().__init__(config)
        self.embed = nn.Linear(4, self.width)
        self.layers = nn.ModuleList(SudokuLayer(self.width) for _ in range(config.num_hidden_layers))
        self.head = nn.Linear(self.width, 1, bias=False)

    def predict(self, puzzle: Tensor, state: Tensor, time: Tensor, carried: Tensor | None) -> tuple[Tensor, Tensor]:
        features = torch.broadcast_tensors(puzzle, puzzle.sum(-1, keepdim=True), state, time)
        embedded = self.embed(torch.stack(features, dim=-1)).unflatten(1, (3, 3, 3, 3))
        hidden = torch.zeros_like(embedded) if carried is None else carried
        for _ in range(self.num_loops):
            hidden = hidden + embedded
            for layer in self.layers:
                hidden = self.run_layer(layer, hidden)
            hidden = normalized(hidden)
        return self.head(hidden).reshape(state.shape), hidden


def group_sums(x: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Over each row, column, box and cell of `[batch, band, row in it, stack, column in it, digit, channels]`."""
    triples = x.sum(4, keepdim=True)
    return triples.sum(3, keepdim=True), x.sum((1, 2), keepdim=True), triples.sum(2, keepdim=True), x.sum(5, True)


def normalized(hidden: Tensor) -> Tensor:
    return F.layer_norm(hidden, hidden.shape[-1:])
