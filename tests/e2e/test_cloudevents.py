"""CloudEvents over HTTP, as the official Python SDK writes and reads them."""

import json
from datetime import datetime, timezone

import pytest
from cloudevents.core.bindings import http
from cloudevents.core.v1.event import CloudEvent

from harness import request, unique, wait_until
from wire import MIRROR, assert_problem

ECHO = """
    def handler(event, context):
        names = [name for name in event.headers if name.startswith("ce-") or name == "content-type"]
        return context.response(event.body, 200, {name: event.headers[name] for name in names})
"""
ATTRIBUTES = {
    "specversion": "1.0",
    "id": "order 7/é",
    "source": "https://shop.example/till?lane=2%20b",
    "type": "example.sold",
    "subject": 'a "quoted" 100% ☃',
    "time": datetime(2027, 3, 28, 1, 30, 15, 250000, timezone.utc),
    "tenant": "north",
}
DATA = [
    ("application/json", {"total": 2**70, "share": 0.1 + 0.2, "name": "é"}),
    ("text/plain", 'two\n"lines"'),
    ("application/octet-stream", bytes(range(256))),
]
STRUCTURED = {"Content-Type": "application/cloudevents+json"}
each_mode = pytest.mark.parametrize("write", [http.to_binary_event, http.to_structured_event])


def make_route(server, source, *config):
    name = server.deploy(source, route=False)
    server.cli("trigger", "set", name, "--function", name, f"path=/{name}", *config)
    return name


@pytest.fixture(scope="module")
def echo(shared_server):
    return make_route(shared_server, ECHO, "cloudEvents=true")


def by_route(server, function, body, headers):
    return server.post(f"/{function}", body, headers=headers)


def by_invoke(server, function, body, headers):
    path = f"/v1/namespaces/default/functions/{function}/invoke"
    headers = {**headers, "Authorization": f"Bearer {server.token}"}
    return request(server.invoke_address, "POST", path, body, headers)


def event_of(content_type, data):
    return CloudEvent({**ATTRIBUTES, "datacontenttype": content_type}, data)


def assert_holds(headers, body, event):
    found = http.from_http_event(http.HTTPMessage({k.lower(): v for k, v in headers.items()}, body))
    assert found.get_attributes() == event.get_attributes()
    assert found.get_data() == event.get_data()


@each_mode
@pytest.mark.parametrize("send", [by_route, by_invoke])
@pytest.mark.parametrize("data", DATA, ids=lambda pair: pair[0])
def test_a_function_gets_binary_mode_and_may_answer_in_it(server, echo, send, write, data):
    event = event_of(*data)
    message = write(event)
    reply = send(server, echo, message.body, message.headers)
    assert reply.headers["ce-type"] == "example.sold"
    assert_holds(reply.headers, reply.body, event)


def test_a_structured_reply_passes_unchanged(server):
    event = event_of(*DATA[0])
    message = http.to_structured_event(event)
    answer = f"context.response({message.body}, 200, {message.headers})"
    reply = server.get("/" + server.deploy(f"def handler(event, context): return {answer}"))
    assert reply.body == message.body
    assert_holds(reply.headers, reply.body, event)


@each_mode
def test_an_event_crosses_the_queue(workbench, write):
    function, topic = workbench.function(), unique("topic")
    workbench.trigger("queue", [f"topic={topic}"], function)
    event = event_of(*DATA[0])
    message = write(event)
    path = f"topics/{topic}/events"
    assert workbench.server.api("POST", path, message.body, headers=message.headers).status == 202

    [call] = function.wait_for(1)
    assert (call.id, call.subject) == (ATTRIBUTES["id"], ATTRIBUTES["subject"])
    assert_holds(call.headers, call.body, event)


def test_the_sdk_reads_a_plain_message_a_tick_and_an_async_call(workbench):
    server, function, topic = workbench.server, workbench.function(), unique("topic")
    workbench.trigger("queue", [f"topic={topic}"], function)
    workbench.trigger("cron", ["schedule=@every 1s"], function)
    server.cli("publish", topic, "-d", "x")
    server.cli("call", function.name, "--async")

    types = {"kaon.queue", "kaon.cron", "kaon.async"}
    wait_until(lambda: {call.type for call in function.calls} == types, 30, "one of each")
    for call in list(function.calls):
        event = http.from_binary_event(http.HTTPMessage(call.headers, call.body))
        assert (event.get_id(), call.headers["ce-specversion"]) == (call.id, "1.0")


def test_the_sdk_reads_each_event_of_a_batch(workbench):
    function, topic = workbench.function(), unique("topic")
    workbench.trigger("queue", [f"topic={topic}"], function, batch={"size": 3, "wait": "30s"})
    events = [event_of(*data) for data in DATA]
    for message in map(http.to_binary_event, events):
        path = f"topics/{topic}/events"
        assert (
            workbench.server.api("POST", path, message.body, headers=message.headers).status == 202
        )

    [call] = function.wait_for(1)
    for member, event in zip(json.loads(call.body), events, strict=True):
        assert member.pop("topic") == topic
        assert_holds(STRUCTURED, json.dumps(member).encode(), event)


def test_a_large_event_may_come_in_chunks(server, echo):
    event = event_of("text/plain", "x" * 500_000)
    body = http.to_structured_event(event).body
    reply = by_route(server, echo, iter([body[:9], body[9:]]), {**STRUCTURED, "ce-stale": "1"})
    assert_holds(reply.headers, reply.body, event)


@pytest.mark.parametrize("send", [by_route, by_invoke])
def test_a_bad_event_is_refused(server, echo, send):
    for body, reason in [(b"", "a JSON object"), (b'{"specversion":"1.0"}', "id is required")]:
        reply = send(server, echo, body, STRUCTURED)
        assert_problem(reply, 400)
        assert reason in reply.json()["detail"]
    too_long = {**STRUCTURED, "Content-Length": str(2**20 + 1)}
    assert_problem(send(server, echo, None, too_long), 413, "too-large")


def test_other_routes_leave_the_body_alone(server):
    body = http.to_structured_event(event_of(*DATA[1])).body
    seen = by_route(server, make_route(server, MIRROR), body, STRUCTURED).json()
    assert seen["body"] == body.decode()
    assert "ce-id" not in seen["headers"]
