"""Engines that other projects provide. Each is imported on first use."""

from transformers import PreTrainedModel

from latent_reasoning.modeling.core.engine import Engine
from latent_reasoning.modeling.thoughts.engines import EngineFactory


def _llama_cpp(backbone: PreTrainedModel, max_length: int) -> Engine:
    if not hasattr(backbone, "gguf_file"):
        raise ValueError(
            "The llama.cpp engine runs an exported model. Write one with "
            "`latent-reasoning export MODEL --format gguf --output_dir DIR`, and load DIR."
        )
    from latent_reasoning.serving.engines.llama_cpp_engine import LlamaCppEngine

    return LlamaCppEngine(backbone, max_length)


def _vllm(backbone: PreTrainedModel, max_length: int) -> Engine:
    from latent_reasoning.serving.engines.vllm_engine import VLLMEngine

    return VLLMEngine(backbone, max_length)


OUTSIDE_ENGINES: dict[str, EngineFactory] = {"llama.cpp": _llama_cpp, "vllm": _vllm}
