"""What every runtime's style `lambda` agrees on: variables, events and replies."""

import base64
import json
import re
import time

import pytest

from stand_in import Runtime

# Each answers with the JSON in the event's `x-result` header or `result` field, if there is one,
# and otherwise with what it was given.
PYTHON = """
import json, os

def handler(event, context):
    wish = isinstance(event, dict) and event.get("headers", event).get("x-result")
    if wish == "fail":
        raise ValueError("out of stock")
    if wish:
        return json.loads(wish)
    call = [context.aws_request_id, context.invoked_function_arn, os.environ["_X_AMZN_TRACE_ID"]]
    return {"event": event, "call": call, "env": dict(os.environ)}
"""
NODE = """
exports.handler = async (event, context) => {
  const wish = (event?.headers ?? event)?.["x-result"];
  if (wish === "fail") throw new RangeError("out of stock");
  if (wish) return JSON.parse(wish);
  const call = [context.awsRequestId, context.invokedFunctionArn, process.env._X_AMZN_TRACE_ID];
  return { event, call, env: { ...process.env } };
};
"""
BOOTSTRAP = """
#!/usr/bin/python3 -S
import http.client, json, os

api = http.client.HTTPConnection(os.environ["AWS_LAMBDA_RUNTIME_API"])

def ask(method, path, body=None):
    api.request(method, "/2018-06-01/runtime/invocation/" + path, body and body.encode())
    reply = api.getresponse()
    return reply.headers, reply.read()

while True:
    head, body = ask("GET", "next")
    event = json.loads(body)
    names = ["Aws-Request-Id", "Invoked-Function-Arn", "Trace-Id"]
    call = [head["Lambda-Runtime-" + name] for name in names]
    wish = isinstance(event, dict) and event.get("headers", event).get("x-result")
    if wish == "fail":
        error = {"errorType": "ValueError", "errorMessage": "out of stock"}
        ask("POST", call[0] + "/error", json.dumps(error))
    else:
        seen = {"event": event, "call": call, "env": dict(os.environ)}
        ask("POST", call[0] + "/response", wish or json.dumps(seen))
"""
LANGUAGES = {
    "exec": ({"bootstrap": BOOTSTRAP}, "main.handler"),
    "python": ({"main.py": PYTHON}, "main.handler"),
    "node": ({"index.js": NODE}, "index.handler"),
}

ROUTED = "kaon-trigger: shop"
DELIVERED = ["kaon-trigger: orders", "kaon-attempt: 1"]
JSON, TEXT = "application/json", "text/plain; charset=utf-8"


def load(runtime, language, **fields):
    files, handler = LANGUAGES[language]
    answer = runtime.load(files, style="lambda", handler=handler, **fields)
    assert answer == {"type": "loaded"}, answer
    return runtime


@pytest.fixture(scope="module", params=LANGUAGES)
def language(request):
    return request.param


@pytest.fixture(scope="module")
def function(language, tmp_path_factory):
    runtime = Runtime(language, tmp_path_factory.mktemp("lambda"))
    with runtime.stack:
        yield load(runtime, language)


def event_of(function, *request, **options):
    reply = function.call(*request, **options)
    assert reply.status == 200, reply
    return reply.json()["event"]


def reply_to(function, result):
    return function.call("GET", "/", [ROUTED, f"x-result: {json.dumps(result)}"])


def test_variables(function, language):
    env = function.call().json()["env"]
    expected = {
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_LAMBDA_FUNCTION_NAME": "greet",
        "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
        "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "256",
        "AWS_LAMBDA_LOG_GROUP_NAME": "/aws/lambda/greet",
        "AWS_LAMBDA_INITIALIZATION_TYPE": "on-demand",
        "_HANDLER": LANGUAGES[language][1],
        "LAMBDA_TASK_ROOT": str(function.root),
    }
    assert {name: env.get(name) for name in expected} == expected
    assert re.fullmatch(r"\d{4}/\d\d/\d\d/\[\$LATEST\]0{31}7", env["AWS_LAMBDA_LOG_STREAM_NAME"])


def test_the_functions_own_variables_win(start, language):
    own = {"AWS_DEFAULT_REGION": "eu-west-3", "AWS_LAMBDA_FUNCTION_NAME": "Greet_Prod"}
    seen = load(start(), language, env=own).call().json()
    assert seen["env"].items() >= {**own, "AWS_REGION": "eu-west-3"}.items()
    assert seen["call"][1] == "arn:aws:lambda:eu-west-3:000000000000:function:Greet_Prod"


def test_request_id_arn_and_trace_id(function):
    call, sent = function.call().json()["call"], function.slot.request_id
    arn = "arn:aws:lambda:us-east-1:000000000000:function:greet"
    assert call == [sent, arn, f"Root=1-{sent[:8]}-{sent[8:]};Sampled=0"]
    assert function.call("GET", "/", ["x-amzn-trace-id: Root=1-a"]).json()["call"][2] == "Root=1-a"


def test_a_gateway_event_says_who_has_called(function):
    headers = [ROUTED, "kaon-auth: jwt", "kaon-user: ann", "kaon-claims: {}", "kaon-users: x"]
    shown = event_of(function, "GET", "/", headers, b"")["headers"]
    own = {name: value for name, value in shown.items() if name.startswith("kaon-")}
    assert own == {"kaon-auth": "jwt", "kaon-user": "ann", "kaon-claims": "{}"}


def test_a_gateway_event_has_every_field(function):
    headers = [ROUTED, "kaon-route: /items/{id}", "kaon-params: id=a%20b", "accept: a", "accept: b"]
    headers += ["cookie: a=1; b=2;", "cookie: c=3", "user-agent: probe", f"content-type: {JSON}"]
    headers += ["x-forwarded-for: 192.0.2.7, 192.0.2.8"]
    began = int(time.time() * 1000)
    event = event_of(function, "PUT", "/items/a%20b?t=1&t=%C3%A9+x&u", headers, b'{"n": 1}')

    context = event["requestContext"]
    moment = context.pop("timeEpoch")
    assert began <= moment <= time.time() * 1000
    assert context.pop("time") == time.strftime(
        "%d/%b/%Y:%H:%M:%S +0000", time.gmtime(moment // 1000)
    )
    assert event == {
        "version": "2.0",
        "routeKey": "PUT /items/{id}",
        "rawPath": "/items/a%20b",
        "rawQueryString": "t=1&t=%C3%A9+x&u",
        "cookies": ["a=1", "b=2", "c=3"],
        "headers": {
            "host": "test",
            "accept": "a,b",
            "user-agent": "probe",
            "content-type": JSON,
            "content-length": "8",
            "x-forwarded-for": "192.0.2.7, 192.0.2.8",
        },
        "queryStringParameters": {"t": "1,é x", "u": ""},
        "pathParameters": {"id": "a b"},
        "requestContext": {
            "accountId": "000000000000",
            "apiId": "kaon",
            "domainName": "test",
            "domainPrefix": "test",
            "requestId": function.slot.request_id,
            "routeKey": "PUT /items/{id}",
            "stage": "$default",
            "http": {
                "method": "PUT",
                "path": "/items/a b",
                "protocol": "HTTP/1.1",
                "sourceIp": "192.0.2.7",
                "userAgent": "probe",
            },
        },
        "body": '{"n": 1}',
        "isBase64Encoded": False,
    }


def test_absent_cookies_parameters_and_body_are_omitted(function):
    event = event_of(function, "GET", "/items", [ROUTED])
    assert not event.keys() & {"cookies", "queryStringParameters", "pathParameters", "body"}
    assert (event["rawQueryString"], event["isBase64Encoded"]) == ("", False)
    assert event["routeKey"] == "GET /items"
    assert event_of(function, "GET", "/items")["routeKey"] == "$default"


@pytest.mark.parametrize(
    ("kind", "body", "is_encoded"),
    [
        (None, "é".encode(), False),
        ("Text/CSV; charset=utf-8", b"a,b", False),
        ("application/problem+json", b"{", False),
        ("application/xml", b"<a/>", False),
        ("text/plain", b"\xff", True),
        ("application/x-www-form-urlencoded", b"a=1", True),
        ("application/octet-stream", b"abc", True),
    ],
)
def test_a_body_that_is_not_text_is_in_base64(function, kind, body, is_encoded):
    event = event_of(function, "POST", "/", [ROUTED, *[f"content-type: {kind}"] * bool(kind)], body)
    expected = base64.b64encode(body) if is_encoded else body
    assert (event["body"], event["isBase64Encoded"]) == (expected.decode(), is_encoded)


@pytest.mark.parametrize(
    ("body", "event"),
    [(b'{"a": [1]}', {"a": [1]}), (b"7", 7), (b"c-17", "c-17"), (b"\xff\x00", "/wA="), (b"", {})],
)
def test_a_triggers_message_is_the_event(function, body, event):
    assert event_of(function, "POST", "/", DELIVERED, body) == event


def test_a_tick_with_no_body_is_a_scheduled_event(function):
    tick = ["ce-type: kaon.cron", "ce-id: t%201", "ce-time: 2027-03-04T05:06:07.000Z"]
    assert event_of(function, "POST", "/", DELIVERED + tick, b"") == {
        "version": "0",
        "id": "t 1",
        "detail-type": "Scheduled Event",
        "source": "aws.events",
        "account": "000000000000",
        "time": "2027-03-04T05:06:07Z",
        "region": "us-east-1",
        "resources": ["arn:aws:events:us-east-1:000000000000:rule/orders"],
        "detail": {},
    }


def test_json_that_is_posted_without_a_route_is_the_event(function):
    typed = [f"content-type: {JSON}"]
    assert event_of(function, "POST", "/", typed, b'{"a": 1}') == {"a": 1}
    for request in [("PUT", "/", typed), ("POST", "/?a", typed), ("POST", "/", [*typed, ROUTED])]:
        assert event_of(function, *request, b'{"a": 1}')["body"] == '{"a": 1}'


def test_the_result_of_a_direct_invocation_is_not_read(function):
    result = {"statusCode": 503, "body": "later"}
    reply = function.call(
        "POST", "/", DELIVERED, json.dumps({"x-result": json.dumps(result)}).encode()
    )
    assert (reply.status, reply.headers["content-type"], reply.json()) == (200, JSON, result)


@pytest.mark.parametrize("result", [{"body": "x"}, [1], "text", 0, None])
def test_json_without_a_status_code_is_a_200_body(function, result):
    reply = reply_to(function, result)
    assert (reply.status, reply.headers["content-type"], reply.json()) == (200, JSON, result)


def test_each_cookie_becomes_a_set_cookie(function):
    result = {"statusCode": 201, "cookies": ["a=1", "b=2; Secure"], "body": "<p>é"}
    result["headers"] = {"Content-Type": "text/html", "X-N": 7, "X-Yes": True, "X-None": None}
    result["multiValueHeaders"] = {"Vary": ["a", "b"]}
    reply = reply_to(function, result)
    assert (reply.status, reply.text) == (201, "<p>é")
    names = ["set-cookie", "content-type", "x-n", "x-yes", "x-none", "vary"]
    expected = [["a=1", "b=2; Secure"], ["text/html"], ["7"], ["true"], None, ["a", "b"]]
    assert [reply.headers.get_all(name) for name in names] == expected


@pytest.mark.parametrize(
    ("result", "status", "kind", "body"),
    [
        ({"statusCode": "404", "body": "gone"}, 404, TEXT, b"gone"),
        ({"statusCode": 200, "body": [1]}, 200, TEXT, b"[1]"),
        ({"statusCode": 200, "headers": None, "cookies": None, "body": None}, 200, None, b""),
        ({"statusCode": 204, "body": "dropped"}, 204, None, b""),
        (
            {"statusCode": 200, "body": "/wA=", "isBase64Encoded": True},
            200,
            "application/octet-stream",
            b"\xff\x00",
        ),
    ],
)
def test_a_response(function, result, status, kind, body):
    reply = reply_to(function, result)
    assert (reply.status, reply.headers["content-type"], reply.body) == (status, kind, body)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"statusCode": 99}, "status"),
        ({"statusCode": "fine"}, "status"),
        ({"headers": ["a"]}, "headers"),
        ({"headers": {"x-a": "1\r\nx-b: 2"}}, "x-a"),
        ({"cookies": "a=1"}, "cookies"),
        ({"body": "not base64!", "isBase64Encoded": True}, "base64"),
    ],
)
def test_a_malformed_response_is_a_failure_that_names_the_field(function, fields, named):
    reply = reply_to(function, {"statusCode": 200, **fields})
    assert (reply.status, reply.headers["kaon-failure"]) == (500, "handler")
    assert named in reply.text.lower()


def test_an_error_is_a_failure_and_is_logged(function):
    reply = function.call("GET", "/", [ROUTED, "x-result: fail"])
    assert (reply.status, reply.headers["kaon-failure"]) == (500, "handler")
    assert "Error: out of stock" in reply.text
    assert function.wait_for_log("out of stock") == function.slot.request_id
