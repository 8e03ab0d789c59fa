"""Node's `http` and `fetch` styles, and the types that describe the `event` style."""

import http.client
import os
import re
import socket

import pytest

from harness import REPOSITORY

HTTP = 'const http = require("node:http"); const hi = (req, res) => res.end("hi");'
FETCH = 'const fetch = () => new Response("hi");'


@pytest.fixture
def language():
    return "node"


@pytest.mark.parametrize(
    ("style", "files"),
    [
        ("http", f"{HTTP} module.exports = hi;"),
        ("http", f"{HTTP} exports.app = hi;"),
        ("http", f"{HTTP} exports.server = http.createServer(hi);"),
        ("http", {"server.js": f"{HTTP} setTimeout(() => http.createServer(hi).listen(0), 50);"}),
        (
            "http",
            {
                "bin/www": f"{HTTP} http.createServer(hi).listen(0);",
                "package.json": '{"scripts": {"start": "node --no-warnings ./bin/www"}}',
            },
        ),
        ("fetch", {"src/app.mjs": f"{FETCH} export default {{ fetch }};"}),
        ("fetch", f"{FETCH} exports.handler = fetch;"),
    ],
)
def test_the_usual_export_is_found(serve, style, files):
    assert serve(node=files, style=style).call().text == "hi"


@pytest.mark.parametrize(
    ("source", "style", "advice"),
    [
        (f"{HTTP} exports.handler = hi;", "event", "--style http"),
        (f"{HTTP} http.createServer(hi).listen(0, '127.0.0.1');", "event", "--style http"),
        (f"{HTTP} http.createServer(hi).listen(0);", "fetch", "--style http"),
        (f"{FETCH} export default {{ fetch }};", "event", "--style fetch"),
        (f"{FETCH} export default {{ fetch }};", "http", "--style fetch"),
        ("exports.handler = async (event, context) => 1;", "http", "--style event"),
        ("exports.other = () => 1;", "http", "it exports: other"),
    ],
)
def test_the_wrong_style_is_told_the_right_one(refuse, source, style, advice):
    assert advice in refuse(node=source, style=style)


def test_an_app_that_listens_takes_no_port(serve):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        listen = f"listen({port}, '127.0.0.1', () => console.log('on', server.address().port))"
        runtime = serve(node=f"{HTTP} const server = http.createServer(hi).{listen};", style="http")
        assert runtime.call().text == "hi"
        assert runtime.log() == [(None, f"on {port}")]


def test_http_gets_real_objects_and_streams_both_ways(serve):
    runtime = serve(
        node="""
        const { IncomingMessage, ServerResponse } = require("node:http");
        exports.handler = (req, res) => {
          const real = req instanceof IncomingMessage && res instanceof ServerResponse;
          const facts = [real, req.url, req.kaon.requestId, req.socket.remoteAddress];
          res.writeHead(201, { "x-facts": facts.join(" "), "x-mode": process.env.NODE_ENV });
          req.pipe(res);
        };
        """,
        style="http",
    )
    slot = runtime.slot
    slot.socket.sendall(slot.head("POST", "/a?b", ["transfer-encoding: chunked"]) + b"1\r\na\r\n")
    response = slot.begin_reply()
    assert response.headers["x-facts"] == f"true /a?b {slot.request_id} 127.0.0.1"
    assert (response.status, response.headers["x-mode"]) == (201, "production")
    assert response.read(1) == b"a"
    slot.socket.sendall(b"1\r\nb\r\n0\r\n\r\n")
    assert response.read() == b"b"
    body = os.urandom(50_000)
    assert runtime.call("POST", "/", ["x-large: " + "x" * 60_000], body).body == body


@pytest.mark.parametrize("quiet_calls", [0, 150])
def test_http_logs_are_tagged_in_event_listeners(serve, quiet_calls):
    runtime = serve(
        node="""
        exports.handler = (req, res) => {
          if (req.method === "GET") return res.end();
          res.on("finish", () => console.log("finish", req.kaon.requestId)).flushHeaders();
          req.on("end", () => (console.log("end", req.kaon.requestId), res.end())).resume();
        };
        """,
        style="http",
        concurrency=4,
    )
    for _ in range(quiet_calls):
        runtime.call()
    slots = [runtime.connect() for _ in range(3)]
    for slot in slots:
        slot.socket.sendall(slot.head("POST", "/", ["content-length: 1"]))
    responses = [slot.begin_reply() for slot in slots]
    for slot, response in zip(slots, responses, strict=True):
        slot.socket.sendall(b"x")
        response.read()
        assert runtime.wait_for_log(f"end {slot.request_id}") == slot.request_id
        assert runtime.wait_for_log(f"finish {slot.request_id}") == slot.request_id


def test_http_failures(serve):
    runtime = serve(
        node="""
        exports.handler = async (req, res) => {
          const fail = () => { throw new Error("at " + req.url); };
          res.setHeader("set-cookie", "half=done");
          if (req.url === "/timer") return setTimeout(fail);
          if (req.url === "/listener") return req.on("end", fail).resume();
          if (req.url === "/late") res.write("one");
          fail();
        };
        """,
        style="http",
    )
    for path in "/promise", "/timer", "/listener":
        reply = runtime.call("GET", path)
        assert (reply.headers["kaon-failure"], reply.headers["set-cookie"]) == ("handler", None)
        assert f"at {path}" in reply.text
        assert runtime.wait_for_log(f"at {path}") == runtime.slot.request_id
    with pytest.raises(http.client.IncompleteRead):
        runtime.call("GET", "/late")


@pytest.mark.parametrize(
    ("style", "source"),
    [
        ("http", "(req, res) => res.on('close', () => console.log('gone')).write('one')"),
        (
            "fetch",
            """(request) => {
              request.signal.onabort = () => console.log("gone");
              const start = (stream) => stream.enqueue(Buffer.from("one"));
              return new Response(new ReadableStream({ start }));
            }""",
        ),
    ],
)
def test_a_stream_learns_that_its_caller_has_gone(serve, style, source):
    runtime = serve(node=f"exports.handler = {source}", style=style)
    assert runtime.slot.send().begin_reply().read(3) == b"one"
    runtime.slot.socket.shutdown(socket.SHUT_WR)
    assert runtime.slot.socket.recv(100) == b""
    assert runtime.wait_for_log("gone") == runtime.slot.request_id


def test_fetch(serve):
    runtime = serve(
        node="""
        export default {
          word: "this",
          async fetch(request, context) {
            if (request.url.endsWith("/plain")) return { not: "a Response" };
            const { method, url, headers } = request;
            const seen = [this.word, method, url, headers.get("x"), await request.text()];
            console.log(context.requestId);
            const cookies = [["set-cookie", "a=1; Expires=Tue, 1 Jan"], ["set-cookie", "b=2"]];
            return Response.json(seen, { status: 201, headers: cookies });
          },
        };
        """,
        style="fetch",
    )
    reply = runtime.call("PUT", "//a?b", ["x: 1", "x: €", "x-forwarded-proto: https"], b"body")
    joined = "1, €".encode().decode("latin-1")
    assert reply.json() == ["this", "PUT", "https://test//a?b", joined, "body"]
    cookies = ["a=1; Expires=Tue, 1 Jan", "b=2"]
    assert (reply.status, reply.headers.get_all("set-cookie")) == (201, cookies)
    assert runtime.log() == [(runtime.slot.request_id, runtime.slot.request_id)]
    assert runtime.call("GET", body=b"dropped").json()[-1] == ""
    assert runtime.call("TRACE").status == 400
    assert "must return a Response" in runtime.call("GET", "/plain").text


def test_the_event_style_loads_nothing_that_it_does_not_need(returning):
    loaded = returning("", "[Object.keys(require.cache), process.moduleLoadList]").call().text
    assert "style-event.js" in loaded
    assert not re.search(r"apps\.js|entries\.js|invoke\.js|style-[hf]|_http_server|undici", loaded)


def declared_members(interface):
    """Each member's name and type, from the starter's kaon.d.ts."""
    text = (REPOSITORY / "runtimes/node/starter/kaon.d.ts").read_text()
    block = re.search(rf"^export interface {interface}\b.*?^}}", text, re.MULTILINE | re.DOTALL)[0]
    members = re.findall(r"^  (?:readonly )?(\w+)(: |[(<])(.*);$", block, re.MULTILINE)
    return {name: kind if mark == ": " else "function" for name, mark, kind in members}


def test_the_declared_types_are_those_of_the_real_objects(serve):
    runtime = serve(
        node="""
        const typeOf = (value) => (value === null ? "null" : typeof value);
        function describe(object) {
          const names = Object.getOwnPropertyNames(Object.getPrototypeOf(object));
          const members = [...Object.keys(object), ...names].filter((n) => n !== "constructor");
          return Object.fromEntries(members.map((name) => [name, typeOf(object[name])]));
        }
        exports.handler = (e, c) => ({ Event: describe(e), Context: describe(c) });
        """
    )
    optional = ["ce-subject", "kaon-topic", "kaon-key", "kaon-trigger", "kaon-caller"]
    bare, full = runtime.call().json(), runtime.call(headers=[f"{h}: x" for h in optional]).json()
    for interface in "Event", "Context":
        real = {name: {kind, full[interface][name]} for name, kind in bare[interface].items()}
        declared = {
            name: {"object"} if kind[0].isupper() else set(kind.split(" | "))
            for name, kind in declared_members(interface).items()
        }
        assert declared == real
