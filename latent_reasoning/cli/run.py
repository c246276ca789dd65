"""`latent-reasoning run`."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from rich.console import Console

from latent_reasoning.cli.boards import draw_board
from latent_reasoning.cli.loading import load_pipeline
from latent_reasoning.pipelines.latent_reasoning_pipeline import LatentReasoningPipeline
from latent_reasoning.tasks.input_files import read_input_file
from latent_reasoning.trainers.recipe_files import parse_flags

TABLE_SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".parquet")
SHOWN_APART = ("answer", "text", "thoughts", "samples")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Any other `--name value`, such as `--seed 0` or `--num_samples 16`, goes to the pipeline."
    parser.add_argument("model", help="a folder, a Hub id or a bundled name")
    parser.add_argument("input", nargs="?", help="a question or a puzzle; `-` reads it from standard input")
    parser.add_argument("--file", help="a table, or a text file with one input to a line")
    parser.add_argument("--json", action="store_true", help="print one JSON object to a line")
    parser.add_argument("--batch_size", type=int, default=16)
    parser.add_argument("--trust_remote_code", action="store_true", help="allow the folder's own code to run")


def run(args: argparse.Namespace, extra: list[str]) -> int:
    if (args.input is None) == (args.file is None):
        raise ValueError("Give either an INPUT, straight after MODEL, or --file.")
    options = parse_flags(extra)
    pipe = load_pipeline(args.model, args.trust_remote_code)
    if args.file is None:
        show(pipe, pipe(sys.stdin.read() if args.input == "-" else args.input, **options), args.json)
        return 0
    inputs = _read_inputs(Path(args.file), getattr(pipe.model.config, "task", None))
    good = {place: item for place, item in inputs.items() if _is_readable(pipe, item, options, f"{args.file}, {place}")}
    results = pipe(iter(good.values()), batch_size=args.batch_size, **options)
    for place in inputs:
        if place in good:
            show(pipe, next(results), args.json)
        elif args.json:
            print(json.dumps({"answer": None, "error": f"{place} was refused"}))  # keeps outputs beside their inputs
    return int(len(good) < len(inputs))


def show(pipe: LatentReasoningPipeline, result: dict[str, Any], as_json: bool = False) -> None:
    if as_json:
        print(json.dumps(result), flush=True)
        return
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    if console.is_terminal and (board := draw_board(getattr(pipe.model.config, "task", None), result["answer"] or "")):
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


def _read_inputs(path: Path, task: str | None) -> dict[str, Any]:
    """Each input under its place in the file."""
    if path.suffix.lower() in TABLE_SUFFIXES:
        from latent_reasoning.tasks.tables import load_table  # `datasets` is slow to import

        return {f"row {number}": row for number, row in enumerate(load_table(path), start=1)}
    return read_input_file(path, task)


def _is_readable(pipe: LatentReasoningPipeline, item: Any, options: dict[str, Any], place: str) -> bool:
    try:
        pipe.preprocess(item, **options)
    except ValueError as error:
        print(f"latent-reasoning: {place}: {error}", file=sys.stderr)
        return False
    return True
