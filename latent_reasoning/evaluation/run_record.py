"""An evaluation's folder: its settings, and its samples as they are produced, so that a killed run can continue."""

import itertools
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

RECORD_VERSION = 1
SETTINGS, SAMPLES, RESULTS, LOCK = "settings.json", "samples.jsonl", "results.json", ".lock"


class RunRecord:
    """`samples.jsonl` holds a line for each sample, problem after problem."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.settings = json.loads((folder / SETTINGS).read_text(encoding="utf-8"))
        if self.settings["format_version"] > RECORD_VERSION:
            raise ValueError(f"{folder} was written by a newer release. Upgrade latent-reasoning.")

    @classmethod
    def claim(cls, folder: Path, settings: dict[str, Any]) -> "RunRecord":
        """Starts a record, or reopens one that has these settings. A record cut off in mid-problem is trimmed."""
        settings = json.loads(json.dumps({"format_version": RECORD_VERSION, **settings}))
        samples = folder / SAMPLES
        if not samples.exists() or samples.stat().st_size == 0:
            (folder / SETTINGS).write_text(json.dumps(settings, indent=2), encoding="utf-8")
            samples.touch()
        record = cls(folder)
        if changed := sorted(n for n in {*settings, *record.settings} if settings.get(n) != record.settings.get(n)):
            raise ValueError(f"{folder} holds a run with other settings ({', '.join(changed)}). Choose another folder.")
        with samples.open("r+b") as file:
            file.truncate(sum(len(line) for lines in record._whole_problems() for line in lines))
        return record

    def problems(self) -> Iterator[list[dict[str, Any]]]:
        """The samples of each problem that is whole."""
        return (list(map(json.loads, lines)) for lines in self._whole_problems())

    def __len__(self) -> int:
        return sum(1 for _ in self._whole_problems())

    def append(self, samples: list[dict[str, Any]]) -> None:
        with (self.folder / SAMPLES).open("ab") as file:
            file.write(_as_lines(samples))

    def replace(self, batches: Iterable[list[dict[str, Any]]]) -> None:
        partial = self.folder / f"{SAMPLES}.partial"
        with partial.open("wb") as file:
            file.writelines(map(_as_lines, batches))
        partial.replace(self.folder / SAMPLES)

    def read_results(self) -> dict[str, Any]:
        file = self.folder / RESULTS
        return json.loads(file.read_text(encoding="utf-8")) if file.exists() else {}

    def write_results(self, results: dict[str, Any]) -> None:
        partial = self.folder / f"{RESULTS}.partial"
        partial.write_text(json.dumps(results, indent=2), encoding="utf-8")
        partial.replace(self.folder / RESULTS)

    def _whole_problems(self) -> Iterator[list[bytes]]:
        size = self.settings["num_samples"]
        with (self.folder / SAMPLES).open("rb") as file:
            while len(lines := list(itertools.islice(file, size))) == size and lines[-1].endswith(b"\n"):
                yield lines


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps a second live run out of the folder. The lock ends with its process, however that ends."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK).acquire(timeout=0)
    except Timeout:
        raise ValueError(f"Another evaluation is running in {folder}.") from None
    with lock:
        yield


def _as_lines(samples: list[dict[str, Any]]) -> bytes:
    return "".join(json.dumps(sample) + "\n" for sample in samples).encode()
