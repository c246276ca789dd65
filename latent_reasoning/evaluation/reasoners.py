"""The two kinds of model that a math evaluation runs: one thinks in vectors, and the baseline thinks in text."""

import dataclasses
import time
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import LogitsProcessor, LogitsProcessorList, PreTrainedModel, PreTrainedTokenizerBase

from latent_reasoning.evaluation.math_metrics import trajectory_diversity
from latent_reasoning.modeling.core.options import require_choice, require_flag, require_int
from latent_reasoning.modeling.core.prompts import (
    THINK_TAGS,
    fix_prompt_format,
    last_think_tag,
    pad_left,
    require_fits,
    tokenize_prompts,
)
from latent_reasoning.modeling.core.row_noise import RowNoise
from latent_reasoning.modeling.core.text_options import TextOptions, default_max_new_tokens, read_answers
from latent_reasoning.modeling.thoughts.atf.configuration_atf import ATFConfig
from latent_reasoning.modeling.thoughts.engines import choose_engine, write_text
from latent_reasoning.modeling.thoughts.soft_thinking import SoftThinkingForCausalLM
from latent_reasoning.modeling.thoughts.thought_model import is_thought_model, split_template_options

REASONING_TOKENS = 4096  # for a text model that saved no limit and has the room: 256 would cut its reasoning off

# Transformers' defaults. They count only in sampling.
SAMPLING = {"temperature": 1.0, "top_k": 50, "top_p": 1.0} | dict.fromkeys(
    ["min_p", "top_h", "typical_p", "epsilon_cutoff", "eta_cutoff"]
)


def greedy_unless_asked(options: dict[str, Any]) -> dict[str, Any]:
    """Whatever the checkpoint saved, a score is of greedy text, unless `do_sample` or a sampling option is given."""
    is_asked = any(options.get(name) is not None for name in SAMPLING) and options.get("temperature") != 0
    return {**options, "do_sample": is_asked if options.get("do_sample") is None else options["do_sample"]}


def in_effect(settings: dict[str, Any]) -> dict[str, Any]:
    """Says whether the text is sampled, and has the sampling options, with their defaults, only if it is."""
    if settings.get("do_sample"):
        return {name: value for name, value in SAMPLING.items() if value is not None} | settings
    return {name: value for name, value in settings.items() if name not in SAMPLING} | {"do_sample": False}


def build_reasoner(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, /, soft_thinking: bool = False, **options: Any
) -> "LatentReasoner | TextReasoner":
    """With `soft_thinking`, a text model thinks in mixtures of tokens."""
    require_flag("soft_thinking", soft_thinking)
    if soft_thinking and is_thought_model(model):
        raise ValueError("`soft_thinking` is a way to run a text model, and this one thinks in vectors already.")
    if soft_thinking:
        model = SoftThinkingForCausalLM.from_backbone(model, tokenizer)
    return (LatentReasoner if is_thought_model(model) else TextReasoner)(model, tokenizer, **options)


class LatentReasoner:
    """A thought model with the options of `generate`.

    With `control="swapped"` it answers from the next problem's thoughts, and with `"noise"` from as many random
    vectors of the thoughts' scale. If the score holds up, the thoughts were not doing the work.
    """

    def __init__(self, model: Any, tokenizer: Any, control: str | None = None, **options: Any) -> None:
        require_choice("control", control, ["swapped", "noise", None])
        self.model, self.tokenizer, self.control = model, tokenizer, control
        self.variables, self.options = split_template_options(greedy_unless_asked(options))
        budget = model.config.thinking_options(**options)
        self.settings = {"control": control, **dataclasses.asdict(budget), **greedy_unless_asked(options)}
        # Options that leave room for no question are refused now, since that is not the fault of any row.
        [shortest] = tokenize_prompts(["?"], tokenizer, self.variables)
        most_thoughts = budget.max_thoughts if self.options.get("enable_thinking", True) else 0
        model.require_room(len(shortest), budget, most_thoughts, _most_tokens(model, options))

    def prompt_ids(self, question: str) -> list[int]:
        return self.model.encode_prompt(question, self.tokenizer, chat_template_kwargs=self.variables, **self.options)

    @torch.inference_mode()
    def answer(
        self, prompts: list[list[int]], batch: Sequence[int], num_samples: int, seed: int
    ) -> list[dict[str, Any]]:
        """`num_samples` results for each of the `prompts` whose index is in `batch`."""
        inputs = pad_left([prompts[index] for index in batch], self.tokenizer, self.model.device)
        options = {"seed": seed, "num_return_sequences": num_samples, "tokenizer": self.tokenizer, **self.options}
        if self.control is not None:
            if self.control == "swapped" and len(prompts) < 2:
                raise ValueError("Swapping thoughts needs at least two problems.")
            donors = [prompts[(index + (self.control == "swapped")) % len(prompts)] for index in batch]
            options.update(self._control_thoughts(pad_left(donors, self.tokenizer, self.model.device), options))
        began = time.perf_counter()
        output = self.model.generate(**inputs, **options, return_dict_in_generate=True)
        results = self.model.read_answers(output, inputs["input_ids"].shape[1], self.tokenizer, options)
        seconds = (time.perf_counter() - began) / len(results)
        normalized = self.model.normalize(output.thoughts).cpu()
        thoughts = [row[: result["num_thoughts"]] for row, result in zip(normalized, results, strict=True)]
        spreads = [trajectory_diversity(thoughts[i : i + num_samples]) for i in range(0, len(thoughts), num_samples)]
        return [{**r, "diversity": spreads[row // num_samples], "seconds": seconds} for row, r in enumerate(results)]

    def _control_thoughts(self, donors: dict[str, Tensor], options: dict[str, Any]) -> dict[str, Tensor]:
        one_token = {"max_new_tokens": 1, "min_new_tokens": None, "return_dict_in_generate": True}
        output = self.model.generate(**donors, **{**options, **one_token})
        thoughts = output.thoughts
        if self.control == "noise" and thoughts.shape[1]:
            noise = RowNoise(
                **donors, num_samples=options["num_return_sequences"], seed=options["seed"], stream="noise"
            )
            draws = torch.stack([noise.normal(thoughts.shape[2]) for _ in range(thoughts.shape[1])], dim=1)
            if self.model.config.model_type == "atf":  # it has the registers' mean and scale
                thoughts = self.model.denormalize(draws)
            else:
                thoughts = draws * thoughts.square().mean(-1, keepdim=True).sqrt()
        return {"thoughts": thoughts, "num_thoughts": output.num_thoughts}


class TextReasoner:
    """A plain causal LM. What it writes before `</think>` is its thinking, which `thinking_budget` cuts short."""

    def __init__(self, model: Any, tokenizer: Any, thinking_budget: int | None = None, **options: Any) -> None:
        fix_prompt_format(tokenizer)
        self.opening, self.closing = (tokenizer.get_vocab().get(tag) for tag in THINK_TAGS)
        self.model, self.tokenizer, self.budget = model, tokenizer, thinking_budget
        options = {**greedy_unless_asked(options), "max_new_tokens": _most_tokens(model, options)}
        self.settings = {"thinking_budget": thinking_budget, **options}
        self.variables, self.options = split_template_options(options)
        self.options.pop("enable_thinking", None)  # only the template has a use for it
        if thinking_budget is not None:
            require_int("thinking_budget", thinking_budget, 0, self.options["max_new_tokens"] - 2)
            if self.closing is None:
                raise ValueError("`thinking_budget` needs a tokenizer that has the token `</think>`.")
        if "max_length" in options:
            raise ValueError("`max_length` would depend on a batch's longest prompt: use `max_new_tokens`.")
        if latent_only := options.keys() & {"control", *ATFConfig.thinking_option_names()}:
            raise ValueError(f"`{min(latent_only)}` applies to thought models, and this model thinks in text.")
        self.prompt_ids("?")  # options that leave room for no question are not the fault of any row

    def prompt_ids(self, question: str) -> list[int]:
        [ids] = tokenize_prompts([question], self.tokenizer, self.variables)
        cause = f"The prompt's {len(ids)} tokens and `max_new_tokens` take"
        require_fits(self.model.config, len(ids) + self.options["max_new_tokens"], cause)
        return ids

    @torch.inference_mode()
    def answer(
        self, prompts: list[list[int]], batch: Sequence[int], num_samples: int, seed: int
    ) -> list[dict[str, Any]]:
        inputs = pad_left([prompts[index] for index in batch], self.tokenizer, self.model.device)
        width = inputs["input_ids"].shape[1]
        options = {"num_return_sequences": num_samples, "pad_token_id": self.tokenizer.pad_token_id, **self.options}
        if self.budget is not None:
            options["logits_processor"] = LogitsProcessorList([EndThinking(self.closing, width, self.budget)])
        engine = choose_engine(options.pop("engine", None), options.pop("compile", None))
        vocab_size = len(self.model.get_input_embeddings().weight)
        text = TextOptions(self.model.generation_config, {"tokenizer": self.tokenizer, **options}, vocab_size, width)
        began = time.perf_counter()
        rows = write_text(self.model, inputs["input_ids"], inputs["attention_mask"], text, seed, engine).tolist()
        seconds = (time.perf_counter() - began) / len(rows)
        wholes = read_answers(rows, self.tokenizer, self.model.generation_config, options)
        opened = [last_think_tag(prompts[index], self.tokenizer) == "<think>" for index in batch]
        results = [self._read(row, wholes[number], opened[number // num_samples]) for number, row in enumerate(rows)]
        return [{**result, "diversity": None, "seconds": seconds} for result in results]

    def _read(self, row: list[int], whole: dict[str, Any], is_open: bool) -> dict[str, Any]:
        """Thinking that never ended holds no answer."""
        written = row[: whole["num_answer_tokens"]]
        length = len(written) if is_open or self.opening in written else 0
        length = written.index(self.closing) if self.closing in written else length
        answer = written[length + (self.closing in written) :]
        text, thinking = (self.tokenizer.decode(ids, skip_special_tokens=True) for ids in (answer, written[:length]))
        return whole | {
            "text": text.strip(),
            "thinking": thinking,
            "num_thoughts": length,
            "num_answer_tokens": len(answer),
        }


class EndThinking(LogitsProcessor):
    """Forces `</think>` on the rows that have written `budget` tokens without it."""

    def __init__(self, closing: int, prompt_width: int, budget: int) -> None:
        self.closing, self.prompt_width, self.budget = closing, prompt_width, budget

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        if input_ids.shape[1] != self.prompt_width + self.budget:
            return scores
        forced = torch.full_like(scores, -torch.inf)
        forced[:, self.closing] = 0
        return torch.where((input_ids[:, self.prompt_width :] == self.closing).any(1, keepdim=True), scores, forced)


def _most_tokens(model: PreTrainedModel, options: dict[str, Any]) -> int:
    given = options.get("max_new_tokens")
    tokens = default_max_new_tokens(model.generation_config) if given is None else given
    context = getattr(model.config.get_text_config(), "max_position_embeddings", 0)
    if given is None and not model.generation_config.max_new_tokens and context >= 2 * REASONING_TOKENS:
        tokens = REASONING_TOKENS
    require_int("max_new_tokens", tokens, 1)
    return tokens
