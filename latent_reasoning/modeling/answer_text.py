"""Finds the final answer in written text, in a form that equal answers share. Votes compare these strings."""

import re

TAIL_CHARACTERS = 10_000  # an answer stands near the end, and this bounds the time that a huge text can take
NUMBER = r"(?<![\w.])-?(?:\d{1,3}(?:(?:,|\\,|\{,\})\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d+)?(?:/\d+)?"
# A formula counts as one value, or `$\frac{1}{2}$` would end in the number 2. Two prices do not enclose a formula.
VALUE = re.compile(
    r"(?<!\\)\$(?!\s)([^$\n]*[^$\s\\])\$(?!\d)|\\[(\[](.+?)\\[)\]]|(-?\\[dt]?frac\{[^{}]*\}\{[^{}]*\})"
    rf"|({NUMBER})"
)
ANNOUNCEMENT = re.compile(r"(?:####|answer is\b:?|answer\**:)\**\s*(.+)", re.IGNORECASE)


def extract_answer(text: str) -> str:
    """The last box; else what follows `####` or "the answer is"; else a bare result; else the last value."""
    if (boxed := last_boxed(text)) is not None:
        return normalize_answer(boxed)
    text = text[-TAIL_CHARACTERS:].replace("\u2212", "-")
    announced = ANNOUNCEMENT.findall(text)
    result = announced[-1] if announced else text.strip()
    if re.fullmatch(r"[\d\s.,$()*/+×÷-]+=[^=]+", result):
        result = result.partition("=")[2].strip()
    is_prose = "\n" in result or re.search(r"(?<![\\\w])[^\W\d]{2,}\s|\s[^\W\d]{2,}", result)
    values = ["".join(groups) for groups in VALUE.findall(result)] if is_prose else []
    return normalize_answer(values[0 if announced else -1] if values else result)


def last_boxed(text: str) -> str | None:
    r"""What the last `\boxed` holds: None if there is none, and "" if it was cut off."""
    _, found, rest = text.rpartition("\\boxed")
    if not found:
        return None
    rest = rest.lstrip()
    if not rest.startswith("{"):
        return re.split(r"[\s$]", rest, maxsplit=1)[0]
    depth = 0
    for brace in re.finditer(r"\\.|[{}]", rest):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return rest[1 : brace.start()].strip()
    return ""


def normalize_answer(answer: str) -> str:
    """Drops dollar signs, bold marks and a final period, and writes `1,200.50` as `1200.5` and `18.0` as `18`."""
    answer = " ".join(re.sub(r"\\?\$", "", answer).split()).strip("* ").removesuffix(".").strip("* ")
    if re.fullmatch(r"-?\d{1,3}(,\d{3})+(\.\d+)?", answer):
        answer = answer.replace(",", "")
    if re.fullmatch(r"-?\d+\.\d+", answer):
        answer = answer.rstrip("0").removesuffix(".")
    return answer
