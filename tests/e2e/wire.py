"""A client that sends exactly the bytes it is given, and a function that shows what it got."""

import http.client
import socket

from harness import Reply, scaled

MIRROR = """
    def handler(event, context):
        return {
            "function": context.function_name,
            "method": event.method,
            "path": event.path,
            "params": dict(event.params),
            "headers": dict(event.headers),
            "body": event.body.decode(),
        }
"""


class Wire:
    def __init__(self, server, data=b"", address=None):
        host, port = (address or server.listen).rsplit(":", 1)
        self.socket = socket.create_connection((host, int(port)), scaled(20))
        self.input = self.socket.makefile("rb")
        self.send(data)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.input.close()
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data.encode("latin-1") if isinstance(data, str) else data)

    def head(self):
        """The next status and headers, with the body left unread."""
        version, status, _ = self.input.readline().split(b" ", 2)
        assert version == b"HTTP/1.1"
        return Reply(int(status), http.client.parse_headers(self.input), b"")

    def chunk(self):
        data = self.input.read(int(self.input.readline(), 16))
        assert self.input.readline() == b"\r\n"
        return data

    def reply(self):
        reply = self.head()
        if reply.headers["Transfer-Encoding"]:
            reply.body = b"".join(iter(self.chunk, b""))
        else:
            reply.body = self.input.read(int(reply.headers["Content-Length"] or -1))
        return reply

    def rest(self):
        """Everything until the server closes."""
        return self.input.read()


def head(method, target, *headers):
    return "\r\n".join([f"{method} {target} HTTP/1.1", "Host: test", *headers, "", ""])


def assert_problem(reply, status, error=None):
    assert (reply.status, reply.headers["Kaon-Error"]) == (status, error), reply.body
    assert reply.headers["Content-Type"] == "application/problem+json"
    assert len(reply.headers["Kaon-Request-Id"]) == 32
    assert reply.json()["status"] == status
