import dataclasses
import json
import subprocess
import sys

import pytest
import torch
from transformers import AutoConfig, AutoModel, Trainer, TrainingArguments
from trl import ModelConfig

from latent_reasoning.cli.main import main
from latent_reasoning.recipes.methods import METHODS, find_method
from latent_reasoning.recipes.recipe import plan_stages, run_recipe
from latent_reasoning.recipes.run_folder import recorded_recipe
from tests.support.tiny_models import sums
from tests.support.tiny_recipes import tiny_recipe
from tests.test_crashes import ATF

PROCESS = """
from latent_reasoning import MDLMConfig, MDLMForSequenceSolving

class MineConfig(MDLMConfig):
    model_type = "mine"

class Mine(MDLMForSequenceSolving):
    config_class = MineConfig

class Nameless(MDLMForSequenceSolving):
    pass
"""


@pytest.mark.parametrize("name", METHODS)
def test_every_entry_leads_to_a_trainer_with_its_arguments_and_a_stage(name):
    method = METHODS[name]
    assert issubclass(method.trainer_class, Trainer) and callable(method.planner)
    assert issubclass(method.args_class, TrainingArguments)
    assert type(AutoConfig.for_model(method.model.config_class.model_type)) is method.model.config_class


@pytest.mark.slow
def test_importing_the_package_imports_no_trainer_and_no_trl():
    code = "import sys, latent_reasoning; print([m for m in ('trl', 'datasets') if m in sys.modules])"
    assert subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout == "[]\n"


def test_stages_give_their_models_and_data_without_writing(tmp_path):
    sums(12).to_json(file := tmp_path / "sums.jsonl")
    options = {**ATF, "dataset_name": str(file), "eval_dataset_name": None, "eval_strategy": "no"}
    stages = plan_stages({**options, "output_dir": str(tmp_path / "run")})
    assert [(s.name, type(s.build_model(s.data)).__name__, len(s.data["train_dataset"])) for s in stages] == [
        ("crvae", "CRVAEModel", 12),
        ("atf", "ATFForCausalLM", 12),
    ]
    assert not (tmp_path / "run").exists()


def test_loading_options_are_used_without_a_warning_and_an_empty_section_is_recorded(tmp_path, caplog):
    options = tiny_recipe("coconut", tmp_path, model_init_kwargs={"dtype": "bfloat16"}, lora={})
    run_recipe(options)
    assert "loaded already" not in caplog.text
    assert AutoModel.from_pretrained(tmp_path / "run").backbone.dtype == torch.bfloat16
    assert recorded_recipe(tmp_path / "run", []) == options


def test_a_process_in_the_users_file_trains_and_is_evaluated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_process.py").write_text(PROCESS)
    (tmp_path / "pairs.csv").write_text("input,output\n12,21\n34,43\n13,31\n")
    size = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "default_num_steps": 1}
    recipe = {"method": "my_process.py:Mine", "data": "pairs.csv", "max_steps": 1, "model": size, "output_dir": "run"}
    (tmp_path / "recipe.yaml").write_text(json.dumps(recipe))
    assert main(["train", "recipe.yaml"]) == 0
    assert type(AutoModel.from_pretrained("run")).__name__ == "Mine"
    assert main(["eval", "run", "--data", "pairs.csv", "--num_steps", "1", "--num_timed", "0"]) == 0
    for method, message in {
        "my_process.py:Nameless": "`model_type` of its own",
        "my_process.py:MineConfig": "is not a `SequenceSolver`",
        "my_process.py": "must be one of",
        "other.py:Mine": "does not exist",
    }.items():
        with pytest.raises(ValueError, match=message):
            find_method(method)


@pytest.mark.parametrize("method", ["atf", "atf_grpo"])
def test_a_name_of_trls_model_config_is_told_where_it_belongs(method):
    names = {field.name for field in dataclasses.fields(ModelConfig)}
    for name in names - {"model_name_or_path", "attn_implementation", "trust_remote_code"}:
        section = "lora" if "ora" in name.replace("storage", "") or "peft" in name else "model_init_kwargs"
        with pytest.raises(ValueError, match=f"`{name}`. In a recipe, `{section}` holds"):
            plan_stages({"method": method, "output_dir": "run", name: 1})
