#!/usr/bin/env python3
"""The probe for `kaon runtime test`."""

import http.client
import os
import socket
import sys
import time
from collections.abc import Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, unquote

PASSED_ON = ("kaon-deadline", "kaon-depth", "traceparent", "tracestate")


class Probe(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        path, _, query_string = self.path.partition("?")
        query = dict(parse_qsl(query_string))
        if path == "/describe":
            self.reply(self.describe(path, query).encode())
        elif path == "/status":
            cookies = [("set-cookie", "a=1"), ("set-cookie", "b=2")]
            self.reply(b"teapot", 418, [("x-probe", "yes"), *cookies])
        elif path == "/empty":
            self.reply(b"", 204)
        elif path == "/log":
            print("probe log", flush=True)
            self.reply(b"logged")
        elif path == "/fail":
            self.fail("probe failure")
        elif path == "/exit":
            os._exit(3)
        elif path == "/sleep":
            time.sleep(int(query["ms"]) / 1000)
            self.reply(b"awake")
        elif path == "/stream":
            self.stream()
        elif path == "/call":
            self.call(query["name"])
        else:
            self.reply(body, headers=[("content-type", "application/octet-stream")])

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def describe(self, path: str, query: dict[str, str]) -> str:
        facts = {
            "method": self.command,
            "path": path,
            "query": query.get("q", ""),
            "header": self.headers.get("x-probe", "").encode("latin-1").decode(),
            "env": os.environ.get("PROBE", ""),
            "request": self.headers["kaon-request-id"],
            "function": os.environ["KAON_FUNCTION"],
            "deadline": self.headers["kaon-deadline"],
            "type": unquote(self.headers.get("ce-type", "kaon.http")),
            "attempt": self.headers.get("kaon-attempt", "1"),
            "caller": self.headers.get("kaon-caller", ""),
        }
        return "".join(f"{name}={value}\n" for name, value in facts.items())

    def reply(
        self, body: bytes, status: int = 200, headers: Sequence[tuple[str, str]] = ()
    ) -> None:
        self.send_response_only(status)
        for name, value in [*headers, ("content-length", str(len(body)))]:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def fail(self, message: str) -> None:
        print(message, file=sys.stderr)
        self.reply(message.encode(), 500, [("kaon-failure", "handler")])

    def stream(self) -> None:
        self.send_response_only(200)
        self.send_header("connection", "close")
        self.end_headers()
        self.wfile.write(b"1\n")
        time.sleep(0.3)
        self.wfile.write(b"2\n")

    def call(self, name: str) -> None:
        headers = {key: self.headers[key] for key in PASSED_ON if key in self.headers}
        headers["authorization"] = f"Bearer {os.environ['KAON_CALL_TOKEN']}"
        headers["content-type"] = "text/plain"
        functions = f"/v1/namespaces/{os.environ['KAON_NAMESPACE']}/functions"
        router = http.client.HTTPConnection("localhost")
        with socket.socket(socket.AF_UNIX) as router.sock:
            router.sock.connect(os.environ["KAON_CALL_SOCKET"])
            router.request("POST", f"{functions}/{quote(name, '@')}/invoke", "ping", headers)
            response = router.getresponse()
            body = response.read()
        if response.status < 400:
            self.reply(body)
        else:
            self.fail(f"status {response.status}: {body.decode(errors='replace')}")


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Probe).serve_forever()
