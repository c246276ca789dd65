"""One prompt's work, and what the worker reports of it."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from latent_reasoning.modeling.core.options import PromptSeeds
from latent_reasoning.serving.server.bodies import Body

Prompt = str | tuple[int, ...] | list[dict[str, str]]  # text as it stands, its token ids, or a chat


@dataclass
class Update:
    """What is new in one choice. Its last update has a `finish_reason`, the counts and the `details`."""

    index: int
    text: str = ""
    reasoning: str | None = None
    finish_reason: str | None = None
    num_tokens: int = 0
    num_thoughts: int = 0
    details: dict[str, Any] = field(default_factory=dict)


class Abandoned(Exception):
    """Raised inside the model's loop, once no one waits for any row of the batch."""


@dataclass(eq=False)
class Job:
    """The `n` choices for one prompt. Jobs with equal `options` and `n` can share a batch.

    One without a seed draws its own, so that a job that runs again writes what it has streamed already.
    """

    prompt: Sequence[int]
    body: Body
    max_tokens: int
    options: dict[str, Any]
    steps: int = 0  # the most that it takes
    work: int = 0  # the most calls of a network that one choice takes
    rounds_waited: float = 0

    def __post_init__(self) -> None:
        self.seed = secrets.randbits(63) if self.body.seed is None else self.body.seed
        self.choices, self.stops = [Choice(self, index) for index in range(self.body.n)], self.body.stop
        self.report: Callable[[Update | Exception], None] = lambda event: None
        self.is_abandoned = False

    def is_like(self, other: "Job") -> bool:
        return (self.options, self.body.n) == (other.options, other.body.n)

    @property
    def is_over(self) -> bool:
        return all(choice.is_over for choice in self.choices)


class Choice:
    """Turns the text so far into updates that never have to be taken back."""

    def __init__(self, job: Job, index: int) -> None:
        self.job, self.index = job, index
        self.num_thoughts = 0
        self._num_sent = 0
        self._has_reasoning = self._is_finished = False

    @property
    def is_over(self) -> bool:
        return self._is_finished or self.job.is_abandoned

    def reason(self, text: str) -> None:
        if not self._has_reasoning:
            self._has_reasoning = True
            self.job.report(Update(self.index, reasoning=text))

    def write(self, text: str, num_tokens: int, reason: str | None, describe: Callable[[str], dict[str, Any]]) -> None:
        """Takes all that has been written and, if it has ended, why. `describe` gives a finished text's details."""
        stops = self.job.stops
        kept = before_stop(text, stops)
        if reason := reason if kept == text else "stop":
            self.finish(kept.strip(), num_tokens, reason, describe(kept.strip()))
        elif self.job.body.stream and (new := _settled(text, stops)[self._num_sent :]):
            self._num_sent += len(new)
            self.job.report(Update(self.index, new))

    def finish(self, text: str, num_tokens: int, reason: str, details: dict[str, Any]) -> None:
        """Takes the whole text, as the client is to have it."""
        self._is_finished = True
        rest = text[self._num_sent :]
        self.job.report(Update(self.index, rest, None, reason, num_tokens, self.num_thoughts, details))


class Responder(Protocol):
    """What the server needs of a family of models."""

    model: Any
    grad_mode: Any  # `torch.no_grad` or `torch.inference_mode`

    def prepare(self, prompt: Prompt, body: Body) -> Job:
        """Raises `ValueError` for a request that cannot be answered. It is quick, and runs on any thread."""

    def fit_together(self, jobs: list[Job]) -> bool:
        """Whether these jobs, whose options are equal, can be one batch."""

    def answer(self, jobs: list[Job], pause: Callable[[], None]) -> None:
        """Writes all their choices, and calls `pause` between the model's steps."""


def seeds_of(jobs: list[Job]) -> Any:
    return PromptSeeds(job.seed for job in jobs)


def text_of(ids: Sequence[int], tokenizer: Any) -> str:
    if not all(0 <= token < len(tokenizer) for token in ids):
        raise ValueError(f"The `prompt` has a token id outside the vocabulary of {len(tokenizer)}.")
    return tokenizer.decode(ids, skip_special_tokens=True)


def before_stop(text: str, stops: list[str]) -> str:
    return text[: min((text.index(stop) for stop in stops if stop in text), default=None)]


def _settled(text: str, stops: list[str]) -> str:
    """Without an end that may turn out to be half a character, the start of a stop string or trailing space."""
    text = text.rstrip("\ufffd")
    started = [size for stop in stops for size in range(1, len(stop)) if text.endswith(stop[:size])]
    return text[: len(text) - max(started, default=0)].strip()
