"""Keeps a run's folder whole: one run in it at a time, and no file seen half written."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from latent_reasoning.runtime.failures import writing

RECIPE_RECORD = "_recipe.json"  # marks the folder of a training run


@contextmanager
def locked(folder: Path, work: str = "evaluation") -> Iterator[None]:
    """Keeps a second live run out of the folder. The lock ends with its process, however that ends."""
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / "_lock"  # the Trainer does not push names that start with an underscore
    try:
        lock = FileLock(file).acquire(timeout=0)
    except Timeout:
        raise ValueError(f"Another {work} is running in {folder}.") from None
    with lock:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows removes it on release, and not before
                file.unlink()


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """A draft to write, which then takes the file's place in one step. If writing fails, the file stays as it was."""
    if file.exists() and not file.is_file():  # such as /dev/stdout
        yield file
        return
    draft = file.with_name(f"{file.name}.partial")
    try:
        with writing(file):
            yield draft
        if file.exists():
            shutil.copymode(file, draft)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def write_text(file: Path, text: str) -> None:
    with replacing(file) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(file: Path, value: object) -> None:
    write_text(file, json.dumps(value, indent=2, default=str))


def refuse_unfinished(model: str) -> None:
    """Until a run ends, its folder holds checkpoints and no model."""
    if Path(model, RECIPE_RECORD).exists() and not any(Path(model).glob("*config.json")):
        raise ValueError(
            f"{model} holds a run that has not finished. Go on with it by giving that folder to `latent-reasoning "
            "train`, or name one of the checkpoints in it."
        )
