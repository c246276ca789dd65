import pytest
import torch

from latent_reasoning.trainers.grpo.flow_transitions import Transitions
from latent_reasoning.trainers.grpo.rollouts import ThoughtPolicy
from tests.support.tiny_models import QUESTIONS, stopping_unevenly, tiny_atf


def policy_and_prompts(family="llama", rule="sde", **options):
    model, tokenizer = tiny_atf(family)
    prompts = tokenizer(QUESTIONS)["input_ids"]
    options = {"do_sample": True, "temperature": 0.7, "top_k": 0, **stopping_unevenly(model, prompts), **options}
    policy = ThoughtPolicy(model, options)
    policy.transitions = Transitions(rule, 0.7, range(2), 3)
    return policy, prompts


@pytest.mark.parametrize("family", ["llama", "gpt2", "gemma2"])
@pytest.mark.parametrize(("rule", "guidance"), [("sde", 1.0), ("coefficient_preserving", 2.0)])
def test_scoring_again_finds_what_the_sampler_used(family, rule, guidance, monkeypatch):
    """So both ratios are 1 against the sampler itself, with padded prompts and uneven numbers of thoughts."""
    seen, noises, draw = [], [], torch.randn_like

    def watch(ids, scores):
        seen.append((scores / 0.7).log_softmax(-1))
        return scores

    policy, prompts = policy_and_prompts(family, rule, thought_guidance=guidance, logits_processor=[watch])
    monkeypatch.setattr(torch, "randn_like", lambda like: noises.append(draw(like)) or noises[-1])
    rollouts = policy.sample(prompts, 4, 2, explore=True)
    assert len({len(r.thoughts) for r in rollouts}) > 2
    scores = policy.replay(policy.model, rollouts)[0]
    text = [seen[step][row, token] for row, r in enumerate(rollouts) for step, token in enumerate(r.answer_ids)]
    latent = [
        -noises[2 * thought + k][row].square().mean() / 2  # Eq. 11 of u = μ + σξ
        for row, r in enumerate(rollouts[::2])
        for thought in range(len(r.thoughts))
        for k in range(2)
    ]
    for again, sampled in ((scores.text, text), (scores.latent, latent)):
        ratio = (again - torch.stack(sampled)).exp()
        torch.testing.assert_close(ratio, torch.ones_like(ratio), atol=1e-3, rtol=0)
    assert torch.equal(scores.stop > 0, policy.stopped(rollouts))
    assert list(map(len, scores)) == list(map(len, policy.advantages(rollouts)))


def test_trajectories_share_a_prefill_and_siblings_share_thoughts():
    policy, prompts = policy_and_prompts(min_thoughts=6)
    shapes = []
    layer = policy.model.backbone.model.layers[0]
    layer.register_forward_hook(lambda module, args, output: shapes.append(tuple(args[0].shape[:2])))
    rollouts = policy.sample(prompts, 4, 2, explore=True)
    assert shapes[:8] == [(3, max(map(len, prompts)) + 1), *[(12, 1)] * 6, (24, 1)]
    first, sibling, other = rollouts[:3]
    assert torch.equal(first.thoughts, sibling.thoughts) and first.answer_ids != sibling.answer_ids
    assert not torch.equal(first.thoughts, other.thoughts)
    assert not first.path.requires_grad and not first.thoughts.requires_grad


def test_an_answer_keeps_the_token_that_ends_it_and_nothing_after():
    ends = list(range(0, 280, 4))
    policy, prompts = policy_and_prompts(eos_token_id=ends)
    answers = [rollout.answer_ids for rollout in policy.sample(prompts, 8, 1, explore=False)]
    assert len(set(map(len, answers))) > 2
    assert all(not set(ids[:-1]) & set(ends) and (ids[-1] in ends or len(ids) == 6) for ids in answers)
