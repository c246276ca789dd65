"""Autoregressive Thought Flow: a causal LM that thinks in vectors before it answers.

    prompt  <latent>  z₁ … z_T  </latent>  answer          (Eq. 1)

At `<latent>` and at each thought, the LM head predicts `<latent>` ("go on") or `</latent>`, and the thought head
predicts the next thought. Thoughts enter and leave the model in the CR-VAE's space, and are normalised inside.
"""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase
from transformers import initialization as init

from latent_reasoning.modeling.core.engine import Step
from latent_reasoning.modeling.core.own_code import with_saved_buffers
from latent_reasoning.modeling.thoughts.atf.configuration_atf import ATFConfig
from latent_reasoning.modeling.thoughts.atf.crvae_link import CRVAELink
from latent_reasoning.modeling.thoughts.atf.head_condition import condition_class
from latent_reasoning.modeling.thoughts.atf.modeling_crvae import CRVAEModel
from latent_reasoning.modeling.thoughts.atf.thought_heads import ZeroLinear
from latent_reasoning.modeling.thoughts.backbone_wrapper import IGNORE, InputLinear, ThoughtLoss
from latent_reasoning.modeling.thoughts.thought_model import Thinking, ThoughtModel, ThoughtReader

NUM_MARKERS = 2
MOST_TUNED_STEPS = 32  # a compiled head has all its flow steps in one graph, and each adds seconds of compiling


class ATFForCausalLM(ThoughtModel):
    config_class = ATFConfig
    own_modules: tuple[str, ...] = ("thought_in", "thought_head")

    def __init__(self, config: ATFConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config, backbone)
        self.thought_in = InputLinear(config.latent_dim, self.embedding_size)
        condition = condition_class(config)(config, self.embedding_size)
        self.add_module(condition.saved_as, condition)
        head = config.part("head_type")(config, condition.size)
        self.thought_head: Any = with_saved_buffers(head, f"The head {config.head_type}")
        self._no_split_modules = [type(head).__name__]
        if condition.state_dict():
            self.own_modules = (*self.own_modules, condition.saved_as)
            self._no_split_modules.append(type(condition).__name__)
        self._keep_in_fp32_modules_strict = list(self.own_modules)
        self._crvae = CRVAELink()
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, ZeroLinear):
            init.zeros_(module.weight)
        elif isinstance(module, nn.Linear) and module is not self.thought_in:
            init.xavier_uniform_(module.weight)
        elif callable(start_buffers := getattr(module, "start_buffers", None)):
            start_buffers()

    def forward(  # type: ignore[override]
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        thoughts: Tensor | None = None,
        thought_mask: Tensor | None = None,
        objective: Callable[..., Any] | None = None,
        **kwargs: Any,
    ) -> Any:
        """Without `thoughts`, the backbone's own forward. With them, `supervised_loss`.

        Args:
            input_ids: `[B, L]`, right-padded, with `<latent>` in place of each thought.
            labels: `[B, L]`, unshifted, -100 where there is no loss. Markers in it train the stop.
            thoughts: `[B, T, latent_dim]`, the CR-VAE's registers, right-padded.
            thought_mask: `[B, L]`, true at the thoughts.
            objective: A function to call in place of `supervised_loss`, such as GRPO's. Wrappers that spread a model
                over processes see only what passes through `forward`.
        """
        if thoughts is None:
            return self.backbone(input_ids=input_ids, attention_mask=attention_mask, labels=labels, **kwargs)
        if input_ids is None or labels is None or thought_mask is None:
            raise ValueError("`thoughts` need `labels` and `thought_mask` here; to answer from them, use `generate`.")
        objective = objective or type(self).supervised_loss
        return objective(self, input_ids, labels, self.normalize(thoughts), thought_mask, **kwargs)

    def supervised_loss(
        self,
        input_ids: Tensor,
        labels: Tensor,
        thoughts: Tensor,
        thought_mask: Tensor,
        counts: Tensor | None = None,
        foreign_rows: Tensor | None = None,
        **batch: Any,
    ) -> ThoughtLoss:
        """Eq. 5 plus the stop loss, on normalised `thoughts`.

        `counts` is what the text, stop and thought losses are divided by; by default, their numbers of targets.
        `foreign_rows` `[B]` is true where the thoughts belong to another prompt, so that the head must not learn them.
        """
        present = present_thoughts(thoughts, thought_mask)
        fed = thoughts.index_put((present,), self.perturb(thoughts[present]))
        embeds, following = self.embed_sequence(input_ids, fed[present], thought_mask), labels[:, 1:]
        states, token_losses = self.token_losses(embeds[:, :-1], following)
        conditions, further = self.condition(states[thought_mask[:, 1:]], fed.unbind(1), present, **batch)
        is_stop = self.is_marker(following[following != IGNORE])
        counts = self.count_targets(labels, thought_mask) if counts is None else counts
        num_text, num_stops, num_thoughts = counts.clamp(min=1e-6)
        text = (token_losses * ~is_stop).sum() / num_text
        stop = (token_losses * is_stop).sum() / num_stops
        thought_losses = self.thought_head(conditions, thoughts[present])
        if foreign_rows is not None:
            thought_losses = thought_losses * ~foreign_rows[:, None].expand_as(present)[present]
        thought = thought_losses.sum() / num_thoughts
        further = {name: total / num_thoughts for name, total in further.items()}
        loss = text + self.config.thought_loss_weight * thought + self.config.stop_loss_weight * stop
        losses = {"text_loss": text, "thought_loss": thought, "stop_loss": stop, **further}
        return ThoughtLoss(loss=loss + sum(further.values()), losses=losses)

    def next_thought(self, step: Step, thinking: Thinking, sample: Callable[..., Tensor] | None = None) -> Tensor:
        """A draw from the head (section 3.3), or from `sample` in its place."""
        device, options = self.device_of(self.thought_head), thinking.options
        noise = thinking.noise.normal(self.config.latent_dim).to(device)
        condition = self.head_input(step.state.to(device), thinking.thoughts)
        settings, rows = (options.num_flow_steps, options.thought_guidance), thinking.active
        if sample is not None:
            return sample(condition, noise, *settings)
        # Or each request for another number of steps would hold a server up while that compiles.
        is_tuned = (
            self.config.has_flow_head and options.num_flow_steps == self.config.num_flow_steps <= MOST_TUNED_STEPS
        )
        draw = thinking.engine.tune(self.thought_head.sample) if is_tuned else self.thought_head.sample
        # A GPU would lose more by waiting for `rows` than it gains.
        if rows is None or not (rows.is_cpu and thinking.engine.drops_rows):
            return draw(condition, noise, *settings)
        return torch.zeros_like(noise).index_put((rows,), draw(condition[rows], noise[rows], *settings).float())

    def barred_ids(self) -> list[int]:
        """`<latent>` means "think on", so a model whose thinking is cut short would write it to the answer's end."""
        return [self.config.latent_token_id]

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

    def embed_sequence(self, input_ids: Tensor, normalized: Tensor, thought_mask: Tensor) -> Tensor:
        """Eq. 1: the tokens' embeddings, with those of the thoughts `[N, latent_dim]` in their places."""
        embeds = self.get_input_embeddings()(input_ids)
        return embeds.index_put((thought_mask,), self.thought_in(normalized).to(embeds.dtype))

    @property
    def condition(self) -> nn.Module:
        return self.get_submodule(condition_class(self.config).saved_as)

    def head_input(self, states: Tensor, thoughts: Sequence[Tensor] = (), present: Tensor | None = None) -> Tensor:
        """What the head is conditioned on; `head_condition.py` describes the arguments."""
        return self.condition(states, thoughts, present)[0]

    def is_marker(self, ids: Tensor) -> Tensor:
        return (ids == self.config.latent_token_id) | (ids == self.config.end_latent_token_id)

    def count_targets(self, labels: Tensor, thought_mask: Tensor) -> Tensor:
        """The numbers of text, stop and thought targets."""
        stops = self.is_marker(labels[:, 1:]).sum()
        return torch.stack([(labels[:, 1:] != IGNORE).sum() - stops, stops, thought_mask.sum()]).float()

    def _thought_mean(self, device: torch.device) -> Tensor:
        return torch.tensor(self.config.crvae_mean or 0.0, device=device)

    def perturb(self, thoughts: Tensor) -> Tensor:
        """In training, makes the gold thoughts `[N, latent_dim]` as unreliable as the head's own will be."""
        if self.training and self.config.thought_noise:
            std = (2 * torch.rand_like(thoughts[..., :1]) - 1).clamp(min=0) * self.config.thought_noise
            thoughts = thoughts + std * torch.randn_like(thoughts)
        return thoughts

    def _load_companions(self, source: str, hub_options: dict[str, Any]) -> None:
        super()._load_companions(source, hub_options)
        self._crvae.locate(self.config, source, hub_options)

    def _save_companions(self, folder: Path) -> None:
        super()._save_companions(folder)
        if self.config.crvae_subfolder is not None:
            self.get_crvae().save_pretrained(folder / self.config.crvae_subfolder)


def present_thoughts(thoughts: Tensor, thought_mask: Tensor) -> Tensor:
    """`[B, T]`: which of the right-padded `thoughts` are real."""
    return torch.arange(thoughts.shape[1], device=thoughts.device) < thought_mask.sum(1, keepdim=True)
