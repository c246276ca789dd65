"""3-SAT as a puzzle of one's own. examples/recipes/solvers/three_sat.yaml trains it.

A formula is written `1 -2 3/2 4 -5`, and its answer has a T or an F for each variable in turn.

It also reads the public sets of Ye et al. (2025). They put commas between literals, and spell a negation as one of
`67890` with five variables, and one of `bcdefghij` with more. Their answers list each variable's true literal.
"""

import random
import re

from latent_reasoning import Puzzle

PUBLIC_CLAUSES = {5: 41, 7: 45, 9: 51}  # by the number of variables
THRESHOLD = 4.26  # clauses for each variable, at which about half of all random formulas can be satisfied
LITERAL = r"-?[1-9]\d{0,2}"

Clause = tuple[int, ...]


def clauses_of(formula: str) -> list[Clause]:
    return [tuple(map(int, clause.split())) for clause in formula.split("/")]


def count_variables(clauses: list[Clause]) -> int:
    return max(abs(literal) for clause in clauses for literal in clause)


def pair(literal: int) -> tuple[int, str]:
    return abs(literal) - 1, "T" if literal > 0 else "F"


def search(clauses: list[Clause]) -> set[int] | None:
    """Literals that satisfy every clause, by backtracking on the shortest one. It only makes data."""
    if not clauses:
        return set()
    if not (shortest := min(clauses, key=len)):
        return None
    for literal in (shortest[0], -shortest[0]):
        rest = [tuple(x for x in c if x != -literal) if -literal in c else c for c in clauses if literal not in c]
        if (found := search(rest)) is not None:
            return found | {literal}
    return None


class ThreeSat(Puzzle):
    name = "3sat"  # so `data: 3sat5` is generated

    def parse(self, text: str) -> str:
        if "," in text:
            negations = "bcdefghij" if re.search("[b-j]", text) else "67890"
            text = text.translate(str.maketrans({",": " "} | {n: f"-{i}" for i, n in enumerate(negations, start=1)}))
        clauses = [" ".join(clause.split()) for clause in text.split("/")]
        for number, clause in enumerate(clauses, start=1):
            if not re.fullmatch(f"{LITERAL} {LITERAL} {LITERAL}", clause):
                raise ValueError(f"Clause {number}, {clause[:20]!r}, is not three literals such as 1 -4 5.")
        return "/".join(clauses)

    def parse_answer(self, text: str) -> str:
        if "," not in text:
            return text.strip()
        return "".join("T" if true.strip() == str(i) else "F" for i, true in enumerate(text.split(","), start=1))

    def is_solved(self, puzzle: str, answer: str) -> bool:
        clauses, chosen = clauses_of(puzzle), set(enumerate(answer))
        is_assignment = len(answer) == count_variables(clauses) and set(answer) <= {"T", "F"}
        return is_assignment and all(chosen.intersection(map(pair, clause)) for clause in clauses)

    def groups(self, puzzle: str) -> dict[str, list[list[tuple[int, str]]]]:
        clauses = clauses_of(puzzle)
        return {
            "clause": [[pair(literal) for literal in clause] for clause in clauses],
            "variable": [[(i, "T"), (i, "F")] for i in range(count_variables(clauses))],  # some are in no clause
        }

    def generate(self, size: int, rng: random.Random) -> tuple[str, str]:
        """A random formula at the threshold that can be satisfied.

        At the public sets' sizes, which lie far past it, clauses are drawn among those that a random answer satisfies.
        """
        if size < 5:
            raise ValueError(f"3-SAT is generated with at least 5 variables, not {size}.")
        variables = range(1, size + 1)
        while True:
            planted, drawn = {rng.choice((v, -v)) for v in variables}, set()
            while len(drawn) < PUBLIC_CLAUSES.get(size, round(THRESHOLD * size)):
                clause = tuple(rng.choice((v, -v)) for v in sorted(rng.sample(variables, 3)))
                if size not in PUBLIC_CLAUSES or planted.intersection(clause):
                    drawn.add(clause)
            clauses = rng.sample(sorted(drawn), len(drawn))
            if (true := planted if size in PUBLIC_CLAUSES else search(clauses)) is not None:
                answer = "".join("T" if v in true else "F" for v in range(1, count_variables(clauses) + 1))
                return "/".join(" ".join(map(str, clause)) for clause in clauses), answer
