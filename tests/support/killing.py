"""Runs the command line in a process of its own, which gets SIGKILL at a chosen call."""

import multiprocessing
import os
import pkgutil
import signal
from pathlib import Path

from latent_reasoning.cli.main import main
from latent_reasoning.trainers.atf import encoding

# Forked from a server that has done the slow imports.
PROCESSES = multiprocessing.get_context("forkserver")
PRELOADED = (
    "cli.evaluate",
    "cli.train",
    "recipes.atf_grpo_recipe",
    "trainers.grpo.atf_grpo_trainer",
    "recipes.atf_recipe",
    "recipes.solver_recipe",
)
PROCESSES.set_forkserver_preload([__name__, *(f"latent_reasoning.{module}" for module in PRELOADED)])


def run_command(arguments, at=None, call=0, cut=None, log=None):
    """The exit status. `at` is `owner:attribute`. The kill comes before its `call`-th call.

    With `cut`, a pattern of files, it comes after that call, and the newest such file is left half written.
    Each call adds a line to `log`.
    """
    process = PROCESSES.Process(target=_run, args=(list(map(str, arguments)), at, call, cut, log))
    process.start()
    process.join(300)
    return process.exitcode


def _run(arguments, at, call, cut, log):
    encoding.SHARD_ROWS = 4
    if at is not None:
        owner, _, name = at.rpartition(":")
        owner, calls = pkgutil.resolve_name(owner), []
        original = getattr(owner, name)

        def doomed(*args, **kwargs):
            calls.append(None)
            if log is not None:
                with open(log, "a") as file:
                    file.write("call\n")
            if len(calls) != call:
                return original(*args, **kwargs)
            if cut is not None:
                original(*args, **kwargs)
                newest = max(Path(arguments[arguments.index("--output_dir") + 1]).glob(cut), key=os.path.getmtime)
                os.truncate(newest, newest.stat().st_size * 3 // 5)
            os.kill(os.getpid(), signal.SIGKILL)

        setattr(owner, name, doomed)
    raise SystemExit(main(arguments))
