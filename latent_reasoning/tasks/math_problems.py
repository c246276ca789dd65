"""Math benchmarks: questions with gold answers, by name or from a file."""

from typing import NamedTuple

from latent_reasoning.tasks.arithmetic import generate_arithmetic
from latent_reasoning.tasks.tables import load_table
from latent_reasoning.tasks.trace_layouts import UnusableRow
from latent_reasoning.tasks.traces import row_reader

OLYMPIAD_BENCH = [("Hothan/OlympiadBench", "train", "OE_TO_maths_en_COMP")]
# name: the (Hub id, split, configuration) of each part
BENCHMARKS: dict[str, list] = {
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
    source: str, split: str = "test", columns: dict[str, str] | None = None, single_answer: bool = False
) -> list[Problem]:
    """`source` is a benchmark's name, `arithmetic`, a file or a Hub id; `split` applies to the last three.

    `single_answer` leaves out the rows that OlympiadBench marks `is_multiple_answer`, as `olympiadbench` does.
    A row without a question or an answer is an error: leaving it out would change the score unseen.
    """
    if source in BENCHMARKS and split != "test":
        raise ValueError(f"The benchmark {source} is a fixed set; for another `split`, give its Hub id.")
    if source == "arithmetic":
        tables = [generate_arithmetic(split)]
    else:
        tables = [load_table(*part) for part in BENCHMARKS.get(source, [(source, split, None)])]
    problems = []
    for table in tables:
        read = row_reader(table.column_names, columns, source)
        for number, row in enumerate(table, start=1):
            if (single_answer or source == "olympiadbench") and str(row.get("is_multiple_answer")).lower() == "true":
                continue
            try:
                trace = read(row)
            except UnusableRow as reason:
                raise ValueError(f"{source}, row {number}: {reason}.") from None
            if not trace.prompt or not trace.result:
                raise ValueError(f"{source}, row {number}: the {'answer' if trace.prompt else 'question'} is empty.")
            problems.append(Problem(trace.prompt, trace.result))
    return problems
