"""The search that labels Sudokus. No model uses it to answer.

A set of (cell, digit) pairs is one integer, in which bit 9·cell + digit − 1 stands for a pair.
"""

import itertools
from collections.abc import Iterator

from latent_reasoning.modeling.puzzles.sudoku_rules import UNITS
from latent_reasoning.modeling.puzzles.sudoku_text import BLANK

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
    clues = sum(1 << 9 * cell + int(clue) - 1 for cell, clue in enumerate(puzzle) if clue != BLANK)
    solutions = list(itertools.islice(_solutions((1 << 729) - 1, 0, clues), 2))
    return "".join(str(pair % 9 + 1) for pair in _pairs(solutions[0])) if len(solutions) == 1 else None


def _solutions(possible: int, placed: int, new: int) -> Iterator[int]:
    """Places the `new` pairs and all that they force, then tries each digit of a cell that has the fewest left."""
    while new:
        for pair in _pairs(new):
            possible &= ~RIVALS[pair]
        placed |= new
        if (forced := _alone_in_a_group(possible)) is None:
            return
        new = forced & ~placed
    if choices := [digits for cell in MASKS[:81] if (digits := cell & possible & ~placed)]:
        for pair in _pairs(min(choices, key=int.bit_count)):
            yield from _solutions(possible, placed, 1 << pair)
    else:
        yield placed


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
