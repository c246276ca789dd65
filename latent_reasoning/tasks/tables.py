"""Reads a table from a Hub id, a folder or a JSONL, JSON, CSV, TSV or Parquet file."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from datasets import Dataset, load_dataset, load_dataset_builder
from datasets.exceptions import DatasetGenerationError

DELIMITERS = ",;\t|"
CSV_CELL_LIMIT = 2**24
MAX_CSV_COLUMNS = 1024


def load_table(source: str | Path, split: str = "train", name: str | None = None) -> Dataset:
    """Column names come back in lower case, with underscores for spaces.

    Numbers in text files come back as the strings that were written, so leading zeros and long digit strings
    survive, and one column can hold both `18` and `"1/2"`. `split` and `name` apply to Hub ids and folders.
    """
    path = Path(source)
    suffix = path.suffix.lower()
    if path.is_dir() or not (path.exists() or suffix in (*READERS, ".parquet")):
        table = _load_repository(str(source), name, split)
    elif not path.exists():
        raise FileNotFoundError(f"There is no file {source}.")
    elif suffix == ".parquet":
        table = Dataset.from_parquet(str(path))
    elif suffix in READERS:
        return _read_text_table(path)
    else:
        raise ValueError(f"{source}: cannot read `{suffix}` files; use {', '.join(READERS)} or .parquet.")
    return table.rename_columns({c: column_name(c) for c in table.column_names if c != column_name(c)})


def column_name(header: str) -> str:
    return re.sub(r"\s+", "_", header.strip().lower())


def _load_repository(source: str, name: str | None, split: str) -> Dataset:
    """CSV cells stay text unless the card declares their types: read as a number, an 81-digit Sudoku overflows."""
    builder = load_dataset_builder(source, name)
    is_untyped_csv = builder.name == "csv" and builder.info.features is None
    options = {"converters": dict.fromkeys(range(MAX_CSV_COLUMNS), str)} if is_untyped_csv else {}
    try:
        return load_dataset(source, name, split=split, **options)
    except DatasetGenerationError as error:
        raise ValueError(f"Cannot read the files of {source} as one table: {error.__cause__ or error}") from None


def _read_text_table(path: Path) -> Dataset:
    try:
        with path.open(encoding="utf-8-sig", newline=None) as file:
            rows = [{column_name(k): v for k, v in row.items()} for row in READERS[path.suffix.lower()](file)]
        if not rows:
            raise ValueError("it has no rows")
        columns = dict.fromkeys(column for row in rows for column in row)
        return Dataset.from_dict({column: [row.get(column) for row in rows] for column in columns})
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text: save it as UTF-8.") from None
    except (ValueError, TypeError, csv.Error) as error:
        raise ValueError(f"Cannot read {path}: {error}") from None


def _json_rows(lines: Iterable[str]) -> Iterator[dict[str, Any]]:
    """Objects one after another, or in an array: .json and .jsonl files are each found in both forms."""
    text = "".join(lines)
    # pandas writes NaN for an empty cell.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
    next_value = re.compile(r"\S")
    end = 0
    while start := next_value.search(text, end):
        value, end = decoder.raw_decode(text, start.start())
        for row in value if isinstance(value, list) else [value]:
            if not isinstance(row, dict):
                line = text.count("\n", 0, start.start()) + 1
                raise ValueError(f"line {line} holds a {type(row).__name__} where an object was expected")
            yield row


def _csv_rows(file: Iterable[str]) -> Iterator[dict[str, Any]]:
    """The header is the first line with two filled cells, so a title above it is passed over."""
    lines = list(file)
    csv.field_size_limit(CSV_CELL_LIMIT)  # the default, 128 kB, is shorter than some reasoning traces
    start, delimiter = _find_header(lines)
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    header = [column_name(cell) for cell in next(reader, [])]
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise ValueError(f"the column `{repeated[0]}` appears twice")
    for cells in reader:
        if any(cell.strip() for cell in cells[len(header) :]):
            raise ValueError(
                f"line {start + reader.line_num} has {len(cells)} cells under {len(header)} headers; "
                f"put quotes around text that holds {delimiter!r}"
            )
        if any(cell.strip() for cell in cells):
            yield {name: cell.strip() for name, cell in zip(header, cells, strict=False) if name}


def _find_header(lines: list[str]) -> tuple[int, str]:
    def filled_cells(line: str, delimiter: str) -> int:
        return sum(bool(cell.strip()) for cell in next(csv.reader([line], delimiter=delimiter), []))

    filled = [number for number, line in enumerate(lines[:20]) if line.strip()]
    for number in filled:
        delimiter = max(DELIMITERS, key=lambda d: filled_cells(lines[number], d))
        cells = next(csv.reader([lines[number]], delimiter=delimiter, skipinitialspace=True))
        if filled_cells(lines[number], delimiter) > 1 and all(re.fullmatch(r"[\w .:()/-]{0,40}", c) for c in cells):
            return number, delimiter
    return (filled[0] if filled else 0), ","


READERS = {".jsonl": _json_rows, ".json": _json_rows, ".csv": _csv_rows, ".tsv": _csv_rows}
