"""Stops an ATF run before its head trains on thoughts that would teach it nothing."""

from dataclasses import dataclass

from datasets import Dataset

from latent_reasoning.data.bad_rows import drop_rows
from latent_reasoning.evaluation.codec_scores import codec_scores, token_scores
from latent_reasoning.modeling.core.options import Share, check_fields
from latent_reasoning.modeling.thoughts.atf.modeling_crvae import CRVAEModel
from latent_reasoning.recipes.stage import Data
from latent_reasoning.trainers.atf.atf_sft_trainer import ATFSFTConfig
from latent_reasoning.trainers.atf.encoding import tokenize_rationales
from latent_reasoning.trainers.common.base import length_limit

CHECKED_ROWS = 100
MEMORIZED = 0.25  # a codec that returns this much more of its training rows' tokens has learned them by heart


@dataclass
class CodecCheck:
    """
    Args:
        min_codec_gain: The least `codec_gain` on held-out rows: how much more the thoughts tell of the answer than
            another row's do. With it, a codec that has learned its training rows by heart is refused too.
        min_codec_accuracy: For a codec that should lose nothing, the least share of steps that it returns exactly.
    """

    min_codec_gain: Share = 0.0
    min_codec_accuracy: Share = 0.0

    def __post_init__(self) -> None:
        check_fields(self)

    def run(self, source: str, args: ATFSFTConfig, data: Data) -> None:
        crvae, size = CRVAEModel.from_pretrained(source).to(args.device), args.per_device_eval_batch_size
        held_out = _rows_that_fit(data.get("eval_dataset", data["train_dataset"]), crvae, args)
        if self.min_codec_gain:
            trained_on = token_scores(crvae, _rows_that_fit(data["train_dataset"], crvae, args), size)
            self.require_gain(token_scores(crvae, held_out, size), trained_on)
        if self.min_codec_accuracy:
            self.require_exact(codec_scores(crvae, held_out, size)["codec_from_means"])

    def require_gain(self, held_out: dict[str, float], trained_on: dict[str, float]) -> None:
        if trained_on["codec_tokens"] - held_out["codec_tokens"] > MEMORIZED:
            raise ValueError(
                f"The codec has learned its rows by heart: it returns {trained_on['codec_tokens']:.0%} of their "
                f"tokens, and {held_out['codec_tokens']:.0%} of unseen rows'. It lacks data, not training. Bring a few "
                "thousand rows (`latent-reasoning write-traces` writes rationales), train the written solution alone "
                "with `--max_thoughts 0` in another `--output_dir`, or go on with `--min_codec_gain 0`."
            )
        if held_out["codec_gain"] < self.min_codec_gain:
            raise ValueError(
                f"The codec is under-trained: on unseen rows, its thoughts tell {held_out['codec_gain']:.0%} more of "
                f"the answer than another row's, and `min_codec_gain` is {self.min_codec_gain:.0%}. Train it longer "
                "(`--crvae.max_steps`) in another `--output_dir`, or go on with `--min_codec_gain 0`."
            )

    def require_exact(self, share: float) -> None:
        if share < self.min_codec_accuracy:
            raise ValueError(
                f"The codec returns {share:.1%} of the steps exactly, and `min_codec_accuracy` is "
                f"{self.min_codec_accuracy:.0%}: the head would learn thoughts that have lost the working. Train the "
                "codec longer (`--crvae.max_steps`) in another `--output_dir`, or go on with `--min_codec_accuracy 0`."
            )


def _rows_that_fit(traces: Dataset, crvae: CRVAEModel, args: ATFSFTConfig) -> Dataset:
    limits = args.max_rationale_length, length_limit(args, crvae.config), crvae.config.registers_per_chunk
    some = traces.select(range(0, len(traces), -(-len(traces) // CHECKED_ROWS)))
    return drop_rows(tokenize_rationales(some, crvae, crvae.saved_tokenizer, *limits), "the codec's check")
