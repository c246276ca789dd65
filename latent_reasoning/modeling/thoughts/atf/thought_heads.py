"""Heads that turn the backbone's state h into the next thought (ATF, section 3.1 and appendix B).

A head is one loss and one sampler, on normalised thoughts. Losses are per target, averaged over the latent
dimensions. Time runs from noise (τ = 0) to data (τ = 1).
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from latent_reasoning.modeling.thoughts.backbone_wrapper import InputLinear, sinusoids

TIME_FEATURES = 64

FlowStep = Callable[[int, Tensor, Tensor], Tensor]  # (k, u_k, the velocity there) -> u_{k+1}


class ZeroLinear(nn.Linear):
    """A layer that starts at zero, so that its block starts as the identity."""


class ModulatedMLP(nn.Module):
    """Residual MLP blocks whose LayerNorm shift, scale and gate come from a condition."""

    def __init__(self, width: int, depth: int, output_size: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width)) for _ in range(depth)
        )
        self.modulate = ZeroLinear(width, (3 * depth + 2) * width)
        self.output = ZeroLinear(width, output_size)

    def modulation(self, condition: Tensor) -> Tensor:
        """`[..., width]` to `[..., 3·depth + 2, width]`."""
        return self.modulate(F.silu(condition)).unflatten(-1, (-1, condition.shape[-1]))

    def forward(self, x: Tensor, modulation: Tensor) -> Tensor:
        parts = iter(modulation.unbind(-2))
        for block in self.blocks:
            x = torch.addcmul(x, block(_modulated_norm(x, next(parts), next(parts))), next(parts))
        return self.output(_modulated_norm(x, next(parts), next(parts)))


class FlowHead(nn.Module):
    """The rectified-flow field v(Z_τ, τ, h), with a learned condition for ∅."""

    def __init__(self, config: Any, state_size: int) -> None:
        super().__init__()
        width = config.head_hidden_size or state_size
        self.num_flow_times = config.num_flow_times
        self.flow_time_exponent = config.flow_time_exponent
        self.condition_dropout = config.condition_dropout
        self.state_in = InputLinear(state_size, width)
        self.no_condition = nn.Embedding(1, width)
        self.time_in = nn.Sequential(InputLinear(TIME_FEATURES, width), nn.SiLU(), nn.Linear(width, width))
        self.point_in = InputLinear(config.latent_dim, width)
        self.mlp = ModulatedMLP(width, config.head_num_layers, config.latent_dim)

    def forward(self, state: Tensor, target: Tensor) -> Tensor:
        """Eq. 4 for states `[N, d]` and targets `[N, D]`, at `num_flow_times` times each."""
        time = torch.rand(self.num_flow_times, len(target), device=target.device) ** self.flow_time_exponent
        noise = torch.randn(*time.shape, target.shape[-1], device=target.device)
        point = torch.lerp(noise, target.float(), time[..., None])  # Eq. 3; FSDP2 may have cast the target
        dropped = torch.rand_like(time) < (self.condition_dropout if self.training else 0.0)
        condition = torch.where(dropped[..., None], self._empty_condition(state.device), self.state_in(state))
        prediction = self._predict(point, self._modulation(condition, time))
        return (prediction.float() - self._wanted(target, noise)).square().mean((0, -1))

    def sample(
        self, state: Tensor, noise: Tensor, num_steps: int, guidance: float, step: FlowStep | None = None
    ) -> Tensor:
        """Eq. 8 by Euler steps, or by `step`."""
        times = torch.arange(num_steps, device=state.device) / num_steps
        point = noise
        for k, modulation in enumerate(self._guided_modulation(state, times, guidance)):
            velocity = self._velocity(self._guided_prediction(point, modulation, guidance), point, k / num_steps)
            point = torch.add(point, velocity, alpha=1 / num_steps) if step is None else step(k, point, velocity)
        return point

    def velocities(self, state: Tensor, points: Tensor, times: Tensor, guidance: float) -> Tensor:
        """The field that `sample` follows, for states `[N, d]` at points `[K, N, D]` and their times `[K]`."""
        predictions = self._guided_prediction(points, self._guided_modulation(state, times, guidance), guidance)
        return self._velocity(predictions, points, times[:, None, None])

    def _predict(self, point: Tensor, modulation: Tensor) -> Tensor:
        return self.mlp(self.point_in(point), modulation)

    def _wanted(self, target: Tensor, noise: Tensor) -> Tensor:
        return target - noise

    def _velocity(self, prediction: Tensor, point: Tensor, time: Tensor | float) -> Tensor:
        return prediction

    def _guided_modulation(self, state: Tensor, times: Tensor, guidance: float) -> Tensor:
        """It needs only h and τ, so one product serves all steps. With guidance, a last row is everyone's ∅."""
        condition = self.state_in(state)
        if guidance != 1:
            condition = torch.cat([condition, self._empty_condition(state.device)])
        return self._modulation(condition, times[:, None])

    def _guided_prediction(self, point: Tensor, modulation: Tensor, guidance: float) -> Tensor:
        """Eq. 9."""
        if guidance == 1:
            return self._predict(point, modulation)
        branches = torch.stack(torch.broadcast_tensors(*modulation.split([point.shape[-2], 1], dim=-3)))
        conditional, unconditional = self._predict(point.expand(2, *point.shape), branches)
        return torch.lerp(unconditional, conditional, guidance)

    def _empty_condition(self, device: torch.device) -> Tensor:
        """∅, `[1, width]`. Weights that a `device_map` has offloaded are there only during their module's call."""
        return self.no_condition(torch.zeros(1, dtype=torch.long, device=device))

    def _modulation(self, condition: Tensor, time: Tensor) -> Tensor:
        return self.mlp.modulation(condition + self.time_in(sinusoids(100 * time, TIME_FEATURES)))


class CleanFlowHead(FlowHead):
    """The same flow, learned by predicting the clean thought ẑ, as the head that the paper cites (JiT) does.

    Eq. 4's target holds the noise, which the network has to carry through all its layers. Here the velocity,
    (ẑ − Z_τ) / (1 − τ), is worked out afterwards. The state is also added to the MLP's input, so that it reaches ẑ
    before the modulation has grown from zero.
    """

    def _predict(self, point: Tensor, modulation: Tensor) -> Tensor:
        return self.mlp(self.point_in(point) + modulation[..., -1, :], modulation[..., :-1, :])

    def _wanted(self, target: Tensor, noise: Tensor) -> Tensor:
        return target

    def _velocity(self, prediction: Tensor, point: Tensor, time: Tensor | float) -> Tensor:
        return (prediction - point) / (1 - time)

    def _modulation(self, condition: Tensor, time: Tensor) -> Tensor:
        """With the condition itself as a last part."""
        modulation = super()._modulation(condition, time)
        return torch.cat([modulation, condition[..., None, :].expand_as(modulation[..., :1, :])], dim=-2)


class MSEHead(nn.Module):
    """The matched baseline of Eq. 14: the same MLP, regressing one point."""

    outputs_per_dimension = 1

    def __init__(self, config: Any, state_size: int) -> None:
        super().__init__()
        width = config.head_hidden_size or state_size
        self.state_in = InputLinear(state_size, width)
        self.mlp = ModulatedMLP(width, config.head_num_layers, self.outputs_per_dimension * config.latent_dim)

    def forward(self, state: Tensor, target: Tensor) -> Tensor:
        return (self._predict(state) - target).square().mean(-1)

    def sample(self, state: Tensor, noise: Tensor, num_steps: int, guidance: float) -> Tensor:
        return self._predict(state)

    def _predict(self, state: Tensor) -> Tensor:
        x = self.state_in(state)
        return self.mlp(x, self.mlp.modulation(x)).float()


class GaussianHead(MSEHead):
    """One diagonal Gaussian, the single-mode baseline of Table 3, trained by its negative log-likelihood."""

    outputs_per_dimension = 2
    min_std = 0.05  # without a floor, targets that are certain drive the loss to −∞ and swamp the other losses

    def forward(self, state: Tensor, target: Tensor) -> Tensor:
        mean, std = self._distribution(state)
        return (0.5 * ((target - mean) / std).square() + std.log()).mean(-1)

    def sample(self, state: Tensor, noise: Tensor, num_steps: int, guidance: float) -> Tensor:
        mean, std = self._distribution(state)
        return mean + std * noise

    def _distribution(self, state: Tensor) -> tuple[Tensor, Tensor]:
        mean, raw_std = self._predict(state).chunk(2, dim=-1)
        return mean, self.min_std + F.softplus(raw_std)


FLOW_HEADS = {"clean_flow": CleanFlowHead, "flow": FlowHead}
HEADS = {**FLOW_HEADS, "mse": MSEHead, "gaussian": GaussianHead}


def _modulated_norm(x: Tensor, shift: Tensor, scale: Tensor) -> Tensor:
    return torch.addcmul(shift, F.layer_norm(x, x.shape[-1:]), 1 + scale)
