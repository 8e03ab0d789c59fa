"""Which function a request reaches, and what of the request it sees."""

from collections import Counter

import pytest

from harness import request, unique
from wire import MIRROR, Wire, assert_problem, head


@pytest.fixture(scope="module")
def mirror(shared_server):
    return shared_server.deploy(MIRROR)


@pytest.fixture
def route(server, mirror):
    """Makes a trigger from KEY=VALUE words, and returns its name."""

    def make(*config, function=mirror):
        name = unique("route")
        server.cli("trigger", "set", name, "--function", function, *config)
        return name

    return make


@pytest.fixture
def base():
    return "/" + unique("base")


def trigger_of(reply):
    assert reply.status == 200, reply.body
    return reply.json()["headers"]["kaon-trigger"]


def invoke(server, path, headers=None, method="GET"):
    headers = {"Authorization": f"Bearer {server.token}", **(headers or {})}
    path = f"/v1/namespaces/default/functions/{path}"
    return request(server.invoke_address, method, path, None, headers)


@pytest.mark.parametrize(
    ("file", "source"),
    [
        ("main.py", "def handler(event, context): return event.params['name']"),
        ("index.js", "exports.handler = (event) => event.params.name;"),
    ],
)
def test_f04_escaped_slash(server, route, base, file, source):
    """An escaped slash stays in its segment, and the function gets it decoded."""
    route(f"path={base}/{{name}}", function=server.deploy(source, file=file, route=False))
    assert server.get(f"{base}/q1%2Freport").text == "q1/report"
    assert server.get(f"{base}/a+b%20%26%C3%A9%2525").text == "a+b &é%25"
    assert_problem(server.get(f"{base}/q1/report"), 404, "not-found")


def test_precedence(server, route, base):
    prefix = route(f"prefix={base}")
    exact = route(f"path={base}")
    template = route(f"path={base}/{{id}}")
    regex = route(f"path={base}/{{id:[0-9]+}}")
    literal = route(f"prefix={base}/new")
    hosted = route(f"prefix={base}", "host=shop.example")

    expected = {"": exact, "/": prefix, "/x": template, "/12": regex, "/new": literal}
    expected |= {"/x/y": prefix, "/new/y": literal, "//new": prefix}
    assert {path: trigger_of(server.get(base + path)) for path in expected} == expected
    assert trigger_of(server.get(f"{base}/new", headers={"Host": "Shop.Example:8080"})) == hosted
    assert_problem(server.get(f"{base}x"), 404, "not-found")

    with Wire(server, head("GET", f"http://shop.example{base}")) as wire:
        seen = wire.reply().json()
    assert (seen["path"], seen["headers"]["host"]) == (base, "shop.example")
    assert seen["headers"]["kaon-trigger"] == hosted


def test_methods(server, route, base):
    reading = route(f"path={base}", "methods=GET")
    writing = route(f"path={base}", "methods=PUT,POST")
    assert trigger_of(server.get(base)) == reading
    assert trigger_of(server.post(base)) == writing
    assert server.request("HEAD", base).status == 200

    refused = server.request("DELETE", base)
    assert_problem(refused, 405)
    assert sorted(refused.headers["Allow"].split(", ")) == ["GET", "HEAD", "POST", "PUT"]


def test_strip_prefix(server, route, base):
    route(f"prefix={base}/{{team}}", "stripPrefix=true")
    seen = server.get(f"{base}/red/a%20b/?q").json()
    assert (seen["path"], seen["params"]) == ("/a%20b/", {"team": "red"})
    assert server.get(f"{base}/red").json()["path"] == "/"


@pytest.mark.parametrize("tail", ["..", "%2e%2E/x", "..%2Fx", "./x", "%zz", "%00"])
def test_a_path_cannot_leave_its_prefix(server, mirror, tail):
    assert_problem(server.get(f"/{mirror}/{tail}"), 400)


def test_a_change_is_served_once_the_command_returns(server, route, base):
    name = route(f"path={base}/old")
    assert server.get(f"{base}/old").status == 200
    server.cli("trigger", "set", name, f"path={base}/new")
    assert [server.get(f"{base}/{end}").status for end in ("old", "new")] == [404, 200]
    server.cli("delete", "trigger", name)
    assert server.get(f"{base}/new").status == 404


def test_a_route_may_come_before_its_function(server, route, base):
    name = unique()
    route(f"path={base}", function=name)
    assert_problem(server.get(base), 404, "not-found")
    server.deploy(MIRROR, name=name, route=False)
    assert server.get(base).json()["function"] == name


def test_a_pinned_revision_stays(server, route, base):
    name = server.deploy("def handler(event, context): return 'one'")
    route(f"path={base}", function=f"{name}@1")
    server.deploy("def handler(event, context): return 'two'", name=name)
    assert [server.get(base).text, server.get(f"/{name}").text] == ["one", "two"]
    assert invoke(server, f"{name}%401/invoke").text == "one"
    assert_problem(invoke(server, f"{name}@3/invoke"), 404, "not-found")


CLAIMS = {
    "Kaon-Trigger": "nightly",
    "Kaon-Attempt": "3",
    "Kaon-Request-Id": "mine",
    "Kaon-Params": "a=b",
    "Ce-Id": "7",
    "X-Forwarded-For": "192.0.2.1",
    "Forwarded": "for=192.0.2.1",
    "Connection": "x-hop",
    "X-Hop": "1",
    "Proxy-Authorization": "secret",
    "Accept-Encoding": "identity",
}


def headers_seen(reply):
    """Without those that every call has."""
    seen = reply.json()["headers"]
    assert seen.pop("kaon-request-id") == reply.headers["Kaon-Request-Id"]
    assert seen.pop("x-forwarded-host") == seen.pop("host")
    assert seen.pop("x-forwarded-proto") == "http"
    assert int(seen.pop("kaon-deadline")) > 0
    assert seen.pop("accept-encoding") == "identity"
    return seen


def test_a_public_caller_cannot_speak_for_the_platform(server, mirror, route, base):
    reply = server.get(f"/{mirror}", headers={**CLAIMS, "Authorization": "Basic eA=="})
    assert headers_seen(reply) == {
        "authorization": "Basic eA==",
        "kaon-trigger": mirror,
        "x-forwarded-for": server.host,
    }
    route(f"path={base}", "cloudEvents=true")
    assert headers_seen(server.get(base, headers=CLAIMS))["ce-id"] == "7"


def test_an_authenticated_caller_speaks_for_a_trigger(server, mirror):
    direct = invoke(server, f"{mirror}/invoke/a/b?c", CLAIMS)
    forwarded = server.api("GET", f"functions/{mirror}/invoke/a/b?c", headers=CLAIMS)
    for reply in direct, forwarded:
        assert reply.json()["path"] == "/a/b"
        assert headers_seen(reply) == {
            "kaon-trigger": "nightly",
            "kaon-attempt": "3",
            "ce-id": "7",
            "x-forwarded-for": "192.0.2.1",
            "forwarded": "for=192.0.2.1",
        }


def test_invoking_needs_the_token_and_the_right_listener(server, mirror):
    for token in "", "Bearer", "Bearer wrong", f"Basic {server.token}":
        assert_problem(invoke(server, f"{mirror}/invoke", {"Authorization": token}), 401)
    for path in "absent/invoke", mirror, f"{mirror}/invoked", f"{mirror}@x/invoke":
        assert_problem(invoke(server, path), 404, "not-found")

    path = f"/v1/namespaces/default/functions/{mirror}/invoke"
    assert server.get(path, headers={"Authorization": f"Bearer {server.token}"}).status == 404


def test_only_an_authenticated_caller_sees_a_trace(server):
    name = server.deploy("def handler(event, context): raise KeyError('private')")
    public, trusted = server.get(f"/{name}"), invoke(server, f"{name}/invoke")
    assert_problem(public, 500, "handler")
    assert_problem(trusted, 500, "handler")
    assert "private" not in public.text
    assert "KeyError: 'private'" in trusted.json()["trace"]


def test_only_an_authenticated_caller_sees_why_a_load_failed(server):
    name = server.deploy("import time; time.sleep(0.5); raise KeyError('private')", "--no-wait")
    server.api("POST", "/v1/sync")
    waited, public = server.get(f"/{name}"), server.get(f"/{name}")
    trusted = invoke(server, f"{name}/invoke")
    for reply in waited, public, trusted:
        assert_problem(reply, 503, "load-failed")
    assert "private" not in waited.text + public.text
    assert "private" in trusted.json()["detail"]


def test_a_split_shares_requests_by_weight(server, mirror, base):
    source = "def handler(event, context): return f'{}@{context.revision}'"
    name = server.deploy(source.replace("{}", "old"), route=False)
    server.deploy(source.replace("{}", "new"), name=name, route=False)
    split = {f"{name}@1": 3, f"{name}@2": 1, mirror: 0}
    spec = {"type": "http", "config": {"path": base}, "split": split}
    assert server.api("PUT", f"triggers/{name}", {"spec": spec}).status == 201
    server.api("POST", "/v1/sync")

    with Wire(server, head("GET", base) * 40) as wire:
        bodies = Counter(wire.reply().body for _ in range(40))
    assert bodies == {b"old@1": 30, b"new@2": 10}


def test_a_paused_route_is_unavailable(server, route, base):
    name = route(f"path={base}")
    server.cli("trigger", "pause", name)
    assert_problem(server.get(base), 503, "unavailable")
    server.cli("trigger", "resume", name)
    assert trigger_of(server.get(base)) == name


def test_a_lag_is_a_number_for_the_router_alone(server, mirror):
    seen = invoke(server, f"{mirror}/invoke", {"Kaon-Lag": "0"}).json()
    assert "kaon-lag" not in seen["headers"]
    assert_problem(invoke(server, f"{mirror}/invoke", {"Kaon-Lag": "-1"}), 400)
