"""3-colouring as a puzzle of one's own. examples/recipes/solvers/colouring.yaml trains it.

A graph is its number of nodes and its edges, as in `4: 1-2 2-3 1-3 3-4`. An answer has R, G or B for each node in turn.
"""

import random
import re

from latent_reasoning import Puzzle

COLOURS = "RGB"
MEAN_DEGREE = 4

Edge = tuple[int, int]


def graph_of(puzzle: str) -> tuple[int, list[Edge]]:
    """The number of nodes, and the edges between nodes that count from 0."""
    size, *ends = map(int, re.findall(r"\d+", puzzle))
    return size, [(a - 1, b - 1) for a, b in zip(ends[::2], ends[1::2], strict=True)]


def search(options: dict[int, str], neighbours: list[set[int]]) -> dict[int, str] | None:
    """One of its `options` for each node, by backtracking on the node with the fewest. It only makes data."""
    if not options:
        return {}
    node = min(options, key=lambda node: (len(options[node]), -len(neighbours[node])))
    for colour in options[node]:
        rest = options | {other: options[other].replace(colour, "") for other in neighbours[node] if other in options}
        del rest[node]
        if (found := search(rest, neighbours)) is not None:
            return found | {node: colour}
        if options[node] == COLOURS:  # no open node has a coloured neighbour, so the other colours fare alike
            break
    return None


class Colouring(Puzzle):
    def parse(self, text: str) -> str:
        puzzle = " ".join(text.split())
        if not re.fullmatch(r"[1-9]\d{0,3}:( \d+-\d+)*", puzzle):
            raise ValueError("Write a graph as its number of nodes and its edges, such as 4: 1-2 2-3 1-3 3-4.")
        size, edges = graph_of(puzzle)
        for a, b in edges:
            if a == b or not (0 <= a < size and 0 <= b < size):
                raise ValueError(f"The edge {a + 1}-{b + 1} does not join two of the nodes 1 to {size}.")
        return puzzle

    def is_solved(self, puzzle: str, answer: str) -> bool:
        size, edges = graph_of(puzzle)
        return len(answer) == size and set(answer) <= set(COLOURS) and all(answer[a] != answer[b] for a, b in edges)

    def groups(self, puzzle: str) -> dict[str, list[list[tuple[int, str]]]]:
        size, edges = graph_of(puzzle)
        return {
            "edge": [[(a, colour), (b, colour)] for a, b in edges for colour in COLOURS],
            "node": [[(node, colour) for colour in COLOURS] for node in range(size)],  # some have no edge
        }

    def generate(self, size: int, rng: random.Random) -> tuple[str, str]:
        """A uniformly random graph among those that can be coloured."""
        if size < 6:
            raise ValueError(f"Graphs are generated with at least 6 nodes, not {size}.")
        possible = [(a, b) for b in range(size) for a in range(b)]
        while True:
            edges, neighbours = sorted(rng.sample(possible, MEAN_DEGREE * size // 2)), [set() for _ in range(size)]
            for a, b in edges:
                neighbours[a].add(b)
                neighbours[b].add(a)
            if (colours := search(dict.fromkeys(range(size), COLOURS), neighbours)) is not None:
                written = " ".join(f"{a + 1}-{b + 1}" for a, b in edges)
                return f"{size}: {written}", "".join(colours[node] for node in range(size))
