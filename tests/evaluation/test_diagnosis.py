import json

import pytest
import torch
from transformers import AutoModel

from latent_reasoning import bundled, diagnose, load_traces
from latent_reasoning.cli.main import main
from latent_reasoning.evaluation.diagnosis import CHECKS, Diagnosis


@pytest.fixture(scope="module")
def traces():
    return load_traces("arithmetic", split="validation", max_rows=24)


def break_the_codec(model):
    model.get_crvae().posterior.weight.normal_(std=0.1)


def break_the_head(model):
    model.thought_head.state_in.weight.normal_(std=0.1)


def break_the_answer(model):
    digits = model.saved_tokenizer.convert_tokens_to_ids(list("0123456789"))
    table = model.get_output_embeddings().weight
    table[digits] = table[digits].roll(1, 0)


def break_the_stop(model):
    model.config.max_thoughts = 3


@pytest.mark.parametrize("stage", ["codec", "head", "answer", "stop"])
def test_it_names_the_stage_that_was_broken(stage, traces):
    model = AutoModel.from_pretrained(bundled("arithmetic"))
    with torch.no_grad():
        globals()[f"break_the_{stage}"](model)
    diagnosis = diagnose(model, traces, batch_size=24, num_flow_steps=6)
    assert diagnosis.stage == stage and diagnosis.verdict.startswith(f"The {stage} fails")


@pytest.mark.parametrize(("accuracy", "verdict"), [(0.97, "No stage fails"), (0.6, "100.0%, and its own 60.0%")])
def test_right_chains_of_another_length_are_no_fault_of_the_head(accuracy, verdict):
    scores = {"codec_gain": 0.3, "answer_from_gold": 1.0, "accuracy_at_true_count": 0.3, "accuracy_swapped": 0.0}
    assert verdict in Diagnosis(scores | {"accuracy": accuracy}, 100).verdict


@pytest.mark.parametrize("short", [{"max_thoughts": 4}, {"stop_margin": -30}])
def test_a_search_that_is_cut_short_is_the_fault_of_the_stop(short):
    model, maps = AutoModel.from_pretrained(bundled("routes")), load_traces("routes", split="validation", max_rows=8)
    assert diagnose(model, maps, checker="routes", **short).stage == "stop"


def test_the_command_finds_no_fault_in_a_sound_model(traces, capsys):
    assert main(["diagnose", "arithmetic", "--data", "arithmetic", "--max_rows", "24", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    scores, answers = report["scores"], traces["answer"][:]
    assert report["stage"] == "none" and list(scores) == list(CHECKS)
    assert scores["constant_guess"] == max(map(answers.count, answers)) / 24
    assert min(scores["accuracy"], scores["codec_from_means"], scores["stops_at_true_count"]) > 0.9
    assert max(scores["accuracy_swapped"], scores["accuracy_without_thoughts"], scores["codec_swapped"]) < 0.35
    assert min(scores["codec_tokens"], scores["codec_reconstruction"]) > 0.95 and scores["codec_gain"] > 0.5
    assert 0.8 < scores["next_thought"] < 0.95  # the first of eight thoughts may name any day


def test_a_solver_is_refused(capsys):
    assert main(["diagnose", "sudoku", "--data", "arithmetic"]) == 1
    assert "thinks in vectors" in capsys.readouterr().err
