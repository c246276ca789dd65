"""SIGKILL, in the middle of steps and of saves; then the same command must end as an unbroken run does."""

import json
import os
import signal

import pytest
import torch
from safetensors.torch import load_file, save_file

from latent_reasoning import ATFSFTConfig, ATFSFTTrainer
from latent_reasoning.cli.main import main
from latent_reasoning.runtime.folders import locked
from tests.evaluation.test_math_evaluation import results, samples
from tests.modeling.core.test_portable import edit_config
from tests.support.killing import run_command
from tests.support.tiny_models import FAMILIES, quick_args, sums, tiny_atf

STEP = "transformers:Trainer:training_step"
WEIGHTS = "transformers:PreTrainedModel:save_pretrained"
OPTIMIZER = "transformers:Trainer:_save_optimizer_and_scheduler"
STATE = "transformers:TrainerState:save_to_json"
ENCODING = "latent_reasoning.trainers.atf.encoding:_ShardEncoder:fill"

# Three steps make an epoch, so checkpoints fall inside epochs and at their ends.
SCHEDULE = {"max_steps": 9, "save_steps": 2, "save_total_limit": 1, "learning_rate": 0.01, "warmup_steps": 2}
SCHEDULE |= {"disable_tqdm": True, "use_cpu": True, "bf16": False, "per_device_train_batch_size": 4, "logging_steps": 1}
THOUGHT = {**SCHEDULE, "backbone_config": {"model_type": "llama", **FAMILIES["llama"], "attention_dropout": 0.1}}
THOUGHT |= {"train_sampling_strategy": "group_by_length", "eval_strategy": "epoch", "num_scored_rows": 2}
CRVAE = {**THOUGHT, "chunk_size": 8, "initial_registers_per_chunk": 4, "registers_per_chunk": 1, "token_dropout": 0.1}
ATF = {**THOUGHT, "method": "atf", "dataset_name": "SUMS", "eval_dataset_name": "SUMS", "latent_dim": 4, "crvae": CRVAE}
ATF |= {"vocab_size": 280, "thought_noise": 0.3, "max_new_tokens": 8}
GRPO = {**SCHEDULE, "method": "atf_grpo", "model_name_or_path": "arithmetic_undertrained", "dataset_name": "arithmetic"}
GRPO |= {"max_rows": 2, "num_generations": 8, "per_device_train_batch_size": 8, "learning_rate": 1e-4}
GRPO |= {"num_iterations": 3, "max_completion_length": 2}
SOLVER = {**SCHEDULE, "method": "flm", "data": "sudoku70", "max_train_examples": 12, "max_eval_examples": 2}
SOLVER |= {"model_name_or_path": "sudoku", "model": {"default_num_steps": 2}, "muon": True, "augment": True}

EXPERTS = {**THOUGHT["backbone_config"], "model_type": "qwen3_moe", "num_experts": 2, "num_experts_per_tok": 1}
EXPERTS |= {"moe_intermediate_size": 8}
del EXPERTS["head_dim"]

# Every trainer saves by the same code, so one of them is killed at each point of a save.
IN_A_SAVE = [(WEIGHTS, 2, "**/*.safetensors"), (OPTIMIZER, 2, "**/optimizer.pt"), (STATE, 2, "**/trainer_state.json")]
IN_THE_FINAL_SAVE = ("transformers:Trainer:save_state", 1, "model.safetensors")


def command(recipe, tmp_path, name):
    sums(12).to_json(tmp_path / "sums.jsonl")
    (tmp_path / "recipe.yaml").write_text(json.dumps(recipe).replace("SUMS", str(tmp_path / "sums.jsonl")))
    return ["train", str(tmp_path / "recipe.yaml"), "--output_dir", str(tmp_path / name)]


def all_weights(folder):
    files = [folder / "model.safetensors", *folder.glob("crvae/model.safetensors")]
    return [load_file(file) for file in files]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("recipe", "kills"),
    [
        (ATF, [(STEP, 4), (ENCODING, 2), (STEP, 6), IN_THE_FINAL_SAVE]),
        ({**ATF, "lora": {"r": 2, "lora_dropout": 0.1}, "num_scored_rows": 0}, [(STEP, 9 + 4)]),
        ({**ATF, "backbone_config": EXPERTS, "max_thoughts": 0, "num_scored_rows": 0}, [(STEP, 4)]),
        ({**ATF, "backbone_config": EXPERTS, "method": "text_cot"}, [(STEP, 8)]),
        (GRPO, [(STEP, 6)]),
        (SOLVER, IN_A_SAVE),
    ],
    ids=["crvae-encoding-sft", "lora", "experts", "text_cot", "grpo", "solver"],
)
def test_a_killed_run_ends_with_the_weights_of_an_unbroken_one(recipe, kills, tmp_path):
    assert run_command(command(recipe, tmp_path, "whole")) == 0
    broken = command(recipe, tmp_path, "broken")
    (tmp_path / "steps").touch()
    for kill in kills:
        assert run_command(broken, *kill) == -signal.SIGKILL, kill
    assert run_command(broken, STEP, log=tmp_path / "steps") == 0
    assert len((tmp_path / "steps").read_text().split()) < 9  # it did not start anew
    torch.testing.assert_close(all_weights(tmp_path / "broken"), all_weights(tmp_path / "whole"), atol=0, rtol=0)
    assert not list(tmp_path.glob("broken/**/*.partial"))
    assert any(entry.get("grad_norm") for entry in json.loads(_state(tmp_path / "whole"))["log_history"])


def _state(folder):
    return (folder / "trainer_state.json").read_text()


@pytest.mark.slow
def test_a_killed_math_evaluation_continues(tmp_path):
    arguments = "eval arithmetic --data arithmetic --limit 8 --batch_size 2 --num_samples 2 --do_sample --output_dir"
    append, log = "latent_reasoning.runtime.journal:Journal:append", tmp_path / "log"
    assert main([*arguments.split(), str(tmp_path / "whole")]) == 0
    broken = [*arguments.split(), tmp_path / "broken"]
    assert run_command(broken, append, 2, "samples.jsonl") == -signal.SIGKILL
    assert run_command(broken, append, log=log) == 0 and len(log.read_text().split()) == 3
    assert samples(tmp_path / "broken") == samples(tmp_path / "whole")


@pytest.mark.slow
def test_a_killed_solver_evaluation_continues(tmp_path):
    arguments = "eval sudoku --data sudoku40 --limit 8 --batch_size 2 --num_steps 1 3 --samplers held --num_timed 0"
    write, log = "latent_reasoning.runtime.journal:Journal:append", tmp_path / "log"
    assert main([*arguments.split(), "--output_dir", str(tmp_path / "whole")]) == 0
    broken = [*arguments.split(), "--output_dir", tmp_path / "broken"]
    assert run_command(broken, write, 6, "*.jsonl") == -signal.SIGKILL
    assert run_command(broken, write, log=log) == 0 and len(log.read_text().split()) == 8 - 3
    assert results(tmp_path / "broken") == results(tmp_path / "whole")


def answering_at_once(folder):
    args = quick_args(ATFSFTConfig, folder, max_steps=4, save_strategy="steps", save_steps=1, save_total_limit=1)
    return ATFSFTTrainer(tiny_atf(max_thoughts=0)[0], args, sums())


def test_gradients_that_are_not_finite_never_replace_a_good_checkpoint(tmp_path):
    trainer = answering_at_once(tmp_path)
    trainer.model.backbone.lm_head.weight.register_hook(lambda grad: grad / (trainer.state.global_step != 2))
    with pytest.raises(FloatingPointError, match="is not finite after step 3"):
        trainer.train()
    [checkpoint] = tmp_path.glob("checkpoint-*")
    assert checkpoint.name == "checkpoint-2"
    assert all(weight.isfinite().all() for weight in load_file(checkpoint / "model.safetensors").values())


@pytest.mark.parametrize("recipe", [{**ATF, "method": "text_cot"}, SOLVER], ids=["text_cot", "solver"])
def test_a_diverging_recipe_stops_with_one_line(recipe, tmp_path, capsys):
    flags = ["--learning_rate", "1e30", "--max_grad_norm", "0", "--save_steps", "1"]
    assert main([*command(recipe, tmp_path, "run"), *flags]) == 1
    assert "not finite" in capsys.readouterr().err.splitlines()[-1]
    [file] = tmp_path.glob("run/**/model.safetensors")
    assert all(weight.isfinite().all() for weight in load_file(file).values())


def test_resuming_from_a_checkpoint_that_lacks_a_weight_is_an_error(tmp_path):
    answering_at_once(tmp_path).train()
    file = tmp_path / "checkpoint-4/model.safetensors"
    save_file({name: w.clone() for name, w in load_file(file).items() if name != "thought_in.weight"}, file)
    with pytest.raises(ValueError, match=r"does not fit the model: .*thought_in\.weight"):
        answering_at_once(tmp_path).train(resume_from_checkpoint=True)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: os.truncate(folder / "optimizer.pt", 500), "checkpoint-4 is damaged"),
        (lambda folder: os.truncate(folder / "model.safetensors", 500), "checkpoint-4 is damaged"),
        (lambda folder: edit_config(folder, format_version=99), "format version 99"),
    ],
    ids=range(3),
)
def test_resuming_from_a_damaged_or_newer_checkpoint_is_an_error(damage, message, tmp_path):
    answering_at_once(tmp_path).train()
    damage(tmp_path / "checkpoint-4")
    with pytest.raises(ValueError, match=message):
        answering_at_once(tmp_path).train(resume_from_checkpoint=True)


def test_a_folder_with_the_users_files_or_another_live_run_is_refused(tmp_path, capsys):
    arguments = command(SOLVER, tmp_path, "run")
    with locked(tmp_path / "run"):
        assert main(arguments) == 1
    assert "Another training run is running" in capsys.readouterr().err
    for name in ("README.md", "settings.json"):
        (tmp_path / name).write_text("mine")
    assert main([*arguments[:-1], str(tmp_path)]) == 1
    assert main(["eval", "arithmetic", "--data", "arithmetic", "--limit", "1", "--output_dir", str(tmp_path)]) == 1
    assert (tmp_path / "README.md").read_text() == (tmp_path / "settings.json").read_text() == "mine"


def test_no_hub_token_is_saved(tmp_path):
    args = quick_args(ATFSFTConfig, tmp_path, hub_token="hf_secret", model_init_kwargs={"token": "hf_secret"})
    ATFSFTTrainer(tiny_atf(max_thoughts=0)[0], args, sums()).save_model()
    assert not any(b"hf_secret" in file.read_bytes() for file in tmp_path.iterdir() if file.is_file())
