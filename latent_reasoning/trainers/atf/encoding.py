"""Turns rationales into registers with a frozen CR-VAE, in batches, through a cache on disk."""

import contextlib
import hashlib
import itertools
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import datasets
import pyarrow as pa
import torch
from datasets import Dataset, concatenate_datasets
from filelock import FileLock, Timeout
from torch import Tensor
from tqdm.auto import tqdm
from transformers import PreTrainedTokenizerBase

from latent_reasoning.data.bad_rows import REASON, drop_rows
from latent_reasoning.data.row_maps import map_once
from latent_reasoning.data.tokenizer import far_too_long
from latent_reasoning.data.traces import to_traces
from latent_reasoning.modeling.core.options import require_int
from latent_reasoning.modeling.core.portable import FORMAT_VERSION, weights_digest
from latent_reasoning.modeling.thoughts.atf.modeling_crvae import PROMPT, CRVAEModel, pad_examples
from latent_reasoning.runtime.folders import replacing

SHARD_ROWS = 4096
BATCH_TOKENS = 16_384  # with padding and registers: enough to keep a GPU busy


def encode_dataset(
    dataset: Dataset,
    crvae: CRVAEModel,
    *,
    batch_size: int = 32,
    max_rationale_length: int = 4096,
    cache_dir: str | os.PathLike | None = None,
    autocast_dtype: torch.dtype | None = None,
) -> Dataset:
    """The traces with a column `registers`: for each row, its `[T, latent_dim]` posterior means.

    A batch has up to `batch_size` rows, and fewer where they are long. `autocast_dtype` is the half precision to
    compute in, if any.

    Each shard of rows is cached under a hash of the CR-VAE's weights, its config and the rows' tokens. So a changed
    encoder never meets stale registers, and an interrupted run goes on from the last whole shard. Processes that
    share the cache, as those of `torchrun` do, share the work: each takes the next shard that no other is at.
    """
    require_int("batch_size", batch_size, 1)
    if crvae.saved_tokenizer is None:
        raise ValueError("The CR-VAE has no tokenizer: save one in its folder.")
    limits = max_rationale_length, crvae.config.max_position_embeddings or float("inf")
    per_chunk = crvae.config.registers_per_chunk
    rows = tokenize_rationales(to_traces(dataset), crvae, crvae.saved_tokenizer, *limits, per_chunk)
    rows = drop_rows(rows, "the data set to encode")
    folder = Path(cache_dir or Path(datasets.config.HF_DATASETS_CACHE, "latent_reasoning"), _encoder_key(crvae))
    folder.mkdir(parents=True, exist_ok=True)
    tokens = rows.select_columns(["input_ids", "chunk_index", "length"])
    starts = range(0, len(rows), SHARD_ROWS)
    with tqdm(total=len(rows), desc="Encoding", unit="row", disable=datasets.are_progress_bars_disabled()) as bar:
        encoder = _ShardEncoder(crvae, batch_size, autocast_dtype, folder, bar)
        files = {start: encoder.fill(tokens[start : start + SHARD_ROWS], wait=False) for start in starts}
        for start in [start for start, file in files.items() if not file.exists()]:
            files[start] = encoder.fill(tokens[start : start + SHARD_ROWS], wait=True)
    shards = [Dataset.from_file(str(file)) for file in files.values()]
    traces = rows.select_columns(["prompt", "rationale", "answer"])
    return concatenate_datasets([traces, concatenate_datasets(shards)], axis=1)


def tokenize_rationales(
    traces: Dataset,
    crvae: CRVAEModel,
    tokenizer: PreTrainedTokenizerBase,
    max_rationale_length: float,
    max_length: float,
    registers_per_chunk: int,
) -> Dataset:
    """Adds the CR-VAE's inputs, their `length` with the registers, and a REASON to the rows that are too long."""

    def count_tokens(rationales: list[str]) -> list[int]:
        return [sum(map(len, chunks)) for chunks in crvae.chunks(rationales, tokenizer)]

    def tokenize(batch: dict[str, list]) -> dict[str, list]:
        skipped = far_too_long(batch["rationale"], count_tokens, max_rationale_length)
        rationales = ["" if skip else text for text, skip in zip(batch["rationale"], skipped, strict=True)]
        columns: dict[str, list] = crvae.tokenize(batch["prompt"], rationales, tokenizer)
        index = columns["chunk_index"]
        return columns | {
            "num_tokens": list(map(len, index)),
            "num_chunks": [row[-1] for row in index],
            "too_long": [
                skip or len(row) - row.count(PROMPT) > max_rationale_length
                for row, skip in zip(index, skipped, strict=True)
            ],
        }

    def reason(length: int, is_too_long: bool) -> str:
        if is_too_long:
            return f"a rationale of more than {max_rationale_length} tokens"
        return f"taking more than {max_length} positions in the CR-VAE" if length > max_length else ""

    options = [getattr(crvae.config, name) for name in crvae.config.option_names()]
    causes = options, sorted(tokenizer.get_vocab().items()), tokenizer.chat_template, max_rationale_length
    rows = map_once(traces, tokenize, "Tokenizing rationales", causes)  # for the CR-VAE's training, and for encoding
    sizes = zip(rows["num_tokens"][:], rows["num_chunks"][:], strict=True)
    lengths = [tokens + chunks * registers_per_chunk for tokens, chunks in sizes]
    rows = rows.add_column("length", lengths).add_column(REASON, list(map(reason, lengths, rows["too_long"][:])))
    return rows.remove_columns(["num_tokens", "num_chunks", "too_long"])


def batches_by_tokens(lengths: list[int], most_rows: int) -> Iterator[list[int]]:
    """Row numbers, longest rows first, so that a lack of memory shows at once. A very long row goes alone."""
    rows, start = sorted(range(len(lengths)), key=lambda row: -lengths[row]), 0
    while start < len(rows):
        size = max(min(BATCH_TOKENS // lengths[rows[start]], most_rows), 1)
        yield rows[start : start + size]
        start += size


@dataclass
class _ShardEncoder:
    crvae: CRVAEModel
    batch_size: int
    autocast_dtype: torch.dtype | None
    folder: Path
    bar: tqdm

    def fill(self, shard: dict[str, list], wait: bool) -> Path:
        """The shard's file. It may not exist yet if another process is at it, and this one does not `wait`."""
        lengths = shard.pop("length")
        file = self.folder / f"{hashlib.sha256(json.dumps(shard).encode()).hexdigest()[:32]}.arrow"
        if self.autocast_dtype is not None and not file.exists():  # exact registers serve any run; rounded ones do not
            file = file.with_stem(f"{file.stem}.{self.autocast_dtype}")
        total = self.bar.n + len(lengths)
        if not file.exists():
            # The lock ends with its process, however that ends.
            with contextlib.suppress(Timeout), FileLock(file.with_suffix(".lock"), timeout=-1 if wait else 0):
                if not file.exists():
                    _write_shard(self._encode(shard, lengths), file)
        self.bar.update((total - self.bar.n) * file.exists())
        return file

    def _encode(self, shard: dict[str, list], lengths: list[int]) -> list[Tensor]:
        registers: dict[int, Tensor] = {}
        with torch.autocast(self.crvae.device.type, self.autocast_dtype, enabled=self.autocast_dtype is not None):
            for rows in batches_by_tokens(lengths, self.batch_size):
                batch = pad_examples(**{name: [column[row] for row in rows] for name, column in shard.items()})
                encoded = self.crvae.encode_tokens(batch["input_ids"], batch["chunk_index"])
                registers.update(zip(rows, encoded, strict=True))
                self.bar.update(len(rows))
        return [registers[row] for row in sorted(registers)]


def _write_shard(registers: list[Tensor], file: Path) -> None:
    flat = torch.cat(registers).cpu()
    vectors = pa.ListArray.from_arrays(range(0, flat.numel() + 1, flat.shape[1]), flat.flatten().numpy())
    starts = list(itertools.accumulate(map(len, registers), initial=0))
    table = pa.table({"registers": pa.ListArray.from_arrays(starts, vectors)})
    with replacing(file) as draft, pa.ipc.new_stream(draft, table.schema) as writer:
        writer.write_table(table)


def _encoder_key(crvae: CRVAEModel) -> str:
    backbone = {k: v for k, v in crvae.config.text_config.to_dict().items() if k not in ("_name_or_path", "dtype")}
    settings = [FORMAT_VERSION, crvae.config.registers_per_chunk, backbone, weights_digest(crvae)]
    return hashlib.sha256(json.dumps(settings, sort_keys=True, default=str).encode()).hexdigest()[:32]
