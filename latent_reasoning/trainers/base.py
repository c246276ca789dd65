"""What the supervised trainers share: defaults, refusals, logging, saving and cards."""

import dataclasses
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor
from transformers import AutoModel, PreTrainedModel, PreTrainedTokenizerBase
from transformers.trainer import TRAINING_ARGS_NAME
from trl import SFTConfig, SFTTrainer

from latent_reasoning.hub_cards.card import ModelDescription, build_card
from latent_reasoning.modeling.hardware import has_fast_bf16

REFUSED_ARGUMENTS = (
    "compute_loss_func",
    "compute_metrics",
    "formatting_func",
    "preprocess_logits_for_metrics",
    "quantization_config",
)
CARD_SETTINGS = (
    "learning_rate",
    "lr_scheduler_type",
    "warmup_steps",
    "weight_decay",
    "per_device_train_batch_size",
    "gradient_accumulation_steps",
    "bf16",
    "seed",
)


@dataclass
class BaseConfig(SFTConfig):
    """`SFTConfig` with defaults that suit the machine. An inherited option that cannot work is refused by name."""

    REFUSED: ClassVar[tuple[str, ...]] = (
        "assistant_only_loss",
        "batch_eval_metrics",
        "chat_template_path",
        "completion_only_loss",
        "dataset_kwargs",
        "dataset_num_proc",
        "dataset_text_field",
        "eos_token",
        "eval_packing",
        "hub_strategy",
        "include_for_metrics",
        "label_smoothing_factor",
        "liger_kernel_config",
        "loss_type",
        "neftune_noise_alpha",
        "packing",
        "packing_strategy",
        "pad_to_multiple_of",
        "pad_token",
        "padding_free",
        "parallelism_config",
        "router_aux_loss_coef",
        "shuffle_dataset",
        "truncation_mode",
        "use_cache",
        "use_liger_kernel",
    )

    max_length: int | None = field(
        default=None, metadata={"help": "Longer rows are dropped and counted. Defaults to the model's context."}
    )
    pad_to_multiple_of: int | None = field(default=None, metadata={"help": "Not supported."})
    hub_strategy: str = field(default="end", metadata={"help": "Only `end`: a push holds the finished model."})
    model_description: str | None = field(
        default=None, metadata={"help": "A paragraph for the model card: what the model can and cannot answer."}
    )

    def __post_init__(self) -> None:
        for option in dataclasses.fields(self):
            default = option.default_factory() if callable(option.default_factory) else option.default
            if option.name in self.REFUSED and getattr(self, option.name) != default:
                raise ValueError(f"`{option.name}` is not supported by {type(self).__name__}.")
        self.use_cpu: bool = self.use_cpu or not torch.accelerator.is_available()
        if self.bf16 is None:  # type: ignore[has-type]
            self.bf16 = not self.fp16 and has_fast_bf16(self.use_cpu)
        if self.activation_checkpointing is None and self.gradient_checkpointing is None:  # type: ignore[has-type]
            self.activation_checkpointing = False
        super().__post_init__()


class BaseTrainer(SFTTrainer):
    """Trains a model whose `forward` returns a mean `loss`, and its named parts as `losses`.

    A subclass passes a collator and overrides `_prepare_dataset` and `describe_model`. If its batches hold
    `counts`, the denominators of the model's means, these are averaged over ranks and accumulation steps, which
    makes the gradient that of one large batch.
    """

    loss_is_scaled_for_ga = False
    dataset_names: list[str] = []

    def __init__(
        self,
        model: Any,
        args: BaseConfig,
        processing_class: PreTrainedTokenizerBase | None = None,
        **kwargs: Any,
    ) -> None:
        for name in REFUSED_ARGUMENTS:
            if kwargs.get(name) is not None:
                raise ValueError(f"`{name}` is not supported by {type(self).__name__}.")
        model, processing_class = load_model_and_tokenizer(model, args, processing_class)
        init_kwargs, args.model_init_kwargs = args.model_init_kwargs, None  # used above; TRL would warn otherwise
        super().__init__(model=model, args=args, processing_class=processing_class, **kwargs)
        args.model_init_kwargs = init_kwargs

    def describe_model(self) -> ModelDescription:
        raise NotImplementedError

    def _set_signature_columns_if_needed(self) -> None:
        """`_prepare_dataset` has chosen the columns already."""

    def _remove_unused_columns(self, dataset: Any, description: str | None = None) -> Any:
        return dataset

    def get_batch_samples(self, epoch_iterator: Any, num_batches: int, device: torch.device) -> tuple[list, Any]:
        batches, num_items = super().get_batch_samples(epoch_iterator, num_batches, device)
        if batches and "counts" in batches[0]:
            counts = torch.stack([batch["counts"] for batch in batches]).mean(0).to(device)
            if self.args.average_tokens_across_devices:
                counts = self.accelerator.reduce(counts, "mean")
            for batch in batches:
                batch["counts"] = counts
        return batches, num_items

    def compute_loss(
        self, model: Any, inputs: dict[str, Any], return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        outputs = model(**inputs)
        self._record_losses({"loss": outputs.loss, **(outputs.get("losses") or {})})
        return (outputs.loss, outputs) if return_outputs else outputs.loss

    def prediction_step(self, model: Any, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        return super().prediction_step(model, inputs, prediction_loss_only=True)

    def _record_losses(self, losses: dict[str, Tensor]) -> None:
        mode = "train" if self.model.training else "eval"
        stacked = torch.stack([loss.detach().float() for loss in losses.values()])
        values = dict(zip(losses, self.accelerator.reduce(stacked, "mean").tolist(), strict=True))
        if mode == "train" and not torch.tensor(values["loss"]).isfinite():
            raise FloatingPointError(
                f"The loss is not finite at step {self.state.global_step + 1}: {values}. Lower `learning_rate` or "
                "check the data. Saved checkpoints are untouched."
            )
        del values["loss"]  # the Trainer logs the total itself
        for name, value in values.items():
            self._metrics[mode][name].append(value)

    def _save(self, output_dir: str | None = None, state_dict: dict | None = None) -> None:
        folder = Path(output_dir or self.args.output_dir)
        super()._save(str(folder), state_dict)
        if self.args.should_save:
            # The Trainer pickles its arguments, and that file would only open where this package is installed.
            (folder / TRAINING_ARGS_NAME).unlink()
            self._write_records(folder)

    def _write_records(self, folder: Path) -> None:
        (folder / "training_args.json").write_text(json.dumps(self.args.to_dict(), indent=2, default=str))
        self._write_card(folder)

    def create_model_card(
        self, model_name: str | None = None, dataset_name: str | None = None, tags: Any = None
    ) -> None:
        if dataset_name is not None:
            self.dataset_names = [dataset_name]
        if self.is_world_process_zero():
            self._write_card(Path(self.args.output_dir), model_name, [tags] if isinstance(tags, str) else tags)

    def _write_card(self, folder: Path, name: str | None = None, tags: list[str] | None = None) -> None:
        description = self.describe_model()
        description.tags = list(dict.fromkeys([*description.tags, *(tags or self._tag_names)]))
        description.settings = {
            "rows": len(self.train_dataset) if hasattr(self.train_dataset, "__len__") else "streamed",
            "steps": self.state.global_step,
            **{option: getattr(self.args, option) for option in CARD_SETTINGS},
            **description.settings,
        }
        name = name or Path(self.hub_model_id or self.args.output_dir).name
        model_id = self.hub_model_id or str(folder)
        card = build_card(name, model_id, description, self.dataset_names, self.args.model_description)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "README.md").write_text(card, encoding="utf-8")
        next(m for m in self.model.modules() if isinstance(m, PreTrainedModel)).saved_card = card


def load_model_and_tokenizer(
    model: Any, args: SFTConfig, tokenizer: PreTrainedTokenizerBase | None
) -> tuple[Any, PreTrainedTokenizerBase]:
    """A trainer's model, given as such or by its path, with the tokenizer that it will be saved with."""
    if isinstance(model, str | os.PathLike):
        options = {"dtype": torch.float32, "trust_remote_code": args.trust_remote_code}
        model = AutoModel.from_pretrained(os.fspath(model), **{**options, **(args.model_init_kwargs or {})})
    core = next(module for module in model.modules() if isinstance(module, PreTrainedModel))
    if not hasattr(core, "saved_tokenizer"):  # `isinstance` is false for our own classes loaded as remote code
        raise ValueError(
            f"{type(core).__name__} is not a latent-reasoning model. Wrap a language model with `from_backbone` first."
        )
    if tokenizer is not None:
        core.saved_tokenizer = tokenizer
    if core.saved_tokenizer is None:
        raise ValueError("The model has no tokenizer: pass one as `processing_class`.")
    return model, core.saved_tokenizer
