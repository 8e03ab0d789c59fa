"""WebSockets, with the `websockets` library as the client, and event streams."""

import os
import socket
import time

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from harness import connect as connect_http
from harness import scaled


def open_socket(address, path="/", headers=None, **options):
    """Address is HOST:PORT, or that of a Unix socket."""
    address = address.removeprefix("unix:").removeprefix("http://")
    if address[0] in "/\0":
        options["sock"] = socket.socket(socket.AF_UNIX)
        options["sock"].connect(address)
        address = "localhost"
    return connect(
        f"{'wss' if 'ssl' in options else 'ws'}://{address}{path}",
        additional_headers=headers,
        proxy=None,
        ping_interval=None,
        max_size=None,
        open_timeout=scaled(30),
        close_timeout=scaled(10),
        **options,
    )


def hear(ws):
    return ws.recv(scaled(20))


def ask(ws, message):
    ws.send(message)
    return hear(ws)


def closing_of(ws):
    """Reads to the end. Gives the status and reason that the server sent, or None."""
    deadline = time.monotonic() + scaled(20)
    with pytest.raises(ConnectionClosed) as caught:
        while time.monotonic() < deadline:
            hear(ws)
    frame = caught.value.rcvd
    return frame and (frame.code, frame.reason)


def check_echo(ws):
    """Every kind and length of frame, and then an orderly close."""
    for message in "café ☕", "", b"\0\xff", "x" * 126, os.urandom(1 << 16), os.urandom(1 << 20):
        assert ask(ws, message) == message
    assert ask(ws, ["in ", "three ", "pieces"]) == "in three pieces"
    assert ws.ping().wait(scaled(20))
    ws.close(4000)
    assert ws.close_code == 4000


def open_stream(address, path, headers=None):
    """The response, once its head is there. To close it closes the connection."""
    connection = connect_http(address)
    connection.request("GET", path, headers={"Connection": "close", **(headers or {})})
    response = connection.getresponse()
    assert response.status == 200, response.read()
    assert response.headers["content-type"].startswith("text/event-stream")
    return response


def next_event(stream):
    line, blank = stream.readline(), stream.readline()
    assert (line[:6], blank) == (b"data: ", b"\n")
    return line[6:-1].decode()
