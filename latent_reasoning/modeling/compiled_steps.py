"""The steps of `compile=True`: one compiled graph on a static cache, for thoughts and answer tokens alike."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import AttentionInterface, AttentionMaskInterface, Cache
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer, StaticLayer
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from .compilation import ThinProducts, compiled, let_vary
from .steps import AppendingLayer, Steps

ATTENTION = "one_query"
MIN_CAPACITY = 256
# A CUDA graph is bound to its tensors' addresses, so a backbone keeps its last static cache for the next call.
KEPT_CACHES: weakref.WeakKeyDictionary[Any, list[Tensor]] = weakref.WeakKeyDictionary()


class CompiledSteps(Steps):
    """Prefills as `Steps` does, and then moves to a static cache with room for `max_length` positions.

    Layers with a sliding window keep every position too, and the backbone's mask hides the old ones.
    """

    def __init__(self, backbone: Any, max_length: int) -> None:
        super().__init__(backbone)
        plain = (AppendingLayer, DynamicLayer, DynamicSlidingWindowLayer)
        if not backbone._can_compile_fullgraph or any(type(layer) not in plain for layer in self.cache.layers):
            raise ValueError(
                f"`compile` needs a backbone that takes a static cache; {type(backbone).__name__} does not."
            )
        self.cache.layers = [AppendingLayer() for _ in self.cache.layers]
        # Always one position more than is used: a view of the whole cache would be contiguous, and so a new graph.
        self.capacity = max(MIN_CAPACITY, 2 ** max_length.bit_length())
        self.static: list[Tensor] = []

    def __call__(self, embeds: Tensor, mask: Tensor, with_logits: bool = True) -> tuple[Tensor, Tensor | None]:
        if self.cache.get_seq_length() == 0 and not self.static:
            return super().__call__(embeds, mask, with_logits)
        if not self.static:
            self._move_to_static_cache()
        position = mask.new_full((1,), mask.shape[1] - 1, dtype=torch.long)
        if mask.is_cuda:  # a CPU attends to the filled part alone
            mask = F.pad(mask, (0, self.static[0].shape[2] - mask.shape[1]))
        embeds = embeds.clone(memory_format=torch.contiguous_format)
        inputs = let_vary(embeds, 0), let_vary(mask.bool(), 0, 1), position, self.static
        with _one_query_attention(self.backbone):
            return compiled(_step, embeds.device.type)(self.backbone, *inputs)

    def entries(self) -> list[Tensor]:
        return self.static or super().entries()

    def _move_to_static_cache(self) -> None:
        filled, kept = self.entries(), KEPT_CACHES.pop(self.backbone, [])
        if kept and _fits(kept[0], filled[0], self.capacity):
            self.static = [entries.zero_() for entries in kept]
        else:
            del kept
            self.static = [_allocate(entries, self.capacity) for entries in filled]
        for static, entries in zip(self.static, filled, strict=True):
            static[:, :, : entries.shape[2]] = entries
        self.cache.layers = []
        if filled[0].is_cuda:
            KEPT_CACHES[self.backbone] = self.static


class WindowLayer(StaticLayer):
    """Lives for one step: writes at `position`, and shows the first `window` positions."""

    def __init__(self, keys: Tensor, values: Tensor, position: Tensor, window: int) -> None:
        self.keys, self.values, self.position, self.max_cache_len = keys, values, position, window
        self.cumulative_length, self.is_initialized = position[0], True

    def update(self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
        self.keys.index_copy_(2, self.position, key_states.to(self.keys.dtype))
        self.values.index_copy_(2, self.position, value_states.to(self.values.dtype))
        return self.keys[:, :, : self.max_cache_len], self.values[:, :, : self.max_cache_len]


def _step(backbone: Any, embeds: Tensor, mask: Tensor, position: Tensor, static: list[Tensor]) -> tuple[Tensor, Tensor]:
    layers = [WindowLayer(static[i], static[i + 1], position, mask.shape[1]) for i in range(0, len(static), 2)]
    with ThinProducts(as_loops=embeds.shape[0] == 1):
        outputs = backbone(
            inputs_embeds=embeds,
            attention_mask=mask,
            position_ids=mask.sum(1, keepdim=True) - 1,
            cache=Cache(layers=layers),
            use_cache=True,
            output_hidden_states=True,
        )
    return outputs.hidden_states[-1][:, -1], outputs.logits[:, -1].float()


def _attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, **options: Any
) -> tuple[Tensor, None]:
    """The heads that share a key act as its queries. Compiled, stock SDPA copies the cache for each of them."""
    rows, heads, _, size = query.shape
    grouped = query.reshape(rows, key.shape[1], -1, size)
    attended, _ = sdpa_attention_forward(None, grouped, key, value, mask, **{**options, "is_causal": False})
    return attended.transpose(1, 2).reshape(rows, 1, heads, -1), None


@contextmanager
def _one_query_attention(backbone: Any) -> Iterator[None]:
    """Also in place of flash attention, which cannot read a static cache."""
    config, usual = backbone.config, backbone.config._attn_implementation
    if backbone._supports_attention_backend and backbone._supports_sdpa and usual != "eager":
        config._attn_implementation = ATTENTION
    elif usual != "sdpa":
        config._attn_implementation = "eager"
    try:
        yield
    finally:
        config._attn_implementation = usual


def _allocate(like: Tensor, capacity: int) -> Tensor:
    """A CPU never reads the unfilled part, and so need not touch its memory."""
    shape = (*like.shape[:2], capacity, like.shape[3])
    if not like.is_cuda:
        return let_vary(like.new_empty(shape), 0, 2)
    entries = like.new_zeros(shape)
    torch._dynamo.mark_static_address(entries)
    return entries


def _fits(kept: Tensor, like: Tensor, capacity: int) -> bool:
    return (len(kept), kept.dtype, kept.device) == (len(like), like.dtype, like.device) and kept.shape[2] >= capacity


AttentionInterface.register(ATTENTION, _attend)
AttentionMaskInterface.register(ATTENTION, sdpa_mask)
