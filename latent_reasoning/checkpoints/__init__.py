"""Small trained models that ship with the package, each rebuilt by a recipe."""

from pathlib import Path

FOLDER = Path(__file__).parent


def bundled_names() -> list[str]:
    return sorted(config.parent.name for config in FOLDER.glob("*/config.json"))


def bundled(name: str) -> str:
    """The folder of a bundled checkpoint."""
    if name not in bundled_names():
        raise ValueError(f"There is no bundled model {name!r}. There are: {', '.join(bundled_names())}.")
    return str(FOLDER / name)
