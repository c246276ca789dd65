"""Math problems for reinforcement learning, and the reward for a right answer."""

import re
from collections.abc import Iterable
from typing import Any

from datasets import Dataset, concatenate_datasets

from latent_reasoning.data.bad_rows import PLACE, Row
from latent_reasoning.data.row_maps import convert_rows
from latent_reasoning.data.trace_layouts import as_text
from latent_reasoning.data.traces import read_sources, require_filled, row_reader
from latent_reasoning.tasks.grading.grader import grade_all


def math_reward(completions: Iterable[object], answer: Iterable[object], **columns: object) -> list[float]:
    """1 for each completion whose final answer equals the column `answer`, by the grader of `eval`; else 0."""
    return [float(correct) for correct in grade_all(map(as_text, answer), map(as_text, completions))]


def load_math_prompts(*sources: str | dict[str, Any], needs_answer: bool = True, **defaults: Any) -> Dataset:
    """As `load_traces`, for sets that need no rationale."""
    tables = read_sources(sources, defaults)
    parts = [to_math_prompts(table, source.columns, source.path, needs_answer) for source, table in tables]
    return concatenate_datasets([part.select_columns(["prompt", "answer"]) for part in parts])


def to_math_prompts(
    table: Dataset, columns: dict[str, str] | None = None, name: str = "the data set", needs_answer: bool = True
) -> Dataset:
    """Any known layout, with its question as `prompt` and its bare result as `answer`. Other columns stay."""
    read = row_reader(table.column_names, columns, name, needs_answer)
    first = next(filter(None, table["prompt"]), "") if "prompt" in table.column_names else ""
    is_chat = isinstance(first, list)

    def convert(row: Row) -> Row:
        trace = read(row)
        result = trace.result or _bare_result(trace.rationale if "answer" not in row else "")
        require_filled({"prompt": trace.prompt, "answer": result} if needs_answer else {"prompt": trace.prompt})
        return {"prompt": row["prompt"] if is_chat else trace.prompt, "answer": result}

    blank = {"prompt": first if is_chat else "", "answer": ""}  # of the columns' types
    replaced = [column for column in (*blank, PLACE) if column in table.column_names]
    return convert_rows(table, convert, blank, name, replaced)


def _bare_result(solution: str) -> str:
    """Sets made for RL often have only the result, such as `$8$`, in the column `solution`."""
    return "" if "\n" in solution or re.search(r"[A-Za-z]{2,}\s+[A-Za-z]{2,}", solution) else solution
