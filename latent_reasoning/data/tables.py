"""Opens a table: a Hub id, a folder or a file. `datasets` is slow to import, so text files do without it."""

import hashlib
import itertools
import re
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from latent_reasoning.data.bad_rows import PLACE, REASON, Row
from latent_reasoning.data.table_rows import (
    KNOWN_COLUMNS,
    WORKED_LINE,
    Numbered,
    column_name,
    csv_rows,
    find_header,
    first_lines,
    json_rows,
    worked_rows,
)

if TYPE_CHECKING:
    from datasets import Dataset

SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".txt", ".parquet")
MAX_CSV_COLUMNS = 1024
ROWS_FOR_COLUMNS = 1000

Table: TypeAlias = "FileRows | Dataset"


class FileRows:
    """A text file's rows, read as they are needed. Each has its PLACE, and all the columns of the first rows.

    Numbers stay the strings that were written, so leading zeros and long digit strings survive, and one column can hold
    both `18` and `"1/2"`. Only a file of the kind that spreadsheets save has a `delimiter`.
    """

    def __init__(self, path: Path, read: Callable[[Path], Numbered], limit: int | None, delimiter: str = "") -> None:
        self.read: Callable[[], Numbered] = partial(read, path)
        self.limit, self.delimiter = limit, delimiter
        if not path.is_file():  # a pipe gives its rows only once
            self.read = partial(iter, list(itertools.islice(read(path), limit)))
        if not (first := list(itertools.islice(self.read(), min(limit or ROWS_FOR_COLUMNS, ROWS_FOR_COLUMNS)))):
            raise ValueError(f"Cannot read {path}: it has no rows.")
        self.column_names = list(dict.fromkeys(name for _, row in first for name in row if name not in (PLACE, REASON)))
        if not self.column_names and REASON in first[0][1]:
            raise ValueError(f"Cannot read {path}: line {first[0][0]} {first[0][1][REASON]}.")

    def __iter__(self) -> Iterator[Row]:
        empty = dict.fromkeys(self.column_names)
        for number, (line, row) in enumerate(itertools.islice(self.read(), self.limit), start=1):
            yield empty | {PLACE: f"line {line}" if REASON in row else f"line {line}, data row {number}"} | row


def open_table(
    source: str | Path,
    split: str = "train",
    name: str | None = None,
    limit: int | None = None,
    keep_spaces: bool = False,
) -> Table:
    """The first `limit` rows, and no more is fetched. `split` and `name` apply to Hub ids and folders.

    The `column_names` come in lower case, with underscores for spaces.
    """
    path = Path(source)
    suffix = path.suffix.lower()
    if path.is_dir() or not (path.exists() or suffix in SUFFIXES):
        return _plainly_named(_load_repository(str(source), name, split, limit))
    if not path.exists():
        raise FileNotFoundError(f"There is no file {source}.")
    if suffix not in SUFFIXES:
        raise ValueError(f"{source}: cannot read `{suffix}` files; use {', '.join(SUFFIXES)}.")
    if suffix == ".parquet":
        return _plainly_named(_load_parquet(path, limit))
    if suffix in (".json", ".jsonl"):
        return FileRows(path, json_rows, limit)
    if suffix == ".txt" and not is_text_table(path):
        raise ValueError(f"{source} has neither a header of known columns nor lines of `question||steps #### answer`.")
    if suffix == ".txt" and _is_worked(path):
        return FileRows(path, worked_rows, limit)
    header = find_header(path)
    return FileRows(path, partial(csv_rows, header=header, keep_spaces=keep_spaces), limit, header.delimiter)


def is_text_table(path: Path) -> bool:
    """Spreadsheets also save a table as `.txt`, which its header tells from a list of inputs."""
    names = find_header(path).names
    return _is_worked(path) or (len(names) > 1 and max(map(len, names)) <= 40 and not KNOWN_COLUMNS.isdisjoint(names))


def _is_worked(path: Path) -> bool:
    return any(map(WORKED_LINE.match, first_lines(path)))


def _plainly_named(table: "Dataset") -> "Dataset":
    return table.rename_columns({c: column_name(c) for c in table.column_names if c != column_name(c)})


def _load_parquet(path: Path, limit: int | None) -> "Dataset":
    import pyarrow.dataset
    from datasets import Dataset

    return Dataset(pyarrow.dataset.dataset(path).head(limit)) if limit else Dataset.from_parquet(str(path))


def _load_repository(source: str, name: str | None, split: str, limit: int | None) -> "Dataset":
    from datasets import exceptions

    try:
        if limit and re.fullmatch(r"[\w.]+", split):  # a stream knows no `train[:10%]`
            return _first_rows(source, name, split, limit)
        table = _load_dataset(source, name, split, streaming=False)
    except exceptions.DatasetGenerationError as error:
        raise ValueError(f"Cannot read the files of {source} as one table: {error.__cause__ or error}") from None
    return table.take(min(limit, len(table))) if limit else table


def _first_rows(source: str, name: str | None, split: str, limit: int) -> "Dataset":
    """They are streamed into the cache, as they may not fit in memory, and a run may go on without a network."""
    from datasets import Dataset, config
    from datasets.arrow_writer import ArrowWriter

    key = hashlib.sha256(repr((source, name, split, limit)).encode()).hexdigest()[:32]
    file = Path(config.HF_DATASETS_CACHE, "latent_reasoning", "first_rows", f"{key}.arrow")
    try:
        stream = _load_dataset(source, name, split, streaming=True)
    except ConnectionError:
        if not file.exists():
            raise
        return Dataset.from_file(str(file))
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent) as scratch:  # other processes may be at the same file
        with ArrowWriter(path=str(draft := Path(scratch, file.name)), features=stream.features) as writer:
            # `take` would fetch one file more.
            for row in itertools.islice(stream.decode(False) if stream.features else stream, limit):
                writer.write(row)
            writer.finalize()
        draft.replace(file)
    return Dataset.from_file(str(file))


def _load_dataset(source: str, name: str | None, split: str, streaming: bool) -> Any:
    """CSV cells stay text unless the card declares their types: read as a number, an 81-digit Sudoku overflows."""
    from datasets import load_dataset, load_dataset_builder

    builder = load_dataset_builder(source, name)
    is_untyped_csv = builder.name == "csv" and builder.info.features is None
    options = {"converters": dict.fromkeys(range(MAX_CSV_COLUMNS), str)} if is_untyped_csv else {}
    return load_dataset(source, name, split=split, streaming=streaming, **options)
