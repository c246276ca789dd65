"""The bundled `multiplication` model, and its recipe at a small size. Python's own products are the truth."""

import json
import random
from pathlib import Path

import pytest
from transformers import pipeline

from latent_reasoning import bundled, load_traces
from latent_reasoning.cli.main import main

RECIPE = Path(__file__).parents[1] / "examples/recipes/multiplication.yaml"


def share_right(pipe, prompts, **options):
    results = pipe(prompts, seed=0, batch_size=100, **options)
    factors = [map(int, prompt.split("*")) for prompt in prompts]
    return sum(r["answer"] == str(a * b) for r, (a, b) in zip(results, factors, strict=True)) / len(prompts)


@pytest.fixture(scope="module")
def pipe():
    return pipeline("latent-reasoning", model=bundled("multiplication"))


def test_it_multiplies_through_its_thoughts(pipe):
    rng = random.Random(0)
    prompts = [f"{rng.randint(1000, 9999)} * {rng.randint(1000, 9999)}" for _ in range(50)]
    assert share_right(pipe, prompts) >= 0.9 and share_right(pipe, prompts, max_thoughts=0) < 0.2
    result = pipe("2967 * 6361", seed=0, decode_thoughts=True)
    assert result["thoughts"][:3] == ["7*1:007", "7*6:042", "6*1:048"] and result["num_thoughts"] == 16


@pytest.mark.parametrize(
    ("question", "product"),
    [("4821*7306", 35222226), ("7x8", 56), ("What is 48 times 1,207?", 57936), ("305 × 90 =", 27450), ("0 * 512", 0)],
)
def test_it_takes_one_to_four_digits_as_people_type_them(pipe, question, product):
    chat = [{"role": "system", "content": "You answer in 2 words."}, {"role": "user", "content": question}]
    assert pipe(question, seed=0)["answer"] == pipe(chat, seed=0)["answer"] == str(product)


@pytest.mark.parametrize("question", ["12345 * 2", "2 * 3 * 4", "1.5 * 4", "-3 * 4", "7 + 8", "Who are you?"])
def test_it_refuses_anything_else(pipe, question):
    with pytest.raises(ValueError, match="one to four digits"):
        pipe(question)


@pytest.mark.slow
def test_the_recipe_teaches_a_flow_head_products_that_it_has_not_seen(tmp_path):
    flags = ["--dataset_name", "multiplication_3x1", "--eval_dataset_name", "multiplication_3x1", "--max_rows", "5000"]
    flags += ["--max_thoughts", "3", "--max_steps", "800", "--crvae.per_device_train_batch_size", "16"]
    flags += ["--eval_steps", "600", "--per_device_train_batch_size", "32"]
    assert main(["train", str(RECIPE), *flags, "--output_dir", str(tmp_path), "--disable_tqdm"]) == 0
    pipe = pipeline("latent-reasoning", model=str(tmp_path), trust_remote_code=True)
    prompts = load_traces("multiplication_3x1", split="test", max_rows=100)["prompt"][:]
    assert pipe.model.config.head_type == "clean_flow"
    history = json.loads((tmp_path / "trainer_state.json").read_text())["log_history"]
    scored = [entry for entry in history if "eval_accuracy" in entry]
    assert [entry["step"] for entry in scored] == [600, 800]
    assert min(scored[-1]["eval_accuracy"], scored[-1]["eval_answer_from_gold"]) >= 0.8
    assert share_right(pipe, prompts) >= 0.8 and share_right(pipe, prompts, max_thoughts=0) < 0.2
