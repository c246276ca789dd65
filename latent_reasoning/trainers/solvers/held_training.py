"""Beyond the FLM paper: how the solver trainer trains a model with a `held_time`, on its own rollouts."""

import dataclasses
import math
from dataclasses import dataclass, field
from typing import Annotated, Any

from torch import Tensor

from latent_reasoning.modeling.core.options import Share, number, whole
from latent_reasoning.tasks.puzzles.solver_data import with_data
from latent_reasoning.trainers.common.rollout_files import load_rollout_file, save_rollout_file
from latent_reasoning.trainers.solvers.solver_rollouts import SOLVED_STEPS, RolloutPool
from latent_reasoning.trainers.solvers.working_loss import require_working, working_losses

MIN_MEAN_STAY = 4  # steps, in a pool that is fed from a generator


@dataclass
class HeldOptions:
    rollout_steps: Annotated[int, whole(2)] = field(
        default=32, metadata={"help": "For a model with a `held_time`: the most steps that a puzzle is trained for."}
    )
    teacher_share: Share = field(
        default=0.25, metadata={"help": "The share of those steps whose state is made from the answer."}
    )
    teacher_pull: Share = field(
        default=0.0, metadata={"help": "How far the other steps' predictions are moved to the answer, from 0 to 1."}
    )
    working_weight: Annotated[float, number(0, 1000)] = field(
        default=0.0, metadata={"help": "The weight of a loss that teaches the carried state the task's `working`."}
    )


class HeldTraining:
    """A pool of unfinished puzzles, its losses, and its place in a checkpoint."""

    def __init__(self, solver: Any, args: Any, is_endless: bool) -> None:
        self.solver, self.args, self.puzzle = solver, args, with_data(solver.config.task)
        if args.working_weight:
            require_working(self.puzzle, solver.config)
        check = solver.are_solved if self.puzzle and not args.working_weight else None
        # A finished working must last, and only then is the answer taught.
        solved_steps = args.rollout_steps if args.working_weight else SOLVED_STEPS
        size = args.per_device_train_batch_size if is_endless else 0
        self.pool = RolloutPool(
            solver.config, args.rollout_steps, args.teacher_share, check, args.teacher_pull, solved_steps, size
        )

    @property
    def settings(self) -> dict[str, Any]:
        return {option.name: getattr(self.args, option.name) for option in dataclasses.fields(HeldOptions)}

    @property
    def new_rows_per_step(self) -> int:
        """Most puzzles stay for the next step, and generating whole batches for the pool would starve a GPU."""
        return math.ceil(self.args.train_batch_size / min(MIN_MEAN_STAY, self.args.rollout_steps))

    def losses(self, model: Any, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """The `loss` of one sampler step on the pool, and figures for the log. `model` is the solver as wrapped."""
        output = self.pool.step(model, inputs["input_ids"], inputs["labels"])
        figures = {"loss": output.loss, **self.pool.health()}
        if self.puzzle and self.args.working_weight:
            working, answer, gone_wrong = working_losses(self.solver, self.puzzle, self.pool.rows, output)
            self.pool.give_up(gone_wrong)  # what follows a mistake cannot be learnt from the state that it left
            figures |= {"loss": answer + self.args.working_weight * working, "working_loss": working}
        return figures

    def save(self, checkpoint: str) -> None:
        save_rollout_file(checkpoint, self.args, self.pool.rows)

    def load(self, checkpoint: str) -> None:
        if saved := load_rollout_file(checkpoint, self.args):
            self.pool.rows = saved.tensors


def held_training(solver: Any, args: HeldOptions, is_endless: bool) -> HeldTraining | None:
    """None for the paper's models, which refuse these options."""
    if getattr(solver.config, "held_time", None) is not None:
        return HeldTraining(solver, args, is_endless)
    for option in dataclasses.fields(HeldOptions):
        if getattr(args, option.name) != option.default:
            raise ValueError(f"`{option.name}` needs an FLM with a `held_time`.")
    return None
