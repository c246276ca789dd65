"""Mends the places where a stopped run would lose a good checkpoint, or would not end as an unbroken one does."""

import math
from pathlib import Path
from typing import Any

import torch
from torch.distributed.tensor import DTensor
from torch.utils.data import RandomSampler
from transformers import Trainer
from transformers.trainer import TRAINER_STATE_NAME

from latent_reasoning.processes import gathered

ADVICE = "Lower `learning_rate` or check the data. Saved checkpoints are untouched."


class CrashSafeTrainer(Trainer):
    """Put before a TRL trainer. A checkpoint is whole if its trainer_state.json is, which the Trainer writes last."""

    _train_sampler: Any = None

    def require_finite(self, losses: dict[str, float]) -> None:
        if not math.isfinite(losses["loss"]):
            raise FloatingPointError(f"The loss is not finite at step {self.state.global_step + 1}: {losses}. {ADVICE}")

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        """A finite loss can have gradients that are not, and saving their result would rotate a good checkpoint out."""
        weights = {name: w.to_local() if isinstance(w, DTensor) else w for name, w in self.model.named_parameters()}
        broken = next((name for name, weight in weights.items() if not weight.isfinite().all()), None)
        if self.is_in_train:  # at other times a script may well save from one process alone
            broken = next(filter(None, gathered(broken)), None)
        if broken:
            raise FloatingPointError(f"`{broken}` is not finite after step {self.state.global_step}. {ADVICE}")
        super().save_model(output_dir, _internal_call)

    def _save_checkpoint(self, model: Any, trial: Any) -> None:
        if self.args.should_save:  # an earlier run's mark must not vouch for files that are half rewritten
            folder = Path(self._get_output_dir(trial), f"checkpoint-{self.state.global_step}")
            (folder / TRAINER_STATE_NAME).unlink(missing_ok=True)
        super()._save_checkpoint(model, trial)

    def _save_rng_state(self, output_dir: str) -> None:
        """This is each process's last file, so all must have written it before the checkpoint is marked whole."""
        super()._save_rng_state(output_dir)
        self.accelerator.wait_for_everyone()

    def _issue_warnings_after_load(self, load_result: Any) -> None:
        """The Trainer would only warn, and go on with weights that were never trained. Tied ones are saved once."""
        distinct = dict(self.model.named_parameters())
        if odd := [*(name for name in load_result.missing_keys if name in distinct), *load_result.unexpected_keys]:
            raise ValueError(f"The checkpoint does not fit the model: only one of them has `{odd[0]}`.")

    def _get_train_sampler(self, *args: Any, **kwargs: Any) -> Any:
        self._train_sampler = super()._get_train_sampler(*args, **kwargs)
        return self._train_sampler

    def _run_epoch(self, model: Any, epoch: int, *args: Any, **kwargs: Any) -> None:
        # Accelerate seeds a `RandomSampler` by the epoch. The others' order would depend on all that ran before.
        if hasattr(self._train_sampler, "generator") and not isinstance(self._train_sampler, RandomSampler):
            seed = self.args.seed if self.args.data_seed is None else self.args.data_seed
            self._train_sampler.generator = torch.Generator().manual_seed(seed + epoch)
        if self.state.global_step < self.state.max_steps:  # resumed from its last step, the Trainer would take one more
            super()._run_epoch(model, epoch, *args, **kwargs)

    def _evaluate(self, *args: Any, **kwargs: Any) -> Any:
        """A run that resumes at an epoch's end skips that evaluation, so none may use up the training's noise."""
        with torch.random.fork_rng([self.args.device] if self.args.device.type == "cuda" else []):
            return super()._evaluate(*args, **kwargs)
