import shutil

import numpy as np
import pytest
import torch

from latent_reasoning import bundled
from latent_reasoning.cli import loading
from latent_reasoning.cli.main import main

MATH = ["eval", "arithmetic", "--data", "arithmetic", "--limit", "1"]
SOLVER = ["eval", "maze", "--data", "maze5", "--limit", "1", "--num_steps", "1", "--num_timed", "0"]
SUDOKU = "0" * 81
NAMES = "input_ids inputs attention_mask self model tokenizer text item prompt prompts question puzzle batch"


@pytest.mark.parametrize(
    "command",
    [
        ["run", "arithmetic", "1 + 1?"],
        ["run", "sudoku", SUDOKU],
        ["inspect", "arithmetic", "1 + 1?", "--output", "page.html"],
        ["inspect", "sudoku", SUDOKU, "--output", "page.html"],
        MATH,
        SOLVER,
    ],
    ids=lambda command: "-".join(command[:2]),
)
def test_a_flag_named_like_a_parameter_gets_one_line(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in NAMES.split():
        assert main([*command, f"--{name}", "1"]) == 1
        [line] = capsys.readouterr().err.splitlines()
        assert name in line


@pytest.mark.parametrize(
    "allocate",
    [lambda: torch.empty(2**58), lambda: np.empty(2**58), lambda: bytearray(2**60)],
    ids=["torch", "numpy", "python"],
)
def test_running_out_of_memory_gets_one_line(allocate, monkeypatch, capsys):
    monkeypatch.setattr(loading, "locate", lambda _: allocate())
    assert main(["run", "sudoku", SUDOKU]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("latent-reasoning: Out of memory.")


@pytest.mark.parametrize(
    "command",
    [
        "run stopped 1+1",
        "train atf --dataset_name arithmetic --model_name_or_path stopped",
        "train atf_grpo.yaml",
        "train flm.yaml",
    ],
)
def test_the_folder_of_an_unfinished_run_is_named_as_one(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stopped").mkdir()
    (tmp_path / "stopped/_recipe.json").write_text("{}")
    for method, data in (("atf_grpo", "dataset_name: arithmetic"), ("flm", "data: maze5")):
        recipe = f"{{method: {method}, {data}, model_name_or_path: stopped, output_dir: out}}"
        (tmp_path / f"{method}.yaml").write_text(recipe)
    assert main(command.split()) == 1
    assert "stopped holds a run that has not finished" in capsys.readouterr().err


def test_a_fault_in_the_program_keeps_its_traceback(monkeypatch):
    monkeypatch.setattr(loading, "locate", lambda _: torch.ones(2) @ torch.ones(3))
    with pytest.raises(RuntimeError):
        main(["run", "sudoku", SUDOKU])


@pytest.mark.parametrize(("first", "second"), [(MATH, SOLVER), (SOLVER, MATH), (None, MATH), (None, SOLVER)])
def test_an_evaluation_keeps_results_of_another_kind(first, second, tmp_path, capsys):
    flags = ["--output_dir", str(tmp_path)]
    if first is None:
        (tmp_path / "results.json").write_text('{"mine": 1}')
    else:
        assert main([*first, *flags]) == main([*first, *flags]) == 0
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert main([*second, *flags]) == 1 and "would overwrite" in capsys.readouterr().err
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_card_that_cannot_take_the_figures_does_not_lose_them(tmp_path, capsys, caplog):
    card = shutil.copytree(bundled("arithmetic"), tmp_path / "model") / "README.md"
    card.write_text(text := "---\ntags: [open\n---\n")
    assert main(["eval", str(card.parent), *MATH[2:]]) == 0
    assert '"accuracy"' in capsys.readouterr().out and "were not added" in caplog.text and card.read_text() == text


@pytest.mark.parametrize(("command", "name"), [(MATH, "single_answer"), (SOLVER, "paper_split"), (SOLVER, "compile")])
def test_an_evaluation_does_not_take_no_as_true(command, name, tmp_path, capsys):
    assert main([*command, "--output_dir", str(tmp_path), f"--{name}", "no"]) == 1
    assert f"`{name}` must be True or False" in capsys.readouterr().err
