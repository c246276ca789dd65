"""The autoregressive baseline: `[input][SEP][trace]=[output][EOS]` (FLM paper, D.1.1).

On a task without a trace, the model writes its answer straight away.
"""

from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from latent_reasoning.modeling.core.options import Flag, require_choice, require_known
from latent_reasoning.modeling.core.prompts import align_right
from latent_reasoning.modeling.solvers.backbones.sequence_backbone import CausalBackbone
from latent_reasoning.modeling.solvers.denoiser import cross_entropy
from latent_reasoning.modeling.solvers.solver import Sampling, SequenceSolver, SolverLoss, SolverOutput
from latent_reasoning.modeling.solvers.solver_config import SolverConfig
from latent_reasoning.modeling.solvers.solver_tokenizer import EOS_ID, PAD_ID, list_tokens
from latent_reasoning.modeling.solvers.token_choice import choose_tokens, token_probabilities

TRACE_END = "="


class CoTConfig(SolverConfig):
    """The chain-of-thought baseline's options.

    Args:
        with_trace: Whether to write the task's trace, if it has one, before the answer.
    """

    model_type = "cot_solver"

    with_trace: Flag = True

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        require_choice("backbone", self.backbone, ["sequence"])

    @property
    def has_trace(self) -> bool:
        return bool(self.with_trace and self.puzzle and self.puzzle.has_trace)


class CoTForSequenceSolving(SequenceSolver):
    """Writes one token an evaluation, with a key-value cache. `num_steps` has no effect on it."""

    config: CoTConfig
    method = "CoT"
    samplers = ("autoregressive",)

    def __init__(self, config: CoTConfig) -> None:
        super().__init__(config)
        if config.has_trace and TRACE_END not in config.characters:
            raise ValueError(f"`characters` must hold {TRACE_END!r}, which ends a trace.")
        self.backbone = CausalBackbone(config)
        self.post_init()

    def forward(self, input_ids: Tensor, labels: Tensor, attention_mask: Tensor | None = None) -> SolverLoss:
        """The mean over rows of the loss per token of `labels`, all that follows `[SEP]`, padded with -100."""
        attention_mask = (input_ids != PAD_ID).long() if attention_mask is None else attention_mask
        input_ids, attention_mask = align_right(input_ids, attention_mask)
        real = labels >= 0
        labels = labels.where(real, PAD_ID)
        ids = torch.cat([input_ids, labels[:, :-1]], dim=1)
        # No real token attends to the padding after it, and leaving that unmasked keeps the fast causal kernels.
        attention_mask = torch.nn.functional.pad(attention_mask, (0, labels.shape[1] - 1), value=1)
        logits = self.backbone(ids, attention_mask, keep=labels.shape[1], prompt_width=input_ids.shape[1]).float()
        row_losses = (cross_entropy(logits, labels) * real).sum(dim=1) / real.sum(dim=1)
        return SolverLoss(loss=row_losses.mean(), logits=logits)

    def solve(self, input_ids: Tensor, attention_mask: Tensor, sampling: Sampling, /, **options: Any) -> SolverOutput:
        require_known(options, [])
        written, in_answer, in_trace = self._write(*align_right(input_ids, attention_mask), sampling)
        sequences = written.new_full((len(written), sampling.answer_length), EOS_ID)
        sequences[torch.arange(sampling.answer_length, device=written.device) < in_answer.sum(dim=1, keepdim=True)] = (
            written[in_answer]
        )
        traces = [row[kept] for row, kept in zip(written, in_trace, strict=True)]
        return SolverOutput(sequences=sequences, num_evaluations=(in_answer | in_trace).sum(dim=1), traces=traces)

    def _write(self, input_ids: Tensor, attention_mask: Tensor, sampling: Sampling) -> tuple[Tensor, ...]:
        """The tokens [rows, steps], and which of them belong to a row's answer and to its trace.

        A row stops at `[EOS]`, when its answer is full, or when it has used all the positions.
        """
        has_trace = self.config.has_trace
        trace_end = list_tokens(self.config.characters).index(TRACE_END) if has_trace else -1
        active = torch.ones(len(input_ids), dtype=torch.bool, device=input_ids.device)
        tracing, answered = active & has_trace, torch.zeros_like(active, dtype=torch.long)
        cache, steps, prompt_width = DynamicCache(), [], input_ids.shape[1]
        while active.any():
            if sampling.between_steps:
                sampling.between_steps([])
            logits = self.backbone(input_ids, attention_mask, keep=1, cache=cache, prompt_width=prompt_width)
            input_ids = choose_tokens(token_probabilities(logits), sampling.noise, sampling.do_sample)
            token = input_ids[:, 0]
            steps.append((token, active & ~tracing, active & tracing))
            answered, tracing = answered + ~tracing, tracing & (token != trace_end)
            has_room = attention_mask.sum(dim=1) + 1 < self.config.max_position_embeddings
            active = active & (token != EOS_ID) & (answered < sampling.answer_length) & has_room
            attention_mask = torch.cat([attention_mask, active[:, None]], dim=1)
        return tuple(torch.stack(column, dim=1) for column in zip(*steps, strict=True))
