import json
from types import SimpleNamespace

import pytest
import torch
from datasets import concatenate_datasets
from safetensors.torch import load_file, save_file
from torch.nn import functional as F

from latent_reasoning import (
    LatentReasoningPipeline,
    SequenceSolvingConfig,
    SequenceSolvingTrainer,
    generate_mazes,
    generate_sudokus,
)
from latent_reasoning.recipes.recipe import run_recipe
from latent_reasoning.trainers.solvers.solver_rollouts import RolloutPool
from tests.support.tiny_models import quick_args
from tests.support.tiny_solvers import COT, FLM, MDLM, tiny_solver
from tests.support.two_processes import run_on_two_processes

MAZE_MODEL = {
    "task": "maze",
    "backbone": "geometric",
    "num_loops": 4,
    "num_training_loops": 2,
    "held_time": 0.4,
    "carry_state": True,
}
PATCHED_MODEL = {"task": "maze_hard", "held_time": 0.4, "carry_state": True, "hidden_size": 32, "patch_size": 2}


@pytest.fixture(scope="module")
def mazes():
    return generate_mazes(4, 200, 0, 50)


def make_trainer(model, folder, data, **options):
    return SequenceSolvingTrainer(model, quick_args(SequenceSolvingConfig, folder, warmup_steps=0, **options), data)


def run_pool(teacher_share, batches, length=1, check=None, pull=0, **options):
    """The model always says 1, so it solves exactly the puzzles whose answer that is."""
    calls = []

    def model(input_ids, labels, state, carried):
        carried = torch.zeros(len(labels)) if carried is None else carried
        calls.append({"puzzles": input_ids[:, -1].tolist(), "carried": carried.tolist(), "state": state})
        calls[-1]["labels"] = labels[:, 0].tolist()
        logits = 20 * F.one_hot(torch.ones_like(labels), 3).float()
        return SimpleNamespace(logits=logits, carried=(carried + 1).requires_grad_())

    pool = RolloutPool(SimpleNamespace(vocab_size=3, held_time=0.4), 3, teacher_share, check, pull, **options)
    for width, (puzzles, answers) in enumerate(batches, start=1):
        pool.step(
            model, torch.tensor(puzzles)[:, None].repeat(1, width), torch.tensor(answers)[:, None].repeat(1, length)
        )
    assert not pool.rows["carried"].requires_grad
    return calls


def test_a_puzzle_stays_until_it_is_solved_or_out_of_steps():
    calls = run_pool(0, [([10, 11], [2, 1]), ([20, 21], [2, 2]), ([30, 31], [2, 2]), ([40], [2]), ([50, 51], [2, 2])])
    assert [call["puzzles"] for call in calls] == [[10, 11], [10, 11], [10, 30], [40, 30], [40, 30]]
    assert [call["carried"] for call in calls] == [[0, 0], [1, 1], [2, 0], [0, 1], [1, 2]]


def test_a_pool_fills_from_smaller_batches_and_replaces_its_oldest_puzzle_first():
    calls = run_pool(0, [([puzzle], [1]) for puzzle in range(10, 70, 10)], size=3)
    assert [call["puzzles"] for call in calls[2:]] == [[10, 20, 30], [40, 20, 30], [40, 50, 30], [40, 50, 60]]
    assert [call["carried"] for call in calls[:4]] == [[0], [1, 0], [2, 1, 0], [0, 2, 1]]


def test_another_right_answer_becomes_the_label_and_lets_a_puzzle_leave():
    batches = [([10, 11], [2, 2]), ([20, 21], [2, 2]), ([30, 31], [2, 2])]
    calls = run_pool(0, batches, check=lambda prompts, answers: prompts[:, -1] == 11)
    assert calls[1]["labels"] == [2, 1] and calls[2]["puzzles"] == [10, 30]


@pytest.mark.parametrize(
    ("share", "pull", "means"),
    [(0, 0, [[0, 0, 0], [0, 0.4, 0]]), (1, 0, [[0, 0, 0.4]] * 2), (0, 0.25, [[0, 0, 0.1], [0, 0.3, 0.1]])],
)
def test_the_state_comes_from_the_models_own_prediction_or_from_the_teacher(share, pull, means):
    calls = run_pool(share, [([10], [2])] * 2, length=4000, pull=pull)
    states = torch.stack([call["state"][0].mean(0) for call in calls])
    torch.testing.assert_close(states, torch.tensor(means), atol=0.04, rtol=0)


@pytest.mark.slow
def test_it_learns_sudokus_that_it_solves_in_several_steps_and_not_in_one(tmp_path):
    model = tiny_solver(FLM, task="sudoku", backbone="geometric", num_hidden_layers=2, held_time=0.4, carry_state=True)
    options = {"max_steps": 300, "logging_steps": 100, "ema_decay": 0.9, "learning_rate": 2e-2}
    make_trainer(model, tmp_path, generate_sudokus(40, 45, seed=0), muon=True, **options).train()
    pipe, boards = LatentReasoningPipeline(model, model.saved_tokenizer), generate_sudokus(20, 45, seed=1)["input"][:]
    at_once, in_steps = (sum(r["valid"] for r in pipe(boards, batch_size=20, seed=0, num_steps=n)) for n in (1, 32))
    assert in_steps >= at_once + 8


@pytest.mark.parametrize(
    ("checkpoint", "is_old"), [("checkpoint-3", False), ("checkpoint-3", True), ("checkpoint-6", False)]
)
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(checkpoint, is_old, mazes, tmp_path):
    results = []
    for resume in (None, str(tmp_path / checkpoint)):
        torch.manual_seed(0)
        model = tiny_solver(FLM, **MAZE_MODEL)
        options = {"max_steps": 6, "save_strategy": "steps", "save_steps": 3, "rollout_steps": 4}
        make_trainer(model, tmp_path, mazes["train"], muon=True, augment=True, **options).train(resume)
        results.append(model.state_dict())
        if is_old and not resume:  # as version 0.1 wrote it
            (file := tmp_path / checkpoint / "rollouts_0_of_1.safetensors").with_name("_parts.json").unlink()
            save_file(load_file(file), file.with_name("rollouts_0.safetensors"))
            file.unlink()
    torch.testing.assert_close(*results, atol=0, rtol=0)


@pytest.mark.parametrize(
    ("model_class", "config", "options", "message"),
    [
        (MDLM, {}, {"rollout_steps": 8}, "needs an FLM with a `held_time`"),
        (FLM, {}, {"augment": True}, "`augment` needs a `task`"),
        (FLM, MAZE_MODEL, {"working_weight": 1}, "a `task` with a `working`"),
        (FLM, PATCHED_MODEL, {"working_weight": 1}, "no `patch_size`"),
        (COT, {"task": "maze"}, {"augment": True}, "writes no trace"),
        (FLM, {}, {"muon": True, "optim": "sgd"}, "`optim`=sgd"),
        (FLM, MAZE_MODEL, {"activation_checkpointing": True}, "`num_training_loops`"),
        (FLM, MAZE_MODEL, {}, "mixes mazes of 81 and 121 characters"),
    ],
)
def test_refusals(model_class, config, options, message, mazes, tmp_path):
    data = concatenate_datasets([mazes["test"], generate_mazes(5, 2, 0, 0)["train"]])
    with pytest.raises(ValueError, match=message):
        make_trainer(tiny_solver(model_class, **config), tmp_path, data, **options)


def test_a_recipe_trains_a_saved_solver_further(tmp_path):
    recipe = {"method": "flm", "data": "maze5", "max_train_examples": 8, "max_eval_examples": 8, "max_steps": 1}
    recipe |= {"model_name_or_path": "maze", "model": {"default_num_steps": 9}, "output_dir": str(tmp_path)}
    for change, message in (
        ({"method": "mdlm"}, "not a solver of this recipe's `method`"),
        ({"model": {"hidden_size": 32}}, "`hidden_size` cannot change"),
        ({"model": {"held_time": 5}}, "`held_time` must be"),
    ):
        with pytest.raises(ValueError, match=message):
            run_recipe({**recipe, **change})
    run_recipe(recipe)
    card = (tmp_path / "README.md").read_text(encoding="utf-8")
    assert '"validation_exact_match": 1.0' in card and '"num_steps": 9' in card and '_from": "maze"' in card


@pytest.mark.slow
def test_each_of_two_processes_saves_its_own_rollouts(tmp_path):
    recipe = {"method": "flm", "data": "maze5", "max_train_examples": 32, "max_eval_examples": 4, "max_steps": 3}
    recipe |= {"model_name_or_path": "maze", "muon": True, "augment": True, "output_dir": str(tmp_path / "out")}
    (tmp_path / "recipe.yaml").write_text(json.dumps({**recipe, "use_cpu": True}))
    run_on_two_processes("latent_reasoning", "train", tmp_path / "recipe.yaml")
    first, second = (file.read_bytes() for file in tmp_path.glob("out/checkpoint-3/rollouts_*"))
    assert first != second


@pytest.mark.gpu
def test_it_trains_and_samples_on_cuda_in_bfloat16(mazes, tmp_path):
    model = tiny_solver(FLM, **MAZE_MODEL)
    trainer = make_trainer(model, tmp_path, mazes["train"], muon=True, augment=True, use_cpu=False, bf16=True)
    before = trainer.evaluate(mazes["train"])["eval_loss"]
    trainer.train()
    assert model.device.type == "cuda" and trainer.evaluate(mazes["train"])["eval_loss"] < before
