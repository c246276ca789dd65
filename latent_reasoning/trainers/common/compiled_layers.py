"""`torch_compile` for a language model: one compilation, for rows of any length, serves all its layers.

A graph of the whole model would break wherever a loss picks its positions, and be made again for new sizes.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import nn
from transformers import TrainingArguments
from transformers.modeling_layers import GradientCheckpointingLayer


def decoder_layers(model: nn.Module) -> list[nn.Module]:
    return [module for module in model.modules() if isinstance(module, GradientCheckpointingLayer)]


@contextmanager
def compiled_layers(layers: list[nn.Module], args: TrainingArguments) -> Iterator[None]:
    """A layer that a `device_map` has wrapped stays as it is."""
    compile = partial(torch.compile, dynamic=True, backend=args.torch_compile_backend, mode=args.torch_compile_mode)
    layers = [layer for layer in layers if "forward" not in vars(layer)]
    graphs = {kind: compile(kind.forward) for kind in {type(layer) for layer in layers}}
    for layer in layers:
        layer.forward = partial(_forward, layer, graphs[type(layer)])
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward


def _forward(layer: nn.Module, graph: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Evaluation is too short to repay a graph, and with a cache each layer would need its own."""
    is_plain = not torch.is_grad_enabled() or kwargs.get("cache") is not None
    return (type(layer).forward if is_plain else graph)(layer, *args, **kwargs)
