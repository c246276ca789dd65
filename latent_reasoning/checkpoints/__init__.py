"""Small trained models that ship with the package, each rebuilt by a recipe."""

import os
from pathlib import Path

FOLDER = Path(__file__).parent


def bundled_names() -> list[str]:
    return sorted(config.parent.name for config in FOLDER.glob("*/config.json"))


def bundled(name: str) -> str:
    """The folder of a bundled checkpoint."""
    if name not in bundled_names():
        raise ValueError(f"There is no bundled model {name!r}. There are: {', '.join(bundled_names())}.")
    return str(FOLDER / name)


def locate(model: str) -> str:
    """A bundled model's folder in place of its name, unless a folder of that name is at hand."""
    return bundled(model) if model in bundled_names() and not os.path.isdir(model) else model
