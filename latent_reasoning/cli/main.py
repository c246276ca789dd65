"""The `latent-reasoning` command."""

import argparse
import importlib
import sys
from typing import NoReturn

from huggingface_hub.errors import StrictDataclassError
from jinja2 import TemplateError
from safetensors import SafetensorError
from torch import OutOfMemoryError

MISTAKES = (
    ValueError,
    OSError,
    FloatingPointError,
    ImportError,
    OutOfMemoryError,
    SafetensorError,
    StrictDataclassError,
    TemplateError,
)

# command: (module, help). A module is imported only when its command runs, since the trainers are slow to import.
COMMANDS = {
    "demo": ("demo", "run the bundled models on their examples, offline"),
    "train": ("train", "train by a recipe, or continue where it stopped"),
    "run": ("run", "answer a question or solve a puzzle"),
    "eval": ("evaluate", "measure a model on math problems, or a solver over steps and samplers"),
    "compare": ("compare", "train several solvers by one recipe and evaluate them side by side"),
    "inspect": ("inspect", "write a page that shows a puzzle's steps, or a question's decoded thoughts"),
    "analyze": ("analyze", "run one of the papers' analyses on a model"),
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see `{self.prog} --help`)")


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = Parser(prog="latent-reasoning", description="Models that reason in continuous space.")
    subparsers = parser.add_subparsers(dest="command", required=True)
    for name, (module_name, summary) in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if argv[:1] == [name]:
            command = importlib.import_module(f"latent_reasoning.cli.{module_name}")
            command.add_arguments(subparser)
    try:
        args, extra = parser.parse_known_args(argv)
        return command.run(args, extra) or 0
    except MISTAKES as error:
        print(f"latent-reasoning: {' '.join(str(error).split())}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
