"""An ATF model as a policy: it samples rollouts, and scores their actions again under its current weights."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import GenerationConfig

from latent_reasoning.modeling.core.engine import Row
from latent_reasoning.modeling.core.portable import evaluating
from latent_reasoning.modeling.core.prompts import pad_left
from latent_reasoning.modeling.core.text_options import TextOptions
from latent_reasoning.modeling.core.torch_engine import TorchEngine
from latent_reasoning.modeling.thoughts.atf.modeling_atf import NUM_MARKERS, ATFForCausalLM, present_thoughts
from latent_reasoning.modeling.thoughts.backbone_wrapper import IGNORE
from latent_reasoning.modeling.thoughts.thought_model import stop_lead
from latent_reasoning.trainers.atf.thought_batches import lay_out
from latent_reasoning.trainers.grpo.flow_transitions import RecordingSampler, Transitions

# Answers are scored by the plain softmax, so nothing that the backbone was saved with may reshape their distribution.
PLAIN_SAMPLING = {
    "bad_words_ids": None,
    "begin_suppress_tokens": None,
    "epsilon_cutoff": 0.0,
    "eta_cutoff": 0.0,
    "exponential_decay_length_penalty": None,
    "forced_bos_token_id": None,
    "forced_eos_token_id": None,
    "min_new_tokens": None,
    "no_repeat_ngram_size": 0,
    "sequence_bias": None,
    "suppress_tokens": None,
    "typical_p": 1.0,
}


@dataclass
class Rollout:
    """One answer, with the trajectory that it shares with its siblings."""

    prompt_ids: list[int]
    thoughts: Tensor  # [T, D]
    answer_ids: list[int]  # with the token that ended it, if one did
    path: Tensor | None  # [W + 1, T, D], the flow's states through the window
    leads: bool  # whether it is the first of its siblings, which carries the terms of their trajectory
    latent_advantage: float = 0.0
    text_advantage: float = 0.0


class Actions(NamedTuple):
    """A value for each answer token, stochastic transition and checked stop of some rollouts."""

    text: Tensor
    latent: Tensor
    stop: Tensor


class ThoughtPolicy:
    """`options` are those of `generate`. Without `transitions`, thoughts follow the ODE and have no scores."""

    def __init__(self, model: ATFForCausalLM, options: dict[str, Any]) -> None:
        self.model = model
        self.thinking = model.config.thinking_options(**options)
        text_options = {name: value for name, value in options.items() if name not in vars(self.thinking)}
        saved = model.generation_config
        ends = {name: getattr(saved, name) for name in ("eos_token_id", "pad_token_id", "max_new_tokens")}
        text_options = {**PLAIN_SAMPLING, **text_options}
        self.text = TextOptions(GenerationConfig(**ends), text_options, model.vocab_size, others=vars(self.thinking))
        self.transitions: Transitions | None = None

    @property
    def reserved_length(self) -> int:
        """The positions that a rollout may take after its prompt."""
        return NUM_MARKERS + self.thinking.max_thoughts + self.text.max_new_tokens

    @torch.no_grad()
    def sample(self, prompts: list[list[int]], num_trajectories: int, num_answers: int, explore: bool) -> list[Rollout]:
        """One prefill for each prompt, one chain of thoughts for each trajectory, and then all the answers."""
        model = self.model
        batch = pad_left(prompts, model.saved_tokenizer, model.device)
        ids, mask = batch["input_ids"], batch["attention_mask"]
        recorder = RecordingSampler(model.thought_head, self.transitions) if explore and self.transitions else None
        per_prompt = num_trajectories * num_answers
        with TorchEngine(model.backbone, ids.shape[1] + self.reserved_length) as engine, evaluating(model):
            next_thought = partial(model.next_thought, sample=recorder)
            thoughts, counts = model.think(engine, ids, mask, self.thinking, num_trajectories, None, next_thought)
            rows = torch.arange(len(thoughts), device=ids.device).repeat_interleave(num_answers)
            if num_answers > 1:
                engine.fork(rows)
            ids, mask = ids.repeat_interleave(per_prompt, 0), mask.repeat_interleave(per_prompt, 0)
            written = [Row() for _ in range(len(rows))]
            engine.write(model.end_thinking(engine, len(rows)), ids, mask, self.text, None, written)
        paths = torch.stack(recorder.paths, dim=2) if recorder and recorder.paths else None
        return [
            Rollout(
                prompt_ids=prompts[row // per_prompt],
                thoughts=thoughts[row // num_answers, :count],
                answer_ids=written[row].answer,
                path=None if paths is None else paths[:, row // num_answers, :count],
                leads=row % num_answers == 0,
            )
            for row, count in enumerate(counts[rows].tolist())
        ]

    def replay(self, forward: nn.Module, rollouts: list[Rollout]) -> tuple[Actions, Tensor]:
        """The scores, and for each scored transition its mean in units of σ.

        A score is s of Eq. 12 for text and transitions, and for a stop the lead beyond the margin. `forward` is the
        model as the trainer wraps it.
        """
        device = self.model.device
        rows = [(r.prompt_ids, r.thoughts, r.answer_ids) for r in rollouts]
        batch = {name: tensor.to(device) for name, tensor in lay_out(self.model.config, rows).items()}
        path = self._path(rollouts)
        logits, velocities = forward(**batch, objective=partial(self._predict, points=path[:-1]))
        is_text, is_stop, is_led = (
            torch.tensor(mask, dtype=torch.bool, device=device) for mask in self._roles(rollouts)
        )
        tokens = torch.tensor([token for r in rollouts for token in r.answer_ids], device=device)
        text = -F.cross_entropy(logits[is_text] / self.text.values["temperature"], tokens, reduction="none")
        latent, means = text[:0], text[:0, None]
        if self.transitions:
            latent = self.transitions.scores(path, velocities).T[is_led].flatten()
            means = self.transitions.standardized_means(path, velocities).transpose(0, 1)[is_led].flatten(0, 1)
        lead = stop_lead(logits[is_stop], self.model.config.end_latent_token_id)
        return Actions(text, latent, lead - self.thinking.stop_margin), means

    def _predict(
        self, model: Any, input_ids: Tensor, labels: Tensor, thoughts: Tensor, thought_mask: Tensor, points: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        """The logits `[labels, vocabulary]`, and the velocities at the recorded `points` if transitions are scored."""
        present = present_thoughts(thoughts, thought_mask)
        embeds = model.embed_sequence(input_ids, thoughts[present], thought_mask)
        states, logits = model.run_backbone(embeds[:, :-1], logits_at=labels[:, 1:] != IGNORE)
        if not self.transitions:
            return logits, None
        # Even without a thought, as sharded processes must all have gradients for the head.
        times, guidance = torch.tensor(self.transitions.times, device=points.device), self.thinking.thought_guidance
        with torch.autocast(states.device.type, enabled=False):  # the latent clip is finer than bfloat16
            with evaluating(model.condition):  # running statistics stay as they were when the thoughts were sampled
                conditions = model.head_input(states[thought_mask[:, 1:]], thoughts.unbind(1), present)
            return logits, model.thought_head.velocities(conditions, points, times, guidance)

    def count_actions(self, rollout: Rollout) -> tuple[int, int, int]:
        window = len(self.transitions.window) if self.transitions and rollout.leads else 0
        return len(rollout.answer_ids), window * len(rollout.thoughts), sum(self._checked(rollout))

    def advantages(self, rollouts: list[Rollout]) -> Actions:
        """The advantage of each action that `replay` scores."""
        counts = torch.tensor([self.count_actions(r) for r in rollouts]).T
        values = torch.tensor([(r.text_advantage, r.latent_advantage, r.latent_advantage) for r in rollouts]).T
        return Actions(*(v.repeat_interleave(c).to(self.model.device) for v, c in zip(values, counts, strict=True)))

    def stopped(self, rollouts: list[Rollout]) -> Tensor:
        """Whether each checked stop ended the thinking."""
        decisions = [
            count == len(r.thoughts) for r in rollouts for count, checked in enumerate(self._checked(r)) if checked
        ]
        return torch.tensor(decisions, dtype=torch.bool, device=self.model.device)

    def _checked(self, rollout: Rollout) -> list[bool]:
        return [rollout.leads and self.thinking.checks_stop(count) for count in range(len(rollout.thoughts) + 1)]

    def _roles(self, rollouts: list[Rollout]) -> tuple[list[bool], list[bool], list[bool]]:
        """Which logits predict answer tokens, which decided on a stop, and which thoughts are those of a leader."""
        is_text, is_stop, is_led = [], [], []
        for rollout in rollouts:
            is_text += [False] * (len(rollout.thoughts) + 1) + [True] * len(rollout.answer_ids)
            is_stop += self._checked(rollout) + [False] * len(rollout.answer_ids)
            is_led += [rollout.leads] * len(rollout.thoughts)
        return is_text, is_stop, is_led

    def _path(self, rollouts: list[Rollout]) -> Tensor:
        paths = [rollout.path for rollout in rollouts if rollout.path is not None]
        states = len(self.transitions.window) + 1 if self.transitions else 0
        return torch.cat(paths or [rollouts[0].thoughts[:0].expand(states, -1, -1)], dim=1)
