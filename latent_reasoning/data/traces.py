"""Training examples for thought models: tables of `prompt`, `rationale` and `answer`."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from datasets import Dataset, concatenate_datasets

from latent_reasoning.data.bad_rows import PLACE, Row
from latent_reasoning.data.redrawing import NUMBER, redraw_numbers
from latent_reasoning.data.row_maps import convert_rows
from latent_reasoning.data.sheet_answers import WITH_EXPONENT, may_be_local, require_clear, without_number_format
from latent_reasoning.data.table_rows import column_name, sheet_delimiter
from latent_reasoning.data.tables import load_table
from latent_reasoning.data.trace_layouts import LAYOUTS, Trace, as_text
from latent_reasoning.modeling.core.options import require_choice, require_int, require_known
from latent_reasoning.pipelines.latent_reasoning_pipeline import input_column
from latent_reasoning.tasks.math.generated import GENERATORS

logger = logging.getLogger(__name__)

ROLES = ("prompt", "rationale", "answer")
MAX_REDRAWN_ROWS = 2_000_000


@dataclass
class TraceSource:
    """
    Args:
        path: A Hub id, a file, or a built-in task: `arithmetic`, `multiplication` (four digits by four) or, for
            other sizes, such as `multiplication_3x2`.
        name, split: The configuration and split of a Hub data set.
        columns: The set's own names for `prompt`, `rationale` and `answer`, where it has no well-known layout.
        answer_style: `result` trains on the bare result and `solution` on a written one: the set's own if it
            has one apart from the rationale, else a sentence that boxes the result. By default, the set's own or
            else the bare result.
        max_rows: Takes only the first rows.
        redraw_up_to: A smaller set is repeated as often as fits in this many rows, with a row's numbers drawn anew
            each time where its steps are equations.
        exclude: A test set. Rows are left out if their question is one of its own, with the numbers in any order.
    """

    path: str
    name: str | None = None
    split: str = "train"
    columns: dict[str, str] | None = None
    answer_style: str | None = None
    max_rows: int | None = None
    redraw_up_to: int | None = None
    exclude: str | None = None


def load_traces(*sources: str | dict[str, Any], **defaults: Any) -> Dataset:
    """Loads and joins data sets. A source is a path or `TraceSource` fields; `defaults` fill in what it leaves out."""
    tables = read_sources(sources, defaults)
    return concatenate_datasets([_read(source, table) for source, table in tables])


def read_sources(
    sources: Iterable[str | dict[str, Any]], defaults: dict[str, Any]
) -> Iterator[tuple[TraceSource, Dataset]]:
    for given in sources:
        fields = {**defaults, **(given if isinstance(given, dict) else {"path": str(given)})}
        require_known(fields, TraceSource.__dataclass_fields__)
        if "path" not in fields:
            raise ValueError(f"The data set {given} needs a `path`.")
        source = TraceSource(**fields)
        yield source, _load(source)


def to_traces(
    table: Dataset, columns: dict[str, str] | None = None, answer_style: str | None = None, name: str = "the data set"
) -> Dataset:
    """Reads any known layout, and logs how many rows it dropped and why."""
    if not isinstance(table, Dataset):
        raise ValueError(f"Expected a `datasets.Dataset`, got {type(table).__name__}. Choose a split, not a stream.")
    if answer_style is not None:
        require_choice("answer_style", answer_style, ("result", "solution"))
    read, is_sheet = row_reader(table.column_names, columns, name), sheet_delimiter(name)

    def convert(row: Row) -> Row:
        trace = read(row)
        if is_sheet or WITH_EXPONENT.fullmatch(trace.result):
            trace = trace._replace(result=without_number_format(trace.result))
        return require_filled(
            {"prompt": trace.prompt, "rationale": trace.rationale, "answer": _answer(trace, answer_style)}
        )

    return convert_rows(table, convert, dict.fromkeys(ROLES, ""), name, table.column_names).select_columns(list(ROLES))


def require_filled(example: Row) -> Row:
    for role, text in example.items():
        if not text:
            raise ValueError(f"an empty {role}")
    return example


def row_reader(
    present: list[str], columns: dict[str, str] | None, name: str, needs_answer: bool = True
) -> Callable[[Row], Trace]:
    """What turns a row of the source `name`, which has the columns `present`, into a trace."""
    present = [column for column in present if column != PLACE]
    aliases = _aliases(present, columns or {}, name)
    read = next((reader for needed, reader in LAYOUTS.items() if aliases.keys() >= set(needed)), None)
    if read is None and not needs_answer and "prompt" in aliases:
        return lambda row: Trace(as_text(row[aliases["prompt"]]), "", "")
    if read is None:
        raise ValueError(
            f"{name} has the columns {', '.join(present)}; it needs prompt, rationale and answer, or "
            "a known layout. Name yours with `columns`, such as {prompt: q, rationale: work, answer: a}."
        )
    delimiter, warned = sheet_delimiter(name), False

    def read_row(row: Row) -> Trace:
        nonlocal warned
        trace = read({alias: row[column] for alias, column in aliases.items()})
        if delimiter:
            require_clear(trace, delimiter)
            if not warned and may_be_local(trace.result, delimiter):
                warned = True
                logger.warning(
                    "%s, %s: `%s` and answers like it are read with a point as the decimal sign. If yours is a "
                    "comma, save the file with decimal points.",
                    name,
                    row.get(PLACE, "a row"),
                    trace.result,
                )
        return trace

    return read_row


def _read(source: TraceSource, table: Dataset) -> Dataset:
    traces = to_traces(table, source.columns, source.answer_style, source.path)
    if source.redraw_up_to is not None:
        require_int("redraw_up_to", source.redraw_up_to, 1, MAX_REDRAWN_ROWS)
        if 0 < len(traces) <= source.redraw_up_to // 2:
            traces = redraw_numbers(traces, source.redraw_up_to // len(traces) - 1)
    if source.exclude is None:
        return traces
    test = _load(TraceSource(source.exclude, split="test"))
    read = row_reader(test.column_names, None, source.exclude)
    held_out = {_problem_key(read(row).prompt) for row in test}
    return traces.select([n for n, prompt in enumerate(traces["prompt"][:]) if _problem_key(prompt) not in held_out])


def _problem_key(question: str) -> tuple[str, ...]:
    return NUMBER.sub("#", "".join(question.lower().split())), *sorted(NUMBER.findall(question))


def _load(source: TraceSource) -> Dataset:
    if source.max_rows is not None:
        require_int("max_rows", source.max_rows, 1)
    if source.path in GENERATORS:
        return GENERATORS[source.path](source.split, source.max_rows)
    table = load_table(source.path, source.split, source.name, places=True)
    return table if source.max_rows is None else table.select(range(min(source.max_rows, len(table))))


def _aliases(present: list[str], columns: dict[str, str], name: str) -> dict[str, str]:
    """The name that the layouts use for each of the table's columns."""
    require_known(columns, ROLES)
    by_name = {column_name(column): column for column in present}
    aliases = dict(by_name)
    if prompt := input_column(by_name, for_solver=False):
        aliases["prompt"] = by_name[prompt]
    for role, column in columns.items():
        if column_name(str(column)) not in by_name:
            raise ValueError(f"{name} has no column `{column}` for the {role}; it has {', '.join(present)}.")
        aliases[role] = by_name[column_name(str(column))]
    return aliases


def _answer(trace: Trace, style: str | None) -> str:
    if trace.solution and style != "result":
        return trace.solution
    if style == "solution" and trace.result:
        return f"The answer is \\boxed{{{trace.result}}}."
    return trace.result
