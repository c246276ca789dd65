import math
from types import SimpleNamespace

import pytest
import torch
from torch.nn import functional as F

from latent_reasoning.tasks.puzzles.mazes import MazeHardData
from latent_reasoning.trainers.solvers.working_loss import working_losses
from tests.support.tiny_solvers import FLM, encode, tiny_solver


def test_each_row_is_held_to_the_working_of_its_loops_and_to_its_answer_once_that_has_ended():
    options = {"held_time": 0.4, "carry_state": True, "num_loops": 8, "num_training_loops": 2}
    solver = tiny_solver(FLM, task="maze_hard", backbone="geometric", **options)
    ids = encode(solver, "200010003", "200010003")["input_ids"]
    rows = {"input_ids": ids, "labels": torch.zeros_like(ids), "steps": torch.tensor([1, 4])}
    carried = F.one_hot(torch.tensor([[*map(int, marks)] for marks in ("001001339", "531501779")]), 16).float()
    right, logits = math.log(1 + 9 * math.exp(-3)), torch.zeros(*ids.shape, 5)
    losses = working_losses(solver, MazeHardData(), rows, SimpleNamespace(carried=carried, logits=logits))
    assert losses.working.item() == pytest.approx(right) and losses.gone_wrong.tolist() == [False, False]
    assert losses.answer.item() == pytest.approx(math.log(5) / 2)
    losses = working_losses(solver, MazeHardData(), rows, SimpleNamespace(carried=carried[[0, 0]], logits=logits))
    assert losses.working.item() == pytest.approx(right + 3 * 5 / 18) and losses.gone_wrong.tolist() == [False, True]
