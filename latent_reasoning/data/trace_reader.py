"""Decides which columns of a table are read as what, for `train`, `eval` and `run --file` alike."""

import contextlib
import functools
import re
from collections.abc import Callable
from string import ascii_uppercase
from typing import NamedTuple

from latent_reasoning.data.bad_rows import Row
from latent_reasoning.data.columns import (
    Columns,
    announce,
    chosen_columns,
    plain_row,
    require_no_question_in,
    sample_rows,
)
from latent_reasoning.data.sheet_answers import decimal_sign, require_question, require_value, with_decimal_point
from latent_reasoning.data.stated_results import marked_result, result_in
from latent_reasoning.data.table_rows import column_name
from latent_reasoning.data.tables import Table
from latent_reasoning.data.trace_layouts import (
    CHAT_COLUMNS,
    CHOICE_COLUMNS,
    LAYOUTS,
    PROMPT_PARTS,
    RATIONALE_COLUMNS,
    RESULT_COLUMNS,
    THOUGHT_END,
    WORKED_COLUMNS,
    Work,
    as_chat,
    as_text,
    as_written,
    choices_text,
    question_text,
    reply,
    require_one_question,
    unpacked,
)
from latent_reasoning.modeling.thoughts.answer_text import extract_answer, last_boxed
from latent_reasoning.pipelines.latent_reasoning_pipeline import input_column

ROLES = ("prompt", "rationale", "answer")


class Trace(NamedTuple):
    rationale: str
    result: str
    solution: str = ""  # a written answer, where the set has one apart from the rationale


class TraceReader:
    """Reads the rows of `table`. A role that the user's `columns` name is read from those columns, whatever else fits.

    Unless `is_math`, an answer is kept whole, and no number is looked for in it.
    """

    def __init__(self, table: Table, columns: Columns | None, name: str, is_math: bool = True) -> None:
        self.table, self.name, self.is_math = table, name, is_math
        self.delimiter: str = getattr(table, "delimiter", "")
        self.present, self.sample = list(map(column_name, table.column_names)), sample_rows(table)
        self.chosen = chosen_columns(columns, ROLES, self.present, name)
        free = set(self.present) - {column for role in self.chosen.values() for column in role}
        self.work_columns, self.layout = self._find_layout(free)
        self.prompt_columns = self.chosen.get("prompt") or self._find_prompt(free)
        results = [column for column in RESULT_COLUMNS if column in free - set(self.work_columns)]
        self.answer_columns = self.chosen.get("answer") or [c for c in results if self._holds_results(c)][:1]
        if not self.prompt_columns:
            raise ValueError(self._unknown_layout())
        if "prompt" not in self.chosen:
            used = [*self.prompt_columns, *self.work_columns, *self.answer_columns]
            unused = [column for column in self.present if column not in used]
            require_no_question_in(unused, self.sample, self._prompt, self.prompt_columns, name)

    def require_answers(self) -> None:
        """A rationale's last number need not be the answer, which may stand in a column of another name."""
        has_result = self.work_columns and (self.work_columns[0] not in RATIONALE_COLUMNS or "rationale" in self.chosen)
        if not has_result and not self.answer_columns:
            raise ValueError(self._unknown_layout())

    def has_rationales(self) -> bool:
        """Whether any of the first rows has one. A row that is refused for another cause may."""
        try:
            return not self.sample or any(self._trace(row).rationale for row in self.sample)
        except ValueError:
            return True

    def question(self, row: Row) -> str:
        cells = plain_row(row)
        for column in self.prompt_columns:
            require_one_question(cells[column])
        prompt = self._prompt(cells)
        if self.delimiter:
            require_question(prompt)
        return prompt

    def trace(self, row: Row) -> Trace:
        trace = self._trace(plain_row(row))
        if not self.is_math:
            return trace
        require_value(trace.result, is_sheet=bool(self.delimiter))
        if self._first_choice is not None and trace.result.isdecimal():
            return trace._replace(result=ascii_uppercase[int(trace.result) - self._first_choice :][:1])
        return trace._replace(result=with_decimal_point(trace.result, lambda: self._decimal_sign))

    def problem(self, row: Row) -> Row:
        return {"prompt": self.question(row), "answer": self.trace(row).result}

    def announce(self, use: Callable[[Row], Row]) -> None:
        """Says which columns were read as what, and what `use` makes of the first row that it takes."""
        sources = {
            "prompt": self.prompt_columns,
            "rationale": self.work_columns,
            "answer": self.answer_columns or self.work_columns,
        }
        announce(self.name, self.sample, sources, use)

    def _prompt(self, cells: Row) -> str:
        prompt = ""
        for column in self.prompt_columns:
            part = choices_text(cells[column]) if column in CHOICE_COLUMNS else question_text(cells[column])
            if part and part != prompt.strip():
                prompt += part + (" " if column == "body" else "\n")  # SVAMP cuts one paragraph in two
        return prompt.strip()

    def _trace(self, cells: Row) -> Trace:
        work = self._work(cells)
        answer = as_text([cells[column] for column in self.answer_columns])
        if self.answer_columns in ([], self.work_columns):
            result = self._result_in(work, cells)
            if result == work.text and self.layout is not reply and re.search(r"[A-Za-z]{2}\s+[A-Za-z]{2}", result):
                result = ""  # a reply may be just its answer, but words under `solution` are working
            return Trace("" if work.rationale == result else work.rationale, result, work.solution)
        may_be_worked = "answer" in self.chosen or self.answer_columns[0] in WORKED_COLUMNS
        result = self._result_in(as_written(answer), cells) if may_be_worked else as_text(unpacked(answer))
        solution = answer if may_be_worked and result != answer and self.answer_columns != ["solution"] else ""
        if "answer" not in self.chosen:
            result = result or (self._result_in(work, cells) if work.solution else last_boxed(work.text) or "")
            solution = work.solution or solution
        return Trace(work.rationale, result, solution)

    def _work(self, cells: Row) -> Work:
        parts = [cells[column] for column in self.work_columns]
        is_known = len(parts) == 1 or tuple(self.work_columns) in LAYOUTS
        return self.layout(*parts) if is_known else self.layout(parts)

    def _result_in(self, work: Work, cells: Row) -> str:
        if not self.is_math:
            return marked_result(work.text) or work.text
        return extract_answer(work.text) if work.solution else result_in(work.text, self._prompt(cells))

    def _find_layout(self, free: set[str]) -> tuple[list[str], Callable[..., Work]]:
        if columns := self.chosen.get("rationale"):
            cells = [row[column] for row in self.sample for column in columns]
            is_reply = any(as_chat(cell) or THOUGHT_END.search(str(cell)) for cell in cells)
            return columns, LAYOUTS.get(tuple(columns), reply if is_reply else as_written)
        for needed, layout in LAYOUTS.items():
            if free.issuperset(needed) and any(_holds_work(layout, [row[c] for c in needed]) for row in self.sample):
                return list(needed), layout
        answer = self.chosen.get("answer", [])  # as in GSM8K, it may hold the working too
        return answer, reply

    def _find_prompt(self, free: set[str]) -> list[str]:
        """A chat's reply belongs to its own question, whatever other columns say."""
        question = input_column(free, for_solver=False)
        chats = [c for c in CHAT_COLUMNS if c in self.present and any(_asks(row[c]) for row in self.sample)]
        if chats and (question is None or chats[0] in self.work_columns):
            return chats[:1]
        if question is None and "instruction" not in free:
            return []
        return [column for part in PROMPT_PARTS if (column := part or question or "") in free]

    def _holds_results(self, column: str) -> bool:
        """`correct` is AQuA's letter, and elsewhere a verdict on a model's attempt."""
        return column != "correct" or any(re.fullmatch("[A-Za-z]", str(row[column])) for row in self.sample)

    def _unknown_layout(self) -> str:
        return (
            f"{self.name} has the columns {', '.join(self.present)}; it needs prompt, rationale and answer, or "
            "a known layout. Name yours with `columns`, as in --columns '{prompt: q, rationale: work, answer: a}'."
        )

    @functools.cached_property
    def _decimal_sign(self) -> str | None:
        if not self.delimiter:
            return "."
        answers = (as_text(row[column]) for row in self.table for column in self.answer_columns or self.work_columns)
        return decimal_sign(answers, self.delimiter)

    @functools.cached_property
    def _first_choice(self) -> int | None:
        """Whether the first choice is 0 or 1, where the answers count the choices, as MMLU's do."""
        choices = next((column for column in self.prompt_columns if column in CHOICE_COLUMNS), None)
        answer = self.answer_columns or self.work_columns
        rows = [(as_text(row[answer[0]]), unpacked(row[choices])) for row in self.sample if choices and answer]
        rows = [(number, cell) for number, cell in rows if number]
        if not all(number.isdecimal() and isinstance(cell, list) for number, cell in rows):
            return None
        if all(any(re.search(rf"\b{number}\b", as_text(choice)) for choice in cell) for number, cell in rows):
            return None
        firsts = [first for first in (0, 1) if all(0 <= int(number) - first < len(cell) for number, cell in rows)]
        if len(firsts) != 1:
            raise ValueError(
                f"{self.name}: it is unclear whether `{answer[0]}` counts the `{choices}` from 0 or from 1. "
                "Give each answer as its letter."
            )
        return firsts[0]


def _holds_work(layout: Callable[..., Work], cells: list) -> bool:
    with contextlib.suppress(ValueError):
        return any(layout(*cells))
    return True  # its rows are then counted under the cause


def _asks(cell: object) -> bool:
    return any(message["role"] == "user" for message in as_chat(cell))
