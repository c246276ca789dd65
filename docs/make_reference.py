"""Writes docs/reference.md from the help strings, docstrings and defaults in the source: `make docs`."""

import argparse
import dataclasses
import importlib
import inspect
import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import latent_reasoning as lr
from latent_reasoning import analysis, evaluation
from latent_reasoning.cli.main import COMMANDS
from latent_reasoning.evaluation.math_run import MathRun
from latent_reasoning.evaluation.solver_sweep import Sweep
from latent_reasoning.modeling.solvers.solver import SequenceSolver
from latent_reasoning.modeling.solvers.solver_config import SolverConfig
from latent_reasoning.modeling.solvers.trajectory import Trajectory
from latent_reasoning.modeling.thoughts.thought_model import ThoughtModel
from latent_reasoning.recipes.atf_grpo_recipe import GRPORecipe
from latent_reasoning.recipes.backbone_recipe import BackboneOptions
from latent_reasoning.recipes.codec_check import CodecCheck
from latent_reasoning.recipes.methods import METHODS
from latent_reasoning.recipes.solver_recipe import SolverRecipe
from latent_reasoning.tasks.math.trace_sources import TraceSource
from latent_reasoning.teaching.trace_writing import TraceWriting

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """# Reference

This page lists what you can type: [commands](#commands), the options of
[recipes for thought models](#recipes-for-thought-models) and [for solvers](#recipes-for-solvers), those of
[the pipeline and `generate`](#the-pipeline-and-generate), and the [Python names](#python). Options that come from
Transformers and TRL are in their documentation. `make docs` writes this page from the source."""
# The flags that a command passes on, by the class that reads them.
FURTHER_FLAGS = {
    "eval": {"For a thought model or a text model": MathRun, "For a solver": Sweep},
    "write-traces": {"What is asked": TraceWriting},
}
# Options that a recipe's plan reads, and no class holds.
RECIPE_OPTIONS = """
Args:
    base: A recipe to build on: a file, relative to this one, or the name of a shipped one.
    dataset_name, eval_dataset_name: The [training and the validation data](data.md): a `path`, a mapping of the options
        below, or a list of either. Those from `columns` on may also stand at the top, for all sets.
    hold_out: Without validation data, the share of the rows that is set aside for it.
"""
ATF_PLAN_OPTIONS = """
Args:
    crvae: The options to train a codec with, the folder or Hub id of one, or a local or bundled model that holds one.
"""
ENTRY = re.compile(r"(?m)^    (\w+(?:, \w+)*): (.*(?:\n {8}.*)*)\n?")
UNLISTED = re.compile(  # what the library fills in, and a recipe's `method`
    r"_.*|.*_ids?|method|crvae_.*|text_config|backbone_name|format_version|embedding_std|stage_thoughts|vocab_size"
)
NONE = inspect.Parameter.empty

Options = dict[str, tuple[object, str]]  # each name's default and meaning


def page() -> str:
    parts = [INTRODUCTION, *commands(), *thought_recipes(), *solver_recipes(), *answering(), *python_names()]
    return "\n\n".join(filter(None, parts)) + "\n"


def commands() -> Iterator[str]:
    yield "## Commands"
    for name, (module, summary) in COMMANDS.items():
        parser = argparse.ArgumentParser(add_help=False)
        importlib.import_module(f"latent_reasoning.cli.{module}").add_arguments(parser)
        yield f"### `latent-reasoning {name}`"
        yield f"{summary[0].upper()}{summary[1:]}. {parser.epilog or ''}".strip()
        actions = parser._actions  # argparse has no public way to list them
        yield table(("Argument", "Default", "Meaning"), list(map(flag, actions)))
        for title, cls in FURTHER_FLAGS.get(name, {}).items():
            listed = {"generation", *(action.dest for action in actions)}
            yield f"{title}:"
            yield options_table({f"--{key}": value for key, value in options_of(cls).items() if key not in listed})


def flag(action: argparse.Action) -> tuple[str, str, str]:
    meaning = [(action.help or "") % vars(action), action.choices and f"One of {', '.join(map(str, action.choices))}"]
    has_default = action.nargs != 0 and action.default not in (None, argparse.SUPPRESS)
    default = "required" if action.required else code(action.default) if has_default else ""
    return code_name(", ".join(action.option_strings) or action.dest.upper()), default, ". ".join(filter(None, meaning))


def thought_recipes() -> Iterator[str]:
    training = {name: options_of(METHODS[name].args_class) for name in ("atf", "crvae", "coconut", "codi", "colar")}
    shared = {
        key: value for key, value in training["atf"].items() if all(o.get(key) == value for o in training.values())
    }
    own = {name: options_of(METHODS[name].model.config_class) | without(training[name], shared) for name in training}
    yield "## Recipes for thought models"
    yield "A recipe takes the options of the first three tables, those of its `method`, and those of TRL's `SFTConfig`."
    yield from section("Data", described(RECIPE_OPTIONS) | options_of(TraceSource))
    yield from section("Backbone", options_of(BackboneOptions))
    yield from section("Training", shared)
    atf = described(ATF_PLAN_OPTIONS) | options_of(CodecCheck) | own["atf"]
    yield from section("`method: atf`", atf, "`text_cot` takes the same recipe.")
    yield from section("The `crvae` section", own["crvae"], "It also takes the options of the backbone and training.")
    for name in ("coconut", "codi", "colar"):
        yield from section(f"`method: {name}`", own[name])
    note = f"It takes the options of the data, these, and those of TRL's `GRPOConfig`. {prose(lr.ATFGRPOConfig)}"
    yield from section("`method: atf_grpo`", options_of(GRPORecipe) | options_of(lr.ATFGRPOConfig), note)


def solver_recipes() -> Iterator[str]:
    shared = options_of(SolverConfig)
    yield "## Recipes for solvers"
    yield from section("What is solved", options_of(SolverRecipe))
    yield from section("Training a solver", options_of(lr.SequenceSolvingConfig), prose(lr.SequenceSolvingConfig))
    yield from section("The `model` section", shared, prose(SolverConfig))
    for name, method in METHODS.items():
        if method.is_solver and (own := without(options_of(method.model.config_class), shared)):
            yield from section(f"`model` with `method: {name}`", own)


def answering() -> Iterator[str]:
    yield "## The pipeline and `generate`"
    yield prose(lr.LatentReasoningPipeline).rpartition("\n\n")[0]  # its last paragraph is for contributors
    yield from describe_function(ThoughtModel.generate, "A thought model's `generate`")
    yield "[Run a model](run.md#generate) explains the thinking options."
    yield from section("Soft Thinking", options_of(lr.SoftThinkingConfig))
    yield from describe_function(SequenceSolver.generate, "A solver's `generate`")
    yield from section("`Trajectory`", options_of(Trajectory), prose(Trajectory))


def python_names() -> Iterator[str]:
    yield "## Python"
    yield "A model's config and a trainer's config take the options that are listed above for their method."
    rows = [
        (name, method.model.__name__, method.model.config_class.__name__, trainer, method.arguments)
        for name, method in METHODS.items()
        if (trainer := method.trainer_class.__name__) in lr.__all__
    ]
    yield table(
        ("Method", "Model", "Its config", "Trainer", "Its config"), [tuple(map(code_name, row)) for row in rows]
    )
    yield from describe_function(lr.ATFForCausalLM.from_backbone, "`from_backbone`")
    codec = lr.CRVAEModel
    for method in (lr.ATFForCausalLM.get_crvae, codec.encode, codec.decode, codec.decode_chunks):
        yield from describe_function(method, code_name(method.__qualname__))
    for package, prefix in ((lr, ""), (evaluation, "evaluation."), (analysis, "analysis.")):
        for name in sorted(package.__all__):
            if inspect.isroutine(thing := getattr(package, name)):
                yield from describe_function(thing, code_name(prefix + name))
            elif name.endswith("Trainer"):
                yield from section(code_name(name), described(thing.__doc__, thing.__init__), prose(thing))
    yield from puzzle()


def puzzle() -> Iterator[str]:
    members = {name: member for name, member in vars(lr.Puzzle).items() if not name.startswith("_")}
    attributes = {name: (members.get(name, NONE), text) for name, (_, text) in described(lr.Puzzle.__doc__).items()}
    yield from section("`Puzzle`", attributes, prose(lr.Puzzle))
    methods = filter(inspect.isfunction, members.values())
    yield table(("Method", "Meaning"), [(signature(method), " ".join(prose(method).split())) for method in methods])


def section(title: str, options: Options, note: str = "") -> Iterator[str]:
    yield from (f"### {title}", note, options_table(options))


def describe_function(function: Callable, title: str) -> Iterator[str]:
    return section(title, described(function.__doc__, function), f"{signature(function)}\n\n{prose(function)}".strip())


def signature(function: Callable) -> str:
    parameters = inspect.signature(function).parameters.values()
    plain = inspect.Signature([p.replace(annotation=NONE) for p in parameters if p.name != "self"])
    return f"`{function.__name__}{plain}`"


def options_of(cls: type) -> Options:
    """The options that a dataclass has from this library, each with the meaning that the nearest class gives it."""
    fields, meanings = {field.name: field for field in dataclasses.fields(cls)}, {}
    for base in (base for base in cls.__mro__ if base.__module__.startswith("latent_reasoning.")):
        documented = {name: meaning for name, (_, meaning) in described(vars(base).get("__doc__")).items()}
        own = [name for name in inspect.get_annotations(base) if name in fields and not UNLISTED.fullmatch(name)]
        for name in [*documented, *own]:
            meanings[name] = meanings.get(name) or documented.get(name) or fields[name].metadata.get("help", "")
    names = cls.option_names() if hasattr(cls, "option_names") else fields
    usable = [name for name in meanings if name in names and name not in getattr(cls, "REFUSED", ())]
    return {name: (default_of(fields[name]), meanings[name]) for name in usable}


def default_of(field: dataclasses.Field) -> object:
    default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
    return NONE if default is dataclasses.MISSING else default


def described(docstring: str | None, function: Callable | None = None) -> Options:
    """A docstring's entries, with the defaults of `function`."""
    defaults = {name: p.default for name, p in inspect.signature(function).parameters.items()} if function else {}
    entries = read_docstring(docstring or "")[1]
    return {name: (defaults.get(name, NONE), text) for names, text in entries.items() for name in names.split(", ")}


def without(options: Options, shared: Options) -> Options:
    return {name: value for name, value in options.items() if shared.get(name) != value}


def prose(thing: object) -> str:
    return read_docstring(thing.__doc__ or "")[0]


def read_docstring(docstring: str) -> tuple[str, dict[str, str]]:
    """Its prose, and the entries under `Args:` or `Attributes:`."""
    text, *block = re.split(r"(?m)^(?:Args|Attributes):\n", inspect.cleandoc(docstring))
    meanings = {names: " ".join(meaning.split()) for names, meaning in ENTRY.findall("".join(block))}
    return (text + ENTRY.sub("", "".join(block))).strip(), meanings


def options_table(options: Options) -> str:
    """Neighbours that have one meaning share a row."""
    rows = []
    for meaning, group in itertools.groupby(options, lambda name: options[name][1]):
        names = list(group)
        defaults = [code(options[name][0]) for name in names if options[name][0] is not NONE]
        rows.append((", ".join(map(code_name, names)), ", ".join(defaults), meaning))
    return table(("Option", "Default", "Meaning"), rows)


def code(value: object) -> str:
    return f"`{getattr(value, '__name__', None) or repr(value)}`"


def code_name(name: str) -> str:
    return f"`{name}`"


def table(header: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    lines = [header, ("---",) * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines) * bool(rows)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
