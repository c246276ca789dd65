"""The CR-VAE's configuration."""

from typing import Annotated, Any

from latent_reasoning.modeling.core.options import Count, Flag, Share, Weight, one_of, require_int
from latent_reasoning.modeling.thoughts.backbone_wrapper import WrapperConfig


class CRVAEConfig(WrapperConfig):
    """
    Args:
        latent_dim: The size of a register.
        chunk_size: The most tokens in a chunk. In a recipe's `crvae` section, `auto` takes it from the data.
        chunk_by: `tokens` cuts a rationale every `chunk_size` tokens; `lines` also cuts it at each line's end,
            and `numbers` before each number as well.
        keep_order: Binds each token to its place in the chunk on the two shortcuts, which are otherwise blind to
            order. Short runs need it to return numbers exactly.
        hide_numbers: Reads every number of a rationale as `#`. The thoughts then hold the plan, and the arithmetic is
            left to the written answer.
        mark_end: Makes a thought tell whether it is the last, so that the head draws the length of a plan along with
            its steps. The last line loses its line end or, with `chunk_by: tokens`, an empty line follows it.
        registers_per_chunk: Registers after each chunk, once any curriculum has ended.
        kl_weight: β in the ELBO.
        kl_floor: Nats per dimension below which the KL term has no gradient; this keeps registers in use.
        latent_dropout: The share of register dimensions hidden from the decoder in training.
        token_dropout: The share of earlier rationale tokens hidden from the decoder in training.
    """

    model_type = "crvae"

    chunk_size: Count = 512
    chunk_by: Annotated[str, one_of("tokens", "lines", "numbers")] = "tokens"
    keep_order: Flag = False
    hide_numbers: Flag = False
    mark_end: Flag = False
    registers_per_chunk: int = 4
    kl_weight: Weight = 1e-3
    kl_floor: Weight = 0.5
    latent_dropout: Share = 0.0
    token_dropout: Share = 0.0
    eos_token_id: int | None = None
    pad_token_id: int | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        require_int("registers_per_chunk", self.registers_per_chunk, 1, self.chunk_size)

    @classmethod
    def option_names(cls) -> list[str]:
        return ["latent_dim", *(name for name in CRVAEConfig.__annotations__ if not name.endswith("_token_id"))]
