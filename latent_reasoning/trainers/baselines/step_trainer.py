"""What the trainers of Coconut, CODI and CoLaR share: they learn from a rationale's own tokens, with no encoder."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

import torch
from datasets import Dataset, Features, List, Value
from peft import PeftConfig
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedTokenizerBase

from latent_reasoning.data.bad_rows import REASON, drop_rows
from latent_reasoning.data.row_maps import map_uncached
from latent_reasoning.data.traces import to_traces
from latent_reasoning.evaluation.diagnosis import Trial
from latent_reasoning.hub_cards.card import ModelDescription
from latent_reasoning.modeling.core.prompts import tokenize_prompts, tokenize_texts
from latent_reasoning.modeling.thoughts.backbone_wrapper import IGNORE
from latent_reasoning.modeling.thoughts.thought_model import ThoughtModel
from latent_reasoning.trainers.common.base import BaseTrainer, TraceConfig, length_limit
from latent_reasoning.trainers.common.portable_trainer import load_model_and_tokenizer

COLUMNS = ("input_ids", "step_ids", "step_index", "answer_labels")
FEATURES = Features({**dict.fromkeys(COLUMNS, List(Value("int32"))), "length": Value("int32"), REASON: Value("string")})

Batch = dict[str, Any]


@dataclass
class StepConfig(TraceConfig):
    learning_rate: float = field(default=1e-4, metadata={"help": "Coconut's and CoLaR's, for a pretrained backbone."})


class StepTrainer(BaseTrainer):
    """Takes any data set that `load_traces` can read. A step is a line of the rationale."""

    model_type: ClassVar[str]
    args_class: ClassVar[type[StepConfig]]
    summary: ClassVar[str]

    def __init__(
        self,
        model: ThoughtModel | str,
        args: StepConfig | None = None,
        train_dataset: Dataset | None = None,
        eval_dataset: Dataset | None = None,
        processing_class: PreTrainedTokenizerBase | None = None,
        peft_config: PeftConfig | None = None,
        **kwargs: Any,
    ) -> None:
        args = self.args_class(self.model_type) if args is None else args
        core, tokenizer = load_model_and_tokenizer(model, args, processing_class)
        self.require_types(core, self.model_type, args, self.args_class)
        if not isinstance(train_dataset, Dataset):
            raise ValueError(f"Expected a `datasets.Dataset`, got {type(train_dataset).__name__}.")
        kwargs.setdefault("data_collator", collate_steps)
        super().__init__(
            core, args, tokenizer, peft_config, train_dataset=train_dataset, eval_dataset=eval_dataset, **kwargs
        )

    def step_texts(self, rationale: str, args: Any) -> list[str]:
        return [f"{line.strip()}\n" for line in rationale.splitlines() if line.strip()]

    def added_length(self) -> int:
        """The most positions that a row takes beside its prompt, steps and answer."""
        raise NotImplementedError

    def model_inputs(self, batch: Batch, index: int | None) -> Batch:
        """From what `collate_steps` gives to the model's arguments, with `counts`.

        `index` is the batch's place in the coming update, or None in evaluation. A collator could not depend on
        the update, since the data loader runs ahead.
        """
        raise NotImplementedError

    def count_positions(self, inputs: Batch) -> int:
        """How many positions, padding included, the backbone reads for these arguments."""
        raise NotImplementedError

    def count_thoughts(self, inputs: Batch) -> int:
        """How many thoughts pass through the method's own modules."""
        return len(inputs["input_ids"]) * self.core_model.config.max_thoughts

    def scores(self, traces: Dataset) -> dict[str, float]:
        model, args = self.core_model, self.args
        trial = Trial(
            model, self.processing_class, traces, args.per_device_eval_batch_size, args.checker, seed=args.seed
        )
        return {"accuracy": trial.run()[0]}

    def describe_model(self) -> ModelDescription:
        base_model = self.core_model.config.backbone_name
        return ModelDescription(self.summary, [self.model_type], base_model, self.model_settings())

    def get_batch_samples(self, epoch_iterator: Iterator, num_batches: int, device: torch.device) -> tuple[list, Any]:
        batches = (self.model_inputs(batch, index) for index, batch in enumerate(epoch_iterator))
        return super().get_batch_samples(batches, num_batches, device)

    def prediction_step(self, model: nn.Module, inputs: Batch, *args: Any, **kwargs: Any) -> Any:
        return super().prediction_step(model, self.model_inputs(inputs, None))

    def floating_point_ops(self, inputs: Batch) -> int:
        return self.count_flops(self.count_positions(inputs), self.count_thoughts(inputs))

    def _prepare_dataset(
        self, dataset: Dataset, tokenizer: PreTrainedTokenizerBase, args: StepConfig, *names: Any
    ) -> Dataset:
        if "step_index" in dataset.column_names:  # TRL's `evaluate` prepares its argument, even a prepared one
            return dataset
        traces = to_traces(dataset)
        self.note_scored(traces, args, names[-1])
        limit, added = length_limit(args, self.core_model.config), self.added_length()

        def example(prompt: list[int], steps: list[list[int]], answer: list[int]) -> Batch:
            step_ids, answer = [token for step in steps for token in step], [*answer, tokenizer.eos_token_id]
            length = len(prompt) + len(step_ids) + len(answer) + added
            reason = f"taking more than {limit} positions" if length > limit else ""
            if len(step_ids) > args.max_rationale_length:
                reason = f"a rationale of more than {args.max_rationale_length} tokens"
            index = [number for number, step in enumerate(steps) for _ in step]
            row = {"input_ids": prompt, "step_ids": step_ids, "step_index": index, "answer_labels": answer}
            return {**row, "length": length, REASON: reason}

        def tokenize(batch: dict[str, list]) -> dict[str, list]:
            steps = (tokenize_texts(self.step_texts(rationale, args), tokenizer) for rationale in batch["rationale"])
            prompts, answers = tokenize_prompts(batch["prompt"], tokenizer), tokenize_texts(batch["answer"], tokenizer)
            rows = list(map(example, prompts, steps, answers))
            return {column: [row[column] for row in rows] for column in rows[0]}

        tokenized = map_uncached(traces, tokenize, "Tokenizing", remove_columns=traces.column_names, features=FEATURES)
        return drop_rows(tokenized, f"the {names[-1]} set")


def collate_steps(rows: list[dict[str, Any]]) -> dict[str, Tensor]:
    """Right-padded: the prompts under a mask, and the rest with -100."""
    batch = {
        name: pad_sequence([torch.tensor(row[name], dtype=torch.long) for row in rows], True, IGNORE)
        for name in COLUMNS
    }
    return {**batch, "input_ids": batch["input_ids"].clamp(min=0), "attention_mask": (batch["input_ids"] >= 0).long()}
