"""Reads options from a recipe's YAML file and from the flags that override it."""

import re
from pathlib import Path
from typing import Any

import yaml

from latent_reasoning.data.table_rows import column_name, read_lines
from latent_reasoning.modeling.puzzles.puzzle_rules import RULES
from latent_reasoning.recipes.methods import METHODS

SHIPPED = Path(__file__).with_name("shipped")
SCALARS = {
    "null": r"null|~|",
    "bool": r"true|false",
    "int": r"[-+]?(0|[1-9][\d_]*)",
    "float": r"[-+]?((\d+\.\d*|\.\d+)(e[-+]?\d+)?|\d+e[-+]?\d+|\.inf)",
    "merge": r"<<",
}
# A flag's value is read as YAML if it is one of these. Any other text, such as a path or a template, stays as typed.
TYPED_FLAG = re.compile(r"(?is)true|false|null|-?(0|[1-9]\d*)?(\.\d*)?(?<=[\d.])(e[-+]?\d+)?|\[.*\]|\{[^{%].*\}")
# Sections whose keys are options too. Those of others, such as `runs` and `backbone_config`, stay as they are.
OPTION_SECTIONS = ("crvae", "evaluation", "generation_kwargs", "lora", "model")


class RecipeLoader(yaml.SafeLoader):
    """Reads scalars as people mean them: `1e-4` is a number, `no` is a word, and `007` keeps its zeros."""

    yaml_implicit_resolvers = {
        None: [(f"tag:yaml.org,2002:{tag}", re.compile(f"(?i)(?:{form})$")) for tag, form in SCALARS.items()]
    }

    def construct_number(self, node: yaml.ScalarNode) -> float:
        """`1e4` serves as a whole number too."""
        value = self.construct_yaml_float(node)
        return int(value) if "e" in node.value.lower() and value.is_integer() and 10 <= abs(value) < 2**53 else value

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        """YAML would keep the last of two values without a word."""
        seen: dict[str, Any] = {}
        for key, value in node.value:
            if key.value != "<<" and seen.setdefault(str(key.value), value.value) != value.value:
                raise yaml.YAMLError(f"`{key.value}` is set a second time on line {key.start_mark.line + 1}.")
        return super().construct_mapping(node, deep)


RecipeLoader.add_constructor("tag:yaml.org,2002:float", RecipeLoader.construct_number)


def read_recipe(path: str | Path, flags: list[str] | None = None) -> dict[str, Any]:
    """The recipe's options, laid over those of the file that its `base` names, with `flags` applied.

    In place of a file, both may name a recipe that ships in the package, such as `atf`. `--name a b` sets a list, a
    bare `--name` sets true, and `--section.name` reaches into a mapping.
    """
    return with_settings(_read_with_bases(find_recipe(path)), parse_flags(flags or []))


def shipped_recipes() -> list[str]:
    return sorted(file.stem for file in SHIPPED.glob("*.yaml"))


def find_recipe(name: object, folder: Path = Path()) -> Path:
    """The file of that name in `folder`, or else the shipped recipe."""
    if (file := folder / str(name)).exists() and not file.is_dir():
        return file
    if str(name).lower() in shipped_recipes():
        return SHIPPED / f"{str(name).lower()}.yaml"
    raise ValueError(f"There is no recipe {file}. Name a YAML file, or one of: {', '.join(shipped_recipes())}.")


def with_settings(options: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """Sets each `name` or `section.name` in `options`."""
    for name, value in settings.items():
        *sections, key = name.split(".")
        target = options
        for section in sections:
            if not isinstance(target.get(section), dict):
                target[section] = {}
            target = target[section]
        target[key] = value
    return _with_registered_names(options)


def parse_flags(flags: list[str]) -> dict[str, Any]:
    """`--name value` pairs, with each value read as it would be in a recipe."""
    words: dict[str, list[str]] = {}
    current = None
    for flag in flags:
        if flag.startswith("--"):
            name, equals, value = flag[2:].partition("=")
            current = words[name.replace("-", "_")] = [value] if equals else []
        elif current is None:
            raise ValueError(f"Unexpected argument {flag!r}: options are written `--name value`.")
        else:
            current.append(flag)
    values = {
        name: [_load_yaml(word, f"--{name}") if TYPED_FLAG.fullmatch(word) else word for word in given]
        for name, given in words.items()
    }
    return {name: given[0] if len(given) == 1 else given or True for name, given in values.items()}


def overlaid(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Mappings merge, at any depth. Any other value, null too, replaces the one below it."""
    sections = {
        name: overlaid(base[name], value)
        for name, value in changes.items()
        if isinstance(value, dict) and isinstance(base.get(name), dict)
    }
    return {**base, **changes, **sections}


def _read_with_bases(path: Path, built_on_it: tuple[Path, ...] = ()) -> dict[str, Any]:
    if path.resolve() in built_on_it:
        raise ValueError(f"{path} builds on itself through `base`.")
    text = re.sub(r"(?m)^( *[\w -]+:)\u00a0", r"\1 ", "".join(read_lines(path)))  # as copied from a web page
    options = _load_yaml(text, str(path))
    if not isinstance(options, dict):
        raise ValueError(f"{path} must hold a mapping of options, one `name: value` to a line.")
    options = _with_plain_names(options)
    if (base := options.pop("base", None)) is None:
        return options
    return overlaid(_read_with_bases(find_recipe(base, path.parent), (*built_on_it, path.resolve())), options)


def _with_plain_names(options: dict[Any, Any]) -> dict[str, Any]:
    """`Learning Rate` and `learning-rate` are `learning_rate`."""
    plain: dict[str, Any] = {}
    for written, value in options.items():
        name = column_name(written).replace("-", "_")
        if name in plain:
            raise ValueError(f"The recipe sets `{name}` twice, once as `{written}`.")
        plain[name] = _with_plain_names(value) if name in OPTION_SECTIONS and isinstance(value, dict) else value
    return plain


def _with_registered_names(options: dict[str, Any]) -> dict[str, Any]:
    """The papers write `ATF` and `Sudoku`. A comparison's runs name methods and tasks too."""
    runs = options.get("runs")
    for section in [options, *(runs.values() if isinstance(runs, dict) else [])]:
        for key in section.keys() & {"method", "methods", "task"} if isinstance(section, dict) else ():
            section[key] = _registered(section[key])
    return options


def _registered(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_registered, value))
    return value.lower() if isinstance(value, str) and value.lower() in (*METHODS, *RULES) else value


def _load_yaml(text: str, origin: str) -> Any:
    try:
        return yaml.load(text, RecipeLoader)
    except yaml.YAMLError as error:
        raise ValueError(f"{origin} is not valid YAML: {error}") from None
