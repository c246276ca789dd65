"""Saves a model that was trained through LoRA without the weights of its pretrained backbone."""

import os
from pathlib import Path

import torch
from peft import LoraConfig
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.pytorch_utils import Conv1D

from latent_reasoning.modeling.core.checkpoint_files import WEIGHTS, drafting
from latent_reasoning.modeling.thoughts.adapter_weights import (
    DIGEST,
    LORA_A,
    LORA_B,
    PREFIX,
    ROWS,
    SUBFOLDER,
    distinct_weights,
    load_backbone,
    pinned_commit,
)
from latent_reasoning.modeling.thoughts.backbone_wrapper import BackboneWrapper
from latent_reasoning.trainers.common.lora import save_settings

FLOAT8 = torch.float8_e4m3fn


@torch.no_grad()
def save_adapter(
    model: BackboneWrapper,
    folder: str | os.PathLike,
    backbone: str | None = None,
    *,
    revision: str | None = None,
    dtype: torch.dtype = torch.float32,
    max_rank: int | None = None,
    float8: bool = False,
) -> None:
    """Saves what `save_pretrained` does, but of the weights only their difference from a pretrained backbone.

    The difference is measured, so `model` may have been through several stages of LoRA, each merged. A layer that was
    trained in full is stored whole. A CR-VAE on the same backbone is saved in the same way.

    Args:
        model: A thought model or a CR-VAE in float32, with any adapter merged.
        backbone: The Hub id that loading will fetch. The default is the one that the model was built from.
        revision: The backbone's revision. The adapter records the commit that this stands for now.
        dtype: What is stored. `torch.float16` halves the folder, and rounds the weights.
        max_rank: Keeps only this many of the strongest directions of each layer's change, which changes the model.
        float8: Stores LoRA's factors in 8 bits, which rounds each change by about 4%. That loses far less than half
            of `max_rank` does.
    """
    name = backbone or model.config.backbone_name
    if not name or (backbone is None and "/" not in name):
        raise ValueError("The model does not name its backbone's Hub id: pass that as `backbone`.")
    if model.backbone.dtype != torch.float32 or hasattr(model.config, "quantization_config"):
        raise ValueError("Load the model with `dtype=torch.float32`: rounding hides the low rank of its changes.")
    model.require_no_adapter()
    revision = pinned_commit(name, revision=revision)
    base, digest = load_backbone(name, model.config.text_config, revision=revision)
    stored, lora = _difference(model, distinct_weights(base, "backbone."), max_rank)
    weights = {key: weight.to(dtype) if weight.is_floating_point() else weight for key, weight in stored.items()}
    if float8 and (factors := {key: weight for key, weight in stored.items() if key.endswith((LORA_A, LORA_B))}):
        scale = torch.finfo(FLOAT8).max / max(weight.abs().max().item() for weight in factors.values())
        weights |= {key: (scale * weight).to(FLOAT8) for key, weight in factors.items()}
        lora.lora_alpha /= scale**2  # type: ignore[assignment]  # PEFT only multiplies by it
    lora.base_model_name_or_path, lora.revision = name, revision
    with drafting(Path(folder)) as draft:
        save_settings(model, draft, is_adapter=True, architectures=[type(model).__name__], dtype="float32")
        model._save_companions(draft)
        lora.save_pretrained(draft / SUBFOLDER)
        weights = {PREFIX + key: weight.contiguous() for key, weight in weights.items()}
        save_file(weights, draft / SUBFOLDER / "adapter_model.safetensors", metadata={"format": "pt", DIGEST: digest})
        if (subfolder := getattr(model.config, "crvae_subfolder", None)) is not None:
            crvae = model.get_crvae()
            if crvae.config.backbone_name and crvae.config.backbone_name in (name, model.config.backbone_name):
                save_adapter(crvae, draft / subfolder, name, revision=revision, dtype=dtype)
    for file in list(Path(folder).iterdir()):
        if WEIGHTS.fullmatch(file.name):
            file.unlink()


def _difference(
    model: BackboneWrapper, base: dict[str, Tensor], max_rank: int | None
) -> tuple[dict[str, Tensor], LoraConfig]:
    stored, factors, rows, whole = {}, {}, {}, set()
    for key, weight in distinct_weights(model).items():
        weight, (layer, _, kind) = weight.cpu(), key.rpartition(".")
        if key in base and torch.equal(weight, base[key]):
            continue
        module = model.get_submodule(layer)
        if key in base and kind == "weight" and isinstance(module, nn.Linear | nn.Embedding | Conv1D):
            changed = (weight != base[key]).any(1).nonzero().flatten()
            is_table = module in (model.get_input_embeddings(), model.get_output_embeddings())
            if is_table and 2 * len(changed) < len(weight):
                rows[layer], stored[f"{layer}.{ROWS}"] = changed.tolist(), weight[changed]
                continue
            pair = (weight.T, base[key].T) if isinstance(module, Conv1D) else (weight, base[key])
            if not is_table and (found := _low_rank(*pair, max_rank)):
                factors[layer] = found
                continue
        stored[key] = weight
        whole.add(layer if key in base else layer.partition(".")[0])
    rank = max((len(a) for _, a in factors.values()), default=1)
    for layer, (b, a) in factors.items():
        stored[f"{layer}.{LORA_A}"] = F.pad(a, (0, 0, 0, rank - len(a)))
        stored[f"{layer}.{LORA_B}"] = F.pad(b, (0, rank - len(a)))
    return stored, LoraConfig(
        r=rank,
        lora_alpha=rank,
        target_modules=list(factors),
        modules_to_save=sorted(whole - {""}),
        trainable_token_indices=rows or None,
        inference_mode=True,
    )


def _low_rank(weight: Tensor, base: Tensor, max_rank: int | None) -> tuple[Tensor, Tensor] | None:
    """B and A with `weight = base + B @ A` up to the rounding of merges, or None if they would be no smaller."""
    if max_rank is None:
        left, values, right = torch.linalg.svd(weight - base, full_matrices=False)
    else:
        left, values, columns = torch.svd_lowrank(weight - base, q=min(4 * max_rank, *weight.shape))
        values, right = values[:max_rank], columns.T
    # Rounding errors are independent, so their matrix's norm is about its longest row's plus its longest column's.
    rounding = torch.finfo(weight.dtype).eps * (weight.norm(dim=0).max() + weight.norm(dim=1).max())
    rank = max(int((values > 2 * rounding + 2e-6 * values[0]).sum()), 1)
    scale = values[:rank].sqrt()
    return (
        (left[:, :rank] * scale, scale[:, None] * right[:rank]) if rank * sum(weight.shape) < weight.numel() else None
    )
