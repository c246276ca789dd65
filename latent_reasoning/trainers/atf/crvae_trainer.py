"""Trains a CR-VAE on written rationales (ATF, section 3.4)."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from datasets import Dataset
from peft import PeftConfig
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from latent_reasoning.data.bad_rows import drop_rows
from latent_reasoning.data.traces import to_traces
from latent_reasoning.evaluation.codec_scores import codec_scores
from latent_reasoning.hub_cards.card import ModelDescription
from latent_reasoning.modeling.core.options import number, require_int
from latent_reasoning.modeling.thoughts.atf.modeling_crvae import (
    PADDING,
    PROMPT,
    CRVAEModel,
    count_targets,
    pad_examples,
)
from latent_reasoning.trainers.atf.encoding import tokenize_rationales
from latent_reasoning.trainers.common.base import BaseTrainer, TraceConfig, length_limit
from latent_reasoning.trainers.common.portable_trainer import load_model_and_tokenizer

SUMMARY = (
    "A Causal-Register VAE. It turns a written rationale into a few vectors, the thoughts that an Autoregressive "
    "Thought Flow model learns from, and turns such vectors back into text. It does not answer questions."
)
SNIPPET = """\
from transformers import AutoModel, AutoTokenizer

model_id = {model_id}
crvae = AutoModel.from_pretrained(model_id, trust_remote_code=True)
tokenizer = AutoTokenizer.from_pretrained(model_id, trust_remote_code=True)
registers = crvae.encode([{example}], ["2 + 3 = 5"], tokenizer)
print(tokenizer.batch_decode(crvae.decode(registers), skip_special_tokens=True))"""


@dataclass
class CRVAETrainingConfig(TraceConfig):
    learning_rate: float = field(default=3e-5, metadata={"help": "The paper's, for a pretrained backbone."})
    initial_registers_per_chunk: int | None = field(
        default=None,
        metadata={"help": "Starts a compression curriculum, which halves this number down to the model's own."},
    )
    curriculum_fraction: Annotated[float, number(0, 0.99)] = field(
        default=0.5, metadata={"help": "The share of training spent before the final compression is reached."}
    )


class CRVAETrainer(BaseTrainer):
    """Takes any data set that `load_traces` can read. Evaluation also logs the `codec_scores`."""

    _tag_names = ["trl", "cr-vae"]
    _name = "CR-VAE"

    def __init__(
        self,
        model: CRVAEModel | str,
        args: CRVAETrainingConfig | None = None,
        train_dataset: Dataset | None = None,
        eval_dataset: Dataset | None = None,
        processing_class: PreTrainedTokenizerBase | None = None,
        peft_config: PeftConfig | None = None,
        **kwargs: Any,
    ) -> None:
        args = CRVAETrainingConfig("crvae") if args is None else args
        crvae, tokenizer = load_model_and_tokenizer(model, args, processing_class)
        self.require_types(crvae, "crvae", args, CRVAETrainingConfig)
        self.stages = curriculum_stages(args.initial_registers_per_chunk, crvae.config.registers_per_chunk)
        kwargs.setdefault("data_collator", collate_rationales)
        super().__init__(
            crvae, args, tokenizer, peft_config, train_dataset=train_dataset, eval_dataset=eval_dataset, **kwargs
        )

    def _prepare_dataset(
        self, dataset: Dataset, tokenizer: PreTrainedTokenizerBase, args: CRVAETrainingConfig, *names: Any
    ) -> Dataset:
        if "chunk_index" in dataset.column_names:  # TRL's `evaluate` prepares its argument, even a prepared one
            return dataset
        traces = to_traces(dataset, name=f"the {names[-1]} set")
        limits = args.max_rationale_length, length_limit(args, self.core_model.config), self.stages[0]
        tokenized = tokenize_rationales(traces, self.core_model, tokenizer, *limits)
        rows = drop_rows(tokenized, f"the {names[-1]} set")
        self.note_scored(rows.select_columns(["prompt", "rationale", "answer"]), args, names[-1])
        return rows.select_columns(["input_ids", "chunk_index", "length"])

    def scores(self, traces: Dataset) -> dict[str, float]:
        return codec_scores(self.core_model, traces, self.args.per_device_eval_batch_size, self.args.seed)

    def compute_loss(self, model: Any, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        if self.model.training:
            self._metrics["train"]["registers_per_chunk"] = [self._registers_per_chunk]
            inputs = {**inputs, "registers_per_chunk": self._registers_per_chunk}
        return super().compute_loss(model, inputs, *args, **kwargs)

    def floating_point_ops(self, inputs: dict[str, Tensor]) -> int:
        """The backbone reads each row twice: to encode it, and without the prompt to decode it."""
        index = inputs["chunk_index"]
        registers = index.amax(1) * self._registers_per_chunk
        widths = ((read.sum(1) + registers).max() for read in (index != PADDING, index > PROMPT))
        return self.count_flops(len(index) * int(sum(widths)), int(registers.sum()))

    def describe_model(self) -> ModelDescription:
        settings = {**self.model_settings(), "curriculum": self.stages}
        base_model = self.core_model.config.backbone_name
        return ModelDescription(SUMMARY, ["cr-vae"], base_model, settings, SNIPPET)

    @property
    def _registers_per_chunk(self) -> int:
        """A function of the step alone, so a resumed run is at the right stage."""
        progress = self.state.global_step / max(self.state.max_steps * self.args.curriculum_fraction, 1e-9)
        return self.stages[int(min(progress, 1) * (len(self.stages) - 1))]


def curriculum_stages(initial: int | None, final: int) -> list[int]:
    """Registers per chunk at each stage: 256 to 4 on 512-token chunks is the paper's 2:1 to 128:1."""
    stages = [final if initial is None else initial]
    require_int("initial_registers_per_chunk", stages[0], final)
    while stages[-1] > final:
        stages.append(max(stages[-1] // 2, final))
    return stages


def collate_rationales(rows: list[dict[str, Any]]) -> dict[str, Tensor]:
    batch = pad_examples([row["input_ids"] for row in rows], [row["chunk_index"] for row in rows])
    return {**batch, "counts": count_targets(batch["chunk_index"])}
