import json

import datasets
import pytest
from datasets import Dataset

from latent_reasoning import build_tokenizer, load_traces
from latent_reasoning.data import tables
from latent_reasoning.data.row_maps import map_uncached
from latent_reasoning.data.traces import to_traces
from latent_reasoning.tasks.math.math_problems import load_problems
from latent_reasoning.tasks.math.math_rewards import to_math_prompts

Q = "Twice 4?"
REPLY = "<think>\n4 + 4\n</think>\n\nIt is \\boxed{8}."
MARKED = "<|begin_of_thought|>4 + 4<|end_of_thought|>\n<|begin_of_solution|>It is \\boxed{8}.<|end_of_solution|>"
CHAT = [{"role": "user", "content": Q}, {"role": "assistant", "content": REPLY}]
LAYOUTS = {
    "own": ({"prompt": Q, "rationale": "4 + 4", "answer": 8.0}, "4 + 4", "8"),
    "gsm8k-aug": ({"question": Q, "steps": ["<<4+4=8>>", "<<8*1=8>>"], "answer": "8"}, "4+4=8\n8*1=8", "8"),
    "gsm8k": ({"question": Q, "answer": "4 + 4 = <<4+4=8>>8\n#### 8,000"}, "4 + 4 = 8", "8000"),
    "math": ({"problem": Q, "level": "1", "type": "x", "solution": "So \\boxed{8}."}, "So \\boxed{8}.", "8"),
    "deepscaler": ({"problem": Q, "answer": "8", "solution": "4 + 4"}, "4 + 4", "8"),
    "dart": ({"query": Q, "response": "4 + 4\nThe answer is: $8$"}, "4 + 4", "8"),
    "olympiad": ({"question": Q, "context": None, "solution": ["4 + 4", "2 * 4"], "final_answer": ["8"]}, "4 + 4", "8"),
    "olympiad-as-text": ({"question": Q, "solution": "4 + 4", "final_answer": "8"}, "4 + 4", "8"),
    "steps-as-text": ({"question": Q, "steps": "['<<4+4=8>>', \"it's 8\"]", "answer": "8"}, "4+4=8\nit's 8", "8"),
    "prompt-as-messages": ({"prompt": CHAT[:1], "rationale": "4 + 4", "answer": "8"}, "4 + 4", "8"),
    "prosqa": (
        {
            "question": Q,
            "answer": "Ann is a wug.",
            "steps": ["Ann is a dax.", "Every dax is a wug."],
            "edges": [[0, 1]],
        },
        "Ann is a dax.\nEvery dax is a wug.",
        "Ann is a wug.",
    ),
    "chat": ({"messages": CHAT}, "4 + 4", "It is \\boxed{8}."),
    "numina": (
        {"problem": Q, "solution": "So \\boxed{8}.", "messages": [CHAT[0], {**CHAT[1], "content": "So \\boxed{8}."}]},
        "So \\boxed{8}.",
        "8",
    ),
    "prompt-completion": ({"prompt": Q, "completion": REPLY}, "4 + 4", "It is \\boxed{8}."),
    "without-tags": ({"prompt": Q, "completion": " Add 4 and 4. The answer is 8."}, "Add 4 and 4.", "8"),
    "conversational": ({"prompt": CHAT[:1], "completion": CHAT[1:]}, "4 + 4", "It is \\boxed{8}."),
    "preference": ({"chosen": CHAT, "rejected": [CHAT[0], {**CHAT[1], "content": "9"}]}, "4 + 4", "It is \\boxed{8}."),
    "stepwise": ({"prompt": Q, "completions": ["4 + 4", "Answer: 8"], "labels": [True, True]}, "4 + 4", "8"),
    "reasoning-apart": ({"messages": [CHAT[0], {**CHAT[1], "content": "8", "thinking": "4 + 4"}]}, "4 + 4", "8"),
    "question-as-chat": ({"messages": CHAT[:1], "solution": "4 + 4", "ground_truth": "8"}, "4 + 4", "8"),
    "sharegpt": (
        {"conversations": [{"from": "human", "value": Q}, {"from": "gpt", "value": REPLY}]},
        "4 + 4",
        "It is \\boxed{8}.",
    ),
    "openthoughts": (
        {
            "system": "Think it over, and then answer in a box.",
            "conversations": [CHAT[0], {**CHAT[1], "content": MARKED}],
        },
        "4 + 4",
        "It is \\boxed{8}.",
    ),
    "alpaca": ({"instruction": Q, "input": "", "output": "4+4=8\n8*1=8"}, "4+4=8\n8*1=8", "8"),
    "codi": ({"question": Q, "cot": "<<4+4=8>> <<8*1=8>>", "answer": "8"}, "4+4=8\n8*1=8", "8"),
    "s1k": (
        {"solution": "8", "question": Q, "thinking_trajectories": ["4 + 4"], "attempt": "It is \\boxed{8}."},
        "4 + 4",
        "It is \\boxed{8}.",
    ),
    "orca": (
        {"question": Q, "answer": "Add 4 and 4.\n\nSo we get 8 in all."},
        "Add 4 and 4.\n\nSo we get 8 in all.",
        "8",
    ),
    "openmath": (
        {"problem": Q, "generated_solution": REPLY, "expected_answer": "8", "problem_type": "has_answer_extracted"},
        "4 + 4",
        "It is \\boxed{8}.",
    ),
    "openr1": (
        {
            "problem": Q,
            "solution": "not this one",
            "answer": "8",
            "generations": ["<think>4 + 5</think>9", REPLY],
            "correctness_math_verify": [False, True],
            "messages": CHAT[:1],
        },
        "4 + 4",
        "It is \\boxed{8}.",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_known_layouts_read_the_same_from_memory_and_files(layout, tmp_path):
    row, rationale, answer = LAYOUTS[layout]
    (tmp_path / "a.jsonl").write_text(json.dumps(row))
    (tmp_path / "b.json").write_text(json.dumps([row], indent=2))
    Dataset.from_list([row]).to_parquet(tmp_path / "c.parquet")
    expected = {"prompt": Q, "rationale": rationale, "answer": answer}
    assert to_traces(Dataset.from_list([row]))[0] == expected
    assert list(load_traces(*sorted(tmp_path.iterdir()))) == [expected] * 3
    assert to_traces(Dataset.from_list([expected]))[0] == expected  # as a trainer reads it again
    assert load_problems(str(tmp_path / "a.jsonl")) == [(Q, "8" if "boxed" in answer else answer)]


@pytest.mark.parametrize(
    ("layout", "style", "answer"),
    [
        ("chat", "result", "8"),
        ("chat", "working", "It is \\boxed{8}."),
        ("codi", "working", "4+4=8\n8*1=8"),
        ("deepscaler", "solution", "The answer is \\boxed{8}."),
    ],
)
def test_an_answer_is_a_result_or_a_solution(layout, style, answer):
    assert to_traces(Dataset.from_list([LAYOUTS[layout][0]]), answer_style=style)[0]["answer"] == answer


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_solution_does_not_repeat_the_rationale(layout):
    [trace] = to_traces(Dataset.from_list([LAYOUTS[layout][0]]), answer_style="solution")
    assert trace["rationale"] not in trace["answer"]


@pytest.mark.parametrize(
    ("written", "result"),
    [
        ("$8$.", "8"),
        ("8.", "8"),
        ("$8.$\n", "8"),
        ("$0.5$.", "0.5"),
        (r"\(\frac{1}{2}\).", r"\frac{1}{2}"),
        (r"$\boxed{8}$.", "8"),
        ("$2$ and $3$.", "2 and 3"),
        (r"$\$8$.", r"\$8"),
    ],
)
def test_dart_maths_result_is_bare(written, result):
    table = Dataset.from_list([{"query": Q, "response": f"4 + 4\nThe answer is: {written}"}])
    assert to_traces(table)[0]["answer"] == result


def test_word_problems_are_read_with_numbers_for_answers(tmp_path):
    rows = [{"id": 1, "question": Q, "answer": 8.0, "equation": "2 * 4"}, {"question": "Half of 5?", "answer": 2.5}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert load_problems(str(tmp_path / "a.jsonl")) == [(Q, "8"), ("Half of 5?", "2.5")]


def test_worked_lines_are_read_with_products_as_people_write_them(tmp_path):
    steps = "0 6 0 + 0 0 2 0"
    (tmp_path / "a.txt").write_text(f"0 2 * 3 1||{steps} #### 0 6 2 0\n\n{Q}||<<4+4=8>> <<8*1=8>> #### 8\n")
    assert load_problems(str(tmp_path / "a.txt")) == [("20 * 13", "260"), (Q, "8")]
    assert load_traces(str(tmp_path / "a.txt"))["rationale"] == [steps, "4+4=8\n8*1=8"]


def test_empty_columns_and_rows_of_bars_are_no_part_of_a_worked_line(tmp_path):
    (tmp_path / "a.txt").write_text("What is |-8|?|||-8|=8 #### 8|\n|||\n0 2 * 3||0 6 #### 0 6 | |\n")
    assert load_problems(str(tmp_path / "a.txt")) == [("What is |-8|?", "8"), ("20 * 3", "60")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 2 * 3 4||4 8 #### 4 0 8", "least significant"),
        ("2 * 3||6", "form"),
        ("2 * 3||6 #### 6|checked", "further column"),
        ("2 * 3||6 #### 6||checked|", "further column"),
        ("The root of 4x^2?||so #### 2|x|", "a formula's bar"),
    ],
)
def test_a_bad_worked_line_is_named(line, cause, tmp_path):
    (tmp_path / "a.txt").write_text(f"2 * 3||6 #### 6\n{line}\n")
    with pytest.raises(ValueError, match=f"line 2: .*{cause}"):
        load_problems(str(tmp_path / "a.txt"))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("Twice 600?;1.200", "ambiguous"),
        ("3 - 11?;(8)", "`-8`"),
        ("3 - 11?;8-", "`-8`"),
        ("1 / 0?;#DIV/0!", "#DIV/0!"),
        ("Total;8", "totals"),
    ],
)
def test_a_spreadsheets_unclear_answer_is_not_taken_for_a_gold(row, cause, tmp_path):
    (tmp_path / "a.csv").write_text(f"question;answer\n{Q};8\n{row}\n")
    with pytest.raises(ValueError, match=f"line 3, .*{cause}"):
        load_problems(str(tmp_path / "a.csv"))


def sheet(folder, delimiter, answers):
    (folder / "a.csv").write_text(
        f"question{delimiter}answer\n" + "".join(f'{Q}{delimiter}"{a}"\n' for a in answers), "utf-8"
    )
    return str(folder / "a.csv")


@pytest.mark.parametrize(
    ("delimiter", "written", "golds"),
    [
        (",", ["1,250", "2,5", "0,125", "1.200", "-3,5 kg"], ["1.250", "2.5", "0.125", "1200", "-3.5 kg"]),
        (";", ["1.200", "2,5", "1\u00a0234,5"], ["1200", "2.5", "1234.5"]),
        ("\t", ["3.125", "1,200", "2,5", "0.5"], ["3.125", "1,200", "2,5", "0.5"]),
        (",", ["2,5", "3,1,2"], ["2,5", "3,1,2"]),
        (",", ["3.125", "1,200", "(1,2)", "2, 5"], ["3.125", "1,200", "(1,2)", "2, 5"]),
    ],
)
def test_a_column_settles_its_decimal_sign(delimiter, written, golds, tmp_path):
    assert [problem.gold for problem in load_problems(sheet(tmp_path, delimiter, written))] == golds


@pytest.mark.parametrize(
    ("delimiter", "written"),
    [(",", ["0,125", "2.5"]), (",", ["2,5", "8"]), (",", ["1,250", "2,5"]), ("\t", ["1.200"]), (";", ["1,200", "8"])],
)
def test_a_decimal_sign_that_the_column_leaves_open_is_refused_by_name(delimiter, written, tmp_path):
    with pytest.raises(ValueError, match=f"line 2, .*`{written[0]}`, whose decimal sign is ambiguous"):
        load_problems(sheet(tmp_path, delimiter, written))


def test_a_spreadsheets_number_formats_are_not_trained_on(tmp_path):
    written = ["1.200E+03", "1,200", "1\u00a0200", "\u22128", "１９", "2,5", "0.125", "007", "(1,2)"]
    (tmp_path / "a.csv").write_text("prompt,rationale,answer\n" + "".join(f'{Q},so,"{a}"\n' for a in written), "utf-8")
    assert load_traces(str(tmp_path / "a.csv"))["answer"] == ["1200", "1200", "1200", "-8", "19", *written[5:]]


def test_a_float_that_json_holds_with_an_exponent_is_trained_on_as_a_plain_number(tmp_path):
    written = ["2.5e-05", "1.2E+03", '"2e-1"', '"1,200"']
    lines = (f'{{"prompt": "How much?", "rationale": "so", "answer": {answer}}}\n' for answer in written)
    (tmp_path / "a.jsonl").write_text("".join(lines))
    assert load_traces(str(tmp_path / "a.jsonl"))["answer"] == ["0.000025", "1200", "2e-1", "1,200"]


def test_a_second_run_adds_no_cache_file_and_a_changed_map_is_not_stale(tmp_path):
    Dataset.from_list([LAYOUTS["gsm8k"][0], {"question": Q, "answer": ""}] * 2).to_parquet(tmp_path / "a.parquet")

    def run(mark):
        to_math_prompts(tables.open_table(tmp_path / "a.parquet"))
        traces = to_traces(load_traces(str(tmp_path / "a.parquet")))
        marked = map_uncached(traces, lambda batch: {"mark": [mark] * len(batch["prompt"])}, "Marking")
        assert marked.cache_files and marked.add_column("n", [1, 2]).map(dict)["mark"] == [mark] * 2
        traces.add_column("n", [1, 2])
        return set(datasets.config.HF_DATASETS_CACHE.rglob("*"))

    assert run("a") == run("a") != run("b")


def test_sets_mix_each_with_its_own_columns(tmp_path, monkeypatch):
    (tmp_path / "mine.csv").write_text('Task,My Work,Result\nZip code?,"look\nit up",01234\n')
    requests = []
    hub_rows = Dataset.from_list([LAYOUTS["gsm8k"][0]] * 3)
    monkeypatch.setattr(tables, "_load_repository", lambda *args: requests.append(args) or hub_rows.take(args[-1]))
    traces = load_traces(
        {"path": str(tmp_path / "mine.csv"), "columns": {"prompt": "Task", "rationale": "My Work", "answer": "result"}},
        {"path": "openai/gsm8k", "name": "main", "max_rows": 2},
    )
    assert requests == [("openai/gsm8k", "main", "train", 2)]
    assert traces["answer"][:] == ["01234", "8000", "8000"]
    assert traces[0]["rationale"] == "look\nit up"


def test_dropped_rows_are_counted_by_reason(caplog):
    rows = [(Q, ["<<1>>"], "1"), (Q, [""], "1"), (Q, [], "1"), (" ", ["<<1>>"], "1")]
    table = Dataset.from_list([dict(zip(("question", "steps", "answer"), row, strict=True)) for row in rows])
    assert len(to_traces(table)) == 1
    assert "Dropped 3 of 4 rows of the data set: 2 for an empty rationale, 1 for an empty prompt." in caplog.text


@pytest.mark.parametrize(
    ("row", "columns", "message"),
    [
        ({"q": Q, "a": "8"}, None, "has the columns q, a"),
        ({"q": Q, "a": "8"}, {"prompt": "text"}, "no column `text`"),
        ({"q": Q, "a": "8"}, {"promt": "q"}, "Did you mean `prompt`"),
        ({"problem": Q, "answer": 8}, None, "no rationales .* `latent-reasoning write-traces`"),
        ({"problem": Q}, None, "write-traces"),
        ({"prompt": Q, "rationale": "4 + 4", "answer": float("nan")}, None, "1 for an empty answer"),
        ({"prompt": Q, "completion": REPLY, "label": False}, None, "1 for a completion that is labelled as wrong"),
        ({"prompt": Q, "completion": "<think>4 + 4 = 8"}, None, "1 for thinking that never ends"),
        ({"prompt": [*CHAT, CHAT[0]], "completion": CHAT[1:]}, None, "1 for not one question and its reply"),
        ({"question": Q, "rationale": "4 + 4 = 8, and half is 4.", "a": "8"}, None, "has the columns question, rat"),
        ({"q": Q}, "q", "`columns` must map"),
        ({"messages": CHAT * 2}, None, "1 for not one question and its reply"),
    ],
)
def test_an_unusable_set_is_refused_with_the_cause(row, columns, message):
    with pytest.raises(ValueError, match=message):
        to_traces(Dataset.from_list([row]), columns)


def test_a_tokenizer_built_from_data_loses_no_text_and_splits_digits():
    tokenizer = build_tokenizer(load_traces("arithmetic", max_rows=50), vocab_size=300)
    text = "Ünseen 😀 text ,\n\t1234 ."
    assert tokenizer.decode(tokenizer.encode(text)) == text
    assert tokenizer.tokenize("1234") == ["1", "2", "3", "4"]
