"""The written chain of thought: TRL's own loss, on a plain causal LM that writes `<think>rationale</think>answer`."""

from functools import partial
from typing import Any

from datasets import Dataset
from peft import PeftConfig
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase
from trl import SFTTrainer

from latent_reasoning.data.bad_rows import REASON, drop_rows
from latent_reasoning.data.row_maps import map_uncached
from latent_reasoning.data.tokenizer import far_too_long
from latent_reasoning.hub_cards.card import ModelDescription
from latent_reasoning.modeling.core.prompts import (
    THINK_TAGS,
    fix_prompt_format,
    last_think_tag,
    tokenize_prompts,
    tokenize_texts,
)
from latent_reasoning.modeling.thoughts.backbone_wrapper import IGNORE, BackboneWrapper
from latent_reasoning.modeling.thoughts.markers import fit_embeddings
from latent_reasoning.modeling.thoughts.packing import plan_packing
from latent_reasoning.trainers.atf.atf_sft_trainer import ATFSFTConfig
from latent_reasoning.trainers.common.base import length_limit
from latent_reasoning.trainers.common.portable_trainer import PortableTrainer, choose_attention

SUMMARY = "A causal language model that writes its working between `<think>` tags, and then its answer."
SNIPPET = """\
from transformers import pipeline

model_id = {model_id}
pipe = pipeline("text-generation", model=model_id)
print(pipe([{{"role": "user", "content": {example}}}])[0]["generated_text"][-1]["content"])"""


class TextTrainer(PortableTrainer, SFTTrainer):
    """Trains the backbone of `twin`, an untrained thought model, so that both start from the very same weights."""

    _tag_names = ["trl", "sft"]

    def __init__(
        self,
        twin: BackboneWrapper,
        args: ATFSFTConfig,
        train_dataset: Dataset,
        eval_dataset: Dataset | None = None,
        peft_config: PeftConfig | None = None,
    ) -> None:
        if peft_config is not None and not args.merge_adapter:
            raise ValueError("`text_cot` saves a plain causal LM, so it needs `merge_adapter: true`.")
        choose_attention(twin, args)  # the bare backbone does not know the rule
        model, tokenizer, self.backbone_name = twin.backbone, twin.saved_tokenizer, twin.config.backbone_name
        tokenizer.add_tokens(list(THINK_TAGS))
        fit_embeddings(model, tokenizer)
        self.tags = tokenizer.convert_tokens_to_ids(list(THINK_TAGS))
        if _template_tag(tokenizer) == "</think>":
            fix_prompt_format(tokenizer, {"enable_thinking": True})
        if _template_tag(tokenizer) == "</think>":
            raise ValueError(
                "The chat template ends the thinking before `text_cot` can write any: give a `chat_template`."
            )
        tokenize = partial(self._tokenize, tokenizer=tokenizer, args=args, limit=length_limit(args, twin.config))
        data = {
            "train_dataset": tokenize(train_dataset),
            "eval_dataset": None if eval_dataset is None else tokenize(eval_dataset),
        }
        longest = max(data["train_dataset"]["completion_length"])  # an ATF recipe's limit leaves the rationale out
        model.generation_config.max_new_tokens = max(longest, twin.generation_config.max_new_tokens or 0)
        args.dataset_kwargs = {"skip_prepare_dataset": True}
        args.completion_only_loss = None  # type: ignore[assignment]  # the labels say it already
        bias = model.get_output_embeddings().bias
        super().__init__(model, args, tokenizer, peft_config, **data)
        if not hasattr(head := model.get_output_embeddings(), "bias"):  # TRL's loss reads it; PEFT's wrapper hides it
            vars(head)["bias"] = bias

    def trained_beside_adapter(self, model: PreTrainedModel) -> tuple[tuple[str, ...], list[int]]:
        return (), self.tags

    def describe_model(self) -> ModelDescription:
        return ModelDescription(SUMMARY, [], self.backbone_name, self.adapter_settings(), SNIPPET)

    def compute_loss(self, model: nn.Module, inputs: dict[str, Tensor], *args: Any, **kwargs: Any) -> Any:
        """With the packing that the thought models have."""
        if packing := plan_packing(self.core_model, inputs["labels"] != IGNORE):
            starts = packing.inputs["position_ids"] == 0  # what precedes them is another row
            labels = packing.pack(inputs["labels"]).masked_fill(starts, IGNORE)
            inputs = {"input_ids": packing.pack(inputs["input_ids"]), "labels": labels, **packing.inputs}
        return super().compute_loss(model, inputs, *args, **kwargs)

    def training_step(self, model: nn.Module, inputs: dict[str, Tensor], num_items_in_batch: Tensor | None) -> Tensor:
        loss = super().training_step(model, inputs, num_items_in_batch)
        self.require_finite({"loss": self.accelerator.reduce(loss, "mean").item()})
        return loss

    def _save_checkpoint(self, model: nn.Module, trial: object) -> None:
        """Resuming needs the weights under the model's own names, where a Hub format has others."""
        self.core_model.save_pretrained = partial(self.core_model.save_pretrained, save_original_format=False)
        try:
            super()._save_checkpoint(model, trial)
        finally:
            del self.core_model.save_pretrained

    def _tokenize(
        self, traces: Dataset, tokenizer: PreTrainedTokenizerBase, args: ATFSFTConfig, limit: float
    ) -> Dataset:
        opening, closing = self.tags
        start = [] if _template_tag(tokenizer) == "<think>" else [opening]

        def example(
            prompt: list[int], rationale: list[int], answer: list[int], skipped: bool
        ) -> dict[str, list[int] | int | str]:
            completion = [*start, *rationale, closing, *answer, tokenizer.eos_token_id]
            reason = f"taking more than {limit} positions" if len(prompt) + len(completion) > limit else ""
            if skipped or len(rationale) > args.max_rationale_length:
                reason = f"a rationale of more than {args.max_rationale_length} tokens"
            labels = ([IGNORE] * len(prompt) if args.completion_only_loss else prompt) + completion
            return {
                "input_ids": prompt + completion,
                "labels": labels,
                "completion_length": len(completion),
                REASON: reason,
            }

        def count_tokens(texts: list[str]) -> list[int]:
            return list(map(len, tokenize_texts(texts, tokenizer)))

        def tokenize(batch: dict[str, list]) -> dict[str, list]:
            skipped = far_too_long(batch["rationale"], count_tokens, args.max_rationale_length)
            rationales = ["" if skip else text for text, skip in zip(batch["rationale"], skipped, strict=True)]
            rationale_ids, answer_ids = (tokenize_texts(texts, tokenizer) for texts in (rationales, batch["answer"]))
            rows = list(map(example, tokenize_prompts(batch["prompt"], tokenizer), rationale_ids, answer_ids, skipped))
            return {column: [row[column] for row in rows] for column in rows[0]}

        tokenized = map_uncached(traces, tokenize, "Tokenizing", remove_columns=traces.column_names)
        return drop_rows(tokenized, "the data set")


def _template_tag(tokenizer: PreTrainedTokenizerBase) -> str | None:
    return last_think_tag(tokenize_prompts(["?"], tokenizer)[0], tokenizer)
