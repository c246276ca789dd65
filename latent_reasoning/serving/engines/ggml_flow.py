"""`FlowHead.sample` as one ggml graph, with its weights in float16.

In torch, a thought's flow steps are hundreds of small calls, which take about as long as llama.cpp's whole backbone.
"""

import threading
import weakref

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from latent_reasoning.modeling.thoughts.atf.thought_heads import TIME_FEATURES, FlowHead
from latent_reasoning.modeling.thoughts.backbone_wrapper import sinusoids
from latent_reasoning.serving.engines.ggml_graphs import IS_AVAILABLE, Graph, Node

MAX_POINTS = 256  # rows × steps. A graph keeps all its values, and with more rows torch's calls are not small.
LAYER_NORM_EPSILON = 1e-5
FLOAT_BYTES = 4


class Layers:
    """The weights and biases of the linear layers that each flow step uses."""

    def __init__(self, head: FlowHead) -> None:
        linears = [head.point_in, *(module for module in head.mlp.modules() if isinstance(module, nn.Linear))]
        self.store = store = Graph(2 * len(linears))
        self.nodes: dict[nn.Module, tuple[Node, Node]] = {
            m: (store.tensor(m.weight.half()), store.tensor(m.bias.float())) for m in linears
        }
        store.build()


class Flow:
    """The graph for one number of rows, number of steps and guidance."""

    def __init__(self, head: FlowHead, layers: Layers, num_rows: int, num_steps: int, guidance: float) -> None:
        self.mlp, self.layers, self.width = head.mlp, layers, head.point_in.out_features
        self.graph = graph = Graph(num_steps * (16 * len(head.mlp.blocks) + 24) + 16)
        self.times = head.time_in(sinusoids(100 * torch.arange(num_steps)[:, None] / num_steps, TIME_FEATURES))
        shares = [1.0] if guidance == 1 else [guidance, 1 - guidance]  # Eq. 9
        self.num_branches = len(shares) * num_rows

        # Each step's modulation has the rows' own, written at each run, and then that of ∅ once for each row.
        empty = head.mlp.modulation(head.no_condition.weight + self.times).flatten(-2).float()
        self.table, self.row_bytes = graph.tensor(empty.expand(-1, self.num_branches, -1)), empty[0].nbytes
        self.conditions = graph.tensor(torch.zeros(num_steps, num_rows, self.width))
        strides = self.row_bytes, self.num_branches * self.row_bytes
        own = graph("view_3d", self.table, empty.shape[-1], num_rows, num_steps, *strides, 0)
        written = graph("cpy", self._linear(head.mlp.modulate, self.conditions), own)

        size = head.point_in.in_features
        self.noise = point = graph.tensor(torch.zeros(num_rows, size))
        for step in range(num_steps):
            velocities = self._velocities(self._linear(head.point_in, point), step)
            for branch, share in enumerate(shares):
                stride = size * FLOAT_BYTES
                velocity = graph("view_2d", velocities, size, num_rows, stride, branch * num_rows * stride)
                point = graph("add", point, graph("scale", velocity, share / num_steps))
        self.thought = point
        graph.build(written, point)

    def run(self, condition: Tensor, noise: Tensor) -> Tensor:
        inputs = {self.conditions: F.silu(condition + self.times), self.noise: noise}
        return self.graph.run(inputs, self.thought, noise.shape)

    def _velocities(self, x: Node, step: int) -> Node:
        """`ModulatedMLP.forward`. ggml repeats an operation's second argument, so `x` spreads over the branches."""
        graph, start = self.graph, step * self.num_branches * self.row_bytes
        offsets = range(start, start + self.row_bytes, self.width * FLOAT_BYTES)
        parts = (graph("view_2d", self.table, self.width, self.num_branches, self.row_bytes, at) for at in offsets)

        def modulated_norm(x: Node) -> Node:
            shift, scale, normed = next(parts), next(parts), graph("norm", x, LAYER_NORM_EPSILON)
            return graph("add", graph("add", graph("mul", scale, normed), normed), shift)

        for block in self.mlp.blocks:
            first, _, second = block.children()
            change = self._linear(second, graph("silu", self._linear(first, modulated_norm(x))))
            x = graph("add", graph("mul", change, next(parts)), x)
        return self._linear(self.mlp.output, modulated_norm(x))

    def _linear(self, layer: nn.Module, x: Node) -> Node:
        weight, bias = self.layers.nodes[layer]
        return self.graph("add", self.graph("mul_mat", weight, x), bias)


class FlowSampler:
    """Keeps a head's weights, as they were at its first use, and its last graph."""

    def __init__(self, head: FlowHead) -> None:
        self.layers, self.lock = Layers(head), threading.Lock()
        self.last: tuple[tuple[int, int, float], Flow] | None = None


SAMPLERS: weakref.WeakKeyDictionary[FlowHead, FlowSampler] = weakref.WeakKeyDictionary()


@torch.no_grad()
def sample(head: FlowHead, state: Tensor, noise: Tensor, num_steps: int, guidance: float) -> Tensor:
    if not (IS_AVAILABLE and state.is_cpu and len(state) * num_steps <= MAX_POINTS):
        return head.sample(state, noise, num_steps, guidance)
    kept, key = SAMPLERS.get(head) or SAMPLERS.setdefault(head, FlowSampler(head)), (len(state), num_steps, guidance)
    with kept.lock:
        if kept.last is None or kept.last[0] != key:
            kept.last = key, Flow(head, kept.layers, *key)
        return kept.last[1].run(head.state_in(state), noise)
