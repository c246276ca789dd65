"""A built-in task: the last digit of a week's total.

It takes seven dependent steps, and only the last digit is asked for, so there is no rough answer to refine. The
working names any day to start on and goes round the week, which gives each problem seven valid orders.
"""

import random
import re

from datasets import Dataset

from latent_reasoning.tasks.splits import split_by, split_size

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
STORIES = (
    ("Mia found", "shells", "her"),
    ("Tom sold", "tickets", "his"),
    ("Ada read", "pages", "her"),
    ("Ben picked", "apples", "his"),
)
MAX_ROWS = 500_000  # about half of the smallest split


def generate_arithmetic(split: str = "train", num_rows: int | None = None) -> Dataset:
    """Distinct problems, with the columns `prompt`, `rationale` and `answer`.

    A problem's split follows from its seven counts, sorted, so no reordering of a test problem is ever trained on.
    """
    num_rows = split_size(split, num_rows, MAX_ROWS)
    rng = random.Random(f"{split} 0")
    rows: dict[tuple[int, ...], dict[str, str]] = {}
    while len(rows) < num_rows:
        counts = tuple(rng.choices(range(10), k=len(DAYS)))
        if split_by(bytes(sorted(counts))) == split:
            rows[counts] = {
                "prompt": _question(counts, *rng.choice(STORIES)),
                "rationale": _working(counts, first_day=rng.randrange(len(DAYS))),
                "answer": str(sum(counts) % 10),
            }
    return Dataset.from_list(list(rows.values()))


def is_correct_working(question: str, working: str) -> bool:
    """Whether `working` starts where it says and adds each day's count once, in any order, with every step right."""
    remaining = dict(zip(DAYS, map(int, re.findall(r"\d", question)), strict=True))
    total = 0
    plan, _, steps = working.strip().partition("\n")
    for line in steps.splitlines():
        day = line.partition(":")[0]
        if day not in remaining or line != _step(day, total, remaining[day]):
            return False
        total = (total + remaining.pop(day)) % 10
    return not remaining and plan == _plan(steps.partition(":")[0])


def _question(counts: tuple[int, ...], action: str, things: str, possessive: str) -> str:
    middle = "".join(f", on {day} {count}" for day, count in zip(DAYS[1:-1], counts[1:-1], strict=True))
    return (
        f"On Monday {action} {counts[0]} {things}{middle} and on Sunday {counts[-1]}. "
        f"What is the last digit of {possessive} total?"
    )


def _working(counts: tuple[int, ...], first_day: int) -> str:
    total, steps = 0, [_plan(DAYS[first_day])]
    for day in (*range(first_day, len(DAYS)), *range(first_day)):
        steps.append(_step(DAYS[day], total, counts[day]))
        total = (total + counts[day]) % 10
    return "\n".join(steps)


def _plan(day: str) -> str:
    return f"Start on {day}"


def _step(day: str, total: int, count: int) -> str:
    return f"{day}: ends in {(total + count) % 10} after adding {NUMBER_WORDS[count]}"
