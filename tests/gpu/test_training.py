"""Every method's recipe, with no word on the device, the precision or the attention."""

import json
import math

import pytest
import torch

from latent_reasoning.cli.main import main
from latent_reasoning.recipes.methods import METHODS
from tests.support.tiny_models import QUESTIONS
from tests.support.tiny_recipes import tiny_recipe
from tests.support.tiny_solvers import MAZE

pytestmark = pytest.mark.gpu


def by_default(options):
    kept = {name: value for name, value in options.items() if name not in ("use_cpu", "bf16")}
    return {name: by_default(value) if isinstance(value, dict) else value for name, value in kept.items()}


@pytest.mark.parametrize("method", METHODS)
def test_a_recipe_trains_in_bfloat16_and_its_model_answers(method, tmp_path, capsys):
    options = by_default(tiny_recipe(method, tmp_path, max_steps=6, logging_steps=1, save_steps=3))
    (tmp_path / "recipe.yaml").write_text(json.dumps(options))
    assert main(["train", str(tmp_path / "recipe.yaml")]) == 0
    folder = tmp_path / "run"
    history = json.loads((folder / "trainer_state.json").read_text())["log_history"]
    steps = [entry for entry in history if "grad_norm" in entry]
    assert len(steps) == 6 and all(math.isfinite(step["loss"] + step["grad_norm"]) for step in steps)
    if METHODS[method].is_solver:
        capsys.readouterr()
        status = main(["run", str(folder), MAZE, "--json"])
        assert status == int(not json.loads(capsys.readouterr().out)["valid"])
        assert main(["eval", str(folder), "--data", options["data"], "--num_steps", "2", "--num_timed", "2"]) == 0
    elif method != "crvae":
        assert main(["eval", str(folder), "--data", options["dataset_name"], "--max_new_tokens", "4"]) == 0
        assert method == "text_cot" or main(["run", str(folder), QUESTIONS[0], "--max_new_tokens", "4"]) == 0
    settings = json.loads((folder / "training_args.json").read_text())
    assert (settings["use_cpu"], settings["bf16"]) == (False, torch.cuda.is_bf16_supported(including_emulation=False))
