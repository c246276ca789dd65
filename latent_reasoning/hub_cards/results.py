"""Evaluation results in a model card's metadata, where the Hub shows them."""

import re
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard

from latent_reasoning.hub_cards.card import public_name
from latent_reasoning.runtime.folders import replacing


def add_results(folder: Path, dataset: str, metrics: dict[str, float], settings: dict[str, Any]) -> None:
    """Adds to the card in `folder`. A result replaces an earlier one with the same data, metric and settings."""
    card = ModelCard.load(folder / "README.md")
    kind = (
        dataset if public_name(dataset) == dataset else re.sub(r"[^A-Za-z0-9]", "_", dataset)
    )  # the Hub takes only an id here
    new = [
        EvalResult("text-generation", kind, dataset, metric, round(value, 4), metric_args=settings)
        for metric, value in metrics.items()
    ]
    kept = [old for old in card.data.eval_results or [] if not any(map(old.is_equal_except_value, new))]
    card.data.eval_results = kept + new
    card.data.model_name = card.data.model_name or folder.resolve().name
    with replacing(folder / "README.md") as draft:
        card.save(draft)
