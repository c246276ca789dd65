"""`latent-reasoning write-traces`."""

import argparse
import dataclasses
from pathlib import Path

from latent_reasoning.cli.loading import add_model_argument, load_model
from latent_reasoning.data.bad_rows import BadRows
from latent_reasoning.recipes.recipe_files import parse_flags, with_settings
from latent_reasoning.teaching.teachers import LocalTeacher, ServedTeacher, Teacher
from latent_reasoning.teaching.trace_writing import TraceWriting, write_traces


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Also: --checker file.py:function, --attempts 4, --instruction TEXT, --columns, --split train, --limit N, "
        "--batch_size 16, --seed 0, and for a server --model NAME. Any other `--name value`, such as "
        "`--max_new_tokens 4096` or `--temperature 1`, goes to the teacher. A server's key is TEACHER_API_KEY."
    )
    add_model_argument(
        parser, "teacher", help="a language model's folder or Hub id, or the URL of an OpenAI-style server"
    )
    parser.add_argument("--data", required=True, help="questions with their answers: a file or a Hub id")
    parser.add_argument("--output", required=True, type=Path, help="a .jsonl file; the same command continues it")


def run(args: argparse.Namespace, extra: list[str]) -> int:
    """The status is 1 if rows of the data had to be left out."""
    options, bad_rows = with_settings({}, parse_flags(extra)), BadRows(keep_going=True)
    own = {field.name: options.pop(field.name) for field in dataclasses.fields(TraceWriting) if field.name in options}
    writing = TraceWriting(args.data, **own)
    teacher: Teacher
    if args.teacher.startswith(("http://", "https://")):
        teacher = ServedTeacher(args.teacher, **options)
    else:
        teacher = LocalTeacher(*load_model(args.teacher, args.trust_remote_code), **options)
    counts = write_traces(teacher, writing, args.output, bad_rows)
    summary = ", ".join(f"{count} {outcome}" for outcome, count in counts.items() if count or outcome == "kept")
    summary = f"Of {sum(counts.values())} questions: {summary}."
    if counts["cut off"]:
        summary += " A larger `--max_new_tokens` gives replies more room."
    if not counts["kept"]:
        raise ValueError(f"{summary} The last replies are in {args.output}.record.")
    print(f"{summary} The rows are in {args.output}.")
    return int(bool(bad_rows.messages))
