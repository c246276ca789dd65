"""`method: colar`, whose number of thoughts grows with the length of a rationale."""

import math

from transformers import PreTrainedModel, Trainer

from latent_reasoning.modeling.core.prompts import tokenize_texts
from latent_reasoning.recipes.backbone_recipe import BackboneRecipe
from latent_reasoning.recipes.budgets import longest_texts, raise_max_thoughts
from latent_reasoning.recipes.stage import Data, Options, Stage


def plan_colar(options: Options) -> list[Stage]:
    """Without `max_thoughts`, the budget is raised to what the longest rows need, if that leaves a prompt room."""
    colar = BackboneRecipe("colar", options)
    stage = colar.stage()

    def build_trainer(model: PreTrainedModel, data: Data) -> Trainer:
        longest = longest_texts(data["train_dataset"], "rationale")
        tokens = max(map(len, tokenize_texts(longest, model.saved_tokenizer)))
        needed = math.ceil(tokens / model.config.thinking_options().compression)
        raise_max_thoughts(needed, colar.args, model.config)
        return colar.build_trainer(model, data)

    if "max_thoughts" not in options:
        stage.build_trainer = build_trainer
    return [stage]
