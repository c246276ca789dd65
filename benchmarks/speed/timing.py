"""Interleaved timing, and the machine's limits to hold it against."""

import functools
import statistics
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import torch

HEADER = ("Part", "Work", "Ours, ms", "Peer", "Peer, ms", "Peer / ours", "Share of the limit")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

Timed = Callable[[], float]  # does the work once, and returns the seconds that count
Size = TypeVar("Size")


@dataclass
class Race:
    work: str
    ours: Timed
    peers: dict[str, Timed]
    least_seconds: float | None = None

    def rows(self, rounds: int) -> Iterator[tuple[str, ...]]:
        """Medians after a round of warm-up. Every other round runs backwards, so that drift favours none."""
        entrants = [self.ours, *self.peers.values()]
        times: list[list[float]] = [[] for _ in entrants]
        for number in range(rounds + 1):
            for entrant, kept in list(zip(entrants, times, strict=True))[:: -1 if number % 2 else 1]:
                kept.append(entrant())
        ours, *peers = (kept[1:] for kept in times)
        share = f"{self.least_seconds / statistics.median(ours):.1%}" if self.least_seconds else ""
        for name, theirs in zip(self.peers, peers, strict=True):
            ratios = [peer / own for peer, own in zip(theirs, ours, strict=True)]
            ratio = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
            yield self.work, _milliseconds(ours), name, _milliseconds(theirs), ratio, share


def sizes(args: Namespace, small: Size, large: Size) -> list[Size]:
    return [{"small": small, "large": large}[name] for name in args.sizes]


def now() -> float:
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def timed(work: Callable[..., Any], *args: Any, **kwargs: Any) -> Timed:
    def run() -> float:
        start = now()
        work(*args, **kwargs)
        return now() - start

    return run


def per(count: float, whole: Timed) -> Timed:
    return lambda: whole() / count


def decoding_limit(backbone: Any, steps: int, positions: int) -> float:
    """The seconds to read the weights once for each step, or to multiply by them at each position, if that is more."""
    matrices = [module.weight for module in backbone.modules() if isinstance(module, torch.nn.Linear)]
    reading = steps * sum(matrix.nbytes for matrix in matrices) / _bytes_per_second()
    flops = 2 * positions * backbone.num_parameters(exclude_embeddings=True)
    return max(reading, flops / flops_per_second(backbone.dtype))


@functools.cache
def flops_per_second(dtype: torch.dtype) -> float:
    side = 8192 if DEVICE == "cuda" else 1024
    matrix = torch.randn(side, side, device=DEVICE, dtype=dtype)
    return 2 * side**3 / min(timed(torch.mm, matrix, matrix)() for _ in range(5))


@functools.cache
def _bytes_per_second() -> float:
    values = torch.ones(2**28, device=DEVICE)  # far more than the caches hold
    return values.nbytes / min(timed(values.sum)() for _ in range(5))


def _milliseconds(times: list[float]) -> str:
    value = 1000 * statistics.median(times)
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
