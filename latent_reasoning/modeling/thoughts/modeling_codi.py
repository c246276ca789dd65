"""CODI (Shen et al., 2025): one network is a teacher that writes its steps, and a student that thinks instead.

    teacher:  prompt  steps  </latent>  answer
    student:  prompt  <latent>  z₁ … z_T  </latent>  answer

Departures from the paper. `</latent>` is the token before the answer, where it writes "The answer is:". And the
teacher's standard deviation is each row's own, not the batch's, so that no row's loss depends on another.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel

from latent_reasoning.modeling.core.engine import align_left
from latent_reasoning.modeling.core.options import Count, Weight
from latent_reasoning.modeling.core.prompts import align_right
from latent_reasoning.modeling.thoughts.backbone_wrapper import IGNORE, InputLinear, ThoughtLoss
from latent_reasoning.modeling.thoughts.recurrent_thoughts import RecurrentThoughtModel
from latent_reasoning.modeling.thoughts.thought_config import ThoughtConfig


class CODIConfig(ThoughtConfig):
    """
    Args:
        max_thoughts: The thoughts that the model always takes.
        distillation_weight: γ. The paper has 1 for GPT-2 and 20 for Llama.
    """

    model_type = "codi"

    max_thoughts: Count = 6
    distillation_weight: Weight = 1.0

    @classmethod
    def option_names(cls) -> list[str]:
        return ["max_thoughts", "distillation_weight"]


class CODIForCausalLM(RecurrentThoughtModel):
    config_class = CODIConfig
    own_modules = ("thought_in",)
    _keep_in_fp32_modules_strict = list(own_modules)

    def __init__(self, config: CODIConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config, backbone)
        size = self.embedding_size
        self.thought_in = nn.Sequential(InputLinear(size, size), nn.GELU(), nn.Linear(size, size), nn.LayerNorm(size))
        self.post_init()

    def embed_thoughts(self, normalized: Tensor) -> Tensor:
        return super().embed_thoughts(self.thought_in(normalized))

    def answer_loss(
        self, input_ids: Tensor, mask: Tensor, answer_labels: Tensor, step_ids: Tensor, counts: Tensor | None = None
    ) -> ThoughtLoss:
        """Student + teacher + γ · distillation.

        Args:
            step_ids, answer_labels: What the teacher writes before the answer, and that; right-padded with -100.
            counts: What the three losses are divided by; by default, `count_targets`.
        """
        input_ids, mask = align_right(input_ids, mask)
        student_sum, student_states = self.unroll(input_ids, mask, self.config.max_thoughts, answer_labels)
        closing = torch.full_like(input_ids[:, :1], self.config.end_latent_token_id)
        text = torch.cat([input_ids[:, -1:], step_ids, closing, answer_labels], dim=1)
        text, _ = align_left(text, text != IGNORE)
        teacher_sum, teacher_states = self.read_text(self.embed_ids(input_ids[:, :-1]), mask[:, :-1], text)
        before_answer = torch.arange(len(text), device=text.device), (step_ids != IGNORE).sum(1) + 1
        learned = torch.stack([states[:, 0].to(text.device) for states in student_states]).float()  # [layers, B, d]
        taught = torch.stack([states.to(text.device)[before_answer] for states in teacher_states]).float().detach()
        distances = F.smooth_l1_loss(learned, taught, reduction="none").mean(-1) / taught.std(-1)
        counts = self.count_targets(step_ids, answer_labels) if counts is None else counts
        student, teacher, distillation = torch.stack([student_sum, teacher_sum, distances.mean(0).sum()]) / counts
        return ThoughtLoss(
            loss=student + teacher + self.config.distillation_weight * distillation,
            losses={"student_loss": student, "teacher_loss": teacher, "distillation_loss": distillation},
        )

    def count_targets(self, step_ids: Tensor, answer_labels: Tensor) -> Tensor:
        """The student's tokens, the teacher's tokens, and the rows."""
        answers = (answer_labels != IGNORE).sum(1)
        return (
            torch.stack([answers, (step_ids != IGNORE).sum(1) + 1 + answers, torch.ones_like(answers)]).sum(1).float()
        )
