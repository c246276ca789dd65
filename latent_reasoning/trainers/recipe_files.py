"""Reads options from a recipe's YAML file and from the flags that override it."""

import re
from pathlib import Path
from typing import Any

import yaml

TYPED_FLAG = re.compile(r"(?is)true|false|null|-?(0|[1-9]\d*)?(\.\d*)?(?<=[\d.])(e[-+]?\d+)?|\[.*\]|\{[^{%].*\}")


class RecipeLoader(yaml.SafeLoader):
    """Reads scalars as YAML 1.2 does: `1e-4` is a number, and `no` is a word."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if not tag.endswith(":bool")]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


RecipeLoader.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile(r"(?i)(true|false)$"), list("tTfF"))
RecipeLoader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+.0123456789")
)


def read_recipe(path: str | Path, flags: list[str] | None = None) -> dict[str, Any]:
    """The recipe's options with `flags` applied.

    `--name a b` sets a list, a bare `--name` sets true, and `--section.name` reaches into a mapping.
    """
    options = _load_yaml(Path(path).read_text(encoding="utf-8-sig"), str(path))
    if not isinstance(options, dict):
        raise ValueError(f"{path} must hold a mapping of options, one `name: value` to a line.")
    for name, value in parse_flags(flags or []).items():
        *sections, key = name.split(".")
        target = options
        for section in sections:
            if not isinstance(target.get(section), dict):
                target[section] = {}
            target = target[section]
        target[key] = value
    return options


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
    values = {name: [_flag_value(word, name) for word in given] for name, given in words.items()}
    return {name: given[0] if len(given) == 1 else given or True for name, given in values.items()}


def _flag_value(word: str, name: str) -> Any:
    """Numbers, booleans, null, `[lists]` and `{mappings}` are parsed; any other text stays as it was typed."""
    return _load_yaml(word, f"--{name}") if TYPED_FLAG.fullmatch(word) else word


def _load_yaml(text: str, origin: str) -> Any:
    try:
        return yaml.load(text, RecipeLoader)
    except yaml.YAMLError as error:
        raise ValueError(f"{origin} is not valid YAML: {error}") from None
