import itertools
import json
import shutil

import pytest
import torch
from datasets import Dataset
from huggingface_hub import ModelCard
from transformers import GenerationConfig

from latent_reasoning import bundled
from latent_reasoning.cli.main import main
from latent_reasoning.evaluation import pass_at_k
from latent_reasoning.evaluation.evaluate_metrics import MathAccuracy, PassAtK, SelfConsistency, TrajectoryDiversity
from latent_reasoning.evaluation.math_metrics import summarize, trajectory_diversity
from latent_reasoning.evaluation.math_run import MathRun, evaluate_math
from latent_reasoning.evaluation.reasoners import LatentReasoner
from latent_reasoning.runtime.folders import locked
from latent_reasoning.tasks.grading.checkers import Checker
from latent_reasoning.tasks.math import math_problems
from latent_reasoning.tasks.math.math_problems import load_problems
from tests.support.tiny_models import tiny_atf


def evaluate(folder, flags="", data="arithmetic"):
    return main(["eval", "arithmetic", "--data", data, "--output_dir", str(folder), *flags.split()])


def results(folder):
    return json.loads((folder / "results.json").read_text())


def samples(folder):
    lines = (folder / "samples.jsonl").read_text().splitlines()
    return [{**json.loads(line), "seconds": None, "diversity": None} for line in lines]


@pytest.mark.parametrize(("n", "c", "k"), [(6, 0, 3), (6, 2, 1), (6, 2, 3), (6, 4, 3), (6, 1, 6)])
def test_pass_at_k_is_the_share_of_subsets_with_a_right_sample(n, c, k):
    subsets = list(itertools.combinations([True] * c + [False] * (n - c), k))
    assert pass_at_k(n, c, k) == pytest.approx(sum(map(any, subsets)) / len(subsets))


def test_pass_at_k_needs_k_samples():
    with pytest.raises(ValueError, match="`k`"):
        pass_at_k(4, 1, 5)


def test_equivalent_answers_vote_together_and_empty_ones_do_not_vote():
    assert Checker().majority(["", "", "", "", "3", "3", "0.5", r"\frac{1}{2}", "1/2"]) == 6


def test_diversity_is_the_mean_cosine_distance_over_shared_thoughts():
    east, north = torch.tensor([[1.0, 0.0]]), torch.tensor([[0.0, 2.0], [5.0, 5.0]])
    assert trajectory_diversity([east, north, -east, east[:0]]) == pytest.approx((1 + 2 + 1) / 3)
    assert trajectory_diversity([east]) is None


def test_the_summary_of_a_case_worked_by_hand():
    def problem(answers):
        lengths = {"num_thoughts": 3, "num_answer_tokens": 2, "truncated": False, "seconds": 0.5, "diversity": None}
        return [{"answer": answer, "correct": answer == "1", **lengths} for answer in answers]

    summary = summarize([problem("121"), problem("221"), problem("234")], Checker())
    assert summary["accuracy"] == summary["self_consistency"] == pytest.approx(1 / 3)
    assert summary["pass_at_k"] == pytest.approx({"1": 1 / 3, "2": (1 + 2 / 3) / 3, "3": 2 / 3})
    assert summary["accuracy_interval"] == pytest.approx([0.0615, 0.7923], abs=1e-4)  # Wilson's, for 1 of 3


def test_benchmarks_by_name_join_their_parts_and_choose_their_rows(monkeypatch):
    rows = [
        {"question": "Q", "solution": ["S"], "final_answer": ["$2$"], "is_multiple_answer": m} for m in (True, False)
    ]
    monkeypatch.setattr(math_problems, "open_table", lambda *part: Dataset.from_list(rows))
    assert [len(load_problems(name)) for name in ("olympiadbench", "olympiadbench_all", "aime24")] == [1, 2, 4]


def test_gold_answers_are_kept_whole_and_a_missing_one_is_an_error(tmp_path):
    (tmp_path / "a.csv").write_text("Problem,Answer\nRoots?,4 and 9\nHow many?,18.0\n")
    assert [problem.gold for problem in load_problems(str(tmp_path / "a.csv"))] == ["4 and 9", "18"]
    (tmp_path / "a.csv").write_text("Problem,Answer\nRoots?,4\nHow many?,\n")
    with pytest.raises(ValueError, match="row 2: the answer is empty"):
        load_problems(str(tmp_path / "a.csv"))


def test_the_controls_show_that_the_bundled_models_thoughts_do_the_work(tmp_path):
    for control in ("null", "swapped", "noise"):
        assert evaluate(tmp_path / control, f"--limit 40 --batch_size 40 --num_samples 2 --control {control}") == 0
    own = results(tmp_path / "null")
    assert own["accuracy"] > 0.9
    assert (own["mean_thoughts"], own["mean_answer_tokens"]) == (8, 1)
    assert results(tmp_path / "swapped")["accuracy"] < 0.35
    assert results(tmp_path / "noise")["accuracy"] < 0.35


def test_a_record_cut_off_anywhere_continues_to_the_same_samples(tmp_path, capsys):
    flags = "--limit 5 --num_samples 3 --do_sample --temperature 5"
    assert evaluate(tmp_path, f"{flags} --batch_size 2") == 0
    expected, file = samples(tmp_path), tmp_path / "samples.jsonl"
    lines = file.read_text().splitlines(keepends=True)
    file.write_text("".join(lines[:4]) + lines[4][:20])
    assert main(["eval", str(tmp_path), "--regrade"]) == 1
    assert "holds 1 of 5 problems" in capsys.readouterr().err

    assert evaluate(tmp_path, f"{flags} --batch_size 3") == 0
    assert samples(tmp_path) == expected
    assert file.read_text().startswith("".join(lines[:3]))

    before = file.read_text()
    assert evaluate(tmp_path, f"{flags} --stop_margin 1") == 1
    assert "other settings (stop_margin)" in capsys.readouterr().err
    assert file.read_text() == before


def test_prompts_of_one_length_share_a_batch_and_the_record_keeps_the_files_order(tmp_path, monkeypatch):
    questions = ["1", "1 + 2 + 3 + 4", "1 + 2", "1 + 2 + 3", "2"]
    (tmp_path / "a.csv").write_text("question,answer\n" + "".join(f"{question},1\n" for question in questions))
    batches, answer = [], LatentReasoner.answer
    monkeypatch.setattr(LatentReasoner, "answer", lambda *args: batches.append(args[2]) or answer(*args))
    model, found = tiny_atf(), []
    for size in (2, 1):
        run = MathRun(str(tmp_path / "a.csv"), num_samples=2, batch_size=size, generation={"max_new_tokens": 3})
        evaluate_math(*model, run, tmp_path / str(size))
        found.append(samples(tmp_path / str(size)))
    assert batches == [[1, 3], [2, 0], [4], [1], [3], [2], [0], [4]]
    file = tmp_path / "1/samples.jsonl"
    lines = file.read_text().splitlines(keepends=True)
    file.write_text("".join(lines[6:8] + lines[2:4]))
    evaluate_math(*model, run, tmp_path / "1")
    assert batches[8:] == [[2], [0], [4]] and samples(tmp_path / "1") == found[1]
    assert found[0] == found[1] and [sample["prompt"] for sample in found[0][::2]] == questions


def test_saved_texts_are_graded_again_without_the_model(tmp_path):
    assert evaluate(tmp_path, "--limit 2") == 0
    file = tmp_path / "samples.jsonl"
    first, second = map(json.loads, file.read_text().splitlines())
    file.write_text(json.dumps({**first, "text": "It is 99."}) + "\n" + json.dumps(second) + "\n")
    assert main(["eval", str(tmp_path), "--regrade"]) == 0
    assert results(tmp_path)["accuracy"] == 0.5
    assert samples(tmp_path)[0]["answer"] == "99"


def test_a_folder_in_use_is_refused(tmp_path, capsys):
    with locked(tmp_path):
        assert evaluate(tmp_path, "--limit 1") == 1
    assert "Another evaluation is running" in capsys.readouterr().err


def test_a_misspelt_option_does_not_claim_the_folder(tmp_path, capsys):
    assert evaluate(tmp_path, "--limit 1 --stop_margn 1") == 1
    assert "Did you mean `stop_margin`" in capsys.readouterr().err
    assert evaluate(tmp_path, "--limit 1 --stop_margin 1") == 0


def test_the_evaluate_metrics():
    options = {"keep_in_memory": True}
    outputs, golds = [["It is 2.", "3", r"\boxed{3.0}"], ["7", "7", "7"]], ["2", "7"]
    assert MathAccuracy(**options).compute(predictions=["It is 2.", "8"], references=golds)["accuracy"] == 0.5
    assert PassAtK(**options).compute(predictions=outputs, references=golds, k=2) == {"pass@2": pytest.approx(5 / 6)}
    assert SelfConsistency(**options).compute(predictions=outputs, references=golds) == {"self_consistency": 0.5}
    assert TrajectoryDiversity(**options).compute(predictions=[[[[1.0, 0.0]], [[0.0, 3.0]]]]) == {"diversity": 1.0}


def test_a_sweep_runs_each_value_and_plots_them(tmp_path):
    assert evaluate(tmp_path, "--limit 2 --num_samples 2 --sweep max_thoughts 0 3") == 0
    runs = json.loads((tmp_path / "sweep.json").read_text())["max_thoughts"]
    assert {value: run["mean_thoughts"] for value, run in runs.items()} == {"0": 0, "3": 3}
    assert (tmp_path / "sweep.png").read_bytes().startswith(b"\x89PNG")

    assert evaluate(tmp_path, "--limit 2 --num_samples 2 --sweep max_thoughts 1") == 1
    assert evaluate(tmp_path, "--limit 4 --sweep temperature 0 100") == 1
    tmp_path /= "other"
    assert evaluate(tmp_path, "--limit 4 --sweep temperature 0 100") == 0
    assert results(tmp_path / "temperature=0")["accuracy"] > results(tmp_path / "temperature=100")["accuracy"]


def test_results_go_into_a_local_models_card_once_and_controls_do_not(tmp_path):
    folder = shutil.copytree(bundled("arithmetic"), tmp_path / "model")
    before = ModelCard.load(folder / "README.md")
    for flags in ([], [], ["--control", "noise"]):
        assert main(["eval", str(folder), "--data", "arithmetic", "--limit", "3", *flags]) == 0
    card = ModelCard.load(folder / "README.md")
    [result] = card.data.eval_results
    assert (result.dataset_name, result.metric_type, result.metric_value) == ("arithmetic", "accuracy", 1.0)
    assert result.metric_args["problems"] == 3
    assert (card.text, card.data.widget) == (before.text, before.data.widget)


@pytest.mark.parametrize("name", ["results.json", "samples.jsonl", "settings.json", "sweep.json", "sweep.png"])
def test_a_users_file_is_never_replaced(name, tmp_path):
    (tmp_path / name).write_text(text := '{"pass_at_k": 1}\n')
    assert evaluate(tmp_path, "--limit 1" + " --sweep max_thoughts 0" * name.startswith("sweep")) == 1
    assert (tmp_path / name).read_text() == text


def test_results_outlive_their_deleted_samples(tmp_path):
    assert evaluate(tmp_path, "--limit 1 --max_thoughts 0") == 0
    (tmp_path / "samples.jsonl").unlink()
    assert evaluate(tmp_path, "--limit 2 --max_thoughts 0") == 1
    assert results(tmp_path)["problems"] == 1


def test_a_thought_model_is_greedy_too_and_a_record_that_does_not_say_so_continues(tmp_path):
    model = shutil.copytree(bundled("arithmetic"), tmp_path / "model")
    GenerationConfig.from_pretrained(model, do_sample=True, temperature=99.0).save_pretrained(model)
    (model / "README.md").write_text("My notes.")
    command = ["eval", str(model), "--data", "arithmetic", "--limit", "3", "--output_dir", str(tmp_path / "out")]
    assert main(command) == 0 and results(tmp_path / "out")["accuracy"] == 1
    assert (model / "README.md").read_text() == "My notes."
    settings = json.loads((tmp_path / "out/settings.json").read_text())
    assert settings.pop("do_sample") is False and settings.pop("checker") is None
    (tmp_path / "out/settings.json").write_text(json.dumps(settings))
    assert main(command) == 0
