"""Recognises a full disk and a lack of memory, which each library reports under a type of its own."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from torch import OutOfMemoryError

# safetensors and tokenizers quote the system's reason. `torch.save` drops it, and leaves only its own words.
NO_ROOM = re.compile(r"No space left on device|Disk quota exceeded|File too large|not enough space on the disk")
TORCH_FAILED = re.compile(r"(?:PytorchStreamWriter|unexpected pos \d+|iostream error).*")
NO_MEMORY = re.compile(r"can't allocate memory|cannot allocate memory|out of memory|not enough memory|bad_alloc", re.I)


class FullDisk(OSError):
    pass


@contextmanager
def writing(path: str | Path) -> Iterator[None]:
    """A write that fails for lack of room inside this names `path`, unless an inner one has named its own."""
    try:
        yield
    except Exception as error:
        if isinstance(error, FullDisk) or not (cause := NO_ROOM.search(str(error)) or TORCH_FAILED.search(str(error))):
            raise
        raise FullDisk(f"Could not write {path}: {cause[0]}. Is the disk full?") from error


def exhaustion(error: BaseException) -> str | None:
    """What to tell the user, if the machine ran out of memory or of disk space."""
    if isinstance(error, MemoryError | OutOfMemoryError) or (
        isinstance(error, RuntimeError) and NO_MEMORY.search(str(error))
    ):
        detail = str(error).partition("\n")[0]
        return f"Out of memory. Lower the batch size, the number of samples or the length. {detail}"
    if NO_ROOM.search(str(error)):
        return str(error)
    is_explained = isinstance(error, OSError | ValueError)
    return exhaustion(error.__cause__) if error.__cause__ and not is_explained else None
