"""The page in Chromium, opened from a file and offline."""

import itertools
import os
import re
import shutil
from pathlib import Path

import pytest
import torch

from latent_reasoning import Puzzle, analysis
from latent_reasoning.cli.loading import load_model
from latent_reasoning.modeling.solvers.solver_tokenizer import EOS_ID
from tests.analysis.test_page import MARKUP, pages_full_of, thinker_saying
from tests.support.tiny_solvers import (
    COT,
    FLM,
    MAZE,
    MAZE_DRAWING,
    MDLM,
    PAIRINGS,
    SOLVED_MAZE,
    SOLVED_SUDOKU,
    SUDOKU,
    always_answering,
    tiny_solver,
    with_network,
)

pytestmark = pytest.mark.slow

EASY_FOR_IT = "000001653039000070000200800420050900100000004300600020003000000000030500910048007"
TOO_HARD = "000000039000001005003050800008090006070002000100400000009080050020000600400700000"
# WCAG 2's ratio for each piece of visible text, against all the backgrounds that lie under it.
LOWEST_CONTRAST = """() => {
  const rgba = colour => [...colour.match(/[\\d.]+/g).map(Number), 1].slice(0, 4);
  const over = (top, under) => under.map((value, i) => top[3] * top[i] + (1 - top[3]) * value);
  const behind = e => e ? over(rgba(getComputedStyle(e).backgroundColor), behind(e.parentElement)) : [255, 255, 255];
  const linear = v => (v /= 255) <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4;
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const hasText = e => e.checkVisibility() && [...e.childNodes].some(n => n.nodeType === 3 && n.data.trim());
  return Math.min(...[...document.body.querySelectorAll("*")].filter(hasText).map(e => {
    const style = getComputedStyle(e), colour = rgba(style.color).with(3, rgba(style.color)[3] * style.opacity);
    const ratio = light(over(colour, behind(e))) / light(behind(e));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


@pytest.fixture(scope="module")
def tab():
    executable = shutil.which("chromium") or shutil.which("google-chrome")
    if executable is None and not os.environ.get("REQUIRE_BROWSER"):
        pytest.skip("needs Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        yield browser.new_context(offline=True, viewport={"width": 360, "height": 900}).new_page()


@pytest.fixture
def opened(tab, tmp_path):
    """Opens a page, which must have no errors, fit a phone's width and meet WCAG AA."""
    errors, numbers = [], itertools.count()
    tab.on("pageerror", listener := lambda error: errors.append(error))

    def open_page(html):
        (file := tmp_path / f"{next(numbers)}.html").write_text(html, encoding="utf-8")
        tab.goto(file.as_uri())
        assert tab.evaluate(LOWEST_CONTRAST) >= 4.5
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360
        return tab

    yield open_page
    tab.remove_listener("pageerror", listener)
    assert not errors


def of_cells(page, expression):
    return page.eval_on_selector_all(".cell", f"cells => cells.map(cell => {expression})")


def marked(page):
    drawn = of_cells(page, "getComputedStyle(cell, '::after').content !== 'none' && cell.title")
    return {index: title for index, title in enumerate(drawn) if title}


def answering(task, puzzle, answer):
    return analysis.inspection_page(always_answering(tiny_solver(FLM, task=task), answer), puzzle, num_steps=2)


def test_the_slider_goes_from_candidates_to_a_solved_sudoku(opened):
    page = opened(analysis.inspection_page(load_model("sudoku_diabolical")[0], EASY_FOR_IT))
    assert page.inner_text("#verdict").startswith("Solved") and not marked(page)
    assert page.text_content("#board") == page.text_content("#answer")
    page.locator("#step").press("Home")
    assert of_cells(page, "cell.textContent || '0'") == list(EASY_FOR_IT) and page.title().startswith("Sudoku")
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#label").startswith("Evaluation 1 of") and page.locator("#board span").count() > 120
    assert page.evaluate(LOWEST_CONTRAST) >= 4.5


def test_a_failed_sudoku_says_so_first_and_marks_exactly_its_clashes(opened):
    page = opened(analysis.inspection_page(load_model("sudoku_diabolical")[0], TOO_HARD, num_steps=70))
    assert page.inner_text("#verdict").startswith("Not solved")
    assert page.locator("#verdict").bounding_box()["y"] < page.locator("#board").bounding_box()["y"]
    assert "never settled" in page.inner_text("#story") and "noise 2 times" in page.inner_text("#story")
    board = page.text_content("#board")
    places = [(i // 9, i % 9 + 9, i // 27 * 3 + i % 9 // 3 + 18) for i in range(81)]
    pairs = itertools.permutations(range(81), 2)
    clashing = {i for i, j in pairs if board[i] == board[j] and set(places[i]) & set(places[j])}
    assert board == page.text_content("#answer") and clashing and marked(page).keys() == clashing


def test_an_overwritten_clue_is_drawn_as_the_model_wrote_it(opened):
    swapped = SOLVED_SUDOKU.translate(str.maketrans("12", "21"))
    page = opened(answering("sudoku", SUDOKU, swapped))
    assert page.text_content("#board") == swapped
    assert marked(page).keys() == {i for i, clue in enumerate(SUDOKU) if clue in "12"}
    assert "overwrites the clue 2" in marked(page)[1]


def test_a_board_that_ends_early_is_marked_as_cut_off(opened):
    model = tiny_solver(FLM, task="sudoku")
    ids = model.saved_tokenizer.convert_tokens_to_ids(list(SOLVED_SUDOKU[:79])) + [EOS_ID] * 3
    page = opened(analysis.inspection_page(with_network(model, lambda *_: torch.eye(31)[ids][None]), SUDOKU))
    assert "cut off after 79 of 81 cells" in page.inner_text("#verdict") and marked(page).keys() == {79, 80}


@pytest.mark.parametrize("maze", [MAZE_DRAWING, "#########\nS   #   #\n# # # # #\n# #   # G\n#########"])
def test_a_mazes_path_is_drawn_and_named_in_words(opened, maze):
    page = opened(analysis.inspection_page(load_model("maze")[0], maze))
    assert page.inner_text("#verdict").startswith("Solved")
    assert of_cells(page, "cell.children.length") == [pixel == "4" for pixel in page.text_content("#answer")]
    assert of_cells(page, "cell.offsetTop").count(of_cells(page, "cell.offsetTop")[0]) == maze.index("\n")
    named = {name for title in of_cells(page, "cell.title") for name in re.findall("\u2068(.*?)\u2069", title)}
    assert named == {"open", "wall", "start", "goal", "path"} and all(n in page.inner_text("#legend") for n in named)


def test_a_broken_path_and_a_path_through_a_wall_are_marked(opened):
    page = opened(answering("maze", MAZE, SOLVED_MAZE[:12] + "0" + SOLVED_MAZE[13:]))
    assert page.inner_text("#verdict").startswith("Not solved") and "breaks off" in marked(page)[11]
    page = opened(answering("maze", MAZE, SOLVED_MAZE[:9] + "4" + SOLVED_MAZE[10:]))
    assert "overwrites the wall" in marked(page)[9] and page.locator(".wall span").count() == 1


@pytest.mark.parametrize(("model_class", "sampler"), [*PAIRINGS, (FLM, "held"), (COT, "autoregressive")])
def test_every_process_has_a_page_whose_frames_all_draw(opened, model_class, sampler):
    held = {"held_time": 0.4} if sampler == "held" else {}
    for task, text, num_cells in [(None, "12+3", range(1, 6)), ("maze", MAZE, [49])]:
        model = tiny_solver(model_class, task=task, **held)
        page = opened(analysis.inspection_page(model, text, num_steps=2, sampler=sampler))
        assert page.inner_text("#verdict").startswith("Not solved" if task else "Not checked")
        assert f"sampler={sampler}" in page.inner_text("#origin") and page.inner_text("#label").startswith("Answer")
        for _ in range(int(page.get_attribute("#step", "max"))):
            assert page.locator(".cell").count() in num_cells
            page.locator("#step").press("ArrowLeft")
        assert page.input_value("#step") == "0" and page.evaluate(LOWEST_CONTRAST) >= 4.5


class Sorting(Puzzle):
    legend = {"9": "nine"}

    def is_solved(self, puzzle, answer):
        return list(answer) == sorted(puzzle)

    def wrong_cells(self, puzzle, answer):
        return {i: "is <b>too small</b>" for i in range(1, len(answer)) if int(answer[i]) < int(answer[i - 1])}


def test_a_users_puzzle_and_a_users_board_without_rules(opened):
    page = opened(answering(Sorting, "904", "094"))
    assert page.inner_text("#verdict").startswith("Not solved") and marked(page).keys() == {2}
    assert "Position 3: is <b>too small</b>" in page.inner_text("body") and "9: nine" in page.inner_text("#legend")
    assert opened(answering(Sorting, "904", "0a4")).inner_text("#verdict").startswith("Not solved")
    page = opened(analysis.inspection_page(always_answering(tiny_solver(MDLM, backbone="grid"), "1234"), "4321"))
    assert page.text_content("#board") == "1234" and len(set(of_cells(page, "cell.offsetTop"))) == 2


def test_the_slider_and_the_board_agree_after_going_back(opened):
    page = opened(analysis.inspection_page(tiny_solver(FLM), "123", num_steps=4))
    page.locator("#step").press("Home")
    page.goto("about:blank")
    page.go_back()
    assert page.inner_text("#label") == page.evaluate("data.frames[slider.value].label")


@pytest.mark.parametrize("target", [".cell", "h1", "#verdict"])
def test_the_arrow_keys_work_after_a_click(opened, target):
    page = opened(analysis.inspection_page(always_answering(tiny_solver(FLM), "321"), "123", num_steps=4))
    page.locator(target).first.click()
    page.keyboard.press("ArrowLeft")
    assert page.inner_text("#label").startswith("Evaluation 4 of 4")
    page.keyboard.press("Shift+ArrowRight")
    assert page.inner_text("#cell").startswith("Position 2" if target == ".cell" else "Position 1")
    assert page.inner_text("#label").startswith("Evaluation 4 of 4")


def test_right_to_left_text_runs_right_to_left(opened):
    solver, thinker = pages_full_of("כמה זה 2?")
    lefts = of_cells(page := opened(solver), "cell.offsetLeft")
    assert lefts[0] > lefts[1] and page.locator("#input:dir(rtl), #answer:dir(rtl)").count() == 2
    assert opened(thinker).locator("#question:dir(rtl), ol:dir(rtl)").count() == 7


def test_chains_that_were_cut_off_are_marked(opened):
    page = opened(analysis.inspection_page(thinker_saying("1", "1", truncated=True), "2 + 3?", num_samples=2))
    assert "2 of 2 samples hit max_new_tokens" in page.inner_text("#verdict")
    assert page.locator(".chain .truncated").count() == 2


def test_markup_stays_text(opened):
    solver, thinker = pages_full_of(MARKUP)
    page = opened(solver)
    assert page.text_content("#input") == MARKUP and page.text_content("#board") == f"{MARKUP}[EOS]"
    assert page.title() != "run"
    page = opened(thinker)
    assert page.text_content("#question") == page.locator("li").first.text_content() == MARKUP
    assert page.title() != "run"


def test_countdown_has_a_step_to_a_line_and_each_false_one_is_named_once(opened):
    model = tiny_solver(FLM, task="countdown", answer_length=45)
    always_answering(model, "0044-0035=0009,0019*0007=0002,0009*0002=0062")
    page = opened(analysis.inspection_page(model, "44,19,35,7,62", num_steps=1))
    assert page.title().startswith("Countdown: make 62 from 44, 35, 19 and 7")
    assert page.locator(".line").all_text_contents() == ["44-35=9", "19*7=2", "9*2=62"]
    assert page.locator(".fault li").all_text_contents() == ["Line 2: 19*7 is 133, not 2", "Line 3: 9*2 is 18, not 62"]
    assert list(marked(page)) == list(range(7, 19))


@pytest.mark.parametrize("cell", [0, 80])
def test_a_clicked_cells_probabilities_are_on_a_laptops_screen(opened, cell):
    page = opened(answering("sudoku", SUDOKU, "1" * 81))
    page.set_viewport_size({"width": 1280, "height": 800})
    page.locator(".cell").nth(cell).click()
    box, scrolled = page.locator("#cell").bounding_box(), page.evaluate("scrollY")
    page.set_viewport_size({"width": 360, "height": 900})
    assert "99.9%" in page.inner_text("#cell") and not scrolled and 0 <= box["y"] <= 800 - box["height"]


def test_a_notebook_shows_the_page_and_none_of_it_escapes_its_frame(opened):
    page = opened("<p>Out:</p>" + pages_full_of(f'"></iframe>{MARKUP}')[0]._repr_html_())
    assert page.frame_locator("iframe").locator("#board").text_content() == f'"></iframe>{MARKUP}[EOS]'
    assert page.locator("body > *").count() == 2 and page.title() != "run"


def test_coconuts_page_has_a_line_for_each_thought(opened):
    model = load_model(str(Path(__file__).parents[1] / "stored/format_1_added/coconut"))[0]
    page = opened(analysis.inspection_page(model, "2 + 3?", num_samples=2, max_thoughts=3, max_new_tokens=2))
    assert page.title().startswith("2 + 3?") and page.locator(".chain li").count() == 6
    assert "the tokens nearest to them" in page.inner_text("body")
