"""Writes the answer after the thoughts, by the backbone's own `generate`."""

import copy
import math
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig, LogitsProcessor, LogitsProcessorList

from .configuration_atf import THINKING_OPTIONS
from .options import require_int, require_known, require_number
from .row_noise import RowNoise
from .thinking import Context

MAX_RETURN_SEQUENCES = 4096
DEFAULT_MAX_NEW_TOKENS = 256
HOOKS = ("logits_processor", "prefix_allowed_tokens_fn", "stopping_criteria", "streamer", "tokenizer")
TEXT_OPTIONS = [name for name in vars(GenerationConfig()) if not name.startswith(("_", "transformers_"))]
# These options assume that each position is a token, or own the cache. Each is refused unless it has this value.
NEUTRAL_VALUES = {
    "assistant_early_exit": None,
    "cache_config": None,
    "cache_implementation": None,
    "compile_config": None,
    "constraints": None,
    "dola_layers": None,
    "force_words_ids": None,
    "guidance_scale": None,
    "num_beam_groups": None,
    "num_beams": 1,
    "output_attentions": False,
    "output_hidden_states": False,
    "output_logits": False,
    "output_scores": False,
    "penalty_alpha": None,
    "prefill_chunk_size": None,
    "prompt_lookup_num_tokens": None,
    "token_healing": False,
    "use_cache": True,
}


class AnswerWriter:
    """The text options of one `generate` call, checked before any thinking starts."""

    def __init__(self, defaults: GenerationConfig, prompt_width: int, options: dict[str, Any]) -> None:
        options = dict(options)
        if (given_config := options.pop("generation_config", None)) is not None:
            options = {**_set_fields(given_config), **options}
        require_known(options, [*HOOKS, *THINKING_OPTIONS, "seed", *TEXT_OPTIONS])
        for name, neutral in NEUTRAL_VALUES.items():
            if options.get(name) not in (neutral, None):
                raise ValueError(f"`{name}={options[name]!r}` is not supported by a model that thinks in vectors.")
        for bound in ("max", "min"):  # thoughts do not count against a length, so turn it into a number of tokens
            length = options.pop(f"{bound}_length", None)
            if length is not None and options.get(f"{bound}_new_tokens") is None:
                require_int(f"{bound}_length", length, prompt_width + 1 if bound == "max" else 0)
                options[f"{bound}_new_tokens"] = max(length - prompt_width, 0)
        if options.get("max_new_tokens") is None:
            options["max_new_tokens"] = default_max_new_tokens(defaults)
        self.options = {**_set_fields(defaults), **options, **NEUTRAL_VALUES, "max_length": None}
        self.num_samples = self.options.get("num_return_sequences", 1)
        self.wants_dict = self.options.get("return_dict_in_generate")
        self.options.update(num_return_sequences=1, return_dict_in_generate=False)
        self._check_values()

    def _check_values(self) -> None:
        require_int("num_return_sequences", self.num_samples, 1, MAX_RETURN_SEQUENCES)
        require_int("max_new_tokens", self.options["max_new_tokens"], 1)
        for name, high in (("temperature", math.inf), ("repetition_penalty", math.inf), ("top_p", 1), ("min_p", 1)):
            if self.options.get(name) is not None:
                require_number(name, self.options[name], 0, high)
                self.options[name] = float(self.options[name])  # Transformers refuses a temperature of `2`
        for name in ("top_k", "min_new_tokens"):
            if self.options.get(name) is not None:
                require_int(name, self.options[name], 0)
        if self.options.get("do_sample") and self.options.get("temperature") == 0:
            raise ValueError("`temperature` must be above 0 to sample; for greedy text pass `do_sample=False`.")
        if self.options.get("stop_strings") and self.options.get("tokenizer") is None:
            raise ValueError("`stop_strings` needs `tokenizer=` too.")

    def write(
        self, backbone: Any, input_ids: Tensor, attention_mask: Tensor, context: Context, seed: int | None
    ) -> Tensor:
        """The prompt ids followed by the answer ids.

        Given both, Transformers runs the model on `inputs_embeds` and shows `input_ids` to the logits processors,
        stopping criteria and streamer, so these see a plain prompt and answer.
        """
        options = dict(self.options)
        if seed is not None and options.get("do_sample"):
            noise = RowNoise(input_ids, attention_mask, self.num_samples, seed, stream="text")
            options["custom_generate"] = _seeded_sampling(noise, options.get("streamer"))
        return backbone.generate(
            input_ids=input_ids.repeat_interleave(self.num_samples, dim=0),
            inputs_embeds=context.embeds,
            attention_mask=context.attention_mask,
            cache=context.cache,
            **options,
        )


class DrawToken(LogitsProcessor):
    """Draws a token with each row's own noise, by the inverse CDF, and leaves it as the only choice."""

    def __init__(self, noise: RowNoise) -> None:
        self.noise = noise

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        cumulative = scores.double().softmax(-1).cumsum(-1)
        token = torch.searchsorted(cumulative, self.noise.uniform(1) * cumulative[:, -1:], right=True)
        return torch.full_like(scores, -torch.inf).scatter(1, token, 0.0)


def _seeded_sampling(noise: RowNoise, streamer: Any) -> Any:
    """The stock loop with `DrawToken` last. Passed as `logits_processor`, it would run before the temperature."""

    def decode(
        model: Any, input_ids: Tensor, logits_processor: list, generation_config: GenerationConfig, **kwargs: Any
    ) -> Tensor:
        greedy = copy.copy(generation_config)
        greedy.do_sample = False
        processors = LogitsProcessorList([*logits_processor, DrawToken(noise)])
        return model._sample(input_ids, processors, generation_config=greedy, streamer=streamer, **kwargs)

    return decode


def default_max_new_tokens(defaults: GenerationConfig) -> int:
    return defaults.max_new_tokens or DEFAULT_MAX_NEW_TOKENS


def _set_fields(config: GenerationConfig) -> dict[str, Any]:
    return {name: getattr(config, name) for name in TEXT_OPTIONS if getattr(config, name, None) is not None}
