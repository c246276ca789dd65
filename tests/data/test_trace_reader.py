"""Which columns make the question and its gold answer, in `train`, `eval` and `run --file`."""

import json

import pandas as pd
import pytest
from datasets import Dataset

from latent_reasoning import load_examples, load_traces
from latent_reasoning.cli.main import main
from latent_reasoning.pipelines.latent_reasoning_pipeline import LatentReasoningPipeline
from latent_reasoning.recipes.solver_recipe import plan_solver
from latent_reasoning.tasks.math.math_problems import load_problems
from latent_reasoning.tasks.math.math_rewards import to_math_prompts

STORY, ASK = "Ann has 9 figs and eats 4.", "How many are left?"
LETTERED = f"{ASK}\nA) 4\nB) 5"


@pytest.fixture
def save(tmp_path):
    def saved(*rows, name="a.jsonl"):
        write = {"a.jsonl": lambda f, p: f.to_json(p, orient="records", lines=True), "a.csv": pd.DataFrame.to_csv}
        write.get(name, pd.DataFrame.to_parquet)(pd.DataFrame(rows), tmp_path / name)
        return str(tmp_path / name)

    return saved


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.parquet"])
@pytest.mark.parametrize(
    ("row", "prompt", "gold"),
    [
        (
            {"ID": "c-1", "Body": STORY, "Question": ASK, "Answer": 5.0, "Joined": f"{STORY} {ASK}"},
            f"{STORY} {ASK}",
            "5",
        ),
        ({"input": "['\\N']", "target": 5}, "['\\N']", "5"),
        ({"context": STORY, "question": ASK, "answer": 5}, f"{STORY}\n{ASK}", "5"),
        ({"instruction": ASK, "input": STORY, "output": "The answer is 5."}, f"{ASK}\n{STORY}", "5"),
        ({"question": ASK, "options": ["A)4", "B)5"], "rationale": "9-4=5", "correct": "B"}, f"{ASK}\nA)4\nB)5", "B"),
        ({"question": ASK, "choices": ["4", "5"], "answer": "B"}, LETTERED, "B"),
        ({"question": ASK, "choices": ["4", "5"], "answer": 0}, LETTERED, "A"),
        ({"question": ASK, "choices": ["4", "5"], "answer": 2}, LETTERED, "B"),
        ({"question": ASK, "choices": ["4", "5"], "answer": 5}, LETTERED, "5"),
        ({"question": ASK, "choices": {"label": ["A", "B"], "text": ["4", "5"]}, "answerKey": "B"}, LETTERED, "B"),
        ({"question": ASK, "options": {"A": "4", "B": "5"}, "answer": "B"}, LETTERED, "B"),
        ({"question": ASK, "solution": ["9-4", "5+0"], "final_answer": ["5"]}, ASK, "5"),
        ({"prompt": [{"role": "user", "content": ASK}], "solution": "$5$"}, ASK, "$5$"),
        ({"question": ASK, "answer": "5", "correct": True, "notes": "Tom checked this on May 3."}, ASK, "5"),
    ],
    ids=range(14),
)
def test_the_whole_question_is_read(row, prompt, gold, name, save):
    assert load_problems(save(row, name=name)) == [(prompt, gold)]


def test_choices_that_may_be_counted_from_0_or_from_1_are_refused(save):
    with pytest.raises(ValueError, match="from 0 or from 1"):
        load_problems(save({"question": ASK, "choices": ["4", "5"], "answer": 1}))


@pytest.mark.parametrize(
    ("answer", "gold"),
    [
        ("She eats 4 of 9.\n\nSo 5 figs are left.", "5"),
        ("Take them away. That leaves 5 of the 9 figs. I hope this helps!", "5"),
        ("We take away, and get 9 - 4 = 5", "5"),
        ("Each is worth a lot. She is left with $1,250.50 in all.", "1250.5"),
        ("There are 5 figs left.", "5"),
        ("First 9-4=5, so the answer is 5, since 3 more are unripe.", "5"),
        ("She eats some. She has 5 left, because 9 minus 4 equals 5.", "5"),
        ("Halve it: 10/2=5\nSo she pays $5/month.", "5"),
        ("No, since 9 is odd.", "No"),
        *[(whole, whole) for whole in ("Ann is a wug.", "3 days and 4 hours", "x = 5", "A>C>F", "10% decrease")],
    ],
)
def test_the_gold_of_a_worked_answer_is_its_result(answer, gold, save):
    assert load_problems(save({"question": f"{STORY} {ASK}", "answer": answer}))[0].gold == gold
    assert to_math_prompts(Dataset.from_list([{"question": f"{STORY} {ASK}", "answer": answer}]))["answer"] == [gold]


@pytest.mark.parametrize("answer", ["She eats some. So 5 are left after 2 days.", "She eats some. So few are left."])
def test_a_worked_answer_without_a_clear_result_is_no_gold_unless_a_checker_reads_it(answer, save):
    with pytest.raises(ValueError, match=r"line 1, .*result is unclear"):
        load_problems(save({"question": ASK, "answer": answer}))
    assert load_problems(save({"question": ASK, "answer": answer}), is_math=False) == [(ASK, answer)]


@pytest.mark.parametrize(("column", "cell"), [("setup", STORY), ("table", "figs|9"), ("option_b", "5"), ("input", "9")])
def test_an_unused_column_that_may_belong_to_the_question_stops_all_three_commands(column, cell, save, capsys):
    file = save({column: cell, "question": ASK, "rationale": "9-4=5", "answer": "5"})
    for load in (load_traces, load_problems):
        with pytest.raises(ValueError, match=f"column `{column}` that may belong to the question"):
            load(file)
    assert main(["run", "arithmetic", "--file", file]) == 1
    assert f"column `{column}`" in capsys.readouterr().err
    assert load_traces(file, columns={"prompt": "question"})["prompt"] == [ASK]
    assert load_problems(file, columns={"prompt": [column, "Question"]}) == [(f"{cell}\n{ASK}", "5")]


def test_the_users_columns_win_over_a_known_layout(save):
    chat = [{"role": "user", "content": "?"}, {"role": "assistant", "content": "<think>no</think>0"}]
    file = save({"messages": chat, "answer": "1", "solution": "So 2.", "q": ASK, "a": "5", "w1": "9-4", "w2": "=5"})
    columns = {"prompt": "q", "rationale": ["w1", "w2"], "answer": "a"}
    assert load_traces(file, columns=columns)[0] == {"prompt": ASK, "rationale": "9-4\n=5", "answer": "5"}
    assert load_traces(file, columns={"prompt": "q", "answer": "a"})[0] == {
        "prompt": ASK,
        "rationale": "no",
        "answer": "5",
    }
    assert load_problems(file, columns={"prompt": "q", "answer": "solution"}) == [(ASK, "So 2.")]
    assert load_traces(save({"q": ASK, "a": "9-4 #### 5"}), columns={"prompt": "q", "answer": "a"})["rationale"] == [
        "9-4"
    ]


def test_the_reading_is_shown_with_one_row(save, caplog):
    file = save({"id": 7, "body": STORY, "question": ASK, "cot": "<<9-4=5>>", "answer": 5})
    load_traces(file)
    assert caplog.messages == [
        f"{file} is read as in this row, without id:\n  prompt (from body + question): '{STORY} {ASK}'\n"
        "  rationale (from cot): '9-4=5'\n  answer (from answer): '5'"
    ]


@pytest.mark.parametrize(
    ("row", "flags", "prompt"),
    [
        ({"Body": STORY, "Question": ASK}, [], f"{STORY} {ASK}"),
        ({"conversations": [{"from": "human", "value": ASK}, {"from": "gpt", "value": "5"}]}, [], ASK),
        ({"a": STORY, "b": ASK}, ["--columns", "{prompt: [a, b]}"], f"{STORY}\n{ASK}"),
    ],
    ids=range(3),
)
def test_run_answers_the_question_that_training_would_see(row, flags, prompt, save, monkeypatch):
    asked = []
    monkeypatch.setattr(LatentReasoningPipeline, "__call__", lambda _, inputs, **__: asked.extend(inputs) or [{}])
    assert main(["run", "arithmetic", "--file", save(row), "--json", *flags]) == 0
    assert asked == [prompt]


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.parquet"])
@pytest.mark.parametrize(
    ("row", "columns"),
    [
        ({"target": 14, "nums": [2, 3, 4]}, None),
        ({"numbers": "2 3 4", "answer": 14, "solution": "(3 + 4) * 2"}, None),
        ({"input": "2,3,4", "output": "14"}, None),
        ({"input": "2,3,4,14", "target": 14, "output": "3+4=7,7*2=14"}, None),
        ({"t": 14, "x": 2, "y": 3, "z": 4}, {"input": ["x", "y", "z", "t"]}),
    ],
    ids=range(5),
)
def test_countdowns_target_may_have_its_own_column(row, columns, name, save):
    assert load_examples(save(row, name=name), "countdown", columns=columns)["input"] == ["2,3,4,14"]


def test_a_missing_target_is_not_made_up_from_the_numbers(save, capsys):
    assert (
        main(["run", "countdown", "--json", "--file", save({"nums": [9, 3, 8], "target": 20}, {"nums": [2, 3, 6, 11]})])
        == 1
    )
    answered, refused = map(json.loads, capsys.readouterr().out.splitlines())
    assert answered["answer"] and "line 2" in refused["error"]


def test_a_sheets_target_is_one_number(tmp_path):
    (tmp_path / "a.csv").write_text('nums,target\n40 30 1,"1,200"\n40 30 1,1.2E+03\n')
    assert load_examples(tmp_path / "a.csv", "countdown")["input"] == ["40,30,1,1200"] * 2
    (tmp_path / "a.csv").write_text('nums\n"2,3,6"\n')
    with pytest.raises(ValueError, match="needs the columns"):
        load_examples(tmp_path / "a.csv", "countdown")


def test_a_solvers_evaluation_takes_columns(save, tmp_path):
    file, flags = (
        save({"t": 20, "x": "9 3 8"}),
        ["--columns", "{input: [x, t]}", "--num_steps", "1", "--num_timed", "0"],
    )
    assert main(["eval", "countdown", "--data", file, *flags, "--output_dir", str(tmp_path / "out")]) == 0
    assert json.loads((tmp_path / "out/results.json").read_text())["scores"][0]["num_examples"] == 1


@pytest.mark.parametrize("test_row", [{"s": STORY, "q": ASK}, {"question": f"{STORY} {ASK}"}])
def test_a_test_set_to_exclude_may_have_the_users_columns_or_known_ones(test_row, save):
    file = save(*({"s": story, "q": ASK, "answer": "so #### 5"} for story in (STORY, "Bo has 5.")))
    kept = load_traces(file, columns={"prompt": ["s", "q"]}, exclude=save(test_row, name="a.csv"))
    assert kept["prompt"] == [f"Bo has 5.\n{ASK}"]


def test_a_solvers_recipe_takes_columns(save, tmp_path):
    file = save(*({"a": str(n), "b": "x", "c": str(n + 1)} for n in range(20)))
    options = {"method": "flm", "data": file, "columns": {"input": ["a", "b"], "output": "c"}}
    [stage] = plan_solver({**options, "output_dir": str(tmp_path / "run")})
    rows = [row for part in stage.load_data().values() for row in part]
    assert len(rows) == 20 and {"input": "7\nx", "output": "8"} in rows
