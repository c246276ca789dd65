import pytest
import torch

from latent_reasoning.trainers.solvers.muon import MuonWithAdamW, orthogonalized


def test_it_follows_pytorchs_muon_and_adamw():
    start = [torch.randn(shape) for shape in ((16, 8), (16, 8), (4, 12), (5,))]
    ours, theirs = ([torch.nn.Parameter(weight.clone()) for weight in start] for _ in range(2))
    options = {"lr": 0.01, "weight_decay": 0.1}
    optimizers = [
        MuonWithAdamW([{"params": ours[:3], "muon": True}, {"params": ours[3:]}], **options),
        torch.optim.Muon(theirs[:3], adjust_lr_fn="match_rms_adamw", **options),
        torch.optim.AdamW(theirs[3:], **options),
    ]
    for _ in range(5):
        for a, b in zip(ours, theirs, strict=True):
            a.grad = torch.randn_like(a)
            b.grad = a.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    for a, b, weight in zip(ours, theirs, start, strict=True):
        assert ((a - b).norm() / (b - weight).norm()).item() == pytest.approx(0, abs=0.05)  # PyTorch's is in bfloat16


def test_the_decayed_momentum_of_a_dead_unit_counts_as_zero():
    momentum = torch.randn(1, 8, 16, generator=torch.Generator().manual_seed(0))
    momentum[0, 0] *= 1e-39
    assert not orthogonalized(momentum)[0, 0].any()
