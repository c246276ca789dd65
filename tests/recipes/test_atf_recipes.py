"""The recipes and the example script, run as users run them, at a tiny size."""

import json
import runpy
import sys
from pathlib import Path

import pytest
import torch
from datasets import Dataset
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM

from latent_reasoning.cli.loading import load_pipeline
from latent_reasoning.cli.main import main
from latent_reasoning.recipes.recipe import plan_stages
from latent_reasoning.recipes.run_folder import record_recipe
from latent_reasoning.tasks.math import trace_sources
from tests.data.test_traces import LAYOUTS
from tests.support.tiny_models import backbone_config, sums, tiny_tokenizer
from tests.support.two_processes import run_on_two_processes

EXAMPLES = Path(__file__).parents[2] / "examples"
QUICK = ["--max_steps", "2", "--crvae.max_steps", "2", "--eval_dataset_name", "null", "--disable_tqdm"]
UNCHECKED = ["--min_codec_accuracy", "0", "--min_codec_gain", "0", "--redraw_up_to", "16"]


@pytest.fixture
def data(tmp_path):
    sums(8).to_json(tmp_path / "sums.jsonl")
    return str(tmp_path / "sums.jsonl")


@pytest.fixture
def backbone(tmp_path):
    return save_backbone(tmp_path, "llama")


def save_backbone(tmp_path, family):
    tokenizer = tiny_tokenizer()
    config = backbone_config(tokenizer, family, max_position_embeddings=1024)
    AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path / "backbone")
    tokenizer.save_pretrained(tmp_path / "backbone")
    return str(tmp_path / "backbone")


def train(recipe, folder, *flags):
    return main(["train", str(EXAMPLES / "recipes" / recipe), "--output_dir", str(folder), *QUICK, *flags])


@pytest.mark.parametrize("recipe", ["word_problems.yaml"])
def test_a_recipe_trains_a_model_that_thinks(recipe, backbone, data, tmp_path):
    flags = [
        "--model_name_or_path",
        backbone,
        "--dataset_name",
        data,
        "--eval_strategy",
        "no",
        "--hold_out",
        "0",
        *UNCHECKED,
    ]
    assert train(recipe, tmp_path / "run", *flags) == 0
    pipe = load_pipeline(str(tmp_path / "run"))
    assert pipe("What is 1 plus 1?", min_thoughts=2, max_thoughts=2, max_new_tokens=2)["num_thoughts"] == 2
    assert str(tmp_path) not in (tmp_path / "run/config.json").read_text()


def test_a_failed_codec_stops_the_run_until_a_flag_overrides_it(data, tmp_path, capsys):
    flags = ["--dataset_name", data, "--hold_out", "0.5", "--min_codec_accuracy"]
    assert train("atf_arithmetic.yaml", tmp_path / "run", *flags, "0.9") == 1
    assert "The codec returns 0.0% of the steps exactly" in capsys.readouterr().err
    assert not list((tmp_path / "run").glob("*.safetensors"))
    assert train("atf_arithmetic.yaml", tmp_path / "run", *flags, "0") == 0


def test_the_codec_loads_and_prompts_a_shared_backbone_as_the_model_does(backbone, tmp_path):
    loading, template = {"dtype": "bfloat16"}, "Q: {{ messages[-1].content }}"
    options = {"method": "atf", "output_dir": str(tmp_path / "run"), "model_name_or_path": backbone, "crvae": {}}
    options |= {"dataset_name": "arithmetic", "max_rows": 2, "model_init_kwargs": loading, "chat_template": template}
    stage = plan_stages(options)[0]
    crvae = stage.build_model(stage.data)
    assert crvae.backbone.dtype == torch.bfloat16 and crvae.saved_tokenizer.chat_template == template

    # A codec that began without them goes on as it began.
    stage.folder.mkdir(parents=True)
    record_recipe({name: value for name, value in stage.options.items() if value not in (loading, template)})
    (stage.folder / "checkpoint-1").mkdir()
    record_recipe(plan_stages(options)[0].options)


@pytest.mark.parametrize(
    ("recipe", "family", "layouts"),
    [
        ("qwen3_1.7b", "qwen3", ["openmath", "openr1", "deepscaler"]),
        ("qwen3_4b", "qwen3", ["openmath", "openr1", "deepscaler"]),
        ("llama3.2_1b", "llama", ["gsm8k-aug"]),
        ("llama3.1_8b", "llama", ["dart"]),
    ],
)
def test_a_paper_recipe_trains_a_tiny_backbone_of_its_family(recipe, family, layouts, tmp_path, monkeypatch):
    tables = iter([Dataset.from_list([LAYOUTS[layout][0]] * 2) for layout in layouts])
    monkeypatch.setattr(trace_sources, "open_table", lambda *_, **__: next(tables))
    flags = ["--model_name_or_path", save_backbone(tmp_path, family), *UNCHECKED[:4]]
    flags += ["--crvae.backbone_config.num_hidden_layers", "1"]
    assert train(f"atf_paper/{recipe}.yaml", tmp_path / "run", *flags) == 0
    pipe = load_pipeline(str(tmp_path / "run"))
    assert f'"rows": {2 * len(layouts)}' in pipe.model.saved_card
    assert pipe("Twice 4?", min_thoughts=4, max_thoughts=4, max_new_tokens=2)["num_thoughts"] == 4


@pytest.mark.slow
def test_the_compression_sweep_trains_and_measures_each_ratio(data, tmp_path, monkeypatch):
    flags = ["--ratios", "2", "8", "--data", data, "--traces", data, "--dataset_name", data, *QUICK]
    monkeypatch.setattr(sys, "argv", ["script", str(EXAMPLES / "recipes/atf_arithmetic.yaml"), str(tmp_path), *flags])
    runpy.run_path(str(EXAMPLES.parent / "benchmarks/atf_compression.py"), run_name="__main__")
    assert [load_pipeline(str(tmp_path / f"ratio={n}")).model.get_crvae().config.chunk_size for n in (2, 8)] == [2, 8]
    [runs] = json.loads((tmp_path / "sweep.json").read_text()).values()
    assert runs["2"]["reconstruction_accuracy"] < 0.5  # after two steps of training


def test_the_example_script_trains_and_answers(backbone, data, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["train_atf.py", backbone, data, str(tmp_path / "run"), "--max_steps", "2"])
    runpy.run_path(str(EXAMPLES / "train_atf.py"))
    assert "'num_thoughts'" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.download
def test_the_short_recipe_runs_on_smollm2_and_keeps_what_the_backbone_knows(data, tmp_path):
    assert train("atf_gsm8k_short.yaml", tmp_path / "run", "--dataset_name", data) == 0
    pipe = load_pipeline(str(tmp_path / "run"))
    assert "base_model: HuggingFaceTB/SmolLM2-135M" in pipe.model.saved_card
    logits = pipe.model(**pipe.tokenizer("One, two, three, four,", return_tensors="pt")).logits
    assert pipe.tokenizer.decode(logits[0, -1].argmax()) == " five"


@pytest.mark.slow
def test_two_processes_train_the_weights_of_one(backbone, data, tmp_path):
    flags = ["--model_name_or_path", backbone, "--dataset_name", data, "--lora", "null"]
    assert train("atf_gsm8k_short.yaml", tmp_path / "first", *flags) == 0
    flags += ["--crvae", str(tmp_path / "first/crvae"), "--train_sampling_strategy", "random"]
    flags += ["--head_type", "mse", "--thought_noise", "0", "--optim", "sgd", "--learning_rate", "0.1"]
    flags += ["--warmup_steps", "0", "--max_steps", "2", "--bf16", "false", "--use_cpu", "--disable_tqdm"]
    command = ["train", str(EXAMPLES / "recipes/atf_gsm8k_short.yaml"), *flags]
    assert main([*command, "--output_dir", str(tmp_path / "one"), "--per_device_train_batch_size", "8"]) == 0
    flags = ["--output_dir", tmp_path / "two", "--per_device_train_batch_size", 4]
    run_on_two_processes("latent_reasoning", *command, *flags)
    one, two = (load_file(tmp_path / name / "model.safetensors") for name in ("one", "two"))
    torch.testing.assert_close(one, two, atol=1e-5, rtol=1e-4)


def test_a_codec_takes_the_sizes_of_a_backbone_from_scratch(tmp_path):
    options = {"method": "atf", "output_dir": str(tmp_path), "dataset_name": "arithmetic", "crvae": {}}
    codec, _ = plan_stages({**options, "backbone_config": {"model_type": "llama", "num_hidden_layers": 3}})
    assert codec.outline({"train_dataset": sums(2)}).config.text_config.num_hidden_layers == 3


def test_a_run_may_be_described_anew_even_if_its_record_holds_the_old_text(tmp_path):
    (tmp_path / "checkpoint-1").mkdir()
    (tmp_path / "_recipe.json").write_text('{"model_description": "Old.", "crvae.max_steps": 2}')
    record_recipe({"output_dir": str(tmp_path), "model_description": "New.", "crvae": {"max_steps": 2}})
    with pytest.raises(ValueError, match=r"changed: crvae\.max_steps"):
        record_recipe({"output_dir": str(tmp_path), "crvae": {"max_steps": 3}})
