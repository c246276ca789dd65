"""The bundled `routes` model, judged by the checker of its task."""

import re

import pytest
from transformers import pipeline

from latent_reasoning import bundled, load_traces
from latent_reasoning.cli.main import main
from latent_reasoning.tasks.routes import check_route

FORKED = "Roads: K>P, T>W, K>D, D>Q, P>R, Q>K, R>T, P>M, M>T, D>E. Find a route from K to W."


@pytest.fixture(scope="module")
def pipe():
    return pipeline("latent-reasoning", model=bundled("routes"))


def test_it_finds_routes_on_new_maps_through_its_thoughts(pipe):
    questions = load_traces("routes", split="validation", max_rows=20)["prompt"][:]

    def solved(**options):
        results = pipe(questions, seed=0, batch_size=20, **options)
        return sum(check_route(question, result["text"]) for question, result in zip(questions, results, strict=True))

    assert solved() >= 17 and solved(max_thoughts=0) <= 4


def test_its_thoughts_decode_to_a_search_along_the_roads(pipe):
    search = " ".join(pipe(FORKED, seed=0, decode_thoughts=True)["thoughts"])
    moves = re.findall(r"From ([A-Z]) a road leads to ([A-Z])", search)
    assert len(moves) >= 4 and all(f"{here}>{there}" in FORKED for here, there in moves) and moves[-1][1] == "W"


def test_samples_take_both_routes_though_the_text_is_greedy(pipe):
    assert {pipe(FORKED, seed=seed)["text"] for seed in range(8)} == {"K>P>R>T>W", "K>P>M>T>W"}


def test_it_answers_where_its_likeliest_first_token_asks_for_another_thought(pipe):
    question = "Roads: K>M, M>Q, K>T, T>K, Q>R, R>Z, T>W, Q>M. Find a route from K to Z."
    assert {pipe(question, seed=seed)["text"] for seed in range(2, 5)} == {"K>M>Q>R>Z"}


@pytest.mark.parametrize("max_thoughts", [0, 1, 8])
def test_it_writes_text_when_its_thinking_is_cut_short(pipe, max_thoughts):
    assert all(sample["text"] for sample in pipe(FORKED, seed=0, num_samples=4, max_thoughts=max_thoughts)["samples"])


def test_the_command_answers_a_map_and_refuses_anything_else(capsys):
    assert main(["run", "routes", FORKED, "--seed", "0"]) == 0
    assert check_route(FORKED, capsys.readouterr().out)
    assert main(["run", "routes", "How do I get to Rome?"]) == 1
    assert "Write it as" in capsys.readouterr().err
