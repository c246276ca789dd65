"""Other people's clients against the command, and Transformers' own server on a checkpoint."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
import serving_soak
import yaml
from server_process import ServerProcess, chat, server_process
from transformers import AutoModel

from latent_reasoning import bundled
from latent_reasoning.serving.server.listening import address_of, listen
from latent_reasoning.tasks.math.arithmetic import generate_arithmetic
from tests.support.served import wait_until

pytestmark = pytest.mark.slow

ROWS = list(generate_arithmetic("test", 12))
QUESTION, ANSWER = ROWS[0]["prompt"], ROWS[0]["answer"]
NEEDS = "`make test-slow` installs it"


@pytest.fixture(scope="module")
def server():
    with server_process("arithmetic") as process:
        yield process


def test_it_listens_on_loopback_alone(server):
    sockets = psutil.Process(server.process.pid).net_connections()
    assert [socket.laddr.ip for socket in sockets if socket.status == "LISTEN"] == ["127.0.0.1"]


def test_the_openai_client(server):
    openai = pytest.importorskip("openai", reason=NEEDS)
    client = openai.OpenAI(base_url=server.url, api_key="none", max_retries=0, _strict_response_validation=True)
    [model] = client.models.list()
    asked = {"model": model.id, "seed": 0, **chat(QUESTION)}
    reply = client.chat.completions.create(**asked, n=2, extra_body={"decode_thoughts": True})
    assert [choice.message.content for choice in reply.choices] == [ANSWER] * 2
    assert reply.choices[0].message.reasoning_content.count("\n") == 7
    assert reply.usage.completion_tokens_details.reasoning_tokens == 16
    with client.chat.completions.stream(**asked, stream_options={"include_usage": True}) as stream:
        whole = stream.get_final_completion()
    assert (whole.choices[0].message.content, whole.choices[0].finish_reason) == (ANSWER, "stop")
    with client.chat.completions.stream(**asked, n=4, temperature=2) as stream:
        assert [choice.index for choice in stream.get_final_completion().choices] == [0, 1, 2, 3]
    assert whole.usage.completion_tokens_details.reasoning_tokens == 8
    assert client.completions.create(model=model.id, prompt=QUESTION, seed=0).choices[0].text == ANSWER
    chunks = openai.OpenAI(base_url=server.url, api_key="none").completions.create(
        model=model.id, prompt=QUESTION, seed=0, stream=True
    )
    assert "".join(chunk.choices[0].text for chunk in chunks) == ANSWER
    with pytest.raises(openai.BadRequestError, match="too long"):
        client.chat.completions.create(**asked, max_tokens=1000)
    with pytest.raises(openai.NotFoundError):
        client.models.retrieve("other")


def test_the_harness_scores_the_model_through_local_chat_completions(server, tmp_path):
    pytest.importorskip("lm_eval", reason=NEEDS)
    rows = [{"question": row["prompt"], "answer": f"#### {row['answer']}"} for row in ROWS]
    (tmp_path / "test.jsonl").write_text("\n".join(map(json.dumps, rows)))
    task = yaml.safe_load((Path(__file__).parents[3] / "examples/lm_eval/gsm8k_atf.yaml").read_text())
    files = {"data_files": {"test": f"{tmp_path}/test.jsonl"}}
    task.update(dataset_path="json", dataset_name=None, dataset_kwargs=files)
    (tmp_path / "task.yaml").write_text(yaml.safe_dump(task))
    arguments = f"""--model local-chat-completions --apply_chat_template --tasks gsm8k_atf --include_path {tmp_path}
        --model_args model=arithmetic,base_url={server.url}/chat/completions,num_concurrent=4
        --output_path {tmp_path}/out"""
    env = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_DATASETS_CACHE": str(tmp_path / "cache")}
    subprocess.run([sys.executable, "-m", "lm_eval", *arguments.split()], env=env, check=True, timeout=600)
    [report] = (tmp_path / "out").rglob("results_*.json")
    assert json.loads(report.read_text())["results"]["gsm8k_atf"]["exact_match,last-number"] >= 0.9


def test_a_thousand_mixed_requests_are_answered_in_flat_memory(server):
    outcomes, memory = serving_soak.soak(server, serving_soak.plan("arithmetic", "arithmetic", 1000, distinct=42))
    assert outcomes == {"correct": 900, "refused": 50, "abandoned": 50}
    wait_until(lambda: server.call("/health") == (200, {"status": "ok", "waiting": 0, "running": 0}))
    assert max(memory[1:]) < 1.05 * memory[1], memory


def test_ctrl_c_lets_a_request_in_progress_finish():
    with server_process("arithmetic") as server:
        connection = server.send("/v1/chat/completions", chat(QUESTION, stream=True, min_tokens=40, max_tokens=40))
        response = connection.getresponse()
        server.process.send_signal(signal.SIGINT)
        assert response.read().endswith(b"[DONE]\n\n") and server.process.wait(30) == 0


def test_transformers_own_server_answers_from_a_saved_checkpoint(tmp_path):
    pytest.importorskip("openai", reason=NEEDS)
    AutoModel.from_pretrained(bundled("arithmetic")).save_pretrained(folder := tmp_path / "model")
    assert json.loads((folder / "config.json").read_text())["architectures"] == ["ATFForCausalLM"]
    with listen("127.0.0.1", 0) as free:
        url = address_of(free)
    flags = f"serve {folder} --trust-remote-code --host 127.0.0.1 --port {urlsplit(url).port} --default-seed 0"
    env = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_MODULES_CACHE": str(tmp_path / "modules")}
    with subprocess.Popen([Path(sys.executable).with_name("transformers"), *flags.split()], env=env) as process:
        try:
            wait_until(lambda: process.poll() is not None or psutil.Process(process.pid).net_connections(), 300)
            body = chat(QUESTION, model=str(folder), max_tokens=8)
            status, reply = ServerProcess(process, url).call("/v1/chat/completions", body)
        finally:
            process.terminate()
    assert status == 200 and reply["choices"][0]["message"]["content"] == ANSWER
