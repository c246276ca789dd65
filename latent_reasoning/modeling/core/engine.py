"""The engine: what runs a causal LM for one call, and keeps its cache out of everyone else's sight."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor
from transformers import PreTrainedModel, StoppingCriteriaList, StopStringCriteria

from latent_reasoning.modeling.core.prompts import align_right
from latent_reasoning.modeling.core.row_noise import RowNoise, precise
from latent_reasoning.modeling.core.text_options import TextOptions, listed

NO_TOKEN = -1


class Step(NamedTuple):
    """The backbone's output at each row's last position, on the inputs' device. What was not asked for is empty."""

    state: Tensor  # [rows, d], the last hidden state
    logits: Tensor  # [rows, vocabulary], in float32


@dataclass
class Row:
    """One row of a call, as far as it has got. A callback ends its answer by setting `is_over`."""

    thoughts: Tensor | None = None  # [T, latent_dim], once the thinking is over
    answer: list[int] = field(default_factory=list)
    is_over: bool = False


@dataclass
class Writing:
    """The answers of one call, as far as they have got."""

    options: TextOptions
    noise: RowNoise
    rows: list[Row]
    sequences: Tensor  # each row's prompt and answer
    choose: Callable[[Tensor, Tensor], Tensor]  # (sequences, logits) -> the next tokens


class Engine(ABC):
    """Rows of embeddings that grow a position at a time, up to `max_length`. Use it in a `with` block.

    An engine gives `prefill`, `step` and `fork`. One that has a faster way to write text overrides `tokens`.
    """

    drops_rows = True  # whether it gains by going on without the rows that have finished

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

    def tokens(self, logits: Tensor, writing: Writing) -> Generator[Tensor, None, None]:
        """Each step's tokens `[rows]`, for as long as they are asked for. Those of finished rows are arbitrary."""
        held = list(range(len(logits)))
        while True:
            yield writing.choose(writing.sequences, logits)
            live = [place for place, row in enumerate(held) if not writing.rows[row].is_over]
            if self.drops_rows and len(live) <= len(held) // 2:  # no sooner, since it copies the cache
                self.fork(writing.sequences.new_tensor(live))
                held = [held[place] for place in live]
                places = writing.sequences.new_tensor(held)
            if len(held) == len(logits):
                logits = self.step_tokens(writing.sequences[:, -1:])
            else:
                logits = torch.zeros_like(logits).index_copy(
                    0, places, self.step_tokens(writing.sequences[places, -1:])
                )

    @torch.no_grad()
    def write(
        self,
        logits: Tensor,
        input_ids: Tensor,
        mask: Tensor,
        options: TextOptions,
        seed: int | None,
        rows: list[Row] | None = None,
        callback: Callable[[list[Row]], None] | None = None,
    ) -> Tensor:
        """The ids `[rows, L]` of the answers that start from `logits`. Each prompt has `options.num_samples` rows."""
        prompts = _filled(*align_right(input_ids, mask)).repeat_interleave(options.num_samples, 0)
        processors, criteria, config = _text_rules(self.backbone, prompts, options)
        noise = RowNoise(input_ids, mask, options.num_samples, seed if config.do_sample else None, stream="text")
        rows, streamer = rows or [Row() for _ in range(len(prompts))], options.values.get("streamer")
        pad = (listed(config.pad_token_id) + listed(config.eos_token_id) + [0])[0]

        def choose(sequences: Tensor, logits: Tensor) -> Tensor:
            for token in options.barred_ids:
                logits[:, token] = -torch.inf
            return _choose(processors(sequences, logits), config.do_sample, noise)

        writing, finished = Writing(options, noise, rows, prompts, choose), torch.zeros_like(prompts[:, 0]).bool()
        with closing(self.tokens(logits, writing)) as steps:
            for tokens in steps:
                tokens = tokens.masked_fill(finished, pad)
                writing.sequences = torch.cat([writing.sequences, tokens[:, None].clamp(min=0)], dim=1)
                finished = finished | criteria(writing.sequences, None)
                _note(rows, *torch.stack([tokens, finished]).tolist())  # the step's one wait for the device
                if streamer is not None:
                    streamer.put(tokens.cpu())
                if callback is not None:
                    callback(rows)
                    finished = finished.new_tensor([row.is_over for row in rows])
                if all(row.is_over for row in rows):
                    break
        if streamer is not None:
            streamer.end()
        return writing.sequences[:, prompts.shape[1] :]


def align_left(values: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Moves all padding of `[rows, L, ...]` to the right."""
    values, padding = align_right(values, (mask == 0).long())
    return values, padding == 0


def _filled(prompts: Tensor, mask: Tensor) -> Tensor:
    """A repetition penalty sees the padding too, so that becomes the row's first token, which it sees anyway."""
    return prompts.where(mask.bool(), prompts.gather(1, mask.argmax(1, keepdim=True)))


def _text_rules(backbone: PreTrainedModel, prompts: Tensor, options: TextOptions) -> Any:
    """The logits processors, stopping criteria and config that Transformers makes, for a plain prompt and answer."""

    def rules(*_: Any, logits_processor: Any, stopping_criteria: Any, generation_config: Any, **__: Any) -> Any:
        return logits_processor, stopping_criteria, generation_config

    values = {**options.values, "stop_strings": None}
    if texts := options.values.get("stop_strings"):  # Transformers loses the tokenizer on its way to a custom loop
        own = values.get("stopping_criteria") or []
        values["stopping_criteria"] = StoppingCriteriaList([*own, StopStringCriteria(values["tokenizer"], texts)])
    return backbone.generate(prompts, attention_mask=torch.ones_like(prompts), custom_generate=rules, **values)


def _note(rows: list[Row], tokens: list[int], finished: list[int]) -> None:
    if NO_TOKEN in tokens:
        raise ValueError("No token can be chosen: the text options rule out every one, or the logits are not numbers.")
    for row, token, is_finished in zip(rows, tokens, finished, strict=True):
        if not row.is_over:
            row.answer.append(token)
            row.is_over = bool(is_finished)


def _choose(scores: Tensor, do_sample: bool, noise: RowNoise) -> Tensor:
    if not do_sample:
        return _likeliest(scores).masked_fill(scores.amax(-1).isnan(), NO_TOKEN)
    probabilities = (precise(scores) if noise.generators else scores).softmax(-1)
    is_broken, probabilities = probabilities[:, 0].isnan(), probabilities.nan_to_num(1)
    tokens = noise.categorical(probabilities) if noise.generators else probabilities.multinomial(1)[:, 0]
    return tokens.masked_fill(is_broken, NO_TOKEN)


def _likeliest(scores: Tensor) -> Tensor:
    """On a CPU, NumPy searches a vocabulary many times faster than torch does."""
    if scores.is_cpu and scores.dtype == torch.float32:
        return torch.from_numpy(scores.detach().numpy().argmax(-1))
    return scores.argmax(-1)
