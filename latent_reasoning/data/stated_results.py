"""The result in a data set's worked answer. Unlike a model's answer, it is never guessed: unclear gives ""."""

import re

from latent_reasoning.data.redrawing import NUMBER
from latent_reasoning.modeling.thoughts.answer_text import extract_answer, last_boxed, normalize_answer

# A last sentence that only gives the result.
ENDING = re.compile(
    r"(?:####(?! *Step)(?P<gsm8k>\s*.+)|The answer is:(?P<dart>\s*.+)"
    r"|(?:^|(?<=\n)|(?<=\. ))(?i:(?:the )?(?:final )?answer(?: is|:)).+)\Z"
)
ANNOUNCEMENT = re.compile(r"(?i)\banswers?(?: is\b| are\b|\**:)|<answer>")
SENTENCE_END = re.compile(r"\n+|(?<=[.!?])\s+(?=[A-Z])")
WORD = re.compile(r"(?<!\S)[^\W\d]{2,}[.,:!]?(?!\S)")


def result_in(text: str, question: str) -> str:
    """What is marked as the result; else a text that is no working, whole; else the number that it concludes with."""
    if (marked := marked_result(text)) is not None:
        return marked
    sentences = [sentence for sentence in SENTENCE_END.split(text) if sentence.strip()]
    is_prose = len(WORD.findall(text)) > 2 and (len(sentences) > 1 or text.endswith((".", "!")) or "=" in text)
    if not is_prose and not (len(sentences) > 1 and re.search(r"\d *[-+*/×÷(] *[\d.]+\)? *=", text)):
        return text
    if re.search(r"\b(Prove|Show that)\b", question):
        return ""
    if verdict := re.match(r"(Yes|No|True|False)[,.!]", text):
        return verdict[1]
    if not (with_numbers := list(filter(NUMBER.search, sentences[-2:]))):
        return text if len(sentences) == 1 else ""
    return _conclusion(with_numbers[-1], set(NUMBER.findall(question)))


def marked_result(text: str) -> str | None:
    ending = ENDING.search(text)
    if ending and ending["gsm8k"]:
        return normalize_answer(ending["gsm8k"])
    if ending and ending["dart"]:
        return _bare(ending["dart"])
    if (boxed := last_boxed(text)) is not None:
        return boxed
    return extract_answer(text) if ANNOUNCEMENT.search(text) else None


def _conclusion(sentence: str, given: set[str]) -> str:
    """Its only value after the last `=`, apart from numbers that the question gave, and from its reason."""
    claim = re.split(r"(?<=\w),? (?:because|since) ", sentence)[0]
    conclusion = f"So {(claim if NUMBER.search(claim) else sentence).rpartition('=')[2]}"
    conclusion = re.sub(r"(?<=\d)/(?=[a-z]{3})", " ", conclusion)  # as in `$28/month`
    without_given = re.sub(
        r"(?<= )\$?([\d.,]*\d)(?=[.,]?(?: |$))", lambda n: "some" if n[1] in given else n[0], conclusion
    )
    for words in (conclusion, without_given):
        if 0 < len(NUMBER.findall(words)) == len(NUMBER.findall(result := extract_answer(words))):
            return result
    return ""


def _bare(result: str) -> str:
    """Drops the sentence's full stop, the marks around a formula, and a box."""
    result = re.sub(r"(?<!\\)\$|\\[()]", "", result).strip()
    return last_boxed(result) or re.sub(r"(?<!\.)(?<!\\right)\.$", "", result).strip()
