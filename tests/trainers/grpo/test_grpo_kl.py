import copy

import pytest
import torch
from peft import LoraConfig
from torch.distributions import Categorical, Normal, kl_divergence

from latent_reasoning.trainers.grpo.flow_transitions import sde_step
from latent_reasoning.trainers.grpo.grpo_objective import sampled_kl
from tests.support.tiny_models import sums, tiny_atf
from tests.trainers.grpo.test_atf_grpo_trainer import build


def plainly(model, rollout, temperature):
    """One rollout through the bare backbone: its tokens' log-probabilities, and its transitions' distributions."""
    embed, config = model.get_input_embeddings(), model.config
    before = embed(torch.tensor([*rollout.prompt_ids, config.latent_token_id]))
    after = embed(torch.tensor([config.end_latent_token_id, *rollout.answer_ids[:-1]]))
    embeds = torch.cat([before, model.embed_thoughts(model.normalize(rollout.thoughts)), after])
    output = model.backbone(inputs_embeds=embeds[None], output_hidden_states=True)
    tokens = Categorical(logits=output.logits[0, -len(after) :] / temperature)
    states = model.head_input(output.hidden_states[-1][0, len(before) - 1 : -len(after) - 1])
    velocities = model.thought_head.velocities(states, rollout.path[:-1], torch.arange(2) / 3, config.thought_guidance)
    steps = [Normal(*sde_step(rollout.path[k], velocities[k], k / 3, 1 / 3, 0.7)) for k in range(2)]
    return tokens.log_prob(torch.tensor(rollout.answer_ids)), steps


def test_the_sampled_kl_has_the_mean_and_the_gradient_of_the_exact_one():
    logits = torch.randn(5, requires_grad=True)
    policy, reference = Categorical(logits=logits), Categorical(logits=torch.randn(5))
    ratio = (policy.logits - policy.logits.detach()).exp()
    mean = policy.probs.detach() @ (ratio * sampled_kl(policy.logits, reference.logits))
    exact = kl_divergence(policy, reference)
    torch.testing.assert_close(mean, exact)
    torch.testing.assert_close(*(torch.autograd.grad(kl, logits, retain_graph=True) for kl in (mean, exact)))


@pytest.mark.parametrize(("lora", "corrected"), [(False, True), (False, False), (True, True)])
def test_with_equal_rewards_the_loss_is_the_weighted_kl_from_the_starting_model(lora, corrected, tmp_path):
    model = tiny_atf()[0]
    start = copy.deepcopy(model)
    options = {"beta": 0.3, "text_loss_weight": 2, "latent_loss_weight": 5, "answers_per_trajectory": 2}
    options |= {"temperature": 0.8, "use_bias_correction_kl": corrected}
    adapter = {"peft_config": LoraConfig(r=2)} if lora else {}
    trainer = build(tmp_path, lambda prompts, **_: [1.0] * len(prompts), model, trainer_options=adapter, **options)
    trained = [weight for weight in model.train().parameters() if weight.requires_grad]
    for weight in trained:
        weight.data += 0.02 * torch.randn_like(weight)
    trainer.current_gradient_accumulation_steps = 1
    trainer.model.train()
    batch = trainer._prepare_inputs([sums()[row] for row in (0, 0, 0, 0, 1, 1, 1, 1)])
    text, latent = [], []
    for rollout in batch["rollouts"]:
        (score, steps), (reference, reference_steps) = (plainly(m, rollout, 0.8) for m in (model, start))
        weight = (score - score.detach()).exp() if corrected else 1
        text.append(weight * ((reference - score).exp() - (reference - score) - 1))
        latent += [kl_divergence(*pair).mean(-1) for pair in zip(steps, reference_steps, strict=True) if rollout.leads]
    text, latent = torch.cat(text).mean(), torch.cat(latent).mean()
    expected, loss = 0.3 * (2 * text + 5 * latent), trainer.compute_loss(trainer.model, batch)
    assert min(text, latent) > 1e-4
    torch.testing.assert_close(loss, expected, atol=0, rtol=1e-3)
    gradients = (torch.autograd.grad(value, trained, materialize_grads=True) for value in (loss, expected))
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-2)
    assert trainer._metrics["train"]["latent/kl"] == [pytest.approx(latent.item(), rel=1e-3)]
    assert [weight for weight in model.parameters() if weight.requires_grad] == trained


def test_lora_trains_on_a_bfloat16_base_with_a_kl_that_starts_at_zero(tmp_path):
    model = tiny_atf()[0]
    model.backbone.bfloat16()
    trainer = build(tmp_path, model=model, trainer_options={"peft_config": LoraConfig(r=2)}, beta=0.1, bf16=True)
    trainer.train()
    first, second = trainer.state.log_history[:2]
    assert first["latent/kl"] == first["text/kl"] == 0 < min(second["latent/kl"], second["text/kl"])
    assert {weight.dtype for weight in model.parameters() if weight.requires_grad} == {torch.float32}


def test_kernels_that_the_user_chose_are_bound_again_for_the_reference(tmp_path, monkeypatch):
    model, bound = tiny_atf()[0], []
    model.backbone.set_use_kernels(True)
    monkeypatch.setattr("transformers.modeling_utils.kernelize", lambda part, **_: bound.append(part))
    assert build(tmp_path, model=model, beta=0.1).ref_model.backbone in bound
