"""Turns the MODEL argument into a pipeline."""

import os
from pathlib import Path

import torch
from transformers import AutoModel
from transformers.utils import logging

from latent_reasoning.checkpoints import FOLDER, bundled, bundled_names
from latent_reasoning.hub_cards.card import is_hub_id
from latent_reasoning.modeling.hardware import has_fast_bf16
from latent_reasoning.pipelines.latent_reasoning_pipeline import LatentReasoningPipeline


def load_pipeline(model: str, trust_remote_code: bool = False) -> LatentReasoningPipeline:
    """`model` is a folder, a bundled name or a Hub id, tried in that order."""
    if model in bundled_names() and not os.path.isdir(model):
        model = bundled(model)
    elif not os.path.isdir(model) and not is_hub_id(model):
        raise ValueError(f"{model!r} is not a folder, a Hub id or a bundled model ({', '.join(bundled_names())}).")
    logging.disable_progress_bar()
    # The bundled models are too small to gain from bfloat16, and their figures were measured in float32.
    dtype = torch.bfloat16 if has_fast_bf16() and Path(model).parent != FOLDER else torch.float32
    loaded = AutoModel.from_pretrained(model, trust_remote_code=trust_remote_code, dtype=dtype)
    return LatentReasoningPipeline(loaded, getattr(loaded, "saved_tokenizer", None))
