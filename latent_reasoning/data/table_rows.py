"""The rows of a text file, one at a time, each with its line. `csv` and `json` do the parsing, and repair nothing."""

import csv
import itertools
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from latent_reasoning.data.bad_rows import REASON
from latent_reasoning.pipelines.latent_reasoning_pipeline import INPUT_COLUMNS

CSV_CELL_LIMIT = 2**24
HEADER_LINES = 20
JSON_BLOCK = 2**16
OUTPUT_COLUMNS = ("output", "answer", "solution", "solutions", "target")
KNOWN_COLUMNS = {*INPUT_COLUMNS, *OUTPUT_COLUMNS, "instruction", "messages", "nums", "rationale"}
# The files of Deng et al. (2023, 2024): GSM8K-Aug, and multiplication.
WORKED_LINE = re.compile(r"(?P<question>(?:(?!\|\|).)+)\|\|(?P<steps>.*)####(?P<answer>.*)")
# Numbers stay as they were written. pandas writes NaN for an empty cell.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
NUMBER_OR_LETTER = re.compile(r"-?\d[\d.]*|[A-Z]")
BETWEEN_OBJECTS = re.compile(r"(?:[\s,\[\]]|```\w*)*")

Numbered = Iterator[tuple[int, dict[str, Any]]]  # a row that cannot be read has only a REASON


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text: save it as UTF-8.") from None


def read_lines(path: Path) -> Iterator[str]:
    """If the text was copied with the code fence around it, the fence's lines come back blank."""
    with open_text(path) as file:
        first = file.readline()
        for line in itertools.chain(filter(None, [first]), file):
            yield "\n" if first.startswith("```") and line.startswith("```") else line


def first_lines(path: Path) -> list[str]:
    """Enough to tell a file's form by, even if it is all on one line."""
    with open_text(path) as file:
        return file.read(2 * JSON_BLOCK).split("\n")[:HEADER_LINES]


def column_name(header: object) -> str:
    return "_".join(str(header).lower().split())


def find_header(path: Path) -> Header:
    """The first line, and the delimiter, that give the most known columns. What stands above it is a title."""
    candidates = [
        Header(number, delimiter, _names(line, delimiter))
        for number, line in enumerate(first_lines(path), start=1)
        for delimiter in ("\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|")
    ]

    def merit(header: Header) -> tuple[int, ...]:
        names = list(filter(None, header.names))
        return len(KNOWN_COLUMNS.intersection(names)) + (len(names) > 1), bool(names), -header.line, len(names)

    return max(candidates, key=merit)


def _names(line: str, delimiter: str) -> list[str]:
    return list(map(column_name, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))))


def csv_rows(path: Path, header: Header, keep_spaces: bool) -> Numbered:
    """`keep_spaces` is for boards, where the spaces at the ends of a cell may be squares."""
    if repeated := [name for name in header.names if name and header.names.count(name) > 1]:
        raise ValueError(f"Cannot read {path}: the column `{repeated[0]}` appears twice.")
    width = max((place for place, name in enumerate(header.names, start=1) if name), default=0)
    strip = not keep_spaces or f"{header.delimiter} " in first_lines(path)[header.line - 1]
    for line, written in _records(path, header, strip):
        cells = [cell.strip() if strip or cell.isspace() else cell for cell in written]
        if any(cells[width:]):
            advice = f"put quotes around text that holds {header.delimiter!r}"
            yield line, {REASON: f"has {len(cells)} cells under {width} headers; {advice}"}
        elif any(cells) and [column_name(cell[:100]) for cell in cells] != header.names:  # joined files repeat it
            yield line, {name: _unwrapped(cell) for name, cell in zip(header.names, cells, strict=False) if name}


def _records(path: Path, header: Header, strip: bool) -> Iterator[tuple[int, list[str]]]:
    """Past a stray quote nobody can say where a row begins, so it ends the reading."""
    csv.field_size_limit(CSV_CELL_LIMIT)  # the default, 128 kB, is shorter than some reasoning traces
    lines = itertools.islice(read_lines(path), header.line, None)
    reader, line = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=strip, strict=True), header.line + 1
    try:
        for cells in reader:
            if _are_several_rows(cells, header):
                raise csv.Error("it joins lines that are rows of their own")
            yield line, cells
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"Cannot read {path}: line {line} has a quote that is not closed or not doubled ({error})."
        ) from None


def _are_several_rows(cells: list[str], header: Header) -> bool:
    """A stray quote and a later inch mark make a valid cell. Its lines each have a row's cells, and numbers line up."""
    if len(lines := list(filter(None, header.delimiter.join(cells).split("\n")))) < 2:
        return False
    rows = [re.split(f"{re.escape(header.delimiter)}(?! )", line) for line in lines]
    are_whole = all(len(row) == len(header.names) > 1 for row in rows)
    return are_whole and any(all(map(NUMBER_OR_LETTER.fullmatch, column)) for column in zip(*rows, strict=True))


def _unwrapped(cell: str) -> str:
    """`="007"` is how leading zeros are kept from a spreadsheet."""
    return cell[2:-1] if cell.startswith('="') and re.fullmatch(r'="[\d.]+"', cell) else cell


def json_rows(path: Path) -> Numbered:
    """An object to a line, or else an array or indented objects: .json and .jsonl files are each found in all forms."""
    if re.match(r'(```\w*)?\s*(\[|\{\s*\n\s*")', "\n".join(first_lines(path))):
        yield from _json_document(path)
        return
    for number, line in enumerate(read_lines(path), start=1):
        try:
            if line.strip():
                yield number, _json_row(DECODER.decode(line.rstrip().removesuffix(",")))
        except (json.JSONDecodeError, RecursionError) as error:
            yield number, {REASON: _not_json(error)}


def _json_document(path: Path) -> Numbered:
    """Reads on only where an object does not end within the text at hand."""
    text, start, line, open_arrays = "", 0, 1, 0
    with open_text(path) as file:
        while True:
            gap = BETWEEN_OBJECTS.match(text, start)[0]  # type: ignore[index]
            start, line = start + len(gap), line + gap.count("\n")
            open_arrays += gap.count("[") - gap.count("]")
            try:
                value, end = DECODER.raw_decode(text, start)
            except (json.JSONDecodeError, RecursionError) as error:
                if more := file.read(max(JSON_BLOCK, len(text) - start)):
                    text, start = text[start:] + more, 0
                    continue
                if start == len(text) and not open_arrays:
                    return
                line += text.count("\n", start, getattr(error, "pos", start))
                raise ValueError(f"Cannot read {path}: line {line} {_not_json(error)}.") from None
            yield line, _json_row(value)
            start, line = end, line + text.count("\n", start, end)


def _json_row(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        return {REASON: f"holds a {type(value).__name__} where an object was expected"}
    return {column_name(name): cell for name, cell in value.items()}


def _not_json(error: Exception) -> str:
    return f"is not valid JSON: {getattr(error, 'msg', 'it is nested too deeply')}"


def worked_rows(path: Path) -> Numbered:
    for number, line in enumerate(read_lines(path), start=1):
        if parts := WORKED_LINE.match(line):
            yield number, _worked_row(**{name: part.strip() for name, part in parts.groupdict().items()})
        elif line.replace("|", "").strip():
            yield number, {REASON: "is not of the form `question||steps #### answer`"}


def _worked_row(question: str, steps: str, answer: str) -> dict[str, str]:
    """Bars at the very end are empty columns. Any other in the answer may start a column or belong to a formula."""
    answer = answer.rstrip("| ")
    if "|" in answer:
        return {REASON: r"has a `|` in its answer: remove the further column, or write a formula's bar as `\vert`"}
    return _in_reading_order({"question": question, "steps": steps, "answer": answer})


def _in_reading_order(row: dict[str, str]) -> dict[str, str]:
    """Multiplication is published digit by digit, the least significant first. The steps stay as they are."""
    if not re.fullmatch(r"(\d ){2,100}\*( \d){1,100}", row["question"]):
        return row
    a, b = (int(factor.replace(" ", "")[::-1]) for factor in row["question"].split("*"))
    if "".join(row["answer"].split())[::-1].lstrip("0") != str(a * b).lstrip("0"):
        return {REASON: "does not end in its product, with the least significant digits first"}
    return row | {"question": f"{a} * {b}", "answer": str(a * b)}
