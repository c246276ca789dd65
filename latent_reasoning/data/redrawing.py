"""More problems from a few: a question's numbers are drawn anew, and its equations are worked again."""

import ast
import operator
import random
import re
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache

from datasets import Dataset

NUMBER = re.compile(r"(\d+(?:[.,]\d+)*|\.\d+)")
EQUATION = re.compile(r"([-+*/().\d ]{3,80})= *(\d+)")
OPERATIONS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
ATTEMPTS = 300

Numbers = dict[str, str]  # a number as the trace writes it: what stands in its place


def redraw_numbers(traces: Dataset, redraws: int) -> Dataset:
    """The traces, and after them `redraws` copies of each with other numbers of as many digits.

    This needs a rationale of one true equation to a line, with whole results, that ends in the answer. The new
    results are whole too, and have at most three digits or as many as the trace's longest number. Any other row, or
    one that no draw suits, is repeated as it is.
    """
    rng = random.Random(0)
    rows = traces.to_list()
    redrawers = [_redrawer(row) for row in rows]
    return Dataset.from_list(rows + [redraw(rng) for _ in range(redraws) for redraw in redrawers], traces.features)


def _redrawer(row: dict[str, str]) -> Callable[[random.Random], dict[str, str]]:
    matches = [EQUATION.fullmatch(line.strip()) for line in row["rationale"].splitlines()]
    steps = [(match[1].strip(), match[2]) for match in matches if match]
    results = {result for _, result in steps}
    given = {number: number for number in NUMBER.findall(row["prompt"])}
    longest = max([3, *map(len, NUMBER.findall(row["rationale"]))])
    worked = _work(steps, given, longest) if len(steps) == len(matches) and row["answer"] in results else None
    if worked is None or any(old != new for old, new in worked.items()):
        return lambda rng: row
    # A number that is both given and computed could stand for either, so it stays. So do 0 and 1, and hundreds.
    free = sorted(n for n in given.keys() - results if re.fullmatch(r"[2-9]|[1-9]\d+(?<!00)", n))

    def redraw(rng: random.Random) -> dict[str, str]:
        for _ in range(ATTEMPTS):
            drawn = {n: str(rng.randrange(max(2, 10 ** (len(n) - 1)), 10 ** len(n))) for n in free}
            if (numbers := _work(steps, given | drawn, longest)) is not None:
                return {column: _replace(text, numbers) for column, text in row.items()}
        return row

    return redraw


def _work(steps: list[tuple[str, str]], given: Numbers, longest: int) -> Numbers | None:
    """`given` and the new results; or None if one is not a whole number that fits, or would stand for two values."""
    numbers = dict(given)
    for expression, result in steps:
        try:
            value = exact_value(_parse(expression), expression, numbers)
        except (SyntaxError, KeyError, ValueError, ZeroDivisionError):
            return None
        text = str(value)
        if not text.isdigit() or len(text) > longest or numbers.setdefault(result, text) != text:
            return None
    return numbers


@lru_cache(maxsize=64)
def _parse(expression: str) -> ast.expr:
    return ast.parse(expression, mode="eval").body


def exact_value(node: ast.expr, source: str, numbers: Numbers) -> Fraction:
    if isinstance(node, ast.BinOp):
        return OPERATIONS[type(node.op)](
            exact_value(node.left, source, numbers), exact_value(node.right, source, numbers)
        )
    text = source[node.col_offset : node.end_col_offset].replace(" ", "")
    return Fraction(numbers.get(text, text))


def _replace(text: str, numbers: Numbers) -> str:
    return NUMBER.sub(lambda match: numbers.get(match[0], match[0]), text)
