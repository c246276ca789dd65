"""The puzzles in examples/: each checker against an independent statement of its rule, and each generator."""

import itertools
import random
from pathlib import Path

import pytest

from latent_reasoning.modeling.core.own_code import load_reference

EXAMPLES = Path(__file__).parents[1] / "examples"
LATIN, SAT, COLOURING, QUEENS = (
    load_reference(f"{EXAMPLES}/{name}").value()
    for name in ("latin_squares.py:Latin", "three_sat.py:ThreeSat", "colouring.py:Colouring", "queens.py:Queens")
)


def answers(puzzle, text, symbols, length):
    words = map("".join, itertools.product(symbols, repeat=length))
    return [word for word in words if puzzle.accepts(puzzle.parse(text), word)]


def test_there_are_twelve_latin_squares_of_side_three():
    assert len(answers(LATIN, "." * 9, "123", 9)) == 12
    assert LATIN.accepts("1...", "1221") and not any(LATIN.accepts("1...", a) for a in ("2112", "122", "1331"))


def test_five_queens_have_ten_placements_and_two_with_one_in_a_given_corner():
    assert [len(answers(QUEENS, board, "abcdef", 5)) for board in (".....", "a....")] == [10, 2]


def test_a_cycle_has_as_many_colourings_as_its_chromatic_polynomial_says():
    assert len(answers(COLOURING, "6: 1-2 2-3 3-4 4-5 1-5", "RGB.", 6)) == 3 * (2**5 - 2)


@pytest.mark.parametrize("size", [5, 8])
def test_3_sat_agrees_with_a_truth_table(size):
    formula, _ = SAT.generate(size, random.Random(0))
    clauses = [[f"x[{abs(int(n)) - 1}] == '{'TF'[n[0] == '-']}'" for n in c.split()] for c in formula.split("/")]
    holds = eval("lambda x: " + " and ".join(f"({' or '.join(clause)})" for clause in clauses))
    assert answers(SAT, formula, "TF", size) == list(filter(holds, map("".join, itertools.product("TF", repeat=size))))


def test_3_sat_reads_both_spellings_of_the_public_sets():
    assert SAT.parse("1,7,0 / 6,3,4") == "1 -2 -5/-1 3 4" and SAT.parse("b,6,j/1,7,9") == "-1 6 -9/1 7 9"
    assert SAT.parse_answer("6,2,8,4,0") == "FTFTF" and SAT.parse_answer("b,2,d,4,5,6,h") == "FTFTTTF"


@pytest.mark.parametrize(("puzzle", "size"), [(LATIN, 10), (SAT, 9), (SAT, 20), (COLOURING, 30), (QUEENS, 16)])
def test_generated_puzzles_are_solved_by_pairs_that_their_groups_name(puzzle, size):
    rng = random.Random(0)
    for text, answer in (puzzle.generate(size, rng) for _ in range(5)):
        named = {pair for kind in puzzle.groups(text).values() for group in kind for pair in group}
        assert puzzle.parse(text) == text and puzzle.is_solved(text, answer) and named >= set(enumerate(answer))


@pytest.mark.parametrize(
    ("puzzle", "text", "message"),
    [
        (LATIN, "12.", "3 cells make no square"),
        (LATIN, "13..", "not '3'"),
        (QUEENS, ".e..", "a column's letter"),
        (SAT, "1 2 3/1 0 2", "Clause 2"),
        (COLOURING, "3: 1-4", "The edge 1-4"),
        (COLOURING, "1-2", "number of nodes"),
    ],
)
def test_a_bad_puzzle_is_refused_with_its_cause(puzzle, text, message):
    with pytest.raises(ValueError, match=message):
        puzzle.parse(text)
