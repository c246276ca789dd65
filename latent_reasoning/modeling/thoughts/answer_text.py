"""Finds the final answer in written text, in a form that equal answers share. Votes compare these strings."""

import re
from decimal import Decimal
from typing import NamedTuple

from latent_reasoning.modeling.thoughts.math_notation import as_latex

TAIL_CHARACTERS = 10_000  # an answer stands near the end, and this bounds the time that a huge text can take
TEXT = r"\\(?:text|textbf|textrm|mathrm|mbox)\s*\{((?:[^{}]|\{[^{}]*\})*+)\}"
ANNOUNCEMENT = re.compile(r"(?i)(?:####(?!\s*[a-z])|answers? (?:is|are)\b:?|answer\**:|<answer>)[*\s]*")
# A sentence that checks the answer, and does not give it.
APPROVAL = re.compile(
    r"(?i)(?:answers? (?:is|are) (?:indeed )?(?:correct|valid|verified|confirmed|consistent|reasonable|right(?=[,:;]))"
    r"\b(?!: ?[^\s=]+(?:\n|$))|\b(?:check|verify|confirm)(?:ing)? (?:the|this|our|my) answer:)(?:[^.\n]|\.\d)*"
)
CLAUSE_END = re.compile(r"(?<=[\w)])[,;:]? (?:as(?! follows)|since|because)\b|(?<=[a-z]{2})[.!] |\n")
BOX = re.compile(r"\\(?:boxed|fbox|framebox)")
DENIAL = re.compile(r"(?i)\b(?:not?|none|never|wrong|incorrect|impossible|undefined|unknown)\b")
LABEL = re.compile(r"(?![^:]*\b(?:least|most|than)\b)[A-Za-z]{2}[A-Za-z' ]*(?::| is| are| has| have) *(?=[-\d\\(])")
PROSE = re.compile(r"\n|(?<![\\\w])[^\W\d]{2,}\s|\s[^\W\d]{2,}")

# A value is a whole run of mathematics, so that `4 - \sqrt{7}`, `x + 5`, `3 2/5` or `3 or 8` is never taken for one of
# its numbers.
FORMULA = r"(?<!\\)\$(?!\s)[^$\n]*[^$\s\\]\$(?!\d)|\\[(\[].+?\\[)\]]"  # two prices do not enclose a formula
REST_OF_TERM = r"(?:\{[^{}\n]*\}|(?!-[a-z]{2})[^\s.,;:!?*$—]|[.,:*](?=[\d(\\])|\*(?=[a-z]\b))*+"
START = r"(?<![\w^])(?<![\^_]\{)(?<![\^{]-)[-(\[|]{0,3}"
TERM = rf"(?:{FORMULA}|{START}(?:\\?\$)?(?:\.?\d|\\[a-zA-Z]|[√∛∜]){REST_OF_TERM})"
LETTER = rf"[-(|]{{0,3}}[a-z](?![a-z'’]|\.[a-z]){REST_OF_TERM}"
OPERATOR = r"(?: ?[-+*/×÷^=<>≤≥≠] ?| : (?=\d))"
JOINING_WORD = r"(?:,? (?:and|or)| (?:plus|times|mod|divided by|to the power of)) "
NUMBER_WORD = (
    r"(?:hundred|thousand|[mb]illion|dozen|squared|cubed|factorial|and a half|halves|thirds"
    r"|(?:four|fif|six|seven|eigh|nin|ten|hundred)ths)\b"
)
# A letter starts a value only as part of a formula. After a number it may be a unit, and `x =` only names the result.
FIRST = (
    rf"(?:{TERM}|(?<![/'’\\-])(?<!\d ){START}(?:[a-z]\|?|[A-Z]{{1,3}}(?= [+*/] ))"
    rf"(?:(?=[-+*/^(][\d({{\\]){REST_OF_TERM}|(?= ?[+^<>≤≥≠]| [-*/] )))"
)
VALUE = re.compile(
    rf"{FIRST}(?:{OPERATOR}(?:{TERM}|{LETTER})|{JOINING_WORD}{TERM}|, {TERM}(?:(?<=[)\]])|(?=[,.]|$| and | or ))"
    rf"|(?<![,.]\$) (?![(\[]){TERM}| (?![aghlms]){LETTER}"
    rf"| {NUMBER_WORD})*+"
)
CALCULATION = re.compile(r"^(?:[\d\s.,$()*/+×÷=^{}%-]|\\(?:times|cdot|div|[dt]?frac|sqrt|%))+=")


class Written(NamedTuple):
    """An answer as it was written, between the rest of its line. That may hold its unit."""

    value: str
    before: str = ""
    after: str = ""


def extract_answer(text: str) -> str:
    return normalize_answer(find_answer(text).value)


def without_thinking(text: str) -> str:
    """What stands inside `<think>` is no answer, even if the thinking never ends."""
    return re.split(r"<think(?:ing)?>", re.split(r"</think(?:ing)?>", text)[-1])[0]


def find_answer(text: str) -> Written:
    """The last box; else what follows the last `####` or "the answer is"; else a bare result; else the last value."""
    text = without_thinking(text)
    if (boxed := _last_boxes(text)) is not None:
        after = re.sub(r"^(?:\\\)|[ }$])*", " ", BOX.split(text)[-1].partition(f"{boxed}}}")[2][:TAIL_CHARACTERS])
        return Written(as_latex(boxed) if len(boxed) < TAIL_CHARACTERS else boxed, after=as_latex(after))
    text = re.sub(r"</answer>|\\end\{(?:align|eq)\w*\*?\}", "\n", text.strip()[-TAIL_CHARACTERS:])
    text = re.sub(r"__|`", "**", text)
    unannounced, *announced = ANNOUNCEMENT.split(APPROVAL.sub("", as_latex(text)).strip())
    if announced:
        found = _announced_value(next(filter(_states_an_answer, reversed(announced)), announced[-1]))
    else:
        found = (PROSE.search(unannounced) and _last_value(unannounced)) or Written(unannounced)
    return found._replace(value=_result_of(found.value))


def _last_boxes(text: str) -> str | None:
    r"""`\boxed{3} and \boxed{8}` is one answer, a list."""
    if not (last := last_boxed(text)):
        return last
    boxes = [last]
    for part in reversed(BOX.split(text[-TAIL_CHARACTERS:])[1:-1]):
        joined = re.fullmatch(r"\{(.*)\}\$? ?(?:,|,?\$? ?(?:and|or))[ $]*", part)
        if not joined or last_boxed("\\boxed" + part) != joined[1].strip():
            break
        boxes.insert(0, joined[1].strip())
    return ", ".join(dict.fromkeys(boxes))


def _states_an_answer(announced: str) -> bool:
    """As against a remark, such as "I hope this answer is helpful", which leaves an earlier answer standing."""
    clause = CLAUSE_END.split(announced, maxsplit=1)[0]
    head = re.split(r" (?:on|by|with|from|using|for|than|in)\b", clause)[0]  # "based on 9 rows" does not say 9
    return bool(clause and (not re.match("[a-z]{2}", clause) or VALUE.search(head) or DENIAL.search(clause)))


def _announced_value(announced: str) -> Written:
    clause = CLAUSE_END.split(announced, maxsplit=1)[0].strip()
    if not PROSE.search(clause) or DENIAL.match(clause):
        return Written(clause)
    if first := VALUE.search(clause):
        return _in_its_line(first)
    return _last_value(re.split(r"\n|[.!] ", announced + "\n", maxsplit=1)[1]) or Written(clause)


def _last_value(text: str) -> Written | None:
    """In the last line that has a value, the last bold one, or else the last."""
    for line in reversed(text.splitlines()):
        spans = [span.span(1) for span in re.finditer(r"\*\*(.+?):*\*\*(?!:)", line)]
        bold = [value for span in spans for value in VALUE.finditer(line, *span)]
        if values := list(VALUE.finditer(line)):
            is_heading = re.match(r"\W*\*\*[A-Za-z]", line)  # such as `**Step 2:**`
            return _in_its_line((bold if bold and not is_heading else values)[-1])
    return None


def _in_its_line(value: re.Match[str]) -> Written:
    return Written(value[0], value.string[: value.start()], value.string[value.end() :])


def _result_of(value: str) -> str:
    """Drops formula marks, a sentence's own punctuation, and a calculation that leads up to the result."""
    value = re.sub(r"\\[()\[\]]", "", value).rstrip("!* ")
    if len(re.findall(r"[(\[]", value)) != len(re.findall(r"[)\]]", value)):
        value = value.strip("()[]")
    return CALCULATION.sub("", value)


def last_boxed(text: str) -> str | None:
    r"""What the last `\boxed` or `\fbox` holds: None if there is none, and "" if it was cut off."""
    *before, rest = BOX.split(text)
    if not before:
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
    """Drops dollar signs, bold marks, a label and final punctuation, and writes `1,200.50` as `1200.5`."""
    answer = " ".join(re.sub(r"\\?\$|^ ?\\approx", "", answer).split()).lstrip("* ").rstrip("*.,;: ")
    unwrapped = re.sub(f"^{TEXT}", r"\1", answer).lstrip()
    if (label := LABEL.match(unwrapped)) and not DENIAL.search(label[0]):
        answer = unwrapped[label.end() :].rstrip("*.,;: ")
    if re.fullmatch(r"-?\d+(\.\d+)?(E[-+]?\d\d?|e[-+]?\d\d)|-?\d+\.\d+e[-+]?\d", answer):  # `2e-1` may mean Euler's e
        answer = f"{Decimal(answer):f}"
    if re.fullmatch(r"-?\d{1,3}(,\d{3})+(\.\d+)?", answer):
        answer = answer.replace(",", "")
    if re.fullmatch(r"-?\d+\.\d+", answer):
        answer = answer.rstrip("0").removesuffix(".")
    return answer
