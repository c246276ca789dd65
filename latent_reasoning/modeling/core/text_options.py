"""The options of an answer's text, checked before anything runs."""

import itertools
import math
from collections.abc import Callable, Collection, Sequence
from typing import Any

from transformers import GenerationConfig, PreTrainedTokenizerBase

from latent_reasoning.modeling.core.options import MAX_SAMPLES, require_flag, require_int, require_known, require_number

DEFAULT_MAX_NEW_TOKENS = 256
EXTREME_TEMPERATURE = 1e30  # at this, or its inverse, the limit is reached; beyond, float32 logits overflow
FIELDS = [name for name in vars(GenerationConfig()) if not name.startswith(("_", "transformers_"))]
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
    "use_mtp": False,
}
FLAGS = ("do_sample", "remove_invalid_values", "renormalize_logits", "return_dict_in_generate")
COUNTS = ("encoder_no_repeat_ngram_size", "min_new_tokens", "no_repeat_ngram_size", "top_k")
SHARES = ("epsilon_cutoff", "eta_cutoff", "min_p", "top_h", "top_p", "typical_p")
RANGES = {
    **dict.fromkeys(SHARES, (0, 1)),
    **dict.fromkeys(("encoder_repetition_penalty", "repetition_penalty"), (1e-6, 1e6)),
    **dict.fromkeys(("max_time", "temperature"), (0, math.inf)),
    "length_penalty": (-math.inf, math.inf),
}
# How deeply each may nest its token ids in lists.
TOKEN_DEPTHS = {
    **dict.fromkeys(("bos_token_id", "forced_bos_token_id", "pad_token_id"), (0,)),
    **dict.fromkeys(("eos_token_id", "forced_eos_token_id"), (0, 1)),
    **dict.fromkeys(("begin_suppress_tokens", "suppress_tokens"), (1,)),
    "bad_words_ids": (2,),
}
KINDS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "exponential_decay_length_penalty": ("a start and a factor", lambda v: _all(v, int | float) and len(v) == 2),
    "generation_config": ("a GenerationConfig", lambda v: isinstance(v, GenerationConfig)),
    "logits_processor": ("a list of logits processors", lambda v: _all(v, Callable)),
    "prefix_allowed_tokens_fn": ("a function", callable),
    "sequence_bias": ("a list or a dictionary", lambda v: isinstance(v, list | dict)),
    "stop_strings": ("text or a list of texts, none empty", lambda v: _all(v, str) and bool(v) and all(v)),
    "stopping_criteria": ("a list of stopping criteria", lambda v: _all(v, Callable)),
    "streamer": ("a streamer, with `put` and `end`", lambda v: hasattr(v, "put") and hasattr(v, "end")),
    "tokenizer": ("a tokenizer", lambda v: hasattr(v, "get_vocab")),
    "watermarking_config": ("a watermarking config", lambda v: hasattr(v, "construct_processor")),
}


class TextOptions:
    """The `given` options over the saved `defaults`. `values` are for Transformers, and ask for one answer a row.

    Args:
        prompt_width: Thoughts do not count against `max_length` and `min_length`, which become numbers of tokens.
        others: The caller's own options, which a misspelt name may have meant.
        barred_ids: Tokens that are never chosen, whatever the options say.
    """

    def __init__(
        self,
        defaults: GenerationConfig,
        given: dict[str, Any],
        vocab_size: int,
        prompt_width: int = 0,
        others: Collection[str] = (),
        barred_ids: Collection[int] = (),
    ) -> None:
        self.barred_ids = barred_ids
        require_known(given, [*KINDS, *FIELDS, *others])
        given = _checked(given, vocab_size)
        if (config := given.pop("generation_config", None)) is not None:
            given = {**_checked(_set_fields(config), vocab_size), **given}
        for bound in ("max", "min"):
            length = given.pop(f"{bound}_length", None)
            if length is not None and given.get(f"{bound}_new_tokens") is None:
                require_int(f"{bound}_length", length, prompt_width + 1 if bound == "max" else 0)
                given[f"{bound}_new_tokens"] = max(length - prompt_width, 0)
        if given.get("max_new_tokens") is None:
            given["max_new_tokens"] = default_max_new_tokens(defaults)
        neutral = {name: value for name, value in NEUTRAL_VALUES.items() if name in FIELDS}
        saved = _set_fields(defaults)
        saved |= _checked({name: saved[name] for name in saved.keys() & {*FLAGS, *COUNTS, *RANGES}}, vocab_size)
        values = {**saved, **given, **neutral, "max_length": None}
        self.num_samples: int = values.get("num_return_sequences", 1)
        self.max_new_tokens: int = values["max_new_tokens"]
        self.wants_dict = bool(values.get("return_dict_in_generate"))
        self.values = {**values, "num_return_sequences": 1, "return_dict_in_generate": False}
        require_int("num_return_sequences", self.num_samples, 1, MAX_SAMPLES)
        require_int("max_new_tokens", self.max_new_tokens, 1)
        if temperature := values.get("temperature"):
            self.values["temperature"] = min(max(float(temperature), 1 / EXTREME_TEMPERATURE), EXTREME_TEMPERATURE)
        if values.get("do_sample") and temperature == 0:
            raise ValueError("`temperature` must be above 0 to sample; for greedy text pass `do_sample=False`.")
        if values.get("stop_strings") and values.get("tokenizer") is None:
            raise ValueError("`stop_strings` needs `tokenizer=` too.")


def read_answer(
    ids: Sequence[int], tokenizer: PreTrainedTokenizerBase, ends: Collection[int], stops: Collection[str] = ()
) -> dict[str, Any]:
    """The text before the first of the `ends`, unstripped. It is `truncated` if no end or stop string has come."""
    kept = list(itertools.takewhile(lambda token: token not in ends, ids))
    text = tokenizer.decode(kept, skip_special_tokens=True)
    is_open = len(kept) == len(ids) and not any(stop in text for stop in stops)
    return {"text": text, "num_answer_tokens": len(kept), "truncated": is_open}


def read_answers(
    rows: list[list[int]], tokenizer: PreTrainedTokenizerBase, defaults: GenerationConfig, options: dict[str, Any]
) -> list[dict[str, Any]]:
    """`read_answer` of each of the padded rows that were written with these `options`."""
    values = _set_fields(defaults) | {name: value for name, value in options.items() if value is not None}
    ends = listed(values.get("eos_token_id", tokenizer.eos_token_id))
    if stops := listed(options.get("stop_strings", defaults.stop_strings)):
        ends += listed(values.get("pad_token_id"))  # a row that a stop string has ended goes straight on to padding
    return [read_answer(ids, tokenizer, ends, stops) for ids in rows]


def listed(values: Any) -> list[Any]:
    """An option such as `eos_token_id` or `stop_strings`, which may be None, one value or several."""
    values = values.tolist() if hasattr(values, "tolist") else values
    return [] if values is None else [values] if isinstance(values, int | str) else list(values)


def default_max_new_tokens(defaults: GenerationConfig) -> int:
    return defaults.max_new_tokens or DEFAULT_MAX_NEW_TOKENS


def _checked(options: dict[str, Any], vocab_size: int) -> dict[str, Any]:
    """None passes: it switches a saved option off."""
    return {name: value if value is None else _check(name, value, vocab_size) for name, value in options.items()}


def _check(name: str, value: Any, vocab_size: int) -> Any:
    """The value, in the very type that Transformers asks for: it refuses a `top_p` of `1`."""
    if name in FLAGS:
        require_flag(name, value)
        return bool(value)
    if name in COUNTS:
        require_int(name, value, 0)
        return int(value)
    if name in RANGES:
        require_number(name, value, *RANGES[name])
        return float(value)
    if name in TOKEN_DEPTHS:
        # An id that is only looked for may lie outside the vocabulary, as some saved ones do.
        limit = vocab_size if name.startswith(("forced_", "pad_", "bad_")) else math.inf
        ids = value.tolist() if hasattr(value, "tolist") else value
        if not any(_are_ids(ids, depth, limit) for depth in TOKEN_DEPTHS[name]):
            shape = " or ".join(
                ("a token id", "a list of ids", "a list of lists of ids")[d] for d in TOKEN_DEPTHS[name]
            )
            raise ValueError(f"`{name}` must be {shape} of the vocabulary's {vocab_size}, got {value!r}.")
    if name in KINDS and not KINDS[name][1](value):
        raise ValueError(f"`{name}` must be {KINDS[name][0]}, got {value!r}.")
    if name in NEUTRAL_VALUES and value != NEUTRAL_VALUES[name]:
        hint = " For a static cache, pass `compile=True`." if name.startswith(("cache_", "compile_")) else ""
        raise ValueError(f"`{name}={value!r}` is not supported by a model that thinks in vectors.{hint}")
    return value


def _are_ids(value: object, depth: int, limit: float) -> bool:
    if depth == 0:
        return hasattr(value, "__index__") and not isinstance(value, bool) and 0 <= value.__index__() < limit
    return isinstance(value, Collection) and all(_are_ids(part, depth - 1, limit) for part in value)


def _all(values: object, kind: Any) -> bool:
    return isinstance(values, Sequence) and all(isinstance(value, kind) for value in values)


def _set_fields(config: GenerationConfig) -> dict[str, Any]:
    return {name: getattr(config, name) for name in FIELDS if getattr(config, name, None) is not None}
