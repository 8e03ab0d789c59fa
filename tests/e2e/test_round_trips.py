"""Any request comes back as it was, through each runtime and each reader of requests that it has.

Go and Java do this in event_style.py, with the functions that they have built already. The styles
of other platforms do it in tests/runtimes/test_foreign_bytes.py, where their libraries are at hand.
"""

from contextlib import closing

import pytest

import round_trips
from harness import Server

PYTHON = r"""
    def handler(event, context):
        return f"{event.path}\0{event.query['q']}\0{event.headers['x']}\0".encode() + event.body
"""

WSGI = r"""
    from urllib.parse import parse_qs

    def handler(environ, start_response):
        [query] = parse_qs(environ["QUERY_STRING"], keep_blank_values=True)["q"]
        path, header = (environ[name].encode("latin-1") for name in ("PATH_INFO", "HTTP_X"))
        start_response("200 OK", [])
        return [b"\0".join([path, query.encode(), header, environ["wsgi.input"].read()])]
"""

ASGI = r"""
    from urllib.parse import parse_qs

    async def handler(scope, receive, send):
        if scope["type"] != "http":
            return
        [query] = parse_qs(scope["query_string"].decode(), keep_blank_values=True)["q"]
        body = b"\0".join([scope["raw_path"], query.encode(), dict(scope["headers"])[b"x"], b""])
        while (message := await receive()).get("more_body"):
            body += message["body"]
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": body + message["body"]})
"""

NODE = r"""
    exports.handler = ({ path, query, headers, body }) =>
      Buffer.concat([Buffer.from(`${path}\0${query.q}\0${headers.x}\0`), body]);
"""

NODE_HTTP = r"""
    exports.handler = async (request, response) => {
      const query = new URL(request.url, "http://test").searchParams.get("q");
      const pieces = [Buffer.from(`${request.url.split("?")[0]}\0${query}\0`)];
      pieces.push(Buffer.from(`${request.headers.x}\0`, "latin1"));
      for await (const piece of request) pieces.push(piece);
      response.end(Buffer.concat(pieces));
    };
"""

NODE_FETCH = r"""
    exports.handler = async (request) => {
      const { pathname, searchParams } = new URL(request.url);
      const pieces = [Buffer.from(`${pathname}\0${searchParams.get("q")}\0`)];
      pieces.push(Buffer.from(`${request.headers.get("x")}\0`, "latin1"));
      return new Response(Buffer.concat([...pieces, Buffer.from(await request.arrayBuffer())]));
    };
"""

RUBY = r"""
    def handler(event, context)
      [event.path, event.query["q"], event.headers["x"], event.body].map(&:b).join("\0")
    end
"""

RACK = r"""
    require "uri"

    APP = lambda do |env|
      query = URI.decode_www_form(env["QUERY_STRING"]).to_h["q"]
      facts = [env["PATH_INFO"], query, env["HTTP_X"], env["rack.input"].read]
      [200, {}, [facts.map(&:b).join("\0")]]
    end
"""

C = r"""
    #include <kaon.h>

    void handler(const struct kaon_event *event, struct kaon_context *context)
    {
        kaon_printf(context, "%s%c%s%c%s%c", event->path, 0, kaon_get(event->query, "q", "?"), 0,
                    kaon_get(event->headers, "x", "?"), 0);
        kaon_write(context, event->body, event->body_size);
    }
"""

EXEC = r"""
    #!/bin/sh
    cat >"$TMPDIR/body"
    printf '%s\0' "$PATH_INFO" "$KAON_QUERY_q" "$HTTP_X"
    cat "$TMPDIR/body"
"""

SERVER = r"""
    import os
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    from urllib.parse import parse_qs

    class Mirror(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            path, _, query = self.path.partition("?")
            [query] = parse_qs(query, keep_blank_values=True)["q"]
            body = f"{path}\0{query}\0".encode() + self.headers["x"].encode("latin-1") + b"\0"
            body += self.rfile.read(int(self.headers["content-length"]))
            self.wfile.write(b"HTTP/1.1 200 \r\ncontent-length: %d\r\n\r\n%b" % (len(body), body))

        do_PUT = do_PATCH = do_POST

    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Mirror).serve_forever()
"""

MIRRORS = {
    "python": (PYTHON, "main.py"),
    "python-wsgi": (WSGI, "main.py", "--style", "wsgi"),
    "python-asgi": (ASGI, "main.py", "--style", "asgi"),
    "node": (NODE, "index.js"),
    "node-http": (NODE_HTTP, "index.js", "--style", "http"),
    "node-fetch": (NODE_FETCH, "index.js", "--style", "fetch"),
    "ruby": (RUBY, "main.rb"),
    "ruby-rack": (RACK, "main.rb", "--style", "rack"),
    "c": (C, "main.c"),
    "exec": (EXEC, "main.sh"),
    "server": (SERVER, "main.py", "--runtime", "server"),
}
DECODE_PATHS = {"python-wsgi", "exec"}  # as CGI has it


@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=[pytest.mark.toolchain] * (kind == "c")) for kind in MIRRORS]
)
def test_random_requests_come_back_as_they_were(server, kind):
    source, file, *flags = MIRRORS[kind]
    name = server.deploy(source, "--max", 1, *flags, file=file)
    round_trips.check(server, name, decodes_path=kind in DECODE_PATHS)


def test_so_they_do_through_python_without_its_extension():
    with closing(Server()) as server:
        (server.copy_programs() / "runtimes/python/extension.abi3.so").unlink()
        server.start()
        source = f"{PYTHON}    import sys; assert '_kaon.extension' not in sys.modules\n"
        round_trips.check(server, server.deploy(source, "--max", 1))
