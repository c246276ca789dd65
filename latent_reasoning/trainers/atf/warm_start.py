"""What a new ATF model can learn before its backbone takes a step. All of it departs from the paper."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

import pyarrow.compute as pc
import torch
from datasets import Dataset
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm.auto import tqdm, trange
from transformers import PreTrainedTokenizerBase, get_linear_schedule_with_warmup
from trl import SFTConfig

from latent_reasoning.modeling.core.portable import evaluating
from latent_reasoning.modeling.core.prompts import tokenize_texts
from latent_reasoning.modeling.thoughts.atf.modeling_atf import ATFForCausalLM, present_thoughts
from latent_reasoning.modeling.thoughts.atf.next_chunk import spelling_loss
from latent_reasoning.trainers.atf.thought_batches import arrow_column, first_bytes

MOST_THOUGHTS = 2**21
FITTED_THOUGHTS = 8192
BATCH_SIZE = 256
LEARNING_RATE = 2e-3
LAID_OUT = ("input_ids", "labels", "thoughts", "thought_mask")
MARKER_ROWS, MARKER_STEPS, MARKER_LEAD = 16, 20, 2.0
MOST_HINT = 4.0  # in a made-up state, the length of the thought's trace, where the noise in any one direction is 1
HEAD_SHARE = 4  # the head trains on one in this many of a batch's thoughts, as each costs it more


def warm_start(
    model: ATFForCausalLM, tokenizer: PreTrainedTokenizerBase, rows: Dataset, args: SFTConfig, collate: Callable
) -> None:
    """What `start_at_tokens` and `head_warmup_steps` ask for, from rows with `registers` and their `chunks`."""
    if not (args.start_at_tokens or args.head_warmup_steps):
        return
    rows = rows.select(range(0, len(rows), math.ceil(sum(rows["num_thoughts"][:]) / MOST_THOUGHTS)))
    registers = pc.list_flatten(pc.list_flatten(arrow_column(rows, "registers"))).to_numpy()
    thoughts = torch.tensor(registers).view(-1, model.config.latent_dim)
    texts = pc.list_flatten(arrow_column(rows, "chunks")).to_pylist() if "chunks" in rows.column_names else []
    if args.start_at_tokens:
        chosen = torch.randperm(len(texts))[:FITTED_THOUGHTS].tolist()
        start_at_tokens(model, tokenizer, thoughts[chosen], [texts[n] for n in chosen])
    model.train()
    if args.head_warmup_steps and model.config.thought_history:
        counts, chunk_bytes = torch.tensor(rows["num_thoughts"][:]), first_bytes(texts, model.config.next_chunk_bytes)
        losses = partial(guess_losses, model, model.normalize(thoughts), _places(counts), chunk_bytes)
        train_alone([model.next_chunk, model.thought_head], losses, args.head_warmup_steps, "Head warm-up", args)
    elif args.head_warmup_steps:
        losses = partial(hinted_losses, model, model.normalize(thoughts))
        train_alone([model.thought_head], losses, args.head_warmup_steps, "Head warm-up", args)
        raise_markers(model, collate(rows.select(range(0, len(rows), math.ceil(len(rows) / MARKER_ROWS))).to_list()))


@torch.no_grad()
def start_at_tokens(
    model: ATFForCausalLM, tokenizer: PreTrainedTokenizerBase, thoughts: Tensor, texts: Sequence[str]
) -> None:
    """Fits `thought_in` to the chunks' token embeddings by least squares, so that a pretrained backbone can read it."""
    table = cast(Tensor, model.get_input_embeddings().weight).float().cpu()
    codec = model.get_crvae().config
    # The `#` for a hidden number would join the sign beside it, in a token that the backbone never writes.
    pieces = [(text.split("#") if codec.hide_numbers and text.strip("#") else [text]) for text in texts]
    chunks = [table[list(itertools.chain(*tokenize_texts(row, tokenizer)))] for row in pieces]
    wanted = _bags(chunks) if codec.chunk_by == "tokens" or codec.hide_numbers else _first_tokens(chunks)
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


def train_alone(
    modules: list[nn.Module], losses: Callable[[], dict[str, Tensor]], steps: int, name: str, args: SFTConfig
) -> None:
    weights = [weight for module in modules for weight in module.parameters()]
    optimizer = torch.optim.AdamW(weights, LEARNING_RATE, betas=(0.9, 0.98), weight_decay=0.1, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, steps // 20, steps)
    for step in trange(steps, desc=name, disable=args.disable_tqdm):
        named = losses()
        torch.stack(list(named.values())).sum().backward()
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        if (step + 1) % max(steps // 5, 1) == 0:
            tqdm.write(f"{name}, step {step + 1}: " + ", ".join(f"{k} {loss:.3f}" for k, loss in named.items()))


def raise_markers(model: ATFForCausalLM, batch: dict[str, Tensor]) -> None:
    """Moves the markers' rows of the LM head until, after a thought, both lead all other tokens a little.

    A pretrained backbone otherwise starts with a stop loss of 10 to 20, whose gradients undo some of what it knows.
    """
    ids, labels, thoughts, mask = (batch[name].to(model.device) for name in LAID_OUT)
    head, markers = model.get_output_embeddings(), [model.config.latent_token_id, model.config.end_latent_token_id]
    weights = [weight for weight in head.parameters() if weight.requires_grad]
    is_stop = model.is_marker(labels[:, 1:])
    with torch.no_grad(), evaluating(model):
        embeds = model.embed_sequence(ids, model.normalize(thoughts)[present_thoughts(thoughts, mask)], mask)
        states = model.run_backbone(embeds[:, :-1], needed=is_stop)[0][is_stop]
        wanted = head(states).index_fill(1, ids.new_tensor(markers), -torch.inf).logsumexp(1, True) + MARKER_LEAD
    optimizer = torch.optim.SGD([{"params": weights}], 1 / states.float().square().sum(1).mean().item())
    for _ in range(MARKER_STEPS if weights else 0):
        ((head(states)[:, markers] - wanted).square().mean(0).sum() / 2).backward()
        optimizer.step()
        optimizer.zero_grad()


def hinted_losses(model: ATFForCausalLM, thoughts: Tensor) -> dict[str, Tensor]:
    """The head's loss on some of the normalised `thoughts`, from made-up states: noise, with a trace of the thought.

    It learns what thoughts there are, and to follow a state. After a few hundred updates without that, its samples are
    all the mean thought.
    """
    targets = thoughts[torch.randint(len(thoughts), (BATCH_SIZE // 2,))].to(model.device_of(model.thought_head))
    with torch.no_grad():
        traces = F.normalize(model.thought_in(targets) - model.thought_in(0 * targets), dim=-1)
    states = torch.randn_like(traces) + MOST_HINT * torch.rand_like(traces[:, :1]) * traces
    return {"thought loss": model.thought_head(states, targets).mean()}


def guess_losses(model: ATFForCausalLM, thoughts: Tensor, places: Tensor, chunk_bytes: Tensor) -> dict[str, Tensor]:
    """Those of the head, and of the guess from the last thoughts. `places` are the thoughts' in their chains."""
    device, back = model.device_of(model.thought_head), torch.arange(model.config.thought_history, 0, -1)
    rows = torch.randint(len(thoughts), (BATCH_SIZE,))
    earlier = model.perturb(thoughts[(rows[:, None] - back).clamp(min=0)])
    earlier = earlier * (back <= places[rows, None])[..., None]
    targets = chunk_bytes[rows].long().to(device)
    logits = model.next_chunk.from_history(earlier.mT.flatten(1).to(device))
    # Later the state will make guesses sure that these thoughts leave open, so the head meets every degree of it.
    some = BATCH_SIZE // HEAD_SHARE
    hint = 16 * torch.rand(some, 1, 1, device=device) * F.one_hot(targets[:some], logits.shape[-1])
    condition = model.next_chunk.condition(logits[:some].detach() + hint)
    return {
        "chunk loss": spelling_loss(logits, targets).mean(),
        "thought loss": model.thought_head(condition, thoughts[rows[:some]].to(device)).mean(),
    }


def _places(counts: Tensor) -> Tensor:
    return torch.arange(int(counts.sum())) - (counts.cumsum(0) - counts).repeat_interleave(counts)
