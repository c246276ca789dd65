import pytest
import torch

from latent_reasoning import LatentReasoningPipeline, Puzzle
from latent_reasoning.evaluation.solver_sweep import Sweep, evaluate_solver
from tests.support.tiny_solvers import FLM, MDLM, tiny_solver, with_network


class Even(Puzzle):
    def is_solved(self, puzzle, answer):
        return int(answer) % 2 == 0


def saying(model_class, *answers, **options):
    """Its evaluations give these digits in turn, each with more confidence than the last."""
    model, turns = tiny_solver(model_class, task=Even, answer_length=1, **options), enumerate(answers)

    def network(state, t):
        turn, digit = next(turns)
        token = torch.tensor(model.saved_tokenizer.convert_tokens_to_ids(digit))
        return torch.full((len(state), 1, 31), 0.01).index_fill(-1, token, 0.5 + turn / 10)

    return with_network(model, network)


@pytest.mark.parametrize(
    ("model_class", "held", "predictions", "options"),
    [
        (FLM, {}, "1243", {"num_steps": 4}),
        (FLM, {"held_time": 0.4}, "1243", {"num_steps": 4}),
        (MDLM, {}, "23", {"num_steps": 1, "sampler": "confidence"}),
    ],
)
def test_an_invalid_answer_gives_way_to_the_first_valid_prediction(model_class, held, predictions, options):
    def answer(**asked):
        model = saying(model_class, *predictions, **held)
        return LatentReasoningPipeline(model, model.saved_tokenizer)("0", do_sample=False, **options, **asked)

    assert answer(keep_valid=False)["answer"] == "3"
    assert (answer()["answer"], answer()["valid"]) == ("2", True)


def test_a_valid_answer_stays():
    model = saying(FLM, "2", "4")
    assert LatentReasoningPipeline(model, model.saved_tokenizer)("0", num_steps=2)["answer"] == "4"


def test_eval_scores_the_network_unaided(tmp_path):
    (tmp_path / "a.txt").write_text("0\n")
    sweep = Sweep(str(tmp_path / "a.txt"), num_steps=2, decodings="greedy", num_timed=0)
    assert [score.sequence_accuracy for score in evaluate_solver(saying(FLM, "2", "3"), sweep)] == [0]
