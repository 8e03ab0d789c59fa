"""Node's `fission` style."""

import json

import pytest

from harness import REPOSITORY
from routes_gateway import routes_gateway
from stand_in import FUNCTION

LIBRARIES = str((REPOSITORY / "build/node-libraries/fission").resolve())
JSON = "content-type: application/json"


def says(text):
    return f"(async () => ({{ status: 200, body: '{text}' }}))"


RIGHT = f"module.exports = {says('right')};"
WRONG = f"module.exports = {says('wrong')};"


@pytest.fixture
def language():
    return "node"


@pytest.fixture
def fission(serve):
    def fission(source, handler="", **fields):
        return serve(node=source, style="fission", handler=handler, libraries=LIBRARIES, **fields)

    return fission


@pytest.mark.parametrize(
    ("handler", "files"),
    [
        ("lib/a.two", {"lib/a.cjs": f"exports.two = {says('right')};", "index.js": WRONG}),
        ("a", {"a.mjs": f"export default {says('right')};", "index.js": WRONG}),
        ("other.two", {"user": f"exports.one = {says('wrong')}; exports.two = {says('right')};"}),
        ("", {"a.js": f"export const only = {says('right')};", "notes.txt": ""}),
        ("", {"z.js": RIGHT, "index.js": WRONG, "package.json": '{"main": "z.js"}'}),
        ("", {"a.js": WRONG, "index.cjs": RIGHT, "main.js": WRONG}),
        ("", {"a.js": WRONG, "app.js": WRONG, "main.js": RIGHT}),
        ("", {"a.js": RIGHT, "b.js": WRONG}),
    ],
)
def test_the_entrypoint_is_found(fission, handler, files):
    assert fission(files, handler).call().text == "right"


def test_a_missing_export_is_named_with_those_that_exist(refuse):
    source = "exports.one = exports.two = () => {};"
    message = refuse(node=source, style="fission", handler="index.three", libraries=LIBRARIES)
    assert "exports no function 'three'; it exports: two, one" in message


def test_with_one_parameter_the_result_is_the_reply(fission):
    runtime = fission("""
        const { Readable } = require("stream");
        const cases = {
          text: async () => ({ status: 201, body: "é", headers: { "X-A": "b" } }),
          object: () => ({ status: 200, body: { a: 1 } }),
          bytes: () => ({ status: 200, body: Buffer.from([255]) }),
          stream: () => ({ status: 200, body: Readable.from(["a", "b"]) }),
          own: (response) => void setTimeout(() => response.status(202).send("mine"), 1),
          thrown() { throw new Error("at once"); },
          rejected: () => Promise.reject(new Error("later")),
        };
        module.exports = (context) => cases[context.request.url.slice(1)](context.response);
    """)
    html = "text/html; charset=utf-8"
    for name, expected in {
        "text": (201, html, "é".encode()),
        "object": (200, "application/json; charset=utf-8", b'{"a":1}'),
        "bytes": (200, "application/octet-stream", b"\xff"),
        "stream": (200, None, b"ab"),
        "own": (202, html, b"mine"),
        "thrown": (500, html, b"Internal server error"),
        "rejected": (500, html, b"Internal server error"),
    }.items():
        reply = runtime.call("GET", f"/{name}")
        assert (reply.status, reply.headers["content-type"], reply.body) == expected
        assert reply.headers["kaon-failure"] == ("public" if reply.status == 500 else None)
    assert runtime.wait_for_log("Error: later") == runtime.slot.request_id
    assert runtime.call("GET", "/text").headers["x-a"] == "b"


def test_with_two_parameters_the_callback_answers_and_the_result_is_ignored(fission):
    runtime = fission("""
        module.exports = async (context, callback) => {
          if (context.request.query.fail) throw new Error("no");
          setTimeout(() => callback(418, "tea", { "X-A": "b" }), 1);
          return { status: 200, body: "ignored" };
        };
    """)
    reply = runtime.call()
    assert (reply.status, reply.text, reply.headers["x-a"]) == (418, "tea", "b")
    assert runtime.call("GET", "/?fail=1").text == "Internal server error"


def test_bodies_are_parsed_by_their_type_up_to_a_limit(fission):
    source = "module.exports = ({ request }) => ({ status: 200, body: [request.body] });"
    runtime = fission(source)
    for content_type, body, parsed in [
        ("application/json", b'{"a": 1}', {"a": 1}),
        ("application/x-www-form-urlencoded", b"a[b]=1", {"a[b]": "1"}),
        ("text/csv", b"a,b", "a,b"),
        ("application/octet-stream", b"\1", {"type": "Buffer", "data": [1]}),
        ("image/png", b"\1", None),
    ]:
        reply = runtime.call("POST", "/", [f"content-type: {content_type}"], body)
        assert json.loads(reply.text) == [parsed]
    malformed = runtime.call("POST", "/", [JSON], b"{")
    assert malformed.status == 400
    assert "node_modules" not in malformed.text

    large = ("POST", "/", ["content-type: text/plain"], b"a" * (2**20 + 1))
    assert runtime.call(*large).status == 413
    assert fission(source, env={"BODY_PARSER_LIMIT": "2mb"}).call(*large).status == 200


def test_the_request_is_expresss_with_the_headers_of_fissions_router(fission):
    source = """
        const { IncomingMessage, ServerResponse } = require("http");
        module.exports = ({ request, response }) => {
          const real = request instanceof IncomingMessage && response instanceof ServerResponse;
          const { url, query, headers } = request;
          const id = request.get("X-Fission-Params-Userid");
          return { status: 200, body: { real, url, query, headers, id } };
        };
    """
    runtime = fission(source, function={**FUNCTION, "uid": "u-1"})
    headers = ["kaon-params: userId=a%20b", "kaon-target: /users/a%20b?q=1"]
    headers += ["x-forwarded-host: example.com", "x-fission-params-role: admin"]
    direct = runtime.call("GET", "/", ["x-fission-params-userid: 7"]).json()
    assert direct["id"] == "7"
    seen = runtime.call("GET", "/?q=1", [*headers, "kaon-trigger: users"]).json()
    added = {k: v for k, v in seen.pop("headers").items() if k.startswith(("x-fission", "forw"))}
    assert seen == {"real": True, "url": "/?q=1", "query": {"q": "1"}, "id": "a b"}
    assert added == {
        "x-fission-function-uid": "u-1",
        "x-fission-function-name": "greet",
        "x-fission-function-namespace": "shop",
        "x-fission-function-resourceversion": "7",
        "x-fission-params-userid": "a b",
        "x-fission-full-url": "/users/a%20b?q=1",
        "x-fission-request-id": runtime.slot.request_id,
        "forwarded": "host=example.com;",
    }


def test_the_old_images_libraries_are_there_and_a_functions_own_come_first(fission):
    source = """
        ["request", "request-promise-native", "underscore", "mz/fs"].forEach(require);
        module.exports = () => ({ status: 200, body: require("co") + require("express") });
    """
    own = {f"node_modules/{it}/index.js": f"module.exports = '{it} ';" for it in ("co", "express")}
    assert fission({"index.js": source, **own}).call().text == "co express "


def test_express_is_compiled_once(fission, tmp_path):
    cache = tmp_path / "cache"
    fission(RIGHT, cacheTo=str(cache))
    assert b"/node_modules/express/lib/response.js" in cache.read_bytes()
    assert fission(RIGHT, cacheFrom=str(cache)).call().text == "right"


def test_every_client_reaches_the_router_by_fissions_name(fission, tmp_path):
    source = """
        const { text } = require("stream/consumers");
        const clients = {
          fetch: async (url) => (await fetch(url, { method: "POST", body: "hi" })).text(),
          http: (url) => new Promise((resolve, reject) => {
            require("http").request(url, { method: "POST" }, (it) => resolve(text(it)))
              .on("error", reject).end("hi");
          }),
          request: (url) => require("request-promise-native").post({ url, body: "hi" }),
        };
        module.exports = async ({ request: { query } }) =>
          ({ status: 200, body: await clients[query.client](`http://${query.host}/a?b=c`) });
    """
    with routes_gateway(tmp_path) as call:
        runtime = fission(source, call=call)
        for client in ("fetch", "http", "request"):
            for host in (
                "router.fission.svc",
                "router.fission",
                "router.fission.svc.cluster.local",
            ):
                reply = runtime.call("GET", f"/?client={client}&host={host}")
                assert reply.text == f"POST {host}/a?b=c hi"

        refused = fission(source, call={**call, "token": "wrong"})
        assert refused.call("GET", "/?client=http&host=router.fission").status == 500
        refused.wait_for_log("the router refused the connection: HTTP/1.1 401")
