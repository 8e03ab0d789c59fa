"""Kaon-Wrap-Reply, by which a script in a browser sees a function's reply whole."""

import gzip
from urllib.parse import unquote

SOURCE = """
import gzip

def handler(event, context):
    if event.path == "/packed":
        return context.response(gzip.compress(b"small"), 200, {"Content-Encoding": "gzip"})
    headers = {"Location": "/a, b", "Set-Cookie": ["a=1", "b=2"]}
    seen = event.headers.get("kaon-wrap-reply", "unseen")
    return context.response(seen, int(event.path[1:]), headers)
"""


def test_a_wrapped_reply_describes_the_head_and_keeps_the_body(server):
    name = server.deploy(SOURCE, route=False)

    def call(path, method="GET", **headers):
        headers["Kaon-Wrap-Reply"] = "true"
        return server.api(method, f"functions/{name}/invoke/{path}", headers=headers)

    reply = call(302)
    assert (reply.status, reply.headers["Kaon-Reply-Status"], reply.text) == (200, "302", "unseen")
    assert "Location" not in reply.headers
    assert "Set-Cookie" not in reply.headers
    pairs = [pair.split("=") for pair in reply.headers.get_all("Kaon-Reply-Header")]
    headers = [(name.lower(), unquote(value)) for name, value in pairs]
    assert ("location", "/a, b") in headers
    assert [value for name, value in headers if name == "set-cookie"] == ["a=1", "b=2"]

    for method, status in [("GET", 204), ("GET", 304), ("HEAD", 404)]:
        reply = call(status, method)
        assert (reply.headers["Kaon-Reply-Status"], reply.body) == (str(status), b"")

    reply = call("packed")
    assert (reply.headers["Content-Encoding"], gzip.decompress(reply.body)) == ("gzip", b"small")

    refusal = call(200, Authorization="Bearer unknown")
    assert (refusal.status, refusal.headers["Kaon-Reply-Status"]) == (401, None)
    assert server.api("GET", f"functions/{name}/invoke/302").status == 302
