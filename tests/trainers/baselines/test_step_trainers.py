import pytest
import torch
from datasets import Dataset
from peft import LoraConfig
from transformers import AutoModel, TrainerCallback

from latent_reasoning import CoconutTrainer, CODITrainer, CoLaRTrainer, LatentReasoningPipeline
from tests.support.flops import flops_done
from tests.support.tiny_baselines import MODELS, tiny_baseline
from tests.support.tiny_models import backbone_config, quick_args, sums, tiny_tokenizer

TRAINERS = {"coconut": CoconutTrainer, "codi": CODITrainer, "colar": CoLaRTrainer}
THREE_STEPS = Dataset.from_list([{"prompt": "Go", "rationale": "1+1\n\n2+1\n3+1", "answer": "4"}])


def build(method, folder, data=None, model_options=None, lora=False, family="llama", **options):
    torch.manual_seed(0)
    model, _ = tiny_baseline(method, family, **(model_options or {}))
    args = quick_args(TRAINERS[method].args_class, folder, **options)
    peft_config = LoraConfig(r=2, lora_dropout=0.1) if lora else None
    return TRAINERS[method](model, args, sums(8) if data is None else data, sums(4), peft_config=peft_config)


def weights(trainer):
    return {name: weight.detach().clone() for name, weight in trainer.model.named_parameters()}


def inputs_seen(trainer):
    seen = []
    trainer.model.register_forward_pre_hook(lambda _, args, kwargs: seen.append(kwargs), with_kwargs=True)
    trainer.train()
    return seen


@pytest.mark.parametrize(
    ("model_options", "options", "expected"),
    [
        (
            {"max_thoughts": 2},
            {"first_stage": 0, "max_steps": 3},
            [(0, "1+1\n2+1\n3+1\n#### 4"), (2, "2+1\n3+1\n#### 4"), (2, "4")],
        ),
        (
            {"max_thoughts": 4, "thoughts_per_step": 1},
            {"max_steps": 5},
            [(1, "2+1\n3+1\n#### 4"), (2, "3+1\n#### 4"), (3, "4"), (4, "4"), (4, "4")],
        ),
        (
            {"max_thoughts": 0, "thoughts_per_step": 0},
            {"epochs_per_stage": 2, "max_steps": 7},
            [(0, "2+1\n3+1\n#### 4")] * 2 + [(0, "3+1\n#### 4")] * 2 + [(0, "4")] * 3,
        ),
    ],
    ids=["two thoughts a step", "more thoughts than steps", "icot"],
)
def test_coconuts_stages_swap_steps_for_thoughts(model_options, options, expected, tmp_path):
    trainer = build("coconut", tmp_path, THREE_STEPS, model_options, **options)
    decode, end = trainer.processing_class.decode, trainer.processing_class.eos_token
    seen = [(inputs["num_thoughts"], decode(inputs["answer_labels"][0])) for inputs in inputs_seen(trainer)]
    assert seen == [(count, text + end) for count, text in expected]


def test_each_stage_has_a_new_optimiser_and_its_checkpoints_think_as_long_as_it(tmp_path):
    class Ages(TrainerCallback, list):
        def on_step_end(self, args, state, control, optimizer, **kwargs):
            self.append(int(next(iter(optimizer.state.values()))["step"]))

    trainer = build("coconut", tmp_path, max_steps=6, save_strategy="steps", save_steps=2)
    trainer.add_callback(ages := Ages())
    trainer.train()
    assert ages == [1, 2] * 3
    assert [log["stage"] for log in trainer.state.log_history[:6]] == [1, 1, 2, 2, 3, 3]
    models = [AutoModel.from_pretrained(tmp_path / f"checkpoint-{step}") for step in (2, 6)]
    assert [LatentReasoningPipeline(m, m.saved_tokenizer)("1?")["num_thoughts"] for m in models] == [2, 4]


def test_a_run_too_short_for_its_curriculum_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"would end in stage 1, before the last \(3\)"):
        build("coconut", tmp_path, epochs_per_stage=3).train()


def test_coconut_does_not_keep_the_checkpoint_of_an_easier_stage(tmp_path):
    with pytest.raises(ValueError, match="load_best_model_at_end"):
        build("coconut", tmp_path, load_best_model_at_end=True)


@pytest.mark.parametrize(("drop", "steps"), [(True, "1+1\n2+1\n"), (False, "1+1\n2+1\n3+1\n")])
def test_codis_teacher_leaves_out_its_last_step(drop, steps, tmp_path):
    trainer = build("codi", tmp_path, THREE_STEPS, drop_last_step=drop, max_steps=1)
    assert trainer.processing_class.decode(inputs_seen(trainer)[0]["step_ids"][0]) == steps


def test_codi_trains_where_no_row_has_a_step_left(tmp_path):
    trainer = build("codi", tmp_path, sums(1), max_steps=5)
    assert inputs_seen(trainer)[0]["step_ids"].numel() == 0
    first, *_, last, _ = trainer.state.log_history
    assert last["teacher_loss"] < first["teacher_loss"] and last["student_loss"] < first["student_loss"]


def test_colar_meets_every_compression(tmp_path):
    options = {"per_device_train_batch_size": 1, "gradient_accumulation_steps": 8, "max_steps": 3}
    assert {inputs["compression"] for inputs in inputs_seen(build("colar", tmp_path, **options))} == {1, 2, 3, 4, 5}


@pytest.mark.parametrize("method", TRAINERS)
def test_accumulation_matches_one_large_batch_and_every_weight_moves(method, tmp_path):
    options = {"optim": "sgd", "max_steps": 1, "model_options": {"max_compression": 1} if method == "colar" else {}}
    large = build(method, tmp_path, per_device_train_batch_size=8, **options)
    before, loss_before = weights(large), large.evaluate()["eval_loss"]
    large.train()
    small = build(method, tmp_path, per_device_train_batch_size=2, gradient_accumulation_steps=4, **options)
    small.train()
    torch.testing.assert_close(weights(small), weights(large), atol=1e-6, rtol=1e-4)
    assert not [name for name, weight in weights(large).items() if torch.equal(weight, before[name])]
    assert small.evaluate()["eval_loss"] == pytest.approx(large.evaluate()["eval_loss"], rel=1e-4)
    assert large.evaluate()["eval_loss"] < loss_before


@pytest.mark.parametrize("method", TRAINERS)
def test_the_logged_compute_is_that_of_the_positions_read(method, tmp_path):
    done = flops_done((trainer := build(method, tmp_path)).model)
    trainer.train()
    assert trainer.state.total_flos == pytest.approx(sum(done), rel=0.03)


@pytest.mark.parametrize(
    ("method", "lora", "steps"),
    [("coconut", False, (2, 3)), ("coconut", True, (3,)), ("codi", True, (3,)), ("colar", True, (3,))],
)
def test_a_run_resumes_to_the_same_weights_within_a_stage_and_between_two(method, lora, steps, tmp_path):
    options = {"lora": lora, "max_steps": 6, "per_device_train_batch_size": 2}
    whole = build(method, tmp_path / "whole", save_strategy="steps", save_steps=1, **options)
    whole.train()
    for step in steps:
        resumed = build(method, tmp_path / "resumed", **options)
        resumed.train(resume_from_checkpoint=str(tmp_path / "whole" / f"checkpoint-{step}"))
        torch.testing.assert_close(weights(resumed), weights(whole), atol=0, rtol=0)


@pytest.mark.parametrize(("method", "family"), [("coconut", "gpt2"), ("codi", "llama"), ("colar", "qwen3")])
def test_lora_trains_the_methods_own_modules_and_reloads_merged(method, family, tmp_path):
    trainer = build(method, tmp_path, lora=True, family=family, activation_checkpointing=True, max_steps=3)
    trainer.train()
    trainer.save_model()
    torch.manual_seed(0)
    (start, tokenizer), saved = tiny_baseline(method, family), AutoModel.from_pretrained(tmp_path)
    own = [name for name, _ in start.named_parameters() if name.startswith(start.own_modules)]
    assert not [name for name in own if torch.equal(start.get_parameter(name), saved.get_parameter(name))]
    options = {"seed": 0, "min_thoughts": 2, "max_thoughts": 2, "return_dict_in_generate": True}
    ids = tokenizer(["What is 2 plus 3?"], return_tensors="pt")
    live, merged, untrained = (
        model.generate(**ids, **options).thoughts for model in (trainer.core_model, saved, start)
    )
    torch.testing.assert_close(merged, live, atol=5e-3, rtol=5e-3)
    assert not torch.allclose(merged, untrained, atol=5e-2)
    assert f"- {method}" in saved.saved_card


@pytest.mark.parametrize("method", TRAINERS)
def test_a_model_learns_to_answer_through_the_pipeline(method, tmp_path):
    tokenizer, rows = tiny_tokenizer(), sums(2)
    options = {"max_compression": 2, "max_thoughts": 32} if method == "colar" else {"max_thoughts": 2}
    model = MODELS[method].from_backbone(backbone_config(tokenizer, initializer_range=0.1), tokenizer, **options)
    model.generation_config.max_new_tokens = 8
    options = {"max_steps": 200 if method == "colar" else 50, "learning_rate": 5e-3, "logging_steps": 500}
    trainer = TRAINERS[method](model, quick_args(TRAINERS[method].args_class, tmp_path, **options), rows, rows)
    trainer.train()
    assert trainer.evaluate()["eval_accuracy"] == 1
    results = LatentReasoningPipeline(model, tokenizer)(list(rows["prompt"]), seed=0, max_new_tokens=8)
    assert [result["answer"] for result in results] == list(rows["answer"])
    if method == "colar":
        assert [r["num_thoughts"] for r in results] == [-(-len(tokenizer.encode(t)) // 2) for t in rows["rationale"]]


@pytest.mark.parametrize("method", TRAINERS)
def test_bfloat16_autocast_gives_nearly_the_same_loss(method, tmp_path):
    options = {"max_steps": 1, "train_sampling_strategy": "group_by_length"}
    exact, rounded = (build(method, tmp_path, bf16=bf16, **options).train().training_loss for bf16 in (False, True))
    assert rounded == pytest.approx(exact, rel=0.1) and rounded != exact


def test_long_rows_are_dropped_and_counted(tmp_path, caplog):
    data = sums(3).add_item({"prompt": "9 " * 200, "rationale": "1", "answer": "1"})
    assert len(build("codi", tmp_path, data).train_dataset) == 3
    assert "more than 128 positions" in caplog.text


def test_another_methods_model_is_refused(tmp_path):
    with pytest.raises(ValueError, match="CODITrainer cannot train a CoconutForCausalLM"):
        CODITrainer(tiny_baseline("coconut")[0], quick_args(CODITrainer.args_class, tmp_path), sums())
