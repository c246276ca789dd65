"""The base of the solvers that refine a whole answer at once: a process on top of a backbone."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .grid_backbone import GridBackbone
from .sequence_backbone import SequenceBackbone
from .solver import Sampling, SequenceSolver, SolverLoss, SolverOutput
from .solver_config import SolverConfig
from .solver_tokenizer import PAD_ID

BACKBONES = {"sequence": SequenceBackbone, "grid": GridBackbone}

# One network evaluation with the prompts held fixed: (state, t) -> float32 logits [rows, answer, vocabulary].
Denoise = Callable[[Tensor, float], Tensor]


def antithetic_times(batch_size: int, device: torch.device) -> Tensor:
    """Uniform times in pairs t, 1 − t."""
    t = torch.rand((batch_size + 1) // 2, device=device)
    return torch.cat([t, 1 - t])[:batch_size]


class DenoisingSolver(SequenceSolver):
    """A process subclasses this with `corrupt`, `token_losses` and `sample`.

    A state is either token ids [rows, answer] or real vectors [rows, answer, vocabulary]. It covers the answer
    alone, so no process can alter the prompt.
    """

    def __init__(self, config: SolverConfig) -> None:
        super().__init__(config)
        self.backbone = BACKBONES[config.backbone](config)
        self.post_init()

    def corrupt(self, labels: Tensor) -> tuple[Tensor, Tensor]:
        """A noisy state of the answers, and its times [rows, 1]."""
        raise NotImplementedError

    def token_losses(self, logits: Tensor, labels: Tensor, state: Tensor, t: Tensor) -> Tensor:
        """The loss at each answer position, [rows, answer]."""
        raise NotImplementedError

    def sample(self, denoise: Denoise, sampling: Sampling, **options: Any) -> Tensor:
        """The answer ids, [rows, answer]."""
        raise NotImplementedError

    def forward(self, input_ids: Tensor, labels: Tensor, attention_mask: Tensor | None = None) -> SolverLoss:
        """The mean loss over the answer positions. Shorter answers in `labels` are filled up with `[EOS]`."""
        attention_mask = (input_ids != PAD_ID).long() if attention_mask is None else attention_mask
        state, t = self.corrupt(labels)
        logits = self._evaluate(input_ids, attention_mask, state, t[:, 0])
        return SolverLoss(loss=self.token_losses(logits, labels, state, t).mean(), logits=logits)

    def solve(self, input_ids: Tensor, attention_mask: Tensor, sampling: Sampling, **options: Any) -> SolverOutput:
        num_evaluations = torch.zeros(len(input_ids), dtype=torch.long, device=input_ids.device)

        def denoise(state: Tensor, t: float) -> Tensor:
            num_evaluations.add_(1)
            return self._evaluate(input_ids, attention_mask, state, torch.full((len(state),), t, device=state.device))

        return SolverOutput(sequences=self.sample(denoise, sampling, **options), num_evaluations=num_evaluations)

    def _evaluate(self, input_ids: Tensor, attention_mask: Tensor, state: Tensor, t: Tensor) -> Tensor:
        if not state.is_floating_point():
            state = torch.nn.functional.one_hot(state, self.config.vocab_size)
        return self.backbone(input_ids, attention_mask, state, t).float()


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """−ln p(true token) at each position."""
    return -logits.log_softmax(dim=-1).gather(-1, labels[..., None])[..., 0]
