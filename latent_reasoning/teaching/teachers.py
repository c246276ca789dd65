"""What writes rationales: a local language model, or a server with OpenAI's chat route."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from latent_reasoning.evaluation.reasoners import TextReasoner
from latent_reasoning.modeling.core.portable import weights_digest
from latent_reasoning.modeling.core.prompts import require_prompt_text
from latent_reasoning.modeling.thoughts.thought_model import is_thought_model

MAX_NEW_TOKENS = 1024  # of a local teacher; a server has its own limit


class Reply(NamedTuple):
    thinking: str
    text: str
    truncated: bool


class LocalTeacher:
    """A causal LM. It samples, so that a second attempt can differ from the first. `options` are `generate`'s."""

    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, **options: Any) -> None:
        if is_thought_model(model) or not hasattr(model, "generation_config") or hasattr(model, "answer_prompts"):
            raise ValueError(f"A teacher must reason in text, and this is a {type(model).__name__}.")
        defaults = {"max_new_tokens": model.generation_config.max_new_tokens or MAX_NEW_TOKENS}
        self.reasoner = TextReasoner(model, tokenizer, **{"temperature": 0.7, **defaults, **options})
        self.settings = {"teacher": weights_digest(model), **self.reasoner.settings}

    def check_prompt(self, prompt: str) -> None:
        self.reasoner.prompt_ids(prompt)

    def reply(self, prompts: list[str], seed: int) -> list[Reply]:
        results = self.reasoner.answer(list(map(self.reasoner.prompt_ids, prompts)), range(len(prompts)), 1, seed)
        return [Reply(result["thinking"], result["text"], result["truncated"]) for result in results]


class ServedTeacher:
    """`options` go into each request. The key is TEACHER_API_KEY; only OpenAI's own server gets OPENAI_API_KEY."""

    def __init__(self, url: str, model: str | None = None, **options: Any) -> None:
        try:
            import openai
        except ImportError:
            raise ImportError('A server needs the `openai` client: `pip install "latent-reasoning[openai]"`.') from None
        key = os.environ.get("TEACHER_API_KEY")
        if not key and urlsplit(url).hostname == "api.openai.com":
            key = os.environ.get("OPENAI_API_KEY")
        url = url if urlsplit(url).path.strip("/") else f"{url.rstrip('/')}/v1"
        self.client, self.errors = openai.OpenAI(base_url=url, api_key=key or "none"), openai.OpenAIError
        self.model = model or self._only_model()
        self.options = {"max_completion_tokens" if k == "max_new_tokens" else k: v for k, v in options.items()}
        self.settings = {"teacher": self.model, "request": self.options}

    def check_prompt(self, prompt: str) -> None:
        require_prompt_text(prompt)

    def reply(self, prompts: list[str], seed: int) -> list[Reply]:
        with ThreadPoolExecutor(len(prompts)) as threads:
            return list(threads.map(lambda prompt: self._ask(prompt, seed), prompts))

    def _ask(self, prompt: str, seed: int) -> Reply:
        try:
            completion = self.client.chat.completions.create(
                model=self.model, messages=[{"role": "user", "content": prompt}], seed=seed, extra_body=self.options
            )
        except self.errors as error:
            if getattr(error, "status_code", None) == 400 and "context" in str(error):
                return Reply("", "", truncated=True)  # one question that is too long must not stop every run
            raise self._failure(error) from None
        if not getattr(completion, "choices", None):
            raise self._failure("its reply is not a chat completion.")
        message, finish_reason = completion.choices[0].message, completion.choices[0].finish_reason
        thinking = getattr(message, "reasoning_content", None) or getattr(message, "reasoning", None)
        return Reply(thinking or "", message.content or "", truncated=finish_reason == "length")

    def _only_model(self) -> str:
        try:
            names = [model.id for model in self.client.models.list()]
        except self.errors as error:
            raise self._failure(error) from None
        if len(names) != 1:
            raise ValueError(f"Choose one of the server's {len(names)} models with `--model`: {', '.join(names[:10])}.")
        return names[0]

    def _failure(self, cause: object) -> OSError:
        return OSError(f"The teacher at {self.client.base_url} failed: {cause} The same command continues the run.")


Teacher = LocalTeacher | ServedTeacher
