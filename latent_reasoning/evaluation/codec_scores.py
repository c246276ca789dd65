"""How good a CR-VAE is. The paper's returns a quarter of the tokens (Table 8), so it need not be exact to be of use."""

import itertools
import operator
import re
from collections.abc import Iterable
from statistics import fmean

import torch
from datasets import Dataset
from torch import Tensor

from latent_reasoning.data.trace_layouts import as_text
from latent_reasoning.modeling.core.portable import evaluating
from latent_reasoning.modeling.thoughts.atf.modeling_crvae import CRVAEModel, pad_examples
from latent_reasoning.modeling.thoughts.backbone_wrapper import IGNORE

WORD_OR_SIGN = re.compile(r"[^\W\d]+|\S")
ENOUGH_REPEATED = 0.1  # of the tokens; fewer are full stops and stock words


def codec_scores(crvae: CRVAEModel, traces: Dataset, batch_size: int = 16, seed: int = 0) -> dict[str, float]:
    """`token_scores`, and the shares of the rationales' lines that are decoded exactly, and in their place.

    `codec_reconstruction` is the share of tokens that greedy decoding puts at their place in a chunk, for Table 8.
    """
    tokenizer, means = crvae.saved_tokenizer, encode_traces(crvae, traces, batch_size)
    with torch.random.fork_rng([crvae.device] if crvae.device.type == "cuda" else []):
        torch.manual_seed(seed)
        samples = encode_traces(crvae, traces, batch_size, sample=True)
    chunks = crvae.chunks(traces["rationale"][:], tokenizer)
    tokens = [list(itertools.chain(*row)) for row in chunks]
    gold = [text.splitlines() for text in tokenizer.batch_decode(tokens, skip_special_tokens=True)]

    def decode(registers: list[Tensor]) -> list[list[int]]:
        return [ids for part in in_batches(registers, batch_size) for ids in crvae.decode(part).tolist()]

    def score(decoded: list[list[int]]) -> float:
        return _share_equal(gold, (tokenizer.decode(ids, skip_special_tokens=True).splitlines() for ids in decoded))

    from_means = decode(means)
    return {
        **token_scores(crvae, traces, batch_size),
        "codec_reconstruction": share_in_place(chunks, from_means, crvae.config.eos_token_id),
        "codec_from_means": score(from_means),
        "codec_from_samples": score(decode(samples)),
        "codec_swapped": score(decode(swapped(means))),
    }


def share_in_place(chunks: list[list[list[int]]], decoded: list[list[int]], end: int) -> float:
    """The share of the chunks' tokens that are in their place in `decoded`, where `end` follows each chunk."""
    right = 0
    for row, written in zip(chunks, map(iter, decoded), strict=True):
        for wanted in row:
            found = list(itertools.takewhile(lambda token: token != end, written))
            right += sum(map(operator.eq, wanted, found))
    return right / sum(len(wanted) for row in chunks for wanted in row)


@torch.no_grad()
def token_scores(crvae: CRVAEModel, traces: Dataset, batch_size: int = 16) -> dict[str, float]:
    """What the decoder predicts of each token of a rationale, given the true ones before it.

    `codec_tokens` is the share that is right. `codec_gain` counts only the tokens that the row's answer repeats, or
    all if answers repeat hardly any: it is their share given the row's own registers, less that given another row's.
    """
    means = encode_traces(crvae, traces, batch_size)
    flat, per_chunk = torch.cat(means), crvae.config.registers_per_chunk
    others = flat.roll(len(flat) // per_chunk // 2 * per_chunk, dims=0).split(list(map(len, means)))
    tokens, own = _predicted(crvae, traces, means, batch_size)
    gains = own - _predicted(crvae, traces, list(others), batch_size)[1]
    is_repeated = torch.tensor(
        [
            bool(words := set(WORD_OR_SIGN.findall(text))) and words <= set(WORD_OR_SIGN.findall(as_text(answer)))
            for row, answer in zip(tokens, traces["answer"][:], strict=True)
            for text in crvae.saved_tokenizer.batch_decode(row[:, None])
        ]
    )
    gain = gains[is_repeated] if is_repeated.float().mean() >= ENOUGH_REPEATED else gains
    return {"codec_gain": gain.mean().item(), "codec_tokens": own.mean().item()}


def encode_traces(crvae: CRVAEModel, traces: Dataset, batch_size: int, sample: bool = False) -> list[Tensor]:
    batches = traces.iter(batch_size)
    return [row for batch in batches for row in crvae.encode(batch["prompt"], batch["rationale"], sample=sample)]


def swapped(chains: list[Tensor]) -> list[Tensor]:
    return chains[1:] + chains[:1]


def in_batches(items: list, size: int) -> list[list]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _predicted(
    crvae: CRVAEModel, traces: Dataset, registers: list[Tensor], batch_size: int
) -> tuple[list[Tensor], Tensor]:
    """Each rationale's tokens, and for all of them in a row, 1 where the decoder's likeliest token is right."""
    tokens, right = [], []
    for batch, part in zip(traces.iter(batch_size), in_batches(registers, batch_size), strict=True):
        inputs = pad_examples(**crvae.tokenize(batch["prompt"], batch["rationale"], crvae.saved_tokenizer))
        input_ids, chunk_index = (tensor.to(crvae.device) for tensor in inputs.values())
        with evaluating(crvae):
            per_chunk = crvae.config.registers_per_chunk
            embeds, labels = crvae.decoder_sequence(torch.cat(part), input_ids, chunk_index, per_chunk)
            is_text = (labels != IGNORE) & (labels != crvae.config.eos_token_id)
            right.append(crvae.run_backbone(embeds, logits_at=is_text)[1].argmax(-1) == labels[is_text])
        tokens += labels[is_text].cpu().split(is_text.sum(1).tolist())
    return tokens, torch.cat(right).float().cpu()


def _share_equal(gold: Iterable[list[str]], decoded: Iterable[list[str]]) -> float:
    return fmean(
        place < len(found) and text.strip() == found[place].strip()
        for wanted, found in zip(gold, decoded, strict=True)
        for place, text in enumerate(wanted)
    )
