"""The batches that a solver's evaluation has counted, so that a killed run does not answer them again."""

import hashlib
import json
from pathlib import Path
from typing import Any


class Journal:
    """A file with a line for each result, under a hash of all that decides it. Without a file, it keeps nothing."""

    def __init__(self, file: Path | None) -> None:
        self.file = file
        self.known: dict[str, Any] = {}
        if file is not None:
            with file.open("a+b") as opened:
                opened.seek(0)
                whole = [line for line in opened if line.endswith(b"\n")]
                opened.truncate(sum(map(len, whole)))
            self.known = dict(map(json.loads, whole))

    @staticmethod
    def key(*causes: Any) -> str:
        return hashlib.sha256(json.dumps(causes, default=str).encode()).hexdigest()[:32]

    def write(self, key: str, result: Any) -> None:
        if self.file is not None:
            with self.file.open("a", encoding="utf-8", newline="\n") as opened:
                opened.write(json.dumps([key, result]) + "\n")
