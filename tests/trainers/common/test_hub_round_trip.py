"""Train, push to a Hub on loopback, delete the local folders, and answer where the package is not installed."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import ModelCard

from tests.support.bare_python import run_without_package
from tests.support.loopback_hub import hub_environment, loopback_hub
from tests.support.tiny_models import QUESTIONS, sums

pytestmark = pytest.mark.slow

TRAIN_AND_PUSH = """
import json, pathlib, sys
from peft import LoraConfig
from transformers import AutoModel
from latent_reasoning import *
from tests.support.tiny_models import *

folder, expected = sys.argv[1], {}
tiny_crvae()[0].push_to_hub("team/crvae")
for name, family, crvae, lora, options in [
    ("full", "llama", tiny_crvae()[0], None, {}),
    ("merged", "qwen3", "team/crvae", LoraConfig(r=2), {}),
    ("adapter", "qwen3", tiny_crvae()[0], LoraConfig(r=2), {"merge_adapter": False}),
]:
    model, tokenizer = tiny_atf(family, min_thoughts=2)
    args = quick_args(ATFSFTConfig, f"{folder}/{name}", hub_model_id=f"team/{name}", card_examples=["Why?"], **options)
    trainer = ATFSFTTrainer(model, args, sums(), crvae=crvae, peft_config=lora)
    trainer.train()
    trainer.dataset_names = [f"{folder}/clients.csv"]
    pathlib.Path(args.output_dir, "clients.csv").write_text("Private.")
    trainer.push_to_hub()
    expected[f"team/{name}"] = LatentReasoningPipeline(model, tokenizer)(QUESTIONS, seed=0)
AutoModel.from_pretrained(f"{folder}/full").push_to_hub("team/copy")
expected["team/copy"] = expected["team/full"]
print(json.dumps(expected))
"""


@pytest.fixture(scope="module")
def pushed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    with loopback_hub() as hub:
        result = subprocess.run(
            [sys.executable, "-c", TRAIN_AND_PUSH, folder],
            cwd=Path(__file__).parents[3],
            env={**os.environ, **hub_environment(hub, folder / "home")},
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stderr[-4000:]
        shutil.rmtree(folder)
        hub.local_folder = folder
        yield hub, json.loads(result.stdout.splitlines()[-1])


@pytest.mark.parametrize(
    ("repos", "allow"), [(["team/full", "team/merged", "team/copy"], ()), (["team/adapter"], ("peft", "accelerate"))]
)
def test_pushed_models_answer_as_they_did_after_training(pushed, repos, allow, tmp_path):
    hub, expected = pushed
    code = f"""
        import json
        from transformers import AutoModel, pipeline

        for repo in {repos}:
            pipe = pipeline("latent-reasoning", model=repo, trust_remote_code=True)
            crvae = AutoModel.from_pretrained(repo, trust_remote_code=True).get_crvae()
            print(json.dumps([pipe({QUESTIONS}, seed=0), len(crvae.encode(["Why?"], ["1 + 1 = 2"])[0])]))
    """
    printed = run_without_package(code, allow=allow, env=hub_environment(hub, tmp_path))
    assert [json.loads(line) for line in printed.splitlines()] == [[expected[repo], 2] for repo in repos]


def test_the_cards_snippet_runs_and_names_the_repository_it_was_pushed_to(pushed, tmp_path):
    hub, _ = pushed
    card = ModelCard(hub.repos["team/copy"]["README.md"].decode())
    snippet = re.search(r"```python\n(.*?)```", card.text, re.DOTALL)[1]
    assert '"team/copy"' in snippet
    assert "'num_thoughts'" in run_without_package(snippet, env=hub_environment(hub, tmp_path))


def test_a_push_holds_no_pickle_and_names_its_parts_by_hub_id(pushed):
    repos = pushed[0].repos
    assert not [name for files in repos.values() for name in files if name.endswith((".bin", ".pt", ".pth"))]
    assert json.loads(repos["team/adapter"]["adapter_config.json"])["base_model_name_or_path"] == "team/adapter-base"
    assert json.loads(repos["team/merged"]["config.json"])["crvae_hub_id"] == "team/crvae"
    assert "adapter_config.json" not in repos["team/merged"]


def test_a_push_holds_no_row_file_name_or_path_of_the_user(pushed):
    hub, _ = pushed
    private = [str(hub.local_folder), "clients", *sums()["prompt"]]
    files = {f"{repo}/{name}": content for repo, files in hub.repos.items() for name, content in files.items()}
    assert [(name, text) for name in files for text in private if text.encode() in name.encode() + files[name]] == []
