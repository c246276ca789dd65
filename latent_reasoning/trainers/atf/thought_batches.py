"""Lays prompts, thoughts and answers out as Eq. 1 of the ATF paper, for the model's `forward`."""

from typing import Any

import numpy as np
import pyarrow as pa
import torch
from datasets import Dataset
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from latent_reasoning.modeling.thoughts.atf.modeling_atf import NUM_MARKERS
from latent_reasoning.modeling.thoughts.backbone_wrapper import IGNORE

Parts = tuple[list[int], Tensor, list[int]]  # a prompt's ids, the thoughts, and the answer's ids


def lay_out(config: Any, rows: list[Parts], label_prompts: bool = False) -> dict[str, Tensor]:
    """Right-padded rows. `<latent>` stands in for each thought, and as a label it means "go on"."""
    lengths = [NUM_MARKERS + len(prompt) + len(thoughts) + len(answer) for prompt, thoughts, answer in rows]
    width = max(lengths)
    input_ids = np.full((len(rows), width), config.pad_token_id)
    for ids, (prompt, thoughts, answer), length in zip(input_ids, rows, lengths, strict=True):
        ids[:length] = [*prompt, *[config.latent_token_id] * (len(thoughts) + 1), config.end_latent_token_id, *answer]
    places = torch.arange(width)
    opening, counts = torch.tensor([(len(prompt), len(thoughts)) for prompt, thoughts, _ in rows]).T[..., None]
    is_labelled = (places != opening if label_prompts else places > opening) & (places < torch.tensor(lengths)[:, None])
    return {
        "input_ids": torch.from_numpy(input_ids),
        "labels": torch.from_numpy(input_ids).where(is_labelled, IGNORE),
        "thoughts": pad_sequence([thoughts for _, thoughts, _ in rows], batch_first=True),
        "thought_mask": (places > opening) & (places <= opening + counts),
    }


def take_apart(config: Any, batch: dict[str, Tensor]) -> list[Parts]:
    """The rows that `lay_out` was given."""
    rows, lists = [], (batch[name].tolist() for name in ("input_ids", "labels", "thought_mask"))
    for ids, labels, mask, thoughts in zip(*lists, batch["thoughts"].cpu(), strict=True):
        count = sum(mask)
        opening = mask.index(True) - 1 if count else ids.index(config.latent_token_id)  # a prompt may quote the marker
        answer = [label for label in labels[opening + count + NUM_MARKERS :] if label != IGNORE]
        rows.append((ids[:opening], thoughts[:count], answer))
    return rows


def first_bytes(texts: list[str], length: int) -> Tensor:
    """`[texts, length]`: each text in UTF-8, cut short or filled with zeros."""
    joined = b"".join(text.encode()[:length].ljust(length, b"\0") for text in texts)
    return torch.tensor(np.frombuffer(joined, np.uint8)).view(len(texts), length)


def arrow_column(rows: Dataset, name: str) -> pa.ChunkedArray:
    return rows.select_columns(name).with_format("arrow")[:][name]
