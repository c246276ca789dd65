import pytest

from latent_reasoning import ATFSFTConfig
from latent_reasoning.recipes.backbone_recipe import lora_config
from latent_reasoning.recipes.recipe_files import parse_flags, read_recipe
from latent_reasoning.recipes.stage import parse_options


def test_a_recipe_saved_on_windows_reads_with_its_overrides(tmp_path):
    text = "learning_rate: 1e-4\nsave_strategy: no\nbf16: False\ncrvae:\n  kl_weight: 2E-3\n  max_steps: 9\n"
    (tmp_path / "recipe.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    flags = ["--crvae.max_steps", "3", "--dataset_name", "a.csv", "b c.csv", "--disable-tqdm", "--lora={r: 4}"]
    assert read_recipe(tmp_path / "recipe.yaml", flags) == {
        "learning_rate": 1e-4,
        "save_strategy": "no",
        "bf16": False,
        "crvae": {"kl_weight": 0.002, "max_steps": 3},
        "dataset_name": ["a.csv", "b c.csv"],
        "disable_tqdm": True,
        "lora": {"r": 4},
    }


@pytest.mark.parametrize("text", ["Q: {{ x }} # no comment", "{{ messages[0].content }}", "2026-01-31", "007"])
def test_text_in_a_flag_stays_text(text):
    assert parse_flags(["--note", text, "--stop_margin", "-2"]) == {"note": text, "stop_margin": -2}


@pytest.mark.parametrize(
    ("options", "message"),
    [({"learning_rat": 1}, "Did you mean `learning_rate`"), ({"max_steps": "many"}, "max_steps.*invalid int")],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        parse_options({"output_dir": "unused", **options}, ATFSFTConfig)


@pytest.mark.parametrize(
    ("name", "text"), [("use_dora", "no"), ("r", "16"), ("lora_alpha", "8"), ("lora_dropout", "0")]
)
def test_text_in_place_of_a_lora_number_or_flag_is_named(name, text):
    good = {"r": 2, "lora_alpha": 0.5, "use_dora": False, "init_lora_weights": "gaussian"}
    assert lora_config(good).r == 2
    with pytest.raises(ValueError, match=f"`{name}` must be"):
        lora_config({**good, name: text})


def test_a_recipe_builds_on_a_chain_of_bases_each_relative_to_its_own_file(tmp_path):
    (tmp_path / "sizes").mkdir()
    (tmp_path / "sizes/all.yaml").write_text("method: flm\nmodel: {hidden_size: 8, num_hidden_layers: 1}\nlora: {r: 2}")
    (tmp_path / "sizes/deep.yaml").write_text("base: all.yaml\nmodel: {num_hidden_layers: 4}\nseed: 1")
    (tmp_path / "mine.yaml").write_text("base: sizes/deep.yaml\nlora: null")
    assert read_recipe(tmp_path / "mine.yaml", ["--seed", "2"]) == {
        "method": "flm",
        "model": {"hidden_size": 8, "num_hidden_layers": 4},
        "lora": None,
        "seed": 2,
    }


@pytest.mark.parametrize(
    ("base", "message"), [("a.yaml", "builds on itself"), ("b.yaml", "no recipe .*b.yaml"), (3, "3. Name a YAML file")]
)
def test_a_base_that_cannot_be_read_is_named(base, message, tmp_path):
    (tmp_path / "a.yaml").write_text(f"base: {base}")
    with pytest.raises(ValueError, match=message):
        read_recipe(tmp_path / "a.yaml")


def test_a_shipped_recipe_is_found_by_its_name_and_as_a_base_unless_a_file_has_that_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.yaml").write_text("base: atf\nseed: 7")
    (tmp_path / "atf").mkdir()  # as an `output_dir` may be called
    assert read_recipe("atf")["method"] == "atf"
    assert read_recipe("mine.yaml") == read_recipe("ATF", ["--seed", "7"])
    (tmp_path / "atf").rmdir()
    (tmp_path / "atf").write_text("method: flm")
    assert read_recipe("mine.yaml") == {"method": "flm", "seed": 7}
    with pytest.raises(ValueError, match=r"no recipe aft\. .* one of: .*atf"):
        read_recipe("aft")


def test_methods_and_tasks_may_be_spelt_as_in_the_papers(tmp_path):
    text = "task: Sudoku\nmethods: [ATF, CoLaR]\nruns: {FLM: {method: FLM}, Own: {method: My.py:Flow, task: Other}}"
    (tmp_path / "a.yaml").write_text(text)
    assert read_recipe(tmp_path / "a.yaml", ["--method", "MDLM"]) == {
        "task": "sudoku",
        "methods": ["atf", "colar"],
        "runs": {"FLM": {"method": "flm"}, "Own": {"method": "My.py:Flow", "task": "Other"}},
        "method": "mdlm",
    }
