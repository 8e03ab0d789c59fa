"""A router as it runs in a pod. The tests stand in for the executor and for functions' pods, so
that they can force what a real cluster does only by chance."""

import json
import os
import signal
import socket
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from controllers import Controller, new_host
from harness import BINARY, SANITIZER_REPORT, request, scaled, unique, wait_until
from metrics_support import Scrape, scrape
from wire import Wire, assert_problem, head

OK = b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok"


def refusal(reason):
    return f"HTTP/1.1 503 No\r\nkaon-refused: {reason}\r\ncontent-length: 0\r\n\r\n".encode()


class Peer:
    """Listens, and talks to the last who has connected."""

    def __init__(self, stack):
        self.stack = stack
        self.listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.listener.settimeout(scaled(20))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"

    def accept(self):
        """Gives the head of the request."""
        self.socket = self.stack.enter_context(self.listener.accept()[0])
        self.socket.settimeout(scaled(20))
        self.input = self.stack.enter_context(self.socket.makefile("rb"))
        return b"".join(iter(self.input.readline, b"\r\n")).decode()

    def answer(self, reply):
        asked = self.accept()
        self.socket.sendall(reply)
        return asked


class Executor(Peer):
    def lead(self, controller):
        self.lease = {"holder": unique("executor"), "address": self.address, "ttlMs": 600_000}
        assert controller.as_role("PUT", "/v1/leases/executor", self.lease).status == 200
        self.answer(b"HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: link\r\n\r\n")
        return self.hear("hello")

    def resign(self, controller):
        controller.as_role("DELETE", f"/v1/leases/executor?holder={self.lease['holder']}")

    def hear(self, kind):
        return next(m for m in map(json.loads, self.input) if m["type"] == kind)

    def say(self, kind, **fields):
        self.socket.sendall(json.dumps({"type": kind, **fields}).encode() + b"\n")


class Scene:
    """One router, with a route to one function."""

    def __init__(self, stack, home):
        self.stack = stack
        self.controller = Controller(home, "sqlite:store.db", "sqlite:queue.db")
        stack.callback(self.controller.end)
        self.controller.await_ready()
        self.target = self._deploy()

        host = new_host()
        self.listen, self.probes = f"{host}:8080", f"{host}:8099"
        self.log = home / "router.log"
        keys = home / "router-keys"
        keys.mkdir()
        subprocess.run([BINARY, "role-keys", "router", home / "secrets", keys], check=True)
        command = [BINARY, "role", "router", "--cluster", "--secrets", keys]
        pod = {"KAON_POD_NAME": "router-a", "KAON_POD_IP": host, "KAON_POD_METRICS": "true"}
        self.router = subprocess.Popen(
            [*command, "--controller", self.controller.api_address],
            env=os.environ | pod,
            stderr=stack.enter_context(self.log.open("wb")),
        )
        stack.callback(self.router.wait)
        stack.callback(self.router.kill)
        self.executor = Executor(stack)
        self.executor.lead(self.controller)
        wait_until(lambda: request(self.probes, "GET", "/readyz").status == 200, what="the router")
        self.callers = stack.enter_context(ThreadPoolExecutor())

    def _deploy(self):
        space = "/v1/namespaces/default"
        spec = {"runtime": "python", "source": {"inline": "def handler(e, c): pass"}}
        made = self.controller.api("PUT", f"{space}/functions/f", {"spec": spec}).json()
        route = {"type": "http", "config": {"path": "/f"}, "functions": ["f"]}
        assert self.controller.api("PUT", f"{space}/triggers/f", {"spec": route}).status == 201
        uid = made["metadata"]["uid"]
        ready = {"metadata": {"uid": uid}, "status": {"readyRevision": 1}}
        assert self.controller.as_role("PATCH", f"{space}/functions/f/status", ready).status == 200
        return f"{uid}@1"

    def lend(self, address, instance):
        loan = {"target": self.target, "instance": instance, "address": address, "slots": 1}
        self.executor.say("lend", **loan, timeoutMs=60_000, **{"pass": f"{instance}:secret"})

    def pod(self, instance):
        pod = Peer(self.stack)
        self.lend(pod.address, instance)
        return pod

    def call(self, body=None, headers=None):
        method = "POST" if body else "GET"
        return self.callers.submit(request, self.listen, method, "/f", body, headers)


@pytest.fixture
def scene(tmp_path):
    with ExitStack() as stack:
        made = Scene(stack, tmp_path)
        yield made
    assert not SANITIZER_REPORT.search(made.log.read_text()), made.log.read_text()


def test_a_pod_is_shown_the_pass_of_the_loan_and_never_a_callers(scene):
    call = scene.call(headers={"Kaon-Pass": "0:forged"})
    asked = scene.pod("1").answer(OK)

    assert call.result().text == "ok"
    assert [line for line in asked.splitlines() if "pass" in line] == ["kaon-pass: 1:secret"]


def test_a_call_outlasts_more_refusals_than_it_has_attempts(scene):
    call = scene.call("some text")
    for number, reason in enumerate(["leaving", "gone", "pass"] * 4):
        scene.pod(str(number)).answer(refusal(reason))
        assert scene.executor.hear("fault")["instance"] == str(number)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for number in range(12, 24):
            scene.lend(f"127.0.0.1:{closed.getsockname()[1]}", str(number))
            assert scene.executor.hear("fault")["instance"] == str(number)

    last = scene.pod("last")
    last.answer(OK)
    assert last.input.read(9) == b"some text"
    assert call.result().text == "ok"


def test_a_busy_instance_gets_a_moment_before_it_is_given_up(scene):
    call = scene.call()
    pod = scene.pod("1")
    pod.answer(refusal("busy"))
    pod.answer(OK.replace(b"\r\n\r\n", b"\r\nconnection: close\r\n\r\n"))
    assert call.result().text == "ok"

    call = scene.call()
    for _ in range(5):
        pod.answer(refusal("busy"))
    assert scene.executor.hear("fault")["instance"] == "1"
    scene.pod("2").answer(OK)
    assert call.result().text == "ok"


def test_a_streamed_body_is_not_spent_on_a_pod_that_refuses(scene):
    body = os.urandom(1 << 20)
    call = scene.call(body)
    leaving = scene.pod("1")
    assert "expect: 100-continue" in leaving.answer(refusal("leaving"))
    assert leaving.input.read() == b""

    willing = scene.pod("2")
    willing.answer(b"HTTP/1.1 100 Continue\r\n\r\n")
    assert willing.input.read(len(body)) == body
    willing.socket.sendall(OK)
    assert call.result().text == "ok"


def test_a_streamed_body_stays_whole_if_a_pod_asks_for_it_and_then_is_busy(scene):
    chunks = b"4\r\nbody\r\n0\r\n\r\n"
    caller = Wire(scene, head("POST", "/f", "Transfer-Encoding: chunked"))
    scene.stack.callback(caller.close)
    pod = scene.pod("1")
    pod.answer(b"HTTP/1.1 100 Continue\r\n\r\n" + refusal("busy"))
    assert pod.input.read() == b""
    caller.send(chunks)

    pod.answer(b"HTTP/1.1 100 Continue\r\n\r\n")
    assert b"".join(iter(pod.input.readline, b"0\r\n")) == b"4\r\nbody\r\n"


def test_a_reply_at_the_limits_has_room_for_what_the_gate_adds(scene):
    call = scene.call()
    added = b"date: today\r\n" * 200 + b"keep-alive: " + b"x" * 65536 + b"\r\n"
    scene.pod("1").answer(OK.replace(b"content-length", added + b"content-length"))
    assert call.result().text == "ok"


def test_a_call_that_a_pod_may_have_seen_is_not_sent_again(scene):
    call = scene.call()
    pod = scene.pod("1")
    pod.accept()
    scene.pod("2")
    pod.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    pod.input.close()
    pod.socket.close()

    assert_problem(call.result(), 502, "crashed")


def test_a_call_to_a_pod_that_vanished_before_it_connected_goes_elsewhere(scene):
    # Once its queue is full, a listener is as silent as an address that nobody has.
    with socket.create_server(("127.0.0.1", 0), backlog=0) as silent:
        scene.stack.enter_context(socket.create_connection(silent.getsockname()))
        scene.lend(f"127.0.0.1:{silent.getsockname()[1]}", "1")
        call = scene.call()
        while not scene.executor.hear("load")["active"]:
            pass
        scene.executor.say("gone", instance="1", reason="crashed")
        scene.pod("2").answer(OK)
        assert call.result().text == "ok"


def test_it_tells_a_new_leader_what_it_holds_though_the_old_link_is_open(scene):
    call = scene.call()
    scene.pod("1").answer(OK)
    call.result()

    scene.executor.resign(scene.controller)
    assert Executor(scene.stack).lead(scene.controller)["holds"] == [{"instance": "1", "slots": 1}]


def is_refused(address):
    host, port = address.split(":")
    with suppress(ConnectionRefusedError), socket.create_connection((host, int(port))):
        return False
    return True


def test_sigterm_turns_clients_away_gently_and_waits_for_running_calls(scene):
    long_call, pod = scene.call(), scene.pod("1")
    pod.accept()

    with Wire(scene) as idle, Wire(scene) as busy:
        scene.router.send_signal(signal.SIGTERM)

        def told_to_close():
            busy.send(head("GET", "/nothing"))
            return busy.reply().headers["Connection"] == "close"

        wait_until(told_to_close)
        wait_until(lambda: is_refused(scene.listen))
        assert idle.rest() == b""

    assert scene.router.poll() is None
    pod.socket.sendall(OK)
    assert long_call.result().text == "ok"
    scene.executor.hear("goodbye")
    assert scene.router.wait(scaled(20)) == 0


def test_its_calls_are_counted_at_its_own_port_and_at_the_controllers(scene):
    call = scene.call()
    scene.pod("1").answer(OK)
    assert call.result().status == 200

    def counted(found):
        return found.by("process", "calls_total", function="f") == {"router-a": 1}

    wait_until(lambda: counted(Scrape(request(scene.probes, "GET", "/metrics"))))
    wait_until(lambda: counted(scrape(scene.controller)))
    assert scrape(scene.controller).by("role", "up") == {"controller": 1, "router": 1}
