"""Which trigger controllers a server runs, and what becomes of types that are installed or not."""

import json
import os
import re
import signal
import sys
import time

import pytest

from api_support import refused, write
from harness import BINARY, Server, is_alive, wait_until

# A controller that is a member of /v1/sync. Files beside it say how it is to misbehave.
PROGRAM = f"""#!{sys.executable} -S
import json, os, signal, socket, sys

def ask(method, path, body=""):
    line = socket.socket(socket.AF_UNIX)
    line.connect(os.environ["KAON_URL"].removeprefix("unix:"))
    line.sendall(
        f"{{method}} {{path}} HTTP/1.1\\r\\nHost: kaon\\r\\nContent-Length: {{len(body)}}\\r\\n"
        f"Authorization: Bearer {{os.environ['KAON_TOKEN']}}\\r\\n\\r\\n{{body}}".encode()
    )
    return line, line.recv(4096).split()[1]

def note(text):
    with open(sys.argv[0] + ".log", "a") as log:
        print(text, file=log)

def stop(*_):
    note("stop " + ask("GET", "/v1/objects?kinds=triggers")[1].decode())
    if not os.path.exists(sys.argv[0] + ".stubborn"):
        os._exit(0)

if os.path.exists(sys.argv[0] + ".fail"):
    note("fail")
    sys.exit(3)
signal.signal(signal.SIGTERM, stop)
member = os.environ["KAON_MEMBER"]
watch, status = ask("GET", f"/v1/objects?kinds=triggers&watch=true&member={{member}}")
if not os.path.exists(sys.argv[0] + ".stubborn"):
    ask("POST", f"/v1/members/{{member}}/ack", json.dumps({{"sync": 10**9}}))
note("start " + status.decode())
while True:
    signal.pause()
"""


class Installation:
    """A server with two more types: `own` has topics of its own, and `plain` has none."""

    def __init__(self):
        self.server = Server()
        self.folder = self.server.copy_programs()
        for name in "own", "plain", "queue":
            spec = {"guarantees": ["at-least-once"], "ownTopics": name == "own"}
            described = {"apiVersion": "kaon/v1", "kind": "TriggerType", "spec": spec}
            self.file(name, ".yaml").write_text(
                json.dumps(described | {"metadata": {"name": name}})
            )
            self.file(name).write_text(PROGRAM)
            self.file(name).chmod(0o755)

    def file(self, name, suffix=""):
        return self.folder / f"kaon-trigger-{name}{suffix}"

    def notes(self, name):
        log = self.file(name, ".log")
        return log.read_text().splitlines() if log.exists() else []

    def running(self):
        roles = self.server.roles().values()
        return {role.removeprefix("trigger-") for role in roles if role.startswith("trigger-")}

    def add(self, name, type_name, space="default"):
        body = {"spec": {"type": type_name, "functions": ["f"]}}
        return write(self.server, "PUT", f"/v1/namespaces/{space}/triggers/{name}", body)

    def staff(self, type_name):
        """Makes a trigger, and returns the pid of its controller once that has started."""
        self.add(type_name, type_name)
        wait_until(lambda: "start 200" in self.notes(type_name), what="the controller")
        return self.server.role_pid(f"trigger-{type_name}")

    def restart(self):
        self.server.stop()
        self.server.start()


@pytest.fixture
def site():
    made = Installation()
    try:
        made.server.start()
        yield made
    finally:
        print(made.server.log())
        made.server.close()


def test_the_main_program_links_no_brokers_library():
    names = set(re.findall(rb"lib[\w+-]+(?=\.so\.\d)", BINARY.read_bytes()))
    assert b"libuv" in names
    assert not [name for name in names if re.search(b"kafka|nats|redis|rabbitmq|mosquitto", name)]


def test_a_controller_runs_only_while_its_type_has_triggers(site):
    server = site.server
    server.cli("trigger", "set", "web", "--function", "f", "path=/web")
    write(server, "PUT", "triggertypes/remote", {"spec": {"ownTopics": True}})
    site.add("served-elsewhere", "remote")
    pid = site.staff("own")
    site.add("second", "own", "shop")
    assert site.running() == {"own"}

    write(server, "DELETE", "triggers/own")
    site.staff("plain")
    wait_until(lambda: site.running() == {"own", "plain", "queue"})
    write(server, "DELETE", "triggers/plain")
    wait_until(lambda: site.running() == {"own"})
    assert server.role_pid("trigger-own") == pid

    write(server, "DELETE", "/v1/namespaces/shop/triggers/second")
    wait_until(lambda: not site.running())
    assert site.notes("own") == ["start 200", "stop 200"]


def test_a_queued_async_call_is_staffed_even_after_a_restart(site):
    name = site.server.deploy("def handler(event, context): pass", route=False)
    reply = site.server.api("POST", f"functions/{name}/invoke", headers={"Prefer": "respond-async"})
    assert reply.status == 202
    wait_until(lambda: site.notes("queue") == ["start 200"])
    site.restart()
    wait_until(lambda: site.notes("queue") == ["start 200", "stop 200", "start 200"])
    assert site.running() == {"queue"}


def test_a_controller_is_restarted_and_outlasts_the_api_server(site):
    server = site.server
    site.staff("own")
    server.kill_role("trigger-own")
    wait_until(lambda: site.notes("own") == ["start 200"] * 2)
    pid = server.role_pid("trigger-own")

    server.kill_role("controller")
    site.staff("plain")
    assert server.role_pid("trigger-own") == pid
    assert site.notes("own") == ["start 200"] * 2


def test_controllers_stop_first_start_again_and_die_with_the_supervisor(site):
    site.staff("own")
    site.restart()
    wait_until(lambda: site.notes("own") == ["start 200", "stop 200", "start 200"])

    pid = site.server.role_pid("trigger-own")
    site.server.kill()
    wait_until(lambda: not is_alive(pid))


def test_a_controller_that_keeps_failing_backs_off_and_harms_nothing(site):
    site.server.may_crash.add("trigger-own")
    site.file("own", ".fail").touch()
    began = time.monotonic()
    site.add("own", "own")
    wait_until(lambda: len(site.notes("own")) >= 7)
    assert time.monotonic() - began > 0.02 + 0.04 + 0.08 + 0.16 + 0.32
    assert "the trigger-own exited with status 3" in site.server.log()
    assert site.server.api("POST", "/v1/sync").status == 204

    site.file("own", ".fail").unlink()
    wait_until(lambda: "start 200" in site.notes("own"))


def test_sync_does_not_wait_for_a_controller_that_is_being_stopped(site):
    site.file("own", ".stubborn").touch()
    pid = site.staff("own")
    write(site.server, "DELETE", "triggers/own")
    wait_until(lambda: "stop 200" in site.notes("own"))

    assert site.server.api("POST", "/v1/sync").status == 204
    assert is_alive(pid)
    wait_until(lambda: not is_alive(pid), what="SIGKILL")


def test_a_trigger_that_goes_with_its_function_frees_its_type(site):
    server = site.server
    write(server, "PUT", "triggertypes/remote", {"spec": {"ownTopics": True}})
    name = server.deploy("def handler(event, context): pass", route=False)
    metadata = {"annotations": {"kaon/route-of": name}}
    spec = {"type": "remote", "functions": [name]}
    write(server, "PUT", "triggers/companion", {"metadata": metadata, "spec": spec})
    write(server, "DELETE", f"functions/{name}")
    write(server, "DELETE", "triggertypes/remote")


def test_installed_types_follow_their_files(site):
    server = site.server
    write(server, "PUT", "triggertypes/remote", {"spec": {"summary": "Someone else's"}})
    write(server, "PATCH", "triggertypes/queue", {"spec": {"summary": "Changed"}})
    refused(server.api("DELETE", "triggertypes/plain"), 409, "installed with the server")
    site.add("orphan", "own", "shop")
    orphan = "/v1/namespaces/shop/triggers/orphan"
    write(server, "PATCH", orphan + "/status", {"status": {"connection": {"state": "connected"}}})

    server.stop()
    for name in "own", "plain":
        site.file(name).unlink()
        site.file(name, ".yaml").unlink()
    site.file("broken", ".yaml").write_text("kind: Function")
    server.start()

    assert "the trigger type broken is not installed" in server.log()
    assert "summary" not in server.read("triggertypes/queue")["spec"]
    assert server.read("triggertypes/remote")["status"] == {}
    assert server.api("GET", "triggertypes/plain").status == 404
    assert server.read("triggertypes/own")["status"] == {"installed": False}
    connection = server.read(orphan)["status"]["connection"]
    assert connection["state"] == "disconnected"
    assert "no longer installed" in connection["message"]
    new = {"spec": {"type": "own", "functions": ["f"]}}
    refused(server.api("PUT", "triggers/new", new), 422, "no longer installed")

    write(server, "PATCH", orphan, {"spec": {"paused": True}})
    write(server, "DELETE", orphan)
    site.restart()
    assert server.api("GET", "triggertypes/own").status == 404


def test_an_installed_server_finds_its_types_and_programs(site):
    server = site.server
    server.stop()
    prefix = server.home / "prefix"
    (prefix / "lib").mkdir(parents=True)
    (prefix / "bin").mkdir()
    site.folder = site.folder.rename(prefix / "lib/kaon")
    server.binary = (site.folder / "kaon").rename(prefix / "bin/kaon")
    server.start()

    assert server.read("triggertypes/http")["status"] == {"installed": True}
    os.kill(site.staff("own"), signal.SIGKILL)
    wait_until(lambda: site.notes("own") == ["start 200"] * 2)
