"""A user's own classes travel with a checkpoint, and run only where it is trusted."""

import json
import linecache
import re
import sys
from types import ModuleType

import pytest
import torch
import yaml
from peft import LoraConfig
from transformers import AutoConfig, AutoModel

from latent_reasoning import ATFConfig, ATFSFTConfig, ATFSFTTrainer, LatentReasoningPipeline
from latent_reasoning.cli.main import main
from latent_reasoning.modeling.core.own_code import load_reference
from latent_reasoning.modeling.thoughts.atf.thought_heads import MSEHead
from tests.modeling.core.test_portable import edit_config
from tests.support.bare_python import run_without_package
from tests.support.tiny_models import QUESTIONS, SIZES, encode, quick_args, sums, tiny_atf, tiny_crvae
from tests.support.tiny_solvers import FLM, tiny_solver

HEAD = """
import torch

from latent_reasoning.modeling.thoughts.atf.thought_heads import (  # a comment
    HEADS,
    MSEHead as Base,
)


class SevensHead(Base):
    def sample(self, state, *options):
        return torch.full_like(super().sample(state, *options), 7)
"""
PROCESS = """
import latent_reasoning


class OnesConfig(latent_reasoning.FlowLMConfig):
    model_type = "ones"


class Ones(latent_reasoning.FlowLMForSequenceSolving):
    config: OnesConfig
    config_class = OnesConfig

    def sample(self, *args, **options):
        return super().sample(*args, **options).fill_(self.saved_tokenizer.convert_tokens_to_ids("1"))
"""
SUBCLASS = re.sub(r"class OnesConfig.*\n.*\n|    config.*OnesConfig\n", "", PROCESS)


def written(folder, text, name="SevensHead", file="my_head.py"):
    (folder / file).write_text(text)
    return f"{folder / file}:{name}"


def first_thought(model):
    options = {"min_thoughts": 1, "max_thoughts": 1, "return_dict_in_generate": True}
    return model.generate(**encode(model.saved_tokenizer), **options).thoughts[0, 0].tolist()


@pytest.mark.parametrize("file", ["my_head.py", "options.py", "2 heads.py"])
def test_a_head_is_saved_loads_with_trust_only_and_is_saved_again(file, tmp_path):
    model = tiny_atf(head_type=written(tmp_path, HEAD, file=file))[0]
    (tmp_path / file).unlink()
    for name in ("first", "second"):
        model.save_pretrained(tmp_path / name)
        assert str(tmp_path) not in (tmp_path / name / "config.json").read_text()
        with pytest.raises(ValueError, match="trust_remote_code=True"):
            AutoModel.from_pretrained(tmp_path / name)
        model = AutoModel.from_pretrained(tmp_path / name, trust_remote_code=True)
        assert first_thought(model) == [7] * 4 and isinstance(model.thought_head, MSEHead)
    assert type(model).from_pretrained(tmp_path / name, trust_remote_code=True).config.head_type.endswith("SevensHead")
    first, second = ({f.name: f.read_text() for f in (tmp_path / n).glob("*.py")} for n in ("first", "second"))
    assert first == second


def test_no_config_runs_a_file_without_trust(tmp_path):
    reference = written(tmp_path, f"open({str(tmp_path / 'ran')!r}, 'w')\n{HEAD}")
    tiny_atf(head_type="mse")[0].save_pretrained(tmp_path)
    for changes in ({"head_type": reference}, {"own_code": {"head_type": "my_head.py:SevensHead"}}):
        edit_config(tmp_path, **changes)
        with pytest.raises(ValueError, match=r"runs no file|trust_remote_code"):
            AutoModel.from_pretrained(tmp_path)
    assert AutoConfig.from_pretrained(tmp_path).head_type == reference
    assert not (tmp_path / "ran").exists()


def test_a_subclass_is_never_loaded_as_its_base(tmp_path):
    tiny_solver(load_reference(written(tmp_path, SUBCLASS, "Ones")).value).save_pretrained(tmp_path / "model")
    with pytest.raises(ValueError, match=r"my_head\.py:Ones"):
        AutoModel.from_pretrained(tmp_path / "model")
    assert type(AutoModel.from_pretrained(tmp_path / "model", trust_remote_code=True)).__name__ == "Ones"


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("from latent_reasoning import load_traces", "latent_reasoning.load_traces"),
        ("import tests.support.tiny_models", "needs another file"),
        ("import latent_reasoning.modeling.core.options", "must be written as"),
    ],
)
def test_an_import_that_cannot_travel_is_named(line, reason, tmp_path):
    model = tiny_atf(head_type=written(tmp_path, line + HEAD))[0]
    with pytest.warns(UserWarning, match=f"cannot be saved with the checkpoint.*{reason}"):
        model.save_pretrained(tmp_path / "model")
    assert not (tmp_path / "model/my_head.py").exists()


@pytest.mark.parametrize(("module", "reason"), [("__main__", "running script"), (__name__, "top level")])
def test_a_head_that_cannot_travel_is_warned_of_and_its_run_is_not_lost(module, reason, tmp_path):
    head = type("Head", (MSEHead,), {"__module__": module})
    model, args = tiny_atf(head_type=head)[0], quick_args(ATFSFTConfig, tmp_path)
    with pytest.warns(UserWarning, match=reason):
        trainer = ATFSFTTrainer(model, args, sums(4), crvae=tiny_crvae()[0], peft_config=LoraConfig(r=2))
        trainer.train()
        trainer.save_model()
    with pytest.raises(ValueError, match="could not be saved with it"):
        AutoModel.from_pretrained(tmp_path, trust_remote_code=True)
    loaded = AutoModel.from_pretrained(tmp_path, head_type=head)
    torch.testing.assert_close(first_thought(loaded), first_thought(model), atol=1e-4, rtol=1e-4)


def run_cells(monkeypatch, *cells):
    """As IPython does: in a module without a file, with each cell's text in `linecache`."""
    monkeypatch.setitem(sys.modules, "notebook", notebook := ModuleType("notebook"))
    for number, cell in enumerate(cells):
        monkeypatch.setitem(linecache.cache, name := f"<cell {number}>", (0, None, cell.splitlines(True), name))
        exec(compile(cell, name, "exec"), vars(notebook))
    return notebook


def test_a_class_of_a_notebook_travels_with_what_it_uses_and_nothing_else(tmp_path, monkeypatch):
    notebook = run_cells(
        monkeypatch,
        "import math as m\nfrom collections import Counter\nfrom latent_reasoning import Puzzle\nanswer = 'private'",
        "BASE = 10\ndef digits(n):\n    return Counter(str(m.factorial(int(n, BASE))))",
        "class Same(Puzzle):\n    def is_solved(self, puzzle, answer):\n        return False",
        "class Same(Puzzle):\n    def is_solved(self, n, answer):\n        return digits(n) == Counter(answer)",
    )
    tiny_solver(FLM, task=notebook.Same).save_pretrained(tmp_path)
    vars(notebook).clear()
    puzzle = AutoModel.from_pretrained(tmp_path, trust_remote_code=True).config.puzzle
    assert puzzle.is_solved("5", "012") and not puzzle.is_solved("5", "12")
    assert "private" not in (tmp_path / "same.py").read_text()


def test_saving_says_how_where_a_notebooks_class_cannot_travel(tmp_path, monkeypatch):
    setup = "import re\nfrom latent_reasoning import Puzzle\nWORD = re.compile('a')"
    notebook = run_cells(monkeypatch, setup, "class A(Puzzle):\n    def is_solved(self, p, a): return WORD.match(a)")
    with pytest.warns(UserWarning, match="uses `WORD`, a Pattern.*%%writefile"):
        tiny_solver(FLM, task=notebook.A).save_pretrained(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"), [(None, "does not exist"), ("def", "SyntaxError"), ("SevensHead = 1", "has no class")]
)
def test_a_bad_reference_gets_its_cause(text, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        load_reference(written(tmp_path, text) if text else f"{tmp_path}/absent.py:Head")


def test_a_built_in_class_is_its_name():
    assert ATFConfig(head_type=MSEHead).head_type == "mse"


def test_a_recipe_names_a_head_in_a_file(tmp_path, capsys):
    tiny_crvae()[0].save_pretrained(tmp_path / "crvae")
    sums(4).to_json(tmp_path / "sums.jsonl")
    places = {name: str(tmp_path / place) for name, place in [("crvae", "crvae"), ("dataset_name", "sums.jsonl")]}
    sizes = {"backbone_config": {"model_type": "gpt2", **SIZES}, "latent_dim": 4, "max_new_tokens": 8, "max_steps": 1}
    recipe = {"method": "atf", "head_type": written(tmp_path, HEAD), "bf16": False, **places, **sizes}
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    assert main(["train", str(tmp_path / "recipe.yaml"), "--output_dir", str(tmp_path / "run")]) == 0
    assert main(["run", str(tmp_path / "run"), "1 + 1?"]) == 1
    assert "--trust_remote_code" in capsys.readouterr().err
    assert main(["run", str(tmp_path / "run"), "1 + 1?", "--trust_remote_code"]) == 0


@pytest.mark.slow
@pytest.mark.parametrize("allow", [(), ("latent_reasoning",)], ids=["without the package", "with it"])
def test_a_fresh_process_loads_them_saves_them_again_and_answers(allow, tmp_path):
    atf, tokenizer = tiny_atf(head_type=written(tmp_path, HEAD), min_thoughts=2)
    atf.save_pretrained(tmp_path / "head")
    for name, text in (("process", PROCESS), ("subclass", SUBCLASS)):
        solver = tiny_solver(load_reference(written(tmp_path, text, "Ones", f"my_{name}.py")).value)
        solver.save_pretrained(tmp_path / name)
    code = f"""
        import json, shutil, warnings
        from transformers import AutoModel, pipeline
        {"import latent_reasoning" if allow else ""}
        warnings.filterwarnings("error", ".*cannot be saved")
        for name, text in [("head", {QUESTIONS[0]!r}), ("process", "314"), ("subclass", "314")]:
            model = AutoModel.from_pretrained(f"{tmp_path}/{{name}}", trust_remote_code=True)
            shutil.rmtree(f"{tmp_path}/{{name}}")
            model.save_pretrained(f"{tmp_path}/{{name}}-again")
            pipe = pipeline("latent-reasoning", model=f"{tmp_path}/{{name}}-again", trust_remote_code=True)
            print(json.dumps(pipe(text, seed=0)))
    """
    head, *solvers = map(json.loads, run_without_package(code, allow=allow).splitlines())
    assert head == LatentReasoningPipeline(atf, tokenizer)(QUESTIONS[0], seed=0)
    assert [set(result["answer"]) for result in solvers] == [{"1"}, {"1"}]
    assert type(AutoModel.from_pretrained(tmp_path / "subclass-again", trust_remote_code=True)).__name__ == "Ones"
