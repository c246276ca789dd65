import json
import os
import resource
import shutil
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import pytest
import torch
from huggingface_hub import HfApi
from safetensors.torch import load_file, save_file
from transformers import AutoModel, pipeline
from transformers.dynamic_module_utils import get_imports, get_relative_imports

import latent_reasoning
from latent_reasoning import LatentReasoningPipeline
from latent_reasoning.cli.loading import load_model
from latent_reasoning.cli.main import main
from latent_reasoning.modeling.core import portable
from latent_reasoning.modeling.core.flat_code import FlatCode
from tests.support.bare_python import run_without_package
from tests.support.loopback_hub import loopback_hub
from tests.support.tiny_models import QUESTIONS, tiny_atf, tiny_crvae
from tests.support.tiny_solvers import FLM, tiny_solver


@pytest.fixture
def saved(tmp_path):
    model, tokenizer = tiny_atf("qwen3", min_thoughts=2)
    model.set_crvae(tiny_crvae()[0])
    model.save_pretrained(tmp_path / "model")
    return tmp_path / "model", LatentReasoningPipeline(model, tokenizer)


def edit_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps({**config, **changes}))


@pytest.mark.slow
def test_without_the_package_a_checkpoint_loads_is_saved_again_and_answers(saved, tmp_path):
    folder, pipe = saved
    printed = run_without_package(f"""
        import json, shutil, torch
        from transformers import AutoModel, AutoModelForCausalLM, pipeline

        model = AutoModelForCausalLM.from_pretrained("{folder}", trust_remote_code=True)
        shutil.rmtree("{folder}")
        model.save_pretrained("{tmp_path}/again")
        pipe = pipeline("latent-reasoning", model="{tmp_path}/again", trust_remote_code=True)
        crvae = AutoModel.from_pretrained("{tmp_path}/again/crvae", trust_remote_code=True)
        results = pipe({QUESTIONS}, seed=0, decode_thoughts=True)
        print(json.dumps([results, crvae.encode(["Why?"], ["1 + 1 = 2"])[0].tolist()]))
    """)
    results, registers = json.loads(printed)
    assert results == pipe(QUESTIONS, seed=0, decode_thoughts=True) and results[0]["thoughts"]
    torch.testing.assert_close(torch.tensor(registers), pipe.model.get_crvae().encode(["Why?"], ["1 + 1 = 2"])[0])


def test_a_saved_pipeline_loads_again(saved, tmp_path):
    _, pipe = saved
    pipe.save_pretrained(tmp_path / "pipe")
    loaded = pipeline("latent-reasoning", model=str(tmp_path / "pipe"), trust_remote_code=True)
    assert loaded(QUESTIONS, seed=0) == pipe(QUESTIONS, seed=0)


def test_a_crvae_from_a_local_folder_is_copied_in_and_its_path_is_not_recorded(tmp_path):
    tiny_crvae()[0].save_pretrained(tmp_path / "private-place")
    model, _ = tiny_atf()
    model.set_crvae(tmp_path / "private-place")
    model.save_pretrained(tmp_path / "model")
    shutil.rmtree(tmp_path / "private-place")
    assert not any("private-place" in file.read_text() for file in (tmp_path / "model").rglob("*.json"))
    loaded = AutoModel.from_pretrained(tmp_path / "model")
    assert loaded.get_crvae().config.registers_per_chunk == loaded.config.thinking_options().stop_check_interval == 2


def test_a_missing_crvae_is_named_and_does_not_stop_answers(saved):
    folder, pipe = saved
    shutil.rmtree(folder / "crvae")
    model = AutoModel.from_pretrained(folder)
    assert LatentReasoningPipeline(model, model.saved_tokenizer)(QUESTIONS, seed=0) == pipe(QUESTIONS, seed=0)
    with pytest.raises(ValueError, match="`crvae` is missing"):
        model.get_crvae()


def test_a_newer_format_is_refused(saved):
    edit_config(saved[0], format_version=2)
    with pytest.raises(ValueError, match="format version 2"):
        AutoModel.from_pretrained(saved[0])


def test_the_format_version_is_written(saved):
    for folder in (saved[0], saved[0] / "crvae"):
        assert json.loads((folder / "config.json").read_text())["format_version"] == 1


def test_missing_weights_are_an_error_and_never_random(saved):
    file = saved[0] / "model.safetensors"
    weights = {name: weight.clone() for name, weight in load_file(file).items() if name != "thought_in.weight"}
    save_file(weights, file, metadata={"format": "pt"})
    with pytest.raises(ValueError, match=r"thought_in\.weight"):
        AutoModel.from_pretrained(saved[0])


def test_file_names_are_unique_so_that_the_code_can_lie_flat():
    names = Counter(file.name for file in (Path(latent_reasoning.__file__).parent / "modeling").rglob("*.py"))
    assert [name for name, count in names.items() if count > 1] == ["__init__.py"]


def test_a_checkpoint_gets_only_the_files_that_its_class_needs(saved, tmp_path):
    tiny_solver(FLM).save_pretrained(tmp_path / "flm")
    atf, crvae, flm = (
        {f.stem for f in place.glob("*.py")} for place in (saved[0], saved[0] / "crvae", tmp_path / "flm")
    )
    assert "modeling_atf" in atf - crvae and "modeling_crvae" in crvae - flm and "solver" in flm - atf
    assert not flm & {"mdlm", "d3pm", "sedd", "cot", "countdown", "maze_rules", "sudoku_rules", "sudoku_text"}
    assert not flm & {"grid_backbone", "group_backbone", "maze_backbone", "sudoku_backbone"}
    tiny_solver(FLM, task="maze_hard").save_pretrained(tmp_path / "maze")
    assert {f.stem for f in (tmp_path / "maze").glob("*.py")} - flm == {"maze_layout", "maze_rules", "maze_text"}


@pytest.mark.parametrize(
    ("name", "share"),
    [
        *[(name, 0.5) for name in ("config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json")],
        *[(name, 0.5) for name in ("model.safetensors", "crvae/config.json", "crvae/model.safetensors")],
        ("chat_template.jinja", 0.5),
        ("chat_template.jinja", 0),
        ("model.safetensors", 0),
    ],
)
def test_a_file_that_is_cut_off_is_named(saved, name, share, capsys):
    file = saved[0] / name
    os.truncate(file, int(file.stat().st_size * share))
    capsys.readouterr()
    assert main(["run", str(saved[0]), "1 + 1?"]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert str(file) in line


@pytest.mark.parametrize("value", [float("nan"), float("inf")])
def test_weights_that_are_not_finite_are_an_error(saved, value, capsys):
    folder, pipe = saved
    pipe.model.thought_in.weight.data[1, 1] = value
    pipe.model.save_pretrained(folder)
    assert main(["run", str(folder), "1 + 1?"]) == 1
    assert "`thought_in.weight` holds NaN or infinity" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["generation_config.json", "chat_template.jinja", "model.safetensors"])
def test_a_text_models_damaged_file_is_named_too(saved, name, tmp_path):
    for part in (saved[1].model.backbone, saved[1].tokenizer):
        part.save_pretrained(tmp_path / "text")
    os.truncate(tmp_path / "text" / name, 0)
    with pytest.raises(ValueError, match=name):
        load_model(str(tmp_path / "text"))


def contents(folder):
    return {file: file.is_file() and file.read_bytes() for file in folder.rglob("*")}


@pytest.mark.parametrize("limit", [100, 50_000], ids=["in the config", "in the weights"])
def test_a_failed_write_is_an_os_error_and_changes_nothing(saved, limit, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", True)  # an import under the limit would leave half a .pyc file
    other, before = tiny_atf(head_type="mse")[0], contents(tmp_path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limits[1]))
    try:
        for folder in (saved[0], tmp_path / "new"):
            with pytest.raises(OSError, match=f"Could not save to {folder}.*too large"):
                other.save_pretrained(folder)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == before


def test_saving_in_other_shards_leaves_no_earlier_weights(saved):
    other = tiny_atf("qwen3")[0]
    other.save_pretrained(saved[0], max_shard_size="50KB")
    assert torch.equal(AutoModel.from_pretrained(saved[0]).thought_in.weight, other.thought_in.weight)


def test_a_push_creates_its_branch(saved, monkeypatch):
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.setenv(name, "127.0.0.1")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_XET", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    with loopback_hub() as hub:
        monkeypatch.setattr(portable, "HfApi", partial(HfApi, endpoint=hub.url))
        saved[1].model.push_to_hub("team/model", revision="trial", token="dummy")
    assert hub.branches == {("team/model", "trial")} and "crvae/config.json" in hub.repos["team/model"]


def test_a_crvae_on_the_hub_is_looked_for_as_its_model_was(saved, tmp_path):
    repo = tmp_path / "cache/models--team--crvae"
    shutil.move(saved[0] / "crvae", repo / "snapshots" / ("0" * 40))
    (repo / "refs").mkdir()
    (repo / "refs/main").write_text("0" * 40)
    edit_config(saved[0], crvae_hub_id="team/crvae", crvae_subfolder=None)
    model = AutoModel.from_pretrained(saved[0], cache_dir=tmp_path / "cache", local_files_only=True)
    assert torch.equal(model.get_crvae().posterior.weight, saved[1].model.get_crvae().posterior.weight)


def test_a_save_that_cannot_get_the_crvae_leaves_no_folder(saved, tmp_path):
    shutil.rmtree(saved[0] / "crvae")
    with pytest.raises(ValueError, match="`crvae` is missing"):
        AutoModel.from_pretrained(saved[0]).save_pretrained(tmp_path / "again")
    assert not (tmp_path / "again").exists()


def test_every_file_that_travels_imports_only_its_flat_neighbours_and_what_transformers_requires(tmp_path):
    code = FlatCode()
    for file in (Path(latent_reasoning.__file__).parent / "modeling").rglob("[a-z]*.py"):
        code.add_file(file)
    libraries = set()
    for name, text in code.files.items():
        (tmp_path / name).write_text(text)
        libraries |= set(get_imports(tmp_path / name)) - sys.stdlib_module_names
        assert {f"{module}.py" for module in get_relative_imports(tmp_path / name)} <= code.files.keys()
    assert libraries <= {"huggingface_hub", "jinja2", "numpy", "safetensors", "tokenizers", "torch", "transformers"}
