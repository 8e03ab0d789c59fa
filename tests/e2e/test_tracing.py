"""Traces, from the real server to a collector that the test runs."""

import json
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import NamedTuple

import pytest

from brokers.base import make_certificate
from brokers.redis import Redis
from collector import Collector
from harness import Server, connect, scaled, unique, wait_until
from trigger_support import Workbench

FUNCTION = """
    def handler(event, context):
        if "call" in event.query:
            return context.call(event.query["call"], "")
        if "raise" in event.query or (event.body == b"fail once" and event.attempt == 1):
            raise ValueError("as asked")
        return {name: value for name, value in event.headers.items() if name.startswith("trace")}
"""


class Context(NamedTuple):
    trace: str
    id: str
    flags: str

    @classmethod
    def new(cls, flags="01"):
        return cls(uuid.uuid4().hex, uuid.uuid4().hex[:16], flags)

    @classmethod
    def seen_by_function(cls, reply):
        assert reply.status == 200, reply
        return cls(*reply.json()["traceparent"].removeprefix("00-").split("-"))

    @property
    def headers(self):
        return {"traceparent": f"00-{self.trace}-{self.id}-{self.flags}"}


class Traced(NamedTuple):
    server: Server
    collector: Collector
    name: str


def run_traced(collector, tracing, **options):
    server = Server({"tracing": tracing, "accessLog": True, "logFormat": "json"}, **options)
    try:
        server.start()
        yield Traced(server, collector, server.deploy(FUNCTION))
    finally:
        print(server.log()[-20000:])
        server.close()


@pytest.fixture(scope="module")
def always():
    """A server that samples every call."""
    with Collector() as collector:
        tracing = {"endpoint": collector.url, "headers": {"X-Team": "shop"}}
        tracing["attributes"] = {"deployment.environment.name": "test"}
        variables = {"OTEL_EXPORTER_OTLP_HEADERS": "Authorization=Basic%20c2hvcA==, x-more=1"}
        yield from run_traced(collector, tracing, env=variables)


@pytest.fixture(scope="module")
def on_request(tmp_path_factory):
    """One that samples only what it is told to, and sends it over TLS."""
    certificate = make_certificate(tmp_path_factory.mktemp("collector"))
    with Collector(certificate) as collector:
        tracing = {"endpoint": f"{collector.url}/otlp/v1/traces/", "sampleRatio": 0}
        yield from run_traced(collector, {**tracing, "ca": str(certificate[0])})


class Named(NamedTuple):
    name: str


@pytest.fixture
def subscribe(always):
    """Makes a trigger for the server's function."""
    with Workbench(always.server) as workbench:
        yield lambda kind, *config, **rest: workbench.trigger(
            kind, config, Named(always.name), **rest
        )


def assert_reaches_function(traced, parent):
    """The router's spans hang below parent. Gives the one that the function was told of."""
    request = traced.collector.child(parent, kind="server")
    return traced.collector.child(request, kind="client", name=f"invoke {traced.name}")


def test_a_route_starts_a_trace(always):
    server, collector, name = always
    route = unique("route")
    server.cli("trigger", "set", route, "--type", "http", "--function", name, "path=/items/{id}")
    before = time.time_ns()
    reply = server.get("/items/7?key=hidden", headers={"User-Agent": "caf\xe9/1"})
    seen = Context.seen_by_function(reply)

    request = collector.find(trace=seen.trace, parent="")
    assert (request.name, request.kind, request.failed) == ("GET /items/{id}", "server", False)
    assert request.attributes == {
        "http.route": "/items/{id}",
        "http.request.method": "GET",
        "http.response.status_code": 200,
        "url.scheme": "http",
        "url.path": "/items/7",
        "server.address": "127.0.0.1",
        "server.port": int(server.listen.rpartition(":")[2]),
        "client.address": "127.0.0.1",
        "network.protocol.version": "1.1",
        "user_agent.original": "caf\ufffd/1",
        "faas.trigger": "http",
        "faas.name": name,
        "faas.invocation_id": reply.headers["Kaon-Request-Id"],
        "faas.coldstart": "Kaon-Start" in reply.headers,
        "kaon.namespace": "default",
        "kaon.trigger": route,
    }
    invocation = collector.child(request, name=f"invoke {name}", kind="client")
    assert (invocation.id, seen.flags, invocation["faas.version"]) == (seen.id, "01", "1")
    assert request.start <= invocation.start < invocation.end <= request.end
    assert before - 10**9 < request.start < time.time_ns() + 10**9

    assert request.resource["service.name"] == "kaon-router"
    assert request.resource["deployment.environment.name"] == "test"
    path, headers = collector.requests[-1]
    assert (path, headers["Content-Type"]) == ("/v1/traces", "application/x-protobuf")
    assert (headers["X-Team"], headers["Authorization"]) == ("shop", "Basic c2hvcA==")
    wait_until(lambda: f'"traceId":"{seen.trace}"' in server.log(), what="the access log's line")


def test_a_callers_trace_goes_on_unless_its_header_is_invalid(always):
    server, collector, name = always
    caller = Context.new()
    reply = server.get(f"/{name}", headers={**caller.headers, "tracestate": "shop=1"})
    assert assert_reaches_function(always, caller).id == Context.seen_by_function(reply).id
    assert reply.json()["tracestate"] == "shop=1"

    reply = server.get(f"/{name}", headers={"traceparent": "00-ab-cd-01", "tracestate": "shop=1"})
    assert "tracestate" not in reply.json()
    collector.find(trace=Context.seen_by_function(reply).trace, parent="", name=f"GET /{name}")


def test_a_cold_start_and_a_call_between_functions(always):
    server, collector, name = always
    outer = server.deploy(FUNCTION, "--idle", "1s")
    wait_until(lambda: not server.activity(outer)["instances"], 30, "its instances to end")
    reply = server.get(f"/{outer}?call={name}")
    seen = Context.seen_by_function(reply)

    request = collector.find(trace=seen.trace, parent="")
    start = collector.child(request, name="cold start", kind="internal")
    invocation = collector.child(request, name=f"invoke {outer}")
    assert (start["kaon.start"], request["faas.coldstart"]) == (reply.headers["Kaon-Start"], True)
    assert request.start <= start.start < start.end == invocation.start

    assert assert_reaches_function(always, invocation).id == seen.id
    assert collector.child(invocation)["kaon.caller"] == outer


def test_a_failure_marks_its_spans(always):
    server, collector, name = always
    caller = Context.new()
    assert server.get(f"/{name}?raise=1", headers=caller.headers).status == 500
    for span in collector.child(caller), assert_reaches_function(always, caller):
        assert (span.failed, span["error.type"]) == (True, "handler")


def test_a_call_that_waits_in_vain(always):
    server, collector, _ = always
    release = threading.Event()
    with Workbench(server) as workbench, ThreadPoolExecutor() as pool:
        busy = workbench.function(lambda _: release.wait(scaled(60)) and None, "--max", 1)
        path, caller = f"functions/{busy.name}", Context.new()
        pool.submit(server.api, "POST", f"{path}/invoke")
        busy.wait_for(1)
        with closing(connect(server.invoke_address)) as impatient:
            headers = {**caller.headers, "Authorization": f"Bearer {server.token}"}
            impatient.request("GET", f"/v1/namespaces/default/{path}/invoke", headers=headers)
            load = {"active": 1, "waiting": 1}
            wait_until(lambda: load.items() <= server.activity(busy.name).items(), 30, str(load))
            time.sleep(0.002)
            server.api("DELETE", path)
            assert impatient.getresponse().status == 404
        release.set()

    request = collector.child(caller)
    wait = collector.child(request)
    assert (wait.name, wait["error.type"], wait.end) == ("wait", "not-found", request.end)


def test_an_async_call(always):
    server, collector, name = always
    caller = Context.new()
    headers = {**caller.headers, "Prefer": "respond-async"}
    event = server.api("POST", f"functions/{name}/invoke", "x", headers=headers).json()

    sending = collector.child(caller, name=f"send {name}", kind="producer")
    attempt = collector.child(sending, name=f"process {name}", kind="consumer")
    assert sending["messaging.message.id"] == attempt["messaging.message.id"] == event["id"]
    assert sending.resource["service.name"] == "kaon-controller"
    assert attempt.resource["service.name"] == "kaon-trigger-queue"
    assert_reaches_function(always, attempt)


def test_the_built_in_queue_and_a_retry(always, subscribe):
    server, collector, _ = always
    topic = unique("topic")
    trigger = subscribe("queue", f"topic={topic}", retries=1, backoff="10ms")
    assert server.api("POST", f"topics/{topic}/events", "fail once").status == 202

    sending = collector.find(name=f"send {topic}", kind="producer", parent="")
    first, second = collector.find_all(2, parent=sending.id, name=f"process {topic}")
    assert (first["kaon.attempt"], first.failed, first["error.type"]) == (1, True, "handler")
    assert (second["kaon.attempt"], second.failed, second["faas.trigger"]) == (2, False, "pubsub")
    assert (second["messaging.system"], second["kaon.trigger"]) == ("kaon", trigger.name)
    assert assert_reaches_function(always, first).failed
    assert not assert_reaches_function(always, second).failed


def test_a_batch_links_to_its_events(always, subscribe):
    server, collector, _ = always
    topic = unique("topic")
    subscribe("queue", f"topic={topic}", batch={"size": 2, "wait": "5m"})
    for body in "ab":
        assert server.api("POST", f"topics/{topic}/events", body).status == 202

    attempt = collector.find(name=f"process {topic}", parent="")
    sendings = collector.find_all(2, name=f"send {topic}")
    assert sorted(attempt.links) == sorted((span.trace, span.id) for span in sendings)
    assert attempt["messaging.batch.message_count"] == 2
    assert_reaches_function(always, attempt)


def test_cron(always, subscribe):
    collector = always.collector
    trigger = subscribe("cron", "schedule=@every 1s", state=None)

    def attempts():
        return [span for span in collector.spans if span.name == f"process {trigger.name}"]

    attempt = wait_until(attempts, 30, "a tick")[0]
    tick = collector.find(id=attempt.parent, trace=attempt.trace)
    assert (tick.name, tick.parent) == (f"send {trigger.name}", "")
    assert attempt["faas.trigger"] == "timer"
    assert_reaches_function(always, attempt)


def test_a_brokers_messages(always, subscribe):
    collector, topic, replies = always.collector, unique("stream"), unique("replies")
    with Redis() as broker:
        trigger = subscribe(
            "redis", *broker.config(topic), retries=1, backoff="10ms", replyTopic=replies
        )
        producer = Context.new()
        broker.client.xadd(topic, {"body": "x", **producer.headers})
        attempt = collector.child(producer, name=f"process {topic}", kind="consumer")
        assert attempt["messaging.system"] == "redis"
        assert_reaches_function(always, attempt)

        bare = broker.client.xadd(topic, {"body": "fail once"}).decode()
        receipt = collector.find({"messaging.message.id": bare}, name=f"receive {topic}", parent="")
        _, retry = collector.find_all(2, trace=receipt.trace, parent=receipt.id)
        assert_reaches_function(always, retry)

        wait_until(lambda: broker.client.xlen(replies) == 2, what="both replies")
        assert receipt.trace in broker.client.xrange(replies)[1][1][b"traceparent"].decode()
        trigger.delete()


def test_only_a_caller_with_a_token_can_ask_to_be_sampled(on_request):
    server, collector, name = on_request
    stranger, declining, asking = Context.new(), Context.new("00"), Context.new()
    seen = Context.seen_by_function(server.get(f"/{name}?call={name}", headers=stranger.headers))
    assert (seen.trace, seen.flags) == (stranger.trace, "00")
    fresh = Context.seen_by_function(server.get(f"/{name}"))
    assert fresh.flags == "00"
    for caller in declining, asking:
        reply = server.api("GET", f"functions/{name}/invoke", headers=caller.headers)
        assert Context.seen_by_function(reply).flags == caller.flags

    assert_reaches_function(on_request, asking)
    assert not {span.trace for span in collector.spans} & {seen.trace, fresh.trace, declining.trace}
    assert collector.requests[-1][0] == "/otlp/v1/traces"


def test_public_callers_can_be_trusted(start_server):
    with Collector() as collector:
        tracing = {"endpoint": collector.url, "sampleRatio": 0, "trustPublicCallers": True}
        server = start_server({"tracing": tracing})
        name, caller = server.deploy(FUNCTION), Context.new()
        seen = Context.seen_by_function(server.get(f"/{name}", headers=caller.headers))
        assert assert_reaches_function(Traced(server, collector, name), caller).id == seen.id


def call_sampled(traced, times=1, padding=""):
    caller = Context.new()
    headers = {**caller.headers, "Authorization": f"Bearer {traced.server.token}"}
    path = f"/v1/namespaces/default/functions/{traced.name}/invoke/{padding}"
    connection = connect(traced.server.invoke_address)
    for _ in range(times):
        connection.request("GET", path, headers={**headers, "User-Agent": padding, "Host": padding})
        with connection.getresponse() as response:
            assert (response.status, bool(response.read())) == (200, True)
    connection.close()
    return caller


def test_an_authority_that_is_replaced_is_read_again(start_server, tmp_path):
    certificate = make_certificate(tmp_path)
    authority, _ = make_certificate(tmp_path, "stranger")
    with Collector(certificate) as collector:
        server = start_server({"tracing": {"endpoint": collector.url, "ca": str(authority)}})
        assert server.get(f"/{server.deploy(FUNCTION)}").status == 200
        wait_until(lambda: "cannot send spans to" in server.log(), 30, "a warning")
        assert not collector.spans
        authority.write_bytes(certificate[0].read_bytes())
        wait_until(lambda: collector.spans, 30, "a span")


def test_a_collector_that_is_away_delays_only_spans_and_only_so_many(on_request):
    server, collector, _ = on_request
    collector.status = 503
    kept = call_sampled(on_request)
    wait_until(lambda: "cannot send spans to" in server.log(), 30, "a warning")
    collector.answering.clear()
    collector.status = 200

    calls = 1000  # of about 4 KiB of spans each
    flood = call_sampled(on_request, calls, "x" * 1000)
    collector.answering.set()
    assert_reaches_function(on_request, kept)
    wait_until(lambda: "spans that the collector did not take" in server.log(), 60, "the count")
    wait_until(lambda: any(span.trace == flood.trace for span in collector.spans), 30, "the rest")
    assert_reaches_function(on_request, call_sampled(on_request))
    assert 0 < sum(span.parent == flood.id for span in collector.spans) < calls


@pytest.mark.parametrize(
    ("tracing", "complaint"),
    [
        ({"sampleRatio": 0.5}, "tracing.endpoint"),
        ({"endpoint": "localhost:4318"}, "such as http://localhost:4318"),
        ({"endpoint": "http://me:hidden@localhost"}, "credentials go in tracing.headers"),
        ({"endpoint": "http://localhost", "sampleRatio": 5}, "from 0 to 1"),
        ({"endpoint": "http://localhost", "headers": {"a": "hidden\r\nb: c"}}, "one line"),
        ({"endpoint": "http://localhost", "ca": "ca.pem"}, "absolute path"),
    ],
)
def test_wrong_settings_are_refused(always, tracing, complaint):
    settings = always.server.write({"settings.json": json.dumps({"tracing": tracing})})
    result = always.server.cli("serve", "--settings", settings / "settings.json", check=False)
    assert complaint in result.stderr
    assert "hidden" not in result.stderr
