"""Writes the answer after the thoughts, by the backbone's own `generate`."""

import copy
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig, LogitsProcessor, LogitsProcessorList

from .configuration_atf import THINKING_OPTIONS
from .options import require_int, require_known
from .row_noise import RowNoise
from .thinking import Context

MAX_RETURN_SEQUENCES = 4096
DEFAULT_MAX_NEW_TOKENS = 256
HOOKS = ("logits_processor", "prefix_allowed_tokens_fn", "stopping_criteria", "streamer", "tokenizer")
# These options assume that each position is a token, or own the cache. Each is refused unless it has this value.
NEUTRAL_VALUES = {
    "assistant_early_exit": None,
    "cache_config": None,
    "cache_implementation": None,
    "compile_config": None,
    "constraints": None,
    "dola_layers": None,
    "force_words_ids": None,
    "guidance_scale": 1,
    "num_beam_groups": 1,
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
        options = {name: value for name, value in options.items() if value is not None}
        if "generation_config" in options:
            options = {**_set_fields(options.pop("generation_config")), **options}
        require_known(options, [*HOOKS, *THINKING_OPTIONS, "seed", *vars(GenerationConfig())])
        for name, neutral in NEUTRAL_VALUES.items():
            if options.get(name, neutral) != neutral:
                raise ValueError(f"`{name}={options[name]!r}` is not supported by a model that thinks in vectors.")
        self.hooks = {name: options.pop(name) for name in HOOKS if name in options}
        for bound in ("max", "min"):  # thoughts do not count against a length, so turn it into a number of tokens
            if (length := options.pop(f"{bound}_length", None)) is not None:
                options.setdefault(f"{bound}_new_tokens", max(length - prompt_width, 0))
        fields = {"max_new_tokens": DEFAULT_MAX_NEW_TOKENS, **_set_fields(defaults), **options}
        self.num_samples = fields.pop("num_return_sequences", 1)
        self.wants_dict = fields.pop("return_dict_in_generate", False)
        require_int("num_return_sequences", self.num_samples, 1, MAX_RETURN_SEQUENCES)
        require_int("max_new_tokens", fields["max_new_tokens"], 1)
        if fields.get("do_sample") and not fields.get("temperature", 1) > 0:
            raise ValueError("`temperature` must be above 0 to sample; for greedy text pass `do_sample=False`.")
        if "stop_strings" in fields and "tokenizer" not in self.hooks:
            raise ValueError("`stop_strings` needs `tokenizer=` too.")
        unused = (*NEUTRAL_VALUES, "max_length", "min_length")
        self.config = GenerationConfig(**{name: value for name, value in fields.items() if name not in unused})
        self.config.use_cache = True

    def write(
        self, backbone: Any, input_ids: Tensor, attention_mask: Tensor, context: Context, seed: int | None
    ) -> Tensor:
        """The prompt ids followed by the answer ids.

        Given both, Transformers runs the model on `inputs_embeds` and shows `input_ids` to the logits processors,
        stopping criteria and streamer, so these see a plain prompt and answer.
        """
        hooks = dict(self.hooks)
        if seed is not None and self.config.do_sample:
            noise = RowNoise(input_ids, attention_mask, self.num_samples, seed, stream="text")
            hooks["custom_generate"] = _seeded_sampling(noise, hooks.get("streamer"))
        return backbone.generate(
            input_ids=input_ids.repeat_interleave(self.num_samples, dim=0),
            inputs_embeds=context.embeds,
            attention_mask=context.attention_mask,
            cache=context.cache,
            generation_config=self.config,
            **hooks,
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


def _set_fields(config: GenerationConfig) -> dict[str, Any]:
    fields = {name: value for name, value in vars(config).items() if value is not None and not name.startswith("_")}
    fields.pop("transformers_version", None)
    return fields
