import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from latent_reasoning import load_traces
from latent_reasoning.cli.main import main
from latent_reasoning.recipes.recipe import run_recipe
from latent_reasoning.teaching.teachers import Reply
from latent_reasoning.teaching.trace_writing import split_reply, stated_answer
from tests.support.tiny_models import sums
from tests.support.tiny_recipes import tiny_recipe


class Doubler(BaseHTTPRequestHandler):
    """A teacher that is right on 1 and 5, right on 2 at its second attempt, wrong on 3, and cut off on 4."""

    def do_GET(self):
        self.send(200, {"object": "list", "data": [{"id": "doubler"}]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        number = int(re.search(r"\d+", body["messages"][0]["content"])[0])
        self.server.asked.append(number)
        self.server.keys.add(self.headers["Authorization"])
        if number == self.server.fails_on:
            return self.send(401, {"error": {"message": "The key has expired."}})
        result = 2 * number + (number == 3 or (number, body["seed"]) == (2, 0))
        working, conclusion = f"{number} + {number} = {result}.", f"The answer is {result}."
        apart = {"reasoning_content": working, "content": conclusion}
        message = apart if number == 5 else {"content": f"{working}\n{conclusion}"}
        self.send(200, {"choices": [{"message": message, "finish_reason": "length" if number == 4 else "stop"}]})

    def send(self, status, value):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    pytest.importorskip("openai")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "q.csv").write_text("question,answer\n" + "".join(f"Double {n}.,{2 * n}\n" for n in range(1, 6)))
    with ThreadingHTTPServer(("127.0.0.1", 0), Doubler) as server:
        server.asked, server.keys, server.fails_on = [], set(), None
        server.command = f"write-traces http://127.0.0.1:{server.server_port} --data q.csv --output t.jsonl".split()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_right_replies_are_kept_and_a_stopped_run_continues(server, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai-alone")
    command, server.fails_on = [*server.command, "--attempts", "2", "--batch_size", "2"], 3
    assert main(command) == 1 and "The key has expired" in capsys.readouterr().err
    assert len(load_traces("t.jsonl")) == 2
    server.asked, server.fails_on = [], None
    assert main(command) == 0 and "3 kept, 1 wrong, 1 cut off" in capsys.readouterr().out
    assert sorted(server.asked) == [3, 3, 4, 4, 5] and server.keys == {"Bearer none"}
    rows = [{"prompt": f"Double {n}.", "rationale": f"{n} + {n} = {2 * n}.", "answer": str(2 * n)} for n in (1, 2, 5)]
    assert list(load_traces("t.jsonl")) == rows


def test_nothing_of_the_user_or_of_another_run_is_lost(server, tmp_path, capsys):
    output = tmp_path / "t.jsonl"
    output.write_text("Mine.")
    assert main(server.command) == 1 and output.read_text() == "Mine."
    output.unlink()
    assert main([*server.command, "--limit", "1"]) == main([*server.command, "--limit", "2"]) == 0
    assert server.asked == [1, 2, 2]
    assert main([*server.command, "--temperature", "1"]) == 1 and "(request)" in capsys.readouterr().err
    output.write_text(edited := output.read_text().replace("1 + 1", "One and one"))
    assert main(server.command) == 1 and output.read_text() == edited
    (tmp_path / "q.csv").write_text("question,answer\nDouble 9.,18\n")
    assert main(server.command) == 1 and "other questions" in capsys.readouterr().err


def test_a_checker_needs_no_answers_and_keeps_the_teachers(server, tmp_path):
    (tmp_path / "q.csv").write_text("question\nDouble 1.\nDouble 3.\n")
    (tmp_path / "own.py").write_text("def is_odd(question, text):\n    return int(text) % 2 == 1\n")
    assert main([*server.command, "--checker", "own.py:is_odd"]) == 0
    assert list(load_traces("t.jsonl")) == [{"prompt": "Double 3.", "rationale": "3 + 3 = 7.", "answer": "7"}]


def test_a_local_teacher_writes_what_it_has_learned(tmp_path, capsys):
    recipe = tiny_recipe("text_cot", tmp_path, max_steps=120, learning_rate=0.01, max_rows=4)
    run_recipe(recipe)
    sums(4).remove_columns("rationale").to_json(tmp_path / "q.jsonl")
    paths = ["--data", str(tmp_path / "q.jsonl"), "--output", str(tmp_path / "t.jsonl")]
    assert main(["write-traces", recipe["output_dir"], *paths, "--instruction", "null", "--temperature", "0.1"]) == 0
    assert list(load_traces(paths[-1])) == list(sums(4))
    assert main(["write-traces", "arithmetic", *paths]) == 1 and "reason in text" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("working", "conclusion"),
    [
        ("It is 2.5 + 1.", "So the answer is 3.5."),
        ("1 + 1 = 2", "#### 2"),
        ("Add them.", "So we have:\n$$\n\\boxed{2}\n$$\nDone."),
        ("Add them.\nThen halve.", "She has 2."),
        ("", "The answer is 2."),
        ("Add them.", "The answer is 2. This answer is correct."),
    ],
)
def test_a_reply_is_split_before_the_sentence_with_its_answer(working, conclusion):
    assert split_reply(Reply("", f"{working}\n{conclusion}", False)) == (working, conclusion)
    assert split_reply(Reply("", f"<think>\nHm.\n</think>\n{conclusion}", False)) == ("Hm.", conclusion)


@pytest.mark.parametrize(
    "form",
    [
        "{}",
        "**{}**",
        "The answer is {}.",
        "The answer is **{}**.",
        "**The answer is {}.**",
        "**Answer:** `{}`",
        "<answer>\n{}\n</answer>",
        "So we get \\boxed{{{}}}.",
        "The answer is {}. This answer is correct.",
    ],
)
@pytest.mark.parametrize("answer", ["7", "A>C>B", "2**n", "3 miles north of St. Ives"])
def test_a_checker_gets_the_answer_without_its_marks(form, answer):
    assert stated_answer(form.format(answer)) == answer
