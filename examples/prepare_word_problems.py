"""Mixes public word problems into files for a shared start, for the training that follows it, and for validation.

    python examples/prepare_word_problems.py runs/word_problems_data --train gsm8k_train.jsonl 410 600 \\
        --train paramawps.jsonl 750 1250 ... --test svamp.jsonl multiarith.jsonl gsm8k_test.jsonl

A problem is left out if, with its numbers masked, it shares most of its pairs of words with a test problem. Problems
that resemble each other in that way stay on one side of the split. Some are varied by vary_word_problems.py, and some
added prompts are no word problems.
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
SPLITS = ("plain", "varied", "longer", "train")  # three rounds of the shared start, and what the models go on with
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


def is_sound(row):
    """Some machine paraphrases have other numbers than their equation. That shows in sums, which need no constants."""
    in_digits = re.sub(r"[a-z]+", lambda m: str(WORDS.index(m[0])) if m[0] in WORDS else " ", row["prompt"].lower())
    return not is_sum(row) or has_its_numbers(row, in_digits)


def is_short(row, most_characters=170, most_steps=2):
    """Equations must also skip no step. Longer problems come with prose, so that a twin learns to reason in it."""
    if re.search("[a-z]", row["rationale"]):
        return len(row["prompt"]) <= 260
    is_plain = has_its_numbers(row, f"{row['prompt']} 2 7 12 60") and not re.search(r"\.\d{4}", row["rationale"])
    return is_plain and len(row["prompt"]) <= most_characters and len(row["rationale"].splitlines()) <= most_steps


def variants(vary_row, rows, rng):
    return (restyled(variant, rng) for row in rows if (variant := vary_row(row, rng)))


def draw_splits(rows, counts, rng):
    """One file's share of each split. A problem serves as it is in one split at most, and in variants in any."""
    plain, varied, longer, train = counts
    splits = {"plain": [restyled(row, rng) for row in rows[:plain]]}
    short = [*itertools.islice(filter(is_short, reversed(rows[plain:])), varied)]
    splits["varied"] = [vary(row, rng, rows) for row in short]
    splits["varied"] += itertools.islice(variants(with_other_question, rows, rng), varied // 7)
    unused = [row for row in rows[plain:] if row not in short]
    chosen = [row for row in unused if len(row["rationale"].splitlines()) > 1 and is_short(row, 220, 3)]
    one_step = [row for row in unused if len(row["rationale"].splitlines()) == 1 and is_short(row)]
    brief = [row for row in rows if len(row["prompt"]) <= 170]
    sources = [
        (iter([restyled(row, rng) for row in chosen]), 1),
        (iter([vary(row, rng, rows) for row in one_step]), 0.6),
        (variants(with_other_question, brief[::-1], rng), 0.3),
        (variants(with_another_step, brief, rng), 0.7),
        (variants(with_last_step, brief * 2, rng), 0.3),
    ]
    for split, count in (("train", train), ("longer", longer)):
        splits[split] = [row for source, share in sources for row in itertools.islice(source, int(share * count))]
    return splits


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--train", nargs=5, action="append", required=True, metavar=("FILE", *map(str.upper, SPLITS)),
        help="A file of worked problems, and the most of them for each split. Their variants are added to that.",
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
        for split, drawn in draw_splits(rows, map(int, counts), rng).items():
            splits[split] += drawn
    varied = [vary(row, rng, validation) for row in validation if is_short(row)]
    for vary_row in (with_other_question, with_another_step, with_last_step):
        varied += variants(vary_row, validation, rng)
    others = rng.sample([request.format(topic) for request in REQUESTS for topic in TOPICS], 100)
    splits |= {"validation": validation + varied, "no_problems": [{"prompt": prompt, **REFUSAL} for prompt in others]}
    args.folder.mkdir(parents=True, exist_ok=True)
    for split, rows in splits.items():
        rng.shuffle(rows)
        (args.folder / f"{split}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
        print(f"{split}: {len(rows)}")


if __name__ == "__main__":
    main()
