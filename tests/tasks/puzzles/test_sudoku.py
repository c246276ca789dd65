import random
import textwrap

import pytest

from latent_reasoning import generate_sudokus
from latent_reasoning.modeling.puzzles.sudoku_rules import is_solved_sudoku
from latent_reasoning.tasks.puzzles.sudoku import solve_sudoku, sudoku_trace
from tests.support.tiny_solvers import SOLVED_SUDOKU, SUDOKU

PEERS = [
    [b for b in range(81) if a // 9 == b // 9 or a % 9 == b % 9 or (a // 27, a % 9 // 3) == (b // 27, b % 9 // 3)]
    for a in range(81)
]


def candidates(board, cell):
    return set("123456789") - {board[peer] for peer in PEERS[cell]}


def count_solutions(board):
    """Plain search in reading order, which shares nothing with the generator's."""
    if (cell := board.find("0")) < 0:
        return 1
    return sum(count_solutions(board[:cell] + digit + board[cell + 1 :]) for digit in candidates(board, cell))


@pytest.mark.parametrize("num_clues", [32, 60])
def test_generated_puzzles_have_their_clues_and_one_solution(num_clues):
    puzzles = generate_sudokus(6, num_clues)
    assert len(set(puzzles["output"])) == 6
    for row in puzzles:
        assert row["input"].count("0") == 81 - num_clues
        assert is_solved_sudoku(row["input"], row["output"])
        assert count_solutions(row["input"]) == 1


def test_the_seed_decides_the_puzzles():
    assert (
        generate_sudokus(2, 60, seed=1)[0] == generate_sudokus(1, 60, seed=1)[0] != generate_sudokus(1, 60, seed=2)[0]
    )


def test_only_a_puzzle_with_one_solution_is_solved():
    assert solve_sudoku(SUDOKU) == SOLVED_SUDOKU
    assert solve_sudoku(SOLVED_SUDOKU.replace("1", "0").replace("2", "0")) is None
    assert solve_sudoku("123456780" + "000000009" + "0" * 63) is None


def test_the_trace_fills_each_blank_once_and_forced_cells_first():
    row = generate_sudokus(1, 40)[0]
    board = list(row["input"])
    for r, c, digit in textwrap.wrap(sudoku_trace(row["input"], row["output"]), 3):
        cell = 9 * (int(r) - 1) + int(c) - 1
        counts = {blank: len(candidates(board, blank)) for blank in range(81) if board[blank] == "0"}
        assert counts[cell] == min(counts.values())
        board[cell] = digit
    assert "".join(board) == row["output"]


def test_the_search_agrees_with_a_plain_one_on_which_puzzles_have_one_solution():
    rng, counts = random.Random(0), []
    for _ in range(40):
        blanks = rng.sample(range(81), 46)
        puzzle = "".join("0" if cell in blanks else digit for cell, digit in enumerate(SOLVED_SUDOKU))
        counts.append(count_solutions(puzzle))
        assert solve_sudoku(puzzle) == (SOLVED_SUDOKU if counts[-1] == 1 else None)
    assert min(counts) == 1 < max(counts)


def test_the_search_has_a_bound(monkeypatch):
    monkeypatch.setattr("latent_reasoning.tasks.puzzles.sudoku_search.MAX_GUESSES", 3)
    with pytest.raises(ValueError, match="3 guesses did not settle"):
        solve_sudoku("0" * 81)
