"""Validation that says how well a stage works, beside its losses."""

from dataclasses import dataclass, field

from latent_reasoning.modeling.core.options import Natural
from latent_reasoning.tasks.grading.checkers import load_checker


@dataclass
class ScoringOptions:
    num_scored_rows: Natural = field(
        default=100,
        metadata={"help": "Validation rows that each evaluation decodes or answers in full. Sharded runs skip this."},
    )
    checker: str | None = field(
        default=None,
        metadata={"help": "What judges validation answers: `file.py:function`, a built-in task's name, or `math`."},
    )

    def __post_init__(self) -> None:
        load_checker(self.checker)
        super().__post_init__()  # type: ignore[misc]
