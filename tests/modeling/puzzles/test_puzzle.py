"""A puzzle of a user's own, from a recipe to a process that does not have this package."""

import json
import shutil
from pathlib import Path

import pytest
from datasets import Dataset

from latent_reasoning import FlowLMConfig, LatentReasoningPipeline, Puzzle, load_examples
from latent_reasoning.cli.loading import load_pipeline
from latent_reasoning.cli.main import main
from latent_reasoning.trainers.solvers.solver_batches import prepare_examples
from tests.support.bare_python import run_without_package
from tests.support.tiny_solvers import COT, FLM, always_answering, tiny_solver

EXAMPLES = Path(__file__).parents[3] / "examples"
OWN = '''
import torch

from latent_reasoning import Puzzle
from latent_reasoning.modeling.solvers.denoiser import DenoisingSolver, cross_entropy
from latent_reasoning.modeling.solvers.solver_config import SolverConfig


class Largest(Puzzle):
    """Which of the digits is a largest one, as a letter."""

    def is_solved(self, puzzle, answer):
        return puzzle[list("abcd").index(answer)] == max(puzzle)

    def generate(self, size, rng):
        digits = "".join(rng.choices("0129", k=rng.randint(2, size)))
        return digits, rng.choice([letter for letter, digit in zip("abcd", digits) if digit == max(digits)])

    def symmetry(self, puzzle, answer, rng):
        return puzzle[::-1], "abcd"[len(puzzle) - 1 - "abcd".index(answer)]


class GuessConfig(SolverConfig):
    model_type = "guessing_solver"


class Guess(DenoisingSolver):
    config: GuessConfig
    method = "Guess"
    samplers = ("once",)

    def corrupt(self, labels):
        return torch.zeros_like(labels), torch.zeros(len(labels), 1)

    def token_losses(self, logits, labels, state, t):
        return cross_entropy(logits, labels)

    def sample(self, denoise, sampling):
        return denoise((0 * sampling.noise.uniform(sampling.answer_length)).long(), 0.0).argmax(-1)
'''
SIZE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "dropout": 0.0}


class Half(Puzzle):
    def is_solved(self, puzzle, answer):
        return 2 * int(answer) == int(puzzle)


def train(folder, **options):
    (folder / "my_puzzles.py").write_text(OWN)
    recipe = {"task": f"{folder}/my_puzzles.py:Largest", "data": "largest4", "output_dir": str(folder / "out")}
    recipe |= {"learning_rate": 5e-3, "warmup_steps": 10, "per_device_train_batch_size": 32, "disable_tqdm": True}
    (folder / "recipe.yaml").write_text(json.dumps({**recipe, "bf16": False, "max_eval_examples": 28, **options}))
    assert main(["train", str(folder / "recipe.yaml")]) == 0
    (folder / "my_puzzles.py").unlink()
    return str(folder / "out")


@pytest.mark.slow
def test_the_held_recipe_learns_a_users_puzzle_on_a_backbone_that_knows_nothing_of_it(tmp_path, capsys):
    model = {**SIZE, "held_time": 0.4, "carry_state": True}
    out = train(tmp_path, method="flm", model=model, max_steps=600, augment=True, muon=True)
    (tmp_path / "unlabelled.txt").write_text("# no answers\n0191\n99\n")
    flags = ["--data", "largest4", str(tmp_path / "unlabelled.txt"), "--num_steps", "8", "--samplers", "held"]
    assert main(["eval", out, *flags]) != 0 and "trust_remote_code" in capsys.readouterr().err
    assert main(["eval", out, *flags, "--trust_remote_code", "--num_timed", "0", "--output_dir", f"{out}/report"]) == 0
    generated, unlabelled = json.loads(Path(out, "report/results.json").read_text())["scores"]
    assert generated["sequence_accuracy"] > 0.75 and generated["exact_match"] < generated["sequence_accuracy"]
    assert (unlabelled["num_examples"], unlabelled["sequence_accuracy"], unlabelled["exact_match"]) == (2, 1, None)


@pytest.mark.slow
def test_a_users_puzzle_and_process_and_the_3_sat_example_run_where_this_package_is_not(tmp_path, monkeypatch):
    out = train(tmp_path, method=f"{tmp_path}/my_puzzles.py:Guess", model=SIZE, max_steps=2)
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    few = [
        "--max_steps",
        "1",
        "--max_train_examples",
        "4",
        "--max_eval_examples",
        "1",
        "--model.default_num_steps",
        "1",
    ]
    assert main(["train", "examples/recipes/solvers/three_sat.yaml", *few, "--output_dir", "sat"]) == 0
    shutil.rmtree(tmp_path / "examples")
    printed = run_without_package(f"""
        from transformers import pipeline
        print(pipeline("latent-reasoning", model="{out}", trust_remote_code=True)("0910"))
        pipe = pipeline("latent-reasoning", model="{tmp_path}/sat", trust_remote_code=True)
        print(len(pipe("1,2,3 / 6,7,0")["answer"]), pipe.model.config.puzzle.is_solved("1 2 3/-1 -2 -3", "TFT"))
    """)
    here = load_pipeline(out, trust_remote_code=True)("0910")
    assert printed == f"{here}\n5 True\n" and here["valid"] == (here["answer"] == "b")


@pytest.mark.parametrize(("answer", "valid"), [("21", True), ("22", False), ("2+", False)])
def test_an_answer_that_the_checker_cannot_read_is_wrong(answer, valid):
    model = always_answering(tiny_solver(FLM, task=Half, answer_length=3), answer)
    assert LatentReasoningPipeline(model, model.saved_tokenizer)(" 042\n", num_steps=1)["valid"] is valid


def test_cot_writes_a_trace_only_if_the_puzzle_has_one():
    class Traced(Half):
        def trace(self, puzzle, answer):
            return f"{puzzle}/2"

    rows = Dataset.from_dict({"input": ["42"], "output": ["21"]})
    assert [prepare_examples(rows, tiny_solver(COT, task=task), "")[0]["trace"] for task in (Half, Traced)] == [
        "",
        "42/2=",
    ]


def test_what_a_puzzle_lacks_is_named(tmp_path):
    (tmp_path / "a.txt").write_text("42\n")
    for call, message in [
        (lambda: load_examples(tmp_path / "a.txt", Half), "line 1: The output is missing"),
        (lambda: tiny_solver(FLM, task=Half, backbone="geometric"), "has no `geometry` or `groups`"),
        (lambda: tiny_solver(FLM, task=type("Empty", (Puzzle,), {})), "needs the method `is_solved"),
        (lambda: tiny_solver(FLM, task=dict), "subclass of `latent_reasoning.Puzzle`"),
        (lambda: FlowLMConfig(task="three_sat.py:ThreeSat"), "runs no file"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
