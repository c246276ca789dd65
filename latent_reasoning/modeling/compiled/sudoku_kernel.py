"""Runs `SudokuLayer` on a CPU through its C++ twin.

The layer's matrices are so small that PyTorch spends most of its time moving activations, with `torch.compile` too.
"""

import ctypes
import os
import subprocess
import sys
import tempfile
from functools import cache
from typing import Any

import torch
from torch import Tensor

from latent_reasoning.modeling.compiled.sudoku_source import SOURCE

FLAGS = ["-std=c++17", "-O3", "-march=native", "-ffp-contract=fast", "-fno-math-errno", "-fPIC"]
FLAGS.append("-fopenmp" if sys.platform == "linux" else "-fopenmp-simd")  # Apple's compiler has no OpenMP threads
if torch.backends.cpu.get_cpu_capability() == "AVX512":
    FLAGS.append("-mprefer-vector-width=512")


def suits_kernel(hidden: Tensor) -> bool:
    return hidden.is_cpu and hidden.dtype != torch.float64


def run_sudoku_layer(layer: Any, hidden: Tensor) -> Tensor:
    """`layer(hidden)`, computed in float32. What does not suit the kernel is left to PyTorch."""
    if not suits_kernel(hidden):
        return layer(hidden)
    library = _library(layer.scores.in_features, layer.scores.out_features)
    groups = layer.line.weight, layer.box.weight, layer.cell.weight
    parts = layer.scores.weight, layer.own.weight, layer.own.bias, *groups, layer.down.weight, layer.down.bias
    weights = torch.cat([part.flatten() for part in parts]).float()
    return _Layer.apply(library, weights, hidden.float().contiguous(), torch.is_grad_enabled()).to(hidden.dtype)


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


def _call(function: Any, weights: Tensor, hidden: Tensor, *others: Tensor) -> None:
    """An empty tensor's address is null."""
    addresses = [ctypes.c_void_p(tensor.data_ptr()) for tensor in (weights, hidden, *others)]
    function(torch.get_num_threads(), len(hidden), *addresses)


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
