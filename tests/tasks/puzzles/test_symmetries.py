import pytest
import torch

from latent_reasoning.modeling.puzzles.puzzle_rules import RULES
from latent_reasoning.tasks.puzzles.solver_data import with_data
from tests.support.tiny_solvers import FLM, MAZE, SOLVED_MAZE, SOLVED_SUDOKU, SUDOKU, encode, tiny_solver


@pytest.mark.parametrize(
    ("task", "puzzle", "solution", "distinct"),
    [
        ("maze", MAZE, SOLVED_MAZE, 16),
        ("sudoku", SUDOKU, SOLVED_SUDOKU, 200),
    ],
)
def test_a_symmetry_gives_another_puzzle_with_its_solution(task, puzzle, solution, distinct):
    puzzles, solutions = zip(*with_data(task).augment([(puzzle, solution)] * 200), strict=True)
    assert all(map(RULES[task].is_solved, puzzles, solutions))
    assert len(set(puzzles)) == distinct
    assert task == "maze" or {board.count("0") for board in puzzles} == {puzzle.count("0")}


def test_maze_hards_label_is_found_anew_after_a_turn():
    """In an open room it goes down before sideways, and sideways before up."""
    labels = {"200000003": "200400443", "002000300": "002004344", "300000002": "300400442", "003000200": "003004244"}
    turned = dict(with_data("maze_hard").augment([("200000003", "200400443")] * 100))
    assert turned == labels


def test_the_geometric_sudoku_network_has_every_symmetry_built_in_but_transposing():
    model = tiny_solver(FLM, task="sudoku", backbone="geometric", num_hidden_layers=2, held_time=0.4)

    def logits_of_the_solution(puzzle, solution):
        logits = model(puzzle, solution, state=torch.zeros(len(puzzle), 82, 31)).logits
        return logits.gather(-1, solution[..., None])[:, :-1, 0].sort().values

    puzzles, solutions = (
        encode(model, board, "".join(board[column::9] for column in range(9)))["input_ids"]
        for board in (SUDOKU, SOLVED_SUDOKU)
    )
    plain_and_transposed = logits_of_the_solution(puzzles, solutions)
    turned = zip(*with_data("sudoku").augment([(SUDOKU, SOLVED_SUDOKU)] * 16), strict=True)
    augmented = logits_of_the_solution(*(encode(model, *boards)["input_ids"] for boards in turned))
    matches = (augmented[:, None] - plain_and_transposed).abs().amax(-1) < 1e-4
    assert (matches.sum(1) == 1).all() and matches.any(0).all()
