"""Soft Thinking (Zhang et al., 2025): an untouched text model that thinks in mixtures of tokens.

Between `<think>` and `</think>` it is fed the probability-weighted mean of the likeliest tokens' embeddings, in
place of one of them. It stops when `</think>` is the likeliest. The paper's early stop on low entropy is left out.
"""

from dataclasses import dataclass
from typing import Annotated, Any

import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from latent_reasoning.modeling.core.engine import Step
from latent_reasoning.modeling.core.options import number, whole
from latent_reasoning.modeling.core.prompts import THINK_TAGS, tokenize_prompts
from latent_reasoning.modeling.thoughts.thought_config import StopRule, ThoughtBudget, ThoughtConfig
from latent_reasoning.modeling.thoughts.thought_model import Thinking, ThoughtModel


@dataclass(frozen=True)
class SoftThinkingOptions(StopRule):
    thought_temperature: Annotated[float, number(1e-6, 1e6)]
    thought_top_k: Annotated[int, whole(1, 1024)]


class SoftThinkingConfig(ThoughtConfig):
    """
    Args:
        thought_temperature: The temperature of a thought's probabilities.
        thought_top_k: The tokens that a thought mixes. With 1, the model thinks in greedy text.
        min_thoughts, max_thoughts, stop_margin, stop_check_interval: Like those two, defaults for `generate`.
    """

    model_type = "soft_thinking"
    options_class = SoftThinkingOptions

    thought_temperature: float = 0.6
    thought_top_k: int = 15
    max_thoughts: int = 256
    stop_margin: float = 0.0
    stop_check_interval: int = 1


class SoftThinkingForCausalLM(ThoughtModel):
    config_class = SoftThinkingConfig
    thinks_from_logits = True

    def __init__(self, config: SoftThinkingConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config, backbone)
        self.post_init()

    def next_thought(self, step: Step, thinking: Thinking) -> Tensor:
        top = step.logits.topk(min(thinking.options.thought_top_k, step.logits.shape[-1]))
        weights = (top.values / thinking.options.thought_temperature).softmax(-1)
        return torch.einsum("rk,rkd->rd", weights, self.embed_ids(top.indices).float())

    def opening_ids(self, options: ThoughtBudget) -> list[int]:
        return [] if self.config.latent_token_id is None else [self.config.latent_token_id]

    @classmethod
    def _prepare_backbone(cls, backbone: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> dict[str, Any]:
        """The model's own tags are the markers. Some chat templates write the first themselves."""
        opening, closing = (tokenizer.get_vocab().get(tag) for tag in THINK_TAGS)
        if opening is None or closing is None:
            raise ValueError("Soft Thinking needs a text model that has the tokens `<think>` and `</think>`.")
        [prompt] = tokenize_prompts(["?"], tokenizer)
        generation = backbone.generation_config
        generation.pad_token_id = tokenizer.pad_token_id
        if generation.eos_token_id is None:
            generation.eos_token_id = tokenizer.eos_token_id
        return {
            "latent_token_id": None if opening in prompt[-3:] and closing not in prompt[-3:] else opening,
            "end_latent_token_id": closing,
            "eos_token_id": tokenizer.eos_token_id,
            "pad_token_id": tokenizer.pad_token_id,
            "latent_dim": backbone.get_input_embeddings().embedding_dim,
        }
