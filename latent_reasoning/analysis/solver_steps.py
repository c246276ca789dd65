"""What a solver's page shows: the verdict, how the run went, and a frame for each evaluation."""

import bisect
import itertools
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from latent_reasoning.modeling.puzzles.puzzle import UNREADABLE, place
from latent_reasoning.modeling.solvers.solver import SequenceSolver, SolverOutput, before_end
from latent_reasoning.modeling.solvers.solver_tokenizer import EOS_ID, MASK_ID, SPECIAL_TOKENS, list_tokens
from latent_reasoning.modeling.solvers.trajectory import Trajectory, last_masked

MAX_FRAMES = 200
MAX_CELLS = 400_000  # of all frames together, which keeps a page to a few megabytes
MAX_CANDIDATES = 9
FAINTEST = 0.02
DECIDED = 0.5  # a frame whose every cell has a token this likely reads as an answer, and so is checked as one


def solver_steps(model: SequenceSolver, text: str, options: dict) -> dict[str, object]:
    prompt = model.encode_prompt(text, model.saved_tokenizer)
    recorded: dict[str, Any] = {"return_trajectory" if hasattr(model, "evaluate") else "return_dict_in_generate": True}
    output = model.generate(torch.tensor([prompt], device=model.device), **recorded, **{"keep_valid": True, **options})
    assert isinstance(output, SolverOutput) and output.num_evaluations is not None
    names = ("num_steps", "sampler", "do_sample")
    settings = dict(zip(names, model.sampling_options(*map(options.get, names)), strict=True))
    if settings["sampler"] == "held":
        settings |= model.config.held_options(options)
    answer, board = output.sequences[0].cpu(), Board(model, prompt)
    result = model.check_answer(prompt, answer.tolist())
    if output.trajectory is None:
        story = [f"It wrote {_count(int(output.num_evaluations[0]), 'token')} in turn. Probabilities are not recorded."]
        frames = [board.frame("Answer", answer)]
    else:
        run = Run(output.trajectory, answer, model.masks, settings)
        shown = run.shown(min(max(MAX_CELLS // len(board.positions), 4), MAX_FRAMES))
        frames = [run.frame(board, k, k - before - 1) for before, k in zip([-1, *shown], shown, strict=False)]
        story, frames = run.story(len(shown)), [*frames, run.answer_frame(board)]
    return {
        "title": board.rules.title(board.puzzle) if board.rules else text,
        "method": model.method,
        "result": result,
        "ending": board.ending(answer.tolist(), result["answer"]),
        "faults": board.faults(answer.tolist()),
        "story": story,
        "trace": "".join(board.tokens[token] for token in output.traces[0].tolist()) if output.traces else "",
        "settings": {**options, **settings},
        "data": {**board.layout(), "frames": [board.empty_frame(), *frames]},
    }


class Board:
    """The cells that a page draws: a puzzle's own, or else every position of the answer."""

    def __init__(self, model: SequenceSolver, prompt: Sequence[int]) -> None:
        self.model, self.prompt, self.rules = model, prompt, model.config.puzzle
        self.tokens = list_tokens(model.config.characters)
        self.puzzle, positions = model.read_prompt(prompt)
        self.columns = self.rules.columns(self.puzzle) if self.rules else None
        if self.columns is None and model.config.backbone == "grid":
            self.columns = math.isqrt(len(self.puzzle))
        self.cells = self.puzzle.replace("\n", "") if positions else self.puzzle
        length = len(self.cells) if self.columns else model.answer_length_of(prompt)
        self.positions, self.is_laid_out = list(positions or range(length)), bool(positions)

    def layout(self) -> dict[str, object]:
        legend = self.rules.legend if self.rules else {}
        is_sudoku = self.rules is not None and self.rules.geometry == "units"
        style = "sudoku" if is_sudoku else "maze" if {"wall", "path"} <= set(legend.values()) else "tokens"
        given = list(self.cells) if self.columns else []
        blank = self.rules.blank if self.rules else None
        symbols = {"tokens": self.tokens, "legend": legend, "blank": blank}
        return {"style": style if self.columns else "tokens", "columns": self.columns, "input": given, **symbols}

    def empty_frame(self) -> dict[str, object]:
        return {"label": "Before the first evaluation", "cells": [], "wrong": {}, "lines": []}

    def frame(
        self, label: str, ids: Tensor, probabilities: Tensor | None = None, sources: Tensor | None = None
    ) -> dict[str, object]:
        """A cell is [its token, the evaluation that chose it or 0, its candidates as [token, thousandths]].

        `sources` is -1 where no token has been chosen yet.
        """
        tokens = ids[self.positions]
        candidates: list[list] = [[] for _ in self.positions]
        chosen_at = torch.zeros_like(tokens) if sources is None else sources[self.positions] + 1
        is_decided = True
        if probabilities is not None:
            given = probabilities[self.positions]
            candidates = _candidates(given, tokens)
            is_decided = bool(((given.amax(dim=-1) >= DECIDED) | (chosen_at > 0)).all())
        cells = list(zip(tokens.tolist(), chosen_at.tolist(), candidates, strict=True))
        wrong = self.wrong(ids.tolist()) if is_decided else {}
        return {"label": label, "cells": cells, "wrong": wrong, "lines": self.lines(ids.tolist())}

    def lines(self, ids: list[int]) -> list[list[int]]:
        """The positions that are drawn where there is no board. Without a puzzle's own `lines`, with the end mark."""
        written = self.model.to_text(before_end(ids))
        if self.rules and self.rules.defines("lines") and written:
            with suppress(*UNREADABLE):
                return self.rules.lines(written)
        return [] if self.columns else [list(range(min(len(written) + 1, len(ids))))]

    def wrong(self, ids: list[int]) -> dict[int, str]:
        result = self.model.check_answer(self.prompt, ids)
        written = before_end([ids[position] for position in self.positions] if self.is_laid_out else ids)
        wrong: dict[int, str] = {}
        if self.rules and result["valid"] is False:
            with suppress(*UNREADABLE):
                wrong = self.rules.wrong_cells(self.puzzle, self.model.to_text(written))
        shown = enumerate(written[: len(self.positions)])
        special = {cell: self.tokens[token] for cell, token in shown if token < len(SPECIAL_TOKENS)}
        return wrong | {cell: f"holds {token}, which is no character" for cell, token in special.items()}

    def ending(self, ids: list[int], answer: str) -> str | None:
        """What is wrong with the answer's length."""
        if self.columns and len(answer) < len(self.cells):
            return f"The answer is cut off after {len(answer)} of {len(self.cells)} cells."
        if not self.columns and EOS_ID not in ids:
            return f"The answer may be cut off: it fills all {len(ids)} positions, and has no end mark."
        return None

    def faults(self, ids: list[int]) -> list[str]:
        """Each with its place. Where there is no board, neighbours with one cause are one fault."""
        wrong = sorted(self.wrong(ids).items())
        if self.columns:
            return [f"{place(cell, self.columns).capitalize()}: {cause}" for cell, cause in wrong]
        line_of = {cell: number for number, line in enumerate(self.lines(ids), start=1) for cell in line}
        faults = []
        for (_, cause), run in itertools.groupby(enumerate(wrong), lambda item: (item[1][0] - item[0], item[1][1])):
            first, last = (cells := [cell for _, (cell, _) in run])[0], cells[-1]
            where = f"Position {first + 1}" if first == last else f"Positions {first + 1} to {last + 1}"
            if self.rules and self.rules.defines("lines"):
                where = f"Line {line_of[last]}" if last in line_of else "The answer"
            faults.append(f"{where}: {cause}")
        return faults


@dataclass
class Run:
    """The first row of a trajectory. Its evaluations count from 0 here, and from 1 on the page."""

    trajectory: Trajectory
    answer: Tensor
    is_masked: bool
    settings: dict[str, Any]

    def __post_init__(self) -> None:
        assert self.trajectory.sources is not None
        self.states, self.predictions = self.trajectory.states[0].cpu(), self.trajectory.predictions[0].cpu()
        self.sources, self.positions = self.trajectory.sources[0].cpu(), torch.arange(len(self.answer))
        self.predicted_at = last_masked(self.states[None])[0] if self.is_masked else None
        top = self.predictions.topk(2).indices
        self.likeliest = top[..., 0].where(top[..., 0] != MASK_ID, top[..., 1])
        self.recovered = -1 if self.trajectory.recovered is None else int(self.trajectory.recovered[0])
        self.source = max(int(self.sources.max()), self.recovered)
        differing = (self.likeliest[: self.source + 1] != self.answer).any(dim=1).nonzero()
        self.steady = int(differing[-1]) + 1 if len(differing) else 0  # from here on it predicts the answer

    def shown(self, limit: int) -> list[int]:
        """Evenly spaced evaluations, the one at which the answer settled, and the one that it comes from."""
        count, needed = len(self.predictions), {min(self.steady, self.source), self.source}
        spaced = torch.linspace(0, count - 1, count if count <= limit else limit - 2).round().long().tolist()
        return sorted({*spaced, *needed})

    def frame(self, board: Board, k: int, num_skipped: int) -> dict[str, object]:
        label = f"Evaluation {k + 1:,} of {len(self.predictions):,}, t = {self.trajectory.times[k]:.2f}"
        label += f", {self._attempt(k)}" * bool(self.trajectory.restarts)
        label += f"; {num_skipped:,} before it not shown" * bool(num_skipped)
        if self.predicted_at is None:
            return board.frame(label, self.likeliest[k], self.predictions[k])
        # A visible token is not predicted again, so it keeps the probabilities from which it was chosen.
        at = self.predicted_at[k]
        sources = at.where(self.states[k] != MASK_ID, -1)
        return board.frame(label, self.likeliest[k], self.predictions[at, self.positions], sources)

    def answer_frame(self, board: Board) -> dict[str, object]:
        label = f"Answer, from evaluation {self.source + 1:,} of {len(self.predictions):,}"
        if self.is_masked:
            label = "Answer, each token with the probability that it had when it was chosen"
        return board.frame(label, self.answer, self.predictions[self.sources, self.positions], self.sources)

    def story(self, num_shown: int) -> list[str]:
        count, settled, restarts = len(self.predictions), self.trajectory.settled, self.trajectory.restarts
        source = f"evaluation {self.source + 1:,}" + f" ({self._attempt(self.source)})" * bool(restarts)
        if self.recovered >= 0:
            story = [
                f"After {_count(count, 'evaluation')} the sampler's own answer broke the rules. "
                f"This one is the first prediction that obeyed them, that of {source}."
            ]
        elif settled is not None and not settled[0]:
            story = [
                f"The answer never settled within the budget of {_count(count, 'evaluation')}. "
                f"It is the most confident prediction, that of {source}."
            ]
        elif self.is_masked:
            story = [f"The answer settled at {source} of {count:,}, where its last token was chosen."]
        elif self.steady > self.source:
            story = [f"The answer was drawn from the probabilities of {source}, and is not their likeliest."]
        else:
            end = "The sampler stopped by itself after" if settled is not None else "The sampler ran for"
            story = [
                f"The answer settled at evaluation {self.steady + 1:,}: its likeliest tokens did not change after it.",
                f"{end} {_count(count, 'evaluation')}.",
            ]
        if restarts:
            story.append(
                f"It restarted from fresh noise {_count(len(restarts), 'time')}, as a try may take only "
                f"{_count(restarts[0], 'evaluation')}. At the end of the first try, "
                f"{self._why_it_went_on(restarts[0] - 1)}."
            )
        if num_shown < count:
            story.append(f"To keep the page small, the slider shows {num_shown} of the {count:,} evaluations.")
        return story

    def _why_it_went_on(self, k: int) -> str:
        if "min_confidence" not in self.settings:
            return "its prediction broke the rules"
        lowest, needed = float(self.predictions[k].amax(dim=-1).min()), self.settings["min_confidence"]
        if lowest < needed:
            return f"its least certain token had {int(1000 * lowest) / 10:g}%, and it stops only at {100 * needed:g}%"
        return f"its tokens had not yet stayed the same for {_count(self.settings['patience'], 'further evaluation')}"

    def _attempt(self, k: int) -> str:
        return f"try {bisect.bisect_right(self.trajectory.restarts, k) + 1}"


def _candidates(probabilities: Tensor, tokens: Tensor) -> list[list[tuple[int, int]]]:
    """Each cell's own token, then its likeliest others. Rounding down never turns a doubt into 100%."""
    others = probabilities.scatter(1, tokens[:, None], -1).topk(min(MAX_CANDIDATES, probabilities.shape[1]) - 1)
    ids = torch.cat([tokens[:, None], others.indices], dim=1)
    thousandths = (1000 * probabilities.gather(1, ids)).long().tolist()
    rows = (list(zip(*row, strict=True)) for row in zip(ids.tolist(), thousandths, strict=True))
    return [row[:1] + [pair for pair in row[1:] if pair[1] >= 1000 * FAINTEST] for row in rows]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
