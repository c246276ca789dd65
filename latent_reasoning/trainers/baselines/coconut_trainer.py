"""Coconut's curriculum. Stage k swaps the first k written steps for k·c thoughts, and a last stage drops the rest."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any

import pyarrow.compute as pc
import torch
from torch.optim import Optimizer
from transformers import TrainerCallback, TrainerControl, TrainerState

from latent_reasoning.modeling.core.engine import align_left
from latent_reasoning.modeling.core.options import Natural, number
from latent_reasoning.modeling.core.prompts import tokenize_texts
from latent_reasoning.modeling.thoughts.backbone_wrapper import IGNORE
from latent_reasoning.trainers.baselines.step_trainer import Batch, StepConfig, StepTrainer

ANSWER_MARK = "#### "  # between written steps and the answer


@dataclass
class CoconutTrainingConfig(StepConfig):
    first_stage: Natural = field(
        default=1, metadata={"help": "1 suits a text-CoT checkpoint. Stage 0 first teaches the written steps."}
    )
    num_stages: Natural | None = field(
        default=None,
        metadata={
            "help": "The steps that are removed one by one, before all the rest are. By default as many as "
            "`max_thoughts` replace or, without thoughts, all but one of the longest rationale's."
        },
    )
    epochs_per_stage: Annotated[float, number(1e-6, 1e6)] | None = field(
        default=None,
        metadata={"help": "The last stage has what is left of the run. By default, all stages are equally long."},
    )

    def __post_init__(self) -> None:
        if self.load_best_model_at_end:
            raise ValueError("Coconut refuses `load_best_model_at_end`: an early stage, which writes steps, would win.")
        super().__post_init__()


class CoconutTrainer(StepTrainer):
    """Logs `stage`. The optimiser's state is reset at each, and the learning rate follows one schedule."""

    _tag_names = ["trl", "coconut"]
    _name = "Coconut"
    model_type = "coconut"
    args_class = CoconutTrainingConfig
    summary = "A Coconut model: it feeds its last hidden state back to itself a few times, and then answers in text."

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.add_callback(Curriculum(self))

    @cached_property
    def last_stage(self) -> int:
        """The one in which no step is written."""
        config = self.core_model.config
        if self.args.num_stages is not None:
            return self.args.num_stages + 1
        if config.max_thoughts:
            return math.ceil(config.max_thoughts / config.thoughts_per_step) + 1
        index = self.train_dataset.select_columns("step_index").with_format("arrow")[:]["step_index"]
        return pc.max(pc.list_flatten(index)).as_py() + 1

    def stage_at(self, step: int) -> int:
        """The stage of the update that follows `step` others. It depends on nothing else, so resuming is exact."""
        if not self.state.max_steps:  # evaluation alone
            return self.last_stage
        first = min(self.args.first_stage, self.last_stage)
        if self.args.epochs_per_stage is None:
            return (
                self.last_stage
                - (self.state.max_steps - 1 - step) * (self.last_stage - first + 1) // self.state.max_steps
            )
        return min(first + int(step / (self.args.epochs_per_stage * self._updates_per_epoch)), self.last_stage)

    def thoughts_at(self, stage: int) -> int:
        """Every row has them all, even one with fewer steps."""
        config = self.core_model.config
        return (
            config.max_thoughts
            if stage == self.last_stage
            else min(stage * config.thoughts_per_step, config.max_thoughts)
        )

    def added_length(self) -> int:
        return self.core_model.config.max_thoughts + 2 + len(self._answer_mark)

    def model_inputs(self, batch: Batch, index: int | None) -> Batch:
        stage = self.stage_at(max(self.state.global_step - (index is None), 0))
        written = (batch["step_index"] >= stage) & (stage < self.last_stage)
        mark = batch["step_ids"].new_tensor(self._answer_mark).where(written.any(1, keepdim=True), IGNORE)
        text = torch.cat([batch["step_ids"].where(written, IGNORE), mark, batch["answer_labels"]], dim=1)
        text, kept = align_left(text, text != IGNORE)
        labels = text[:, : int(kept.sum(1).max())]
        return {
            "input_ids": batch["input_ids"],
            "attention_mask": batch["attention_mask"],
            "answer_labels": labels,
            "num_thoughts": self.thoughts_at(stage),
            "counts": self.core_model.count_targets(labels),
        }

    def count_positions(self, inputs: Batch) -> int:
        rows, width = inputs["input_ids"].shape
        return rows * (width + 1 + inputs["num_thoughts"]) + inputs["answer_labels"].numel()

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        super().log({**logs, "stage": self.stage_at(max(self.state.global_step - 1, 0))}, start_time)

    @cached_property
    def _answer_mark(self) -> list[int]:
        return tokenize_texts([ANSWER_MARK], self.core_model.saved_tokenizer)[0]

    @cached_property
    def _updates_per_epoch(self) -> int:
        return math.ceil(len(self.callback_handler.train_dataloader) / self.args.gradient_accumulation_steps)


class Curriculum(TrainerCallback):
    def __init__(self, trainer: CoconutTrainer) -> None:
        self.trainer = trainer

    def on_train_begin(
        self, args: CoconutTrainingConfig, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        if (reached := self.trainer.stage_at(state.max_steps - 1)) < self.trainer.last_stage:
            raise ValueError(
                f"The run would end in stage {reached}, before the last ({self.trainer.last_stage}), with steps still "
                "written out. Train for longer, or lower `epochs_per_stage`."
            )

    def on_step_begin(
        self, args: CoconutTrainingConfig, state: TrainerState, control: TrainerControl, optimizer: Optimizer, **_: Any
    ) -> None:
        trainer, stage = self.trainer, self.trainer.stage_at(state.global_step)
        if state.global_step and stage != trainer.stage_at(state.global_step - 1):
            optimizer.state.clear()
        trainer.core_model.config.stage_thoughts = trainer.thoughts_at(stage) if stage < trainer.last_stage else None
