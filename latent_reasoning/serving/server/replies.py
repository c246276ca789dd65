"""A request's updates, in OpenAI's forms: whole, as a stream of chunks, or as an error."""

import json
import time
import uuid
from dataclasses import replace
from typing import Any

from latent_reasoning.serving.server.jobs import Job, Update

MAX_MESSAGE_CHARACTERS = 500  # a message may quote a bad value, of any size
ERROR_TYPES = {401: "authentication_error", 429: "rate_limit_error", 500: "server_error", 503: "server_error"}


class Reply:
    """Collects the updates of a request's choices, which are numbered through all its prompts."""

    def __init__(self, jobs: list[Job], model_name: str, is_chat: bool) -> None:
        self.is_chat = is_chat
        self.prompt_tokens = sum(len(job.prompt) for job in jobs)
        self.choices = [Update(index) for index in range(sum(job.body.n for job in jobs))]
        identifier = f"{'chatcmpl' if is_chat else 'cmpl'}-{uuid.uuid4().hex}"
        self.head = {"id": identifier, "created": int(time.time()), "model": model_name}

    @property
    def is_whole(self) -> bool:
        return all(choice.finish_reason for choice in self.choices)

    def opening_chunks(self) -> list[dict[str, Any]]:
        """Clients expect to meet the choices in their order."""
        return [self._chunk([self._choice(Update(choice.index), "delta", has_role=True)]) for choice in self.choices]

    def add(self, update: Update) -> dict[str, Any]:
        """Returns the update as a chunk."""
        known = self.choices[update.index]
        reasoning = known.reasoning if update.reasoning is None else update.reasoning
        self.choices[update.index] = replace(update, text=known.text + update.text, reasoning=reasoning)
        return self._chunk([self._choice(update, "delta", has_role=False)])

    def usage_chunk(self) -> dict[str, Any]:
        return self._chunk([]) | {"usage": self._usage()}

    def whole(self) -> dict[str, Any]:
        choices = [self._choice(choice, "message", has_role=True) for choice in self.choices]
        kind = "chat.completion" if self.is_chat else "text_completion"
        return {**self.head, "object": kind, "choices": choices, "usage": self._usage()}

    def _chunk(self, choices: list[dict[str, Any]]) -> dict[str, Any]:
        return {
            **self.head,
            "object": "chat.completion.chunk" if self.is_chat else "text_completion",
            "choices": choices,
        }

    def _choice(self, update: Update, key: str, has_role: bool) -> dict[str, Any]:
        reasoning = {} if update.reasoning is None else {"reasoning_content": update.reasoning}
        message = ({"role": "assistant"} if has_role else {}) | {"content": update.text} | reasoning
        written = {key: message} if self.is_chat else {"text": update.text, **reasoning}
        standard = {"index": update.index, **written, "logprobs": None, "finish_reason": update.finish_reason}
        return update.details | standard

    def _usage(self) -> dict[str, Any]:
        thoughts = sum(choice.num_thoughts for choice in self.choices)
        completion = thoughts + sum(choice.num_tokens for choice in self.choices)
        return {
            "prompt_tokens": self.prompt_tokens,
            "completion_tokens": completion,
            "total_tokens": self.prompt_tokens + completion,
            "completion_tokens_details": {"reasoning_tokens": thoughts},
        }


class Refusal(Exception):
    def __init__(self, status: int, message: str, param: str | None = None, code: str | None = None) -> None:
        super().__init__(message)
        kind = ERROR_TYPES.get(status, "invalid_request_error")
        self.status = status
        self.body = {"error": {"message": message[:MAX_MESSAGE_CHARACTERS], "type": kind, "param": param, "code": code}}


def event(data: dict[str, Any]) -> str:
    """One server-sent event. It is ASCII, since some clients split lines at U+2028 too."""
    return f"data: {json.dumps(data)}\n\n"
