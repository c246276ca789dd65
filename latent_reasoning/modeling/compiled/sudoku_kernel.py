"""Runs the geometric Sudoku network on a CPU through its C++ twin: layer by layer to train, and whole to solve.

The layer's matrices are so small that PyTorch spends most of its time moving activations, with `torch.compile` too.
"""

import ctypes
import os
import subprocess
import sys
import tempfile
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from latent_reasoning.modeling.compiled.sudoku_source import SOURCE

DTYPES = (torch.float32, torch.bfloat16, torch.float16)
FLAGS = ["-std=c++17", "-O3", "-march=native", "-ffp-contract=fast", "-fno-math-errno", "-fPIC"]
FLAGS.append("-fopenmp" if sys.platform == "linux" else "-fopenmp-simd")  # Apple's compiler has no OpenMP threads
if torch.backends.cpu.get_cpu_capability() == "AVX512":
    FLAGS.append("-mprefer-vector-width=512")


def suits_kernel(module: torch.nn.Module) -> bool:
    """Not with weights in float64, or quantised."""
    return all(weight.is_cpu and weight.dtype in DTYPES for weight in module.parameters())


def run_sudoku_layer(layer: Any, hidden: Tensor) -> Tensor:
    """`layer(hidden)`, computed in float32. What does not suit the kernel is left to PyTorch."""
    if not suits_kernel(layer):
        return layer(hidden)
    library, weights = _library(layer.scores.in_features, layer.scores.out_features), _joined(_weights_of(layer))
    return _Layer.apply(library, weights, hidden.float().contiguous(), torch.is_grad_enabled()).to(hidden.dtype)


def predict_sudoku(
    network: Any, puzzle: Tensor, state: Tensor, time: Tensor, carried: Tensor | None
) -> tuple[Tensor, Tensor]:
    """`network.predict`, computed in float32 and without a gradient."""
    if state.shape[1:] != (81, 9):
        raise ValueError(f"A Sudoku has 81 cells, and this prompt has {state.shape[1]}.")
    ends = [network.embed.weight.T, network.embed.bias, network.head.weight]
    weights = _joined([*ends, *(weight for layer in network.layers for weight in _weights_of(layer))])
    inputs = torch.stack([puzzle, state, time.expand_as(state)], dim=1).float()
    logits, hidden = weights.new_empty(state.shape), weights.new_empty(len(state), 3, 3, 3, 3, 9, network.width)
    carried = weights.new_empty(0) if carried is None else carried.float().expand_as(hidden).contiguous()
    library = _library(network.width, network.layers[0].scores.out_features)
    _call(partial(library.predict, len(network.layers), network.num_loops), weights, inputs, carried, hidden, logits)
    return logits.to(state.dtype), hidden.to(state.dtype)


def _weights_of(layer: Any) -> list[Tensor]:
    groups = layer.line.weight, layer.box.weight, layer.cell.weight
    return [layer.scores.weight, layer.own.weight, layer.own.bias, *groups, layer.down.weight, layer.down.bias]


def _joined(weights: list[Tensor]) -> Tensor:
    return torch.cat([weight.flatten() for weight in weights]).float()


class _Layer(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, library: ctypes.CDLL, weights: Tensor, hidden: Tensor, training: bool) -> Tensor:
        output = torch.empty_like(hidden)
        inner = hidden.new_empty(*hidden.shape[:-1], 2 * hidden.shape[-1] if training else 0)
        _call(library.forward, weights, hidden, output, inner)
        ctx.library = library
        ctx.save_for_backward(weights, hidden, inner)
        return output

    @staticmethod
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        weights, hidden, inner = ctx.saved_tensors
        d_hidden, d_weights = torch.empty_like(hidden), weights.new_zeros(torch.get_num_threads(), len(weights))
        _call(ctx.library.backward, weights, hidden, inner, d_output.contiguous(), d_hidden, d_weights)
        return None, d_weights.sum(0), d_hidden, None


def _call(function: Any, weights: Tensor, rows: Tensor, *others: Tensor) -> None:
    """An empty tensor's address is null."""
    addresses = [ctypes.c_void_p(tensor.data_ptr()) for tensor in (weights, rows, *others)]
    function(torch.get_num_threads(), len(rows), *addresses)


@cache
def _library(width: int, num_scores: int) -> ctypes.CDLL:
    """Built anew in each process, in seconds, so that machines with different CPUs can share a home folder."""
    compiler = os.environ.get("CXX", "c++")
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "sudoku.so")
        command = [compiler, *FLAGS, f"-DW={width}", f"-DS={num_scores}", "-x", "c++", "-", "-shared", "-o", path]
        try:
            subprocess.run(command, input=SOURCE, text=True, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise ValueError(f"Compiling needs GCC or Clang, as `c++` or in `CXX`; `{compiler}` failed.") from error
        return ctypes.CDLL(path)
