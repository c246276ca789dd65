"""What a spreadsheet does to a column of answers: local number formats, error values and a row of totals."""

import re
from collections.abc import Callable, Iterable

from latent_reasoning.modeling.thoughts.answer_text import normalize_answer
from latent_reasoning.modeling.thoughts.math_notation import as_latex

NO_VALUE = re.compile(r"(?i)#(?:[a-z/0]+[!?]|n/a)|n/a|nan")
ACCOUNTANTS_NEGATIVE = re.compile(r"\([\d.]+\)|\(\d+,\d{3}\.\d+\)|[\d.,]+-")
WITH_EXPONENT = re.compile(r"-?\d(?:\.\d+)?[eE][-+]\d{2,3}")  # as programs print a float; `2e-1` may be algebra
AMOUNT = re.compile(r"([-−$€£ ]*)(\d[\d.,\s]*\d)(\s?[^\d,.\\()]*)")  # a sign or a currency, a number and its unit
# The numbers that show which decimal sign a file has. `1,200` and `1.200` fit both, and `2,5` may be a list.
WITH_POINT = re.compile(r"0\.\d+|\d{4,}\.\d+|\d+\.(?!\d{3}$)\d+|\d{1,3}(,\d{3})+\.\d+|\d+(,\d+){2,}")
WITH_COMMA = re.compile(r"0,\d{3,}|\d{1,3}([.\s]\d{3})+,\d+|\d{1,3}(\.\d{3}){2,}")
DECIMAL_OR_LIST = re.compile(r"\d+,(?!\d{3}$)\d+")
DECIMAL_OR_GROUP = re.compile(r"\d+,\d{3}|[1-9]\d{0,2}\.\d{3}")


def decimal_sign(answers: Iterable[str], delimiter: str) -> str | None:
    """What a whole column of answers settles, if anything. Semicolons stand between cells where it is a comma."""
    numbers = {amount[2] for amount in map(AMOUNT.fullmatch, answers) if amount}
    has_point, has_comma, has_pair = (
        any(map(form.fullmatch, numbers)) for form in (WITH_POINT, WITH_COMMA, DECIMAL_OR_LIST)
    )
    if has_comma or (has_pair and delimiter == ";"):
        return None if has_point else ","
    return "." if has_point or (delimiter == "," and not has_pair) else None


def with_decimal_point(answer: str, sign_of_file: Callable[[], str | None]) -> str:
    """`0,125` as `0.125`. The file is asked for its decimal sign only if the answer depends on it."""
    amount = AMOUNT.fullmatch(answer)
    if not amount or not any(form.fullmatch(amount[2]) for form in (WITH_COMMA, DECIMAL_OR_LIST, DECIMAL_OR_GROUP)):
        return answer
    if sign_of_file() == ",":
        return amount[1] + re.sub(r"[.\s]", "", amount[2]).replace(",", ".") + amount[3]
    if sign_of_file() == "." and not WITH_COMMA.fullmatch(amount[2]):
        return answer
    raise ValueError(
        f"the answer `{answer}`, whose decimal sign is ambiguous (write numbers as `1200.5`, and lists as `2, 5`)"
    )


def require_value(answer: str, is_sheet: bool) -> None:
    if NO_VALUE.fullmatch(answer):
        raise ValueError(f"`{answer}` in place of an answer")
    if is_sheet and ACCOUNTANTS_NEGATIVE.fullmatch(answer):
        raise ValueError("an answer such as `(8)` or `8-`, which should be written `8` or `-8`")


def require_question(cell: str) -> None:
    if re.fullmatch(r"(?i)(?:grand |sub)?totals?:?|sum:?", cell):
        raise ValueError("a row of totals")


def without_number_format(answer: str) -> str:
    """`1.200E+03` and `1,200` are how a sheet shows 1200. Any other answer stays as it is."""
    plain = normalize_answer(as_latex(answer))
    return plain if re.fullmatch(r"[\d\s.,Ee+\u2212-]+", answer) and re.fullmatch(r"-?[\d.]+", plain) else answer
