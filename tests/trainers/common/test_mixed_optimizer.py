import torch
from torch import nn

from latent_reasoning import SequenceSolvingConfig
from latent_reasoning.trainers.common.mixed_optimizer import MuonWithAdamW
from tests.support.tiny_models import quick_args


def test_hidden_matrices_and_flattened_convolutions_follow_muon_and_the_rest_adamw(tmp_path):
    layers = nn.ModuleList([nn.Linear(8, 16, bias=False), nn.Conv2d(2, 4, 3)])
    model = nn.ModuleDict({"backbone": nn.ModuleDict({"layers": layers, "head": nn.Linear(4, 2, bias=False)})})
    ours = list(model.parameters())
    theirs = [nn.Parameter((weight.flatten(1) if weight.ndim > 2 else weight).detach().clone()) for weight in ours]
    start = [weight.detach().clone() for weight in theirs]
    optimizers = [
        MuonWithAdamW(model, quick_args(SequenceSolvingConfig, tmp_path, learning_rate=0.01, weight_decay=0.1)),
        torch.optim.Muon(theirs[:2], lr=0.01, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(theirs[2:], lr=0.01, betas=(0.9, 0.95), weight_decay=0),
    ]
    for _ in range(5):
        for a, b in zip(ours, theirs, strict=True):
            a.grad = torch.randn_like(a)
            b.grad = a.grad.clone().view_as(b)
        for optimizer in optimizers:
            optimizer.step()
    for a, b, weight in zip(ours, theirs, start, strict=True):
        assert (a.view_as(b) - b).norm() < 0.05 * (b - weight).norm()  # torch's own works in bfloat16
