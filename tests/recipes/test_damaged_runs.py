"""A run whose folder or inputs changed since it stopped says so, and never ends silently with other weights."""

import json
import os
import shutil

import pytest
import torch
from transformers import Trainer

from latent_reasoning.cli.main import main
from latent_reasoning.recipes.recipe import plan_stages
from latent_reasoning.recipes.recipe_files import read_recipe
from latent_reasoning.runtime.folders import locked
from tests.support.tiny_models import sums
from tests.support.two_processes import run_on_two_processes
from tests.test_crashes import ATF, CRVAE, all_weights

SHORT = {"max_steps": 3, "save_steps": 1, "save_total_limit": None, "eval_strategy": "no", "output_dir": "run"}
SIZE = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "default_num_steps": 1}
SOLVER = {**SHORT, "method": "flm", "data": "pairs.csv", "model": SIZE, "warmup_steps": 0, "disable_tqdm": True}
THOUGHTS = {**ATF, **SHORT, "dataset_name": "sums.jsonl", "eval_dataset_name": "sums.jsonl"}
THOUGHTS["crvae"] = {**CRVAE, "max_steps": 2, "save_steps": 1, "save_total_limit": None, "eval_strategy": "no"}
PAIRS = "input,output\n12,21\n34,43\n13,31\n14,41\n"


def write_inputs(folder):
    (folder / "pairs.csv").write_text(PAIRS)
    sums(6).to_json(folder / "sums.jsonl")
    for name, recipe in {"solver": SOLVER, "atf": THOUGHTS}.items():
        (folder / f"{name}.yaml").write_text(json.dumps(recipe))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    write_inputs(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name in ("solver", "atf"):
            assert main(["train", f"{name}.yaml", "--output_dir", name]) == 0
    return folder


@pytest.fixture
def stopped(finished, tmp_path, monkeypatch):
    """Makes `run` as it was after two of its three steps."""
    monkeypatch.chdir(tmp_path)
    write_inputs(tmp_path)

    def stop(name):
        run = shutil.copytree(finished / name, tmp_path / "run")
        shutil.rmtree(run / "checkpoint-3")
        for file in ("_finished", "model.safetensors", "trainer_state.json"):
            (run / file).unlink()
        return run

    return stop


def as_released(run):
    """Version 0.1 kept neither record."""
    for file in [*run.rglob("_inputs.json"), *run.rglob("_parts.json")]:
        file.unlink()


def halve(file):
    os.truncate(file, file.stat().st_size // 2)


def refusal(capsys, *arguments):
    capsys.readouterr()
    assert main(list(arguments)) == 1
    [line] = [line for line in capsys.readouterr().err.splitlines() if line.startswith("latent-reasoning: ")]
    return line


@pytest.mark.parametrize(
    ("part", "damage", "released"),
    [
        *(
            (part, os.unlink, old)
            for part in ("optimizer.pt", "rng_state.pth", "scheduler.pt")
            for old in (False, True)
        ),
        *((part, os.unlink, False) for part in ("trained_weights.safetensors", "model.safetensors", "config.json")),
        *((part, halve, True) for part in ("trained_weights.safetensors", "rng_state.pth", "config.json")),
    ],
)
def test_a_damaged_checkpoint_is_named_and_passed_over(part, damage, released, stopped, finished, caplog):
    run = stopped("solver")
    if released:
        as_released(run)
    damage(run / "checkpoint-2" / part)
    assert main(["train", "solver.yaml"]) == 0
    assert part in caplog.text and "Going back to run/checkpoint-1" in caplog.text
    torch.testing.assert_close(all_weights(run), all_weights(finished / "solver"), atol=0, rtol=0)


def test_without_a_whole_checkpoint_the_run_stops_and_removes_nothing(stopped, capsys):
    run = stopped("solver")
    for file in run.glob("checkpoint-*/optimizer.pt"):
        file.unlink()
    assert "it lacks optimizer.pt" in refusal(capsys, "train", "solver.yaml", "--save_total_limit", "1")
    assert len(list(run.glob("checkpoint-*"))) == 2
    flags = ["--output_dir", "other", "--resume_from_checkpoint", "run/checkpoint-2"]
    assert "run/checkpoint-2 is damaged: it lacks optimizer.pt" in refusal(capsys, "train", "solver.yaml", *flags)


@pytest.mark.parametrize("name", ["solver", "atf"])
def test_a_run_of_the_released_version_continues(name, stopped, finished, caplog):
    as_released(run := stopped(name))
    assert main(["train", f"{name}.yaml"]) == 0
    assert "has no record of its data" in caplog.text and "damaged" not in caplog.text
    torch.testing.assert_close(all_weights(run), all_weights(finished / name), atol=0, rtol=0)


@pytest.mark.parametrize("name", ["solver", "atf"])
def test_a_run_continues_from_its_own_record_after_its_recipe_has_changed(name, stopped, finished, capsys):
    as_released(run := stopped(name))
    assert "pass its folder" in refusal(capsys, "train", f"{name}.yaml", "--learning_rate", "0.5")
    assert main(["train", "run", "--disable_tqdm"]) == 0
    torch.testing.assert_close(all_weights(run), all_weights(finished / name), atol=0, rtol=0)
    assert "no run has begun" in refusal(capsys, "train", "run/checkpoint-2")


def test_a_run_continued_by_its_folder_saves_as_it_was_last_told_to_and_records_no_token(stopped, monkeypatch):
    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    run = stopped("solver")
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "training_step", interrupt)
        flags = ["--save_total_limit", "1", "--hub_private_repo", "--hub_token", "hf_secret"]
        assert main(["train", "solver.yaml", *flags]) == 130
    assert main(["train", "run"]) == 0
    assert [folder.name for folder in run.glob("checkpoint-*")] == ["checkpoint-3"]
    assert json.loads((run / "training_args.json").read_text())["hub_private_repo"] is True
    assert "hf_secret" not in (run / "_recipe.json").read_text()


def test_edited_rows_are_refused_and_the_same_rows_saved_again_are_not(stopped, finished, tmp_path, capsys):
    run, file = stopped("solver"), tmp_path / "pairs.csv"
    edited = PAIRS.replace(",21", ",22").replace(",43", ",44")
    file.write_text(edited)
    assert "pairs.csv has changed since the run in run began" in refusal(capsys, "train", "solver.yaml")
    file.write_text(PAIRS, encoding="utf-8-sig", newline="\r\n")
    assert main(["train", "solver.yaml"]) == 0
    torch.testing.assert_close(all_weights(run), all_weights(finished / "solver"), atol=0, rtol=0)
    file.write_text(edited)
    assert "pairs.csv has changed" in refusal(capsys, "train", "solver.yaml")  # a finished model is stale too
    file.unlink()
    assert main(["train", "solver.yaml"]) == 0


def test_a_later_stage_refuses_other_rows_and_another_codec(stopped, finished, tmp_path, capsys):
    run = stopped("atf")
    sums(7).to_json(tmp_path / "sums.jsonl")
    assert "sums.jsonl has changed" in refusal(capsys, "train", "atf.yaml")
    sums(6).to_json(tmp_path / "sums.jsonl")
    shutil.copy(run / "_stages/crvae/checkpoint-1/model.safetensors", run / "_stages/crvae")
    assert "run/_stages/crvae has changed" in refusal(capsys, "train", "atf.yaml")


def test_finished_weights_that_were_cut_off_are_made_again(finished, stopped, tmp_path, caplog):
    run = shutil.copytree(finished / "solver", tmp_path / "run")
    halve(run / "model.safetensors")
    assert main(["train", "solver.yaml"]) == 0 and "made again" in caplog.text
    torch.testing.assert_close(all_weights(run), all_weights(finished / "solver"), atol=0, rtol=0)


@pytest.mark.parametrize("record", ["_recipe.json", "_inputs.json"])
def test_half_a_record_is_named(record, stopped, capsys):
    halve(stopped("solver") / record)
    assert f"run/{record} is cut off or damaged" in refusal(capsys, "train", "solver.yaml")


def test_no_other_run_writes_into_the_folder_during_or_after_a_first_stage(stopped, tmp_path, monkeypatch, capsys):
    def files():
        return {file: file.read_bytes() for file in (tmp_path / "run").rglob("*") if file.is_file()}

    def intrude(trainer, *args, **kwargs):
        if trainer.state.global_step == 0:
            return step(trainer, *args, **kwargs)
        before = files()
        for intruder in (["solver.yaml"], ["atf.yaml", "--seed", "1"], ["solver.yaml", "--output_dir", codec]):
            assert "Another training run is running" in refusal(capsys, "train", *intruder)
        assert files() == before
        raise KeyboardInterrupt

    step, codec = Trainer.training_step, "run/_stages/crvae"
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "training_step", intrude)
        assert main(["train", "atf.yaml"]) == 130
    assert "different recipe (changed: method)" in refusal(capsys, "train", "solver.yaml")
    assert main(["train", "atf.yaml", "--learning_rate", "0.02"]) == 0  # the last stage had not begun


@pytest.mark.slow
def test_under_a_launcher_every_process_is_refused_before_any_writes(stopped, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.path.dirname(os.path.dirname(os.path.dirname(__file__))))
    with locked(tmp_path / "run"):
        run_on_two_processes("tests.recipes.refused_on_two_processes")
        assert [file.name for file in (tmp_path / "run").iterdir()] == ["_lock"]
    run_on_two_processes("latent_reasoning", "train", "atf.yaml")
    assert "rng_state_1.pth" in json.loads((tmp_path / "run/checkpoint-3/_parts.json").read_text())


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("file", ["checkpoint-3/optimizer.pt", "checkpoint-3/rng_state.pth", "README.md.partial"])
def test_a_full_disk_ends_in_one_line_and_the_run_continues_afterwards(file, stopped, finished, monkeypatch, capsys):
    run, save = stopped("solver"), Trainer.save_model

    def fill(*args, **kwargs):
        (run / file).parent.mkdir(exist_ok=True)
        if not (run / file).is_symlink():
            (run / file).symlink_to("/dev/full")
        save(*args, **kwargs)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "save_model", fill)
        line = refusal(capsys, "train", "solver.yaml")
    assert "Could not write run/" in line and "Is the disk full?" in line
    (run / file).unlink(missing_ok=True)
    assert main(["train", "solver.yaml"]) == 0
    torch.testing.assert_close(all_weights(run), all_weights(finished / "solver"), atol=0, rtol=0)


@pytest.mark.parametrize(
    ("flags", "stages"),
    [(["atf.yaml"], 2), (["atf.yaml", "--method", "text_cot"], 1), (["solver.yaml"], 1)],
    ids=["atf", "text_cot", "solver"],
)
def test_each_stages_validation_is_printed_and_in_its_card(flags, stages, stopped, capsys):
    assert main(["train", *flags]) == 0
    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("Validation of")]
    assert len(lines) == stages
    for stage, line in zip(plan_stages(read_recipe(flags[0], flags[1:])), lines, strict=True):
        history = json.loads((stage.folder / "trainer_state.json").read_text())["log_history"]
        [loss] = [entry["eval_loss"] for entry in history if "eval_loss" in entry]
        assert f" loss {loss:.4g}" in line and stage.name in line and "runtime" not in line
        assert f'"validation_loss": {loss}' in (stage.folder / "README.md").read_text(encoding="utf-8")


def test_the_validation_of_a_run_that_keeps_its_best_checkpoint_is_that_ones(stopped, tmp_path):
    flags = ["--eval_strategy", "steps", "--eval_steps", "1", "--load_best_model_at_end", "--greater_is_better", "true"]
    assert main(["train", "atf.yaml", "--method", "text_cot", *flags]) == 0
    history = json.loads((tmp_path / "run/trainer_state.json").read_text())["log_history"]
    first, _, third, _ = [entry["eval_loss"] for entry in history if "eval_loss" in entry]
    assert first > third and f'"validation_loss": {first}' in (tmp_path / "run/README.md").read_text(encoding="utf-8")
