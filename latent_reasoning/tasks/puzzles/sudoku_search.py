"""The search that labels Sudokus. No model uses it to answer.

A set of (cell, digit) pairs is one integer, in which bit 9·cell + digit − 1 stands for a pair.
"""

import itertools
from collections.abc import Iterator

from latent_reasoning.modeling.puzzles.sudoku_rules import UNITS
from latent_reasoning.modeling.puzzles.sudoku_text import BLANK

MAX_GUESSES = 100_000  # about ten seconds
CELLS = [[9 * cell + digit for digit in range(9)] for cell in range(81)]
UNIT_GROUPS = [[9 * cell + digit for cell in cells] for cells in UNITS.values() for digit in range(9)]
# A solution holds exactly one pair of each group. These are the groups of the cells, rows, columns and boxes.
KINDS = [CELLS, UNIT_GROUPS[:81], UNIT_GROUPS[81:162], UNIT_GROUPS[162:]]
MASKS = [sum(1 << pair for pair in group) for kind in KINDS for group in kind]
RIVALS = [0] * 729
for group, mask in zip(itertools.chain(*KINDS), MASKS, strict=True):
    for pair in group:
        RIVALS[pair] |= mask ^ 1 << pair
# The groups of a kind are shifts of its first one, so a few operations count the pairs in all of them.
SHAPES = [(kind[0], MASKS[81 * i], sum(1 << group[0] for group in kind)) for i, kind in enumerate(KINDS)]


def solve_sudoku(puzzle: str) -> str | None:
    """The solution of a puzzle, or None unless it has exactly one."""
    solutions = list(itertools.islice(sudoku_solutions(puzzle), 2))
    return solutions[0] if len(solutions) == 1 else None


def sudoku_solutions(puzzle: str) -> Iterator[str]:
    """Depth first: it places all that is forced, then tries each pair of a group that has the fewest left."""
    clues = sum(1 << 9 * cell + int(clue) - 1 for cell, clue in enumerate(puzzle) if clue != BLANK)
    tries = [((1 << 729) - 1, clues)]
    for _ in range(MAX_GUESSES):
        if not tries:
            return
        if (possible := _after_placing(*tries.pop())).bit_count() == 81:
            yield "".join(str(pair % 9 + 1) for pair in _pairs(possible))
        elif possible:
            tries += [(possible, 1 << pair) for pair in _pairs(_smallest_open_group(possible))]
    raise ValueError(f"{MAX_GUESSES:,} guesses did not settle whether the Sudoku has a solution.")


def _after_placing(possible: int, new: int) -> int:
    """The pairs that are left once the `new` ones and all that they force are placed: none at a dead end."""
    placed = 0
    while new:
        for pair in _pairs(new):
            possible &= ~RIVALS[pair]
        placed |= new
        if (forced := _alone_in_a_group(possible)) is None:
            return 0
        new = forced & ~placed
    return possible


def _smallest_open_group(possible: int) -> int:
    """Of cells alone, it would take minutes to find that some sparse boards have no solution."""
    return min((pairs for mask in MASKS if (pairs := mask & possible).bit_count() > 1), key=int.bit_count)


def _alone_in_a_group(possible: int) -> int | None:
    """None if some group has no pair left."""
    alone = 0
    for offsets, first_group, starts in SHAPES:
        once = twice = 0
        for offset in offsets:
            twice |= once & (shifted := possible >> offset)
            once |= shifted
        if starts & ~once:
            return None
        alone |= (starts & ~twice) * first_group
    return alone & possible


def _pairs(pairs: int) -> Iterator[int]:
    while pairs:
        lowest = pairs & -pairs
        yield lowest.bit_length() - 1
        pairs ^= lowest
