"""Autoregressive Thought Flow: a causal LM that thinks in vectors before it answers.

    prompt  <latent>  z₁ … z_T  </latent>  answer          (Eq. 1)

At `<latent>` and at each thought, the LM head predicts `<latent>` ("go on") or `</latent>`, and the thought head
predicts the next thought. Thoughts enter and leave the model in the CR-VAE's space, and are normalised inside.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel, PreTrainedTokenizerBase
from transformers import initialization as init
from transformers.utils import ModelOutput

from latent_reasoning.modeling.core.engine import Step
from latent_reasoning.modeling.core.own_code import with_saved_buffers
from latent_reasoning.modeling.thoughts.atf.configuration_atf import ATFConfig
from latent_reasoning.modeling.thoughts.atf.crvae_link import CRVAELink
from latent_reasoning.modeling.thoughts.atf.modeling_crvae import CRVAEModel
from latent_reasoning.modeling.thoughts.atf.next_chunk import NextChunk, RunningNorm, recent_thoughts, spelling_loss
from latent_reasoning.modeling.thoughts.atf.thought_heads import ZeroLinear
from latent_reasoning.modeling.thoughts.backbone_wrapper import IGNORE, InputLinear
from latent_reasoning.modeling.thoughts.thought_model import (
    Thinking,
    ThoughtLoss,
    ThoughtModel,
    ThoughtReader,
)

NUM_MARKERS = 2


@dataclass
class ATFReplayOutput(ModelOutput):
    """`logits` is `[labels, vocabulary]`, and `velocities` has the shape of the recorded points."""

    logits: Tensor | None = None
    velocities: Tensor | None = None


class ATFForCausalLM(ThoughtModel):
    config_class = ATFConfig
    own_modules: tuple[str, ...] = ("thought_in", "thought_head")
    _keep_in_fp32_modules_strict = [*own_modules, "next_chunk"]

    def __init__(self, config: ATFConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config, backbone)
        self.thought_in = InputLinear(config.latent_dim, self.embedding_size)
        self.next_chunk: NextChunk | None = None
        condition_size = self.embedding_size
        if config.next_chunk_bytes:
            sizes = config.thought_history * config.latent_dim, config.next_chunk_hidden_size, config.next_chunk_bytes
            self.next_chunk = NextChunk(self.embedding_size, *sizes)
            self.own_modules, condition_size = (*self.own_modules, "next_chunk"), self.next_chunk.condition_size
        head = config.part("head_type")(config, condition_size)
        self.thought_head: Any = with_saved_buffers(head, f"The head {config.head_type}")
        self._no_split_modules = [type(self.thought_head).__name__, NextChunk.__name__]
        self._crvae = CRVAELink()
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, ZeroLinear):
            init.zeros_(module.weight)
        elif isinstance(module, NextChunk):
            init.zeros_(module.first_byte)
        elif isinstance(module, RunningNorm):
            init.zeros_(module.mean)
            init.ones_(module.variance)
            init.zeros_(module.updates)
        elif isinstance(module, nn.Linear) and module is not self.thought_in:
            init.xavier_uniform_(module.weight)

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        thoughts: Tensor | None = None,
        thought_mask: Tensor | None = None,
        counts: Tensor | None = None,
        replay: dict[str, Any] | None = None,
        chunk_bytes: Tensor | None = None,
        **kwargs: Any,
    ) -> ModelOutput:
        """Without `thoughts`, the backbone's own forward. With them, Eq. 5 plus the stop loss.

        Args:
            input_ids: `[B, L]`, right-padded, with `<latent>` in place of each thought.
            labels: `[B, L]`, unshifted, -100 where there is no loss. Markers in it train the stop.
            thoughts: `[B, T, latent_dim]`, the CR-VAE's registers, right-padded.
            thought_mask: `[B, L]`, true at the thoughts.
            counts: What the text, stop and thought losses are divided by; by default, their numbers of targets.
            replay: For RL, asks for predictions in place of a loss: the logits for the labels and, unless it is
                empty, the flow head's velocities at the `points`, `times` and `guidance` that it holds.
            chunk_bytes: `[thoughts in the batch, next_chunk_bytes]`, the start of the text that each stands for.
        """
        if thoughts is None:
            return self.backbone(input_ids=input_ids, attention_mask=attention_mask, labels=labels, **kwargs)
        if labels is None or thought_mask is None:
            raise ValueError("`thoughts` need `labels` and `thought_mask` here; to answer from them, use `generate`.")
        config = self.config
        present = torch.arange(thoughts.shape[1], device=thoughts.device) < thought_mask.sum(1, keepdim=True)
        targets = self.normalize(thoughts[present])
        embeds = self.get_input_embeddings()(input_ids)
        fed = self.perturb(targets) if replay is None else targets
        embeds = embeds.index_put((thought_mask,), self.thought_in(fed).to(embeds.dtype))
        history = recent_thoughts(fed.new_zeros(thoughts.shape).index_put((present,), fed), config.thought_history)
        history = history[:, :-1][present]
        following = labels[:, 1:]
        if replay is not None:
            states, logits = self.run_backbone(embeds[:, :-1], logits_at=following != IGNORE)
            with torch.autocast(states.device.type, enabled=False):  # the latent clip is finer than bfloat16
                conditions = self.head_input(states[thought_mask[:, 1:]], history)
                return ATFReplayOutput(logits, self.thought_head.velocities(conditions, **replay) if replay else None)
        states, token_losses = self.token_losses(embeds[:, :-1], following)
        is_stop = self.is_marker(following[following != IGNORE])
        conditions, byte_logits = self._condition(states[thought_mask[:, 1:]], history)
        thought_losses = self.thought_head(conditions, targets)
        sums = (token_losses * ~is_stop).sum(), (token_losses * is_stop).sum(), thought_losses.sum()
        counts = self.count_targets(labels, thought_mask) if counts is None else counts
        text, stop, thought = (total / count for total, count in zip(sums, counts.clamp(min=1e-6), strict=True))
        loss = text + config.thought_loss_weight * thought + config.stop_loss_weight * stop
        losses = {"text_loss": text, "thought_loss": thought, "stop_loss": stop}
        if byte_logits is not None and chunk_bytes is not None:
            losses["chunk_loss"] = spelling_loss(byte_logits, chunk_bytes).sum() / counts[2].clamp(min=1e-6)
            loss = loss + losses["chunk_loss"]
        return ThoughtLoss(loss=loss, losses=losses)

    def next_thought(self, step: Step, thinking: Thinking, sample: Callable[..., Tensor] | None = None) -> Tensor:
        """A draw from the head (section 3.3), or from `sample` in its place."""
        if sample is None:
            sample = self.thought_head.sample
            if self.config.head_type == "flow":  # the other heads take one step
                sample = partial(sample, tune=thinking.engine.tune)
        device, options = self.device_of(self.thought_head), thinking.options
        noise, reach = thinking.noise.normal(self.config.latent_dim).to(device), self.config.thought_history
        last = [thought[:, None].to(device) for thought in thinking.thoughts[max(len(thinking.thoughts) - reach, 0) :]]
        history = recent_thoughts(torch.cat([noise[:, None][:, :0], *last], dim=1), reach)[:, -1]
        condition = self.head_input(step.state.to(device), history)
        return sample(condition, noise, options.num_flow_steps, options.thought_guidance)

    def thought_reader(self, tokenizer: PreTrainedTokenizerBase) -> ThoughtReader:
        return self.get_crvae().to(self.device).decode_chunks

    def set_crvae(self, crvae: CRVAEModel | str | os.PathLike) -> None:
        """Records the CR-VAE whose registers are this model's thoughts: by Hub id, or else as a saved subfolder."""
        self._crvae.set(self.config, crvae)

    def get_crvae(self) -> CRVAEModel:
        """The CR-VAE that decodes this model's thoughts."""
        return self._crvae.get(self.config)

    def normalize(self, thoughts: Tensor) -> Tensor:
        return (thoughts.float() - self._thought_mean(thoughts.device)) / self.config.crvae_scale

    def denormalize(self, thoughts: Tensor) -> Tensor:
        return thoughts * self.config.crvae_scale + self._thought_mean(thoughts.device)

    def embed_thoughts(self, normalized: Tensor) -> Tensor:
        return self.thought_in(normalized).to(self.get_input_embeddings().weight.dtype)

    def head_input(self, states: Tensor, history: Tensor | None = None) -> Tensor:
        """The head's condition. A model with a `thought_history` needs `history`, from `recent_thoughts`."""
        return self._condition(states, history, self.config.guess_temperature)[0]

    def is_marker(self, ids: Tensor) -> Tensor:
        return (ids == self.config.latent_token_id) | (ids == self.config.end_latent_token_id)

    def count_targets(self, labels: Tensor, thought_mask: Tensor) -> Tensor:
        """The numbers of text, stop and thought targets."""
        stops = self.is_marker(labels[:, 1:]).sum()
        return torch.stack([(labels[:, 1:] != IGNORE).sum() - stops, stops, thought_mask.sum()]).float()

    def _condition(
        self, states: Tensor, history: Tensor | None, temperature: float = 1
    ) -> tuple[Tensor, Tensor | None]:
        """With the logits of any guess at the next chunk. In the paper it is h; here that is at unit scale, since
        backbones' final states differ in size by orders of magnitude."""
        if self.next_chunk is not None:
            return self.next_chunk(states, history, temperature)
        return F.rms_norm(states.float(), states.shape[-1:]), None

    def _thought_mean(self, device: torch.device) -> Tensor:
        return torch.tensor(self.config.crvae_mean or 0.0, device=device)

    def perturb(self, thoughts: Tensor) -> Tensor:
        if not self.training or self.config.thought_noise == 0:
            return thoughts
        std = (2 * torch.rand_like(thoughts[..., :1]) - 1).clamp(min=0) * self.config.thought_noise
        return thoughts + std * torch.randn_like(thoughts)

    def _load_companions(self, source: str, hub_options: dict[str, Any]) -> None:
        super()._load_companions(source, hub_options)
        self._crvae.locate(self.config, source, hub_options)

    def _save_companions(self, folder: Path) -> None:
        super()._save_companions(folder)
        if self.config.crvae_subfolder is not None:
            self.get_crvae().save_pretrained(folder / self.config.crvae_subfolder)
