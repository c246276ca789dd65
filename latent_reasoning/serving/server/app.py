"""The routes, and all that is refused before a request reaches the queue."""

import asyncio
import ipaddress
import secrets
import time
from collections.abc import Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from latent_reasoning.serving.server.bodies import ChatBody, CompletionBody
from latent_reasoning.serving.server.exchange import CLIENT_LEFT, Exchange
from latent_reasoning.serving.server.jobs import Job
from latent_reasoning.serving.server.replies import Refusal, Reply
from latent_reasoning.serving.server.worker import Worker

MAX_BODY_BYTES = 2**22
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


def build_app(worker: Worker, model_name: str, api_key: str | None = None, origins: Sequence[str] = ()) -> FastAPI:
    card = {"id": model_name, "object": "model", "created": int(time.time()), "owned_by": "latent-reasoning"}
    # One thread, since glibc gives each a heap of its own and keeps it at the size that its longest prompt needed.
    reader = ThreadPoolExecutor(1, "reader")

    async def require_known_site(request: Request) -> None:
        """A web page can post to any address, and can read the reply once its own name resolves to this machine."""
        origin, host = request.headers.get("Origin"), _host_name(f"//{request.headers.get('Host', 'localhost')}")
        if "*" in origins:
            return
        if origin is not None and origin not in origins:
            raise Refusal(403, f"Web pages at {origin} may use this server only if `--allowed_origins` names it.")
        if app.state.is_local and not is_loopback(host) and host not in map(_host_name, origins):
            raise Refusal(403, f"This server answers as {host!r} only if `--allowed_origins` names http://{host}.")

    async def require_key(request: Request) -> None:
        scheme, _, key = request.headers.get("Authorization", "").partition(" ")
        if api_key and not (scheme.lower() == "bearer" and secrets.compare_digest(key.encode(), api_key.encode())):
            raise Refusal(401, "Send the server's API key as `Authorization: Bearer KEY`.", code="invalid_api_key")

    def require_model(name: str | None) -> None:
        if name not in (None, model_name):
            raise Refusal(404, f"This server has the model {model_name!r}, not {name!r}.", "model", "model_not_found")

    def prepare(kind: type[ChatBody | CompletionBody], data: bytes) -> list[Job]:
        try:
            body = kind.parse(data)
            require_model(body.model)
            return [worker.responder.prepare(prompt, body) for prompt in body.prompts]
        except (ValueError, OverflowError) as error:
            raise Refusal(400, str(error), getattr(error, "field", None)) from None

    async def complete(request: Request, kind: type[ChatBody | CompletionBody]) -> Response:
        data = await _unless_closed(_read(request), app.state.closed)
        jobs = await asyncio.get_running_loop().run_in_executor(reader, prepare, kind, data)
        return await Exchange(worker, jobs, Reply(jobs, model_name, kind is ChatBody)).respond(request)

    handlers: Any = dict.fromkeys((Refusal, HTTPException, Exception), _refuse)
    app = FastAPI(openapi_url=None, exception_handlers=handlers, dependencies=[Depends(require_known_site)])
    app.add_middleware(CORSMiddleware, allow_origins=origins, allow_methods=["*"], allow_headers=["*"])
    app.state.is_local, app.state.closed = True, asyncio.Event()
    v1 = APIRouter(prefix="/v1", dependencies=[Depends(require_key)])

    @v1.post("/chat/completions")
    async def chat(request: Request) -> Response:
        return await complete(request, ChatBody)

    @v1.post("/completions")
    async def completions(request: Request) -> Response:
        return await complete(request, CompletionBody)

    @v1.get("/models")
    async def models() -> dict[str, Any]:
        return {"object": "list", "data": [card]}

    @v1.get("/models/{name:path}")
    async def model(name: str) -> dict[str, Any]:
        require_model(name)
        return card

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {"status": "ok", "waiting": len(worker.waiting), "running": len(worker.running)}

    app.include_router(v1)
    return app


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _host_name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return url


async def _unless_closed(read: Coroutine[Any, Any, bytes], closed: asyncio.Event) -> bytes:
    """A body that never ends would hold up the shutdown, until uvicorn cancelled it with a traceback."""
    reading, closing = asyncio.create_task(read), asyncio.create_task(closed.wait())
    await asyncio.wait([reading, closing], return_when=asyncio.FIRST_COMPLETED)
    closing.cancel()
    if reading.cancel():
        raise Refusal(503, "The server is shutting down.")
    return reading.result()


async def _read(request: Request) -> bytes:
    data, declared = bytearray(), int(request.headers.get("Content-Length", 0))
    try:
        async for part in request.stream():
            data += part
            if max(len(data), declared) > MAX_BODY_BYTES:
                raise Refusal(413, f"The request is past the limit of {MAX_BODY_BYTES} bytes.")
    except ClientDisconnect:
        raise Refusal(CLIENT_LEFT, "The client has left.") from None
    return bytes(data)


async def _refuse(request: Request, error: Exception) -> Response:
    headers = None
    if isinstance(error, HTTPException):
        headers, message = error.headers, f"{error.detail}: {request.method} {request.url.path}"
        error = Refusal(error.status_code, message)
    refusal = error if isinstance(error, Refusal) else Refusal(500, "The server failed: see its log.")
    return JSONResponse(refusal.body, refusal.status, headers or HEADERS.get(refusal.status))
