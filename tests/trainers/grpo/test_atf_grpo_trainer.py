import json
import math
from pathlib import Path

import pytest
import torch
from datasets import Dataset
from peft import LoraConfig
from transformers import AutoModel, TrainerCallback, pipeline
from trl import GRPOTrainer

from latent_reasoning import ATFGRPOConfig, ATFGRPOTrainer, LatentReasoningPipeline, math_reward
from latent_reasoning.cli.main import main
from latent_reasoning.recipes.atf_grpo_recipe import DATA_OPTIONS, GRPORecipe
from latent_reasoning.recipes.recipe_files import read_recipe
from latent_reasoning.recipes.stage import parse_options
from latent_reasoning.tasks.math.math_rewards import to_math_prompts
from tests.support.tiny_models import LATENT_DIM, QUESTIONS, encode, quick_args, stopping_unevenly, sums, tiny_atf

RECIPES = Path(__file__).parents[3] / "examples/recipes"


def even_tokens(completion_ids, **columns):
    return [sum(token % 2 == 0 for token in ids) / len(ids) for ids in completion_ids]


def build(folder, reward=even_tokens, model=None, data=None, trainer_options=None, **options):
    torch.manual_seed(0)
    model = model or tiny_atf()[0]
    uneven = stopping_unevenly(model, model.saved_tokenizer(QUESTIONS)["input_ids"])
    defaults = {"num_generations": 4, "per_device_train_batch_size": 8, "window_size": 2, "generation_kwargs": uneven}
    args = quick_args(ATFGRPOConfig, folder, **{**defaults, **options})
    return ATFGRPOTrainer(model, reward, args, data or sums(), **(trainer_options or {}))


def weights(model):
    return {name: weight.detach().clone() for name, weight in model.named_parameters()}


def moved_by_training(trainer):
    before = weights(trainer.model)
    trainer.train()
    return {name for name, weight in weights(trainer.model).items() if not torch.equal(weight, before[name])}


@pytest.mark.parametrize("siblings", [1, 2])
def test_joint_training_moves_the_backbone_and_the_head(siblings, tmp_path):
    trainer = build(tmp_path, answers_per_trajectory=siblings)
    assert isinstance(trainer, GRPOTrainer)
    assert weights(trainer.model).keys() - moved_by_training(trainer) == {"thought_head.no_condition.weight"}
    log = trainer.state.log_history[0]
    assert 0 < log["reward"] < 1 and 0 < log["thoughts/mean"] < 6 and log["frac_reward_zero_std"] < 1
    assert log["diversity/answers"] == 4


@pytest.mark.parametrize(
    ("head_type", "options"),
    [
        ("flow", {"latent_loss_weight": 0}),
        ("mse", {"latent_loss_weight": 0}),
        ("clean_flow", {"answers_per_trajectory": 4}),
    ],
)
def test_without_the_latent_term_the_head_gets_no_gradient(head_type, options, tmp_path):
    trainer = build(tmp_path, model=tiny_atf(head_type=head_type)[0], weight_decay=0.1, **options)
    moved = moved_by_training(trainer)
    assert moved == {name for name in weights(trainer.model) if not name.startswith("thought_head.")}


@pytest.mark.parametrize("options", [{}, {"answers_per_trajectory": 2, "stop_loss_weight": 1.0}])
def test_equal_rewards_give_no_gradient(options, tmp_path):
    trainer = build(tmp_path, lambda prompts, **columns: [0.1 * len(prompt) for prompt in prompts], **options)
    assert moved_by_training(trainer) == set()
    log = trainer.state.log_history[0]
    assert (log["loss"], log["grad_norm"], log["frac_reward_zero_std"]) == (0, 0, 1)


@pytest.mark.parametrize(("family", "dropout"), [("gpt2", "attn_pdrop"), ("llama", "attention_dropout")])
def test_ratios_start_at_one_and_leave_it_when_a_batch_is_used_again(family, dropout, tmp_path):
    model = tiny_atf(family, backbone_changes={dropout: 0.1}, min_thoughts=1)[0]
    trainer = build(tmp_path, model=model, num_iterations=2, max_steps=4, answers_per_trajectory=2)
    trainer.train()
    for step, log in enumerate(trainer.state.log_history[:4]):
        for term in ("text", "latent"):
            if step % 2 == 0:
                assert (log[f"{term}/ratio"], log[f"{term}/clip_fraction"]) == (1, 0)
            else:
                assert log[f"{term}/ratio"] != 1 and log[f"{term}/clip_fraction"] > 0


def test_the_gradient_is_that_of_equation_13(tmp_path):
    """Against each rollout scored alone, and with no rollout left out for want of an advantage."""
    options = {"latent_loss_weight": 3.0, "text_loss_weight": 0.5, "answers_per_trajectory": 2}
    trainer = build(tmp_path, lambda completion_ids, **_: [float(ids[0] % 2) for ids in completion_ids], **options)
    trainer.model.train()
    trainer.current_gradient_accumulation_steps = 1
    batch = trainer._prepare_inputs([sums()[row] for row in (0, 0, 0, 0, 1, 1, 1, 1)])
    assert 0 < len(batch["scored"]) < 8
    alone = [(r, trainer.policy.replay(trainer.model, [r])[0]) for r in batch["rollouts"]]
    text = torch.cat([r.text_advantage * scores.text for r, scores in alone]).mean()
    latent = torch.cat([r.latent_advantage * scores.latent for r, scores in alone]).mean()
    parameters = [trainer.model.backbone.model.norm.weight, trainer.model.thought_head.mlp.output.weight]
    expected = torch.autograd.grad(-(3 * latent + 0.5 * text), parameters)
    assert all(gradient.abs().max() > 1e-3 for gradient in expected)
    actual = torch.autograd.grad(trainer.compute_loss(trainer.model, batch), parameters)
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-3)


def test_gradient_accumulation_matches_a_large_batch(tmp_path):
    results = []
    for size, accumulation in ((8, 1), (2, 4)):
        options = {"per_device_train_batch_size": size, "gradient_accumulation_steps": accumulation, "max_steps": 1}
        trainer = build(tmp_path, optim="sgd", max_grad_norm=0, answers_per_trajectory=2, stop_loss_weight=1, **options)
        assert moved_by_training(trainer)
        results.append(weights(trainer.model))
    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-4)


@pytest.fixture(scope="module")
def two_mode_weights():
    """A model whose one thought lies at +1 or −1 in every dimension, equally often."""
    torch.manual_seed(0)
    model = two_mode_model()
    inputs = torch.tensor([[*model.saved_tokenizer.encode("7 + 1?"), model.config.latent_token_id]])
    with torch.no_grad():
        state = model.head_input(model.run_backbone(model.get_input_embeddings()(inputs))[0][:, -1])
    optimizer = torch.optim.Adam(model.thought_head.parameters(), 5e-3)
    for _ in range(200):
        modes = torch.tensor([1.0, -1.0]).repeat(32)[:, None] + 0.1 * torch.randn(64, LATENT_DIM)
        model.thought_head(state.expand(64, -1), modes).mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    return model.state_dict()


def two_mode_model():
    model, _ = tiny_atf(min_thoughts=1, max_thoughts=1, num_flow_steps=8, head_num_layers=1)
    model.thought_head.apply(model._init_weights)
    model.generation_config.max_new_tokens = 1
    return model


@pytest.mark.parametrize(
    ("sign", "rule", "score"), [(1, "sde", "gaussian"), (-1, "coefficient_preserving", "squared_error")]
)
def test_the_latent_term_alone_moves_the_head_to_the_rewarded_mode(sign, rule, score, two_mode_weights, tmp_path):
    model = two_mode_model()
    model.load_state_dict(two_mode_weights)

    def thoughts():
        inputs = encode(model.saved_tokenizer, ["7 + 1?"])
        return model.generate(**inputs, num_return_sequences=400, return_dict_in_generate=True).thoughts.mean((1, 2))

    before = thoughts()
    assert 0.35 < (before > 0).float().mean() < 0.65 and (before.abs() > 0.5).float().mean() > 0.9
    sampled = []
    options = {"transition_rule": rule, "transition_score": score, "text_loss_weight": 0, "learning_rate": 1e-3}
    options |= {"num_generations": 64, "per_device_train_batch_size": 64, "max_steps": 50}

    def reward(**columns):
        return [float(sign * rollout.thoughts.mean() > 0) for rollout in sampled[-1]]

    trainer = build(tmp_path, reward, model, Dataset.from_dict({"prompt": ["7 + 1?"]}), **options)
    sample = trainer.policy.sample
    trainer.policy.sample = lambda *args, **kwargs: sampled.append(sample(*args, **kwargs)) or sampled[-1]
    trainer.train()
    assert (sign * thoughts() > 0).float().mean() > 0.9


@pytest.mark.parametrize("sign", [1, -1])
def test_the_stop_loss_alone_changes_how_long_the_model_thinks(sign, tmp_path):
    options = {"text_loss_weight": 0, "latent_loss_weight": 0, "stop_loss_weight": 1, "max_completion_length": 1}
    options |= {"num_generations": 32, "per_device_train_batch_size": 64, "max_steps": 12, "learning_rate": 5e-3}
    options |= {"generation_kwargs": {"min_thoughts": 1, "stop_margin": -2.0}}
    trainer = build(tmp_path, lambda num_thoughts, **columns: [sign * count for count in num_thoughts], **options)
    trainer.train()
    counts = [log["thoughts/mean"] for log in trainer.state.log_history[:12]]
    assert sign * (sum(counts[-3:]) - sum(counts[:3])) / 3 > 0.5


def test_rewards_get_columns_and_chats_and_are_weighted(tmp_path):
    chats = Dataset.from_dict({"prompt": [[{"role": "user", "content": q}] for q in QUESTIONS], "level": [5, 5, 5]})

    def level(completions, level, log_metric, log_extra, **columns):
        assert all(completion[0]["role"] == "assistant" for completion in completions)
        log_metric("own", 7.0)
        log_extra("note", ["seen"] * len(level))
        return level

    async def abstains(prompts, **columns):
        return [None] * len(prompts)

    trainer = build(tmp_path, [level, abstains], data=chats, reward_weights=[0.5, 2], log_completions=True, max_steps=1)
    trainer.train()
    assert (trainer.state.log_history[0]["reward"], trainer.state.log_history[0]["own"]) == (2.5, 7)
    assert Dataset.from_parquet(str(next(tmp_path.glob("completions/*"))))["note"][:] == ["seen"] * 8


def test_the_default_reward_grades_math_in_any_known_layout(tmp_path, caplog):
    rows = {"question": ["7 + 1?", "2 + 2?", "9 " * 200], "answer": ["7 + 1 = <<7+1=8>>8\n#### 8", "", "#### 1"]}
    trainer = build(tmp_path, None, data=Dataset.from_dict(rows), num_generations=8)
    assert (trainer.train_dataset["prompt"][:], trainer.train_dataset["answer"][:]) == (["7 + 1?"], ["8"])
    assert "an empty answer" in caplog.text and "leaving no room" in caplog.text
    chats = [[{"role": "user", "content": question}] for question in QUESTIONS]
    table = to_math_prompts(
        Dataset.from_dict({"prompt": chats, "solution": ["$8$", "It is \\boxed{13}.", "Left to you."]})
    )
    assert (table["prompt"][:], table["answer"][:]) == (chats[:2], ["$8$", "13"])
    assert math_reward(["So it is \\boxed{8}.", "9", "8"], ["8", "8", 8.0]) == [1, 0, 1]


@pytest.mark.parametrize(
    ("failure", "message"),
    [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: [1.0], "returned 1 rewards"), (lambda: [math.inf] * 8, "infinite")],
)
def test_a_broken_reward_stops_the_run_and_leaves_the_checkpoint_whole(failure, message, tmp_path):
    def fragile(trainer_state, **columns):
        return even_tokens(**columns) if trainer_state.global_step == 0 else failure()

    trainer = build(tmp_path, fragile, save_strategy="steps", save_steps=1, save_total_limit=1)
    with pytest.raises(ValueError, match=rf"reward \(fragile\) failed at step 2.*{message}"):
        trainer.train()
    torch.testing.assert_close(weights(AutoModel.from_pretrained(tmp_path / "checkpoint-1")), weights(trainer.model))


@pytest.mark.parametrize("lora", [False, True])
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(lora, tmp_path):
    results = []
    for resume in (None, str(tmp_path / "checkpoint-2")):
        adapter = {"peft_config": LoraConfig(r=2)} if lora else {}
        trainer = build(tmp_path, trainer_options=adapter, max_steps=4, save_strategy="steps", save_steps=2)
        trainer.train(resume_from_checkpoint=resume)
        results.append(weights(trainer.model))
    torch.testing.assert_close(*results, atol=0, rtol=0)


def test_lora_is_merged_into_a_checkpoint_with_a_card(tmp_path):
    trainer = build(tmp_path, trainer_options={"peft_config": LoraConfig(r=2)}, activation_checkpointing=True)
    moved = moved_by_training(trainer)
    assert any("lora_B" in name for name in moved) and any("thought_head" in name for name in moved)
    assert not any("base_layer" in name for name in moved)
    trainer.save_model()
    inputs, options = encode(trainer.processing_class), {"seed": 0, "return_dict_in_generate": True}
    saved, live = (m.generate(**inputs, **options) for m in (AutoModel.from_pretrained(tmp_path), trainer.core_model))
    torch.testing.assert_close(saved.thoughts, live.thoughts, atol=1e-3, rtol=1e-3)
    card = (tmp_path / "README.md").read_text()
    assert "refined by GRPO" in card and '"even_tokens"' in card and not list(tmp_path.glob("*.bin"))


def test_evaluation_logs_rewards_and_can_choose_the_best_model(tmp_path):
    class Watch(TrainerCallback):
        def on_evaluate(self, args, state, control, metrics, **kwargs):
            rewards.append(metrics["eval_reward"])

    rewards, extra = [], {"eval_dataset": sums(3), "callbacks": [Watch()]}
    options = {"eval_strategy": "steps", "save_strategy": "steps", "save_steps": 1}
    trainer = build(tmp_path, trainer_options=extra, answers_per_trajectory=2, load_best_model_at_end=True, **options)
    trainer.train()
    assert trainer.state.best_metric == max(rewards) and len(rewards) == 2
    assert 0 < trainer.evaluate(sums(5))["eval_reward"] < 1


def test_each_evaluation_set_gets_the_mean_of_its_own_rows(tmp_path):
    def table(*levels):
        return Dataset.from_dict({"prompt": QUESTIONS[: len(levels)], "level": levels})

    extra = {"eval_dataset": {"a": table(0, 0, 3), "b": table(7)}}
    metrics = build(tmp_path, lambda level, **columns: level, trainer_options=extra).evaluate()
    assert (metrics["eval_a_reward"], metrics["eval_b_reward"]) == (1, 7)


def test_sampling_options_saved_with_the_model_do_not_reach_rollouts(tmp_path):
    model = tiny_atf()[0]
    for config in (model.generation_config, model.backbone.generation_config):
        config.update(do_sample=True, top_k=1, min_p=0.99, typical_p=0.01, suppress_tokens=list(range(3, 200)))
    rollouts = build(tmp_path, model=model).policy.sample([[5, 6]], 1, 64, explore=False)
    firsts = {rollout.answer_ids[0] for rollout in rollouts}
    assert len(firsts) > 10 and firsts & set(range(3, 200))


def test_it_trains_in_bfloat16_with_ratios_of_one(tmp_path):
    trainer = build(tmp_path, bf16=True, num_iterations=2)
    assert "thought_head.mlp.output.weight" in moved_by_training(trainer)
    assert trainer.state.log_history[0]["latent/ratio"] == trainer.state.log_history[0]["text/ratio"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"beta": -0.1}, "`beta` must be"),
        ({"sync_ref_model": True}, "`sync_ref_model` is not supported"),
        ({"use_vllm": True}, "`use_vllm` is not supported"),
        ({"loss_type": "grpo"}, "`loss_type` is not supported"),
        ({"answers_per_trajectory": 3}, "multiple of `answers_per_trajectory`"),
        ({"text_loss_weight": 0, "latent_loss_weight": 0}, "Nothing would be learned"),
        ({"text_loss_weight": 0, "answers_per_trajectory": 4}, "Nothing would be learned"),
        ({"window_start": 2}, "`window_start` \\+ `window_size` is 4"),
        ({"window_size": 3, "transition_rule": "coefficient_preserving"}, "has 2 steps"),
        ({"generation_kwargs": {"temperature": 2}}, "`temperature` is not supported"),
        ({"generation_kwargs": {"max_thought": 2}}, "Did you mean `max_thoughts`"),
        ({"trainer_options": {"tools": [print]}}, "`tools` is not supported"),
        ({"data": sums(1)}, "fewer prompts than the 2"),
        ({"data_seed": 1}, "`data_seed` is not supported"),
        ({"data": Dataset.from_dict({"text": ["a"]})}, "needs the column `prompt`"),
    ],
)
def test_refusals(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        build(tmp_path, **options)


def test_the_latent_term_needs_a_flow_head(tmp_path):
    with pytest.raises(ValueError, match="latent_loss_weight=0"):
        build(tmp_path, model=tiny_atf(head_type="mse")[0])


def test_the_arithmetic_recipe_trains_a_model_for_the_pipeline(tmp_path):
    flags = ["--output_dir", tmp_path, "--max_steps", 2, "--max_rows", 16, "--per_device_train_batch_size", 32]
    assert main(["train", str(RECIPES / "atf_arithmetic_grpo.yaml"), *map(str, flags), "--logging_steps", "1"]) == 0
    assert json.loads((tmp_path / "trainer_state.json").read_text())["log_history"][0]["grad_norm"] > 0
    pipe = pipeline("latent-reasoning", model=str(tmp_path), pipeline_class=LatentReasoningPipeline)
    assert pipe("On Monday Mia found 3 shells.", seed=0)["num_thoughts"] > 0


@pytest.mark.parametrize(("name", "is_joint"), [("qwen3_1.7b", False), ("qwen3_4b", False), ("llama3.1_8b", True)])
def test_the_paper_recipes_follow_their_supervised_runs(name, is_joint):
    options = read_recipe(RECIPES / f"atf_paper/{name}_grpo.yaml")
    recipe, args = parse_options({k: v for k, v in options.items() if k not in DATA_OPTIONS}, GRPORecipe, ATFGRPOConfig)
    assert recipe.model_name_or_path == read_recipe(RECIPES / f"atf_paper/{name}.yaml")["output_dir"]
    assert (args.transitions(24) is not None) == is_joint


def test_scoring_leaves_the_running_statistics_of_the_state_alone(tmp_path):
    model = tiny_atf(center_state=True, min_thoughts=1)[0]
    trainer = build(tmp_path, model=model, num_iterations=2, max_steps=2, learning_rate=0)
    trainer.train()
    assert model.condition.center.updates == 0 and trainer.state.log_history[1]["latent/ratio"] == pytest.approx(1)
