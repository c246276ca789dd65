"""`method: atf_grpo`: refines a trained ATF model with rewards for right answers."""

from dataclasses import dataclass
from functools import partial

from datasets import Dataset
from transformers import PreTrainedModel, Trainer

from latent_reasoning.checkpoints import locate
from latent_reasoning.recipes import recipe_data
from latent_reasoning.recipes.methods import Method
from latent_reasoning.recipes.recipe_stage import lora_config, refuse_trl_names
from latent_reasoning.recipes.stage import Options, Stage, parse_options, without_weights
from latent_reasoning.tasks.grading.checkers import default_checker, load_checker
from latent_reasoning.tasks.math.math_rewards import load_math_prompts
from latent_reasoning.trainers.common.portable_trainer import load_model_and_tokenizer

DATA_OPTIONS = tuple(name for name in recipe_data.DATA_OPTIONS if name != "answer_style")


@dataclass
class GRPORecipe:
    """
    Args:
        model_name_or_path: The ATF model to start from: a folder, a bundled name or a Hub id.
        lora: `LoraConfig` options; without them, the whole model is trained.
    """

    method: str
    model_name_or_path: str
    lora: dict | None = None


class GRPOStage(Stage):
    def __init__(self, method: Method, options: Options) -> None:
        super().__init__(method, options)
        refuse_trl_names(options)
        own = {name: value for name, value in options.items() if name not in DATA_OPTIONS}
        self.recipe, self.args = parse_options(own, GRPORecipe, method.args_class)
        self.peft_config = lora_config(self.recipe.lora)
        self.sources = recipe_data.source_names(options)
        self.checker = load_checker(options.get("checker") or default_checker(self.sources))

    def load_data(self) -> dict[str, Dataset]:
        return recipe_data.load_recipe_data(
            self.options, partial(load_math_prompts, needs_answer=self.checker.needs_gold)
        )

    def build_model(self, load_weights: bool = True) -> PreTrainedModel:
        source = locate(self.recipe.model_name_or_path)
        if not load_weights:
            return without_weights(source, dtype=(self.args.model_init_kwargs or {}).get("dtype", "float32"))
        return load_model_and_tokenizer(source, self.args, None)[0]

    def build_trainer(self, model: PreTrainedModel) -> Trainer:
        init_kwargs, self.args.model_init_kwargs = self.args.model_init_kwargs, None  # `build_model` has used them
        reward = self.checker.reward if self.checker.name else None
        trainer = self.method.trainer_class(
            model, reward, args=self.args, peft_config=self.peft_config, read_layout=False, **self.data
        )
        self.args.model_init_kwargs = init_kwargs
        return trainer
