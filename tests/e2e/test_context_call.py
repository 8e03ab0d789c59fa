"""The platform's side of context.call. Each language's own tests cover its client."""

import json
import time
from contextlib import closing

import pytest

from harness import connect, request, scaled, unique, wait_until

ECHO = """
    import os, time

    def handler(event, context):
        time.sleep(float(event.query.get("sleep", 0)))
        return {"headers": dict(event.headers), "path": event.path, "pid": os.getpid()}
"""

# Calls the first of the names that it is given, with the rest.
RELAY = """
    def handler(event, context):
        if not event.data:
            return {"caller": context.caller, "headers": dict(event.headers)}
        try:
            return context.call(event.data[0], event.data[1:])
        except Exception as error:
            return {"error": str(error)}
"""

HOG = """
    import socket

    held = []

    def connect(path):
        held.append(socket.socket(socket.AF_UNIX))
        held[-1].connect(path)

    def handler(event, context):
        if event.method == "DELETE":
            return held.clear()
        if event.method == "GET":
            return context.call(event.query["name"])
        for _ in range(1025):
            connect(event.data["socket"])
        return held[-1].recv(1000).decode()
"""


def now_ms():
    return int(time.time() * 1000)


class Caller:
    """A function that has handed out its token, so that a test can write its requests."""

    def __init__(self, server):
        self.server = server
        script = '#!/bin/sh\necho "$KAON_CALL_SOCKET $KAON_CALL_TOKEN"\n'
        self.name = server.deploy(script, "--runtime", "exec", file="main.sh")
        self.inner_socket, self.token = server.get(f"/{self.name}").text.split()

    def call(self, name, rest="", headers=(), namespace="default", token=None, address=None):
        return request(
            address or self.server.calls_address,
            "POST",
            f"/v1/namespaces/{namespace}/functions/{name}/invoke{rest}",
            headers={"authorization": f"Bearer {token or self.token}", **dict(headers)},
        )


@pytest.fixture(scope="module")
def caller(shared_server):
    return Caller(shared_server)


@pytest.fixture(scope="module")
def echo(shared_server):
    return shared_server.deploy(ECHO, "--max", 1, "--timeout", f"{scaled(30):g}s")


def relay(server, name, *onward, headers=()):
    headers = {"content-type": "application/json", **dict(headers)}
    body = "[" + ",".join(f'"{word}"' for word in onward) + "]"
    reply = server.post(f"/{name}", body, headers=headers)
    assert reply.status == 200, reply
    return reply.json()


def outcome(reply):
    return reply.status, reply.headers["Kaon-Error"]


@pytest.mark.sandbox
def test_identity_depth_deadline_and_trace_pass_along_a_chain(server):
    first = server.deploy(RELAY, "--network", "none", "--timeout", "200s")
    second = server.deploy(RELAY, "--timeout", "1h")
    trace = {"traceparent": f"00-{'1' * 32}-{'2' * 16}-01", "tracestate": "shop=1"}

    seen = relay(server, first, second, f"{second}@1", headers=trace)

    assert seen["caller"] == second
    assert seen["headers"]["kaon-depth"] == "2"
    assert now_ms() < int(seen["headers"]["kaon-deadline"]) <= now_ms() + 200_000
    assert trace.items() <= seen["headers"].items()
    assert "authorization" not in seen["headers"]


def test_a_connection_that_shows_a_token_reaches_routes_as_a_public_caller(server, caller, echo):
    route = unique()
    server.cli("trigger", "set", route, "--function", echo, f"prefix=/{route}", "stripPrefix=true")
    with closing(connect(server.calls_address)) as connection:

        def send(method, path, headers=()):
            connection.request(method, path, headers=dict(headers))
            response = connection.getresponse()
            return response.status, json.loads(response.read() or "null")

        assert send("GET", f"/{route}")[0] == 401
        opening = {"authorization": f"Bearer {caller.token}", "kaon-function-prefix": "/by-name"}
        assert send("POST", "/v1/routes", opening) == (204, None)

        for start in (f"/{route}", f"/by-name/{echo}", f"/by-name/default/{echo}"):
            _, seen = send("GET", f"{start}/a?b=1", {"authorization": "own", "kaon-caller": "x"})
            assert (seen["path"], seen["headers"]["kaon-target"]) == ("/a", f"{start}/a?b=1")
            assert seen["headers"]["authorization"] == "own"
            assert not {"kaon-caller", "kaon-routes"} & seen["headers"].keys()
        for path in ("/by-name/absent", f"/by-name{echo}", f"/by-name/other/{echo}"):
            assert send("GET", path)[0] == 404


def test_a_pass_opens_only_the_routes_of_its_own_namespace(server, caller, echo):
    name, namespace = unique(), unique()
    source = server.write({"main.py": "handler = lambda *_: 'private'"})
    server.cli("deploy", source, "--name", name, "--route", f"/{name}", "-n", namespace)

    def status(path, token):
        return request(server.calls_address, "GET", path, headers={"kaon-routes": token}).status

    assert status(f"/{echo}", caller.token) == 200
    assert status(f"/{echo}", caller.token + "0") == 401
    assert status(f"/{name}", caller.token) == 403
    assert status(f"/f/{namespace}/{name}", f"{caller.token} /f") == 404


def test_nobody_else_can_claim_to_be_a_function(server, echo):
    forged = {"Kaon-Caller": "bank", "Kaon_Caller": "bank", "Kaon-Depth": "3", "Kaon-Deadline": "1"}
    for reply in (
        server.get(f"/{echo}", headers=forged),
        server.api("GET", f"functions/{echo}/invoke", headers=forged),
    ):
        seen = reply.json()["headers"]
        assert not {"kaon-caller", "kaon_caller", "kaon-depth"} & seen.keys()
        assert int(seen["kaon-deadline"]) > now_ms()


def test_a_function_cannot_claim_to_be_another_or_a_trigger(caller, echo):
    forged = {"kaon-caller": "bank", "kaon-trigger": "t", "ce-type": "t", "x-forwarded-for": "t"}
    seen = caller.call(echo, "/below", forged).json()
    assert seen["path"] == "/below"
    assert {name: seen["headers"].get(name) for name in forged} == {
        **dict.fromkeys(forged),
        "kaon-caller": caller.name,
    }


def test_a_token_is_good_on_one_socket_and_in_one_namespace(server, caller, echo):
    assert caller.call(echo).status == 200
    assert outcome(caller.call(unique())) == (404, "not-found")
    assert caller.call(echo, namespace="other").status == 403
    for address in server.invoke_address, server.api_address:
        assert caller.call(echo, address=address).status == 401

    renamed = caller.token.replace(caller.name, echo)
    for token in server.token, renamed, caller.token[:-1], caller.token + "0", " ":
        assert caller.call(echo, token=token).status == 401, token


def test_a_token_dies_with_its_function(server, echo):
    caller = Caller(server)
    server.cli("delete", "function", caller.name)
    wait_until(lambda: caller.call(echo).status == 401)
    server.deploy(ECHO, name=caller.name)
    assert caller.call(echo).status == 401


def test_depth_is_limited(caller, echo):
    assert caller.call(echo, headers={"kaon-depth": "15"}).json()["headers"]["kaon-depth"] == "16"
    for depth in "16", str(2**63 - 1):
        assert outcome(caller.call(echo, headers={"kaon-depth": depth})) == (508, "too-deep")
    assert caller.call(echo, headers={"kaon-depth": "16"}).json()["title"] == "Loop Detected"
    for name in "kaon-depth", "kaon-deadline":
        reply = caller.call(echo, headers={name: "-1"})
        assert reply.status == 400 and name in reply.text


def test_a_function_can_call_itself_unless_it_would_wait_for_itself(server):
    name = server.deploy(RELAY, "--max", 1)
    assert "--max" in relay(server, name, name)["error"]
    server.cli("deploy", "--name", name, "--max", 20)
    assert relay(server, name, *[name] * 16)["headers"]["kaon-depth"] == "16"
    assert "16 deep" in relay(server, name, *[name] * 17)["error"]


def test_the_earlier_deadline_counts(caller, echo):
    def deadline_seen(asked):
        seen = caller.call(echo, headers={"kaon-deadline": str(asked)}).json()
        return int(seen["headers"]["kaon-deadline"])

    soon = now_ms() + int(scaled(20_000))
    assert deadline_seen(soon) == soon
    assert deadline_seen(2**63 - 1) <= now_ms() + scaled(30_000)
    assert outcome(caller.call(echo, headers={"kaon-deadline": "1"})) == (504, "timeout")


def test_a_callers_deadline_ends_the_call_but_not_the_instance(caller, echo):
    pid = caller.call(echo).json()["pid"]
    hurried = {"kaon-deadline": str(now_ms() + 400)}
    assert outcome(caller.call(echo, "?sleep=1", hurried)) == (504, "timeout")
    assert caller.call(echo).json()["pid"] == pid


def test_the_callees_own_timeout_still_ends_it(server, caller):
    name = server.deploy(ECHO, "--max", 1, "--timeout", f"{scaled(1.5):g}s")
    pid = caller.call(name).json()["pid"]
    hurried = {"kaon-deadline": str(now_ms() + int(scaled(1000)))}
    assert outcome(caller.call(name, "?sleep=600", hurried)) == (504, "timeout")
    assert caller.call(name).json()["pid"] != pid


def test_a_callers_deadline_bounds_the_wait_in_the_queue(server, caller):
    name = server.deploy(ECHO, "--max", 1, "--timeout", f"{scaled(20):g}s")

    def waits_in_vain():
        reply = caller.call(name, headers={"kaon-deadline": str(now_ms() + 200)})
        return reply if "was free" in reply.text else None

    with closing(connect(server.listen)) as occupant:
        occupant.request("GET", f"/{name}?sleep=600")
        assert outcome(wait_until(waits_in_vain)) == (504, "timeout")


def test_one_container_cannot_take_all_the_connections(start_server):
    server = start_server({"routers": 1, "headerTimeout": "10m"})
    caller, echo, hog = Caller(server), server.deploy(ECHO), server.deploy(HOG, "--max", 1)

    refusal = server.post(f"/{hog}", {"socket": caller.inner_socket}).text
    assert refusal.startswith("HTTP/1.1 429") and "too many connections" in refusal
    assert caller.call(echo).status == 200

    server.request("DELETE", f"/{hog}")
    wait_until(lambda: server.get(f"/{hog}?name={echo}").status == 200)
