"""Reinforcement learning over thoughts (ATF, section 3.2 and appendix A)."""

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from accelerate.utils import fsdp2_prepare_model, gather_object
from datasets import Dataset
from peft import PeftConfig
from torch import Tensor, nn
from torch.distributed.fsdp import MixedPrecisionPolicy, register_fsdp_forward_method
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader
from transformers import PreTrainedTokenizerBase
from transformers.trainer_utils import EvalLoopOutput
from trl import GRPOTrainer

from latent_reasoning.hub_cards.card import ModelDescription, public_name
from latent_reasoning.modeling.core.prompts import tokenize_prompts
from latent_reasoning.modeling.thoughts.atf.modeling_atf import ATFForCausalLM
from latent_reasoning.modeling.thoughts.atf.thought_heads import FlowHead
from latent_reasoning.tasks.math.math_rewards import math_reward
from latent_reasoning.trainers.atf.atf_sft_trainer import SUMMARY
from latent_reasoning.trainers.common.portable_trainer import PortableTrainer, load_model_and_tokenizer
from latent_reasoning.trainers.common.rollout_files import load_rollout_file, save_rollout_file
from latent_reasoning.trainers.common.sharded_sampling import WholeCopy
from latent_reasoning.trainers.grpo.atf_grpo_config import ATFGRPOConfig
from latent_reasoning.trainers.grpo.grpo_health import Outcome, outcome_of, signal_health, summarize
from latent_reasoning.trainers.grpo.grpo_objective import (
    clipped_surrogate,
    gaussian_kl,
    sampled_kl,
    stop_surrogate,
    two_level_advantages,
)
from latent_reasoning.trainers.grpo.grpo_prompts import usable_prompts
from latent_reasoning.trainers.grpo.rollouts import Actions, Rollout, ThoughtPolicy
from latent_reasoning.trainers.grpo.saved_batches import pack_batches, unpack_batches

REFUSED_ARGUMENTS = ("environment_factory", "quantization_config", "rollout_func", "tools")
CARD_SETTINGS = (
    "num_generations",
    "answers_per_trajectory",
    "num_iterations",
    "temperature",
    "latent_loss_weight",
    "text_loss_weight",
    "stop_loss_weight",
    "latent_epsilon",
    "epsilon",
    "beta",
    "generation_kwargs",
)


class ATFGRPOTrainer(PortableTrainer, GRPOTrainer):
    """Maximises Eq. 13 on a data set with the column `prompt`.

    Args:
        reward_funcs: As in TRL; a function also gets `num_thoughts`. The default is `math_reward`, and with it the
            data may have any layout that `load_traces` knows, or questions and answers alone.
        read_layout: If false, the columns `prompt` and `answer` hold each question and its bare result already.
    """

    _tag_names = ["trl", "atf", "grpo"]
    _name = "ATF GRPO"

    def __init__(
        self,
        model: ATFForCausalLM | str,
        reward_funcs: Callable | str | list | None = None,
        args: ATFGRPOConfig | None = None,
        train_dataset: Dataset | None = None,
        eval_dataset: Dataset | dict[str, Dataset] | None = None,
        processing_class: PreTrainedTokenizerBase | None = None,
        peft_config: PeftConfig | None = None,
        read_layout: bool = True,
        **kwargs: Any,
    ) -> None:
        args = ATFGRPOConfig("atf_grpo") if args is None else args
        self.refuse_arguments(kwargs, REFUSED_ARGUMENTS)
        atf, tokenizer = load_model_and_tokenizer(model, args, processing_class)
        self.require_types(atf, "atf", args, ATFGRPOConfig)
        self.started_from = atf.name_or_path
        self.policy = ThoughtPolicy(atf, args.generation_options())
        self.policy.transitions = args.transitions(self.policy.thinking.num_flow_steps)
        if self.policy.transitions and not atf.config.has_flow_head:
            raise ValueError("Only a flow head has transitions to score. For another, set `latent_loss_weight=0`.")
        reward_funcs = [math_reward] if reward_funcs is None else reward_funcs
        reward_funcs = list(reward_funcs) if isinstance(reward_funcs, list) else [reward_funcs]
        self._reads_layout = read_layout and math_reward in reward_funcs
        prompts = self._prepare_prompts(train_dataset, "the training set")
        held_out = None if eval_dataset is None else self._prepare_eval_prompts(eval_dataset)
        data = {"train_dataset": prompts, "eval_dataset": held_out}
        prompts_at_once = args.generation_batch_size // args.num_generations
        if len(prompts) < prompts_at_once:
            raise ValueError(
                f"The training set has fewer prompts than the {prompts_at_once} that one generation takes."
            )
        beta, args.beta = args.beta, 0.0  # TRL would load a reference from the model's path, which may be stale or none
        try:
            super().__init__(atf, args, tokenizer, peft_config, reward_funcs=reward_funcs, **data, **kwargs)
        finally:
            self.beta = args.beta = beta
        del atf.forward  # TRL's patch for its own scoring; a copy of the model would run the original through it
        if self.is_deepspeed_enabled or (self.is_fsdp_enabled and not self.accelerator.is_fsdp2):
            raise ValueError("ATFGRPOTrainer does not support DeepSpeed or FSDP1: use DDP or FSDP2.")
        if args.disable_dropout:
            _disable_attention_dropout(atf.backbone)
        if self.is_fsdp_enabled:
            self._set_up_sharding(atf)
        if beta and peft_config is None:  # with an adapter, the reference is the model without it
            frozen = copy.deepcopy(atf).requires_grad_(False).eval()
            for part in (frozen, frozen.backbone):
                if part.use_kernels:  # by the user's choice; they are still those of the device that it was loaded on
                    part.set_use_kernels(True)
            self.ref_model = fsdp2_prepare_model(self.accelerator, frozen) if self.is_fsdp_enabled else frozen

    def _set_up_sharding(self, atf: ATFForCausalLM) -> None:
        # Autocast sets the precision, as on one process. FSDP2's own would also round the head, the thoughts and
        # their recorded paths, by more than the latent clip.
        self.accelerator.state.fsdp_plugin.mixed_precision_policy = MixedPrecisionPolicy()
        # Or each process would hold whole gradients until a step's last batch.
        self.accelerator.gradient_state.plugin_kwargs["sync_each_batch"] = True
        # A sharded optimiser does not resume if one of its weights has never had a gradient.
        for name, weight in atf.thought_head.named_parameters():
            if not self.policy.transitions or ("no_condition" in name and self.policy.thinking.thought_guidance == 1):
                weight.requires_grad_(False)
        half = {"bf16": torch.bfloat16, "fp16": torch.float16}.get(self.accelerator.mixed_precision)
        self._whole = WholeCopy(atf, half)

    def _replay(self, model: nn.Module, rollouts: list[Rollout]) -> tuple[Actions, Tensor]:
        for module in model.modules() if self.is_fsdp_enabled else ():
            if isinstance(module, FlowHead) and "velocities" not in vars(module):  # FSDP2 gathers for `forward` alone
                register_fsdp_forward_method(module, "velocities")
        with self.accelerator.autocast():
            return self.policy.replay(model, rollouts)

    @contextmanager
    def _sampling(self) -> Iterator[None]:
        whole = self._whole.gathered(self.args.device) if self.is_fsdp_enabled else nullcontext(self.core_model)
        try:
            with whole as self.policy.model, self.accelerator.autocast():
                yield
        finally:
            self.policy.model = self.core_model

    def describe_model(self) -> ModelDescription:
        settings = {
            **self.model_settings(),
            "refined_from": public_name(self.started_from),
            "rewards": self.reward_func_names,
            **{name: getattr(self.args, name) for name in CARD_SETTINGS},
            **({"transitions": vars(self.policy.transitions)} if self.policy.transitions else {}),
        }
        summary = f"{SUMMARY} It was refined by GRPO."
        return ModelDescription(summary, ["atf"], self.core_model.config.backbone_name, settings)

    def evaluate(
        self, eval_dataset: Dataset | dict[str, Dataset] | str | None = None, *args: Any, **kwargs: Any
    ) -> dict[str, float]:
        if eval_dataset is not None and not isinstance(eval_dataset, str | dict):  # the Trainer calls again for those
            eval_dataset = self._prepare_eval_prompts(eval_dataset)
        return super().evaluate(eval_dataset, *args, **kwargs)

    def _prepare_eval_prompts(self, data: Dataset | dict[str, Dataset]) -> Dataset | dict[str, Dataset]:
        if isinstance(data, dict):
            return {name: self._prepare_prompts(part, name) for name, part in data.items()}
        return self._prepare_prompts(data, "the evaluation set")

    def _prepare_prompts(self, dataset: Dataset | None, name: str) -> Dataset:
        return usable_prompts(dataset, self.policy, self._reads_layout, name)

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> dict[str, Any]:
        """One row for each answer. Its shuffling and splitting into batches are TRL's."""
        siblings, group = self.args.answers_per_trajectory, self.num_generations
        rollouts, outcomes = self._roll_out(inputs, group, siblings)
        self._count_flops(rollouts, 2)
        rewards = torch.tensor([outcome.reward for outcome in outcomes]).view(-1, group // siblings, siblings)
        latent, text = two_level_advantages(rewards, self.args.advantage_clip)
        trains = bool(self.policy.transitions or self.args.stop_loss_weight), bool(self.args.text_loss_weight)
        self._record({**summarize(outcomes, group), **signal_health(latent, text, *trains)})
        self._logs["advantages"].extend(text.flatten().tolist())
        advantages = torch.stack([latent[..., None].expand_as(text), text], dim=-1).view(-1, len(inputs), 2)
        for rollout, pair in zip(rollouts, advantages[self.accelerator.process_index].tolist(), strict=True):
            rollout.latent_advantage, rollout.text_advantage = pair
        device = self.accelerator.device
        counts = torch.tensor([self.policy.count_actions(rollout) for rollout in rollouts], device=device).sum(0)
        # Each term is a mean over the actions of all processes, so every batch divides by its share of them.
        self._actions_per_batch = self.accelerator.reduce(counts.float(), "mean") / self.args.steps_per_generation
        ids = pad_sequence([torch.tensor(r.answer_ids) for r in rollouts], batch_first=True, padding_value=-1)
        return {"completion_ids": ids, "completion_mask": ids >= 0, "rollouts": rollouts}

    def _roll_out(self, inputs: list[dict[str, Any]], group: int, siblings: int) -> tuple[list[Rollout], list[Outcome]]:
        """This process's rollouts, and the outcomes of all processes. A prompt's rows may be split among these."""
        prompts, run = [row["prompt"] for row in inputs], math.gcd(len(inputs), group)
        prompt_ids = tokenize_prompts(prompts[::run], self.processing_class)
        with self._sampling():
            rollouts = self.policy.sample(prompt_ids, run // siblings, siblings, explore=self.model.training)
        texts = self.processing_class.batch_decode([r.answer_ids for r in rollouts], skip_special_tokens=True)
        completions = [
            text if isinstance(prompt, str) else [{"role": "assistant", "content": text}]
            for prompt, text in zip(prompts, texts, strict=True)
        ]
        inputs = [{**row, "num_thoughts": len(r.thoughts)} for row, r in zip(inputs, rollouts, strict=True)]
        each = self._rewards(inputs, prompts, completions, [r.answer_ids for r in rollouts])
        totals = (each * self.reward_weights.to(each)).nansum(1).masked_fill(each.isnan().all(1), torch.nan)
        outcomes = gather_object([outcome_of(self.policy, r, text) for r, text in zip(rollouts, texts, strict=True)])
        for outcome, total, rewards in zip(outcomes, totals.tolist(), each.tolist(), strict=True):
            outcome.reward, outcome.rewards = total, dict(zip(self.reward_func_names, rewards, strict=True))
        self._logs["prompt"].extend(gather_object(prompts))
        self._logs["completion"].extend(gather_object(completions))
        return rollouts, outcomes

    def _rewards(self, *arguments: list) -> Tensor:
        """`[rows of all processes, functions]`, with NaN where a function returned None."""
        try:
            each = self._calculate_rewards(*arguments)
            if each.isinf().any():
                raise ValueError("a reward is infinite")
        except Exception as error:
            raise ValueError(
                f"Computing the reward ({', '.join(self.reward_func_names)}) failed at step "
                f"{self.state.global_step + 1}, and saved checkpoints are untouched. {type(error).__name__}: {error}"
            ) from error
        for name, rewards in zip(self.reward_func_names, each.T.tolist(), strict=True):
            self._logs["rewards"][name].extend(rewards)
        self._record_what_rewards_logged(len(arguments[0]))
        return each

    def _record_what_rewards_logged(self, num_rows: int) -> None:
        """A reward function may call `log_extra` and `log_metric`, on some processes only."""
        columns, metrics = self._pending_extra_logs, self._pending_metrics
        for name in sorted(set(gather_object(list(columns)))):
            self._logs["extra"][name].extend(gather_object(columns.get(name, [None] * num_rows)))
        for name, values in gather_object(list(metrics.items())):
            self._metrics[self._mode][name].extend(values)
        columns.clear()
        metrics.clear()

    def _prepare_inputs(self, generation_batch: list[dict[str, Any]]) -> dict[str, Any]:
        inputs = super()._prepare_inputs(generation_batch)
        if "scored" not in inputs:  # the first of a new generation, so the weights are still the behaviour policy's
            reuse = self.args.steps_per_generation * self.num_iterations
            is_on_policy = self.args.gradient_accumulation_steps % reuse == 0
            for batch in self._buffered_inputs:
                # One rollout is kept even if none has a gradient, as every process must run the model.
                batch["scored"] = [r for r in batch["rollouts"] if self._has_signal(r)] or batch["rollouts"][:1]
                with torch.no_grad():  # on the very batch that is trained on, so that both ratios start at exactly 1
                    batch["old"] = None if is_on_policy else self._replay(self.model, batch["scored"])[0]
        return inputs

    def _save_optimizer_and_scheduler(self, output_dir: str) -> None:
        super()._save_optimizer_and_scheduler(output_dir)
        if self._step % (self.args.steps_per_generation * self.num_iterations):
            packed = pack_batches(self._step, self._buffered_inputs, self._actions_per_batch)
            save_rollout_file(output_dir, self.args, *packed)

    def _load_optimizer_and_scheduler(self, checkpoint: str | None) -> None:
        super()._load_optimizer_and_scheduler(checkpoint)
        if checkpoint and not self.args.ignore_data_skip and (saved := load_rollout_file(checkpoint, self.args)):
            self._step, self._buffered_inputs, self._actions_per_batch = unpack_batches(*saved)

    def _count_flops(self, rollouts: list[Rollout], per_weight: int) -> None:
        """The backbone's. The Trainer counts none, since a batch has no `input_ids`."""
        positions = sum(len(r.prompt_ids) + len(r.thoughts) + len(r.answer_ids) for r in rollouts)
        self.current_flos += per_weight * self.core_model.backbone.num_parameters(exclude_embeddings=True) * positions

    def _has_signal(self, rollout: Rollout) -> bool:
        trains_thinking = rollout.leads and (self.policy.transitions or self.args.stop_loss_weight)
        trains_text = self.args.text_loss_weight * rollout.text_advantage
        return bool(self.beta or trains_text or (trains_thinking and rollout.latent_advantage))

    def compute_loss(
        self, model: nn.Module, inputs: dict[str, Any], return_outputs: bool = False, num_items_in_batch: None = None
    ) -> Tensor:
        """−J of Eq. 13, with the stop loss. With `beta`, each of its two surrogates is C(ρ, A) − β·KL."""
        args, rollouts = self.args, inputs["scored"]
        reference = self._replay_reference(rollouts) if self.beta else None
        scores, means = self._replay(model, rollouts)
        self._count_flops(rollouts, 8 if self.beta else 6)
        old, advantages = inputs["old"] or scores, self.policy.advantages(rollouts)
        clips = {"text": (self.epsilon_low, self.epsilon_high), "latent": (args.latent_epsilon, args.latent_epsilon)}
        sums = []
        health: dict[str, Tensor] = {}
        for term, clip in clips.items():
            ratio = (getattr(scores, term) - getattr(old, term).detach()).exp()
            surrogate, is_clipped = clipped_surrogate(ratio, getattr(advantages, term), *clip)
            figures = {"ratio": ratio, "clip_fraction": is_clipped.float()}
            if reference is not None:
                kl = sampled_kl(scores.text, reference[0].text) if term == "text" else gaussian_kl(means, reference[1])
                # The ratio gives a sampled KL the gradient of the exact one.
                figures["kl"] = kl = kl * ratio if term == "text" and args.use_bias_correction_kl else kl
                surrogate = surrogate - self.beta * kl
            sums.append(surrogate.sum())
            if term == "text" or self.policy.transitions:
                health |= {f"{term}/{name}": values.mean() for name, values in figures.items()}
        sums.append(stop_surrogate(scores.stop, self.policy.stopped(rollouts), advantages.stop).sum())
        weights = torch.tensor([args.text_loss_weight, args.latent_loss_weight, args.stop_loss_weight])
        loss = -(torch.stack(sums) / self._actions_per_batch.clamp(min=1e-6)) @ weights.to(sums[0])
        gathered = self.accelerator.gather(torch.stack([loss, *health.values()]).detach()[None])
        self.require_finite({"loss": gathered[:, 0].sum().item()})
        self._record(dict(zip(health, gathered[:, 1:].nanmean(0).tolist(), strict=True)))
        return loss / self.current_gradient_accumulation_steps

    @torch.no_grad()
    def _replay_reference(self, rollouts: list[Rollout]) -> tuple[Actions, Tensor]:
        with self.model.disable_adapter() if self.ref_model is None else nullcontext():
            return self._replay(self.ref_model or self.model, rollouts)

    def evaluation_loop(
        self, dataloader: DataLoader, *args: Any, metric_key_prefix: str = "eval", **kwargs: Any
    ) -> EvalLoopOutput:
        """Measures rewards, with thoughts from the ODE as at inference. A surrogate loss would say nothing."""
        self._evaluated: list[Outcome] = []
        output = super().evaluation_loop(dataloader, *args, metric_key_prefix=metric_key_prefix, **kwargs)
        group = self.num_generations_eval
        figures = summarize(
            self._evaluated[: group * self.num_examples(dataloader)], group
        )  # less the processes' padding
        output.metrics.update({f"{metric_key_prefix}_{name}": value for name, value in figures.items()})
        return output

    def prediction_step(
        self, model: nn.Module, inputs: list[dict[str, Any]], *args: Any, **kwargs: Any
    ) -> tuple[None, None, None]:
        _, outcomes = self._roll_out(inputs, math.gcd(self.num_generations_eval, self.args.eval_batch_size), 1)
        self._evaluated += outcomes
        self._logs["advantages"].extend([0.0] * len(outcomes))
        return None, None, None

    @property
    def _mode(self) -> str:
        return "train" if self.model.training else "eval"

    def _record(self, figures: dict[str, float]) -> None:
        for name, value in figures.items():
            self._metrics[self._mode][name].append(value)


def _disable_attention_dropout(backbone: nn.Module) -> None:
    """TRL turns off `nn.Dropout` modules, but most backbones keep their attention's rate as a plain number."""
    for module in backbone.modules():
        for name, value in vars(module).items():
            if "dropout" in name and isinstance(value, float):
                setattr(module, name, 0.0)
