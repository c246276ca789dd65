"""What ATF and the CR-VAE share: a Transformers causal LM inside, fed with embeddings."""

import copy
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    Cache,
    GenerationConfig,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.configuration_utils import SubConfigSpec
from transformers.utils import ModelOutput

from latent_reasoning.modeling.core.checkpoint_files import find_file, require_whole_template
from latent_reasoning.modeling.core.options import Count, require_known
from latent_reasoning.modeling.core.own_code import load_reference
from latent_reasoning.modeling.core.portable import (
    HUB_OPTIONS,
    USE_KERNELS,
    PortableConfig,
    PortableModel,
    attention_of,
)
from latent_reasoning.modeling.core.prompts import fix_prompt_format
from latent_reasoning.modeling.core.torch_engine import call_backbone, takes
from latent_reasoning.modeling.thoughts.adapter_weights import DIGEST, joined_weights, merged_weights
from latent_reasoning.modeling.thoughts.lora_base import find_base
from latent_reasoning.modeling.thoughts.markers import fit_embeddings
from latent_reasoning.modeling.thoughts.packing import plan_packing

IGNORE = -100
# Backbones whose logits are their LM head's output as it is. Others scale or cap it in their own forward.
PLAIN_LOGITS = ("gpt2", "gpt_neox", "llama", "mistral", "olmo2", "phi3", "qwen2", "qwen3", "qwen3_moe", "smollm3")
LOGITS_AT_ONCE = 2**24


@dataclass
class ThoughtLoss(ModelOutput):
    loss: Tensor | None = None
    losses: dict[str, Tensor] | None = None


class InputLinear(nn.Linear):
    """Takes float32 inputs even once its weights are cast to half precision, as DeepSpeed and `model.half()` do."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.to(self.weight.dtype))


class WrapperConfig(PortableConfig):
    """
    Args:
        latent_dim: The size of a thought, or of a register.
    """

    sub_configs_defaults = {"text_config": SubConfigSpec(config_class=AutoConfig, model_type="llama")}

    text_config: Any = None
    backbone_name: str | None = None
    latent_dim: Count = 64

    def __post_init__(self, **kwargs: Any) -> None:
        # Left unset, this would reset the attention of a backbone that is already loaded.
        if isinstance(self.text_config, PreTrainedConfig):
            kwargs.setdefault("attn_implementation", attention_of(self.text_config))
        super().__post_init__(**kwargs)

    @classmethod
    def option_names(cls) -> list[str]:
        """The options that users choose, as opposed to those that the backbone or a trainer fills in."""
        return ["latent_dim"]

    @property
    def max_position_embeddings(self) -> int | None:
        """The context length, or None for a backbone that has no limit."""
        return getattr(self.get_text_config().get_text_config(), "max_position_embeddings", None)


class BackboneWrapper(PortableModel):
    """A causal LM as `self.backbone`, with a few small modules of our own around it."""

    base_model_prefix = ""
    supports_gradient_checkpointing = True
    # The wrapper has no attention of its own: the backbone checks what it supports.
    _supports_sdpa = True
    _supports_flash_attn = True
    _supports_flex_attn = True
    _supports_attention_backend = True
    _tied_weights_keys: dict[str, str] = {}  # PEFT finds the backbone's tied weights only if this is a dict
    own_modules: tuple[str, ...] = ()

    def __init__(self, config: WrapperConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        self._keep_in_fp32_modules = list(self.own_modules)  # what quantisers skip
        self.backbone = AutoModelForCausalLM.from_config(config.text_config) if backbone is None else backbone

    @classmethod
    def from_backbone(
        cls,
        backbone: str | os.PathLike | PreTrainedModel | PreTrainedConfig,
        tokenizer: PreTrainedTokenizerBase,
        *,
        dtype: torch.dtype | str | None = None,
        attn_implementation: str | None = None,
        backbone_kwargs: dict[str, Any] | None = None,
        **options: Any,
    ) -> Self:
        """Wraps a causal LM, given by name, loaded, or as a config (which starts from random weights).

        The name of a trained thought model stands for its backbone.
        `options` are fields of this model's config, and `backbone_kwargs` go to the backbone's `from_pretrained`.
        Weights load as float32 unless `dtype` is given, since small updates vanish in half precision.
        The tokenizer is changed in place: it gets a pad token and a chat template if it has none.
        """
        require_known(options, cls.config_class.option_names())
        options |= {field: load_reference(options[field]) for field in cls.config_class.parts if field in options}
        cls.config_class(**options)  # refuses bad values before a long download
        fix_prompt_format(tokenizer)
        loading = {
            "dtype": dtype or torch.float32,
            "attn_implementation": attn_implementation,
            **(backbone_kwargs or {}),
        }
        if isinstance(backbone, PreTrainedModel):
            if dtype is not None or backbone_kwargs:
                raise ValueError("`dtype` and `backbone_kwargs` apply to loading, and this backbone is loaded already.")
            language_model = backbone
            if attn_implementation is not None:
                language_model.set_attn_implementation(attn_implementation)
        elif isinstance(backbone, PreTrainedConfig):
            language_model = AutoModelForCausalLM.from_config(copy.deepcopy(backbone), **loading)
        else:
            language_model = _load_backbone(os.fspath(backbone), {"use_kernels": USE_KERNELS, **loading})
        if isinstance(language_model, BackboneWrapper):
            raise ValueError(f"The backbone is a {type(language_model).__name__} already: use `from_pretrained`.")
        if getattr(language_model.config.get_text_config(), "hidden_size_per_layer_input", 0):
            raise ValueError("This backbone looks up per-layer embeddings by token id, and a thought has no id.")
        options.update(cls._prepare_backbone(language_model, tokenizer))
        name = language_model.name_or_path
        name = os.path.basename(os.path.abspath(name)) if os.path.isdir(name) else name
        language_model.config.name_or_path = name  # configs get published, and a local path should not be
        config = cls.config_class(text_config=language_model.config, backbone_name=name or None, **options)
        model = cls(config, language_model)
        for module in model.own_modules:
            model.get_submodule(module).to(language_model.device, torch.float32)
        model.saved_tokenizer = tokenizer
        is_loaded = isinstance(backbone, PreTrainedModel)  # it stays as its owner set it up
        model.attention_is_chosen = is_loaded or loading["attn_implementation"] is not None
        return model.eval()

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike, *args: Any, **kwargs: Any) -> Any:
        source = os.fspath(pretrained_model_name_or_path)
        # The Auto classes may have gone on from an adapter to the base that it names.
        given = {**kwargs, **(kwargs.get("adapter_kwargs") or {})}
        adapter = os.fspath(given.get("_adapter_model_path", source))
        hub_options = {name: given[name] for name in HUB_OPTIONS if given.get(name) is not None}
        if (base := find_base(adapter, hub_options)) is None or (adapter != source and base == source):
            return super().from_pretrained(source, *args, **kwargs)
        stale = ("adapter_kwargs", "revision", "subfolder", *(["config"] if adapter != source else []))
        loaded = super().from_pretrained(base, *args, **{name: kwargs[name] for name in kwargs.keys() - stale})
        model = loaded[0] if kwargs.get("output_loading_info") else loaded
        model.load_adapter(adapter, adapter_kwargs=hub_options)
        return loaded

    @classmethod
    def _locate_weights(
        cls, source: str, saved: dict[str, Any], hub_options: dict[str, Any], options: dict[str, Any]
    ) -> str | None:
        if saved.get("is_adapter"):
            text_config = cls.config_class.from_pretrained(source, **hub_options).text_config
            options["state_dict"] = merged_weights(source, text_config, hub_options)
        elif saved.get("backbone_subfolder"):
            options["state_dict"] = joined_weights(source, saved, hub_options)
        else:
            return source
        options["config"] = options.get("config") or source
        if find_file(source, "generation_config.json", hub_options):
            options.setdefault("generation_config", GenerationConfig.from_pretrained(source, **hub_options))
        return None

    def _load_companions(self, source: str, hub_options: dict[str, Any]) -> None:
        super()._load_companions(source, hub_options)
        for layout in ("is_adapter", "backbone_subfolder", DIGEST):
            if self.config.__dict__.pop(layout, False):  # it is in one piece now, and will be saved so
                self.name_or_path = self.config.name_or_path = source
        if hasattr(self.backbone, "locate_layers"):  # they are in another engine's format
            self.backbone.locate_layers(source, hub_options)
        if self.saved_tokenizer is not None:
            require_whole_template(self.saved_tokenizer, source, hub_options)

    def _save_companions(self, folder: Path) -> None:
        super()._save_companions(folder)
        if hasattr(self.backbone, "save_layers"):
            self.backbone.save_layers(folder)

    @classmethod
    def _prepare_backbone(cls, backbone: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> dict[str, Any]:
        """Fits the backbone to the tokenizer, and returns the config fields that follow from it."""
        fit_embeddings(backbone, tokenizer)
        return {"eos_token_id": tokenizer.eos_token_id, "pad_token_id": tokenizer.pad_token_id}

    def get_input_embeddings(self) -> nn.Module:
        return self.backbone.get_input_embeddings()

    def set_input_embeddings(self, value: nn.Module) -> None:
        self.backbone.set_input_embeddings(value)

    def get_output_embeddings(self) -> nn.Module:
        return self.backbone.get_output_embeddings()

    def set_output_embeddings(self, value: nn.Module) -> None:
        self.backbone.set_output_embeddings(value)

    @property
    def embedding_size(self) -> int:
        return self.backbone.get_input_embeddings().weight.shape[1]

    def run_backbone(
        self, embeds: Tensor, logits_at: Tensor | None = None, cache: Cache | None = None, needed: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Last hidden states `[B, L, d]`, and float32 logits `[N, V]` for the N true entries of `logits_at` `[B, L]`.

        The logits come from the backbone's own forward, so any scaling or capping that it applies is kept.
        Right-padded batches need no mask under causal attention. What follows a row's last `needed` position, by
        default its last logit, counts as padding: the states there are arbitrary.
        """
        needed = logits_at if needed is None else needed
        if logits_at is None:
            logits_at = torch.zeros(embeds.shape[:2], dtype=torch.bool, device=embeds.device)
        if needed is None or cache is not None or not (packing := plan_packing(self.backbone, needed)):
            states, logits = self._read(embeds, logits_at, cache=cache, use_cache=cache is not None)
            return states, logits.float()
        logits_at = packing.pack(logits_at) & (packing.sources >= 0)
        states, logits = self._read(packing.pack(embeds), logits_at, use_cache=False, **packing.inputs)
        return packing.unpack(states), logits[packing.sources[logits_at].argsort().to(logits.device)].float()

    def _read(self, embeds: Tensor, logits_at: Tensor, **inputs: Any) -> tuple[Tensor, Tensor]:
        inputs.update(inputs_embeds=embeds, output_hidden_states=[-1], logits_to_keep=logits_at)
        outputs = call_backbone(self.backbone, **inputs)
        logits = outputs.logits if takes(self.backbone, "logits_to_keep") else outputs.logits[logits_at]
        return outputs.hidden_states[-1], logits

    def token_losses(self, embeds: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Last hidden states `[B, L, d]`, and the cross-entropy `[N]` at each of the labels `[B, L]` that is set.

        A long batch's logits and their gradients would outweigh the model. So, where it can, this makes them a chunk
        at a time, and again in the backward pass.
        """
        head, labelled = self.get_output_embeddings(), labels != IGNORE
        targets, config = labels[labelled], self.backbone.config
        size = max(LOGITS_AT_ONCE // config.get_text_config().vocab_size, embeds.shape[-1])
        if len(targets) <= size or config.model_type not in PLAIN_LOGITS or not _is_whole(head):
            states, logits = self.run_backbone(embeds, logits_at=labelled)
            return states, F.cross_entropy(logits, targets, reduction="none")

        def losses(states: Tensor, targets: Tensor) -> Tensor:
            return F.cross_entropy(head(states).float(), targets, reduction="none")

        states, _ = self.run_backbone(embeds, needed=labelled)
        chunks = zip(states[labelled].split(size), targets.split(size), strict=True)
        return states, torch.cat([checkpoint(losses, *chunk, use_reentrant=False) for chunk in chunks])


def _load_backbone(name: str, loading: dict[str, Any]) -> PreTrainedModel:
    model = AutoModelForCausalLM.from_pretrained(name, **loading)
    if not isinstance(model, BackboneWrapper):
        return model
    if getattr(model, "_hf_peft_config_loaded", False):
        raise ValueError(f"{name} holds a LoRA adapter. Start from a finished run with `merge_adapter: true`.")
    model.backbone.name_or_path = name
    return model.backbone


def _is_whole(module: nn.Module) -> bool:
    """A sharded module gathers its weights at each call, so processes with other numbers of chunks would hang."""
    is_own_shard = any(type(part).__name__.startswith("FSDP") for part in module.modules())
    return not is_own_shard and all(type(w) is nn.Parameter and w.numel() > 0 for w in module.parameters())


def sinusoids(values: Tensor, size: int) -> Tensor:
    """`[...]` to `[..., size]`: cosines and sines at wavelengths from 2π to 2π·10⁴."""
    frequencies = 1e-4 ** torch.linspace(0, 1, size // 2, device=values.device)
    angles = values.float()[..., None] * frequencies
    return torch.cat([angles.cos(), angles.sin()], dim=-1)
