"""What needs no llama.cpp. GGUF exports are tested with their engine."""

import shutil
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel, AutoModelForCausalLM

from latent_reasoning.cli.main import main
from latent_reasoning.modeling.core.portable import weights_digest
from latent_reasoning.serving.export.converter import convert, find_converter
from latent_reasoning.serving.export.exports import UNFINISHED, export_vllm
from tests.support.tiny_baselines import tiny
from tests.support.tiny_models import encode, tiny_atf


@pytest.mark.parametrize("method", ["atf", "coconut", "codi", "colar"])
def test_a_vllm_export_holds_a_plain_backbone_once_and_loads_as_the_model(method, tmp_path):
    model, tokenizer = tiny_atf() if method == "atf" else tiny(method, "qwen3")
    plain = AutoModelForCausalLM.from_pretrained(export_vllm(model, tokenizer, tmp_path / "export"))
    assert type(plain) is type(model.backbone) and weights_digest(plain) == weights_digest(model.backbone)
    assert not any("backbone" in name for file in tmp_path.glob("export/*.safetensors") for name in load_file(file))
    AutoModel.from_pretrained(tmp_path / "export").save_pretrained(tmp_path / "whole")
    outputs = [m.generate(**encode(tokenizer), seed=0) for m in (model, AutoModel.from_pretrained(tmp_path / "whole"))]
    assert torch.equal(*outputs) and not hasattr(model.config, "backbone_subfolder")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("export sudoku --format vllm --output_dir new", "neither a thought model nor a text model"),
        ("export arithmetic --format vllm --output_dir .", "not an empty folder"),
        ("export arithmetic --format vllm --output_dir mine", "not an empty folder"),
        ("export arithmetic --format vllm --output_dir new --quantization Q8_0", "apply to `--format gguf`"),
        ("export arithmetic --format gguf --output_dir new --quantization Q9", "Q4_K_M"),
        ("export arithmetic --format gguf --output_dir new --seed 0", "is not an option"),
        ("export arithmetic --format gguf --output_dir new", "[llama-cpp]"),
        ("run arithmetic 1+1 --engine llama.cpp", "latent-reasoning export MODEL --format gguf"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(command, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "llama_cpp", None)
    monkeypatch.delitem(sys.modules, "latent_reasoning.serving.engines.llama_cpp_library", raising=False)
    (tmp_path / "mine").write_text("kept")
    assert main(command.split()) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line and [file.name for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("killed_in", ["writing", "moving"])
def test_a_killed_export_runs_again(killed_in, tmp_path, monkeypatch):
    model, tokenizer = tiny_atf()
    replace, left = Path.replace, tmp_path / "left"

    def copy_then_replace(file, target):
        if not left.exists() and (killed_in == "writing" or Path(target).name == "config.json"):
            shutil.copytree(tmp_path / "whole", left)
        return replace(file, target)

    monkeypatch.setattr(Path, "replace", copy_then_replace)
    export_vllm(model, tokenizer, tmp_path / "whole")
    if killed_in == "writing":
        (left / UNFINISHED).unlink(missing_ok=True)
    export_vllm(model, tokenizer, left)
    files = [sorted(file.relative_to(folder) for file in folder.rglob("*")) for folder in (left, tmp_path / "whole")]
    assert files[0] == files[1] and weights_digest(AutoModel.from_pretrained(left)) == weights_digest(model)


def test_an_export_takes_no_other_backbone_of_its_shape(tmp_path):
    backbone = export_vllm(*tiny_atf(), tmp_path)
    tiny_atf()[0].backbone.save_pretrained(backbone)
    with pytest.raises(ValueError, match="backbone holds other weights"):
        AutoModel.from_pretrained(tmp_path)


def test_a_converter_that_is_missing_or_fails_is_named(tmp_path):
    with pytest.raises(ValueError, match="no recent llama"):
        find_converter(tmp_path)
    (tmp_path / "conversion").mkdir()
    (tmp_path / "convert_hf_to_gguf.py").write_text("raise SystemExit('Model X is not supported')")
    with pytest.raises(ValueError, match=r"could not convert.*Model X is not supported"):
        convert(find_converter(tmp_path), tmp_path, tmp_path / "model.gguf")
