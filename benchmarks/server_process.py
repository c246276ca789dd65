"""`latent-reasoning serve` in a process of its own, and a client that costs the machine next to nothing."""

import http.client
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit


@dataclass
class ServerProcess:
    process: subprocess.Popen
    url: str

    def send(self, path: str, body: dict | bytes | None = None) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=900)
        data = json.dumps(body) if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", path, data, {"Content-Type": "application/json"})
        return connection

    def call(self, path: str, body: dict | bytes | None = None) -> tuple[int, Any]:
        """The status, and the reply or a stream's chunks."""
        with closing(self.send(path, body)) as connection:
            response = connection.getresponse()
            text = response.read().decode()
        if not text.endswith("data: [DONE]\n\n"):
            return response.status, json.loads(text)
        return response.status, [json.loads(event.removeprefix("data: ")) for event in text.split("\n\n")[:-2]]


@contextmanager
def server_process(model: str, *flags: str) -> Iterator[ServerProcess]:
    """On a free port of the loopback address, and without the user's own key."""
    command = [sys.executable, "-m", "latent_reasoning", "serve", model, "--port", "0", *flags]
    env = {name: value for name, value in os.environ.items() if name != "LATENT_REASONING_API_KEY"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            if not (line := process.stdout.readline()):
                raise RuntimeError("The server did not start.")
            yield ServerProcess(process, line.split()[-1])
        finally:
            process.terminate()


def chat(question: str, **fields: Any) -> dict[str, Any]:
    return {"messages": [{"role": "user", "content": question}], **fields}
