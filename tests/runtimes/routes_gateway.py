"""Plays the router to a Fission function that connects to router.fission.svc."""

import http.server
import socketserver
import threading
from contextlib import contextmanager


class _Handler(http.server.BaseHTTPRequestHandler):
    """After the opening, it answers each request with its method, host, path and body."""

    protocol_version = "HTTP/1.1"
    is_open = False

    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if self.is_open:
            text = f"{self.command} {self.headers['host']}{self.path} {body.decode()}".encode()
            self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%b" % (len(text), text))
            return
        opening = self.path, self.headers["authorization"], self.headers["kaon-function-prefix"]
        self.is_open = opening == ("/v1/routes", "Bearer sesame", "/fission-function")
        self.wfile.write(b"HTTP/1.1 %d \r\n\r\n" % (204 if self.is_open else 401))

    do_GET = do_POST = answer


@contextmanager
def routes_gateway(folder):
    """Gives the `call` field of `load`."""
    path = str(folder / "routes")
    with socketserver.ThreadingUnixStreamServer(path, _Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield {"socket": path, "token": "sesame"}
        finally:
            server.shutdown()
