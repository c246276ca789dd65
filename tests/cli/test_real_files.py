"""Files with bad rows and input past the limits, through the command line."""

import json

import pytest
import torch

from latent_reasoning import bundled, load_examples, load_traces
from latent_reasoning.cli.loading import load_pipeline
from latent_reasoning.cli.main import main
from latent_reasoning.data.bad_rows import PLACE
from latent_reasoning.data.input_files import read_inputs
from latent_reasoning.evaluation import grade
from latent_reasoning.recipes.recipe_files import read_recipe
from latent_reasoning.tasks.math.arithmetic import generate_arithmetic
from tests.support.tiny_solvers import MAZE, MAZE_DRAWING, SOLVED_SUDOKU, SUDOKU

GOOD, AS_JSON = f"{SUDOKU},{SOLVED_SUDOKU}", json.dumps({"Puzzle": SUDOKU})
GRID = "\n".join(SUDOKU[start : start + 9] for start in range(0, 81, 9))
BANDS = "\n\n".join(GRID[start : start + 29] for start in (0, 30, 60))
# name: (two good puzzles around a bad one, the bad one's line, its cause)
FILES = {
    "short.csv": (f"My puzzles, 2026\n\nPuzzle,Solution\n{GOOD}\n\n{SUDOKU[1:]},\n{GOOD}\n", 6, "has 80"),
    "ragged.csv": (f"puzzle,solution\n{GOOD}\n{GOOD},extra\n{GOOD}\n", 3, "3 cells under 2 headers"),
    "excel.csv": (f'puzzle\n="{SUDOKU}"\n2.34568E+79\npuzzle\n{SUDOKU}\n', 3, "saved as the number"),
    "tabs.txt": (f"Puzzle\tRating\n{SUDOKU}\t1\n\t2\n{SUDOKU}\t3\n", 3, "empty|has 0"),
    "cut.jsonl": (f"{AS_JSON}\n\n{AS_JSON[:30]}\n{AS_JSON}\n", 3, "not valid JSON"),
    "bool.jsonl": (f'{AS_JSON}\n{{"puzzle": true}}\n{AS_JSON}\n', 2, "bool"),
    "lines.txt": (f"Easy ones\n{SUDOKU}\nnot a puzzle\n{SUDOKU}\n", 3, "'n' at row 1"),
    "bands.txt": (f"#1\n{BANDS}\n\nNo. 2\n{BANDS[1:]}\n\n2026-03-01\n=====\n{BANDS}\n", 15, "row 1 has 8"),
    "none.txt": (f"{SUDOKU}\n{[None] * 81}\n{SUDOKU}\n", 2, "'N' at row 1"),
    "grids.txt": (f"Grid 01\n{GRID}\nGrid 02\n{GRID[1:]}\nGrid 03\n{GRID}\n", 12, "row 1 has 8"),
}


def inputs_by_line(path, task):
    return {row[PLACE]: row["input"] for row in read_inputs(path, task)}


@pytest.mark.parametrize("name", FILES)
def test_run_and_eval_report_a_bad_row_by_its_line_and_keep_the_others(name, tmp_path, capsys):
    text, line, cause = FILES[name]
    (tmp_path / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert main(["run", "sudoku", "--file", str(tmp_path / name), "--json", "--seed", "0", "--batch_size", "2"]) == 1
    printed = capsys.readouterr()
    first, refused, last = map(json.loads, printed.out.splitlines())
    assert (first["answer"], refused["answer"], last["answer"]) == (SOLVED_SUDOKU, None, SOLVED_SUDOKU)
    assert refused["error"] in printed.err and any(part in refused["error"] for part in cause.split("|"))

    flags = ["--num_steps", "16", "--samplers", "held", "--num_timed", "0", "--output_dir", str(tmp_path / "out")]
    assert main(["eval", "sudoku", "--data", str(tmp_path / name), *flags]) == 1
    results = json.loads((tmp_path / "out/results.json").read_text())
    [score], [skipped] = results["scores"], results["settings"]["skipped"]
    assert (score["num_examples"], score["sequence_accuracy"]) == (2, 1)
    for message in (refused["error"], skipped):
        assert message.replace(":", ",").startswith(f"{tmp_path / name}, line {line},")
    with pytest.raises(ValueError, match=rf"line {line}\b"):
        load_examples(tmp_path / name, "sudoku")


def test_a_math_evaluation_lists_the_rows_that_it_left_out(tmp_path, capsys):
    problems = generate_arithmetic("test", 3)
    forms = [int, float, str]
    lines = [
        json.dumps({"Question": p["prompt"], "Answer": f(p["answer"])}) for p, f in zip(problems, forms, strict=True)
    ]
    bad = ['{"question": "How many?"}', "{oops", json.dumps({"question": "9 " * 999, "answer": 1})]
    (tmp_path / "a.jsonl").write_text("\n".join([lines[0], *bad, *lines[1:]]))
    assert main(["eval", "arithmetic", "--data", str(tmp_path / "a.jsonl"), "--output_dir", str(tmp_path)]) == 1
    printed = capsys.readouterr()
    results = json.loads(printed.out)
    assert (results["problems"], results["accuracy"]) == (3, 1)
    assert [f"line {line}" in row for line, row in enumerate(results["skipped"], start=2)] == [True] * 3
    assert len(printed.err.splitlines()) == 3
    assert main(["eval", str(tmp_path), "--regrade"]) == 0
    assert json.loads(capsys.readouterr().out) == results


def test_a_sheets_row_of_totals_is_not_answered_as_a_question(tmp_path, capsys):
    [problem] = generate_arithmetic("test", 1)
    (tmp_path / "a.csv").write_text(f'Question,Points\n"{problem["prompt"]}",3\nTotal,3\n')
    assert main(["run", "arithmetic", "--file", str(tmp_path / "a.csv"), "--json", "--seed", "0"]) == 1
    answered, refused = map(json.loads, capsys.readouterr().out.splitlines())
    assert (answered["answer"], refused["answer"]) == (problem["answer"], None)
    assert "line 3, data row 2: a row of totals" in refused["error"]


def test_a_sheets_empty_cell_is_no_answer_for_a_solver_and_an_empty_json_string_is(tmp_path):
    (tmp_path / "a.csv").write_text("input,output\nsum,mus\n21,\n")
    with pytest.raises(ValueError, match=r"line 3, .* use JSON"):
        load_examples(tmp_path / "a.csv")
    (tmp_path / "a.json").write_text('{"input": "21", "output": ""}')
    assert load_examples(tmp_path / "a.json")["output"] == [""]


@pytest.mark.parametrize("gold", [18, 18.0, "18", "18.0"])
def test_a_gold_answer_may_be_a_number(gold):
    assert grade(gold, "The answer is 18.") and not grade(gold, "The answer is 180.")


def test_dropped_training_rows_are_named_by_their_line(tmp_path, caplog):
    (tmp_path / "a.csv").write_text(
        'Traces\nPrompt;Rationale;Answer\n1+1?;"one\nand one";2\n\n2+2?;;4\n0+7?;seven;007\n'
    )
    assert load_traces(str(tmp_path / "a.csv"))["answer"] == ["2", "007"]
    assert "1 for an empty rationale. See line 6." in caplog.text


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Problem,week 3\nid,question,rationale,answer\n1,2+2?,Answer,4\n", {}),
        ("question,rationale,answer,Teacher's notes ($)\n2+2?,Answer,4,easy\n", {}),
        ('q,work,a\n2+2?,"\nAnswer\n",4\n', {"columns": {"prompt": "q", "rationale": "work", "answer": "a"}}),
    ],
    ids=range(3),
)
def test_the_header_is_told_from_titles_and_from_data(text, options, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    expected = [{"prompt": "2+2?", "rationale": "Answer", "answer": "4"}]
    assert load_traces(str(tmp_path / "a.csv"), **options).to_list() == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("grid.csv", "\n".join(map(",".join, GRID.split()))),
        ("bare.csv", SUDOKU),
        ("nested.json", json.dumps([list(map(int, row)) for row in GRID.split()], indent=2)),
        ("cell.json", json.dumps({"puzzle": [list(map(int, row)) for row in GRID.split()]})),
    ],
    ids=range(4),
)
def test_a_board_is_read_under_its_natural_suffix(name, text, tmp_path, capsys):
    (tmp_path / name).write_text(text)
    assert load_examples(tmp_path / name, "sudoku").to_list() == [{"input": SUDOKU, "output": SOLVED_SUDOKU}]
    assert main(["run", "sudoku", "--file", str(tmp_path / name), "--num_steps", "1e2", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["answer"] == SOLVED_SUDOKU


@pytest.mark.parametrize("other", ["prompt", "problem"])
def test_run_takes_the_column_that_a_solver_is_trained_and_evaluated_on(other, tmp_path, capsys):
    (tmp_path / "a.csv").write_text(f"{other},puzzle\nSolve it,{SUDOKU}\n")
    assert load_examples(tmp_path / "a.csv", "sudoku")["input"] == [SUDOKU]
    assert main(["run", "sudoku", "--file", str(tmp_path / "a.csv"), "--json", "--seed", "0"]) == 0
    assert json.loads(capsys.readouterr().out)["answer"] == SOLVED_SUDOKU


def test_an_answer_that_a_stop_string_did_not_end_is_truncated():
    pipe = load_pipeline(bundled("arithmetic"))
    [problem] = generate_arithmetic("test", 1)
    results = [pipe(problem, seed=0, max_new_tokens=1, stop_strings=stop) for stop in (problem["answer"], "Monday")]
    assert [result.get("truncated") for result in results] == [None, True]


def test_a_question_copied_from_a_web_page_is_the_same_prompt():
    pipe = load_pipeline(bundled("arithmetic"))
    assert pipe.preprocess("Cafe\u0301:\u00a02 + 2?\r\n") == pipe.preprocess("Caf\u00e9: 2 + 2?")


def test_a_row_of_a_drawn_maze_is_not_taken_for_a_flat_maze(tmp_path):
    drawing = "\n".join(["#" * 25, "#S" + " " * 21 + "G#", *["#" * 25] * 23])
    (tmp_path / "a.txt").write_text(f"A wide maze\n{drawing}\n\n{MAZE_DRAWING}\n")
    assert inputs_by_line(tmp_path / "a.txt", "maze") == {"line 2": drawing, "line 28": MAZE_DRAWING}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"seed: 1\nmethod: flm\nseed: 2\n", "`seed` is set a second time on line 3"),
        (b"max_steps: 1\nMax-Steps: 2\n", "sets `max_steps` twice"),
        ("method: flm".encode("utf-16"), "not UTF-8"),
    ],
)
def test_an_ambiguous_recipe_is_refused(content, message, tmp_path):
    (tmp_path / "recipe.yaml").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_recipe(tmp_path / "recipe.yaml")


@pytest.mark.parametrize(("task", "line"), [(None, "What is 2 + 2?"), ("sudoku", SUDOKU)])
def test_a_code_fence_is_no_input(task, line, tmp_path):
    (tmp_path / "a.txt").write_text(f"```text\n{line}\n```\n")
    assert inputs_by_line(tmp_path / "a.txt", task) == {"line 2": line}


def test_a_recipe_copied_from_a_web_page_is_read(tmp_path):
    (tmp_path / "recipe.yaml").write_text("```yaml\nmethod:\u00a0flm\nseed: 1\n```\n", encoding="utf-8")
    assert read_recipe(tmp_path / "recipe.yaml") == {"method": "flm", "seed": 1}


def test_a_recipe_keeps_leading_zeros_and_its_runs_names(tmp_path):
    (tmp_path / "recipe.yaml").write_text("Model: {Characters: 01234567}\nruns: {FLM-Deep: {seed: 1_000}}\n")
    expected = {"model": {"characters": "01234567"}, "runs": {"FLM-Deep": {"seed": 1000}}}
    assert read_recipe(tmp_path / "recipe.yaml") == expected


@pytest.mark.parametrize(
    ("name", "inputs", "options", "message"),
    [
        ("arithmetic", "9" * 1_000_001, {}, "past the limit of 1000000"),
        ("arithmetic", "caf\udce9", {}, "not valid Unicode at position 4"),
        ("arithmetic", "1?", {"num_samples": 4097}, "from 1 to 4096"),
        ("arithmetic", "1?", {"max_thoughts": 4096}, "past the model's context"),
        ("arithmetic", "1?", {"max_thoughts": 10**9}, "from 0 to 4096"),
        ("arithmetic", "1?", {"num_flow_steps": 10**9}, "from 1 to 1024"),
        ("arithmetic", ["1?"] * 33, {"num_samples": 4096, "batch_size": 33}, "limit of 131072 rows"),
        ("sudoku", "0" * 1_000_001, {}, "past the limit of 1000000"),
        ("sudoku", SUDOKU, {"num_steps": 10**9}, "from 1 to 65536"),
        ("maze", "1" * 203**2, {}, "up to 201"),
        ("maze", "0" * 202 + "203" + "0" * (201**2 - 205), {"num_samples": 4096}, "limit of 415 rows"),
        ("maze", [MAZE] * 82, {"num_samples": 4096, "batch_size": 82}, "rows at once"),
    ],
    ids=range(12),
)
def test_input_past_a_limit_is_refused_before_the_network_runs(name, inputs, options, message, monkeypatch):
    pipe = load_pipeline(bundled(name))
    monkeypatch.setattr(torch.nn.Module, "__call__", lambda *_, **__: pytest.fail("the network ran"))
    with pytest.raises(ValueError, match=message):
        pipe(inputs, **options)
