"""Routes for webhooks, whose senders sign the body."""

import base64
import hashlib
import hmac
import json
import subprocess
import time
from contextlib import suppress

import pytest

from guard_support import ECHO, Route, basic, seen
from harness import scaled, wait_until
from wire import Wire, assert_problem, head

KEY = bytes(range(24))
SECRET = "whsec_" + base64.b64encode(KEY).decode()
BODY = '{"café": 1}\r\n'.encode()


@pytest.fixture(scope="module")
def echo(shared_server):
    return shared_server.deploy(ECHO, route=False)


@pytest.fixture
def route(server, echo):
    def make(form, *config, secret=SECRET):
        config = ("auth=hmac", f"hmacFormat={form}", *config)
        return Route(server, echo, *config, values={"secret": secret})

    return make


def sign(start, body, key=None):
    return hmac.digest(key or SECRET.encode(), start.encode() + body, "sha256")


def github(body, _now=None):
    return {"X-Hub-Signature-256": "sha256=" + sign("", body).hex()}


def stripe(body, now):
    return {"Stripe-Signature": f"t={now},v1={'0' * 64},v1={sign(f'{now}.', body).hex()},v0=00"}


def slack(body, now):
    signature = "v0=" + sign(f"v0:{now}:", body).hex()
    return {"X-Slack-Request-Timestamp": str(now), "X-Slack-Signature": signature}


def standard(body, now, name="webhook"):
    signature = base64.b64encode(sign(f"msg_1.{now}.", body, KEY)).decode()
    values = {"id": "msg_1", "timestamp": str(now), "signature": f"v1a,AAAA v1,{signature}"}
    return {f"{name}-{key}": value for key, value in values.items()}


SENDERS = {
    "github": github,
    "stripe": stripe,
    "slack": slack,
    "standard": standard,
    "hex": lambda body, _: {"X-Signature": sign("", body).hex().upper()},
    "base64": lambda body, _: {"X-Signature": base64.b64encode(sign("", body)).decode()},
}


@pytest.mark.parametrize("form", SENDERS)
def test_formats(route, form):
    hook = route(form, *["authHeader=X-Signature"] * (form in ("hex", "base64")))
    send, now = SENDERS[form], int(time.time())
    for body in (BODY, b""):
        reply = hook.post(body, send(body, now))
        assert (seen(reply)["kaon-auth"], seen(reply)["kaon-user"]) == ("hmac", "secret")
        assert reply.json()["sha256"] == hashlib.sha256(body).hexdigest()

    assert_problem(hook.post(BODY + b" ", send(BODY, now)), 401, "unauthorized")
    assert "needs a signature in" in hook.post(BODY).json()["detail"]
    if form == "standard":
        assert hook.post(BODY, standard(BODY, now, "svix")).status == 200
    if form in ("stripe", "slack", "standard"):
        for then in (now - 600, now + 600, 2**63 - 1):
            assert "more than 5m from now" in hook.post(BODY, send(BODY, then)).json()["detail"]
        assert "needs a timestamp" in hook.post(BODY, send(BODY, "")).json()["detail"]
        hook.set("hmacTolerance=1h")
        assert hook.post(BODY, send(BODY, now - 600)).status == 200


def test_the_example_in_githubs_manual_and_a_change_of_secret(route):
    hook = route("github", secret="It's a Secret to Everybody\n")
    signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    hook.set_secret({"secret.new": SECRET, "note": "guessable"})
    assert (
        seen(hook.post("Hello, World!", {"X-Hub-Signature-256": signature}))["kaon-user"]
        == "secret"
    )
    assert seen(hook.post(BODY, github(BODY)))["kaon-user"] == "secret.new"
    guessed = {"X-Hub-Signature-256": "sha256=" + sign("", BODY, b"guessable").hex()}
    assert hook.post(BODY, guessed).status == 401


def test_the_function_sees_nothing_of_a_body_until_all_of_it_is_checked(server, route):
    hook = route("github", "maxBody=1Mi", "cloudEvents=true")
    pieces = [bytes([n]) * 50_000 for n in range(10)]
    body = b"".join(pieces)
    for sent in (body, iter(pieces)):
        assert hook.post(sent, github(body)).json()["sha256"] == hashlib.sha256(body).hexdigest()

    envelope = json.dumps({"specversion": "1.0", "id": "7", "source": "s", "type": "t"}).encode()
    structured = {"Content-Type": "application/cloudevents+json", **github(envelope)}
    assert seen(hook.post(envelope, structured))["ce-id"] == "7"

    # A request that got as far as the function would be told that there is none.
    hook.set("--function", "absent")
    assert hook.post(iter(pieces), github(body)).status == 404
    assert hook.post(iter([*pieces, b"!"]), github(body)).status == 401
    signed = "X-Hub-Signature-256: sha256=" + "0" * 64
    with Wire(server, head("POST", hook.path, signed, "Transfer-Encoding: chunked")) as wire:
        wire.send("100001\r\n")
        assert_problem(wire.reply(), 413, "too-large")


def test_bodies_that_wait_for_a_guard_come_whole_over_http2(server, route, echo):
    body = bytes(range(256)) * 1000
    hook = route("github", "corsOrigins=*")
    staff = Route(
        server,
        echo,
        "auth=basic",
        "corsOrigins=*",
        values={"ann": "$1$salt$HnUQUEGBz8FTpzRqUtS5V."},
    )

    def post(target, headers):
        command = ["curl", "-s", "--noproxy", "*", "--http2-prior-knowledge", "--data-binary", "@-"]
        command += ["-w", "%{stderr}%{http_code} %header{access-control-allow-origin}"]
        command += [f"-H{name}: {value}" for name, value in headers.items()]
        command.append(f"http://{server.listen}{target.path}")
        result = subprocess.run(
            command, input=body, capture_output=True, timeout=scaled(30), check=False
        )
        return result.stderr.decode(), json.loads(result.stdout).get("sha256")

    whole = ("200 *", hashlib.sha256(body).hexdigest())
    assert post(hook, github(body)) == post(staff, basic("ann", "pass:wörd")) == whole
    assert post(hook, github(b"")) == ("401 *", None)


def test_unchecked_bodies_are_held_to_the_bound_on_clients_memory(start_server):
    server = start_server({"maxClientMemory": "1Mi"})
    hook = Route(server, "absent", "auth=hmac", "hmacFormat=github", values={"secret": SECRET})
    start = head(
        "POST", hook.path, "X-Hub-Signature-256: sha256=" + "0" * 64, "Content-Length: 3000000"
    )
    with Wire(server, start) as first, Wire(server, start) as second:
        for wire in (first, second):
            with suppress(ConnectionError):
                wire.send(bytes(800_000))
        wait_until(lambda: "maxClientMemory" in server.log(), what="an eviction")
        assert hook.post(BODY, github(BODY)).status == 404
