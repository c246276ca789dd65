import json

import pytest
import torch

from tests.support.two_processes import run_on_two_processes
from tests.trainers.grpo.test_atf_grpo_trainer import build, moved_by_training


@pytest.mark.slow
def test_two_processes_share_a_prompts_group(tmp_path):
    run_on_two_processes("tests.trainers.grpo.grpo_on_two_processes", tmp_path)
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2))
    assert first["world_size"] == 2 and first["weights"] == second["weights"]
    assert first["rewards"] != second["rewards"] and first["log"]["grad_norm"] > 0
    rewards = torch.tensor(first["rewards"] + second["rewards"])
    expected = (rewards - rewards.mean()) / rewards.std()
    assert first["advantages"] + second["advantages"] == pytest.approx(expected.tolist(), abs=0.01)
    assert first["log"]["diversity/answers"] > 4


@pytest.mark.gpu
def test_it_trains_on_cuda_in_bfloat16(tmp_path):
    trainer = build(tmp_path, use_cpu=False, bf16=True, num_iterations=2, answers_per_trajectory=2, stop_loss_weight=1)
    assert "thought_head.mlp.output.weight" in moved_by_training(trainer)
    assert trainer.model.device.type == "cuda"
    assert trainer.state.log_history[0]["latent/ratio"] == pytest.approx(1, abs=1e-5)
