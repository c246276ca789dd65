"""The base of the solvers that refine a whole answer at once: a process on top of a backbone."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from latent_reasoning.modeling.core.options import require_flag
from latent_reasoning.modeling.core.own_code import with_saved_buffers
from latent_reasoning.modeling.solvers.backbones.grid_backbone import GridBackbone  # travels if used
from latent_reasoning.modeling.solvers.backbones.group_backbone import GroupBackbone  # travels if used
from latent_reasoning.modeling.solvers.backbones.listed_groups import list_pairs
from latent_reasoning.modeling.solvers.backbones.looped_backbone import LoopedBackbone
from latent_reasoning.modeling.solvers.backbones.maze_backbone import MazeBackbone, PixelBackbone  # travels if used
from latent_reasoning.modeling.solvers.backbones.sequence_backbone import SequenceBackbone  # travels if used
from latent_reasoning.modeling.solvers.backbones.sudoku_backbone import SudokuBackbone  # travels if used
from latent_reasoning.modeling.solvers.solver import Sampling, SequenceSolver, Settled, SolverLoss, SolverOutput
from latent_reasoning.modeling.solvers.solver_config import SolverConfig
from latent_reasoning.modeling.solvers.solver_tokenizer import PAD_ID
from latent_reasoning.modeling.solvers.trajectory import Callback, Observer
from latent_reasoning.modeling.solvers.valid_answers import ValidAnswers

BACKBONES = {"sequence": SequenceBackbone, "grid": GridBackbone}
GEOMETRIC_BACKBONES = {"lattice": MazeBackbone, "pixels": PixelBackbone, "units": SudokuBackbone}
VECTORS_IN_CACHE = 12_288  # for each thread of a CPU: with more, a layer's tensors leave the cache


class Denoise:
    """The network with its prompts held fixed. Every evaluation of every sampler goes through here.

    Its batch starts with the first `size` prompts, and the others wait for `replace`.
    """

    def __init__(
        self,
        evaluate: Callable[..., tuple[Tensor, Tensor | None]],
        input_ids: Tensor,
        attention_mask: Tensor | None,
        observer: Observer | None,
        size: int | None = None,
    ) -> None:
        self.observer, self.evaluate, self.prompts = observer, evaluate, (input_ids, attention_mask)
        self.num_evaluations = torch.zeros_like(input_ids[:, 0])
        self.carried: Tensor | None = None
        self.between_steps: Callable[[list[Settled]], None] | None = None
        self._settled: list[Settled] = []
        self.valid: ValidAnswers | None = None
        rows = torch.arange(len(input_ids), device=input_ids.device)
        self.waiting = rows[size or len(rows) :]
        self._select(rows[:size])

    def __call__(self, state: Tensor, t: float) -> Tensor:
        """Float32 logits [rows, answer, vocabulary]."""
        if self.between_steps:
            settled, self._settled = self._settled, []
            self.between_steps(settled)
        if self.observer:
            self.observer.edit(self.rows, state)
        self.num_evaluations[self.rows] += 1
        times = torch.full((len(state),), t, device=state.device)
        logits, self.carried = self.evaluate(self.input_ids, self.attention_mask, state, times, self.carried)
        if self.observer:
            self.observer.note(self.rows, state, t, logits)
        if self.valid:
            self.valid.note(self.rows, self.steps, state, logits)
        return logits

    @property
    def steps(self) -> Tensor:
        """The evaluations that each row in the batch has had."""
        return self.num_evaluations[self.rows]

    @property
    def in_batch(self) -> Tensor:
        return torch.zeros_like(self.num_evaluations, dtype=torch.bool).index_fill(0, self.rows, True)

    def note_settled(self, rows: Tensor, answers: Tensor) -> None:
        if self.between_steps:
            ids = self.valid.mend(answers[rows], rows)[0] if self.valid else answers[rows]
            self._settled += zip(rows.tolist(), ids.tolist(), self.num_evaluations[rows].tolist(), strict=True)

    def replace(self, leaving: Tensor, *states: Tensor) -> list[Tensor]:
        """Swaps these rows for waiting ones, which join at the end. Returns the `states`, with zeros for the new."""
        kept = (~leaving).nonzero()[:, 0]
        joining, self.waiting = self.waiting.tensor_split([len(leaving) - len(kept)])

        def replaced(state: Tensor) -> Tensor:
            return torch.cat([state[kept], state.new_zeros(len(joining), *state.shape[1:])])

        self._select(torch.cat([self.rows[kept], joining]))
        self.carried = None if self.carried is None else replaced(self.carried)
        return [replaced(state) for state in states]

    def forget(self, rows: Tensor) -> None:
        """Clears the carried state where `rows` is true."""
        if self.carried is not None:
            self.carried = self.carried.index_fill(0, rows.nonzero()[:, 0], 0)
        if self.observer:
            self.observer.restart()

    def _select(self, rows: Tensor) -> None:
        input_ids, attention_mask = self.prompts
        self.rows, self.input_ids = rows, input_ids[rows]
        self.attention_mask = None if attention_mask is None else attention_mask[rows]


def antithetic_times(batch_size: int, device: torch.device) -> Tensor:
    """Uniform times in pairs t, 1 − t."""
    t = torch.rand((batch_size + 1) // 2, device=device)
    return torch.cat([t, 1 - t])[:batch_size]


class DenoisingSolver(SequenceSolver):
    """A process subclasses this with `corrupt`, `token_losses` and `sample`.

    A state is either token ids [rows, answer] or real vectors [rows, answer, vocabulary]. It covers the answer
    alone, so no process can alter the prompt.
    """

    masks = False  # whether only the masked tokens of a state are predicted

    def __init__(self, config: SolverConfig) -> None:
        super().__init__(config)
        self.backbone = _own_backbone(config) if config.part("backbone") else _built_in_backbone(config)
        self.post_init()

    def corrupt(self, labels: Tensor) -> tuple[Tensor, Tensor]:
        """A noisy state of the answers, and its times [rows, 1]."""
        raise NotImplementedError

    def token_losses(self, logits: Tensor, labels: Tensor, state: Tensor, t: Tensor) -> Tensor:
        """The loss at each answer position, [rows, answer]."""
        raise NotImplementedError

    def sample(self, denoise: Denoise, sampling: Sampling, /, **options: Any) -> Tensor:
        """The answer ids, [rows, answer]."""
        raise NotImplementedError

    def forward(self, input_ids: Tensor, labels: Tensor, attention_mask: Tensor | None = None) -> SolverLoss:
        """The mean loss over the answer positions. Shorter answers in `labels` are filled up with `[EOS]`."""
        return self._loss(input_ids, labels, attention_mask, *self.corrupt(labels))

    def answer_length_of(self, prompt: Sequence[int]) -> int:
        length = super().answer_length_of(prompt)
        return list_pairs(self.config, prompt).num_positions + 1 if self.config.has_groups else length

    def best_row_count(self, input_ids: Tensor, answer_length: int) -> int:
        most = super().best_row_count(input_ids, answer_length)
        has_own_count = hasattr(self.backbone, "count_vectors")
        vectors = self.backbone.count_vectors(input_ids[:1]) if has_own_count else answer_length
        return min(most, max(1, VECTORS_IN_CACHE * torch.get_num_threads() // vectors)) if input_ids.is_cpu else most

    def solve(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        sampling: Sampling,
        /,
        callback: Callback | None = None,
        return_trajectory: bool = False,
        compile: bool = False,
        **options: Any,
    ) -> SolverOutput:
        require_flag("compile", compile)
        watched = callback is not None or return_trajectory
        observer = Observer(callback, return_trajectory, self.masks) if watched else None
        # Checked once here, or each evaluation would wait for the device to say so.
        mask = None if attention_mask.all() else attention_mask
        denoise = Denoise(
            self._compiled_evaluate if compile else self.evaluate, input_ids, mask, observer, sampling.rows_at_once
        )
        denoise.between_steps = sampling.between_steps
        if sampling.keep_valid and self.config.puzzle:
            denoise.valid = ValidAnswers(self.are_solved, input_ids, sampling.answer_length, self.masks)
        sequences, recovered = self.sample(denoise, sampling, **options), None
        if denoise.valid:
            sequences, recovered = denoise.valid.mend(sequences)
        return SolverOutput(sequences, denoise.num_evaluations, trajectory=observer and observer.trajectory(recovered))

    def evaluate(
        self, input_ids: Tensor, attention_mask: Tensor | None, state: Tensor, t: Tensor, carried: Tensor | None = None
    ) -> tuple[Tensor, Tensor | None]:
        """One network evaluation: float32 logits and, with `carry_state`, the hidden state for the next one."""
        if not state.is_floating_point():
            state = torch.nn.functional.one_hot(state, self.config.vocab_size)
        if not self.config.carry_state:
            return self.backbone(input_ids, attention_mask, state, t).float(), None
        logits, carried = self.backbone.step(input_ids, attention_mask, state, t, carried)
        return logits.float(), carried

    def _compiled_evaluate(self, *inputs: Any) -> tuple[Tensor, Tensor | None]:
        from latent_reasoning.modeling.compiled.compilation import compiled, let_vary, using_attention

        def varying(values: Sequence[Any]) -> list[Any]:
            return [let_vary(value.contiguous(), 0) if isinstance(value, Tensor) else value for value in values]

        def run_compiled(layer: torch.nn.Module, *values: Any) -> Tensor:
            return compiled(type(layer).forward, self.device.type)(layer, *varying(values))

        if isinstance(self.backbone, LoopedBackbone):
            with self.backbone.running_by(run_compiled):
                return self.evaluate(*inputs)
        # Flash attention's masks are made on the host. SDPA has a flash kernel too.
        with using_attention(self.config, "eager" if self.config._attn_implementation == "eager" else "sdpa"):
            return compiled(type(self).evaluate, self.device.type)(self, *varying(inputs))

    def _loss(
        self,
        input_ids: Tensor,
        labels: Tensor,
        attention_mask: Tensor | None,
        state: Tensor,
        t: Tensor,
        carried: Tensor | None = None,
    ) -> SolverLoss:
        attention_mask = (input_ids != PAD_ID).long() if attention_mask is None else attention_mask
        logits, carried = self.evaluate(input_ids, attention_mask, state, t[:, 0], carried)
        return SolverLoss(loss=self.token_losses(logits, labels, state, t).mean(), logits=logits, carried=carried)


def _built_in_backbone(config: SolverConfig) -> Any:
    geometric = GroupBackbone if config.has_groups else GEOMETRIC_BACKBONES.get(str(config.geometry))
    if (backbone := BACKBONES.get(config.backbone, geometric)) is None:
        raise ValueError(f"The task `{config.task}` has no `geometry` or `groups`: use the `sequence` backbone.")
    return backbone(config)


def _own_backbone(config: SolverConfig) -> Any:
    backbone_class, name = config.part("backbone"), f"The backbone {config.backbone}"
    if not issubclass(backbone_class, torch.nn.Module):
        raise ValueError(f"{name} must be a subclass of `torch.nn.Module`.")
    if config.carry_state and not hasattr(backbone_class, "step"):
        raise ValueError(f"{name} needs `step(self, input_ids, attention_mask, state, t, carried)` for `carry_state`.")
    return with_saved_buffers(backbone_class(config), name)


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """−ln p(true token) at each position."""
    return -logits.log_softmax(dim=-1).gather(-1, labels[..., None])[..., 0]
