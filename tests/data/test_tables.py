import csv
import itertools
import json
import os

import datasets
import pytest
from datasets import Dataset

from latent_reasoning.data import table_rows
from latent_reasoning.data.bad_rows import PLACE, REASON
from latent_reasoning.data.input_files import read_inputs
from latent_reasoning.data.tables import open_table


def cells(table):
    return [{name: cell for name, cell in row.items() if name != PLACE} for row in table]


ROWS = [{"my_question": "Add 1, 2; then 3", "answer": "007"}, {"my_question": "Half?", "answer": "1/2"}]
FILES = {
    "plain.csv": 'my_question,answer\n"Add 1, 2; then 3",007\nHalf?,1/2\n',
    "excel.CSV": '\ufeffMy Question;ANSWER;\r\n"Add 1, 2; then 3";007;\r\n;;\r\nHalf?;1/2;\r\n\r\n',
    "titled.csv": 'My problems,\n\nmy_question, answer\n"Add 1, 2; then 3", 007\nHalf?, 1/2',
    "fenced.csv": '```csv\nmy_question,answer\n"Add 1, 2; then 3",007\nHalf?,1/2\n```\n',
    "fenced.json": f"```json\n{json.dumps(ROWS, indent=2)}\n```",
    "joined.csv": 'sep=,\nmy_question,answer\n"Add 1, 2; then 3",="007"\nmy_question,answer\nHalf?,1/2\n',
    "array.jsonl": json.dumps(ROWS),
    "indented.json": "".join(json.dumps(row, indent=2) for row in ROWS),
    "tabs.tsv": "my_question\tanswer\nAdd 1, 2; then 3\t007\nHalf?\t1/2\n",
    "lines.jsonl": '\ufeff{"My_Question": "Add 1, 2; then 3", "answer": "007"}\r\n\r\n'
    '{"answer": "1/2", "my_question": "Half?"}',
}


@pytest.mark.parametrize("name", FILES)
def test_files_as_people_save_them_give_the_same_rows(name, tmp_path):
    (tmp_path / name).write_bytes(FILES[name].encode())
    assert cells(open_table(tmp_path / name)) == ROWS


@pytest.mark.parametrize(("text", "cell"), [("puzzle,n\n S G ,1\n", " S G "), ('n, puzzle\n1, "S,G"\n', "S,G")])
def test_a_board_keeps_the_spaces_at_its_ends_unless_the_header_is_padded_too(text, cell, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    assert [row["puzzle"] for row in open_table(tmp_path / "a.csv", keep_spaces=True)] == [cell]


def test_one_json_column_may_hold_numbers_and_strings(tmp_path):
    (tmp_path / "a.jsonl").write_text(
        '{"a": 18}\n{"a": "x"}\n{"a": 123456789012345678901234567890}\n{"a": NaN, "b": 0.10}'
    )
    assert cells(open_table(tmp_path / "a.jsonl")) == [
        *({"a": cell, "b": None} for cell in ("18", "x", "123456789012345678901234567890")),
        {"a": None, "b": "0.10"},
    ]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.jsonl", '{"q": 1}\n{"q": }\n{"q": 3}', "is not valid JSON"),
        ("a.jsonl", '{"q": 1}\n"text"\n{"q": 3}', "holds a str"),
        ("a.csv", "q,a\n1,1\nAdd 1, 2,3\n3,3", "has 3 cells under 2 headers"),
        ("a.csv", "q,a,\n1,1,\nHalf of 5?,2,5\n3,3,", "has 3 cells under 2 headers"),
    ],
)
def test_a_bad_row_costs_only_itself(name, text, cause, tmp_path):
    (tmp_path / name).write_text(text)
    first, bad, last = open_table(tmp_path / name)
    assert (first["q"], last["q"]) == ("1", "3") and cause in bad[REASON]
    assert bad[PLACE] == f"line {2 + (name == 'a.csv')}"


@pytest.mark.parametrize("later", ["Four?,4", '"Four, or five?",4', 'A 4" nail?,4', 'As long as 4",4', 'Inches?,4"'])
def test_a_stray_quote_swallows_no_rows(later, tmp_path):
    (tmp_path / "a.csv").write_text(f'question,answer\n"Two\nlines",0\n"One?,1\nTwo?,2\nThree?,3\n{later}\nFive?,5\n')
    with pytest.raises(ValueError, match="line 4 has a quote that is not closed"):
        list(open_table(tmp_path / "a.csv"))


def test_a_cell_of_several_lines_may_hold_the_delimiter(tmp_path):
    texts = ["First, add.\nThen what?", "Let (x,y)\nbe [0,1]\nin size", "1,2,3\n4,5,6", "It has 1,200 pens.\nHow many?"]
    with (tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("question", "answer"), *((text, 1) for text in texts)])
    assert [row["question"] for row in open_table(tmp_path / "a.csv")] == texts


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", b'[\n{"a": 1},\n{"a":\n}]', "line 4 is not valid JSON"),
        ("a.json", b'[\n{"a": 1},\n', "line 3 is not valid JSON"),
        ("a.json", b'[{"a": ' + b"[" * 10_000, "nested too deeply"),
        ("a.csv", b"q,Q\n1,2\n", "appears twice"),
        ("a.csv", b"q,a\n", "no rows"),
        ("a.csv", b"", "no rows"),
        ("a.csv", "q,a\né,1".encode("latin-1"), "not UTF-8"),
        ("a.xlsx", b"", "cannot read `.xlsx`"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_with_the_cause(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        list(open_table(tmp_path / name))


def test_a_missing_file_is_not_looked_for_on_the_hub():
    with pytest.raises(FileNotFoundError, match="no file"):
        open_table("data/missing.jsonl")


@pytest.mark.parametrize("block", [9, 64])
def test_a_json_array_reads_the_same_wherever_its_blocks_end(block, tmp_path, monkeypatch):
    monkeypatch.setattr(table_rows, "JSON_BLOCK", block)
    rows = [{"question": "}, [{" * n, "steps": [["a"], []]} for n in range(40)]
    (tmp_path / "a.json").write_text(f"```json\n{json.dumps(rows, indent=1)}\n```")
    assert cells(open_table(tmp_path / "a.json")) == rows


@pytest.mark.parametrize(
    ("name", "start", "row", "task"),
    [
        ("a.csv", "question,answer\n", "How many?,1\n", None),
        ("a.json", "[", '{"question": "How many?"},', None),
        ("a.txt", "", "How many?\n", None),
        ("a.txt", "", "2,3,6\n", "countdown"),
        ("a.txt", "", "#####\n#S G#\n#####\n\n", "maze"),
    ],
)
def test_the_first_rows_are_read_without_the_files_end(name, start, row, task, tmp_path):
    (tmp_path / name).write_bytes((start + row * 50_000).encode() + b"\xff")
    table = read_inputs(tmp_path / name, task)
    assert len(list(itertools.islice(table, 2000))) == 2000
    with pytest.raises(ValueError, match="not UTF-8"):
        list(table)


def test_a_limit_fetches_only_the_files_that_it_needs(tmp_path):
    Dataset.from_dict({"Question": list("abc")}).to_parquet(tmp_path / "train-00000-of-00002.parquet")
    (tmp_path / "train-00001-of-00002.parquet").write_text("Reading this is an error.")
    for source in (tmp_path, tmp_path / "train-00000-of-00002.parquet"):
        assert open_table(source, limit=2).to_dict() == {"question": ["a", "b"]}
    assert not list(datasets.config.HF_DATASETS_CACHE.glob(f"{tmp_path.name}/**/*.arrow"))


def test_rows_that_were_fetched_serve_again_without_a_network(tmp_path, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError("offline")

    (tmp_path / "train.csv").write_text("question\n007\n008\n009\n")
    fetched = open_table(tmp_path, limit=2).to_dict()
    monkeypatch.setattr(datasets, "load_dataset_builder", offline)
    assert open_table(tmp_path, limit=2).to_dict() == fetched == {"question": ["007", "008"]}
    with pytest.raises(ConnectionError):
        open_table(tmp_path, limit=3)


def test_a_pipe_loses_no_input():
    reading, writing = os.pipe()
    os.write(writing, b"One?\nTwo?\n")
    os.close(writing)
    table = read_inputs(f"/dev/fd/{reading}", None)
    os.close(reading)
    assert cells(table) == cells(table) == [{"input": "One?"}, {"input": "Two?"}]
