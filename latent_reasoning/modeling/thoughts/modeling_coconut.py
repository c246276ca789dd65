"""Coconut (Hao et al., 2024): the last hidden state is fed back as it is, a fixed number of times."""

from typing import Any

from torch import Tensor
from transformers import PreTrainedModel

from latent_reasoning.modeling.core.options import Natural, check_fields
from latent_reasoning.modeling.thoughts.backbone_wrapper import IGNORE, ThoughtLoss
from latent_reasoning.modeling.thoughts.recurrent_thoughts import RecurrentThoughtModel
from latent_reasoning.modeling.thoughts.thought_config import ThoughtBudget, ThoughtConfig

DEFAULT_STAGES = 3


class CoconutConfig(ThoughtConfig):
    """
    Args:
        thoughts_per_step: c, the thoughts that replace one written step. With 0, steps are only removed: iCoT.
        max_thoughts: The thoughts that the trained model always takes; by default, those of three steps.
    """

    model_type = "coconut"

    thoughts_per_step: Natural = 2
    max_thoughts: int | None = None  # type: ignore[assignment]

    # Set by the trainer during the curriculum, so that a checkpoint thinks for as long as it has learned to.
    stage_thoughts: int | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        check_fields(self)
        if self.max_thoughts is None:
            self.max_thoughts = DEFAULT_STAGES * self.thoughts_per_step
        super().__post_init__(**kwargs)
        if self.max_thoughts and not self.thoughts_per_step:
            raise ValueError("With `thoughts_per_step`=0 no thought is ever trained, so `max_thoughts` must be 0.")

    @classmethod
    def option_names(cls) -> list[str]:
        return ["thoughts_per_step", "max_thoughts"]

    def thinking_options(self, **given: Any) -> ThoughtBudget:
        if given.get("max_thoughts") is None:
            given["max_thoughts"] = self.stage_thoughts
        return super().thinking_options(**given)


class CoconutForCausalLM(RecurrentThoughtModel):
    config_class = CoconutConfig

    def __init__(self, config: CoconutConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config, backbone)
        self.post_init()

    def answer_loss(
        self,
        input_ids: Tensor,
        mask: Tensor,
        answer_labels: Tensor,
        num_thoughts: int | None = None,
        counts: Tensor | None = None,
    ) -> ThoughtLoss:
        """The cross-entropy of `answer_labels` after the thoughts.

        Args:
            answer_labels: `[B, A]`, right-padded with -100: the steps that are still written, and the answer.
            num_thoughts: By default, the config's.
            counts: What the loss is divided by; by default, `count_targets`.
        """
        num_thoughts = self.config.thinking_options(max_thoughts=num_thoughts).max_thoughts
        total, _ = self.unroll(input_ids, mask, num_thoughts, answer_labels)
        return ThoughtLoss(loss=total / (self.count_targets(answer_labels) if counts is None else counts))

    def count_targets(self, answer_labels: Tensor) -> Tensor:
        return (answer_labels != IGNORE).sum().float()
