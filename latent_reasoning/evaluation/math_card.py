"""Adds a math evaluation's figures to the card of a model in a local folder."""

import logging
import os
from pathlib import Path
from typing import Any

from yaml import YAMLError

from latent_reasoning.checkpoints import FOLDER
from latent_reasoning.evaluation.math_run import MathRun
from latent_reasoning.hub_cards.card import LOCAL, public_name
from latent_reasoning.hub_cards.results import add_results

logger = logging.getLogger(__name__)


def add_to_card(folder: Path, math_run: MathRun, results: dict[str, Any], name: str | None = None) -> None:
    """The figures of a user's own data go on it only under a `name` that they give."""
    if not name and public_name(math_run.data) == LOCAL:
        return
    card = (folder / "README.md").resolve()
    is_writable = os.access(card, os.W_OK) and card.parent == folder.resolve()  # not a link into a cache
    if not is_writable or card.is_relative_to(FOLDER.resolve()):
        return
    metrics = {"accuracy": results["accuracy"]}
    if math_run.num_samples > 1:
        metrics[f"pass@{math_run.num_samples}"] = results["pass_at_k"][str(math_run.num_samples)]
        metrics["self_consistency"] = results["self_consistency"]
    settings = {"problems": results["problems"], "num_samples": math_run.num_samples, "seed": math_run.seed}
    if checker := math_run.load_checker().name:
        settings["checker"] = checker.rpartition(":")[2]
    settings["split"] = math_run.split
    settings |= {option: value for option, value in math_run.generation.items() if "/" not in str(value)}
    try:
        add_results(card.parent, str(name or math_run.data), metrics, settings)
    except (OSError, ValueError, YAMLError) as error:  # the figures may have taken hours, and are not yet printed
        logger.warning("The figures were not added to %s. %s", card, " ".join(str(error).split()))
