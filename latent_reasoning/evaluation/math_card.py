"""Adds a math evaluation's figures to the metadata of a local model's card, where the Hub shows them."""

import logging
import os
import re
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard
from yaml import YAMLError

from latent_reasoning.checkpoints import FOLDER
from latent_reasoning.evaluation.math_run import MathRun
from latent_reasoning.hub_cards.card import LOCAL, public_name
from latent_reasoning.runtime.folders import replacing

logger = logging.getLogger(__name__)


def add_to_card(folder: Path, run: MathRun, results: dict[str, Any], name: str | None = None) -> None:
    """The figures of a user's own data go on it only under a `name` that they give."""
    file, name = folder / "README.md", str(name or public_name(run.data))
    if (
        name == LOCAL
        or not os.access(file, os.W_OK)
        or file.is_symlink()
        or folder.resolve().parent == FOLDER.resolve()
    ):
        return
    metrics = {"accuracy": results["accuracy"]}
    if run.num_samples > 1:
        metrics[f"pass@{run.num_samples}"] = results["pass_at_k"][str(run.num_samples)]
        metrics["self_consistency"] = results["self_consistency"]
    settings = {"problems": results["problems"], "num_samples": run.num_samples, "seed": run.seed, "split": run.split}
    settings |= {option: value for option, value in run.generation.items() if "/" not in str(value)}
    settings |= {"checker": run.checker.rpartition(":")[2]} if run.checker else {}
    try:
        add_results(file, name, metrics, settings)
    except (OSError, ValueError, YAMLError) as error:  # the figures may have taken hours, and are not yet printed
        logger.warning("The figures were not added to %s. %s", file, " ".join(str(error).split()))


def add_results(file: Path, dataset: str, metrics: dict[str, float], settings: dict[str, Any]) -> None:
    """A result replaces one with the same data, metric and settings. A README that no trainer wrote is left alone."""
    card = ModelCard.load(file)
    if "latent-reasoning" not in (card.data.tags or []):
        return
    kind = dataset if public_name(dataset) == dataset else re.sub("[^A-Za-z0-9]", "_", dataset)  # the Hub wants an id
    new = [
        EvalResult("text-generation", kind, dataset, metric, round(value, 4), metric_args=settings)
        for metric, value in metrics.items()
    ]
    kept = [old for old in card.data.eval_results or [] if not any(map(old.is_equal_except_value, new))]
    card.data.eval_results = kept + new
    card.data.model_name = card.data.model_name or file.resolve().parent.name
    with replacing(file) as draft:
        card.save(draft)
