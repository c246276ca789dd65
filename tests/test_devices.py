"""Every method off the CPU, on a pretended device that refuses the CPU's tensors and float64; and in bfloat16."""

from contextlib import contextmanager, nullcontext

import pytest
import torch
from torch.utils._pytree import tree_map_only

from latent_reasoning.modeling.thoughts.atf.thought_heads import HEADS
from latent_reasoning.recipes import recipe
from latent_reasoning.recipes.methods import METHODS
from latent_reasoning.recipes.recipe import plan_stages, prepare_trainer, run_recipe
from latent_reasoning.trainers.atf.thought_batches import lay_out
from tests.support import tiny_baselines, tiny_solvers
from tests.support.pretended_devices import LiteralsByWayOfTheCPU, PretendedDevices
from tests.support.tiny_models import LATENT_DIM, encode, tiny_atf, tiny_crvae
from tests.support.tiny_recipes import tiny_recipe

DEVICE = "lazy:0"
THINKERS = [*HEADS, *tiny_baselines.METHODS]


@contextmanager
def pretending():
    with PretendedDevices(), LiteralsByWayOfTheCPU():
        yield


def moved(inputs):
    return tree_map_only(torch.Tensor, lambda tensor: tensor.to(DEVICE), dict(inputs))


def thinker(name):
    model, tokenizer = tiny_atf(head_type=name) if name in HEADS else tiny_baselines.tiny(name)
    return model.eval(), {**encode(tokenizer), "max_thoughts": 2, "max_new_tokens": 2}


def assert_same_loss(model, loss, batch):
    torch.manual_seed(0)
    expected = loss(model, dict(batch)).item()
    torch.manual_seed(0)
    with pretending():
        elsewhere = loss(model.to(DEVICE), moved(batch))
        assert elsewhere.device.type == "lazy" and elsewhere.item() == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("fault", "message"),
    [(lambda t: t.double(), "float64"), (lambda t: t + torch.ones(2), "mixes")],
    ids=["f64", "cpu"],
)
def test_the_device_refuses(fault, message):
    with pretending(), pytest.raises(AssertionError, match=message):
        fault(torch.ones(2, device=DEVICE))


# ATF's two have tests of their own, and the text baseline's loss is TRL's.
@pytest.mark.parametrize("method", [method for method in METHODS if method not in ("atf", "atf_grpo", "text_cot")])
def test_a_trainers_loss_is_the_cpus(method, tmp_path):
    trainer = prepare_trainer(plan_stages(tiny_recipe(method, tmp_path))[0])
    trainer.current_gradient_accumulation_steps = trainer.state.max_steps = 1
    [batch], _ = trainer.get_batch_samples(iter(trainer.get_train_dataloader()), 1, torch.device("cpu"))
    assert_same_loss(trainer.model.train(), trainer.compute_loss, batch)


@pytest.mark.parametrize("head", HEADS)
def test_atfs_loss_is_the_cpus(head):
    model, _ = tiny_atf(head_type=head, thought_noise=0.1)
    rows = [([11, 12, 13], torch.randn(2, LATENT_DIM), [14]), ([15], torch.randn(1, LATENT_DIM), [16, 17])]
    assert_same_loss(model.train(), lambda model, batch: model(**batch).loss, lay_out(model.config, rows))


def test_grpos_rollouts_are_sampled_and_scored(tmp_path, monkeypatch):
    policy = prepare_trainer(plan_stages(tiny_recipe("atf_grpo", tmp_path))[0]).policy
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # it does not know the device
    with pretending():
        policy.model.to(DEVICE)
        rollouts = policy.sample([[11, 12], [13]], 2, 1, explore=True)
        scores, advantages = policy.replay(policy.model, rollouts)[0], policy.advantages(rollouts)
        assert all((score * advantage).isfinite().all() for score, advantage in zip(scores, advantages, strict=True))


@pytest.mark.parametrize("name", THINKERS)
def test_a_seeded_answer_is_the_cpus(name):
    model, inputs = thinker(name)
    inputs |= {"do_sample": True, "top_p": 0.9, "seed": 0, "num_return_sequences": 2}
    expected = model.generate(**inputs)
    with pretending():
        answers = model.to(DEVICE).generate(**moved(inputs))
        assert answers.device.type == "lazy" and answers.tolist() == expected.tolist()


def test_the_crvae_reconstructs_as_on_the_cpu():
    model, tokenizer = tiny_crvae(chunk_size=3)
    texts = ["What is 2 plus 3?", "7 + 1?"], ["2 + 3", "8"]
    expected = model.eval().decode(model.encode(*texts, tokenizer))
    with pretending():
        assert model.to(DEVICE).decode(model.encode(*texts, tokenizer)).tolist() == expected.tolist()


@pytest.mark.parametrize("name", THINKERS)
def test_bfloat16_weights_think_nearly_the_same_first_thought(name):
    model, inputs = thinker(name)
    inputs |= {"seed": 0, "min_thoughts": 2, "return_dict_in_generate": True}
    full, half = (model.to(dtype).generate(**inputs).thoughts for dtype in (torch.float32, torch.bfloat16))
    for exact, rounded in zip(full, half, strict=True):
        assert torch.cosine_similarity(exact[0], rounded[0].float(), dim=0) > 0.98


@pytest.mark.parametrize(("model_class", "sampler"), [*tiny_solvers.PAIRINGS, (tiny_solvers.COT, "autoregressive")])
def test_a_solver_samples_with_bfloat16_weights(model_class, sampler):
    model = tiny_solvers.tiny_solver(model_class).bfloat16()
    answers = model.generate(tiny_solvers.encode(model, "3141")["input_ids"], sampler=sampler, num_steps=2, seed=0)
    assert 0 <= answers.min() <= answers.max() < model.config.vocab_size


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_a_recipe_trains_under_bfloat16_and_keeps_float32_weights(method, tmp_path, monkeypatch):
    options, trainers = tiny_recipe(method, tmp_path, bf16=True), []
    monkeypatch.setattr(
        recipe, "prepare_trainer", lambda stage: trainers.append(prepare_trainer(stage)) or trainers[-1]
    )
    run_recipe(options)
    assert trainers[-1].accelerator.mixed_precision == "bf16" and trainers[-1].state.global_step == 2
    assert all(weight.dtype == torch.float32 and weight.isfinite().all() for weight in trainers[-1].model.parameters())
