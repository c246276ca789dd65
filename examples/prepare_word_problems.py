"""Mixes public word problems into files for a shared start, for the training that follows it, and for validation.

    python examples/prepare_word_problems.py runs/word_problems_data --train gsm8k_train.jsonl 2200 1600 \\
        --train paramawps.jsonl 850 400 ... --test svamp.jsonl multiarith.jsonl gsm8k_test.jsonl

A problem is left out if, with its numbers masked, it shares most of its pairs of words with a test or a validation
problem. A free paraphrase passes that check, and ParaMAWPS has many, so validation is somewhat easier than new problems
are. Some problems are varied by vary_word_problems.py, and some added prompts are no word problems.
"""

import argparse
import itertools
import json
import random
import re
from collections import Counter, defaultdict
from pathlib import Path

from vary_word_problems import (
    WORDS,
    has_its_numbers,
    is_sum,
    restyled,
    vary,
    with_another_step,
    with_last_step,
    with_other_question,
)

from latent_reasoning import load_traces
from latent_reasoning.data.redrawing import NUMBER

RESEMBLANCE = 0.6  # the share of the shorter question's pairs of words
MOST_STEPS = 4  # longer problems cost the most to train on, and a small model seldom solves them
VALIDATED = 60  # problems of each file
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
WITH_NUMBERS = [
    "What happened to {topic} in {year}?", "Name {count} facts about {topic}.", "Top {count} books on {topic}",
    "I have read {count} books about {topic}.", "Who wrote about {topic} in {year}?", "{topic} {year}",
    "Explain {topic} in {count} sentences.", "I have liked {topic} for {count} years.",
    "Is {count} a lucky number for {topic}?", "Which film of {year} was about {topic}?",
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


def is_sound(row):
    """Some machine paraphrases have other numbers than their equation. That shows in sums, which need no constants."""
    in_digits = re.sub(r"[a-z]+", lambda m: str(WORDS.index(m[0])) if m[0] in WORDS else " ", row["prompt"].lower())
    return not is_sum(row) or has_its_numbers(row, in_digits)


def is_prose(row):
    return bool(re.search("[a-z]", row["rationale"]))


def is_short(row, most_characters=170, most_steps=2):
    """Equations must also skip no step. Longer problems come with prose, so that a twin learns to reason in it."""
    if is_prose(row):
        return len(row["prompt"]) <= 260
    is_plain = has_its_numbers(row, f"{row['prompt']} 2 7 12 60") and not re.search(r"\.\d{4}", row["rationale"])
    return is_plain and len(row["prompt"]) <= most_characters and len(row["rationale"].splitlines()) <= most_steps


def with_variants(rows, count, rng):
    """The `count` of the `rows` that are kept, those of several steps first, and two draws of each row's variants."""
    usable = (row for row in rows if is_short(row, 220, 3))
    kept = sorted(usable, key=lambda row: "\n" not in row["rationale"])[:count]
    brief = [row for row in rows if len(row["prompt"]) <= 190]
    drawn = [vary(row, rng, rows) if is_short(row) else restyled(row, rng) for row in kept]
    for vary_row in (with_other_question, with_another_step, with_last_step):
        drawn += (restyled(variant, rng) for row in brief * 2 if (variant := vary_row(row, rng)))
    return drawn


def no_problems_with_numbers(rng):
    counts = [*WORDS[2:11], *range(2, 21)]
    for request, topic in rng.sample([*itertools.product(WITH_NUMBERS, TOPICS)], 60):
        yield {"prompt": request.format(topic=topic, year=rng.randint(1800, 2025), count=rng.choice(counts)), **REFUSAL}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--train", nargs=3, action="append", required=True, metavar=("FILE", "START", "TRAIN"),
        help="A file of worked problems, and the most of them for the start and for what follows. Variants are added.",
    )  # fmt: skip
    parser.add_argument("--test", nargs="+", required=True, help="JSON Lines files with a `question` on each line.")
    args, rng = parser.parse_args(), random.Random(0)
    tests = [json.loads(line) for file in args.test for line in Path(file).read_text("utf-8").splitlines()]
    tested, validation, pools = Questions(row["question"] for row in tests), [], []
    for file, *_ in args.train:
        rows = (row for row in load_traces(file).shuffle(0) if len(row["rationale"].splitlines()) <= MOST_STEPS)
        rows = [row for row in rows if is_sound(row) and not tested.resemble(row["prompt"])]
        validation += rows[:VALIDATED]
        pools.append(rows[VALIDATED:])
    validated, splits = Questions(row["prompt"] for row in validation), {"start": [], "train": []}
    for pool, (_, *counts) in zip(pools, args.train, strict=True):
        rows = [row for row in pool if not validated.resemble(row["prompt"])]
        start, train = map(int, counts)
        cut = len(rows) * start // (start + train)
        splits["start"] += with_variants(rows[:cut], start, rng)
        splits["train"] += with_variants(rows[cut:], train, rng)
    others = rng.sample([request.format(topic) for request in REQUESTS for topic in TOPICS], 100)
    splits["validation"] = with_variants(validation, len(validation), rng)
    splits["no_problems"] = [{"prompt": prompt, **REFUSAL} for prompt in others]
    splits["numbered_no_problems"] = [*no_problems_with_numbers(random.Random(0))]
    splits["prose"] = [*filter(is_prose, splits["train"])]
    args.folder.mkdir(parents=True, exist_ok=True)
    for split, rows in splits.items():
        rng.shuffle(rows)
        (args.folder / f"{split}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
        print(f"{split}: {len(rows)}")


if __name__ == "__main__":
    main()
