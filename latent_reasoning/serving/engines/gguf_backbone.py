"""A causal LM whose layers lie in a GGUF file. Torch holds only its embeddings, which thinking needs."""

import hashlib
import shutil
from pathlib import Path
from typing import Any, NoReturn, Self

import torch
from torch import Tensor, nn
from transformers import GenerationConfig, GenerationMixin, PreTrainedModel

from latent_reasoning.modeling.core.checkpoint_files import find_file
from latent_reasoning.modeling.core.portable import PortableConfig, PortableModel

GGUF_NAME = "backbone.gguf"


class GGUFBackboneConfig(PortableConfig):
    """
    Args:
        has_lm_head: Whether torch holds the LM head too, for a model that reads its thoughts with it.
    """

    model_type = "gguf_backbone"

    vocab_size: int = 1
    hidden_size: int = 1
    num_hidden_layers: int = 0  # in torch
    max_position_embeddings: int | None = None
    quantization: str = "f16"
    has_lm_head: bool = False


class GGUFBackbone(PortableModel, GenerationMixin):
    config_class = GGUFBackboneConfig
    auto_classes = ("AutoModel", "AutoModelForCausalLM")
    default_engine = "llama.cpp"
    _supports_sdpa = True  # it has no attention of its own to refuse a choice
    digest: Tensor

    def __init__(self, config: GGUFBackboneConfig) -> None:
        super().__init__(config)
        self.gguf_file = Path(GGUF_NAME)
        self.embed_tokens = nn.Embedding(config.vocab_size, config.hidden_size)
        self.lm_head = nn.Linear(config.hidden_size, config.vocab_size, bias=False) if config.has_lm_head else None
        # The GGUF's. It is in the state dict, by which evaluation records know a model.
        self.register_buffer("digest", torch.zeros(32, dtype=torch.uint8))
        self.post_init()

    @classmethod
    @torch.no_grad()
    def in_place_of(
        cls, backbone: PreTrainedModel, gguf_file: Path, quantization: str, has_lm_head: bool = False
    ) -> Self:
        embed = backbone.get_input_embeddings()
        table = embed(torch.arange(len(embed.weight), device=embed.weight.device))  # some backbones scale their rows
        context = getattr(backbone.config.get_text_config(), "max_position_embeddings", None)
        sizes = {"vocab_size": len(table), "hidden_size": table.shape[1], "max_position_embeddings": context}
        with torch.device("meta"):
            model = cls(GGUFBackboneConfig(**sizes, quantization=quantization, has_lm_head=has_lm_head))
        weights = {
            "embed_tokens.weight": table.float().cpu(),
            "digest": torch.tensor(_digest(gguf_file), dtype=torch.uint8),
        }
        if has_lm_head:
            weights["lm_head.weight"] = backbone.get_output_embeddings().weight.float().cpu()
        model.load_state_dict(weights, assign=True)
        model.gguf_file = gguf_file
        model.generation_config = GenerationConfig.from_dict(backbone.generation_config.to_diff_dict())
        model.generation_config._from_model_config = False
        return model.eval()

    def get_input_embeddings(self) -> nn.Module:
        return self.embed_tokens

    def get_output_embeddings(self) -> nn.Module | None:
        return self.lm_head

    def forward(self, input_ids: Tensor | None = None, attention_mask: Tensor | None = None, **_: Any) -> NoReturn:
        raise ValueError(
            "This model's layers are in a GGUF file, so it only answers, and only on the llama.cpp engine. "
            "For anything else use the model that it was exported from."
        )

    def locate_layers(self, source: str, hub_options: dict[str, Any]) -> None:
        if (file := find_file(source, GGUF_NAME, hub_options)) is None:
            raise ValueError(f"{source} lacks {GGUF_NAME}, which holds its layers.")
        if _digest(file) != self.digest.tolist():
            raise ValueError(
                f"{file} is cut off, damaged or another export's: it is not what was exported with {source}."
            )
        self.gguf_file = file.absolute()

    def save_layers(self, folder: Path) -> None:
        shutil.copyfile(self.gguf_file, folder / GGUF_NAME)

    def record_code(self) -> dict[str, str]:
        """No code travels: running it takes this package and llama.cpp."""
        return {}

    def _load_companions(self, source: str, hub_options: dict[str, Any]) -> None:
        super()._load_companions(source, hub_options)
        self.locate_layers(source, hub_options)

    def _save_companions(self, folder: Path) -> None:
        super()._save_companions(folder)
        self.save_layers(folder)


def _digest(gguf_file: Path) -> list[int]:
    with gguf_file.open("rb") as file:
        return list(hashlib.file_digest(file, "sha256").digest())
