"""Countdown as in Ye et al. (2025): `86,28,13,31,96` is the numbers and then the target.

`86+28=114,31-13=18,114-18=96` solves it: each number is used once, division is exact and nothing is negative.
"""

import itertools
import random
import re
from collections.abc import Iterator
from typing import NamedTuple

from latent_reasoning.modeling.core.options import require_int
from latent_reasoning.modeling.puzzles.puzzle import Example, Puzzle

NUMBERS, TARGETS = range(1, 100), range(10, 101)
MAX_NUMBERS = 6  # as on the television; the search takes 45 times as long with one more
# The targets of the published test sets with 3, 4 and 5 numbers. Generated data of any size leaves all of them out.
HELD_OUT = (
    {22, 24, 25, 30, 32, 50, 65, 67, 96} | {14, 39, 41, 57, 62, 81, 87, 89} | {43, 48, 51, 68, 73, 80, 92, 95, 98}
)
GENERATED_TARGETS = set(TARGETS) - HELD_OUT
STEP = "{}{}{}={}"
# As in `Target 96: 86 28 13 31`, `96 = 86,28,13,31` and `96, [86, 28, 13, 31]`.
TARGET_FIRST = re.compile(r"(?i)\W*(target|[0-9.]+[\s,;\"]*(numbers|[:=\[(]))")
MAX_RESULT = 9999  # of a generated step
WIDTH = 4  # the network's numbers have at least so many digits
PLAIN_SUMS_KEPT = 0.15  # many orders of steps make the same sum, so random steps favour sums
MAX_SEARCHED = 4  # a search of more numbers is too slow for endless data


class Term(NamedTuple):
    """A number at hand: the place of the first given number in it, and how it was made."""

    value: int
    place: int
    product: tuple["Term", str, "Term"] | None = None  # or a quotient
    summands: tuple[tuple[str, "Term"], ...] = ()  # each with its sign, and none a sum itself


class Countdown(Puzzle):
    """The checker is stricter than the published one, which does not ask where a step's numbers came from."""

    def parse(self, text: str) -> str:
        words = re.sub(r'(?i)[,;:=→\[\]()"]|->|\btarget\b|\bnumbers\b', " ", text).split()
        words = [word.removesuffix(".0") for word in words]
        if odd := [word for word in words if not re.fullmatch(r"[0-9]{1,6}", word)]:
            raise ValueError(f"A Countdown puzzle has whole numbers of up to six digits, and not {odd[0][:20]!r}.")
        if not 3 <= len(words) <= MAX_NUMBERS + 1:
            raise ValueError(
                f"A Countdown puzzle has 2 to {MAX_NUMBERS} numbers and then the target, as in 86,28,13,31,96. "
                f"This has {len(words)} in all."
            )
        if TARGET_FIRST.match(text):
            words = [*words[1:], words[0]]
        return ",".join(str(int(word)) for word in words)

    def parse_answer(self, text: str) -> str:
        return "".join(text.split())

    def to_network(self, text: str) -> str:
        """Each number has one width, so that with its sign it fills a patch. A puzzle's go from the largest down."""
        if re.fullmatch("[0-9]+(,[0-9]+)+", text):
            *numbers, target = _numbers(text)
            text = ",".join(map(str, [*sorted(numbers, reverse=True), target]))
        return re.sub("[0-9]+", lambda number: number[0].zfill(WIDTH), text)

    def from_network(self, text: str) -> str:
        return _unpadded(text)

    def is_solved(self, puzzle: str, answer: str) -> bool:
        *numbers, target = _numbers(puzzle)
        wrong, left = _follow(numbers, answer)
        return not wrong and left == [target] and answer == _unpadded(answer)

    def wrong_cells(self, puzzle: str, answer: str) -> dict[int, str]:
        *numbers, target = _numbers(puzzle)
        wrong, left = _follow(numbers, answer)
        if wrong or left == [target]:
            return wrong
        cause = f"leaves {', '.join(map(str, left))}, and not {target} alone"
        return dict.fromkeys(range(answer.rindex("=") + 1, len(answer)), cause)

    def solve(self, puzzle: str) -> str | None:
        *numbers, target = _numbers(puzzle)
        numbers.sort(reverse=True)
        return _plain_sum(numbers, target) or _search(numbers, target)

    def generate(self, size: int, rng: random.Random) -> Example:
        """Random steps on random numbers, until some end at a target.

        Where it is cheap, the answer is `solve`'s: a denoiser that is taught several for one puzzle blends them.
        """
        require_int("size", size, 2, MAX_NUMBERS)
        while True:
            numbers = sorted(rng.choices(NUMBERS, k=size), reverse=True)
            if term := _random_term(numbers, rng):
                puzzle = ",".join(map(str, [*numbers, term.value]))
                answer = self.solve(puzzle) if size <= MAX_SEARCHED else _plain_sum(numbers, term.value)
                return puzzle, answer or ",".join(_written(term))

    def purpose(self, answer_length: int | None) -> str:
        return "Countdown puzzles like those it was trained on: the numbers, then the target"


def _numbers(puzzle: str) -> list[int]:
    return [int(number) for number in puzzle.split(",")]


def _unpadded(text: str) -> str:
    return re.sub("(?<![0-9])0+(?=[0-9])", "", text)


def _steps(a: int, b: int) -> Iterator[tuple[int, str, int, int]]:
    """All that two numbers can make, as (left, sign, right, result)."""
    low, high = (a, b) if a < b else (b, a)
    yield from ((a, "+", b, a + b), (a, "*", b, a * b), (high, "-", low, high - low))
    if low and high % low == 0:
        yield high, "/", low, high // low
    elif high and not low:
        yield low, "/", high, 0


def _random_term(numbers: list[int], rng: random.Random) -> Term | None:
    values, made = list(numbers), []
    while len(values) > 1:
        i = int(rng.random() * len(values))
        a, j = values.pop(i), int(rng.random() * len(values))
        allowed = range(MAX_RESULT + 1) if len(values) > 1 else GENERATED_TARGETS
        if not (steps := [step for step in _steps(a, values.pop(j)) if step[-1] in allowed]):
            return None
        made.append((i, j, rng.choice(steps)))
        values.append(made[-1][-1][-1])
    if all(step[1] in "+-" for _, _, step in made) and rng.random() > PLAIN_SUMS_KEPT:
        return None
    terms = [Term(number, place) for place, number in enumerate(numbers)]
    for i, j, (left, sign, _, value) in made:
        first, second = sorted([terms.pop(i), terms.pop(j)], key=lambda term: term.place)
        if sign in "-/" and first.value != left:
            first, second = second, first
        terms.append(_joined(first, sign, second, value))
    return terms[0]


def _joined(a: Term, sign: str, b: Term, value: int) -> Term:
    if sign in "*/":
        return Term(value, min(a.place, b.place), product=(a, sign, b))
    right = (("+" if own == sign else "-", term) for own, term in b.summands or [("+", b)])
    return Term(value, min(a.place, b.place), summands=(*(a.summands or [("+", a)]), *right))


def _written(term: Term) -> list[str]:
    """A sum has one spelling, so a model need not choose: its terms join the total in the order of the numbers."""
    if term.product:
        a, sign, b = term.product
        return [*_written(a), *_written(b), f"{a.value}{sign}{b.value}={term.value}"]
    steps, total = [], 0
    for index, (sign, part) in enumerate(sorted(term.summands, key=lambda summand: summand[1].place)):
        before, total = abs(total), total + part.value if sign == "+" else total - part.value
        steps += _written(part)
        if index and abs(total) == before + part.value:
            steps.append(f"{before}+{part.value}={abs(total)}")
        elif index:
            steps.append(f"{max(before, part.value)}-{min(before, part.value)}={abs(total)}")
    return steps


def _plain_sum(numbers: list[int], target: int) -> str | None:
    """The first answer that only adds and takes away."""
    totals = [0]
    for number in numbers:
        totals = [total + signed for total in totals for signed in (number, -number)]
    if target not in totals:
        return None
    signs = list(itertools.product("+-", repeat=len(numbers)))[totals.index(target)]
    terms = (Term(number, place) for place, number in enumerate(numbers))
    return ",".join(_written(Term(target, 0, summands=tuple(zip(signs, terms, strict=True)))))


def _follow(numbers: list[int], answer: str) -> tuple[dict[int, str], list[int]]:
    """The characters of the first wrong step, if there is one, and the numbers that are left."""
    left, start = list(numbers), 0
    for written in answer.split(","):
        step, cause = _unpadded(written), "is not a step such as 86+28=114"
        if match := re.fullmatch(r"([0-9]{1,41})[-+*/]([0-9]{1,41})=[0-9]+", step):
            a, b = int(match[1]), int(match[2])
            right = {STEP.format(*made): made[-1] for made in _steps(a, b)}
            cause = "is wrong arithmetic" if step not in right else "uses a number that is not at hand"
            if step in right and min(left.count(a), left.count(b)) > (a == b):
                left.remove(a)
                left.remove(b)
                left.append(right[step])
                start += len(written) + 1
                continue
        return dict.fromkeys(range(start, start + max(1, len(written))), cause), left
    return {}, left


def _search(numbers: list[int], target: int) -> str | None:
    """The first answer in a fixed order. Products come last, as they make the largest numbers."""
    if len(numbers) == 2:
        return next((STEP.format(*step) for step in _steps(*numbers) if step[-1] == target), None)
    pairs = itertools.combinations(range(len(numbers)), 2)
    moves = [(i, j, step) for i, j in pairs for step in _steps(numbers[i], numbers[j])]
    for i, j, step in sorted(moves, key=lambda move: "-+/*".index(move[2][1])):
        if rest := _search([step[-1], *numbers[:i], *numbers[i + 1 : j], *numbers[j + 1 :]], target):
            return f"{STEP.format(*step)},{rest}"
    return None
