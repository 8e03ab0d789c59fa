"""For extension_fuzz.c: whatever the extension reads or writes, Python would have done the same."""

from __future__ import annotations

import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import extension

from _kaon import event, fields, json, replies, server


def same(in_c: Callable[..., object], in_python: Callable[..., object], *given: object) -> None:
    one, other = describe(in_c, *given), describe(in_python, *given)
    assert one == other, (one, other)


def describe(function: Callable[..., object], *given: object) -> object:
    try:
        result = function(*given)
    except ValueError as error:  # JSON has no NaN
        return repr(error)
    if isinstance(result, fields.Fields):
        return type(result), [(name, value, result.getlist(name)) for name, value in result.items()]
    return result


def echo(serve: Callable[..., None], send_whole: Callable[..., None], request: bytes) -> object:
    """What a server reads of a request, and the bytes of its reply."""
    seen = []

    def answer(connection: socket.socket, head: bytes, body: bytes) -> None:
        seen.append((head, body))
        send_whole(connection, head, b"HTTP/1.1 200 \r\n", body)

    router, runtime = socket.socketpair()
    with router, runtime:
        router.sendall(request)
        router.shutdown(socket.SHUT_WR)
        with suppress(server.Hangup):
            serve(runtime, answer)
        assert len(seen) == 1
        return seen, router.recv(1 << 20, socket.MSG_DONTWAIT)


def check(head: bytes, body: bytes) -> None:
    """The head lacks its framing and the blank line."""
    request = head + (b"content-length: %d\r\n" % len(body) if body else b"") + b"\r\n" + body
    in_c = echo(extension.answer_requests, extension.send_whole, request)
    assert in_c == echo(server.answer_requests, replies.send_whole, request)

    head = head.removesuffix(b"\r\n")
    same(extension.parse_headers, fields.parse_headers, head.partition(b"\r\n")[2])
    same(extension.parse_query, fields.parse_query, body)  # as a form
    query_in_c = extension.new_query_property().__get__
    same(
        lambda: query_in_c(event.Event(head, b"", 0, {})),
        lambda: event.Event(head, b"", 0, {}).query,
    )

    value: Any = body.decode("utf-8", "surrogateescape")
    with suppress(ValueError, RecursionError):
        value = json.loads(value)
    with suppress(RecursionError):
        same(extension.dumps, json.dumps, value)
