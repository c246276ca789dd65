"""The model card that trainers write."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCardData

PIPELINE_SNIPPET = """\
from transformers import pipeline

model_id = {model_id}
pipe = pipeline("latent-reasoning", model=model_id, trust_remote_code=True)
print(pipe({example}, seed=0))"""


@dataclass
class ModelDescription:
    """What a trainer knows of its model.

    `summary` is Markdown written by the library. Everything else may come from users and is shown as plain text.
    `snippet` is Python with the placeholders `{model_id}` and `{example}`.
    """

    summary: str
    examples: list[str]
    tags: list[str] = field(default_factory=list)
    base_model: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    snippet: str = PIPELINE_SNIPPET


def build_card(
    name: str, model_id: str, description: ModelDescription, datasets: list[str], notes: str | None = None
) -> str:
    """The text of README.md. `model_id` is what the snippet loads, and `notes` are the author's own words."""
    metadata = ModelCardData(
        library_name="transformers",
        tags=["latent-reasoning", *description.tags],
        base_model=description.base_model if is_hub_id(description.base_model) else None,
        datasets=[source for source in datasets if is_hub_id(source)] or None,
        widget=[{"text": example} for example in description.examples],
    )
    example = description.examples[0] if description.examples else ""
    snippet = description.snippet.format(model_id=_literal(model_id), example=_literal(example))
    training = {
        "base_model": public_name(description.base_model) if description.base_model else "none: from scratch",
        "data": [public_name(source) for source in datasets],
        **description.settings,
    }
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


def public_options(options: Any) -> Any:
    """Options without the Hub tokens among them, at any depth."""
    if not isinstance(options, dict):
        return options
    return {name: public_options(value) for name, value in options.items() if name not in ("token", "hub_token")}


def public_name(source: str) -> str:
    """A card is published, so it names a local file without the folders above it."""
    return source if is_hub_id(source) else Path(source).name


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def plain_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>#|~&$])", r"\\\1", " ".join(text.split()))
