"""The part of llama.cpp's C API that is used here, with its memory freed and its failures raised."""

import ctypes
import weakref
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

try:
    import llama_cpp as api
except ImportError:
    raise ImportError(
        'llama.cpp is not installed. In a clone of latent-reasoning, run `pip install ".[llama-cpp]"`.'
    ) from None

LIBRARY: ctypes.CDLL = api.llama_cpp._lib
HAS_AMX = hasattr(LIBRARY, "ggml_cpu_has_amx_int8") and bool(LIBRARY.ggml_cpu_has_amx_int8())
BATCH_SIZE = 512
MAX_SEQUENCES: int = api.llama_max_parallel_sequences()
LOG_LEVEL_ERROR = 4
FLOATS = ctypes.POINTER(ctypes.c_float)
_errors: deque[bytes] = deque(maxlen=3)


@api.llama_log_callback
def _keep_errors(level: int, text: bytes, _: object) -> None:
    if level == LOG_LEVEL_ERROR:
        _errors.append(text)


api.llama_log_set(_keep_errors, None)  # it would print hundreds of lines for each model
api.llama_backend_init()


class Position(NamedTuple):
    sequence: int
    place: int


class Weights:
    """A GGUF file in memory. A build of llama.cpp for a GPU puts it there."""

    def __init__(self, file: Path) -> None:
        options = api.llama_model_default_params()
        options.use_extra_bufts = not HAS_AMX  # its AMX kernels crash in GCC 12's builds, and after torch's own
        _errors.clear()
        self.pointer: Any = api.llama_model_load_from_file(bytes(file), options)
        if not self.pointer:
            raise ValueError(_failure(f"read {file}, which may be cut off or damaged"))
        weakref.finalize(self, api.llama_model_free, self.pointer).atexit = False
        self.hidden_size: int = api.llama_model_n_embd(self.pointer)
        self.vocab_size: int = api.llama_vocab_n_tokens(api.llama_model_get_vocab(self.pointer))


class Context:
    """One cache with room for `capacity` positions in all, which up to `num_sequences` sequences share."""

    def __init__(self, weights: Weights, num_sequences: int, capacity: int) -> None:
        self.weights, self.num_sequences, self.capacity = weights, num_sequences, capacity
        options = api.llama_context_default_params()
        options.n_ctx, options.n_seq_max, options.kv_unified = max(capacity, BATCH_SIZE), num_sequences, True
        options.n_batch = options.n_ubatch = BATCH_SIZE
        options.n_outputs_max = num_sequences
        options.pooling_type, options.no_perf = api.LLAMA_POOLING_TYPE_NONE, True
        _errors.clear()
        self.pointer: Any = api.llama_init_from_model(weights.pointer, options)
        if not self.pointer:
            raise MemoryError(_failure(f"make a cache of {capacity} positions"))
        self.batch: Any = api.llama_batch_ext_init(self.pointer)
        self.memory: Any = api.llama_get_memory(self.pointer)
        weakref.finalize(self, _free, self.pointer, self.batch, weights).atexit = False

    def reset(self) -> None:
        api.llama_memory_clear(self.memory, False)
        api.llama_set_n_threads(self.pointer, torch.get_num_threads(), torch.get_num_threads())

    def feed(self, embeds: Tensor, positions: Sequence[Position], num_outputs: int = 0, states: bool = False) -> None:
        """Runs `[N, d]`, and keeps the output of the last `num_outputs`. With `states`, that must be all of them."""
        embeds, size = embeds.to("cpu", torch.float32).contiguous(), self.weights.hidden_size
        api.llama_set_embeddings(self.pointer, states)
        for end in reversed(range(len(positions), 0, -BATCH_SIZE)):  # so that one batch has all the outputs
            api.llama_batch_ext_clear(self.batch)
            for row in range(max(end - BATCH_SIZE, 0), end):
                values = api.llama_embd(ctypes.cast(embeds.data_ptr() + 4 * size * row, FLOATS), 1, size)
                entry = api.llama_batch_ext_add_embd(self.batch, positions[row].sequence, values)
                indices = (api.llama_pos * 4)(*[positions[row].place] * 3)  # some backbones have three axes
                api.llama_batch_ext_set_pos(self.batch, entry, indices)
                api.llama_batch_ext_set_output_logits(self.batch, entry, row >= len(positions) - num_outputs)
            if status := api.llama_process(self.pointer, api.LLAMA_PROCESS_TYPE_DECODE, self.batch):
                raise RuntimeError(_failure(f"run a batch (status {status})"))

    def states(self, num_outputs: int) -> Tensor:
        return _copy(api.llama_get_embeddings(self.pointer), num_outputs, self.weights.hidden_size)

    def logits(self, num_outputs: int) -> Tensor:
        return _copy(api.llama_get_logits(self.pointer), num_outputs, self.weights.vocab_size)

    def save(self, sequence: int) -> ctypes.Array:
        saved = (ctypes.c_uint8 * api.llama_state_seq_get_size(self.pointer, sequence))()
        api.llama_state_seq_get_data(self.pointer, saved, len(saved), sequence)
        return saved

    def restore(self, saved: ctypes.Array, sequences: Sequence[int]) -> None:
        """These sequences then share one copy of what was saved."""
        if not api.llama_state_seq_set_data(self.pointer, saved, len(saved), sequences[0]):
            raise RuntimeError(_failure("copy a sequence"))
        for sequence in sequences[1:]:
            api.llama_memory_seq_cp(self.memory, sequences[0], sequence, -1, -1)


def quantize(source: Path, target: Path, quantization: str, keep_ffn_down: bool = False) -> None:
    options = api.llama_model_quantize_default_params()
    if keep_ffn_down:  # the list ends with an empty entry
        options.tt_overrides = (api.llama_model_tensor_override * 2)((b"ffn_down", api.GGML_TYPE_F16))
    options.ftype = getattr(api, f"LLAMA_FTYPE_MOSTLY_{quantization}")
    options.nthread = torch.get_num_threads()
    _errors.clear()
    if api.llama_model_quantize(bytes(source), bytes(target), ctypes.byref(options)):
        raise ValueError(_failure(f"quantise this backbone to {quantization}"))


def _copy(pointer: Any, *shape: int) -> Tensor:
    values = torch.empty(shape, dtype=torch.float32, device="cpu")
    ctypes.memmove(values.data_ptr(), pointer, values.nbytes)
    return values


def _free(context: Any, batch: Any, weights: Weights) -> None:
    """It takes the weights so that they outlive the context."""
    api.llama_batch_ext_free(batch)
    api.llama_free(context)


def _failure(work: str) -> str:
    return f"llama.cpp could not {work}: {' '.join(b' '.join(_errors).decode(errors='replace').split())}"
