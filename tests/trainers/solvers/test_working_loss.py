import math

import pytest
import torch
from torch.nn import functional as F

from latent_reasoning.tasks.puzzles.mazes import MazeHardData
from latent_reasoning.trainers.solvers.working_loss import working_loss
from tests.support.tiny_solvers import FLM, encode, tiny_solver


def test_each_row_is_held_to_the_working_of_the_loops_that_it_has_had():
    options = {"held_time": 0.4, "carry_state": True, "num_loops": 8, "num_training_loops": 2}
    solver = tiny_solver(FLM, task="maze_hard", backbone="geometric", **options)
    rows = {"input_ids": encode(solver, "200010003", "200010003")["input_ids"], "steps": torch.tensor([1, 2])}
    carried = F.one_hot(torch.tensor([[*map(int, marks)] for marks in ("001001339", "531101339")]), 16).float()
    right = math.log(1 + 9 * math.exp(-3))
    loss, gone_wrong = working_loss(solver, MazeHardData(), rows, carried)
    assert loss.item() == pytest.approx(right) and gone_wrong.tolist() == [False, False]
    loss, gone_wrong = working_loss(solver, MazeHardData(), rows, carried[[0, 0]])
    assert loss.item() == pytest.approx(right + 3 * 3 / 18) and gone_wrong.tolist() == [False, True]
