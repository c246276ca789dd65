"""The `latent-reasoning` command."""

import argparse
import importlib
import re
import sys
from typing import NoReturn

from huggingface_hub.errors import StrictDataclassError
from jinja2 import TemplateError
from safetensors import SafetensorError

from latent_reasoning.runtime.failures import exhaustion

MISTAKES = (
    ValueError,
    OSError,
    FloatingPointError,
    ImportError,
    SafetensorError,
    StrictDataclassError,
    TemplateError,
)
# Arguments of `generate` and the pipeline that only a program can give.
NOT_FLAGS = (
    "attention_mask",
    "generation_config",
    "input_ids",
    "inputs",
    "logits_processor",
    "num_thoughts",
    "stopping_criteria",
    "streamer",
    "thoughts",
    "token_type_ids",
    "tokenizer",
)

# command: (module, help). A module is imported only when its command runs, since the trainers are slow to import.
COMMANDS = {
    "demo": ("demo", "run the bundled models on their examples, offline"),
    "train": ("train", "train by a recipe, or continue where it stopped"),
    "write-traces": ("write_traces", "have a teacher write rationales for questions that have none"),
    "run": ("run", "answer a question or solve a puzzle"),
    "serve": ("serve", "answer on OpenAI's chat and completions routes"),
    "export": ("export", "write a model for llama.cpp or vLLM"),
    "eval": ("evaluate", "measure a model on math problems, or a solver over steps and samplers"),
    "diagnose": ("diagnose", "find which stage of a thought model fails"),
    "compare": ("compare", "train several thought models, or solvers, by one recipe and evaluate them side by side"),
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
    flags: list[str] = []
    try:
        args, extra = parser.parse_known_args(_with_values(argv, parser.parse_known_args(argv)[1]))
        flags = [word[2:].partition("=")[0].replace("-", "_") for word in extra if word.startswith("--")]
        for flag in flags:
            if flag in NOT_FLAGS:
                raise ValueError(_not_a_flag(flag))
        return command.run(args, extra) or 0
    except Exception as error:
        if (message := _explain(error, flags)) is None:
            raise
        print(f"latent-reasoning: {' '.join(message.split())}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _with_values(argv: list[str], unknown: list[str]) -> list[str]:
    """Writes `--seed 1` as `--seed=1`: argparse would take the value of a flag that it does not know for the input."""
    words: list[str] = []
    for word in argv:
        if words and words[-1] in unknown and re.fullmatch(r"--[\w-]+ (?!--)\S+", f"{words[-1]} {word}"):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words


def _explain(error: Exception, flags: list[str]) -> str | None:
    """None for a fault in the program, which keeps its traceback."""
    # Flags are passed on as keywords, so one may have the name of any parameter on the way.
    clash = isinstance(error, TypeError) and re.search(
        r"(?:multiple values for|unexpected)[a-z ]* argument '(.*?)'", str(error)
    )
    if clash and clash[1] in flags:
        return _not_a_flag(clash[1])
    return exhaustion(error) or (str(error) if isinstance(error, MISTAKES) else None)


def _not_a_flag(name: str) -> str:
    return f"`--{name}` is not an option of this command."
