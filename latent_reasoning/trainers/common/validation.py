"""Validation that says how well a stage works, beside its losses."""

import logging
from dataclasses import dataclass, field
from typing import Any

from datasets import Dataset
from transformers import Trainer
from transformers.trainer_utils import EvalLoopOutput

from latent_reasoning.modeling.core.options import require_int
from latent_reasoning.tasks.grading.checkers import load_checker

logger = logging.getLogger(__name__)


@dataclass
class ScoringOptions:
    num_scored_rows: int = field(
        default=100,
        metadata={"help": "Validation rows that each evaluation decodes or answers in full. Sharded runs skip this."},
    )
    checker: str | None = field(
        default=None,
        metadata={"help": "What judges validation answers: `file.py:function`, a built-in task's name, or `math`."},
    )

    def __post_init__(self) -> None:
        load_checker(self.checker)
        require_int("num_scored_rows", self.num_scored_rows, 0)
        super().__post_init__()  # type: ignore[misc]


class ScoringTrainer(Trainer):
    """Put before a TRL trainer. A subclass gives `scores`, and calls `note_scored` on each data set it prepares."""

    scored_traces: Dataset | None = None

    def scores(self, traces: Dataset) -> dict[str, float]:
        raise NotImplementedError

    def note_scored(self, traces: Dataset, args: ScoringOptions, name: str) -> None:
        if name != "train":
            self.scored_traces = traces.select(range(min(len(traces), args.num_scored_rows)))

    def evaluation_loop(self, *args: Any, metric_key_prefix: str = "eval", **kwargs: Any) -> EvalLoopOutput:
        output = super().evaluation_loop(*args, metric_key_prefix=metric_key_prefix, **kwargs)
        if self.scored_traces and not (self.is_fsdp_enabled or self.is_deepspeed_enabled):
            try:
                with self.accelerator.autocast():
                    scores = self.scores(self.scored_traces)
            except ValueError as error:  # such as a row that fits in training, but not with the budgets of inference
                logger.warning("The validation rows were not scored. %s", error)
            else:
                output.metrics.update({f"{metric_key_prefix}_{name}": score for name, score in scores.items()})
        return output
