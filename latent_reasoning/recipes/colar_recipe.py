"""`method: colar`, whose number of thoughts grows with the length of a rationale."""

import heapq
import math

from transformers import PreTrainedModel, Trainer

from latent_reasoning.modeling.core.prompts import tokenize_texts
from latent_reasoning.modeling.thoughts.thought_config import MAX_THOUGHTS
from latent_reasoning.recipes.backbone_recipe import BackboneRecipe
from latent_reasoning.recipes.stage import Data, Options, Stage
from latent_reasoning.trainers.common.base import length_limit

MEASURED_ROWS = 500


def plan_colar(options: Options) -> list[Stage]:
    """Without `max_thoughts`, the budget is raised to what the longest rows need, if that leaves a prompt room."""
    colar = BackboneRecipe("colar", options)
    stage = colar.stage()

    def build_trainer(model: PreTrainedModel, data: Data) -> Trainer:
        longest = heapq.nlargest(MEASURED_ROWS, data["train_dataset"]["rationale"], key=len)
        tokens = max(map(len, tokenize_texts(longest, model.saved_tokenizer)))
        needed = math.ceil(tokens / model.config.thinking_options().compression)
        needed = int(min(needed, length_limit(colar.args, model.config) / 3, MAX_THOUGHTS))
        model.config.max_thoughts = max(model.config.max_thoughts, needed)
        return colar.build_trainer(model, data)

    if "max_thoughts" not in options:
        stage.build_trainer = build_trainer
    return [stage]
