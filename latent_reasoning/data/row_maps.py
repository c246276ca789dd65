"""Maps over a table of training rows."""

import hashlib
import itertools
import os
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import datasets
import multiprocess
import pyarrow as pa
from datasets import Dataset, concatenate_datasets
from datasets.table import MemoryMappedTable

from latent_reasoning.data.bad_rows import PLACE, REASON, Row, drop_rows
from latent_reasoning.data.tables import Table

ROWS_AT_ONCE = 10_000
BYTES_PER_PROCESS = 2**24  # with less to do, a process does not repay its start
KEPT_MAPS = 4

Batch = dict[str, list]

_running: dict[int, Callable[[Batch], Batch]] = {}  # forked processes inherit these, so no model is pickled
_kept: dict[str, Dataset] = {}


def map_uncached(table: Dataset, function: Callable[[Batch], Batch], description: str, **options: Any) -> Dataset:
    """A batched `map`, on all cores, that is always run. To cache it, `datasets` would pickle any model in `function`.

    A table on disk may not fit in memory. Its result is in files named after their content, so a second run adds none.
    """
    options |= {"batched": True, "desc": description, "num_proc": _num_processes(table)}
    _running[id(function)], inherited = function, partial(_run_inherited, id(function))
    try:
        if not table.cache_files or len(table) == 0:
            return table.map(inherited, new_fingerprint=uuid.uuid4().hex, **options)
        folder = Path(datasets.config.HF_DATASETS_CACHE, "latent_reasoning", "mapped")
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            table.map(inherited, cache_file_name=str(Path(scratch, "draft.arrow")), new_fingerprint="draft", **options)
            return concatenate_datasets([_stored(draft, folder) for draft in sorted(Path(scratch).glob("*.arrow"))])
    finally:
        del _running[id(function)]


def map_once(table: Dataset, function: Callable[[Batch], Batch], description: str, causes: object) -> Dataset:
    """As `map_uncached`, for work that a later stage repeats: equal rows and `causes` get the earlier result."""
    digest = hashlib.sha256(repr(causes).encode())
    for batch in table.iter(ROWS_AT_ONCE):
        digest.update(repr(batch).encode())
    if (key := digest.hexdigest()) in _kept:
        return _kept.pop(key)
    if len(_kept) == KEPT_MAPS:
        del _kept[next(iter(_kept))]
    return _kept.setdefault(key, map_uncached(table, function, description))


def _run_inherited(key: int, batch: Batch) -> Batch:
    return _running[key](batch)


def _num_processes(table: Dataset) -> int | None:
    if sys.platform != "linux" or multiprocess.get_start_method() != "fork":
        return None
    cores = len(os.sched_getaffinity(0)) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    size = table.data.nbytes * len(table) // max(table.data.num_rows, 1)  # it may select only some of its data's rows
    return count if (count := min(cores, size // BYTES_PER_PROCESS, len(table))) > 1 else None


def _stored(draft: Path, folder: Path) -> Dataset:
    with draft.open("rb") as content:
        file = folder / f"{hashlib.file_digest(content, 'sha256').hexdigest()[:32]}.arrow"
    if not file.exists():
        draft.replace(file)
    return Dataset(MemoryMappedTable.from_file(str(file)), fingerprint=file.stem)


def convert_rows(table: Table, convert: Callable[[Row], Row], blank: Row, name: str, replaced: list[str]) -> Dataset:
    """Converts each row to the columns of `blank`, and drops those for which `convert` raises a `ValueError`.

    A `Dataset` also keeps its columns that are not `replaced`. A file's row that cannot be read is an error.
    """

    def converted(rows: Iterable[Row]) -> Batch:
        results = list(map(attempt, rows))
        return {column: [row[column] for row in results] for column in (*blank, REASON)}

    def attempt(row: Row) -> Row:
        if row.get(REASON):
            raise ValueError(f"Cannot read {name}: {row[PLACE]} {row[REASON]}.")
        try:
            return {**convert(row), REASON: ""}
        except ValueError as error:
            return {**blank, REASON: str(error)}

    def convert_batch(batch: Batch) -> Batch:
        return converted(dict(zip(batch, cells, strict=True)) for cells in zip(*batch.values(), strict=True))

    if isinstance(table, Dataset):
        mapped = map_uncached(table, convert_batch, "Reading rows", remove_columns=replaced, try_original_type=False)
        return drop_rows(mapped, name, table)
    rows, parts = iter(table), []
    while batch := list(itertools.islice(rows, ROWS_AT_ONCE)):
        parts.append(pa.table(converted(batch) | {PLACE: [row[PLACE] for row in batch]}))
    placed = Dataset(pa.concat_tables(parts, promote_options="permissive"), fingerprint=uuid.uuid4().hex)
    return drop_rows(placed.remove_columns(PLACE), name, placed)
