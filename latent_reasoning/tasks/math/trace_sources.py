"""Where a thought model's examples come from: a built-in task, a file, a folder or a Hub id."""

import dataclasses
import itertools
import zlib
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any

from datasets import Dataset, concatenate_datasets

from latent_reasoning.data.bad_rows import BadRows
from latent_reasoning.data.columns import Columns
from latent_reasoning.data.redrawing import NUMBER, redraw_numbers
from latent_reasoning.data.tables import Table, open_table
from latent_reasoning.data.trace_layouts import question_text
from latent_reasoning.data.trace_reader import TraceReader
from latent_reasoning.data.traces import to_traces
from latent_reasoning.modeling.core.options import Count, check_fields, require_known, whole
from latent_reasoning.tasks.math.generated import GENERATORS

MAX_REDRAWN_ROWS = 2_000_000
MIN_HELD_OUT, MAX_HELD_OUT = 20, 500


@dataclass
class TraceSource:
    """
    Args:
        path: A Hub id, a file, or a built-in task: `arithmetic`, `routes`, `multiplication` (four digits by four) or,
            for other sizes, such as `multiplication_3x2`.
        name, split: The configuration and split of a Hub data set.
        columns: The set's own names for `prompt`, `rationale` and `answer`, which win over any well-known layout. A
            list, as in `{prompt: [Story, Question]}`, joins several, each on a line.
        answer_style: `result` trains on the bare result and `solution` on a written one: the set's own if it
            has one apart from the rationale, else a sentence that boxes the result. `working` also takes the set's
            own, and else the rationale's true equations. By default, the set's own or else the bare result.
        max_rows: Takes only the first rows, and fetches no others.
        redraw_up_to: A smaller set is repeated as often as fits in this many rows, with a row's numbers drawn anew
            each time where its steps are equations.
        exclude: A test set. Rows are left out if their question is one of its own, with the numbers in any order.
    """

    path: str
    name: str | None = None
    split: str = "train"
    columns: Columns | None = None
    answer_style: str | None = None
    max_rows: Count | None = None
    redraw_up_to: Annotated[int, whole(1, MAX_REDRAWN_ROWS)] | None = None
    exclude: str | None = None

    def __post_init__(self) -> None:
        check_fields(self)


Reader = Callable[[Table, TraceSource], Dataset]
Parts = list[tuple[TraceSource, Dataset]]


def load_traces(*sources: str | dict[str, Any], **defaults: Any) -> Dataset:
    """Loads and joins data sets. A source is a path or `TraceSource` fields; `defaults` fill in what it leaves out."""
    return join(read_sources(sources, defaults, read_traces))


def read_traces(table: Table, source: TraceSource) -> Dataset:
    return to_traces(table, source.columns, source.answer_style, source.path)


def read_sources(sources: Iterable[str | dict[str, Any]], defaults: dict[str, Any], read: Reader) -> Parts:
    parts = []
    for given in sources:
        fields = {**defaults, **(given if isinstance(given, dict) else {"path": str(given)})}
        require_known(fields, TraceSource.__dataclass_fields__)
        if "path" not in fields:
            raise ValueError(f"The data set {given} needs a `path`.")
        source = TraceSource(**fields)
        parts.append((source, read(_load(source), source)))
    return parts


def join(parts: Parts) -> Dataset:
    """The sets as one, each after its `redraw_up_to` and its `exclude`."""
    return concatenate_datasets([_without_test(_redrawn(rows, source), source) for source, rows in parts])


def hold_out(parts: Parts, share: float) -> tuple[Parts, Parts]:
    """Training and validation rows. Questions that differ only in their numbers stay on one side.

    Where nearly all share a few wordings, as generated ones do, only a question's own repeats stay with it.
    """
    questions = [list(map(question_text, rows["prompt"][:])) for _, rows in parts]
    total = sum(map(len, questions))
    wanted = min(max(round(share * total), MIN_HELD_OUT), MAX_HELD_OUT, total // 2)
    for key in (_wording, _problem_key):
        keys = [list(map(key, part)) for part in questions]
        held, count = _fitting_groups(Counter(itertools.chain(*keys)), wanted)
        if count > wanted / 2:
            break
    if not count:
        raise ValueError("The data has too few different questions to hold any out: set `hold_out` to 0.")
    training, validation = [], []
    for (source, rows), part in zip(parts, keys, strict=True):
        training.append((source, rows.select([n for n, group in enumerate(part) if group not in held])))
        unrepeated = dataclasses.replace(source, redraw_up_to=None)
        validation.append((unrepeated, rows.select([n for n, group in enumerate(part) if group in held])))
    return training, validation


def _fitting_groups(sizes: Counter[str], room: int) -> tuple[set[str], int]:
    """Groups in the order of their hashes, as long as they fit, and the number of their rows."""
    chosen, count = set(), 0
    for group in sorted(sizes, key=lambda group: zlib.crc32(group.encode())):
        if count + sizes[group] <= room:
            chosen.add(group)
            count += sizes[group]
    return chosen, count


def _redrawn(rows: Dataset, source: TraceSource) -> Dataset:
    if source.redraw_up_to is not None and "rationale" not in rows.column_names:
        raise ValueError("`redraw_up_to` works a rationale again, and this method reads none.")
    if source.redraw_up_to is None or not 0 < len(rows) <= source.redraw_up_to // 2:
        return rows
    return redraw_numbers(rows, source.redraw_up_to // len(rows) - 1)


def _without_test(rows: Dataset, source: TraceSource) -> Dataset:
    if source.exclude is None:
        return rows
    test = _load(TraceSource(source.exclude, split="test"))
    try:
        reader = TraceReader(test, source.columns, source.exclude)
    except ValueError:  # a public test set need not have the columns of the user's own file
        reader = TraceReader(test, None, source.exclude)
    questions = BadRows().usable(source.exclude, test, reader.question)
    return without_questions(rows, (question for _, question in questions))


def without_questions(rows: Dataset, questions: Iterable[str]) -> Dataset:
    """The rows whose question is none of these, with its numbers in any order."""
    excluded = set(map(_problem_key, map(question_text, questions)))
    keys = map(_problem_key, map(question_text, rows["prompt"][:]))
    return rows.select([n for n, key in enumerate(keys) if key not in excluded])


def _wording(question: str) -> str:
    return NUMBER.sub("#", "".join(question.lower().split()))


def _problem_key(question: str) -> str:
    return " ".join([_wording(question), *sorted(NUMBER.findall(question))])


def _load(source: TraceSource) -> Table:
    if source.path in GENERATORS:
        return GENERATORS[source.path](source.split, source.max_rows)
    return open_table(source.path, source.split, source.name, source.max_rows)
