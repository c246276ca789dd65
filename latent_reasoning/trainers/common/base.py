"""What the supervised trainers share: refusals, losses that are means over a whole accumulated batch, and scores."""

import logging
from dataclasses import dataclass, field
from typing import Any

import torch
from datasets import Dataset
from peft import PeftConfig
from torch import Tensor
from transformers import PreTrainedTokenizerBase
from transformers.trainer_utils import EvalLoopOutput
from trl import SFTConfig, SFTTrainer

from latent_reasoning.modeling.core.options import Count, Natural
from latent_reasoning.tasks.grading.checkers import load_checker
from latent_reasoning.trainers.common.lora import AdapterOptions
from latent_reasoning.trainers.common.options import CheckedOptions
from latent_reasoning.trainers.common.portable_trainer import PortableTrainer

logger = logging.getLogger(__name__)

REFUSED_ARGUMENTS = (
    "compute_loss_func",
    "compute_metrics",
    "formatting_func",
    "preprocess_logits_for_metrics",
    "quantization_config",
)


@dataclass
class BaseConfig(CheckedOptions, SFTConfig):
    """`SFTConfig` with defaults that suit the machine. An inherited option that cannot work is refused by name."""

    REFUSED = (
        *CheckedOptions.REFUSED,
        "assistant_only_loss",
        "chat_template_path",
        "completion_only_loss",
        "dataset_kwargs",
        "dataset_num_proc",
        "dataset_text_field",
        "eos_token",
        "eval_packing",
        "loss_type",
        "packing",
        "packing_strategy",
        "pad_to_multiple_of",
        "pad_token",
        "padding_free",
        "router_aux_loss_coef",
        "shuffle_dataset",
        "truncation_mode",
    )

    max_length: int | None = field(
        default=None, metadata={"help": "Longer rows are dropped and counted. Defaults to the model's context."}
    )
    shuffle_length_groups: bool = field(
        default=True, metadata={"help": "With `group_by_length`, takes the batches in a random order, not by length."}
    )
    muon: bool = field(default=False, metadata={"help": "Train the hidden matrices with Muon in place of AdamW."})

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.muon and not self.optim.startswith("adamw_torch"):
            raise ValueError(f"`muon` goes with PyTorch's AdamW, not with `optim`={self.optim.value}.")
        if self.muon and self.fp16:
            raise ValueError("`muon` does not skip the steps in which `fp16` overflows: use `bf16`.")


@dataclass
class TraceConfig(AdapterOptions, BaseConfig):
    """For the trainers that learn from rationales."""

    max_rationale_length: Count = field(
        default=4096, metadata={"help": "Rows whose rationale has more tokens are dropped and counted."}
    )
    num_scored_rows: Natural = field(
        default=100,
        metadata={"help": "Validation rows that each evaluation decodes or answers in full. Sharded runs skip this."},
    )
    checker: str | None = field(
        default=None,
        metadata={"help": "What judges validation answers: `file.py:function`, a built-in task's name, or `math`."},
    )

    def __post_init__(self) -> None:
        load_checker(self.checker)
        super().__post_init__()


class BaseTrainer(PortableTrainer, SFTTrainer):
    """Trains a model whose `forward` returns a mean `loss`, and its named parts as `losses`.

    A subclass passes a collator and overrides `_prepare_dataset` and `describe_model`. If its batches hold
    `counts`, the denominators of the model's means, these are averaged over ranks and accumulation steps, which
    makes the gradient that of one large batch. To log how well it works beside its losses, it gives `scores` and
    calls `note_scored` on each data set that it prepares.
    """

    loss_is_scaled_for_ga = False
    scored_traces: Dataset | None = None

    def __init__(
        self,
        model: Any,
        args: BaseConfig,
        processing_class: PreTrainedTokenizerBase,
        peft_config: PeftConfig | None = None,
        **kwargs: Any,
    ) -> None:
        self.refuse_arguments(kwargs, REFUSED_ARGUMENTS)
        super().__init__(model, args, processing_class, peft_config, **kwargs)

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

    def scores(self, traces: Dataset) -> dict[str, float]:
        raise NotImplementedError

    def note_scored(self, traces: Dataset, args: TraceConfig, name: str) -> None:
        if name != "train":
            self.scored_traces = traces.select(range(min(len(traces), args.num_scored_rows)))

    def evaluation_loop(self, *args: Any, metric_key_prefix: str = "eval", **kwargs: Any) -> EvalLoopOutput:
        output = super().evaluation_loop(*args, metric_key_prefix=metric_key_prefix, **kwargs)
        if self.scored_traces and not (self.is_fsdp_enabled or self.is_deepspeed_enabled):
            try:
                with self.accelerator.autocast():
                    scores = self.scores(self.scored_traces)
            except ValueError as error:  # such as a row that fits in training, but not with the budgets of inference
                logger.warning("The validation rows were not scored. %s", error)
            else:
                output.metrics.update({f"{metric_key_prefix}_{name}": score for name, score in scores.items()})
        return output

    def count_flops(self, positions: int, thoughts: int, **times: int) -> int:
        """6 × weights × uses: the backbone's at each position, and an own module's once, or `times`, at each thought.

        The Trainer would charge all weights for `input_ids`, whatever the model reads.
        """
        model = self.core_model
        own = (
            weight.numel() * times.get(name, 1)
            for name in model.own_modules
            for weight in model.get_submodule(name).parameters()
            if weight.requires_grad  # PEFT keeps a frozen copy
        )
        return 6 * (model.backbone.num_parameters(exclude_embeddings=True) * positions + sum(own) * thoughts)

    def _record_losses(self, losses: dict[str, Tensor]) -> None:
        mode = "train" if self.model.training else "eval"
        stacked = torch.stack([loss.detach().float() for loss in losses.values()])
        values = dict(zip(losses, self.accelerator.reduce(stacked, "mean").tolist(), strict=True))
        if mode == "train":
            self.require_finite(values)
        del values["loss"]  # the Trainer logs the total itself
        for name, value in values.items():
            self._metrics[mode][name].append(value)


def length_limit(args: Any, config: Any) -> float:
    return min(filter(None, (args.max_length, config.max_position_embeddings)), default=float("inf"))
