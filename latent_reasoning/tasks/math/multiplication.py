"""A built-in task: the product of two numbers, worked a column at a time from the units up.

Each line multiplies two digits and gives the column's total so far, which starts at the carry. For 47 * 36:

    7*6:042     the units: write 2, carry 4
    7*3:025
    4*6:049     the tens: write 9, carry 4
    4*3:016     the rest: 1692
"""

import random

from datasets import Dataset

from latent_reasoning.tasks.splits import split_by, split_size

MAX_ROWS = 2_000_000
SIGNS = ["*", " * ", "x", " x ", " X ", "×", " × ", " times "]
FRAMES = ["{}", "{} =", "{} = ?", "{}?", "What is {}?", "what's {}", "Calculate {}."]


def generate_multiplication(
    split: str = "train", num_rows: int | None = None, digits: tuple[int, int] = (4, 4)
) -> Dataset:
    """Problems with the columns `prompt`, `rationale` and `answer`. Short factors repeat in a large table.

    A problem's split follows from its two factors in either order.
    """
    num_rows = split_size(split, num_rows, MAX_ROWS)
    rng = random.Random(f"{split} {digits}")
    pairs: list[tuple[int, int]] = []
    while len(pairs) < num_rows:
        a, b = (rng.randrange(10 ** (n - 1), 10**n) for n in digits)
        if _split_of(a, b) == split:
            pairs.append((a, b))
    return Dataset.from_dict(
        {
            "prompt": [f"{a} * {b}" for a, b in pairs],
            "rationale": [_working(str(a), str(b)) for a, b in pairs],
            "answer": [str(a * b) for a, b in pairs],
        }
    )


def generate_typed_multiplication(split: str = "train", num_rows: int | None = None) -> Dataset:
    """Factors of one to four digits, in the spellings that people type. The working fills both up to four digits."""
    num_rows = split_size(split, num_rows, MAX_ROWS)
    rng, rows = random.Random(f"{split} typed"), list[dict[str, str]]()
    while len(rows) < num_rows:
        a, b = (rng.randrange(10 ** rng.choice([1, 2, 3, 3, 4, 4, 4])) for _ in range(2))
        if _split_of(a, b) == split:
            style = rng.choice(["", "", ","])
            prompt = rng.choice(FRAMES).format(f"{a:{style}}{rng.choice(SIGNS)}{b:{style}}")
            rows.append({"prompt": prompt, "rationale": _working(f"{a:04}", f"{b:04}"), "answer": str(a * b)})
    return Dataset.from_list(rows)


def _split_of(a: int, b: int) -> str:
    return split_by(f"{min(a, b)} {max(a, b)}".encode())


def _working(a: str, b: str) -> str:
    left, right = ([int(digit) for digit in reversed(n)] for n in (a, b))
    total, lines = 0, []
    for column in range(len(left) + len(right) - 1):
        total //= 10
        for place in range(max(0, column - len(right) + 1), min(column + 1, len(left))):
            total += left[place] * right[column - place]
            lines.append(f"{left[place]}*{right[column - place]}:{total:03}")
    return "\n".join(lines)
