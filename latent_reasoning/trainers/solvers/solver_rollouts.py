"""Training on a held-time FLM's own rollouts: a batch of unfinished puzzles that lives across optimiser steps."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from latent_reasoning.modeling.solvers.processes.held_sampler import Check, held_state
from latent_reasoning.modeling.solvers.solver_tokenizer import EOS_ID, PAD_ID

SOLVED_STEPS = 2  # a puzzle stays for one step after it is solved, so that the model learns to keep a solution


class RolloutPool:
    """Each training step is one step of the sampler on every puzzle in the pool, with no gradient between steps.

    A puzzle gives its place to one from the new batch once it is solved or has had `max_steps` steps. It is solved
    by its label, or by another answer that the model is sure of and `check` accepts, which then becomes its label.
    The pool is as large as its first batch, or takes in smaller batches until it has `size` puzzles.

    In a share `teacher_share` of the steps, the state is the noised answer, as in the paper, and not the noised
    prediction: that teaches the model that its state is worth reading.

    In the other steps the prediction is moved a share `teacher_pull` of the way to the answer. That is a hint so far
    below the noise that the model must add it up over steps. When sampling, it takes the noise alone for such hints,
    and so makes a guess and follows it through, where a model taught without hints would stay undecided.
    """

    def __init__(
        self,
        config: Any,
        max_steps: int,
        teacher_share: float,
        check: Check | None = None,
        teacher_pull: float = 0.0,
        solved_steps: int = SOLVED_STEPS,
        size: int = 0,
    ) -> None:
        self.config, self.max_steps, self.check, self.size = config, max_steps, check, size
        self.teacher_share, self.teacher_pull, self.solved_steps = teacher_share, teacher_pull, solved_steps
        self.rows: dict[str, Tensor] = {}

    @property
    def is_full(self) -> bool:
        return bool(self.rows) and len(self.rows["labels"]) >= self.size

    def step(self, model: Any, input_ids: Tensor, labels: Tensor) -> Any:
        rows = self._refilled(input_ids, labels)
        answer = F.one_hot(rows["labels"], self.config.vocab_size).float()
        taught = torch.rand_like(answer[:, :1, :1]) < self.teacher_share
        fed = answer.where(taught, rows["prediction"].to(answer).lerp(answer, self.teacher_pull))
        state = held_state(fed, torch.randn_like(answer), self.config.held_time)
        output = model(input_ids=rows["input_ids"], labels=rows["labels"], state=state, carried=rows.get("carried"))
        rows["prediction"] = output.logits.detach().softmax(dim=-1)
        rows["steps"] = rows["steps"] + 1
        confidence, answers = rows["prediction"].max(dim=-1)
        if self.check is not None:
            rows["labels"] = _relabelled(rows, answers, confidence.amin(dim=1) > 0.5, self.check)
        rows["solved"] = rows["solved"] + (answers == rows["labels"]).all(dim=1)
        if output.carried is not None:
            rows["carried"] = output.carried.detach()
        self.rows = rows
        return output

    def give_up(self, rows: Tensor) -> None:
        self.rows["steps"] = self.rows["steps"].masked_fill(rows, self.max_steps)

    def health(self) -> dict[str, Tensor]:
        return {"rollout_steps": self.rows["steps"].float().mean(), "solved": (self.rows["solved"] > 0).float().mean()}

    def _refilled(self, input_ids: Tensor, labels: Tensor) -> dict[str, Tensor]:
        counters = {name: torch.zeros_like(labels[:, 0]) for name in ("steps", "solved")}
        prediction = torch.zeros(*labels.shape, self.config.vocab_size, device=labels.device)
        new = {"input_ids": input_ids, "labels": labels, "prediction": prediction, **counters}
        if not self.rows or len(labels) > len(self.rows["labels"]):
            return new
        _widen(new, self.rows)
        _widen(self.rows, new)
        new = {name: rows.new_zeros(len(labels), *rows.shape[1:]) for name, rows in self.rows.items()} | new
        if not self.is_full:
            return {name: torch.cat([self.rows[name], rows])[: self.size] for name, rows in new.items()}
        finished = (self.rows["solved"] >= self.solved_steps) | (self.rows["steps"] >= self.max_steps)
        urgency = finished * (1 + self.rows["steps"] * bool(self.size))  # the oldest first, or some would wait for ever
        places = urgency.argsort(descending=True, stable=True)[: len(labels)]  # `nonzero` would wait for a GPU

        def refilled(rows: Tensor, fresh: Tensor) -> Tensor:
            is_free = finished[places].view(-1, *[1] * (rows.ndim - 1))
            return rows.index_copy(0, places, fresh.where(is_free, rows[places]))

        return {name: refilled(rows, new[name]) for name, rows in self.rows.items()}


def _widen(rows: dict[str, Tensor], others: dict[str, Tensor]) -> None:
    """Pads prompts and answers to those of `others`."""
    before, after = (max(0, others[name].shape[1] - rows[name].shape[1]) for name in ("input_ids", "labels"))
    rows["input_ids"] = F.pad(rows["input_ids"], (before, 0), value=PAD_ID)
    rows["labels"] = F.pad(rows["labels"], (0, after), value=EOS_ID)
    rows["prediction"] = F.pad(rows["prediction"], (0, 0, 0, after))


def _relabelled(rows: dict[str, Tensor], answers: Tensor, is_sure: Tensor, check: Check) -> Tensor:
    """Otherwise the model would learn to give up a right answer. Checking the unsure ones too would keep a GPU idle."""
    answers = answers.masked_fill((answers == EOS_ID).cumsum(dim=1) > 0, EOS_ID)
    other = (is_sure & (answers != rows["labels"]).any(dim=1)).cpu()
    accepted = other.masked_scatter(other, check(rows["input_ids"].cpu()[other], answers.cpu()[other]))
    return answers.where(accepted.to(answers.device)[:, None], rows["labels"])
