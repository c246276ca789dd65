"""Training through a LoRA adapter, which loads only on top of a saved base."""

import copy
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from peft import LoraConfig, PeftConfig, PeftModel
from torch import nn
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from latent_reasoning.modeling.core.portable import unsharded_class
from latent_reasoning.modeling.thoughts.lora_base import DIGEST_NAME, base_digest


@dataclass
class AdapterOptions:
    merge_adapter: bool = field(
        default=True,
        metadata={"help": "After LoRA training, save and push merged weights. If false, the adapter and its base."},
    )


def save_settings(model: PreTrainedModel, folder: Path, **changes: Any) -> None:
    """A model's configs and code, for a folder that holds an adapter in place of its weights."""
    for name, text in model.record_code().items():
        (folder / name).write_text(text, encoding="utf-8")
    config = copy.deepcopy(model.config)
    config.update(changes)
    config.save_pretrained(folder)
    if model.can_generate():
        model.generation_config.save_pretrained(folder)


def vouch_for_base(model: PreTrainedModel, base: Path, adapter: Path) -> None:
    """With a config beside the adapter, Transformers leaves it to our class to find the base and to check it."""
    (adapter / DIGEST_NAME).write_text(base_digest(base, {}))
    if hasattr(model, "record_code"):  # `text_cot` trains a plain causal LM
        save_settings(model, adapter)


def require_same_base(checkpoint: Path, base: Path) -> None:
    if (file := checkpoint / DIGEST_NAME).exists() and file.read_text() != base_digest(base, {}):
        raise ValueError(f"{checkpoint} is an adapter for other weights than this run's backbone and CR-VAE.")


def load_base(model: PreTrainedModel, folder: Path) -> PreTrainedModel:
    """With the live model's classes, which may be the user's own."""
    parts = {field: getattr(model.config, field) for field in getattr(model.config, "parts", ())}
    return unsharded_class(model).from_pretrained(folder, **parts)


def save_merged(model: PeftModel, state_dict: dict | None, base: PreTrainedModel, folder: Path) -> None:
    """Merging into a base that was read from disk leaves the live model as it is, however that is sharded."""
    if hasattr(base.config, "quantization_config"):  # merged into 4 bits, the adapter would be rounded away
        base.dequantize()
        vars(base.config.get_text_config()).pop("quantization_config", None)
    with tempfile.TemporaryDirectory() as adapter:
        model.save_pretrained(adapter, state_dict=state_dict)
        PeftModel.from_pretrained(base, adapter, torch_device="cpu").merge_and_unload().save_pretrained(folder)


def complete_lora(peft_config: PeftConfig, model: Any, own_modules: tuple[str, ...], markers: list[int]) -> LoraConfig:
    """Adds what must train beside the adapter: our own modules, and the embeddings of any markers."""
    if not isinstance(peft_config, LoraConfig):
        raise ValueError(f"`peft_config` must be a LoraConfig, got {type(peft_config).__name__}.")
    config = copy.deepcopy(peft_config)
    config.task_type = None  # PEFT's causal-LM wrapper would pass arguments that the forward does not take
    names = {module: name for name, module in model.named_modules()}
    embeddings, lm_head = model.get_input_embeddings(), model.get_output_embeddings()
    if config.target_modules in (None, "all-linear"):
        config.target_modules = {
            name
            for module, name in names.items()
            if not name.startswith(own_modules) and module is not lm_head and isinstance(module, nn.Linear | Conv1D)
        }
    config.modules_to_save = sorted({*(config.modules_to_save or []), *own_modules}) or None
    is_tied, saved = lm_head.weight is embeddings.weight, tuple(config.modules_to_save or ())
    if is_tied:  # or the LM head would train on the old embeddings, and be saved with the new ones
        model.config.tie_word_embeddings = True
        adapted = (*saved, *([] if isinstance(config.target_modules, str) else config.target_modules))
        config.ensure_weight_tying |= any(names[table].endswith(adapted) for table in (embeddings, lm_head))
    if markers and config.trainable_token_indices is None:
        tables = [names[table] for table in (embeddings, lm_head) if not names[table].endswith(saved)]
        if is_tied:
            tables = tables[:1] if len(tables) == 2 else []
        config.trainable_token_indices = dict.fromkeys(tables, markers) or None
    return config
