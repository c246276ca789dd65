"""A short written solution, taken from a rationale: its true equations, without the words around them.

She has 3 boxes x 12 pens/box = 36 pens, and gives away half: 36 / 2 = $18.     3*12=36
                                                                                36/2=18
"""

import ast
import itertools
import re
from fractions import Fraction

from latent_reasoning.data.redrawing import exact_value

NUMBER = r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d*\.\d+|\d+"
OPERATOR = r"[+*×÷=()]|[-–−](?![^\W\d])|/(?! ?[^\W\d])|(?<![^\W\d])[xX](?= ?\$?[\d.(])"  # not `t-shirt` or `pens/box`
SYMBOL = re.compile(rf"(?:{NUMBER})%?|{OPERATOR}")
RESULT = re.compile(r"(?P<number>(- )?[\d.]+)( / \d+)?")
PLAIN = str.maketrans("×xX÷–−", "***/--", ",")
MARKUP = {
    r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}": r"(\1/\2)",
    r"\((\d+/\d+)\)(?=[^\w]*$)": r"\1",
    r"\\times|\\cdot": "*",
    r"\\div": "/",
    r"\*\*|\\(?=[%$])|\\[()\[\]]|[{}]": "",
}
MOST_SYMBOLS = 25  # on the left of an equation
MOST_EQUATIONS = 12


def short_solution(rationale: str, result: str) -> str:
    """The last equations, one to a line, and a sentence with the result unless they end in it."""
    found = [equation for line in rationale.splitlines() for equation in _equations(line)]
    lines = list(dict.fromkeys(found))[-MOST_EQUATIONS:]
    if not lines or not lines[-1].endswith(f"={result}"):
        lines.append(f"The answer is \\boxed{{{result}}}.")
    return "\n".join(lines)


def _equations(line: str) -> list[str]:
    for pattern, plain in MARKUP.items():
        line = re.sub(pattern, plain, line)
    symbols = [symbol.translate(PLAIN) for symbol in SYMBOL.findall(line)]
    symbols = [f"{float(symbol[:-1]) / 100:g}" if symbol.endswith("%") else symbol for symbol in symbols]
    equations: list[str] = []
    for place in (place for place, symbol in enumerate(symbols) if symbol == "="):
        if not (right := RESULT.match(" ".join(symbols[place + 1 : place + 5]))):
            continue
        results = [re.sub(r"\.0+$| ", "", text) for text in (right["number"], right[0])]
        lefts = (symbols[start:place] for start in range(max(place - MOST_SYMBOLS, 0), place - 2))
        pairs = itertools.product((left for left in lefts if left[0] != "+"), results)
        equations += itertools.islice((f"{''.join(a)}={b}" for a, b in pairs if _gives(a, b)), 1)
    return equations


def _gives(left: list[str], result: str) -> bool:
    try:
        source = " ".join(left)
        return exact_value(ast.parse(source, mode="eval").body, source, {}) == Fraction(result)
    except (SyntaxError, KeyError, ValueError, ZeroDivisionError):
        return False
