"""Finds the base that a LoRA run's checkpoint was trained on, wherever the run's folder is now."""

import hashlib
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from safetensors import safe_open
from transformers.utils import ADAPTER_CONFIG_NAME

from latent_reasoning.modeling.core.checkpoint_files import find_file, read_json
from latent_reasoning.modeling.thoughts.adapter_weights import options_for_another_repo

BASE_FOLDER = "_base"  # the Trainer does not push names that start with an underscore
DIGEST_NAME = "base.sha256"
DIGESTED_ROWS = 64


def base_digest(base: str | Path, hub_options: dict[str, Any]) -> str:
    """Of the first rows of each saved weight of the backbone, and of a CR-VAE's.

    That leaves out what the adapter replaces, which a rebuilt model draws anew: our own modules, and the markers' rows.
    """
    if not Path(base).is_dir():
        base = snapshot_download(str(base), allow_patterns="*.safetensors", **hub_options)
    digests = []
    for file in Path(base).rglob("*.safetensors"):
        with safe_open(file, "pt") as opened:
            names = opened.keys()
            for name in [name for name in names if name.startswith("backbone.")] or names:
                rows = torch.atleast_1d(opened.get_tensor(name))[:DIGESTED_ROWS]
                digests.append(hashlib.sha256(rows.flatten().view(torch.uint8).numpy().data).digest())
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()


def find_base(adapter: str, hub_options: dict[str, Any]) -> str | None:
    """None unless `adapter` holds a PEFT adapter in place of weights. Those of version 0.2 record no digest."""
    if not (file := find_file(adapter, ADAPTER_CONFIG_NAME, hub_options)) or any(
        file.parent.glob("model*.safetensors")
    ):
        return None
    folder, recorded = file.parent.resolve(), read_json(file)["base_model_name_or_path"]
    run = folder.parent if folder.name.startswith("checkpoint-") else folder
    bases = [str(base) for base in (run / BASE_FOLDER, Path(recorded)) if base.is_dir()]
    if not bases and Path(recorded).is_absolute():
        raise ValueError(f"{adapter} is an adapter, and its base is gone: it needs its run's folder `{BASE_FOLDER}`.")
    digest = find_file(adapter, DIGEST_NAME, hub_options)
    for base in bases or [recorded]:
        if digest is None or digest.read_text() == base_digest(base, options_for_another_repo(hub_options)):
            return base
    raise ValueError(f"{adapter} was trained on another base than {base} holds now. Has a later run replaced it?")
