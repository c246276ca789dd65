"""A budget that a recipe leaves open is raised to what the longest rows need, if that leaves a prompt room."""

import heapq

from datasets import Dataset
from transformers import PreTrainedConfig, TrainingArguments

from latent_reasoning.modeling.thoughts.thought_config import MAX_THOUGHTS
from latent_reasoning.trainers.common.base import length_limit

MEASURED_ROWS = 500


def longest_texts(rows: Dataset, column: str) -> list[str]:
    return heapq.nlargest(MEASURED_ROWS, rows[column], key=len)


def within_room(needed: int, args: TrainingArguments, config: PreTrainedConfig) -> int:
    """The prompt, the thoughts and the answer may each take a third of the context."""
    return int(min(needed, length_limit(args, config) / 3))


def raise_max_thoughts(needed: int, args: TrainingArguments, config: PreTrainedConfig) -> None:
    config.max_thoughts = max(config.max_thoughts, min(within_room(needed, args, config), MAX_THOUGHTS))
