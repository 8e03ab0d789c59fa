"""Sends an iterator's items as they come."""

from __future__ import annotations

import _socket

from _kaon import replies
from _kaon.server import EVENT_STREAM, READ_SIZE, Hangup, lasting_calls

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator
    from typing import Any

JSON_LINES = b"content-type: application/x-ndjson\r\n"


def send(connection: _socket.socket, request: bytes, response: replies.Response) -> None:
    """The head waits for the first item, which tells the type and may yet fail properly."""
    items = _items(response.body)
    try:
        content_type, first = _encode(next(items, b""))
        head = replies.named_head(request, response.head(content_type))
        head += b"transfer-encoding: chunked\r\n\r\n"
        if request.startswith(b"HEAD "):
            replies.write(connection, head)
        else:
            if EVENT_STREAM in head:
                lasting_calls.add(request)
            replies.write(connection, head + _chunk(first))
            _send_rest(connection, items)
    finally:
        _close(items)


def _send_rest(connection: _socket.socket, items: Generator[object, None, None]) -> None:
    try:
        for item in items:
            if caller_has_gone(connection):
                raise Hangup
            replies.write(connection, _chunk(_encode(item)[1]))
    except (Hangup, SystemExit):
        raise
    except BaseException as error:
        from _kaon import failures

        failures.log(error)
        raise Hangup from None
    replies.write(connection, b"0\r\n\r\n")


def _close(items: Generator[object, None, None]) -> None:
    """The reply has begun by now, so an error in the function's clean-up is only logged."""
    try:
        items.close()
    except Exception as error:
        from _kaon import failures

        failures.log(error)


def _items(source: Any) -> Generator[object, None, None]:
    if hasattr(source, "__aiter__"):
        yield from _async_items(source.__aiter__())
    elif hasattr(source, "read1"):  # a binary file, whose lines could be of any length
        with source:
            while block := source.read1(READ_SIZE):
                yield block
    else:
        yield from source


def _async_items(source: Any) -> Generator[object, None, None]:
    from _kaon.aio import wait_for

    try:
        while True:
            yield wait_for(source.__anext__())
    except StopAsyncIteration:
        pass
    finally:
        if hasattr(source, "aclose"):
            wait_for(source.aclose())


def _encode(item: object) -> tuple[bytes, bytes]:
    content_type, data = replies.encode(item)
    return (JSON_LINES, data + b"\n") if content_type == replies.JSON else (content_type, data)


def _chunk(data: bytes) -> bytes:
    """An empty chunk would end the stream."""
    return b"%x\r\n%b\r\n" % (len(data), data) if data else b""


def caller_has_gone(connection: _socket.socket) -> bool:
    try:
        return not connection.recv(1, _socket.MSG_PEEK | _socket.MSG_DONTWAIT)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
