"""`engine="vllm"`: thinks here, and a vLLM server writes each answer from the embeddings of all before it."""

import base64
import io
import logging
import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import PreTrainedModel

from latent_reasoning.modeling.core.engine import Step, Writing
from latent_reasoning.modeling.core.text_options import NEUTRAL_VALUES, TextOptions, listed
from latent_reasoning.modeling.core.torch_engine import TorchEngine
from latent_reasoning.serving.engines.served_name import served_name

try:
    import openai
except ImportError:
    raise ImportError('The vllm engine needs the `openai` client: `pip install "latent-reasoning[openai]"`.') from None

Chunks = openai.Stream[object]
MAX_ROWS = 512  # each holds a connection open
DEFAULT_TOP_K = 50  # Transformers'
SENT = ("do_sample", "eos_token_id", "max_new_tokens", "min_new_tokens", "min_p", "temperature", "top_k", "top_p")
APPLIED_HERE = (
    *("bos_token_id", "max_time", "num_return_sequences", "pad_token_id", "return_dict_in_generate"),
    *("stop_strings", "stopping_criteria", "streamer", "tokenizer"),
)

logger: Any = logging.getLogger(__name__)  # Transformers gives every logger `warning_once`


class VLLMEngine(TorchEngine):
    """Only the steps whose state is read run here. The last before an answer has none, and is left to the server."""

    def __init__(self, backbone: PreTrainedModel, max_length: int) -> None:
        super().__init__(backbone, max_length)
        self._url = os.environ.get("VLLM_BASE_URL", "").rstrip("/").removesuffix("/v1")
        if not self._url.startswith(("http://", "https://")):
            raise ValueError("The vllm engine needs its server's address, as in VLLM_BASE_URL=http://localhost:8000.")

    def prefill(self, embeds: Tensor, mask: Tensor, state: bool = True, logits: bool = True) -> Step:
        self._whole: tuple[Tensor, Tensor] | None = None
        return super().prefill(embeds, mask, state, logits) if state else self._hand_over(embeds, mask)

    def step(self, embeds: Tensor, active: Tensor | None = None, state: bool = True, logits: bool = True) -> Step:
        if state:
            return super().step(embeds, active, state, logits)
        held, mask = self.context()
        return self._hand_over(torch.cat([held, embeds], dim=1), F.pad(mask, (0, 1), value=1))

    def fork(self, rows: Tensor) -> None:
        if self._whole is None:
            super().fork(rows)
        else:
            self._hand_over(*(part[rows] for part in self._whole))

    def tokens(self, logits: Tensor, writing: Writing) -> Generator[Tensor, None, None]:
        assert self._whole is not None
        if name := _option_past_server(writing.options):
            logger.warning_once(f"vLLM cannot apply `{name}` after embeddings, so torch writes these answers here.")
            here = TorchEngine(self.backbone, self.max_length)
            yield from here.tokens(here.prefill(*self._whole, state=False).logits, writing)
        if len(logits) > MAX_ROWS:
            raise ValueError(f"The vllm engine sends at most {MAX_ROWS} rows at once, and got {len(logits)}.")
        try:
            yield from self._served_tokens(*self._whole, writing)
        except openai.NotFoundError:
            raise ValueError(
                f"The vLLM server at {self._url} does not hold this model's backbone. Export this model, and serve "
                f"that export's backbone with `--served-model-name {served_name(self.backbone)}`."
            ) from None
        except Exception as error:  # a stream that breaks raises the errors of the HTTP library beneath the client
            raise OSError(f"The vLLM server at {self._url} failed: {error}") from None

    def _served_tokens(self, embeds: Tensor, mask: Tensor, writing: Writing) -> Iterator[Tensor]:
        """One streamed request for each row, since each has a seed of its own. Hanging up ends the server's work."""
        name, fields = served_name(self.backbone), request_fields(writing.options)
        client = openai.OpenAI(base_url=f"{self._url}/v1", api_key=os.environ.get("VLLM_API_KEY") or "none")
        with client, ExitStack() as connections:
            streams = []
            for row, kept, seed in zip(embeds, mask, (writing.noise.uniform() * 2**31).long().tolist(), strict=True):
                body = {**fields, "model": name, "prompt_embeds": _encode(row[kept.bool()]), "seed": seed}
                stream = client.post("/completions", body=body, cast_to=object, stream=True, stream_cls=Chunks)
                streams.append((connections.enter_context(stream), _token_ids(stream)))
            while True:
                tokens = []
                for (stream, ids), state in zip(streams, writing.rows, strict=True):
                    if state.is_over:
                        stream.close()
                    tokens.append(0 if state.is_over else next(ids))
                yield writing.sequences.new_tensor(tokens)

    def _hand_over(self, embeds: Tensor, mask: Tensor) -> Step:
        self._whole, nothing = (embeds, mask), embeds.new_empty(len(embeds), 0)
        return Step(nothing, nothing)


def request_fields(options: TextOptions) -> dict[str, Any]:
    """Every sampling field is set, or the server would fill it in from its own generation config."""
    values = {name: value for name, value in options.values.items() if value is not None}
    return {
        "max_tokens": options.max_new_tokens,
        "min_tokens": min(values.get("min_new_tokens", 0), options.max_new_tokens),
        "temperature": values.get("temperature", 1.0) if values.get("do_sample") else 0.0,
        "top_k": options.values.get("top_k", DEFAULT_TOP_K) or 0,
        "top_p": max(values.get("top_p", 1.0), 1e-9),  # vLLM refuses 0
        "min_p": values.get("min_p", 0.0),
        "repetition_penalty": 1.0,  # it has no prompt ids to penalise, and any other value can crash it
        "logit_bias": dict.fromkeys(options.barred_ids, -100),  # the lowest that it takes
        "ignore_eos": True,  # the server's own, which may not be this call's
        "stop_token_ids": listed(values.get("eos_token_id")),
        "return_token_ids": True,
        "stream": True,
    }


def _option_past_server(options: TextOptions) -> str | None:
    names = {name for name, value in options.values.items() if value is not None}
    idle = ["repetition_penalty"] if options.values.get("repetition_penalty") == 1 else []
    return min(names - {*SENT, *APPLIED_HERE, *NEUTRAL_VALUES, *idle}, default=None)


def _token_ids(stream: Iterable[Any]) -> Iterator[int]:
    """A row is read only until it ends, so a stream that runs out has failed."""
    for chunk in stream:
        for choice in chunk.get("choices", ()):
            yield from choice.get("token_ids") or ()
    raise ValueError("it ended an answer early, or sent no token ids.")


def _encode(embeds: Tensor) -> str:
    file = io.BytesIO()
    torch.save(embeds.cpu(), file)
    return base64.b64encode(file.getvalue()).decode()
