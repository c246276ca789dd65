import runpy

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from latent_reasoning.modeling.core import options
from latent_reasoning.modeling.core.row_noise import RowNoise
from latent_reasoning.modeling.solvers.token_choice import choose_tokens, token_probabilities

PROMPT = torch.tensor([[1, 2]])


def test_a_draw_is_that_of_the_float64_distribution_function():
    probabilities = (3 * torch.randn(500, 7, 50)).double().softmax(-1) * (torch.rand(50) > 0.3)
    cumulative = probabilities.cumsum(-1)
    thresholds = RowNoise(PROMPT, None, 500, seed=0).uniform(7, 1) * cumulative[..., -1:]
    assert torch.equal(
        RowNoise(PROMPT, None, 500, seed=0).categorical(probabilities), (cumulative <= thresholds).sum(-1)
    )


def test_float32_probabilities_keep_a_tail_that_float32_noise_cannot_reach(monkeypatch):
    probabilities = torch.tensor([[0.5, *[2.0**-32] * 4, 0.5, 0.0]])
    noise = RowNoise(PROMPT, None, 1, seed=None)
    for draw, choice in [(0.0, 0), (0.5 + 2.5 * 2**-32, 3), (1 - 2**-53, 5)]:
        monkeypatch.setattr(torch, "rand", lambda shape, dtype, device, draw=draw: torch.full(shape, draw, dtype=dtype))
        assert noise.categorical(probabilities).item() == choice


def test_no_float64_is_made_off_the_cpu():
    class NoFloat64(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **(kwargs or {}))
            assert all(t.is_cpu or t.dtype != torch.float64 for t in tree_leaves(result) if torch.is_tensor(t))
            return result

    noise = RowNoise(PROMPT.to("meta"), None, 3, seed=None)
    with NoFloat64():
        assert noise.uniform(4).is_meta
        assert choose_tokens(token_probabilities(torch.empty(3, 4, 9, device="meta")), noise, True).shape == (3, 4)


@pytest.mark.parametrize("names", [vars(options), runpy.run_path(options.__file__)], ids=["same code", "a copy"])
def test_with_a_seed_for_each_prompt_each_gets_the_noise_that_it_gets_alone(names):
    together = RowNoise(PROMPT.repeat(2, 1), None, 3, names["PromptSeeds"]([5, 9])).normal(4)
    assert torch.equal(together, torch.cat([RowNoise(PROMPT, None, 3, seed).normal(4) for seed in (5, 9)]))
    with pytest.raises(ValueError, match="whole number"):
        RowNoise(PROMPT.repeat(2, 1), None, 3, (5, 9))
