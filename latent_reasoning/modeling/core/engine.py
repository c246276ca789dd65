"""The engine: what runs a causal LM for one call, and keeps its cache out of everyone else's sight."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Self

import torch
from torch import Tensor
from transformers import (
    GenerationConfig,
    LogitsProcessorList,
    PreTrainedModel,
    StoppingCriteriaList,
    StopStringCriteria,
)

from latent_reasoning.modeling.core.row_noise import RowNoise, precise
from latent_reasoning.modeling.core.text_options import TextOptions


class Step(NamedTuple):
    """The backbone's output at each row's last position, on the inputs' device. What was not asked for is empty."""

    state: Tensor  # [rows, d], the last hidden state
    logits: Tensor  # [rows, vocabulary], in float32


class Engine(ABC):
    """Rows of embeddings that grow a position at a time, up to `max_length`. Use it in a `with` block.

    An engine gives `prefill`, `step` and `fork`. One that has a faster way to write text also overrides `write`.
    """

    def __init__(self, backbone: PreTrainedModel, max_length: int) -> None:
        self.backbone, self.max_length = backbone, max_length

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:  # noqa: B027 (only some engines hold anything)
        """Frees what the call held."""

    @abstractmethod
    def prefill(self, embeds: Tensor, mask: Tensor, state: bool = True, logits: bool = True) -> Step:
        """Starts the rows from left-padded `[rows, L, d]`. `state` and `logits` say what the caller will read."""

    @abstractmethod
    def step(self, embeds: Tensor, active: Tensor | None = None, state: bool = True, logits: bool = True) -> Step:
        """Adds `[rows, 1, d]` to the `active` rows. The others' output is arbitrary.

        A row that is left out stays out until a step without `active`, at which each goes on from its own end.
        """

    @abstractmethod
    def fork(self, rows: Tensor) -> None:
        """Goes on with copies of these rows, which may repeat."""

    def step_tokens(self, tokens: Tensor) -> Tensor:
        """The logits after one more token `[rows, 1]` in each row."""
        return self.step(self.backbone.get_input_embeddings()(tokens), state=False).logits

    def tune(self, function: Callable[..., Tensor]) -> Callable[..., Tensor]:
        """A function that a thought model calls many times on a few rows, as this engine would run it."""
        return function

    def write(self, logits: Tensor, input_ids: Tensor, mask: Tensor, options: TextOptions, seed: int | None) -> Tensor:
        """The ids `[rows, L]` of the answers that start from `logits`. Each prompt has `options.num_samples` rows.

        Transformers builds the logits processors and stopping criteria, which see a plain prompt and answer.
        """
        is_seeded = seed is not None and options.values.get("do_sample")
        noise = RowNoise(input_ids, mask, options.num_samples, seed, stream="text") if is_seeded else None
        streamer = options.values.get("streamer")

        def loop(
            model: PreTrainedModel,
            input_ids: Tensor,
            logits_processor: LogitsProcessorList,
            stopping_criteria: StoppingCriteriaList,
            generation_config: GenerationConfig,
            **_: object,
        ) -> Tensor:
            scores, pad = logits, _pad_id(generation_config)
            finished = torch.zeros_like(input_ids[:, 0], dtype=torch.bool)
            while True:
                tokens = _choose(logits_processor(input_ids, scores), generation_config.do_sample, noise)
                tokens = tokens if pad is None else tokens.masked_fill(finished, pad)
                input_ids = torch.cat([input_ids, tokens[:, None]], dim=1)
                if streamer is not None:
                    streamer.put(tokens.cpu())
                finished = finished | stopping_criteria(input_ids, None)
                if finished.all():
                    return input_ids
                scores = self.step_tokens(tokens[:, None])

        values = {**options.values, "stop_strings": None}
        if texts := options.values.get("stop_strings"):  # Transformers loses the tokenizer on its way to a custom loop
            own = values.get("stopping_criteria") or []
            values["stopping_criteria"] = StoppingCriteriaList([*own, StopStringCriteria(values["tokenizer"], texts)])
        prompts, mask = (rows.repeat_interleave(options.num_samples, 0) for rows in align_right(input_ids, mask))
        sequences = self.backbone.generate(prompts, attention_mask=mask, custom_generate=loop, **values)
        if streamer is not None:
            streamer.end()
        return sequences[:, prompts.shape[1] :]


def align_right(values: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Moves all padding of `[rows, L, ...]` to the left."""
    mask, order = mask.sort(dim=1, stable=True)
    return values[torch.arange(len(values), device=values.device)[:, None], order], mask


def align_left(values: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Moves all padding of `[rows, L, ...]` to the right."""
    values, padding = align_right(values, (mask == 0).long())
    return values, padding == 0


def _choose(scores: Tensor, do_sample: bool, noise: RowNoise | None) -> Tensor:
    if do_sample:
        scores = (scores if noise is None else precise(scores)).softmax(-1)
    if scores.amax().isnan():
        raise ValueError("No token can be chosen: the text options rule out every one, or the logits are not numbers.")
    if not do_sample:
        return _likeliest(scores)
    return scores.multinomial(1)[:, 0] if noise is None else noise.categorical(scores)


def _likeliest(scores: Tensor) -> Tensor:
    """On a CPU, NumPy searches a vocabulary many times faster than torch does."""
    if scores.is_cpu and scores.dtype == torch.float32:
        return torch.from_numpy(scores.detach().numpy().argmax(-1))
    return scores.argmax(-1)


def _pad_id(config: GenerationConfig) -> int | None:
    """What follows the end of a text. As in Transformers, rows write on if no token ends them."""
    if config.eos_token_id is None:
        return None
    return int(
        torch.as_tensor(config.eos_token_id if config.pad_token_id is None else config.pad_token_id).flatten()[0]
    )
