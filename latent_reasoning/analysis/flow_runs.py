"""Recorded runs of a plain FLM on examples, and Theorem 1's view of them."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor
from tqdm.auto import tqdm

from latent_reasoning.modeling.core.options import require_int
from latent_reasoning.modeling.puzzles.sudoku_rules import UNITS
from latent_reasoning.modeling.solvers.solver import MAX_STEPS
from latent_reasoning.modeling.solvers.solver_tokenizer import EOS_ID
from latent_reasoning.modeling.solvers.trajectory import Callback
from latent_reasoning.tasks.puzzles.solver_data import laid_out, to_examples

BATCH_SIZE = 64
UNIT_CELLS = torch.zeros(len(UNITS), 81).scatter(1, torch.tensor(list(UNITS.values())), 1)
PEERS = UNIT_CELLS.T @ UNIT_CELLS


@dataclass
class FlowRun:
    """A batch of examples of one length, on the CPU. `states` and `predictions` are [rows, N, answer, vocabulary]."""

    model: Any
    input_ids: Tensor
    targets: Tensor  # [rows, answer]
    num_steps: int
    seed: int

    def __post_init__(self) -> None:
        self.answers, self.states, self.predictions = self.again()

    def again(self, callback: Callback | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """The answers, states and predictions of a run from the same initial noise."""
        options = {"num_steps": self.num_steps, "seed": self.seed, "do_sample": False, "callback": callback}
        output = self.model.generate(self.input_ids.to(self.model.device), return_trajectory=True, **options)
        return output.sequences.cpu(), output.trajectory.states.cpu(), output.trajectory.predictions.cpu()

    def accumulated(self, k: int) -> Tensor:
        """Ē of Theorem 1 at t = k/N, for 0 < k < N: the mean of earlier predictions, with weights that grow with time.

        On Algorithm 2's grid, Z_k = (1 − t)·Z_0 + t·Ē exactly.
        """
        n, j = self.num_steps, torch.arange(k)
        weights = (n - k) / ((n - j) * (n - j - 1)) * n / k
        return torch.einsum("j,bjiv->biv", weights, self.predictions[:, :k])

    def token_ids(self, characters: str) -> list[int]:
        return self.model.saved_tokenizer.convert_tokens_to_ids(list(characters))

    @property
    def candidate_ids(self) -> list[int]:
        """The tokens among which the model chooses at a free position."""
        config = self.model.config
        return self.token_ids((config.puzzle and config.puzzle.choices) or config.characters)

    @property
    def free(self) -> Tensor:
        """[rows, answer]: the positions that the input leaves open."""
        puzzle = self.model.config.puzzle
        if puzzle is None or puzzle.blank is None:
            return self.targets != EOS_ID
        return self.input_ids == self.token_ids(puzzle.blank)[0]

    @property
    def feasible(self) -> Tensor:
        """[rows, answer, candidates]: at free positions, those that no clue in the same row, column or box excludes."""
        allowed = self.free[..., None].repeat(1, 1, len(self.candidate_ids))
        if self.model.config.geometry == "units":
            clues = self.input_ids[:, :81, None] == torch.tensor(self.candidate_ids)
            allowed[:, :81] &= PEERS @ clues.float() == 0
        return allowed

    @property
    def ambiguous(self) -> Tensor:
        return self.feasible.sum(dim=-1) > 1


def flow_runs(model: Any, examples: Dataset, num_steps: int, seed: int) -> Iterator[FlowRun]:
    """Everything is checked before the first run."""
    if getattr(model, "samplers", None) != ("euler",):
        raise ValueError("This analysis is of the paper's FLM: it needs a flow language model without a `held_time`.")
    if not model.config.flow_input:
        raise ValueError("This model does not read its state (`flow_input` is false), so there is nothing to analyse.")
    if model.dtype not in (torch.float32, torch.float64):
        raise ValueError(f"The effects to be measured are smaller than the rounding of {model.dtype}: use float32.")
    require_int("num_steps", num_steps, 2, MAX_STEPS)
    require_int("seed", seed, 0)
    tokenizer, rows = model.saved_tokenizer, []
    for number, row in enumerate(to_examples(examples, model.config.task, "The data"), start=1):
        try:
            row["input"], row["output"] = laid_out(model.config, row["input"], row["output"])
            prompt = model.encode_prompt(row["input"], tokenizer)
            model.require_known_characters(row["output"], "output")
        except ValueError as error:
            raise ValueError(f"Example {number}: {error}") from None
        length = model.answer_length_of(prompt)
        rows.append((prompt, (tokenizer.convert_tokens_to_ids(list(row["output"])) + [EOS_ID] * length)[:length]))
    by_length = itertools.groupby(sorted(rows, key=lambda row: len(row[0])), key=lambda row: len(row[0]))
    groups = [list(group) for _, group in by_length]
    batches = [group[start : start + BATCH_SIZE] for group in groups for start in range(0, len(group), BATCH_SIZE)]
    for batch in tqdm(batches, desc="Analysing", unit="batch", delay=3, disable=None):
        prompts, targets = map(torch.tensor, zip(*batch, strict=True))
        yield FlowRun(model, prompts, targets, num_steps, seed)


def step_at(time: float, num_steps: int) -> int:
    """The step nearest to `time` that has both a history and a future."""
    return min(max(round(time * num_steps), 1), num_steps - 1)


def entropy(masses: Tensor) -> Tensor:
    """In nats, of masses that need not sum to 1."""
    return torch.special.entr(masses / masses.sum(dim=-1, keepdim=True).clamp(min=1e-30)).sum(dim=-1)
