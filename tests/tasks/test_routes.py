import random
import re
import string
from statistics import fmean

import networkx
import pytest

from latent_reasoning.data.tokenizer import build_tokenizer
from latent_reasoning.tasks.routes import check_route, draw_map, generate_routes, split_of

QUESTION = "Roads: A>C, F>B, A>D, C>F, D>A, C>B. Find a route from A to B."


@pytest.fixture(scope="module")
def problems():
    return generate_routes("validation")


def graph_of(prompt):
    start, goal = re.search(r"from (\w) to (\w)", prompt).groups()
    return networkx.DiGraph(re.findall(r"(\w)>(\w)", prompt)), start, goal


@pytest.mark.parametrize("text", ["A>C>F>B", "A > C > B", "A->C→B", "Not A>D, but A>C>B."])
def test_any_route_on_the_roads_is_right(text):
    assert check_route(QUESTION, text)


@pytest.mark.parametrize("text", ["", "B", "A>B", "A>C>F", "C>B", "B>C>A", "A>D>A>C>B", "A>C>B, or else A>D"])
def test_anything_else_is_wrong(text):
    assert not check_route(QUESTION, text)


def test_a_map_has_cycles_and_two_routes_and_the_answer_is_one(problems):
    for row in problems:
        graph, start, goal = graph_of(row["prompt"])
        routes = [">".join(path) for path in networkx.all_simple_paths(graph, start, goal)]
        assert len(routes) == 2 and row["answer"] in routes and not networkx.is_directed_acyclic_graph(graph)


def test_the_rationale_is_a_depth_first_search_that_ends_on_the_answer(problems):
    for row in problems:
        graph, start, _ = graph_of(row["prompt"])
        route, seen = [start], {start}
        for sentence in row["rationale"].splitlines()[:-1]:
            here, there = re.findall(r"\b[A-Z]\b", sentence)
            assert here == route[-1]
            if sentence.startswith("From"):
                assert there in set(graph[here]) - seen
                route.append(there)
                seen.add(there)
            else:
                assert set(graph[route.pop()]) <= seen and there == route[-1]
        assert ">".join(route) == row["answer"]


def test_a_rationale_has_300_tokens_on_average(problems):
    tokenizer = build_tokenizer(problems, merge_phrases=False)
    assert fmean(map(len, tokenizer(problems["rationale"][:])["input_ids"])) >= 300


def test_no_renaming_moves_a_map_to_another_split():
    rng = random.Random(0)
    for roads, _, _ in (draw_map(rng) for _ in range(200)):
        names = dict(zip(string.ascii_uppercase, rng.sample(string.ascii_uppercase, 26), strict=True))
        renamed = {names[town]: sorted(names[other] for other in roads[town]) for town in sorted(roads)}
        assert split_of(renamed) == split_of(roads)
