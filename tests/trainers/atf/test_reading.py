"""Batches that teach the answer to read its thoughts, and to doubt their number."""

from types import SimpleNamespace

import pytest
import torch
from datasets import Dataset

from latent_reasoning import ATFSFTConfig, ATFSFTTrainer
from latent_reasoning.trainers.atf.reading import with_other_questions, with_wrong_counts
from latent_reasoning.trainers.atf.thought_batches import lay_out, take_apart
from tests.support.tiny_models import quick_args, tiny_atf, tiny_crvae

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


def test_a_row_with_another_question_is_judged_only_on_what_its_thoughts_tell():
    batch = lay_out(CONFIG, [row([10, 11], 1, [20, 21]), row([12], 1, [20, 21]), row([13], 2, [21, 20])])
    new = with_other_questions(CONFIG, batch, is_told=lambda token: token != 20, label_prompts=False)
    assert new["input_ids"].tolist() == [
        [10, 11, GO, GO, END, 20, 21],
        [13, GO, GO, END, 20, 21, PAD],
        [13, GO, GO, GO, END, 21, 20],  # the first row's question would not fit here
    ]
    assert new["labels"][1].tolist() == [NONE] * 5 + [21, NONE]
    assert torch.equal(new["labels"][[0, 2]], batch["labels"][[0, 2]])
    assert torch.equal(new["thoughts"], batch["thoughts"])


def test_a_wrong_number_of_thoughts_keeps_the_labels_of_the_right_one():
    torch.manual_seed(0)
    batch = lay_out(CONFIG, [row([10], 2, [20])] * 200 + [row([11, 12], 2, [20])])
    new = with_wrong_counts(CONFIG, batch, share=0.5, label_prompts=False)
    kinds = list(zip(map(tuple, new["input_ids"].tolist()), map(tuple, new["labels"].tolist()), strict=True))[:-1]
    fewer = (10, GO, GO, END, 20, PAD, PAD), (NONE, NONE, GO, GO, 20, NONE, NONE)
    same = (10, GO, GO, GO, END, 20, PAD), (NONE, NONE, GO, GO, END, 20, NONE)
    more = (10, GO, GO, GO, GO, END, 20), (NONE, NONE, GO, GO, END, END, 20)
    assert [kinds.count(kind) for kind in (fewer, same, more)] == pytest.approx([50, 100, 50], abs=20)
    assert set(kinds) == {fewer, same, more}


@pytest.mark.parametrize(("reading_steps", "changed"), [(0, 0), (1, 1), (100, 2)])
def test_reading_takes_the_first_updates_and_at_most_an_eighth(reading_steps, changed, tmp_path):
    model, _ = tiny_atf()
    rows = Dataset.from_list([{"prompt": f"{n} + 1?", "rationale": "Add.", "answer": "2"} for n in range(4)])
    args = quick_args(ATFSFTConfig, tmp_path, reading_steps=reading_steps, max_steps=16, per_device_train_batch_size=4)
    trainer, stops = ATFSFTTrainer(model, args, rows, crvae=tiny_crvae()[0]), []

    def count_rows_with_a_stop(_, __, batch):
        stops.append(int(model.is_marker(batch["labels"]).any(1).sum()))

    model.register_forward_pre_hook(count_rows_with_a_stop, with_kwargs=True)
    trainer.train()
    assert stops == [1] * changed + [4] * (16 - changed)
