"""Installs the package as a stranger would, in a new environment outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
RECIPE = "--max_rows 24 --max_steps 2 --crvae.max_steps 2 --eval_dataset_name null"

pytestmark = pytest.mark.slow


def run(*command, cwd):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stderr[-4000:]
    return result.stdout


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A new environment, and a git repository of what a build reads."""
    folder = tmp_path_factory.mktemp("stranger")
    source = folder / "source"
    shutil.copytree(ROOT / "latent_reasoning", source / "latent_reasoning")
    for name in (".gitignore", "LICENSE", "README.md", "pyproject.toml"):
        shutil.copy(ROOT / name, source)
    for command in ("init -q", "add .", "-c user.name=test -c user.email=test@example.invalid commit -qm source"):
        run("git", *command.split(), cwd=source)
    run(sys.executable, "-m", "venv", "env", cwd=folder)
    yield folder
    shutil.rmtree(folder / "env")


@pytest.mark.download
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_and_a_short_training_run_work(origin, home, tmp_path):
    pip, command = home / "env/bin/pip", home / "env/bin/latent-reasoning"
    requirement = f"git+{(home / 'source').as_uri()}"
    if origin == "wheel":
        run(pip, "wheel", "--no-deps", home / "source", cwd=tmp_path)
        [requirement] = tmp_path.glob("*.whl")
    run(pip, "uninstall", "--yes", "latent-reasoning", cwd=tmp_path)
    run(pip, "install", "--no-compile", "--constraint", ROOT / "constraints.txt", requirement, cwd=tmp_path)
    assert run(command, "demo", cwd=tmp_path).count("valid: True") == 6
    if origin == "git":  # it builds the same wheel, from the files that git tracks
        return
    run(command, "train", ROOT / "examples/recipes/atf_arithmetic.yaml", *RECIPE.split(), cwd=tmp_path)
    assert '"accuracy"' in run(
        command, "eval", "runs/atf_arithmetic", "--data", "arithmetic", "--limit", 2, cwd=tmp_path
    )
    assert (tmp_path / "runs/atf_arithmetic/latent_reasoning_pipeline.py").exists()
    run(command, "inspect", "maze", "11111" + "12031" + "1" * 15, "--output", "page.html", cwd=tmp_path)
