import json
from pathlib import Path

import pytest
import torch
from accelerate.commands.config.config_args import load_config_from_file
from transformers import AutoModel

from latent_reasoning.cli.main import main
from tests.evaluation.test_math_evaluation import results, samples
from tests.support.bare_python import run_without_package
from tests.support.tiny_models import tiny_atf
from tests.support.two_processes import run_on_two_processes
from tests.support.work_on_two_processes import MATH, MAZES, sharded_step
from tests.test_crashes import ATF, command


@pytest.fixture(scope="module", params=["torchrun", "accelerate"])
def launched(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("launched")
    run_on_two_processes("tests.support.work_on_two_processes", folder, launcher=request.param)
    return folder, *(json.loads((folder / f"{rank}.json").read_text()) for rank in range(2))


@pytest.mark.slow
@pytest.mark.parametrize("trainer", ["crvae", "sft", "grpo", "solver"])
def test_both_processes_end_with_the_same_new_weights(trainer, launched):
    _, first, second = launched
    assert first[trainer]["world"] == second[trainer]["world"] == 2
    assert first[trainer]["before"] != first[trainer]["after"] == second[trainer]["after"]


@pytest.mark.slow
@pytest.mark.parametrize(("work", "count"), [("encoded", 16), ("problems", 7), ("mazes", 7)])
def test_both_processes_work_and_no_example_is_done_twice(work, count, launched):
    _, first, second = launched
    done = first[work] + second[work]
    assert first[work] and second[work] and len(done) == len(set(map(str, done))) == count


@pytest.mark.slow
def test_the_evaluations_are_those_of_one_process(launched, tmp_path):
    for name, words in (("math", MATH), ("mazes", MAZES)):
        assert main([*words.split(), "--output_dir", str(tmp_path / name)]) == 0
    assert samples(launched[0] / "math") == samples(tmp_path / "math")
    [shared], [alone] = (results(folder / "mazes")["scores"] for folder in (launched[0], tmp_path))
    assert {**shared, "latency_seconds": 0} == {**alone, "latency_seconds": 0} and shared["latency_seconds"] > 0


@pytest.mark.slow
def test_a_sharded_model_saves_a_whole_and_self_contained_checkpoint(launched):
    folder, first, second = launched
    torch.manual_seed(0)
    model = tiny_atf("qwen3", head_type="mse")[0]
    assert first["shard_rows"] < first["shard_rows"] + second["shard_rows"] == len(model.get_input_embeddings().weight)
    for rank in range(2):
        sharded_step(model, rank)
    torch.optim.SGD(model.parameters(), lr=0.1 / 2).step()
    saved = AutoModel.from_pretrained(folder / "sharded")
    torch.testing.assert_close(saved.state_dict(), model.state_dict(), atol=1e-4, rtol=1e-4)
    printed = run_without_package(f"""
        from transformers import pipeline
        pipe = pipeline("latent-reasoning", model="{folder}/sharded", trust_remote_code=True)
        print(len(pipe("7 + 1?", min_thoughts=2, max_thoughts=2, decode_thoughts=True)["thoughts"]))
    """)
    assert printed == "1\n"


@pytest.mark.slow
def test_the_fsdp2_config_trains_resumes_and_saves_self_contained_checkpoints(tmp_path):
    tied = {**ATF["backbone_config"], "tie_word_embeddings": True}
    for name, changes in {"full": {"backbone_config": tied}, "lora": {"lora": {"r": 2}}}.items():
        (tmp_path / name).mkdir()
        command({**ATF, "max_steps": 4, **changes}, tmp_path / name, "unused")
    run_on_two_processes("tests.support.fsdp_on_two_processes", tmp_path, launcher="fsdp2")
    for name in ("full", "lora"):
        whole, resumed = (AutoModel.from_pretrained(tmp_path / name / run) for run in ("whole", "resumed"))
        torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), atol=0, rtol=0)
        assert whole.thought_head.mlp.output.weight.any()
        assert "class ATFForCausalLM" in (tmp_path / name / "whole/modeling_atf.py").read_text(encoding="utf-8")


@pytest.mark.parametrize(("name", "kind"), [("ddp", "MULTI_GPU"), ("fsdp2", "FSDP"), ("deepspeed_zero2", "DEEPSPEED")])
def test_accelerate_reads_the_example_configs(name, kind):
    config = load_config_from_file(str(Path(__file__).parents[1] / f"examples/accelerate/{name}.yaml"))
    assert config.distributed_type == kind
