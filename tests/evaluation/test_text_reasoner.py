"""The text chain-of-thought baseline, from its recipe to `eval`."""

import json
import shutil
from pathlib import Path

import pytest
from transformers import GenerationConfig

from latent_reasoning.cli import loading
from latent_reasoning.cli.main import main
from tests.support.tiny_models import sums

RECIPE = str(Path(__file__).parents[2] / "examples/recipes/atf_arithmetic.yaml")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A model that has learned four rows by heart."""
    folder = tmp_path_factory.mktemp("text_cot")
    sums(4).to_json(folder / "sums.jsonl")
    flags = "--method text_cot --eval_dataset_name null --max_steps 100 --warmup_steps 5 --disable_tqdm --bf16 false"
    paths = ["--output_dir", str(folder / "model"), "--dataset_name", str(folder / "sums.jsonl")]
    assert main(["train", RECIPE, *paths, *flags.split()]) == 0
    return folder


def evaluate(trained, folder, flags=""):
    paths = [str(trained / "model"), "--data", str(trained / "sums.jsonl"), "--output_dir", str(folder)]
    if main(["eval", *paths, *flags.split()]):
        return None
    return [json.loads(line) for line in (folder / "samples.jsonl").read_text().splitlines()]


def test_it_writes_its_working_and_only_the_answer_is_graded(trained, tmp_path):
    samples = evaluate(trained, tmp_path)
    assert [(s["thinking"], s["text"]) for s in samples] == [(f"<think>{r['rationale']}", r["answer"]) for r in sums(4)]
    assert all(sample["correct"] and not sample["truncated"] for sample in samples)


def test_a_budget_cuts_only_the_thinking_that_is_longer(trained, tmp_path):
    lengths = [sample["num_thoughts"] for sample in evaluate(trained, tmp_path / "free")]
    budget = min(lengths) + 2
    assert budget < max(lengths)
    capped = evaluate(trained, tmp_path / "capped", f"--thinking_budget {budget}")
    assert [sample["num_thoughts"] for sample in capped] == [min(length, budget) for length in lengths]


def test_thinking_that_never_ends_holds_no_answer(trained, tmp_path):
    samples = evaluate(trained, tmp_path, "--max_new_tokens 4")
    assert all(sample["truncated"] and sample["text"] == "" and not sample["correct"] for sample in samples)


def test_sampled_text_does_not_depend_on_the_batch(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "has_fast_bf16", lambda: False)  # its rounding does depend on the batch
    flags = "--do_sample --temperature 3 --num_samples 2 --batch_size"
    alone, together = (evaluate(trained, tmp_path / size, f"{flags} {size}") for size in "14")
    assert [s["thinking"] + s["text"] for s in alone] == [s["thinking"] + s["text"] for s in together]


def test_options_of_latent_thinking_are_refused(trained, tmp_path, capsys):
    assert evaluate(trained, tmp_path, "--stop_margin 2") is None
    assert "`stop_margin` applies to thought models" in capsys.readouterr().err


def test_text_is_greedy_unless_asked_and_the_record_says_what_was_in_effect(trained, tmp_path):
    eager = shutil.copytree(trained, tmp_path / "eager")
    GenerationConfig(do_sample=True, temperature=50.0, eos_token_id=1, max_new_tokens=40).save_pretrained(
        eager / "model"
    )

    def run(name, flags=""):
        verdicts = [sample["correct"] for sample in evaluate(eager, tmp_path / name, flags)]
        settings = json.loads((tmp_path / name / "settings.json").read_text())
        return all(verdicts), *map(settings.get, ("do_sample", "temperature", "top_k"))

    assert run("default") == run("zero", "--temperature 0") == (True, False, None, None)
    assert evaluate(eager, tmp_path / "repeated", "--num_samples 2") is None
    assert run("asked", "--do_sample") == (False, True, 50, 50)
    assert run("implied", "--temperature 40") == (False, True, 40, 50)


def test_template_options_reach_the_template(trained, tmp_path):
    copy = shutil.copytree(trained, tmp_path / "copy")
    template = copy / "model/chat_template.jinja"
    template.write_text(template.read_text() + "{% if enable_thinking is false %}<think></think>{% endif %}")
    assert all(sample["thinking"] for sample in evaluate(copy, tmp_path / "on"))
    for number, flag in enumerate(("--enable_thinking", "--chat_template_kwargs.enable_thinking")):
        samples = evaluate(copy, tmp_path / str(number), f"{flag} false")
        assert not any(sample["thinking"].startswith("<think>") for sample in samples)
