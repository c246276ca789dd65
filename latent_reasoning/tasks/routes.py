"""A built-in task with long rationales and two right answers: a route along one-way roads.

    Roads: A>C, F>B, A>D, C>F, D>A. Find a route from A to B.

The rationale is a depth-first search in a random order, with a sentence for each move, and the answer is the route
that the search ends on, `A>C>F>B`. A map has 9 to 26 towns, and more often many than few. Those of
`routes_small`, on which a new model first learns to look a road up, have 5 to 10.
"""

import itertools
import random
import re
import string

from datasets import Dataset

from latent_reasoning.tasks.splits import split_by, split_size

TOWNS, FEW_TOWNS = (9, 26), (5, 10)
DEEPER = 0.6  # the chance that a dead end grows longer, where otherwise another begins

Roads = dict[str, list[str]]  # each town's roads out


def generate_routes(split: str = "train", num_rows: int | None = None, sizes: tuple[int, int] = TOWNS) -> Dataset:
    """Problems with the columns `prompt`, `rationale` and `answer`. A map's split does not depend on its names."""
    rng = random.Random(f"routes {split}")
    maps = (draw_map(rng, sizes) for _ in itertools.count())
    problems = (_problem(rng, *drawn) for drawn in maps if split_of(drawn[0]) == split)
    return Dataset.from_list(list(itertools.islice(problems, split_size(split, num_rows))))


def final_answer(text: str) -> str:
    """The last route in `text`, or nothing."""
    return ["", *re.findall(r"[A-Z](?:>[A-Z])+", re.sub(r" *(?:-?>|→) *", ">", text))][-1]


def check_route(question: str, text: str) -> bool:
    """Whether `text` ends in a route from the start to the goal on the question's roads, with no town twice."""
    ends, towns = re.findall(r"from ([A-Z]) to ([A-Z])", question), final_answer(text).split(">")
    roads, is_simple = set(re.findall(r"([A-Z])>([A-Z])", question)), len(set(towns)) == len(towns)
    return is_simple and [(towns[0], towns[-1])] == ends and roads.issuperset(itertools.pairwise(towns))


def draw_map(rng: random.Random, sizes: tuple[int, int] = TOWNS) -> tuple[Roads, str, str]:
    """The roads, the start and the goal: a main route, a detour, dead ends off both, and roads that lead back.

    On a map drawn uniformly, looking two roads ahead finds the way at least three times in four: little to search.
    """
    towns = rng.sample(string.ascii_uppercase, round(rng.triangular(*sizes, mode=sizes[1])))
    length = len(towns) // 4 + 3
    main, detour, dead_ends = towns[:length], towns[length], towns[length + 1 :]
    leaves = rng.randrange(length - 1)
    parents = {town: before for before, town in itertools.pairwise(main)} | {detour: main[leaves]}
    for before, town in itertools.pairwise([main[0], *dead_ends]):
        parents[town] = before if rng.random() < DEEPER else rng.choice([*main[:-1], detour])
    roads: Roads = {town: [] for town in towns}
    for town, parent in parents.items():
        roads[parent].append(town)
    roads[detour].append(rng.choice(main[leaves + 1 : leaves + 3]))
    for town in rng.sample(towns[1:], len(towns) // 4):
        earlier = [parents[town]]
        while earlier[-1] in parents:
            earlier.append(parents[earlier[-1]])
        roads[town].append(rng.choice(earlier))
    return roads, main[0], main[-1]


def split_of(roads: Roads) -> str:
    """By the numbers of roads out of each town and its neighbours, which no renaming changes."""
    shape = sorted(sorted(len(roads[town]) for town in onward) for onward in roads.values())
    return split_by(str(shape).encode())


def _problem(rng: random.Random, roads: Roads, start: str, goal: str) -> dict[str, str]:
    route, seen, sentences = [start], {start}, []
    while (here := route[-1]) != goal:
        if onward := [town for town in roads[here] if town not in seen]:
            route.append(rng.choice(onward))
            seen.add(route[-1])
            sentences.append(f"From {here} a road leads to {route[-1]}, which is new, so we follow it.")
        else:
            route.pop()
            sentences.append(f"No road from {here} leads anywhere new, so we go back to {route[-1]}.")
    listed = [f"{town}>{other}" for town, onward in roads.items() for other in onward]
    rng.shuffle(listed)
    return {
        "prompt": f"Roads: {', '.join(listed)}. Find a route from {start} to {goal}.",
        "rationale": "\n".join([*sentences, f"We have reached {goal}."]),
        "answer": ">".join(route),
    }
