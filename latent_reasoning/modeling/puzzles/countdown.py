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
PADDING = re.compile("(?<![0-9])0+(?=[0-9])")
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
        return answer == _unpadded(answer) and not any(_faults(puzzle, answer))

    def wrong_cells(self, puzzle: str, answer: str) -> dict[int, str]:
        return {cell: cause for cells, cause in _faults(puzzle, answer) for cell in cells}

    def lines(self, answer: str) -> list[list[int]]:
        padding = {cell for zeros in PADDING.finditer(answer) for cell in range(*zeros.span())}
        return [[cell for cell in range(*step.span()) if cell not in padding] for step in re.finditer("[^,]+", answer)]

    def title(self, puzzle: str) -> str:
        *numbers, last, target = puzzle.split(",")
        return f"Countdown: make {target} from {', '.join(numbers)} and {last}"

    def size_name(self, puzzle: str) -> str:
        return f"{puzzle.count(',')} numbers"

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
    return PADDING.sub("", text)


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


def _faults(puzzle: str, answer: str) -> Iterator[tuple[range, str]]:
    """The characters of each wrong step, and the cause. Later steps are judged as if its result were right."""
    *at_hand, target = _numbers(puzzle)
    end, is_sound = -1, True
    for written in answer.split(","):
        start, end = end + 1, end + 1 + len(written)
        if step := re.fullmatch(r"([0-9]{1,41})([-+*/])([0-9]{1,41})=([0-9]{1,83})", _unpadded(written)):
            cause = _take_step(at_hand, int(step[1]), step[2], int(step[3]), int(step[4]))
        else:
            cause = "is not a step such as 86+28=114"
        if cause:
            is_sound = False
            yield range(start, max(end, start + 1)), cause
    if is_sound and at_hand != [target]:
        yield range(answer.rindex("=") + 1, end), f"leaves {', '.join(map(str, at_hand))}, and not {target} alone"


def _take_step(at_hand: list[int], a: int, sign: str, b: int, result: int) -> str:
    """Puts the result in place of its two numbers, and says what is wrong with the step, if anything."""
    causes = []
    right = next((made[-1] for made in _steps(a, b) if made[:3] == (a, sign, b)), None)
    if right is None:
        causes.append(f"{a}{sign}{b} is {'negative' if sign == '-' else 'not a whole number'}")
    elif right != result:
        causes.append(f"{a}{sign}{b} is {right}, not {result}")
    for number in (a, b):
        if number in at_hand:
            at_hand.remove(number)
        else:
            causes.append(f"{number} is not at hand")
    at_hand.append(result)
    return "; ".join(causes)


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
