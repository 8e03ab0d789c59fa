"""For tests of triggers: a function that the test itself answers for, and a handle on a trigger.

conftest.py makes them with the fixture `workbench`.
"""

import base64
import json
import os
import signal
import socketserver
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

from harness import BINARY, SANITIZER_REPORT, scaled, unique, wait_until

RECORDER = """
    import base64, json, os, socket, threading

    local = threading.local()

    def handler(event, context):
        if not hasattr(local, "sink"):
            address = (os.environ["SINK_HOST"], int(os.environ["SINK_PORT"]))
            local.sink = socket.create_connection(address).makefile("rw")
        fields = ("id", "source", "type", "subject", "topic", "key", "attempt")
        call = {name: getattr(event, name) for name in fields}
        call.update(headers=dict(event.headers), body=base64.b64encode(event.body).decode())
        print(json.dumps(call), file=local.sink, flush=True)
        return context.response(*json.loads(local.sink.readline()))
"""


@dataclass
class Call:
    id: str
    source: str
    type: str
    subject: str
    topic: str
    key: str
    attempt: int
    headers: dict
    body: bytes
    began: float = field(default_factory=time.monotonic)
    ended: float | None = None

    @property
    def number(self):
        return int(self.body)


@dataclass
class Answer:
    body: str = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


def numbered(numbers):
    """Bodies for Call.number to read."""
    return [b"%d" % number for number in numbers]


class _Instance(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(ConnectionError):
            for line in self.rfile:
                if line.endswith(b"\n"):
                    self.wfile.write(self.server.take_call(json.loads(line)))


class Recorder(socketserver.ThreadingTCPServer):
    """The sink of one deployed function, which reports each call here and waits for its Answer.

    answer(call) runs on a thread for each instance, and may block. None stands for an empty 200.
    """

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, answer=None, host="127.0.0.1"):
        super().__init__((host, 0), _Instance)
        self.name = unique()
        self.answer = answer or (lambda call: None)
        self.calls = []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def take_call(self, report):
        call = Call(**{**report, "body": base64.b64decode(report["body"])})
        self.calls.append(call)
        answer = self.answer(call) or Answer()
        call.ended = time.monotonic()
        return json.dumps([answer.body, answer.status, answer.headers]).encode() + b"\n"

    def bodies(self):
        return [call.body for call in self.calls]

    def numbers(self):
        return [call.number for call in self.calls]

    def wait_for(self, count, timeout=30):
        """Waits until that many calls have begun, and gives all so far."""
        wait_until(lambda: len(self.calls) >= count, timeout, f"{count} calls of {self.name}")
        return list(self.calls)

    def wait_for_numbers(self, numbers, timeout=30):
        wanted = set(numbers)
        wait_until(lambda: wanted <= set(self.numbers()), timeout, f"{numbers} at {self.name}")

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Trigger:
    def __init__(self, server, name):
        self.server, self.name, self.path = server, name, f"triggers/{name}"

    def status(self):
        return self.server.read(self.path).get("status", {})

    def patch(self, **spec):
        reply = self.server.api("PATCH", self.path, {"spec": spec})
        assert reply.status == 200, reply

    def wait_for_state(self, state, timeout=30, saying=""):
        """Waits for status.connection to be so for the present spec, and gives its message."""
        seen = {}

        def is_reached():
            trigger = self.server.read(self.path)
            seen.update(trigger.get("status", {}))
            connection = seen.get("connection", {})
            return (
                seen.get("observedGeneration") == trigger["metadata"]["generation"]
                and connection.get("state") == state
                and saying in connection.get("message", "")
            )

        try:
            wait_until(is_reached, timeout)
        except AssertionError:
            raise AssertionError(f"{self.name} is not {state} {saying}: {seen}") from None
        return seen["connection"].get("message", "")

    def wait_for_lag(self, lag, timeout=30):
        wait_until(lambda: self.status().get("lag") == lag, timeout, f"a lag of {lag}")

    def wait_for_error(self, timeout=30, saying=""):
        """Gives the message of status.lastError, once there is one that says so."""

        def shown():
            message = self.status().get("lastError", {}).get("message", "")
            return saying in message and message

        return wait_until(shown, timeout, f"an error {saying}")

    def history(self):
        return self.server.read(f"{self.path}/history?limit=1000")["items"]

    def dead_letters(self):
        return self.server.read(f"dead-letters?trigger={self.name}")["items"]

    def delete(self):
        assert self.server.api("DELETE", self.path).status in (200, 204, 404)


@contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


@contextmanager
def second_controller(server, kind):
    """Runs another controller of that type by hand, which must end cleanly."""
    env = {**server.env, "KAON_URL": f"http://{server.api_address}", "KAON_TOKEN": server.token}
    program = BINARY.with_name(f"kaon-trigger-{kind}")
    with subprocess.Popen([program], env=env, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()
            log = process.communicate(timeout=scaled(10))[1]
    assert process.returncode == 0 and not SANITIZER_REPORT.search(log), log


class Workbench(ExitStack):
    """Makes one test's functions, secrets and triggers on a server, and removes them after it."""

    def __init__(self, server):
        super().__init__()
        self.server = server

    def function(self, answer=None, *flags):
        """Deploys a Recorder, with any flags of `kaon deploy`."""
        recorder = self.enter_context(Recorder(answer, self.server.host))
        host, port = recorder.server_address
        sink = ("--env", f"SINK_HOST={host}", "--env", f"SINK_PORT={port}")
        self.server.deploy(RECORDER, *sink, *flags, name=recorder.name, route=False)
        self.callback(lambda: self.server.api("DELETE", f"functions/{recorder.name}"))
        return recorder

    def secret(self, values):
        name = unique("secret")
        self.server.cli("secret", "set", name, *(f"{key}={text}" for key, text in values.items()))
        return name

    def trigger(self, kind, config, *functions, secret=None, state="connected", **delivery):
        """Creates one from KEY=VALUE words, Recorders and spec.delivery, and waits for state."""
        spec = {"type": kind, "config": self._typed(kind, config), "delivery": delivery}
        spec["functions"] = [function.name for function in functions]
        if secret:
            spec["secret"] = self.secret(secret)
        trigger = Trigger(self.server, unique("trigger"))
        document = {"apiVersion": "kaon/v1", "kind": "Trigger", "metadata": {"name": trigger.name}}
        reply = self.server.api("POST", "triggers", {**document, "spec": spec})
        assert reply.status == 201, reply
        self.callback(trigger.delete)
        if state:
            trigger.wait_for_state(state)
        return trigger

    def _typed(self, kind, words):
        readers = {"integer": int, "boolean": json.loads, "list": lambda text: text.split(",")}
        fields = self.server.read(f"triggertypes/{kind}")["spec"]["config"]
        reader_of = {field["name"]: readers.get(field.get("type"), str) for field in fields}
        pairs = (word.split("=", 1) for word in words)
        return {key: reader_of[key](text) for key, text in pairs}
