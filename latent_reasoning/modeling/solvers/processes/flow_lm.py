"""The flow language model of "Efficient Reasoning with Flow Language Models". Time runs from noise, 0, to data, 1.

Departure from the paper: the velocity is Algorithm 2's, without the 10⁻⁵ that Eq. 72 adds to its denominator.
"""

from typing import Annotated, Any

import torch
from torch import Tensor

from latent_reasoning.modeling.core.options import Flag, number, require_int, require_known, require_number
from latent_reasoning.modeling.solvers.denoiser import Denoise, DenoisingSolver, antithetic_times, cross_entropy
from latent_reasoning.modeling.solvers.processes.held_sampler import hold_until_settled
from latent_reasoning.modeling.solvers.solver import Sampling, SolverLoss
from latent_reasoning.modeling.solvers.solver_config import SolverConfig
from latent_reasoning.modeling.solvers.token_choice import choose_tokens, token_probabilities

HELD_OPTIONS = ("patience", "min_confidence", "restart_after")


class FlowLMConfig(SolverConfig):
    """With the defaults of these options, the model is the paper's.

    Args:
        held_time: Trains and samples at this one flow time, feeding each prediction back with fresh noise.
        carry_state: Also hands the network's final hidden state from each evaluation to the next.
        flow_input: If false, the network sees zeros for the flow state: a control, to show what the state adds.
        patience, min_confidence, restart_after: The defaults of the "held" sampler.
    """

    model_type = "flow_lm"

    held_time: Annotated[float, number(0.01, 0.99)] | None = None
    carry_state: Flag = False
    flow_input: Flag = True
    patience: int = 1
    min_confidence: float = 0.9
    restart_after: int = 0

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        for name in ("carry_state", *HELD_OPTIONS) if self.held_time is None else ():
            if getattr(self, name) != getattr(FlowLMConfig, name):
                raise ValueError(f"`{name}` needs a `held_time`, such as 0.4.")
        self.held_options({})

    def held_options(self, given: dict[str, Any]) -> dict[str, Any]:
        options = {name: given.get(name, getattr(self, name)) for name in HELD_OPTIONS}
        require_int("patience", options["patience"], 1)
        require_number("min_confidence", options["min_confidence"], 0, 1)
        require_int("restart_after", options["restart_after"], 0)
        return options


class FlowLMForSequenceSolving(DenoisingSolver):
    """Evolves a real vector at each answer position, and turns it into a token only at the end."""

    config: FlowLMConfig
    method = "FLM"
    samplers = ("euler", "held", "held_until_valid")
    refilling_samplers = samplers[1:]

    @classmethod
    def samplers_for(cls, config: Any) -> tuple[str, ...]:
        if config.held_time is None:
            return ("euler",)
        return ("held",) if config.task is None else ("held", "held_until_valid")

    def forward(
        self,
        input_ids: Tensor,
        labels: Tensor,
        attention_mask: Tensor | None = None,
        state: Tensor | None = None,
        carried: Tensor | None = None,
    ) -> SolverLoss:
        """Eq. 3, on a noised answer, or on the `state` and `carried` state that a rollout has reached."""
        if state is None:
            return super().forward(input_ids, labels, attention_mask)
        return self._loss(input_ids, labels, attention_mask, state, self._times(labels), carried)

    def evaluate(
        self, input_ids: Tensor, attention_mask: Tensor | None, state: Tensor, t: Tensor, carried: Tensor | None = None
    ) -> tuple[Tensor, Tensor | None]:
        state = state if self.config.flow_input else torch.zeros_like(state)
        return super().evaluate(input_ids, attention_mask, state, t, carried)

    def corrupt(self, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Eq. 2: Z_t = (1 − t)·Z_0 + t·Z_1, between Gaussian noise and the one-hot answer."""
        t = self._times(labels)
        clean = torch.nn.functional.one_hot(labels, self.config.vocab_size).float()
        return torch.lerp(torch.randn_like(clean), clean, t[..., None]), t

    def token_losses(self, logits: Tensor, labels: Tensor, state: Tensor, t: Tensor) -> Tensor:
        """Eq. 3."""
        return cross_entropy(logits, labels)

    def sample(self, denoise: Denoise, sampling: Sampling, /, **options: Any) -> Tensor:
        config = self.config
        if config.held_time is None:
            require_known(options, [])
            return self._integrate(denoise, sampling)
        check = self.are_solved if sampling.sampler == "held_until_valid" else None
        require_known(options, HELD_OPTIONS if check is None else ["restart_after"])
        options = config.held_options(options)
        return hold_until_settled(denoise, sampling, config.held_time, config.vocab_size, check=check, **options)

    def _integrate(self, denoise: Denoise, sampling: Sampling) -> Tensor:
        """Algorithm 2, in exactly N evaluations."""
        num_steps = sampling.num_steps
        state = sampling.noise.normal(sampling.answer_length, self.config.vocab_size)
        for k in range(num_steps - 1):
            t = k / num_steps
            velocity = (denoise(state, t).softmax(dim=-1) - state) / (1 - t)  # Eq. 4
            state = state + velocity / num_steps
        # The last interval sets the state to the prediction (D.2.2).
        state = token_probabilities(denoise(state, (num_steps - 1) / num_steps))
        return choose_tokens(state, sampling.noise, sampling.do_sample)

    def _times(self, labels: Tensor) -> Tensor:
        if self.config.held_time is None:
            return antithetic_times(len(labels), labels.device)[:, None]
        return torch.full((len(labels), 1), self.config.held_time, device=labels.device)
