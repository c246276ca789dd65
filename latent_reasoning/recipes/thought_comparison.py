"""Trains several ways of thinking on one backbone and one data set, beside their twins, and evaluates them alike.

A comparison holds `methods`, a list, or `runs`, a mapping from names to options; `seeds`; and an `evaluation` section
with the options of `eval`. Its other options lie over the recipe that `recipe` names, and each goes to the runs whose
method has it. The runs `text_cot` and `no_thoughts` are always there.
"""

from dataclasses import dataclass
from pathlib import Path

from accelerate import PartialState
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

from latent_reasoning.evaluation.method_report import require_room, write_method_report
from latent_reasoning.evaluation.method_scores import MethodEvaluation, MethodScore, score_method
from latent_reasoning.evaluation.run_record import THOUGHT_MODELS, results_folder
from latent_reasoning.hub_cards.card import public_options
from latent_reasoning.modeling.core.checkpoint_files import read_json
from latent_reasoning.modeling.core.options import require_choice, require_flag, require_int, require_known
from latent_reasoning.modeling.thoughts.soft_thinking import SoftThinkingForCausalLM
from latent_reasoning.modeling.thoughts.thought_config import ThoughtConfig
from latent_reasoning.recipes.backbone_recipe import option_names
from latent_reasoning.recipes.methods import METHODS
from latent_reasoning.recipes.recipe import plan_stages, run_recipe
from latent_reasoning.recipes.recipe_files import find_recipe, overlaid, read_recipe
from latent_reasoning.recipes.run_folder import STAGES_FOLDER, output_dir, require_run_name
from latent_reasoning.recipes.stage import Options
from latent_reasoning.runtime.processes import is_main_process, join_processes

TEXT = "text_cot"
TWINS: dict[str, Options] = {TEXT: {"method": TEXT}, "no_thoughts": {"method": "atf", "max_thoughts": 0}}
COMPARED = [name for name, method in METHODS.items() if method.is_compared]


@dataclass
class Run:
    """`start` is the folder of the text twin, if the run goes on from it."""

    name: str
    options: Options
    start: Path | None

    @property
    def folder(self) -> Path:
        return output_dir(self.options)

    @property
    def config_class(self) -> type[ThoughtConfig]:
        return METHODS[self.options["method"]].model.config_class

    def train(self) -> None:
        start = {"model_name_or_path": str(self.start), "backbone_config": None} if self.start else {}
        run_recipe({**self.options, **start})

    def flops(self) -> float:
        """The Trainer's count, with that of the codec and of the checkpoint that it starts from."""
        folders = [self.folder, *self.folder.glob(f"{STAGES_FOLDER}/*"), *([self.start] if self.start else [])]
        states = [folder / "trainer_state.json" for folder in folders]
        return sum(read_json(state)["total_flos"] for state in states if state.exists())


def compares_thought_models(options: Options, recipe_folder: Path) -> bool:
    """Whether any method that the comparison names is not a solver's."""
    shared = _shared_options(options, recipe_folder)
    runs = shared["runs"].values() if isinstance(shared.get("runs"), dict) else []
    named = [shared.get("method"), *(run.get("method") for run in runs if isinstance(run, dict))]
    return "methods" in shared or any(name in COMPARED for name in named)


def compare_thought_models(options: Options, recipe_folder: Path) -> list[MethodScore]:
    """Writes a model for each run and seed, and one report, into `output_dir`. What is there is not done again."""
    folder, runs = output_dir(options), plan_runs(options, recipe_folder)
    section = overlaid({"evaluation": {"checker": runs[0].options.get("checker")}}, options)["evaluation"]
    evaluation = MethodEvaluation.from_options(section, [run.config_class for run in runs])
    join_processes()
    scores = []
    with results_folder(folder, THOUGHT_MODELS):
        require_room(folder)
        for run in runs:
            run.train()
        for run in runs:
            auto = AutoModelForCausalLM if run.options["method"] == TEXT else AutoModel
            trust = {"trust_remote_code": bool(run.options.get("trust_remote_code"))}
            model = auto.from_pretrained(run.folder, **trust).to(PartialState().device)
            tokenizer = getattr(model, "saved_tokenizer", None) or AutoTokenizer.from_pretrained(run.folder, **trust)
            scores += score_method(run.name, model, tokenizer, evaluation, run.folder, run.flops())
            if run.name == TEXT and evaluation.soft_thinking:
                soft = SoftThinkingForCausalLM.from_backbone(model, tokenizer)
                scores += score_method("soft_thinking", soft, tokenizer, evaluation, run.folder / "_soft", run.flops())
        if not is_main_process():
            return []
        write_method_report(scores, folder, public_options(options))
    return scores


def plan_runs(options: Options, recipe_folder: Path) -> list[Run]:
    """Every run at every seed, with its options checked. Each seed's text twin comes before its other runs."""
    shared = _shared_options(options, recipe_folder)
    own_options, seeds = _named_runs(shared), shared.get("seeds", shared.get("seed", 42))
    shared = {name: shared[name] for name in shared.keys() - {"methods", "runs", "seeds", "evaluation"}}
    known, recipe_model = {}, getattr(METHODS.get(str(shared.get("method"))), "model", None)
    for name, own in own_options.items():
        require_choice("method", own.setdefault("method", shared.get("method")), COMPARED)
        method = METHODS[own["method"]]
        known[name] = set(option_names(method))
        if name not in TWINS:
            known[name].add("starts_from_text")
        if "max_thoughts" not in options and method.model is not recipe_model:
            known[name].discard("max_thoughts")  # a cap for ATF, but a count for CODI
    require_known(shared, {"max_thoughts", *(option for names in known.values() for option in names)})
    runs = []
    for seed in dict.fromkeys(seeds if isinstance(seeds, list) and seeds else [seeds]):
        require_int("seeds", seed, 0)
        folder = output_dir(options) / f"seed_{seed}"
        for name, own in own_options.items():
            run = overlaid({option: value for option, value in shared.items() if option in known[name]}, own)
            from_text = run.pop("starts_from_text", METHODS[own["method"]].starts_from_text)
            require_flag("starts_from_text", from_text)
            run |= {"seed": seed, "output_dir": str(folder / name)}
            plan_stages(run)
            runs.append(Run(name, run, folder / TEXT if from_text and name != TEXT else None))
    return runs


def _shared_options(options: Options, recipe_folder: Path) -> Options:
    shared = dict(options)
    recipe = shared.pop("recipe", None)
    return overlaid(read_recipe(find_recipe(recipe, recipe_folder)), shared) if recipe else shared


def _named_runs(shared: Options) -> dict[str, Options]:
    methods, runs = shared.get("methods") or [], shared.get("runs") or {}
    if not (isinstance(runs, dict) and (methods or runs)):
        raise ValueError("A comparison needs `methods`, such as `[atf, coconut]`, or `runs`, a mapping of options.")
    listed = {str(method): {"method": method} for method in (methods if isinstance(methods, list) else [methods])}
    for name, own in runs.items():
        require_run_name(name, own)
    return {str(name): dict(own) for name, own in overlaid({**TWINS, **listed}, runs).items()}
