"""Thinking at inference (ATF, section 3.3): sample a thought, feed it back, and stop by the margin rule."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import Cache, DynamicCache
from transformers.cache_utils import DynamicLayer

from .configuration_atf import ThinkingOptions
from .row_noise import RowNoise


@dataclass
class Context:
    """What an answer follows: the prompt, `<latent>`, the thoughts and `</latent>`, left-padded.

    If there is a `cache`, it holds every position but the last, and only the last of `embeds` is read.
    """

    embeds: Tensor  # [rows, L, d]
    attention_mask: Tensor  # [rows, L]
    thoughts: Tensor  # [rows, T, latent_dim], zero past a row's own count
    num_thoughts: Tensor  # [rows]
    cache: Cache | None = None

    def repeated(self, count: int) -> "Context":
        """Each row `count` times, for answers that share their thoughts. The cache is changed in place."""
        rows = torch.arange(len(self.embeds), device=self.embeds.device).repeat_interleave(count)
        embeds = (
            self.embeds[rows] if self.cache is None else self.embeds[rows, -1:].expand(-1, self.embeds.shape[1], -1)
        )
        if self.cache is not None and count > 1:
            self.cache.reorder_cache(rows)
        return Context(embeds, self.attention_mask[rows], self.thoughts[rows], self.num_thoughts[rows], self.cache)


def think(
    model: Any,
    input_ids: Tensor,
    attention_mask: Tensor,
    num_samples: int,
    options: ThinkingOptions,
    seed: int | None,
    sample: Callable[[Tensor, Tensor, int, float], Tensor] | None = None,
) -> Context:
    """One prefill for each prompt, shared by its samples, and then one backbone step for each thought.

    A row that has stopped keeps stepping with the rest; what it produces from then on is masked out at the end.
    `sample` stands in for the head's own.
    """
    sample = sample or model.thought_head.sample
    noise = RowNoise(input_ids, attention_mask, num_samples, seed, stream="thoughts")
    prompt_embeds, prompt_mask = _open(model, input_ids, attention_mask)
    cache = DynamicCache(config=model.backbone.config)
    state, stops = _step(model, prompt_embeds, prompt_mask, cache, 0, options)
    rows = torch.arange(len(input_ids), device=input_ids.device).repeat_interleave(num_samples)
    if num_samples > 1:
        cache.reorder_cache(rows)
    state, mask = state[rows], prompt_mask[rows]
    stops = None if stops is None else stops[rows]
    thinking = torch.ones_like(rows, dtype=torch.bool)
    num_thoughts = torch.zeros_like(rows)
    thoughts = [state.new_zeros(len(rows), 0, model.config.latent_dim)]
    for count in range(1, options.max_thoughts + 1):
        if stops is not None and not (thinking := thinking & ~stops).any():
            break
        start = noise.normal(model.config.latent_dim)
        thought = sample(state, start, options.num_flow_steps, options.thought_guidance)[:, None]
        thoughts.append(model.denormalize(thought) * thinking[:, None, None])
        num_thoughts += thinking
        mask = F.pad(mask, (0, 1), value=1)
        state, stops = _step(model, model.embed_thoughts(thought), mask, cache, count, options)
    all_thoughts = torch.cat(thoughts, dim=1)
    used = torch.cat([prompt_mask[rows], _first(num_thoughts, all_thoughts.shape[1])], dim=1)
    if not _close_holes(cache, used):
        return given_thoughts(model, input_ids[rows], attention_mask[rows], all_thoughts, num_thoughts)
    mask = F.pad(used.sort(dim=1).values, (0, 1), value=1)
    closing = _marker(model, model.config.end_latent_token_id, len(rows))
    return Context(closing.expand(-1, mask.shape[1], -1), mask, all_thoughts, num_thoughts, cache)


def given_thoughts(
    model: Any, input_ids: Tensor, attention_mask: Tensor, thoughts: Tensor, num_thoughts: Tensor
) -> Context:
    """The context for thoughts that are already known. It has no cache, so the answer starts with a prefill."""
    prompt_embeds, prompt_mask = _open(model, input_ids, attention_mask)
    closing = _marker(model, model.config.end_latent_token_id, len(input_ids))
    embeds = torch.cat([prompt_embeds, model.embed_thoughts(model.normalize(thoughts)), closing], dim=1)
    used = _first(num_thoughts, thoughts.shape[1])
    embeds, mask = _pad_left(embeds, F.pad(torch.cat([prompt_mask, used], dim=1), (0, 1), value=1))
    return Context(embeds, mask, thoughts * used[..., None], num_thoughts)


def stop_lead(logits: Tensor, end_latent_token_id: int) -> Tensor:
    """How far the logit of `</latent>` lies above that of every other token."""
    others = logits.clone()
    others[:, end_latent_token_id] = -torch.inf
    return logits[:, end_latent_token_id] - others.amax(-1)


def _step(
    model: Any, embeds: Tensor, mask: Tensor, cache: Cache, count: int, options: ThinkingOptions
) -> tuple[Tensor, Tensor | None]:
    """The state after `count` thoughts and, if the stop is checked now, which rows stop."""
    checked = options.checks_stop(count)
    logits_at = torch.zeros(embeds.shape[:2], dtype=torch.bool, device=embeds.device)
    logits_at[:, -1] = checked
    states, logits = model.run_backbone(embeds, logits_at, mask, cache)
    state = model.head_input(states[:, -1])
    return state, stop_lead(logits, model.config.end_latent_token_id) > options.stop_margin if checked else None


def _close_holes(cache: Cache, used: Tensor) -> bool:
    """Moves each row's `used` entries to the right end of the cache, and says whether that was possible.

    Masked holes between the thoughts and the answer would count towards a sliding window or an ALiBi distance.
    Sliding and recurrent layers have overwritten what a row that stopped early needs, so they cannot be mended.
    """
    if used[:, -1].all():
        return True
    if any(type(layer) is not DynamicLayer for layer in cache.layers):
        return False
    order = used.argsort(dim=1, stable=True)[:, None, :, None]
    for layer in cache.layers:
        layer.keys = layer.keys.take_along_dim(order.to(layer.keys.device), dim=2)
        layer.values = layer.values.take_along_dim(order.to(layer.values.device), dim=2)
    return True


def _open(model: Any, input_ids: Tensor, attention_mask: Tensor) -> tuple[Tensor, Tensor]:
    opening = _marker(model, model.config.latent_token_id, len(input_ids))
    embeds = torch.cat([model.get_input_embeddings()(input_ids), opening], dim=1)
    return _pad_left(embeds, F.pad(attention_mask, (0, 1), value=1))


def _marker(model: Any, token_id: int, num_rows: int) -> Tensor:
    return model.get_input_embeddings()(torch.full((num_rows, 1), token_id, device=model.device))


def _pad_left(embeds: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    mask, order = mask.sort(dim=1, stable=True)
    return embeds.take_along_dim(order[..., None], dim=1), mask


def _first(counts: Tensor, width: int) -> Tensor:
    return (torch.arange(width, device=counts.device) < counts[:, None]).long()
