"""The three splits of a generated task for thought models."""

import math
import zlib

from latent_reasoning.modeling.core.options import require_choice, require_int

DEFAULT_ROWS = {"train": 100_000, "validation": 500, "test": 1_000}


def split_size(split: str, num_rows: int | None, most: float = math.inf) -> int:
    require_choice("split", split, DEFAULT_ROWS)
    require_int("max_rows", size := DEFAULT_ROWS[split] if num_rows is None else num_rows, 1, most)
    return size


def split_by(key: bytes) -> str:
    """Problems with one `key` are in one split, so that none is both trained and tested on."""
    return {0: "test", 1: "validation"}.get(zlib.crc32(key) % 10, "train")
