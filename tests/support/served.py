"""A server on a loopback port of its own, in this process, and plain requests to it."""

import http.client
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from latent_reasoning.serving.server import worker as worker_module
from latent_reasoning.serving.server.listening import Server, address_of, listen, responder_for
from latent_reasoning.serving.server.worker import Worker

CHAT, TEXT = "/v1/chat/completions", "/v1/completions"


class Served:
    """`batches` has the number of prompts in each batch so far."""

    def __init__(self, listener, worker):
        self.port, self.url, self.worker = listener.getsockname()[1], f"{address_of(listener)}/v1", worker
        self.batches, self.gate, answer = [], threading.Event(), worker.responder.answer
        self.gate.set()

        def gated(jobs, pause):
            self.gate.wait(30)
            self.batches.append(len(jobs))
            answer(jobs, pause)

        worker.responder.answer = gated

    def send(self, path, body=None, headers=None):
        """Returns the connection, without reading from it."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", path, data, headers or {})
        return connection

    def call(self, path, body=None, headers=None):
        return read(self.send(path, body, headers))

    def ask(self, question, **fields):
        status, reply = self.call(CHAT, chat(question, **fields))
        assert status == 200, reply
        return reply

    @contextmanager
    def held(self, question="1", **fields):
        """The worker is busy with one request, so that others queue."""
        wait_until(lambda: not self.worker.running)  # an answer leaves a moment before its batch is over
        self.gate.clear()
        first = self.send(CHAT, chat(question, **fields))
        wait_until(lambda: self.worker.running)
        try:
            yield
        finally:
            self.gate.set()
            read(first)

    def queue(self, bodies):
        """Their connections, once all are waiting."""
        count = len(self.worker.waiting) + len(bodies)
        connections = [self.send(CHAT, body) for body in bodies]
        wait_until(lambda: len(self.worker.waiting) == count)
        return connections


@contextmanager
def serving(model, tokenizer, engine=None, api_key=None, max_batch_size=16, max_queue=64, max_running=8, origins=()):
    worker = Worker(responder_for(model, tokenizer, engine), max_batch_size, max_queue, max_running, 2**18)
    server = Server(worker, "tiny", api_key, origins)
    with listen("127.0.0.1", 0) as listener, ThreadPoolExecutor(1) as pool:
        served = Served(listener, worker)
        running = pool.submit(server.run, listener)
        try:
            yield served
        finally:
            server.stop()
            running.result()


def chat(question, **fields):
    return {"messages": [{"role": "user", "content": question}], **fields}


def read(connection):
    """The status, and the reply or a stream's list of events."""
    with closing(connection):
        response = connection.getresponse()
        text = response.read().decode()
    if not response.getheader("Content-Type").startswith("text/event-stream"):
        return response.status, json.loads(text)
    events = [event.removeprefix("data: ") for event in text.split("\n\n")[:-1]]
    return response.status, [event if event == "[DONE]" else json.loads(event) for event in events]


def contents(reply):
    """Each choice's text, from a whole reply or a stream."""
    if isinstance(reply, dict):
        return [choice["message"]["content"] for choice in reply["choices"]]
    texts = {}
    for choice in (choice for event in reply[:-1] for choice in event["choices"]):
        texts[choice["index"]] = texts.get(choice["index"], "") + choice["delta"]["content"]
    return [texts[index] for index in sorted(texts)]


def cost_beside(server, network, short, long, monkeypatch):
    """The rows that the network ran from the short request's arrival to its answer, and its texts: alone, and then
    beside the long request. The worker's clock counts the same rows."""
    rows, marks, submit = [], [], server.worker.submit

    def marked(jobs):
        report = jobs[0].report
        jobs[0].report = lambda update: marks.append(sum(rows)) or report(update)
        with server.worker._changed:
            marks[:] = [sum(rows)]
            submit(jobs)

    network.register_forward_hook(lambda _, args, out: rows.append(len(getattr(out, "logits", out))))
    monkeypatch.setattr(worker_module, "perf_counter", lambda: sum(rows))
    monkeypatch.setattr(server.worker, "submit", marked)

    def cost():
        texts = contents(server.call(CHAT, short)[1])
        return marks[-1] - marks[0], texts

    alone, before = cost(), len(rows)
    with closing(server.send(CHAT, long)):
        wait_until(lambda: len(rows) > before + 10)
        beside = cost()
        assert not server.worker.running[0].is_over
    return alone, beside


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)
