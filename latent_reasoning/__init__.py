"""Models that reason in continuous space. Importing this registers them and the pipeline with Transformers."""

import importlib
from typing import Any

import transformers
from transformers.pipelines import PIPELINE_REGISTRY

from latent_reasoning.checkpoints import bundled
from latent_reasoning.modeling.core.portable import PIPELINE_TASK
from latent_reasoning.modeling.puzzles.puzzle import Puzzle
from latent_reasoning.modeling.solvers.processes.cot import CoTConfig, CoTForSequenceSolving
from latent_reasoning.modeling.solvers.processes.d3pm import D3PMConfig, D3PMForSequenceSolving
from latent_reasoning.modeling.solvers.processes.flow_lm import FlowLMConfig, FlowLMForSequenceSolving
from latent_reasoning.modeling.solvers.processes.mdlm import MDLMConfig, MDLMForSequenceSolving
from latent_reasoning.modeling.solvers.processes.sedd import SEDDConfig, SEDDForSequenceSolving
from latent_reasoning.modeling.thoughts.atf.configuration_atf import ATFConfig
from latent_reasoning.modeling.thoughts.atf.configuration_crvae import CRVAEConfig
from latent_reasoning.modeling.thoughts.atf.modeling_atf import ATFForCausalLM
from latent_reasoning.modeling.thoughts.atf.modeling_crvae import CRVAEModel
from latent_reasoning.modeling.thoughts.engines import ENGINES
from latent_reasoning.modeling.thoughts.modeling_coconut import CoconutConfig, CoconutForCausalLM
from latent_reasoning.modeling.thoughts.modeling_codi import CODIConfig, CODIForCausalLM
from latent_reasoning.modeling.thoughts.modeling_colar import CoLaRConfig, CoLaRForCausalLM
from latent_reasoning.modeling.thoughts.soft_thinking import SoftThinkingConfig, SoftThinkingForCausalLM
from latent_reasoning.pipelines.latent_reasoning_pipeline import LatentReasoningPipeline
from latent_reasoning.recipes.methods import MODELS, register
from latent_reasoning.serving.engines import OUTSIDE_ENGINES
from latent_reasoning.serving.engines.gguf_backbone import GGUFBackbone

# Imported on first use: TRL and `datasets` take seconds to import, and running a model needs neither.
_LAZY_EXPORTS = {
    "ATFGRPOConfig": "trainers.grpo.atf_grpo_config",
    "ATFGRPOTrainer": "trainers.grpo.atf_grpo_trainer",
    "ATFSFTConfig": "trainers.atf.atf_sft_trainer",
    "ATFSFTTrainer": "trainers.atf.atf_sft_trainer",
    "CRVAETrainer": "trainers.atf.crvae_trainer",
    "CRVAETrainingConfig": "trainers.atf.crvae_trainer",
    "CODITrainer": "trainers.baselines.codi_trainer",
    "CODITrainingConfig": "trainers.baselines.codi_trainer",
    "CoLaRTrainer": "trainers.baselines.colar_trainer",
    "CoLaRTrainingConfig": "trainers.baselines.colar_trainer",
    "CoconutTrainer": "trainers.baselines.coconut_trainer",
    "CoconutTrainingConfig": "trainers.baselines.coconut_trainer",
    "SequenceSolvingConfig": "trainers.solvers.solver_trainer",
    "SequenceSolvingTrainer": "trainers.solvers.solver_trainer",
    "build_tokenizer": "data.tokenizer",
    "diagnose": "evaluation.diagnosis",
    "encode_dataset": "trainers.atf.encoding",
    "generate_mazes": "tasks.puzzles.mazes",
    "generate_sudokus": "tasks.puzzles.sudoku",
    "load_examples": "tasks.puzzles.solver_data",
    "load_traces": "tasks.math.trace_sources",
    "save_adapter": "trainers.common.adapter_saving",
    "math_reward": "tasks.math.math_rewards",
}
__all__ = [
    "ATFConfig",
    "ATFForCausalLM",
    "CODIConfig",
    "CODIForCausalLM",
    "CRVAEConfig",
    "CRVAEModel",
    "CoLaRConfig",
    "CoLaRForCausalLM",
    "CoTConfig",
    "CoTForSequenceSolving",
    "CoconutConfig",
    "CoconutForCausalLM",
    "D3PMConfig",
    "D3PMForSequenceSolving",
    "FlowLMConfig",
    "FlowLMForSequenceSolving",
    "LatentReasoningPipeline",
    "MDLMConfig",
    "MDLMForSequenceSolving",
    "Puzzle",
    "SEDDConfig",
    "SEDDForSequenceSolving",
    "SoftThinkingConfig",
    "SoftThinkingForCausalLM",
    "bundled",
]
__all__ += _LAZY_EXPORTS

ENGINES.update(OUTSIDE_ENGINES)
for _model in (*MODELS, GGUFBackbone):
    register(_model)
PIPELINE_REGISTRY.register_pipeline(
    PIPELINE_TASK, pipeline_class=LatentReasoningPipeline, pt_model=transformers.AutoModel
)


def __getattr__(name: str) -> Any:
    if name in ("analysis", "evaluation"):
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _LAZY_EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LAZY_EXPORTS[name]}"), name)
