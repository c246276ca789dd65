"""An earlier release's adapters and exports must answer as they did, and its unfinished runs must end as they would."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel

from latent_reasoning import ATFForCausalLM
from latent_reasoning.cli.main import main
from tests.stored.make import outputs

HERE = Path(__file__).parent


def archives(kind):
    files = sorted(HERE.glob(f"release_*/{kind}_*.zip"))
    return pytest.mark.parametrize("unpacked", files, ids=lambda file: file.stem, indirect=True)


@pytest.fixture
def unpacked(request, tmp_path, monkeypatch):
    shutil.unpack_archive(request.param, tmp_path)
    monkeypatch.chdir(tmp_path)
    return request.param.stem


def assert_stored_output(folder, load=AutoModel.from_pretrained):
    found, expected = outputs(load(folder)), json.loads(Path(folder, "expected.json").read_text())
    assert found["ids"] == expected["ids"]
    assert found["numbers"] == pytest.approx(expected["numbers"], abs=2e-3, rel=2e-3)


@archives("model")
def test_a_stored_model_gives_its_stored_output(unpacked):
    assert_stored_output("model")


@pytest.mark.parametrize("unpacked", [HERE / "release_0.2.0/run_atf_lora.zip"], indirect=True)
def test_a_stored_lora_checkpoint_opens_where_it_was_made_and_by_its_class_anywhere(unpacked):
    assert_stored_output("run/checkpoint-2", ATFForCausalLM.from_pretrained)
    file = Path("run/checkpoint-2/adapter_config.json")
    here = {"base_model_name_or_path": str(Path("run/_base").resolve())}
    file.write_text(json.dumps(json.loads(file.read_text()) | here))
    assert_stored_output("run/checkpoint-2")


@archives("run")
def test_a_stored_run_ends_with_the_weights_that_its_release_reached(unpacked):
    assert main(["train", "recipe.yaml"]) == 0
    found, expected = load_file("run/model.safetensors"), load_file("expected.safetensors")
    assert found.keys() == expected.keys()
    # The two steps that were left move a weight by up to 0.01.
    errors = torch.cat([(found[name] - expected[name]).abs().flatten() for name in expected])
    assert errors.mean() < 1e-6 and errors.max() < 1e-3


@pytest.mark.parametrize("unpacked", [HERE / "release_0.2.0/run_atf.zip"], indirect=True)
def test_former_defaults_hold_for_a_run_that_began_with_them_and_for_no_other(unpacked, capsys):
    def head(folder):
        return json.loads(Path(folder, "config.json").read_text())["head_type"]

    assert main(["train", "recipe.yaml", "--output_dir", "b", "--resume_from_checkpoint", "run/checkpoint-2"]) == 1
    assert "has `head_type` flow, and the model clean_flow" in capsys.readouterr().err
    shutil.rmtree("run/checkpoint-2")  # as if it had stopped between its stages
    for folder in ("run", "new", "run"):
        assert main(["train", "recipe.yaml", "--output_dir", folder]) == 0
    assert (head("run"), head("new")) == ("flow", "clean_flow")
