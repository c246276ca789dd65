"""Writes docs/reference.md from the help strings, docstrings and defaults in the source: `make docs`."""

import argparse
import dataclasses
import importlib
import inspect
import pkgutil
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import latent_reasoning
from latent_reasoning import analysis, evaluation
from latent_reasoning.cli.main import COMMANDS

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """# Reference

Generated from the source by `make docs`. A recipe takes the options of its method's model config and training config.
A class lists what it adds or changes; the options that it has from Transformers and TRL are in their documentation."""
# What users meet without importing it.
UNEXPORTED = {
    "Recipes": [
        "recipes.backbone_recipe:BackboneOptions",
        "tasks.math.trace_sources:TraceSource",
        "recipes.atf_grpo_recipe:GRPORecipe",
        "recipes.solver_recipe:SolverRecipe",
    ],
    "Models": ["modeling.solvers.trajectory:Trajectory"],
    "Evaluation": ["evaluation.math_run:MathRun", "evaluation.solver_sweep:Sweep"],
}
METHODS = ("from_backbone", "generate", "encode", "decode", "decode_chunks", "get_crvae")
ENTRY = re.compile(r"(?m)^    (\w+(?:, \w+)*): (.*(?:\n {8}.*)*)\n?")
UNLISTED = re.compile(  # what the library fills in, and a recipe's `method`
    r"_.*|.*_ids?|method|crvae_.*|text_config|backbone_name|format_version|embedding_std|stage_thoughts|vocab_size"
)
NONE = inspect.Parameter.empty


def page() -> str:
    parts, seen = [INTRODUCTION, "## Commands", *commands()], set()
    for section, things in sections().items():
        parts.append(f"## {section}")
        for thing in things:
            parts += describe_class(thing, seen) if isinstance(thing, type) else describe_function(thing)
    return "\n\n".join(filter(None, parts)) + "\n"


def sections() -> dict[str, list]:
    found = {name: [] for name in ("Recipes", "Models", "Trainers", "Data and tasks", "Evaluation", "Analyses")}
    for package in (latent_reasoning, evaluation, analysis):
        for thing in (getattr(package, name) for name in sorted(package.__all__)):
            folder = thing.__module__.split(".")[1]
            section = {"modeling": "Models", "pipelines": "Models", "trainers": "Trainers"}.get(
                folder, "Data and tasks"
            )
            found[{evaluation: "Evaluation", analysis: "Analyses"}.get(package, section)].append(thing)
    for section, names in UNEXPORTED.items():
        found[section] += [pkgutil.resolve_name(f"latent_reasoning.{name}") for name in names]
    return found


def commands() -> Iterator[str]:
    for name, (module, summary) in COMMANDS.items():
        parser = argparse.ArgumentParser(add_help=False)
        importlib.import_module(f"latent_reasoning.cli.{module}").add_arguments(parser)
        yield f"### `latent-reasoning {name}`"
        yield f"{summary[0].upper()}{summary[1:]}. {parser.epilog or ''}".strip()
        groups = parser._action_groups  # argparse has no public way to list them
        for group in (group for group in groups if group._group_actions):
            yield "" if group in groups[:2] else f"{group.title[0].upper()}{group.title[1:]}:"
            yield table("Flag" if group is not groups[0] else "Argument", list(map(flag, group._group_actions)))


def flag(action: argparse.Action) -> tuple[str, str, str]:
    meaning = [(action.help or "") % vars(action), action.choices and f"One of {', '.join(map(str, action.choices))}"]
    has_default = action.nargs != 0 and action.default not in (None, argparse.SUPPRESS)
    default = "required" if action.required else code(action.default) if has_default else ""
    return code_name(", ".join(action.option_strings) or action.dest.upper()), default, ". ".join(filter(None, meaning))


def describe_class(cls: type, seen: set[type]) -> Iterator[str]:
    """The class and, before it, those of its bases that have options or methods to show."""
    if cls in seen:
        return
    seen.add(cls)
    bases = [base for base in cls.__mro__[1:] if is_ours(base) and (own_options(base) or own_methods(base))]
    for base in bases:
        yield from describe_class(base, seen)
    prose = read_docstring(vars(cls).get("__doc__") or "")[0]
    yield f"### `{cls.__name__}`"
    yield "" if prose.startswith(f"{cls.__name__}(") else prose  # the docstring that `dataclass` makes up
    yield own_options(cls)
    yield f"It has all of {', '.join(f'[`{b.__name__}`](#{b.__name__.lower()})' for b in bases)}." if bases else ""
    for method in own_methods(cls):
        yield from describe_function(method, "####")


def own_options(cls: type) -> str:
    meanings = read_docstring(vars(cls).get("__doc__") or "")[1]
    if not dataclasses.is_dataclass(cls):
        return options(meanings, parameter_defaults(cls.__init__) if "__init__" in vars(cls) else vars(cls))
    described, defaults = {name for names in meanings for name in names.split(", ")}, {}
    for field in dataclasses.fields(cls):
        default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
        defaults[field.name] = NONE if default is dataclasses.MISSING else default
        is_own = field.name in inspect.get_annotations(cls) and not UNLISTED.fullmatch(field.name)
        if is_own and field.name not in described:
            meanings[field.name] = field.metadata.get("help", "")
    return options(meanings, defaults)


def describe_function(function: Callable, level: str = "###") -> Iterator[str]:
    prose, meanings = read_docstring(function.__doc__ or "")
    parameters = [
        p.replace(annotation=NONE) for p in inspect.signature(function).parameters.values() if p.name != "self"
    ]
    yield f"{level} `{function.__qualname__}`"
    yield f"`{function.__name__}{inspect.Signature(parameters)}`"
    yield prose
    yield options(meanings, parameter_defaults(function))


def options(meanings: dict[str, str], defaults: Mapping[str, object]) -> str:
    """An entry may name several options."""
    rows = []
    for entry, meaning in meanings.items():
        names = entry.split(", ")
        values = [code(defaults[name]) for name in names if defaults.get(name, NONE) is not NONE]
        rows.append((", ".join(map(code_name, names)), ", ".join(values), meaning))
    return table("Option", rows)


def read_docstring(docstring: str) -> tuple[str, dict[str, str]]:
    """Its prose, and the entries under `Args:` or `Attributes:`."""
    prose, *block = re.split(r"(?m)^(?:Args|Attributes):\n", inspect.cleandoc(docstring))
    meanings = {names: " ".join(text.split()) for names, text in ENTRY.findall("".join(block))}
    return (prose + ENTRY.sub("", "".join(block))).strip(), meanings


def is_ours(thing: object) -> bool:
    return getattr(thing, "__module__", "").startswith("latent_reasoning.")


def own_methods(cls: type) -> list[Callable]:
    names = [name for name in vars(cls) if name[0] != "_"] if cls.__name__ == "Puzzle" else METHODS
    members = [getattr(cls, name) for name in names if name in vars(cls)]
    return [member for member in members if inspect.isroutine(member) and member.__doc__]


def parameter_defaults(function: Callable) -> dict[str, object]:
    parameters = inspect.signature(function).parameters.values()
    return {
        p.name: p.default for p in parameters if p.name != "self" and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    }


def code(value: object) -> str:
    return f"`{getattr(value, '__name__', None) or repr(value)}`"


def code_name(name: str) -> str:
    return f"`{name}`"


def table(kind: str, rows: list[tuple[str, str, str]]) -> str:
    lines = [(kind, "Default", "Meaning"), ("---",) * 3, *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines) * bool(rows)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
