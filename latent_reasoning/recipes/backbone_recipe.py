"""The recipe of a model that is built around a language model, and trained on traces."""

import copy
import dataclasses
from dataclasses import dataclass
from typing import Any

import torch
from datasets import Dataset
from huggingface_hub import get_token
from peft import LoraConfig
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    Trainer,
    set_seed,
)

from latent_reasoning.checkpoints import locate
from latent_reasoning.data.tokenizer import build_tokenizer
from latent_reasoning.modeling.core.options import require_flag, require_int, require_known, require_number
from latent_reasoning.modeling.core.own_code import load_reference
from latent_reasoning.modeling.core.portable import HUB_OPTIONS
from latent_reasoning.modeling.core.prompts import fix_prompt_format, tokenize_prompts
from latent_reasoning.modeling.thoughts.atf.configuration_crvae import CRVAEConfig
from latent_reasoning.modeling.thoughts.backbone_wrapper import WrapperConfig
from latent_reasoning.recipes.methods import METHODS, Method
from latent_reasoning.recipes.recipe_data import DATA_OPTIONS, checker_name, load_recipe_data, source_names
from latent_reasoning.recipes.run_folder import as_begun
from latent_reasoning.recipes.stage import Data, Options, Outline, Stage, field_names, parse_options
from latent_reasoning.runtime.folders import refuse_unfinished

# Where a recipe keeps what TRL's `ModelConfig` has at the top, by the start of TRL's name.
TRL_NAMES = {
    ("use_peft", "lora_", "use_rslora", "use_dora"): "`lora` holds `LoraConfig`'s options, as in `lora: {r: 16}`",
    ("dtype", "model_revision", "load_in_", "bnb_", "use_bnb_"): (
        "`model_init_kwargs` holds `from_pretrained`'s options, such as `dtype`, `revision` and `quantization_config`"
    ),
}


@dataclass
class BackboneOptions:
    """
    Args:
        model_name_or_path: A pretrained causal LM, or a trained or bundled thought model, whose backbone is taken.
        backbone_config: Changes to its config; or, without one, the whole config of a new model, with `model_type`.
            In a config that also has an image model, as Gemma 3's and Qwen3.5's have, they go to the language model.
        attn_implementation: As in Transformers. By default, flash attention where it can run.
        vocab_size: The most tokens in the tokenizer that is built from the data for a new model.
        merge_phrases: Lets a token of that tokenizer span several words.
        chat_template: A Jinja template to use as the prompt format in place of the tokenizer's.
        chat_template_kwargs: Variables of the template, such as `enable_thinking`. They are saved as its defaults.
        max_new_tokens: The saved default for `generate`.
        lora: `LoraConfig` options; without them, the whole model is trained.
    """

    model_name_or_path: str | None = None
    backbone_config: dict | None = None
    attn_implementation: str | None = None
    vocab_size: int = 4096
    merge_phrases: bool = True
    chat_template: str | None = None
    chat_template_kwargs: dict | None = None
    max_new_tokens: int | None = None
    lora: dict | None = None

    def __post_init__(self) -> None:
        self.model_name_or_path = self.model_name_or_path and locate(self.model_name_or_path)
        if self.max_new_tokens is not None:
            require_int("max_new_tokens", self.max_new_tokens, 1)


class BackboneRecipe:
    """One model's options, split among its config, its backbone and its trainer, and checked."""

    def __init__(self, name: str, options: Options) -> None:
        self.name, self.given, self.method = name, options, METHODS[name]
        self.options = options = as_begun(name, options)
        config_class, fields = self.method.model.config_class, field_names(BackboneOptions, self.method.args_class)
        refuse_trl_names(options)
        require_known(options, option_names(self.method))
        self.model_options = {name: options[name] for name in config_class.option_names() if name in options}
        self.model_options |= {name: load_reference(options[name]) for name in config_class.parts if name in options}
        self.config = config_class(**self.model_options)
        rest = {name: value for name, value in options.items() if name in fields}
        rest |= {"checker": checker_name(options)} if "checker" in fields else {}
        self.backbone, self.args = parse_options(rest, BackboneOptions, self.method.args_class)
        self.loading = {"trust_remote_code": self.args.trust_remote_code, **(self.args.model_init_kwargs or {})}
        self.hub_options = {k: v for k, v in self.loading.items() if k in (*HUB_OPTIONS, "trust_remote_code")}
        self.backbone_config = _backbone_config(self.backbone, self.hub_options)
        self.peft_config = lora_config(self.backbone.lora)

    def stage(self) -> Stage:
        starts_from = {"model_name_or_path": self.backbone.model_name_or_path}
        steps = self.load_data, self.outline, self.build_model, self.build_trainer
        return Stage(self.name, self.given, self.args, source_names(self.options), starts_from, *steps)

    def load_data(self) -> Data:
        data = load_recipe_data(self.options)
        self.rehearse(**data)
        return data

    def rehearse(self, train_dataset: Dataset, eval_dataset: Dataset | None = None) -> None:
        """Meets now the mistakes that would otherwise show only when this stage starts, perhaps hours later."""
        tokenizer = self.load_tokenizer(train_dataset.take(1))
        tokenize_prompts([train_dataset[0]["prompt"]], tokenizer)
        if eval_dataset is None and self.args.eval_strategy != "no":
            raise ValueError("`eval_strategy` needs an `eval_dataset_name`.")
        if self.args.push_to_hub and not (self.args.hub_token or get_token()):
            raise ValueError("`push_to_hub` needs a token: run `hf auth login`.")
        with torch.device("meta"):
            backbone = AutoModelForCausalLM.from_config(
                copy.deepcopy(self.backbone_config),
                attn_implementation=self.backbone.attn_implementation,
                trust_remote_code=self.args.trust_remote_code,
            )
        if self.peft_config is not None and isinstance(self.peft_config.target_modules, set):
            layers = {name.rpartition(".")[2] for name, _ in backbone.named_modules()}
            require_known((target.rpartition(".")[2] for target in self.peft_config.target_modules), layers)

    def outline(self, data: Data) -> Outline:
        tokenizer, backbone = self.load_tokenizer(data["train_dataset"]), copy.deepcopy(self.backbone_config)
        if self.backbone.model_name_or_path is None:
            ends = {"pad_token_id": tokenizer.pad_token_id, "eos_token_id": tokenizer.eos_token_id}
            backbone.update({"vocab_size": len(tokenizer), "bos_token_id": None, **ends})
        return Outline(self.method.model.config_class(text_config=backbone, **self.model_options), tokenizer)

    def build_model(self, data: Data) -> PreTrainedModel:
        config, tokenizer = self.outline(data)
        set_seed(self.args.seed)
        name = self.backbone.model_name_or_path
        changed = {"config": config.text_config} if name and self.backbone.backbone_config else {}
        model = self.method.model.from_backbone(
            name or config.text_config,
            tokenizer,
            backbone_kwargs=self.loading | changed,
            attn_implementation=self.backbone.attn_implementation,
            **self.model_options,
        )
        if self.backbone.max_new_tokens is not None and model.can_generate():
            model.generation_config.max_new_tokens = self.backbone.max_new_tokens
        return model

    def build_trainer(self, model: PreTrainedModel, data: Data, **arguments: Any) -> Trainer:
        used, self.args.model_init_kwargs = self.args.model_init_kwargs, None  # or the trainer would call them unused
        trainer = self.method.trainer_class(model, self.args, peft_config=self.peft_config, **data, **arguments)
        self.args.model_init_kwargs = used
        return trainer

    def load_tokenizer(self, traces: Dataset) -> PreTrainedTokenizerBase:
        name = self.backbone.model_name_or_path
        if name is None:
            tokenizer = build_tokenizer(traces, self.backbone.vocab_size, self.backbone.merge_phrases)
        else:
            tokenizer = AutoTokenizer.from_pretrained(name, **self.hub_options)
        if self.backbone.chat_template is not None:
            tokenizer.chat_template = self.backbone.chat_template
        fix_prompt_format(tokenizer, self.backbone.chat_template_kwargs)
        return tokenizer


def plan_one_stage(options: Options) -> list[Stage]:
    return [BackboneRecipe(options["method"], options).stage()]


def option_names(method: Method) -> list[str]:
    fields = field_names(BackboneOptions, method.args_class)
    return [*method.model.config_class.option_names(), *fields, "method", *DATA_OPTIONS, *method.plan_options]


def refuse_trl_names(options: Options) -> None:
    for starts, place in TRL_NAMES.items():
        if found := [name for name in options if name.startswith(starts)]:
            raise ValueError(f"Unknown option `{found[0]}`. In a recipe, {place}.")


def lora_config(options: Options | None) -> LoraConfig | None:
    if options is None:
        return None
    defaults = {field.name: field.default for field in dataclasses.fields(LoraConfig)}
    require_known(options, defaults)
    # PEFT checks no types, and would take `use_dora: no` as true. `init_lora_weights` may also name a scheme.
    for name in options.keys() - {"init_lora_weights"}:
        if isinstance(defaults[name], bool):
            require_flag(name, options[name])
        elif name == "r":
            require_int(name, options[name], 1)
        elif isinstance(defaults[name], int | float):
            require_number(name, options[name], 0)
    return LoraConfig(**options)


def _backbone_config(options: BackboneOptions, hub_options: Options) -> PreTrainedConfig:
    changes = dict(options.backbone_config or {})
    changes |= changes.pop("text_config", None) or {}
    if options.model_name_or_path is None:
        if "model_type" not in changes:
            raise ValueError("The recipe needs `model_name_or_path`, or a `backbone_config` with a `model_type`.")
        defaults = AutoConfig.for_model(changes.pop("model_type")).get_text_config()
        require_known(changes, [*defaults.to_dict(), *defaults.attribute_map])
        return type(defaults)(**changes)
    refuse_unfinished(options.model_name_or_path)
    config = AutoConfig.from_pretrained(options.model_name_or_path, **hub_options)
    if isinstance(config, CRVAEConfig):
        raise ValueError(f"{options.model_name_or_path} is a CR-VAE and no language model. Give it as `crvae`.")
    if isinstance(config, WrapperConfig):
        if changes:
            raise ValueError(f"{options.model_name_or_path} is a thought model, whose `backbone_config` cannot change.")
        return config.text_config
    text = config.get_text_config()
    require_known(changes, [*text.to_dict(), *text.attribute_map, *config.to_dict()])
    if "num_hidden_layers" in changes and getattr(text, "layer_types", None):
        if "layer_types" not in changes:
            require_int("num_hidden_layers", changes["num_hidden_layers"], 1, len(text.layer_types))
        changes.setdefault("layer_types", text.layer_types[: changes["num_hidden_layers"]])
    for part in (config, text):
        part.update({name: value for name, value in changes.items() if hasattr(part, name)})
    return config
