"""The engines by name, and a plain language model's text on any of them."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from latent_reasoning.modeling.core.engine import Engine
from latent_reasoning.modeling.core.options import require_choice, require_flag
from latent_reasoning.modeling.core.portable import evaluating
from latent_reasoning.modeling.core.prompts import align_right
from latent_reasoning.modeling.core.text_options import TextOptions
from latent_reasoning.modeling.core.torch_engine import TorchEngine

EngineFactory = Callable[[PreTrainedModel, int], Engine]  # (the backbone, the most positions that a row takes)


def _compiled_engine(backbone: PreTrainedModel, max_length: int) -> Engine:
    """Imported on first use: it leans on internals of torch and Transformers, which a saved model must outlive."""
    from latent_reasoning.modeling.compiled.compiled_engine import CompiledEngine, tuned

    if not hasattr(backbone, "default_engine"):
        return CompiledEngine(backbone, max_length)
    engine = _default_engine(backbone, max_length)  # torch runs only the head of such an export
    engine.tune = tuned  # type: ignore[method-assign]
    return engine


def _default_engine(backbone: PreTrainedModel, max_length: int) -> Engine:
    """Torch, unless the backbone was exported for another."""
    return ENGINES[getattr(backbone, "default_engine", "torch")](backbone, max_length)


# Importing the package adds those of other projects, which do not travel in a checkpoint.
ENGINES: dict[str, EngineFactory] = {"torch": TorchEngine, "compiled": _compiled_engine}


def choose_engine(engine: str | EngineFactory | None = None, compile: bool | None = None) -> EngineFactory:
    """`compile=True` is another way to say `engine="compiled"`."""
    if compile is not None:
        require_flag("compile", compile)
        if engine is not None and (engine == "compiled") != compile:
            raise ValueError(f"`compile={compile}` contradicts `engine={engine!r}`: give only `engine`.")
    if engine is None:
        engine = "compiled" if compile else _default_engine
    if callable(engine):
        return engine
    require_choice("engine", engine, ENGINES)
    return ENGINES[engine]


@torch.no_grad()
def write_text(
    model: nn.Module,
    input_ids: Tensor,
    attention_mask: Tensor,
    options: TextOptions,
    seed: int | None = None,
    engine: EngineFactory = _default_engine,
) -> Tensor:
    """The answer ids of a causal LM that has no thoughts. It may be wrapped, as by PEFT."""
    backbone = next(module for module in model.modules() if isinstance(module, PreTrainedModel))
    ids, mask = align_right(input_ids, attention_mask)
    with engine(backbone, ids.shape[1] + options.max_new_tokens) as runner, evaluating(model):
        logits = runner.prefill(backbone.get_input_embeddings()(ids), mask, state=False).logits
        if options.num_samples > 1:
            rows = torch.arange(len(ids), device=ids.device).repeat_interleave(options.num_samples)
            runner.fork(rows)
            logits = logits[rows]
        return runner.write(logits, input_ids, attention_mask, options, seed)
