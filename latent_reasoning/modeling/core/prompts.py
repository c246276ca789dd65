"""The prompt format. It is the tokenizer's chat template, which is saved with the model."""

import inspect
import itertools
import re
import unicodedata
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import torch
from jinja2 import TemplateError
from torch import Tensor
from transformers import PreTrainedConfig, PreTrainedTokenizerBase

Chat = Sequence[Mapping[str, Any]]  # messages, each with a `role` and a `content`

PLAIN_TEMPLATE = "{{ messages | map(attribute='content') | join('\\n') }}"
FIXED_DATE = date(2025, 1, 1)
THINK_TAGS = ("<think>", "</think>")
MAX_PROMPT_CHARACTERS = 1_000_000
LONG_RUN_OF_MARKS = re.compile(r"[^\w\s\x00-\x7f]{32,}")  # or of other signs, which stay as they are


def fix_prompt_format(tokenizer: PreTrainedTokenizerBase, chat_template_kwargs: dict[str, Any] | None = None) -> None:
    """Gives the tokenizer what batched prompts need, and a template that reads the same every day.

    `chat_template_kwargs` become the template's own defaults, and so are saved with it.
    """
    if tokenizer.eos_token is None:
        raise ValueError("The tokenizer has no `eos_token`, so the model could never end an answer.")
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    tokenizer.padding_side = tokenizer.init_kwargs["padding_side"] = "left"
    if tokenizer.chat_template is None:
        adds_bos = tokenizer.bos_token is not None and tokenizer.encode("a")[:1] == [tokenizer.bos_token_id]
        tokenizer.chat_template = ("{{ bos_token }}" if adds_bos else "") + PLAIN_TEMPLATE
    # Llama 3.2's template prints today's date, which would make a prompt differ from those seen in training.
    tokenizer.chat_template = re.sub(
        r"""strftime_now\((["'])(.*?)\1\)""",
        lambda call: repr(FIXED_DATE.strftime(call[2])),
        tokenizer.get_chat_template(),
    )
    for name, value in _checked_variables(chat_template_kwargs, tokenizer).items():
        default = f"{{%- if {name} is not defined %}}{{%- set {name} = {value!r} %}}{{%- endif %}}"
        tokenizer.chat_template = default + tokenizer.get_chat_template().replace(default, "")


def require_prompt_text(text: str) -> None:
    """Refuses, before it is parsed or tokenized, text that is too long or that no tokenizer can take."""
    if len(text) > MAX_PROMPT_CHARACTERS:
        raise ValueError(f"The prompt has {len(text)} characters, past the limit of {MAX_PROMPT_CHARACTERS}.")
    if broken := re.search("[\ud800-\udfff]", text):
        raise ValueError(f"The prompt is not valid Unicode at position {broken.start() + 1}: use UTF-8.")


def require_fits(config: PreTrainedConfig, length: int, what: str) -> None:
    context = getattr(config.get_text_config().get_text_config(), "max_position_embeddings", None)
    if context is not None and length > context:
        raise ValueError(f"{what} {length} positions, past the model's context of {context}.")


def as_chat(prompt: str | Chat) -> list[dict[str, Any]]:
    """A question or a chat as checked messages of clean text."""
    chat = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    last_question(chat)  # refuses a chat that has none
    texts = [message_text(message.get("content")) for message in chat]
    require_prompt_text("".join(texts))
    return [{**message, "content": clean_text(text)} for message, text in zip(chat, texts, strict=True)]


def message_text(content: Any) -> str:
    """A message's `content`: text, a list of text parts or, in a turn that only called a tool, None."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and all(isinstance(p, Mapping) and isinstance(p.get("text"), str) for p in content):
        return "\n".join(part["text"] for part in content)
    raise ValueError('A message\'s `content` must be text, or parts of the form {"type": "text", "text": ...}.')


def last_question(chat: Chat) -> Mapping[str, Any]:
    if not all(isinstance(message, Mapping) and isinstance(message.get("role"), str) for message in chat):
        raise ValueError("Each message of a chat needs a `role` and a `content`.")
    questions = [message for message in chat if message["role"] == "user"]
    if not questions or chat[-1]["role"] == "assistant":
        raise ValueError("A chat's `messages` need one from the user, and cannot end with the assistant's.")
    return questions[-1]


def prompt_messages(prompt: str | Chat, tokenizer: PreTrainedTokenizerBase) -> list[Any]:
    """A template without roles gets only the question: it would run a system message or earlier turns into it."""
    chat = as_chat(prompt)
    return chat if "role" in tokenizer.get_chat_template() else [last_question(chat)]


def tokenize_prompts(
    prompts: Sequence[str | Chat],
    tokenizer: PreTrainedTokenizerBase,
    chat_template_kwargs: dict[str, Any] | None = None,
) -> list[list[int]]:
    """The one way from questions, or whole chats, to prompt ids, in training and at inference."""
    chats = [prompt_messages(prompt, tokenizer) for prompt in prompts]
    variables = _checked_variables(chat_template_kwargs, tokenizer)
    try:
        texts = tokenizer.apply_chat_template(chats, add_generation_prompt=True, tokenize=False, **variables)
    except (TemplateError, TypeError) as error:
        raise ValueError(f"The model's chat template refuses these `messages`: {error}") from None
    return tokenize_texts(texts, tokenizer)


def last_think_tag(prompt: list[int], tokenizer: PreTrainedTokenizerBase) -> str | None:
    """The tag that a prompt ends in, if its template has opened the thinking, or opened and closed it."""
    tail = str(tokenizer.decode(prompt[-8:])).rstrip()
    return next((tag for tag in THINK_TAGS if tail.endswith(tag)), None)


def tokenize_texts(texts: list[str], tokenizer: PreTrainedTokenizerBase) -> list[list[int]]:
    if not texts:
        return []
    return tokenizer(texts, add_special_tokens=False, return_attention_mask=False, verbose=False)["input_ids"]


def pad_left(prompts: Sequence[Sequence[int]], tokenizer: PreTrainedTokenizerBase, device: Any) -> dict[str, Any]:
    """`input_ids` and their `attention_mask`."""
    mask = left_padded([[1] * len(prompt) for prompt in prompts], 0)
    return {"input_ids": left_padded(prompts, tokenizer.pad_token_id).to(device), "attention_mask": mask.to(device)}


def left_padded(rows: Sequence[Sequence[int]], padding: int) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([[padding] * (width - len(row)) + list(row) for row in rows])


def align_right(values: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Moves all padding of `[rows, L, ...]` to the left."""
    mask, order = mask.long().sort(dim=1, stable=True)
    return values[torch.arange(len(values), device=values.device)[:, None], order], mask


def clean_text(text: str) -> str:
    """The same tokens whether the text was typed, saved on Windows or macOS, or copied from a web page."""
    text = LONG_RUN_OF_MARKS.sub(lambda run: _in_canonical_order(run[0]), text)
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\u00a0", " ").strip()


def _checked_variables(variables: Any, tokenizer: PreTrainedTokenizerBase) -> dict[str, Any]:
    """Only what the template reads may pass, and nothing that steers `apply_chat_template` itself."""
    if not isinstance(variables, dict | None):
        raise ValueError(f"`chat_template_kwargs` must be a dictionary, got {variables!r}.")
    for name in variables or ():
        own = {"messages", *inspect.signature(tokenizer.apply_chat_template).parameters} - {"tools", "documents"}
        if name in own or name not in ("enable_thinking", *re.findall(r"\w+", tokenizer.get_chat_template())):
            raise ValueError(f"`{name}` is not an option of this model's chat template.")
    return variables or {}


def _in_canonical_order(text: str) -> str:
    """NFD. `unicodedata` orders combining marks by insertion, which takes a minute for 200,000 of them."""
    parts = "".join(unicodedata.normalize("NFD", character) for character in text)
    runs = itertools.groupby(parts, key=lambda character: unicodedata.combining(character) > 0)
    return "".join("".join(sorted(run, key=unicodedata.combining)) for _, run in runs)
