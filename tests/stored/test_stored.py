"""What earlier releases stored must open whole, and what is damaged must not open at all."""

import json
import os
import shutil
from pathlib import Path

import pytest
import torch
from datasets import Dataset
from transformers import AutoModel

from latent_reasoning import ATFSFTConfig, ATFSFTTrainer, MDLMForSequenceSolving
from latent_reasoning.cli.main import main
from latent_reasoning.modeling.core.portable import FORMAT_VERSION
from latent_reasoning.recipes.methods import MODELS
from tests.evaluation.test_math_evaluation import samples
from tests.modeling.core.test_portable import edit_config
from tests.stored.make import outputs
from tests.support.tiny_models import quick_args

HERE = Path(__file__).parent
FORMATS = sorted(HERE.glob("format_*[0-9]"))
CHECKPOINTS = sorted(file.parent for file in HERE.glob("format_*/**/expected.json"))


def test_the_current_format_has_a_fixture_of_each_model_class():
    files = HERE.glob(f"format_{FORMAT_VERSION}*/**/config.json")
    stored = {json.loads(file.read_text())["architectures"][0] for file in files}
    assert stored == {model.__name__ for model in MODELS}


@pytest.mark.parametrize("folder", CHECKPOINTS, ids=lambda folder: str(folder.relative_to(HERE)))
def test_a_stored_checkpoint_gives_its_stored_output(folder):
    found, expected = outputs(AutoModel.from_pretrained(folder)), json.loads((folder / "expected.json").read_text())
    assert found["ids"] == expected["ids"]
    assert found["numbers"] == pytest.approx(expected["numbers"], abs=2e-3, rel=2e-3)


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_stored_registers_are_still_the_encoders_and_can_be_trained_on(folder, tmp_path):
    encoded = Dataset.from_parquet(str(folder / "encoded.parquet"))
    trainer = ATFSFTTrainer(str(folder / "atf"), quick_args(ATFSFTConfig, tmp_path), encoded)
    [registers] = trainer.model.get_crvae().encode(encoded[:1]["prompt"], encoded[:1]["rationale"])
    torch.testing.assert_close(torch.tensor(encoded[0]["registers"]), registers, atol=1e-3, rtol=1e-3)
    loss = trainer.train().training_loss
    again = ATFSFTTrainer(str(folder / "atf"), quick_args(ATFSFTConfig, tmp_path), encoded.remove_columns("registers"))
    assert loss == pytest.approx(again.train().training_loss, rel=1e-3)


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_stored_record_gives_its_stored_figures(folder, tmp_path, capsys):
    shutil.copytree(folder / "record", tmp_path / "record")
    assert main(["eval", str(tmp_path / "record"), "--regrade"]) == 0
    assert json.loads(capsys.readouterr().out) == json.loads((folder / "record/results.json").read_text())


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_stored_record_that_was_cut_short_is_continued(folder, tmp_path):
    record = shutil.copytree(folder / "record", tmp_path / "record")
    lines = (record / "samples.jsonl").read_text().splitlines(keepends=True)
    (record / "samples.jsonl").write_text("".join(lines[:3]))
    flags = ["--data", "arithmetic", "--limit", "2", "--num_samples", "2", "--output_dir", str(record)]
    assert main(["eval", "arithmetic", *flags]) == 0
    assert samples(record) == samples(folder / "record")


def cut(name):
    return lambda folder: os.truncate(folder / name, (folder / name).stat().st_size // 2)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (cut("model.safetensors"), "cut off or damaged"),
        (cut("config.json"), "config.json"),
        (cut("tokenizer.json"), "tokenizer"),
        (lambda folder: (folder / "model.safetensors").unlink(), "model.safetensors"),
        (lambda folder: shutil.copy(FORMATS[0] / "atf/crvae/model.safetensors", folder), "lacks"),
        (lambda folder: edit_config(folder, latent_dim=8), "do not fit its config"),
        (lambda folder: edit_config(folder, num_hidden_layers=1, head_num_layers=1), "do not fit its config"),
        (lambda folder: edit_config(folder, format_version=FORMAT_VERSION + 1), "Upgrade latent-reasoning"),
    ],
    ids=range(8),
)
def test_a_damaged_checkpoint_gets_one_line_and_no_answer(damage, message, tmp_path, capsys):
    folder = shutil.copytree(FORMATS[0] / "atf", tmp_path / "model")
    damage(folder)
    assert main(["run", str(folder), "1 + 1?"]) == 1
    printed = capsys.readouterr()
    [line] = printed.err.splitlines()
    assert message in line and not printed.out


def test_one_solver_does_not_open_as_another():
    with pytest.raises(ValueError, match="of the type `flow_lm`, not `mdlm_solver`"):
        MDLMForSequenceSolving.from_pretrained(FORMATS[0] / "flow_lm")
