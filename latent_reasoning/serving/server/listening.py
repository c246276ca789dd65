"""The socket, and the HTTP server on it."""

import asyncio
import socket
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import uvicorn
from fastapi import FastAPI

from latent_reasoning.modeling.core.options import require_int
from latent_reasoning.modeling.thoughts.thought_model import is_thought_model
from latent_reasoning.serving.server.app import build_app, is_loopback
from latent_reasoning.serving.server.jobs import Responder
from latent_reasoning.serving.server.solver_responder import SolverResponder
from latent_reasoning.serving.server.thought_responder import ThoughtResponder
from latent_reasoning.serving.server.worker import Worker

GRACE_SECONDS = 5  # for the requests in progress, at shutdown


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes any free one."""
    require_int("port", port, 0, 65535)
    if not host:
        raise ValueError("`host` is empty. To listen on every address, give 0.0.0.0.")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise OSError(f"Could not listen on {host}, port {port}: {error.strerror}") from None
    # asyncio sets this only on sockets of its own making. Without it, a small reply can wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def responder_for(model: Any, tokenizer: Any, engine: str | None = None) -> Responder:
    if not hasattr(model, "answer_prompts"):
        raise ValueError(f"{type(model).__name__} cannot be served: use a thought model or a sequence solver.")
    return (ThoughtResponder if is_thought_model(model) else SolverResponder)(model, tokenizer, engine)


class Server:
    """`run` answers on the calling thread until `stop`, with HTTP on a thread of its own.

    The model stays on the thread that loaded it, since a second would start a second team of OpenMP threads.
    """

    def __init__(
        self, worker: Worker, model_name: str, api_key: str | None = None, origins: Sequence[str] = ()
    ) -> None:
        self.worker, self.http = worker, _HTTPServer(worker, build_app(worker, model_name, api_key, origins))

    def run(self, listener: socket.socket) -> None:
        self.http.app.state.is_local = is_loopback(listener.getsockname()[0])
        with ThreadPoolExecutor(1, "http") as pool:
            serving = pool.submit(self.http.run, [listener])
            serving.add_done_callback(lambda _: self.worker.close())
            try:
                self.worker.run()
            finally:
                self.stop()
            serving.result()

    def stop(self) -> None:
        self.http.should_exit = True


class _HTTPServer(uvicorn.Server):
    """Closes the worker before uvicorn's own deadline, so that the last requests get an error in OpenAI's form."""

    def __init__(self, worker: Worker, app: FastAPI) -> None:
        super().__init__(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=GRACE_SECONDS + 2))
        self.worker, self.app = worker, app

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for close in (self.worker.close, self.app.state.closed.set):
            asyncio.get_running_loop().call_later(GRACE_SECONDS, close)
        await super().shutdown(sockets)
