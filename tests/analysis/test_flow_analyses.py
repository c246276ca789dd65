import json
import math

import pytest
import torch
from datasets import Dataset

from latent_reasoning import analysis, generate_mazes
from latent_reasoning.analysis.flow_runs import flow_runs
from latent_reasoning.analysis.historical_support import bootstrap_interval, find_events
from latent_reasoning.analysis.interventions import filtered, state_change
from latent_reasoning.analysis.path_integrals import path_integrals, without_support
from latent_reasoning.analysis.probes import build_decoder, f1_score, hard, probe, top_two
from latent_reasoning.cli.main import main
from latent_reasoning.tasks.puzzles.sudoku import Board
from tests.support.tiny_models import shaken
from tests.support.tiny_solvers import FLM, MAZE, MDLM, SOLVED_MAZE, SOLVED_SUDOKU, tiny_solver, with_network

OPEN_SUDOKU = "0" * 27 + SOLVED_SUDOKU[27:]  # the three top rows may be swapped, so every blank has three candidates
EXAMPLES = {
    "sudoku": Dataset.from_dict({"input": [OPEN_SUDOKU], "output": [SOLVED_SUDOKU]}),
    "maze": Dataset.from_dict({"input": [MAZE], "output": [SOLVED_MAZE]}),
    None: Dataset.from_dict({"input": ["123", "12"], "output": ["321", "21"]}),
}


def first_run(task, num_steps=4, **config):
    model = shaken(tiny_solver(FLM, task=task, characters="0123456789", num_hidden_layers=2, **config))
    return next(flow_runs(model, EXAMPLES[task], num_steps, seed=0))


def one_hot_board(board):
    return torch.eye(31)[[*(5 + int(digit) for digit in board), 3]]


def test_theorem_1s_decomposition_rebuilds_the_state():
    run = first_run("sudoku", num_steps=8)
    for k in range(1, 8):
        accumulated, t = run.accumulated(k), k / 8
        torch.testing.assert_close((1 - t) * run.states[:, 0] + t * accumulated, run.states[:, k])
        torch.testing.assert_close(accumulated.sum(-1), torch.ones(1, 82))


def test_feasible_digits_are_those_that_the_clues_leave():
    puzzle = "".join(digit if cell % 3 == cell // 27 else "0" for cell, digit in enumerate(SOLVED_SUDOKU))
    examples = Dataset.from_dict({"input": [puzzle], "output": [SOLVED_SUDOKU]})
    feasible = next(flow_runs(tiny_solver(FLM, task="sudoku"), examples, 2, 0)).feasible[0, :81]
    expected = [Board(puzzle).candidates(cell) if puzzle[cell] == "0" else [] for cell in range(81)]
    assert [(cell.nonzero()[:, 0] + 1).tolist() for cell in feasible] == expected


def test_retention_of_a_model_that_changes_its_mind():
    before, after = one_hot_board(SOLVED_SUDOKU[9:] + SOLVED_SUDOKU[:9]), one_hot_board(SOLVED_SUDOKU)
    model = with_network(tiny_solver(FLM, task="sudoku"), lambda state, t: (after if t else before)[None])
    first, second, _ = analysis.retention(model, EXAMPLES["sudoku"], num_steps=4).rows
    assert (first["cells"], first["retained_accumulated"]) == (27, 0)
    assert (second["t"], second["retained_prediction"], second["retained_accumulated"]) == (0.5, 0, 1)
    assert second["candidates_prediction"] == pytest.approx(1)
    assert second["candidates_accumulated"] == pytest.approx(3 / 2 ** (2 / 3))  # exp(H) of the weights ⅓ and ⅔


@pytest.mark.parametrize(
    ("kept", "renormalised", "expected"),
    [(4, True, [0, 0.5, 1 / 3, 1 / 6]), (2, True, [0, 0.6, 0.4, 0]), (1, False, [0, 0.3, 0, 0])],
)
def test_filtering(kept, renormalised, expected):
    masses, feasible = torch.tensor([0.4, 0.3, 0.2, 0.1]), torch.tensor([False, True, True, True])
    assert filtered(masses, feasible, kept, renormalised).tolist() == pytest.approx(expected)


def test_an_empty_intervention_changes_nothing():
    run = first_run("sudoku")
    change = state_change(run, 2, "Natural", None)
    again = run.again(lambda step, state: state + change)
    assert all(map(torch.equal, again, (run.answers, run.states, run.predictions)))
    assert not state_change(run, 2, "Top-1", True)[:, 27:].any()  # nor does any touch the clues


def test_only_top_1_loses_a_digit_that_the_model_reads_from_its_history():
    wrong, right = (
        one_hot_board(SOLVED_SUDOKU[9:27] + SOLVED_SUDOKU[:9] + SOLVED_SUDOKU[27:]),
        one_hot_board(SOLVED_SUDOKU),
    )
    start = []

    def network(state, t):
        if t == 0:
            start[:] = [state.clone()]
            return (0.7 * wrong + 0.3 * right)[None]
        remembers = ((state - (1 - t) * start[0]) * right).sum(-1, keepdim=True) > 0.01
        return torch.where(remembers, right, wrong)

    model = with_network(tiny_solver(FLM, task="sudoku"), network)
    rows = analysis.interventions(model, EXAMPLES["sudoku"], num_steps=2).rows
    assert {row["events"] for row in rows} == {27}
    assert all(row["recovery"] == (row["condition"] != "Top-1") for row in rows) and len(rows) == 7


def test_removing_historical_support_keeps_the_hard_state():
    run = first_run("sudoku")
    state, (events,) = run.states[0, 2], find_events(run, 2)
    assert len(events) > 20
    for event in events:
        none, whole = without_support(state, *event, torch.tensor([0, event.support]))
        assert torch.equal(none.argmax(-1), state.argmax(-1)) and torch.equal(whole, state)
        place = event.position, event.candidate
        assert (none != state).sum() == 1
        assert none[place].item() == pytest.approx(run.states[0, 0][place].item() / 2, abs=1e-6)  # only noise is left


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
@pytest.mark.parametrize(("task", "backbone"), [(None, "sequence"), ("sudoku", "grid"), ("maze", "grid")])
def test_the_four_path_integrals_sum_to_the_margin_change(task, backbone, attention):
    run = first_run(task, backbone=backbone, attn_implementation=attention)
    prompt, state, (position, candidate, _) = run.input_ids[0], run.states[0, 2], find_events(run, 2)[0][0]
    result = path_integrals(run.model, prompt, state, 0.5, position, candidate, 0.5)
    without = state.clone()
    without[position, candidate] -= 0.5
    logits, _ = run.model.evaluate(prompt[None], torch.ones_like(prompt)[None], without[None], torch.tensor([0.5]))
    change = run.predictions[0, 2, position] - logits[0, position].softmax(-1)
    expected = (change[candidate] - change[state[position].argmax()]).item()
    assert abs(expected) > 1e-4 and all(result[name] != 0 for name in "QKVR")
    assert result["effect"] == pytest.approx(expected, abs=1e-6)
    assert sum(result[name] for name in "QKVR") == pytest.approx(expected, abs=1e-6, rel=1e-3)
    assert (result["V_other"] is None) == (task == "maze")


@pytest.mark.parametrize("part", range(3))
def test_each_integral_belongs_to_its_own_pathway(part):
    run = first_run(None)
    attention = run.model.backbone.blocks[0].attention
    attention.qkv.weight.data.unflatten(0, (3, -1))[part] = 0
    result = path_integrals(run.model, run.input_ids[0], run.states[0, 2], 0.5, 0, 7, 0.5)
    assert result["QKV"[part]] == 0 and result["R"] != 0
    assert (result["V_other"] == 0) == (part == 2)


def test_with_one_layer_no_value_returns_through_another_position():
    model = shaken(tiny_solver(FLM))
    result = path_integrals(model, torch.tensor([6, 7, 1]), torch.randn(3, 31), 0.5, 1, 7, 0.5)
    assert result["V"] != 0 and result["V_other"] == 0


def test_the_bootstrap_interval_is_near_the_normal_one():
    assert bootstrap_interval([0.0, 2.0] * 50, seed=0) == pytest.approx([1 - 0.196, 1 + 0.196], abs=0.02)


def test_the_probes_parts():
    assert sum(weight.numel() for weight in build_decoder(5 + 31).parameters()) == 38_177
    state = torch.tensor([1.0, 4, 3, 2]).log()
    assert top_two(state).tolist() == pytest.approx([0, 0.4, 0.3, 0]) and hard(state).tolist() == [0, 1, 0, 0]
    assert f1_score(torch.tensor([1, 1, 1, 0]) > 0, torch.tensor([1, 0, 0, 1]) > 0) == pytest.approx(0.4)


def test_a_probe_reads_what_is_there_and_nothing_else():
    paths = (torch.rand(120, 1, 5, 5) < 0.3).float()
    assert probe(paths, paths, 60, 0)[0] > 0.95
    f1, bce = probe(torch.randn_like(paths), paths, 60, 0)
    assert f1 < 0.5 and bce == pytest.approx(math.log(2), abs=0.1)


@pytest.mark.parametrize(
    ("name", "task", "flags"),
    [
        ("retention", "maze", []),
        ("probes", "maze", ["--num_steps", "2", "--updates", "2", "--num_probes", "1"]),
        ("historical_support", "maze", ["--events_per_problem", "1"]),
        ("interventions", "sudoku", ["--num_steps", "2"]),
    ],
)
def test_each_analysis_runs_by_one_command(name, task, flags, tmp_path, capsys):
    tiny_solver(FLM, task=task, backbone="grid", characters="0123456789").save_pretrained(tmp_path)
    (generate_mazes(3, 6, 0, 0)["train"] if task == "maze" else EXAMPLES[task]).to_json(tmp_path / "data.jsonl")
    command = ["analyze", name, str(tmp_path), "--data", str(tmp_path / "data.jsonl"), "--output_dir", str(tmp_path)]
    assert main([*command, *flags]) == 0
    record = json.loads((tmp_path / f"{name}.json").read_text())
    assert len(capsys.readouterr().out.splitlines()) == len(record["rows"]) + 2 and record["settings"]["seed"] == 0
    assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    assert main([*command, *flags, "--seed", "1"]) == 1 and "other settings" in capsys.readouterr().err
    assert main([*command, "--num_step", "2"]) == 1 and "Did you mean `num_steps`" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("analyse", "model_class", "config", "message"),
    [
        (analysis.retention, MDLM, {}, "flow language model"),
        (analysis.retention, FLM, {"held_time": 0.4}, "without a `held_time`"),
        (analysis.retention, FLM, {"flow_input": False}, "does not read its state"),
        (lambda model, data: analysis.retention(model.bfloat16(), data), FLM, {}, "use float32"),
        (lambda model, data: analysis.retention(model, data, seed=None), FLM, {}, "`seed`"),
        (analysis.interventions, FLM, {}, "Sudoku model"),
        (analysis.probes, FLM, {}, "at least six"),
        (analysis.historical_support, FLM, {"backbone": "geometric"}, "attention in the first layer"),
    ],
)
def test_refusals(analyse, model_class, config, message):
    with pytest.raises(ValueError, match=message):
        analyse(tiny_solver(model_class, task="maze", **config), EXAMPLES["maze"])
