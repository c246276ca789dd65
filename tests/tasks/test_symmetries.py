import pytest
import torch

from latent_reasoning.modeling.puzzle_rules import RULES
from latent_reasoning.tasks.symmetries import augment
from tests.tiny_solvers import FLM, MAZE, SOLVED_MAZE, SOLVED_SUDOKU, SUDOKU, encode, tiny_solver


@pytest.mark.parametrize(
    ("task", "puzzle", "solution", "distinct"),
    [("maze", MAZE, SOLVED_MAZE, 16), ("sudoku", SUDOKU, SOLVED_SUDOKU, 200)],
)
def test_a_symmetry_gives_another_puzzle_with_its_solution(task, puzzle, solution, distinct):
    model = tiny_solver(FLM, characters="9876543210")
    boards = (encode(model, *[board] * 200)["input_ids"] for board in (puzzle, solution))
    inputs, labels = augment(task, model.config.characters, *boards)
    assert (inputs[:, -1] == model.saved_tokenizer.sep_token_id).all()
    puzzles, solutions = (model.saved_tokenizer.batch_decode(ids[:, :-1]) for ids in (inputs, labels))
    assert all(map(RULES[task].is_solved, puzzles, solutions))
    assert len(set(puzzles)) == distinct
    assert task == "maze" or {board.count("0") for board in puzzles} == {puzzle.count("0")}


def test_the_geometric_sudoku_network_has_every_symmetry_built_in():
    model = tiny_solver(FLM, task="sudoku", backbone="geometric", num_hidden_layers=2)
    puzzle, solution = (encode(model, *[board] * 8)["input_ids"] for board in (SUDOKU, SOLVED_SUDOKU))

    def logits_of_the_solution(puzzle, solution):
        logits = model(puzzle, solution, state=torch.zeros(8, 82, 31)).logits
        return logits.gather(-1, solution[..., None])[:, :-1, 0].sort().values

    model._times = lambda labels: torch.zeros(8, 1)
    plain = logits_of_the_solution(puzzle, solution)
    assert plain.std() > 0.01
    augmented = logits_of_the_solution(*augment("sudoku", model.config.characters, puzzle, solution))
    torch.testing.assert_close(augmented, plain, atol=1e-4, rtol=0)
