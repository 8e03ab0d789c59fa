"""Moving a running server to a new release with SIGHUP, and draining it with SIGTERM."""

import json
import os
import pty
import re
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from harness import BINARY, Server, connect, descendants, is_alive, scaled, wait_until
from machine import USERS, cgroup_folders, user_id
from trigger_support import Answer, Workbench

# Each process that serves it has a name of its own.
WHO = """
    import functools, os

    @functools.cache
    def name():
        return os.urandom(8).hex()

    def handler(event, context):
        return name()
"""
ONE_INSTANCE = ("--min", 1, "--max", 1)

# Waits for a word from the test, and then calls another function.
PATIENT = """
    import socket

    def handler(event, context):
        with socket.create_connection(("127.0.0.1", int(event.query["port"]))) as line:
            line.recv(1)
        return context.call(event.query["then"], "")
"""

PROGRAMS = ("kaon", "kaon-supervisor", "kaon-trigger-queue")
VERDICT = re.compile(r"(?:cannot upgrade|upgraded to|back at).*")


@contextmanager
def installed_server(settings=None, user=None):
    server = Server(settings, user=user)
    try:
        if user is None:
            server.copy_programs()
        yield server.start()
    finally:
        print(server.log())
        server.close()


def install(server, name, content=None):
    """Puts a new file in a program's place, as package managers do."""
    new = server.binary.with_name(f"{name}.new")
    if content is None:
        # If we wrote it, a child that another thread forks could keep it too busy to be run.
        subprocess.run(["cp", BINARY.with_name(name), new], check=True)
    else:
        new.write_bytes(content)
    new.chmod(0o755)
    new.rename(server.binary.with_name(name))


def upgrade(server):
    """Returns the line in which the server says how it went."""
    already_logged = len(server.log())
    server.send(signal.SIGHUP)
    return wait_until(lambda: VERDICT.search(server.log(), already_logged), 60, "a verdict")[0]


def runs_installed_file(pid):
    try:
        return not os.readlink(f"/proc/{pid}/exe").endswith(" (deleted)")
    except FileNotFoundError:
        return False


def await_new_release(server):
    def is_all_new():
        return all(map(runs_installed_file, [server.pid, *server.roles()]))

    wait_until(is_all_new, 30, "the old release's processes to end")


def ask(connection, method, path, body=None, headers=None):
    """Python's client never tries again, so a connection that was closed under it shows."""
    connection.request(method, path, body, headers or {})
    response = connection.getresponse()
    text = response.read().decode()
    assert response.status < 300, text
    return text


class Traffic:
    """Repeats each action on a thread of its own, with a number that counts up."""

    def __init__(self, *actions):
        self.counts = [0] * len(actions)
        self.is_over = threading.Event()
        self.pool = ThreadPoolExecutor(len(actions))
        self.loops = [self.pool.submit(self._repeat, *pair) for pair in enumerate(actions)]

    def _repeat(self, index, action):
        deadline = time.monotonic() + scaled(200)
        while not self.is_over.wait(0.01) and time.monotonic() < deadline:
            action(self.counts[index])
            self.counts[index] += 1

    def await_progress(self):
        before = list(self.counts)

        def has_each_gone_on():
            for loop in self.loops:
                assert not loop.done(), loop.result()
            return all(now > then for now, then in zip(self.counts, before, strict=True))

        wait_until(has_each_gone_on, 60, "every kind of traffic to go on")

    def close(self):
        self.is_over.set()
        self.pool.shutdown()
        for loop in self.loops:
            loop.result()


@contextmanager
def long_call(send, then):
    """Has send(query) start a call of PATIENT. Yields a function that ends it with its reply."""
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        listener.settimeout(scaled(30))
        reply = pool.submit(send, f"port={listener.getsockname()[1]}&then={then}")
        with listener.accept()[0] as line:

            def finish():
                line.close()
                return reply.result()

            yield finish


def config(number):
    metadata = {"name": f"note-{number}"}
    return {"apiVersion": "kaon/v1", "kind": "Config", "metadata": metadata, "spec": {"data": {}}}


@pytest.mark.sandbox
@pytest.mark.parametrize("user", USERS, ids=user_id)
def test_f30_no_call_fails_or_hangs_across_upgrades(user):
    with installed_server({"routers": 2}, user) as server, Workbench(server) as workbench:
        warm, never_called = server.deploy(WHO, *ONE_INSTANCE), server.deploy(WHO)
        patient = server.deploy(PATIENT, "--timeout", "10m")
        sink = workbench.function()
        workbench.trigger("queue", ["topic=news"], sink)
        instance = server.get(f"/{warm}").text
        stored = server.read(f"functions/{warm}")

        bearer = {"Authorization": f"Bearer {server.token}", "Content-Type": "application/json"}
        space = "/v1/namespaces/default"
        busy, idle, api, idle_api = (
            workbench.enter_context(closing(connect(address)))
            for address in [server.listen] * 2 + [server.api_address] * 2
        )
        ask(idle, "GET", f"/{warm}")
        ask(idle_api, "GET", f"{space}/functions", headers=bearer)

        def publish(number):
            assert server.api("POST", "topics/news/events", str(number)).status == 202

        def write(number):
            ask(api, "POST", f"{space}/configs", json.dumps(config(number)), bearer)

        def call_on_kept_connection(_):
            assert ask(busy, "POST", f"/{warm}", "x") == instance

        def call_on_fresh_connection(_):
            assert server.get(f"/{warm}").text == instance

        def deploy_and_start_cold(_):
            name = server.deploy(WHO)
            assert server.get(f"/{name}").status == 200
            assert server.api("DELETE", f"functions/{name}").status < 300

        def by_route(query):
            return server.get(f"/{patient}?{query}", timeout=200)

        def by_api(query):
            return server.api("GET", f"functions/{patient}/invoke?{query}", timeout=200)

        traffic = Traffic(
            publish, write, call_on_kept_connection, call_on_fresh_connection, deploy_and_start_cold
        )
        with closing(traffic), long_call(by_route, warm) as one, long_call(by_api, warm) as other:
            for round_number in range(2):
                traffic.await_progress()
                for name in PROGRAMS:
                    install(server, name)
                assert upgrade(server).startswith("upgraded to")
                if round_number == 0:
                    assert ask(idle, "GET", f"/{warm}") == instance
                    ask(idle_api, "POST", f"{space}/configs", json.dumps(config("late")), bearer)
            traffic.await_progress()
            assert [one().text, other().text] == [instance, instance]

        published, written = traffic.counts[:2]
        sink.wait_for_numbers(range(published))
        assert sorted(sink.numbers()) == list(range(published))
        notes = {note["metadata"]["name"] for note in server.read("configs?limit=5000")["items"]}
        assert notes == {f"note-{number}" for number in [*range(written), "late"]}
        assert server.read(f"functions/{warm}") == stored
        assert server.get(f"/{never_called}").status == 200

        for connection in (busy, idle, api, idle_api):
            connection.close()
        await_new_release(server)
        roles = ["builder", "controller", "executor", "router-0", "router-1", "trigger-queue"]
        wait_until(lambda: sorted(server.roles().values()) == roles, what="one of each role")
        assert server.get(f"/{warm}").text == instance
        assert "starting it again" not in server.log()

        workbench.close()
        family, folders = descendants(server.pid), cgroup_folders(server)
        server.stop()
        assert not any(map(is_alive, family))
        assert not any(folder.exists() for folder in folders)


def test_a_release_that_cannot_serve_leaves_the_old_one_serving():
    with installed_server({}) as server:
        warm = server.deploy(WHO, *ONE_INSTANCE)
        instance, roles = server.get(f"/{warm}").text, server.roles()
        settings = server.home / "settings.json"

        for name, content, reason in [
            ("kaon", b"no program", "Exec format error"),
            ("kaon", BINARY.read_bytes()[:4096], str(server.binary)),
            ("kaon", b"#!/bin/sh\necho 'libcurl.so.9: not found' >&2; exit 127", "libcurl.so.9"),
            ("kaon", b"#!/bin/sh\n", "giving no answer"),
            ("kaon-supervisor", b"no program", "run kaon-supervisor"),
        ]:
            install(server, name, content)
            verdict = upgrade(server)
            assert verdict.startswith("cannot upgrade")
            assert reason in verdict
            install(server, name)
        for text, reason in [("routerz: 2", "routerz"), ("isolation: none", "needs a restart")]:
            settings.write_text(text)
            assert reason in upgrade(server)
        assert server.roles() == roles

        # A role that dies meanwhile is started from the file that the server runs.
        install(server, "kaon", b"no program")
        server.kill_role("builder")
        install(server, "kaon")

        # Only the controller can tell that this is wrong.
        settings.write_text(json.dumps({"runtimes": {"python": {"concurrency": "many"}}}))
        assert upgrade(server).startswith("back at")
        assert "the controller could not start" in server.log()
        assert server.get(f"/{warm}").text == instance
        assert server.api("POST", "configs", config(1)).status == 201

        settings.write_text("maxBody: 1Ki")
        assert upgrade(server).startswith("upgraded to")
        await_new_release(server)
        assert server.post(f"/{warm}", "x" * 2000).status == 413
        assert server.get(f"/{warm}").text == instance


def is_refused(address):
    try:
        with closing(connect(address)) as connection:
            connection.connect()
    except ConnectionRefusedError:
        return True
    except ConnectionResetError:
        pass
    return False


def test_stopping_finishes_calls_and_deliveries_and_takes_no_more(start_server):
    server = start_server({"drainTimeout": "10m"})
    callee, patient = server.deploy(WHO), server.deploy(PATIENT, "--timeout", "10m")
    may_answer = threading.Event()
    with Workbench(server) as workbench:
        sink = workbench.function(lambda _: may_answer.wait(scaled(60)) and Answer("kept"))
        prefer = {"Prefer": "respond-async"}
        result = server.api("POST", f"functions/{sink.name}/invoke", "", headers=prefer).json()
        sink.wait_for(1)

        with long_call(lambda query: server.get(f"/{patient}?{query}"), callee) as finish:
            server.send(signal.SIGTERM)
            wait_until(lambda: is_refused(server.listen), what="the public port to close")
            may_answer.set()
            wait_until(lambda: "trigger-queue" not in server.roles().values(), what="the trigger")
            assert finish().status == 200
        assert server.process.wait(scaled(30)) == 0

        server.start()
        outcome = server.read(f"results/{result['result']}")
        assert (outcome["response"]["body"], len(sink.calls)) == ("kept", 1)


@pytest.mark.parametrize(("timeout", "signals"), [("100ms", 1), ("10m", 2)])
def test_draining_ends_at_its_timeout_or_at_a_second_signal(start_server, timeout, signals):
    server = start_server({"drainTimeout": timeout})
    patient = server.deploy(PATIENT, "--timeout", "10m")
    with long_call(lambda query: server.get(f"/{patient}?{query}"), patient) as finish:
        for _ in range(signals):
            server.send(signal.SIGTERM)
            wait_until(lambda: is_refused(server.listen), what="the public port to close")
        assert server.process.wait(scaled(30)) == 0
        with pytest.raises(ConnectionError):
            finish()


def test_on_a_terminal_sighup_upgrades_and_a_hang_up_stops(tmp_path):
    screen, device = pty.openpty()
    log = tmp_path / "log"
    command = ["setsid", "--ctty", BINARY, "serve", "--api-only", "--data", "data"]
    command += ["--listen", "127.0.0.1:0", "--api", "127.0.0.1:0", "--settings", "settings.yaml"]
    (tmp_path / "settings.yaml").write_text("")
    with open(screen, "rb") as terminal, log.open("w") as output:
        server = subprocess.Popen(command, stdin=device, stderr=output, cwd=tmp_path)
        os.close(device)
        try:
            wait_until(lambda: "serving" in log.read_text(), 30, "the server")
            server.send_signal(signal.SIGHUP)
            wait_until(lambda: "upgraded to" in log.read_text(), 30, "the upgrade")
            terminal.close()
            assert server.wait(scaled(30)) == 0
        finally:
            server.kill()
            server.wait()
            print(log.read_text())
