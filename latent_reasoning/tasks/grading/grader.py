"""Grades math answers: by their spelling where that decides, and else by Math-Verify."""

import itertools
import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from typing import NamedTuple

from latent_reasoning.modeling.thoughts.answer_text import TEXT, Written, find_answer, last_boxed, normalize_answer
from latent_reasoning.modeling.thoughts.math_notation import as_latex
from latent_reasoning.tasks.grading.grading_pool import NUM_WORKERS, WORKERS
from latent_reasoning.tasks.grading.units import CHANGE, SMALLER_PART, read_unit, split_unit, units_agree
from latent_reasoning.tasks.grading.word_answers import TRUTHS, announced_words, stated_choice, stated_truth

TIME_LIMIT = 10.0
MAX_ANSWER_CHARACTERS = 2000

MIXED_NUMBER = re.compile(r"(?<![\w.^_/])(\d+) (\d+)/(\d+)(?![\d.^/])")
GROUPED_NUMBER = r"-?\d{1,3}(?:[, ]\d{3})+(?:\.\d+)?"
CHOICE_LABEL = re.compile(r"(?:\\(?:text|math)[a-z]* ?\{ ?(?:\(([A-J])\)) ?\}|\(?([A-J])\) )\s*(?=[-\d\\$(.])")
DEGREES = re.compile(r"(?:\^\s*(?:\\circ|\{\\circ\})|°)(?:\s*(?:\\(?:text|mathrm)\{ ?)?([CF])\}?$)?")
POWER_OF_TEN = re.compile(r"(-?\d+(?:\.\d+)?)(?:[eE]|(?:\\times|\\cdot|[×*])10\^\{?)([-+]?\d{1,3})\}?")
CLOCK = re.compile(r"0?(\d\d?)((?::[0-5]\d)+)")


class Answer(NamedTuple):
    value: str
    unit: dict[str, set[str]]


def grade(gold: object, output: str) -> bool:
    """Whether the final answer in `output` is equal to `gold`: as mathematics, or as a choice, a yes or a no.

    It can be called from any thread. A comparison that takes more than ten seconds counts as wrong, and is not
    tried again.
    """
    text = "" if gold is None else str(gold)
    text = last_boxed(text) or text
    bare = tidy(text)
    if not bare:
        raise ValueError(f"The gold answer {gold!r} is empty.")
    if bare.lower() in TRUTHS:
        return stated_truth(output) == TRUTHS[bare.lower()]
    if letter := re.fullmatch(r"\(([a-j])\)|\(?([A-Ja-d])\)?", bare) or CHOICE_LABEL.match(text):
        if (choice := stated_choice(output)) is not None:
            return choice == "".join(letter.groups("")).lower()
    elif re.fullmatch(r"[A-Za-z ]{3,}", bare) and announced_words(output) == bare.casefold():
        return True
    found = find_answer(output)
    return _same(Written(text), found, (_currency(text), _currency(output)))


def grade_all(golds: Iterable[object], outputs: Iterable[str]) -> list[bool]:
    pairs = [(None if gold is None else str(gold), output) for gold, output in zip(golds, outputs, strict=True)]
    distinct = list(dict.fromkeys(pairs))
    with ThreadPoolExecutor(NUM_WORKERS) as threads:
        verdicts = dict(zip(distinct, threads.map(lambda pair: grade(*pair), distinct), strict=True))
    return [verdicts[pair] for pair in pairs]


def vote_together(first: str, second: str) -> bool:
    """Whether two answers are one. An answer that has overrun the time limit once is compared by its spelling."""
    short, long = sorted((first, second), key=len)  # an overrun is put down to the longer
    if len(long) > MAX_ANSWER_CHARACTERS or WORKERS.has_overrun(tidy(short)) or WORKERS.has_overrun(tidy(long)):
        return short == long
    return _same(Written(short), Written(long))


def tidy(answer: str) -> str:
    return _read(Written(answer)).value


def _same(gold: Written, answer: Written, currencies: tuple[str, str] = ("$", "$")) -> bool:
    if len(answer.value) > MAX_ANSWER_CHARACTERS:
        return False
    if any(re.fullmatch(r"\d+(, \d+)+", normalize_answer(side.value)) for side in (gold, answer)):
        gold, answer = (side._replace(value=side.value.replace(",", ", ")) for side in (gold, answer))  # both are lists
    left, right = _read(gold, currencies[0]), _read(answer, currencies[1])
    if not right.value or not units_agree(left.unit, right.unit):
        return False
    are_ratios = ":" in left.value and ":0" not in right.value
    if CLOCK.fullmatch(_spelling(left.value)) or (CLOCK.fullmatch(_spelling(right.value)) and not are_ratios):
        return bool(_clock_readings(left) & _clock_readings(right))
    pairs = itertools.product(_readings(left.value, right.value), _readings(right.value, left.value))
    return any(itertools.starmap(_equal, pairs))


def _equal(left: str, right: str) -> bool:
    if _spelling(left) == _spelling(right):  # this also serves the few answers that Math-Verify cannot parse
        return True
    if all(re.fullmatch(r"-?[1-9]\d*", side) for side in (left, right)):
        return False
    if re.fullmatch(r"[A-Za-z ]{4,}", left):  # a word: as a product of letters, "east" would equal "seat"
        return left.casefold() == right.casefold()
    if max(left.count(":"), right.count(":")) > 1:  # Math-Verify would divide through, and lose the order
        ratios = _ratios(left), _ratios(right)
        return len(ratios[0]) == len(ratios[1]) and all(map(_equal, *ratios))
    return not _joined_differently(left, right) and WORKERS.compare(left, right, TIME_LIMIT)


def _read(written: Written, currency: str = "$") -> Answer:
    """Sets the unit apart, and removes what is only typography: digit groups, leading zeros, and words in a list."""
    value = re.sub(r"(?<!\\)\\[,;:! ]|\\q?quad|~", " ", as_latex(written.value))
    if part := SMALLER_PART.match(written.after):
        value, written = value + part[0], written._replace(after="")
    value = SMALLER_PART.sub(lambda part: re.sub(",| and", "", part[0]), value)
    signs = currency if value.count("$") == 1 and re.search(r"\$ ?[\d.]", value) else ""
    value = normalize_answer(value)
    if wrapped := re.fullmatch(TEXT, value):
        value = wrapped[1].strip()
    if label := CHOICE_LABEL.match(value):
        value = value[label.end() :]
    value = re.sub(r"\s*(?:\\text\s*\{\s*per ?cent\s*\}|per ?cent\b|(?<!\\)%)", r"\\%", value)
    signs += "%" * ("%" in value) + "".join(f"°{scale}" for scale in DEGREES.findall(value)[-1:])
    value = DEGREES.sub("", value)
    if not re.search(r"[<>]|\\[lg]eq?\b", value):  # between inequalities, "and" and "or" differ
        value = re.sub(r",?\s*(?:\\text\s*\{\s*(?:and|or)\s*\}|(?<=\s)(?:and|or)\s(?!more|less|fewer))\s*", ", ", value)
    value, words = split_unit(value)
    value = re.sub(r"\^(-\d+)", r"^{\1}", MIXED_NUMBER.sub(r"\1\\frac{\2}{\3}", value))
    name, equals, number = value.rpartition("=")
    if re.fullmatch(GROUPED_NUMBER, number.strip()):
        value = name + equals + re.sub("[, ]", "", number)
    change = re.search(rf"{CHANGE}[* ]*$", written.before)
    unit = read_unit(change[1] if change else "") | read_unit(f"{signs} {words} {written.after}")
    return Answer(re.sub(r"^(-?)0+(?=\d+$)", r"\1", normalize_answer(value)), unit)


def _currency(text: str) -> str:
    """That of the last amount. `as_latex` writes them all as dollars."""
    return ["$", *re.findall(r"[$£€¥₹](?= ?\.?\d)", text)][-1]


def _readings(value: str, other: str) -> list[str]:
    """`45%` is 45 too, beside a number without the sign. `2e-1` is a power of ten, or else has Euler's number."""
    readings = [value, value.replace(r"\%", "").strip()] if "%" in value and "%" not in other else [value]
    if power := POWER_OF_TEN.fullmatch(_spelling(value)):
        readings.insert(0, f"{Decimal(f'{power[1]}e{power[2]}'):f}")
    return readings


def _clock_readings(answer: Answer) -> set[str]:
    """What may be a time is never reduced as a ratio is: 6:10 is not 3:05. `4 pm` is 4:00 and 16:00."""
    text, half = _spelling(answer.value), answer.unit.get("half of the day")
    text = re.sub(r"^\\frac\{(\d+)\}\{(\d+)\}$|^(\d+)/(\d+)$", r"\1\3:\2\4", text)
    if not (clock := CLOCK.fullmatch(f"{text}:00" if half and text.isdigit() else text)):
        return {text}
    hours = [int(clock[1]), *([int(clock[1]) % 12 + 12 * ("pm" in half)] if half else [])]
    return {f"{hour}{clock[2]}" for hour in hours}


def _ratios(ratio: str) -> list[str]:
    """Each term as a share of their sum."""
    terms = [f"({term.strip()})" for term in ratio.split(":")]
    return [rf"\frac{{{term}}}{{{'+'.join(terms)}}}" for term in terms]


def _joined_differently(left: str, right: str) -> bool:
    """Math-Verify reads "and" and "or" alike, as commas, and takes "3 or more" and "3, …" for 3."""
    hedges = [re.findall(r"(?<=\bor )(?:more|less|fewer)|dots", side) for side in (left, right)]
    words = [set(re.findall(r"\b(?:and|or)\b", side)) for side in (left, right)]
    return hedges[0] != hedges[1] or (all(words) and words[0] != words[1])


def _spelling(latex: str) -> str:
    plain = re.sub(r"\\(?:left|right|displaystyle)\b", "", re.sub(r"\\[dt]frac", r"\\frac", latex))
    return re.sub(r"(?<!\d) | (?!\d)", "", plain)
