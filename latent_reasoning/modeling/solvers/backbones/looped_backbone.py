"""The base of the `geometric` backbones: small networks shaped like their puzzles, which run their layers in a loop."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import call

import torch
from torch import Tensor
from torch.nn import functional as F

from latent_reasoning.modeling.solvers.backbones.solver_layers import DenoisingBackbone
from latent_reasoning.modeling.solvers.solver_config import SolverConfig
from latent_reasoning.modeling.solvers.solver_tokenizer import list_tokens

NEVER = -30.0  # the logit of a token that cannot stand at a position; finite, for the losses that take its logarithm
SHARPNESS = 3.0  # logits come from normalised features, and would need long training to grow this much


class LoopedBackbone(DenoisingBackbone):
    def __init__(self, config: SolverConfig) -> None:
        super().__init__()
        self.config, self.width, self.vocab_size = config, config.hidden_size, config.vocab_size
        self.run_layer: Callable[..., Tensor] = call

    @property
    def num_loops(self) -> int:
        return (self.training and self.config.num_training_loops) or self.config.num_loops

    @property
    def dtype(self) -> torch.dtype:
        return next(weight.dtype for weight in self.parameters() if weight.is_floating_point())  # not 4 bits

    @contextmanager
    def running_by(self, run_layer: Callable[..., Tensor]) -> Iterator[None]:
        """Lets one compiled layer serve all the loops, which a graph of the whole network would unroll."""
        usual, self.run_layer = self.run_layer, run_layer
        try:
            yield
        finally:
            self.run_layer = usual

    def token_ids(self, symbols: str) -> list[int]:
        tokens = list_tokens(self.config.characters)
        if missing := [symbol for symbol in symbols if symbol not in tokens]:
            raise ValueError(f"`characters` lacks {missing[0]!r}, which a {self.config.task} needs.")
        return [tokens.index(symbol) for symbol in symbols]


def normalized(hidden: Tensor) -> Tensor:
    return F.layer_norm(hidden, hidden.shape[-1:])
