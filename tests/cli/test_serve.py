"""The command's mistakes. `tests/serving/server` has the server."""

import signal

import pytest

from latent_reasoning.cli.main import main
from latent_reasoning.serving.server import listening


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["arithmetic", "--max_thoughts", "2"], "in each request"),
        (["arithmetic", "--port", "70000"], "`port`"),
        (["arithmetic", "--host", ""], "`host` is empty"),
        (["arithmetic", "--api_key", ""], "not empty"),
        (["arithmetic", "--max_queue", "0"], "`max_queue`"),
        (["arithmetic", "--allowed_origins", "chat.example.com"], "have a scheme"),
        (["arithmetic", "--engine", "fast"], "`engine`"),
        (["maze", "--engine", "vllm"], "torch or compiled"),
    ],
)
def test_a_mistake_gets_one_line(words, message, capsys):
    assert main(["serve", "--port", "0", *words]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


def test_a_port_in_use_is_named(capsys):
    with listening.listen("127.0.0.1", 0) as taken:
        port = taken.getsockname()[1]
        assert main(["serve", "arithmetic", "--port", str(port)]) == 1
    assert f"Could not listen on 127.0.0.1, port {port}" in capsys.readouterr().err


@pytest.mark.parametrize(("flags", "key"), [([], "from-env"), (["--api_key", "from-flag"], "from-flag")])
def test_the_key_comes_from_the_flag_or_else_the_environment(flags, key, monkeypatch):
    keys, build_app = [], listening.build_app
    monkeypatch.setenv("LATENT_REASONING_API_KEY", "from-env")
    monkeypatch.setattr(listening, "build_app", lambda *args: keys.append(args[2]) or build_app(*args))
    monkeypatch.setattr(listening.Server, "run", lambda *_: None)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    assert main(["serve", "maze", "--port", "0", *flags]) == 0 and keys == [key]
