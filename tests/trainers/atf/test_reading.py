"""Batches that teach the answer to read its thoughts, and to doubt them."""

import random
from collections import Counter
from types import SimpleNamespace

import pytest
import torch
from datasets import Dataset

from latent_reasoning import ATFSFTConfig, ATFSFTTrainer
from latent_reasoning.trainers.atf.reading import Lessons
from latent_reasoning.trainers.atf.thought_batches import lay_out, take_apart
from tests.support.tiny_models import LATENT_DIM, quick_args, tiny_atf

PAD, GO, END, NONE = 0, 1, 2, -100
CONFIG = SimpleNamespace(pad_token_id=PAD, latent_token_id=GO, end_latent_token_id=END)


def row(prompt, num_thoughts, answer):
    return prompt, torch.arange(num_thoughts)[:, None] + float(prompt[0]), answer


def listed(rows):
    return [(prompt, thoughts.flatten().tolist(), answer) for prompt, thoughts, answer in rows]


@pytest.mark.parametrize("label_prompts", [False, True])
def test_a_batch_is_taken_apart_into_its_rows(label_prompts):
    rows = [row([10, 11], 2, [20, PAD]), row([12], 0, [21, 22, 23, PAD]), row([13, GO, 15], 1, [PAD])]
    assert listed(take_apart(CONFIG, lay_out(CONFIG, rows, label_prompts))) == listed(rows)


def lessons(limit=99):
    return Lessons(CONFIG, limit, label_prompts=False, rng=random.Random(0))


def kinds(batch):
    """How often each row's ids and labels occur, without their padding, and whether its thoughts are foreign."""
    rows = zip(*(batch[name].tolist() for name in ("input_ids", "labels", "foreign_rows")), strict=True)
    return Counter((tuple(filter(None, a)), tuple(b[: len(a) - a.count(PAD)]), is_foreign) for a, b, is_foreign in rows)


def test_a_row_with_another_question_is_judged_only_on_what_its_thoughts_tell():
    rows = [row([10], 1, [20, 21])] * 200
    own = (10, GO, GO, END, 20, 21), (NONE, NONE, GO, END, 20, 21), False
    other = (11, 12, GO, GO, END, 20, 21), (NONE, NONE, NONE, GO, END, NONE, 21), True
    batch = lessons().with_other_questions(rows, [[11, 12]], is_told=lambda token: token != 20)
    assert kinds(batch) == pytest.approx({own: 50, other: 150}, abs=20)
    assert kinds(lessons(limit=6).with_other_questions(rows, [[11, 12]], bool)) == {own: 200}


def test_a_row_with_another_plan_keeps_its_answer_and_stops_where_that_plan_ends():
    rows, plans = [row([10], 1, [20])] * 200, [[[7.0], [8.0]]]
    own = (10, GO, GO, END, 20), (NONE, NONE, GO, END, 20), False
    other = (10, GO, GO, GO, END, 20), (NONE, NONE, GO, GO, END, 20), True
    batch = lessons().with_other_plans(rows, plans, 0.25)
    assert kinds(batch) == pytest.approx({own: 150, other: 50}, abs=20)
    assert batch["thoughts"][batch["foreign_rows"]].unique(dim=0).tolist() == plans
    assert kinds(lessons(limit=5).with_other_plans(rows, plans, 0.25)) == {own: 200}


def test_a_row_with_no_thoughts_may_lend_its_plan():
    assert not lessons().with_other_plans([row([10], 1, [20])] * 9, [[]], 0.5)["thought_mask"].any(1).all()


def test_the_head_does_not_learn_the_thoughts_of_a_foreign_row():
    model = tiny_atf(head_type="mse")[0]
    own, foreign = (([n], torch.randn(n - 9, LATENT_DIM), [12]) for n in (10, 11))
    alone = model(**lay_out(model.config, [own]))
    both = model(**lay_out(model.config, [foreign, own]), foreign_rows=torch.tensor([True, False]))
    torch.testing.assert_close(3 * both.losses["thought_loss"], alone.losses["thought_loss"])


def trainer_for(folder, **options):
    """On rows that are encoded already, with no codec."""
    torch.manual_seed(0)
    rows = [{"prompt": f"{n} + 1?", "registers": torch.randn(2, LATENT_DIM).tolist(), "answer": "2"} for n in range(8)]
    args = quick_args(ATFSFTConfig, folder, **{"max_steps": 16, "per_device_train_batch_size": 1, **options})
    return ATFSFTTrainer(tiny_atf()[0], args, Dataset.from_list(rows))


@pytest.mark.parametrize(("reading_steps", "changed"), [(0, set()), (1, {0}), (5, {0, 1, 2, 3, 4}), (6, set())])
def test_reading_takes_the_first_updates_of_a_run_three_times_as_long(reading_steps, changed, tmp_path):
    trainer, steps = trainer_for(tmp_path, reading_steps=reading_steps, gradient_accumulation_steps=4), set()

    def note_a_foreign_row(model, _, batch):
        if batch.get("foreign_rows", False):
            steps.add(trainer.state.global_step)

    trainer.model.register_forward_pre_hook(note_a_foreign_row, with_kwargs=True)
    trainer.train()
    assert steps == changed


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path):
    options = {"reading_steps": 2, "wrong_plan_rate": 0.9, "save_strategy": "steps", "save_steps": 1}
    options |= {"head_learning_rate": 1e-3, "thought_in_learning_rate": 1e-4, "head_fit_share": 0.5}
    whole, resumed = (trainer_for(tmp_path, **options) for _ in range(2))
    whole.train()
    resumed.train(str(tmp_path / "checkpoint-1"))
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict())
    assert sum(not group["params"] for group in whole.optimizer.param_groups) <= 1  # FSDP2 loads no more


@pytest.mark.parametrize("option", [{"reading_steps": 1}, {"wrong_plan_rate": 0.1}])
def test_a_guess_is_not_taught_another_rows_text(option, tmp_path):
    with pytest.raises(ValueError, match="other rows' text"):
        ATFSFTTrainer(tiny_atf(next_chunk_bytes=4)[0], quick_args(ATFSFTConfig, tmp_path, **option))


def test_a_collator_of_ones_own_is_refused(tmp_path):
    with pytest.raises(ValueError, match="take no `data_collator`"):
        ATFSFTTrainer(tiny_atf()[0], quick_args(ATFSFTConfig, tmp_path, reading_steps=1), data_collator=dict)
