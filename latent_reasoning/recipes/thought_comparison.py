"""Trains several ways of thinking on one backbone and one data set, beside their twins, and evaluates them alike."""

import dataclasses
from pathlib import Path

from accelerate import PartialState
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

from latent_reasoning.evaluation.method_report import require_room, write_method_report
from latent_reasoning.evaluation.method_scores import MethodEvaluation, MethodScore, own_options, score_method
from latent_reasoning.evaluation.run_record import THOUGHT_MODELS, results_folder
from latent_reasoning.hub_cards.card import public_options
from latent_reasoning.modeling.thoughts.soft_thinking import SoftThinkingForCausalLM
from latent_reasoning.recipes.atf_grpo_recipe import reward_checker
from latent_reasoning.recipes.compared_runs import GRPO, TEXT, Run, plan_runs
from latent_reasoning.recipes.recipe_files import overlaid
from latent_reasoning.recipes.run_folder import output_dir
from latent_reasoning.recipes.stage import Options
from latent_reasoning.runtime.processes import is_main_process, join_processes


def compare_thought_models(options: Options, recipe_folder: Path) -> list[MethodScore]:
    """Writes a model for each run and seed, and one report, into `output_dir`. What is there is not done again."""
    folder, runs = output_dir(options), plan_runs(options, recipe_folder)
    evaluations = plan_evaluations(options, runs)
    join_processes()
    with results_folder(folder, THOUGHT_MODELS):
        require_room(folder)
        for run in runs:
            run.train()
        scores = [score for run in runs for score in score_run(run, evaluations[run.name])]
        if not is_main_process():
            return []
        write_method_report(scores, folder, public_options(options))
    return scores


def plan_evaluations(options: Options, runs: list[Run]) -> dict[str, MethodEvaluation]:
    """By the runs' names."""
    section = overlaid({"evaluation": {"checker": runs[0].options.get("checker")}}, options)["evaluation"]
    configs = [run.config_class for run in runs]
    usual = MethodEvaluation.from_options(section, configs)
    if any(usual.swept) or all("sweep" in run.evaluation for run in runs):
        raise ValueError("A `sweep` belongs in the `evaluation` of a run of its own, which has `model_of`.")
    evaluations = {}
    for name, run in {run.name: run for run in runs}.items():
        given = overlaid(section, run.evaluation)
        own = MethodEvaluation.from_options(given, configs) if run.evaluation else usual
        asked = {*run.evaluation, *run.evaluation.get("sweep", [])[:1]}
        if lacked := sorted(asked & own.routed - own_options(run.thought_config)):
            raise ValueError(f"The model of {name} has no `{lacked[0]}` to evaluate.")
        is_checked = given.get("checker") not in (None, "math")
        if run.options["method"] == GRPO and is_checked and not reward_checker(run.options):
            raise ValueError(f"{name} is tested by a checker, so its reward needs one too. Give it a `checker`.")
        evaluations[name] = own
    return evaluations


def score_run(run: Run, evaluation: MethodEvaluation) -> list[MethodScore]:
    auto = AutoModelForCausalLM if run.options["method"] == TEXT else AutoModel
    trust = {"trust_remote_code": bool(run.options.get("trust_remote_code"))}
    model = auto.from_pretrained(run.folder, **trust).to(PartialState().device)
    tokenizer = getattr(model, "saved_tokenizer", None) or AutoTokenizer.from_pretrained(run.folder, **trust)
    scores = score_method(run.name, model, tokenizer, evaluation, run.folder, run.flops())
    if run.name == TEXT and evaluation.soft_thinking:
        soft = SoftThinkingForCausalLM.from_backbone(model, tokenizer)
        scores += score_method("soft_thinking", soft, tokenizer, evaluation, run.folder / "_soft", run.flops())
    codec = run.codec.validation_metrics() if run.codec else {}
    lines, tokens = codec.get("codec_from_means"), codec.get("codec_reconstruction")
    return [dataclasses.replace(score, codec_lines=lines, codec_reconstruction=tokens) for score in scores]
