"""context.call(): one request to the router, on a connection that ends with the reply."""

from __future__ import annotations

import _io
import _socket
import sys
from time import time

from _kaon import replies
from _kaon.event import CallError, parse_data
from _kaon.fields import parse_headers
from _kaon.server import READ_SIZE, find_header, lasting_calls

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PASSED_ON = (b"kaon-depth", b"traceparent", b"tracestate")
NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789-@"
GRACE = 1.0  # seconds past the deadline, in which the router's own 504 arrives


class Call:
    def __init__(self, name: str, data: object, head: bytes, function: dict[str, Any]) -> None:
        """Head is that of the request that the calling function is serving."""
        if not isinstance(name, str) or not name or name.strip(NAME_CHARACTERS):
            raise ValueError(f"{name!r} is not a function's name")
        access = function["call"]
        if not access:
            raise RuntimeError("this server offers no calls between functions")
        self._name = name
        self._address = access["socket"]
        deadline = int(find_header(head, b"kaon-deadline") or 0)
        if head in lasting_calls:
            deadline = int(time() * 1000) + function["timeout"]
        self._give_up_at = deadline / 1000 + GRACE

        lines = (
            f"POST /v1/namespaces/{function['namespace']}/functions/{name}/invoke HTTP/1.1\r\n"
            f"host: kaon\r\nconnection: close\r\nauthorization: Bearer {access['token']}\r\n"
        ).encode()
        if deadline:
            lines += b"kaon-deadline: %d\r\n" % deadline
        for header in PASSED_ON:
            if (value := find_header(head, header)) is not None:
                lines += b"%b: %b\r\n" % (header, value)
        content_type, body = (b"", b"") if data is None else replies.encode(data)
        self._request = b"%b%bcontent-length: %d\r\n\r\n%b" % (lines, content_type, len(body), body)

    def make(self) -> Any:
        """Gives the result, or a coroutine where waiting would hold up an event loop."""
        asyncio = sys.modules.get("asyncio")
        if asyncio and asyncio._get_running_loop():
            return self._make_async()
        try:
            return self._result(self._exchange())
        except _socket.timeout:
            raise self._too_late() from None

    async def _make_async(self) -> Any:
        import asyncio

        try:
            return self._result(await asyncio.wait_for(self._exchange_async(), self._time_left()))
        except asyncio.TimeoutError:
            raise self._too_late() from None

    def _exchange(self) -> bytes:
        reply = bytearray()
        connection = _socket.socket(_socket.AF_UNIX)
        try:
            self._connect(connection)
            connection.settimeout(self._time_left())
            try:  # noqa: SIM105, as contextlib is slow to import
                connection.sendall(self._request)
            except ConnectionError:
                pass  # a refusal need not wait for the whole body
            while data := connection.recv(READ_SIZE):
                reply += data
                connection.settimeout(self._time_left())
        except ConnectionResetError:
            pass
        finally:
            connection.close()
        return bytes(reply)

    async def _exchange_async(self) -> bytes:
        import asyncio
        import contextlib
        import socket

        loop = asyncio.get_running_loop()
        reply = bytearray()
        with socket.socket(socket.AF_UNIX) as connection, contextlib.suppress(ConnectionResetError):
            self._connect(connection)
            connection.setblocking(False)
            with contextlib.suppress(ConnectionError):
                await loop.sock_sendall(connection, self._request)
            while data := await loop.sock_recv(connection, READ_SIZE):
                reply += data
        return bytes(reply)

    def _connect(self, connection: _socket.socket) -> None:
        """A Unix socket connects at once or not at all, unless it is set to block."""
        connection.setblocking(False)
        try:
            connection.connect(self._address)
        except OSError as error:
            raise ConnectionError(f"cannot call {self._name}: {error.strerror}") from None

    def _time_left(self) -> float:
        if (left := self._give_up_at - time()) <= 0:
            raise self._too_late()
        return left

    def _too_late(self) -> TimeoutError:
        return TimeoutError(f"the deadline passed before {self._name} answered")

    def _result(self, reply: bytes) -> Any:
        head, complete, body = reply.partition(b"\r\n\r\n")
        headers = parse_headers(head.partition(b"\r\n")[2])
        if "transfer-encoding" in headers:
            body, complete = _join_chunks(body)
        if not complete or len(body) < int(headers.get("content-length", 0)):
            raise ConnectionError(f"the reply of {self._name} was cut short")
        status = int(head[9:12])
        if status >= 400:
            raise CallError(self._name, status, headers.get("kaon-error"), body)
        return None if status == 204 else parse_data(headers.get("content-type", ""), body)


def _join_chunks(chunks: bytes) -> tuple[bytes, bytes]:
    """The body, and the line of the last chunk, which is empty if that never came."""
    source, body = _io.BytesIO(chunks), _io.BytesIO()
    while (line := source.readline()) and (length := int(line, 16)):
        body.write(source.read(length))
        source.readline()
    return body.getvalue(), line
