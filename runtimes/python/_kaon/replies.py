"""Turns what a handler returns into an HTTP reply."""

from __future__ import annotations

from _kaon.json import dumps
from _kaon.server import Hangup, find_header

TYPE_CHECKING = False
if TYPE_CHECKING:
    import _socket
    from typing import Any

TEXT = b"content-type: text/plain; charset=utf-8\r\n"
BYTES = b"content-type: application/octet-stream\r\n"
JSON = b"content-type: application/json\r\n"

TOKEN = "!#$%&'*+-.^_`|~0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
CONTROLS = bytes([*range(9), *range(10, 32), 127])
FRAMING_HEADERS = ("connection", "content-length", "transfer-encoding")
LARGEST_COPY = 65536  # a larger body is worth a send of its own

# The router's limits, from src/http/head.h.
MAX_HEAD_SIZE = 64 * 1024
MAX_HEADERS = 200


class Response:
    """context.response(). Headers are a dict, whose values may be lists, or a list of pairs."""

    def __init__(self, body: object = None, status: int = 200, headers: Any = None) -> None:
        if not isinstance(status, int) or not 200 <= status <= 599:
            raise ValueError(f"a status is a number from 200 to 599, not {status!r}")
        self.body = body
        self._status = status
        self._has_type = False
        self._lines = b""
        for name, values in headers.items() if hasattr(headers, "items") else headers or ():
            for value in values if isinstance(values, (list, tuple)) else [values]:
                self._add_header(name, value)

    def _add_header(self, name: str, value: object) -> None:
        if not isinstance(name, str) or not name or name.strip(TOKEN):
            raise ValueError(f"{name!r} is not a header name")
        text = value if isinstance(value, bytes) else str(value).encode("utf-8", "surrogateescape")
        if text.translate(None, CONTROLS) != text:
            raise ValueError(f"the value of the header {name} has a control character")
        lower = name.lower()
        if value is not None and lower not in FRAMING_HEADERS and not lower.startswith("kaon-"):
            self._has_type |= lower == "content-type"
            self._lines += b"%b: %b\r\n" % (name.encode(), text)

    def allows_body(self) -> bool:
        return self._status not in (204, 304)

    def head(self, default_type: bytes) -> bytes:
        """Lacks the framing header and the blank line."""
        content_type = b"" if self._has_type else default_type
        return checked_head(b"HTTP/1.1 %d \r\n%b%b" % (self._status, self._lines, content_type))


# To ask a type for a method that it lacks is slow, and these are neither awaited nor streamed.
USUAL_TYPES = (Response, dict, str, bytes, list, type(None))


def checked_head(head: bytes) -> bytes:
    """One that the router refused would end the connection, and fail the calls behind it."""
    if len(head) > MAX_HEAD_SIZE:
        raise ValueError("the reply's headers are larger than the limit of 64 KiB")
    # The reply's name is yet to be added, and a framing header if it may have a body.
    most = MAX_HEADERS - (1 if head[9:12] in (b"204", b"304") else 2)
    if head.count(b"\n") - 1 > most:
        raise ValueError(f"the reply has more than {most} headers")
    return head


def named_head(request: bytes, head: bytes) -> bytes:
    """Says which request is answered. Every reply on a connection must, once one has."""
    request_id = find_header(request, b"kaon-request-id")
    if not request_id:
        return head
    return head.replace(b"\r\n", b"\r\nkaon-reply-to: %b\r\n" % request_id, 1)


def encode(value: object) -> tuple[bytes, bytes]:
    """The content-type line for a value, and its bytes."""
    if isinstance(value, str):
        return TEXT, value.encode("utf-8", "replace")
    if isinstance(value, (bytes, bytearray, memoryview)):
        return BYTES, bytes(value)
    return JSON, dumps(value)


def send(connection: _socket.socket, request: bytes, result: Any) -> None:
    """Raises Hangup, or else has sent nothing when it raises."""
    if type(result) is dict:
        head, body = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n", dumps(result)
    elif type(result) is str:
        head, body = b"HTTP/1.1 200 OK\r\n" + TEXT, result.encode("utf-8", "replace")
    else:
        return _send_other(connection, request, result)
    return send_whole(connection, request, head, body)


def _send_other(connection: _socket.socket, request: bytes, result: Any) -> None:
    if type(result) not in USUAL_TYPES and hasattr(type(result), "__await__"):
        from _kaon.aio import wait_for

        result = wait_for(result)
    if not isinstance(result, Response):
        result = Response(result, 204 if result is None else 200)

    kind = type(result.body)
    if not result.allows_body():
        write(connection, named_head(request, result.head(b"")) + b"\r\n")
    elif kind not in USUAL_TYPES and (hasattr(kind, "__next__") or hasattr(kind, "__aiter__")):
        from _kaon import streams

        streams.send(connection, request, result)
    else:
        content_type, body = (b"", b"") if result.body is None else encode(result.body)
        send_whole(connection, request, result.head(content_type), body)


def send_whole(connection: _socket.socket, request: bytes, head: bytes, body: bytes) -> None:
    head, length = named_head(request, head), len(body)
    if request[:5] == b"HEAD ":
        body = b""
    if length <= LARGEST_COPY:
        write(connection, b"%bcontent-length: %d\r\n\r\n%b" % (head, length, body))
    else:
        write(connection, b"%bcontent-length: %d\r\n\r\n" % (head, length), body)


def write(connection: _socket.socket, *parts: bytes) -> None:
    try:
        for part in parts:
            connection.sendall(part)
    except SystemExit:
        raise
    except BaseException:  # from a signal's handler too: no second reply may follow half of one
        raise Hangup from None
