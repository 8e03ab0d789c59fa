"""The platform's own log: as JSON, and with a line for each request."""

import json
import socket
import subprocess
from contextlib import closing
from datetime import datetime

import pytest

from harness import BINARY, Server, request, wait_until

FUNCTION = """
    def handler(event, context):
        if "raise" in event.query:
            raise ValueError("as asked")
        return context.call(context.function_name, "") if "call" in event.query else "hello"
"""


@pytest.fixture(scope="module")
def server():
    with closing(Server(args=["--log-format", "json", "--access-log"])) as server:
        yield server.start()


def records(server):
    return [json.loads(line) for line in server.log().rpartition("\n")[0].splitlines()]


def find(server, **fields):
    def look():
        return [record for record in records(server) if fields.items() <= record.items()]

    return wait_until(look, what=f"a line with {fields}")[0]


def line_of(server, reply):
    return find(server, requestId=reply.headers["Kaon-Request-Id"])


def test_each_request_has_a_line(server):
    name = server.deploy(FUNCTION)
    reply = server.post(f"/{name}/a%20b?key=hidden", "abc", headers={"User-Agent": 'a "b" \xff'})
    line = line_of(server, reply)
    assert datetime.fromisoformat(line.pop("time")).tzinfo
    assert line.pop("durationMs") > 0
    assert line.pop("start", None) == reply.headers["Kaon-Start"]
    assert line == {
        "level": "info",
        "role": "router-0",
        "message": "request",
        "listener": "public",
        "client": "127.0.0.1",
        "method": "POST",
        "host": server.listen,
        "path": f"/{name}/a%20b",
        "protocol": "HTTP/1.1",
        "status": 200,
        "received": 3,
        "sent": 5,
        "requestId": reply.headers["Kaon-Request-Id"],
        "namespace": "default",
        "function": name,
        "trigger": name,
        "userAgent": 'a "b" \ufffd',
    }

    failed = line_of(server, server.get(f"/{name}?raise=1"))
    assert (failed["status"], failed["error"]) == (500, "handler")
    assert line_of(server, server.api("GET", f"functions/{name}/invoke"))["listener"] == "invoke"
    assert server.get(f"/{name}?call=1").text == "hello"
    find(server, listener="call", function=name, caller=name)
    assert "hidden" not in server.log()
    assert server.token not in server.log()


def test_so_has_each_refusal(server):
    lost = line_of(server, server.get("/" + "x" * 4000))
    assert (lost["status"], lost["error"], len(lost["path"])) == (404, "not-found", 512)

    assert request(server.api_address, "GET", "/v1/node").status == 401
    find(server, role="controller", listener="api", client="127.0.0.1", status=401)
    assert server.api("GET", "/v1/nothing").status == 404
    assert find(server, listener="api", path="/v1/nothing")["user"] == "admin.token"

    host, port = server.listen.split(":")
    with socket.create_connection((host, int(port))) as connection:
        connection.sendall(b"no request at all\r\n\r\n")
        assert find(server, listener="public", status=400)["client"] == "127.0.0.1"


def test_every_process_writes_json(server):
    """A trigger controller is a program of its own, and warns of a broker that is not there."""
    assert find(server, role="kaon", level="info")["message"].startswith("serving functions")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        config = {"server": f"127.0.0.1:{deaf.getsockname()[1]}", "topic": "orders"}
        spec = {"type": "redis", "config": config, "functions": ["later"]}
        trigger = {"apiVersion": "kaon/v1", "kind": "Trigger", "metadata": {"name": "lost"}}
        assert server.api("POST", "triggers", {**trigger, "spec": spec}).status == 201
        assert "default/lost" in find(server, role="trigger-redis", level="warning")["message"]
        server.api("DELETE", "triggers/lost")


def test_so_does_a_server_that_cannot_start(server):
    record = json.loads(server.cli("serve", "--log-format", "json", check=False).stderr)
    assert record["level"] == "error"
    assert "already using the data folder" in record["message"]
    assert server.cli("serve", "--log-format", "xml", check=False).returncode == 2


def test_so_does_a_pods_gate():
    command = [BINARY.with_name("kaon-pod"), "gate"]
    variables = {"KAON_LOG_FORMAT": "json"}
    result = subprocess.run(command, env=variables, capture_output=True, timeout=60, check=False)
    record = json.loads(result.stderr)
    assert (record["role"], record["level"]) == ("gate", "error")
