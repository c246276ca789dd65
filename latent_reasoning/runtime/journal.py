"""The store behind every evaluation that can be killed and continued."""

import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from latent_reasoning.runtime.failures import writing
from latent_reasoning.runtime.folders import replacing


class Journal:
    """JSON lines that are only added to. An entry is `size` lines, and counts once the last of them has its end."""

    def __init__(self, file: Path, size: int = 1) -> None:
        self.file, self.size = file, size

    def open(self) -> "Journal":
        """Creates the file, or drops the entry that a kill cut off. Call it, under the folder's lock, before adding."""
        with self.file.open("ab") as file:
            file.truncate(sum(len(line) for lines in self._whole_entries() for line in lines))
        return self

    def __iter__(self) -> Iterator[list[Any]]:
        for number, lines in enumerate(self._whole_entries(), start=1):
            try:
                entry = list(map(json.loads, lines))
            except ValueError:
                raise ValueError(f"{self.file} is damaged near line {number * self.size}.") from None
            yield entry

    def count(self) -> int:
        return sum(1 for _ in self._whole_entries())

    def append(self, values: Iterable[object]) -> None:
        with writing(self.file), self.file.open("ab") as file:
            file.write(b"".join(map(_line, values)))

    def replace(self, values: Iterable[object]) -> None:
        with replacing(self.file) as draft, draft.open("wb") as file:
            file.writelines(map(_line, values))

    def sort(self, field: str) -> None:
        """Orders the entries by this field of their first lines, and holds only one of them at a time."""
        keys = [entry[0][field] for entry in self]
        starts = itertools.accumulate((sum(map(len, lines)) for lines in self._whole_entries()), initial=0)
        with replacing(self.file) as draft, draft.open("wb") as new, self.file.open("rb") as old:
            for _, start in sorted(zip(keys, starts, strict=False)):
                old.seek(start)
                new.writelines(itertools.islice(old, self.size))

    def _whole_entries(self) -> Iterator[list[bytes]]:
        with self.file.open("rb") as file:
            while len(lines := list(itertools.islice(file, self.size))) == self.size and lines[-1].endswith(b"\n"):
                yield lines


def _line(value: object) -> bytes:
    return f"{json.dumps(value)}\n".encode()
