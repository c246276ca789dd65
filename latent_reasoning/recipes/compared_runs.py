"""The runs of a comparison of thought models, from its options.

A comparison holds `methods`, a list, or `runs`, a mapping from names to options; `seeds`; and an `evaluation` section
with the options of `eval`. Its other options lie over the recipe that `recipe` names, and each goes to the runs whose
method has it. The runs `text_cot` and `no_thoughts` are always there.

A run may have `seeds` and an `evaluation` of its own. With `model_of`, it takes an earlier run's model: to refine it,
if its method is `atf_grpo`, and otherwise only to evaluate it in another way.
"""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from latent_reasoning.modeling.core.checkpoint_files import read_json
from latent_reasoning.modeling.core.options import require_choice, require_flag, require_int, require_known
from latent_reasoning.modeling.thoughts.thought_config import ThoughtConfig
from latent_reasoning.recipes.atf_grpo_recipe import DATA_OPTIONS
from latent_reasoning.recipes.backbone_recipe import option_names
from latent_reasoning.recipes.methods import METHODS
from latent_reasoning.recipes.recipe import plan_stages, run_recipe
from latent_reasoning.recipes.recipe_files import find_recipe, overlaid, read_recipe
from latent_reasoning.recipes.run_folder import is_finished, output_dir, require_run_name
from latent_reasoning.recipes.stage import Options, Stage

TEXT, GRPO = "text_cot", "atf_grpo"
TWINS: dict[str, Options] = {TEXT: {"method": TEXT}, "no_thoughts": {"method": "atf", "max_thoughts": 0}}
COMPARED = [name for name, method in METHODS.items() if method.is_compared]
OF_THE_COMPARISON = ("methods", "runs", "seeds", "evaluation")
# A supervised recipe's rates and batches do not suit GRPO.
SHARED_WITH_GRPO = (*DATA_OPTIONS, "bf16", "disable_tqdm", "fp16", "report_to", "trust_remote_code", "use_cpu")


@dataclass
class Run:
    """`start` is the run that it goes on from, and `codec` the stage that trains its CR-VAE, perhaps another run's."""

    name: str
    options: Options
    evaluation: Options
    start: "Run | None" = None
    codec: Stage | None = None

    @property
    def folder(self) -> Path:
        return output_dir(self.options)

    @property
    def config_class(self) -> type[ThoughtConfig]:
        return METHODS[self.options["method"]].model.config_class

    @property
    def thought_config(self) -> ThoughtConfig | None:
        given = {name: self.options[name] for name in self.options.keys() & {"max_thoughts"}}
        return None if self.options["method"] == TEXT else self.config_class(**given)

    def train(self) -> None:
        options = dict(self.options)
        if self.start:
            options["model_name_or_path"] = str(self.start.folder)
            options |= {} if options["method"] == GRPO else {"backbone_config": None}
        if self.codec and not self.codec.folder.is_relative_to(self.folder):
            options["crvae"] = str(self.codec.folder)
        run_recipe(options)

    def flops(self) -> float:
        """The Trainer's count, with that of the codec and of the run that it goes on from."""
        states = [stage.folder / "trainer_state.json" for stage in (self, self.codec) if stage]
        own = sum(read_json(state)["total_flos"] for state in states if state.exists())
        return own + (self.start.flops() if self.start else 0)


def compares_thought_models(options: Options, recipe_folder: Path) -> bool:
    """Whether any method that the comparison names is not a solver's."""
    shared = _shared_options(options, recipe_folder)
    runs = shared["runs"].values() if isinstance(shared.get("runs"), dict) else []
    named = [shared.get("method"), *(run.get("method") for run in runs if isinstance(run, dict))]
    return "methods" in shared or any(name in COMPARED for name in named)


def plan_runs(options: Options, recipe_folder: Path) -> list[Run]:
    """Every run at every seed, with its options checked. A run comes after those whose model or codec it needs."""
    whole = _shared_options(options, recipe_folder)
    own_options, seeds = _named_runs(whole), _seeds(whole.get("seeds", whole.get("seed", 42)))
    shared = {name: value for name, value in whole.items() if name not in OF_THE_COMPARISON}
    known = {name: _known_options(name, own, shared, options) for name, own in own_options.items()}
    require_known(shared, {"max_thoughts", *(option for names in known.values() for option in names)})
    for own in own_options.values():
        for seed in _seeds(own.get("seeds", seeds)):
            require_choice("seeds", str(seed), list(map(str, seeds)))
    runs: list[Run] = []
    for seed in seeds:
        earlier: dict[str, Run] = {}
        for name, own in own_options.items():
            if seed in _seeds(own.get("seeds", seeds)):
                given = overlaid({option: value for option, value in shared.items() if option in known[name]}, own)
                given |= {"seed": seed, "output_dir": str(output_dir(options) / f"seed_{seed}" / name)}
                earlier[name] = _plan_run(name, given, earlier)
        runs += earlier.values()
    _share_codecs(runs)
    return runs


def _plan_run(name: str, options: Options, earlier: dict[str, Run]) -> Run:
    evaluation, source = options.pop("evaluation", None) or {}, options.pop("model_of", None)
    options.pop("seeds", None)
    if not isinstance(evaluation, dict):
        raise ValueError(f"The `evaluation` of {name} must be a mapping of the options of `eval`.")
    if (source is not None or options.get("method") == GRPO) and str(source) not in earlier:
        raise ValueError(f"{name} needs `model_of` to name an earlier run with the same seed: {', '.join(earlier)}.")
    start = None if source is None else earlier[str(source)]
    if start and options.get("method") != GRPO:
        if others := sorted(options.keys() - {"seed", "output_dir"}):
            raise ValueError(f"{name} only evaluates the model of {source}, so it takes no `{others[0]}`.")
        return dataclasses.replace(start, name=name, evaluation=evaluation)
    if start:
        if start.options["method"] not in ("atf", GRPO) or start.options.get("max_thoughts") == 0:
            raise ValueError(f"{name} refines the thoughts of an ATF model, and {source} has none.")
        plan_stages({**options, "model_name_or_path": str(start.folder)})
        return Run(name, options, evaluation, start)
    from_text = options.pop("starts_from_text", METHODS[options["method"]].starts_from_text)
    require_flag("starts_from_text", from_text)
    if from_text and TEXT not in earlier:
        raise ValueError(f"{name} starts from {TEXT}, which needs to have its seeds.")
    *codec, _ = plan_stages(options)
    return Run(name, options, evaluation, earlier[TEXT] if from_text else None, *codec)


def _share_codecs(runs: list[Run]) -> None:
    """Runs whose codecs have the same options take a finished one, or else the first, unless their own has begun."""
    codecs = [
        (run, run.codec, {**run.codec.options, "output_dir": None, "chunks": run.options["crvae"].get("chunk_size")})
        for run in runs
        if run.codec and not run.start
    ]
    for run, own, options in codecs:
        same = [codec for _, codec, others in codecs if others == options]
        run.codec = own if own.folder.exists() else max(same, key=lambda codec: is_finished(codec.folder))


def _known_options(name: str, own: Options, shared: Options, given: Options) -> set[str]:
    """Those of the shared options that go to this run."""
    if own.get("method") == GRPO:
        return set(SHARED_WITH_GRPO)
    if own.get("model_of") is not None:
        return set()
    require_choice("method", own.setdefault("method", shared.get("method")), [*COMPARED, GRPO])
    method = METHODS[own["method"]]
    known = {*option_names(method), *([] if name in TWINS else ["starts_from_text"])}
    if "max_thoughts" not in given and method.model is not getattr(METHODS.get(str(shared.get("method"))), "model", 0):
        known.discard("max_thoughts")  # a cap for ATF, but a count for CODI
    return known


def _seeds(given: Any) -> list[int]:
    seeds = given if isinstance(given, list) and given else [given]
    for seed in seeds:
        require_int("seeds", seed, 0)
    return list(dict.fromkeys(seeds))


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
