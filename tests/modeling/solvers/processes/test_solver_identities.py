"""The processes against formulas and exact denoisers that are worked out here, apart from the code."""

import pytest
import torch
from torch.nn.functional import one_hot

from latent_reasoning.modeling.core.row_noise import RowNoise
from latent_reasoning.modeling.solvers.solver_tokenizer import MASK_ID
from latent_reasoning.modeling.solvers.token_choice import choose_tokens
from tests.support.tiny_solvers import (
    D3PM,
    FLM,
    MDLM,
    PAIRINGS,
    SEDD,
    always_answering,
    encode,
    tiny_solver,
    with_network,
)

V = 31
ZERO, ONE = 5, 6  # the ids of "0" and "1"


def prompts(rows, length):
    return torch.full((rows, length), ZERO)


def random_prediction(*shape):
    logits = torch.randn(*shape, V, dtype=torch.float64)
    logits[..., MASK_ID] = -torch.inf
    return logits.softmax(-1)


def alpha(t):
    return 1 - (1 - 1e-3) * t


@pytest.fixture
def labels():
    return torch.randint(ZERO, V, (4, 6))


@pytest.fixture
def times():
    return torch.tensor([[0.001], [0.002], [0.4], [1.0]], dtype=torch.float64)


def pick(values, labels):
    return values.gather(-1, labels[..., None])[..., 0]


def test_sedd_with_exact_scores_and_d3pm_without_mask_mass_are_mdlm(labels, times):
    p = random_prediction(4, 6)
    expected = -pick(p, labels).log() / times
    for model_class, logits in [(MDLM, p.log()), (SEDD, (p * (V - 1)).log()), (D3PM, p.log())]:
        model = tiny_solver(model_class)
        torch.testing.assert_close(model.masked_loss(logits, labels, times), expected)
        revealed = torch.as_tensor(model.reveal_probability(logits, 0.8, 0.6), dtype=torch.float64)
        torch.testing.assert_close(revealed, torch.full_like(revealed, 0.25))


def test_sedd_is_score_entropy_for_any_scores(labels, times):
    model, logits = tiny_solver(SEDD), torch.randn(4, 6, V, dtype=torch.float64)

    def scores(t):
        sigma = -torch.as_tensor(alpha(t), dtype=torch.float64).log()[..., None]
        return (logits - sigma.expm1().log()).exp().index_fill(-1, torch.tensor(MASK_ID), 0) / (V - 1)

    r, rate = alpha(times) / (1 - alpha(times)), (1 - 1e-3) / alpha(times)
    expected = rate * (scores(times).sum(-1) - r * pick(scores(times), labels).log() + r * (r.log() - 1))
    torch.testing.assert_close(model.masked_loss(logits, labels, times), expected)
    expected = ((alpha(0.3) / alpha(0.8) - 1) * scores(0.8).sum(-1)).clamp(max=1)
    assert expected.min() < expected.max() == 1
    torch.testing.assert_close(model.reveal_probability(logits, 0.8, 0.3), expected)


def test_d3pm_is_the_divergence_between_reverse_steps_built_from_transition_matrices(labels, times):
    model, logits = tiny_solver(D3PM), 2 * torch.randn(4, 6, V, dtype=torch.float64)
    identity = torch.eye(V, dtype=torch.float64)

    def absorbing(kept):
        return kept * identity + (1 - kept) * identity[MASK_ID]

    def reverse_step(clean, t, s):
        joint = (clean @ absorbing(1 - s)) * absorbing((1 - t) / (1 - s))[:, MASK_ID]
        return joint / joint.sum(-1, keepdim=True)

    losses = model.masked_loss(logits, labels, times)
    for row, t in enumerate(times[:, 0].tolist()):
        true, predicted = (reverse_step(x, t, t - 0.001) for x in (identity[labels[row]], logits[row].softmax(-1)))
        divergence = (torch.xlogy(true, true) - torch.xlogy(true, predicted)).sum(-1)
        torch.testing.assert_close(losses[row], 1000 * divergence)
    expected = 1 - reverse_step(logits.softmax(-1), 0.8, 0.3)[..., MASK_ID]
    torch.testing.assert_close(model.reveal_probability(logits, 0.8, 0.3), expected)


@pytest.mark.parametrize("model_class", [MDLM, SEDD, D3PM])
def test_the_loss_of_a_blind_guess_is_its_cross_entropy(model_class):
    """Masking a fraction t and weighting by 1/t cancel, so corruption and loss must agree on what t means."""
    guess = torch.zeros(V).index_fill(0, torch.tensor([ZERO, ONE]), 0.5)
    model = with_network(tiny_solver(model_class), lambda state, t: guess.expand(state.shape))
    assert model(prompts(2000, 1), prompts(2000, 30)).loss.item() == pytest.approx(0.693, abs=0.02)


def test_remdm_without_remasking_is_mdlm():
    model, ids = tiny_solver(MDLM), torch.randint(ZERO, V, (16, 9))
    ancestral = model.generate(ids, num_steps=7, seed=1)
    assert torch.equal(model.generate(ids, num_steps=7, seed=1, sampler="remdm", remask_rate=0), ancestral)
    assert not torch.equal(model.generate(ids, num_steps=7, seed=1, sampler="remdm", remask_rate=0.3), ancestral)


@pytest.mark.parametrize(("schedule", "rate"), [("cap", 0.2), ("cap", 1), ("rescale", 0.5)])
def test_remdm_keeps_the_visible_fraction_on_schedule(schedule, rate):
    model = with_network(tiny_solver(MDLM), lambda state, t: torch.ones(state.shape) / V)
    model.generate(prompts(400, 50), num_steps=5, sampler="remdm", remask_rate=rate, remask_schedule=schedule)
    states = [state for state, _ in model.backbone.calls]  # six for each group of rows that runs together
    visible = [torch.cat(states[step::6])[..., MASK_ID] == 0 for step in range(6)]
    assert [v.float().mean().item() for v in visible] == pytest.approx([0, 0.2, 0.4, 0.6, 0.8, 1], abs=0.015)
    most = (1 - alpha(0.2)) / alpha(0.4)
    remasked = (~visible[4])[visible[3]].float().mean().item()
    assert remasked == pytest.approx(min(rate, most) if schedule == "cap" else rate * most, abs=0.015)


@pytest.mark.parametrize(("model_class", "sampler"), PAIRINGS)
@pytest.mark.parametrize("do_sample", [False, True])
def test_a_denoiser_that_knows_the_answer_gives_it_in_the_papers_count_of_evaluations(model_class, sampler, do_sample):
    for num_steps in (1, 2, 3, 5, 16, 100):
        model = always_answering(tiny_solver(model_class), "31415")
        options = {"num_steps": num_steps, "sampler": sampler, "do_sample": do_sample}
        output = model.generate(**encode(model, "00000", "11111"), **options, return_dict_in_generate=True)
        assert model.saved_tokenizer.batch_decode(output.sequences) == ["31415[EOS]"] * 2
        expected = {"euler": num_steps, "confidence": 2 * num_steps}.get(sampler, num_steps + 1)
        assert output.num_evaluations.tolist() == [expected] * 2 == [len(model.backbone.calls)] * 2


def exact_masked_denoiser(state, t):
    """For the data {00, 11}: a position copies the other if that is visible, and is a coin otherwise."""
    other = state.flip(1).float()
    coin = torch.zeros(V).index_fill(0, torch.tensor([ZERO, ONE]), 0.5)
    return torch.where(other[..., [MASK_ID]] == 1, coin, other)


@pytest.mark.parametrize("num_steps", [1, 2, 4, 8])
def test_the_exact_mdlm_denoiser_errs_once_in_2n(num_steps):
    answers = with_network(tiny_solver(MDLM), exact_masked_denoiser).generate(prompts(8000, 2), num_steps=num_steps)
    assert (answers[:, 0] != answers[:, 1]).float().mean().item() == pytest.approx(1 / (2 * num_steps), abs=0.015)


@pytest.mark.parametrize(("sampler", "num_steps"), [("entropy", 2), ("confidence", 1)])
def test_ordering_and_revising_remove_that_error(sampler, num_steps):
    model = with_network(tiny_solver(MDLM), exact_masked_denoiser)
    answers = model.generate(prompts(500, 2), num_steps=num_steps, sampler=sampler)
    assert set(map(tuple, answers.tolist())) == {(ZERO, ZERO), (ONE, ONE)}


def test_entropy_commits_the_surest_positions_and_confidence_revises_the_least_sure():
    sureness = torch.tensor([0.7, 0.99, 0.6, 0.9])
    prediction = torch.zeros(1, 4, V)
    prediction[..., ZERO], prediction[..., ONE] = sureness, 1 - sureness
    for sampler, num_steps in [("entropy", 2), ("confidence", 1)]:
        model = with_network(tiny_solver(MDLM), lambda state, t: prediction)
        model.generate(prompts(1, 4), num_steps=num_steps, sampler=sampler, do_sample=False)
        state, t = model.backbone.calls[1]
        assert state.argmax(-1).tolist() == [[MASK_ID, ZERO, MASK_ID, ZERO]]
        assert t == pytest.approx(0.5, abs=1e-4)


def test_the_exact_flow_denoiser_recovers_the_prior():
    data = torch.tensor([[ZERO, ZERO], [ZERO, ONE], [ONE, ONE]])
    prior, vertices = torch.tensor([0.2, 0.3, 0.5]), one_hot(data, 7).float()

    def posterior_mean(z, t):
        posterior = (prior.log() + t * torch.einsum("biv,xiv->bx", z, vertices) / (1 - t) ** 2).softmax(-1)
        return torch.einsum("bx,xiv->biv", posterior, vertices)

    answers = with_network(tiny_solver(FLM, characters="01"), posterior_mean).generate(prompts(6000, 2), num_steps=128)
    frequencies = (answers[:, None] == data).all(-1).float().mean(0)
    torch.testing.assert_close(frequencies, prior, atol=0.025, rtol=0)


def test_theorem_1_rebuilds_the_samplers_states():
    model, states, predictions, n = tiny_solver(FLM), [], [], 8
    model.backbone.register_forward_hook(
        lambda _, inputs, logits: states.append(inputs[2]) or predictions.append(logits.softmax(-1))
    )
    answers = model.generate(torch.randint(ZERO, V, (3, 5)), num_steps=n, seed=0)
    for k in range(n):
        history = sum((n - k) / ((n - j) * (n - j - 1)) * predictions[j] for j in range(k))
        torch.testing.assert_close(states[k], (1 - k / n) * states[0] + history)
    assert torch.equal(answers, predictions[-1].index_fill(-1, torch.tensor(MASK_ID), 0).argmax(-1))


def test_flow_training_interpolates_at_antithetic_times():
    state, t = tiny_solver(FLM).corrupt(prompts(200, 40))
    torch.testing.assert_close(t.sort(0).values, 1 - t.sort(0, descending=True).values)
    noise = ((state - t[..., None] * one_hot(prompts(200, 40), V)) / (1 - t[..., None]))[t[:, 0] < 0.99]
    assert (noise.mean().item(), noise.std().item()) == pytest.approx((0, 1), abs=0.01)
    assert noise[..., ZERO].mean().item() == pytest.approx(0, abs=0.05)


def test_sampling_follows_the_probabilities():
    probabilities = torch.tensor([0, 0.1, 0, 0.6, 0.3, 0], dtype=torch.float64)
    tokens = choose_tokens(probabilities.expand(1, 20_000, 6), RowNoise(prompts(1, 1), None, 1, 0), do_sample=True)
    frequencies = tokens[0].bincount(minlength=6).double() / 20_000
    torch.testing.assert_close(frequencies, probabilities, atol=0.01, rtol=0)
    assert frequencies[probabilities == 0].sum() == 0
