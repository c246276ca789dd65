"""Training examples for thought models: tables of `prompt`, `rationale` and `answer`."""

from datasets import Dataset

from latent_reasoning.data.bad_rows import Row
from latent_reasoning.data.columns import Columns
from latent_reasoning.data.row_maps import convert_rows
from latent_reasoning.data.sheet_answers import WITH_EXPONENT, without_number_format
from latent_reasoning.data.short_solutions import short_solution
from latent_reasoning.data.tables import FileRows, Table
from latent_reasoning.data.trace_reader import ROLES, Trace, TraceReader
from latent_reasoning.modeling.core.options import require_choice


def to_traces(
    table: Table, columns: Columns | None = None, answer_style: str | None = None, name: str = "the data set"
) -> Dataset:
    """Reads any known layout, and logs how it read it, and how many rows it dropped and why."""
    if not isinstance(table, Dataset | FileRows):
        raise ValueError(f"Expected a `datasets.Dataset`, got {type(table).__name__}. Choose a split, not a stream.")
    if answer_style is not None:
        require_choice("answer_style", answer_style, ("result", "solution", "working"))
    reader = TraceReader(table, columns, name)
    if reader.work_columns:
        reader.require_answers()
    if not reader.has_rationales():
        raise ValueError(
            f"{name} has no rationales in its columns {', '.join(reader.present)}. Name theirs with `columns`, such as "
            "{rationale: work}, or have a teacher model write them with `latent-reasoning write-traces`."
        )

    def convert(row: Row) -> Row:
        prompt, trace = reader.question(row), reader.trace(row)
        if reader.delimiter or WITH_EXPONENT.fullmatch(trace.result):
            trace = trace._replace(result=without_number_format(trace.result))
        return require_filled({"prompt": prompt, "rationale": trace.rationale, "answer": _answer(trace, answer_style)})

    reader.announce(convert)
    return convert_rows(table, convert, dict.fromkeys(ROLES, ""), name, table.column_names).select_columns(list(ROLES))


def require_filled(example: Row) -> Row:
    for role, text in example.items():
        if not text:
            raise ValueError(f"an empty {role}")
    return example


def _answer(trace: Trace, style: str | None) -> str:
    if trace.solution and style != "result":
        return trace.solution
    if style == "solution" and trace.result:
        return f"The answer is \\boxed{{{trace.result}}}."
    if style == "working" and trace.result:
        return short_solution(trace.rationale, trace.result)
    return trace.result
