"""What two parsers could read differently is refused by both listeners, and no instance sees it."""

import pytest
from h2.errors import ErrorCodes

from h2_support import Client
from harness import wait_until
from wire import Wire, head

# On the router's own socket, so that nothing stands between. It lists the methods since a PUT.
WITNESS = r"""
    import socket, threading

    seen = []

    def attend(connection):
        with connection, connection.makefile("rb") as file:
            for line in file:
                if line.endswith(b" HTTP/1.1\r\n"):
                    seen.append(line.split()[0])
                elif line == b"\r\n":
                    body = b" ".join(seen)
                    if seen[-1:] == [b"PUT"]:
                        seen.clear()
                    head = b"HTTP/1.1 200 \r\ncontent-length: %d\r\n\r\n" % len(body)
                    connection.sendall(head + body)

    listener = socket.socket(fileno=3)
    while True:
        threading.Thread(target=attend, args=[listener.accept()[0]]).start()
"""

CHUNKED = "Transfer-Encoding: chunked\r\n\r\n"

# What follows the first headers, and what the refusal says.
AMBIGUOUS = {
    "Content-Length: 0\r\nContent-Length: 5\r\n\r\n": "Content-Length is repeated",
    "Content-Length: 0\r\ncontent-length: 0\r\n\r\n": "Content-Length is repeated",
    "Content-Length: 0, 5\r\n\r\n": "not a number",
    "Content-Length: +5\r\n\r\n": "not a number",
    "Content-Length: -0\r\n\r\n": "not a number",
    "Content-Length: 0x5\r\n\r\n": "not a number",
    "Content-Length: 18446744073709551616\r\n\r\n": "not a number",
    f"Content-Length: 4\r\n{CHUNKED}0\r\n\r\n": "exclude each other",
    "Transfer-Encoding: chunked\r\nContent-Length: 0\r\n\r\n0\r\n\r\n": "exclude each other",
    f"Transfer-Encoding: chunked\r\n{CHUNKED}0\r\n\r\n": "Transfer-Encoding is repeated",
    "Transfer-Encoding: identity\r\n\r\n": "Transfer-Encoding",
    "Transfer-Encoding: chunked, identity\r\n\r\n": "Transfer-Encoding",
    "Transfer-Encoding: \vchunked\r\n\r\n0\r\n\r\n": "malformed",
    "Transfer-Encoding:\r\n chunked\r\n\r\n0\r\n\r\n": "white space",
    "Transfer-Encoding\t: chunked\r\n\r\n0\r\n\r\n": "followed by a colon",
    "Content-Length : 5\r\n\r\n": "followed by a colon",
    "A: b\nContent-Length: 5\r\n\r\n": "CR and LF",
    "A: b\rContent-Length: 5\r\n\r\n": "CR and LF",
    "A: b\r\n\n": "CR and LF",
    "A: b\0\r\n\r\n": "malformed",
    "Host: other\r\n\r\n": "Host is repeated",
    f"{CHUNKED}1\r\nabc\r\n0\r\n\r\n": "chunks are malformed",
    f"{CHUNKED}0x1\r\na\r\n0\r\n\r\n": "chunks are malformed",
    f"{CHUNKED}10000000000000000\r\n\r\n": "chunks are malformed",
    f"{CHUNKED}1;a\nb\r\n0\r\n\r\n": "chunks are malformed",
    f"{CHUNKED}1\r\na\n0\r\n\r\n": "chunks are malformed",
    f"{CHUNKED}1\r\na\r\n0\r\n\n": "chunks are malformed",
    f"{CHUNKED}0\r\n": "chunks are malformed",  # The next request stands where trailers would.
}


class Door:
    """A way to the witness through one of the listeners."""

    def __init__(self, server, name, listener):
        self.server = server
        self.address, self.path, self.headers = server.listen, f"/{name}", []
        if listener == "api":
            self.address = server.api_address
            self.path = f"/v1/namespaces/default/functions/{name}/invoke"
            self.headers = [("authorization", f"Bearer {server.token}")]

    def head(self, method, *headers):
        return head(method, self.path, *map(": ".join, self.headers), *headers)

    def open(self, data):
        return Wire(self.server, data, self.address)

    def methods_seen(self):
        """Since the last time. The function has one slot, so this waits for all earlier calls."""
        with self.open(self.head("PUT")) as wire:
            return wire.reply().text.split()[:-1]


@pytest.fixture(scope="module")
def witness(shared_server):
    flags = "--runtime", "server", "--style", "socket", "--max", 1, "--concurrency", 1
    return shared_server.deploy(WITNESS, *flags)


@pytest.fixture(params=["public", "api"])
def listener(request):
    return request.param


@pytest.fixture
def door(server, witness, listener):
    made = Door(server, witness, listener)
    made.methods_seen()
    return made


def test_an_ambiguous_request_ends_its_connection(door):
    start = door.head("POST").removesuffix("\r\n")
    cases = {start + tail: cause for tail, cause in AMBIGUOUS.items()}
    cases[start.replace("HTTP/1.1", "HTTP/1.0") + f"{CHUNKED}0\r\n\r\n"] = "HTTP/1.0 has no"
    cases[door.head("CONNECT")] = "malformed"
    for request, cause in cases.items():
        with door.open(request + door.head("DELETE")) as wire:
            reply = wire.reply()
            assert (reply.status, cause in reply.text) == (400, True), (request, reply.text)
            assert wire.rest() == b"", request
    assert door.methods_seen() == []


def test_an_unknown_method_is_not_implemented(door):
    with door.open(door.head("BREW") + door.head("DELETE")) as wire:
        reply = wire.reply()
        assert (reply.status, "the method BREW" in reply.text, wire.rest()) == (501, True, b"")
    assert door.methods_seen() == []


def test_a_body_that_goes_wrong_late_never_ends_for_the_instance(server, listener):
    name = server.deploy("def handler(event, context): print('ran', event.method)", "--max", 1)
    door = Door(server, name, listener)
    with door.open(door.head("POST", "Transfer-Encoding: chunked") + "1\r\na\r\n") as wire:
        wait_until(lambda: server.activity(name)["active"])
        wire.send("zz\r\n0\r\n\r\n" + door.head("DELETE"))
        assert (wire.reply().status, wire.rest()) == (400, b"")
    assert server.get(f"/{name}").status == 204

    def calls():
        return [entry["text"] for entry in server.logs(name) if entry["text"].startswith("ran")]

    assert wait_until(calls) == ["ran GET"]


def tricks(path):
    """Whole lists of fields, each with one fault."""
    usual = {":method": "POST", ":scheme": "http", ":authority": "test", ":path": path}
    for change in [
        {":method": f"GET {path} HTTP/1.1\r\nx:"},
        {":method": "GET /other"},
        {":method": ""},
        {":method": "CONNECT"},
        {":method": "CONNECT", ":protocol": "websocket"},
        {":path": f"{path} HTTP/1.1\r\nx: y"},
        {":path": f"{path} x"},
        {":path": ""},
        {":path": f"http://other{path}"},
        {":path": f"http://other{path}", ":scheme": "other"},
        {":scheme": "http://other/?"},
        {":authority": "test\r\nx: y"},
        {":authority": "user@test"},
        {":authority": "test/x"},
        {":status": "200"},
        {":other": "x"},
        {"host": "other"},
        {"x": "a\r\n\r\nDELETE / HTTP/1.1"},
        {"x": "a\nb"},
        {"x": "a\0b"},
        {"x: y\r\nz": "a"},
        {"content-length ": "0"},
        {"content-length": "5"},
        {"content-length": "+0"},
        {"transfer-encoding": "chunked"},
        {"connection": "x"},
    ]:
        yield list((usual | change).items())
    for name, value in usual.items():
        others = [field for field in usual.items() if field[0] != name]
        yield others
        yield [*usual.items(), (name, value)]
        yield [*others, ("x", "y"), (name, value)]
    yield [*usual.items(), ("content-length", "0"), ("content-length", "0")]


def is_refused(answer):
    return answer.reset == ErrorCodes.PROTOCOL_ERROR or answer.status == 400


def test_http2_cannot_write_what_http1_may_not(door):
    with Client(door.address) as client:
        for fields in tricks(door.path):
            stream = client.h2.get_next_available_stream_id()
            client.h2.send_headers(stream, [*fields, *door.headers], end_stream=True)
            client.flush()
            assert is_refused(client.answer(stream)), fields
    assert door.methods_seen() == []


@pytest.mark.parametrize("length", ["0", "1", "1000"])
def test_data_must_be_as_long_as_http2_says(door, length):
    with Client(door.address) as client:
        fields = [*door.headers, ("content-length", length)]
        stream = client.ask("POST", door.path, *fields, end=False, flush=False)
        client.send(stream, b"x" + head("DELETE", door.path).encode())
        assert is_refused(client.answer(stream))
    assert door.methods_seen() == []
