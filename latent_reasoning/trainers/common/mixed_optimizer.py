"""`torch.optim.Muon` for a model's hidden matrices and AdamW for the rest, as the one optimiser of a Trainer."""

import re
from contextlib import nullcontext
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode
from transformers import TrainingArguments

HIDDEN = re.compile(r"\.(blocks|neighbours|layers)\.")
NEGLIGIBLE = 1e-15  # a dead unit's momentum decays to subnormal numbers, on which a CPU is many times slower


class InFloat32(TorchFunctionMode):
    """Muon always casts its update to bfloat16. Most CPUs emulate that, which takes most of a small model's step."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is torch.Tensor.bfloat16:
            return args[0].float().masked_fill(args[0].abs() < NEGLIGIBLE, 0)
        return function(*args, **(kwargs or {}))


class MuonWithAdamW(torch.optim.AdamW):
    """Its first group goes to Muon, at the usual size of AdamW's updates, so that one learning rate serves both."""

    def __init__(self, model: nn.Module, args: TrainingArguments) -> None:
        weights = dict(model.named_parameters())
        hidden = [weights.pop(name) for name in list(weights) if weights[name].ndim > 1 and HIDDEN.search(name)]
        groups: list[dict[str, Any]] = [{"params": hidden}, {"params": list(weights.values()), "weight_decay": 0.0}]
        betas = args.adam_beta1, args.adam_beta2
        super().__init__(groups, args.learning_rate, betas, args.adam_epsilon, args.weight_decay, fused=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Muon takes only matrices, so it steps flat views of the weights, and of the momenta that are kept here."""
        group, states = self.param_groups[0], {}
        for weight in group["params"]:
            if weight.grad is None:
                continue
            if not self.state[weight]:  # AdamW loads no state without `step`
                self.state[weight].update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
            matrix = weight.detach().view(len(weight), -1)
            matrix.grad, weight.grad = weight.grad.flatten(1), None  # so that AdamW passes it by
            states[matrix] = {"momentum_buffer": self.state[weight]["momentum"].view_as(matrix)}
        muon = torch.optim.Muon(
            [{"params": list(states)}], group["lr"], group["weight_decay"], adjust_lr_fn="match_rms_adamw"
        )
        muon.state.update(states)
        with InFloat32() if all(matrix.is_cpu for matrix in states) else nullcontext():
            muon.step()
        return super().step(closure)
