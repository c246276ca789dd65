"""A normalisation whose statistics follow the training batches, however small those are."""

import torch
from torch import Tensor, nn
from transformers import initialization as init

MOMENTUM = 0.05


class RunningNorm(nn.Module):
    """Centres and scales each dimension by running statistics: nearly all of a state is shared by all positions."""

    mean: Tensor
    variance: Tensor
    updates: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))
        self.register_buffer("updates", torch.zeros(()))

    def start_buffers(self) -> None:
        init.zeros_(self.mean)
        init.ones_(self.variance)
        init.zeros_(self.updates)

    def forward(self, x: Tensor) -> Tensor:
        if self.training and len(x) > 1:
            with torch.no_grad():
                weight = self.updates.add_(1).reciprocal().clamp(min=MOMENTUM)
                self.mean.lerp_(x.mean(0).to(self.mean), weight)
                self.variance.lerp_((x - self.mean).square().mean(0).to(self.mean), weight)
        return (x - self.mean) * (self.variance + 1e-5).rsqrt()
