"""The paper's backbone (D.2.1): a GPT-2 Transformer over `[input][SEP][output][EOS]`."""

import torch
from torch import Tensor, nn
from transformers import Cache, PreTrainedConfig
from transformers.masking_utils import create_bidirectional_mask, create_causal_mask

from latent_reasoning.modeling.solvers.backbones.solver_layers import (
    CarriedState,
    DenoisingBackbone,
    TimeEmbedding,
    TransformerBlock,
    rotations,
)


class Transformer(nn.Module):
    """Untied input and output maps, learned positions, the blocks and a final LayerNorm."""

    def __init__(self, config: PreTrainedConfig, is_causal: bool) -> None:
        super().__init__()
        self.config = config
        self.is_causal = is_causal
        self.tokens = nn.Embedding(config.vocab_size, config.hidden_size)
        self.positions = nn.Embedding(config.max_position_embeddings, config.hidden_size)
        self.dropout = nn.Dropout(config.dropout)
        self.blocks = nn.ModuleList(TransformerBlock(config, i, is_causal) for i in range(config.num_hidden_layers))
        self.norm = nn.LayerNorm(config.hidden_size)
        self.head = nn.Linear(config.hidden_size, config.vocab_size, bias=False)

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

    def forward(self, input_ids: Tensor, attention_mask: Tensor, keep: int, cache: Cache | None = None) -> Tensor:
        return self.head(self.encode(self.tokens(input_ids), attention_mask, keep, cache))


class SequenceBackbone(Transformer, DenoisingBackbone):
    """The bidirectional denoiser of Table 5."""

    def __init__(self, config: PreTrainedConfig) -> None:
        super().__init__(config, is_causal=False)
        self.time = TimeEmbedding(config.hidden_size)
        self.carried = CarriedState(config)

    def step(
        self, input_ids: Tensor, attention_mask: Tensor | None, state: Tensor, t: Tensor, carried: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        answer = self.carried(state.to(self.tokens.weight.dtype) @ self.tokens.weight, carried)
        inputs = torch.cat([self.tokens(input_ids), answer], dim=1) + self.time(t)
        if attention_mask is not None:
            attention_mask = nn.functional.pad(attention_mask, (0, state.shape[1]), value=1)
        hidden = self.encode(inputs, attention_mask, keep=state.shape[1])
        return self.head(hidden), hidden
