"""What the trainers' configs share."""

import dataclasses
import logging
from dataclasses import dataclass, field
from typing import Any, ClassVar

import torch

from latent_reasoning.modeling.core.options import check_fields
from latent_reasoning.runtime.hardware import has_fast_bf16

logger = logging.getLogger(__name__)


@dataclass
class CheckedOptions:
    """Put before a TRL config, it gives defaults that suit the machine, and refuses the options in `REFUSED`."""

    REFUSED: ClassVar[tuple[str, ...]] = (
        "batch_eval_metrics",
        "hub_strategy",
        "include_for_metrics",
        "label_smoothing_factor",
        "liger_kernel_config",
        "neftune_noise_alpha",
        "parallelism_config",
        "use_cache",
        "use_liger_kernel",
    )

    pad_to_multiple_of: int | None = field(default=None, metadata={"help": "Not supported."})
    hub_strategy: str = field(default="end", metadata={"help": "Only `end`: a push holds the finished model."})
    model_description: str | None = field(
        default=None, metadata={"help": "A paragraph for the model card: what the model can and cannot answer."}
    )
    card_examples: list[str] = field(
        default_factory=list, metadata={"help": "Inputs to show on the model card. It quotes none of the data."}
    )

    def __post_init__(self: Any) -> None:
        check_fields(self)
        for option in dataclasses.fields(self):
            default = option.default_factory() if callable(option.default_factory) else option.default
            if option.name in self.REFUSED and getattr(self, option.name) != default:
                raise ValueError(f"`{option.name}` is not supported by {type(self).__name__}.")
        if not isinstance(self.card_examples, list) or not all(isinstance(text, str) for text in self.card_examples):
            raise ValueError(f"`card_examples` must be a list of texts, each in quotes, got {self.card_examples!r}.")
        self.use_cpu = self.use_cpu or not torch.accelerator.is_available()
        if self.bf16 is None:
            self.bf16 = not self.fp16 and has_fast_bf16(self.use_cpu)
        if self.activation_checkpointing is None and self.gradient_checkpointing is None:
            self.activation_checkpointing = False
        super().__post_init__()  # type: ignore[misc]
        # The Trainer would use `nn.DataParallel`, which splits a batch's counts as if they were rows.
        if self.n_gpu > 1:
            logger.warning("Training on one of %d GPUs. To use them all, start it with `torchrun`.", self.n_gpu)
            self._n_gpu = 1
