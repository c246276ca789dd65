"""Muon (Jordan et al., 2024) for a solver's hidden matrices, and AdamW for its other weights.

`torch.optim.Muon` takes matrices only, one at a time and in bfloat16. On a CPU without bfloat16 that costs a fifth
of a small solver's step, so this one works in float32, on all matrices of a shape at once.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor, distribute_tensor

MOMENTUM = 0.95
NEGLIGIBLE = 1e-12  # a dead unit's momentum decays to subnormal numbers, on which a CPU is many times slower
ADAMW_RMS = 0.2  # an update is scaled to the usual size of AdamW's, so that one learning rate serves both


def orthogonalized(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring the singular values of each of `[N, rows, columns]` near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalized(matrices.mT).mT
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    x = x.masked_fill(x.abs() < NEGLIGIBLE, 0)
    for _ in range(5):
        gram = x @ x.mT
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    return x


def _whole(tensor: Tensor) -> Tensor:
    """A shard cannot be orthogonalised alone, so under FSDP2 every process works on the whole matrix."""
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def _shaped_like(weight: Tensor, update: Tensor) -> Tensor:
    update = update.view(weight.shape)
    if isinstance(weight, DTensor):
        return distribute_tensor(update, weight.device_mesh, weight.placements, src_data_rank=None)
    return update


class MuonWithAdamW(torch.optim.AdamW):
    """AdamW, except in the parameter groups that have `muon: True`. A convolution counts as a flat matrix."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for weight in group["params"] if group.get("muon") else []:
                if weight.grad is not None:
                    by_shape[weight.shape].append(weight)
            for weights in by_shape.values():
                updates = orthogonalized(torch.stack([_whole(self._nesterov(weight)).flatten(1) for weight in weights]))
                rate = group["lr"] * ADAMW_RMS * max(updates.shape[1:]) ** 0.5
                for weight, update in zip(weights, updates, strict=True):
                    weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(_shaped_like(weight, update), alpha=rate)
                    weight.grad = None  # so that AdamW passes it by
        return super().step(closure)

    def _nesterov(self, weight: Any) -> Tensor:
        state = self.state[weight]
        if not state:
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))  # AdamW loads no state without `step`
        return weight.grad.lerp(state["momentum"].lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)
