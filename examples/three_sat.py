"""3-SAT as a puzzle of one's own, in the format of Ye et al. (2025). examples/recipes/solvers/three_sat.yaml trains it.

`/` separates clauses and `,` literals. Variable i is the digit i. Its negation is one of `67890` with five variables,
and one of `bcdefghij` with more. An answer lists the true literal of each variable in turn: `1,2,8,9,5`.
"""

import functools
import itertools
import operator
import random
import re

from latent_reasoning import Puzzle

CLAUSES = {5: 41, 7: 45, 9: 51}  # as in the public test sets


def literals(num_variables: int) -> list[tuple[str, str]]:
    """Each variable, and its negation."""
    return list(zip("123456789"[:num_variables], "67890" if num_variables == 5 else "bcdefghij", strict=False))


def variables_of(formula: str) -> list[tuple[str, str]]:
    if not re.search("[b-j]", formula):
        return literals(5)
    return literals(max(number for number, pair in enumerate(literals(9), start=1) if set(pair) & set(formula)))


@functools.cache
def truth_tables(num_variables: int) -> tuple[list[str], dict[str, int], list[list[str]]]:
    """All answers; for each clause, a number whose bits tell which of them satisfy it; and each answer's clauses."""
    variables = literals(num_variables)
    answers = [",".join(true) for true in itertools.product(*variables)][::-1]
    bits = {name: sum((name in true) << i for i, true in enumerate(answers)) for name in itertools.chain(*variables)}
    clauses = (clause for three in itertools.combinations(variables, 3) for clause in itertools.product(*three))
    satisfying = {f"{a},{b},{c}": bits[a] | bits[b] | bits[c] for a, b, c in clauses}
    return answers, satisfying, [[c for c in satisfying if satisfying[c] >> i & 1] for i in range(len(answers))]


class ThreeSat(Puzzle):
    name = "3sat"  # so `data: 3sat5` is generated

    def parse(self, text: str) -> str:
        formula = "".join(text.split())
        known = set(itertools.chain(*variables_of(formula)))
        for number, clause in enumerate(formula.split("/"), start=1):
            if clause.count(",") != 2 or not known.issuperset(clause.split(",")):
                raise ValueError(f"Clause {number}, {clause[:20]!r}, is not three literals such as 1,4,5.")
        return formula

    def to_network(self, text: str) -> str:
        """The commas are a third of a formula, and tell nothing."""
        return text.replace(",", "")

    def from_network(self, text: str) -> str:
        return "/".join(map(",".join, text.split("/")))

    def is_solved(self, puzzle: str, answer: str) -> bool:
        true, variables = answer.split(","), variables_of(puzzle)
        is_assignment = len(true) == len(variables) and all(t in pair for t, pair in zip(true, variables, strict=True))
        return is_assignment and all(set(clause.split(",")) & set(true) for clause in puzzle.split("/"))

    def generate(self, size: int, rng: random.Random) -> tuple[str, str]:
        """Distinct random clauses that a random answer satisfies."""
        if size not in CLAUSES:
            raise ValueError(f"3-SAT is generated with 5, 7 or 9 variables, not {size}.")
        answers, satisfying, satisfied_by = truth_tables(size)
        while True:
            planted = rng.randrange(len(answers))
            clauses = rng.sample(satisfied_by[planted], CLAUSES[size])
            left = functools.reduce(operator.and_, map(satisfying.get, clauses))
            # Keeping only a first answer makes all satisfiable formulas equally likely, however many answers they have.
            if planted == left.bit_length() - 1 and variables_of(formula := "/".join(clauses)) == literals(size):
                return formula, answers[planted]

    def symmetry(self, puzzle: str, answer: str, rng: random.Random) -> tuple[str, str]:
        """Shuffles the clauses, and negates some of the variables."""
        flipped = [pair for pair in variables_of(puzzle) if rng.random() < 0.5]
        negate = str.maketrans(dict([*flipped, *(pair[::-1] for pair in flipped)]))
        clauses = puzzle.translate(negate).split("/")
        return "/".join(rng.sample(clauses, len(clauses))), answer.translate(negate)
