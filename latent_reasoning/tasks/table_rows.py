"""The rows of a JSONL, JSON, CSV or TSV file, one at a time, each with its line. A bad row does not end the file."""

import csv
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

PLACE, FAULT = "_place", "_fault"  # in each row: where it stands, and why it could not be read
DELIMITERS = ",;\t|"
CSV_CELL_LIMIT = 2**24
HEADER_LINES = 20
# A line that names one of these is the header, whatever stands above it.
KNOWN_COLUMNS = {"answer", "input", "messages", "output", "problem", "prompt", "puzzle", "query", "question", "quizzes"}
# A line of JSON that starts so goes on with the object above it.
CONTINUATION = re.compile(r'[\s}\]]|"[^"]*"\s*:')

Numbered = Iterator[tuple[int, dict[str, Any]]]


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text: save it as UTF-8.") from None


def column_name(header: Any) -> str:
    return re.sub(r"\s+", "_", str(header).strip().lower())


def is_text_table(source: str | Path) -> bool:
    """Spreadsheets also save a table as `.txt`, which its header tells from a list of inputs."""
    path = Path(source)
    if path.suffix.lower() != ".txt" or not path.is_file():
        return path.suffix.lower() in READERS and not path.is_dir()
    with open_text(path) as file:
        headers = (_cells(line, _delimiter(line)) for line in itertools.islice(file, HEADER_LINES))
        return any(len(names) > 1 and _is_header(names) and KNOWN_COLUMNS.intersection(names) for names in headers)


def read_rows(path: Path) -> Iterator[dict[str, Any]]:
    """Numbers come back as the strings that were written. A row that cannot be read has only PLACE and FAULT."""
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    number = 0
    with open_text(path) as file:
        for number, (line, row) in enumerate(READERS.get(path.suffix.lower(), _csv_rows)(file), start=1):
            place = f"line {line}" if FAULT in row else f"line {line}, data row {number}"
            yield {**row, PLACE: place}
    if number == 0:
        raise ValueError(f"Cannot read {path}: it has no rows.")


def _json_rows(file: TextIO) -> Numbered:
    """Objects one after another, or in an array: .json and .jsonl files are each found in both forms."""
    start = 1
    lines: list[str] = []
    for number, line in enumerate(file, start=1):
        if lines and not CONTINUATION.match(line):
            yield from _json_values("".join(lines), start)
            lines = []
        if not lines and not line.strip():
            continue
        start = start if lines else number
        lines.append(line)
        if len(lines) == 1 and re.match(r"\s*\[\s*(\{|$)", line) and not line.rstrip().endswith("]"):
            lines += file  # an array's objects need not be indented
    yield from _json_values("".join(lines), start)


def _json_values(text: str, line: int) -> Numbered:
    # pandas writes NaN for an empty cell.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
    is_array = bool(re.match(r"\s*\[\s*[{\]]", text))
    next_value = re.compile(r"[^\s,\[\]]" if is_array else r"[^\s,]")
    counted = end = 0
    while found := next_value.search(text, end):
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, found.start())
        except (json.JSONDecodeError, RecursionError) as error:
            yield line, {FAULT: f"is not valid JSON: {getattr(error, 'msg', 'it is nested too deeply')}"}
            indent = text[text.rfind("\n", 0, counted) + 1 : counted]
            sibling = text.find(f"\n{indent}{{", counted) if not indent.strip() else -1
            end = len(text) if sibling < 0 else sibling
            continue
        if isinstance(value, dict):
            yield line, {column_name(name): cell for name, cell in value.items()}
        else:
            yield line, {FAULT: f"holds a {type(value).__name__} where an object was expected"}
    if is_array and not text.rstrip().endswith("]"):
        yield line + text.rstrip().count("\n", counted), {FAULT: "ends inside an array: the file is cut off"}


def _csv_rows(file: TextIO) -> Numbered:
    csv.field_size_limit(CSV_CELL_LIMIT)  # the default, 128 kB, is shorter than some reasoning traces
    head = list(itertools.islice(file, HEADER_LINES))
    start = _find_header(head)
    if start is None:
        return
    delimiter = _delimiter(head[start])
    header = _cells(head[start], delimiter)
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise ValueError(f"Cannot read {file.name}: the column `{repeated[0]}` appears twice.")
    for line, cells in _records(itertools.chain(head[start + 1 :], file), start + 2, delimiter):
        if isinstance(cells, csv.Error):
            yield line, {FAULT: f"has a quote that is not closed or not doubled ({cells})"}
        elif any(cells[len(header) :]):
            advice = f"put quotes around text that holds {delimiter!r}"
            yield line, {FAULT: f"has {len(cells)} cells under {len(header)} headers; {advice}"}
        elif any(cells) and not (cells[0].lower()[:1] == header[0][:1] and list(map(column_name, cells)) == header):
            yield line, {name: cell for name, cell in zip(header, cells, strict=False) if name}


def _records(lines: Iterator[str], line: int, delimiter: str) -> Iterator[tuple[int, list[str] | csv.Error]]:
    """After a stray quote, reading starts again on the next line, so that it does not swallow the rows below."""
    taken: list[str] = []
    put_back: list[str] = []

    def remaining() -> Iterable[str]:
        while text := put_back.pop() if put_back else next(lines, ""):
            taken.append(text)
            yield text

    while True:
        try:
            for cells in csv.reader(remaining(), delimiter=delimiter, skipinitialspace=True, strict=True):
                yield line, [_unwrapped(cell.strip()) for cell in cells]
                line += len(taken)
                taken.clear()
            return
        except csv.Error as error:
            yield line, error
            line += 1
            put_back += reversed(taken[1:])
            taken.clear()


def _unwrapped(cell: str) -> str:
    """`="007"` is how leading zeros are kept from a spreadsheet."""
    return cell[2:-1] if cell.startswith('="') and re.fullmatch(r'="[\d.]+"', cell) else cell


def _find_header(lines: list[str]) -> int | None:
    """The first line with a known column, or else with two short names, so that a title above it is passed over."""
    headers = {number: _cells(line, _delimiter(line)) for number, line in enumerate(lines) if line.strip()}
    headers = {number: names for number, names in headers.items() if any(names)}
    known = [n for n, names in headers.items() if KNOWN_COLUMNS.intersection(names) and _is_header(names)]
    wide = [n for n, names in headers.items() if sum(map(bool, names)) > 1 and _is_header(names)]
    # A title of one word, such as "Puzzle", may be a known column too.
    return next(iter([n for n in known if n in wide] or known or wide or headers), None)


def _is_header(names: list[str]) -> bool:
    return all(re.fullmatch(r"[\w.:()/#%?-]{0,40}", name) for name in names)


def _delimiter(line: str) -> str:
    return max(DELIMITERS, key=lambda d: (sum(map(bool, _cells(line, d))), d in line))


def _cells(line: str, delimiter: str) -> list[str]:
    return [
        column_name(cell) for cell in next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True))
    ]


READERS = {".jsonl": _json_rows, ".json": _json_rows, ".csv": _csv_rows, ".tsv": _csv_rows}
