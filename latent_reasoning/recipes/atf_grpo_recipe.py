"""`method: atf_grpo`: refines a trained ATF model with rewards for right answers."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from transformers import AutoConfig, AutoTokenizer, Trainer

from latent_reasoning.checkpoints import locate
from latent_reasoning.hub_cards.card import is_hub_id
from latent_reasoning.recipes import recipe_data
from latent_reasoning.recipes.backbone_recipe import lora_config, refuse_trl_names
from latent_reasoning.recipes.methods import METHODS
from latent_reasoning.recipes.run_folder import as_begun
from latent_reasoning.recipes.stage import Data, Options, Outline, Stage, parse_options
from latent_reasoning.tasks.grading.checkers import default_checker, load_checker
from latent_reasoning.tasks.math.math_rewards import read_math_prompts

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


def reward_checker(options: Options) -> str | None:
    """The recipe's `checker`, or else the one that its training sets bring."""
    return options.get("checker") or default_checker(recipe_data.source_names(options))


def plan_grpo(given: Options) -> list[Stage]:
    method, options = METHODS["atf_grpo"], as_begun("atf_grpo", given)
    refuse_trl_names(options)
    own = {name: value for name, value in options.items() if name not in DATA_OPTIONS}
    recipe, args = parse_options(own, GRPORecipe, method.args_class)
    source, peft_config = locate(recipe.model_name_or_path), lora_config(recipe.lora)
    sources = recipe_data.source_names(options)
    checker = load_checker(reward_checker(options))

    def load_data() -> Data:
        read = partial(read_math_prompts, needs_answer=checker.needs_gold, is_math=checker.name is None)
        return recipe_data.load_recipe_data(options, read)

    def outline(data: Data) -> Outline:
        if not Path(source).is_dir() and not is_hub_id(source):
            raise ValueError(f"{source} is not a folder or a Hub id: train that model first.")
        return Outline(*(auto.from_pretrained(source, trust_remote_code=False) for auto in (AutoConfig, AutoTokenizer)))

    def build_trainer(model: str, data: Data) -> Trainer:
        reward = checker.reward if checker.name else None
        return method.trainer_class(model, reward, args, peft_config=peft_config, read_layout=False, **data)

    starts_from = {"model_name_or_path": recipe.model_name_or_path}
    return [Stage("atf_grpo", given, args, sources, starts_from, load_data, outline, lambda _: source, build_trainer)]
