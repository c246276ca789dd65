import json
import subprocess
import sys

import pytest
import result_files
from torch.utils.flop_counter import FlopCounterMode
from transformers import PreTrainedModel, Trainer

from latent_reasoning.cli.main import main
from latent_reasoning.recipes import dry_run as module
from latent_reasoning.recipes import pace
from latent_reasoning.recipes.dry_run import dry_run
from latent_reasoning.recipes.methods import METHODS
from latent_reasoning.recipes.recipe import plan_stages, prepare_trainer, run_recipe
from tests.support.tiny_models import FAMILIES, sums, tiny_atf
from tests.support.tiny_recipes import tiny_recipe


@pytest.fixture
def steps(monkeypatch):
    """The batches that were trained on. Each takes a minute, and nothing else takes any time."""
    batches, step = [], Trainer.training_step
    monkeypatch.setattr(Trainer, "training_step", lambda *given: batches.append(given[2]) or step(*given))
    for clocked in (module, pace):
        monkeypatch.setattr(clocked, "perf_counter", lambda: 60.0 * len(batches))
    return batches


def command(options, folder, *flags):
    (folder / "recipe.yaml").write_text(json.dumps(options))
    return main(["train", str(folder / "recipe.yaml"), *flags])


@pytest.mark.parametrize("method", METHODS)
def test_for_gpus_every_method_is_sized_without_loading_weights(method, tmp_path, monkeypatch):
    monkeypatch.setattr(PreTrainedModel, "from_pretrained", None)
    costs = dry_run(tiny_recipe(method, tmp_path), num_gpus=2)
    assert [cost.name for cost in costs] == (["crvae", "atf"] if method == "atf" else [method])
    assert (costs[-1].steps, costs[-1].precision, costs[-1].seconds) == (2, "float32", None)


@pytest.mark.parametrize("method", ["atf", "atf_grpo", "text_cot", "coconut", "flm"])
def test_a_few_steps_tell_the_time_of_all_and_leave_nothing_behind(method, steps, tmp_path):
    costs = dry_run(tiny_recipe(method, tmp_path, max_steps=500, push_to_hub=False, save_steps=1))
    assert costs[-1].seconds == 500 * 60 and len(steps) == pace.TIMED_STEPS + 2 * (method == "atf")
    assert not (tmp_path / "run").exists()


def test_the_real_steps_meet_the_longest_row_and_the_command_adds_up_the_stages(steps, tmp_path, capsys):
    options = tiny_recipe("atf", tmp_path, max_steps=200, per_device_train_batch_size=1)
    rows = sums(40).map(lambda row, number: {"answer": "7 " * 30} if number == 17 else row, with_indices=True)
    rows.to_json(options["dataset_name"])
    assert command(options, tmp_path, "--dry_run") == 0
    assert "The run will take about 3.4 h." in capsys.readouterr().out
    assert max(int((batch["labels"] >= 0).sum()) for batch in steps[2:]) > 30


def test_an_ordinary_run_says_how_long_it_will_take(steps, tmp_path, capsys):
    run_recipe(tiny_recipe("flm", tmp_path, max_steps=pace.TIMED_STEPS + 3))
    assert capsys.readouterr().err.count("Training flm will take about 3 min more.") == 1


@pytest.mark.parametrize("method", ["crvae", "text_cot", "codi", "flm"])
def test_steps_and_flops_are_those_of_a_real_epoch(method, tmp_path):
    sizes = {"hidden_size": 64, "num_hidden_layers": 3, "attn_implementation": "eager"}
    own = {"model": sizes} if method == "flm" else {"attn_implementation": "eager"}
    options = tiny_recipe(method, tmp_path, max_steps=-1, num_train_epochs=1, **own)
    options |= {"per_device_train_batch_size": 1, "gradient_accumulation_steps": 2}
    if method != "flm":
        sums(3).to_json(options["dataset_name"])  # counting is slow
    [cost] = dry_run(options, num_gpus=1)
    trainer = prepare_trainer(plan_stages(options)[0])
    with FlopCounterMode(display=False) as counter:
        trainer.train()
    assert cost.rows == len(trainer.train_dataset) and cost.steps == trainer.state.global_step
    assert cost.flops == pytest.approx(counter.get_total_flops(), rel=0.2)


def test_a_sample_stands_for_a_large_set_and_holds_its_longest_row(tmp_path, monkeypatch):
    options = tiny_recipe("text_cot", tmp_path, per_device_train_batch_size=1, max_steps=-1)
    sums(60).to_json(options["dataset_name"])
    [whole] = dry_run(options, num_gpus=1)
    monkeypatch.setattr(module, "SAMPLE_ROWS", 12)
    [sampled] = dry_run(options, num_gpus=1)
    assert (sampled.rows, sampled.steps) == (whole.rows, whole.steps) == (60, 180)
    assert (sampled.tokens, sampled.memory) == pytest.approx((whole.tokens, whole.memory), rel=0.05)


def test_a_model_too_large_for_the_machine_takes_sixteen_bytes_a_weight_which_sharding_divides(tmp_path, capsys):
    sizes = {**FAMILIES["llama"], "hidden_size": 16_384, "intermediate_size": 262_144, "num_hidden_layers": 24}
    options = tiny_recipe("crvae", tmp_path, backbone_config={"model_type": "llama", **sizes})
    weights = 24 * 3 * 16_384 * 262_144
    [here], [eight] = dry_run(options), dry_run(options, num_gpus=8)
    assert here.seconds is None and here.memory == pytest.approx(16 * weights, rel=0.05)
    assert eight.memory == pytest.approx((16 + 4) * weights, rel=0.05)  # with DDP's buckets
    assert 16 / 8 * weights < eight.sharded < eight.memory / 4
    assert command(options, tmp_path, "--dry_run", "--num_gpus", "8") == 0
    assert f"| {eight.memory / 1e9:.1f} GB | {eight.sharded / 1e9:.1f} GB |" in capsys.readouterr().out


def test_rollouts_hold_a_cache_for_every_answer_of_a_generation(tmp_path):
    tiny_atf(backbone_changes={"max_position_embeddings": 2048, "num_hidden_layers": 8})[0].save_pretrained(tmp_path)
    options = tiny_recipe("atf_grpo", tmp_path, model_name_or_path=str(tmp_path), max_completion_length=1000)
    small, large = (dry_run({**options, "gradient_accumulation_steps": n}, 1)[0].memory for n in (60, 120))
    cache = 240 * 1000 * 8 * 2 * 16 * 4  # answers, positions, layers, keys and values, head size, bytes
    assert large - small == pytest.approx(cache, rel=0.1)


@pytest.mark.parametrize(
    ("method", "flags", "message"),
    [
        ("atf", "--dry_run --learning_rat 1", "Did you mean `learning_rate`"),
        ("atf", "--dry_run --max_rationale_length 1", "No row of"),
        ("atf_grpo", "--dry_run --model_name_or_path runs/atf/final", "train that model first"),
        ("flm", "--dry_run --num_gpus 0", "`num_gpus` must be"),
        ("flm", "--num_gpus 2", "goes with `--dry_run`"),
    ],
)
def test_mistakes_get_one_line(method, flags, message, tmp_path, capsys):
    assert command(tiny_recipe(method, tmp_path), tmp_path, *flags.split()) == 1
    assert message in capsys.readouterr().err and not (tmp_path / "run").exists()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_formula_is_within_a_fifth_of_a_real_runs_peak_at_two_sizes():
    script = result_files.ROOT / "benchmarks/dry_run_accuracy.py"
    [[_, *rows]] = result_files.tables_in(subprocess.check_output([sys.executable, script], text=True))
    assert len(rows) == 2 and all(int(row[3]) == pytest.approx(int(row[4]), rel=0.2) for row in rows)
