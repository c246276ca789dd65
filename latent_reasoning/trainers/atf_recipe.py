"""`method: atf`: trains a CR-VAE, encodes the data with it, and trains an ATF model on the registers."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from peft import LoraConfig
from transformers import AutoConfig, AutoTokenizer, PreTrainedTokenizerBase, set_seed

from latent_reasoning.modeling.crvae_link import require_crvae_fits
from latent_reasoning.modeling.modeling_atf import ATFForCausalLM
from latent_reasoning.modeling.modeling_crvae import CRVAEModel
from latent_reasoning.modeling.options import require_known
from latent_reasoning.tasks.tokenizer import build_tokenizer
from latent_reasoning.tasks.traces import load_traces
from latent_reasoning.trainers.atf_sft_trainer import ATFSFTConfig, ATFSFTTrainer
from latent_reasoning.trainers.crvae_trainer import CRVAETrainer, CRVAETrainingConfig, curriculum_stages
from latent_reasoning.trainers.recipes import is_finished, parse_options, train_to_completion

STAGES_FOLDER = "_stages"  # the Trainer does not push names that start with an underscore
# The CR-VAE stage takes these from the top of the recipe, unless its own section sets them.
SHARED_OPTIONS = (
    "attn_implementation",
    "bf16",
    "disable_tqdm",
    "fp16",
    "latent_dim",
    "max_rationale_length",
    "model_name_or_path",
    "report_to",
    "seed",
    "trust_remote_code",
    "use_cpu",
    "vocab_size",
)
DATA_OPTIONS = ("dataset_name", "eval_dataset_name", "columns", "answer_style", "max_rows")


@dataclass
class BackboneOptions:
    """
    Args:
        model_name_or_path: A pretrained causal LM.
        backbone_config: Changes to its config; or, without one, the whole config of a new model, with `model_type`.
        vocab_size: The most tokens in the tokenizer that is built from the data for a new model.
        chat_template: A Jinja template to use as the prompt format in place of the tokenizer's.
        max_new_tokens: The saved default for `generate`.
        lora: `LoraConfig` options; without them, the whole model is trained.
    """

    model_name_or_path: str | None = None
    backbone_config: dict | None = None
    attn_implementation: str | None = None
    vocab_size: int = 4096
    chat_template: str | None = None
    max_new_tokens: int | None = None
    lora: dict | None = None


class Stage:
    """One model's options, split among its config, its backbone and its trainer, and checked."""

    def __init__(
        self, options: dict[str, Any], model_class: Any, args_class: type, others: tuple[str, ...] = ()
    ) -> None:
        names = model_class.config_class.option_names()
        fields = [field.name for cls in (BackboneOptions, args_class) for field in dataclasses.fields(cls)]
        require_known(options, [*names, *fields, *others])
        self.model_class = model_class
        self.model_options = {name: options[name] for name in names if name in options}
        self.config = model_class.config_class(**self.model_options)
        rest = {name: value for name, value in options.items() if name in fields}
        self.backbone, self.args = parse_options(rest, BackboneOptions, args_class)
        self.backbone_config = _backbone_config(self.backbone, self.args.trust_remote_code)
        self.peft_config = None
        if self.backbone.lora is not None:
            require_known(self.backbone.lora, [field.name for field in dataclasses.fields(LoraConfig)])
            self.peft_config = LoraConfig(**self.backbone.lora)

    def build_model(self, traces: Dataset) -> Any:
        set_seed(self.args.seed)
        backbone, tokenizer = self.backbone, self._tokenizer(traces)
        options = {"attn_implementation": backbone.attn_implementation, **self.model_options}
        loading = {"trust_remote_code": self.args.trust_remote_code, **(self.args.model_init_kwargs or {})}
        if backbone.model_name_or_path is None:
            source = self.backbone_config
            ends = {"pad_token_id": tokenizer.pad_token_id, "eos_token_id": tokenizer.eos_token_id}
            source.update({"vocab_size": len(tokenizer), "bos_token_id": None, **ends})
        else:
            source, loading["config"] = backbone.model_name_or_path, self.backbone_config
        model = self.model_class.from_backbone(source, tokenizer, backbone_kwargs=loading, **options)
        if backbone.max_new_tokens is not None and model.can_generate():
            model.generation_config.max_new_tokens = backbone.max_new_tokens
        if self.args.bf16 and backbone.attn_implementation is None and not self.args.use_cpu:
            model.prefer_flash_attention(torch.bfloat16)
        return model

    def _tokenizer(self, traces: Dataset) -> PreTrainedTokenizerBase:
        name = self.backbone.model_name_or_path
        if name is None:
            tokenizer = build_tokenizer(traces, self.backbone.vocab_size)
        else:
            tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=self.args.trust_remote_code)
        if self.backbone.chat_template is not None:
            tokenizer.chat_template = self.backbone.chat_template
        return tokenizer


def run_atf_recipe(options: dict[str, Any]) -> None:
    """Every option of both stages is checked, and the data read, before any training starts."""
    atf = Stage(options, ATFForCausalLM, ATFSFTConfig, ("method", "crvae", *DATA_OPTIONS))
    stages_folder = Path(atf.args.output_dir, STAGES_FOLDER)
    crvae = _plan_crvae(options, atf, stages_folder / "crvae")
    if is_finished(atf.args.output_dir):
        return
    data, names = _load_data(options)
    if isinstance(crvae, Stage):
        if not is_finished(crvae.args.output_dir):
            model = crvae.build_model(data["train_dataset"])
            _train(CRVAETrainer(model, crvae.args, peft_config=crvae.peft_config, **data), names)
            del model
        crvae = crvae.args.output_dir
    atf.args.encoding_cache_dir = atf.args.encoding_cache_dir or str(stages_folder / "registers")
    model = atf.build_model(data["train_dataset"])
    _train(ATFSFTTrainer(model, atf.args, peft_config=atf.peft_config, crvae=crvae, **data), names)


def _plan_crvae(options: dict[str, Any], atf: Stage, folder: Path) -> Stage | str | None:
    """The stage that trains a CR-VAE, the name of a trained one, or None for a model that does not think."""
    section = options.get("crvae")
    if atf.config.max_thoughts == 0:
        return None
    plan: Stage | str
    if isinstance(section, dict):
        shared = {name: options[name] for name in SHARED_OPTIONS if name in options}
        plan = Stage({**shared, "output_dir": str(folder), **section}, CRVAEModel, CRVAETrainingConfig)
        curriculum_stages(plan.args.initial_registers_per_chunk, plan.config.registers_per_chunk)
        config = plan.config
    elif isinstance(section, str):
        plan, config = section, AutoConfig.from_pretrained(section, trust_remote_code=False)
    else:
        raise ValueError("The recipe needs `crvae`: the options to train one, or the folder or Hub id of one.")
    require_crvae_fits(config, atf.config)
    return plan


def _load_data(options: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The trainers' data set arguments, and the names of the training sets."""
    sources, eval_sources = (_as_list(options.get(name)) for name in ("dataset_name", "eval_dataset_name"))
    if not sources:
        raise ValueError("The recipe needs a `dataset_name`: a Hub id, a file or `arithmetic`, or a list of them.")
    shared = {name: options.get(name) for name in ("columns", "answer_style")}
    data = {"train_dataset": load_traces(*sources, max_rows=options.get("max_rows"), **shared)}
    if eval_sources:
        data["eval_dataset"] = load_traces(*eval_sources, split="validation", **shared)
    return data, [str(source["path"] if isinstance(source, dict) else source) for source in sources]


def _backbone_config(options: BackboneOptions, trust_remote_code: bool) -> Any:
    changes = dict(options.backbone_config or {})
    if options.model_name_or_path is not None:
        config = AutoConfig.from_pretrained(options.model_name_or_path, trust_remote_code=trust_remote_code)
        require_known(changes, [*config.to_dict(), *config.attribute_map])
        if "num_hidden_layers" in changes and getattr(config, "layer_types", None):
            changes.setdefault("layer_types", config.layer_types[: changes["num_hidden_layers"]])
        config.update(changes)
        return config
    if "model_type" not in changes:
        raise ValueError("The recipe needs `model_name_or_path`, or a `backbone_config` with a `model_type`.")
    defaults = AutoConfig.for_model(changes["model_type"])
    require_known(changes, [*defaults.to_dict(), *defaults.attribute_map])
    return AutoConfig.for_model(**changes)


def _train(trainer: CRVAETrainer | ATFSFTTrainer, dataset_names: list[str]) -> None:
    trainer.dataset_names = dataset_names
    train_to_completion(trainer)


def _as_list(value: Any) -> list:
    return value if isinstance(value, list) else [] if value is None else [value]
