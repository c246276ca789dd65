"""The one registry of methods. Auto registration, `train`, `eval` and `compare` all read it.

`import latent_reasoning` imports this, so whatever needs TRL or `datasets` is named here and imported on first use.
"""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import transformers

from latent_reasoning.modeling.core.options import require_choice
from latent_reasoning.modeling.core.own_code import load_reference
from latent_reasoning.modeling.core.portable import PortableModel
from latent_reasoning.modeling.solvers.processes.cot import CoTForSequenceSolving
from latent_reasoning.modeling.solvers.processes.d3pm import D3PMForSequenceSolving
from latent_reasoning.modeling.solvers.processes.flow_lm import FlowLMForSequenceSolving
from latent_reasoning.modeling.solvers.processes.mdlm import MDLMForSequenceSolving
from latent_reasoning.modeling.solvers.processes.sedd import SEDDForSequenceSolving
from latent_reasoning.modeling.solvers.solver import SequenceSolver
from latent_reasoning.modeling.thoughts.atf.modeling_atf import ATFForCausalLM
from latent_reasoning.modeling.thoughts.atf.modeling_crvae import CRVAEModel
from latent_reasoning.modeling.thoughts.modeling_coconut import CoconutForCausalLM
from latent_reasoning.modeling.thoughts.modeling_codi import CODIForCausalLM
from latent_reasoning.modeling.thoughts.modeling_colar import CoLaRForCausalLM
from latent_reasoning.modeling.thoughts.soft_thinking import SoftThinkingForCausalLM

if TYPE_CHECKING:
    from latent_reasoning.evaluation.evaluators import Report

PACKAGE = "latent_reasoning"
ATF_OPTIONS = ("crvae", "min_codec_accuracy", "min_codec_gain")


@dataclass(frozen=True)
class Method:
    """What a recipe's `method` stands for. The defaults suit a thought model that trains in one stage.

    Args:
        model: The class that a recipe builds.
        trainer: `module:Class`, inside this package, as `plan` and `evaluator` are.
        arguments: The name of the trainer's config class, in the trainer's module.
        plan: The function from a recipe's options to its stages, the last of which trains this model.
        plan_options: The options that it reads besides those of the model and the trainer.
        evaluator: What `eval` runs; None for a model that answers nothing.
        is_compared: Whether it can stand in a comparison of thought models.
        starts_from_text: Whether that starts it from the text-CoT checkpoint.
    """

    model: type[PortableModel]
    trainer: str
    arguments: str
    plan: str = "recipes.backbone_recipe:plan_one_stage"
    plan_options: tuple[str, ...] = ()
    evaluator: str | None = "evaluation.evaluators:score_math"
    is_compared: bool = True
    starts_from_text: bool = False

    @property
    def trainer_class(self) -> type["transformers.Trainer"]:
        return pkgutil.resolve_name(f"{PACKAGE}.{self.trainer}")

    @property
    def args_class(self) -> type["transformers.TrainingArguments"]:
        return getattr(importlib.import_module(self.trainer_class.__module__), self.arguments)

    @property
    def planner(self) -> Callable[[dict], list]:
        return pkgutil.resolve_name(f"{PACKAGE}.{self.plan}")

    @property
    def is_solver(self) -> bool:
        return issubclass(self.model, SequenceSolver)


def register(model: type[PortableModel]) -> None:
    transformers.AutoConfig.register(model.config_class.model_type, model.config_class, exist_ok=True)
    for auto_class in model.auto_classes:
        getattr(transformers, auto_class).register(model.config_class, model, exist_ok=True)


def solver(process: type[SequenceSolver]) -> Method:
    return Method(
        process,
        "trainers.solvers.solver_trainer:SequenceSolvingTrainer",
        "SequenceSolvingConfig",
        "recipes.solver_recipe:plan_solver",
        evaluator="evaluation.evaluators:score_solver",
        is_compared=False,
    )


METHODS = {
    "atf": Method(
        ATFForCausalLM,
        "trainers.atf.atf_sft_trainer:ATFSFTTrainer",
        "ATFSFTConfig",
        "recipes.atf_recipe:plan_atf",
        ATF_OPTIONS,
    ),
    "atf_grpo": Method(
        ATFForCausalLM,
        "trainers.grpo.atf_grpo_trainer:ATFGRPOTrainer",
        "ATFGRPOConfig",
        "recipes.atf_grpo_recipe:plan_grpo",
        is_compared=False,
    ),
    "crvae": Method(
        CRVAEModel, "trainers.atf.crvae_trainer:CRVAETrainer", "CRVAETrainingConfig", evaluator=None, is_compared=False
    ),
    # It takes an ATF recipe's options, and trains that model's backbone alone.
    "text_cot": Method(
        ATFForCausalLM, "trainers.baselines.text_trainer:TextTrainer", "ATFSFTConfig", plan_options=ATF_OPTIONS
    ),
    "coconut": Method(
        CoconutForCausalLM,
        "trainers.baselines.coconut_trainer:CoconutTrainer",
        "CoconutTrainingConfig",
        starts_from_text=True,
    ),
    "codi": Method(CODIForCausalLM, "trainers.baselines.codi_trainer:CODITrainer", "CODITrainingConfig"),
    "colar": Method(
        CoLaRForCausalLM,
        "trainers.baselines.colar_trainer:CoLaRTrainer",
        "CoLaRTrainingConfig",
        "recipes.colar_recipe:plan_colar",
        starts_from_text=True,
    ),
    "flm": solver(FlowLMForSequenceSolving),
    "mdlm": solver(MDLMForSequenceSolving),
    "sedd": solver(SEDDForSequenceSolving),
    "d3pm": solver(D3PMForSequenceSolving),
    "cot": solver(CoTForSequenceSolving),
}
MODELS = {method.model for method in METHODS.values()}
MODELS.add(SoftThinkingForCausalLM)  # it is not trained


def find_method(name: object) -> Method:
    """A registered method, or `file.py:Class` for a solver's process of the user's own."""
    if name is None:
        raise ValueError("The recipe needs a `method`, such as `method: atf`.")
    if (process := getattr(load_reference(name), "value", None)) is None:
        require_choice("method", name, METHODS)
        return METHODS[str(name)]
    if not issubclass(process, SequenceSolver):
        raise ValueError(f"{name} is not a `SequenceSolver`.")
    if process.config_class.model_type in ("", *(model.config_class.model_type for model in MODELS)):
        raise ValueError(f"{name} needs a config class with a `model_type` of its own, or it would load as another.")
    register(process)
    return solver(process)


def evaluator_for(model: "transformers.PreTrainedModel") -> Callable[..., "Report"]:
    """By the model's type. One that is not registered is a user's own solver, or a plain causal LM."""
    by_type = {method.model.config_class.model_type: method for method in METHODS.values()}
    method = by_type.get(model.config.model_type, METHODS["flm" if hasattr(model, "samplers") else "text_cot"])
    if method.evaluator is None:
        raise ValueError(f"{model.name_or_path} is a {type(model).__name__}, which does not answer questions.")
    return pkgutil.resolve_name(f"{PACKAGE}.{method.evaluator}")
