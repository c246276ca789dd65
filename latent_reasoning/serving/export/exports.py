"""A plain backbone that another engine loads, and beside it all else that the model needs.

config.json, model.safetensors    the thinking options; the head and the projections
backbone.gguf, or backbone/       what llama.cpp, or vLLM, loads
"""

import copy
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from latent_reasoning.modeling.core.checkpoint_files import DRAFT, drafting
from latent_reasoning.modeling.core.options import require_choice
from latent_reasoning.modeling.core.torch_engine import TorchEngine
from latent_reasoning.modeling.thoughts.adapter_weights import DIGEST, backbone_digest
from latent_reasoning.modeling.thoughts.engines import ENGINES
from latent_reasoning.modeling.thoughts.recurrent_thoughts import RecurrentThoughtModel
from latent_reasoning.modeling.thoughts.thought_model import is_thought_model
from latent_reasoning.serving.engines.gguf_backbone import GGUF_NAME, GGUFBackbone
from latent_reasoning.serving.export.converter import convert, find_converter

QUANTIZATIONS = ("f16", "Q8_0", "Q4_K_M")
BACKBONE_FOLDER = "backbone"
UNFINISHED = "_unfinished_export"
PROBE_LENGTH = 16
MAX_ERROR = 0.05  # relative; float16 gives about a fiftieth of this


def export_gguf(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    folder: Path,
    quantization: str = "f16",
    llama_cpp_dir: Path | None = None,
    keep_ffn_down: bool = False,
) -> None:
    """Writes a thought model, or a text model, that runs on `engine="llama.cpp"`."""
    require_choice("quantization", quantization, QUANTIZATIONS)
    backbone = _backbone_of(model, folder)
    from latent_reasoning.serving.engines.llama_cpp_library import quantize  # an optional extra

    converter = find_converter(llama_cpp_dir)
    with _exporting(folder) as draft, tempfile.TemporaryDirectory(dir=draft) as scratch:
        plain, file = Path(scratch, BACKBONE_FOLDER), Path(scratch, GGUF_NAME)
        print("Converting the backbone to GGUF.", file=sys.stderr)
        _save_plain(backbone, model, tokenizer, plain)
        convert(converter, plain, file)
        _require_same_outputs(backbone, GGUFBackbone.in_place_of(backbone, file, "f16"))
        if quantization != "f16":
            quantize(file, file := Path(scratch, f"{quantization}.gguf"), quantization, keep_ffn_down)
        stand_in = GGUFBackbone.in_place_of(backbone, file, quantization, isinstance(model, RecurrentThoughtModel))
        if model is backbone:
            stand_in.save_pretrained(draft)
        else:
            exported = _with_config(model, text_config=stand_in.config, tie_word_embeddings=False)
            exported.backbone = stand_in
            exported.save_pretrained(draft)
        tokenizer.save_pretrained(draft)


def export_vllm(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, folder: Path) -> Path:
    """Returns the folder for vLLM to load. That of a text model is `folder` itself."""
    backbone = _backbone_of(model, folder)
    subfolder = "" if model is backbone else BACKBONE_FOLDER
    with _exporting(folder) as draft:
        _save_plain(backbone, model, tokenizer, draft / subfolder)
        if model is not backbone:
            own = {name: weight for name, weight in model.state_dict().items() if not name.startswith("backbone.")}
            layout = {"backbone_subfolder": subfolder, DIGEST: backbone_digest(backbone)}
            _with_config(model, **layout).save_pretrained(draft, state_dict=own)
            tokenizer.save_pretrained(draft)
    return folder / subfolder


@contextmanager
def _exporting(folder: Path) -> Iterator[Path]:
    """A draft's files move to their places one by one, and a mark goes ahead of them until all have."""
    with drafting(folder) as draft:
        yield draft
        (folder / UNFINISHED).touch()
    (folder / UNFINISHED).unlink()


def _is_free(folder: Path) -> bool:
    """Whether it holds nothing but what a killed export left."""
    if not folder.is_dir():
        return not folder.exists()
    return (folder / UNFINISHED).exists() or all(entry.name == DRAFT for entry in folder.iterdir())


def _backbone_of(model: PreTrainedModel, folder: Path) -> PreTrainedModel:
    if not _is_free(folder):
        raise ValueError(f"{folder} is not an empty folder: export to a new one.")
    if not is_thought_model(model) and hasattr(model.config, "format_version") and not isinstance(model, GGUFBackbone):
        raise ValueError(
            f"A {type(model).__name__} is neither a thought model nor a text model, so cannot be exported."
        )
    backbone = model.backbone if is_thought_model(model) else model
    if isinstance(backbone, GGUFBackbone):
        raise ValueError("This model is in GGUF already: export the one that it came from.")
    if any(hasattr(module, "base_layer") for module in model.modules()):
        raise ValueError("This model has an unmerged adapter: export what PEFT's `merge_and_unload()` gives.")
    return backbone


def _save_plain(
    backbone: PreTrainedModel, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, folder: Path
) -> None:
    backbone.save_pretrained(folder)
    model.generation_config.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def _with_config(model: PreTrainedModel, **fields: Any) -> PreTrainedModel:
    """A model that shares this one's weights."""
    twin = copy.copy(model)
    twin._modules, twin.config = dict(model._modules), copy.deepcopy(model.config)
    twin.config.update(fields)
    return twin


@torch.no_grad()
def _require_same_outputs(backbone: PreTrainedModel, converted: GGUFBackbone) -> None:
    """llama.cpp has its own code for each architecture, and few callers give it embeddings or read its states."""
    ids = torch.randint(converted.config.vocab_size, (1, PROBE_LENGTH), generator=torch.Generator().manual_seed(0))
    steps = []
    for engine, model in ((TorchEngine, backbone), (ENGINES["llama.cpp"], converted)):
        with engine(model, PROBE_LENGTH) as runner:
            placed = ids.to(model.device)
            steps.append(runner.prefill(model.get_input_embeddings()(placed), torch.ones_like(placed)))
    for name, expected, found in zip(("last state", "logits"), *steps, strict=True):
        error = float((found - expected.cpu()).norm() / expected.norm())
        if not error <= MAX_ERROR:
            raise ValueError(f"llama.cpp does not compute this backbone as torch does: {error:.0%} off in its {name}.")
