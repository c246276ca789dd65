"""Noise that belongs to a row, so that a seeded answer does not depend on the rest of its batch."""

import copy
import hashlib
import itertools
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from latent_reasoning.modeling.core.options import require_seed

CPU = torch.device("cpu")
UNITS = 2.0**52  # to a probability of 1


class RowNoise:
    """Draws `[rows * num_samples, *shape]` noise, the samples of one prompt side by side.

    With a seed, a row's draws depend on the seed, its unpadded prompt, its sample index and `stream`, which
    separates independent uses. They are made on the CPU, so every device sees the same numbers.
    Without a seed they come from torch's global generator.
    """

    def __init__(
        self, input_ids: Tensor, attention_mask: Tensor | None, num_samples: int, seed: int | None, stream: str = ""
    ) -> None:
        self.device = input_ids.device
        self.num_rows = len(input_ids) * num_samples
        self.generators: list[torch.Generator] | None = None
        if seed is None:
            return
        require_seed(seed)
        mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
        prompts = [ids[kept].tolist() for ids, kept in zip(input_ids.cpu(), mask.bool().cpu(), strict=True)]
        seeds: Any = seed if hasattr(seed, "is_per_prompt") else [operator.index(seed)] * len(prompts)
        self.generators = [
            _generator(own_seed, prompt, sample, stream)
            for own_seed, prompt in zip(seeds, prompts, strict=True)
            for sample in range(num_samples)
        ]

    def of_rows(self, kept: Tensor) -> "RowNoise":
        """The noise of the rows where `kept` is true. Each goes on from where it was."""
        subset, flags = copy.copy(self), kept.tolist()
        subset.num_rows = sum(flags)
        subset.generators = self.generators and list(itertools.compress(self.generators, flags))
        return subset

    def normal(self, *shape: int) -> Tensor:
        return _sent(self._draw(torch.randn, shape, torch.float32, self.device), self.device)

    def uniform(self, *shape: int) -> Tensor:
        """In [0, 1), with the dtype of `precise`."""
        draws = self._draw(torch.rand, shape, torch.float64, CPU)
        return draws if self.device == CPU else draws.float().clamp(max=1 - 2**-24).to(self.device)

    def categorical(self, probabilities: Tensor) -> Tensor:
        """An index into the last dimension of `[rows, ..., choices]`, by the inverse distribution function.

        The usual float32 Gumbel noise has a cut tail, which acts as a lower temperature, and a float32 sum loses
        the tail too. Whole numbers of small units keep it on every device.
        """
        cumulative = (probabilities * (UNITS / probabilities.sum(-1, keepdim=True))).long().cumsum(dim=-1)
        draws = self._draw(torch.rand, (*probabilities.shape[1:-1], 1), torch.float64, CPU)
        thresholds = _sent((draws * UNITS).long(), cumulative.device).minimum(cumulative[..., -1:] - 1)
        return torch.searchsorted(cumulative, thresholds, right=True)[..., 0]

    def _draw(
        self, sample: Callable[..., Tensor], shape: tuple[int, ...], dtype: torch.dtype, device: torch.device
    ) -> Tensor:
        if self.generators is None:
            return sample((self.num_rows, *shape), dtype=dtype, device=device)
        return torch.stack([sample(shape, dtype=dtype, generator=g) for g in self.generators])


def precise(tensor: Tensor) -> Tensor:
    """In float64 on a CPU, and in float32 elsewhere: Apple's GPUs have no float64."""
    return tensor.double() if tensor.is_cpu else tensor.float()


def _sent(draws: Tensor, device: torch.device) -> Tensor:
    """A blocking copy would wait for all that a GPU has yet to do."""
    return draws.to(device, non_blocking=device.type == "cuda")


def _generator(*key: object) -> torch.Generator:
    digest = hashlib.blake2b(repr(key).encode(), digest_size=8).digest()
    return torch.Generator().manual_seed(int.from_bytes(digest, "little"))
