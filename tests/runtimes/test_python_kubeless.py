"""Kubeless's Python functions."""

import time
from pathlib import Path

import pytest

from python_libraries import python_libraries
from stand_in import Runtime

pytestmark = [pytest.mark.toolchain, pytest.mark.xdist_group("python-kubeless")]

# The path names the case.
CASES = """
    import bottle, os, prometheus_client, random, sys, threading, time

    VARIABLES = {name: os.environ[name] for name in os.environ if name[:4] in ("FUNC", "MOD_")}
    calls = []

    def run(event, context):
        request = event["extensions"]["request"]
        return globals()[request.path[1:]](event, context, request)

    def data(event, *_): return repr(event["data"])
    def attributes(event, *_): return {k: v for k, v in event.items() if k.startswith("event-")}
    def about(_, context, request): return {"context": context, "variables": VARIABLES}
    def text(*_): return "café"
    def raw(*_): return b"\\xff" * 300_000
    def mapping(*_): return {"a": 1}
    def nothing(*_): pass
    def response(*_): return bottle.HTTPResponse("made", 201, {"X-Kind": "tea"})
    def broken(*_): raise KeyError("the cause")
    def leaves(*_): sys.exit(3)
    def crashes(*_): os.kill(os.getpid(), 9)

    def bottled(_, context, request):
        return [request.method, request.query.q, request.forms.a, bottle.__version__[:4]]

    def fresh(*_):
        calls.append(1)
        return {"calls": len(calls), "pid": os.getpid(), "random": random.random()}

    def background(*_):
        threading.Timer(0.05, print, ["done later"]).start()

    def slow(*_):
        print("sleeping in", os.getpid())
        time.sleep(60)
    """
JSON = ["content-type: application/json"]


def fields(handler="main.run", **more):
    return {
        "style": "kubeless",
        "handler": handler,
        "libraries": python_libraries("kubeless"),
    } | more


@pytest.fixture
def language():
    return "python"


@pytest.fixture(scope="module")
def function(tmp_path_factory):
    runtime = Runtime("python", tmp_path_factory.mktemp("cases"))
    env = {"FUNC_TIMEOUT": "25", "FUNC_RUNTIME": "python3.7"}
    with runtime.stack:
        order = fields("shop.run", env=env, template=True)
        files = {"shop.py": CASES, "bottle.py": "raise SystemExit('the preinstalled one wins')"}
        assert runtime.load(files, **order) == {"type": "loaded"}
        yield runtime.fork()


@pytest.mark.parametrize(
    ("headers", "body", "data"),
    [
        (JSON, b'{"a": [1]}', "{'a': [1]}"),
        (["content-type: application/json; charset=utf-8"], b"{}", "b'{}'"),
        (["content-type: text/plain"], b"tea", "b'tea'"),
        ([], None, "b''"),
        (JSON, b'"%b"' % (b"x" * 200_000), repr("x" * 200_000)),
    ],
    ids=["json", "inexact-json", "text", "empty", "large"],
)
def test_data_is_parsed_for_exactly_json_and_is_otherwise_bytes(function, headers, body, data):
    assert function.call("POST", "/data", headers, body).text == data


def test_malformed_json_is_the_callers_fault(function):
    assert function.call("POST", "/data", JSON, b"{").status == 400


def test_attributes_come_from_headers_or_are_none(function):
    names = ["event-id", "event-type", "event-time", "event-namespace"]
    assert function.call("GET", "/attributes").json() == dict.fromkeys(names)
    headers = [f"{name}: {name.upper()}" for name in names]
    reply = function.call("GET", "/attributes", [*headers, "ce-id: other"])
    assert reply.json() == {name: name.upper() for name in names}

    native = function.call("POST", "/attributes", ["ce-id: a%20b", "ce-time: now", *JSON], b"1")
    assert list(native.json().values()) == ["a b", "application/json", "now", None]


def test_the_context_and_the_variables(function):
    about = function.call("GET", "/about").json()
    context = {"function-name": "run", "timeout": 25, "runtime": "python3.7"}
    assert about["context"] == context | {"memory-limit": "268435456"}
    assert isinstance(about["context"]["timeout"], float)
    assert about["variables"] == {
        "MOD_NAME": "shop",
        "FUNC_HANDLER": "run",
        "FUNC_TIMEOUT": "25",
        "FUNC_RUNTIME": "python3.7",
        "FUNC_MEMORY_LIMIT": "268435456",
        "FUNC_PORT": "8080",
    }


def test_the_request_is_bottles_and_has_four_methods(function):
    for method in "GET", "POST", "PATCH", "DELETE":
        assert function.call(method, "/bottled?q=1", [], b"a=2").text == f"{method}120.12"
    assert function.call("PUT", "/text").status == 405


def test_results_follow_bottle(function):
    assert function.call("GET", "/text").text == "café"
    assert function.call("GET", "/raw").body == b"\xff" * 300_000
    mapping = function.call("GET", "/mapping")
    assert (mapping.headers["content-type"], mapping.json()) == ("application/json", {"a": 1})
    nothing = function.call("GET", "/nothing")
    assert (nothing.status, nothing.body) == (200, b"")
    response = function.call("GET", "/response")
    assert (response.status, response.headers["x-kind"], response.text) == (201, "tea", "made")


@pytest.mark.parametrize(
    ("case", "cause"), [("broken", "the cause"), ("leaves", "status 3"), ("crashes", "status -9")]
)
def test_errors_give_500_and_the_instance_lives_on(function, case, cause):
    reply = function.call("GET", f"/{case}")
    assert (reply.status, reply.headers["kaon-failure"]) == (500, "handler")
    assert cause in reply.text
    assert function.call("GET", "/text").status == 200


def test_each_call_runs_in_a_fresh_process(function):
    first, second = (function.call("GET", "/fresh").json() for _ in range(2))
    assert first["calls"] == second["calls"] == 1
    assert len({first["pid"], second["pid"], function.pid}) == 3
    assert first["random"] != second["random"]


def test_a_call_waits_for_its_threads(function):
    function.call("GET", "/background")
    assert (function.slot.request_id, "done later") in function.log()


def test_the_deadline_answers_408_and_ends_the_process(function):
    soon = int(time.time() * 1000) + 400
    assert function.call("GET", "/slow", [f"kaon-deadline: {soon}"]).status == 408
    assert Path(f"/proc/{function.pid}/task/{function.pid}/children").read_text() == ""
    assert function.call("GET", "/text").status == 200


def test_func_timeout_answers_408_in_threads_too(serve):
    source = "import time\ndef run(event, context): time.sleep(60)"
    runtime = serve(source, **fields(env={"FUNC_TIMEOUT": "0.2"}, concurrency=2))
    calls = [runtime.connect().send() for _ in range(2)]
    assert [call.reply().status for call in calls] == [408, 408]


def test_calls_in_threads_each_have_a_process(serve):
    source = "import os\ndef run(event, context): return str(os.getpid())"
    runtime = serve(source, **fields(concurrency=2))
    calls = [runtime.connect().send() for _ in range(2)]
    assert len({runtime.process.pid, *(int(call.reply().text) for call in calls)}) == 3


@pytest.mark.parametrize("handler", ["module.greet", "main.handler"])
def test_a_lone_file_is_the_module_whatever_its_name(serve, handler):
    source = "def greet(event, context): return context['function-name']"
    assert serve({"other-name.py": source}, **fields(handler)).call().text == "greet"
