import os
import re
import shutil

import pytest

from latent_reasoning import analysis
from latent_reasoning.cli.main import main
from tests.tiny_models import tiny_atf, tiny_crvae
from tests.tiny_solvers import COT, FLM, MAZE_DRAWING, MDLM, always_answering, tiny_solver

MARKUP = "</script><script>document.title='run'</script><!--"
HARD_SUDOKU = "000001653039000070000200800420050900100000004300600020003000000000030500910048007"


def pages_full_of_markup():
    solver = always_answering(tiny_solver(MDLM, characters="".join(set(MARKUP))), MARKUP)
    model, _ = tiny_atf()
    model.set_crvae(tiny_crvae()[0])
    model.get_crvae().decode_chunks = lambda rows: [[MARKUP]] * len(rows)
    model.read_answers = lambda *args: [{"text": MARKUP, "num_thoughts": 1, "truncated": False}] * 6
    return {"solver": analysis.inspection_page(solver, MARKUP), "atf": analysis.inspection_page(model, MARKUP)}


def test_a_page_is_self_contained_and_holds_no_markup_from_its_input_or_model():
    pages = pages_full_of_markup()
    assert [page.count("<script>") for page in pages.values()] == [1, 0]
    assert not any("<!--" in page or re.search(r"\b(src|href)=|url\(", page) for page in pages.values())


def test_a_long_run_is_thinned_to_a_bounded_number_of_frames():
    page = analysis.inspection_page(always_answering(tiny_solver(FLM), "1"), "0", num_steps=500)
    assert page.count("Evaluation ") == 200 and "Evaluation 500 of 500" in page


def test_refusals(tmp_path, capsys):
    with pytest.raises(ValueError, match="neither thoughts nor denoising steps"):
        analysis.inspection_page(tiny_solver(COT), "1")
    assert main(["inspect", "sudoku", "123", "--output", str(tmp_path / "page.html")]) == 1
    assert "81 cells" in capsys.readouterr().err and not (tmp_path / "page.html").exists()


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("google-chrome")
    if executable is None and not os.environ.get("REQUIRE_BROWSER"):
        pytest.skip("needs Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable).new_context(offline=True)


def opened(browser, file):
    page, errors = browser.new_page(), []
    page.on("pageerror", errors.append)
    page.goto(file.as_uri())
    assert not errors
    return page


@pytest.mark.slow
def test_the_slider_goes_from_candidates_to_a_solved_sudoku(browser, tmp_path):
    assert main(["inspect", "sudoku", HARD_SUDOKU, "--output", str(tmp_path / "page.html")]) == 0
    page = opened(browser, tmp_path / "page.html")
    assert page.locator("#board span").count() > 120
    page.locator("#step").press("ArrowRight")
    assert page.inner_text("#label").startswith("Evaluation 2 of")
    page.locator("#step").press("End")
    assert page.inner_text("#label") == "Answer" and "obeys" in page.inner_text("#verdict")
    assert page.text_content("#board") == page.text_content("#answer")


@pytest.mark.slow
def test_a_mazes_path_is_coloured(browser, tmp_path):
    assert main(["inspect", "maze", MAZE_DRAWING, "--output", str(tmp_path / "page.html")]) == 0
    page = opened(browser, tmp_path / "page.html")
    page.locator("#step").press("End")
    colours = page.eval_on_selector_all(".cell", "cells => cells.map(cell => getComputedStyle(cell).backgroundColor)")
    assert [colour == "rgb(29, 95, 208)" for colour in colours] == [p == "4" for p in page.text_content("#answer")]
    assert page.text_content("#answer").count("4") == 15


@pytest.mark.slow
def test_markup_stays_text_in_a_browser(browser, tmp_path):
    for name, html in pages_full_of_markup().items():
        (tmp_path / f"{name}.html").write_text(html, encoding="utf-8")
    solver, atf = (opened(browser, tmp_path / f"{name}.html") for name in ("solver", "atf"))
    solver.locator("#step").press("End")
    assert solver.text_content("#input") == MARKUP and solver.text_content("#board") == f"{MARKUP}[EOS]"
    assert atf.text_content("#question") == atf.locator("li").first.text_content() == MARKUP
    assert "run" not in (solver.title(), atf.title())
