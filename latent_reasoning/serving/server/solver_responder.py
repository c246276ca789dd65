"""Requests to a solver. The prompt is the puzzle, and each character of the answer counts as a token."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch

from latent_reasoning.modeling.core.options import require_known
from latent_reasoning.modeling.solvers.solver import POSITIONS_AT_ONCE, Settled, pad_prompts
from latent_reasoning.serving.server.bodies import Body
from latent_reasoning.serving.server.jobs import Abandoned, Choice, Job, Prompt, before_stop, seeds_of, text_of

OPTIONS = ("num_steps", "sampler")
SAMPLER_OPTIONS = ("min_confidence", "patience", "remask_rate", "remask_schedule", "restart_after")


class SolverResponder:
    grad_mode = torch.no_grad

    def __init__(self, model: Any, tokenizer: Any, engine: str | None = None) -> None:
        self.model, self.tokenizer = model, tokenizer
        self.is_denoiser = hasattr(model, "corrupt")
        engines = ("torch", "compiled") if self.is_denoiser else ("torch",)
        if engine not in (None, *engines):
            raise ValueError(f"This solver's `engine` must be {' or '.join(engines)}, got {engine!r}.")
        self.engine_options = {"compile": True} if engine == "compiled" else {}

    def prepare(self, prompt: Prompt, body: Body) -> Job:
        question = text_of(prompt, self.tokenizer) if isinstance(prompt, tuple) else prompt
        given = dict(body.options)
        if body.temperature not in (None, 0, 1) or given.pop("top_p", 1) != 1:
            raise ValueError("A solver's `temperature` must be 0 or 1, and its `top_p` 1.")
        require_known(given, [*OPTIONS, *SAMPLER_OPTIONS * self.is_denoiser, *type(body).model_fields])
        do_sample = None if body.temperature is None else bool(body.temperature)
        num_steps = given.get("num_steps", max(body.share_of(self.model.config.default_num_steps), 1))
        sampling = self.model.sampling_options(num_steps, given.get("sampler"), do_sample)
        options = given | dict(zip((*OPTIONS, "do_sample"), sampling, strict=True))
        ids = self.model.encode_prompt(question, self.tokenizer)
        if body.n > (most := max(1, POSITIONS_AT_ONCE // self.model.answer_length_of(ids))):
            raise ValueError(f"For a puzzle of this size, `n` is at most {most}.")
        if given.keys() - set(OPTIONS):  # a sampler checks its own options, before its first evaluation
            with suppress(Abandoned):
                self.model.generate(pad_prompts([ids]).to(self.model.device), between_steps=_stop_at_once, **options)
        steps = options["num_steps"] if self.is_denoiser else self.model.config.max_position_embeddings
        return Job(ids, body, body.max_tokens or self.model.answer_length_of(ids), options, steps, steps)

    def fit_together(self, jobs: list[Job]) -> bool:
        """Only as many rows as the network runs at once, or an easy puzzle might wait for hard ones to settle."""
        length, *others = {self.model.answer_length_of(job.prompt) for job in jobs}
        most = self.model.best_row_count(pad_prompts([jobs[0].prompt]).to(self.model.device), length)
        return not others and sum(job.body.n for job in jobs) <= most

    def answer(self, jobs: list[Job], pause: Callable[[], None]) -> None:
        choices = [choice for job in jobs for choice in job.choices]

        def follow(settled: list[Settled]) -> None:
            for row, ids, count in settled:
                _report(
                    choices[row], self.model.check_answer(choices[row].job.prompt, ids) | {"num_evaluations": count}
                )
            pause()

        options = jobs[0].options | self.engine_options | {"seed": seeds_of(jobs), "between_steps": follow}
        results = self.model.answer_prompts([job.prompt for job in jobs], self.tokenizer, jobs[0].body.n, **options)
        for choice, result in zip(choices, results, strict=True):
            _report(choice, result)


def _report(choice: Choice, result: dict[str, Any]) -> None:
    """The text is not stripped, since a space may be a cell."""
    if choice.is_over:
        return
    written = result["answer"][: choice.job.max_tokens]
    text = before_stop(written, choice.job.stops)
    choice.finish(text, len(text), "length" if text == written != result["answer"] else "stop", result)


def _stop_at_once(settled: list[Settled]) -> None:
    raise Abandoned
