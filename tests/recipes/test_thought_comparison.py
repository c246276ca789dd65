import dataclasses
import json
from pathlib import Path

import pytest
import yaml

from latent_reasoning.cli.main import main
from latent_reasoning.evaluation.method_report import method_tables, require_room
from latent_reasoning.evaluation.method_scores import MethodScore
from latent_reasoning.recipes.compared_runs import compares_thought_models, plan_runs
from latent_reasoning.recipes.recipe_files import read_recipe
from tests.support.tiny_models import FAMILIES

RECIPES = Path(__file__).parents[2] / "examples/recipes"
COMPARISONS = sorted(file for file in RECIPES.glob("*.yaml") if {"runs", "methods"} & read_recipe(file).keys())
TINY = {
    "recipe": str(RECIPES / "multiplication.yaml"),
    "dataset_name": "multiplication_2x1",
    "eval_dataset_name": None,
    "eval_strategy": "no",
    "max_rows": 8,
    "max_steps": 2,
    "max_thoughts": 2,
    "max_new_tokens": 3,
    "min_codec_accuracy": 0,
    "disable_tqdm": True,
    "crvae": {"max_steps": 2},
    "methods": ["atf", "coconut"],
    "evaluation": {"data": "multiplication_2x1", "limit": 3, "num_samples": 2, "do_sample": True, "num_timed": 1}
    | {"soft_thinking": True, "thought_guidance": 2, "min_thoughts": 2, "max_thoughts": 2},
}


def test_it_trains_the_twins_too_and_does_nothing_twice(tmp_path, capsys):
    folder = tmp_path / "out"
    (tmp_path / "own.py").write_text("def anything(question, text):\n    return True\n")
    own = {"output_dir": str(folder), "checker": f"{tmp_path / 'own.py'}:anything"}
    (tmp_path / "compare.yaml").write_text(yaml.safe_dump({**TINY, **own}))
    assert main(["compare", str(tmp_path / "compare.yaml")]) == 0
    table = (folder / "results.md").read_text(encoding="utf-8")
    assert table in capsys.readouterr().out and "| pass@2 |" in table and "| Latency, ms |" in table
    scores = {score["name"]: score for score in json.loads((folder / "results.json").read_text())["methods"]}
    assert list(scores) == ["text_cot", "soft_thinking", "no_thoughts", "atf", "coconut"]
    assert [score["results"]["mean_thoughts"] for score in scores.values()][1:] == [2, 0, 2, 2]
    assert {score["results"]["accuracy"] for score in scores.values()} == {1}
    assert (folder / "accuracy.png").exists()
    assert scores["coconut"]["swapped"] is not None and scores["no_thoughts"]["swapped"] is None

    def flops(name):
        return json.loads((folder / "seed_42" / name / "trainer_state.json").read_text())["total_flos"]

    assert scores["coconut"]["training_flops"] == flops("coconut") + flops("text_cot")
    assert scores["atf"]["training_flops"] == flops("atf") + flops("atf/_stages/crvae")
    started_from = json.loads((folder / "seed_42/coconut/_recipe.json").read_text())["model_name_or_path"]
    assert started_from == str(folder / "seed_42/text_cot")

    written = {file: file.stat().st_mtime_ns for file in folder.rglob("*.safetensors")}
    assert main(["compare", str(tmp_path / "compare.yaml")]) == 0
    assert {file: file.stat().st_mtime_ns for file in folder.rglob("*.safetensors")} == written

    (folder / "results.md").write_text(notes := f"{table}My notes.", encoding="utf-8")
    assert main(["compare", str(tmp_path / "compare.yaml")]) == 1
    assert (folder / "results.md").read_text(encoding="utf-8") == notes


def test_runs_share_a_codec_and_refine_or_sweep_an_earlier_model(tmp_path):
    grpo = {"method": "atf_grpo", "max_steps": 1, "num_generations": 2, "per_device_train_batch_size": 2}
    runs = {
        "atf": {},
        "mse": {"head_type": "mse", "seeds": 1},
        "wider": {"crvae": {"chunk_size": 9}, "seeds": 1},
        "silent": {"model_of": "atf", "evaluation": {"max_thoughts": 0, "limit": 2}},
        "budgets": {"model_of": "atf", "seeds": 1, "evaluation": {"min_thoughts": 1, "sweep": ["max_thoughts", 1, 2]}},
        "refined": {"model_of": "atf", "seeds": 1, **grpo},
    }
    changes = {"methods": None, "runs": runs, "seeds": [1, 2], "output_dir": str(folder := tmp_path / "out")}
    changes |= {"crvae": {"max_steps": 2, "seed": 0}, "hold_out": 0.25, "num_flow_steps": 4}
    changes["evaluation"] = {"data": "multiplication_2x1", "limit": 3, "num_timed": 0}
    (tmp_path / "compare.yaml").write_text(yaml.safe_dump(TINY | changes, sort_keys=False))
    assert main(["compare", str(tmp_path / "compare.yaml")]) == 0
    codecs = sorted(str(path.relative_to(folder).parents[1]) for path in folder.glob("*/*/_stages/crvae"))
    assert codecs == ["seed_1/atf", "seed_1/wider"] and not list(folder.glob("*/silent"))

    def flops(name):
        return json.loads((folder / "seed_1" / name / "trainer_state.json").read_text())["total_flos"]

    scores = json.loads((folder / "results.json").read_text())["methods"]
    first = {score["name"]: score for score in reversed(scores)}
    assert [score["name"] for score in scores].count("silent") == 2 and first["silent"]["results"]["mean_thoughts"] == 0
    assert first["mse"]["training_flops"] == flops("mse") + flops("atf/_stages/crvae")
    assert first["refined"]["training_flops"] == flops("refined") + first["atf"]["training_flops"]
    assert flops("refined") > 0 and None not in (first["mse"]["codec_lines"], first["mse"]["codec_reconstruction"])
    table = (folder / "results.md").read_text("utf-8").replace("\\", "")
    assert "| silent, 2 problems |" in table and "| budgets, max_thoughts=1 | 3 | 1 |" in table
    sweep = json.loads((folder / "sweeps/budgets/sweep.json").read_text())["max_thoughts"]
    assert list(sweep) == ["1", "2"] and sweep["1"]["mean_thoughts"] == 1
    assert (folder / "sweeps/budgets/sweep.png").exists()

    added = {"first": {}, "chosen": {"crvae": {"chunk_size": "auto"}}, **runs}
    planned = {run.name: run for run in plan_runs(TINY | changes | {"runs": added}, RECIPES)}
    owners = [planned[name].codec.folder.parents[1].name for name in ("first", "mse", "chosen")]
    assert owners == ["atf", "atf", "chosen"]


def test_an_option_goes_to_the_methods_that_have_it():
    options = {**TINY, "output_dir": "out", "seeds": [1, 2], "thoughts_per_step": 1, "runs": {"atf": {"max_steps": 7}}}
    runs = {(run.name, run.options["seed"]): run for run in plan_runs(options, RECIPES)}
    assert len(runs) == 8 and runs["coconut", 2].start is runs["text_cot", 2]
    atf, coconut = runs["atf", 1].options, runs["coconut", 1].options
    assert (atf["max_steps"], coconut["max_steps"], coconut["thoughts_per_step"]) == (7, 2, 1)
    assert "thoughts_per_step" not in atf and "crvae" not in coconut


def test_a_recipes_cap_on_thoughts_is_not_its_rivals_count():
    options = {"recipe": "multiplication.yaml", "output_dir": "out", "methods": ["atf", "codi", "colar"]}
    runs = plan_runs({**options, "starts_from_text": False}, RECIPES)
    assert [run.options.get("max_thoughts") for run in runs[1:]] == [0, 16, None, None]
    assert not any(run.start for run in runs)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"learning_rat": 1}, "learning_rat"),
        ({"methods": ["atf", "flm"]}, "flm"),
        ({"runs": {"../up": {"method": "codi"}}}, "a name that can be a folder's"),
        ({"runs": {"coconut": {"head_type": "mse"}}}, "head_type"),
        ({"evaluation": {"data": "missing.jsonl"}}, "missing.jsonl"),
        ({"evaluation": {"data": "arithmetic", "temprature": 1}}, "Did you mean `temperature`"),
        ({"evaluation": {"data": "arithmetic", "compression": 2}}, "compression"),
        ({"evaluation": None}, "evaluation.data"),
        ({"evaluation": {"data": "arithmetic", "sweep": ["stop_margin", 1]}}, "a run of its own"),
        ({"runs": {"again": {"model_of": "atff"}}}, "an earlier run"),
        ({"runs": {"again": {"method": "atf_grpo"}}}, "an earlier run"),
        ({"runs": {"again": {"model_of": "atf", "max_steps": 3}}}, "takes no `max_steps`"),
        ({"runs": {"again": {"model_of": "atf", "evaluation": {"stop_margn": 3}}}}, "stop_margn"),
        ({"runs": {"atf": {"seeds": 7}}}, "seeds"),
        ({"runs": {"again": {"model_of": "atf", "evaluation": {"sweep": ["thinking_budget", 2]}}}}, "has no `thinking"),
        ({"runs": {"again": {"model_of": "text_cot", "evaluation": {"stop_margin": 2}}}}, "has no `stop_margin`"),
        ({"runs": {"again": {"model_of": "text_cot", "method": "atf_grpo"}}}, "text_cot has none"),
        (
            {
                "runs": {"rl": {"model_of": "atf", "method": "atf_grpo"}},
                "evaluation": {"data": "routes", "checker": "routes"},
            },
            "its reward needs one too",
        ),
        (
            {
                "runs": {"rl": {"model_of": "atf", "method": "atf_grpo", "eval_dataset_name": "routes"}},
                "evaluation": {"data": "routes", "checker": "routes"},
            },
            "its reward needs one too",
        ),
    ],
)
def test_a_mistake_is_met_before_any_training(change, message, tmp_path, capsys):
    (tmp_path / "compare.yaml").write_text(yaml.safe_dump({**TINY, "output_dir": str(tmp_path / "out"), **change}))
    assert main(["compare", str(tmp_path / "compare.yaml")]) == 1
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_the_solvers_comparisons_are_not_mistaken_for_these():
    files = list(RECIPES.glob("solvers/compare*.yaml"))
    assert files and not any(compares_thought_models(read_recipe(file), file.parent) for file in files)


def test_the_table_is_the_mean_over_seeds_with_an_interval_over_problems():
    def score(accuracy):
        results = {"problems": 100, "samples_per_problem": 1, "mean_thoughts": 4, "mean_answer_tokens": 2}
        return MethodScore("atf", "test.jsonl", {**results, "accuracy": accuracy}, 0.02, 0.05, None, 3e12)

    assert method_tables([score(0.4), score(0.6)]).splitlines()[2:] == [
        "| atf | 50.0 (40.4–59.6) | 40.0, 60.0 | 2.0 (0.6–7.0) | 4.0 | 6.0 | 3.0e+12 |",
        "| Always the commonest answer | 5.0 |  |  |  |  |  |",
    ]


def sampled_score(swept=None):
    results = {"problems": 20, "samples_per_problem": 4, "mean_thoughts": 4, "mean_answer_tokens": 2, "diversity": 0.5}
    results |= {"accuracy": 0.5, "pass_at_k": {"1": 0.5, "4": 1.0}, "self_consistency": 0.75}
    return MethodScore("atf", "test.jsonl", results, 0.0, 0.05, None, 3e12, swept)


def test_coverage_and_the_vote_have_intervals_too():
    row = "| atf, seed=1 | 20 | 4 | 50.0 (29.9–70.1) | 100.0 (83.9–100.0) | 75.0 (53.1–88.8) | 0.500 | 4.0 |"
    assert method_tables([sampled_score("seed=1")]).splitlines()[2] == row


def test_a_report_whose_only_interval_is_the_accuracys_may_be_written_again(tmp_path):
    (tmp_path / "results.json").write_text(json.dumps({"methods": [dataclasses.asdict(sampled_score())]}))
    table = (
        "| test.jsonl, 20 problems | Accuracy, % | pass@4 | Thoughts swapped | Reasoning steps | With the answer "
        "| Training FLOPs |\n| --- | --- | --- | --- | --- | --- | --- |\n"
        "| atf | 50.0 (29.9–70.1) | 100.0 | 0.0 | 4.0 | 6.0 | 3.0e+12 |\n"
        "| Always the commonest answer | 5.0 |  |  |  |  |  |\n"
    )
    (tmp_path / "results.md").write_text(table, encoding="utf-8")
    require_room(tmp_path)
    for edit in [("| atf |", "| atf (mine) |"), ("29.9", "31.0"), (" (29.9–70.1)", ""), ("100.0", "100.0 (90–100)")]:
        (tmp_path / "results.md").write_text(table.replace(*edit), encoding="utf-8")
        with pytest.raises(ValueError, match="would be lost"):
            require_room(tmp_path)


@pytest.mark.parametrize("file", COMPARISONS, ids=lambda file: file.stem)
def test_a_shipped_comparison_plans_its_runs_beside_both_twins(file, tmp_path):
    backbone = {"model_name_or_path": None, "backbone_config": {"model_type": "llama", **FAMILIES["llama"]}}
    backbone = {} if "lookups" in file.name else backbone  # they download nothing, and have GPT-2's option names
    runs = plan_runs({**read_recipe(file), **backbone, "output_dir": str(tmp_path)}, RECIPES)
    assert [run.name for run in runs[:2]] == ["text_cot", "no_thoughts"]
    assert (len(runs) > 2) == (file.stem != "word_problems_twins")  # that one holds the twins alone
