"""Node's `kubeless` style."""

import json
import time

import pytest

from harness import REPOSITORY
from stand_in import FUNCTION

LIBRARIES = str(REPOSITORY / "build/node-libraries/kubeless")
ECHO = (
    "exports.run = ({ extensions, ...event }, context) => ({ event, context, env: process.env });"
)


@pytest.fixture
def language():
    return "node"


@pytest.fixture
def kubeless(serve):
    def kubeless(source, handler="index.run", **fields):
        return serve(node=source, style="kubeless", handler=handler, libraries=LIBRARIES, **fields)

    return kubeless


def seen(runtime, *request):
    return json.loads(runtime.call(*request).text)


def test_the_context_and_the_variables_describe_the_function(kubeless):
    function = {**FUNCTION, "timeout": 9000}
    found = seen(kubeless(ECHO, env={"FUNC_RUNTIME": "nodejs10"}, function=function))
    assert found["context"] == {
        "function-name": "run",
        "timeout": 9,
        "runtime": "nodejs10",
        "memory-limit": str(1 << 28),
    }
    names = ["MOD_NAME", "FUNC_HANDLER", "FUNC_TIMEOUT", "FUNC_PORT"]
    assert [found["env"][name] for name in names] == ["index", "run", "9", "8080"]


def test_without_a_handler_the_only_export_is_called_and_named(kubeless):
    found = seen(kubeless(ECHO, handler=""))
    assert found["context"]["function-name"] == found["env"]["FUNC_HANDLER"] == "run"


def test_the_event_comes_from_the_headers_and_the_body(kubeless):
    runtime = kubeless(ECHO)
    assert seen(runtime)["event"] == {"data": {}}
    given = {f"event-{name}": name for name in ("id", "type", "time", "namespace")}
    headers = [f"{name}: {value}" for name, value in given.items()]
    assert seen(runtime, "GET", "/", headers)["event"] == {**given, "data": {}}

    headers = ["ce-id: a%20b", "ce-time: now", "content-type: text/plain"]
    native = {"event-id": "a b", "event-time": "now", "event-type": "text/plain", "data": "x"}
    assert seen(runtime, "POST", "/", headers, b"x")["event"] == native

    for content_type, body, data in [
        ("application/json; charset=utf-8", b'{"a": 1}', {"a": 1}),
        ("application/x-www-form-urlencoded", b"a=1", "a=1"),
        ("multipart/form-data; boundary=b", b"--b--", {}),
        ("text/plain", b"", {}),
    ]:
        event = seen(runtime, "POST", "/", [f"content-type: {content_type}"], body)["event"]
        assert event["data"] == data

    large = ("POST", "/", [], b"a" * (2**20 + 1))
    assert runtime.call(*large).status == 413
    assert kubeless(ECHO, env={"REQ_MB_LIMIT": "2"}).call(*large).status == 200


def test_results_of_a_bare_function_and_cors(kubeless):
    runtime = kubeless("""
        const cases = {
          text: async () => "é",
          nothing() {},
          object: () => ({ a: 1 }),
          number: () => 5,
          own: (response) => (response.status(201).type("css").send("mine"), "ignored"),
          thrown() { throw new Error("at once"); },
          rejected: () => Promise.reject(new Error("later")),
        };
        module.exports = ({ extensions: it }) => cases[it.request.param("case")](it.response);
    """)
    failure = (500, "text/html; charset=utf-8", "Internal Server Error")
    for name, expected in {
        "text": (200, None, "é"),
        "nothing": (200, None, ""),
        "object": (200, "application/json; charset=utf-8", '{"a":1}'),
        "number": (200, None, "5"),
        "own": (201, "text/css; charset=utf-8", "mine"),
        "thrown": failure,
        "rejected": failure,
    }.items():
        reply = runtime.call("GET", f"/?case={name}")
        assert (reply.status, reply.headers["content-type"], reply.text) == expected
        assert reply.headers["access-control-allow-origin"] == "*"
        assert reply.headers["kaon-failure"] == ("public" if reply.status == 500 else None)
    assert runtime.wait_for_log("Error: later") == runtime.slot.request_id

    asked = ["access-control-request-method: PUT", "access-control-request-headers: x-a"]
    reply = runtime.call("OPTIONS", "/", asked)
    allowed = [
        reply.headers[f"access-control-allow-{it}"] for it in ("origin", "methods", "headers")
    ]
    assert (reply.status, allowed) == (200, ["*", "PUT", "x-a"])


def test_a_timeout_answers_408_and_the_instance_goes_on(kubeless):
    runtime = kubeless("""
        exports.run = ({ data }) => {
          while (data === "spin");
          return data === "wait" ? new Promise(() => {}) : "done";
        };
    """)
    for body in (b"spin", b"wait"):
        head = runtime.slot.head("POST", "/", [f"content-length: {len(body)}"])
        soon = int(time.time() * 1000) + 200
        runtime.slot.socket.sendall(
            head.replace(b"%d" % runtime.slot.deadline, b"%d" % soon) + body
        )
        assert runtime.slot.reply().status == 408
    assert runtime.call().text == "done"
