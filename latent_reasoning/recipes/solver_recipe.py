"""Trains a sequence solver by a recipe."""

import dataclasses
import random
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from datasets import Dataset, concatenate_datasets
from transformers import AutoConfig, Trainer, set_seed

from latent_reasoning.checkpoints import locate
from latent_reasoning.modeling.core.options import require_int, require_known
from latent_reasoning.modeling.core.own_code import load_reference
from latent_reasoning.modeling.puzzles.puzzle import Puzzle
from latent_reasoning.modeling.solvers.solver import SequenceSolver
from latent_reasoning.recipes.methods import METHODS, find_method
from latent_reasoning.recipes.recipe_files import SHIPPED, overlaid, read_recipe
from latent_reasoning.recipes.run_folder import as_begun
from latent_reasoning.recipes.stage import Data, Options, Outline, Stage, parse_options
from latent_reasoning.tasks.puzzles.solver_data import load_examples, parse_generator, with_data
from latent_reasoning.trainers.solvers.solver_batches import training_rows
from latent_reasoning.trainers.solvers.solver_trainer import SequenceSolvingConfig, SequenceSolvingTrainer

KIND_SAMPLE = 1000  # the puzzles in which the kinds of group are looked for
GROUP_POSITIONS = 2**16
SHAPE_OPTIONS = (
    "backbone",
    "carry_state",
    "characters",
    "group_kinds",
    "hidden_size",
    "max_position_embeddings",
    "num_attention_heads",
    "num_hidden_layers",
    "patch_size",
    "rotary",
)


@dataclass
class SolverRecipe:
    """A recipe's options besides those of `SequenceSolvingConfig` and its `model` section."""

    method: str
    data: str = field(metadata={"help": "A generator such as `maze10`, a file, a folder or a Hub id."})
    task: str | None = field(
        default=None,
        metadata={"help": "`maze`, `sudoku`, `maze_hard`, `countdown` or `file.py:Class`. A generator implies it."},
    )
    endless: bool = field(
        default=False,
        metadata={"help": "Train on ever new puzzles of the generator `data`. Its split sets the lengths."},
    )
    eval_data: str | None = field(default=None, metadata={"help": "Validation data. By default it comes from `data`."})
    columns: dict | None = field(default=None, metadata={"help": "A table's own names for `input` and `output`."})
    paper_split: bool = field(default=False, metadata={"help": "Split `data` as the paper splits Sudoku-Extreme."})
    max_train_examples: int | None = field(default=None, metadata={"help": "A cap on the training examples."})
    max_eval_examples: int = field(default=1000, metadata={"help": "A cap on the validation examples."})
    model_name_or_path: str | None = field(
        default=None, metadata={"help": "A solver to train further. The `model` section then changes its config."}
    )


def with_group_defaults(options: Options) -> Options:
    """A puzzle with `groups` builds on the shipped recipe of that name, unless another method or backbone is named."""
    puzzle, model = with_data(load_reference(options.get("task"))), options.get("model") or {}
    is_default = isinstance(model, dict) and model.get("backbone", "geometric") == "geometric"
    if not (puzzle and puzzle.defines("groups") and is_default and options.get("method", "flm") == "flm"):
        return options
    defaults = read_recipe(SHIPPED / "groups.yaml")
    if options.get("model_name_or_path"):
        del defaults["model"]
    return overlaid(defaults, options)


def parse_solver_recipe(options: dict[str, Any]) -> tuple[SolverRecipe, dict[str, Any], SequenceSolvingConfig]:
    """The recipe's own options, its `model` section and the trainer's options."""
    options = with_group_defaults(options)
    options = as_begun(str(options.get("method")), options)
    model_options = options.pop("model", None) or {}
    if not isinstance(model_options, dict):
        raise ValueError("`model` must be a mapping of config options, set by flags such as `--model.hidden_size 64`.")
    config_class = solver_class(options.get("method")).config_class
    config_options = {option.name for option in dataclasses.fields(config_class)} - {"task"}
    require_known(model_options, [*config_options, "attn_implementation"])
    recipe, args = parse_options(options, SolverRecipe, SequenceSolvingConfig)
    recipe.task = load_reference(recipe.task)
    if "backbone" in model_options:
        model_options = {**model_options, "backbone": load_reference(model_options["backbone"])}
    if generator := parse_generator(recipe.data, recipe.task):
        recipe.task = recipe.task or generator[0]
    return recipe, model_options, args


def solver_class(name: object) -> type[SequenceSolver]:
    if not issubclass(model_class := find_method(name).model, SequenceSolver):
        solvers = [solver for solver, method in METHODS.items() if method.is_solver]
        raise ValueError(f"`method` must be one of {', '.join(solvers)}, got {name!r}.")
    return model_class


def plan_solver(options: Options) -> list[Stage]:
    recipe, model_options, args = parse_solver_recipe(options)
    model_class, source = solver_class(recipe.method), recipe.model_name_or_path

    def load_data() -> Data:
        recipe.task = recipe_config(recipe, model_options).task
        return dict(zip(("train_dataset", "eval_dataset"), _load_splits(recipe), strict=True))

    def outline(data: Data) -> Outline:
        return Outline(recipe_config(recipe, model_options) if source else _fitted_config(recipe, model_options, data))

    def build_model(data: Data) -> SequenceSolver:
        config = outline(data).config
        set_seed(args.seed)
        return model_class.from_pretrained(locate(source), config=config) if source else model_class(config)

    def build_trainer(model: SequenceSolver, data: Data) -> Trainer:
        return SequenceSolvingTrainer(model, args, endless=recipe.data if recipe.endless else None, **data)

    steps = load_data, outline, build_model, build_trainer
    return [
        Stage(recipe.method, with_group_defaults(options), args, [recipe.data], {"model_name_or_path": source}, *steps)
    ]


def _load_splits(recipe: SolverRecipe) -> tuple[Dataset, Dataset]:
    require_int("max_eval_examples", recipe.max_eval_examples, 1)
    load = partial(load_examples, task=recipe.task, columns=recipe.columns)
    train = load(recipe.data, split="train", limit=recipe.max_train_examples, paper_split=recipe.paper_split)
    if recipe.eval_data is not None:
        return train, load(recipe.eval_data, split="validation", limit=recipe.max_eval_examples)
    if recipe.paper_split or parse_generator(recipe.data, recipe.task):
        return train, load(
            recipe.data, split="validation", limit=recipe.max_eval_examples, paper_split=recipe.paper_split
        )
    return _hold_out(train, recipe.max_eval_examples, with_data(recipe.task))


def _hold_out(examples: Dataset, most: int, puzzle: Puzzle | None) -> tuple[Dataset, Dataset]:
    """Sets a tenth of the distinct inputs aside, so that the network is trained on none that validates it."""
    inputs = [puzzle.to_network(text) if puzzle else text for text in examples[:]["input"]]
    rows = {text: row for row, text in enumerate(inputs)}
    if len(rows) < 2:
        raise ValueError("`data` needs at least two different inputs, since one is held out for validation.")
    held_out = set(random.Random(0).sample(list(rows), min(most, max(1, len(rows) // 10))))
    kept = [row for row, text in enumerate(inputs) if text not in held_out]
    return examples.select(kept), examples.select(sorted(rows[text] for text in held_out))


def recipe_config(recipe: SolverRecipe, model_options: dict[str, Any]) -> Any:
    """The checked config of a new model, or of the saved one with the recipe's changes."""
    config_class = solver_class(recipe.method).config_class
    if recipe.model_name_or_path is None:
        return config_class(**model_options, task=recipe.task)
    saved = AutoConfig.from_pretrained(locate(recipe.model_name_or_path))
    if not isinstance(saved, config_class) or recipe.task not in (None, saved.task):
        raise ValueError(f"{recipe.model_name_or_path} is not a solver of this recipe's `method` and `task`.")
    for name in SHAPE_OPTIONS:
        if model_options.get(name, getattr(saved, name)) != getattr(saved, name):
            raise ValueError(f"`{name}` cannot change in a model that is trained further.")
    for part, named in (("task", recipe.task), ("backbone", model_options.get("backbone"))):
        if named is None and part in getattr(saved, "own_code", {}):
            raise ValueError(
                f"{recipe.model_name_or_path} has a {part} of its own: name its file, as "
                f"`{part}: {getattr(saved, part)}`."
            )
    return config_class(**{**saved.to_dict(), **model_options, "task": recipe.task or saved.task})


def _fitted_config(recipe: SolverRecipe, model_options: dict[str, Any], data: Data) -> Any:
    """The vocabulary and the lengths that the recipe leaves open are the smallest that hold the data."""
    examples, config = concatenate_datasets(list(data.values())), recipe_config(recipe, model_options)
    columns = training_rows(examples, config)[:]
    longest = {name: max(map(len, texts)) for name, texts in columns.items()}
    fitted: dict[str, Any] = {
        "characters": "".join(sorted(set().union(*(map("".join, columns.values()))))),
        "max_position_embeddings": sum(longest.values()) + 2,
    }
    if config.has_groups:  # no weight depends on a symbol or a position, so it is left room for larger puzzles
        kinds = (kind for text in examples[:KIND_SAMPLE]["input"] for kind in config.puzzle.groups(text))
        fitted["group_kinds"] = list(dict.fromkeys(kinds))
        fitted["characters"] = "".join(sorted({*fitted["characters"], *map(chr, range(32, 127))}))
        fitted["max_position_embeddings"] = max(2 * fitted["max_position_embeddings"], GROUP_POSITIONS)
    config = recipe_config(recipe, {**fitted, **model_options})
    if config.answer_length is None and not config.takes_any_size:
        config.answer_length = longest["output"] + 1
    return config
