"""How `compile=True` compiles: whole graphs, CUDA graphs on a GPU, and thin matrix products that suit a CPU."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

MAX_GRAPHS = 64  # for one function, over all the models and dtypes of a process


@functools.cache
def compiled(function: Callable[..., Any], device_type: str) -> Callable[..., Any]:
    """`function`, which returns a tensor or a tuple of them, compiled. Weights are inputs, so training may go on."""
    mode = "reduce-overhead" if device_type == "cuda" else None
    graph = torch.compile(function, fullgraph=True, mode=mode, recompile_limit=MAX_GRAPHS)  # type: ignore[call-overload]
    if mode is None:
        return graph

    def replay(*args: Any) -> Any:
        """A CUDA graph writes each result over the last."""
        torch.compiler.cudagraph_mark_step_begin()
        results = graph(*args)
        return results.clone() if isinstance(results, Tensor) else tuple(r if r is None else r.clone() for r in results)

    return replay


def let_vary(tensor: Tensor, *dims: int) -> Tensor:
    """Compiles once for all sizes of these dimensions. A CUDA graph has fixed sizes, so there this does nothing."""
    if not tensor.is_cuda:
        torch._dynamo.maybe_mark_dynamic(tensor, list(dims))
    return tensor


class ThinProducts(TorchFunctionMode):
    """Rewrites a CPU's linear layers for a few rows, where BLAS reads the weights at half the memory's speed or less.

    For one or two rows, the compiler makes a loop that reads each weight once. For more, W·xᵀ is the faster order.
    """

    def __init__(self, as_loops: bool) -> None:
        super().__init__()
        self.as_loops = as_loops

    def __torch_function__(self, function: Any, types: Any, args: tuple = (), kwargs: dict | None = None) -> Any:
        if function is not F.linear or kwargs or not args[0].is_cpu:
            return function(*args, **(kwargs or {}))
        x, weight, *bias = args
        rows = x.flatten(0, -2)
        if self.as_loops:
            y = torch.stack([(row.float() * weight).sum(-1) for row in rows]).to(x.dtype)
        else:
            y = (weight @ rows.T).T.contiguous()
        y = y.view(*x.shape[:-1], -1)
        return y + bias[0] if bias and bias[0] is not None else y
