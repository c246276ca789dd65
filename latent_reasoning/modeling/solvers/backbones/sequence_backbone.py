"""The paper's backbone (D.2.1): a GPT-2 Transformer over `[input][SEP][output][EOS]`."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import Cache, PreTrainedConfig
from transformers.masking_utils import create_bidirectional_mask, create_causal_mask

from latent_reasoning.modeling.core.prompts import align_right
from latent_reasoning.modeling.solvers.backbones.solver_layers import (
    CarriedState,
    DenoisingBackbone,
    TimeEmbedding,
    TransformerBlock,
    rotations,
)


def in_patches(rows: Tensor, size: int) -> Tensor:
    """[batch, length] -> [batch, patches, size]. They are counted off from the end, and zeros fill the first."""
    return F.pad(rows, (-rows.shape[1] % size, 0)).unflatten(1, (-1, size))


class Transformer(nn.Module):
    """Untied input and output maps, learned positions, the blocks and a final LayerNorm."""

    def __init__(self, config: PreTrainedConfig, is_causal: bool) -> None:
        super().__init__()
        self.config = config
        self.is_causal = is_causal
        self.tokens = nn.Embedding(config.patch_size * config.vocab_size, config.hidden_size)
        self.positions = nn.Embedding(config.max_position_embeddings, config.hidden_size)
        self.dropout = nn.Dropout(config.dropout)
        self.blocks = nn.ModuleList(TransformerBlock(config, i, is_causal) for i in range(config.num_hidden_layers))
        self.norm = nn.LayerNorm(config.hidden_size)
        written_at_once = 1 if is_causal else config.patch_size
        self.head = nn.Linear(config.hidden_size, written_at_once * config.vocab_size, bias=False)

    def embed_prompt(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        """The patches of right-aligned prompts. Each is the sum of its tokens, embedded for their places in it."""
        size = self.config.patch_size
        offsets = self.config.vocab_size * torch.arange(size, device=input_ids.device)
        embedded = self.tokens(in_patches(input_ids, size) + offsets)
        return (embedded * in_patches(attention_mask, size)[..., None]).sum(dim=2)

    def encode(self, inputs: Tensor, attention_mask: Tensor | None, keep: int, cache: Cache | None = None) -> Tensor:
        """The final hidden states at the last `keep` of the embedded `inputs`. The mask also covers the cache."""
        if attention_mask is None:
            position_ids = torch.arange(inputs.shape[1], device=inputs.device)
        else:  # padding takes no position, so that a row reads the same whatever it is batched with
            position_ids = (attention_mask.cumsum(dim=1) - 1).clamp(min=0)[:, -inputs.shape[1] :]
        hidden = self.dropout(inputs + self.positions(position_ids))
        create_mask = create_causal_mask if self.is_causal else create_bidirectional_mask
        mask = None
        if attention_mask is not None:
            mask = create_mask(config=self.config, inputs_embeds=hidden, attention_mask=attention_mask, cache=cache)
        head_size = self.config.hidden_size // self.config.num_attention_heads
        rotation = rotations(position_ids, head_size) if self.config.rotary else None
        for block in self.blocks:
            # Only the tuned path saves this work, so that the plain one costs what the paper's does.
            skips_prompt = block is self.blocks[-1] and torch.compiler.is_compiling()
            hidden = block(hidden, mask, cache, keep if skips_prompt else 0, rotation)
        return self.norm(hidden[:, -keep:])


class CausalBackbone(Transformer):
    """The backbone of the autoregressive baseline, which has no time to embed."""

    def __init__(self, config: PreTrainedConfig) -> None:
        super().__init__(config, is_causal=True)

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, keep: int, cache: Cache | None = None, prompt_width: int = 0
    ) -> Tensor:
        """The mask's first `prompt_width` columns are read in patches. What the model writes is read token by token."""
        inputs = self.tokens(input_ids)
        if prompt_width and (size := self.config.patch_size) > 1:
            if input_ids.shape == attention_mask.shape:  # or else the prompt is in the cache
                prompt = self.embed_prompt(input_ids[:, :prompt_width], attention_mask[:, :prompt_width])
                inputs = torch.cat([prompt, inputs[:, prompt_width:]], dim=1)
            prompt_mask = in_patches(attention_mask[:, :prompt_width], size).amax(dim=2)
            attention_mask = torch.cat([prompt_mask, attention_mask[:, prompt_width:]], dim=1)
        return self.head(self.encode(inputs, attention_mask, keep, cache))


class SequenceBackbone(Transformer, DenoisingBackbone):
    """The bidirectional denoiser of Table 5."""

    def __init__(self, config: PreTrainedConfig) -> None:
        super().__init__(config, is_causal=False)
        self.time = TimeEmbedding(config.hidden_size)
        self.carried = CarriedState(config)

    def step(
        self, input_ids: Tensor, attention_mask: Tensor | None, state: Tensor, t: Tensor, carried: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        size, (_, length, vocab_size) = self.config.patch_size, state.shape
        prompt, attention_mask = self._read(input_ids, attention_mask)
        patches = F.pad(state, (0, 0, 0, -length % size)).reshape(len(state), -1, size * vocab_size)
        answer = self.carried(patches.to(self.tokens.weight.dtype) @ self.tokens.weight, carried)
        inputs = torch.cat([prompt, answer], dim=1) + self.time(t)
        if attention_mask is not None:
            attention_mask = F.pad(attention_mask, (0, answer.shape[1]), value=1)
        hidden = self.encode(inputs, attention_mask, keep=answer.shape[1])
        return self.head(hidden).view(len(state), -1, vocab_size)[:, :length], hidden

    def _read(self, input_ids: Tensor, attention_mask: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """The prompts' positions, and their mask."""
        if (size := self.config.patch_size) == 1:
            return self.tokens(input_ids), attention_mask
        if attention_mask is None:
            return self.embed_prompt(input_ids, torch.ones_like(input_ids)), None
        input_ids, attention_mask = align_right(input_ids, attention_mask)
        return self.embed_prompt(input_ids, attention_mask), in_patches(attention_mask, size).amax(dim=2)
