"""`engine="vllm"`: thinks here, and a vLLM server writes each answer from the embeddings of all before it."""

import base64
import io
import itertools
import json
import os
from collections.abc import Generator
from contextlib import ExitStack
from http.client import HTTPException, HTTPResponse
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import MaxTimeCriteria, PreTrainedModel, StoppingCriteriaList, StopStringCriteria

from latent_reasoning.modeling.core.engine import Step, align_right
from latent_reasoning.modeling.core.row_noise import RowNoise
from latent_reasoning.modeling.core.text_options import NEUTRAL_VALUES, TextOptions
from latent_reasoning.modeling.core.torch_engine import TorchEngine

MAX_ROWS = 512  # each holds a connection open
TIMEOUT_SECONDS = 600
DEFAULT_TOP_K = 50  # Transformers'
SENT = ("do_sample", "eos_token_id", "max_new_tokens", "min_new_tokens", "min_p", "temperature", "top_k", "top_p")
APPLIED_HERE = (
    *("bos_token_id", "max_time", "num_return_sequences", "pad_token_id", "return_dict_in_generate"),
    *("stop_strings", "stopping_criteria", "streamer", "tokenizer"),
)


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

    def write(self, logits: Tensor, input_ids: Tensor, mask: Tensor, options: TextOptions, seed: int | None) -> Tensor:
        """One streamed request for each row, since each has a seed of its own. Leaving ends the server's work."""
        assert self._whole is not None
        if len(logits) > MAX_ROWS:
            raise ValueError(f"The vllm engine sends at most {MAX_ROWS} rows at once, and got {len(logits)}.")
        shared = request_fields(options)
        seeds = RowNoise(input_ids.cpu(), mask.cpu(), options.num_samples, seed, stream="text").uniform() * 2**31
        prompts = align_right(input_ids, mask)[0].repeat_interleave(options.num_samples, 0)
        with ExitStack() as connections:
            streams = []
            for embeds, kept, own_seed in zip(*self._whole, seeds.long().tolist(), strict=True):
                body = {**shared, "prompt_embeds": _encode(embeds[kept.bool()]), "seed": own_seed}
                streams.append(self._tokens(connections.enter_context(self._post(body))))
            return _gather(streams, prompts, options)[:, prompts.shape[1] :]

    def _hand_over(self, embeds: Tensor, mask: Tensor) -> Step:
        self._whole, nothing = (embeds, mask), embeds.new_empty(len(embeds), 0)
        return Step(nothing, nothing)

    def _post(self, body: dict[str, Any]) -> HTTPResponse:
        request = Request(
            f"{self._url}/v1/completions", json.dumps(body).encode(), {"Content-Type": "application/json"}
        )
        if key := os.environ.get("VLLM_API_KEY"):
            request.add_unredirected_header("Authorization", f"Bearer {key}")
        try:
            return urlopen(request, timeout=TIMEOUT_SECONDS)
        except HTTPError as error:
            with error:
                reason = error.read(1000).decode(errors="replace")
            raise OSError(f"The vLLM server at {self._url} answered {error.code}: {reason}") from None
        except (OSError, HTTPException) as error:
            raise OSError(f"The vLLM server at {self._url} cannot be reached: {error}") from None

    def _tokens(self, response: HTTPResponse) -> Generator[int, None, None]:
        """A row is read only until it ends, so a stream that runs out has failed. Closing it hangs up."""
        line = b""
        try:
            for line in filter(lambda line: line.startswith(b"data: {"), response):
                yield from json.loads(line.removeprefix(b"data: "))["choices"][0]["token_ids"]
        except (OSError, HTTPException, LookupError, TypeError, ValueError) as error:
            raise OSError(f"The vLLM server at {self._url} failed in an answer: {error!r}, at {line[:500]!r}") from None
        finally:
            response.close()
        raise OSError(f"The vLLM server at {self._url} ended an answer early.")


def request_fields(options: TextOptions) -> dict[str, Any]:
    """Every sampling field is set, or the server would fill it in from its own generation config."""
    values = {name: value for name, value in options.values.items() if value is not None}
    if values.get("repetition_penalty") == 1:
        del values["repetition_penalty"]
    if others := values.keys() - {*SENT, *APPLIED_HERE, *NEUTRAL_VALUES}:
        raise ValueError(f"`{min(others)}` is not supported by the vllm engine.")
    return {
        "max_tokens": options.max_new_tokens,
        "min_tokens": min(values.get("min_new_tokens", 0), options.max_new_tokens),
        "temperature": values.get("temperature", 1.0) if values.get("do_sample") else 0.0,
        "top_k": options.values.get("top_k", DEFAULT_TOP_K) or 0,
        "top_p": max(values.get("top_p", 1.0), 1e-9),  # vLLM refuses 0
        "min_p": values.get("min_p", 0.0),
        "repetition_penalty": 1.0,
        "ignore_eos": True,  # the server's own, which may not be this call's
        "stop_token_ids": _end_ids(options),
        "return_token_ids": True,
        "stream": True,
    }


def _gather(streams: list[Generator[int, None, None]], sequences: Tensor, options: TextOptions) -> Tensor:
    """Adds a token to each row at a time, so that streamers and stopping criteria see what they do elsewhere."""
    values, ends = options.values, _end_ids(options)
    criteria, streamer = StoppingCriteriaList(values.get("stopping_criteria") or []), values.get("streamer")
    if values.get("stop_strings"):
        criteria.append(StopStringCriteria(values["tokenizer"], values["stop_strings"]))
    if values.get("max_time") is not None:
        criteria.append(MaxTimeCriteria(values["max_time"]))
    pad = [*ends, 0][0] if values.get("pad_token_id") is None else values["pad_token_id"]
    finished = torch.zeros_like(sequences[:, 0], dtype=torch.bool)
    if streamer is not None:
        streamer.put(sequences.cpu())
    for _ in range(options.max_new_tokens):
        rows = zip(streams, finished.tolist(), strict=True)
        tokens = sequences.new_tensor([pad if is_over else next(stream) for stream, is_over in rows])
        sequences = torch.cat([sequences, tokens[:, None]], dim=1)
        if streamer is not None:
            streamer.put(tokens.cpu())
        finished = finished | torch.isin(tokens, tokens.new_tensor(ends)) | criteria(sequences, None)
        for stream in itertools.compress(streams, finished.tolist()):
            stream.close()
        if finished.all():
            break
    if streamer is not None:
        streamer.end()
    return sequences


def _end_ids(options: TextOptions) -> list[int]:
    ends = options.values.get("eos_token_id")
    return [] if ends is None else torch.as_tensor(ends).flatten().tolist()


def _encode(embeds: Tensor) -> str:
    file = io.BytesIO()
    torch.save(embeds.cpu(), file)
    return base64.b64encode(file.getvalue()).decode()
