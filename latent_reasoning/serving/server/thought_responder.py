"""Requests to a thought model: their checks, which of them share a batch, and each choice as it is written."""

from collections.abc import Callable
from typing import Any

import torch

from latent_reasoning.modeling.core.engine import Row
from latent_reasoning.modeling.core.options import require_flag, require_int, require_known
from latent_reasoning.modeling.core.prompts import (
    clean_text,
    pad_left,
    prompt_messages,
    require_prompt_text,
    tokenize_texts,
)
from latent_reasoning.modeling.core.text_options import TextOptions, default_max_new_tokens, listed, read_answer
from latent_reasoning.modeling.thoughts.answer_text import extract_answer
from latent_reasoning.modeling.thoughts.engines import choose_engine
from latent_reasoning.modeling.thoughts.thought_model import split_template_options
from latent_reasoning.serving.server.bodies import Body
from latent_reasoning.serving.server.jobs import Choice, Job, Prompt, seeds_of, text_of

FILTERS = {"min_p": 0, "top_k": 0, "top_p": 1}  # each with the value that passes every token
OTHER_OPTIONS = ("decode_thoughts", "enable_thinking", "min_tokens", "repetition_penalty")
FREE_WIDTH = 128  # in tokens. Past it, padding may add at most a half to the prompts of a batch
PIECE_CHARACTERS = 2048


class ThoughtResponder:
    grad_mode = torch.inference_mode

    def __init__(self, model: Any, tokenizer: Any, engine: Any = None) -> None:
        self.model, self.tokenizer, self.engine = model, tokenizer, choose_engine(engine)
        # An engine that cannot run should stop the server's start, and one that compiles should do it now.
        for n in (1, 2):
            options = {"min_thoughts": 1, "max_thoughts": 1}
            with self.grad_mode():
                self.answer(
                    [Job([tokenizer.eos_token_id] * 2, Body.model_validate({"n": n}), 2, options)], lambda: None
                )

    def prepare(self, prompt: Prompt, body: Body) -> Job:
        model, names = self.model, self.model.config.thinking_option_names()
        variables, given = split_template_options(body.options)
        require_known(given, [*names, *FILTERS, *OTHER_OPTIONS, "chat_template_kwargs", *type(body).model_fields])
        self._require_readable(given.get("decode_thoughts", False))
        require_flag("enable_thinking", thinks := given.get("enable_thinking", True))
        thinking = model.config.thinking_options(**{"max_thoughts": body.share_of(model.config.max_thoughts), **given})
        num_thoughts = thinking.max_thoughts if thinks else 0
        max_tokens = body.max_tokens or default_max_new_tokens(model.generation_config)
        options = {name: getattr(thinking, name) for name in names} | {"enable_thinking": thinks}
        ids = self._encode(prompt, chat_template_kwargs=variables, max_thoughts=0, max_new_tokens=0)
        model.require_room(len(ids), thinking, num_thoughts, max_tokens)
        work = num_thoughts * (1 + options.get("num_flow_steps", 0)) + max_tokens
        job = Job(
            ids, body, max_tokens, options | self._text_options(body, max_tokens), num_thoughts + max_tokens, work
        )
        job.stops = [*body.stop, *listed(model.generation_config.stop_strings)]
        return job

    def fit_together(self, jobs: list[Job]) -> bool:
        lengths, thinking = [len(job.prompt) for job in jobs], self.model.config.thinking_options(**jobs[0].options)
        try:
            self.model.require_room(max(lengths), thinking, thinking.max_thoughts, max(job.max_tokens for job in jobs))
        except ValueError:
            return False
        return max(lengths) <= max(FREE_WIDTH, 1.5 * sum(lengths) / len(jobs))

    def answer(self, jobs: list[Job], pause: Callable[[], None]) -> None:
        choices = [choice for job in jobs for choice in job.choices]

        def follow(rows: list[Row]) -> None:
            self._reason(choices, rows)
            for choice, row in zip(choices, rows, strict=True):
                if row.answer and not choice.is_over:
                    self._write(choice, row)
                row.is_over = choice.is_over
            pause()

        self.model.generate(
            **pad_left([job.prompt for job in jobs], self.tokenizer, self.model.device),
            **jobs[0].options,
            max_new_tokens=max(job.max_tokens for job in jobs),
            num_return_sequences=jobs[0].body.n,
            stop_strings=None,  # the checkpoint's own are among each job's
            seed=seeds_of(jobs),
            engine=self.engine,
            callback=follow,
        )

    def _reason(self, choices: list[Choice], rows: list[Row]) -> None:
        """Reports the thoughts, with the answers' first tokens."""
        asked = {}
        for choice, row in zip(choices, rows, strict=True):
            if row.thoughts is not None and len(row.answer) == 1 and not choice.is_over:
                choice.num_thoughts = len(row.thoughts)
                if choice.job.body.options.get("decode_thoughts"):
                    asked[choice] = row.thoughts
        if asked:
            for choice, texts in zip(asked, self.model.thought_reader(self.tokenizer)([*asked.values()]), strict=True):
                choice.reason("\n".join(texts))

    def _write(self, choice: Choice, row: Row) -> None:
        is_last = row.is_over or len(row.answer) == choice.job.max_tokens
        if is_last or choice.job.body.stream or choice.job.stops:
            answer = read_answer(row.answer, self.tokenizer, listed(self.model.generation_config.eos_token_id))
            reason = "stop" if not answer["truncated"] else "length" if is_last else None
            details = {"num_thoughts": choice.num_thoughts}
            choice.write(
                answer["text"], answer["num_answer_tokens"], reason, lambda t: {"answer": extract_answer(t), **details}
            )

    def _require_readable(self, decode_thoughts: Any) -> None:
        """By the config alone: the CR-VAE may have to be loaded, which is for the worker's thread."""
        require_flag("decode_thoughts", decode_thoughts)
        config = self.model.config
        if decode_thoughts and hasattr(config, "crvae_hub_id") and not (config.crvae_hub_id or config.crvae_subfolder):
            raise ValueError("`decode_thoughts` needs a CR-VAE, and this model records none.")

    def _encode(self, prompt: Prompt, **options: Any) -> list[int]:
        """Only a chat goes through the chat template, unless the model's `prompt_pattern` takes only questions."""
        if self.model.config.prompt_pattern and not isinstance(prompt, list):
            text = prompt if isinstance(prompt, str) else text_of(prompt, self.tokenizer)
            prompt = [{"role": "user", "content": text.removeprefix(self.tokenizer.bos_token or "")}]
        if isinstance(prompt, list):
            self._require_near_context("".join(m["content"] for m in prompt_messages(prompt, self.tokenizer)))
            return self.model.encode_prompt(prompt, self.tokenizer, **options)
        if isinstance(prompt, tuple):
            self.model.config.require_question(clean_text(text_of(prompt, self.tokenizer)))
            return list(prompt)
        require_prompt_text(prompt)
        self._require_near_context(prompt)
        question = prompt.removeprefix(self.tokenizer.bos_token or "")
        self.model.config.require_question(clean_text(question))
        return self.tokenizer(prompt, add_special_tokens=question == prompt, verbose=False)["input_ids"]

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
        TextOptions(defaults, {**options, "stop_strings": None}, self.model.vocab_size)
        if "min_tokens" in given:
            require_int("min_tokens", given["min_tokens"], 0, max_tokens)
            options["min_new_tokens"] = given["min_tokens"]
        filters = {name: options.pop(name) for name in FILTERS if name in options}
        narrows = any(value != FILTERS[name] for name, value in filters.items())  # clients send those values unasked
        samples = narrows or defaults.do_sample if body.temperature is None else body.temperature > 0
        if not samples:  # the likeliest token passes every filter
            return options | {"do_sample": False}
        return options | filters | {"do_sample": True} | ({"temperature": body.temperature} if body.temperature else {})
