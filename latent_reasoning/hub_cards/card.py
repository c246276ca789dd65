"""The model card that trainers write. It is published, so it holds none of a user's rows, file names or paths."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCardData

from latent_reasoning.checkpoints import FOLDER

PIPELINE_SNIPPET = """\
from transformers import pipeline

model_id = {model_id}
pipe = pipeline("latent-reasoning", model=model_id, trust_remote_code=True)
print(pipe({example}, seed=0))"""
LOCAL = "local"
SECRET_OPTIONS = "token|hub_token"
LOCAL_OPTIONS = r"checker|deepspeed|resume_from_checkpoint|run_name|\w+_(dir|file|folder|path)"


@dataclass
class ModelDescription:
    """What a trainer knows of its model.

    `summary` is Markdown written by the library. Everything else may come from users and is shown as plain text.
    `snippet` is Python with the placeholders `{model_id}` and `{example}`.
    """

    summary: str
    tags: list[str] = field(default_factory=list)
    base_model: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    snippet: str = PIPELINE_SNIPPET


def build_card(
    name: str,
    hub_id: str | None,
    description: ModelDescription,
    datasets: list[str],
    notes: str | None = None,
    examples: Sequence[str] = (),
) -> str:
    """The text of README.md. `notes` and `examples` are the author's own words."""
    base_model = public_name(description.base_model) if description.base_model else "none: from scratch"
    datasets = list(map(public_name, datasets))
    metadata = ModelCardData(
        library_name="transformers",
        tags=["latent-reasoning", *description.tags],
        base_model=base_model if "/" in base_model else None,
        datasets=[source for source in datasets if "/" in source] or None,
        widget=[{"text": example} for example in examples] or None,
    )
    snippet = description.snippet.format(
        model_id=_literal(hub_id) if hub_id else '"."  # this folder, or its Hub id',
        example=_literal(examples[0]) if examples else 'input("Input: ")',
    )
    training = {"base_model": base_model, "data": datasets, **description.settings}
    # PyYAML leaves `0189` bare, which YAML 1.2, as on the Hub, reads as a number.
    header = re.sub(r"(?m)^- text: (\d+)$", r"- text: '\1'", metadata.to_yaml())
    sections = [
        f"---\n{header}\n---",
        f"# {plain_markdown(name)}",
        description.summary,
        plain_markdown(notes or ""),
        f"## Use\n\n```python\n{snippet}\n```",
        f"## Training\n\n```json\n{json.dumps(training, indent=2, default=str, ensure_ascii=False)}\n```",
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def is_hub_id(source: str | None) -> bool:
    return source is not None and bool(re.fullmatch(r"[\w.-]+/[\w.-]+", source)) and not os.path.exists(source)


def public_name(source: str) -> str:
    """A Hub id or a built-in name as it is, and `LOCAL` for whatever may be a file or a folder."""
    if Path(source).parent == FOLDER:
        return Path(source).name
    is_name = re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", source, re.ASCII) and not re.search(r"\.[A-Za-z]+$", source)
    return source if is_name and not os.path.exists(source.partition("/")[0]) else LOCAL


def public_options(options: Any, hidden: str = SECRET_OPTIONS) -> Any:
    """Options without those whose name matches `hidden`, at any depth."""
    if not isinstance(options, dict):
        return options
    return {
        name: public_options(value, hidden) for name, value in options.items() if not re.fullmatch(hidden, str(name))
    }


def published_options(options: dict[str, Any]) -> dict[str, Any]:
    """For a file that is pushed with the model."""
    return public_options(options, f"{SECRET_OPTIONS}|{LOCAL_OPTIONS}")


def markdown_table(header: Sequence[str], *rows: Iterable[str]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def plain_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>#|~&$])", r"\\\1", " ".join(text.split()))


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
