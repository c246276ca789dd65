"""Graphs on the CPU in ggml, the tensor library inside llama.cpp. Its shapes are torch's in reverse."""

import ctypes
import weakref
from ctypes import c_bool, c_float, c_int, c_int64, c_size_t, c_void_p
from typing import Any

import torch
from torch import Tensor

from latent_reasoning.serving.engines.llama_cpp_library import LIBRARY

Node = int  # the address of a ggml tensor
TYPES = {torch.float32: 0, torch.float16: 1}


class InitOptions(ctypes.Structure):
    _fields_ = [("mem_size", c_size_t), ("mem_buffer", c_void_p), ("no_alloc", c_bool)]


P = c_void_p
SIGNATURES: dict[str, tuple[Any, ...]] = {  # the result's type, and then the arguments'
    **dict.fromkeys(("add", "cpy", "mul", "mul_mat"), (P, P, P, P)),
    **dict.fromkeys(("norm", "scale"), (P, P, P, c_float)),
    **dict.fromkeys(("backend_buffer_free", "backend_free", "free"), (None, P)),
    **dict.fromkeys(("backend_tensor_get", "backend_tensor_set"), (None, P, P, c_size_t, c_size_t)),
    "backend_alloc_ctx_tensors": (P, P, P),
    "backend_cpu_init": (P,),
    "backend_cpu_set_n_threads": (None, P, c_int),
    "backend_graph_compute": (c_int, P, P),
    "build_forward_expand": (None, P, P),
    "graph_overhead_custom": (c_size_t, c_size_t, c_bool),
    "init": (P, InitOptions),
    "new_graph_custom": (P, P, c_size_t, c_bool),
    "new_tensor_2d": (P, P, c_int, c_int64, c_int64),
    "silu": (P, P, P),
    "tensor_overhead": (c_size_t,),
    "view_2d": (P, P, P, c_int64, c_int64, c_size_t, c_size_t),
    "view_3d": (P, P, P, c_int64, c_int64, c_int64, c_size_t, c_size_t, c_size_t),
}
# Some builds load their CPU code as a plug-in, and Windows does not look into a library's dependencies.
IS_AVAILABLE = all(hasattr(LIBRARY, f"ggml_{name}") for name in SIGNATURES)
ggml: dict[str, Any] = {
    name: ctypes.CFUNCTYPE(*types)((f"ggml_{name}", LIBRARY)) for name, types in SIGNATURES.items() if IS_AVAILABLE
}


class Graph:
    """Describe at most `max_nodes` tensors, `build` them, and then `run` it, in one thread at a time."""

    def __init__(self, max_nodes: int) -> None:
        size = max_nodes * ggml["tensor_overhead"]() + ggml["graph_overhead_custom"](max_nodes, False)
        self._context, self._backend = ggml["init"](InitOptions(size, None, True)), ggml["backend_cpu_init"]()
        self._graph = ggml["new_graph_custom"](self._context, max_nodes, False)
        self._values: dict[Node, Tensor] = {}
        self._free_later("free", self._context)
        self._free_later("backend_free", self._backend)

    def __call__(self, operation: str, *arguments: float) -> Node:
        return ggml[operation](self._context, *arguments)

    def tensor(self, values: Tensor) -> Node:
        """A matrix that starts with these values. All but the last dimension become its rows."""
        node = self("new_tensor_2d", TYPES[values.dtype], values.shape[-1], values.numel() // values.shape[-1])
        self._values[node] = values
        return node

    def build(self, *results: Node) -> None:
        """The `results` will be computed in this order."""
        for node in results:
            ggml["build_forward_expand"](self._graph, node)
        if not (buffer := ggml["backend_alloc_ctx_tensors"](self._context, self._backend)):
            raise MemoryError("ggml could not allocate a graph.")
        self._free_later("backend_buffer_free", buffer)
        while self._values:
            _set(*self._values.popitem())

    def run(self, inputs: dict[Node, Tensor], result: Node, shape: torch.Size) -> Tensor:
        for node, values in inputs.items():
            _set(node, values.float())
        ggml["backend_cpu_set_n_threads"](self._backend, torch.get_num_threads())
        if status := ggml["backend_graph_compute"](self._backend, self._graph):
            raise RuntimeError(f"ggml could not run a graph (status {status}).")
        output = torch.empty(shape, dtype=torch.float32, device="cpu")
        ggml["backend_tensor_get"](result, output.data_ptr(), 0, output.nbytes)
        return output

    def _free_later(self, function: str, pointer: int) -> None:
        weakref.finalize(self, ggml[function], pointer).atexit = False


def _set(node: Node, values: Tensor) -> None:
    values = values.contiguous()
    ggml["backend_tensor_set"](node, values.data_ptr(), 0, values.nbytes)
