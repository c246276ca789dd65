"""What the page says. test_page_in_browser.py has what it draws and does."""

import html
import io
import json
import re
import shlex

import pytest
import torch

from latent_reasoning import analysis
from latent_reasoning.analysis import solver_steps
from latent_reasoning.cli.main import main
from latent_reasoning.modeling.core.own_code import load_reference
from tests.modeling.solvers.test_valid_answers import saying
from tests.support.tiny_models import tiny_atf, tiny_crvae
from tests.support.tiny_solvers import (
    COT,
    DENOISERS,
    FLM,
    MAZE_DRAWING,
    MDLM,
    PAIRINGS,
    always_answering,
    tiny_solver,
    with_network,
)

MARKUP = "</script><script>document.title='run'</script><!--"


def data_of(page):
    return json.loads(re.search(r"const data = (.*);\n", page)[1])


def thinker_saying(*texts, thought="a thought", truncated=False):
    model, _ = tiny_atf()
    model.set_crvae(tiny_crvae()[0])
    model.get_crvae().decode_chunks = lambda rows: [[thought]] * len(rows)
    model.read_answers = lambda *args: [{"text": text, "num_thoughts": 1, "truncated": truncated} for text in texts]
    return model


def pages_full_of(text):
    solver = always_answering(tiny_solver(MDLM, characters="".join(set(text))), text)
    thinker = thinker_saying(*[text] * 6, thought=text)
    solver.name_or_path = thinker.name_or_path = text
    return [analysis.inspection_page(model, text) for model in (solver, thinker)]


def sure_by_turns(*turns):
    """A held flow whose evaluations give every position these (token, probability) in turn."""
    remaining = iter(turns)

    def network(state, t):
        token, probability = next(remaining)
        return torch.full_like(state, (1 - probability) / 30).index_fill(-1, torch.tensor(token), probability)

    return with_network(tiny_solver(FLM, held_time=0.4), network)


def test_a_page_is_self_contained_and_holds_no_markup_from_its_input_or_model():
    pages = pages_full_of(MARKUP)
    assert [page.count("<script>") for page in pages] == [1, 0]
    assert not any("<!--" in page or re.search(r'\b(src|href)="[^#]|url\(', page) for page in pages)


def test_the_answer_frame_has_the_probabilities_of_the_evaluation_that_it_comes_from():
    model = sure_by_turns((7, 0.3), (8, 0.4005), (9, 0.8005), (7, 0.5), (8, 0.6))
    page = analysis.inspection_page(model, "0", num_steps=5, restart_after=2)
    empty, *steps, answer = data_of(page)["frames"]
    assert not empty["cells"]
    assert answer["label"] == "Answer, from evaluation 3 of 5" and answer["cells"][0] == [9, 3, [[9, 800]]]
    assert [frame["label"][-5:] for frame in steps] == ["try 1", "try 1", "try 2", "try 2", "try 3"]
    assert "never settled within the budget of 5 evaluations" in page and "that of evaluation 3 (try 2)" in page
    assert "2 times, as a try may take only 2 evaluations" in page and "had 40%, and it stops only at 90%" in page


def test_a_restart_of_a_sure_prediction_is_put_down_to_its_changing_tokens():
    page = analysis.inspection_page(sure_by_turns((7, 0.95), (8, 0.95), (9, 0.95)), "0", num_steps=3, restart_after=2)
    assert "its tokens had not yet stayed the same" in page


def test_an_answer_that_the_sampler_gave_up_is_shown_as_such():
    page = analysis.inspection_page(saying(FLM, *"1243"), "0", num_steps=4)
    assert "Solved" in page and "first prediction that obeyed them, that of evaluation 2." in page
    assert data_of(page)["frames"][-1]["label"] == "Answer, from evaluation 2 of 4"


@pytest.mark.parametrize("num_steps", [5, 9])
def test_it_says_where_the_answer_settled_also_on_the_budgets_last_evaluation(num_steps):
    model = sure_by_turns((8, 0.3), (7, 0.4), (8, 0.5), (8, 0.6), (8, 0.95))
    page = analysis.inspection_page(model, "0", num_steps=num_steps)
    assert "settled at evaluation 3:" in page and "stopped by itself after 5 evaluations" in page


@pytest.mark.parametrize(("model_class", "sampler"), PAIRINGS)
def test_no_frame_shows_a_certainty_that_the_network_never_gave(model_class, sampler):
    def doubtful(state, t):
        return torch.zeros_like(state, dtype=torch.float).index_fill(-1, torch.tensor([7, 8, 9]), 1 / 3)

    page = analysis.inspection_page(with_network(tiny_solver(model_class), doubtful), "0123", sampler=sampler)
    cells = [cell for frame in data_of(page)["frames"] for cell in frame["cells"]]
    assert {p for _, _, candidates in cells for _, p in candidates} == {333}


@pytest.mark.slow
def test_a_long_run_is_thinned_and_says_so_and_keeps_the_answers_evaluation(monkeypatch):
    turns = [(7 + k % 2, 0.8 if k == 251 else 0.5) for k in range(500)]
    page = analysis.inspection_page(sure_by_turns(*turns), "0", num_steps=500)
    labels = [frame["label"] for frame in data_of(page)["frames"][1:-1]]
    skipped = sum(map(int, re.findall(r"(\d+) before it not shown", " ".join(labels))))
    assert len(labels) <= 200 and len(labels) + skipped == 500 and f"shows {len(labels)} of the 500" in page
    assert any(label.startswith("Evaluation 252 of") for label in labels)
    monkeypatch.setattr(solver_steps, "MAX_CELLS", 20)
    assert len(data_of(analysis.inspection_page(sure_by_turns(*turns), "0", num_steps=500))["frames"]) <= 12


@pytest.mark.parametrize("model_class", DENOISERS)
def test_an_answer_without_an_end_mark_is_flagged(model_class):
    endless = with_network(tiny_solver(model_class), lambda state, t: torch.eye(31)[7].expand(*state.shape[:2], -1))
    assert "may be cut off" in analysis.inspection_page(endless, "01")
    assert "cut off" not in analysis.inspection_page(always_answering(tiny_solver(model_class), "10"), "01")


@pytest.mark.parametrize(
    ("texts", "verdict", "winners"),
    [
        (["1", "2", "2", "3"], "The answer is 2, by 2 of 4 samples", 2),
        (
            ["1", "2", "2", "1"],
            "No winner: the vote is a tie of 2 answers. The pipeline would return the earliest, 1",
            0,
        ),
        (["", "", "", "3"], "The answer is 3, by 1 of 4 samples", 1),
        (["", "", "", ""], "No sample gave an answer", 0),
    ],
)
def test_the_vote(texts, verdict, winners):
    page = analysis.inspection_page(thinker_saying(*texts), "2 + 3?", num_samples=4)
    assert verdict in re.sub(r"<.*?>", "", page) and page.count('"chain winner"') == winners


@pytest.mark.slow
def test_the_command_on_a_page_makes_the_same_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny_solver(MDLM).save_pretrained("my model")
    for name, text, flags in [
        ("maze", MAZE_DRAWING, "--seed 3 --num_steps 2 --do_sample"),
        ("my model", "-1+2", "--seed null --sampler remdm --remask_rate 1e-5"),
        ("arithmetic", "What's $3?", "--num_samples 2 --max_new_tokens 2 --suppress_tokens 5 6"),
    ]:
        monkeypatch.setattr("sys.stdin", io.StringIO(text))
        assert main(["inspect", name, "-", "--output", "first.html", *flags.split()]) == 0
        page = (tmp_path / "first.html").read_text(encoding="utf-8")
        command = shlex.split(html.unescape(re.search(r'(?s)id="command".*?>(.*?)</code>', page)[1]))
        assert command[:3] == ["latent-reasoning", "inspect", name] and main(command[1:]) == 0
        assert (tmp_path / "page.html").read_text(encoding="utf-8") == page


def test_the_command_asks_for_trust_only_where_the_model_has_code_of_its_own(tmp_path):
    code = "from latent_reasoning import Puzzle\nclass Same(Puzzle):\n    def is_solved(self, a, b): return a == b\n"
    (tmp_path / "same.py").write_text(code, encoding="utf-8")
    for task, is_own in [(None, False), (load_reference(f"{tmp_path}/same.py:Same"), True)]:
        tiny_solver(FLM, task=task).save_pretrained(folder := tmp_path / str(is_own))
        page = analysis.inspection_page(FLM.from_pretrained(folder, trust_remote_code=True), "12", num_steps=1)
        assert ("--trust_remote_code" in page) is is_own


@pytest.mark.parametrize(
    "name",
    [
        "input_ids",
        "inputs",
        "attention_mask",
        "self",
        "text",
        "model",
        "tokenizer",
        "prompts",
        "sampling",
        "denoise",
        "options",
        "callback",
        "return_trajectory",
        "num_return_sequences",
        "return_dict_in_generate",
        "generation_config",
        "streamer",
        "thoughts",
    ],
)
def test_a_flag_that_names_an_inner_argument_is_refused_by_name(name):
    for model in (tiny_solver(FLM), tiny_solver(MDLM), tiny_solver(COT), thinker_saying(*"123456")):
        with pytest.raises(ValueError, match=f"`{name}`"):
            analysis.inspection_page(model, "1", **{name: 1})


def test_refusals(tmp_path, capsys):
    with pytest.raises(ValueError, match="neither thoughts nor a solver's steps"):
        analysis.inspection_page(tiny_crvae()[0], "1")
    for words, cause in [(["123"], "81 cells"), (["0" * 81, "--input_ids", "1"], "`--input_ids` is not an option")]:
        assert main(["inspect", "sudoku", *words, "--output", str(tmp_path / "page.html")]) == 1
        assert cause in capsys.readouterr().err and not (tmp_path / "page.html").exists()
