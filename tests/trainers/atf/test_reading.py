"""Batches that teach the answer to read its thoughts, and to doubt their number."""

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


def lessons(limit=99, per_chunk=1):
    config = SimpleNamespace(**vars(CONFIG), crvae_registers_per_chunk=per_chunk)
    return Lessons(config, limit, label_prompts=False, rng=random.Random(0))


def kinds(batch):
    """How often each pair of ids and labels occurs, without its padding."""
    pairs = zip(batch["input_ids"].tolist(), batch["labels"].tolist(), strict=True)
    return Counter((tuple(filter(None, ids)), tuple(labels[: len(ids) - ids.count(PAD)])) for ids, labels in pairs)


def test_a_row_with_another_question_is_judged_only_on_what_its_thoughts_tell():
    rows = [row([10], 1, [20, 21])] * 200
    own = (10, GO, GO, END, 20, 21), (NONE, NONE, GO, END, 20, 21)
    other = (11, 12, GO, GO, END, 20, 21), (NONE,) * 6 + (21,)
    batch = lessons().with_other_questions(rows, [[11, 12]], is_told=lambda token: token != 20)
    assert kinds(batch) == pytest.approx({own: 50, other: 150}, abs=20)
    assert kinds(lessons(limit=6).with_other_questions(rows, [[11, 12]], bool)) == {own: 200}


def test_a_wrong_number_of_thoughts_keeps_the_labels_of_the_right_one():
    rows = [row([10], 2, [20])] * 200
    fewer = (10, GO, GO, END, 20), (NONE, NONE, GO, GO, 20)
    same = (10, GO, GO, GO, END, 20), (NONE, NONE, GO, GO, END, 20)
    more = (10, GO, GO, GO, GO, END, 20), (NONE, NONE, GO, GO, END, END, 20)
    assert kinds(lessons().with_wrong_counts(rows, 0.5)) == pytest.approx({fewer: 50, same: 100, more: 50}, abs=20)
    assert set(kinds(lessons(limit=6).with_wrong_counts(rows, 0.5))) == {fewer, same}


def test_thoughts_are_miscounted_by_whole_chunks():
    batch = lessons(per_chunk=4).with_wrong_counts([row([10], 8, [20])] * 30, 0.7)
    assert set(batch["thought_mask"].sum(1).tolist()) == {4, 8, 12}


def trainer_for(folder, **options):
    """On rows that are encoded already, with no codec."""
    torch.manual_seed(0)
    rows = [{"prompt": f"{n} + 1?", "registers": torch.randn(2, LATENT_DIM).tolist(), "answer": "2"} for n in range(8)]
    args = quick_args(ATFSFTConfig, folder, **{"max_steps": 16, "per_device_train_batch_size": 1, **options})
    return ATFSFTTrainer(tiny_atf()[0], args, Dataset.from_list(rows))


@pytest.mark.parametrize(("reading_steps", "changed"), [(0, set()), (1, {0}), (100, {0, 1})])
def test_reading_takes_the_first_updates_and_at_most_an_eighth(reading_steps, changed, tmp_path):
    trainer, steps = trainer_for(tmp_path, reading_steps=reading_steps, gradient_accumulation_steps=4), set()

    def note_a_row_without_a_stop(model, _, batch):
        if not model.is_marker(batch["labels"]).any():
            steps.add(trainer.state.global_step)

    trainer.model.register_forward_pre_hook(note_a_row_without_a_stop, with_kwargs=True)
    trainer.train()
    assert steps == changed


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path):
    options = {"reading_steps": 2, "thought_miscount_rate": 0.9, "save_strategy": "steps", "save_steps": 1}
    options |= {"head_learning_rate": 1e-3, "thought_in_learning_rate": 1e-4}
    whole, resumed = (trainer_for(tmp_path, **options) for _ in range(2))
    whole.train()
    resumed.train(str(tmp_path / "checkpoint-1"))
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict())
    assert sum(not group["params"] for group in whole.optimizer.param_groups) <= 1  # FSDP2 loads no more


def test_a_collator_of_ones_own_is_refused(tmp_path):
    with pytest.raises(ValueError, match="take no `data_collator`"):
        ATFSFTTrainer(tiny_atf()[0], quick_args(ATFSFTConfig, tmp_path, reading_steps=1), data_collator=dict)
