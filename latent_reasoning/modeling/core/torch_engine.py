"""The default engine: the backbone's plain forward, with a cache."""

import functools
import inspect
import weakref
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import Cache, DynamicLayer, PreTrainedModel
from transformers.utils import ModelOutput

from latent_reasoning.modeling.core.engine import Engine, Step
from latent_reasoning.modeling.core.portable import attention_of
from latent_reasoning.modeling.core.prompts import align_right

MIN_ROOM = 32
# What another engine keeps for a backbone from one call to the next. A call on this one frees it.
KEPT_CACHES: weakref.WeakKeyDictionary[PreTrainedModel, list[Tensor]] = weakref.WeakKeyDictionary()
_signature = functools.cache(inspect.signature)


class AppendingLayer(DynamicLayer):
    """Writes each step into room kept at its end. The stock layer copies all that it holds at every step."""

    keys: Tensor
    values: Tensor
    _rooms: tuple[Tensor, ...] = ()

    def update(self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
        device = key_states.device.type
        if torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device):  # or each step casts it all
            key_states, value_states = (x.to(torch.get_autocast_dtype(device)) for x in (key_states, value_states))
        start = self.get_seq_length()
        if start == 0:
            return super().update(key_states, value_states, *args, **kwargs)
        end = start + key_states.shape[-2]
        # Reordering the cache replaces `keys`, which then lie in no room.
        if not self._rooms or self.keys.data_ptr() != self._rooms[0].data_ptr() or end > self._rooms[0].shape[-2]:
            self._rooms = tuple(_with_room(held, end + max(end // 4, MIN_ROOM)) for held in (self.keys, self.values))
        self.keys, self.values = (room[..., :end, :] for room in self._rooms)
        self.keys[..., start:, :], self.values[..., start:, :] = key_states, value_states
        return self.keys, self.values


class TorchEngine(Engine):
    """All rows take every step. What a row that was left out then holds is removed before it goes on."""

    def __enter__(self) -> Self:
        KEPT_CACHES.pop(self.backbone, None)
        return self

    def prefill(self, embeds: Tensor, mask: Tensor, state: bool = True, logits: bool = True) -> Step:
        self._fed, self._mask, self._is_padded = [embeds], mask, not mask.all()
        self._used: Tensor | None = None  # the mask without the positions of rows that were left out, if any were
        outputs = call_backbone(self.backbone, **self._inputs(embeds, state, logits), cache=self._empty_cache())
        if outputs.get("cache") is None:
            raise ValueError(f"{type(self.backbone).__name__} keeps no Transformers cache, which generation needs.")
        self._cache = outputs.cache
        for index, layer in enumerate(self._cache.layers if isinstance(self._cache, Cache) else []):
            if type(layer) is DynamicLayer and layer.get_seq_length():
                self._cache.layers[index] = AppendingLayer()
                self._cache.layers[index].update(layer.keys, layer.values)
        return _last_position(outputs, embeds, state, logits)

    def step(self, embeds: Tensor, active: Tensor | None = None, state: bool = True, logits: bool = True) -> Step:
        if active is not None:
            self._used = torch.cat([self._mask if self._used is None else self._used, active[:, None]], dim=1)
        elif self._used is not None and not self._close_holes(self._used):
            held, mask = self.context()
            return self.prefill(torch.cat([held, embeds], dim=1), F.pad(mask, (0, 1), value=1), state, logits)
        self._fed.append(embeds)
        self._mask = F.pad(self._mask, (0, 1), value=1)
        return self._run_step(embeds, state, logits)

    def step_tokens(self, tokens: Tensor) -> Tensor:
        """As stock `generate` feeds them, since some backbones need a token's id, or inputs of their own."""
        self._mask = F.pad(self._mask, (0, 1), value=1)
        inputs = self._inputs(tokens, state=False, logits=True)
        inputs = self.backbone.prepare_inputs_for_generation(**inputs, cache=self._cache)
        outputs = call_backbone(self.backbone, **inputs | self._step_mask())
        return _last_position(outputs, tokens, state=False, logits=True).logits

    def fork(self, rows: Tensor) -> None:
        self._cache.reorder_cache(rows)
        self._fed, self._mask = [torch.cat(self._fed, dim=1)[rows]], self._mask[rows]
        self._used = None if self._used is None else self._used[rows]

    def context(self) -> tuple[Tensor, Tensor]:
        """Each row's embeddings before any answer, left-padded, and their mask: all that another runner needs."""
        return align_right(torch.cat(self._fed, dim=1), self._mask if self._used is None else self._used)

    def _empty_cache(self) -> Cache | None:
        """None lets the backbone make the kind that it needs."""
        return None

    def _run_step(self, embeds: Tensor, state: bool, logits: bool) -> Step:
        inputs = self._inputs(embeds, state, logits) | self._step_mask()
        return _last_position(call_backbone(self.backbone, **inputs, cache=self._cache), embeds, state, logits)

    def _step_mask(self) -> dict[str, Tensor]:
        """SDPA's own mask, where every layer sees all positions. To make it, Transformers would wait for the device."""
        takes_it = self.backbone.is_backend_compatible() and attention_of(self.backbone.config) == "sdpa"
        if self._is_padded and takes_it and all(type(layer) is AppendingLayer for layer in self._cache.layers):
            return {"attention_mask": self._mask[:, None, None].bool()}
        return {}

    def _inputs(self, fed: Tensor, state: bool, logits: bool) -> dict[str, Any]:
        return {
            "inputs_embeds" if fed.is_floating_point() else "input_ids": fed,
            "attention_mask": self._mask if self._is_padded else None,
            "position_ids": positions(self._mask)[:, -fed.shape[1] :],
            "logits_to_keep": 1 if logits else torch.arange(0),
            "output_hidden_states": [-1] if state else False,
            "use_cache": True,
        }

    def _close_holes(self, used: Tensor) -> bool:
        """Moves each row's `used` entries to the right end of the cache, and says whether that was possible.

        Masked holes between the thoughts and the answer would count towards a sliding window or an ALiBi distance.
        Sliding and recurrent layers have overwritten what a row that stopped early needs, so they cannot be mended.
        """
        if not used[:, -1].all():
            if any(type(layer) is not AppendingLayer for layer in self._cache.layers):
                return False
            order = used.argsort(dim=1, stable=True)[:, None, :, None]
            for entries in self._entries():
                held = entries[:, :, : used.shape[1]]
                held.copy_(held.take_along_dim(order.to(held.device), dim=2))
            embeds, self._mask = self.context()
            self._fed, self._is_padded = [embeds], True
        self._used = None
        return True

    def _entries(self) -> list[Tensor]:
        """Each layer's keys and values in turn, `[rows, heads, positions, head size]`."""
        return [entries for layer in self._cache.layers for entries in (layer.keys, layer.values)]


def call_backbone(backbone: PreTrainedModel, **inputs: Any) -> ModelOutput:
    """Its forward, without the `position_ids` or `logits_to_keep` that some backbones do not take."""
    for name in ("position_ids", "logits_to_keep"):
        if not takes(backbone, name):
            inputs.pop(name, None)
    return backbone(**inputs)


def takes(backbone: PreTrainedModel, argument: str) -> bool:
    return argument in _signature(type(backbone).forward).parameters


def positions(mask: Tensor) -> Tensor:
    """Padding takes up no position."""
    return (mask.cumsum(1) - 1).clamp(min=0)


def _last_position(outputs: ModelOutput, fed: Tensor, state: bool, logits: bool) -> Step:
    """With a `device_map`, the last layer may lie on another device than the first."""
    nothing = fed.new_empty(len(fed), 0)
    return Step(
        outputs.hidden_states[-1][:, -1].to(fed.device) if state else nothing,
        outputs.logits[:, -1].to(fed.device, torch.float32, copy=True) if logits else nothing,
    )


def _with_room(held: Tensor, length: int) -> Tensor:
    room = held.new_empty(*held.shape[:-2], length, held.shape[-1])
    room[..., : held.shape[-2], :] = held
    return room
