"""The manual's links and snippets."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from server_process import server_process

from latent_reasoning.cli.main import main
from latent_reasoning.recipes.methods import METHODS
from latent_reasoning.recipes.recipe_data import DATA_OPTIONS

ROOT = Path(__file__).parents[2]
GENERATED = [ROOT / "docs/reference.md", ROOT / "docs/results.md", ROOT / "docs/hardware.md"]
WRITTEN = [ROOT / "README.md", *sorted(set(ROOT.glob("docs/*.md")) - set(GENERATED))]
ALL = [*WRITTEN, *GENERATED, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"]
TINY_ATF = "--max_rows 24 --max_steps 2 --crvae.max_steps 2 --eval_dataset_name null --disable_tqdm"
TINY_SOLVER = "--max_steps 2 --max_train_examples 32 --max_eval_examples 2 --disable_tqdm"
TESTED_ELSEWHERE = ("make ", "source ", "torchrun ", "accelerate ")
TESTED_ELSEWHERE += ("latent-reasoning export word_problems ", "vllm ", "VLLM_BASE_URL=")
TESTED_ELSEWHERE += ("latent-reasoning train atf ", "latent-reasoning write-traces ")
OWN_TESTS = ("extend", "serve", "tutorial")


def read(page):
    return page.read_text(encoding="utf-8")


def tiny_flags(command, target, *rest):
    if command == "train":
        return "" if "--dry_run" in rest else TINY_ATF if "atf" in target else TINY_SOLVER
    if command == "eval" and "--regrade" not in rest:
        return "--limit 2" + " --num_timed 0" * ("maze" in target)
    return ""


def follow(page, monkeypatch, capsys):
    """Does what the page's code blocks say, in order, at a tiny size. What a comment says is printed must be."""
    Path("examples").symlink_to(ROOT / "examples")
    names = {}
    for language, code in re.findall(r"(?s)```(\w+)\n(.*?)```", read(page)):
        if file := re.match(r"# (\w+\.\w+)\n", code):
            Path(file[1]).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, names)
            printed = capsys.readouterr().out.splitlines()
            assert all(line in printed for line in re.findall(r"(?m)^print\(.*\)  # (.*)", code)), printed
        elif language == "yaml":
            assert isinstance(yaml.safe_load(code), dict)
        elif language == "bash":
            for line in (line for line in code.splitlines() if not line.startswith(TESTED_ELSEWHERE)):
                program, *words = shlex.split(line, comments=True)
                if program == "python":
                    monkeypatch.setattr(sys, "argv", words)
                    runpy.run_path(words[0], run_name="__main__")
                else:
                    assert program == "latent-reasoning" and main([*words, *tiny_flags(*words).split()]) == 0, line


def test_the_reference_is_not_stale():
    assert read(GENERATED[0]) == runpy.run_path(str(ROOT / "docs/make_reference.py"))["page"](), "run `make docs`"


def test_the_reference_has_the_options_that_only_a_recipe_reads():
    names = [*DATA_OPTIONS, *(name for method in METHODS.values() for name in method.plan_options)]
    assert [name for name in names if f"`{name}`" not in read(GENERATED[0])] == []


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in WRITTEN if page.stem not in OWN_TESTS], ids=lambda page: page.stem)
def test_a_pages_snippets_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    follow(page, monkeypatch, capsys)


@pytest.mark.slow
def test_the_client_of_the_serving_page_gets_its_answers(capsys):
    pytest.importorskip("openai", reason="`make test-slow` installs it")
    command, code = re.findall(r"(?s)```\w+\n(.*?)```", read(ROOT / "docs/serve.md"))
    with server_process(re.fullmatch(r"latent-reasoning serve (\w+) --port 8000\n", command)[1]) as server:
        exec(code.replace("http://127.0.0.1:8000/v1", server.url), {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"(?m)^print\(.*\)  # (.*)", code)


@pytest.mark.slow
def test_the_extensions_reload_in_a_new_process_without_their_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    follow(ROOT / "docs/extend.md", monkeypatch, capsys)
    for file in tmp_path.glob("*.py"):
        file.unlink()
    script = """if True:
        import latent_reasoning
        from transformers import AutoModel

        for name in ("median", "sorter", "uniform", "counting"):
            model = AutoModel.from_pretrained(f"runs/{name}", trust_remote_code=True)
            result = latent_reasoning.LatentReasoningPipeline(model, model.saved_tokenizer)("904117")
            part = model.thought_head if name == "median" else model.config.puzzle
            part = model.backbone if name == "counting" else part
            print(type(model).__name__, type(part).__name__, type(result.get("valid")).__name__)
    """
    env = {**os.environ, "PYTHONPATH": str(ROOT)}
    printed = subprocess.run([sys.executable, "-c", script], env=env, check=True, stdout=subprocess.PIPE, text=True)
    assert printed.stdout.splitlines() == [
        "ATFForCausalLM MedianHead NoneType",
        "FlowLMForSequenceSolving Sorting bool",
        "Uniform Sorting bool",
        "FlowLMForSequenceSolving Counting bool",
    ]


@pytest.mark.parametrize("page", ALL, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", read(linked))
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [*WRITTEN, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.stem)
def test_the_files_that_a_page_names_exist_and_define_what_it_says(page):
    for file, names in re.findall(r"`((?:\w+/)+\w+\.py)`(?:: ((?:`\w+`(?:, )?)+))?", read(page)):
        [source] = [path for path in (ROOT / file, ROOT / "latent_reasoning" / file) if path.exists()]
        for name in re.findall(r"\w+", names):
            assert re.search(rf"(?m)(def|class) {name}\b|^{name}\b", read(source)), (file, name)
    recipes = [*ROOT.glob("examples/**/*.yaml"), *ROOT.glob("benchmarks/*.yaml")]
    for name in re.findall(r"[` ]((?:\w+/)*[a-z][\w.]*\.yaml)", re.sub(r"(?s)```.*?```", "", read(page))):
        assert any(path.as_posix().endswith(f"/{name}") for path in recipes), name
