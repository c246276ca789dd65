"""What becomes of a row that cannot be used.

A row is bad if it has a REASON, which a reader or a map gave it, or if its use raises a `ValueError`. A job that goes
through rows one by one stops at it or reports it; a training set drops and counts it.
"""

import functools
import logging
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from latent_reasoning.runtime.processes import is_main_process

if TYPE_CHECKING:
    from datasets import Dataset

logger = logging.getLogger(__name__)

PLACE, REASON = "_place", "_reason"  # in a row: where it stands in its file, and why it cannot be used
SHOWN_PLACES, SHOWN_REASONS = 10, 5

Row = Mapping[str, Any]
T = TypeVar("T")


class BadRows:
    """Raises at the first bad row or, with `keep_going`, prints each one's place and cause, and collects these."""

    def __init__(self, keep_going: bool = False) -> None:
        self.keep_going = keep_going
        self.messages: list[str] = []

    def usable(self, origin: str, rows: Iterable[Row], use: Callable[[Row], T]) -> Iterator[tuple[str, T]]:
        """The place of each good row, and what `use` makes of it."""
        for number, row in enumerate(rows, start=1):
            place = row.get(PLACE) or f"row {number}"
            try:
                if row.get(REASON):
                    raise ValueError(f"It {row[REASON]}.")
                result = use(row)
            except ValueError as error:
                self._note(" ".join(f"{origin}, {place}: {error}".split()))
            else:
                yield place, result

    def _note(self, message: str) -> None:
        self.messages.append(message)
        if not self.keep_going:
            raise ValueError(message) from None
        if is_main_process():
            print(f"latent-reasoning: {message}", file=sys.stderr)


@functools.cache
def log_once(message: str) -> None:
    """A file is read more than once, and by every process. Warnings are the lowest level that shows by default."""
    if is_main_process():
        logger.warning(message)


def drop_rows(table: "Dataset", name: str, source: "Dataset | None" = None) -> "Dataset":
    """Removes the rows that have a REASON, and says how many there were for each.

    Given the `source` that the table was mapped from, as the user wrote it, it also says where they stand.
    """
    if len(table) == 0:
        raise ValueError(f"{name} has no rows.")
    reasons = table[REASON][:]
    counts = Counter(filter(None, reasons))
    table = table.remove_columns(REASON)
    if not counts:
        return table
    summary = ", ".join(f"{count} for {reason}" for reason, count in counts.most_common(SHOWN_REASONS))
    summary += ", and others" * (len(counts) > SHOWN_REASONS)
    if counts.total() == len(table):
        raise ValueError(f"No row of {name} can be trained on: dropped {summary}.")
    dropped = [index for index, reason in enumerate(reasons) if reason]
    where = "" if source is None else f" See {_places(source, dropped)}."
    logger.warning("Dropped %d of %d rows of %s: %s.%s", len(dropped), len(table), name, summary, where)
    return table.select([index for index, reason in enumerate(reasons) if not reason])


def _places(source: "Dataset", indices: list[int]) -> str:
    shown = (source[index].get(PLACE, f"row {index + 1}").partition(",")[0] for index in indices[:SHOWN_PLACES])
    return ", ".join(shown) + " and others" * (len(indices) > SHOWN_PLACES)
