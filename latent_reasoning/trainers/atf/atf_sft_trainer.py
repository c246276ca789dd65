"""Supervised training of an ATF model on a CR-VAE's registers (ATF, section 3.1)."""

import contextlib
import logging
import os
import random
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pyarrow.compute as pc
import torch
from datasets import Dataset, concatenate_datasets
from peft import PeftConfig
from torch import Tensor, nn
from transformers import PreTrainedTokenizerBase, set_seed
from transformers.integrations import is_deepspeed_zero3_enabled, is_fsdp_enabled
from transformers.trainer_utils import TrainOutput

from latent_reasoning.data.bad_rows import REASON, drop_rows
from latent_reasoning.data.row_maps import map_uncached
from latent_reasoning.data.trace_layouts import as_text
from latent_reasoning.data.traces import to_traces
from latent_reasoning.evaluation.diagnosis import Trial
from latent_reasoning.hub_cards.card import ModelDescription
from latent_reasoning.modeling.core.options import Count, Natural, Share, Weight
from latent_reasoning.modeling.core.portable import weights_digest
from latent_reasoning.modeling.core.prompts import tokenize_prompts, tokenize_texts
from latent_reasoning.modeling.core.text_options import default_max_new_tokens
from latent_reasoning.modeling.thoughts.atf.crvae_link import records_crvae
from latent_reasoning.modeling.thoughts.atf.modeling_atf import NUM_MARKERS, ATFForCausalLM
from latent_reasoning.modeling.thoughts.atf.modeling_crvae import CRVAEModel
from latent_reasoning.trainers.atf.encoding import encode_dataset
from latent_reasoning.trainers.atf.head_fit import HeadFit
from latent_reasoning.trainers.atf.reading import Lessons
from latent_reasoning.trainers.atf.thought_batches import arrow_column, first_bytes, lay_out, take_apart
from latent_reasoning.trainers.atf.warm_start import warm_start
from latent_reasoning.trainers.common.base import BaseConfig, BaseTrainer, TraceConfig, length_limit
from latent_reasoning.trainers.common.portable_trainer import load_model_and_tokenizer

logger = logging.getLogger(__name__)

SUMMARY = "An Autoregressive Thought Flow model: it thinks in a few continuous vectors, and then answers in text."
STATISTICS_ROWS = 10_000


@dataclass
class ATFSFTConfig(TraceConfig):
    REFUSED = tuple(name for name in BaseConfig.REFUSED if name != "completion_only_loss")

    completion_only_loss: bool = field(default=True, metadata={"help": "If false, the prompt is trained on too."})
    encoding_batch_size: Count = field(default=32, metadata={"help": "The most rows that the CR-VAE encodes at once."})
    encoding_cache_dir: str | None = field(
        default=None, metadata={"help": "Where registers are cached; by default, in the `datasets` cache."}
    )
    head_learning_rate: Weight | None = field(
        default=None, metadata={"help": "For the head and the other new modules; by default, `learning_rate`."}
    )
    thought_in_learning_rate: Weight | None = field(
        default=None, metadata={"help": "For the layer that embeds a thought; by default, `head_learning_rate`."}
    )
    start_at_tokens: bool = field(
        default=False,
        metadata={"help": "Starts a thought's embedding, and the guess at the next chunk, at the backbone's tokens."},
    )
    reading_steps: Natural = field(
        default=0,
        metadata={
            "help": "In this many first updates, most rows get another row's question. Only the thoughts tell the "
            "answer then, so that a backbone which can do without them learns to read them. A run that is not three "
            "times as long has none."
        },
    )
    wrong_plan_rate: Share = field(
        default=0.0,
        metadata={"help": "The share of training rows that get another row's thoughts and keep their own answer."},
    )
    head_warmup_steps: Natural = field(
        default=0,
        metadata={
            "help": "Quick steps that train the head without the backbone, before the others. They also fit the "
            "markers' logits or, with a `thought_history`, train what reads it, which is frozen after them."
        },
    )
    head_fit_share: Share = field(
        default=0.0,
        metadata={
            "help": "After the last update, the head trains alone on the backbone's states for this share of the rows. "
            "Sharded runs skip this."
        },
    )


class ATFSFTTrainer(BaseTrainer):
    """Minimises Eq. 5 plus the stop loss, and logs `text_loss`, `thought_loss` and `stop_loss`.

    Evaluation also logs the `accuracy`, and that given the gold thoughts as `answer_from_gold`.

    Args:
        crvae: A `CRVAEModel`, its folder or its Hub id; by default the one that the model records. It encodes any
            data set that has no `registers` column yet, and is recorded in the checkpoint. A model with
            `max_thoughts=0`, the baseline that answers at once, needs none.
    """

    _tag_names = ["trl", "atf"]
    _name = "ATF SFT"

    def __init__(
        self,
        model: ATFForCausalLM | str,
        args: ATFSFTConfig | None = None,
        train_dataset: Dataset | None = None,
        eval_dataset: Dataset | None = None,
        processing_class: PreTrainedTokenizerBase | None = None,
        peft_config: PeftConfig | None = None,
        crvae: CRVAEModel | str | os.PathLike | None = None,
        **kwargs: Any,
    ) -> None:
        args = ATFSFTConfig("atf") if args is None else args
        atf, tokenizer = load_model_and_tokenizer(model, args, processing_class)
        self.require_types(atf, "atf", args, ATFSFTConfig)
        self.core_model = atf
        if crvae is not None:
            _replace_crvae(atf, crvae)
        self.thinks = atf.config.max_thoughts > 0
        if args.head_warmup_steps and self.thinks and atf.config.next_chunk_bytes and not atf.config.thought_history:
            raise ValueError("`head_warmup_steps` trains without the backbone, so a guess needs a `thought_history`.")
        if (args.reading_steps or args.wrong_plan_rate) and self.thinks and atf.config.next_chunk_bytes:
            raise ValueError("`reading_steps` and `wrong_plan_rate` would teach `next_chunk_bytes` other rows' text.")
        if (args.reading_steps or args.wrong_plan_rate) and kwargs.get("data_collator"):
            raise ValueError("`reading_steps` and `wrong_plan_rate` remake batches, so take no `data_collator`.")
        train_dataset = self._with_registers(train_dataset, args)
        if atf.config.crvae_mean is None and self.thinks:  # a trained model keeps its own scale
            atf.config.crvae_mean, atf.config.crvae_scale = register_statistics(train_dataset)
        kwargs.setdefault("data_collator", partial(collate_thoughts, atf, args.completion_only_loss))
        super().__init__(
            atf, args, tokenizer, peft_config, train_dataset=train_dataset, eval_dataset=eval_dataset, **kwargs
        )
        if args.head_fit_share and self.thinks and not (self.is_fsdp_enabled or self.is_deepspeed_enabled):
            self.add_callback(HeadFit(atf, self.train_dataset))

    def train(self, resume_from_checkpoint: str | bool | None = None, **kwargs: Any) -> TrainOutput:
        if self.thinks and not resume_from_checkpoint:
            set_seed(self.args.seed)  # every process starts its own copy, and they must agree
            warm_start(self.core_model, self.processing_class, self.train_dataset, self.args, self.data_collator)
        return super().train(resume_from_checkpoint, **kwargs)

    def get_batch_samples(self, epoch_iterator: Any, num_batches: int, device: torch.device) -> tuple[list, Any]:
        return super().get_batch_samples(map(self._for_reading, epoch_iterator), num_batches, device)

    def create_optimizer(self, *args: Any, **kwargs: Any) -> torch.optim.Optimizer:
        is_new, model = self.optimizer is None, self.core_model
        if self.args.head_warmup_steps and model.config.thought_history:
            model.next_chunk.from_history.requires_grad_(False)  # batches this small would only make it forget
        optimizer = super().create_optimizer(*args, **kwargs)
        if is_new and self.args.head_learning_rate is not None:
            own = nn.ModuleList(map(model.get_submodule, model.own_modules))
            for group in _take_weights(optimizer, own):
                optimizer.add_param_group(group | {"lr": self.args.head_learning_rate})
        if is_new and self.args.thought_in_learning_rate is not None:
            for group in _take_weights(optimizer, model.thought_in):
                if group["params"]:  # FSDP2 loads only one empty group, and there may be one already
                    optimizer.add_param_group(group | {"lr": self.args.thought_in_learning_rate})
        return optimizer

    def floating_point_ops(self, inputs: dict[str, Tensor]) -> int:
        config = self.core_model.config
        times = config.num_flow_times if config.has_flow_head else 1
        return self.count_flops(inputs["input_ids"].numel(), int(inputs["thought_mask"].sum()), thought_head=times)

    def scores(self, traces: Dataset) -> dict[str, float]:
        model, args = self.core_model, self.args
        trial = Trial(
            model, self.processing_class, traces, args.per_device_eval_batch_size, args.checker, seed=args.seed
        )
        gold = [torch.tensor(row).view(-1, model.config.latent_dim) for row in traces["registers"][:]]
        return {"accuracy": trial.run()[0], **({"answer_from_gold": trial.run(given=gold)[0]} if self.thinks else {})}

    def describe_model(self) -> ModelDescription:
        base_model = self.core_model.config.backbone_name
        return ModelDescription(SUMMARY, ["atf"], base_model, self.model_settings())

    def _for_reading(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        model, args, step = self.core_model, self.args, self.state.global_step
        is_early = step < args.reading_steps <= self.state.max_steps / 3
        if not (self.thinks and (is_early or args.wrong_plan_rate)):
            return batch
        rows = take_apart(model.config, batch)
        # A resumed run fetches its first batch before it restores the global generators.
        rng = random.Random(f"{args.seed} {step} {rows[0][0]}")
        lessons = Lessons(model.config, length_limit(args, model.config), not args.completion_only_loss, rng)
        if is_early:
            new = lessons.with_other_questions(rows, self.train_dataset["prompt_ids"], self._is_told)
        else:
            new = lessons.with_other_plans(rows, self.train_dataset["registers"], args.wrong_plan_rate)
        return {**batch, **new, "counts": model.count_targets(new["labels"], new["thought_mask"])}

    def _is_told(self, token: int) -> bool:
        hides_numbers = records_crvae(self.core_model.config) and self.core_model.get_crvae().config.hide_numbers
        return not (hides_numbers and any(map(str.isdigit, self.processing_class.decode([token]))))

    def _with_registers(self, dataset: Dataset | None, args: ATFSFTConfig) -> Dataset:
        config = self.core_model.config
        if not isinstance(dataset, Dataset):
            raise ValueError(f"Expected a `datasets.Dataset`, got {type(dataset).__name__}.")
        if config.max_thoughts == 0:
            traces = dataset.remove_columns("registers") if "registers" in dataset.column_names else to_traces(dataset)
            return traces.add_column("registers", [[]] * len(traces))
        if "registers" in dataset.column_names:
            _check_encoded(dataset, config.latent_dim)
            return dataset
        if not records_crvae(self.core_model.config):
            raise ValueError("The data set has no `registers` column, so the trainer needs a `crvae` to encode it.")
        if is_fsdp_enabled() or is_deepspeed_zero3_enabled():  # then `from_pretrained` gives no process whole weights
            raise ValueError(
                "Each process needs the whole CR-VAE to encode the data. Turn off `fsdp_cpu_ram_efficient_loading` "
                "or `zero3_init_flag`, or pass data from `encode_dataset`."
            )
        crvae = self.core_model.get_crvae()
        home = crvae.device
        encoded = encode_dataset(
            dataset,
            crvae.to(args.device),
            batch_size=args.encoding_batch_size,
            max_rationale_length=args.max_rationale_length,
            cache_dir=args.encoding_cache_dir,
            autocast_dtype=torch.bfloat16 if args.bf16 else torch.float16 if args.fp16 else None,
        )
        crvae.to(home)
        return encoded

    def _prepare_dataset(
        self, dataset: Dataset, tokenizer: PreTrainedTokenizerBase, args: ATFSFTConfig, *names: Any
    ) -> Dataset:
        if "answer_ids" in dataset.column_names:  # TRL's `evaluate` prepares its argument, even a prepared one
            return dataset
        config = self.core_model.config
        needs_chunks = self.thinks and (config.next_chunk_bytes or args.start_at_tokens)
        texts = ["prompt", "answer", *(["rationale"] if needs_chunks else [])]
        encoded = self._with_registers(dataset, args).select_columns([*texts, "registers"])
        self.note_scored(encoded, args, names[-1])
        limit = length_limit(args, self.core_model.config)

        def tokenize(batch: dict[str, list]) -> dict[str, list]:
            prompts = tokenize_prompts(batch["prompt"], tokenizer)
            answers = tokenize_texts([as_text(answer) for answer in batch["answer"]], tokenizer)
            answers = [[*answer, tokenizer.eos_token_id] for answer in answers]
            rows = zip(prompts, answers, batch["num_thoughts"], strict=True)
            lengths = [NUM_MARKERS + len(prompt) + len(answer) + count for prompt, answer, count in rows]
            reasons = [f"taking more than {limit} positions" if length > limit else "" for length in lengths]
            chunks = {"chunks": self.core_model.get_crvae().chunk_texts(batch["rationale"])} if needs_chunks else {}
            return {"prompt_ids": prompts, "answer_ids": answers, "length": lengths, REASON: reasons, **chunks}

        # The registers stay out of the map, which would turn each of their numbers into a Python object.
        counts = pc.list_value_length(arrow_column(encoded, "registers")).to_pylist()
        inputs = encoded.select_columns(texts).add_column("num_thoughts", counts)
        tokenized = map_uncached(inputs, tokenize, "Tokenizing", remove_columns=texts)
        tokenized = concatenate_datasets([tokenized, encoded.select_columns("registers")], axis=1)
        rows = drop_rows(tokenized, f"the {names[-1]} set")
        self._warn_of_small_budgets(rows)
        return rows

    def _warn_of_small_budgets(self, rows: Dataset) -> None:
        """A model would be cut off at inference before it reached the lengths that it was trained on."""
        model = self.core_model
        for column, option, budget in (
            ("registers", "max_thoughts", model.config.max_thoughts),
            ("answer_ids", "max_new_tokens", default_max_new_tokens(model.generation_config)),
        ):
            longest = pc.max(pc.list_value_length(arrow_column(rows, column))).as_py()
            if longest > budget:
                logger.warning("The data needs `%s` up to %d, but the model's default is %d.", option, longest, budget)


def collate_thoughts(model: ATFForCausalLM, completion_only: bool, rows: list[dict[str, Any]]) -> dict[str, Tensor]:
    config = model.config
    registers = [torch.tensor(row["registers"]).float().view(-1, config.latent_dim) for row in rows]
    parts = [(row["prompt_ids"], thoughts, row["answer_ids"]) for row, thoughts in zip(rows, registers, strict=True)]
    batch = lay_out(config, parts, label_prompts=not completion_only)
    if config.next_chunk_bytes:
        texts = [text for row in rows for text in row.get("chunks", [])]
        batch["chunk_bytes"] = first_bytes(texts, config.next_chunk_bytes).long()
    return {**batch, "counts": model.count_targets(batch["labels"], batch["thought_mask"])}


def register_statistics(encoded: Dataset) -> tuple[list[float], float]:
    """The mean of each dimension, and one scale for all: scaled apart, unused dimensions would become loud noise."""
    sample = encoded.select(range(0, len(encoded), max(1, len(encoded) // STATISTICS_ROWS)))
    registers = np.array([register for row in sample["registers"][:] for register in row], dtype=np.float64)
    if len(registers) == 0:
        raise ValueError("No row has any registers. To train without thoughts, set `max_thoughts=0`.")
    return registers.mean(0).tolist(), float(np.sqrt(registers.var(0).mean())) or 1.0


def _take_weights(optimizer: torch.optim.Optimizer, module: nn.Module) -> list[dict[str, Any]]:
    """Takes the module's weights out of each of the optimiser's groups, and returns them with that group's options."""
    own, taken = set(module.parameters()), []
    for group in optimizer.param_groups:
        taken.append({**group, "params": [weight for weight in group["params"] if weight in own]})
        group["params"] = [weight for weight in group["params"] if weight not in own]
    return taken


def _replace_crvae(model: ATFForCausalLM, crvae: CRVAEModel | str | os.PathLike) -> None:
    """Another CR-VAE's registers have a mean and a scale of their own."""
    config, earlier = model.config, None
    if config.crvae_mean is not None:
        with contextlib.suppress(ValueError, OSError):  # none is recorded or it is lost, so this one stands for it
            earlier = weights_digest(model.get_crvae())
    model.set_crvae(crvae)
    if earlier is not None and earlier != weights_digest(model.get_crvae()):
        config.crvae_mean = None


def _check_encoded(dataset: Dataset, latent_dim: int) -> None:
    if missing := [column for column in ("prompt", "answer") if column not in dataset.column_names]:
        raise ValueError(f"A data set with `registers` also needs the column `{missing[0]}`.")
    sizes = {len(register) for row in dataset[:100]["registers"] for register in row}
    if wrong := sizes - {latent_dim}:
        raise ValueError(f"The data's registers have size {min(wrong)}, but the model's `latent_dim` is {latent_dim}.")
