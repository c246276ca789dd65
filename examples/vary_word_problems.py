"""Variants of public word problems, for prepare_word_problems.py.

The sets are tidier than what people type: their numbers are small, in digits, and all needed. A model that learns from
them alone uses every number and hardly reads the question. Each function returns a new row, or None where it does not
fit the problem.
"""

import re
from decimal import Decimal

from latent_reasoning.data.redrawing import NUMBER

ONES = [
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve",
    "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
]  # fmt: skip
TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
WORDS = [*ONES, *(f"{ten}-{one}".removesuffix("-zero") for ten in TENS for one in ONES[:10])]
THINGS = [
    "pencils", "marbles", "cookies", "stickers", "oranges", "balloons", "shirts", "stamps", "cups", "toys", "plates",
    "cards", "shells", "bottles", "magazines", "peaches", "ribbons", "hats",
]  # fmt: skip
KINDS = [("red", "green"), ("big", "small"), ("old", "new"), ("plain", "fancy"), ("white", "black"), ("long", "short")]
NAMES = ["Omar", "Lena", "Victor", "Priya", "Hugo", "Nina", "Kofi", "Grace", "Felix", "Mei", "Ivan", "Rosa"]
UNITS = "dollars|cents|hours|minutes|seconds|days|weeks|months|years|miles|meters|inches|pounds|times|liters|gallons"
PAST = {
    "have": "had", "buy": "bought", "sell": "sold", "eat": "ate", "find": "found", "make": "made", "lose": "lost",
    "get": "got", "pick": "picked", "bake": "baked", "collect": "collected", "use": "used", "plant": "planted",
    "receive": "received", "need": "needed", "grow": "grew", "order": "ordered", "bring": "brought",
}  # fmt: skip
VERBS = {past: ("did", verb) for verb, past in PAST.items()}
VERBS |= {"has" if verb == "have" else f"{verb}s": ("does", verb) for verb in PAST}
PLURAL = rf"(?!(?:{UNITS}|as|was|has|its|does)\b)[a-z]+(?<![isu])s\b"  # not `less`, `plus` or `tennis`
COUNT = rf"(?P<number>\d+) (?P<thing>{PLURAL})(?! of| each| per| a | every| more| less| fewer)"
DEED = re.compile(rf"(?P<who>[A-Z][a-z]+) (?P<verb>{'|'.join(VERBS)}) {COUNT}")
PACKS = ["boxes", "bags", "packs", "baskets", "piles", "crates", "bundles", "sets"]
PACKED = ["{} {packs} of {} {thing}", "{} {packs} with {} {thing} in each"]
LOSSES = [
    ", but {} of them got lost", ". Then {} of them were given away", ", but {} were taken away",
    ", until {} were sold", ". Soon {} of them were gone", ", of which {} went missing",
]  # fmt: skip
GAINS = [", and then {} more were added", ". A friend brought {} more", ", and another {} arrived"]
THE_REST = ["the rest", "the remaining {}", "the {} that are left"]
THE_WHOLE = ["all the {}", "all of these {}"]
LAST_STEPS = {
    "*": [
        "If {which} are sold for {} dollars each, how much money does that make?",
        "If {which} are worth {} points apiece, how many points is that?",
        "How long will it take to check {which}, at {} minutes each?",
    ],
    "/": [
        "If {which} are put into {packs} of {}, how many {packs} are there?",
        "If {} people share {which} equally, how many does each get?",
        "With {} {thing} on each shelf, how many shelves are needed for {which}?",
        "If {which} are split evenly into {} {packs}, how many {thing} are in each?",
    ],
}
ABOUT_OTHERS = r"\b(they|them|their|together|altogether|combined|both|each|all|total|him|as)\b"


def is_sum(row):
    return re.fullmatch(r"[-+=\d\n]+", row["rationale"]) is not None


def has_its_numbers(row, question):
    """Whether each operand stands in `question` or is an earlier result."""
    known = {*NUMBER.findall(question), *re.findall(r"=(\d+)", row["rationale"])}
    return known.issuperset(NUMBER.findall(row["rationale"]))


def sentences(row):
    return re.split(r"(?<=[.?!])(?<!Mr\.)(?<!Ms\.)(?<!Dr\.)(?<!Mrs\.) +", row["prompt"])


def any_number(rng):
    return rng.randint(2, rng.choice([9, 30, 99]))


def asked_thing(row):
    """What the question counts, if the facts count it too."""
    *facts, question = sentences(row)
    asked = re.search(rf"[Hh]ow many (?:more )?({PLURAL}).*\?$", question)
    return asked[1] if asked and asked[1] in " ".join(facts) else None


def scaled(row, rng):
    """Large numbers or decimals. Sums and differences stay true when every number is scaled alike."""
    if re.search(r"\d[.,]\d", " ".join(row.values())) or not (is_sum(row) and has_its_numbers(row, row["prompt"])):
        return None
    scale = Decimal(rng.choice(["10", "50", "100", "100", "1000", "0.5", "0.25"]))
    styles = {"prompt": rng.choice(["f", ",f"]), "rationale": "f", "answer": "f"}

    def times_scale(text, style):
        return NUMBER.sub(lambda match: format((int(match[0]) * scale).normalize(), style), text)

    return {name: times_scale(row[name], style) for name, style in styles.items()}


def in_words(row, rng):
    return row | {"prompt": re.sub(r"(?<= )[1-9]\d?(?= [a-z])", lambda match: WORDS[int(match[0])], row["prompt"])}


def with_other_things(row, rng):
    """`has 5 pens and loses 2 pens` becomes `has 5 red pens and 9 green pens and loses 4 green pens and 2 red pens`."""
    thing, prompt = asked_thing(row), row["prompt"]
    if not thing or re.search(
        rf"\d( (more|less|fewer)\b(?! {thing})| of| to| from| away| are| were|[.,](?!\d))", prompt
    ):
        return None  # a number with no noun could count either thing
    kind, other_kind = rng.sample(rng.choice(KINDS), 2)
    own, other = rng.choice([(thing, rng.choice(THINGS)), (f"{kind} {thing}", f"{other_kind} {thing}")])
    counts = list(re.finditer(rf"(?<= )(\d+) (more )?{thing}\b(?! of| than| more| less| fewer)", prompt))
    if not counts or other in prompt:
        return None
    pieces, end = [], 0
    for count in sorted(rng.sample(counts, rng.randint(1, len(counts))), key=re.Match.start):
        both = [count[0].replace(thing, own), f"{any_number(rng)} {count[2] or ''}{other}"]
        pieces += [prompt[end : count.start()].replace(thing, own), " and ".join(rng.sample(both, 2))]
        end = count.end()
    return row | {"prompt": "".join([*pieces, prompt[end:].replace(thing, own)])}


def with_other_person(row, rng):
    """Someone whom the question does not name does what one of its people does."""
    *facts, question = sentences(row)
    owned = (re.fullmatch(r"([A-Z][a-z]+) ([a-z ]+ \$?)\d+( [a-z ]+)?\.", fact) for fact in facts)
    owned = [fact for fact in owned if fact and re.search(rf" {fact[1]}\b", question)]
    if not owned or re.search(ABOUT_OTHERS, row["prompt"]) or (name := rng.choice(NAMES)) in row["prompt"]:
        return None
    fact = rng.choice(owned)
    added = f"{name} {fact[2]}{any_number(rng)}{fact[3] or ''}."
    return row | {"prompt": " ".join(rng.choice([[added, *facts, question], [*facts, added, question]]))}


def with_other_fact(row, rng, others):
    """The first sentence of one of the `others`, on something else, and perhaps about this problem's person."""
    *facts, question = sentences(row)
    firsts = (sentences(other)[0] for other in rng.sample(others, min(50, len(others))))
    firsts = (text for text in firsts if re.fullmatch(r"(?!If)[^$?]{,40}\d[^$?]{,25}\.", text))
    nouns = set(re.findall(r"[a-z]{3,}(?=s\b)|[a-z]{5,}", row["prompt"]))
    added = next((text for text in firsts if not any(noun in text for noun in nouns)), None)
    if not (added and facts and asked_thing(row)):
        return None
    if (own := DEED.match(facts[0])) and (other := DEED.match(added)):
        added = added.replace(other["who"], own["who"])
    return row | {"prompt": " ".join([*rng.choice([[added, *facts], [*facts, added]]), question])}


def with_other_question(row, rng):
    """Asks for the sum or difference of two counts, so that the story's other numbers are not needed."""
    story = " ".join(sentences(row)[:-1])
    deed = rng.choice([*DEED.finditer(story), None])
    if not deed or len(story) > 130 or story.count(f" {deed['verb']} ") > 1 or deed["who"] in ("They", "Each"):
        return None
    helper, verb = VERBS[deed["verb"]]
    who, thing, first, second = deed["who"], deed["thing"], int(deed["number"]), any_number(rng)
    who, when = who.lower() if who in ("He", "She", "It") else who, " at first" * (verb == "have")
    other, name = rng.choice(THINGS), rng.choice(NAMES)
    if first == second or other in story or name in story or (when and deed.start()):
        return None
    if re.match(rf"[^.]*\b{thing}\b", story[deed.end() :]):  # as in `picked 3 pears on Monday and 4 pears on Friday`
        return None
    if rng.random() < 0.6:
        both = rng.sample([f"{first} {thing}", f"{second} {other}"], 2)
        story = f"{story[: deed.start('number')]}{' and '.join(both)}{story[deed.end() :]}"
        large, small = (thing, other) if first > second else (other, thing)
        doing = f"{helper} {who} {verb}{when}"
        more, fewer = f"more {large} than {small} {doing}", f"fewer {small} than {large} {doing}"
        together = f"{thing} and {other} {doing}"
    else:
        story += f" {name} {deed['verb']} {second} {thing}."
        large, small = (who, name) if first > second else (name, who)
        more, fewer = (f"{word} {thing} {helper} {a} {verb} than {b}{when}" for word, a, b in
                       [("more", large, small), ("fewer", small, large)])  # fmt: skip
        together = f"{thing} {helper} {who} and {name} {verb} together{when}".replace("does", "do")
    asked = rng.choice([more, more, fewer, together])
    left, answer = f"{max(first, second)}-{min(first, second)}", abs(first - second)
    if asked == together:
        left, answer = f"{first}+{second}", first + second
    return {"prompt": f"{story} How many {asked}?", "rationale": f"{left}={answer}", "answer": str(answer)}


def with_another_step(row, rng):
    """One of a single equation's numbers is no longer given, but has to be worked out from two others."""
    *facts, question = sentences(row)
    story, equation = " ".join(facts), re.fullmatch(r"(\d+)[-+*/](\d+)=\d+", row["rationale"])
    counts = [count for count in re.finditer(rf"(?<= ){COUNT}(?! than)", story) if 3 < int(count["number"]) < 1000]
    if not (equation and counts and question.endswith("?") and has_its_numbers(row, row["prompt"])):
        return None
    count = rng.choice(counts)
    whole, thing = int(count["number"]), count["thing"]
    if count["number"] not in equation.groups() or NUMBER.findall(row["prompt"]).count(count["number"]) > 1:
        return None
    before, after = story[: count.start()], story[count.end() :]
    part, lost, (kind, other_kind) = rng.randint(2, whole - 2), any_number(rng), rng.sample(rng.choice(KINDS), 2)
    ways = [(f"{part}+{whole - part}", f"{part} {kind} {thing} and {whole - part} {other_kind} {thing}{after}")]
    if sizes := [size for size in range(2, 13) if whole % size == 0 and whole > size]:
        size = rng.choice(sizes)
        packed = rng.choice(PACKED).format(whole // size, size, packs=rng.choice(PACKS), thing=thing)
        ways.append((f"{whole // size}*{size}", packed + after))
    place = re.match(r"[a-z ]{0,30}(?=\.)", after)
    opens_story = place and not re.search(r"[.,\d]|\b([Ee]ach|[Ee]very|needs?|wants?|gave|sold|ate|lost)\b", before)
    asks_for_later = "/" in row["rationale"] or re.search(r"\b(left|now|remain\w*|end)\b", question)
    if opens_story and asks_for_later:
        loss, gain = rng.choice(LOSSES).format(lost), rng.choice(GAINS).format(whole - part)
        ways += [(f"{whole + lost}-{lost}", f"{whole + lost} {thing}{place[0]}{loss}{after[place.end() :]}")] * 8
        ways += [(f"{part}+{whole - part}", f"{part} {thing}{place[0]}{gain}{after[place.end() :]}")] * 2
    left, told = rng.choice(ways)
    return row | {"prompt": f"{before}{told} {question}", "rationale": f"{left}={whole}\n{row['rationale']}"}


def with_last_step(row, rng):
    """What was asked for is then priced, packed or shared out."""
    *facts, question = sentences(row)
    asked = re.fullmatch(r"How many ([a-z]+s) (?:\w+ ){1,4}(left|now|in all|altogether|in total)\?", question)
    if not (asked and facts and asked_thing(row) and re.fullmatch(r"\d+[-+*]\d+=\d+", row["rationale"])):
        return None
    whole, sign = int(row["answer"]), rng.choice("*//")
    sizes = [size for size in range(2, 13) if sign == "*" or (whole % size == 0 and whole > size)]
    if not sizes:
        return None
    size, which = rng.choice(sizes), rng.choice(THE_REST if asked[2] == "left" else THE_WHOLE).format(asked[1])
    question = rng.choice(LAST_STEPS[sign]).format(size, which=which, packs=rng.choice(PACKS), thing=asked[1])
    answer = whole * size if sign == "*" else whole // size
    rationale = f"{row['rationale']}\n{whole}{sign}{size}={answer}"
    return {"prompt": " ".join([*facts, question]), "rationale": rationale, "answer": str(answer)}


def vary(row, rng, others):
    """Where it can, this mostly adds numbers that are not needed."""
    variants = [variant for variant in (with_other_things(row, rng), with_other_person(row, rng)) if variant]
    variant = rng.choice(variants) if variants else with_other_fact(row, rng, others)
    return restyled(variant if variant and rng.random() < 0.7 else row, rng)


def restyled(row, rng):
    restyle = rng.choices([scaled, in_words, None], [2, 1, 7])[0]
    return (restyle and restyle(row, rng)) or row
