"""No header of a handler's breaks the head of its reply, in any style that lets it set one."""

import json

import pytest

from harness import REPOSITORY

# Each answers "body", with the pairs that it is sent for headers.
STYLES = {
    "python-event": "def handler(event, context): return context.response('body', 200, event.data)",
    "python-wsgi": """
        import json

        def handler(environ, start_response):
            start_response("200 OK", [*map(tuple, json.load(environ["wsgi.input"]))])
            return [b"body"]
        """,
    "python-asgi": """
        import json

        async def handler(scope, receive, send):
            if scope["type"] != "http":
                return
            text = b""
            while (message := await receive())["more_body"]:
                text += message["body"]
            headers = [[*map(str.encode, pair)] for pair in json.loads(text + message["body"])]
            await send({"type": "http.response.start", "status": 200, "headers": headers})
            await send({"type": "http.response.body", "body": b"body"})
        """,
    "node-event": "exports.handler = ({ data }, context) => context.response('body', 200, data);",
    "ruby-event": "def handler(event, context) = context.response('body', 200, event.data)",
    "ruby-rack": "APP = ->(env) { [200, JSON.parse(env['rack.input'].read), ['body']] }",
}
UNNAMED = {"python-asgi", "node-event"}  # their functions cannot reach the connection


def is_named(reply, slot):
    return reply.headers.items()[0] == ("kaon-reply-to", slot.request_id)


@pytest.mark.parametrize(("language", "style"), [kind.split("-") for kind in STYLES])
def test_a_header_is_passed_on_dropped_or_refused(serve, language, style):
    kind = f"{language}-{style}"
    runtime = serve(**{language: STYLES[kind]}, style=style)

    def answer(*headers):
        body = json.dumps(headers).encode()
        reply = runtime.call("POST", "/", ["content-type: application/json"], body)
        assert kind in UNNAMED or is_named(reply, runtime.slot)
        assert len(reply.headers.get_all("kaon-reply-to", [])) == (kind not in UNNAMED)
        assert reply.headers.get_all("content-length") == [str(len(reply.body))]
        return reply

    reply = answer(["x", "é"], ["Kaon-Reply-To", "0"], *[["Content-Length", "4"]] * 2)
    assert (reply.status, reply.text, "x" in reply.headers) == (200, "body", True)
    for headers, cause in [
        ([["x", "a\r\nevil: 1"]], "control character"),
        ([["evil: 1\r\nx", "a"]], "not a header name"),
        ([["x", "a"]] * 199, "more than 198 headers"),
        ([["x", "a" * 65536]], "64 KiB"),
    ]:
        reply = answer(*headers)
        assert (reply.headers["kaon-failure"], reply.headers["evil"]) == ("handler", None)
        assert cause in reply.text


# Node checks a head as it writes it, and keeps what it has seen of one that it refuses.
SPOILS_ITS_HEAD = """
    const spoil = (response, how) => {
      if (how === "/message") Object.assign(response, { statusMessage: "a\\r\\nevil: 1" }).end();
      if (how === "/chunks") response.writeHead(200, { "transfer-encoding": "chunked", x: "\\n" });
      if (how === "/bodiless") response.writeHead(204, { x: "\\n" });
      if (how === "/length") response.setHeader("content-length", 1).setHeader("x", "\\n");
      response.setHeader("kaon-reply-to", "0").end("body");
    };
    """


@pytest.mark.parametrize(
    ("style", "handler"),
    [
        ("http", "(request, response) => spoil(response, request.url)"),
        ("fission", "async ({ request, response }) => spoil(response, request.url)"),
    ],
    ids=["http", "fission"],
)
@pytest.mark.parametrize("language", ["node"])
def test_a_head_that_node_refuses_leaves_nothing_in_the_failure(serve, style, handler):
    libraries = str((REPOSITORY / "build/node-libraries/fission").resolve())
    source = f"{SPOILS_ITS_HEAD}exports.handler = {handler};"
    runtime = serve(node=source, style=style, libraries=libraries)
    for how in "/message", "/chunks", "/bodiless", "/length":
        reply = runtime.call("GET", how)
        assert reply.status == 500 and is_named(reply, runtime.slot), how
        assert reply.text.startswith(("TypeError", "Internal server error")), how
        assert {"transfer-encoding", "evil"}.isdisjoint(map(str.lower, reply.headers)), how
        reply = runtime.call()
        assert reply.text == "body" and is_named(reply, runtime.slot), how
