import json
from pathlib import Path

import pytest

from latent_reasoning.cli.main import main
from latent_reasoning.data.bad_rows import BadRows
from latent_reasoning.evaluation import solver_sweep
from latent_reasoning.evaluation.intervals import wilson_interval
from latent_reasoning.evaluation.solver_report import markdown_tables, plot_accuracy
from latent_reasoning.evaluation.solver_sweep import Sweep, evaluate_solver
from latent_reasoning.recipes.recipe_files import read_recipe
from latent_reasoning.recipes.solver_comparison import plan_runs, run_comparison
from latent_reasoning.recipes.solver_recipe import parse_solver_recipe
from tests.support.tiny_solvers import (
    FLM,
    MAZE,
    MDLM,
    SOLVED_MAZE,
    SOLVED_SUDOKU,
    SUDOKU,
    always_answering,
    tiny_solver,
)

RECIPES = Path(__file__).parents[2] / "examples" / "recipes"
COMPARISONS = sorted([*RECIPES.glob("solvers/compare_*.yaml"), *RECIPES.glob("flm_paper/table*.yaml")])


@pytest.mark.parametrize(("successes", "trials", "expected"), [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611))])
def test_wilson_interval_matches_newcombes_examples(successes, trials, expected):
    assert wilson_interval(successes, trials) == pytest.approx(expected, abs=1e-4)


@pytest.fixture
def scores(tmp_path):
    """The model always gives the first maze's solution. The second differs from that in its two endpoints."""
    (tmp_path / "mazes.txt").write_text(f"{MAZE}\n{MAZE.translate(str.maketrans('23', '32'))}\n")
    model = always_answering(tiny_solver(MDLM, task="maze"), SOLVED_MAZE)
    sweep = Sweep([str(tmp_path / "mazes.txt")], num_steps=[4, 1], samplers=["entropy", "confidence"], num_timed=1)
    return evaluate_solver(model, sweep, name="a|$b$")


def test_the_metrics_of_a_known_model(scores):
    assert [(s.sampler, s.num_steps, s.num_evaluations) for s in scores if s.decoding == "sampled"] == [
        ("entropy", 1, 2),
        ("entropy", 4, 5),
        ("confidence", 1, 2),
        ("confidence", 4, 8),
    ]
    assert {(s.sequence_accuracy, s.cell_accuracy, s.validity) for s in scores} == {(0.5, 96 / 98, 0.5)}
    assert all(0 < s.latency_seconds < 5 for s in scores)


def test_the_report_shows_the_scores_and_keeps_names_as_text(scores):
    assert r"| a\|\$b\$ | 1 | entropy | greedy | 50.0 (9.5–90.5) | 50.0 (9.5–90.5) |" in markdown_tables(scores)
    greedy, sampled = plot_accuracy(scores).axes
    assert (greedy.get_title(), sampled.get_title()) == ("mazes.txt, greedy", "mazes.txt, sampled")
    assert [line.get_xydata().tolist() for line in greedy.lines] == [[[2, 50], [5, 50]], [[2, 50], [8, 50]]]


def comparison(folder):
    (folder / "train.csv").write_text("input,output\n12,21\n34,43\n13,31\n")
    (folder / "test.csv").write_text("input,output\n14,41\n")
    size = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    (folder / "base.yaml").write_text(json.dumps({"data": str(folder / "train.csv"), "max_steps": 1, "model": size}))
    return {
        "recipe": "base.yaml",
        "output_dir": str(folder / "out"),
        "runs": {"deep": {"method": "d3pm", "model": {"num_hidden_layers": 2}}, "CoT": {"method": "cot"}},
        "evaluation": {"data": str(folder / "test.csv"), "num_steps": [1, 2], "decodings": "greedy", "num_timed": 0},
    }


def test_a_comparison_trains_each_run_once_and_reports_them_together(tmp_path, monkeypatch):
    options, out = comparison(tmp_path), tmp_path / "out"
    run_comparison(options, tmp_path)
    first = json.loads((out / "results.json").read_text())
    assert [(s["model"], s["num_steps"]) for s in first["scores"]] == [("deep", 1), ("deep", 2), ("CoT", None)]
    config = json.loads((out / "deep" / "config.json").read_text())
    assert (config["hidden_size"], config["num_hidden_layers"]) == (8, 2)
    assert (out / "accuracy.png").read_bytes().startswith(b"\x89PNG")

    saved_at = (out / "deep" / "model.safetensors").stat().st_mtime_ns
    with monkeypatch.context() as patch:
        patch.delattr(solver_sweep, "_count")
        run_comparison(options, tmp_path)
    assert json.loads((out / "results.json").read_text()) == first
    (tmp_path / "test.csv").write_text("input,output\n14,41\n23,32\n")
    assert run_comparison(options, tmp_path)[0].num_examples == 2
    assert (out / "deep" / "model.safetensors").stat().st_mtime_ns == saved_at


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"runs": None}, "needs an `output_dir` and `runs`"),
        ({"runs": {"a/b": {"method": "flm"}}}, "a name that can be a folder's"),
        ({"runs": {"a": {"method": "flm"}, "b": {"method": "flm", "max_step": 3}}}, "Did you mean `max_steps`"),
        ({"evaluation": {}}, "has no test split"),
        ({"evaluation": {"data": "missing.csv"}}, "There is no file missing.csv"),
        ({"evaluation": {"data": "maze5", "samplers": "euler"}}, "none of d3pm's"),
        ({"evaluation": {"steps": 4}}, "Did you mean `num_steps`"),
    ],
)
def test_a_mistake_in_a_comparison_is_found_before_training(change, message, tmp_path):
    with pytest.raises((ValueError, OSError), match=message):
        run_comparison({**comparison(tmp_path), **change}, tmp_path)
    assert not list(tmp_path.rglob("*.safetensors"))


@pytest.mark.parametrize("path", COMPARISONS, ids=lambda path: path.stem)
def test_the_shipped_comparisons_and_their_recipes_are_well_formed(path):
    for run, sweep in plan_runs(read_recipe(path), path.parent).values():
        _, _, args = parse_solver_recipe(run)
        assert sweep.data
        if path.parent.name == "flm_paper":
            batch_size = args.per_device_train_batch_size * args.gradient_accumulation_steps
            table_6 = (256, 4e-4, 125) if "maze" in run["data"] else (1024, 1e-4, 500)
            assert (batch_size, args.learning_rate, args.warmup_steps) == table_6


def test_any_right_answer_counts_and_exact_match_stands_beside_it(tmp_path):
    (tmp_path / "a.csv").write_text('input,output\n"2,3,5",2+3=5\n"3,2,5",3+2=5\n"2,3,6",2*3=6\n"2,3,1",3-2=1\n')
    model = always_answering(tiny_solver(MDLM, task="countdown", answer_length=6), "2+3=5")
    [score] = evaluate_solver(
        model, Sweep([str(tmp_path / "a.csv")], num_steps=1, samplers="entropy", decodings="greedy")
    )
    assert (score.sequence_accuracy, score.validity, score.exact_match) == (0.5, 0.5, 0.25)
    assert score.interval == wilson_interval(2, 4)


def test_a_comparison_treats_held_models_and_bad_rows_as_eval_does(tmp_path, capsys):
    options = comparison(tmp_path)
    options["runs"] = {
        "held": {"method": "flm", "model": {"held_time": 0.4, "default_num_steps": 7}},
        "plain": {"method": "flm"},
    }
    options["evaluation"] = {"data": str(tmp_path / "test.csv"), "num_timed": 0}
    (tmp_path / "test.csv").write_text("input,output\n1,2,3\n14,41\n19,91\n")
    (tmp_path / "compare.yaml").write_text(json.dumps(options))
    for _ in ("scored", "read back"):
        assert main(["compare", str(tmp_path / "compare.yaml")]) == 1
        assert capsys.readouterr().err.count("test.csv, line") == 2
        results = json.loads((tmp_path / "out/results.json").read_text())
        assert len(results["settings"]["skipped"]) == 2
    held = [(s["num_steps"], s["decoding"], s["num_examples"]) for s in results["scores"] if s["model"] == "held"]
    assert held == [(4, "greedy", 1), (7, "greedy", 1), (16, "greedy", 1)] and len(results["scores"]) == 3 + 6


def test_eval_replaces_neither_another_evaluation_nor_a_users_file(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("input,output\n12,21\n")
    for name in ("model", "other"):
        tiny_solver(FLM).save_pretrained(tmp_path / name)
    (out := tmp_path / "out").mkdir()

    def evaluate(model="model", steps="1"):
        flags = ["--data", str(tmp_path / "a.csv"), "--num_steps", steps, "--num_timed", "0", "--output_dir", str(out)]
        return main(["eval", str(tmp_path / model), *flags])

    (out / "results.md").write_text("mine")
    assert evaluate() == 1 and (out / "results.md").read_text() == "mine"
    (out / "results.md").unlink()
    assert evaluate() == evaluate() == 0
    first = (out / "results.json").read_text()
    assert evaluate(steps="2") == 1 and "other num_steps" in capsys.readouterr().err
    assert evaluate(model="other") == 1 and "other weights" in capsys.readouterr().err
    (out / "results.md").write_text(notes := (out / "results.md").read_text(encoding="utf-8") + "My notes.")
    assert evaluate() == 1 and (out / "results.md").read_text() == notes and (out / "results.json").read_text() == first


def test_a_sudoku_with_several_solutions_is_scored_and_one_with_none_is_recorded(tmp_path):
    impossible = ".....5.8....6.1.43..........1.5........1.6...3.......553.....61........4........."  # Norvig's
    (tmp_path / "a.txt").write_text(f"{SUDOKU}\n{impossible}\n{'9' + '0' * 80}\n")
    model, bad_rows = always_answering(tiny_solver(FLM, task="sudoku"), SOLVED_SUDOKU), BadRows(keep_going=True)
    [score] = evaluate_solver(model, Sweep(str(tmp_path / "a.txt"), num_steps=1, decodings="greedy"), bad_rows=bad_rows)
    assert (score.num_examples, score.sequence_accuracy) == (2, 0.5)
    assert bad_rows.messages == [f"{tmp_path}/a.txt, line 2: The puzzle has no solution."]
