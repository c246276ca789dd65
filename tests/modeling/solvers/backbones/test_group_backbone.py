"""The backbone that a puzzle's `groups` make, and the recipe that it gets by default."""

import json
from pathlib import Path

import pytest
import torch
from datasets import Dataset
from transformers import AutoModel

from latent_reasoning import LatentReasoningPipeline, Puzzle, bundled
from latent_reasoning.cli.main import main
from latent_reasoning.modeling.core.own_code import load_reference
from latent_reasoning.modeling.puzzles.sudoku_rules import DIGITS, UNITS, Sudoku
from latent_reasoning.modeling.solvers.backbones.listed_groups import Bags, BagSums
from latent_reasoning.recipes.solver_recipe import parse_solver_recipe
from latent_reasoning.trainers.solvers.solver_batches import prepare_examples
from tests.support.tiny_solvers import FLM, SUDOKU, encode, tiny_solver

EXAMPLES = Path(__file__).parents[4] / "examples"
COLOURING, LATIN = f"{EXAMPLES}/colouring.py:Colouring", f"{EXAMPLES}/latin_squares.py:Latin"
HELD = {"backbone": "geometric", "held_time": 0.4, "carry_state": True}
GRAPHS = ["3: 1-2 2-3", "5: 1-2 2-3 1-3 3-4 1-5", "3:", "3: 1-3"]


class ListedSudoku(Sudoku):
    def groups(self, puzzle):
        return {
            kind: [[(i, digit) for i in UNITS[f"{kind} {n}"]] for n in range(1, 10) for digit in DIGITS]
            for kind in ("row", "column", "box")
        }


def colouring_model():
    torch.manual_seed(0)
    options = {"group_kinds": ["edge", "node"], "characters": "RGB0123456789:- ", "num_hidden_layers": 2}
    return tiny_solver(FLM, task=load_reference(COLOURING), **HELD, **options)


@torch.no_grad()
def test_the_bundled_sudoku_network_is_this_one_on_rows_columns_and_boxes():
    stored = AutoModel.from_pretrained(bundled("sudoku_diabolical"))
    shape = {name: getattr(stored.config, name) for name in ("hidden_size", "num_hidden_layers", "characters")}
    listed = tiny_solver(FLM, task=ListedSudoku, group_kinds=["row", "column", "box"], **HELD, **shape)
    weights = stored.state_dict()
    names = {name: name.replace("kind_0", "line").replace("kind_1", "line") for name in listed.state_dict()}
    listed.load_state_dict({name: weights[old.replace("kind_2", "box")] for name, old in names.items()})
    ids, carried = encode(stored, SUDOKU, SUDOKU[::-1])["input_ids"], [None, None]
    for _ in range(2):
        inputs = ids, None, torch.randn(2, 82, 15), torch.full((2,), 0.4)
        logits, carried = zip(
            *(m.evaluate(*inputs, c) for m, c in zip((stored, listed), carried, strict=True)), strict=True
        )
        torch.testing.assert_close(*logits, atol=1e-3, rtol=0)


def test_sums_over_groups_and_their_gradients_are_those_of_the_incidence_matrix():
    bags = Bags(torch.tensor([0, 2, 2, 2, 3]), torch.tensor([2, 0, 3]))
    matrix = torch.tensor([[1.0, 0, 1, 0, 0], [0, 0, 0, 0, 0], [0, 0, 2, 1, 0]])
    rows, gradient = torch.randn(5, 4, requires_grad=True), torch.randn(3, 4)
    sums = BagSums.apply(rows, bags, bags.transposed(5))
    torch.testing.assert_close(sums, matrix @ rows)
    torch.testing.assert_close(torch.autograd.grad(sums, rows, gradient)[0], matrix.T @ gradient)


@torch.no_grad()
def test_a_puzzle_is_not_affected_by_others_of_any_size_in_its_batch():
    model, state, t = colouring_model(), torch.randn(4, 6, 21), torch.full((4,), 0.4)
    ids = encode(model, *GRAPHS)["input_ids"]
    _, carried = model.evaluate(ids, None, state, t)
    together, _ = model.evaluate(ids, None, state, t, carried)
    for row, graph in enumerate(GRAPHS):
        length = int(graph[0]) + 1
        alone, _ = model.evaluate(encode(model, graph)["input_ids"], None, state[[row], :length], t[:1], carried[[row]])
        torch.testing.assert_close(alone[0], together[row, :length])
        assert (together[row, length - 1 :].argmax(-1) == model.config.eos_token_id).all()


def test_an_answer_has_the_length_and_the_symbols_that_the_groups_name():
    model = colouring_model()
    results = LatentReasoningPipeline(model, model.saved_tokenizer)(GRAPHS, batch_size=4, num_steps=3, seed=0)
    assert [len(result["answer"]) for result in results] == [3, 5, 3, 3]
    assert set("".join(result["answer"] for result in results)) <= set("RGB") and results[2]["valid"]


def test_a_cpu_runs_as_many_rows_together_as_their_pairs_allow(monkeypatch):
    monkeypatch.setattr("latent_reasoning.modeling.solvers.denoiser.VECTORS_IN_CACHE", 20)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    model, sizes = colouring_model(), set()
    model.backbone.embed.register_forward_pre_hook(lambda module, inputs: sizes.add(len(inputs[0])))
    model.generate(**encode(model, GRAPHS[0]), num_return_sequences=4, num_steps=1)
    assert sizes == {20 // 9}


@pytest.mark.slow
def test_compiled_layers_give_the_same_answers():
    model = colouring_model()
    inputs, options = encode(model, GRAPHS[0], GRAPHS[3]), {"num_steps": 2, "seed": 0}
    assert torch.equal(model.generate(**inputs, **options, compile=True), model.generate(**inputs, **options))


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"new": [[(0, "a"), (1, "b")]]}, "the kind 'new'"),
        ({"kind": [[(0, "a"), (1, 2)]]}, "the symbol 2, which is not"),
        ({"kind": [[(1, "a"), (2, "b")]]}, "leaves out 0"),
        ({}, "leaves out 0"),
        ({"kind": [[(0, "a")]]}, "has 2 characters, and `groups` names 1"),
        ({"kind": [[(0, "a"), (1, "a")]]}, "'b' at position 1, and no group"),
        ({"kind": [[(0, "a"), (1, "b")]]}, "cannot tell these puzzles apart"),
    ],
)
def test_groups_that_cannot_be_learnt_from_are_refused(groups, message):
    task = type("Odd", (Puzzle,), {"is_solved": lambda *_: True, "groups": lambda *_: groups})
    rows = Dataset.from_dict({"input": [f"{number:03}" for number in range(20)], "output": ["ab"] * 20})
    with pytest.raises(ValueError, match=message):
        prepare_examples(rows, tiny_solver(FLM, task=task, group_kinds=["kind"], **HELD), "The data")


def test_the_default_recipe_gives_way_to_options_and_to_another_backbone(tmp_path):
    recipe = {"method": "flm", "task": LATIN, "data": "latin4", "output_dir": str(tmp_path)}
    _, model, args = parse_solver_recipe(recipe | {"model": {"hidden_size": 8}, "max_steps": 3})
    assert (model["backbone"], model["hidden_size"], args.max_steps, args.muon) == ("geometric", 8, 3, True)
    _, model, args = parse_solver_recipe(recipe | {"model": {"backbone": "sequence"}})
    assert model == {"backbone": "sequence"} and not args.muon


def test_three_lines_teach_latin_squares_of_mixed_sizes_and_of_one_that_was_not_seen(tmp_path):
    (recipe := tmp_path / "latin.yaml").write_text(f"task: {LATIN}\ndata: latin3,4\noutput_dir: {tmp_path}/out\n")
    short = "--max_steps 100 --max_train_examples 200 --max_eval_examples 4 --per_device_train_batch_size 8"
    assert main(["train", str(recipe), *short.split(), "--model.default_num_steps", "16", "--bf16", "false"]) == 0
    flags = "--data latin5 --limit 20 --num_steps 32 --samplers held --num_timed 0 --trust_remote_code"
    assert main(["eval", f"{tmp_path}/out", *flags.split(), "--output_dir", f"{tmp_path}/scores"]) == 0
    [score] = json.loads((tmp_path / "scores/results.json").read_text())["scores"]
    assert score["sequence_accuracy"] >= 0.7
