"""Reads a checkpoint that holds only its difference from a pretrained backbone, as a LoRA adapter in PEFT's format.

The adapter lies in a subfolder: at the top, Transformers would load the bare backbone in the model's place. It is
merged as it is read, so the result is a plain model, and PEFT is not needed.
"""

import copy
import hashlib
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedConfig, PreTrainedModel
from transformers.pytorch_utils import Conv1D
from transformers.utils import cached_file, logging

from latent_reasoning.modeling.core.checkpoint_files import find_file, read_json

SUBFOLDER = "adapter"
DIGEST = "backbone_sha256"
PREFIX = "base_model.model."
LORA_A, LORA_B, ROWS = "lora_A.weight", "lora_B.weight", "token_adapter.trainable_tokens_delta"


def load_backbone(name: str, config: PreTrainedConfig, **hub_options: Any) -> tuple[PreTrainedModel, str]:
    """The pretrained weights in float32, in the shape of `config`, which may have more tokens or fewer layers.

    A local folder has no commit to name its weights by, so they come with their digest.
    """
    as_published = copy.deepcopy(config)
    published = AutoConfig.from_pretrained(name, trust_remote_code=False, **hub_options)
    as_published.get_text_config().vocab_size = published.get_text_config().vocab_size
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # it would list every weight of the layers that are left out
    try:
        backbone, info = AutoModelForCausalLM.from_pretrained(
            name, config=as_published, dtype=torch.float32, output_loading_info=True, use_kernels=False, **hub_options
        )
    finally:
        logging.set_verbosity(verbosity)
    if missing := sorted(info["missing_keys"]):
        raise ValueError(f"{name} lacks {len(missing)} of the backbone's weights, such as {missing[0]}.")
    digest = backbone_digest(backbone) if Path(name).is_dir() else ""
    with torch.random.fork_rng([]):
        backbone.resize_token_embeddings(config.get_text_config().vocab_size, mean_resizing=False)
    return backbone, digest


def pinned_commit(name: str, **hub_options: Any) -> str | None:
    """The commit that a Hub id stands for now, after which the cache names its folder. None for a local folder."""
    return None if Path(name).is_dir() else Path(cached_file(name, "config.json", **hub_options)).parent.name


def backbone_digest(backbone: PreTrainedModel) -> str:
    """Whatever the weights are called, and in whatever order a version of Transformers has them."""
    digests = (
        hashlib.sha256(w.detach().float().cpu().contiguous().numpy().data).digest() for w in backbone.parameters()
    )
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()


def distinct_weights(model: torch.nn.Module, prefix: str = "") -> dict[str, Tensor]:
    """The state dict, with a tied weight under its first name only."""
    names = dict(model.named_parameters()) | dict(model.named_buffers())
    return {prefix + name: weight for name, weight in model.state_dict().items() if name in names}


def merged_weights(source: str, backbone_config: PreTrainedConfig, hub_options: dict[str, Any]) -> dict[str, Tensor]:
    file = Path(cached_file(source, f"{SUBFOLDER}/adapter_model.safetensors", **hub_options))
    lora = read_json(Path(cached_file(source, f"{SUBFOLDER}/adapter_config.json", **hub_options)))
    stored = {key.removeprefix(PREFIX): value for key, value in load_file(file).items()}
    name, options = lora["base_model_name_or_path"], options_for_another_repo(hub_options)
    try:
        backbone, digest = load_backbone(name, backbone_config, revision=lora["revision"], **options)
    except OSError as error:
        raise OSError(f"{source} is an adapter, and its backbone {name} could not be fetched: {error}") from None
    with safe_open(file, "pt") as opened:
        if (opened.metadata() or {}).get(DIGEST) not in (None, "", digest):  # version 0.2 recorded none
            raise ValueError(f"{source} is an adapter for other weights than {name} holds now.")
    weights = distinct_weights(backbone, "backbone.")

    def take(key: str) -> Tensor:
        if key not in stored:
            raise ValueError(f"{file} lacks {key}.")
        return stored.pop(key).float()

    for layer in lora["target_modules"] or ():
        change = take(f"{layer}.{LORA_B}") @ take(f"{layer}.{LORA_A}") * (lora["lora_alpha"] / lora["r"])
        is_transposed = isinstance(backbone.get_submodule(layer.removeprefix("backbone.")), Conv1D)
        weights[f"{layer}.weight"] += change.T if is_transposed else change
    for table, rows in (lora["trainable_token_indices"] or {}).items():
        weights[f"{table}.weight"][rows] = take(f"{table}.{ROWS}")
    return weights | stored


def joined_weights(source: str, saved: dict[str, Any], hub_options: dict[str, Any]) -> dict[str, Tensor]:
    """Those of an export, whose plain backbone lies in a subfolder for another engine to load."""
    subfolder = saved["backbone_subfolder"]
    options = {**hub_options, "subfolder": "/".join(filter(None, [hub_options.get("subfolder"), subfolder]))}
    backbone, info = AutoModelForCausalLM.from_pretrained(
        source, trust_remote_code=False, output_loading_info=True, use_kernels=False, **options
    )
    if DIGEST in saved and saved[DIGEST] != backbone_digest(backbone):  # version 0.2 recorded none
        raise ValueError(f"{source}/{subfolder} holds other weights than those that were exported with {source}.")
    found = {name: weight for name, weight in distinct_weights(backbone).items() if name not in info["missing_keys"]}
    own = load_file(file) if (file := find_file(source, "model.safetensors", hub_options)) else {}  # Coconut has none
    return own | {f"backbone.{name}": weight for name, weight in found.items()}


def options_for_another_repo(hub_options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in hub_options.items() if name not in ("revision", "subfolder")}
