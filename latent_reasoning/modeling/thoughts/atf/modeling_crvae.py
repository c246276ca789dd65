"""The Causal-Register VAE (ATF, section 3.4): it turns a written rationale into a few vectors, and back.

One causal LM plays both parts, on these sequences (r: a register slot, z: a register, x: a chunk of the rationale):

    encoder:  prompt  x₁ r r  x₂ r r ...      the states at r give q(z | prompt, x up to here)
    decoder:          z z x₁  z z x₂ ...      each chunk ends by predicting EOS

The decoder never sees the prompt, and a chunk's text depends on no later register, so any prefix can be decoded.

Departures from the paper. A register is conditioned on the earlier slots, not on their sampled values. And two
shortcuts bypass attention, without which a short run learns to ignore the registers: a slot's input includes the
mean embedding of its chunk, and in the decoder a token's input includes the mean embedding of its chunk's registers.
With `keep_order`, both are multiplied by fixed signs that depend on the token's place in its chunk, and the first
also goes straight to the posterior.
"""

import functools
import itertools
import math
import re
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from transformers import DynamicCache, PreTrainedModel, PreTrainedTokenizerBase

from latent_reasoning.modeling.core.portable import evaluating
from latent_reasoning.modeling.core.prompts import clean_text, require_fits, tokenize_prompts, tokenize_texts
from latent_reasoning.modeling.thoughts.atf.configuration_crvae import CRVAEConfig
from latent_reasoning.modeling.thoughts.backbone_wrapper import (
    IGNORE,
    BackboneWrapper,
    InputLinear,
    ThoughtLoss,
    sinusoids,
)

SLOT_FEATURES = 64
NUMBER = r"\.?\d+(?:[.,]\d+)*"
NUMBER_START = r"(?<![\d.])(?<!\d,)(?=\.?\d)"
PROMPT, PADDING = 0, -1  # in `chunk_index`, where chunks count from 1


class CRVAEModel(BackboneWrapper):
    config_class = CRVAEConfig
    own_modules = ("slot_in", "posterior", "register_in")
    _keep_in_fp32_modules_strict = list(own_modules)

    def __init__(self, config: CRVAEConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config, backbone)
        self.slot_in = InputLinear(SLOT_FEATURES, self.embedding_size)
        self.posterior = InputLinear(self.embedding_size, 2 * config.latent_dim)
        self.register_in = InputLinear(config.latent_dim, self.embedding_size)
        self.post_init()

    def chunks(self, rationales: list[str], tokenizer: PreTrainedTokenizerBase) -> list[list[list[int]]]:
        return cut_rationales(rationales, tokenizer, self.config)

    def chunk_texts(self, rationales: list[str]) -> list[list[str]]:
        """The text that each register of each rationale stands for."""
        read = functools.cache(lambda ids: self.saved_tokenizer.decode(list(ids)))
        rows, per_chunk = self.chunks(rationales, self.saved_tokenizer), self.config.registers_per_chunk
        return [[read(tuple(chunk)) for chunk in row for _ in range(per_chunk)] for row in rows]

    def tokenize(
        self, prompts: list[str], rationales: list[str], tokenizer: PreTrainedTokenizerBase
    ) -> dict[str, list[list[int]]]:
        """`input_ids` (the prompt, then the rationale) and each token's `chunk_index`, unpadded."""
        input_ids, chunk_index = [], []
        for prompt, chunks in zip(
            tokenize_prompts(prompts, tokenizer), self.chunks(rationales, tokenizer), strict=True
        ):
            input_ids.append(prompt + [token for chunk in chunks for token in chunk])
            chunk_index.append([PROMPT] * len(prompt) + [n for n, chunk in enumerate(chunks, 1) for _ in chunk])
        return {"input_ids": input_ids, "chunk_index": chunk_index}

    def forward(
        self,
        input_ids: Tensor,
        chunk_index: Tensor,
        registers_per_chunk: int | None = None,
        counts: Tensor | None = None,
    ) -> ThoughtLoss:
        """The negative ELBO, L_rec + β·L_KL, per predicted token, of a right-padded batch.

        In eval mode the registers are the posterior means, and `losses` adds the reconstruction loss given other
        rows' registers: it is no worse than the true one if the decoder has learned to ignore them.
        """
        per_chunk = registers_per_chunk or self.config.registers_per_chunk
        num_targets = count_targets(chunk_index) if counts is None else counts
        mean, log_variance = self._posterior(input_ids, chunk_index, per_chunk)
        registers = _sample(mean, log_variance) if self.training else mean
        reconstruction = self._reconstruction_loss(registers, input_ids, chunk_index, per_chunk) / num_targets
        kl = 0.5 * (mean.square() + log_variance.exp() - 1 - log_variance)
        losses = {"reconstruction_loss": reconstruction, "kl_loss": kl.sum() / num_targets}
        if not self.training:
            others = registers.roll(len(registers) // per_chunk // 2 * per_chunk, dims=0)
            if len(registers) == per_chunk:  # a lone chunk has none to swap with, so it gets the prior's mean
                others = torch.zeros_like(registers)
            shuffled = self._reconstruction_loss(others, input_ids, chunk_index, per_chunk)
            losses["shuffled_reconstruction_loss"] = shuffled / num_targets
        penalty = kl.clamp(min=self.config.kl_floor).sum() / num_targets
        return ThoughtLoss(loss=reconstruction + self.config.kl_weight * penalty, losses=losses)

    @torch.no_grad()
    def encode(
        self,
        prompts: list[str],
        rationales: list[str],
        tokenizer: PreTrainedTokenizerBase | None = None,
        sample: bool = False,
    ) -> list[Tensor]:
        """Each rationale's registers `[T, latent_dim]`: the posterior means, or a draw if `sample`."""
        if isinstance(prompts, str) or isinstance(rationales, str) or len(prompts) != len(rationales):
            raise ValueError("`prompts` and `rationales` must be lists of the same length.")
        if not all(text.strip() for text in (*prompts, *rationales)):
            raise ValueError("Cannot encode an empty prompt or an empty rationale.")
        tokenizer = self.saved_tokenizer if tokenizer is None else tokenizer
        return self.encode_tokens(**pad_examples(**self.tokenize(prompts, rationales, tokenizer)), sample=sample)

    @torch.no_grad()
    def encode_tokens(self, input_ids: Tensor, chunk_index: Tensor, sample: bool = False) -> list[Tensor]:
        per_chunk = self.config.registers_per_chunk
        with evaluating(self):
            mean, log_variance = self._posterior(input_ids.to(self.device), chunk_index.to(self.device), per_chunk)
        registers = _sample(mean, log_variance) if sample else mean
        return list(registers.split((chunk_index.amax(1) * per_chunk).tolist()))

    @torch.no_grad()
    def decode(self, registers: Sequence[Tensor] | Tensor) -> Tensor:
        """Greedy token ids `[B, L]` for each row's registers `[T, latent_dim]`, with EOS after every chunk.

        Where a row stops inside a chunk's registers, the prior's mean stands in for the missing ones.
        """
        if any(row.ndim != 2 or row.shape[1] != self.config.latent_dim for row in registers):
            raise ValueError(f"`registers` must hold one [T, {self.config.latent_dim}] tensor for each row.")
        per_chunk = self.config.registers_per_chunk
        whole = [F.pad(row.float(), (0, 0, 0, -len(row) % per_chunk)).to(self.device) for row in registers]
        with evaluating(self):
            rows = self._decode_greedily(whole)
        return pad_sequence(rows, batch_first=True, padding_value=self.config.pad_token_id)

    def decode_chunks(self, registers: Sequence[Tensor] | Tensor) -> list[list[str]]:
        """What `decode` gives, as one text for each chunk of each row."""
        if self.saved_tokenizer is None:
            raise ValueError("The CR-VAE has no tokenizer, so its tokens cannot be read as text.")
        rows = []
        for ids, row in zip(self.decode(registers).tolist(), registers, strict=True):
            ends = [place + 1 for place, token in enumerate(ids) if token == self.config.eos_token_id]
            spans = itertools.pairwise([0, *ends[: math.ceil(len(row) / self.config.registers_per_chunk)]])
            rows.append([self.saved_tokenizer.decode(ids[a:b], skip_special_tokens=True).strip() for a, b in spans])
        return rows

    def _posterior(self, input_ids: Tensor, chunk_index: Tensor, per_chunk: int) -> tuple[Tensor, Tensor]:
        """μ and log σ² `[N, latent_dim]` of all registers in the batch, row after row."""
        shift = (chunk_index - 1).clamp(min=0) * per_chunk
        ids, is_slot = _interleave(input_ids, chunk_index != PADDING, shift, chunk_index.amax(1) * per_chunk)
        require_fits(self.config, ids.shape[1], "The prompt, the rationale and its registers take")
        slots = self.slot_in(sinusoids(torch.arange(per_chunk, device=ids.device), SLOT_FEATURES))
        embeds = self.get_input_embeddings()(ids.clamp(min=0))
        tokens = embeds[ids != IGNORE][chunk_index[chunk_index != PADDING] > PROMPT]
        chunk_means = _chunk_means(self._bind(tokens, _places(chunk_index)), chunk_index)
        embeds = embeds.index_put((is_slot,), (chunk_means[:, None] + slots).flatten(0, 1).to(embeds.dtype))
        states, _ = self.run_backbone(embeds, needed=is_slot)
        features = F.rms_norm(states[is_slot].float(), states.shape[-1:])
        if self.config.keep_order:  # a mean of embeddings is faint beside the slot's own, and lost in the layers
            features = features / 4 + F.rms_norm(chunk_means, states.shape[-1:]).repeat_interleave(per_chunk, 0)
        mean, log_variance = self.posterior(features).float().chunk(2, -1)
        # Starting with little noise lets the decoder find the registers useful before it learns to do without.
        return mean, (log_variance - 4).clamp(-20, 5)

    def _reconstruction_loss(self, registers: Tensor, input_ids: Tensor, chunk_index: Tensor, per_chunk: int) -> Tensor:
        """The summed cross-entropy of the rationale's tokens, and of the EOS after each chunk."""
        return self.token_losses(*self.decoder_sequence(registers, input_ids, chunk_index, per_chunk))[1].sum()

    def decoder_sequence(
        self, registers: Tensor, input_ids: Tensor, chunk_index: Tensor, per_chunk: int
    ) -> tuple[Tensor, Tensor]:
        """The decoder's input embeddings `[B, L, d]`, and what it should predict at each of them."""
        shift = chunk_index * per_chunk - (chunk_index == PROMPT).sum(1, keepdim=True)
        ids, is_register = _interleave(input_ids, chunk_index > PROMPT, shift, chunk_index.amax(1) * per_chunk)
        following = F.pad(ids[:, 1:], (0, 1), value=IGNORE)
        labels = following.masked_fill((ids != IGNORE) & (following == IGNORE), self.config.eos_token_id)
        embeds = self.get_input_embeddings()(ids.clamp(min=0))
        if self.training and self.config.token_dropout:
            embeds = embeds * (torch.rand_like(embeds[..., :1]) >= self.config.token_dropout)
        registers = self.register_in(F.dropout(registers, self.config.latent_dropout, self.training)).to(embeds.dtype)
        register_means = registers.unflatten(0, (-1, per_chunk)).mean(1)
        shortcut = self._bind(register_means[_chunk_numbers(chunk_index)], _places(chunk_index))
        embeds = embeds.index_put((ids != IGNORE,), embeds[ids != IGNORE] + shortcut)
        return embeds.index_put((is_register,), registers), labels

    def _bind(self, vectors: Tensor, places: Tensor) -> Tensor:
        """With `keep_order`, flips the signs of `[N, d]` by a pattern that is nearly orthogonal between places."""
        if not self.config.keep_order:
            return vectors
        dimensions = torch.arange(vectors.shape[-1], device=vectors.device)
        scrambled = ((places[:, None] + 2) * 7919 + dimensions * 104729) % 65521
        return vectors * (1 - 2 * (scrambled**3 % 65521 % 2))

    def _decode_greedily(self, registers: list[Tensor]) -> list[Tensor]:
        """Each step feeds every row its next register or its last token, so the cache has no holes."""
        config, device = self.config, self.device
        totals = torch.tensor([len(row) for row in registers], device=device)
        per_chunk = config.registers_per_chunk
        queued = self.register_in(F.pad(pad_sequence(registers, batch_first=True), (0, 0, 0, per_chunk)))
        register_means = queued.unflatten(1, (-1, per_chunk)).mean(2)
        rows = torch.arange(len(registers), device=device)
        num_read, num_written, token = torch.zeros(3, len(registers), dtype=torch.long, device=device)
        reading = torch.ones_like(totals, dtype=torch.bool)
        cache = DynamicCache(config=self.backbone.config)
        steps = [torch.full_like(token, IGNORE)]
        while (active := ~reading | (num_read < totals)).any():
            require_fits(self.config, len(steps), "Decoding these registers takes at least")
            embeds = self.get_input_embeddings()(token)
            written = embeds + self._bind(register_means[rows, num_read // per_chunk - 1], num_written - 1)
            embeds = torch.where(reading[:, None], queued[rows, num_read], written).to(embeds.dtype)
            _, logits = self.run_backbone(embeds[:, None], torch.ones_like(reading)[:, None], cache=cache)
            num_read = num_read + (reading & active)
            writing = active & (num_read % per_chunk == 0)
            token = logits.argmax(-1).masked_fill(num_written == config.chunk_size, config.eos_token_id)
            steps.append(token.masked_fill(~writing, IGNORE))
            reading = ~writing | (token == config.eos_token_id)
            num_written = (num_written + 1).masked_fill(reading, 0)
        return [row[row != IGNORE] for row in torch.stack(steps, dim=1)]


def cut_rationales(
    rationales: list[str], tokenizer: PreTrainedTokenizerBase, config: CRVAEConfig
) -> list[list[list[int]]]:
    """The token ids of each chunk of each rationale."""
    if config.hide_numbers:
        rationales = [re.sub(NUMBER, "#", text) for text in rationales]
    pieces = [_pieces(text, config) for text in rationales]
    distinct = list({piece for row in pieces for piece in row})
    ids, size = dict(zip(distinct, tokenize_texts(distinct, tokenizer), strict=True)), config.chunk_size
    return [[ids[p][i : i + size] for p in row for i in range(0, len(ids[p]), size)] for row in pieces]


def pad_examples(input_ids: list[list[int]], chunk_index: list[list[int]]) -> dict[str, Tensor]:
    width = max(map(len, input_ids))
    return {
        "input_ids": torch.tensor([row + [0] * (width - len(row)) for row in input_ids]),
        "chunk_index": torch.tensor([row + [PADDING] * (width - len(row)) for row in chunk_index]),
    }


def count_targets(chunk_index: Tensor) -> Tensor:
    """How many tokens the decoder predicts: the rationales', and one EOS for each chunk."""
    return ((chunk_index > PROMPT).sum() + chunk_index.amax(1).sum()).float()


def _interleave(input_ids: Tensor, kept: Tensor, shift: Tensor, num_registers: Tensor) -> tuple[Tensor, Tensor]:
    """Moves each kept token right by `shift`. Returns the ids, IGNORE elsewhere, and where the registers go."""
    lengths = kept.sum(1) + num_registers
    ids = input_ids.new_full((len(input_ids), int(lengths.max())), IGNORE)
    rows, columns = kept.nonzero(as_tuple=True)
    ids[rows, columns + shift[kept]] = input_ids[kept]
    return ids, (ids == IGNORE) & (torch.arange(ids.shape[1], device=ids.device) < lengths[:, None])


def _chunk_numbers(chunk_index: Tensor) -> Tensor:
    """For each rationale token, row after row, its chunk's number in the whole batch."""
    num_chunks = chunk_index.amax(1, keepdim=True)
    return (chunk_index - 1 + num_chunks.cumsum(0) - num_chunks)[chunk_index > PROMPT]


def _places(chunk_index: Tensor) -> Tensor:
    """For each rationale token, row after row, how many tokens of its chunk come before it."""
    numbers = _chunk_numbers(chunk_index)
    return torch.arange(len(numbers), device=numbers.device) - torch.searchsorted(numbers, numbers)


def _chunk_means(token_embeds: Tensor, chunk_index: Tensor) -> Tensor:
    numbers = _chunk_numbers(chunk_index)
    sizes = numbers.bincount()[:, None]
    sums = torch.zeros(len(sizes), token_embeds.shape[1], device=sizes.device)
    return sums.index_add(0, numbers, token_embeds.float()) / sizes


def _sample(mean: Tensor, log_variance: Tensor) -> Tensor:
    return mean + (0.5 * log_variance).exp() * torch.randn_like(mean)


def _pieces(text: str, config: CRVAEConfig) -> list[str]:
    if config.chunk_by == "tokens":
        return [clean_text(text) + "\n\n" * config.mark_end]
    lines = [f"{line.strip()}\n" for line in text.splitlines() if line.strip()]
    if config.mark_end:
        lines[-1:] = map(str.strip, lines[-1:])
    if config.chunk_by == "lines":
        return lines
    return [piece for line in lines for piece in re.split(NUMBER_START, line) if piece]
