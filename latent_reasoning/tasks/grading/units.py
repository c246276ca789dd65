"""The words that go with a value. One that is missing matches any, and one that is different never does."""

import itertools
import re

from latent_reasoning.modeling.thoughts.answer_text import NUMBER_WORD, TEXT


def _names(spellings: str) -> dict[str, str]:
    """Commas separate the meanings. Each spelling, and its plural, gives the first spelling of its meaning."""
    groups = [group.split() for group in spellings.split(",")]
    return {word + ending: group[0] for ending in ("s", "") for group in groups for word in group}


LENGTHS = _names(
    "mm millimeter millimetre, cm centimeter centimetre, m meter metre, km kilometer kilometre, inch inches, "
    "ft foot feet, yd yard, mi mile"
)
SHORT_TIMES = _names("ms millisecond, s sec second, min minute, h hr hour")
MEASURES = (
    LENGTHS
    | SHORT_TIMES
    | _names(
        "day, wk week, month, yr year, mg milligram, g gram, kg kilogram kilo, lb pound £, oz ounce, ton tonne, "
        "ml milliliter millilitre, l liter litre, gal gallon, qt quart, pint, cup, rad radian, kelvin, joule, newton, "
        "watt, volt, hz hertz, % percent percentage, ° deg degree celsius centigrade fahrenheit, "
        "$ dollar usd buck, cent, € euro eur, ¥ yen yuan, ₹ rupee, pence penny pennies"
    )
)
POWERS = _names("2 square sq, 3 cubic cu")
DIRECTIONS = _names(
    "up increase increased gain gained profit rise rose growth grow grew more higher, "
    "down decrease decreased loss lose lost fall fell drop dropped decline reduction reduced discount less fewer lower"
)
# Within each kind, the meanings exclude each other.
KINDS = {
    "scale": _names("celsius centigrade, fahrenheit"),
    "direction": DIRECTIONS,
    "bearing": _names("north, south, east, west, clockwise, counterclockwise anticlockwise"),
    "era": _names("bc bce, ad ce"),
    "half of the day": {"am": "am", "pm": "pm"},
}
SHORTHANDS = {
    r"\b([ap])\. ?m\b\.?": r"\1m",
    r"° ?c\b": " celsius",
    r"° ?f\b": " fahrenheit",
    r"\bmph\b": "mi/h",
    r"\bkm?ph\b": "km/h",
    r"\bper ?cent\b": "%",
    r"\bin\b(?! *[a-z\d])": "inch",
    r"\b(?:per|an?|each|every)\b": "/",
}
# In a sentence, these end the words that belong to a value.
FILLER = re.compile(
    r"of|in|on|at|to|for|and|or|is|are|was|were|has|have|will|that|which|than|from|by|with|as|the|so|if|it|after|before"
    r"|when|while|since|because|left|total|overall|altogether|now|here|there|today|too|units?|[a-z]+(?:[^il]ly|ally)"
    r"|remain\w*|needed|required"
)

POWER = r"(?:\^\{?[23]\}?)"
SHORT = "|".join(name for name in (*MEASURES, *POWERS, *KINDS["era"]) if name.isalpha() and 1 < len(name) < 4)
UNIT_WORD = rf"(?:[a-z]{{4,}}|{SHORT}|in|mph|kph|per|old|off|[ap]\.? ?m)(?:{POWER}?/[a-z]+)?"
UNIT = re.compile(
    rf"(?:\s*/?\s*{TEXT}|\s+{UNIT_WORD}|(?<=\d)(?:[ck]m|kg|ft|[ap]\.?m)|(?<=\d) (?-i:[ghmsL])(?:/[a-z]+)?){POWER}?$",
    re.IGNORECASE,
)
NOT_A_UNIT = re.compile(
    rf"{NUMBER_WORD}|hundred|thousand|illion|dozen|\b(?:not|plus|minus|half|below zero)\b"
    r"|or (?:more|less|fewer)|(?<![\^{])\d|\{\s*[^\Wghlms\d]\s*\}$",
    re.IGNORECASE,
)
MEASURE = "|".join(name for name in MEASURES if name.isalpha())
SMALLER_PART = re.compile(rf" (?:{MEASURE}),?(?: and)? \d+ (?:{MEASURE})\b")  # of "2 hours and 30 minutes"
CHANGE = rf"(?i)\b(?:an? )?({'|'.join(DIRECTIONS)}) (?:of|by) "  # as in "a loss of 5%"


def split_unit(answer: str) -> tuple[str, str]:
    """`5 km north` gives `5` and ` km north`."""
    value, change = answer, ""
    if found := re.match(CHANGE, value):
        value, change = value[found.end() :], f" {found[1]}"
    end = len(value)
    while (unit := UNIT.search(value[:end])) and not NOT_A_UNIT.search(unit[0]):
        if not re.search(r"\d|\\pi", value[: unit.start()]):
            break
        end = unit.start()
    return value[:end], value[end:] + change


def read_unit(text: str) -> dict[str, set[str]]:
    """What the words at the start of `text` say of a value, by kind."""
    text = re.sub(r"\\(?:text[a-z]*|mathrm|mbox|[,;! ])|[{}*~]", " ", text.lower())
    for shorthand, meaning in SHORTHANDS.items():
        text = re.sub(shorthand, meaning, text)
    signs = re.findall(r"[^\W\d]+|\^ *[23]|[^ -]", text)
    words = [word.lstrip("^ ") for word in itertools.takewhile(_belongs, signs)]
    unit = {kind: {names[word] for word in words if word in names} for kind, names in KINDS.items()}
    place = words.index("/") if "/" in words else len(words)
    measures, rates = ({MEASURES[word] for word in part if word in MEASURES} for part in (words[:place], words[place:]))
    known = set(POWERS).union(*KINDS.values())
    unit["measure"] = measures or {word.removesuffix("s") for word in words[:place] if word not in known}
    unit["power"], unit["rate"] = {POWERS[word] for word in words[:place] if word in POWERS}, rates
    if measures & LENGTHS.keys():  # a length is neither an area nor a speed
        unit["power"] = unit["power"] or {"1"}
        unit["speed"] = {" ".join([*rates, *POWERS.keys() & words[place:]]) if rates & SHORT_TIMES.keys() else "none"}
    return {kind: meanings for kind, meanings in unit.items() if meanings}


def units_agree(first: dict[str, set[str]], second: dict[str, set[str]]) -> bool:
    return all(first[kind] & second[kind] for kind in first.keys() & second.keys())


def _belongs(sign: str) -> bool:
    return (sign.isalpha() and not FILLER.fullmatch(sign)) or sign in MEASURES or sign[0] in "/^"
