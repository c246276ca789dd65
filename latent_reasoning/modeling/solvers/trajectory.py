"""Watching a solver's sampler: each evaluation's state and prediction, and a hook that edits the state."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from latent_reasoning.modeling.solvers.solver_tokenizer import MASK_ID
from latent_reasoning.modeling.solvers.token_choice import without_mask

# (step, the state about to be evaluated) -> the state to go on from, or None to leave it as it is
Callback = Callable[[int, Tensor], Tensor | None]


@dataclass
class Trajectory:
    """One entry for each network evaluation. A row that has stopped repeats its last entry.

    Args:
        times: The time at which each ran.
        states: Its input: [rows, evaluations, answer, vocabulary] for a flow; otherwise token ids, without the last
            axis.
        predictions: Its probabilities, [rows, evaluations, answer, vocabulary]. In a masked process a visible token
            stands as it is, and has 1.
        sources: [rows, answer]: the evaluation whose prediction gave each token of the answer.
        restarts: The evaluations before which the sampler started afresh.
        settled: [rows]: whether a sampler that stops by itself did so within its budget. None for the others.
        recovered: [rows], with `keep_valid`: the evaluation whose prediction replaced an invalid answer, or -1.
    """

    times: list[float]
    states: Tensor
    predictions: Tensor
    sources: Tensor | None = None
    restarts: list[int] = field(default_factory=list)
    settled: Tensor | None = None
    recovered: Tensor | None = None


class Observer:
    """Shows the callback, and records, the whole batch, also once some rows have left it."""

    def __init__(self, callback: Callback | None, record: bool, masked: bool = True) -> None:
        if callback is not None and not callable(callback):
            raise ValueError(f"`callback` must be a function of (step, state), got {callback!r}.")
        self.callback, self.record, self.masked = callback, record, masked
        self.times: list[float] = []
        self.states: list[Tensor] = []
        self.predictions: list[Tensor] = []
        self.restarts: list[int] = []
        self.kept: dict[int, tuple[int, bool]] = {}  # row: the evaluation that it answers with, and if it settled

    def edit(self, rows: Tensor, state: Tensor) -> None:
        """Changes `state` in place: it is the sampler's own, so the sampler goes on from the edit."""
        if self.callback is None:
            return
        whole = _spread(state, rows, self.states)
        edited = self.callback(len(self.times), whole)
        edited = whole if edited is None else edited
        if not isinstance(edited, Tensor) or edited.shape != whole.shape:
            raise ValueError(f"`callback` must return None or a state of the shape {list(whole.shape)}.")
        state.copy_(edited[rows])

    def note(self, rows: Tensor, state: Tensor, t: float, logits: Tensor) -> None:
        prediction = logits.softmax(dim=-1)
        if self.masked and not state.is_floating_point():  # a visible token stands: repeating it is not trained
            visible = torch.nn.functional.one_hot(state, logits.shape[-1]).float()
            prediction = without_mask(logits).softmax(dim=-1).where(state[..., None] == MASK_ID, visible)
        self.times.append(t)
        for history, value in ((self.states, state), (self.predictions, prediction)):
            history.append(_spread(value, rows, history))
            if not self.record:
                del history[:-1]

    def restart(self) -> None:
        if self.times:
            self.restarts.append(len(self.times))

    def keep_answer(self, rows: Tensor, settled: Tensor) -> None:
        """For a sampler that may answer with an earlier prediction: these rows now answer with the last."""
        self.kept |= {row: (len(self.times) - 1, s) for row, s in zip(rows.tolist(), settled.tolist(), strict=True)}

    def trajectory(self, recovered: Tensor | None = None) -> Trajectory | None:
        if not self.record:
            return None
        states, predictions = torch.stack(self.states, dim=1), torch.stack(self.predictions, dim=1)
        sources, settled = torch.full_like(predictions[:, 0, :, 0], len(self.times) - 1, dtype=torch.long), None
        if self.kept:
            kept = sources.new_tensor([self.kept.get(row, (len(self.times) - 1, False)) for row in range(len(states))])
            sources, settled = kept[:, :1].expand_as(sources), kept[:, 1].bool()
        elif self.masked and not states.is_floating_point():
            sources = last_masked(states)[:, -1]
        if recovered is not None:
            rows = torch.arange(len(states), device=states.device)
            held_at = last_masked(states)[rows, recovered] if self.masked else recovered[:, None]
            sources = sources.where(recovered[:, None] < 0, held_at)
        return Trajectory(self.times, states, predictions, sources, self.restarts, settled, recovered)


def last_masked(states: Tensor) -> Tensor:
    """[rows, evaluations, answer]: the last evaluation so far at which each position was masked, and so predicted."""
    steps = torch.arange(states.shape[1], device=states.device)[:, None]
    return (steps * (states == MASK_ID)).cummax(dim=1).values


def _spread(values: Tensor, rows: Tensor, history: list[Tensor]) -> Tensor:
    return history[-1].index_copy(0, rows, values) if history else values.clone()
