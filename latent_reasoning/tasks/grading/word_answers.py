"""Finds an answer that is no value: a choice's letter, a yes or a no, or a word."""

import re
from collections.abc import Iterator

from latent_reasoning.modeling.thoughts.answer_text import ANNOUNCEMENT, TAIL_CHARACTERS, last_boxed, without_thinking

# A capital is no choice where it starts a phrase, as "A" and "I" do, or stands in a formula.
CHOICE = re.compile(
    r"(?<![\w)}])\(([A-Ja-j])\)|(?:(?<=ption )|(?<=hoice ))([A-J])\b"
    r"|(?<!\S)(?<![-+=/^\d] )([A-J])(?=[).,:;!]|$| (?:is|as|since|because|and|or)\b| [-–—] \w\w| \()"
    r"|^([a-j])(?=[).]|$)"
)
VERDICT = re.compile(r"(?i)\b(yes|true|false|no(?! +(?!because|since|as)\w))\b")
TRUTHS = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
NEGATION = re.compile(r"(?i)\b(?:not|never|neither|wrong|incorrect|whether)\b|n't")
HEDGE = re.compile(r"[\s,/]*(?:(?:or|and)(?: maybe| perhaps)? )?")
APPROVAL = re.compile(r"(?i)\b(?:correct|right|best|choose|pick|select)\b")
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
MARKUP = re.compile(r"\\(?:text[a-z]*|math[a-z]+|mbox|[,;! ()])|[{}*$`\"]")


def stated_choice(text: str) -> str | None:
    return _stated(CHOICE, text)


def stated_truth(text: str) -> str | None:
    """`yes` or `no`, which also stand for true and false."""
    return TRUTHS.get(_stated(VERDICT, text) or "")


def announced_words(text: str) -> str:
    """The box or the last announcement, up to a comma or a reason."""
    place = next(_announced(without_thinking(text)), "")
    return re.split(r"[.!]|,? (?:as|since|because|which)\b|, (?:it|so|the)\b", place)[0].strip().casefold()


def _stated(pattern: re.Pattern[str], text: str) -> str | None:
    """The first place that holds one decides. It must not deny it, and must start with it or hold no other."""
    for place in _places(pattern, without_thinking(text)):
        if not (found := list(pattern.finditer(place))):
            continue
        first, *others = ("".join(match.groups("")).lower() for match in found)
        is_hedged = others and others[0] != first and HEDGE.fullmatch(place[found[0].end() : found[1].start()])
        is_denied = re.match(r" is (?:not|wrong|incorrect)| isn't", place[found[0].end() :])
        is_negated = NEGATION.search(place[: found[0].start()])
        is_one_of_several = found[0].start() > 0 and not set(others) <= {first}
        return None if is_hedged or is_denied or is_negated or is_one_of_several else first
    return None


def _places(pattern: re.Pattern[str], text: str) -> Iterator[str]:
    """Where a text gives its answer, the surest place first."""
    yield from _announced(text)
    if last_boxed(text) is None:
        sentences = SENTENCE_END.split(_plain(text[-TAIL_CHARACTERS:]))
        yield from (s for s in reversed(sentences) if APPROVAL.search(s) and not NEGATION.search(s))
        yield from (s for s in sentences[:1] if pattern.match(s) and not pattern.fullmatch(sentences[-1].rstrip(".")))
        yield sentences[-1]


def _announced(text: str) -> Iterator[str]:
    if (boxed := last_boxed(text)) is not None:
        yield _plain(boxed[:TAIL_CHARACTERS])
        return
    tail = re.sub(r"(?i)(?:option|choice) is\b", "answer is", text[-TAIL_CHARACTERS:]).replace("</answer>", "\n")
    for part in reversed(ANNOUNCEMENT.split(tail)[1:]):
        yield SENTENCE_END.split(_plain(part), maxsplit=1)[0]


def _plain(text: str) -> str:
    return re.sub(" +", " ", MARKUP.sub(" ", text)).replace(" .", ".").replace(" ,", ",").strip()
