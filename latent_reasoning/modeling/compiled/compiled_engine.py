"""`engine="compiled"`: one compiled graph on a static cache, for thoughts and answer tokens alike."""

import threading
from collections.abc import Callable
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AttentionInterface, AttentionMaskInterface, Cache, DynamicCache, PreTrainedModel
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer, StaticLayer
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from latent_reasoning.modeling.compiled.compilation import compiled, has_fixed_sizes, let_vary, using_attention
from latent_reasoning.modeling.core.engine import Engine, Step
from latent_reasoning.modeling.core.torch_engine import KEPT_CACHES, AppendingLayer, TorchEngine

ATTENTION = "one_query"
CAPACITY_STEP = 512
ONE_CALL_AT_A_TIME = threading.RLock()


class CompiledEngine(TorchEngine):
    """Prefills as the plain engine does, and then moves to a static cache with room for `max_length` positions.

    Layers with a sliding window keep every position too, and the backbone's mask hides the old ones.
    A CUDA graph is bound to its tensors' addresses, so a backbone keeps its last static cache for the next call.
    """

    drops_rows = False  # each number of rows would be a new CUDA graph

    def __init__(self, backbone: PreTrainedModel, max_length: int) -> None:
        super().__init__(backbone, max_length)
        kinds = {type(layer) for layer in DynamicCache(config=backbone.config).layers}
        if not backbone._can_compile_fullgraph or kinds - {DynamicLayer, DynamicSlidingWindowLayer}:
            name = type(backbone).__name__
            raise ValueError(f"`compile` needs a backbone that takes a static cache; {name} does not.")
        if len({weight.device for weight in backbone.parameters()}) > 1:
            raise ValueError("`compile` needs the whole backbone on one device: load it without a `device_map`.")
        # Always one position more than is used: a view of the whole cache would be contiguous, and so a new graph.
        self._capacity = (max_length // CAPACITY_STEP + 1) * CAPACITY_STEP
        self._static: list[Tensor] = []

    def __enter__(self) -> Self:
        ONE_CALL_AT_A_TIME.acquire()
        return self

    def __exit__(self, *error: object) -> None:
        if self._static and has_fixed_sizes(self._static[0]):
            KEPT_CACHES[self.backbone] = self._static
        ONE_CALL_AT_A_TIME.release()

    def prefill(self, embeds: Tensor, mask: Tensor, state: bool = True, logits: bool = True) -> Step:
        """Always with the state: the first call that asks for it installs hooks, which a compiled step cannot do."""
        return super().prefill(embeds, mask, True, logits)

    def step_tokens(self, tokens: Tensor) -> Tensor:
        return Engine.step_tokens(self, tokens)

    def fork(self, rows: Tensor) -> None:
        super().fork(rows)
        if self._static:
            self._move_to_static_cache([entries[rows, :, : self._mask.shape[1]] for entries in self._static])

    def tune(self, function: Callable[..., Tensor]) -> Callable[..., Tensor]:
        return tuned(function)

    def _empty_cache(self) -> Cache:
        self._static = []
        cache = DynamicCache(config=self.backbone.config)
        cache.layers = [AppendingLayer() for _ in cache.layers]
        return cache

    def _run_step(self, embeds: Tensor, state: bool, logits: bool) -> Step:
        if not self._static:
            self._move_to_static_cache(self._entries())
        mask = self._mask
        position = mask.new_full((1,), mask.shape[1] - 1, dtype=torch.long)
        if has_fixed_sizes(mask):  # a CPU attends to the filled part alone
            mask = F.pad(mask, (0, self._static[0].shape[2] - mask.shape[1]))
        embeds = embeds.clone(memory_format=torch.contiguous_format)
        inputs = let_vary(embeds, 0), let_vary(mask.bool(), 0, 1), position, self._static
        with using_attention(self.backbone.config, _attention_for(self.backbone)):
            return Step(*compiled(_step, embeds.device.type)(self.backbone, *inputs))

    def _entries(self) -> list[Tensor]:
        return self._static or super()._entries()

    def _move_to_static_cache(self, filled: list[Tensor]) -> None:
        kept = KEPT_CACHES.pop(self.backbone, [])
        if kept and _fits(kept[0], filled[0], self._capacity):
            self._static = [entries.zero_() for entries in kept]
        else:
            del kept
            self._static = [_allocate(entries, self._capacity) for entries in filled]
        for static, entries in zip(self._static, filled, strict=True):
            static[:, :, : entries.shape[2]] = entries
        self._cache.layers = []


class WindowLayer(StaticLayer):
    """Lives for one step: writes at `position`, and shows the first `window` positions."""

    def __init__(self, keys: Tensor, values: Tensor, position: Tensor, window: int) -> None:
        self.keys, self.values, self.position, self.max_cache_len = keys, values, position, window
        self.cumulative_length, self.is_initialized = position[0], True

    def update(self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
        self.keys.index_copy_(2, self.position, key_states.to(self.keys.dtype))
        self.values.index_copy_(2, self.position, value_states.to(self.values.dtype))
        return self.keys[:, :, : self.max_cache_len], self.values[:, :, : self.max_cache_len]


def _step(
    backbone: PreTrainedModel, embeds: Tensor, mask: Tensor, position: Tensor, static: list[Tensor]
) -> tuple[Tensor, Tensor]:
    layers = [WindowLayer(static[i], static[i + 1], position, mask.shape[1]) for i in range(0, len(static), 2)]
    outputs = backbone(
        inputs_embeds=embeds,
        attention_mask=mask,
        position_ids=mask.sum(1, keepdim=True) - 1,
        cache=Cache(layers=layers),
        use_cache=True,
        output_hidden_states=True,
    )
    return outputs.hidden_states[-1][:, -1], outputs.logits[:, -1].float()


def tuned(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Compiled once for any number of rows, which are the first dimension of each tensor that it takes."""

    def run(rows: Tensor, *args: Any) -> Tensor:
        inputs = (let_vary(arg.detach(), 0) if isinstance(arg, Tensor) else arg for arg in (rows, *args))
        return compiled(_call, rows.device.type)(function, *inputs)

    return run


def _call(function: Callable[..., Tensor], *args: Any) -> Tensor:
    """One compiled function for all, so that none keeps a model alive."""
    return function(*args)


def _attend(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, **options: Any
) -> tuple[Tensor, None]:
    """The heads that share a key act as its queries. Compiled, stock SDPA copies the cache for each of them."""
    rows, heads, length, size = query.shape
    if length > 1:  # another thread's plain call
        return sdpa_attention_forward(module, query, key, value, mask, **options)
    grouped = query.reshape(rows, key.shape[1], -1, size)
    attended, _ = sdpa_attention_forward(None, grouped, key, value, mask, **{**options, "is_causal": False})
    return attended.transpose(1, 2).reshape(rows, 1, heads, -1), None


def _attention_for(backbone: PreTrainedModel) -> str:
    """Never flash attention, which cannot read a static cache."""
    usual = backbone.config._attn_implementation
    if backbone._supports_attention_backend and backbone._supports_sdpa and usual != "eager":
        return ATTENTION
    return "sdpa" if usual == "sdpa" else "eager"


def _allocate(like: Tensor, capacity: int) -> Tensor:
    """A CPU never reads the unfilled part, and so need not touch its memory."""
    shape = (*like.shape[:2], capacity, like.shape[3])
    if not has_fixed_sizes(like):
        return let_vary(like.new_empty(shape), 0, 2)
    entries = like.new_zeros(shape)
    torch._dynamo.mark_static_address(entries)
    return entries


def _fits(kept: Tensor, like: Tensor, capacity: int) -> bool:
    """Each step attends over the whole cache, so one that is far too large is not kept."""
    kinds = [(len(entries), entries.dtype, entries.device, entries.is_inference()) for entries in (kept, like)]
    return kinds[0] == kinds[1] and capacity <= kept.shape[2] <= 2 * capacity


AttentionInterface.register(ATTENTION, _attend)
AttentionMaskInterface.register(ATTENTION, sdpa_mask)
