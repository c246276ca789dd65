"""CoLaR (Tan et al., 2025), its supervised stage: a thought stands for r neighbouring tokens of a rationale.

    prompt  (r)  <latent>  z₁ … z_T  </latent>  answer          z = the sum of r embeddings ÷ √r

A Gaussian head draws the next thought, and the LM head, which learns to name one of its tokens, ends the thinking.

Departures from the paper. The prompt states r as "(r)" and not in a sentence. The soft MSE is its exact
expectation, not one draw's.
"""

import math
from dataclasses import dataclass
from typing import Annotated, Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from latent_reasoning.modeling.core.engine import Step, align_left
from latent_reasoning.modeling.core.options import Weight, one_of, require_int, whole
from latent_reasoning.modeling.core.prompts import tokenize_texts
from latent_reasoning.modeling.thoughts.backbone_wrapper import IGNORE, InputLinear, ThoughtLoss
from latent_reasoning.modeling.thoughts.thought_config import StopRule, ThoughtConfig
from latent_reasoning.modeling.thoughts.thought_model import Thinking, ThoughtModel

MAX_COMPRESSION = 16
MIN_LOG_STD = -10  # targets that are certain would drive the likelihood to infinity


@dataclass(frozen=True)
class CoLaROptions(StopRule):
    compression: int


class CoLaRConfig(ThoughtConfig):
    """
    Args:
        max_compression: Training draws r from 1 to this for each batch.
        compression: The default r of `generate`; None means `max_compression`.
        head_loss: `soft_mse`, the squared error of a draw less a little of the entropy, or `nll`.
        entropy_weight: That little.
        min_thoughts, max_thoughts, stop_margin, stop_check_interval: Defaults for `generate`.
    """

    model_type = "colar"
    options_class = CoLaROptions

    max_compression: Annotated[int, whole(1, MAX_COMPRESSION)] = 5
    compression: int | None = None
    head_loss: Annotated[str, one_of("soft_mse", "nll")] = "soft_mse"
    entropy_weight: Weight = 1e-6
    max_thoughts: int = 64
    stop_margin: float = 0.0
    stop_check_interval: int = 1

    # Filled in from the tokenizer and the backbone.
    compression_ids: list[list[int]] | None = None
    embedding_std: float = 1.0

    @classmethod
    def option_names(cls) -> list[str]:
        return [name for name in super().option_names() if name != "embedding_std"]

    def thinking_options(self, **given: Any) -> CoLaROptions:
        if given.get("compression") is None and self.compression is None:
            given["compression"] = self.max_compression
        options = super().thinking_options(**given)
        require_int("compression", options.compression, 1, self.max_compression)
        return options


class CoLaRForCausalLM(ThoughtModel):
    """Thoughts are in units of the embeddings' standard deviation."""

    config_class = CoLaRConfig
    own_modules = ("thought_head",)
    _keep_in_fp32_modules_strict = list(own_modules)

    def __init__(self, config: CoLaRConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config, backbone)
        size = self.embedding_size
        hidden = InputLinear(size, size), nn.GELU(), nn.Linear(size, size), nn.LayerNorm(size)
        self.thought_head = nn.Sequential(*hidden, nn.Linear(size, 2 * size))
        self.post_init()

    def next_thought(self, step: Step, thinking: Thinking) -> Tensor:
        mean, log_std = self._distribution(step.state)
        return mean + log_std.exp() * thinking.noise.normal(self.config.latent_dim)

    def embed_thoughts(self, normalized: Tensor) -> Tensor:
        return super().embed_thoughts(normalized * self.config.embedding_std)

    def opening_ids(self, options: Any) -> list[int]:
        return [*self.config.compression_ids[options.compression - 1], self.config.latent_token_id]

    def answer_loss(
        self,
        input_ids: Tensor,
        mask: Tensor,
        answer_labels: Tensor,
        step_ids: Tensor,
        compression: int | None = None,
        counts: Tensor | None = None,
    ) -> ThoughtLoss:
        """The cross-entropy plus the head's loss.

        Args:
            step_ids, answer_labels: The rationale and the answer, right-padded with -100.
            compression: r; by default, the config's.
            counts: What the two losses are divided by; by default, `count_targets`.
        """
        options = self.config.thinking_options(compression=compression)
        prompts, mask = self.embed_prompts(input_ids, mask, options)
        thoughts, named = self.compress(step_ids, options.compression)
        text = F.pad(answer_labels, (1, 0), value=self.config.end_latent_token_id)
        embeds = torch.cat([prompts, self.embed_thoughts(thoughts), self.embed_ids(text.clamp(min=0))], dim=1)
        labels = F.pad(torch.cat([named, text], dim=1), (mask.shape[1], 0), value=IGNORE)
        is_thought = F.pad(named != IGNORE, (mask.shape[1], text.shape[1]))
        kept = torch.cat([mask.bool(), labels[:, mask.shape[1] :] != IGNORE], dim=1)
        embeds, labels, is_thought = (align_left(values, kept)[0] for values in (embeds, labels, is_thought))
        width = int(kept.sum(1).max())
        states, token_losses = self.token_losses(embeds[:, : width - 1], labels[:, 1:width])
        head_losses = self.head_losses(states[is_thought[:, 1:width]], thoughts[named != IGNORE].detach())
        counts = self.count_targets(step_ids, answer_labels, options.compression) if counts is None else counts
        text_loss, thought_loss = torch.stack([token_losses.sum(), head_losses.sum()]) / counts.clamp(min=1e-6)
        return ThoughtLoss(loss=text_loss + thought_loss, losses={"text_loss": text_loss, "thought_loss": thought_loss})

    def compress(self, step_ids: Tensor, compression: int) -> tuple[Tensor, Tensor]:
        """The thoughts `[B, T, d]`, and one random token of each, -100 past a row's end. The last may be short."""
        padded = F.pad(step_ids, (0, -step_ids.shape[1] % compression), value=IGNORE)
        groups = padded.unflatten(1, (padded.shape[1] // compression, compression))
        present = groups != IGNORE
        sizes = present.sum(-1, keepdim=True)
        sums = (self.embed_ids(groups.clamp(min=0)).float() * present[..., None]).sum(2)
        chosen = (torch.rand(sizes.shape, device=sizes.device) * sizes).long()
        return sums / (sizes.clamp(min=1).sqrt() * self.config.embedding_std), groups.gather(2, chosen)[..., 0]

    def head_losses(self, states: Tensor, targets: Tensor) -> Tensor:
        """For states and targets `[N, d]`, averaged over the dimensions."""
        mean, log_std = self._distribution(states)
        error, variance = (targets - mean).square(), (2 * log_std).exp()
        if self.config.head_loss == "nll":
            return (error / (2 * variance) + log_std + math.log(2 * math.pi) / 2).mean(-1)
        entropy = log_std + math.log(2 * math.pi * math.e) / 2
        return (error + variance - self.config.entropy_weight * entropy).mean(-1)

    def count_targets(self, step_ids: Tensor, answer_labels: Tensor, compression: int) -> Tensor:
        """The LM head's targets and the thought head's."""
        thoughts = (step_ids[:, ::compression] != IGNORE).sum()
        return torch.stack([thoughts + len(step_ids) + (answer_labels != IGNORE).sum(), thoughts]).float()

    @classmethod
    def _prepare_backbone(cls, backbone: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> dict[str, Any]:
        fields = super()._prepare_backbone(backbone, tokenizer)
        with torch.no_grad():  # through the module, since some scale what they look up
            table = backbone.get_input_embeddings()(torch.arange(len(tokenizer), device=backbone.device))
        return {
            **fields,
            "latent_dim": table.shape[1],
            "embedding_std": 1.0 if table.is_meta else table.float().std().item(),
            "compression_ids": tokenize_texts([f"({r})" for r in range(1, MAX_COMPRESSION + 1)], tokenizer),
        }

    def _distribution(self, states: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_std = self.thought_head(states).float().to(states.device).chunk(2, dim=-1)
        return mean, log_std.clamp(min=MIN_LOG_STD)
