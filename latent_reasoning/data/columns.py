"""The user's say in which columns are read, and what they are told of it."""

import contextlib
import itertools
import re
from collections.abc import Callable, Collection, Iterator, Mapping

from latent_reasoning.data.bad_rows import PLACE, REASON, Row, log_once
from latent_reasoning.data.table_rows import column_name
from latent_reasoning.data.tables import Table
from latent_reasoning.modeling.core.options import require_known

Columns = Mapping[str, str | list[str]]  # for each role, a column or several to join

SHOWN_CHARACTERS = 300
SAMPLE_ROWS = 200
OF_THE_QUESTION = re.compile(
    r"(input|body|context|passage|story|scenario|table|premise|hypothesis|fact|theory|background|choice|option|opt?"
    r"|(answer_)?(choice|option))s?(_?[a-e\d])?|[b-d]"
)
ABOUT_THE_QUESTION = re.compile(
    r"answer|solution|response|reply|output|attempt|completion|generat|predict|rejected|reason|rational|expla|think"
    r"|thought|work|step|cot|hint|equation|formula|program|code|note|comment|remark|feedback|grade|source|origin|system"
    r"|meta|title|topic|subject|categor|type|standard|skill|licen|author|url"
)


def plain_row(row: Row) -> Row:
    """Under the names that layouts and `columns` are compared with. A user's own `Dataset` may have `Question`."""
    return {column_name(name): cell for name, cell in row.items() if name != PLACE}


def sample_rows(table: Table) -> list[Row]:
    return [plain_row(row) for row in itertools.islice(table, SAMPLE_ROWS) if not row.get(REASON)]


def chosen_columns(
    columns: Columns | None, roles: Collection[str], present: list[str], name: str
) -> dict[str, list[str]]:
    """The user's `columns`, checked, each as a list of names that are `present`."""
    if not isinstance(columns := columns or {}, Mapping):
        raise ValueError(f"`columns` must map {', '.join(roles)} to a column or a list of them, got {columns!r}.")
    require_known(columns, roles)
    listed = {role: names if isinstance(names, list | tuple) else [names] for role, names in columns.items()}
    for role, names in listed.items():
        if missing := [column for column in names or [""] if column_name(column) not in present]:
            raise ValueError(f"{name} has no column `{missing[0]}` for the {role}; it has {', '.join(present)}.")
    return {role: list(map(column_name, names)) for role, names in listed.items()}


def require_no_question_in(
    unused: list[str], sample: list[Row], prompt_of: Callable[[Row], str], used: list[str], name: str
) -> None:
    """A column may belong to the question by its name or, unless its name says what else it is, by its sentences."""
    for column in unused:
        texts = [str(row[column]) for row in sample if _adds_to_prompt(row, column, prompt_of)]
        are_sentences = sum(map(_is_sentence, set(texts))) > len(sample) / 2 and not ABOUT_THE_QUESTION.search(column)
        if are_sentences or (texts and OF_THE_QUESTION.fullmatch(column)):
            raise ValueError(
                f"{name} has a column `{column}` that may belong to the question, as in {texts[0][:80]!r}. Say so with "
                f"`columns`: {{prompt: [{', '.join([column, *used])}]}} joins it, in any order, and "
                f"{{prompt: [{', '.join(used)}]}} leaves it out."
            )


def _adds_to_prompt(row: Row, column: str, prompt_of: Callable[[Row], str]) -> bool:
    with contextlib.suppress(ValueError):
        return bool(row[column]) and "".join(str(row[column]).split()) not in "".join(prompt_of(row).split())
    return False


def _is_sentence(text: str) -> bool:
    words = re.findall(r"(?<!\S)[^\W\d_]{2,}[.,?!]?(?!\S)", text[:1000])
    is_unspaced = re.search("[。？！]", text)
    return bool(is_unspaced or (len(words) > 2 and (len(words) > 7 or re.search(r"\d|[.?!:]$", text))))


def announce(name: str, sample: list[Row], sources: dict[str, list[str]], use: Callable[[Row], Row]) -> None:
    """Says where each role came from, with the first row that `use` takes. A table of just the roles needs no word."""
    if (example := next(_usable(sample, use), None)) is None:
        return
    example = {role: text for role, text in example.items() if sources[role]}
    unused = [column for column in sample[0] if not any(column in sources[role] for role in example)]
    if unused or any(sources[role] not in ([role], ["input"]) for role in example):
        heading = f"{name} is read as in this row" + (f", without {', '.join(unused)}:" if unused else ":")
        lines = (f"  {role} (from {' + '.join(sources[role])}): {_shortened(text)!r}" for role, text in example.items())
        log_once("\n".join([heading, *lines]))


def _usable(sample: list[Row], use: Callable[[Row], Row]) -> Iterator[Row]:
    for row in sample:
        with contextlib.suppress(ValueError):
            yield use(row)


def _shortened(text: object) -> str:
    text, half = str(text), SHOWN_CHARACTERS // 2
    return text if len(text) <= SHOWN_CHARACTERS else f"{text[:half]} ... {text[-half:]}"
