"""What a request may say. Fields that are not declared here are the model's own options, and are checked by it."""

import codecs
import math
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from latent_reasoning.modeling.core.options import require_choice
from latent_reasoning.modeling.core.prompts import message_text

MAX_CHOICES = 128
MAX_MESSAGES = 1024
# OpenAI's fields that change no answer. Tools may be offered, and are never called.
IGNORED_FIELDS = (
    *("metadata", "safety_identifier", "service_tier", "store", "user"),
    *("prediction", "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"),
    *("functions", "parallel_tool_calls", "tools"),
)
# Those that have no counterpart here, with the values that ask for nothing.
NEUTRAL_VALUES: dict[str, list[Any]] = {
    "audio": [],
    "best_of": [1],
    "echo": [False],
    "frequency_penalty": [0],
    "function_call": ["auto", "none"],
    "logit_bias": [{}],
    "logprobs": [False],
    "modalities": [["text"]],
    "moderation": [],
    "presence_penalty": [0],
    "response_format": [{"type": "text"}],
    "suffix": [""],
    "tool_choice": ["auto", "none"],
    "top_logprobs": [0],
    "verbosity": ["medium"],
    "web_search_options": [],
}
# Of the checkpoint's budget of thoughts or steps. It was trained for no more than the whole.
EFFORT_SHARES = {"none": 0, "minimal": 0.25, "low": 0.5, "medium": 1, "high": 1, "xhigh": 1, "max": 1}


class Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, fields: Any) -> Any:
        return {k: v for k, v in fields.items() if v is not None} if isinstance(fields, dict) else fields


class StreamOptions(Strict):
    include_usage: bool = False
    include_obfuscation: bool = False  # padding that clients drop


class Body(Strict):
    model_config = ConfigDict(extra="allow")

    model: str | None = None
    n: int = Field(1, ge=1, le=MAX_CHOICES)
    seed: int | None = None
    stop: list[Annotated[str, Field(min_length=1, max_length=256)]] = Field([], max_length=16)
    max_tokens: int | None = Field(None, ge=1, lt=2**31)
    temperature: float | None = Field(None, ge=0, le=2)
    reasoning_effort: str = "medium"
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()

    @classmethod
    def parse(cls, data: bytes) -> Self:
        try:
            return cls.model_validate_json(data.removeprefix(codecs.BOM_UTF8))
        except ValidationError as errors:
            error = errors.errors()[0]
            field = ".".join(map(str, error["loc"]))
            raise BadField(field, error["msg"].removeprefix("Value error, ")) from None

    @property
    def options(self) -> dict[str, Any]:
        given = self.model_extra or {}
        return {name: value for name, value in given.items() if name not in (*NEUTRAL_VALUES, *IGNORED_FIELDS)}

    def share_of(self, budget: int) -> int:
        return math.ceil(EFFORT_SHARES[self.reasoning_effort] * budget)

    @field_validator("stop", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @model_validator(mode="after")
    def _is_supported(self) -> Self:
        require_choice("reasoning_effort", self.reasoning_effort, EFFORT_SHARES)
        for name, value in (self.model_extra or {}).items():
            if name == "tool_choice" and isinstance(value, dict) and isinstance(value.get("allowed_tools"), dict):
                value = value["allowed_tools"].get("mode")
            # The completions route's `logprobs: 0` asks for the chosen tokens' own.
            if name in NEUTRAL_VALUES and (
                value not in NEUTRAL_VALUES[name] or (name == "logprobs" and value is not False)
            ):
                raise ValueError(f"`{name}` is not supported: leave it out.")
        if self.stream_options.include_usage and not self.stream:
            raise ValueError("`stream_options` needs `stream`.")
        return self


class Message(Strict):
    model_config = ConfigDict(extra="ignore")  # clients send an earlier answer back with all that it came with

    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str = ""

    @field_validator("content", mode="before")
    @classmethod
    def _joined(cls, content: Any) -> Any:
        return message_text(content)


class ChatBody(Body):
    messages: list[Message] = Field(min_length=1, max_length=MAX_MESSAGES)
    max_completion_tokens: int | None = Field(None, ge=1, lt=2**31)

    @model_validator(mode="after")
    def _has_one_limit(self) -> Self:
        if len({self.max_tokens, self.max_completion_tokens} - {None}) > 1:
            raise ValueError("`max_tokens` contradicts `max_completion_tokens`: give only one.")
        self.max_tokens = self.max_tokens or self.max_completion_tokens
        return self

    @property
    def prompts(self) -> list[list[dict[str, str]]]:
        return [[{"role": m.role.replace("developer", "system"), "content": m.content} for m in self.messages]]


class CompletionBody(Body):
    prompt: list[str | list[int]] = Field(min_length=1, max_length=MAX_CHOICES)

    @field_validator("prompt", mode="before")
    @classmethod
    def _one_or_many(cls, prompt: Any) -> Any:
        return prompt if isinstance(prompt, list) and not (prompt and isinstance(prompt[0], int)) else [prompt]

    @model_validator(mode="after")
    def _has_few_choices(self) -> Self:
        if len(self.prompt) * self.n > MAX_CHOICES:
            raise ValueError(f"The number of prompts times `n` is past the limit of {MAX_CHOICES}.")
        return self

    @property
    def prompts(self) -> list[str | tuple[int, ...]]:
        return [prompt if isinstance(prompt, str) else tuple(prompt) for prompt in self.prompt]


class BadField(ValueError):
    def __init__(self, field: str, reason: str) -> None:
        super().__init__(f"`{field}`: {reason}" if field else reason)
        self.field = field or None
