"""The flow language model of "Efficient Reasoning with Flow Language Models". Time runs from noise, 0, to data, 1.

Departure from the paper: the velocity is Algorithm 2's, without the 10⁻⁵ that Eq. 72 adds to its denominator.
"""

from typing import Any

import torch
from torch import Tensor

from .denoiser import Denoise, DenoisingSolver, antithetic_times, cross_entropy
from .options import require_known
from .solver import Sampling
from .solver_config import SolverConfig
from .token_choice import choose_tokens, token_probabilities


class FlowLMConfig(SolverConfig):
    model_type = "flow_lm"


class FlowLMForSequenceSolving(DenoisingSolver):
    """Evolves a real vector at each answer position, and turns it into a token only at the end."""

    config: FlowLMConfig
    method = "FLM"
    samplers = ("euler",)

    def corrupt(self, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Eq. 2: Z_t = (1 − t)·Z_0 + t·Z_1, between Gaussian noise and the one-hot answer."""
        t = antithetic_times(len(labels), labels.device)[:, None]
        clean = torch.nn.functional.one_hot(labels, self.config.vocab_size).float()
        return torch.lerp(torch.randn_like(clean), clean, t[..., None]), t

    def token_losses(self, logits: Tensor, labels: Tensor, state: Tensor, t: Tensor) -> Tensor:
        """Eq. 3."""
        return cross_entropy(logits, labels)

    def sample(self, denoise: Denoise, sampling: Sampling, **options: Any) -> Tensor:
        """Algorithm 2, in exactly N evaluations."""
        require_known(options, [])
        num_steps = sampling.num_steps
        state = sampling.noise.normal(sampling.answer_length, self.config.vocab_size)
        for k in range(num_steps - 1):
            t = k / num_steps
            velocity = (denoise(state, t).softmax(dim=-1) - state) / (1 - t)  # Eq. 4
            state = state + velocity / num_steps
        # The last interval sets the state to the prediction (D.2.2).
        state = token_probabilities(denoise(state, (num_steps - 1) / num_steps))
        return choose_tokens(state, sampling.noise, sampling.do_sample)
