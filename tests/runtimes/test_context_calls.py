"""context.call() in Node and Ruby, against a stand-in for the router."""

import json

import pytest

from gateway import gateway


@pytest.fixture(params=["node", "ruby"])
def language(request):
    return request.param


@pytest.fixture
def relay(serve, tmp_path_factory):
    """A function that passes its data to the function named by its path."""
    with gateway(tmp_path_factory.mktemp("call")) as (field, requests):
        runtime = serve(
            node="""
            exports.handler = async ({ path, body, data }, { call, caller }) => {
              try {
                return [await call(path.slice(1), body.length ? data : undefined), caller];
              } catch (error) {
                if (error.name !== "CallError") throw error;
                return [error.status, error.kind, String(error.body), error.message];
              }
            };
            """,
            ruby="""
            def handler(event, context)
              [context.call(event.path[1..], (event.data unless event.body.empty?)), context.caller]
            rescue Kaon::CallError => error
              [error.status, error.kind, error.body, error.message]
            end
            """,
            call=field,
        )
        runtime.requests = requests
        yield runtime


def test_a_call_carries_identity_deadline_and_trace(relay):
    passed = {"kaon-depth": "3", "traceparent": "00-ab-cd-01", "tracestate": "a=b"}
    lines = [f"{name}: {value}" for name, value in passed.items()]
    reply = relay.call("GET", "/json@2", [*lines, "kaon-caller: front", "cookie: private"])
    assert reply.json() == [{"a": [1]}, "front"]
    [(path, headers, body)] = relay.requests
    assert (path, body) == ("/v1/namespaces/shop/functions/json@2/invoke", b"")
    passed |= {"authorization": "Bearer sesame", "kaon-deadline": str(relay.slot.deadline)}
    assert {name: headers[name] for name in passed} == passed
    assert headers["cookie"] is headers["content-type"] is None


def test_data_is_encoded_like_a_reply_and_the_result_decoded_like_data(relay):
    for name, result, content_type, body in [
        ("text", "é", "application/json", json.dumps([1]).encode()),
        ("nothing", None, "text/plain; charset=utf-8", "é".encode()),
        ("chunks", "abc", "application/octet-stream", b"\xff" * 500_000),
    ]:
        reply = relay.call("POST", f"/{name}", [f"content-type: {content_type}"], body)
        assert reply.json() == [result, None]
        _, headers, sent = relay.requests.pop()
        assert (headers["content-type"], sent) == (content_type, body)


def test_failures(relay):
    message = "late answered 504 (timeout): too slow"
    assert relay.call("GET", "/late").json() == [504, "timeout", "too slow", message]
    for name, cause in [
        ("malformed", "the call to malformed failed"),
        ("cut", "the call to cut failed"),
        ("../secrets", "is not a function's name"),
    ]:
        reply = relay.call("GET", f"/{name}")
        assert reply.headers["kaon-failure"] == "handler"
        assert cause in reply.text
        assert "sesame" not in reply.text
