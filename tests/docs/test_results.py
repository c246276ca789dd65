import argparse
import io
import runpy
import shutil
import sys

import pytest
import result_files
import yaml


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """The writer, in a project of its own with one described result."""
    (tmp_path / "benchmarks/results").mkdir(parents=True)
    (tmp_path / "docs").mkdir()
    (tmp_path / "pyproject.toml").write_text('[project]\nversion = "7.0"')
    result = {"title": "Mine", "section": "Speed", "method": "How.", "commands": ["train", "old"], "findings": "Old."}
    result["verdicts"] = {"fast": "Held: it was."}
    (tmp_path / "benchmarks/claims.yaml").write_text("fast: It is fast.\nsmall: It is small.")
    (tmp_path / "benchmarks/results/mine.yaml").write_text(yaml.safe_dump(result))
    return shutil.copy(result_files.__file__, tmp_path / "benchmarks")


def test_the_pages_are_not_stale():
    for path, text in result_files.pages().items():
        assert path.read_text(encoding="utf-8") == text, "run `make docs`"


def test_a_claim_shows_its_verdict_or_that_it_was_not_run(copy):
    writer = runpy.run_path(copy)
    result = writer["_read"]("mine") | {"version": "7.0", "hardware": "a CPU", "tables": [[["A"], ["1"]]]}
    writer["write"]("mine", result)
    page = writer["pages"]()[writer["PAGE"]]
    assert "| It is fast. | [**Held**](#mine): it was. |\n| It is small. | **Not run** |" in page
    for verdicts in ({"fats": "Held."}, {"fast": "Perhaps."}):
        writer["write"]("mine", result | {"verdicts": verdicts})
        with pytest.raises(ValueError, match="Mine: fa"):
            writer["pages"]()


def test_every_figure_of_the_results_exists_and_every_row_is_whole():
    for file in result_files.FOLDER.glob("*.yaml"):
        result = yaml.safe_load(file.read_text(encoding="utf-8"))
        assert all((result_files.PAGE.parent / "figures" / name).exists() for name in result.get("figures", [])), file
        assert all(len(set(map(len, table))) == 1 for table in result.get("tables", [])), file


def test_a_benchmark_replaces_the_figures_and_what_was_said_of_the_old_ones(copy, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "orig_argv", ["python3", "benchmarks/mine.py", "a b"])
    writer = runpy.run_path(copy)
    writer["report"]([[["Row", "Score"], ["a|b", 1.5]]])
    assert not (tmp_path / "docs/results.md").exists()
    writer["report"]([[["Row", "Score"], ["a|b", 1.5]]], "mine")
    page = (tmp_path / "docs/results.md").read_text(encoding="utf-8")
    assert "```bash\ntrain\npython benchmarks/mine.py 'a b'\n```\n\nHow.\n\n*Version 7.0, on " in page
    assert page.endswith("| Row | Score |\n| --- | --- |\n| a\\|b | 1.5 |\n") and "Held" not in page


def test_a_commands_tables_can_be_piped_in(copy, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", [copy, "mine"])
    monkeypatch.setattr(sys, "stdin", io.StringIO("Words\n| A | B |\n|---|---|\n| 1 | |\n\n| C |\n|---|\n| 2 |"))
    runpy.run_path(copy, run_name="__main__")
    result = yaml.safe_load((tmp_path / "benchmarks/results/mine.yaml").read_text(encoding="utf-8"))
    assert result["tables"] == [[["A", "B"], ["1", ""]], [["C"], ["2"]]] and result["commands"] == ["train", "old"]


def test_a_result_without_a_method_is_refused_before_the_work():
    parser = argparse.ArgumentParser(exit_on_error=False)
    result_files.add_record_argument(parser)
    with pytest.raises(argparse.ArgumentError, match="a title, a section and a method"):
        parser.parse_args(["--record", "missing"])
