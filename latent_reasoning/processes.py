"""Sharing work among the processes that `torchrun` or `accelerate launch` starts. Alone, a process does it all."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import torch
from torch import distributed

Batch = TypeVar("Batch")


def join_processes() -> None:
    """Under a launcher, connects to the other processes and makes this one's device the current one."""
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        from accelerate import PartialState

        PartialState(cpu=not torch.accelerator.is_available())


def is_main_process() -> bool:
    return not distributed.is_initialized() or distributed.get_rank() == 0


def gathered(value: Any) -> list[Any]:
    """Each process's value, the main one's first. Every process must call this."""
    if not distributed.is_initialized():
        return [value]
    values = [None] * distributed.get_world_size()
    distributed.all_gather_object(values, value)
    return values


def shared_out(work: Callable[[Batch], Any], batches: Sequence[Batch]) -> Iterator[tuple[Batch, Any]]:
    """Each batch with its result, in order. One process works on each, none is padded, and all see every result."""
    rank, size = (distributed.get_rank(), distributed.get_world_size()) if distributed.is_initialized() else (0, 1)
    for start in range(0, len(batches), size):
        round_ = batches[start : start + size]
        yield from zip(round_, gathered(work(round_[rank]) if rank < len(round_) else None), strict=False)
