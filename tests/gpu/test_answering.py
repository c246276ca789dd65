"""The bundled models through each interface, with no word on the device. Python's products and rules are the truth."""

import json
import random

import pytest
import torch
from transformers import AutoModel, pipeline

from latent_reasoning import bundled, generate_mazes, generate_sudokus
from latent_reasoning.cli.main import main

pytestmark = pytest.mark.gpu


def products(count=32):
    rng = random.Random(0)
    factors = [(rng.randint(1000, 9999), rng.randint(1000, 9999)) for _ in range(count)]
    return [f"{a} * {b}" for a, b in factors], [str(a * b) for a, b in factors]


def share_right(answers, golds):
    return sum(answer == gold for answer, gold in zip(answers, golds, strict=True)) / len(golds)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_generate(dtype):
    model, (questions, golds) = AutoModel.from_pretrained(bundled("multiplication"), dtype=dtype), products()
    tokenizer, device = model.saved_tokenizer, torch.accelerator.current_accelerator() or "cpu"
    prompts = [model.encode_prompt(question, tokenizer) for question in questions]
    inputs = tokenizer.pad({"input_ids": prompts}, padding_side="left", return_tensors="pt").to(device)
    sequences = model.to(device).generate(**inputs, seed=0)
    texts = tokenizer.batch_decode(sequences[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
    assert sum(gold in text for text, gold in zip(texts, golds, strict=True)) >= 0.8 * len(golds)


def test_the_pipeline_multiplies_and_decodes_its_thoughts():
    pipe, (questions, golds) = pipeline("latent-reasoning", model=bundled("multiplication")), products()
    results = pipe(questions, seed=0, batch_size=16, num_samples=3, decode_thoughts=True)
    assert share_right([result["answer"] for result in results], golds) >= 0.9 and all(results[0]["thoughts"])
    assert pipe.model.device.type == "cuda"


@pytest.mark.parametrize("name", ["maze", "sudoku"])
def test_the_pipeline_solves_puzzles(name):
    pipe = pipeline("latent-reasoning", model=bundled(name))
    puzzles = generate_mazes(10, 0, 0, 8, seed=7)["test"] if name == "maze" else generate_sudokus(6, 40, seed=7)
    assert [result["answer"] for result in pipe(puzzles["input"][:], batch_size=8, seed=0)] == puzzles["output"][:]
    assert pipe.model.device.type == "cuda"


def test_run_answers_a_file(tmp_path, capsys):
    questions, golds = products()
    (tmp_path / "questions.txt").write_text("\n".join(questions))
    assert main(["run", "multiplication", "--file", str(tmp_path / "questions.txt"), "--json", "--seed", "0"]) == 0
    assert share_right([json.loads(line)["answer"] for line in capsys.readouterr().out.splitlines()], golds) >= 0.9


def test_eval_grades_a_thought_model(tmp_path):
    rows = [{"question": question, "answer": gold} for question, gold in zip(*products(), strict=True)]
    (tmp_path / "products.json").write_text(json.dumps(rows))
    flags = ["--data", str(tmp_path / "products.json"), "--output_dir", str(tmp_path / "eval")]
    assert main(["eval", "multiplication", *flags]) == 0
    samples = [json.loads(line) for line in (tmp_path / "eval/samples.jsonl").read_text().splitlines()]
    assert len(samples) >= len(rows) and sum(sample["correct"] for sample in samples) >= 0.9 * len(samples)


@pytest.mark.parametrize(
    "command",
    [
        ["demo"],
        ["eval", "sudoku", "--data", "sudoku40", "--limit", "8", "--num_timed", "2"],
        ["diagnose", "arithmetic", "--data", "arithmetic", "--max_rows", "8"],
        ["inspect", "arithmetic", "Mia found 3 shells.", "--output", "page.html"],
    ],
    ids=lambda command: command[0],
)
def test_a_command_runs(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(command) == 0
