"""`latent-reasoning serve`."""

import argparse
import importlib.util
import ipaddress
import os
import signal
import sys

from latent_reasoning.cli.loading import add_model_argument, load_model
from latent_reasoning.modeling.core.options import require_int

KEY_VARIABLE = "LATENT_REASONING_API_KEY"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser, help="a folder, a Hub id or a bundled name; requests call the model by the same words")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on")
    parser.add_argument("--port", type=int, default=8000, help="0 takes any free one")
    parser.add_argument("--engine", help="what runs the backbone, as in the pipeline")
    parser.add_argument("--api_key", help=f"the key that clients must send; by default, that in `{KEY_VARIABLE}`")
    parser.add_argument("--max_batch_size", type=int, default=16, help="choices that are written together")
    parser.add_argument("--max_queue", type=int, default=256, help="waiting prompts, from which on requests get 429")
    parser.add_argument("--max_running", type=int, default=8, help="batches that take turns, each with its own cache")
    parser.add_argument(
        "--max_work", type=int, default=2**18, help="the steps that one request may ask for, over all its choices"
    )
    parser.add_argument(
        "--allowed_origins",
        nargs="+",
        default=[],
        help="such as https://chat.example.com: sites whose pages may call the server, and names that it answers to",
    )
    parser.add_argument(
        "--bf16", action="store_true", help="load in bfloat16 where `run` would; a batch may then change its answers"
    )


def run(args: argparse.Namespace, extra: list[str]) -> None:
    if extra:
        raise ValueError(f"`{extra[0]}` is not an option of this command. The model's options go in each request.")
    limits = {name: getattr(args, name) for name in ("max_batch_size", "max_queue", "max_running", "max_work")}
    for name, limit in limits.items():
        require_int(name, limit, 1)
    origins = [origin.lower().rstrip("/") for origin in args.allowed_origins]
    if not all(origin == "*" or "://" in origin for origin in origins):
        raise ValueError("Each of `--allowed_origins` must be `*` or have a scheme, as in http://localhost:3000.")
    api_key = os.environ.get(KEY_VARIABLE) if args.api_key is None else args.api_key
    if api_key is not None and not (api_key and all("!" <= character <= "~" for character in api_key)):
        raise ValueError("The API key must be ASCII without spaces, and not empty.")
    if not all(map(importlib.util.find_spec, ("fastapi", "greenlet", "uvicorn"))):
        raise ImportError('The server needs FastAPI, uvicorn and greenlet: `pip install "latent-reasoning[serve]"`.')
    from latent_reasoning.serving.server.listening import Server, address_of, listen, responder_for
    from latent_reasoning.serving.server.worker import Worker

    with listen(args.host, args.port) as listener:  # first, so that a port in use costs no loading
        responder = responder_for(*load_model(args.model, args.trust_remote_code, not args.bf16), args.engine)
        if api_key is None and not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            print("There is no `--api_key`: anyone who can reach this machine can use the model.", file=sys.stderr)
        server = Server(Worker(responder, **limits), args.model, api_key, origins)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: server.stop())
        print(f"Serving {args.model} at {address_of(listener)}/v1", flush=True)
        server.run(listener)
