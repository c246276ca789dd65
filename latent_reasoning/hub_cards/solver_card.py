"""What a sequence solver's card says of it."""

from typing import Any

from latent_reasoning.hub_cards.card import ModelDescription
from latent_reasoning.modeling.solvers.solver import SequenceSolver

KINDS = {
    "FLM": "A flow language model (FLM)",
    "MDLM": "A masked diffusion language model (MDLM)",
    "SEDD": "A score-entropy discrete diffusion model (SEDD)",
    "D3PM": "A discrete denoising diffusion model (D3PM)",
    "CoT": "An autoregressive Transformer (CoT)",
}
CHECKED = "Its answers can be wrong: `valid` says whether one obeys the rules and the clues."


def describe_solver(model: SequenceSolver, settings: dict[str, Any]) -> ModelDescription:
    config = model.config
    purpose = "It maps strings like those it was trained on to other strings. Nothing checks its answers."
    if config.puzzle:
        purpose = f"It solves {config.puzzle.purpose(config.answer_length)}. {CHECKED}"
    num_steps, sampler, do_sample = model.sampling_options()
    return ModelDescription(
        summary=(
            f"{KINDS.get(model.method, model.method)} with {model.num_parameters():,} parameters, on the "
            f"{config.backbone} backbone. {purpose}"
        ),
        tags=[model.method.lower(), config.puzzle.name if config.puzzle else "sequence-to-sequence"],
        settings={**settings, "sampling": {"num_steps": num_steps, "sampler": sampler, "do_sample": do_sample}},
    )
