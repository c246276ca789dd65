"""Requests to a thought model: their checks, and which of them share a batch."""

from typing import Any

import torch
from jinja2 import TemplateError

from latent_reasoning.modeling.core.options import require_flag, require_int, require_known
from latent_reasoning.modeling.core.portable import evaluating
from latent_reasoning.modeling.core.prompts import clean_text, require_prompt_text, tokenize_prompts, tokenize_texts
from latent_reasoning.modeling.core.text_options import TextOptions, default_max_new_tokens
from latent_reasoning.modeling.thoughts.engines import choose_engine
from latent_reasoning.serving.server.bodies import Body
from latent_reasoning.serving.server.jobs import Job, Prompt
from latent_reasoning.serving.server.thought_batch import ThoughtBatch

FILTERS = {"min_p": 0, "top_k": 0, "top_p": 1}  # each with the value that passes every token
OTHER_OPTIONS = ("decode_thoughts", "min_tokens", "repetition_penalty")
FREE_WIDTH = 128  # in tokens. Past it, padding may add at most a half to the prompts of a batch
PIECE_CHARACTERS = 2048


class ThoughtResponder:
    def __init__(self, model: Any, tokenizer: Any, engine: Any = None) -> None:
        self.model, self.tokenizer, self.open_engine = model, tokenizer, choose_engine(engine)
        stops = model.generation_config.stop_strings or []
        self.own_stops: list[str] = [stops] if isinstance(stops, str) else stops
        # An engine that cannot run should stop the server's start, and one that compiles should do it now.
        for n in (1, 2):
            body = Body.model_validate({"n": n, "max_tokens": 2, "min_thoughts": 1, "max_thoughts": 1})
            self.answer([self.prepare("1 + 1", body)])

    def prepare(self, prompt: Prompt, body: Body) -> Job:
        given, thinking_names = body.options, self.model.config.thinking_option_names()
        require_known(given, [*thinking_names, *FILTERS, *OTHER_OPTIONS, *type(body).model_fields])
        self._require_readable(given.get("decode_thoughts", False))
        body = body.model_copy(update={"stop": [*body.stop, *self.own_stops]})
        max_tokens = body.max_tokens or default_max_new_tokens(self.model.generation_config)
        thinking = self.model.config.thinking_options(**{name: given.get(name) for name in thinking_names})
        options = {name: getattr(thinking, name) for name in thinking_names} | self._text_options(body, max_tokens)
        job = Job(self._encode(prompt), body, max_tokens, options)
        self.model.require_fits(
            self._positions([job]),
            f"The prompt is too long: its {len(job.prompt)} tokens, the markers, "
            f"`max_thoughts`={thinking.max_thoughts} and `max_tokens`={max_tokens} take",
        )
        return job

    def fit_together(self, jobs: list[Job]) -> bool:
        lengths, context = [len(job.prompt) for job in jobs], self.model.config.max_position_embeddings
        is_even = max(lengths) <= max(FREE_WIDTH, 1.5 * sum(lengths) / len(jobs))
        return is_even and (context is None or self._positions(jobs) <= context)

    @torch.no_grad()
    def answer(self, jobs: list[Job]) -> None:
        batch = ThoughtBatch(self.model, self.tokenizer, jobs)
        with self.open_engine(self.model.backbone, self._positions(jobs)) as engine, evaluating(self.model):
            batch.think(engine)
            batch.write(engine)

    def _require_readable(self, decode_thoughts: Any) -> None:
        """By the config alone: the CR-VAE may have to be loaded, which is for the worker's thread."""
        require_flag("decode_thoughts", decode_thoughts)
        config = self.model.config
        if decode_thoughts and hasattr(config, "crvae_hub_id") and not (config.crvae_hub_id or config.crvae_subfolder):
            raise ValueError("`decode_thoughts` needs a CR-VAE, and this model records none.")

    def _encode(self, prompt: Prompt) -> list[int]:
        text = prompt if isinstance(prompt, str) else "".join(message["content"] for message in prompt)
        require_prompt_text(text)
        if not text.strip():
            raise ValueError("The prompt is empty.")
        if isinstance(prompt, str):
            self._require_near_context(prompt)
            if self.tokenizer.bos_token and prompt.startswith(self.tokenizer.bos_token):
                return tokenize_texts([prompt], self.tokenizer)[0]
            return self.tokenizer(prompt, verbose=False)["input_ids"]
        messages = [{**message, "content": clean_text(message["content"])} for message in prompt]
        self._require_near_context("".join(message["content"] for message in messages))
        try:
            return tokenize_prompts([messages], self.tokenizer)[0]
        except TemplateError as error:
            raise ValueError(f"The model's chat template refuses these `messages`: {error}") from None

    def _require_near_context(self, text: str) -> None:
        """Refuses a far too long text from its first pieces: a tokenizer takes hundreds of bytes for each character.

        A cut may add tokens, so only twice the context is proof.
        """
        context, count = self.model.config.max_position_embeddings, 0
        if context is None:
            return
        for end in range(PIECE_CHARACTERS, len(text), PIECE_CHARACTERS):
            count += len(tokenize_texts([text[end - PIECE_CHARACTERS : end]], self.tokenizer)[0])
            if count > 2 * context:
                raise ValueError(f"The prompt is too long: it alone is past the model's context of {context} tokens.")

    def _text_options(self, body: Body, max_tokens: int) -> dict[str, Any]:
        given, defaults = body.options, self.model.generation_config
        options = {name: given[name] for name in (*FILTERS, "repetition_penalty") if name in given}
        options["stop_strings"] = None  # the checkpoint's own are in the request's `stop`
        TextOptions(defaults, options, self.model.vocab_size)
        if "min_tokens" in given:
            require_int("min_tokens", given["min_tokens"], 0, max_tokens)
            options["min_new_tokens"] = given["min_tokens"]
        filters = {name: options.pop(name) for name in FILTERS if name in options}
        narrows = any(value != FILTERS[name] for name, value in filters.items())  # clients send those values unasked
        samples = narrows or defaults.do_sample if body.temperature is None else body.temperature > 0
        if not samples:  # the likeliest token passes every filter
            return options | {"do_sample": False}
        return options | filters | {"do_sample": True} | ({"temperature": body.temperature} if body.temperature else {})

    def _positions(self, jobs: list[Job]) -> int:
        thinking = self.model.config.thinking_options(**jobs[0].options)
        markers = len(self.model.opening_ids(thinking)) + 1
        return max(len(j.prompt) for j in jobs) + markers + thinking.max_thoughts + max(j.max_tokens for j in jobs)
