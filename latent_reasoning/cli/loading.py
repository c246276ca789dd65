"""Turns the MODEL argument into a model or a pipeline."""

import argparse
import os
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer, PreTrainedConfig
from transformers.utils import logging

from latent_reasoning.checkpoints import FOLDER, bundled_names, locate
from latent_reasoning.hub_cards.card import is_hub_id
from latent_reasoning.modeling.core.checkpoint_files import (
    naming_damage,
    require_finite_weights,
    require_whole_template,
)
from latent_reasoning.modeling.core.portable import USE_KERNELS
from latent_reasoning.modeling.thoughts.lora_base import find_base
from latent_reasoning.pipelines.latent_reasoning_pipeline import LatentReasoningPipeline
from latent_reasoning.runtime.folders import refuse_unfinished
from latent_reasoning.runtime.hardware import has_fast_bf16
from latent_reasoning.serving.engines.gguf_backbone import GGUFBackboneConfig


def add_model_argument(parser: argparse.ArgumentParser, name: str = "model", **options: Any) -> None:
    parser.add_argument(name, **{"help": "a folder, a Hub id or a bundled name", **options})
    parser.add_argument("--trust_remote_code", action="store_true", help="allow the folder's own code to run")


def load_pipeline(model: str, trust_remote_code: bool = False) -> LatentReasoningPipeline:
    return LatentReasoningPipeline(*load_model(model, trust_remote_code))


def load_model(model: str, trust_remote_code: bool = False, exact: bool = False) -> tuple[Any, Any]:
    """The model and tokenizer in a folder, a bundled name or a Hub id, tried in that order. `exact` is float32."""
    model = locate(model)
    if not os.path.isdir(model) and not is_hub_id(model):
        raise ValueError(f"{model!r} is not a folder, a Hub id or a bundled model ({', '.join(bundled_names())}).")
    refuse_unfinished(model)
    logging.disable_progress_bar()
    saved = PreTrainedConfig.get_config_dict(model)[0]
    # A model that is bundled whole is too small to gain from bfloat16, and its figures were measured in float32.
    is_tiny = Path(model).parent == FOLDER and not saved.get("is_adapter")
    dtype = torch.bfloat16 if has_fast_bf16() and not (exact or is_tiny) else torch.float32
    if not saved and (base := find_base(model, {})):
        saved = PreTrainedConfig.get_config_dict(base)[0]
    if (saved.get("text_config") or saved).get("model_type") == GGUFBackboneConfig.model_type:
        dtype = torch.float32  # which llama.cpp takes and gives
    options = {"trust_remote_code": trust_remote_code, "dtype": dtype, "use_kernels": USE_KERNELS}
    if "format_version" in saved:
        loaded = AutoModel.from_pretrained(model, **options)
    else:
        with naming_damage(model, {}):
            loaded, info = AutoModelForCausalLM.from_pretrained(model, **options, output_loading_info=True)
        require_finite_weights(loaded, model)
        if missing := sorted(info["missing_keys"]):
            raise ValueError(f"{model} lacks {len(missing)} of its weights, such as {missing[0]}.")
    tokenizer = getattr(loaded, "saved_tokenizer", None)
    if tokenizer is None:
        tokenizer = AutoTokenizer.from_pretrained(model, trust_remote_code=trust_remote_code)
        require_whole_template(tokenizer, model, {})
    loaded.to(torch.accelerator.current_accelerator(check_available=True) or "cpu")
    return loaded, tokenizer
