"""How long a training will take, from its first steps."""

import sys
from statistics import median
from time import perf_counter
from typing import Any

from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

TIMED_STEPS = 8


class Pace(TrainerCallback):
    """Times the first steps. With a `name`, it then says how long the others will take, if that is a while."""

    def __init__(self, name: str | None = None) -> None:
        self.name, self.seconds, self.last = name, list[float](), perf_counter()

    @property
    def seconds_per_step(self) -> float:
        """The median passes over a first step that loads or compiles, and over one that saves or validates."""
        return median(self.seconds)

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        if len(self.seconds) == TIMED_STEPS:
            return
        start, self.last = self.last, perf_counter()
        self.seconds.append(self.last - start)
        left = (state.max_steps - state.global_step) * self.seconds_per_step
        if self.name and len(self.seconds) == TIMED_STEPS and left >= 30 and state.is_world_process_zero:
            print(f"\nTraining {self.name} will take about {duration(left)} more.", file=sys.stderr)


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
