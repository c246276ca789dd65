"""The recipes at the published settings, on a tiny backbone of their family."""

import json

import pytest

from latent_reasoning.cli.loading import load_pipeline
from latent_reasoning.cli.main import main
from tests.recipes.test_atf_recipes import EXAMPLES, save_backbone
from tests.support.tiny_models import sums
from tests.support.two_processes import run_on_two_processes

RECIPES = EXAMPLES / "recipes/baselines"
THOUGHTS = {
    "coconut_gpt2": 6,
    "coconut_llama3.2_1b": 6,
    "coconut_prosqa": 6,
    "icot_gpt2": 0,
    "codi_gpt2": 6,
    "codi_llama3.2_1b": 6,
    "colar_gpt2": None,
    "colar_llama3.2_1b": None,
}


def train(name, start, folder):
    """Coconut's recipes keep their whole curriculum, with an epoch of one step."""
    steps = {"coconut": "10", "icot": "10"}.get(name.partition("_")[0], "2") if "prosqa" not in name else "36"
    flags = [
        "--model_name_or_path",
        str(start),
        "--dataset_name",
        str(folder.parent / "data.json"),
        "--max_steps",
        steps,
    ]
    assert main(["train", str(RECIPES / f"{name}.yaml"), "--output_dir", str(folder), "--disable_tqdm", *flags]) == 0
    return folder


def evaluate(model, folder, *flags):
    data = ["--data", str(model.parent / "data.json"), "--output_dir", str(folder), "--max_new_tokens", "2"]
    assert main(["eval", str(model), *data, *flags]) == 0
    return [json.loads(line) for line in (folder / "samples.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def starts(tmp_path_factory):
    """For each family, the backbone and its text-CoT checkpoint."""
    found = {}
    for name, family in (("gpt2", "gpt2"), ("llama3.2_1b", "llama")):
        folder = tmp_path_factory.mktemp(family)
        rows = [{"question": r["prompt"], "steps": r["rationale"].split("\n"), "answer": r["answer"]} for r in sums(3)]
        (folder / "data.json").write_text(json.dumps(rows))
        backbone = save_backbone(folder, family)
        found[family] = backbone, train(f"text_cot_{name}", backbone, folder / "text")
    return found


def test_every_recipe_is_tested():
    assert {file.stem for file in RECIPES.iterdir()} == {*THOUGHTS, "text_cot_gpt2", "text_cot_llama3.2_1b"}


@pytest.mark.parametrize("name", THOUGHTS)
def test_a_recipe_trains_a_model_that_answers(name, starts):
    backbone, text = starts["llama" if "llama" in name else "gpt2"]
    folder = train(name, backbone if "codi" in name or "prosqa" in name else text, text.parent / name)
    options = {"min_thoughts": 3, "max_thoughts": 3} if THOUGHTS[name] is None else {}
    result = load_pipeline(str(folder))("What is 1 plus 1?", max_new_tokens=2, decode_thoughts=True, **options)
    assert result["num_thoughts"] == len(result["thoughts"]) == options.get("max_thoughts", THOUGHTS[name])
    if name == "codi_gpt2":
        samples = evaluate(folder, text.parent / "codi_eval", "--control", "swapped")
        assert [sample["num_thoughts"] for sample in samples] == [6] * 3


def test_eval_runs_a_text_checkpoint_with_soft_thinking(starts):
    _, text = starts["llama"]
    flags = ["--soft_thinking", "--min_thoughts", "5", "--max_thoughts", "5"]
    assert [sample["num_thoughts"] for sample in evaluate(text, text.parent / "soft", *flags)] == [5] * 3


@pytest.mark.slow
def test_coconuts_curriculum_runs_on_two_processes(starts):
    _, text = starts["llama"]
    folder, data = text.parent / "two", text.parent / "data.json"
    flags = ["--model_name_or_path", str(text), "--dataset_name", str(data), "--max_steps", "10"]
    run_on_two_processes("latent_reasoning", "train", RECIPES / "coconut_gpt2.yaml", "--output_dir", folder, *flags)
    assert load_pipeline(str(folder))("What is 1 plus 1?", max_new_tokens=2)["num_thoughts"] == 6
