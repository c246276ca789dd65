"""The C++ Sudoku layer against the PyTorch one."""

import pytest
import torch
from datasets import Dataset

from latent_reasoning import SequenceSolvingConfig, SequenceSolvingTrainer
from latent_reasoning.modeling.compiled import sudoku_kernel
from latent_reasoning.modeling.compiled.sudoku_kernel import predict_sudoku, run_sudoku_layer
from latent_reasoning.modeling.solvers.backbones.geometric_backbones import SudokuLayer
from tests.support.tiny_solvers import FLM, SOLVED_SUDOKU, SUDOKU, encode, tiny_solver

HELD = {"task": "sudoku", "backbone": "geometric", "held_time": 0.4, "carry_state": True, "hidden_size": 24}


@pytest.fixture
def threads(request):
    usual = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield
    torch.set_num_threads(usual)


@pytest.mark.parametrize(("width", "threads"), [(24, 1), (24, 2), (24, 4), (32, 1), (7, 1)], indirect=["threads"])
def test_the_output_and_every_gradient_are_pytorchs(width, threads):
    torch.manual_seed(0)
    layer, hidden = SudokuLayer(width), torch.randn(3, 3, 3, 3, 3, 9, width, requires_grad=True)
    layer.scores.weight.data *= 6  # so that some scores are clamped
    inputs, d_output = [hidden, *layer.parameters()], torch.randn_like(hidden)
    expected, output = layer(hidden), run_sudoku_layer(layer, hidden)
    torch.testing.assert_close(output, expected, atol=1e-4, rtol=0)
    for ours, theirs in zip(*(torch.autograd.grad(o, inputs, d_output) for o in (output, expected)), strict=True):
        assert (ours - theirs).norm() < 2e-3 * theirs.norm()  # a ReLU at the edge may fall either way
    with torch.no_grad():
        assert torch.equal(run_sudoku_layer(layer, hidden), output)


@pytest.mark.parametrize(("layers", "loops", "threads"), [(1, 1, 1), (2, 3, 2)], indirect=["threads"])
@torch.no_grad()
def test_the_whole_network_predicts_and_carries_what_pytorchs_does(layers, loops, threads):
    network = tiny_solver(FLM, **HELD, num_hidden_layers=layers, num_loops=loops).backbone
    for weight in network.parameters():
        weight.normal_(std=0.2)
    inputs, carried = (torch.rand(3, 81, 9), torch.randn(3, 81, 9), torch.rand(3, 81, 1)), None
    for _ in range(2):
        expected = network.predict(*inputs, carried)
        torch.testing.assert_close(predict_sudoku(network, *inputs, carried), expected, atol=1e-3, rtol=0)
        carried = expected[1]


def test_bfloat16_is_computed_in_float32_and_rounded():
    layer, hidden = SudokuLayer(24).bfloat16(), torch.randn(1, 3, 3, 3, 3, 9, 24, dtype=torch.bfloat16)
    output = run_sudoku_layer(layer, hidden)
    torch.testing.assert_close(output, layer.float()(hidden.float()).bfloat16())


def test_float64_is_left_to_pytorch():
    layer, hidden = SudokuLayer(24).double(), torch.randn(1, 3, 3, 3, 3, 9, 24, dtype=torch.float64)
    assert torch.equal(run_sudoku_layer(layer, hidden), layer(hidden))


def test_quantised_weights_are_left_to_pytorch():
    layer = SudokuLayer(24)
    assert sudoku_kernel.suits_kernel(layer)
    layer.down.weight = torch.nn.Parameter(torch.zeros(576, 1, dtype=torch.uint8), requires_grad=False)
    assert not sudoku_kernel.suits_kernel(layer)


def test_a_board_of_another_size_never_reaches_it():
    model = tiny_solver(FLM, **HELD)
    with pytest.raises(ValueError, match="this prompt has 16"):
        model.generate(**encode(model, "1" * 16), compile=True)


def test_compiled_solving_uses_it_and_gives_the_same_answers(monkeypatch):
    model = tiny_solver(FLM, **HELD)
    inputs = encode(model, SUDOKU, SUDOKU)
    expected = model.generate(**inputs, num_steps=3, seed=0)
    monkeypatch.setattr(SudokuLayer, "forward", None)
    assert torch.equal(model.generate(**inputs, num_steps=3, seed=0, compile=True), expected)


def test_training_with_it_reaches_the_same_weights(tmp_path, monkeypatch):
    rows, weights = Dataset.from_dict({"input": [SUDOKU] * 2, "output": [SOLVED_SUDOKU] * 2}), []
    for choice in ({"bf16": False}, {"cpu_kernel": True}):
        torch.manual_seed(0)
        model = tiny_solver(FLM, **HELD, default_num_steps=2)
        options = {"max_steps": 3, "optim": "sgd", "learning_rate": 0.1, "warmup_steps": 0, "use_cpu": True}
        args = SequenceSolvingConfig(tmp_path, save_strategy="no", **choice, **options)
        trainer = SequenceSolvingTrainer(model, args, rows, rows)
        trainer.train()
        trainer.evaluate()
        weights.append(torch.nn.utils.parameters_to_vector(model.parameters()))
        monkeypatch.setattr(SudokuLayer, "forward", None)
    torch.testing.assert_close(*weights, atol=1e-5, rtol=0)


def test_other_backbones_refuse_it(tmp_path):
    with pytest.raises(ValueError, match="`cpu_kernel` is for the task `sudoku`"):
        SequenceSolvingTrainer(tiny_solver(FLM), SequenceSolvingConfig(tmp_path, cpu_kernel=True))


def test_a_missing_compiler_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("CXX", str(tmp_path / "no-compiler"))
    with pytest.raises(ValueError, match=r"needs GCC or Clang.*no-compiler"):
        sudoku_kernel._library.__wrapped__(24, 6)
