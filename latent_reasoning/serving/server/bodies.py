"""What a request may say. Fields that are not declared here are the model's own options, and are checked by it."""

import codecs
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

MAX_CHOICES = 128
MAX_MESSAGES = 1024
# OpenAI's fields that have no counterpart here. Clients send their defaults, so these values pass.
NEUTRAL_VALUES: dict[str, Any] = {
    "best_of": 1,
    "echo": False,
    "frequency_penalty": 0,
    "logit_bias": {},
    "logprobs": False,
    "presence_penalty": 0,
    "response_format": {"type": "text"},
    "store": False,
    "suffix": "",
    "tool_choice": "none",
    "tools": [],
    "top_logprobs": 0,
}


class Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, fields: Any) -> Any:
        return {k: v for k, v in fields.items() if v is not None} if isinstance(fields, dict) else fields


class StreamOptions(Strict):
    include_usage: bool = False


class Body(Strict):
    model_config = ConfigDict(extra="allow")

    model: str | None = None
    user: str | None = None  # a label for the client's own records
    n: int = Field(1, ge=1, le=MAX_CHOICES)
    seed: int | None = None
    stop: list[Annotated[str, Field(min_length=1, max_length=256)]] = Field([], max_length=16)
    max_tokens: int | None = Field(None, ge=1, lt=2**31)
    temperature: float | None = Field(None, ge=0, le=2)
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
        return {name: value for name, value in (self.model_extra or {}).items() if name not in NEUTRAL_VALUES}

    @field_validator("stop", "prompt", mode="before", check_fields=False)
    @classmethod
    def _listed(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @model_validator(mode="after")
    def _is_supported(self) -> Self:
        for name, value in (self.model_extra or {}).items():
            # The completions route's `logprobs: 0` asks for the chosen tokens' own.
            if name in NEUTRAL_VALUES and (
                value != NEUTRAL_VALUES[name] or (name == "logprobs" and value is not False)
            ):
                raise ValueError(f"`{name}` is not supported: leave it out.")
        if self.stream_options.include_usage and not self.stream:
            raise ValueError("`stream_options` needs `stream`.")
        return self


class Message(Strict):
    model_config = ConfigDict(extra="ignore")  # clients send an earlier answer back with all that it came with

    role: Literal["system", "developer", "user", "assistant"]
    content: str

    @field_validator("content", mode="before")
    @classmethod
    def _joined(cls, content: Any) -> Any:
        if not isinstance(content, list):
            return content
        if not all(isinstance(p, dict) and p.get("type") == "text" and isinstance(p.get("text"), str) for p in content):
            raise ValueError('Only parts of the form {"type": "text", "text": ...} are supported.')
        return "\n".join(part["text"] for part in content)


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
    prompt: list[str] = Field(min_length=1, max_length=MAX_CHOICES)

    @model_validator(mode="after")
    def _has_few_choices(self) -> Self:
        if len(self.prompt) * self.n > MAX_CHOICES:
            raise ValueError(f"The number of prompts times `n` is past the limit of {MAX_CHOICES}.")
        return self

    @property
    def prompts(self) -> list[str]:
        return self.prompt


class BadField(ValueError):
    def __init__(self, field: str, reason: str) -> None:
        super().__init__(f"`{field}`: {reason}" if field else reason)
        self.field = field or None
