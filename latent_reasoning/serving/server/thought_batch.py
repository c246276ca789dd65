"""One batch of a thought model. A choice is reported as it is written, and leaves without waiting for the others."""

from typing import Any

import torch
from torch import Tensor

from latent_reasoning.modeling.core.engine import Engine, Step
from latent_reasoning.modeling.core.text_options import TextOptions
from latent_reasoning.modeling.thoughts.answer_text import extract_answer
from latent_reasoning.modeling.thoughts.thought_model import Thinking
from latent_reasoning.serving.server.jobs import Choice, Job, require_audience, seeds_of
from latent_reasoning.serving.server.live_rows import LiveRows


class ThoughtBatch:
    """Takes the steps of the model's `generate`, which itself would show nothing until every answer is whole."""

    def __init__(self, model: Any, tokenizer: Any, jobs: list[Job]) -> None:
        self.model, self.tokenizer, self.jobs = model, tokenizer, jobs
        self.choices = [choice for job in jobs for choice in job.choices]
        ends = model.generation_config.eos_token_id
        self.end_ids = set() if ends is None else set(torch.as_tensor(ends).flatten().tolist())
        lengths = torch.tensor([len(job.prompt) for job in jobs], device=model.device)
        self.width = int(lengths.max())
        self.mask = (torch.arange(self.width, 0, -1, device=model.device) <= lengths[:, None]).long()
        # A repetition penalty sees the padding, so that must be a token which the prompt has anyway.
        self.ids = lengths.new_tensor([[j.prompt[0]] * (self.width - len(j.prompt)) + list(j.prompt) for j in jobs])

    def think(self, engine: Engine) -> None:
        def next_thought(step: Step, thinking: Thinking) -> Tensor:
            require_audience(self.jobs)
            return self.model.next_thought(step, thinking)

        first, seeds = self.jobs[0], seeds_of(self.jobs)
        budget = self.model.config.thinking_options(**first.options)
        chains, counts = self.model.think(engine, self.ids, self.mask, budget, first.body.n, seeds, next_thought)
        asked = {}
        for choice, chain, count in zip(self.choices, chains, counts.tolist(), strict=True):
            choice.num_thoughts = count
            if choice.job.body.options.get("decode_thoughts") and not choice.is_over:
                asked[choice] = chain[:count]
        if asked:
            for choice, texts in zip(asked, self.model.thought_reader(self.tokenizer)([*asked.values()]), strict=True):
                choice.reason("\n".join(texts))

    def write(self, engine: Engine) -> None:
        require_audience(self.jobs)
        logits = self.model.end_thinking(engine, len(self.choices))
        if type(engine).write is Engine.write:
            engine = LiveRows(engine, len(self.choices), lambda row: not self.choices[row].is_over)
        answers = engine.write(logits, self.ids, self.mask, self._text_options(), seeds_of(self.jobs))
        # What is left was ended by a criterion of the checkpoint's own, such as `max_time`.
        for choice, tokens in zip(self.choices, answers.tolist(), strict=True):
            self._report(choice, tokens, is_last=True)

    def _text_options(self) -> TextOptions:
        first, thinking_names = self.jobs[0], self.model.config.thinking_option_names()
        options = {name: value for name, value in first.options.items() if name not in thinking_names}
        options["max_new_tokens"] = max(job.max_tokens for job in self.jobs)
        options |= {"num_return_sequences": first.body.n, "stopping_criteria": [self._follow]}
        options["tokenizer"] = self.tokenizer
        return TextOptions(self.model.generation_config, options, self.model.vocab_size, self.width)

    def _follow(self, sequences: Tensor, scores: object = None) -> Tensor:
        """A stopping criterion, and so called after each token."""
        for choice, tokens in zip(self.choices, sequences[:, self.width :].tolist(), strict=True):
            self._report(choice, tokens, is_last=len(tokens) == choice.job.max_tokens)
        return torch.tensor([choice.is_over for choice in self.choices], device=sequences.device)

    def _report(self, choice: Choice, tokens: list[int], is_last: bool) -> None:
        if choice.is_over:
            return
        tokens = tokens[: choice.job.max_tokens]
        end = next((place for place, token in enumerate(tokens) if token in self.end_ids), None)
        reason = "stop" if end is not None else "length" if is_last else None
        if reason or choice.job.body.stream or choice.job.body.stop:
            text = self.tokenizer.decode(tokens[:end], skip_special_tokens=True, clean_up_tokenization_spaces=False)
            details = {"num_thoughts": choice.num_thoughts}
            choice.write(text, len(tokens[:end]), reason, lambda whole: {"answer": extract_answer(whole), **details})
