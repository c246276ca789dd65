"""The GPU check itself, on a node that has no GPU and none of the server's packages."""

import os
import subprocess
import sys

import pytest

from tests.gpu import __main__ as check

ABSENT = ["duckdb", "fastapi", "openai", "pydantic", "starlette", "uvicorn"]


@pytest.fixture
def bare_node(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(f"import sys\nsys.modules.update(dict.fromkeys({ABSENT}))")
    return os.environ | {"PYTHONPATH": str(tmp_path), "CUDA_VISIBLE_DEVICES": ""}


@pytest.mark.slow
def test_every_part_starts_without_the_servers_packages(bare_node, tmp_path):
    # All the other parts' files are collected beside this one, which spares a process for each.
    flags = ["--report", tmp_path / "report.txt", *check.find_parts().values(), "--parts", "training"]
    result = subprocess.run([sys.executable, "-m", "tests.gpu", *flags], cwd=check.ROOT, env=bare_node, timeout=600)
    machine, verdict, *log = (tmp_path / "report.txt").read_text().splitlines()
    assert machine.startswith("No CUDA device") and verdict.startswith("training: skipped"), "\n".join(log)
    assert result.returncode == 1


def test_a_part_that_fails_or_hangs_costs_no_other(tmp_path, monkeypatch):
    bodies = {"fails": "assert 6 * 7 == 41", "hangs": "__import__('time').sleep(600)", "passes": "pass"}
    for name, body in bodies.items():
        (tmp_path / f"test_{name}.py").write_text(f"def test_gpu(): {body}")
    monkeypatch.setattr(check, "find_parts", lambda: {name: tmp_path / f"test_{name}.py" for name in bodies})
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    report = tmp_path / "report.txt"
    monkeypatch.setattr(sys, "argv", ["", "--report", str(report), "-m", "", "--parts", "fails", "passes"])
    assert check.main() == 1
    assert [line.split()[:2] for line in report.read_text().splitlines()[1:3]] == [
        ["fails:", "failed"],
        ["passes:", "passed"],
    ]
    assert "assert (6 * 7) == 41" in report.read_text()
    assert check.run_part(tmp_path / "test_hangs.py", 1, ["-m", ""])[0] == "stopped after 1 s"
