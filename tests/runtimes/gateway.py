"""Plays the router to context.call()."""

import http.server
import socketserver
import threading
from contextlib import contextmanager

REPLIES = {
    "json": (200, {"content-type": "application/json"}, b'{"a": [1]}'),
    "text": (200, {"Content-Type": "text/plain; charset=latin1"}, b"\xe9"),
    "nothing": (204, {}, b""),
    "chunks": (
        200,
        {"content-type": "text/plain", "transfer-encoding": "chunked"},
        b"2\r\nab\r\n1\r\nc\r\n0\r\n\r\n",
    ),
    "late": (504, {"kaon-error": "timeout"}, b"too slow"),
    "malformed": (200, {"content-type": "application/json"}, b"{"),
    "cut": (200, {"content-length": "10"}, b"abc"),
}


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.requests.append((self.path, self.headers, body))
        status, headers, content = REPLIES[self.path.split("/")[5].partition("@")[0]]
        if content and "transfer-encoding" not in headers:
            headers = {"content-length": len(content), **headers}
        lines = [f"HTTP/1.1 {status} ", *(f"{name}: {value}" for name, value in headers.items())]
        self.wfile.write("\r\n".join([*lines, "", ""]).encode() + content)


@contextmanager
def gateway(folder):
    """Gives the `call` field of `load`, and a list that gains each (path, headers, body)."""
    path = str(folder / "call")
    with socketserver.UnixStreamServer(path, _Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield {"socket": path, "token": "sesame"}, server.requests
        finally:
            server.shutdown()
