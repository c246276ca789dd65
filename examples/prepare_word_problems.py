"""Mixes public word problems into files for a shared start, for the training that follows it, and for validation.

    python examples/prepare_word_problems.py runs/word_problems_data --train gsm8k_train.jsonl 410 600 \\
        --train paramawps.jsonl 750 1250 ... --test svamp.jsonl multiarith.jsonl gsm8k_test.jsonl

A problem is left out if, with its numbers masked, it shares most of its pairs of words with a test problem. Problems
that resemble each other in that way stay on one side of the split. The sets are tidier than what people type, so some
rows get large numbers, decimals, number words or an irrelevant number, and some added prompts are no word problems.
"""

import argparse
import itertools
import json
import random
import re
from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path

from latent_reasoning import load_traces
from latent_reasoning.data.redrawing import NUMBER

RESEMBLANCE = 0.6  # the share of the shorter question's pairs of words
MOST_STEPS = 4  # longer problems cost the most to train on, and a small model seldom solves them
SPLITS = ("start", "train")  # the second has only short problems, which cost less
WORDS = [
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve",
    "thirteen", "fourteen", "fifteen",
]  # fmt: skip
THINGS = [
    "pencils", "marbles", "cookies", "stickers", "oranges", "balloons", "shirts", "stamps", "cups", "toys", "plates",
    "cards", "shells", "bottles", "magazines", "peaches", "ribbons", "hats",
]  # fmt: skip
NAMES = ["Omar", "Lena", "Victor", "Priya", "Hugo", "Nina", "Kofi", "Grace", "Felix", "Mei", "Ivan", "Rosa"]
UNITS = ["dollars", "cents", "hours", "minutes", "days", "weeks", "years", "miles", "meters", "inches", "pounds"]
ABOUT_OTHERS = r"\b(they|them|their|together|altogether|combined|both|each|all|total|him|than|as)\b"
REFUSAL = {"rationale": "There is nothing to work out.", "answer": "That is not a word problem."}
TOPICS = [
    "rivers", "Spain", "jazz", "the moon", "cats", "chess", "bread", "the Romans", "volcanoes", "my garden", "football",
    "winter", "Python",
]  # fmt: skip
REQUESTS = [
    "Tell me about {}.", "What do you think of {}?", "Write a poem about {}", "Who knows most about {}?",
    "why do people like {}", "Where can I read about {}?", "I like {}.", "Good evening! Any news of {}?",
    "What is the history of {}?", "{}", "Translate '{}' into German.", "Thanks, that was all on {}.",
]  # fmt: skip


class Questions:
    """Finds whether any question so far resembles a new one."""

    def __init__(self, questions):
        self.sizes, self.holders = [], defaultdict(list)
        for number, pairs in enumerate(map(word_pairs, questions)):
            self.sizes.append(len(pairs))
            for pair in pairs:
                self.holders[pair].append(number)

    def resemble(self, question):
        pairs = word_pairs(question)
        shared = Counter(number for pair in pairs for number in self.holders.get(pair, ()))
        return any(count >= RESEMBLANCE * min(len(pairs), self.sizes[number]) for number, count in shared.items())


def word_pairs(question):
    return set(itertools.pairwise(re.findall(r"[a-z#]+", NUMBER.sub("#", question.lower()))))


def is_sum(row):
    return re.fullmatch(r"[-+=\d\n]+", row["rationale"]) is not None


def has_its_numbers(row, question):
    """Whether each operand stands in `question` or is an earlier result."""
    known = {*NUMBER.findall(question), *re.findall(r"=(\d+)", row["rationale"])}
    return known.issuperset(NUMBER.findall(row["rationale"]))


def is_sound(row):
    """Some machine paraphrases have other numbers than their equation. That shows in sums, which need no constants."""
    in_digits = re.sub(r"[a-z]+", lambda m: str(WORDS.index(m[0])) if m[0] in WORDS else " ", row["prompt"].lower())
    return not is_sum(row) or has_its_numbers(row, in_digits)


def restyle(row, rng):
    """Sums and differences stay true when every number is scaled alike."""
    draw, is_whole = rng.random(), not re.search(r"\d[.,]\d", " ".join(row.values()))
    if draw < 0.3 and is_whole and is_sum(row) and has_its_numbers(row, row["prompt"]):
        scale = Decimal(rng.choice(["10", "50", "100", "100", "1000", "0.5", "0.25"]))
        styles = {"prompt": rng.choice(["f", ",f"]), "rationale": "f", "answer": "f"}

        def scaled(text, style):
            return NUMBER.sub(lambda match: format((int(match[0]) * scale).normalize(), style), text)

        return {name: scaled(row[name], style) for name, style in styles.items()}
    if draw > 0.9:
        small = r"(?<= )(?:[2-9]|1[0-5])(?= [a-z])"
        return row | {"prompt": re.sub(small, lambda match: WORDS[int(match[0])], row["prompt"])}
    return row


def distract(row, rng):
    """Adds a number that the question does not ask about: of other things, or of someone else's."""
    *facts, question = re.split(r"(?<=[.?!]) +", row["prompt"])
    number, thing, name = rng.randint(2, rng.choice([9, 30, 99])), rng.choice(THINGS), rng.choice(NAMES)
    if not facts or not question.endswith("?") or thing in row["prompt"] or name in row["prompt"]:
        return row
    choices = []
    for place, fact in enumerate(facts):
        counted = re.search(r"(?<= )\d+ ([a-z]+s)\b(?! of| each| per)", fact)
        if counted and counted[1] not in UNITS and re.search(rf"[Hh]ow many (more )?{counted[1]}", question):
            both = " and ".join(rng.sample([counted[0], f"{number} {thing}"], 2))
            choices.append([*facts[:place], fact.replace(counted[0], both, 1), *facts[place + 1 :]])
        owned = re.fullmatch(r"([A-Z][a-z]+) ([a-z ]+ \$?)\d+( [a-z ]+)?\.", fact)
        if owned and f" {owned[1]} " in question and not re.search(ABOUT_OTHERS, f"{fact} {question}"):
            added = f"{name} {owned[2]}{number}{owned[3] or ''}."
            choices.append(rng.choice([[added, *facts], [*facts, added]]))
    if not choices and not re.search(ABOUT_OTHERS, question) and rng.random() < 0.25:
        choices.append([*facts, f"{name} {rng.choice(['has', 'found', 'lost', 'sold'])} {number} {thing}."])
    return row | {"prompt": " ".join([*rng.choice(choices), question])} if choices and rng.random() < 0.8 else row


def is_short(row):
    return len(row["prompt"]) <= 200 and len(row["rationale"].splitlines()) <= 3


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--train", nargs=3, action="append", required=True, metavar=("FILE", *map(str.upper, SPLITS)),
        help="A file of worked problems, and the most rows that it gives to each split.",
    )  # fmt: skip
    parser.add_argument("--test", nargs="+", required=True, help="JSON Lines files with a `question` on each line.")
    args, rng = parser.parse_args(), random.Random(0)
    tests = [json.loads(line) for file in args.test for line in Path(file).read_text("utf-8").splitlines()]
    tested, validation, pools = Questions(row["question"] for row in tests), [], []
    for file, *_ in args.train:
        rows = (row for row in load_traces(file).shuffle(0) if len(row["rationale"].splitlines()) <= MOST_STEPS)
        rows = [row for row in rows if is_sound(row) and not tested.resemble(row["prompt"])]
        validation += rows[:40]
        pools.append(rows[40:])
    validated, splits = Questions(row["prompt"] for row in validation), {split: [] for split in SPLITS}
    for pool, (_, *counts) in zip(pools, args.train, strict=True):
        rows = [row for row in pool if not validated.resemble(row["prompt"])]
        short = filter(is_short, reversed(rows))
        for split, source, count in zip(SPLITS, (rows, short), counts, strict=True):
            chosen = itertools.islice(source, int(count))
            splits[split] += [restyle(distract(row, rng) if source is short else row, rng) for row in chosen]
    others = rng.sample([request.format(topic) for request in REQUESTS for topic in TOPICS], 100)
    splits |= {"validation": validation, "no_problems": [{"prompt": prompt, **REFUSAL} for prompt in others]}
    args.folder.mkdir(parents=True, exist_ok=True)
    for split, rows in splits.items():
        rng.shuffle(rows)
        (args.folder / f"{split}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
        print(f"{split}: {len(rows)}")


if __name__ == "__main__":
    main()
