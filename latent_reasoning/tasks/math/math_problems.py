"""Math benchmarks: questions with gold answers, by name or from a file."""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from latent_reasoning.data.bad_rows import BadRows, Row
from latent_reasoning.data.columns import Columns
from latent_reasoning.data.tables import open_table
from latent_reasoning.data.trace_reader import TraceReader
from latent_reasoning.tasks.math.generated import GENERATORS

OLYMPIAD_BENCH = [("Hothan/OlympiadBench", "train", "OE_TO_maths_en_COMP")]
# name: the (Hub id, split, configuration) of each part
BENCHMARKS: dict[str, Sequence[tuple[str, str, str | None]]] = {
    "gsm8k": [("openai/gsm8k", "test", "main")],
    "math500": [("HuggingFaceH4/MATH-500", "test", None)],
    "olympiadbench": OLYMPIAD_BENCH,
    "olympiadbench_all": OLYMPIAD_BENCH,
    "amc12": [("AI-MO/aimo-validation-amc", "train", None)],
    "aime24": [("MathArena/aime_2024_I", "train", None), ("MathArena/aime_2024_II", "train", None)],
    "aime25": [("MathArena/aime_2025", "train", None)],
}


class Problem(NamedTuple):
    prompt: str
    gold: str


def load_problems(
    source: str,
    split: str = "test",
    columns: Columns | None = None,
    single_answer: bool = False,
    needs_answer: bool = True,
    is_math: bool = True,
    limit: int | None = None,
    bad_rows: BadRows | None = None,
    check: Callable[[str], object] = str,
) -> list[Problem]:
    """`source` is a benchmark's name, a built-in task, a file or a Hub id; a file has no `split`.

    `single_answer` leaves out the rows that OlympiadBench marks `is_multiple_answer`, as `olympiadbench` does.
    A row is bad without a question or an answer, or if `check` refuses its prompt.
    """
    if source in BENCHMARKS and split != "test":
        raise ValueError(f"The benchmark {source} is a fixed set; for another `split`, give its Hub id.")

    def problem(row: Row) -> Problem | None:
        if (single_answer or source == "olympiadbench") and str(row.get("is_multiple_answer")).lower() == "true":
            return None
        prompt, trace = reader.question(row), reader.trace(row)
        if not prompt:
            raise ValueError("the question is empty.")
        if needs_answer and not trace.result:
            raise ValueError("the answer is empty, or is working whose result is unclear: end it with `#### RESULT`.")
        check(prompt)
        return Problem(prompt, trace.result)

    problems: list[Problem] = []
    for part in BENCHMARKS.get(source, [(source, split, None)]):
        table = GENERATORS[source](split, None) if source in GENERATORS else open_table(*part)
        reader = TraceReader(table, columns, source, is_math)
        if needs_answer:
            reader.require_answers()
        if source not in GENERATORS:
            reader.announce(reader.problem)
        usable = (bad_rows or BadRows()).usable(source, table, problem)
        problems += itertools.islice((found for _, found in usable if found), limit)
    return problems[:limit]
