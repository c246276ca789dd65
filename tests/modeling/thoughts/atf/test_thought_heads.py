import pytest
import torch

from latent_reasoning import ATFConfig
from latent_reasoning.modeling.thoughts.atf.thought_heads import HEADS, FlowHead

STATES = torch.eye(2)
MODES = torch.tensor([[[-1.0, -1.0], [1.0, 1.0]], [[-1.0, 1.0], [1.0, 1.0]]])  # [state, mode, dimension]


def trained_head(head_type, steps):
    torch.manual_seed(0)
    head = HEADS[head_type](ATFConfig(latent_dim=2, head_hidden_size=32, head_type=head_type), 2)
    optimizer = torch.optim.Adam(head.parameters(), 1e-2)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    for _ in range(steps):
        state, mode = torch.randint(2, (2, 128))
        optimizer.zero_grad()
        head(STATES[state], MODES[state, mode]).mean().backward()
        optimizer.step()
        schedule.step()
    return head.eval()


@torch.no_grad()
def samples(head, state, guidance=1.0):
    return head.sample(STATES[[state] * 1000], torch.randn(1000, 2), 24, guidance)


def mode_shares(points, state):
    return (torch.cdist(points, MODES[state]) < 0.35).float().mean(0)


@pytest.fixture(scope="module", params=["flow", "clean_flow"])
def flow(request):
    return trained_head(request.param, 500)


@pytest.mark.parametrize("state", [0, 1])
def test_flow_recovers_both_modes(flow, state):
    shares = mode_shares(samples(flow, state), state)
    assert shares.min() > 0.38
    assert shares.sum() > 0.9


def test_mse_returns_the_mean_of_the_modes():
    head = trained_head("mse", 150)
    for state in (0, 1):
        torch.testing.assert_close(samples(head, state), MODES[state].mean(0).expand(1000, 2), atol=0.1, rtol=0)


def test_gaussian_matches_the_mean_and_spread_but_not_the_modes():
    points = samples(trained_head("gaussian", 200), 0)
    torch.testing.assert_close(points.mean(0), torch.zeros(2), atol=0.15, rtol=0)
    torch.testing.assert_close(points.std(0), torch.ones(2), atol=0.15, rtol=0)
    assert mode_shares(points, 0).sum() < 0.2


def test_zero_guidance_samples_the_mixture_over_all_states(flow):
    shares = mode_shares(samples(flow, 0, guidance=0.0), 1)  # state 1's own mode has a quarter of the mixture
    torch.testing.assert_close(shares, torch.tensor([0.25, 0.5]), atol=0.12, rtol=0)


@torch.no_grad()
def test_the_sampler_equals_plain_euler_steps_on_equation_9(flow):
    def field(point, time, condition):
        modulation = FlowHead._modulation(flow, condition, torch.tensor([time]))
        if type(flow) is FlowHead:
            return flow.mlp(flow.point_in(point), modulation)
        return (flow.mlp(flow.point_in(point) + condition, modulation) - point) / (1 - time)

    point = noise = torch.randn(2, 2)
    for step in range(5):
        free = field(point, step / 5, flow.no_condition.weight)
        point = point + (free + 2.5 * (field(point, step / 5, flow.state_in(STATES)) - free)) / 5
    torch.testing.assert_close(flow.sample(STATES, noise, 5, 2.5), point, atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_the_velocities_that_grpo_scores_are_those_that_the_sampler_followed(flow):
    followed = []

    def step(k, point, velocity):
        followed.append((point, velocity))
        return point + velocity / 4

    flow.sample(STATES, torch.randn(2, 2), 4, 2.5, step)
    points, velocities = map(torch.stack, zip(*followed, strict=True))
    torch.testing.assert_close(flow.velocities(STATES, points, torch.arange(4) / 4, 2.5), velocities)
