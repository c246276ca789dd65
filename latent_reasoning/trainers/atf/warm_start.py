"""What a new ATF model can learn before its backbone takes a step. All of it departs from the paper."""

import math
from collections.abc import Sequence
from typing import cast

import pyarrow.compute as pc
import torch
from datasets import Dataset
from torch import Tensor
from torch.nn import functional as F
from tqdm.auto import tqdm, trange
from transformers import PreTrainedTokenizerBase, get_linear_schedule_with_warmup
from trl import SFTConfig

from latent_reasoning.modeling.core.prompts import tokenize_texts
from latent_reasoning.modeling.thoughts.atf.modeling_atf import ATFForCausalLM
from latent_reasoning.modeling.thoughts.atf.next_chunk import spelling_loss
from latent_reasoning.trainers.atf.thought_batches import arrow_column, first_bytes

MOST_THOUGHTS = 2**21
FITTED_THOUGHTS = 8192
BATCH_SIZE = 256
LEARNING_RATE = 2e-3
HEAD_SHARE = 4  # the head trains on one in this many of a batch's thoughts, as each costs it more


def warm_start(model: ATFForCausalLM, tokenizer: PreTrainedTokenizerBase, rows: Dataset, args: SFTConfig) -> None:
    """What `start_at_tokens` and `head_warmup_steps` ask for, from rows with `registers` and their `chunks`."""
    if not (args.start_at_tokens or args.head_warmup_steps):
        return
    rows = rows.select(range(0, len(rows), math.ceil(sum(rows["num_thoughts"][:]) / MOST_THOUGHTS)))
    registers = pc.list_flatten(pc.list_flatten(arrow_column(rows, "registers"))).to_numpy()
    thoughts = torch.tensor(registers).view(-1, model.config.latent_dim)
    texts = pc.list_flatten(arrow_column(rows, "chunks")).to_pylist()
    if args.start_at_tokens:
        chosen = torch.randperm(len(texts))[:FITTED_THOUGHTS].tolist()
        start_at_tokens(model, tokenizer, thoughts[chosen], [texts[n] for n in chosen])
    if args.head_warmup_steps:
        counts, chunk_bytes = torch.tensor(rows["num_thoughts"][:]), first_bytes(texts, model.config.next_chunk_bytes)
        warm_up_head(model, thoughts, counts, chunk_bytes, args.head_warmup_steps, args.disable_tqdm)


@torch.no_grad()
def start_at_tokens(
    model: ATFForCausalLM, tokenizer: PreTrainedTokenizerBase, thoughts: Tensor, texts: Sequence[str]
) -> None:
    """Fits `thought_in` to the chunks' token embeddings by least squares, so that a pretrained backbone can read it."""
    table = cast(Tensor, model.get_input_embeddings().weight).float().cpu()
    chunks = [table[ids] for ids in tokenize_texts(list(texts), tokenizer)]
    wanted = _bags(chunks) if model.get_crvae().config.chunk_by == "tokens" else _first_tokens(chunks)
    inputs = F.pad(model.normalize(thoughts), (0, 1), value=1)
    # The ridge keeps dimensions that the CR-VAE hardly uses, where samples are least exact, from becoming loud.
    gram = inputs.T @ inputs + 0.01 * len(inputs) * F.pad(torch.ones(thoughts.shape[1]), (0, 1)).diag()
    solution = torch.linalg.solve(gram, inputs.T @ wanted)
    model.thought_in.weight.copy_(solution[:-1].T)
    model.thought_in.bias.copy_(solution[-1])
    if model.config.next_chunk_bytes:
        start_guess(model, tokenizer, texts)


def _bags(chunks: list[Tensor]) -> Tensor:
    """Each chunk's tokens in no order, as far from the average token as one token is."""
    average = torch.cat(chunks).mean(0)
    return average + torch.stack([(chunk - average).sum(0) / len(chunk) ** 0.5 for chunk in chunks])


def _first_tokens(chunks: list[Tensor]) -> Tensor:
    """For chunks that start at a line or a number: the first token, plus the later ones, each rotated by its place."""
    later = torch.stack([sum((e.roll(n) / n**0.25 for n, e in enumerate(c[1:], 1)), 0 * c[0]) for c in chunks])
    return torch.stack([chunk[0] for chunk in chunks]) + later - later.mean(0)


def start_guess(model: ATFForCausalLM, tokenizer: PreTrainedTokenizerBase, texts: Sequence[str]) -> None:
    """The guess at a chunk's first byte starts as the LM head's at that character."""
    starts = sorted({text[0] for text in texts if text[0].isascii()})
    lm_head = cast(Tensor, model.get_output_embeddings().weight)
    rows = lm_head[[ids[0] for ids in tokenize_texts(starts, tokenizer)]].float()
    weight = model.next_chunk.first_byte.zero_()
    weight[[ord(start) for start in starts]] = (rows - rows.mean(0)).to(weight)


def warm_up_head(
    model: ATFForCausalLM, thoughts: Tensor, counts: Tensor, chunk_bytes: Tensor, steps: int, quiet: bool
) -> None:
    """Trains the head, and the guess from the last thoughts, on the registers `[N, D]` of chains of `counts` each."""
    device, reach = model.device_of(model.thought_head), model.config.thought_history
    thoughts = model.normalize(thoughts)
    places = torch.arange(len(thoughts)) - (counts.cumsum(0) - counts).repeat_interleave(counts)
    weights = [*model.next_chunk.parameters(), *model.thought_head.parameters()]
    optimizer = torch.optim.AdamW(weights, LEARNING_RATE, betas=(0.9, 0.98), weight_decay=0.1, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, steps // 20, steps)
    back = torch.arange(reach, 0, -1)
    model.train()
    for step in trange(steps, desc="Warming the head up", disable=quiet):
        rows = torch.randint(len(thoughts), (BATCH_SIZE,))
        earlier = model.perturb(thoughts[(rows[:, None] - back).clamp(min=0)])
        earlier = earlier * (back <= places[rows, None])[..., None]
        targets = chunk_bytes[rows].long().to(device)
        logits = model.next_chunk.from_history(earlier.mT.flatten(1).to(device))
        # Later the state will make guesses sure that these thoughts leave open, so the head meets every degree of it.
        some = BATCH_SIZE // HEAD_SHARE
        hint = 16 * torch.rand(some, 1, 1, device=device) * F.one_hot(targets[:some], logits.shape[-1])
        condition = model.next_chunk.condition(logits[:some].detach() + hint)
        losses = (
            spelling_loss(logits, targets).mean(),
            model.thought_head(condition, thoughts[rows[:some]].to(device)).mean(),
        )
        torch.stack(losses).sum().backward()
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        if (step + 1) % max(steps // 5, 1) == 0:
            tqdm.write(f"Head warm-up, step {step + 1}: chunk loss {losses[0]:.3f}, thought loss {losses[1]:.3f}")
