"""A route's CORS rules, limits, API keys and passwords, and whose word counts for an address."""

import hashlib
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from websockets.exceptions import InvalidStatus

from guard_support import ECHO, Route, basic, bearer, seen
from harness import connect, request, unique, wait_until
from manual import files_in
from socket_support import ask, open_socket
from test_context_call import Caller
from test_streaming import ASGI
from wire import Wire, assert_problem, head

APP = "https://app.example.com"
PASSWORD = "pass:wörd"
BCRYPT = "$2y$10$abcdefghijklmnopqrstuunHIudceILSQh6ONEn4qkl5EVnlk/XAi"
APR1 = "$apr1$rOs3sAlt$BIRK2iqU/gYlQekQOgScL1"


@pytest.fixture(scope="module")
def echo(shared_server):
    return shared_server.deploy(ECHO, route=False)


@pytest.fixture
def route(server, echo):
    return lambda *config, **options: Route(server, echo, *config, **options)


def preflight(route, method="PUT", origin=APP, names=None):
    headers = {"Origin": origin, "Access-Control-Request-Method": method}
    if names:
        headers["Access-Control-Request-Headers"] = names
    return route.server.request("OPTIONS", route.path, headers=headers)


def test_the_router_answers_preflights_without_credentials(route):
    config = [f"corsOrigins={APP},https://*.example.org", "corsCredentials=true", "corsMaxAge=1h"]
    config += [
        "corsHeaders=X-API-Key,Content-Type",
        "methods=GET,PUT,DELETE",
        "corsMethods=GET,PUT",
    ]
    shop = route(*config, "auth=apiKey", values={"ci": "key"})

    reply = preflight(shop, names="content-type, x-api-key")
    assert reply.status == 204
    assert {k: v for k, v in reply.headers.items() if k.startswith("Access-Control")} == {
        "Access-Control-Allow-Origin": APP,
        "Access-Control-Allow-Credentials": "true",
        "Access-Control-Allow-Methods": "PUT",
        "Access-Control-Allow-Headers": "content-type, x-api-key",
        "Access-Control-Max-Age": "3600",
    }
    assert preflight(shop, origin="https://a.b.example.org").status == 204
    for refused, cause in [
        (preflight(shop, origin="https://example.net"), "origin https://example.net"),
        (preflight(shop, method="DELETE"), "method DELETE"),
        (preflight(shop, names="x-api-key,x-other"), "header x-other"),
    ]:
        assert_problem(refused, 403)
        assert cause in refused.json()["detail"]
        assert "Access-Control-Allow-Origin" not in refused.headers
    assert preflight(shop, method="POST").status == 405


def test_cors_headers_are_on_every_answer_and_replace_the_functions(route):
    config = [f"corsOrigins={APP}", "corsExpose=ETag", "auth=apiKey", "maxBody=10"]
    shop = route(*config, values={"ci": "key"})
    page = {"Origin": APP, "X-API-Key": "key"}
    replies = [shop.get(page), shop.get({"Origin": APP}), shop.post("x" * 11, page)]
    shop.server.cli("trigger", "pause", shop.name)
    replies.append(shop.get(page))
    shop.server.cli("trigger", "resume", shop.name)

    assert [reply.status for reply in replies] == [200, 401, 413, 503]
    for reply in replies:
        assert reply.headers.get_all("Access-Control-Allow-Origin") == [APP]
        assert reply.headers["Access-Control-Expose-Headers"].startswith("ETag, Kaon-Request-Id")
        assert reply.headers["Vary"] == "Origin"
        assert "Access-Control-Allow-Credentials" not in reply.headers

    stranger = shop.get({**page, "Origin": "https://example.net"})
    assert (stranger.status, stranger.headers["Access-Control-Allow-Origin"]) == (200, None)
    shop.set("corsOrigins=*")
    assert shop.get(page).headers.get_all("Access-Control-Allow-Origin") == ["*"]
    shop.set("corsOrigins=", "corsExpose=")
    assert shop.get(page).headers["Access-Control-Allow-Origin"] == "https://own.example.com"


def test_a_rate_limit_outlasts_changes_but_for_the_config(route):
    shop = route("rateLimit=6/d", "rateBurst=3")
    replies = [shop.get() for _ in range(4)]
    assert [reply.status for reply in replies] == [200, 200, 200, 429]
    assert [reply.headers["RateLimit-Remaining"] for reply in replies] == ["2", "1", "0", "0"]
    assert_problem(replies[-1], 429, "rate-limited")
    assert 3 * 3600 < int(replies[-1].headers["Retry-After"]) <= 4 * 3600
    assert shop.get({"X-Forwarded-For": "192.0.2.1"}).status == 429

    for verb in ("pause", "resume"):
        shop.server.cli("trigger", verb, shop.name)
    assert shop.get().status == 429
    shop.set("rateLimit=2/s", "rateBurst=1")
    wait_until(lambda: shop.get().status == 429, what="the new limit")
    wait_until(lambda: shop.get().status == 200, what="the limit to ease")


def test_each_user_has_a_limit_and_failures_count_against_the_address(route):
    shop = route("auth=apiKey", "rateLimit=2/d", "rateBy=user", values={"a": "1", "b": "2"})
    statuses = [shop.get({"X-API-Key": key}).status for key in "1112xxx"]
    assert statuses == [200, 200, 429, 200, 401, 401, 429]

    shop.set("rateBy=route")
    assert [shop.get({"X-API-Key": key}).status for key in "x121"] == [401, 200, 200, 429]


def test_a_body_limit_holds_however_the_body_is_framed(route):
    shop = route("maxBody=1Ki")
    body = b"x" * 1024
    for sent in (body, iter([body[:100], body[100:]])):
        assert shop.post(sent).json()["sha256"] == hashlib.sha256(body).hexdigest()
    for start in ("Content-Length: 1025", "Transfer-Encoding: chunked"):
        with Wire(shop.server, head("POST", shop.path, start) + "401\r\n") as wire:
            reply = wire.reply()
        assert_problem(reply, 413, "too-large")
        assert "1Ki" in reply.json()["detail"]


def test_api_keys(route):
    shop = route("auth=apiKey", "authParameter=key", values={"ci": "k+1", "shop": "k2\r\n"})
    forged = {"Kaon-User": "root", "Kaon_User": "root", "Kaon-Claims": "{}"}
    for reply, user in [
        (shop.get({"X-API-Key": "k+1", **forged}), "ci"),
        (shop.get(bearer("k2")), "shop"),
        (shop.get(below="?key=k%2B1"), "ci"),
    ]:
        headers = seen(reply)
        assert (headers["kaon-auth"], headers["kaon-user"]) == ("apiKey", user)
        assert not {"x-api-key", "authorization", "kaon_user", "kaon-claims"} & headers.keys()

    for headers in ({}, {"X-API-Key": ""}, {"X-API-Key": "k"}, bearer("ci"), forged):
        reply = shop.get(headers)
        assert_problem(reply, 401, "unauthorized")
        assert reply.headers["WWW-Authenticate"] == f'Bearer realm="{shop.name}"'

    shop.set("authHeader=X-Gitlab-Token", "authParameter=")
    assert (
        seen(shop.get({"X-Gitlab-Token": "k2", **bearer("own")}))["authorization"] == "Bearer own"
    )
    assert shop.get(bearer("k2")).status == shop.get(below="?key=k2").status == 401


def test_the_manuals_example_and_a_deploy_keeps_its_guards(server):
    source = files_in("guards.md")["shop.py"]
    name = server.deploy(source)
    server.cli("secret", "set", name, "ci=key")
    server.cli("trigger", "set", name, "auth=apiKey", "--secret", name)
    server.cli("deploy", "--name", name, "--route", f"/{name}-moved")
    assert server.get(f"/{name}-moved").status == 401
    assert server.get(f"/{name}-moved", headers=bearer("key")).json() == {"hello": "ci"}

    server.cli("trigger", "set", name, "auth=", "--unset", "secret")
    assert server.get(f"/{name}-moved").status != 401


def test_a_script_learns_who_has_called(server):
    script = server.deploy('#!/bin/sh\necho "$HTTP_KAON_USER"', file="main.sh", route=False)
    shop = Route(server, script, "auth=apiKey", values={"ci": "key"})
    assert shop.get(bearer("key")).text == "ci\n"


def test_a_change_of_the_secret_holds_once_the_command_returns(route):
    shop = route("auth=apiKey", values={"ci": "key-0"})
    for n in range(1, 4):
        shop.set_secret({"ci": f"key-{n}"})
        assert [shop.get(bearer(f"key-{m}")).status for m in (n - 1, n)] == [401, 200]

    shop.set_secret({"twin": "key-3"})
    assert_problem(shop.get(bearer("key-3")), 503, "unavailable")
    shop.server.cli("delete", "secret", shop.name)
    assert_problem(shop.get(bearer("key-3")), 503, "unavailable")
    assert f"There is no secret {shop.name} yet" in shop.set().stderr
    shop.set_secret({"ci": "again"})
    assert shop.get(bearer("again")).status == 200


def test_each_user_has_a_limit_that_guesses_sent_together_cannot_pass(route):
    slow = "$6$rounds=50000$salt$" + "x" * 86
    shop = route("auth=basic", "rateLimit=2/d", "rateBy=user", values={"ann": slow})
    with ThreadPoolExecutor(8) as pool:
        statuses = pool.map(lambda n: shop.get(basic("ann", n)).status, range(8))
    assert sorted(statuses) == [401] * 2 + [429] * 6


def test_basic_takes_an_htpasswd_file_as_windows_saves_it(route):
    users = f"\ufeffann:{BCRYPT}\r\n# the others\r\n\r\nbjörn:{APR1}:a comment\r\n"
    shop = route("auth=basic", values={"auth": users, "realm": "ignored"})
    shop.set(f"path={shop.path}/{{id}}")

    # They wait together for one hash, and none loses its body or its variables meanwhile.
    def post(n):
        body = str(n) * (40_000 * n)
        reply = shop.server.post(f"{shop.path}/{n}", body, headers=basic("ann", PASSWORD))
        assert "authorization" not in seen(reply)
        assert reply.json()["sha256"] == hashlib.sha256(body.encode()).hexdigest()
        return reply.json()["params"]["id"]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(post, range(6))) == list("012345")
    assert seen(shop.get(basic("björn", PASSWORD), "/1"))["kaon-user"] == "bj%C3%B6rn"

    wrong = [basic("ann", "pass"), basic("nobody", PASSWORD), basic("realm", "ignored")]
    for headers in [*wrong, basic("björn", APR1), {"Authorization": "Basic !"}, {}]:
        reply = shop.get(headers, "/1")
        assert_problem(reply, 401, "unauthorized")
        assert reply.headers["WWW-Authenticate"].startswith(f'Basic realm="{shop.name}"')

    # A caller who leaves while its password is hashed troubles nobody.
    Wire(shop.server, head("GET", f"{shop.path}/1", "Authorization: Basic YW5uOng=")).close()
    shop.set_secret({"cy": "plain"}, "--unset", "auth")
    assert seen(shop.get(basic("cy", "plain"), "/1"))["kaon-user"] == "cy"
    assert shop.get(basic("ann", PASSWORD), "/1").status == 401


def test_refused_requests_take_no_turn_of_a_split(server, route, echo):
    shop = route("auth=apiKey", values={"ci": "key"})
    shop.set("--split", f"{echo}=1", "--split", "absent=1")
    statuses = [shop.get(headers).status for _ in range(2) for headers in ({}, bearer("key"))]
    assert sorted(statuses) == [200, 401, 401, 404]


def test_a_websockets_handshake_is_guarded_and_its_messages_are_not(server):
    talker = server.deploy(ASGI, "--style", "asgi", "--handler", "main.app", route=False)
    config = ["auth=basic", f"corsOrigins={APP}", "maxBody=1"]
    shop = Route(server, talker, *config, values={"ann": APR1})
    ann = basic("ann", PASSWORD)

    for headers, origin, status in [({}, APP, 401), (ann, "https://example.net", 403)]:
        with pytest.raises(InvalidStatus) as caught:
            open_socket(server.listen, shop.path, headers, origin=origin)
        assert caught.value.response.status_code == status
    offer = {"Connection": "Upgrade", "Upgrade": "h2c", "Origin": "https://example.net"}
    assert shop.get(offer).status == 401
    for origin in (APP, f"http://{server.listen}".removesuffix(":80"), None):
        with open_socket(server.listen, shop.path, ann, origin=origin) as ws:
            assert ["kaon-user", "ann"] in json.loads(ask(ws, "headers"))


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("auth=apikeys", "auth: must be"),
        ("auth=basic", "--secret: is required: it holds the credentials for auth=basic"),
        ("--secret users", "--secret: guards nothing without the key auth"),
        ("auth=hmac secret=hunter2", "secret: belongs in a Secret"),
        ("rateLimit=100", "rateLimit: must be 1 to 1000000 requests in a period"),
        ("corsOrigins=example.com", '"example.com" is not an origin such as https://'),
    ],
)
def test_wrong_config_is_refused_when_it_is_written(server, words, complaint):
    name = unique()
    command = ["trigger", "set", name, "--function", "f", f"path=/{name}", *words.split()]
    result = server.cli(*command, check=False)
    assert (result.returncode, complaint in result.stderr) == (2, True), result.stderr
    assert server.api("GET", f"triggers/{name}").status == 404


def test_a_secret_that_does_not_suit_is_refused_when_the_trigger_is_written(route):
    shop = route("auth=apiKey", values={"htpasswd": "ann:hunter2"})
    for words, complaint in [
        (["auth=basic"], "htpasswd, line 1: expected NAME:HASH"),
        (["auth=jwt"], "it needs a public key"),
        (["auth=hmac", "hmacFormat=github"], "it needs a key named secret"),
    ]:
        said = shop.set(*words, check=False).stderr
        assert complaint in said
        assert "hunter2" not in said
    assert shop.get(bearer("ann:hunter2")).status == 200


CLAIMS = {
    "X-Forwarded-For": "203.0.113.9, 192.0.2.1",
    "X-Forwarded-Proto": "https",
    "X-Forwarded-Host": "shop.example.com",
    "X-Forwarded-Port": "443",
    "X_Forwarded_User": "root",
    "Forwarded": "for=198.51.100.1",
}


def forwarding(reply):
    return {name: value for name, value in seen(reply).items() if "forwarded" in name}


def test_by_default_no_proxy_is_trusted(server, route):
    headers = forwarding(route().get({**CLAIMS, "Host": "test"}))
    assert headers == {
        "x-forwarded-for": server.host,
        "x-forwarded-proto": "http",
        "x-forwarded-host": "test",
    }


def test_trusted_proxies_and_the_other_ways_in(start_server):
    server = start_server({"trustedProxies": ["127.0.0.1", "10.0.0.0/8", "unix"]})
    echo = server.deploy(ECHO, route=False)
    shop = Route(server, echo, "rateLimit=1/d")
    assert forwarding(shop.get(CLAIMS)) == {
        "x-forwarded-for": "192.0.2.1",
        "x-forwarded-proto": "https",
        "x-forwarded-host": "shop.example.com",
        "x-forwarded-port": "443",
    }
    standard = {"Forwarded": 'for="[2001:db8::1]:80";proto=https;host=a.example.com, for=10.1.1.1'}
    assert forwarding(shop.get(standard)) == {
        "x-forwarded-for": "2001:db8::1",
        "x-forwarded-proto": "https",
        "x-forwarded-host": "a.example.com",
    }
    addresses = ["192.0.2.1", "192.0.2.2", "2001:db8::2", "2001:db8:0:1::1"]
    statuses = [shop.get({"X-Forwarded-For": address}).status for address in addresses]
    assert statuses == [429, 200, 429, 200]

    # Nobody else on the machine's loopback is a proxy.
    stranger = connect(server.listen)
    stranger.source_address = ("127.0.0.2", 0)
    with closing(stranger):
        stranger.request("GET", shop.path, headers=CLAIMS)
        assert json.load(stranger.getresponse())["headers"]["x-forwarded-for"] == "127.0.0.2"

    # A function that takes a route meets its guards, and is no proxy either.
    shop.set_secret({"ci": "key"})
    shop.set("auth=apiKey", "--secret", shop.name, "rateLimit=")
    inside = {"Kaon-Routes": Caller(server).token, **CLAIMS}
    assert request(server.calls_address, "GET", shop.path, headers=inside).status == 401
    reply = request(server.calls_address, "GET", shop.path, headers={**inside, **bearer("key")})
    assert "x-forwarded-for" not in forwarding(reply)

    # The holder of a token of the platform's needs no route, and cannot pass for a route's user.
    direct = server.api("GET", f"functions/{echo}/invoke", headers={"Kaon-User": "ci"})
    assert "kaon-user" not in seen(direct)

    controller = server.role_pid("controller")
    os.kill(controller, signal.SIGSTOP)
    try:
        assert [shop.get(headers).status for headers in (bearer("key"), {})] == [200, 401]
    finally:
        os.kill(controller, signal.SIGCONT)

    # A new router opens nothing before it has read the Secret, and turns nobody away for that.
    server.kill_role("router")
    assert [shop.get(headers).status for headers in (bearer("key"), {})] == [200, 401]
