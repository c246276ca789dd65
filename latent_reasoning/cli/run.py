"""`latent-reasoning run`."""

import argparse
import itertools
import json
import sys
from pathlib import Path
from typing import Any

from rich.console import Console

from latent_reasoning.cli.boards import draw_board
from latent_reasoning.cli.loading import add_model_argument, load_pipeline
from latent_reasoning.data.bad_rows import PLACE, BadRows, Row
from latent_reasoning.data.example_reader import ExampleReader
from latent_reasoning.data.input_files import read_inputs
from latent_reasoning.data.trace_reader import TraceReader
from latent_reasoning.modeling.core.options import require_int
from latent_reasoning.modeling.core.prompts import MAX_PROMPT_CHARACTERS
from latent_reasoning.modeling.puzzles.puzzle_rules import find_puzzle
from latent_reasoning.pipelines.latent_reasoning_pipeline import LatentReasoningPipeline
from latent_reasoning.recipes.recipe_files import parse_flags

SHOWN_APART = ("answer", "text", "thoughts", "samples")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Any other `--name value`, such as `--num_samples 16` or `--engine vllm`, goes to the pipeline."
    add_model_argument(parser)
    parser.add_argument("input", nargs="?", help="a question or a puzzle; `-` reads it from standard input")
    parser.add_argument("--file", help="a table, or a text file with one input to a line; `--columns` names its own")
    parser.add_argument("--json", action="store_true", help="print one JSON object to a line")
    parser.add_argument("--batch_size", type=int, default=16)


def run(args: argparse.Namespace, extra: list[str]) -> int:
    """The status is 1 if a row could not be read, or an answer breaks its puzzle's rules."""
    if (args.input is None) == (args.file is None):
        raise ValueError("Give either an INPUT, straight after MODEL, or --file.")
    options = parse_flags(extra)
    pipe = load_pipeline(args.model, args.trust_remote_code)
    if args.file is None:
        show(pipe, result := pipe(read_input(args.input), **options), args.json)
        return int(result.get("valid") is False)
    require_int("batch_size", args.batch_size, 1)
    return _answer_file(pipe, args, options)


def _answer_file(pipe: LatentReasoningPipeline, args: argparse.Namespace, options: dict[str, Any]) -> int:
    if not Path(args.file).exists():
        raise FileNotFoundError(f"There is no file {args.file}.")
    task, bad_rows = getattr(pipe.model.config, "task", None), BadRows(keep_going=True)
    columns = options.pop("columns", None)
    table = read_inputs(args.file, task, has_header=bool(columns))
    reader: ExampleReader | TraceReader
    if hasattr(pipe.model, "samplers"):
        reader, role = ExampleReader(table, columns, find_puzzle(task), args.file), "input"
    else:
        reader, role = TraceReader(table, columns, args.file), "prompt"
    reader.announce(lambda row: {role: reader.question(row)})

    def checked(row: Row) -> str:
        pipe.preprocess(question := reader.question(row), **options)
        return question

    rows = ({PLACE: f"row {number}", **row} for number, row in enumerate(table, start=1))
    any_invalid = False
    while batch := list(itertools.islice(rows, args.batch_size)):
        errors = len(bad_rows.messages)
        good = [next(bad_rows.usable(args.file, [row], checked), None) for row in batch]
        results = iter(pipe([found[1] for found in good if found], batch_size=args.batch_size, **options))
        messages = iter(bad_rows.messages[errors:])
        for found in good:
            if found:
                show(pipe, result := next(results), args.json)
                any_invalid |= result.get("valid") is False
            elif args.json:
                print(json.dumps({"answer": None, "error": next(messages)}))  # keeps outputs beside their inputs
    return int(any_invalid or bool(bad_rows.messages))


def read_input(argument: str) -> str:
    """The argument or, for `-`, standard input: one character past the limit is enough to have it refused."""
    return sys.stdin.read(MAX_PROMPT_CHARACTERS + 1).removeprefix("\ufeff") if argument == "-" else argument


def show(pipe: LatentReasoningPipeline, result: dict[str, Any], as_json: bool = False) -> None:
    if as_json:
        print(json.dumps(result), flush=True)
        return
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    task = getattr(pipe.model.config, "task", None)
    if console.is_terminal and (board := draw_board(task, result["answer"] or "", result.get("columns"))):
        console.print(board)
    for number, thought in enumerate(result.get("thoughts", []), start=1):
        console.print(f"{number:>2}. {printable(thought)}")
    if result.get("text", result["answer"]) != result["answer"]:
        console.print(printable(result["text"]))
    details = [f"{name}: {value}" for name, value in result.items() if name not in SHOWN_APART]
    console.print(f"{printable(result['answer'])}  ({', '.join(details)})")


def printable(text: str) -> str:
    """Control characters in a model's output must not reach the terminal as commands."""
    return "".join(c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in text)
