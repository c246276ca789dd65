"""Math problems for reinforcement learning, and the reward for a right answer."""

from collections.abc import Iterable

from datasets import Dataset

from latent_reasoning.data.bad_rows import Row
from latent_reasoning.data.columns import Columns
from latent_reasoning.data.row_maps import convert_rows
from latent_reasoning.data.tables import Table
from latent_reasoning.data.trace_layouts import as_text
from latent_reasoning.data.trace_reader import TraceReader
from latent_reasoning.data.traces import require_filled
from latent_reasoning.tasks.grading.grader import grade_all
from latent_reasoning.tasks.math.trace_sources import TraceSource


def math_reward(completions: Iterable[object], answer: Iterable[object], **columns: object) -> list[float]:
    """1 for each completion whose final answer equals the column `answer`, by the grader of `eval`; else 0."""
    return [float(correct) for correct in grade_all(map(as_text, answer), map(as_text, completions))]


def read_math_prompts(table: Table, source: TraceSource, needs_answer: bool = True, is_math: bool = True) -> Dataset:
    """As `read_traces`, for sets that need no rationale."""
    prompts = to_math_prompts(table, source.columns, source.path, needs_answer, is_math)
    return prompts.select_columns(["prompt", "answer"])


def to_math_prompts(
    table: Table,
    columns: Columns | None = None,
    name: str = "the data set",
    needs_answer: bool = True,
    is_math: bool = True,
) -> Dataset:
    """Any known layout, with its question as `prompt` and its bare result as `answer`. A `Dataset` keeps the rest."""
    reader = TraceReader(table, columns, name, is_math)
    if needs_answer:
        reader.require_answers()
    first = next(filter(None, (row.get("prompt") for row in reader.sample)), "")
    is_chat = isinstance(first, list) and reader.prompt_columns == ["prompt"]

    def convert(row: Row) -> Row:
        prompt, result = row["prompt"] if is_chat else reader.question(row), reader.trace(row).result
        require_filled({"prompt": as_text(prompt), "answer": result} if needs_answer else {"prompt": as_text(prompt)})
        return {"prompt": prompt, "answer": result}

    reader.announce(convert)
    blank = {"prompt": first if is_chat else "", "answer": ""}  # of the columns' types
    return convert_rows(table, convert, blank, name, [column for column in blank if column in table.column_names])
