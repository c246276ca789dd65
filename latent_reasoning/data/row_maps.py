"""Maps over a table of training rows."""

import hashlib
import itertools
import tempfile
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import datasets
import pyarrow as pa
from datasets import Dataset
from datasets.table import MemoryMappedTable

from latent_reasoning.data.bad_rows import PLACE, REASON, Row, drop_rows
from latent_reasoning.data.tables import Table

ROWS_AT_ONCE = 10_000


def map_uncached(table: Dataset, function: Callable[[dict], dict], description: str, **options: Any) -> Dataset:
    """A batched `map` that is always run. To cache it, `datasets` would pickle the function and any model in it.

    A table on disk may not fit in memory. Its result is a file named after its content, so a second run adds none.
    """
    options |= {"batched": True, "desc": description}
    if not table.cache_files or len(table) == 0:
        return table.map(function, new_fingerprint=uuid.uuid4().hex, **options)
    folder = Path(datasets.config.HF_DATASETS_CACHE, "latent_reasoning", "mapped")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        draft = Path(scratch, "draft.arrow")
        table.map(function, cache_file_name=str(draft), new_fingerprint="draft", **options)
        with draft.open("rb") as content:
            file = folder / f"{hashlib.file_digest(content, 'sha256').hexdigest()[:32]}.arrow"
        if not file.exists():
            draft.replace(file)
    return Dataset(MemoryMappedTable.from_file(str(file)), fingerprint=file.stem)


def convert_rows(table: Table, convert: Callable[[Row], Row], blank: Row, name: str, replaced: list[str]) -> Dataset:
    """Converts each row to the columns of `blank`, and drops those for which `convert` raises a `ValueError`.

    A `Dataset` also keeps its columns that are not `replaced`. A file's row that cannot be read is an error.
    """

    def converted(rows: Iterable[Row]) -> dict[str, list]:
        results = list(map(attempt, rows))
        return {column: [row[column] for row in results] for column in (*blank, REASON)}

    def attempt(row: Row) -> Row:
        if row.get(REASON):
            raise ValueError(f"Cannot read {name}: {row[PLACE]} {row[REASON]}.")
        try:
            return {**convert(row), REASON: ""}
        except ValueError as error:
            return {**blank, REASON: str(error)}

    def convert_batch(batch: dict[str, list]) -> dict[str, list]:
        return converted(dict(zip(batch, cells, strict=True)) for cells in zip(*batch.values(), strict=True))

    if isinstance(table, Dataset):
        mapped = map_uncached(table, convert_batch, "Reading rows", remove_columns=replaced, try_original_type=False)
        return drop_rows(mapped, name, table)
    rows, parts = iter(table), []
    while batch := list(itertools.islice(rows, ROWS_AT_ONCE)):
        parts.append(pa.table(converted(batch) | {PLACE: [row[PLACE] for row in batch]}))
    placed = Dataset(pa.concat_tables(parts, promote_options="permissive"), fingerprint=uuid.uuid4().hex)
    return drop_rows(placed.remove_columns(PLACE), name, placed)
