"""The options of reinforcement learning over thoughts."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

from transformers import TrainingArguments
from trl import GRPOConfig

from latent_reasoning.modeling.core.options import Count, Natural, Weight, require_choice, require_int, require_number
from latent_reasoning.trainers.common.lora import AdapterOptions
from latent_reasoning.trainers.common.options import CheckedOptions
from latent_reasoning.trainers.grpo.flow_transitions import DEFAULT_NOISE_LEVELS, RULES, SCORES, Transitions

# Of the options that GRPOConfig adds to the Trainer's, these work. So one that a later TRL adds is refused.
SUPPORTED = {
    "beta",
    "disable_dropout",
    "epsilon",
    "epsilon_high",
    "generation_batch_size",
    "generation_kwargs",
    "log_completions",
    "log_completions_hub_repo",
    "log_unique_prompts",
    "max_completion_length",
    "min_p",
    "model_init_kwargs",
    "num_completions_to_print",
    "num_generations",
    "num_generations_eval",
    "num_iterations",
    "repetition_penalty",
    "reward_weights",
    "shuffle_dataset",
    "steps_per_generation",
    "temperature",
    "top_k",
    "top_p",
    "trust_remote_code",
    "use_bias_correction_kl",
}
ADDED_BY_TRL = {f.name for f in dataclasses.fields(GRPOConfig)} - {
    f.name for f in dataclasses.fields(TrainingArguments)
}
# Each of these would make the answers differ from what the trainer scores, or has an option of its own.
NOT_GENERATION_KWARGS = (
    "do_sample",
    "generation_config",
    "num_return_sequences",
    "seed",
    "stop_strings",
    "temperature",
)


@dataclass
class ATFGRPOConfig(AdapterOptions, CheckedOptions, GRPOConfig):
    """As in TRL, `num_generations` and the batch sizes count answers: a prompt has N·M = `num_generations` of them.

    `generation_kwargs` also takes the thinking options of `generate`, such as `thought_guidance`.
    """

    REFUSED = (
        *CheckedOptions.REFUSED,
        *sorted(ADDED_BY_TRL - SUPPORTED),
        "average_tokens_across_devices",
        "data_seed",
        "deepspeed",
        "train_sampling_strategy",
    )

    max_completion_length: int | None = field(
        default=None, metadata={"help": "The most tokens in an answer; by default the model's `max_new_tokens`."}
    )
    beta: Weight = field(
        default=0.0,
        metadata={"help": "The weight, within each term, of its KL from the starting model. The paper has none."},
    )
    disable_dropout: bool = field(default=True, metadata={"help": "With dropout, on-policy ratios are not 1."})
    answers_per_trajectory: Count = field(default=1, metadata={"help": "M. With 1, both terms get the flat advantage."})
    latent_loss_weight: Weight = field(default=100.0, metadata={"help": "λ_z. 0 is the answer-only refinement."})
    text_loss_weight: Weight = field(default=1.0, metadata={"help": "λ_y."})
    stop_loss_weight: Weight = field(default=0.0, metadata={"help": "The weight of the optional stop loss."})
    latent_epsilon: Weight = field(default=1e-4, metadata={"help": "The latent term's clip; `epsilon` is the text's."})
    advantage_clip: float = field(default=5.0, metadata={"help": "Standardised advantages are clipped to ± this."})
    transition_rule: str = field(default="sde", metadata={"help": "`sde` or `coefficient_preserving`."})
    transition_noise: float | None = field(
        default=None, metadata={"help": "a for `sde` (0.7), or η for `coefficient_preserving` (0.8)."}
    )
    transition_score: str = field(default="gaussian", metadata={"help": "`gaussian` (Eq. 11) or `squared_error`."})
    window_start: Natural = field(default=0, metadata={"help": "The first flow step that is stochastic."})
    window_size: Count = field(default=3, metadata={"help": "How many flow steps are stochastic."})

    def __post_init__(self) -> None:
        require_int("num_iterations", self.num_iterations, 1)
        require_int("num_generations", self.num_generations, 1)
        require_number("epsilon", self.epsilon, 0)
        require_number("advantage_clip", self.advantage_clip, 1e-6)
        require_number("temperature", self.temperature, 1e-6)
        require_choice("transition_rule", self.transition_rule, RULES)
        require_choice("transition_score", self.transition_score, SCORES)
        if self.transition_noise is not None:
            require_number("transition_noise", self.transition_noise, 1e-3, 10 if self.transition_rule == "sde" else 1)
        if self.ddp_find_unused_parameters is None:  # type: ignore[has-type]
            self.ddp_find_unused_parameters = True  # the head, its ∅ condition, or all thoughts may go unused
        if self.load_best_model_at_end and self.metric_for_best_model is None:  # type: ignore[has-type]
            self.metric_for_best_model = "reward"
        super().__post_init__()
        if self.include_num_input_tokens_seen != "no":  # it has several spellings until the line above has run
            raise ValueError("`include_num_input_tokens_seen` is not supported by ATFGRPOConfig.")
        for name in (self.generation_kwargs or {}).keys() & NOT_GENERATION_KWARGS:
            raise ValueError(f"`{name}` is not supported in `generation_kwargs`: the trainer decides it.")
        self._check_groups()

    def _check_groups(self) -> None:
        siblings = self.answers_per_trajectory
        sizes = {
            "`num_generations`": self.num_generations,
            "The answers that a process generates at once": self.generation_batch_size // self.world_size,
        }
        for what, size in sizes.items():
            if size % siblings:
                raise ValueError(f"{what} ({size}) must be a multiple of `answers_per_trajectory` ({siblings}).")
        compares_trajectories = self.num_generations > siblings
        if not self.text_loss_weight and not (
            compares_trajectories and self.latent_loss_weight + self.stop_loss_weight
        ):
            raise ValueError(
                "Nothing would be learned: `text_loss_weight` is 0, and the other terms need a weight and at least "
                "two trajectories for each prompt."
            )

    def generation_options(self) -> dict[str, Any]:
        """What rollouts are generated with, in place of the model's saved defaults."""
        shaping = {
            name: getattr(self, name) for name in ("temperature", "top_k", "top_p", "min_p", "repetition_penalty")
        }
        limit = {"max_new_tokens": self.max_completion_length}
        return {"do_sample": True, **shaping, **limit, **(self.generation_kwargs or {})}

    def transitions(self, num_flow_steps: int) -> Transitions | None:
        """None where the latent term has no weight or, with N = 1, no advantage."""
        if not self.latent_loss_weight or self.num_generations == self.answers_per_trajectory:
            return None
        noise_level = self.transition_noise or DEFAULT_NOISE_LEVELS[self.transition_rule]
        window = range(self.window_start, self.window_start + self.window_size)
        return Transitions(self.transition_rule, noise_level, window, num_flow_steps, self.transition_score)
