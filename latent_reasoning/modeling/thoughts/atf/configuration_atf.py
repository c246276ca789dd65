"""The configuration of an ATF model, and the options of its thinking."""

from dataclasses import dataclass
from typing import Annotated, Any

from latent_reasoning.modeling.core.options import Count, Flag, Share, Weight, number, whole
from latent_reasoning.modeling.thoughts.atf.thought_heads import FLOW_HEADS, HEADS
from latent_reasoning.modeling.thoughts.thought_config import StopRule, ThoughtConfig

MAX_FLOW_STEPS = 1024


@dataclass(frozen=True)
class ThinkingOptions(StopRule):
    num_flow_steps: Annotated[int, whole(1, MAX_FLOW_STEPS)]
    thought_guidance: Annotated[float, number(0, 100)]


class ATFConfig(ThoughtConfig):
    """
    Args:
        latent_dim: The size of a thought; it must be that of the CR-VAE's registers.
        head_type: `clean_flow`, which predicts the clean thought; `flow`, which predicts Eq. 4's velocity; the matched
            baselines `mse` and `gaussian`; or your own class, in a recipe `file.py:Name`.
        head_hidden_size: The head's width. The default, the backbone's, makes it about 3% of the model.
        head_num_layers: The head's residual blocks.
        center_state: Centres and scales each dimension of the state before the head reads it. Nearly all of a
            pretrained backbone's state is the same at every position, which hides the rest from a short run.
        num_flow_times: Flow times drawn for each target in training.
        flow_time_exponent: A flow time is a uniform draw to this power. Above 1 it favours noisy points, where the
            head cannot tell the target from the point and must rely on the state.
        condition_dropout: How often the flow head trains without the state, which guidance needs.
        thought_loss_weight: λ in Eq. 5.
        stop_loss_weight: The weight of the stop loss.
        thought_noise: In training, half of the thoughts that are fed in get noise with a standard deviation up to
            this, so that the model learns to go on from imperfect ones. Targets stay clean.
        next_chunk_bytes: Conditions the head on a guess at this many bytes of the next chunk's text, which has a
            cross-entropy of its own. With 0, as in the paper, the head sees the state.
        next_chunk_hidden_size: The width of the networks that make that guess.
        thought_history: The guess also reads this many of the last thoughts directly, past the backbone.
        guess_temperature: Divides that guess's logits when the model thinks. Near 0, the head draws the likeliest
            chunk, as greedy text does, and samples hardly differ. The supervised loss ignores it.
        min_thoughts, max_thoughts, stop_margin, num_flow_steps, thought_guidance: Defaults for `generate`.
        stop_check_interval: Its default too; None means the CR-VAE's registers per chunk.
    """

    model_type = "atf"
    parts = {"head_type": HEADS}
    options_class = ThinkingOptions

    head_type: str = "clean_flow"
    head_hidden_size: Count | None = None
    head_num_layers: Count = 2
    center_state: Flag = False
    num_flow_times: Count = 4
    flow_time_exponent: Annotated[float, number(0.1, 10)] = 1.0
    condition_dropout: Share = 0.1
    thought_loss_weight: Weight = 1.0
    stop_loss_weight: Weight = 1.0
    thought_noise: Weight = 0.0
    next_chunk_bytes: Annotated[int, whole(0, 1024)] = 0
    next_chunk_hidden_size: Count = 256
    thought_history: Annotated[int, whole(0, 64)] = 0
    guess_temperature: Annotated[float, number(0.01, 100)] = 1.0
    stop_margin: float = 0.0
    stop_check_interval: int | None = None
    num_flow_steps: int = 24
    thought_guidance: float = 1.0

    # Filled in from the CR-VAE and the training data.
    crvae_hub_id: str | None = None
    crvae_revision: str | None = None
    crvae_subfolder: str | None = None
    crvae_registers_per_chunk: int = 1
    crvae_mean: list[float] | None = None
    crvae_scale: float = 1.0

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        if self.thought_history and not self.next_chunk_bytes:
            raise ValueError("`thought_history` feeds the guess at the next chunk, so it needs `next_chunk_bytes`.")

    @property
    def has_flow_head(self) -> bool:
        """Only a flow has guidance, and transitions for GRPO to score."""
        return self.head_type in FLOW_HEADS

    @classmethod
    def option_names(cls) -> list[str]:
        return ["latent_dim", *(name for name in super().option_names() if not name.startswith("crvae_"))]

    def thinking_options(self, **given: Any) -> ThinkingOptions:
        if given.get("stop_check_interval") is None and self.stop_check_interval is None:
            given["stop_check_interval"] = self.crvae_registers_per_chunk
        options = super().thinking_options(**given)
        if options.thought_guidance != 1 and (not self.has_flow_head or self.condition_dropout == 0):
            raise ValueError("`thought_guidance` other than 1 needs a flow head trained with `condition_dropout`.")
        return options
