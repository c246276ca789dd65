"""Trains any of the sequence solvers, as the FLM paper does. A model with a `held_time` adds held_training.py."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from accelerate.utils import DynamoBackend
from datasets import Dataset
from safetensors.torch import load_file, load_model, save_model
from torch import Tensor
from torch.distributed.checkpoint.state_dict import StateDictOptions, set_model_state_dict
from torch.distributed.fsdp import MixedPrecisionPolicy, StateDictType
from torch.utils.data import DataLoader
from transformers import PreTrainedTokenizerBase
from transformers.utils import SAFE_WEIGHTS_NAME

from latent_reasoning.hub_cards.card import ModelDescription, public_name
from latent_reasoning.hub_cards.solver_card import describe_solver
from latent_reasoning.modeling.core.options import Share
from latent_reasoning.modeling.solvers.backbones.looped_backbone import LoopedBackbone
from latent_reasoning.modeling.solvers.solver_tokenizer import EOS_ID, PAD_ID, list_tokens
from latent_reasoning.tasks.puzzles.solver_data import with_data
from latent_reasoning.trainers.common.base import BaseConfig, BaseTrainer
from latent_reasoning.trainers.common.mixed_optimizer import HIDDEN
from latent_reasoning.trainers.common.portable_trainer import load_model_and_tokenizer
from latent_reasoning.trainers.common.sharded_sampling import WholeCopy
from latent_reasoning.trainers.solvers.ema import WeightAverage
from latent_reasoning.trainers.solvers.endless_examples import EndlessExamples
from latent_reasoning.trainers.solvers.held_training import HeldOptions, held_training
from latent_reasoning.trainers.solvers.solver_batches import SolverCollator, prepare_examples, training_row

TRAINED_WEIGHTS_NAME = "trained_weights.safetensors"


@dataclass
class SequenceSolvingConfig(HeldOptions, BaseConfig):
    """The defaults are the FLM paper's for mazes (Table 6), apart from the batch size and the number of epochs."""

    REFUSED = (*BaseConfig.REFUSED, "deepspeed", "max_length")

    learning_rate: float = field(default=4e-4, metadata={"help": "The peak learning rate."})
    lr_scheduler_type: str = field(
        default="cosine_with_min_lr", metadata={"help": "By default a cosine decay to a hundredth of the peak."}
    )
    warmup_steps: float = field(default=125, metadata={"help": "Steps of linear warm-up."})
    adam_beta2: float = field(default=0.95, metadata={"help": "AdamW's β₂."})
    weight_decay: float = field(default=0.01, metadata={"help": "AdamW's weight decay."})
    ema_decay: Share = field(
        default=0.9999, metadata={"help": "Decay of the weight average that is evaluated and saved; 0 turns it off."}
    )
    augment: bool = field(default=False, metadata={"help": "Show each puzzle under a random symmetry."})

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lr_scheduler_type == "cosine_with_min_lr" and not self.lr_scheduler_kwargs:  # type: ignore[has-type]
            self.lr_scheduler_kwargs = {"min_lr_rate": 0.01}


class SequenceSolvingTrainer(BaseTrainer):
    """Trains a solver, or the one at a path, on a data set with the columns `input` and `output`.

    Evaluation and every save use the averaged weights, and the model holds them once `train` returns. Evaluation
    reports `exact_match` and, by the task's checker, `solved`, with the model's default sampling options.

    With `endless`, a generator such as `countdown3,4,5`, it trains on ever new puzzles for `max_steps`, and
    `train_dataset` only sets the lengths. `dataloader_num_workers` processes make them.
    """

    compiles_layers = False  # its batches have one shape

    def __init__(
        self,
        model: Any,
        args: SequenceSolvingConfig | None = None,
        train_dataset: Dataset | None = None,
        eval_dataset: Dataset | dict[str, Dataset] | None = None,
        processing_class: PreTrainedTokenizerBase | None = None,
        *,
        endless: str | None = None,
        **kwargs: Any,
    ) -> None:
        args = args or SequenceSolvingConfig()
        if not isinstance(args, SequenceSolvingConfig):
            raise ValueError(f"`args` must be a SequenceSolvingConfig, got {type(args).__name__}.")
        self.refuse_arguments(kwargs, ("peft_config", "data_collator"))
        model, tokenizer = load_model_and_tokenizer(model, args, processing_class)
        if not hasattr(model, "samplers"):
            raise ValueError(f"{type(model).__name__} is not a sequence solver.")
        if sorted(vocabulary := tokenizer.get_vocab(), key=vocabulary.get) != list_tokens(model.config.characters):
            raise ValueError("The tokenizer differs from the model's `characters`. Leave `processing_class` out.")
        model.sampling_options()  # a bad default is better found now than at the first evaluation
        self.puzzle = with_data(model.config.task)
        if args.augment and not (self.puzzle and self.puzzle.defines("symmetry", "augment")):
            raise ValueError("`augment` needs a `task` that has a `symmetry`.")
        if args.augment and getattr(model.config, "has_trace", False):
            raise ValueError("`augment` needs a model that writes no trace.")
        if model.config.backbone == "geometric" and (args.activation_checkpointing or args.gradient_checkpointing):
            raise ValueError("The `geometric` backbone has no `activation_checkpointing`: lower `num_training_loops`.")
        if args.muon and not any(HIDDEN.search(name) for name, _ in model.named_parameters()):
            raise ValueError(
                "`muon` trains the matrices in a backbone's `layers` or `blocks`, and this one has neither."
            )
        if endless and (args.max_steps < 1 or (model.config.puzzle and model.config.puzzle.defines("lay_out"))):
            raise ValueError("`endless` needs `max_steps`, and a task without `lay_out`.")
        self.solver = self._sampler = model
        self.started_from = model.name_or_path
        self.held = held_training(model, args, bool(endless))
        self.average = WeightAverage(model, args.ema_decay)
        self._scores: dict[str, list[Tensor]] = {}
        data = {"train_dataset": train_dataset, "eval_dataset": eval_dataset}
        super().__init__(model, args, tokenizer, data_collator=SolverCollator(model.config), **data, **kwargs)
        if args.torch_compile:
            self.data_collator.keep_shape(self.train_dataset)
        if isinstance(model.backbone, LoopedBackbone):  # `_compiling` compiles its layers in place of the whole
            self.accelerator.state.dynamo_plugin.backend = DynamoBackend.NO
        self.endless = None if endless is None else self._endless_rows(endless)
        if self.is_deepspeed_enabled or (self.is_fsdp_enabled and not self.accelerator.is_fsdp2):
            raise ValueError("SequenceSolvingTrainer does not support DeepSpeed or FSDP1: use DDP or FSDP2.")
        self._whole = WholeCopy(model, None) if self.is_fsdp_enabled else None
        if self.is_fsdp_enabled:
            plugin = self.accelerator.state.fsdp_plugin
            if plugin.state_dict_type != StateDictType.FULL_STATE_DICT:  # the Trainer would save no model at all
                raise ValueError("A solver is saved whole: set FSDP's `state_dict_type` to FULL_STATE_DICT.")
            plugin.mixed_precision_policy = MixedPrecisionPolicy()  # autocast sets the precision, as on one process
        self.callback_handler.callbacks.insert(0, self.average)  # so that other callbacks see the finished model

    def _prepare_dataset(
        self, dataset: Any, processing_class: Any, args: Any, packing: Any, formatting_func: Any, dataset_name: str
    ) -> Dataset:
        return prepare_examples(dataset, self.solver, f"The {dataset_name} data")

    def _endless_rows(self, source: str) -> DataLoader:
        args = self.args
        size = self.held.new_rows_per_step if self.held else args.train_batch_size
        count = size * args.max_steps * args.gradient_accumulation_steps * args.world_size
        tables = self.eval_dataset.values() if isinstance(self.eval_dataset, dict) else [self.eval_dataset]
        evaluated = (text for table in tables if table is not None for text in table[:]["input"])
        seed = args.seed if args.data_seed is None else args.data_seed
        rows = EndlessExamples(source, self.solver, seed, count, evaluated)
        return DataLoader(rows, size, collate_fn=self.data_collator, num_workers=args.dataloader_num_workers)

    def get_train_dataloader(self) -> DataLoader:
        return super().get_train_dataloader() if self.endless is None else self.accelerator.prepare(self.endless)

    def evaluation_loop(self, *args: Any, metric_key_prefix: str = "eval", **kwargs: Any) -> Any:
        self._scores = {}
        # Each process's puzzles settle in their own time, so it samples from a whole copy of a sharded model.
        sampler = self._whole.gathered(self.args.device) if self._whole else nullcontext(self.solver)
        with self.average.applied(), sampler as self._sampler:
            output = super().evaluation_loop(*args, metric_key_prefix=metric_key_prefix, **kwargs)
        for name, rows in self._scores.items():
            output.metrics[f"{metric_key_prefix}_{name}"] = fmean(torch.cat(rows).tolist())
        return output

    def prediction_step(self, model: Any, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        inputs = self._prepare_inputs(inputs)
        answers = self._answers(inputs)
        after_end = (inputs["answers"] == EOS_ID).cumsum(dim=1) > 1
        scores = {"exact_match": ((answers == inputs["answers"]) | after_end).all(dim=1)}
        if self.puzzle:
            scores["solved"] = self.solver.are_solved(inputs["input_ids"], answers)
        for name, rows in scores.items():
            self._scores.setdefault(name, []).append(self.gather_function(rows))
        return super().prediction_step(model, inputs, *args, **kwargs)

    def _answers(self, inputs: dict[str, Tensor]) -> Tensor:
        """Answers of one length are generated together."""
        ids, answers = inputs["input_ids"], torch.full_like(inputs["answers"], EOS_ID)
        lengths = ids.new_tensor([self.solver.answer_length_of(row[row != PAD_ID].tolist()) for row in ids.cpu()])
        for length in lengths.unique().tolist():
            answers[lengths == length, :length] = self._sampler.generate(ids[lengths == length], seed=self.args.seed)
        return answers

    def compute_loss(self, model: Any, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        if self.args.augment and self.model.training:
            inputs = self._prepare_inputs(self._augmented(inputs))
        inputs = {name: value for name, value in inputs.items() if name != "answers"}
        with self._compiling():
            if not (self.held and self.model.training):
                return super().compute_loss(model, inputs, *args, **kwargs)
            losses = self.held.losses(model, inputs)
        self._record_losses(losses)
        return losses["loss"]

    def _compiling(self) -> AbstractContextManager:
        if not self.args.torch_compile:
            return nullcontext()
        if not self.model.training or (self.held and not self.held.pool.is_full):
            return torch.compiler.set_stance("force_eager")  # a graph of their own would cost more than it saves
        if isinstance(backbone := self.solver.backbone, LoopedBackbone):
            return backbone.running_by(self._compiled_layer)
        return nullcontext()

    @cached_property
    def _compiled_layer(self) -> Callable[..., Tensor]:
        forward = type(self.solver.backbone.layers[0]).forward
        return torch.compile(forward, backend=self.args.torch_compile_backend, mode=self.args.torch_compile_mode)

    def _augmented(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """Not in the collator, whose noise a resumed run would not repeat."""
        assert self.puzzle is not None
        rows = zip(batch["input_ids"].tolist(), batch["answers"].tolist(), strict=True)
        examples = [(self.solver.read_prompt(prompt)[0], self.solver.answer_text(ids)) for prompt, ids in rows]
        return self.data_collator([training_row(self.puzzle, *pair, False) for pair in self.puzzle.augment(examples)])

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        with self.average.applied():
            super().save_model(output_dir, _internal_call)

    def _save_optimizer_and_scheduler(self, output_dir: str) -> None:
        """A checkpoint's model is the average, so resuming also needs the weights that the optimiser works on."""
        super()._save_optimizer_and_scheduler(output_dir)
        if self.args.should_save and not self.is_fsdp_enabled:  # FSDP's own files have them
            save_model(self.solver, str(Path(output_dir, TRAINED_WEIGHTS_NAME)))
        if self.held:
            self.held.save(output_dir)

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: Any = None) -> None:
        if self.is_fsdp_enabled:
            self._load_sharded_average(resume_from_checkpoint)
        if not (self.is_fsdp_enabled and self.args.save_only_model):
            super()._load_from_checkpoint(resume_from_checkpoint, model)
        if not self.is_fsdp_enabled:
            self.average.start_from_model()
            if not self.args.save_only_model:
                load_model(self.solver, Path(resume_from_checkpoint, TRAINED_WEIGHTS_NAME))
        if self.held:
            self.held.load(resume_from_checkpoint)

    def _load_best_model(self) -> None:
        if self.is_fsdp_enabled:
            self._load_sharded_average(self.state.best_model_checkpoint)
        else:
            super()._load_best_model()
            self.average.start_from_model()

    def _load_sharded_average(self, checkpoint: str) -> None:
        """The Trainer would read FSDP's own files, which hold the trained weights."""
        weights: dict[str, Any] = load_file(Path(checkpoint, SAFE_WEIGHTS_NAME))
        set_model_state_dict(self.solver, weights, options=StateDictOptions(full_state_dict=True))
        self.average.start_from_model()

    def describe_model(self) -> ModelDescription:
        settings = {name: getattr(self.args, name) for name in ("ema_decay", "muon", "augment")}
        settings |= self.held.settings if self.held else {}
        if self.endless is not None:
            settings["rows"] = "endless"
        if self.started_from:
            settings["trained_further_from"] = public_name(self.started_from)
        return describe_solver(self.solver, settings)
