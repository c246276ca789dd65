"""Adds a release's other layouts and its unfinished runs to the fixtures: `python -m tests.stored.make_runs FOLDER`.

Each is an archive that unpacks into a working folder, since an adapter and a run name other files by their paths.
A run's archive holds its recipe, its data, its folder as a kill after the second of four steps leaves it, and the
weights that the unbroken run ended with. Like the checkpoints, an archive is never made again.
"""

import contextlib
import json
import shutil
import sys
import tempfile
from pathlib import Path

import torch
import yaml
from datasets import Dataset
from transformers import AutoModel, AutoModelForCausalLM

from latent_reasoning import ATFForCausalLM, save_adapter
from latent_reasoning.cli.main import main
from tests.stored.make import outputs
from tests.support.tiny_models import backbone_config, shaken, tiny_atf, tiny_tokenizer
from tests.support.tiny_recipes import tiny_recipe
from tests.support.tiny_solvers import SOLVED_SUDOKU, SUDOKU

GUESS = {"next_chunk_bytes": 4, "next_chunk_hidden_size": 8, "thought_history": 2}
HELD = {"backbone": "geometric", "hidden_size": 24, "held_time": 0.4, "carry_state": True, "default_num_steps": 2}
SUDOKUS = {"task": "sudoku", "data": "sudokus.jsonl", "eval_data": "sudokus.jsonl", "model": HELD}
RUNS = {
    "run_atf": ("atf", {}),
    "run_atf_guess": ("atf", {**GUESS, "start_at_tokens": True, "head_warmup_steps": 2, "head_learning_rate": 1e-3}),
    "run_atf_lora": ("atf", {"lora": {"r": 2}}),
    "run_coconut": ("coconut", {}),
    "run_flm": ("flm", {"ema_decay": 0.5}),
    "run_flm_kernel": ("flm", {**SUDOKUS, "cpu_kernel": True, "muon": True, "ema_decay": 0.5}),
}
STEPS = {"max_steps": 4, "save_steps": 2, "learning_rate": 1e-2, "warmup_steps": 0}


def expect(folder):
    Path(folder, "expected.json").write_text(json.dumps(outputs(AutoModel.from_pretrained(folder))))


def make_guess():
    tiny_atf("qwen3", **GUESS)[0].save_pretrained("model")
    expect("model")


def make_adapter():
    tokenizer = tiny_tokenizer()
    shaken(AutoModelForCausalLM.from_config(backbone_config(tokenizer, "qwen3"))).save_pretrained("backbone")
    model = ATFForCausalLM.from_backbone("backbone", tokenizer, latent_dim=4, num_flow_steps=3)
    model.generation_config.max_new_tokens = 6
    shaken(model.thought_head)
    model.backbone.model.layers[0].mlp.up_proj.weight.data += torch.randn(48, 2) @ torch.randn(2, 32) / 4
    save_adapter(model, "model", "backbone")
    expect("model")


def make_vllm_export():
    with tempfile.TemporaryDirectory() as source:
        tiny_atf("qwen3")[0].save_pretrained(source)
        assert main(["export", source, "--format", "vllm", "--output_dir", "model"]) == 0
    expect("model")


def make_run(method, changes):
    if changes.get("task") == "sudoku":
        Dataset.from_dict({"input": 4 * [SUDOKU], "output": 4 * [SOLVED_SUDOKU]}).to_json("sudokus.jsonl")
    recipe = tiny_recipe(method, Path(), **STEPS, **changes)
    Path("recipe.yaml").write_text(yaml.safe_dump(recipe if method == "flm" else {**recipe, "max_new_tokens": 6}))
    assert main(["train", "recipe.yaml"]) == 0
    expect("run/checkpoint-2")
    Path("run/model.safetensors").rename("expected.safetensors")
    for path in list(Path("run").iterdir()):
        if path.name not in ("_recipe.json", "_inputs.json", "_stages", "_base", "checkpoint-2"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    for checkpoint in list(Path("run").glob("_stages/*/checkpoint-*")):
        shutil.rmtree(checkpoint)


def archive(file, make, *arguments):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        torch.manual_seed(0)
        make(*arguments)
        for unneeded in [*Path().rglob("*.py"), *Path().rglob("README.md")]:
            unneeded.unlink()
        shutil.make_archive(str(file), "zip")


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    target.mkdir()
    for name, make in {"guess": make_guess, "adapter": make_adapter, "vllm_export": make_vllm_export}.items():
        archive(target / f"model_{name}", make)
    for name, (method, changes) in RUNS.items():
        archive(target / name, make_run, method, changes)
